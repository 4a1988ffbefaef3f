package ring

import (
	"errors"
	"math"
	"math/big"

	"github.com/lawloom/lawloom/ir"
)

// Limits on an expansion, past which it gives up with [ErrTooLarge]. Each term
// becomes code, so no form that passes them could be worth having.
const (
	mostMonomials = 256 // the square of a sum of 16 terms
	highestPower  = 16  // four squarings
)

var (
	// ErrNotRing says that an operation is not one of a ring, or divides by a sum.
	ErrNotRing = errors.New("not a ring operation")
	// ErrTooLarge says that an expansion has too many terms.
	ErrTooLarge = errors.New("too many terms")
)

// Atom returns e as a polynomial: a coefficient if it is a finite constant.
func Atom(e *ir.Expr) Poly {
	if e.Op == ir.OpConst && !e.Type.IsFloat() {
		return Constant(big.NewRat(e.Type.Int(e.Bits), 1))
	}
	if e.Op == ir.OpConst {
		if c := new(big.Rat).SetFloat64(e.Type.Float(e.Bits)); c != nil {
			return Constant(c)
		}
	}
	return Product{{e, 1}}.Poly()
}

// Apply returns the polynomial of e's own operation, given a way to find those
// of its operands. A widening cast is the identity, and a whole power a product.
func Apply(e *ir.Expr, operand func(*ir.Expr) (Poly, error)) (Poly, error) {
	power, isPower := wholePower(e)
	operands := e.Args
	switch {
	case isPower:
		operands = operands[:1]
	case !IsArithmetic(e):
		return nil, ErrNotRing
	}
	args := make([]Poly, len(operands))
	for i, arg := range operands {
		var err error
		if args[i], err = operand(arg); err != nil {
			return nil, err
		}
	}
	switch e.Op {
	case ir.OpAdd:
		return args[0].Add(args[1]), nil
	case ir.OpSub:
		return args[0].Sub(args[1]), nil
	case ir.OpNeg:
		return args[0].Neg(), nil
	case ir.OpMul:
		return timesPower(args[0], args[1], 1)
	case ir.OpDiv:
		return timesPower(args[0], args[1], -1)
	case ir.OpFMA:
		product, err := timesPower(args[0], args[1], 1)
		return product.Add(args[2]), err
	case ir.OpConvert:
		return args[0], nil
	default:
		return timesPower(Int(1), args[0], power)
	}
}

// IsArithmetic reports whether e is a sum, a product, a quotient of floats or a widening.
func IsArithmetic(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpAdd, ir.OpSub, ir.OpNeg, ir.OpMul, ir.OpFMA:
		return true
	case ir.OpDiv:
		return e.Type.IsFloat()
	default:
		return Widens(e)
	}
}

// Widens reports whether e is a cast between floats that loses nothing.
func Widens(e *ir.Expr) bool {
	return e.Op == ir.OpConvert && e.Type.IsFloat() && e.Args[0].Type.IsFloat() && e.Type.Bits() > e.Args[0].Type.Bits()
}

func wholePower(e *ir.Expr) (int, bool) {
	if e.Op != ir.OpPow && e.Op != ir.OpPowI || e.Args[1].Op != ir.OpConst {
		return 0, false
	}
	n := e.Args[1].Type.Float(e.Args[1].Bits)
	return int(n), n == math.Trunc(n) && math.Abs(n) <= highestPower && (n > 0 || n < 0 && e.Type.IsFloat())
}

// timesPower returns p * q^n.
func timesPower(p, q Poly, n int) (Poly, error) {
	if n < 0 {
		var ok bool
		if q, ok = q.Inverse(); !ok {
			return nil, ErrNotRing
		}
	}
	for range max(n, -n) {
		if len(p)*len(q) > mostMonomials {
			return nil, ErrTooLarge
		}
		p = p.Mul(q)
	}
	for _, m := range p {
		for _, power := range m.Product {
			if max(power.Exp, -power.Exp) > highestPower {
				return nil, ErrTooLarge
			}
		}
	}
	return p, nil
}

// Substitute returns p with each atom replaced by a polynomial.
func (p Poly) Substitute(by func(*ir.Expr) (Poly, error)) (Poly, error) {
	var terms []Monomial
	for _, m := range p {
		product := Constant(m.Coef)
		for _, power := range m.Product {
			base, err := by(power.Base)
			if err == nil {
				product, err = timesPower(product, base, power.Exp)
			}
			if err != nil {
				return nil, err
			}
		}
		terms = append(terms, product...)
	}
	return Sum(terms), nil
}

// Expand returns e as a polynomial. It looks inside only the subexpressions
// that open chooses, and whatever it cannot expand becomes an atom.
func Expand(e *ir.Expr, open func(*ir.Expr) bool) Poly {
	done := map[ir.Key]Poly{}
	var expand func(*ir.Expr) (Poly, error)
	expand = func(e *ir.Expr) (Poly, error) {
		p, ok := done[e.Key()]
		if !ok {
			p = Atom(e)
			if open(e) {
				if expanded, err := Apply(e, expand); err == nil {
					p = expanded
				}
			}
			done[e.Key()] = p
		}
		return p, nil
	}
	p, _ := expand(e)
	return p
}

// Expr returns the sum as an expression of type t, to which narrower atoms are widened.
func (p Poly) Expr(t ir.DType) *ir.Expr {
	if len(p) == 0 {
		return ir.Const(t, 0)
	}
	sum := p[0].Scale(nil, t)
	for _, m := range p[1:] {
		if m.Coef.Sign() < 0 {
			sum = ir.Apply(ir.OpSub, sum, Poly{m}.Neg().Expr(t))
		} else {
			sum = ir.Apply(ir.OpAdd, sum, m.Scale(nil, t))
		}
	}
	return sum
}

// Scale returns m * e in type t, or m alone if e is nil. Negative powers divide last.
func (m Monomial) Scale(e *ir.Expr, t ir.DType) *ir.Expr {
	var above, below *ir.Expr
	for _, power := range m.Product {
		if base := ir.Cast(ir.OpConvert, t, power.Base); power.Exp > 0 {
			above = times(above, raise(base, power.Exp))
		} else {
			below = times(below, raise(base, -power.Exp))
		}
	}
	size := new(big.Rat).Abs(m.Coef)
	switch inverse := new(big.Rat).Inv(size); {
	case size.Cmp(inverse) == 0:
	case !holds(t, size) && holds(t, inverse):
		below = times(below, number(t, inverse))
	default:
		above = times(above, number(t, size))
	}
	if above = times(above, e); above == nil {
		above = ir.Number(t, 1)
	}
	if below != nil {
		above = ir.Apply(ir.OpDiv, above, below)
	}
	if m.Coef.Sign() < 0 {
		return ir.Apply(ir.OpNeg, above)
	}
	return above
}

// times multiplies two factors, of which nil stands for 1.
func times(a, b *ir.Expr) *ir.Expr {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return ir.Apply(ir.OpMul, a, b)
}

// raise squares and multiplies, so that the powers of one base share their work.
func raise(base *ir.Expr, n int) *ir.Expr {
	switch {
	case n == 1:
		return base
	case n%2 == 1:
		return times(raise(base, n-1), base)
	}
	half := raise(base, n/2)
	return times(half, half)
}

// number rounds c to a float, or wraps it to an integer.
func number(t ir.DType, c *big.Rat) *ir.Expr {
	if !t.IsFloat() {
		return ir.Const(t, Wrap(t, c))
	}
	v, _ := c.Float64()
	return ir.Number(t, v)
}

// holds reports whether c is a value of type t.
func holds(t ir.DType, c *big.Rat) bool {
	if !t.IsFloat() {
		return c.IsInt()
	}
	v, exact := c.Float64()
	return exact && t.Float(t.FromFloat(v)) == v
}

// Wrap returns a whole number as integer type t holds it.
func Wrap(t ir.DType, n *big.Rat) uint64 {
	return t.FromInt(int64(new(big.Int).And(n.Num(), new(big.Int).SetUint64(math.MaxUint64)).Uint64()))
}
