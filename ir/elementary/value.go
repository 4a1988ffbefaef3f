package elementary

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/scalar"
)

// A value is an expression under construction. Its methods apply primitives,
// and fold what constants decide, so that one general formula also gives the
// short code for a known power or divisor.
type value struct{ *ir.Expr }

// An operand is a value, or an int or float64 that takes the type of the value beside it.
type operand any

var inf = math.Inf(1)

// like returns y as a value of x's type.
func (x value) like(y operand) value {
	switch y := y.(type) {
	case int:
		if !x.Type.IsFloat() {
			return value{ir.Const(x.Type, x.Type.FromInt(int64(y)))}
		}
		return x.like(float64(y))
	case float64:
		return value{ir.Number(x.Type, y)}
	}
	return y.(value)
}

func (x value) is(n int) bool { return x.Op == ir.OpConst && x.Bits == x.like(n).Bits }

func folded(e *ir.Expr) value {
	var bits [3]uint64
	for i, arg := range e.Args {
		if arg.Op != ir.OpConst {
			return value{e}
		}
		bits[i] = arg.Bits
	}
	if scalar.Divides(e) && bits[1] == 0 {
		return value{e}
	}
	return value{ir.Const(e.Type, scalar.Of(e.Op, e.Type, e.Args[0].Type)(bits[0], bits[1], bits[2]))}
}

func (x value) apply(op ir.Op, others ...operand) value {
	args := []*ir.Expr{x.Expr}
	for _, y := range others {
		args = append(args, x.like(y).Expr)
	}
	return folded(ir.Apply(op, args...))
}

func (x value) add(y operand) value    { return x.apply(ir.OpAdd, y) }
func (x value) sub(y operand) value    { return x.apply(ir.OpSub, y) }
func (x value) from(y operand) value   { return x.like(y).sub(x) }
func (x value) div(y operand) value    { return x.apply(ir.OpDiv, y) }
func (x value) into(y operand) value   { return x.like(y).div(x) }
func (x value) fma(y, z operand) value { return x.apply(ir.OpFMA, y, z) }
func (x value) scale(n value) value    { return x.apply(ir.OpScale, n) }
func (x value) neg() value             { return x.apply(ir.OpNeg) }
func (x value) abs() value             { return x.apply(ir.OpAbs) }
func (x value) sqrt() value            { return x.apply(ir.OpSqrt) }
func (x value) floor() value           { return x.apply(ir.OpFloor) }
func (x value) nearest() value         { return x.apply(ir.OpRoundEven) }
func (x value) eq(y operand) value     { return x.apply(ir.OpEq, y) }
func (x value) lt(y operand) value     { return x.apply(ir.OpLt, y) }
func (x value) gt(y operand) value     { return x.like(y).lt(x) }
func (x value) ge(y operand) value     { return x.like(y).apply(ir.OpLe, x) }
func (x value) or(y operand) value     { return x.apply(ir.OpOr, y) }
func (x value) xor(y operand) value    { return x.apply(ir.OpXor, y) }
func (x value) not() value             { return x.apply(ir.OpNot) }
func (x value) shrU(n int) value       { return x.apply(ir.OpShrU, n) }

func (x value) mul(y operand) value {
	if x.is(1) {
		return x.like(y)
	}
	return x.apply(ir.OpMul, y)
}

func (x value) and(y operand) value {
	if x.Type == ir.I1 && x.is(0) {
		return x
	}
	return x.apply(ir.OpAnd, y)
}

// choose returns yes where the condition holds and no elsewhere. One of them must be a value.
func choose(condition value, yes, no operand) value {
	model, ok := yes.(value)
	if !ok {
		model = no.(value)
	}
	a, b := model.like(yes), model.like(no)
	switch {
	case condition.is(1) || a.Key() == b.Key():
		return a
	case condition.is(0):
		return b
	}
	return value{ir.Apply(ir.OpSelect, condition.Expr, a.Expr, b.Expr)}
}

// atMost and atLeast let NaN through, and are one instruction each on x86.
func (x value) atMost(limit float64) value  { return choose(x.gt(limit), limit, x) }
func (x value) atLeast(limit float64) value { return choose(x.lt(limit), limit, x) }
func (x value) within(limit float64) value  { return x.atMost(limit).atLeast(-limit) }

func (x value) cast(op ir.Op, t ir.DType) value {
	if x.Type == t {
		return x
	}
	return folded(ir.Cast(op, t, x.Expr))
}

func (x value) convert(t ir.DType) value { return x.cast(ir.OpConvert, t) }
func (x value) as(t ir.DType) value      { return x.cast(ir.OpBitcast, t) }

// bits returns a float's bits as an integer.
func (x value) bits() value { return x.as(x.format().integer) }

// signed reports whether a float's sign bit is set.
func (x value) signed() value { return x.bits().lt(0) }

// polynomial evaluates coefficients, lowest first, by Horner's rule.
func (x value) polynomial(coefficients []float64) value {
	last := len(coefficients) - 1
	sum := x.like(coefficients[last])
	for i := last - 1; i >= 0; i-- {
		sum = sum.fma(x, coefficients[i])
	}
	return sum
}

// A format is what differs between f32 and f64.
type format struct {
	integer     ir.DType
	fraction    int     // bits after the point
	maxExponent int     // of a finite number
	expLimit    float64 // past which exp and exp2 are 0 or infinite, yet in the range of ir.OpScale
	exp2Limit   float64
	exp         []float64
}

func (x value) format() format {
	if x.Type == ir.F32 {
		return format{ir.I32, 23, 127, 128, 180, exp32}
	}
	return format{ir.I64, 52, 1023, 1000, 1500, exp64}
}

// A long is the unevaluated sum of two f64s, which has about twice the digits.
type long struct{ hi, lo value }

// exactSum returns a + b, if a is zero, or no smaller than b, or the sum is exact.
func exactSum(a, b value) long {
	sum := a.add(b)
	return long{sum, b.sub(sum.sub(a))}
}

func exactProduct(a, b value) long {
	product := a.mul(b)
	return long{product, a.fma(b, product.neg())}
}

// longConstant returns hi + lo in the type of x.
func (x value) longConstant(hi, lo float64) long { return long{x.like(hi), x.like(lo)} }

func (a long) times(b long) long {
	p := exactProduct(a.hi, b.hi)
	return long{p.hi, a.hi.fma(b.lo, a.lo.fma(b.hi, p.lo))}
}

// plus returns a + b, under the condition of [exactSum].
func (a long) plus(b long) long {
	s := exactSum(a.hi, b.hi)
	return long{s.hi, s.lo.add(a.lo.add(b.lo))}
}

func (a long) rounded() value { return a.hi.add(a.lo) }
