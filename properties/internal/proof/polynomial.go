package proof

import (
	"cmp"
	"math/big"
	"slices"
)

// A factor is an atom to a power, which is negative only if the atom is not zero.
type factor struct{ atom, power int }

// A monomial is a product of factors, in the order of their atoms.
type monomial []factor

func (m monomial) compare(other monomial) int {
	return slices.CompareFunc(m, other, func(a, b factor) int { return cmp.Or(a.atom-b.atom, a.power-b.power) })
}

func (m monomial) times(other monomial) monomial {
	all := slices.Concat(m, other)
	slices.SortFunc(all, func(a, b factor) int { return a.atom - b.atom })
	var product monomial
	for _, f := range all {
		if last := len(product) - 1; last >= 0 && product[last].atom == f.atom {
			product[last].power += f.power
		} else {
			product = append(product, f)
		}
	}
	return slices.DeleteFunc(product, func(f factor) bool { return f.power == 0 })
}

func (m monomial) powerOf(atom int) int {
	if i := slices.IndexFunc(m, func(f factor) bool { return f.atom == atom }); i >= 0 {
		return m[i].power
	}
	return 0
}

// A term is a monomial times a number that is not zero.
type term struct {
	coefficient *big.Rat
	monomial    monomial
}

func (t term) inverse() term {
	inverse := term{new(big.Rat).Inv(t.coefficient), slices.Clone(t.monomial)}
	for i := range inverse.monomial {
		inverse.monomial[i].power *= -1
	}
	return inverse
}

// lone returns the atom that t is a multiple of, if it is one.
func (t term) lone() (atom int, ok bool) {
	if len(t.monomial) != 1 || t.monomial[0].power != 1 {
		return 0, false
	}
	return t.monomial[0].atom, true
}

// A polynomial is a sum of terms, in the order of their monomials. It never changes.
type polynomial []term

func constant(r *big.Rat) polynomial {
	if r.Sign() == 0 {
		return nil
	}
	return polynomial{{r, nil}}
}

func whole(n int) polynomial { return constant(big.NewRat(int64(n), 1)) }

func atomTo(atom, power int) polynomial {
	return polynomial{{big.NewRat(1, 1), monomial{}.times(monomial{{atom, power}})}}
}

// collect sums terms, which it reorders.
func collect(terms []term) polynomial {
	slices.SortFunc(terms, func(a, b term) int { return a.monomial.compare(b.monomial) })
	var sum polynomial
	for _, t := range terms {
		if last := len(sum) - 1; last >= 0 && sum[last].monomial.compare(t.monomial) == 0 {
			sum[last].coefficient = new(big.Rat).Add(sum[last].coefficient, t.coefficient)
		} else {
			sum = append(sum, t)
		}
	}
	return slices.DeleteFunc(sum, func(t term) bool { return t.coefficient.Sign() == 0 })
}

func (p polynomial) plus(q polynomial) polynomial  { return collect(slices.Concat(p, q)) }
func (p polynomial) minus(q polynomial) polynomial { return p.plus(q.times(whole(-1))) }

func (p polynomial) times(q polynomial) polynomial {
	terms := make([]term, 0, len(p)*len(q))
	for _, a := range p {
		for _, b := range q {
			terms = append(terms, term{new(big.Rat).Mul(a.coefficient, b.coefficient), a.monomial.times(b.monomial)})
		}
	}
	return collect(terms)
}

func (p polynomial) equal(q polynomial) bool {
	return slices.EqualFunc(p, q, func(a, b term) bool {
		return a.monomial.compare(b.monomial) == 0 && a.coefficient.Cmp(b.coefficient) == 0
	})
}

// number returns the value of a polynomial without atoms, or nil.
func (p polynomial) number() *big.Rat {
	switch {
	case len(p) == 0:
		return new(big.Rat)
	case len(p) == 1 && len(p[0].monomial) == 0:
		return p[0].coefficient
	}
	return nil
}

// coefficientOf returns the coefficient of a monomial, or nil if it is zero.
func (p polynomial) coefficientOf(m monomial) *big.Rat {
	if i, ok := slices.BinarySearchFunc(p, m, func(t term, m monomial) int { return t.monomial.compare(m) }); ok {
		return p[i].coefficient
	}
	return nil
}

// split writes a polynomial that is not zero as a term times a rest, in which
// no power is negative, no atom divides every term, and the first coefficient is 1.
func (p polynomial) split() (common term, rest polynomial) {
	common.coefficient = big.NewRat(1, 1)
	for _, t := range p {
		for _, f := range t.monomial {
			least := f.power
			for _, other := range p {
				least = min(least, other.monomial.powerOf(f.atom))
			}
			if common.monomial.powerOf(f.atom) == 0 {
				common.monomial = common.monomial.times(monomial{{f.atom, least}})
			}
		}
	}
	common.coefficient = p.times(polynomial{common.inverse()})[0].coefficient
	return common, p.times(polynomial{common.inverse()})
}
