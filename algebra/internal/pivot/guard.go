package pivot

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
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

// mayUnderflow lists the functions that can give less than a normal number from normal operands.
var mayUnderflow = []ir.Op{ir.OpMul, ir.OpDiv, ir.OpPow, ir.OpPowI, ir.OpExp, ir.OpExp2, ir.OpErfc, ir.OpAtan2}

// inSource reports whether the source computes e too, and so loses what e loses.
func (r *reduction) inSource(e *ir.Expr) bool {
	if r.source == nil {
		r.source = map[ir.Key]bool{}
		ir.Walk(func(e *ir.Expr) { r.source[e.Key()] = true }, r.inline(r.form.Term))
	}
	return r.source[e.Key()]
}

// isNew reports whether a factor of a term may underflow where the source's values do not.
func (r *reduction) isNew(p ring.Power) bool {
	if isParam(p.Base) {
		return !r.deviations[p.Base.Bits/2].additive()
	}
	return !r.inSource(p.Base)
}

// limitsFor returns the limits of the narrowest type in which a term may underflow.
func (r *reduction) limitsFor(u *term) limits {
	limit := limitsOf(u.place.tensor().Type)
	for _, p := range u.Product {
		if p.Base.Type.IsFloat() && r.isNew(p) && limitsOf(p.Base.Type).tiny > limit.tiny {
			limit = limitsOf(p.Base.Type)
		}
	}
	return limit
}

// guardRange requires that taking a coefficient out of a sum has lost nothing to
// the underflow of terms that the coefficient would have made larger.
func (r *reduction) guardRange(part ring.Multiple, terms closure) {
	u := terms.find(part.Product)
	t := u.place.tensor().Type
	if !t.IsFloat() {
		return
	}
	limit, number := r.limitsFor(u), func(v float64) *ir.Expr { return ir.Number(t, v) }
	sum, gain := magnitude(u.place.read()), r.gain(u)
	magnified := ir.Apply(ir.OpMul, gain, magnitude(part.Coef.Expr(t)))
	// Rows of zeros are common. They pass if the most that can have vanished would not add up to a normal number.
	vanished := ir.Apply(ir.OpMul, magnified, r.extent(r.Stage.Reductions(), t))
	zero := ir.Apply(ir.OpAnd, atMost(vanished, number(min(1/t.Roundoff(), limit.big))), atMost(sum, number(0)))
	large := atMost(ir.Apply(ir.OpMul, gain, number(limit.small)), sum)
	r.require(ir.Apply(ir.OpOr, atMost(magnified, number(2)), ir.Apply(ir.OpOr, large, zero)))
	// A large sum says nothing of a partial product, which a further factor may have scaled up.
	if hasPartialProduct(u.Product) || len(u.Product) == 2 && slices.ContainsFunc(u.Product, r.isNew) {
		r.require(atMost(magnified, number(limit.big)))
	}
}

// hasPartialProduct reports whether some of the factors are multiplied before they meet another.
func hasPartialProduct(p ring.Product) bool {
	return len(p) > 2 || len(p) == 2 && slices.ContainsFunc(p, func(f ring.Power) bool { return f.Exp != 1 && f.Exp != -1 })
}

// checkedProduct returns a term as its step computes it. Without its late factors,
// a partial product of data may underflow where none of the source's does, and
// a further factor hide that. So it is made NaN, or in f16 is kept in f32.
func (r *reduction) checkedProduct(p ring.Product, t ir.DType) *ir.Expr {
	arranged := r.arrange(p)
	// A power or a function of a deviation underflows as the source's does, and often.
	pivoted := degree(p) > 1 || slices.ContainsFunc(p, func(f ring.Power) bool { return contains(f.Base, isParam) && r.isNew(f) })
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
func (r *reduction) guardCoefficient(times ring.Poly, scaled *ir.Expr) {
	t := scaled.Type
	if !t.IsFloat() {
		return
	}
	for _, m := range times {
		size, _ := m.Coef.Float64()
		if size = math.Abs(size); size < limitsOf(t).tiny && t.Float(t.FromFloat(size)) != size || size == 0 {
			r.distrust("the product of its constants underflows")
		}
	}
	for scaled.Op == ir.OpNeg {
		scaled = scaled.Args[0]
	}
	ir.Walk(func(e *ir.Expr) {
		if len(e.Args) == 0 || !e.Type.IsFloat() || r.inSource(e) {
			return
		}
		if slices.Contains(mayUnderflow, e.Op) {
			normal := atMost(ir.Number(e.Type, limitsOf(e.Type).tiny), magnitude(e))
			for _, arg := range e.Args {
				if arg.Type.IsFloat() {
					normal = ir.Apply(ir.OpOr, normal, ir.Apply(ir.OpEq, arg, ir.Number(arg.Type, 0)))
				}
			}
			r.require(normal)
		}
	}, scaled.Args...)
	ir.Walk(func(e *ir.Expr) { // a quotient hides an overflow
		if e.Op == ir.OpDiv && e.Type.IsFloat() && !r.inSource(e) && !r.inSource(e.Args[1]) {
			r.require(isFinite(e.Args[1]))
		}
	}, scaled)
}

// withinReach returns the value of an atom of a move, or NaN if that is a periodic
// function of a shift so large that the terms were rounded out of phase.
func (r *reduction) withinReach(atom, value *ir.Expr) *ir.Expr {
	var near []*ir.Expr
	ir.Walk(func(e *ir.Expr) {
		if (e.Op == ir.OpSin || e.Op == ir.OpCos || e.Op == ir.OpTan) && contains(e, isShift) {
			near = append(near, atMost(magnitude(r.running(e.Args[0])), ir.Number(e.Type, limitsOf(e.Type).reach())))
		}
	}, atom)
	if len(near) == 0 {
		return value
	}
	return ir.Apply(ir.OpSelect, r.book.Fold(all(near...)), value, ir.Number(value.Type, math.NaN()))
}

// gain returns the most by which moves have magnified any part of a term's sum.
// It is NaN once a move has itself underflowed.
func (r *reduction) gain(u *term) *ir.Expr {
	t, key := u.place.tensor().Type, u.Key()
	one, limit := ir.Number(t, 1), r.limitsFor(u)
	parts := u.move.Collect(r.isData)
	own := slices.IndexFunc(parts, func(part ring.Multiple) bool { return part.Key() == key })
	if own < 0 || r.account.Growth == properties.BoundedGrowth {
		return one
	}
	factor := parts[own].Coef.Expr(t)
	large := func(p ring.Power) bool {
		bare := isParam(p.Base) && r.deviations[p.Base.Bits/2].additive()
		return contains(p.Base, isParam) && !bare && (p.Exp < 0 || r.ranges.Of(p.Base).Magnitude() > 1)
	}
	if factor.Op == ir.OpConst || r.ranges.Of(factor).Magnitude() <= 1 && !slices.ContainsFunc(u.Product, large) {
		return one
	}
	size := magnitude(r.moveBy(parts[own], r.coefficient).Expr(t))
	p := r.rows(roleWatch, size)
	grown := ir.Apply(ir.OpMax, one, ir.Apply(ir.OpMul, p.previous(), size))
	p.define(p.acc(), one, ir.Apply(ir.OpSelect, atMost(ir.Number(t, limit.tiny), size), grown, ir.Number(t, math.NaN())))
	return p.read()
}

// guardCancellation requires that the sum of the k-th powers of deviations from
// the mean was never much larger than it ends. In real arithmetic it cannot be,
// but rounded means can wander further than nearly constant data do.
func (r *reduction) guardCancellation(u *term, k int) {
	sum := u.place.read()
	p := r.rows(roleWatch, sum)
	p.define(ir.Apply(ir.OpMax, p.acc(), sum), ir.Number(sum.Type, 0), p.previous())
	r.require(atMost(p.read(), ir.Apply(ir.OpMul, sum, ir.Number(sum.Type, math.Ldexp(1, k+1)))))
}
