package nest

import (
	"slices"

	"github.com/lawloom/lawloom/internal/poly"
	"github.com/lawloom/lawloom/ir"
)

// pairs is the pairs of points of a dependence. Most questions about them are
// settled without the bounds of the source's loops, which with tiles make a
// search long, so those are kept apart.
type pairs struct{ conflict, domains poly.Set }

// pairsOf states a dependence in its statements' present loops.
func pairsOf(d *poly.Dependence, from, to *Statement) pairs {
	vars := make([]ir.Affine, poly.Later+len(to.origin))
	copy(vars, from.origin)
	for l, a := range to.origin {
		vars[poly.Later+l] = poly.AtLater(a)
	}
	all := ir.SubstAll(d.Pairs, vars)
	cut := len(all) - len(d.Conflict)
	return pairs{poly.Both(from.added, to.added).And(all[cut:]...), all[:cut]}
}

func (p pairs) and(conditions ...ir.Affine) pairs {
	return pairs{p.conflict.And(conditions...), p.domains}
}

// agreeing returns the pairs that are in the same iteration of every loop outside one.
func (p pairs) agreeing(loop int) pairs { return pairs{agreeing(p.conflict, loop), p.domains} }

func agreeing(set poly.Set, loop int) poly.Set {
	for outer := range loop {
		set = set.Equal(poly.Step(outer), ir.Affine{})
	}
	return set
}

func (p pairs) all() poly.Set { return slices.Concat(p.conflict, p.domains) }

func (p pairs) isEmpty() bool { return p.conflict.IsEmpty() || p.all().IsEmpty() }

func (p pairs) implies(condition ir.Affine) bool {
	return p.and(condition.Times(-1).Plus(-1)).isEmpty()
}

// moves reports whether the points of some pair differ in a loop.
func (p pairs) moves(loop int) bool {
	return !p.implies(poly.Step(loop).Times(-1)) || !p.implies(poly.Step(loop))
}
