package algebra

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// An invariant is what is known of an output whatever the arguments are.
type invariant struct {
	// Range holds every element that is not NaN, up to rounding. It says nothing
	// of one that was computed through a pole, as by a division by zero.
	Range rules.Range
	NaN   []*ir.Tensor // a NaN read from one of these always reaches the element
}

// invariant returns what is known of a stage's output number i, given the stages before it.
func (an *Analysis) invariant(s *ir.Stage, i int) invariant {
	out := s.Outputs[i]
	witness := invariant{Range: an.ranges.Tensor(out.Tensor)}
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
	witnesses, known := make([]invariant, len(s.Outputs)), false
	narrow := func(i int) bool { return witnesses[i].Range != rules.Whole(s.Outputs[i].Tensor.Type) }
	for i := range s.Outputs {
		witnesses[i] = an.invariant(s, i)
		known = known || narrow(i) || len(witnesses[i].NaN) > 0
	}
	if !known {
		return because(Unknown, "no range is known, nor where a NaN goes")
	}
	return citing(func() (string, rules.Citations) {
		var claims []string
		var citations rules.Citations
		for i, w := range witnesses {
			name := s.Outputs[i].Tensor.Name
			if narrow(i) {
				an.ranges.Fork(&citations).Output(s, i)
				claims = append(claims, fmt.Sprintf("%s lies in [%.4g, %.4g]", name, w.Range.Lo+0, w.Range.Hi+0))
			}
			if len(w.NaN) > 0 {
				claims = append(claims, "a NaN in "+names(w.NaN)+" reaches "+name)
			}
		}
		return strings.Join(claims, "; "), citations
	})
}
