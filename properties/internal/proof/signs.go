package proof

import (
	"math/big"
	"slices"
)

// A bound says that a polynomial is at least 0, or above 0 if it is strict.
type bound struct {
	p      polynomial
	strict bool
}

// boundsOf says that p has a sign.
func boundsOf(p polynomial, sign int) []bound {
	if sign == 0 {
		return []bound{{p, false}, {p.times(whole(-1)), false}}
	}
	return []bound{{p.times(whole(sign)), true}}
}

// sign returns the sign of p in this branch, and splits the branch if it could have several.
func (b *branch) sign(p polynomial) int {
	if p = b.simplify(p); len(p) == 0 || !b.spend(len(p)*len(p)) {
		return 0
	}
	common, rest := p.split()
	sign := common.coefficient.Sign()
	for _, f := range common.monomial {
		s := b.settle(atomTo(f.atom, 1))
		if b.atoms[f.atom].sign = s; f.power%2 == 0 {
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
func (b *branch) settle(p polynomial) int {
	if i := slices.IndexFunc(b.settled, func(s settled) bool { return s.p.equal(p) }); i >= 0 {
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
			for _, f := range t.monomial {
				s := b.atoms[f.atom].sign
				if strict = strict && s != 0; f.power%2 != 0 {
					sign *= s
				}
			}
			if sign != 0 && len(t.monomial) > 0 && !slices.ContainsFunc(derived, func(d bound) bool { return d.p.coefficientOf(t.monomial) != nil }) {
				derived = append(derived, bound{polynomial{{big.NewRat(int64(sign), 1), t.monomial}}, strict})
			}
		}
	}
	return derived
}

// solve uses p = 0 to replace an atom from now on, if p is linear in one.
func (b *branch) solve(p polynomial) {
	for i, t := range slices.Backward(p) {
		atom, ok := t.lone()
		others := slices.Concat(p[:i], p[i+1:])
		if ok && !slices.ContainsFunc(others, func(t term) bool { return t.monomial.powerOf(atom) != 0 }) {
			factor := new(big.Rat).Quo(big.NewRat(-1, 1), t.coefficient)
			b.rules = append(b.rules, rule{atom, 1, others.times(constant(factor))})
			return
		}
	}
}

// A rule replaces a power of an atom.
type rule struct {
	atom, power int
	by          polynomial
}

// simplify applies the rules until none applies.
func (b *branch) simplify(p polynomial) polynomial {
	for changed := true; changed && b.spend(len(p)); {
		changed = false
		var terms []term
		for _, t := range p {
			i := slices.IndexFunc(b.rules, func(r rule) bool { return t.monomial.powerOf(r.atom) >= r.power })
			if i < 0 {
				terms = append(terms, t)
				continue
			}
			r := b.rules[i]
			terms, changed = append(terms, b.product(polynomial{t}.times(atomTo(r.atom, -r.power)), r.by)...), true
		}
		p = collect(terms)
	}
	return p
}

// feasible reports whether the bounds could all hold if each monomial were a
// free variable. It eliminates them one by one, after Fourier and Motzkin.
func (b *branch) feasible(bounds []bound) bool {
	for b.spend(len(bounds)) {
		var remaining []bound
		for _, each := range bounds {
			switch n := each.p.number(); {
			case n != nil && (n.Sign() < 0 || n.Sign() == 0 && each.strict):
				return false
			case n == nil && !slices.ContainsFunc(remaining, func(old bound) bool { return old.strict == each.strict && old.p.equal(each.p) }):
				remaining = append(remaining, each)
			}
		}
		if len(remaining) == 0 {
			break
		}
		first := remaining[0].p
		bounds = b.eliminate(remaining, first[len(first)-1].monomial)
	}
	return true
}

func (b *branch) eliminate(bounds []bound, m monomial) []bound {
	var without, lower, upper []bound
	for _, each := range bounds {
		c := each.p.coefficientOf(m)
		if c == nil {
			without = append(without, each)
			continue
		}
		scale := new(big.Rat).Inv(c)
		if each.p = each.p.times(constant(scale.Abs(scale))); c.Sign() > 0 {
			lower = append(lower, each)
		} else {
			upper = append(upper, each)
		}
	}
	if !b.spend(4 * len(lower) * len(upper)) {
		return nil
	}
	for _, l := range lower {
		for _, u := range upper {
			without = append(without, bound{l.p.plus(u.p), l.strict || u.strict})
		}
	}
	return without
}
