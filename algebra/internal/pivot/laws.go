package pivot

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/accuracy"
	"github.com/lawloom/lawloom/properties/ring"
)

// A law that is true over the reals may lose every digit in floats. The
// arithmetic that joins data to late values is expanded, and the guards see it
// cancel or underflow. What lies inside an atom they cannot see, so there a law
// must be accurate by itself. For max(a * c, 0) = (max(a + 1, 1) - 1) * c, they
// see the product, and not the difference.

// A use is a rule with values for its variables.
type use struct {
	rules.Rule
	values []*ir.Expr
	guards []*ir.Expr // its side conditions that the finish must check
	loss   string     // how it loses accuracy where no guard sees, if it does
}

// unguarded returns the largest parts of a law's side whose insides no guard sees.
func (r *reduction) unguarded(side *ir.Expr, values []*ir.Expr) (parts []*ir.Expr) {
	colourOf := func(e *ir.Expr) colour { return r.colour(rules.Bind(e, values...)) }
	// Two factors of data meet in a product of their own.
	multiplies := side.Op == ir.OpMul || side.Op == ir.OpDiv || side.Op == ir.OpFMA
	if !ring.IsArithmetic(side) || colourOf(side) != mixed || multiplies && colourOf(side.Args[0])&colourOf(side.Args[1])&data != 0 {
		return []*ir.Expr{side}
	}
	for _, arg := range side.Args {
		parts = append(parts, r.unguarded(arg, values)...)
	}
	return parts
}

// record notes a use that has led somewhere.
func (r *reduction) record(u use) {
	r.require(u.guards...)
	r.account.Trail.Law(u.Law)
	if r.usedLaws = true; r.ranges.LosesNaN(u.Rule, u.values) {
		r.forfeitBound("law " + u.Law.Name + " may give a number where the source gives NaN")
	}
	if u.loss != "" {
		r.distrust(u.loss)
	}
	if !r.moving {
		r.applied = append(r.applied, u.Rule)
	}
	inexact := func(part *ir.Expr) bool { return !accuracy.RoundsOnce(part) }
	r.roundsAgain = r.roundsAgain || !u.Law.Exact && slices.ContainsFunc(r.unguarded(u.To, u.values), inexact)
}

// distrust records that the derivation loses accuracy unseen, so that its guard must never hold.
func (r *reduction) distrust(why string) {
	r.forfeitBound(why)
	r.require(ir.Const(ir.I1, 0))
	r.summary.AsWritten = true
}

// firstLoss says how a law that has split the source's term into a sum loses accuracy, or returns "".
func (r *reduction) firstLoss() string {
	isSum := func(e *ir.Expr) bool { return e.Op == ir.OpAdd || e.Op == ir.OpSub || e.Op == ir.OpFMA }
	for _, rule := range r.applied {
		if contains(rule.To, isSum) && r.book.Loss(rule) != "" {
			return r.book.Loss(rule)
		}
	}
	return ""
}

// multipliesSums reports whether expanding e multiplies one sum by another.
func (r *reduction) multipliesSums(e *ir.Expr) bool {
	isSum := func(e *ir.Expr) bool {
		p, _ := r.separate(e)
		return len(p) > 1
	}
	switch e.Op {
	case ir.OpMul, ir.OpFMA:
		return isSum(e.Args[0]) && isSum(e.Args[1])
	case ir.OpPow, ir.OpPowI:
		return isSum(e.Args[0])
	default:
		return false
	}
}

// checkFactors distrusts factors that are about to become atoms, if they are sums
// that may cancel as the source's did not: (x * s - y * s)² has the factor x² - 2xy + y².
func (r *reduction) checkFactors(factors ...ring.Poly) {
	switch {
	case !r.out.Tensor.Type.IsFloat() || !slices.ContainsFunc(factors, func(p ring.Poly) bool { return len(p) > 1 && r.mayCancel(p) }):
	case r.multipliedSums:
		r.distrust("a product of sums is expanded inside a function, where it may cancel")
	case r.firstLoss() != "":
		r.distrust(r.firstLoss())
	}
}
