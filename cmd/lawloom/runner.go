package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/lawloom/lawloom/internal/trial"
)

// runnerFlags are those of the commands that measure many plans.
type runnerFlags struct {
	Timeout time.Duration `default:"1m" placeholder:"DURATION" group:"Measuring" help:"When to give up on compiling and running one plan (default: ${default})."`
}

// process returns a runner on this machine.
func (f *runnerFlags) process() (*trial.Process, error) {
	if f.Timeout <= 0 {
		return nil, errors.New("--timeout must be positive")
	}
	self, err := os.Executable()
	return trial.NewProcess([]string{self, "measure-plans"}, f.Timeout), err
}

// runners returns a runner for each kind of machine that measures, and what ends them.
func (f *runnerFlags) runners(context.Context, *console) ([]trial.Runner, func(), error) {
	process, err := f.process()
	if err != nil {
		return nil, nil, err
	}
	return []trial.Runner{process}, process.Close, nil
}

type measurePlansCommand struct{}

func (*measurePlansCommand) Run(ctx context.Context, c *console) error {
	return trial.Serve(ctx, c.in, c.out)
}
