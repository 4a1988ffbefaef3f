package trial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/measure/work"
	"github.com/lawloom/lawloom/ir"
)

// The child replies twice to a job: when the program and its baseline are ready, and then with
// the measurement. An Error ends the job. A job that it is sent has no Program if that is the last one's.
type reply struct {
	Error       diag.Rendered
	Measurement costpolicy.Measurement
}

// A Process is a [Runner] with one child at a time. It is not safe for concurrent use.
type Process struct {
	command []string
	timeout time.Duration
	child   *child // or nil
}

type child struct {
	*exec.Cmd
	jobs    *gob.Encoder
	replies *gob.Decoder
	stderr  bytes.Buffer
	program *work.Spec
}

// NewProcess returns a runner whose child starts by a command that calls [Serve], and has so long for each round of a job.
func NewProcess(command []string, timeout time.Duration) *Process {
	return &Process{command: command, timeout: timeout}
}

// Machine implements [Runner].
func (*Process) Machine() ir.Target { return ir.Host() }

// Width implements [Runner].
func (*Process) Width() int { return 1 }

// Run implements [Runner].
func (p *Process) Run(ctx context.Context, jobs []Job) ([]costpolicy.Measurement, error) {
	measurements := make([]costpolicy.Measurement, len(jobs))
	for i, job := range jobs {
		var err error
		if measurements[i], err = p.Measure(ctx, job, p.timeout); err != nil {
			return nil, err
		}
	}
	return measurements, nil
}

// Measure runs one job with a time limit of its own.
func (p *Process) Measure(ctx context.Context, job Job, timeout time.Duration) (none costpolicy.Measurement, err error) {
	switch {
	case ctx.Err() != nil:
		return none, ctx.Err()
	case job.Program == nil:
		return none, errors.New("the job has no program")
	case job.Program.Part != nil && *job.Program.Part == 0:
		_, err := job.Program.Parse() // refused here, since gob would send a part of 0 as none
		return none, diag.Rendered(diag.Render(err))
	}
	isNew := p.child == nil
	if isNew {
		if err := p.start(); err != nil {
			return none, err
		}
	}
	c := p.child
	limit := time.Duration(min(float64(timeout)*float64(max(job.Rounds, 1)), math.MaxInt64/2))
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	spare := context.AfterFunc(limited, func() { _ = c.Process.Kill() })
	r, ready, err := c.ask(job)
	if spare() && err == nil {
		if r.Error != "" {
			return none, r.Error
		}
		return r.Measurement, nil
	}

	exit := p.end()
	first, _, _ := strings.Cut(c.stderr.String(), "\n")
	failure := "its process crashed: " + cmp.Or(first, fmt.Sprint(cmp.Or(exit, err)))
	switch {
	case ctx.Err() != nil:
		return none, ctx.Err()
	case limited.Err() != nil:
		failure = fmt.Sprintf("it did not finish in %v", limit)
	case !ready && !isNew: // it may have died while idle, or of what an earlier plan did
		return p.Measure(ctx, job, timeout)
	}
	if !ready {
		return none, diag.Rendered(diag.Render(fmt.Errorf("cannot run the baseline of %s: %s", job.Program.Name, failure)))
	}
	return costpolicy.Measurement{Failure: failure}, nil
}

// Close ends the child.
func (p *Process) Close() {
	if p.child != nil {
		_ = p.end() // which can only say that it was killed
	}
}

func (p *Process) end() error {
	c := p.child
	p.child = nil
	_ = c.Process.Kill() // it may be dead already
	return c.Wait()
}

func (p *Process) start() error {
	c := &child{Cmd: exec.Command(p.command[0], p.command[1:]...)}
	c.Stderr = &c.stderr
	stdin, err := c.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := c.StdoutPipe()
	if err != nil {
		return err
	}
	if err := c.Start(); err != nil {
		return err
	}
	c.jobs, c.replies, p.child = gob.NewEncoder(stdin), gob.NewDecoder(stdout), c
	return nil
}

// ask returns the last reply to a job, and whether the child got as far as the plan.
func (c *child) ask(job Job) (r reply, ready bool, err error) {
	program := job.Program
	if program == c.program {
		job.Program = nil
	}
	c.program = nil
	if err := c.jobs.Encode(job); err != nil {
		return r, false, err
	}
	if err := c.replies.Decode(&r); err != nil || r.Error != "" {
		return r, false, err
	}
	c.program = program
	err = c.replies.Decode(&r)
	return r, true, err
}
