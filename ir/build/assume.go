package build

import (
	"fmt"
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// A question about symbols has its answer for all sizes, or else gets the one that most
// calls would give, which the graph assumes from then on. Any answer would be right,
// since a call that gives another is outside the graph. Conditions are >= 0.

// Holds reports whether a condition follows from what is assumed, and from some others.
func (b *Builder) Holds(condition ir.Affine, given ...ir.Affine) bool {
	condition = b.Sizes.Resolve(condition)
	if natural := isNatural(condition); natural || condition.IsFixed() && len(given) == 0 {
		return natural
	}
	question := fmt.Sprint(condition, given)
	if answer, asked := b.Sizes.answers[question]; asked {
		return answer
	}
	known, symbols := poly.Set(b.Sizes.ResolveAll(given)), symbolsFrom(0, condition)
	for _, a := range b.Sizes.ResolveAll(b.Sizes.assumed) {
		if slices.ContainsFunc(symbols, func(id int) bool { return mentions(a, id) }) {
			known = append(known, a)
		}
	}
	b.Sizes.answers[question] = slices.ContainsFunc(known, condition.Equal) || known.And(poly.Sizes(known.And(condition)...)...).Implies(condition)
	return b.Sizes.answers[question]
}

func (s *Sizes) setAssumed(list []ir.Affine) {
	s.assumed = list
	clear(s.answers)
}

func opposite(condition ir.Affine) ir.Affine { return ir.Fixed(-1).Sub(condition) }

// Assume reports whether a condition can hold, and makes the graph assume that it does.
func (b *Builder) Assume(condition ir.Affine) bool {
	switch condition = b.Sizes.Resolve(condition); {
	case b.Holds(condition):
		return true
	case b.Holds(opposite(condition)):
		return false
	case b.Sizes.hasProduct(condition):
		return b.assumeOfProduct(condition)
	case b.Sizes.comparesNamesakes(condition):
		return b.Unify(condition, ir.Affine{})
	}
	b.Sizes.setAssumed(append(b.Sizes.assumed, condition))
	return true
}

// assumeTrue is Assume for a boolean. It reports false for one that is no comparison of sizes.
func (b *Builder) assumeTrue(cond *ir.Expr) bool {
	if cond.Op == ir.OpAnd {
		return all(cond.Args, b.assumeTrue)
	}
	negated := cond.Op == ir.OpNot
	if negated {
		cond = cond.Args[0]
	}
	sides, ok := AffineIndex(cond.Args)
	if !ok || cond.Op != ir.OpLt && cond.Op != ir.OpLe || isLocal(sides...) || b.Sizes.hasProduct(sides...) {
		return false
	}
	lead := sides[1].Sub(sides[0])
	if cond.Op == ir.OpLt {
		lead = lead.Plus(-1)
	}
	if negated {
		lead = opposite(lead)
	}
	return b.Assume(lead)
}

// assumeNotAll assumes that one of some conditions fails, if it can: by choice one that says that a size is small.
func (b *Builder) assumeNotAll(conditions []ir.Affine) bool {
	refute := func(c ir.Affine) bool { return !isLocal(c) && b.Assume(opposite(c)) }
	isLimit := func(c ir.Affine) bool { return !all(c.Terms, func(t ir.Term) bool { return t.Coef > 0 }) }
	return slices.ContainsFunc(conditions, func(c ir.Affine) bool { return b.Holds(opposite(c)) }) ||
		slices.ContainsFunc(conditions, func(c ir.Affine) bool { return isLimit(c) && refute(c) }) ||
		slices.ContainsFunc(conditions, func(c ir.Affine) bool { return c.Const < -1 && refute(c) })
}

// assumeOfProduct assumes enough of each factor for a bound on a product to hold.
func (b *Builder) assumeOfProduct(condition ir.Affine) bool {
	t := condition.Terms[0]
	if len(condition.Terms) > 1 || t.Kind != ir.TermSymbol {
		b.failOnProduct()
		return true
	}
	factors := b.Sizes.products[t.ID]
	root := math.Pow(float64(-condition.Const)/float64(t.Coef), 1/float64(len(factors)))
	return all(factors, func(factor ir.Affine) bool {
		if t.Coef > 0 {
			return b.Assume(factor.Plus(-int(math.Ceil(root))))
		}
		return b.Assume(ir.Fixed(int(root)).Sub(factor))
	})
}

func (b *Builder) failOnProduct() {
	if !b.Tolerant {
		b.fail("this use of a product of dynamic sizes needs them to be known")
	}
}

// Decide reports whether a condition holds in the calls that the graph is for.
func (b *Builder) Decide(condition ir.Affine) bool {
	if b.typical(condition) >= 0 {
		return b.Assume(condition)
	}
	return !b.Assume(opposite(condition))
}

// Same is Decide for whether two sizes are equal.
func (b *Builder) Same(x, y ir.Affine) bool {
	gap := b.Sizes.Resolve(x.Sub(y))
	if gap.IsFixed() || b.Holds(gap.Plus(-1)) || b.Holds(opposite(gap)) {
		return gap.Equal(ir.Affine{})
	}
	return b.Decide(gap) && b.Decide(gap.Times(-1)) && b.Unify(x, y)
}

// Max returns the greater of two sizes. Where only a choice can tell, it is one that allows them to be equal.
func (b *Builder) Max(x, y ir.Affine) ir.Affine {
	if b.atLeast(x, y) {
		return x
	}
	return y
}

// Min is Max for the lesser.
func (b *Builder) Min(x, y ir.Affine) ir.Affine {
	if b.atLeast(y, x) {
		return x
	}
	return y
}

// atLeast reports whether x >= y. If it does not, then y >= x.
func (b *Builder) atLeast(x, y ir.Affine) bool {
	switch lead := x.Sub(y); {
	case b.Holds(lead):
		return true
	case b.Holds(lead.Times(-1)):
		return false
	case b.typical(lead) >= 0:
		return b.Assume(lead)
	default:
		return !b.Assume(lead.Times(-1))
	}
}

// The sizes that most calls are taken to have.
const (
	// beside a number, as between a few special cases such as 1 and a limit such as 77 or 512;
	modestSize = 29
	// and beside each other, as equal, large and evenly divisible.
	roundSize = 64 * 3 * 5 * 7
)

// typical returns the value of a in most calls.
func (b *Builder) typical(a ir.Affine) int {
	a = b.Sizes.Resolve(a)
	if !all(a.Terms, func(t ir.Term) bool { return t.Kind != ir.TermMod && t.Coef > 0 == (a.Terms[0].Coef > 0) }) {
		return atRoundSize(a)
	}
	sum := a.Const
	for _, t := range a.Terms {
		sum += t.Coef * modestSize
	}
	return sum
}

func atRoundSize(a ir.Affine) int {
	return a.Replace(func(ir.TermKind, int) ir.Affine { return ir.Fixed(roundSize) }).Const
}

// assumptions returns what has been assumed, without what follows from the rest.
func (s *Sizes) assumptions() []ir.Affine {
	assumed := poly.Set(s.ResolveAll(s.assumed))
	return assumed.Simplify(poly.Sizes(assumed...))
}
