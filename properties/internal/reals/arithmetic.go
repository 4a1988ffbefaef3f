package reals

import (
	"math"
	"math/big"
)

// spoilt returns the result of an operation with an operand that is no number.
func spoilt(operands ...Number) (Number, bool) {
	worst := Finite
	for _, x := range operands {
		if x.Class == NaN {
			return undefined, true
		}
		worst = max(worst, x.Class)
	}
	return Number{Class: worst}, worst > Infinite
}

// Neg returns -x.
func Neg(x Number) Number {
	switch {
	case x.exact != nil:
		x.exact = new(big.Rat).Neg(x.exact)
	case x.Class == Finite:
		x.mid = x.newFloat().Neg(x.mid)
	}
	return x
}

// Add returns x + y.
func Add(x, y Number) Number {
	switch bad, isBad := spoilt(x, y); {
	case isBad:
		return bad
	case x.Class == Infinite && y.Class == Infinite && x.exact.Cmp(y.exact) != 0:
		return undefined
	case x.Class == Infinite:
		return x
	case y.Class == Infinite:
		return y
	case x.exact != nil && y.exact != nil:
		return Fraction(new(big.Rat).Add(x.exact, y.exact))
	}
	x, y = balls(x, y)
	large, small := magnitude(x.mid), magnitude(y.mid)
	if large < small {
		x, y, large, small = y, x, small, large
	}
	if small < large-2*x.bits() { // big.Float would write out every bit in between
		return x.rounded(x.mid, x.err, y.err, small)
	}
	return x.rounded(x.newFloat().Add(x.mid, y.mid), x.err, y.err)
}

// Sub returns x - y.
func Sub(x, y Number) Number { return Add(x, Neg(y)) }

// Mul returns x * y.
func Mul(x, y Number) Number {
	switch bad, isBad := spoilt(x, y); {
	case isBad:
		return bad
	case x.Class == Infinite || y.Class == Infinite:
		a, sureOfA := x.Sign()
		b, sureOfB := y.Sign()
		return infiniteOfSign(a*b, sureOfA && sureOfB)
	case x.exact != nil && y.exact != nil:
		return Fraction(new(big.Rat).Mul(x.exact, y.exact))
	case x.is(0) || y.is(0):
		return Int(0)
	}
	x, y = balls(x, y)
	return x.rounded(x.newFloat().Mul(x.mid, y.mid), magnitude(x.mid)+y.err, magnitude(y.mid)+x.err, x.err+y.err)
}

func infiniteOfSign(sign int, sure bool) Number {
	switch {
	case !sure:
		return unknown
	case sign == 0:
		return undefined
	}
	return infinity(sign)
}

// is reports whether x is known to be exactly n.
func (x Number) is(n int64) bool {
	r := x.Exact()
	return r != nil && r.IsInt() && r.Num().IsInt64() && r.Num().Int64() == n
}

// Div returns x / y.
func Div(x, y Number) Number { return Mul(x, inverse(y)) }

func inverse(x Number) Number {
	bad, isBad := spoilt(x)
	switch sign, sure := x.Sign(); {
	case isBad:
		return bad
	case !sure:
		return unknown
	case sign == 0:
		return undefined
	case x.Class == Infinite:
		return Int(0)
	case x.exact != nil:
		return Number{exact: new(big.Rat).Inv(x.exact)}
	}
	// A sure sign means that the ball stays above half of its midpoint.
	return x.rounded(x.newFloat().Quo(big.NewFloat(1), x.mid), x.err-2*magnitude(x.mid)+1)
}

// Max returns the larger of x and y.
func Max(x, y Number) Number {
	if bad, isBad := spoilt(x, y); isBad {
		return bad
	}
	sign, sure := Compare(x, y)
	if sign < 0 {
		x, y = y, x
	}
	if sure {
		return x
	}
	x, y = balls(x, y)
	return x.rounded(x.mid, x.err, y.err)
}

// Floor returns the largest integer that is not above x.
func Floor(x Number) Number {
	switch bad, isBad := spoilt(x); {
	case isBad:
		return bad
	case x.exact != nil:
		x.exact = new(big.Rat).SetInt(new(big.Int).Div(x.exact.Num(), x.exact.Denom()))
		return x
	case x.err > -1:
		return unknown
	}
	whole, _ := x.mid.Int(nil)
	if x.mid.Sign() < 0 {
		whole.Sub(whole, big.NewInt(1))
	}
	below := Fraction(new(big.Rat).SetInt(whole))
	_, sureOfLow := Compare(x, below)
	_, sureOfHigh := Compare(x, Add(below, Int(1)))
	if !sureOfLow || !sureOfHigh {
		return unknown
	}
	return below
}

// Pow returns x to the power y. A negative x needs a whole y, and 0 to the 0 is 1.
func Pow(x, y Number) Number {
	if bad, isBad := spoilt(x, y); isBad {
		return bad
	}
	n := y.Exact()
	if n != nil && n.IsInt() && n.Num().BitLen() < 32 {
		return power(x, n.Num().Int64())
	}
	base, sureOfBase := x.Sign()
	exponent, sureOfExponent := y.Sign()
	switch {
	case sureOfBase && base > 0:
		return Exp(Mul(y, Log(x)))
	case !sureOfBase || !sureOfExponent || base < 0 && (n == nil || n.IsInt()):
		return unknown
	case base == 0 && exponent > 0:
		return Int(0)
	}
	return undefined
}

func power(x Number, n int64) Number {
	if n < 0 {
		x, n = inverse(x), -n
	}
	result := Int(1)
	for ; n > 0; n, x = n/2, Mul(x, x) {
		if n%2 == 1 {
			result = Mul(result, x)
		}
	}
	return result
}

// Sqrt returns the square root of x.
func Sqrt(x Number) Number {
	bad, isBad := spoilt(x)
	switch sign, sure := x.Sign(); {
	case isBad:
		return bad
	case !sure:
		return unknown
	case sign < 0:
		return undefined
	case x.exact != nil:
		root := new(big.Rat).SetFrac(new(big.Int).Sqrt(x.exact.Num()), new(big.Int).Sqrt(x.exact.Denom()))
		if new(big.Rat).Mul(root, root).Cmp(x.exact) == 0 {
			return Number{Class: x.Class, exact: root}
		}
	}
	x = x.ball()
	size := magnitude(x.mid) / 2
	return x.rounded(x.newFloat().Sqrt(x.mid), math.Max(x.err-size, size-x.bits()+2)+1)
}
