package online

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// Nothing bounds in advance how much larger the terms of a covariance are about
// a pivot than about the means, so the pass measures it. Beside the sum of a
// term it keeps two sums of magnitudes, which each move scales as it does the term:
//
//	bulk:  of the terms, each about the pivot of its own block
//	slack: of all that moves have added to them, taken term by term
//
// Every rounding error is a small multiple of the roundoff times bulk + slack,
// and the source's terms have magnitudes of at least bulk - slack in all.

// mostGrowth is how many times the first may exceed the second, for the guard to hold.
// It is the factor by which any rewrite may raise a bound and count as accurate.
const mostGrowth = accuracy.Tolerance

// A tally is the bulk and slack of a term. Either has no slot if it needs none.
type tally struct {
	sum         place
	bulk, slack place
}

// size returns a bound on bulk + slack, now or before this block.
func (t tally) size(at func(place) *ir.Expr, of ir.DType) *ir.Expr {
	var slack *ir.Expr
	if t.slack.slot != nil {
		slack = at(t.slack)
	}
	if t.bulk.slot != nil {
		return rules.Plus(at(t.bulk), slack)
	}
	// Terms of one sign add up to their bulk, but for the slack.
	return rules.Plus(magnitude(ir.Cast(ir.OpConvert, of, at(t.sum))), rules.Plus(slack, slack))
}

// least returns a bound from below on the magnitudes of the terms about the final pivots.
func (t tally) least(of ir.DType) *ir.Expr {
	sum := magnitude(ir.Cast(ir.OpConvert, of, t.sum.read()))
	switch {
	case t.bulk.slot == nil:
		return sum
	case t.slack.slot == nil:
		return t.bulk.read()
	}
	return ir.Apply(ir.OpMax, sum, ir.Apply(ir.OpSub, t.bulk.read(), t.slack.read()))
}

// measure keeps the tallies of some terms, whose moves stay among them.
func (s *sum) measure(terms closure) map[*term]tally {
	t, tallies := s.term.Type, map[*term]tally{}
	for _, u := range terms {
		tallies[u] = s.newTally(u)
	}
	for _, u := range terms {
		own, added := ir.Number(t, 0), (*ir.Expr)(nil)
		for _, part := range u.move.Collect(s.sep.HasData) {
			times := s.book.Simplify(magnitude(s.moveBy(part, s.coefficient).Expr(t)))
			if source := terms.find(part.Product); source == u {
				own = times
			} else {
				added = rules.Plus(added, ir.Apply(ir.OpMul, times, tallies[source].size(place.previous, t)))
			}
		}
		s.guardRatios(u, tallies)
		scaled := func(p place) *ir.Expr { return s.book.Simplify(ir.Apply(ir.OpMul, own, p.previous())) }
		if p := tallies[u].bulk; p.slot != nil {
			p.define(ir.Apply(ir.OpAdd, p.acc(), magnitude(s.arrange(u.Product).Poly().Expr(t))), s.combiner.Identity, scaled(p))
		}
		if p := tallies[u].slack; p.slot != nil {
			p.define(p.acc(), s.combiner.Identity, rules.Plus(scaled(p), added))
		}
	}
	return tallies
}

// guardGrowth requires that the first of some terms has grown by no more than [mostGrowth].
func (s *sum) guardGrowth(terms closure) {
	t, tallies := s.term.Type, s.measure(terms)
	first := tallies[terms[0]]
	s.requireWithin(mostGrowth, first.size(place.read, t), first.least(t))
	s.guardShifts(terms[0], tallies)
}

// requireWithin requires that one size is finite, and at most so many times another.
func (s *sum) requireWithin(times float64, most, least *ir.Expr) {
	s.sep.Require(isFinite(most), atMost(ir.Apply(ir.OpMul, most, ir.Number(most.Type, 1/times)), least))
}

// guardShifts requires that no product of shifts has underflowed where it matters to a term's sum.
// That would leave the other corrections unbalanced, and a sum of squares negative.
func (s *sum) guardShifts(u *term, tallies map[*term]tally) {
	t := s.term.Type
	most := tallies[u].size(place.read, t)
	for _, part := range u.move.Collect(s.sep.HasData) {
		if source := s.terms.find(part.Product); source != u && slices.ContainsFunc(part.Coef, func(m ring.Monomial) bool { return degree(m.Product) > 1 }) {
			lost := ir.Apply(ir.OpMul, tallies[source].size(place.read, t), ir.Number(t, limitsOf(t).tiny))
			s.sep.Require(ir.Apply(ir.OpOr, atMost(lost, most), atMost(most, ir.Number(t, 0))))
		}
	}
}

// mostCancellation is how many times the parts of a finish may exceed the source's terms. The four of
// a divergence are each about the logarithm of the axis's length, and together some 20 times their sum.
const mostCancellation = 32

// guardFinish requires that the sizes of the finish's parts are within [mostCancellation] of the source's
// terms. Those have magnitudes of at least their sum, and of at least what one part has over all the others.
func (s *sum) guardFinish() {
	t, tallies := s.term.Type, s.measure(s.terms)
	var value, all, lead *ir.Expr
	for _, part := range s.final.Collect(s.sep.HasData) {
		count := s.slots.extent(s.Stage.Reductions(), t)
		total, most, least := count, count, count
		if len(part.Product) > 0 {
			u := s.terms.find(part.Product)
			total, most, least = u.place.read(), tallies[u].size(place.read, t), tallies[u].least(t)
			s.guardShifts(u, tallies)
		}
		var size *ir.Expr // a coefficient may cancel too
		for i := range part.Coef {
			size = rules.Plus(size, magnitude(scale(part.Coef[i:i+1], most)))
		}
		// Less all the sizes, this leaves the part's least less the sizes of the others.
		over := rules.Plus(size, magnitude(scale(part.Coef, least)))
		value, all, lead = rules.Plus(value, scale(part.Coef, total)), rules.Plus(all, size), ir.Apply(ir.OpMax, cmp.Or(lead, over), over)
	}
	s.requireWithin(mostCancellation, all, ir.Apply(ir.OpMax, magnitude(value), ir.Apply(ir.OpSub, lead, all)))
}

// newTally returns the slots of a term's tally, which are left to be defined.
func (s *sum) newTally(u *term) tally {
	t, sum := tally{sum: u.place}, u.place.read()
	keep := func(folded ir.LoopSet) place {
		p := s.slots.allocate(roleTally, sum, s.slots.parallel(sum.Loops()), folded)
		p.combiners = []*fold.Combiner{{Op: ir.OpAdd}}
		return p
	}
	keepsSign := !slices.ContainsFunc(u.Product, s.mayChangeSign)
	for _, part := range u.move.Collect(s.sep.HasData) {
		switch {
		case part.Key() == u.Key():
			keepsSign = keepsSign && len(part.Coef) == 1 && part.Coef[0].Coef.Sign() > 0 && !slices.ContainsFunc(part.Coef[0].Product, s.mayBeNegative)
		case t.slack.slot == nil:
			t.slack = keep(0)
		}
	}
	if !keepsSign {
		t.bulk = keep(s.Stage.Reductions())
	}
	return t
}

func (s *sum) mayChangeSign(p ring.Power) bool {
	return p.Exp%2 != 0 && s.ranges.Of(p.Base).Sign() == 0
}

func (s *sum) mayBeNegative(p ring.Power) bool {
	return p.Exp%2 != 0 && s.ranges.Of(p.Base).Sign() <= 0
}
