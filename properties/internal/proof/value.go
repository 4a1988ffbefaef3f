package proof

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/reals"
	"github.com/lawloom/lawloom/properties/ring"
)

// A value is num / den, where den is not zero. A truth is 0 or 1. An integer is
// known only up to wrapping, until [branch.wrapped] is asked.
type value struct {
	num, den  ring.Poly
	infinite  int // the sign of an infinity, or 0
	undefined bool
}

func of(p ring.Poly) value { return value{num: p, den: ring.Int(1)} }

func truth(holds bool) value {
	if holds {
		return of(ring.Int(1))
	}
	return of(nil)
}

func (v value) isTrue() bool { return !v.undefined && len(v.num) > 0 }

// number returns v if it is a constant, and otherwise nil.
func (v value) number() *big.Rat {
	if !v.den.Equal(ring.Int(1)) {
		return nil
	}
	return v.num.Number()
}

// These bound a coefficient, in bits, and a power, so that repeated squaring ends.
const largestCoefficient, largestPower = 4096, 1 << 16

func (b *branch) product(p, q ring.Poly) ring.Poly {
	if !b.spend(len(p) * len(q)) {
		return ring.Int(1)
	}
	product := p.Mul(q)
	for _, t := range product {
		if t.Coef.Num().BitLen()+t.Coef.Denom().BitLen() > largestCoefficient ||
			slices.ContainsFunc(t.Product, func(f ring.Power) bool { return max(f.Exp, -f.Exp) > largestPower }) {
			b.giveUp()
		}
	}
	return product
}

func (b *branch) add(x, y value) value {
	if x.den.Equal(y.den) {
		return value{num: x.num.Add(y.num), den: x.den}
	}
	return value{num: b.product(x.num, y.den).Add(b.product(y.num, x.den)), den: b.product(x.den, y.den)}
}

func (b *branch) mul(x, y value) value {
	return value{num: b.product(x.num, y.num), den: b.product(x.den, y.den)}
}

func (b *branch) neg(x value) value    { return b.mul(x, of(ring.Int(-1))) }
func (b *branch) sub(x, y value) value { return b.add(x, b.neg(y)) }

func (b *branch) div(x, y value) value {
	if b.signOf(y) == 0 {
		return value{undefined: true}
	}
	if inverse, ok := y.num.Inverse(); ok { // a monomial, so that each of its atoms is not zero
		return b.mul(x, of(b.product(y.den, inverse)))
	}
	return b.mul(x, value{num: y.den, den: y.num})
}

func (b *branch) signOf(x value) int { return b.sign(x.num) * b.sign(x.den) }

// identical reports whether two values are equal without a look at signs.
func (b *branch) identical(x, y value) bool {
	difference := b.sub(x, y).num
	if len(difference) > 0 && len(b.rules) > 0 && b.spend(len(difference)*len(difference)) {
		common, rest := content(difference) // so that no power is negative
		return len(b.simplify(rest)) == 0 || len(b.simplify(ring.Poly{common})) == 0
	}
	return len(difference) == 0
}

func (b *branch) compare(x, y value) int {
	if x.infinite != 0 || y.infinite != 0 {
		return max(-1, min(x.infinite-y.infinite, 1))
	}
	return b.signOf(b.sub(x, y))
}

func (b *branch) eval(e *ir.Expr) value {
	v, ok := b.values[e.Key()]
	if !ok {
		if !b.spend(1) {
			return value{undefined: true}
		}
		v = b.compute(e)
		b.values[e.Key()] = v
	}
	return v
}

func (b *branch) compute(e *ir.Expr) value {
	switch {
	case e.Op == ir.OpConst:
		return b.literal(e)
	case e.Op == ir.OpParam && e.Type == ir.I1:
		return truth(b.choose(2) == 1)
	case e.Op == ir.OpParam:
		return of(atomTo(int(e.Bits), 1))
	case e.Op == ir.OpSelect:
		switch condition := b.eval(e.Args[0]); {
		case condition.undefined:
			return condition
		case condition.isTrue():
			return b.eval(e.Args[1])
		}
		return b.eval(e.Args[2])
	}
	args := make([]value, len(e.Args))
	for i, arg := range e.Args {
		args[i] = b.eval(arg)
	}
	if e.Op.IsCast() && e.Args[0].Type == ir.I1 {
		return args[0]
	} else if e.Args[0].Type == ir.I1 {
		return logic(e.Op, args[0], args[len(args)-1])
	}
	if slices.ContainsFunc(args, func(v value) bool { return v.undefined }) || b.state != open {
		return value{undefined: true}
	}
	return b.operate(e, args)
}

func (b *branch) literal(e *ir.Expr) value {
	switch v := e.Type.Float(e.Bits); {
	case e.Type == ir.I1:
		return truth(e.Bits != 0)
	case !e.Type.IsFloat():
		return of(ring.Atom(e))
	case math.IsNaN(v):
		return b.giveUp()
	case math.IsInf(v, 0):
		return value{infinite: int(math.Copysign(1, v))}
	default:
		return of(ring.Constant(reals.Decimal(v).Exact()))
	}
}

func logic(op ir.Op, x, y value) value {
	settles := func(v value) bool { return !v.undefined && v.isTrue() == (op == ir.OpOr) }
	switch {
	case (op == ir.OpAnd || op == ir.OpOr) && (settles(x) || settles(y)):
		return truth(op == ir.OpOr)
	case x.undefined || y.undefined:
		return value{undefined: true}
	case op == ir.OpAnd || op == ir.OpOr:
		return truth(op == ir.OpAnd)
	case op == ir.OpNot:
		return truth(!x.isTrue())
	}
	return truth((x.isTrue() == y.isTrue()) == (op == ir.OpEq)) // or xor
}

// orderings says, of each function that only compares, at which signs of x - y
// it is true or chooses x.
var orderings = map[ir.Op][]int{
	ir.OpEq: {0}, ir.OpLt: {-1}, ir.OpLe: {-1, 0},
	ir.OpMax: {0, 1}, ir.OpMaxNum: {0, 1}, ir.OpMin: {-1, 0}, ir.OpMinNum: {-1, 0},
}

// operate applies a function to numbers that are defined.
func (b *branch) operate(e *ir.Expr, args []value) value {
	x, y, t := args[0], args[len(args)-1], e.Args[0].Type
	if signs, ok := orderings[e.Op]; ok {
		x, y = b.wrapped(x, t), b.wrapped(y, t)
		switch first := slices.Contains(signs, b.compare(x, y)); {
		case e.Op.IsComparison():
			return truth(first)
		case first:
			return x
		}
		return y
	}
	switch {
	case x.infinite != 0 || y.infinite != 0:
		return b.limit(e.Op, x, y)
	case e.Type == ir.I1, e.Op.IsCast() && t.IsFloat():
		return b.giveUp()
	case e.Op.IsCast():
		return b.wrapped(x, t)
	case e.Op == ir.OpAdd:
		return b.add(x, y)
	case e.Op == ir.OpSub:
		return b.sub(x, y)
	case e.Op == ir.OpMul:
		return b.mul(x, y)
	case e.Op == ir.OpNeg:
		return b.neg(x)
	case !t.IsFloat():
		return b.opaque(e.Op, args...)
	}
	return b.function(e.Op, x, b.wrapped(y, e.Args[len(args)-1].Type))
}

// limit applies a function to an infinity, as an initial state needs.
func (b *branch) limit(op ir.Op, x, y value) value {
	if op == ir.OpSub {
		op, y.infinite = ir.OpAdd, -y.infinite
	}
	switch {
	case op == ir.OpNeg:
		return value{infinite: -x.infinite}
	case op == ir.OpAdd && x.infinite != -y.infinite:
		return value{infinite: cmp.Or(x.infinite, y.infinite)}
	case op == ir.OpExp && x.infinite < 0:
		return of(nil)
	}
	return b.giveUp()
}

// wrapped returns the number that x is in type t. Of an integer that may have
// overflowed, nothing is known but that equal ones wrap alike.
func (b *branch) wrapped(x value, t ir.DType) value {
	if t.IsFloat() {
		return x
	}
	if n := x.number(); n != nil {
		return of(ring.Atom(ir.Const(t, ring.Wrap(t, n))))
	}
	if atom, ok := lone(x.num[0]); ok && x.num.Equal(atomTo(atom, 1)) {
		return x
	}
	return b.opaque(ir.OpConvert, x)
}
