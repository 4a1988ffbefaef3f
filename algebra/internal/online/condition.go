package online

// A deviation and a shift are rounded where the source's meeting may be exact, and a function
// magnifies that rounding by its condition number. An exponential's is its operand, which is
// within reach or else the value is 0 or infinite. The guards here hold the others to the same
// limit: that of a function which goes on turning, and that of any function of a ratio.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// turns reports whether e is an elementary function that is finite far from
// zero, and yet changes there as fast as near it, as a periodic one does.
func turns(e *ir.Expr) bool {
	const far = 1 << 20 // past the reach of every type
	if !e.Op.IsComposite() || len(e.Args) != 1 || !e.Type.IsFloat() {
		return false
	}
	at := func(x float64) float64 { return ir.F64.Float(interp.Apply(e.Op, ir.F64, ir.F64, ir.F64.FromFloat(x))) }
	return math.Abs(at(far+1)/at(far)-1) > 1/limitsOf(ir.F64).reach()
}

// inPhase returns the conditions that no turning function in e, other than the source's, has an operand beyond reach.
func (s *sum) inPhase(e *ir.Expr) (near []*ir.Expr) {
	ir.Walk(func(e *ir.Expr) {
		if !s.inSource(e) && turns(e) {
			near = append(near, atMost(magnitude(e.Args[0]), ir.Number(e.Type, limitsOf(e.Type).reach())))
		}
	}, e)
	return near
}

// withinReach returns a value, or NaN where it may have been rounded out of phase.
func (s *sum) withinReach(value *ir.Expr) *ir.Expr {
	near := s.inPhase(value)
	if len(near) == 0 || !value.Type.IsFloat() {
		return value
	}
	return ir.Apply(ir.OpSelect, s.book.Simplify(all(near...)), value, ir.Number(value.Type, math.NaN()))
}

// magnified returns what a move and the finish are charged for the roundings that functions magnify.
func (s *sum) magnified(narrowest ir.DType) (move, finish float64) {
	all, reach := s.pivots.deviations, 2*limitsOf(narrowest).reach()
	// A function split at a point that is no extreme may round arguments larger than the source's.
	if s.sep.UsedLaws && (len(all) == 0 || slices.ContainsFunc(all, func(d *deviation) bool { return d.anchor != extreme })) {
		return reach, reach
	}
	// About an extreme, a distance and all its shifts add up to the source's, so they are charged once. Each ratio is rounded anew.
	for _, u := range s.terms {
		if len(s.inPhase(u.Poly().Expr(s.term.Type))) > 0 {
			finish = reach
		}
		for _, part := range u.move.Collect(s.sep.HasData) {
			if times := s.sensitivity(part); times != nil {
				move = max(move, s.mostSensitive(times))
			}
		}
	}
	return move, max(move, finish)
}

// mostSensitive returns the limit that the guard sets to a sensitivity: within reach, and no more than it needs to be.
func (s *sum) mostSensitive(times *ir.Expr) float64 {
	return min(max(2*s.ranges.Of(times).Magnitude(), accuracy.Tolerance), limitsOf(times.Type).reach())
}

// sensitivity returns how much a part of a move changes for each rounding of a ratio, in units of that
// rounding. It returns nil unless a function is applied to a ratio, since [degree] counts plain powers.
//
// To round x / p is to move it by 1 + ε. So the move says what that does: log(w) gains ε, however small it is.
func (s *sum) sensitivity(part ring.Multiple) (total *ir.Expr) {
	t := s.term.Type
	for _, d := range s.pivots.deviations {
		inFunction := func(p ring.Power) bool {
			return !isParam(p.Base) && rules.Contains(p.Base, func(e *ir.Expr) bool { return e.Key() == d.shift.Key() })
		}
		if d.additive() || !slices.ContainsFunc(part.Coef, func(m ring.Monomial) bool { return slices.ContainsFunc(m.Product, inFunction) }) {
			continue
		}
		ulp, coefficient := 2*d.shift.Type.Roundoff(), part.Coef.Expr(t)
		nudged := rules.Replace(coefficient, map[ir.Key]*ir.Expr{d.shift.Key(): ir.Number(d.shift.Type, 1+ulp)}, nil)
		change := ir.Apply(ir.OpSub, s.pivots.atRest(nudged), s.pivots.atRest(coefficient))
		total = rules.Plus(total, ir.Apply(ir.OpDiv, magnitude(change), ir.Number(t, ulp)))
	}
	return total
}

// leansOnOthers reports whether rounding a ratio changes a term by a multiple of another, which may be far larger.
func (s *sum) leansOnOthers(u *term) bool {
	return slices.ContainsFunc(u.move.Collect(s.sep.HasData), func(part ring.Multiple) bool {
		return part.Key() != u.Key() && s.sensitivity(part) != nil
	})
}

// guardRatios requires that a term's sum magnifies the rounding of a ratio by no more than
// [sum.mostSensitive]. Tallies has the sizes of the terms, if it leans on others.
func (s *sum) guardRatios(u *term, tallies map[*term]tally) {
	t := s.term.Type
	for _, part := range u.move.Collect(s.sep.HasData) {
		times := s.sensitivity(part)
		if times == nil {
			continue
		}
		share := ir.Apply(ir.OpDiv, times, ir.Number(t, s.mostSensitive(times)))
		if source := s.terms.find(part.Product); source == u {
			s.sep.Require(atMost(share, ir.Number(t, 1)))
		} else if tallies != nil {
			s.sep.Require(atMost(ir.Apply(ir.OpMul, share, tallies[source].size(place.read, t)), tallies[u].size(place.read, t)))
		}
	}
}
