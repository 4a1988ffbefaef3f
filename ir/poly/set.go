// Package poly decides questions about sets of integer points, and finds the
// dependences of loop nests with them.
//
// A [Set] is affine conditions. Its variables and symbols range over all the
// integers, and quotients and remainders are exact.
package poly

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Set is the points at which every condition is >= 0.
type Set []ir.Affine

// And returns the set with further conditions.
func (s Set) And(conditions ...ir.Affine) Set { return append(slices.Clip(s), conditions...) }

// Equal returns the set's points at which two expressions are equal.
func (s Set) Equal(a, b ir.Affine) Set { return s.And(a.Sub(b), b.Sub(a)) }

// Less returns the set's points at which a < b.
func (s Set) Less(a, b ir.Affine) Set { return s.And(b.Sub(a).Plus(-1)) }

// IsEmpty reports whether the set has no point. It is exact, but for a set so
// hard that the search gives up, which counts as not empty.
func (s Set) IsEmpty() bool { return new(Meter).IsEmpty(s) }

// A Meter counts the steps that questions take. A step is one coefficient that is looked at.
type Meter struct{ Steps int }

// IsEmpty is [Set.IsEmpty].
func (m *Meter) IsEmpty(s Set) bool {
	key := KeyOf(s)
	a, known := recall(key)
	if !known {
		var columns flattening
		rows := columns.rows(s)
		o := &omega{fuel: mostSteps}
		a.empty = !o.feasible(nil, rows)
		a.steps = (mostSteps - o.fuel) * (len(columns.atoms) + 1)
		remember(key, a)
	}
	m.Steps += a.steps
	return a.empty
}

// Implies reports whether a condition is >= 0 throughout the set.
func (s Set) Implies(condition ir.Affine) bool { return s.Less(condition, ir.Affine{}).IsEmpty() }

// Unbounded is the end of a [Set.Range] that has none.
const Unbounded = math.MaxInt32

// Range returns the least and greatest values of an expression on a set that is not empty.
func (s Set) Range(a ir.Affine) (lo, hi int) { return new(Meter).Range(s, a) }

// Most returns the upper end of [Set.Range].
func (s Set) Most(a ir.Affine) int { return -new(Meter).least(s, a.Times(-1)) }

// Range is [Set.Range].
func (m *Meter) Range(s Set, a ir.Affine) (lo, hi int) {
	return m.least(s, a), -m.least(s, a.Times(-1))
}

// least searches outwards from zero, near which most distances are.
func (m *Meter) least(s Set, a ir.Affine) int {
	reaches := func(n int) bool { return !m.IsEmpty(s.And(ir.Fixed(n).Sub(a))) }
	below, within := -1, 0
	for reaches(below) {
		if within, below = below, 4*below; below < -Unbounded {
			return -Unbounded
		}
	}
	for !reaches(within) {
		if below, within = within, 4*within+1; within > Unbounded {
			return Unbounded
		}
	}
	for below+1 < within {
		if middle := (below + within) / 2; reaches(middle) {
			within = middle
		} else {
			below = middle
		}
	}
	return within
}

// Without returns conditions that hold throughout the set, and do not use a
// variable. Over the rationals they are its shadow.
func (s Set) Without(id int) Set {
	var rest, lower, upper Set
	for _, c := range s {
		switch stride, linear := c.Stride(id); {
		case !linear:
		case stride > 0:
			lower = append(lower, c)
		case stride < 0:
			upper = append(upper, c)
		default:
			rest = append(rest, c)
		}
	}
	for _, l := range lower {
		for _, u := range upper {
			up, _ := l.Stride(id)
			down, _ := u.Stride(id)
			rest = append(rest, tighten(l.Times(-down).Add(u.Times(up))))
		}
	}
	return rest.Simplify(nil)
}

// tighten divides a condition by the common factor of its terms.
func tighten(c ir.Affine) ir.Affine {
	common := 0
	for _, t := range c.Terms {
		common = gcd(common, t.Coef)
	}
	return c.FloorDiv(max(common, 1))
}

// Simplify drops each condition that follows from the others and from what is known.
func (s Set) Simplify(known Set) Set {
	kept := slices.Clone(s)
	for i := len(kept) - 1; i >= 0; i-- {
		if slices.Concat(known, kept[:i], kept[i+1:]).Implies(kept[i]) {
			kept = slices.Delete(kept, i, i+1)
		}
	}
	return kept
}

// A flattening gives each variable, symbol and quotient a column of a matrix.
// Column 0 is the constant.
type flattening struct {
	atoms   []ir.Affine
	pending []ir.Affine // the conditions that define the quotients
}

func (f *flattening) rows(s Set) []row {
	rows := make([]row, 0, len(s)+4)
	for i := 0; i < len(s)+len(f.pending); i++ {
		r := make(row, 1, len(f.atoms)+4)
		if i < len(s) {
			f.add(&r, s[i], 1)
		} else {
			f.add(&r, f.pending[i-len(s)], 1)
		}
		rows = append(rows, r)
	}
	for i, r := range rows {
		rows[i] = append(r, make(row, len(f.atoms)+1-len(r))...)
	}
	return rows
}

func (f *flattening) add(r *row, a ir.Affine, times int) {
	(*r)[0] += times * a.Const
	for _, t := range a.Terms {
		coef := times * t.Coef
		if t.Kind == ir.TermMod {
			f.add(r, *t.Of, coef)
			t.Kind, coef = ir.TermFloorDiv, -coef*t.By
		}
		column := f.column(t)
		for len(*r) <= column {
			*r = append(*r, 0)
		}
		(*r)[column] += coef
	}
}

func (f *flattening) column(t ir.Term) int {
	for i, atom := range f.atoms {
		if u := atom.Terms[0]; u.Kind == t.Kind && u.ID == t.ID && u.By == t.By && (u.Of == nil || u.Of.Equal(*t.Of)) {
			return i + 1
		}
	}
	t.Coef = 1
	atom := ir.Affine{Terms: []ir.Term{t}}
	if f.atoms = append(f.atoms, atom); t.Of != nil {
		remainder := t.Of.Sub(atom.Times(t.By))
		f.pending = append(f.pending, remainder, ir.Fixed(t.By-1).Sub(remainder))
	}
	return len(f.atoms)
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
