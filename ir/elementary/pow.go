package elementary

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

func rsqrt(x value) value { return x.sqrt().into(1) }

// cbrt polishes exp(log(x)/3) by a step of Newton's method.
func cbrt(x value) value {
	a := x.abs()
	y := exp(log(a).mul(1.0 / 3))
	y = a.div(y.mul(y)).sub(y).fma(1.0/3, y)
	return choose(a.gt(0).and(a.lt(inf)), copySign(y, x), x)
}

// pow treats the common powers apart, so that when the power is a constant
// nothing else is left.
func pow(x, y value) value {
	square, root := x.mul(x), choose(x.eq(-inf), inf, x.sqrt().abs())
	result := generalPow(x, y)
	for _, short := range []struct {
		power float64
		is    operand
	}{
		{0, 1}, {1, x}, {2, square}, {3, square.mul(x)}, {4, square.mul(square)},
		{-1, x.into(1)}, {0.5, root}, {-0.5, root.into(1)},
	} {
		result = choose(y.eq(short.power), short.is, result)
	}
	return result
}

// generalPow returns x to a power other than 0.
func generalPow(x, y value) value {
	a := x.abs()
	magnitude := choose(a.eq(1), 1, positivePow(a, y))
	whole, half := y.floor().eq(y), y.mul(0.5)
	odd := whole.and(half.floor().lt(half))
	undefined := whole.not().and(x.lt(0).and(a.lt(inf)))
	return choose(undefined, math.NaN(), choose(odd, copySign(magnitude, x), magnitude))
}

// positivePow returns exp(y log(x)). The exponent is up to several hundred, so
// it needs ten more bits than the result.
func positivePow(x, y value) value {
	if x.Type == ir.F32 {
		return exp(log(x.convert(ir.F64)).mul(y.convert(ir.F64))).convert(ir.F32)
	}
	l := logLong(x)
	exponent := exactProduct(withLogEdges(x, l.hi), y)
	return expLong(long{exponent.hi, l.lo.fma(y, exponent.lo)})
}

// powI multiplies as LLVM does: from the lowest bit of the power's magnitude,
// with one division at the end if the power is negative.
func powI(x, n value) value {
	y := repeatedSquares(x, n.abs())
	return choose(n.lt(0), y.into(1), y)
}

// integerPow takes a negative power of 1/x, which is 1, -1, 0 or a division by zero.
func integerPow(x, n value) value {
	negative := n.lt(0)
	return repeatedSquares(choose(negative, choose(negative, x, 1).into(1), x), n)
}

// repeatedSquares returns x to an unsigned power.
func repeatedSquares(x, n value) value {
	y := x.like(1)
	for bit := range n.Type.Bits() {
		y, x = choose(n.and(1<<bit).eq(0), y, y.mul(x)), x.mul(x)
	}
	return y
}
