package proof

import (
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// A bound says that a polynomial is at least 0, or above 0 if it is strict.
type bound struct {
	p      ring.Poly
	strict bool
}

// boundsOf says that p has a sign.
func boundsOf(p ring.Poly, sign int) []bound {
	if sign == 0 {
		return []bound{{p, false}, {p.Mul(ring.Int(-1)), false}}
	}
	return []bound{{p.Mul(ring.Int(sign)), true}}
}

// sign returns the sign of p in this branch, and splits the branch if it could have several.
func (b *branch) sign(p ring.Poly) int {
	if p = b.simplify(p); len(p) == 0 || !b.spend(len(p)*len(p)) {
		return 0
	}
	common, rest := content(p)
	sign := common.Coef.Sign()
	for _, f := range common.Product {
		s := b.settle(atomTo(atomOf(f), 1))
		if b.atoms[atomOf(f)].sign = s; f.Exp%2 == 0 {
			s *= s
		}
		sign *= s
	}
	if sign == 0 || len(rest) == 1 {
		return sign
	}
	return sign * b.settle(rest)
}

// settle chooses among the signs that the bounds leave to p, and adds the choice to them.
func (b *branch) settle(p ring.Poly) int {
	if i := slices.IndexFunc(b.settled, func(s settled) bool { return s.p.Equal(p) }); i >= 0 {
		return b.settled[i].sign
	}
	known := slices.Concat(b.bounds, b.productBounds(append([]bound{{p: p}}, b.bounds...)))
	possible := slices.DeleteFunc([]int{1, -1, 0}, func(sign int) bool { return !b.feasible(slices.Concat(known, boundsOf(p, sign))) })
	if b.require(len(possible) > 0); b.state != open {
		return 1
	}
	sign := possible[b.choose(len(possible))]
	b.settled, b.bounds = append(b.settled, settled{p, sign}), append(b.bounds, boundsOf(p, sign)...)
	if sign == 0 {
		b.solve(p)
	}
	return sign
}

// productBounds bounds each monomial of the bounds whose sign follows from those of its atoms.
func (b *branch) productBounds(bounds []bound) []bound {
	var derived []bound
	for _, each := range bounds {
		for _, t := range each.p {
			sign, strict := 1, true
			for _, f := range t.Product {
				s := b.atoms[atomOf(f)].sign
				if strict = strict && s != 0; f.Exp%2 != 0 {
					sign *= s
				}
			}
			if sign != 0 && len(t.Product) > 0 && !slices.ContainsFunc(derived, func(d bound) bool { return d.p.Coefficient(t.Product) != nil }) {
				derived = append(derived, bound{ring.Int(sign).Mul(t.Poly()), strict})
			}
		}
	}
	return derived
}

// solve uses p = 0 to replace an atom from now on, if p is linear in one.
func (b *branch) solve(p ring.Poly) {
	for i, t := range slices.Backward(p) {
		atom, ok := lone(t)
		others := slices.Concat(p[:i], p[i+1:])
		if ok && !slices.ContainsFunc(others, func(t ring.Monomial) bool { return t.Exponent(symbol(atom)) != 0 }) {
			factor := new(big.Rat).Quo(big.NewRat(-1, 1), t.Coef)
			b.rules = append(b.rules, rule{symbol(atom), 1, others.Mul(ring.Constant(factor))})
			return
		}
	}
}

// A rule replaces a power of an atom.
type rule struct {
	atom  *ir.Expr
	power int
	by    ring.Poly
}

// simplify applies the rules until none applies.
func (b *branch) simplify(p ring.Poly) ring.Poly {
	for changed := true; changed && b.spend(len(p)); {
		changed = false
		var terms ring.Poly
		for _, t := range p {
			i := slices.IndexFunc(b.rules, func(r rule) bool { return t.Exponent(r.atom) >= r.power })
			if i < 0 {
				terms = append(terms, t)
				continue
			}
			r := b.rules[i]
			terms, changed = append(terms, b.product(ring.Poly{t}.Mul(ring.Product{{Base: r.atom, Exp: -r.power}}.Poly()), r.by)...), true
		}
		p = ring.Sum(terms)
	}
	return p
}

// feasible reports whether the bounds could all hold if each monomial were a
// free variable. It eliminates them one by one, after Fourier and Motzkin.
func (b *branch) feasible(bounds []bound) bool {
	for b.spend(len(bounds)) {
		var remaining []bound
		for _, each := range bounds {
			switch n := each.p.Number(); {
			case n != nil && (n.Sign() < 0 || n.Sign() == 0 && each.strict):
				return false
			case n == nil && !slices.ContainsFunc(remaining, func(old bound) bool { return old.strict == each.strict && old.p.Equal(each.p) }):
				remaining = append(remaining, each)
			}
		}
		if len(remaining) == 0 {
			break
		}
		first := remaining[0].p
		bounds = b.eliminate(remaining, first[len(first)-1].Product)
	}
	return true
}

func (b *branch) eliminate(bounds []bound, m ring.Product) []bound {
	var without, lower, upper []bound
	for _, each := range bounds {
		c := each.p.Coefficient(m)
		if c == nil {
			without = append(without, each)
			continue
		}
		scale := new(big.Rat).Inv(c)
		if each.p = each.p.Mul(ring.Constant(scale.Abs(scale))); c.Sign() > 0 {
			lower = append(lower, each)
		} else {
			upper = append(upper, each)
		}
	}
	const termsOfABound = 4 // about as many as a sum of two has
	if !b.spend(termsOfABound * len(lower) * len(upper)) {
		return nil
	}
	for _, l := range lower {
		for _, u := range upper {
			without = append(without, bound{sorted(l.p.Add(u.p)), l.strict || u.strict})
		}
	}
	return without
}
