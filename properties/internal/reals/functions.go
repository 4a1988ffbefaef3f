package reals

import (
	"math"
	"math/big"
	"sync"
)

// Each function sums a series at the midpoint, with guard bits that cover the
// series' own rounding, and adds the operand's error times a bound on the slope.

const (
	guardBits  = 64
	largestExp = 24 // the base-2 logarithm of the largest operand of exp
	largestArc = 40 // and of a sine, whose reduction loses that many bits
)

// guarded returns the midpoint of a ball, with guard bits.
func (x Number) guarded() *big.Float {
	return new(big.Float).SetPrec(uint(x.bits()) + guardBits).Set(x.mid)
}

// like returns a zero with the precision of x.
func like(x *big.Float) *big.Float { return new(big.Float).SetPrec(x.Prec()) }

// series sums first and the terms after it, until they no longer count. next
// turns term n-1 into term n.
func series(first *big.Float, next func(term *big.Float, n int64)) *big.Float {
	sum, term := like(first).Set(first), like(first).Set(first)
	for n := int64(1); ; n++ {
		next(term, n)
		if term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(sum.Prec()) {
			return sum
		}
		sum.Add(sum, term)
	}
}

// scale multiplies term by x * num / den.
func scale(term, x *big.Float, num, den int64) {
	var factor big.Float
	if term.Mul(term, x); num != 1 {
		term.Mul(term, factor.SetInt64(num))
	}
	term.Quo(term, factor.SetInt64(den))
}

// expSeries halves x until the series is short, and squares the sum back.
func expSeries(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+12, 0) // so that each term adds 12 bits
	small := like(x).SetMantExp(x, -halvings)
	sum := series(like(x).SetInt64(1), func(term *big.Float, n int64) { scale(term, small, 1, n) })
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// Exp returns e to the power x.
func Exp(x Number) Number {
	bad, isBad := spoilt(x)
	switch sign, _ := x.Sign(); {
	case isBad:
		return bad
	case x.Class == Infinite:
		return Max(x, Int(0))
	case x.is(0):
		return Int(1)
	case sign < 0 && x.IsSharp() && magnitude(x.ball().mid) > largestExp:
		return x.rounded(x.newFloat(), -(1 << largestExp))
	}
	if x = x.ball(); x.err > -1 || magnitude(x.mid) > largestExp {
		return unknown
	}
	value := expSeries(x.guarded())
	return x.rounded(value, magnitude(value)+x.err+1)
}

// Log returns the natural logarithm of x.
func Log(x Number) Number {
	bad, isBad := spoilt(x)
	switch sign, sure := x.Sign(); {
	case isBad:
		return bad
	case !sure:
		return unknown
	case sign <= 0:
		return undefined
	case x.Class == Infinite:
		return x
	case x.is(1):
		return Int(0)
	}
	// With a guess g, log(x) = g - log(1 - z) for the tiny z = 1 - exp(g)/x.
	x = x.ball()
	guess := x.guarded().SetFloat64(magnitude(x.mid) * math.Ln2)
	z := like(guess).Quo(expSeries(guess), x.mid)
	z.Sub(big.NewFloat(1), z)
	rest := series(z, func(term *big.Float, n int64) { scale(term, z, n, n+1) })
	return x.rounded(guess.Add(guess, rest), x.err-magnitude(x.mid)+1, -x.bits())
}

// gentle applies a function that is 0 at 0 and whose slope is at most 2, to an
// operand of at most that magnitude.
func gentle(x Number, largest float64, f func(*big.Float) *big.Float) Number {
	switch bad, isBad := spoilt(x); {
	case isBad:
		return bad
	case x.Class == Infinite:
		return unknown
	case x.is(0):
		return x
	}
	x = x.ball()
	switch size := magnitude(x.mid); {
	case size > largest:
		return unknown
	case size < -largestExact:
		return x.rounded(x.newFloat(), x.err+1, size+1)
	default:
		return x.rounded(f(x.guarded()), x.err+1, min(size, 0)-x.bits())
	}
}

var pi = sync.OnceValue(func() *big.Float {
	quarter := atanSeries(Int(1).Fine().ball().guarded())
	return quarter.SetMantExp(quarter, 2)
})

// Atan returns the arc tangent of x.
func Atan(x Number) Number { return gentle(x, largestExact, atanSeries) }

// atanSeries halves the angle until the series is short.
func atanSeries(x *big.Float) *big.Float {
	one, x, halvings := big.NewFloat(1), like(x).Set(x), 0
	for ; x.MantExp(nil) > -3; halvings++ {
		root := like(x).Mul(x, x)
		root.Sqrt(root.Add(root, one))
		x.Quo(x, root.Add(root, one))
	}
	square := like(x).Mul(x, x)
	sum := series(x, func(term *big.Float, n int64) { scale(term, square, 1-2*n, 2*n+1) })
	return sum.SetMantExp(sum, halvings)
}

// Sin returns the sine of x.
func Sin(x Number) Number {
	return gentle(x, largestArc, func(x *big.Float) *big.Float {
		halfTurns, _ := like(x).Quo(x, pi()).Int64()
		angle := like(x).Mul(pi(), like(x).SetInt64(halfTurns))
		if angle.Sub(x, angle); halfTurns%2 != 0 {
			angle.Neg(angle)
		}
		square := like(x).Mul(angle, angle)
		square.Neg(square)
		return series(angle, func(term *big.Float, n int64) { scale(term, square, 1, 2*n*(2*n+1)) })
	})
}

// Cos returns the cosine of x.
func Cos(x Number) Number {
	half := Div(x, Int(2))
	half.fine = x.fine
	sine := Sin(half)
	return Sub(Int(1), Mul(Int(2), Mul(sine, sine)))
}

// Erf returns the error function of x.
func Erf(x Number) Number {
	return gentle(x, widestBinade, func(x *big.Float) *big.Float {
		if v, _ := x.Float64(); v*v > float64(x.Prec())*math.Ln2 { // it is nearer to 1 than the precision shows
			return like(x).SetInt64(int64(x.Sign()))
		}
		square := like(x).Mul(x, x)
		sum := series(x, func(term *big.Float, n int64) { scale(term, square, 2, 2*n+1) })
		sum.Quo(sum, expSeries(square))
		sum.Quo(sum, like(x).Sqrt(pi()))
		return sum.SetMantExp(sum, 1)
	})
}
