package algebra

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Preserve returns what is known of a stage's output number i, given the stages before it.
func (an *Analysis) Preserve(s *ir.Stage, i int) properties.Preserve {
	out := s.Outputs[i]
	bounds := an.ranges.Tensor(out.Tensor)
	witness := properties.Preserve{Range: properties.Interval{Lo: bounds.Lo, Hi: bounds.Hi}}
	leaves := an.algebra.book.Contagious(out.Value)
	keepsNaN := slices.ContainsFunc(leaves, func(e *ir.Expr) bool { return e.Op == ir.OpAcc && e.Bits == uint64(i) })
	if an.Facts(s).Streamable == nil || an.isFold(s) && !keepsNaN {
		return witness
	}
	for _, e := range leaves {
		if e.Tensor != nil && !slices.Contains(witness.NaN, e.Tensor) {
			witness.NaN = append(witness.NaN, e.Tensor)
		}
	}
	return witness
}

func (an *Analysis) preserves(s *ir.Stage) Verdict {
	witnesses, known := make([]properties.Preserve, len(s.Outputs)), false
	narrow := func(i int) bool {
		return rules.Range{Lo: witnesses[i].Range.Lo, Hi: witnesses[i].Range.Hi} != rules.Whole(s.Outputs[i].Tensor.Type)
	}
	for i := range s.Outputs {
		witnesses[i] = an.Preserve(s, i)
		known = known || narrow(i) || len(witnesses[i].NaN) > 0
	}
	if !known {
		return because(Unknown, "no range is known, nor where a NaN goes")
	}
	return citing(func() (string, rules.Trail) {
		var claims []string
		var trail rules.Trail
		for i, w := range witnesses {
			name := s.Outputs[i].Tensor.Name
			if narrow(i) {
				an.ranges.Fork(&trail).Output(s, i)
				claims = append(claims, fmt.Sprintf("%s lies in [%.4g, %.4g]", name, w.Range.Lo+0, w.Range.Hi+0))
			}
			if len(w.NaN) > 0 {
				claims = append(claims, "a NaN in "+names(w.NaN)+" reaches "+name)
			}
		}
		return strings.Join(claims, "; "), trail
	})
}

// Range returns what the theory says of an expression's value wherever its loop
// variables are within bounds. Of an integer, read as signed, it holds without
// exception; of a float, as for [properties.Preserve]. Of what is read, only a
// small constant is known.
func (a *Algebra) Range(e *ir.Expr, bounds ir.Bounds) properties.Interval {
	ranges := a.book.Ranges(nil)
	ranges.Bounds = bounds
	found := ranges.Of(e)
	return properties.Interval{Lo: found.Lo, Hi: found.Hi}
}
