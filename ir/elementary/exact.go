package elementary

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// The composites of this file have exact results.

func copySign(x, sign value) value {
	bit := sign.bits().and(-1 << (x.Type.Bits() - 1))
	return x.abs().bits().or(bit).as(x.Type)
}

func round(x value) value {
	whole := x.apply(ir.OpTrunc)
	return choose(x.sub(whole).abs().ge(0.5), whole.add(copySign(x.like(1), x)), whole)
}

// fmod is long division. It takes away multiples of y 2ᵏ for ever smaller k, in
// steps short enough that each quotient is a whole float and each remainder exact.
func fmod(x, y value) value {
	f := x.format()
	step := f.fraction - 2
	divisors := []value{y.abs()}
	for reach := step; reach < 2*f.maxExponent+f.fraction; reach += step {
		last := divisors[len(divisors)-1]
		next := last.mul(math.Ldexp(1, step))
		divisors = append(divisors, choose(next.lt(inf), next, last))
	}
	r := x.abs()
	for i := len(divisors) - 1; i >= 0; i-- {
		r = r.div(divisors[i]).nearest().neg().fma(divisors[i], r)
	}
	r = choose(r.lt(0), r.add(y.abs()), r)
	return choose(x.abs().lt(y.abs()), x, copySign(r, x))
}

func rem(x, y value) value  { return x.sub(x.div(y).mul(y)) }
func remU(x, y value) value { return x.sub(x.apply(ir.OpDivU, y).mul(y)) }

func floorDiv(x, y value) value {
	q := x.div(y)
	return choose(rem(x, y).eq(0).or(x.xor(y).ge(0)), q, q.sub(1))
}

func ceilDiv(x, y value) value {
	q := x.div(y)
	return choose(rem(x, y).eq(0).or(x.xor(y).lt(0)), q, q.add(1))
}

func ceilDivU(x, y value) value {
	q := x.apply(ir.OpDivU, y)
	return choose(remU(x, y).eq(0), q, q.add(1))
}

// ones adds neighbouring counts in fields of doubling width.
func ones(x value) value {
	for width := 1; width < x.Type.Bits(); width *= 2 {
		low := int(math.MaxUint64 / (uint64(1)<<width + 1)) // the low half of each field
		x = x.and(low).add(x.shrU(width).and(low))
	}
	return x
}

func leadingZeros(x value) value {
	for width := 1; width < x.Type.Bits(); width *= 2 {
		x = x.or(x.shrU(width))
	}
	return ones(x.not())
}

func trailingZeros(x value) value { return ones(x.not().and(x.sub(1))) }
