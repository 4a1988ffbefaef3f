package tryout

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/measure/work"
	"github.com/lawloom/lawloom/ir"
)

// A task is what a process is to do.
type task int

const (
	show      task = iota // print a stage
	run                   // time a plan
	verify                // compare a plan with the interpreter
	asWritten             // time the empty plan, keeping every bit
	nudged                // the same, on inputs that differ in their last bits
)

type request struct {
	Spec      work.Spec
	Task      task
	Steps     string
	Default   bool // whether the default plan takes their place
	Stage     string
	Anonymous bool
	Timing    time.Duration
}

type reply struct {
	Error   diag.Rendered // with the program or its files
	Refusal *Answer

	Text, Plan string
	Notes      []string
	Seconds    float64
	Results    []*ir.Array
	Tolerance  float64
	Passed     []bool
}

// ask gives a request to a new process. One that dies or takes too long has failed.
func (b *Bench) ask(ctx context.Context, q request) (*reply, error) {
	q.Spec, q.Timing = b.spec, b.limits.Timing
	limited, cancel := context.WithTimeout(ctx, b.limits.Timeout)
	defer cancel()

	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(limited, b.command[0], b.command[1:]...)
	child.Stdout, child.Stderr = &stdout, &stderr
	stdin, err := child.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := child.Start(); err != nil && limited.Err() == nil {
		return nil, err
	}
	r := &reply{}
	if err = gob.NewEncoder(stdin).Encode(q); child.Process != nil {
		err = cmp.Or(child.Wait(), err, gob.NewDecoder(&stdout).Decode(r))
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && limited.Err() != nil:
		r = &reply{Refusal: &Answer{Verdict: Failed, Reason: fmt.Sprintf("it did not finish in %v", b.limits.Timeout)}}
	case err != nil:
		first, _, _ := strings.Cut(stderr.String(), "\n")
		r = &reply{Refusal: &Answer{Verdict: Failed, Reason: "its process crashed: " + cmp.Or(first, err.Error())}}
	case r.Error != "":
		return nil, r.Error
	}
	return r, nil
}

// Serve answers one request of a [Bench]. It ends the process if the input closes
// first, as that means that nobody waits for the answer.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	var q request
	if err := gob.NewDecoder(in).Decode(&q); err != nil {
		return errors.New("this command is for lawloom's own use")
	}
	go func() {
		_, _ = io.Copy(io.Discard, in)
		os.Exit(1)
	}()
	r, err := q.answer(ctx)
	if err != nil {
		r = &reply{Error: diag.Rendered(diag.Render(err))}
	}
	return gob.NewEncoder(out).Encode(r)
}
