package main

import (
	"context"
	"errors"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/tools/envserver"
)

type envCommand struct {
	programFlags
	AsWritten bool `help:"Start each episode from the empty plan, and not from the analytic one."`
	EveryStep bool `help:"Measure and reward after each action, and not only after the last."`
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
