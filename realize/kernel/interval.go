package kernel

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// The axes besides those of the grid.
const (
	NoAxis     = -1
	StreamAxis = ir.MaxLoops
	Unneeded   = -2
)

// An Interval is a range of indices as a function of the piece p of an axis: from
// step*p + lo to step*p + hi, both included, and within the tensor. With no
// axis it is from lo to hi.
type Interval struct{ Axis, Step, Lo, Hi int }

// Whole returns all of an extent.
func Whole(extent int) Interval { return Interval{NoAxis, 0, 0, extent - 1} }

// IsEndless reports whether the interval is all of a dynamic size.
func (a Interval) IsEndless() bool { return a.Hi == sizes.Endless-1 }

// Length returns the most indices that the interval covers.
func (a Interval) Length(extent int) int { return max(min(a.Hi-a.Lo+1, extent), 0) }

// Union returns an interval that covers both, within an extent.
func (a Interval) Union(b Interval, extent int) Interval {
	switch {
	case a.Axis == Unneeded:
		return b
	case b.Axis == Unneeded:
		return a
	case a.Axis != b.Axis || a.Step != b.Step:
		return Whole(extent)
	}
	return Interval{a.Axis, a.Step, min(a.Lo, b.Lo), max(a.Hi, b.Hi)}
}

// IntervalOf returns the range that an access touches of one dimension, when the loops have these region.
func (a Access) IntervalOf(dimension int, loops []Interval, extent int) Interval {
	if a.Index == nil {
		return Whole(extent)
	}
	s, ok := follow(a.Index[dimension], loops)
	if !ok {
		return Whole(extent)
	}
	if s.Axis == NoAxis {
		s.Lo, s.Hi = max(s.Lo, 0), min(s.Hi, extent-1)
	}
	return s
}

// follow returns the range of an index, if that moves forwards in even steps with at most one axis.
func follow(index ir.Affine, loops []Interval) (sum Interval, ok bool) {
	sum = Interval{NoAxis, 0, index.Const, index.Const}
	for _, t := range index.Terms {
		var s Interval
		switch t.Kind {
		case ir.TermVar:
			if s = loops[t.ID]; s.IsEndless() {
				return sum, false
			}
		case ir.TermMod:
			s = Whole(t.By)
		case ir.TermFloorDiv:
			if s, ok = follow(*t.Of, loops); !ok || s.Step%t.By != 0 {
				return sum, false
			}
			s = Interval{s.Axis, s.Step / t.By, ir.Fixed(s.Lo).FloorDiv(t.By).Const, ir.Fixed(s.Hi).FloorDiv(t.By).Const}
		case ir.TermSymbol:
			return sum, false
		}
		if s.Axis != NoAxis {
			if t.Coef < 0 || sum.Axis != NoAxis && sum.Axis != s.Axis {
				return sum, false
			}
			sum.Axis, sum.Step = s.Axis, sum.Step+t.Coef*s.Step
		}
		sum.Lo += min(t.Coef*s.Lo, t.Coef*s.Hi)
		sum.Hi += max(t.Coef*s.Lo, t.Coef*s.Hi)
	}
	return sum, true
}
