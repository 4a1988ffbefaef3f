package polyhedral

import (
	"iter"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// pairs is the pairs of points of a dependence. Most questions about them are
// settled without the bounds of the source's loops, which with tiles make a
// search long, so those are kept apart.
type pairs struct {
	conflict, domains poly.Set
	meter             *poly.Meter
}

// A dependence is one of the source's, between two statements as they are now.
type dependence struct {
	poly.Dependence // in the source's loops
	from, to        *Statement
}

// A question is all that the pairs of a dependence depend on.
type question struct {
	like     int
	from, to ir.Key
}

func (d dependence) question() question { return question{d.Like, d.from.loops, d.to.loops} }

// findings is what has been worked out of a nest. All of its schedules share it.
type findings struct {
	analysis *poly.Analysis
	pairs    map[question]pairs
}

// Steps returns the work that questions about any schedule of the nest have taken so far.
func (f *findings) Steps() int { return f.analysis.Steps }

// between yields the dependences from some statements to others.
func (f *findings) between(earlier, later []*Statement) iter.Seq[dependence] {
	return func(yield func(dependence) bool) {
		for _, from := range earlier {
			for _, to := range later {
				for d := range f.analysis.Between(from.written, to.written) {
					if !yield(dependence{d, from, to}) {
						return
					}
				}
			}
		}
	}
}

// distinctOf leaves out each dependence that every test would judge as it did an earlier one.
func distinctOf(all iter.Seq[dependence]) iter.Seq[dependence] {
	type likeness struct {
		question
		shared                 int
		inOrder, updates, free bool
		fromWrite, toWrite     bool
		tensor                 *ir.Tensor
	}
	return func(yield func(dependence) bool) {
		seen := map[likeness]bool{}
		for d := range all {
			l := likeness{d.question(), poly.Shared(d.from.Place, d.to.Place), slices.Compare(d.from.Place, d.to.Place) < 0, d.Updates, d.isFree(), d.FromWrite, d.ToWrite, d.Tensor}
			if seen[l] {
				continue
			}
			if seen[l] = true; !yield(d) {
				return
			}
		}
	}
}

// pairsOf states a dependence in its statements' present loops.
func (f *findings) pairsOf(d dependence) pairs {
	p, known := f.pairs[d.question()]
	if known {
		return p
	}
	vars := make([]ir.Affine, poly.Later+len(d.to.origin))
	copy(vars, d.from.origin)
	for l, a := range d.to.origin {
		vars[poly.Later+l] = poly.AtLater(a)
	}
	all := ir.SubstAll(d.Pairs, vars)
	cut := len(all) - len(d.Conflict)
	p = pairs{poly.Both(d.from.added, d.to.added).And(all[cut:]...), all[:cut], &f.analysis.Meter}
	f.pairs[d.question()] = p
	return p
}

func (p pairs) and(conditions ...ir.Affine) pairs {
	return pairs{p.conflict.And(conditions...), p.domains, p.meter}
}

// agreeing returns the pairs that are in the same iteration of every loop outside one.
func (p pairs) agreeing(loop int) pairs { return pairs{agreeing(p.conflict, loop), p.domains, p.meter} }

func agreeing(set poly.Set, loop int) poly.Set {
	for outer := range loop {
		set = set.Equal(poly.Step(outer), ir.Affine{})
	}
	return set
}

func (p pairs) all() poly.Set { return slices.Concat(p.conflict, p.domains) }

func (p pairs) isEmpty() bool { return p.meter.IsEmpty(p.conflict) || p.meter.IsEmpty(p.all()) }

func (p pairs) implies(condition ir.Affine) bool {
	return p.and(condition.Times(-1).Plus(-1)).isEmpty()
}

// moves reports whether the points of some pair differ in a loop.
func (p pairs) moves(loop int) bool {
	return !p.implies(poly.Step(loop).Times(-1)) || !p.implies(poly.Step(loop))
}
