// Package envserver serves an environment as JSON lines: one reply for each request. docs/reference/agents.md is the protocol.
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

// An environment takes actions of some type.
type environment[Action any] interface {
	Reset()
	Step(context.Context, Action) (costpolicy.Reward, error)
	Done() bool
	fork() environment[Action]
	reply(status) any
}

type request[Action any] struct {
	Call   string  `json:"call"`
	Env    int     `json:"env"`
	Action *Action `json:"action"`
}

type status struct {
	Env    int               `json:"env"`
	Done   bool              `json:"done"`
	Reward costpolicy.Reward `json:"reward"`
}

type failure struct {
	Error  string `json:"error"`
	Masked bool   `json:"masked,omitempty"`
}

type server[Action any] struct {
	envs map[int]environment[Action]
	made int
}

func serve[Action any](ctx context.Context, env environment[Action], in io.Reader, out io.Writer) error {
	s, lines, replies := &server[Action]{envs: map[int]environment[Action]{0: env}}, bufio.NewScanner(in), json.NewEncoder(out)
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

func (s *server[Action]) answer(ctx context.Context, line []byte) (_ any, err error) {
	var q request[Action]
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
		q.Env, s.envs[s.made] = s.made, env.fork()
	case q.Call == "close":
		delete(s.envs, q.Env)
		return struct{}{}, nil
	default:
		return nil, fmt.Errorf("the call %q is not reset, step, fork or close", q.Call)
	}
	return env.reply(status{q.Env, env.Done(), reward}), nil
}
