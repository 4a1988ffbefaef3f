package online

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// An overflow shows as a result that is not finite. Underflow and cancellation
// leave no such trace, so the conditions made here turn them into one.

// limits are the landmarks of a float type's range.
type limits struct {
	largest, tiny float64 // the largest finite and the smallest normal number
	big           float64 // what is lost below tiny and magnified by this much is still at the edge of the range
	small         float64 // a sum this large has lost nothing that matters below tiny
}

// limitsOf gives big a quarter of the exponents above 1, and keeps small three eighths of
// those below 1 clear of tiny, which in f32 is two significands: 2³² and 2⁻⁷⁸.
func limitsOf(t ir.DType) limits {
	largest := t.Float(t.FromFloat(math.Inf(1)) - 1)
	top := math.Ilogb(largest)
	return limits{largest, math.Ldexp(1, 1-top), math.Ldexp(1, (top+1)/4), math.Ldexp(1, 1-top+(top+1)*3/8)}
}

func magnitude(e *ir.Expr) *ir.Expr { return ir.Apply(ir.OpAbs, e) }

func atMost(a, b *ir.Expr) *ir.Expr { return ir.Apply(ir.OpLe, a, b) }

func isFinite(e *ir.Expr) *ir.Expr {
	return atMost(magnitude(e), ir.Number(e.Type, limitsOf(e.Type).largest))
}

// reach returns the largest operand of an exponential.
func (l limits) reach() float64 { return math.Log(l.largest) }

// inSource reports whether the source computes e too, and so loses what e loses.
func (s *sum) inSource(e *ir.Expr) bool { return s.source[e.Key()] }

// isNew reports whether a factor of a term may underflow where the source's values do not.
func (s *sum) isNew(p ring.Power) bool {
	if isParam(p.Base) {
		return !s.pivots.of(p.Base).additive()
	}
	return !s.inSource(p.Base)
}

// limitsFor returns the limits of the narrowest type in which a term may underflow.
func (s *sum) limitsFor(u *term) limits {
	limit := limitsOf(u.place.tensor().Type)
	for _, p := range u.Product {
		if p.Base.Type.IsFloat() && s.isNew(p) && limitsOf(p.Base.Type).tiny > limit.tiny {
			limit = limitsOf(p.Base.Type)
		}
	}
	return limit
}

// guardRange requires that taking a coefficient out of a sum has lost nothing to
// the underflow of terms that the coefficient would have made larger.
func (s *sum) guardRange(part ring.Multiple) {
	u := s.terms.find(part.Product)
	t := u.place.tensor().Type
	if !t.IsFloat() {
		return
	}
	limit, number := s.limitsFor(u), func(v float64) *ir.Expr { return ir.Number(t, v) }
	size, gain := magnitude(u.place.read()), s.gain(u)
	magnified := ir.Apply(ir.OpMul, gain, magnitude(part.Coef.Expr(t)))
	// Rows of zeros are common. They pass if the most that can have vanished would not add up to a normal number.
	vanished := ir.Apply(ir.OpMul, magnified, s.slots.extent(s.Stage.Reductions(), t))
	zero := ir.Apply(ir.OpAnd, atMost(vanished, number(min(1/t.Roundoff(), limit.big))), atMost(size, number(0)))
	large := atMost(ir.Apply(ir.OpMul, gain, number(limit.small)), size)
	s.sep.Require(ir.Apply(ir.OpOr, atMost(magnified, number(2)), ir.Apply(ir.OpOr, large, zero)))
	// A large sum says nothing of a partial product, which a further factor may have scaled up.
	if hasPartialProduct(u.Product) || len(u.Product) == 2 && slices.ContainsFunc(u.Product, s.isNew) {
		s.sep.Require(atMost(magnified, number(limit.big)))
	}
}

// hasPartialProduct reports whether some of the factors are multiplied before they meet another.
func hasPartialProduct(p ring.Product) bool {
	return len(p) > 2 || len(p) == 2 && slices.ContainsFunc(p, func(f ring.Power) bool { return f.Exp != 1 && f.Exp != -1 })
}

// checkedProduct returns a term as its step computes it. Without its late factors,
// a partial product of data may underflow where none of the source's does, and
// a further factor hide that. So it is made NaN, or in f16 is kept in f32.
func (s *sum) checkedProduct(p ring.Product, t ir.DType) *ir.Expr {
	arranged := s.arrange(p)
	// A power or a function of a deviation underflows as the source's does, and often.
	pivoted := degree(p) > 1 || slices.ContainsFunc(p, func(f ring.Power) bool { return rules.Contains(f.Base, isParam) && s.isNew(f) })
	if !t.IsFloat() || pivoted || !hasPartialProduct(p) {
		return arranged.Poly().Expr(t)
	}
	if t == ir.F16 {
		return ir.Cast(ir.OpConvert, t, arranged.Poly().Expr(ir.F32))
	}
	var checked func(e *ir.Expr, partial bool) *ir.Expr
	checked = func(e *ir.Expr, partial bool) *ir.Expr {
		if e.Op != ir.OpMul && e.Op != ir.OpDiv || arranged.Exponent(e) != 0 {
			return e
		}
		a, b := checked(e.Args[0], true), checked(e.Args[1], true)
		if e = e.WithArgs(a, b); !partial {
			return e
		}
		lost := ir.Apply(ir.OpAnd,
			ir.Apply(ir.OpLt, magnitude(e), ir.Number(t, limitsOf(t).tiny)),
			ir.Apply(ir.OpLt, ir.Number(t, 0), ir.Apply(ir.OpMin, magnitude(a), magnitude(b))))
		return ir.Apply(ir.OpSelect, lost, ir.Number(t, math.NaN()), e)
	}
	return checked(arranged.Poly().Expr(t), false)
}

// guardCoefficient requires that nothing leaves the normal range on the way to
// a part of the finish, unless the source computes it too.
func (s *sum) guardCoefficient(times ring.Poly, scaled *ir.Expr) {
	t := scaled.Type
	if !t.IsFloat() {
		return
	}
	for _, m := range times {
		size, _ := m.Coef.Float64()
		if size = math.Abs(size); size < limitsOf(t).tiny && t.Float(t.FromFloat(size)) != size || size == 0 {
			s.sep.Distrust("the product of its constants underflows")
		}
	}
	for scaled.Op == ir.OpNeg {
		scaled = scaled.Args[0]
	}
	ir.Walk(func(e *ir.Expr) {
		if len(e.Args) == 0 || !e.Type.IsFloat() || s.inSource(e) {
			return
		}
		if e.Op.Info().Underflows {
			normal := atMost(ir.Number(e.Type, limitsOf(e.Type).tiny), magnitude(e))
			for _, arg := range e.Args {
				if arg.Type.IsFloat() {
					normal = ir.Apply(ir.OpOr, normal, ir.Apply(ir.OpEq, arg, ir.Number(arg.Type, 0)))
				}
			}
			s.sep.Require(normal)
		}
	}, scaled.Args...)
	ir.Walk(func(e *ir.Expr) { // a quotient hides an overflow
		if e.Op == ir.OpDiv && e.Type.IsFloat() && !s.inSource(e) && !s.inSource(e.Args[1]) {
			s.sep.Require(isFinite(e.Args[1]))
		}
	}, scaled)
}

// gain returns the most by which moves have magnified any part of a term's sum.
// It is NaN once a move has itself underflowed.
func (s *sum) gain(u *term) *ir.Expr {
	t, key := u.place.tensor().Type, u.Key()
	one, limit := ir.Number(t, 1), s.limitsFor(u)
	parts := u.move.Collect(s.sep.HasData)
	own := slices.IndexFunc(parts, func(part ring.Multiple) bool { return part.Key() == key })
	if own < 0 || s.account.growth == boundedGrowth && s.sep.Unbounded == "" {
		return one
	}
	factor := parts[own].Coef.Expr(t)
	large := func(p ring.Power) bool {
		bare := isParam(p.Base) && s.pivots.of(p.Base).additive()
		return rules.Contains(p.Base, isParam) && !bare && (p.Exp < 0 || s.ranges.Of(p.Base).Magnitude() > 1)
	}
	if factor.Op == ir.OpConst || s.ranges.Of(factor).Magnitude() <= 1 && !slices.ContainsFunc(u.Product, large) {
		return one
	}
	size := magnitude(s.moveBy(parts[own], s.coefficient).Expr(t))
	p := s.slots.rows(roleWatch, size)
	grown := ir.Apply(ir.OpMax, one, ir.Apply(ir.OpMul, p.previous(), size))
	p.define(p.acc(), one, ir.Apply(ir.OpSelect, atMost(ir.Number(t, limit.tiny), size), grown, ir.Number(t, math.NaN())))
	return p.read()
}

// guardCancellation requires that the sum of the k-th powers of deviations from
// the mean was never much larger than it ends. In real arithmetic it cannot be,
// but rounded means can wander further than nearly constant data do.
func (s *sum) guardCancellation(u *term, k int) {
	sum := u.place.read()
	p := s.slots.rows(roleWatch, sum)
	p.define(ir.Apply(ir.OpMax, p.acc(), sum), ir.Number(sum.Type, 0), p.previous())
	s.sep.Require(atMost(p.read(), ir.Apply(ir.OpMul, sum, ir.Number(sum.Type, math.Ldexp(1, k+1)))))
}
