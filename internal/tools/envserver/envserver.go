// Package envserver serves a [costpolicy.Env] as JSON lines: one reply for each request. docs/reference/agents.md is the protocol.
package envserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/lawloom/lawloom/costpolicy"
)

type request struct {
	Call   string             `json:"call"`
	Env    int                `json:"env"`
	Action *costpolicy.Action `json:"action"`
}

type state struct {
	Env         int                    `json:"env"`
	Done        bool                   `json:"done"`
	Reward      costpolicy.Reward      `json:"reward"`
	Observation costpolicy.Observation `json:"observation"`
	Mask        costpolicy.Mask        `json:"mask"`
	Plan        string                 `json:"plan"`
}

type failure struct {
	Error  string `json:"error"`
	Masked bool   `json:"masked,omitempty"`
}

type server struct {
	envs map[int]*costpolicy.Env
	made int
}

// Serve answers requests until the input ends. The environment is number 0. A bad request gets an error, and changes nothing.
func Serve(ctx context.Context, env *costpolicy.Env, in io.Reader, out io.Writer) error {
	s, lines, replies := &server{envs: map[int]*costpolicy.Env{0: env}}, bufio.NewScanner(in), json.NewEncoder(out)
	lines.Buffer(nil, math.MaxInt)
	for number := 1; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		reply, err := s.answer(ctx, lines.Bytes())
		if err != nil {
			reply = failure{fmt.Sprintf("line %d: %v", number, err), errors.Is(err, costpolicy.ErrMasked)}
		}
		if err := replies.Encode(reply); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (s *server) answer(ctx context.Context, line []byte) (_ any, err error) {
	var q request
	decoder := json.NewDecoder(bytes.NewReader(line))
	if decoder.DisallowUnknownFields(); !json.Valid(line) {
		return nil, errors.New("a request is one JSON object on a line")
	} else if err := decoder.Decode(&q); err != nil {
		return nil, err
	}
	env, reward := s.envs[q.Env], costpolicy.Reward{}
	switch {
	case env == nil:
		return nil, fmt.Errorf("there is no environment %d", q.Env)
	case q.Call == "reset":
		env.Reset()
	case q.Call == "step" && q.Action == nil:
		return nil, errors.New("a step needs an action")
	case q.Call == "step":
		if reward, err = env.Step(ctx, *q.Action); err != nil {
			return nil, err
		}
	case q.Call == "fork":
		s.made++
		q.Env, s.envs[s.made] = s.made, env.Fork()
	case q.Call == "close":
		delete(s.envs, q.Env)
		return struct{}{}, nil
	default:
		return nil, fmt.Errorf("the call %q is not reset, step, fork or close", q.Call)
	}
	return state{q.Env, env.Done(), reward, env.Observe(), env.Mask(), env.Plan().String()}, nil
}
