package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/costpolicy/train"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/tools/trainplot"
	"github.com/lawloom/lawloom/ir"
)

type trainCommand struct {
	Dir              string `arg:"" help:"The folder for measurements, weights and curves. A run goes on from what is there."`
	Programs         int    `default:"1400" placeholder:"N" help:"How many programs each kind of machine measures (default: ${default})."`
	Trials           int    `default:"20" placeholder:"N" help:"How many plans of each (default: ${default})."`
	ListInterchanges bool   `help:"Have the policy pick an interchange from a list of swaps, and not level by level."`
	runnerFlags
}

func (*trainCommand) Help() string {
	return "Nothing else should run while it measures. With --programs 0, it learns from the folder's measurements alone.\n\n" +
		"Example:\n\n\tlawloom train mine --programs 1000"
}

func (t *trainCommand) Run(ctx context.Context, c *console) error {
	if t.Programs < 0 || t.Trials < 1 {
		return errors.New("--programs must not be negative, and --trials must be positive")
	}
	runners, end, err := t.runners(ctx, c)
	if err != nil {
		return err
	}
	defer end()
	ctx, stop := interruptible(ctx)
	defer stop()
	m := c.meter("starting")
	options := train.Options{
		Dir: t.Dir, Programs: t.Programs, Trials: t.Trials, ListInterchanges: t.ListInterchanges,
		Program:  programs.Training,
		Progress: func(stage string, done, total int) { m.now(fmt.Sprintf("%s: %d of %d", stage, done, total)) },
	}
	for _, runner := range runners {
		options.Machines = append(options.Machines, train.Machine{
			Target: runner.Machine(), Batch: runner.Width(),
			Open: func(program programs.Program, target ir.Target) (costpolicy.Measurer, func(), error) {
				request := driver.Request{Name: "<program>", Text: program.Data, Shape: program.Shape(), ISA: target.ISA, Threads: target.Threads}
				return measure.Measurer(runner, request), func() {}, nil
			},
		})
	}
	result, err := train.Run(ctx, options)
	if m.stop(); ctx.Err() != nil {
		return errors.New("interrupted: the same command goes on from here")
	} else if err != nil {
		return err
	}
	return t.report(c, result)
}

func (t *trainCommand) report(c *console, result *train.Result) error {
	picture, err := trainplot.SVG(result.Stages)
	if err != nil {
		return err
	}
	path := filepath.Join(t.Dir, "curves.svg")
	if err := atomicfile.Write(path, picture); err != nil {
		return err
	}
	table := c.table()
	defer table.Flush()
	for _, stage := range result.Stages {
		text := duration(time.Duration(stage.Seconds * 1e9))
		for _, curve := range stage.Curves {
			if n := len(curve.Values); n > 0 {
				text += fmt.Sprintf(", %s %.3f", curve.Name, curve.Values[n-1])
			}
		}
		table.row(stage.Name, "%s", text)
	}
	table.row("curves", "%s", path)
	table.row("weights", "%s, for --policy", result.Policy)
	return nil
}
