package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/tools/envserver"
	"github.com/lawloom/lawloom/internal/tools/eviction"
)

type envCommand struct {
	programFlags
	AsWritten bool `help:"Start each episode from the empty plan, and not from the analytic one."`
	EveryStep bool `help:"Measure and reward after each action, and not only after the last."`
	Evictions bool `help:"Decide what the register allocator evicts, under the analytic plan or that of --plan."`
	runnerFlags
}

func (*envCommand) Help() string {
	return "Each request is a line of JSON, whose call is reset, step, fork or close.\n\n" +
		"Example:\n\n\techo '{\"call\": \"reset\"}' | lawloom env matmul.mlir --as-written"
}

func (e *envCommand) Run(ctx context.Context, c *console) error {
	if e.File == "-" {
		return errors.New("standard input is for the requests, so the program must be in a file")
	}
	if e.Evictions {
		return e.serveEvictions(ctx, c)
	} else if e.Plan != "" {
		return errors.New("--plan needs --evictions: otherwise the plan is what an episode decides")
	}
	runners, end, err := e.runners(ctx, c)
	if err != nil {
		return err
	}
	defer end()
	s, err := e.searchOn(ctx, c, runners[0])
	if err != nil {
		return err
	}
	env, err := costpolicy.NewEnv(s.space, s.measurer, costpolicy.EnvOptions{AsWritten: e.AsWritten, EveryStep: e.EveryStep})
	if err != nil {
		return err
	}
	return envserver.Serve(ctx, env, c.in, c.out)
}

func (e *envCommand) serveEvictions(ctx context.Context, c *console) error {
	if e.AsWritten || e.EveryStep || e.NATS != nil || e.CPU != "" || e.accessFlags != (accessFlags{}) {
		return errors.New("--evictions times whole episodes on this machine, so it does not go with --as-written, --every-step or the flags for workers")
	}
	if e.Plan == "" {
		e.Policy = "analytic"
	}
	options, err := e.open(c)
	if err != nil {
		return err
	}
	loaded, err := measure.Load(ctx, e.Request, false)
	if err != nil {
		return err
	} else if loaded.Note != "" {
		fmt.Fprintln(c.err, "note:", loaded.Note)
	}
	subject, err := eviction.Compile(loaded, options)
	if err != nil {
		return err
	}
	defer subject.Close()
	return envserver.ServeEvictions(ctx, eviction.NewEnv(subject), c.in, c.out)
}
