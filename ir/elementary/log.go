package elementary

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// decompose returns n and f with x = 2ⁿ (1+f) and 1+f between √½ and √2, for a positive finite x.
func decompose(x value) (n, f value) {
	form := x.format()
	// A subnormal is scaled up, and the exponent field is lowered again, below zero.
	raised := x.mul(math.Ldexp(1, form.fraction)).bits().sub(form.fraction << form.fraction)
	bits := choose(x.lt(math.Ldexp(1, 1-form.maxExponent)), raised, x.bits())
	exponent := bits.sub(x.like(math.Sqrt2/2).bits()).apply(ir.OpShr, form.fraction)
	return exponent.convert(x.Type), bits.sub(exponent.apply(ir.OpShl, form.fraction)).as(x.Type).sub(1)
}

// logNearOne returns log(1+f) for an f from decompose.
func logNearOne(f value) value {
	if f.Type == ir.F32 {
		return f.polynomial(log32).fma(f.mul(f), f)
	}
	// With s = f/(2+f) it is 2 atanh(s), and 2s = f - sf.
	s := f.div(f.add(2))
	square := s.mul(s)
	return square.polynomial(log64).fma(square, f.neg()).fma(s, f)
}

// withLogEdges returns y where x is positive and finite, and elsewhere what every logarithm of x is.
func withLogEdges(x, y value) value {
	return choose(x.gt(0), choose(x.lt(inf), y, x), choose(x.eq(0), x.like(-inf), math.NaN()))
}

func log(x value) value {
	n, f := decompose(x)
	return withLogEdges(x, n.fma(math.Ln2, logNearOne(f)))
}

func log2(x value) value {
	n, f := decompose(x)
	return withLogEdges(x, logNearOne(f).fma(math.Log2E, n))
}

// log10 is exact at powers of ten.
func log10(x value) value {
	return withLogEdges(x, logLong(x).times(x.longConstant(math.Log10E, log10ELow)).rounded())
}

func log1p(x value) value {
	u := x.add(1)
	n, f := decompose(u)
	lost := x.sub(u.sub(1)).div(u) // what rounding u did to its logarithm
	return choose(u.eq(1), x, withLogEdges(u, n.fma(math.Ln2, logNearOne(f).add(lost))))
}

// logLong returns the logarithm of a positive finite f64 to about 64 bits.
func logLong(x value) long {
	const twoThirdsLow = 2.0/3 - 0x1.5555555555555p-1
	n, f := decompose(x)
	divisor := exactSum(x.like(2), f)
	s := long{hi: f.div(divisor.hi)}
	minus := s.hi.neg()
	s.lo = minus.fma(divisor.lo, minus.fma(divisor.hi, f)).div(divisor.hi)

	square := s.times(s)
	series := exactSum(x.like(2.0/3), square.hi.polynomial(longLog64).mul(square.hi))
	series.lo = series.lo.add(twoThirdsLow)
	fraction := long{s.hi.mul(2), s.lo.mul(2)}.plus(square.times(s).times(series))

	whole := exactProduct(n, x.like(math.Ln2))
	whole.lo = n.fma(ln2Low, whole.lo)
	return whole.plus(fraction)
}

// inverseHyperbolic returns log1p(near), or log(2x) where x is so large that they agree.
func inverseHyperbolic(x, near value) value {
	large := x.gt(0x1p28)
	return log1p(choose(large, x.sub(1), near)).add(choose(large, x.like(math.Ln2), 0))
}

func asinh(x value) value {
	a := x.abs()
	return copySign(inverseHyperbolic(a, a.div(a.fma(a, 1).sqrt().add(1)).fma(a, a)), x)
}

func acosh(x value) value {
	t := x.sub(1)
	return choose(x.lt(1), math.NaN(), inverseHyperbolic(x, t.fma(t, t.mul(2)).sqrt().add(t)))
}

func atanh(x value) value {
	a := x.abs()
	return copySign(log1p(a.mul(2).div(a.from(1))).mul(0.5), x)
}
