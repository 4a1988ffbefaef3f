package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/realize"
)

// A search is a program whose plans a runner measures.
type search struct {
	space    *realize.Space
	policy   *costpolicy.Policy
	measurer costpolicy.Measurer
}

// searchOn reads the program and its policy, and plans it for the runner's machines.
func (f *programFlags) searchOn(ctx context.Context, c *console, runner measure.Runner) (*search, error) {
	options, err := f.open(c)
	if err != nil {
		return nil, err
	}
	loaded, err := measure.Load(ctx, f.Request, false)
	if err != nil {
		return nil, err
	} else if loaded.Note != "" {
		fmt.Fprintln(c.err, "note:", loaded.Note)
	}
	options.Target = runner.Machine()
	options.Target.ISA, options.Target.Threads = cmp.Or(f.ISA, options.Target.ISA), cmp.Or(f.Threads, options.Target.Threads)
	prepared, err := loaded.Prepare(f.Request, options)
	if err != nil {
		return nil, err
	}
	request := f.Request
	request.Policy, request.ISA, request.Threads = "", options.Target.ISA, options.Target.Threads
	return &search{prepared.Space(), options.Policy, measure.Measurer(runner, request)}, nil
}

type tuneCommand struct {
	programFlags
	Output string        `short:"o" placeholder:"FILE" help:"Where to write the plan (default: standard output)."`
	Time   time.Duration `placeholder:"DURATION" group:"Measuring" help:"How long to search (default: 30s, unless --trials is given)."`
	Trials int           `placeholder:"N" group:"Measuring" help:"How many plans to try."`
	runnerFlags

	Dynamic bool `group:"Compiling" help:"Make a plan that holds for all sizes, and is fastest near those of the inputs."`
}

func (*tuneCommand) Help() string {
	return "Every plan's results are checked. An interrupt ends the search, and keeps the best so far.\n\n" +
		"Example:\n\n\tlawloom tune attention.mlir -o attention.plan --time 5s"
}

func (t *tuneCommand) files() (inputs, outputs []string) {
	return append(t.sources(), t.NATSCreds, t.NATSCA, t.NATSCert, t.NATSKey), []string{t.Output}
}

func (t *tuneCommand) Run(ctx context.Context, c *console) error {
	if t.Time < 0 || t.Trials < 0 {
		return errors.New("--time and --trials must be positive")
	} else if t.Time == 0 && t.Trials == 0 {
		t.Time = 30 * time.Second
	}
	runners, end, err := t.runners(ctx, c)
	if err != nil {
		return err
	}
	defer end()
	t.AllSizes = t.Dynamic
	s, err := t.searchOn(ctx, c, runners[0])
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	// The file always holds the best so far, so a path that cannot be written is found at once.
	var saved string
	var saveErr error
	save := func(best costpolicy.Tuned) {
		if t.Output != "" && best.Plan.String() != saved {
			if saved, saveErr = best.Plan.String(), t.write(c, s.space, best); saveErr != nil {
				stop()
			}
		}
	}
	m := c.meter("planning")
	best, err := costpolicy.Tune(ctx, s.space, s.measurer, costpolicy.TuneOptions{
		Trials: t.Trials, Time: t.Time, Policy: s.policy, Batch: runners[0].Width(), Seed: t.Seed,
		Progress: func(best costpolicy.Tuned) { m.now(describeTuned(best)); save(best) },
	})
	if m.stop(); saveErr != nil || err != nil && ctx.Err() == nil {
		return cmp.Or(saveErr, err)
	} else if err != nil && best.Trials == 0 {
		return errors.New("interrupted before any plan was measured")
	}
	if len(best.Failures) > 0 {
		fmt.Fprintf(c.err, "note: %s failed, the first because %s\n", english.Plural(len(best.Failures), "trial", ""), best.Failures[0])
	}
	if err := t.write(c, s.space, best); err != nil || t.Output == "" {
		return err
	}
	_, err = fmt.Fprintln(c.out, describeTuned(best))
	return err
}

func describeTuned(best costpolicy.Tuned) string {
	trials := english.Plural(best.Trials, "trial", "")
	if best.Seconds == 0 {
		return trials + ": the analytic plan stays"
	}
	return fmt.Sprintf("%s: %s a call, %.2f times as fast as the analytic plan", trials, duration(time.Duration(best.Seconds*1e9)), best.Speedup)
}

func (t *tuneCommand) write(c *console, space *realize.Space, best costpolicy.Tuned) error {
	schedule, err := space.Apply(best.Plan)
	if err != nil {
		return err
	}
	target := space.Target
	text := fmt.Appendf(nil, "%s// chosen by measuring, on %q, %s, %s\n// %s\n%s", best.Plan,
		target.Model, target.ISA, english.Plural(target.Threads, "thread", ""), describeTuned(best), schedule.Account())
	if t.Output == "" {
		_, err = c.out.Write(text)
		return err
	}
	return atomicfile.Write(t.Output, text)
}
