package rules

import (
	"math"
	"slices"
)

// A Range holds every value of an expression that is not NaN, both ends
// included. Integers are read as signed, so that true is -1.
type Range struct{ Lo, Hi float64 }

// Everything is the range that says nothing.
func Everything() Range { return Range{math.Inf(-1), math.Inf(1)} }

// Sign returns 1 if no value is negative, -1 if none is positive, and otherwise 0.
func (r Range) Sign() int {
	switch {
	case r.Lo >= 0:
		return 1
	case r.Hi <= 0:
		return -1
	}
	return 0
}

// Magnitude returns the largest absolute value.
func (r Range) Magnitude() float64 { return max(-r.Lo, r.Hi) }

func (r Range) union(s Range) Range { return Range{min(r.Lo, s.Lo), max(r.Hi, s.Hi)} }

// span returns the range of some values. NaN is what opposite infinities give.
func span(values ...float64) Range {
	if slices.ContainsFunc(values, math.IsNaN) {
		return Everything()
	}
	return Range{slices.Min(values), slices.Max(values)}
}

func (r Range) times(s Range) Range {
	product := func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return 0
		}
		return a * b
	}
	return span(product(r.Lo, s.Lo), product(r.Lo, s.Hi), product(r.Hi, s.Lo), product(r.Hi, s.Hi))
}

func (r Range) inverse() Range {
	if sign := float64(r.Sign()); sign != 0 {
		return span(1/math.Copysign(r.Lo, sign), 1/math.Copysign(r.Hi, sign))
	}
	return Everything()
}
