package online

// About a pivot, the terms of a sum may be larger than the source's, and a move may
// cancel them. This file reads off the moves how much larger: not at all if each adds
// values of one sign, by a known factor about a mean or under a rotation, and
// otherwise by what the pass measures as it runs (tally.go).

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/algebra/internal/separate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// judge describes the sum to the error model.
func (s *sum) judge() {
	t := s.term.Type
	model := errorModel{narrowest: t, sum: t, terms: s.slots.points(s.Stage.Reductions())}
	ir.Walk(func(e *ir.Expr) {
		if e.Type.IsFloat() && s.sep.Variation(e) == separate.Mixed && e.Type.Roundoff() > model.narrowest.Roundoff() {
			model.narrowest = e.Type
		}
	}, s.term)
	for _, u := range s.terms {
		model.term = max(model.term, accuracy.Roundings(u.Poly().Expr(t))+float64(degree(u.Product)))
		model.move = max(model.move, accuracy.Roundings(u.place.shown))
	}
	model.finish = accuracy.Roundings(s.final.Expr(t))
	if s.sep.RoundsAgain {
		model.term, model.move, model.finish = accuracy.Tolerance*model.term, accuracy.Tolerance*model.move, accuracy.Tolerance*model.finish
	}
	move, finish := s.magnified(model.narrowest)
	model.move, model.finish = model.move+move, model.finish+finish
	s.account.Inexact = s.account.Inexact || !s.keepsExactness()
	if s.addsWithoutCancelling() {
		s.chargeParts(model)
	} else {
		s.guardFinish()
		model.growth, model.order, s.account.growth = cancellingGrowth, mostCancellation, cancellingGrowth
		s.charge(model.drift)
		s.summary.Fragile = true
	}
	for _, u := range s.terms {
		s.guardRatios(u, nil)
		if k := s.moment(u); k > 0 && k%2 == 0 {
			s.guardCancellation(u, k)
		}
	}
}

// chargeParts charges for each part of a finish in which none cancels another.
func (s *sum) chargeParts(model errorModel) {
	for _, part := range s.final.Collect(s.sep.HasData) {
		one := model
		if u := s.terms.find(part.Product); u != nil {
			one.growth, one.order = s.growth(u)
		}
		s.account.growth = max(s.account.growth, one.growth)
		s.charge(one.drift)
	}
}

// degree returns how many times a product rounds a deviation.
func degree(p ring.Product) (n int) {
	for _, power := range p {
		if rules.Contains(power.Base, isParam) {
			n += max(power.Exp, -power.Exp)
		}
	}
	return n
}

// moment returns k if a term is the k-th power of a deviation from the mean, and otherwise 0.
func (s *sum) moment(u *term) int {
	if len(u.Product) != 1 || !isParam(u.Product[0].Base) || s.pivots.of(u.Product[0].Base).anchor != central {
		return 0
	}
	return u.Product[0].Exp
}

// growth returns how far the moves can magnify the errors in a term's sum.
// Where that depends on the data, it has the guard see to a limit.
func (s *sum) growth(u *term) (growth, float64) {
	reached := closure{u}
	for i := 0; i < len(reached); i++ {
		for _, part := range reached[i].move.Collect(s.sep.HasData) {
			if reached.find(part.Product) == nil {
				reached = append(reached, s.terms.find(part.Product))
			}
		}
	}
	leans := slices.ContainsFunc(reached, s.leansOnOthers)
	if !slices.ContainsFunc(reached, func(u *term) bool { return s.sep.MayCancel(u.move) }) {
		if leans { // for the sizes of the terms
			s.guardGrowth(reached)
		}
		return noGrowth, 0
	}
	if k := s.moment(u); k > 0 {
		return momentGrowth, float64(k)
	}
	// Bounded moves err by a fraction of all the state's terms. That is as safe
	// only for a lone function that the source cannot compute any better.
	if norm := s.norm(reached); !leans && norm <= mostGrowth && degree(u.Product) == 1 && s.sep.FirstLoss() == "" {
		return boundedGrowth, norm
	}
	s.guardGrowth(reached)
	return guardedGrowth, mostGrowth
}

// addsWithoutCancelling reports whether the parts of the finish have one sign,
// apart from a common weight. What only the end can tell is left to the guard.
func (s *sum) addsWithoutCancelling() bool {
	open, alike := s.sep.Signs(s.final)
	if len(open) == 0 {
		return alike
	}
	var above, below []*ir.Expr
	for _, sign := range open {
		e, zero := sign.Expr(s.term.Type), ir.Number(s.term.Type, 0)
		above, below = append(above, ir.Apply(ir.OpLe, zero, e)), append(below, ir.Apply(ir.OpLe, e, zero))
	}
	s.sep.Require(ir.Apply(ir.OpOr, all(above...), all(below...)))
	return true
}

// norm returns a bound on the row sums of the moves, over shifts of all sizes.
func (s *sum) norm(reached closure) (largest float64) {
	for _, u := range reached {
		row := 0.0
		for _, part := range u.move.Collect(s.sep.HasData) {
			row += s.ranges.Of(part.Coef.Expr(s.term.Type)).Magnitude()
		}
		largest = max(largest, row)
	}
	return largest
}
