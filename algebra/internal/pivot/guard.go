package pivot

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/ring"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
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

// guardRange requires that taking a coefficient out of a sum has lost nothing to
// underflow: neither terms that the coefficient would have made large, nor a
// coefficient that the terms would have.
func (r *reduction) guardRange(part multiple, terms closure) {
	u := terms.find(part.Product)
	t := u.place.tensor().Type
	if !t.IsFloat() {
		return
	}
	limit, number := limitsOf(t), func(v float64) *ir.Expr { return ir.Number(t, v) }
	coefficient, sum, gain := magnitude(part.times.Expr(t)), magnitude(u.place.read()), r.gain(u)
	r.require(
		ir.Apply(ir.OpOr,
			atMost(ir.Apply(ir.OpMul, gain, coefficient), number(limit.big)),
			atMost(ir.Apply(ir.OpMul, gain, number(limit.small)), sum)),
		ir.Apply(ir.OpOr, atMost(number(limit.tiny), coefficient), atMost(sum, number(limit.big))))
}

// gain returns the most by which moves have magnified any part of a term's sum.
// It is NaN once a move has itself underflowed.
func (r *reduction) gain(u *term) *ir.Expr {
	t, key := u.place.tensor().Type, u.Key()
	one, limit := ir.Number(t, 1), limitsOf(t)
	parts := group(u.move, r.isData)
	own := slices.IndexFunc(parts, func(part multiple) bool { return part.Key() == key })
	if own < 0 || r.account.Growth == properties.BoundedGrowth {
		return one
	}
	factor := parts[own].times.Expr(t)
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
