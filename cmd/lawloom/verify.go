package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/realize/dataflow"
)

type verifyCommand struct {
	jobFlags
	Tolerance *float64 `placeholder:"E" help:"The error to allow, as a fraction of a result's largest magnitude (default: 2e-4 in f32)."`
}

func (*verifyCommand) Help() string {
	return "Example:\n\n\tlawloom verify resnet50.mlir --entry predict --random-weights"
}

func (v *verifyCommand) Run(ctx context.Context, c *console) error {
	if v.Tolerance != nil && !(*v.Tolerance >= 0) {
		return fmt.Errorf("tolerance %v is not 0 or more", *v.Tolerance)
	}
	return v.execute(ctx, c, runMode{}, func(j *job) error {
		if err := j.needNative(); err != nil {
			return err
		}
		t := c.table()
		defer t.Flush()
		j.describe(t)
		return verify(ctx, c, t, j, *cmp.Or(v.Tolerance, new(measure.Tolerance(j.code))))
	})
}

// verify prints the bounds and the measured errors, and fails if one is too large.
func verify(ctx context.Context, c *console, t *table, j *job, tolerance float64) error {
	m := c.meter("running")
	verdicts, err := measure.Verify(m.stages(ctx, "interpreting"), j.code, j.inputs, tolerance)
	if m.stop(); err != nil {
		return err
	}
	printDrifts(t, j.code.Schedule.Drifts())
	for i, v := range verdicts {
		t.row(j.results[i], "%s, %s", arrays.Describe(v.Want), describeValues(v))
		t.row("", "%s", describeError(v, tolerance))
	}
	if i := slices.IndexFunc(verdicts, func(v measure.Verdict) bool { return !v.Passed }); i >= 0 {
		v := verdicts[i]
		return fmt.Errorf("native code disagrees with the interpreter: element %d of %s is %s, not %s",
			v.At, j.results[i], arrays.Element(v.Got, v.At), arrays.Element(v.Want, v.At))
	}
	return nil
}

func printDrifts(t *table, drifts []dataflow.Drift) {
	const shown = 5
	drifts = slices.DeleteFunc(slices.Clone(drifts), func(d dataflow.Drift) bool { return d.Bound == 0 })
	slices.SortStableFunc(drifts, func(a, b dataflow.Drift) int { return cmp.Compare(b.Bound, a.Bound) })
	label := "drift bound"
	if len(drifts) == 0 {
		t.row(label, "0: no reduction has a larger error bound than as written")
	}
	for _, d := range drifts[:min(len(drifts), shown)] {
		t.row(label, "%.1e for %s at %s", d.Bound, d.Source, d.Source.Span)
		label = ""
	}
	if len(drifts) > shown {
		t.row(label, "and no more for %d others", len(drifts)-shown)
	}
}

// describeValues shows whether a result could have revealed a fault.
func describeValues(v measure.Verdict) string {
	text := fmt.Sprintf("from %.4g to %.4g", v.Low, v.High)
	switch {
	case v.Want.Len() == 0:
		return "empty"
	case v.NotFinite == v.Want.Len():
		return "all NaN or infinite"
	case v.Want.Len() == 1:
		return arrays.Element(v.Want, 0)
	case v.Low == v.High:
		text = fmt.Sprintf("constant at %.4g", v.Low)
	}
	if v.NotFinite > 0 {
		return fmt.Sprintf("%s, with %d NaN or infinite", text, v.NotFinite)
	}
	return text + ", all finite"
}

func describeError(v measure.Verdict, tolerance float64) string {
	switch {
	case v.Identical:
		return "ok: the same bits as the interpreter"
	case v.Within(tolerance):
		return fmt.Sprintf("ok: measured error %.1e against the interpreter, within %.1e", v.Error, tolerance)
	case v.Passed:
		return fmt.Sprintf("ok: measured error %.1e against the interpreter, but %.1e against f64, where the interpreter's is %.1e",
			v.Error, v.NativeError, v.SourceError)
	}
	return fmt.Sprintf("FAILED: measured error %.1e against the interpreter, beyond %.1e", v.Error, tolerance)
}
