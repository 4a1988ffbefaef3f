package realize

import "github.com/lawloom/lawloom/ir"

// The axes besides those of the grid.
const (
	NoAxis     = -1
	StreamAxis = ir.MaxLoops
	unneeded   = -2
)

// A span is a range of indices as a function of the piece p of an axis: from
// step*p + lo to step*p + hi, both included, and within the tensor. With no
// axis it is from lo to hi.
type span struct{ axis, step, lo, hi int }

func whole(extent int) span { return span{NoAxis, 0, 0, extent - 1} }

// piece returns the span of exactly one piece of an axis.
func (k *Kernel) piece(axis int) span {
	size := k.axis(axis).size
	return span{axis, size, 0, size - 1}
}

// isEndless reports whether the span is all of a dynamic size.
func (a span) isEndless() bool { return a.hi == endless-1 }

// length returns the most indices that the span covers.
func (a span) length(extent int) int { return max(min(a.hi-a.lo+1, extent), 0) }

// union returns a span that covers both, within an extent.
func (a span) union(b span, extent int) span {
	switch {
	case a.axis == unneeded:
		return b
	case b.axis == unneeded:
		return a
	case a.axis != b.axis || a.step != b.step:
		return whole(extent)
	}
	return span{a.axis, a.step, min(a.lo, b.lo), max(a.hi, b.hi)}
}

// spanOf returns the range that an access touches of one dimension, when the loops have these spans.
func (a Access) spanOf(dimension int, loops []span, extent int) span {
	if a.Index == nil {
		return whole(extent)
	}
	s, ok := follow(a.Index[dimension], loops)
	if !ok {
		return whole(extent)
	}
	if s.axis == NoAxis {
		s.lo, s.hi = max(s.lo, 0), min(s.hi, extent-1)
	}
	return s
}

// follow returns the range of an index, if that moves forwards in even steps with at most one axis.
func follow(index ir.Affine, loops []span) (sum span, ok bool) {
	sum = span{NoAxis, 0, index.Const, index.Const}
	for _, t := range index.Terms {
		var s span
		switch t.Kind {
		case ir.TermVar:
			if s = loops[t.ID]; s.isEndless() {
				return sum, false
			}
		case ir.TermMod:
			s = whole(t.By)
		case ir.TermFloorDiv:
			if s, ok = follow(*t.Of, loops); !ok || s.step%t.By != 0 {
				return sum, false
			}
			s = span{s.axis, s.step / t.By, ir.Fixed(s.lo).FloorDiv(t.By).Const, ir.Fixed(s.hi).FloorDiv(t.By).Const}
		case ir.TermSymbol:
			return sum, false
		}
		if s.axis != NoAxis {
			if t.Coef < 0 || sum.axis != NoAxis && sum.axis != s.axis {
				return sum, false
			}
			sum.axis, sum.step = s.axis, sum.step+t.Coef*s.step
		}
		sum.lo += min(t.Coef*s.lo, t.Coef*s.hi)
		sum.hi += max(t.Coef*s.lo, t.Coef*s.hi)
	}
	return sum, true
}
