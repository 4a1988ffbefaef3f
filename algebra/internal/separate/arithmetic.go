package separate

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// This file applies the laws that have a sum or a product on top. The calls in such a side are matched against
// those of a term, which gives the variables their values. The side is then a polynomial, and if some multiple of
// that is among the term's own monomials, however those are ordered and grouped, the other side takes its place.

// rewriteArithmetic applies each such law to e, until goOn accepts the outcome.
func (s *Separator) rewriteArithmetic(e *ir.Expr, goOn func(*ir.Expr) error) bool {
	all := s.book.ArithmeticRules(e.Type)
	if len(all) == 0 {
		return false
	}
	s.depth++
	defer func() { s.depth-- }()
	whole := s.polynomial(e)
	for _, rule := range all {
		patterns := atoms(ring.Expand(rule.From, ring.IsArithmetic))
		take := func(calls, values []*ir.Expr) bool {
			side := spelled(rule.From, patterns, calls, values)
			if side == nil {
				return false
			}
			times, rest, found := multipleIn(whole, s.polynomial(side))
			if !found {
				s.book.Missed(rule.Law, rules.Shaped, "a term has its calls, but not the arithmetic around them")
				return false
			}
			u, ok := use{Rule: rule, values: values}, false
			if u.guards, ok = s.Discharge(rule.Conditions(values)); !ok {
				s.book.Missed(rule.Law, rules.Conditional, rules.Undischarged)
				return false
			}
			next := times.Scale(s.book.Instance(rule, values), e.Type)
			if len(rest) > 0 {
				next = ir.Apply(ir.OpAdd, rest.Expr(e.Type), next)
			}
			if s.book.Missed(rule.Law, rules.Applied, rules.Fruitless); goOn(next) != nil {
				return false
			}
			u.loss = s.book.LossWithin(rule, s.unguarded(rule.To, values))
			s.record(u)
			return true
		}
		values := make([]*ir.Expr, len(rule.Law.Vars))
		if s.bindCalls(patterns, atoms(whole), nil, values, take) ||
			s.match(rule.From, e, values, false) && take(nil, values) {
			return true
		}
	}
	return false
}

func (s *Separator) polynomial(e *ir.Expr) ring.Poly {
	return ring.Expand(e, func(e *ir.Expr) bool { return s.Variation(e) == Mixed })
}

// atoms returns those of a polynomial that apply a function.
func atoms(p ring.Poly) (all []*ir.Expr) {
	for _, m := range p {
		for _, power := range m.Product {
			if len(power.Base.Args) > 0 && !slices.ContainsFunc(all, func(e *ir.Expr) bool { return e.Key() == power.Base.Key() }) {
				all = append(all, power.Base)
			}
		}
	}
	return all
}

// bindCalls visits each way to match the calls of a side, from the first that is not chosen yet, against those of a term.
func (s *Separator) bindCalls(patterns, calls, chosen, values []*ir.Expr, visit func(chosen, values []*ir.Expr) bool) bool {
	if len(chosen) == len(patterns) {
		return visit(chosen, values)
	}
	for _, call := range calls {
		for _, lateFirst := range []bool{false, true} {
			pattern, bound := patterns[len(chosen)], slices.Clone(values)
			if call.Op == pattern.Op && s.Spend(call) == nil && s.match(pattern, call, bound, lateFirst) &&
				s.bindCalls(patterns, calls, append(slices.Clip(chosen), call), bound, visit) {
				return true
			}
		}
	}
	return false
}

// spelled returns a side with values for its variables, and with its calls as a term spells them. It is nil if a variable has none.
func spelled(side *ir.Expr, patterns, calls, values []*ir.Expr) *ir.Expr {
	if rules.Contains(side, func(p *ir.Expr) bool { return p.Op == ir.OpParam && values[p.Bits] == nil }) {
		return nil
	}
	known := map[ir.Key]*ir.Expr{}
	for i, call := range calls {
		known[patterns[i].Key()] = call
	}
	return rules.Replace(side, known, func(p *ir.Expr) *ir.Expr {
		if p.Op == ir.OpParam {
			return values[p.Bits]
		}
		return p
	})
}

// multipleIn writes a polynomial as times * part + rest, where the rest has none of the product's monomials.
func multipleIn(whole, part ring.Poly) (times ring.Monomial, rest ring.Poly, ok bool) {
	if len(part) == 0 {
		return times, nil, false
	}
	inverse, _ := part[:1].Inverse()
	for i, m := range whole {
		lacks := func(p ring.Power) bool { return m.Exponent(p.Base)/p.Exp < 1 }
		factor := whole[i : i+1].Mul(inverse)
		if rest = whole.Sub(factor.Mul(part)); !slices.ContainsFunc(part[0].Product, lacks) && len(rest) == len(whole)-len(part) {
			return factor[0], rest, true
		}
	}
	return times, nil, false
}
