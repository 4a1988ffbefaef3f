package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lawloom/lawloom/internal/tools/try"
)

// limitFlags are those of the commands that measure plans in other processes.
type limitFlags struct {
	Time    time.Duration `default:"500ms" placeholder:"DURATION" group:"Measuring" help:"How long to keep calling each plan (default: ${default})."`
	Timeout time.Duration `default:"2m" placeholder:"DURATION" group:"Measuring" help:"When to give up on compiling and running one (default: ${default})."`
}

// measuring returns the command that starts a measuring process, and its limits.
func (f *limitFlags) measuring() ([]string, try.Limits, error) {
	if f.Time <= 0 || f.Timeout <= 0 {
		return nil, try.Limits{}, errors.New("--time and --timeout must be positive")
	}
	command, err := childArgs()
	return command, try.Limits{Timing: f.Time, Timeout: f.Timeout}, err
}

func (f *limitFlags) evaluator(c *console, program *programFlags) (*try.Evaluator, error) {
	command, limits, err := f.measuring()
	if err != nil {
		return nil, err
	}
	err = program.read(c)
	return try.New(command, program.Request, limits), err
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
	evaluator, err := t.evaluator(c, &t.programFlags)
	if err != nil {
		return err
	}
	m := c.meter("trying the plan")
	var text string
	var answer *try.Answer
	if t.Print != "" {
		text, answer, err = evaluator.Show(ctx, &steps, t.Print)
	} else {
		answer, err = evaluator.Try(ctx, steps)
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
