package trial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/work"
	"github.com/lawloom/lawloom/ir"
)

// A reply is the child's answer to a job. A job that it is sent has no Program if that is the last one's.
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

// NewProcess returns a runner whose child starts by a command that calls [Serve], and has so long for each job.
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
		r, err := p.ask(ctx, job)
		if err != nil {
			return nil, err
		} else if r.Error != "" {
			return nil, r.Error
		}
		measurements[i] = r.Measurement
	}
	return measurements, nil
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

func (p *Process) ask(ctx context.Context, job Job) (r reply, err error) {
	if p.child == nil {
		if err := p.start(); err != nil {
			return r, err
		}
	}
	c := p.child
	if job.Program == c.program {
		job.Program = nil
	} else {
		c.program = job.Program
	}
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	spare := context.AfterFunc(limited, func() { _ = c.Process.Kill() })
	if err = c.jobs.Encode(job); err == nil {
		err = c.replies.Decode(&r)
	}
	if spare() && err == nil {
		if r.Error != "" {
			c.program = nil
		}
		return r, nil
	}
	exit := p.end()
	first, _, _ := strings.Cut(c.stderr.String(), "\n")
	failure := "its process crashed: " + cmp.Or(first, fmt.Sprint(cmp.Or(exit, err)))
	if limited.Err() != nil {
		failure = fmt.Sprintf("it did not finish in %v", p.timeout)
	}
	return reply{Measurement: costpolicy.Measurement{Failure: failure}}, ctx.Err()
}
