package outer

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// A canceller brings a value out of the functions around it, so that it can cancel in a polynomial.
// Its outcome is only a proof, and is never computed.
type canceller struct {
	book   *rules.Book
	ranges *rules.Ranges
	is     func(*ir.Expr) bool // whether an expression is that value
}

// expand returns e as a polynomial, in which the value is inside as few atoms as so many nested laws allow.
func (c *canceller) expand(e *ir.Expr, laws int) ring.Poly {
	has := func(e *ir.Expr) bool { return rules.Contains(e, c.is) }
	hides := func(m ring.Monomial) bool {
		return slices.ContainsFunc(m.Product, func(x ring.Power) bool { return !c.is(x.Base) && has(x.Base) })
	}
	poly, err := ring.Expand(e, has).Substitute(func(atom *ir.Expr) (ring.Poly, error) {
		if laws == 0 || c.is(atom) || !has(atom) {
			return ring.Atom(atom), nil
		}
		atom = factoredOut(atom, has)
		for _, rule := range c.book.Rules(atom.Op, rules.OperandType(atom)) {
			values := make([]*ir.Expr, len(rule.Law.Vars))
			if !match(rule.From, atom, values) || slices.ContainsFunc(rule.Conditions(values), func(e *ir.Expr) bool { return !c.ranges.Proves(e, false) }) {
				continue
			}
			if next := c.expand(c.book.Instance(rule, values), laws-1); !slices.ContainsFunc(next, hides) {
				c.ranges.Used.Law(rule.Law)
				return next, nil
			}
		}
		return ring.Atom(atom), nil
	})
	if err != nil {
		return ring.Atom(e)
	}
	return poly
}

// factoredOut returns a function with each operand that is a product written as its other factors times the chosen ones.
func factoredOut(e *ir.Expr, chosen func(*ir.Expr) bool) *ir.Expr {
	args := slices.Clone(e.Args)
	for i, arg := range args {
		if parts := ring.Expand(arg, chosen).Collect(chosen); len(parts) == 1 && len(parts[0].Product) > 0 && parts[0].Coef.Number() == nil {
			args[i] = ir.Apply(ir.OpMul, parts[0].Coef.Expr(arg.Type), parts[0].Poly().Expr(arg.Type))
		}
	}
	return e.WithArgs(args...)
}

// match binds a law's variables so that its pattern is e, as it is spelled.
func match(pattern, e *ir.Expr, values []*ir.Expr) bool {
	if pattern.Op == ir.OpParam && values[pattern.Bits] == nil && pattern.Type == e.Type {
		values[pattern.Bits] = e
	}
	if len(pattern.Args) == 0 {
		return rules.Bind(pattern, values...).Key() == e.Key()
	}
	return pattern.Op == e.Op && pattern.Type == e.Type &&
		slices.EqualFunc(pattern.Args, e.Args, func(pattern, e *ir.Expr) bool { return match(pattern, e, values) })
}
