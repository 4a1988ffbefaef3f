// Package ring is the normal form of sums and products: polynomials with exact
// coefficients, in atoms that are arbitrary expressions.
//
// It decides nothing about when that form is allowed; callers first ask the
// theory. Terms and factors keep the order in which they first appeared, so
// that an expression built from a polynomial stays close to its source.
package ring

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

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

// A Poly is a sum of monomials with distinct products. The empty sum is 0.
type Poly []Monomial

// Int returns the constant n.
func Int(n int64) Poly { return Constant(big.NewRat(n, 1)) }

// Constant returns the constant c.
func Constant(c *big.Rat) Poly {
	if c.Sign() == 0 {
		return nil
	}
	return Poly{{Coef: c}}
}

// Atom returns e as a polynomial: a coefficient if it is a finite constant.
func Atom(e *ir.Expr) Poly {
	if e.Op == ir.OpConst && !e.Type.IsFloat() {
		return Int(e.Type.Int(e.Bits))
	}
	if e.Op == ir.OpConst {
		if c := new(big.Rat).SetFloat64(e.Type.Float(e.Bits)); c != nil {
			return Constant(c)
		}
	}
	return Product{{e, 1}}.Poly()
}

// Poly returns the polynomial that is p alone.
func (p Product) Poly() Poly { return Poly{{big.NewRat(1, 1), p}} }

// Key returns a value that is equal for the same powers in any order.
func (p Product) Key() string {
	parts := make([]string, len(p))
	for i, power := range p {
		key := power.Base.Key()
		parts[i] = string(key[:]) + strconv.Itoa(power.Exp) + ";"
	}
	slices.Sort(parts)
	return strings.Join(parts, "")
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

// Add returns p + q.
func (p Poly) Add(q Poly) Poly {
	var sum Poly
	at := map[string]int{}
	for _, m := range slices.Concat(p, q) {
		key := m.Key()
		if i, ok := at[key]; ok {
			sum[i].Coef = new(big.Rat).Add(sum[i].Coef, m.Coef)
		} else {
			at[key], sum = len(sum), append(sum, m)
		}
	}
	return slices.DeleteFunc(sum, func(m Monomial) bool { return m.Coef.Sign() == 0 })
}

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
	return all.Add(nil)
}

// Inverse returns 1 / p, if p is a single monomial.
func (p Poly) Inverse() (Poly, bool) {
	if len(p) != 1 {
		return nil, false
	}
	return Poly{{new(big.Rat).Inv(p[0].Coef), Product{}.Times(p[0].Product, -1)}}, true
}

// Near reports whether p and q have the same products, with coefficients
// within a relative tolerance.
func (p Poly) Near(q Poly, tolerance float64) bool {
	return len(p) == len(q) && !slices.ContainsFunc(p, func(a Monomial) bool {
		return !slices.ContainsFunc(q, func(b Monomial) bool {
			ratio, _ := new(big.Rat).Quo(a.Coef, b.Coef).Float64()
			return a.Key() == b.Key() && math.Abs(ratio-1) <= tolerance
		})
	})
}
