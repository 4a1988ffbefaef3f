package proof

// The atoms of a proof are numbered, and number i is ir.Param(i) to the ring. A power
// is negative only if its atom is not zero. Wherever a choice depends on the order
// of terms, they are sorted by those numbers, so that equal values meet the same choices.

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

func symbol(atom int) *ir.Expr { return ir.Param(ir.F64, atom) }

func atomOf(p ring.Power) int { return int(p.Base.Bits) }

func atomTo(atom, power int) ring.Poly { return ring.Product{{Base: symbol(atom), Exp: power}}.Poly() }

// lone returns the atom that m is a multiple of, if it is one.
func lone(m ring.Monomial) (atom int, ok bool) {
	if len(m.Product) != 1 || m.Product[0].Exp != 1 {
		return 0, false
	}
	return atomOf(m.Product[0]), true
}

func byAtom(a, b ring.Power) int { return cmp.Or(atomOf(a)-atomOf(b), a.Exp-b.Exp) }

func sorted(p ring.Poly) ring.Poly {
	p = slices.Clone(p)
	for i, m := range p {
		if !slices.IsSortedFunc(m.Product, byAtom) {
			p[i].Product = slices.SortedFunc(slices.Values(m.Product), byAtom)
		}
	}
	slices.SortFunc(p, func(a, b ring.Monomial) int { return slices.CompareFunc(a.Product, b.Product, byAtom) })
	return p
}

// content writes a polynomial that is not zero as a monomial times a rest, in which
// no power is negative, no atom divides every term, and the first coefficient is 1.
func content(p ring.Poly) (common ring.Monomial, rest ring.Poly) {
	for _, m := range p {
		for _, f := range m.Product {
			for _, other := range p {
				f.Exp = min(f.Exp, other.Exponent(f.Base))
			}
			if f.Exp != 0 && common.Exponent(f.Base) == 0 {
				common.Product = append(common.Product, f)
			}
		}
	}
	slices.SortFunc(common.Product, byAtom)
	inverse, _ := common.Poly().Inverse()
	rest = sorted(p.Mul(inverse))
	common.Coef = rest[0].Coef
	return common, rest.Mul(ring.Constant(new(big.Rat).Inv(common.Coef)))
}
