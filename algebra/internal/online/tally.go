package online

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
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
		return plus(at(t.bulk), slack)
	}
	// Terms of one sign add up to their bulk, but for the slack.
	return plus(magnitude(ir.Cast(ir.OpConvert, of, at(t.sum))), plus(slack, slack))
}

// guardGrowth requires that the first of some terms, whose moves stay among
// them, has grown by no more than [mostGrowth].
func (s *sum) guardGrowth(terms closure) {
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
				added = plus(added, ir.Apply(ir.OpMul, times, tallies[source].size(place.previous, t)))
			}
		}
		s.guardRatios(u, tallies)
		scaled := func(p place) *ir.Expr { return s.book.Simplify(ir.Apply(ir.OpMul, own, p.previous())) }
		if p := tallies[u].bulk; p.slot != nil {
			p.define(ir.Apply(ir.OpAdd, p.acc(), magnitude(s.arrange(u.Product).Poly().Expr(t))), s.combiner.Identity, scaled(p))
		}
		if p := tallies[u].slack; p.slot != nil {
			p.define(p.acc(), s.combiner.Identity, plus(scaled(p), added))
		}
	}
	first := tallies[terms[0]]
	most, least := first.size(place.read, t), magnitude(first.sum.read())
	if first.bulk.slot != nil && first.slack.slot != nil {
		least = ir.Apply(ir.OpMax, least, ir.Apply(ir.OpSub, first.bulk.read(), first.slack.read()))
	} else if first.bulk.slot != nil {
		least = most
	}
	s.sep.Require(isFinite(most), atMost(ir.Apply(ir.OpMul, most, ir.Number(t, 1.0/mostGrowth)), least))
	// A product of shifts that underflows leaves the other corrections unbalanced, and a sum of squares negative.
	for _, part := range terms[0].move.Collect(s.sep.HasData) {
		if source := terms.find(part.Product); source != terms[0] && slices.ContainsFunc(part.Coef, func(m ring.Monomial) bool { return degree(m.Product) > 1 }) {
			lost := ir.Apply(ir.OpMul, tallies[source].size(place.read, t), ir.Number(t, limitsOf(t).tiny))
			s.sep.Require(ir.Apply(ir.OpOr, atMost(lost, most), atMost(most, ir.Number(t, 0))))
		}
	}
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
