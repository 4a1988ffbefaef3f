// Package child runs generated code in a child process, so that a crash or a hang is an answer like any other.
//
// The parent sends a program and a [Task] by [Call], and the child, in [Serve], runs
// the task and sends back an error's text and then the result, all as gob. The child lives
// from task to task, and keeps the latest program. If it dies or is too slow, that task
// ends in a [Failure], and the next gets a new child.
//
// A [Process] is also the [measure.Runner] of this machine. Package try has tasks of its own.
package child

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
)

// A Task is work for a child. Its type must be registered with gob.
type Task interface {
	// Run is called in the child. Its result is not nil, unless there is an error.
	Run(ctx context.Context, s *Session) (any, error)
}

type message struct {
	Parent  int             // the sender's process id
	Program *driver.Request // or nil, if it is that of the last message
	Task    Task
}

// A Failure says that a child crashed, or ran out of time.
type Failure string

func (f Failure) Error() string { return string(f) }

// Limit returns a context that ends a [Call] with a [Failure] after some time.
func Limit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, Failure(fmt.Sprintf("it did not finish in %v", limit)))
}

// A Process has at most one child at a time. It is not safe for concurrent use.
type Process struct {
	command []string
	timeout time.Duration
	child   *running // or nil
}

type running struct {
	*exec.Cmd
	messages *gob.Encoder
	replies  *gob.Decoder
	stderr   bytes.Buffer
	program  *driver.Request
}

// NewProcess returns one whose child starts by a command that calls [Serve]. The
// timeout is for each round of the jobs of [Process.Run].
func NewProcess(command []string, timeout time.Duration) *Process {
	return &Process{command: command, timeout: timeout}
}

// Call has the child run a task whose result is an R. The program is sent only if the pointer
// differs from the last. An error of the task or the program is a [diag.Rendered].
func Call[R any](ctx context.Context, p *Process, program *driver.Request, task Task) (result R, err error) {
	switch {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case program == nil:
		return result, errors.New("the job has no program")
	case program.Part != nil && *program.Part == 0:
		_, err := program.Parse() // refused here, since gob would send a part of 0 as none
		return result, diag.Rendered(diag.Render(err))
	case p.child == nil:
		if p.child, err = start(p.command); err != nil {
			return result, err
		}
	}
	c := p.child
	spare := context.AfterFunc(ctx, func() { _ = c.Process.Kill() })
	err = c.exchange(program, task, &result)
	if _, refused := errors.AsType[diag.Rendered](err); spare() && (err == nil || refused) {
		return result, err
	}
	if p.Close(); ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	first, _, _ := strings.Cut(c.stderr.String(), "\n")
	return result, Failure("its process crashed: " + cmp.Or(first, c.ProcessState.String()))
}

// Close ends the child.
func (p *Process) Close() {
	if p.child != nil {
		_ = p.child.Process.Kill() // it may be dead already
		_ = p.child.Wait()         // which leaves how it ended in its ProcessState
		p.child = nil
	}
}

func start(command []string) (*running, error) {
	c := &running{Cmd: exec.Command(command[0], command[1:]...)}
	c.Stderr = &c.stderr
	stdin, err := c.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := c.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := c.Start(); err != nil {
		return nil, err
	}
	c.messages, c.replies = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	return c, nil
}

func (c *running) exchange(program *driver.Request, task Task, result any) error {
	m := message{Parent: os.Getpid(), Task: task}
	if program != c.program {
		m.Program, c.program = program, program
	}
	if err := c.messages.Encode(m); err != nil {
		return err
	}
	var refusal diag.Rendered
	if err := c.replies.Decode(&refusal); err != nil {
		return err
	} else if refusal != "" {
		return refusal
	}
	return c.replies.Decode(result)
}
