package pivot

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// judge describes a derived sum of the terms g to the error model.
func (r *reduction) judge(g *ir.Expr, final ring.Poly, terms closure) {
	model := properties.PivotedSum{Type: g.Type, Sum: g.Type, Terms: r.points(r.Stage.Reductions())}
	ir.Walk(func(e *ir.Expr) {
		if e.Type.IsFloat() && r.colour(e) == mixed && e.Type.Roundoff() > model.Type.Roundoff() {
			model.Type = e.Type
		}
	}, g)
	for _, u := range terms {
		model.Term = max(model.Term, properties.Roundings(u.Poly().Expr(g.Type))+float64(degree(u.Product)))
		model.Move = max(model.Move, properties.Roundings(u.place.shown))
	}
	model.Finish = properties.Roundings(final.Expr(g.Type))
	if r.roundsAgain {
		model.Term, model.Move, model.Finish = accuracy.Tolerance*model.Term, accuracy.Tolerance*model.Move, accuracy.Tolerance*model.Finish
	}
	// A function split at a point that is no extreme may round arguments larger
	// than the source's. The guards keep them within the exponent's range.
	if r.usedLaws && (len(r.deviations) == 0 || slices.ContainsFunc(r.deviations, func(d *deviation) bool { return d.anchor != extreme })) {
		reach := 2 * limitsOf(model.Type).reach()
		model.Move, model.Finish = model.Move+reach, model.Finish+reach
	}
	if !r.addsWithoutCancelling(final) {
		r.forfeitBound("the parts of its finish may cancel")
	}
	for _, part := range final.Collect(r.isData) {
		one := model
		if u := terms.find(part.Product); u != nil {
			one.Growth, one.Order = r.growth(u, terms)
		}
		r.account.Growth = max(r.account.Growth, one.Growth)
		r.charge(one.Drift)
	}
	for _, u := range terms {
		if k := r.moment(u); k > 0 && k%2 == 0 {
			r.guardCancellation(u, k)
		}
	}
}

// forfeitBound records that the derivation is right over the reals, and no more.
func (r *reduction) forfeitBound(why string) {
	r.account.Growth, r.account.Loss = properties.UnboundedGrowth, cmp.Or(r.account.Loss, why)
	r.charge(properties.PivotedSum{Growth: properties.UnboundedGrowth}.Drift)
}

// charge adds a bound to those of which the fold's drift is the worst.
func (r *reduction) charge(drift func(blocks, pieces int) float64) {
	r.drifts[r.Stage] = append(r.drifts[r.Stage], drift)
}

// degree returns how many times a product rounds a deviation.
func degree(p ring.Product) (n int) {
	for _, power := range p {
		if contains(power.Base, isParam) {
			n += max(power.Exp, -power.Exp)
		}
	}
	return n
}

// moment returns k if a term is the k-th power of a deviation from the mean, and otherwise 0.
func (r *reduction) moment(u *term) int {
	if len(u.Product) != 1 || !isParam(u.Product[0].Base) || r.deviations[u.Product[0].Base.Bits/2].anchor != central {
		return 0
	}
	return u.Product[0].Exp
}

// growth returns how far the moves can magnify the errors in a term's sum.
// Where that depends on the data, it has the guard see to a limit.
func (r *reduction) growth(u *term, terms closure) (properties.Growth, float64) {
	reached := closure{u}
	for i := 0; i < len(reached); i++ {
		for _, part := range reached[i].move.Collect(r.isData) {
			if reached.find(part.Product) == nil {
				reached = append(reached, terms.find(part.Product))
			}
		}
	}
	if !slices.ContainsFunc(reached, func(u *term) bool { return r.mayCancel(u.move) }) {
		return properties.NoGrowth, 0
	}
	if k := r.moment(u); k > 0 {
		return properties.MomentGrowth, float64(k)
	}
	// Bounded moves err by a fraction of all the state's terms. That is as safe
	// only for a lone function that the source cannot compute any better.
	if norm := r.norm(reached); norm <= largestNorm && degree(u.Product) == 1 && r.firstLoss() == "" {
		return properties.BoundedGrowth, norm
	}
	r.guardGrowth(reached)
	return properties.GuardedGrowth, mostGrowth
}

// signs compares the signs of a polynomial's monomials. They are not alike
// if they differ for certain, or by the sign of some data. If they differ only
// by the signs of late values, it returns for each an expression with its sign.
func (r *reduction) signs(p ring.Poly) (open []*ir.Expr, alike bool) {
	t := r.form.Identity.Type
	var signed ring.Poly
	for _, m := range p {
		sign, unknown := m.Coef.Sign(), ring.Product{}
		for _, power := range m.Product {
			if known := r.ranges.Of(power.Base).Sign(); power.Exp%2 != 0 && known == 0 {
				unknown = append(unknown, ring.Power{Base: power.Base, Exp: 1})
			} else if power.Exp%2 != 0 {
				sign *= known
			}
		}
		signed = append(signed, ring.Int(sign).Mul(unknown.Poly())...)
	}
	weights := signed.Collect(r.isData)
	if len(weights) != 1 {
		return nil, len(weights) == 0
	}
	kinds := weights[0].Coef.Collect(func(*ir.Expr) bool { return true })
	for _, kind := range kinds {
		if slices.ContainsFunc(kind.Coef, func(m ring.Monomial) bool { return m.Coef.Sign() != kind.Coef[0].Coef.Sign() }) {
			return nil, false
		}
		if len(kinds) > 1 {
			open = append(open, kind.Coef[:1].Mul(kind.Poly()).Expr(t))
		}
	}
	return open, true
}

func (r *reduction) mayCancel(p ring.Poly) bool {
	open, alike := r.signs(p)
	return !alike || open != nil
}

// addsWithoutCancelling reports whether the parts of the finish have one sign,
// apart from a common weight. What only the end can tell is left to the guard.
func (r *reduction) addsWithoutCancelling(final ring.Poly) bool {
	open, alike := r.signs(final)
	if len(open) == 0 {
		return alike
	}
	var above, below []*ir.Expr
	for _, e := range open {
		zero := ir.Number(e.Type, 0)
		above, below = append(above, ir.Apply(ir.OpLe, zero, e)), append(below, ir.Apply(ir.OpLe, e, zero))
	}
	r.require(ir.Apply(ir.OpOr, all(above...), all(below...)))
	return true
}

// largestNorm is the most that a move may magnify and still count as bounded.
const largestNorm = 8

// norm returns a bound on the row sums of the moves, over shifts of all sizes.
func (r *reduction) norm(terms closure) (largest float64) {
	for _, u := range terms {
		row := 0.0
		for _, part := range u.move.Collect(r.isData) {
			row += r.ranges.Of(part.Coef.Expr(r.form.Identity.Type)).Magnitude()
		}
		largest = max(largest, row)
	}
	return largest
}
