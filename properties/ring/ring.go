// Package ring is the normal form of sums and products, for the proofs of laws
// and for the derivations that use them.
//
// A [Poly] is a formal polynomial: exact coefficients, and atoms that are any
// expressions and are never looked into. Its operations name no operator of the
// IR. While coefficients and exponents stay natural numbers, which only [Poly.Neg]
// and [Poly.Inverse] undo, an identity between polynomials holds in every
// commutative semiring, in (max, +) as in (+, ×).
//
// [Expand] and [Poly.Expr] read and write the one that is IR arithmetic (expr.go).
// They decide nothing about when that is allowed; callers first ask the theory.
//
// What an atom depends on is the caller's to say. [Poly.Collect] gathers the terms
// by the atoms that a caller chooses, as those that vary along a loop, and so turns
//
//	x²·r + 2·x·r + x·s    into    x² · (r)  +  x · (2·r + s)
//
// Terms and factors keep the order in which they first appeared, so that an
// expression built from a polynomial stays close to its source.
package ring

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Power is an atom raised to a non-zero integer.
type Power struct {
	Base *ir.Expr
	Exp  int
}

// A Product is powers of distinct atoms. The empty product is 1.
type Product []Power

// A Monomial is a non-zero multiple of a product.
type Monomial struct {
	Coef *big.Rat
	Product
}

// A Poly is a sum of monomials with distinct products. The empty sum is 0. No operation changes its operands.
type Poly []Monomial

// Int returns the constant n.
func Int(n int) Poly { return Constant(big.NewRat(int64(n), 1)) }

// Constant returns the constant c.
func Constant(c *big.Rat) Poly {
	if c.Sign() == 0 {
		return nil
	}
	return Poly{{Coef: c}}
}

// Poly returns the polynomial that is p alone.
func (p Product) Poly() Poly { return Poly{{big.NewRat(1, 1), p}} }

// A Key is equal for products of the same powers, in any order.
type Key [2]uint64

// Key adds up the hashes of the atoms, each as often as its exponent says.
func (p Product) Key() (sum Key) {
	for _, power := range p {
		hash := power.Base.Key()
		sum[0] += uint64(power.Exp) * binary.LittleEndian.Uint64(hash[:])
		sum[1] += uint64(power.Exp) * binary.LittleEndian.Uint64(hash[len(hash)/2:])
	}
	return sum
}

// Exponent returns the power of base in p, which is 0 if it does not occur.
func (p Product) Exponent(base *ir.Expr) int {
	if i := p.find(base); i >= 0 {
		return p[i].Exp
	}
	return 0
}

func (p Product) find(base *ir.Expr) int {
	return slices.IndexFunc(p, func(power Power) bool { return power.Base.Key() == base.Key() })
}

// Times returns p * q^n.
func (p Product) Times(q Product, n int) Product {
	out := slices.Clone(p)
	for _, power := range q {
		if i := out.find(power.Base); i >= 0 {
			out[i].Exp += n * power.Exp
		} else {
			out = append(out, Power{power.Base, n * power.Exp})
		}
	}
	return slices.DeleteFunc(out, func(power Power) bool { return power.Exp == 0 })
}

// Split returns the powers whose base is chosen, and the others.
func (p Product) Split(choose func(*ir.Expr) bool) (chosen, others Product) {
	for _, power := range p {
		if choose(power.Base) {
			chosen = append(chosen, power)
		} else {
			others = append(others, power)
		}
	}
	return chosen, others
}

// Sum adds up monomials whose products need not be distinct.
func Sum(terms []Monomial) Poly {
	sum, at := make(Poly, 0, len(terms)), map[Key]int{}
	for _, m := range terms {
		key := m.Key()
		if i, ok := at[key]; ok {
			sum[i].Coef = new(big.Rat).Add(sum[i].Coef, m.Coef)
		} else {
			at[key], sum = len(sum), append(sum, m)
		}
	}
	return slices.DeleteFunc(sum, func(m Monomial) bool { return m.Coef.Sign() == 0 })
}

// Add returns p + q.
func (p Poly) Add(q Poly) Poly { return Sum(slices.Concat(p, q)) }

// Sub returns p - q.
func (p Poly) Sub(q Poly) Poly { return p.Add(q.Neg()) }

// Neg returns -p.
func (p Poly) Neg() Poly { return p.Mul(Int(-1)) }

// Mul returns p * q.
func (p Poly) Mul(q Poly) Poly {
	var all Poly
	for _, a := range p {
		for _, b := range q {
			all = append(all, Monomial{new(big.Rat).Mul(a.Coef, b.Coef), a.Times(b.Product, 1)})
		}
	}
	if len(p) == 1 || len(q) == 1 {
		return all
	}
	return Sum(all)
}

// Inverse returns 1 / p, if p is a single monomial.
func (p Poly) Inverse() (Poly, bool) {
	if len(p) != 1 {
		return nil, false
	}
	return Poly{{new(big.Rat).Inv(p[0].Coef), Product{}.Times(p[0].Product, -1)}}, true
}

// Coefficient returns that of a product, or nil if it is zero.
func (p Poly) Coefficient(of Product) *big.Rat {
	key := of.Key()
	if i := slices.IndexFunc(p, func(m Monomial) bool { return m.Key() == key }); i >= 0 {
		return p[i].Coef
	}
	return nil
}

// Number returns the value of a polynomial without atoms, or nil.
func (p Poly) Number() *big.Rat {
	switch {
	case len(p) == 0:
		return new(big.Rat)
	case len(p) == 1 && len(p[0].Product) == 0:
		return p[0].Coef
	}
	return nil
}

// Equal reports whether p and q have the same terms, in any order.
func (p Poly) Equal(q Poly) bool {
	return p.matches(q, func(a, b *big.Rat) bool { return a.Cmp(b) == 0 })
}

// Near is [Poly.Equal] for coefficients within a relative tolerance.
func (p Poly) Near(q Poly, tolerance float64) bool {
	return p.matches(q, func(a, b *big.Rat) bool {
		ratio, _ := new(big.Rat).Quo(a, b).Float64()
		return math.Abs(ratio-1) <= tolerance
	})
}

func (p Poly) matches(q Poly, alike func(a, b *big.Rat) bool) bool {
	return len(p) == len(q) && !slices.ContainsFunc(p, func(m Monomial) bool {
		other := q.Coefficient(m.Product)
		return other == nil || !alike(m.Coef, other)
	})
}

// A Multiple is a product with a polynomial for its coefficient.
type Multiple struct {
	Product
	Coef Poly
}

// Collect writes p as a polynomial in the chosen atoms, with the others in its coefficients.
func (p Poly) Collect(choose func(*ir.Expr) bool) (parts []Multiple) {
	at := map[Key]int{}
	for _, m := range p {
		chosen, others := m.Split(choose)
		i, ok := at[chosen.Key()]
		if !ok {
			i, at[chosen.Key()], parts = len(parts), len(parts), append(parts, Multiple{Product: chosen})
		}
		parts[i].Coef = append(parts[i].Coef, Monomial{m.Coef, others})
	}
	return parts
}
