package elementary

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Every function here rests on exp(x) = 2ⁿ exp(r), where n is the whole number
// nearest to x/log(2), so that r is small enough for a polynomial.

// What the nearest float64 leaves out of each constant.
const (
	ln2Low    = math.Ln2 - 0x1.62e42fefa39efp-1
	log10ELow = math.Log10E - 0x1.bcb7b1526e50ep-2
	piLow     = math.Pi - 0x1.921fb54442d18p+1
)

// reduce returns n and r. It limits x first, so infinities need no other care.
func reduce(x value) (n, r value) {
	f := x.format()
	if x.Op == ir.OpNeg { // the limits are symmetric, and an FMA negates its operands for nothing
		x = value{x.Args[0]}.within(f.expLimit).neg()
	} else {
		x = x.within(f.expLimit)
	}
	shift := math.Ldexp(1.5, f.fraction) // adding it rounds to a whole number
	n = x.fma(math.Log2E, shift).sub(shift)
	return n, remainder(x, n)
}

// remainder returns x - n log(2).
func remainder(x, n value) value {
	high := x.Type.Float(x.like(math.Ln2).Bits)
	return n.fma(-(math.Ln2 - high + ln2Low), n.fma(-high, x))
}

// expNearZero returns exp(r) for a reduced r.
func expNearZero(r value) value { return r.polynomial(r.format().exp).fma(r, 1).fma(r, 1) }

func exp(x value) value {
	n, r := reduce(x)
	return expNearZero(r).scale(n)
}

// decay returns exp(x) or exp2(x), bit for bit, for an x that is not positive.
// Such a result cannot overflow, so one power of two reaches all of it: the
// polynomial is made smaller by a fixed power, and 2ⁿ larger by the same. The
// exponent field of that is the low bits of the sum that rounds n.
func decay(op ir.Op, x value) value {
	f := x.format()
	lift := f.maxExponent/2 + 2 // which makes the shift even, so that ties round as without it
	shift := math.Ldexp(1.5, f.fraction) + float64(f.maxExponent+lift)
	var sum, r value
	if op == ir.OpExp {
		x = x.atLeast(-f.expLimit)
		sum = x.fma(math.Log2E, shift)
		r = remainder(x, sum.sub(shift))
	} else {
		x = x.atLeast(-f.exp2Limit)
		sum = x.add(shift)
		r = x.sub(sum.sub(shift)).mul(math.Ln2)
	}
	one, small := math.Ldexp(1, -lift), slices.Clone(f.exp)
	for i := range small {
		small[i] *= one
	}
	return r.polynomial(small).fma(r, one).fma(r, one).mul(sum.bits().apply(ir.OpShl, f.fraction).as(x.Type))
}

// expLong returns the exponential of a sum. Its low part may be anything if its high part is out of range.
func expLong(x long) value {
	n, r := reduce(x.hi)
	low := choose(x.hi.abs().lt(x.hi.format().expLimit), x.lo, 0)
	return expNearZero(r.add(low)).scale(n)
}

func exp2(x value) value {
	x = x.within(x.format().exp2Limit)
	n := x.nearest()
	return expNearZero(x.sub(n).mul(math.Ln2)).scale(n)
}

func expm1(x value) value {
	n, r := reduce(x)
	small := r.polynomial(x.format().exp).fma(r.mul(r), r)
	power := x.like(1).scale(n)
	// Past 2⁶⁰ the 1 is lost anyway, and the power alone might overflow.
	y := choose(n.gt(60), small.add(1).scale(n), power.fma(small, power.sub(1)))
	return choose(x.eq(0), x, y)
}

// halfExp returns exp(x)/2, which is finite for longer than exp(x).
func halfExp(x value) value {
	n, r := reduce(x)
	return expNearZero(r).scale(n.sub(1))
}

// negligible is where exp(-x) no longer shows beside exp(x) in f64.
const negligible = 20

func sinh(x value) value {
	a := x.abs()
	e := expm1(a)
	return copySign(choose(a.gt(negligible), halfExp(a), e.add(e.div(e.add(1))).mul(0.5)), x)
}

func cosh(x value) value {
	half := halfExp(x.abs())
	return half.add(half.into(0.25))
}

func tanhDouble(x value) value {
	e := expm1(x.abs().atMost(negligible).mul(2))
	return copySign(e.div(e.add(2)), x)
}

// Each limit is the least f32 at which its function, as computed, reaches 1.
// So the functions never pass 1, and are exactly 1 from there on.
const (
	tanhLimit = 8.045596
	erfLimit  = 3.6178215
)

func tanhSingle(x value) value { return oddRational(x.within(tanhLimit), tanh32Above, tanh32Below) }
func erfSingle(x value) value  { return oddRational(x.within(erfLimit), erf32Above, erf32Below) }

func oddRational(x value, above, below []float64) value {
	square := x.mul(x)
	return square.polynomial(above).mul(x).div(square.polynomial(below))
}

func erfNearZero(x value) value { return x.mul(x).polynomial(erf64).fma(x, x) }

// erfcTail returns erfc(x) for x >= 1/2.
func erfcTail(x value) value {
	x = x.atMost(28) // where it has underflowed
	scaled := x.sub(4).div(x.add(4)).polynomial(erfc64).add(1)
	return expLong(exactProduct(x, x.neg())).mul(scaled.div(x.fma(2, 1)))
}

func erfDouble(x value) value {
	return choose(x.abs().lt(1), erfNearZero(x), copySign(erfcTail(x.abs()).from(1), x))
}

func erfc(x value) value {
	tail := erfcTail(x.abs())
	return choose(x.abs().lt(0.5), erfNearZero(x).from(1), choose(x.lt(0), tail.from(2), tail))
}
