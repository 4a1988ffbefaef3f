package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lawloom/lawloom/internal/measure/tryout"
)

// limitFlags are those of the commands that measure plans in other processes.
type limitFlags struct {
	Time    time.Duration `default:"500ms" placeholder:"DURATION" group:"Measuring" help:"How long to keep calling each plan (default: ${default})."`
	Timeout time.Duration `default:"2m" placeholder:"DURATION" group:"Measuring" help:"When to give up on compiling and running one (default: ${default})."`
}

// measuring returns the command that starts a measuring process, and its limits.
func (f *limitFlags) measuring() ([]string, tryout.Limits, error) {
	if f.Time <= 0 || f.Timeout <= 0 {
		return nil, tryout.Limits{}, errors.New("--time and --timeout must be positive")
	}
	self, err := os.Executable()
	return []string{self, "measure-plan"}, tryout.Limits{Timing: f.Time, Timeout: f.Timeout}, err
}

func (f *limitFlags) bench(c *console, program *dataFlags) (*tryout.Bench, error) {
	command, limits, err := f.measuring()
	if err != nil {
		return nil, err
	}
	spec, err := program.spec(c)
	if err == nil && spec.Part != nil {
		_, err = spec.Parse() // here, since gob would send a part of 0 as none
	}
	return tryout.New(command, spec, limits), err
}

type measurePlanCommand struct{}

func (*measurePlanCommand) Run(ctx context.Context, c *console) error {
	return tryout.Serve(ctx, c.in, c.out)
}

type tryCommand struct {
	jobFlags
	Steps string `arg:"" help:"Steps separated by semicolons or lines, a file of them, or - for standard input."`
	limitFlags
	JSON bool `help:"Print JSON."`
}

func (*tryCommand) Help() string {
	return "The answer is invalid, illegal, no solution, over budget, failed or measured. A --plan takes the place of the default plan.\n\n" +
		"Example:\n\n\tlawloom try matmul.mlir 'tile %c d0=64; vectorize %c d1; unroll %c d0=4 d1=2'"
}

func (t *tryCommand) Run(ctx context.Context, c *console) error {
	if t.File == "-" && t.Steps == "-" {
		return errors.New("the program and the steps cannot both come from standard input")
	}
	steps := t.Steps
	if _, err := os.Stat(steps); err == nil || steps == "-" {
		_, text, err := c.read(steps)
		if err != nil {
			return err
		}
		steps = string(text)
	}
	bench, err := t.bench(c, &t.dataFlags)
	if err != nil {
		return err
	}
	m := c.meter("trying the plan")
	var text string
	var answer *tryout.Answer
	if t.Print != "" {
		text, answer, err = bench.Show(ctx, &steps, t.Print)
	} else {
		answer, err = bench.Try(ctx, steps)
	}
	m.stop()
	switch {
	case err != nil:
		return err
	case answer != nil && t.JSON:
		return c.printJSON(answer)
	case answer != nil:
		text = answer.String()
	}
	_, err = fmt.Fprint(c.out, text)
	return err
}
