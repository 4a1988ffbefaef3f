package try

import (
	"context"
	"fmt"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// noiseFactor is how many times the effect of one rounding of the inputs a plan may differ by.
const noiseFactor = 64

// check compares a plan's results with those of the program as written, and says how they differ.
//
// Where reordering is allowed, a correct plan can miss the tolerance for two
// reasons, and each has a second test. The problem may be ill conditioned, so
// that rounding the inputs differently moves the result as far. Or the source's
// long sum may be the one that is off, which the interpreter finds in f64.
func (e *Evaluator) check(ctx context.Context, own task, r *reply) (account string, passed bool, err error) {
	identical, worst, excuse := true, 0.0, ""
	for i, want := range e.written.Results {
		d := arrays.Diff(r.Results[i], want)
		if identical, worst = identical && d.Identical, max(worst, d.Error); d.Within(r.Tolerance) {
			continue
		}
		wrong := fmt.Sprintf("element %d of result%d is %s, and %s as written", d.At, i, arrays.Element(r.Results[i], d.At), arrays.Element(want, d.At))
		if r.Tolerance == 0 || !arrays.IsFinite(d.Error) {
			return wrong, false, nil
		}
		if err := e.recall(ctx, &e.nudged, nudged); err != nil {
			return "", false, err
		}
		if noise := arrays.Diff(e.nudged.Results[i], want).Error; arrays.IsFinite(noise) && d.Error <= noiseFactor*noise {
			excuse = fmt.Sprintf(", but the last bit of the inputs moves result%d by %.1e", i, noise)
			continue
		}
		if want.Type == ir.F64 {
			return wrong, false, nil
		}
		own.Goal = verify
		second, err := e.ask(ctx, own)
		if err != nil || second.Refusal != nil || !second.Passed[i] {
			return wrong, false, err
		}
		excuse = fmt.Sprintf(", but result%d is the nearer to that in f64", i)
	}
	switch {
	case identical:
		return "the same bits as the program as written", true, nil
	case excuse != "":
		return fmt.Sprintf("an error of %.1e against the program as written, beyond %.1e%s", worst, r.Tolerance, excuse), true, nil
	}
	return fmt.Sprintf("an error of %.1e against the program as written, within %.1e", worst, r.Tolerance), true, nil
}

// nudge moves about half of the finite, nonzero floats to a neighbouring one.
func nudge(inputs []*ir.Array) {
	const golden = 0x9e3779b97f4a7c15 // its multiples have top bits in no pattern that loops share
	for _, a := range inputs {
		for i := range a.Len() {
			if x := a.Float(i); a.Type.IsFloat() && x != 0 && arrays.IsFinite(x) {
				a.SetBits(i, a.Bits(i)^(uint64(i+1)*golden)>>63)
			}
		}
	}
}
