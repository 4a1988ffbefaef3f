package elementary

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// To reduce an angle of any size, x is multiplied by 1/2π in long arithmetic
// and the whole turns are dropped (the method of Payne and Hanek). Both are
// written in digits of 24 bits, so each column of the product is an exact f64,
// and so is its distance from a whole number. The columns are summed twice:
// roughly, to find the quadrant; and then starting from minus that quadrant,
// so that whatever cancels does so exactly.

const (
	digitBits    = 24
	singleDigits = 8 // of 1/2π: enough for the largest f32, and the one closest to a multiple of π/2
	doubleDigits = 9 // the same for f64, once the digits that give only whole turns are skipped
)

// digitsFor returns the digits of 1/2π that matter to x, and x scaled to go with them.
func digitsFor(x value) (scaled value, digits []value) {
	for _, digit := range turnsPerRadian {
		digits = append(digits, x.like(digit))
	}
	for skip := 32; skip > 0; skip /= 2 {
		large := x.abs().ge(math.Ldexp(1, 52+digitBits*skip))
		x = choose(large, x.mul(math.Ldexp(1, -digitBits*skip)), x)
		for i := range min(doubleDigits+skip-1, len(digits)-skip) {
			digits[i] = choose(large, digits[i+skip], digits[i])
		}
	}
	return x, digits[:doubleDigits]
}

// columns returns f64s whose sum is x/2π, less whole turns.
func columns(x value) []value {
	var pieces, digits []value
	if x.Type == ir.F32 {
		pieces = []value{x.convert(ir.F64)}
		for _, digit := range turnsPerRadian[:singleDigits] {
			digits = append(digits, pieces[0].like(digit))
		}
	} else {
		x, digits = digitsFor(x)
		leading := func(bits int) value { return x.bits().and(-1 << (53 - bits)).as(ir.F64) }
		first, second := leading(digitBits), leading(2*digitBits)
		pieces = []value{first, second.sub(first), x.sub(second)}
	}
	for i := range digits {
		digits[i] = digits[i].mul(math.Ldexp(1, -digitBits*(i+1)))
	}
	sums := make([]value, len(digits))
	for j, digit := range digits {
		sum := pieces[0].mul(digit)
		for i := 1; i < len(pieces) && i <= j; i++ {
			sum = pieces[i].fma(digits[j-i], sum)
		}
		sums[j] = sum.sub(sum.nearest())
	}
	return sums
}

// quadrant returns f64s k and r with x = k π/2 + r modulo 2π, k whole and |r| <= π/4.
func quadrant(x value) (k, r value) {
	parts := columns(x)
	rough := parts[0]
	for _, part := range parts[1:] {
		rough = rough.add(part)
	}
	k = rough.mul(4).nearest()
	turns := long{k.mul(-0.25), k.like(0)}
	for _, part := range parts {
		sum := exactSum(turns.hi, part)
		turns = long{sum.hi, turns.lo.add(sum.lo)}
	}
	r = turns.hi.mul(2 * math.Pi)
	if x.Type == ir.F64 {
		r = turns.times(k.longConstant(2*math.Pi, 2*piLow)).rounded()
	}
	x = x.convert(ir.F64)
	small := x.abs().lt(math.Pi / 4)
	return choose(small, 0, k), choose(small, x, r)
}

// singleTerms is how many coefficients of the sine and the cosine matter in f32.
const singleTerms = 4

// SmallAngle is the largest magnitude that [ExpandSmall] takes.
const SmallAngle = 1 << 12

// ExpandSmall returns a much shorter expansion of op(x) as an f32, or nil if there is none. It is within
// 3 ulps, provided that x is at most [SmallAngle]. That may be an f64, and is then not rounded first.
func ExpandSmall(op ir.Op, x *ir.Expr) *ir.Expr {
	if op != ir.OpSin && op != ir.OpCos || x.Type != ir.F32 && x.Type != ir.F64 {
		return nil
	}
	// Cody and Waite: π/2 is taken away in three parts, of which the first leaves an exact difference.
	r := value{x}
	k, high, low := r.mul(2/math.Pi).nearest(), math.Pi/2, piLow/2
	for range 3 {
		part := x.Type.Float(x.Type.FromFloat(high + low))
		r, high = k.fma(-part, r), high-part
		high, low = high+low, low-(high+low-high)
	}
	if op == ir.OpCos {
		k = k.add(1)
	}
	return sinAt(k.convert(ir.F32), r.convert(ir.F32)).Expr
}

// sinAt returns sin(k π/2 + r).
func sinAt(k, r value) value {
	square, sines, cosines := r.mul(r), sin64, cos64
	if r.Type == ir.F32 {
		sines, cosines = sines[:singleTerms], cosines[:singleTerms]
	}
	sine := square.polynomial(sines).fma(square.mul(r), r)
	cosine := square.polynomial(cosines).fma(square, 1)
	turn := k.mul(0.25)
	turn = turn.sub(turn.floor())
	y := choose(turn.eq(0).or(turn.eq(0.5)), sine, cosine)
	return choose(turn.ge(0.5), y.neg(), y)
}

func sin(x value) value { return choose(x.eq(0), x, sinAt(quadrant(x)).convert(x.Type)) }

func cos(x value) value {
	k, r := quadrant(x)
	return sinAt(k.add(1), r).convert(x.Type)
}

func tan(x value) value {
	k, r := quadrant(x)
	return choose(x.eq(0), x, sinAt(k, r).div(sinAt(k.add(1), r)).convert(x.Type))
}

// atan2 finds the angle in the first octant, and reflects it.
func atan2(y, x value) value {
	a, b := y.abs(), x.abs()
	steep := a.gt(b)
	t := choose(steep, b, a).div(choose(steep, a, b))
	t = choose(a.eq(b), choose(a.eq(0), a, 1), t) // two zeros or two infinities
	square := t.mul(t)
	angle := square.polynomial(atan64).fma(square.mul(t), t)
	angle = choose(steep, angle.from(piLow/2).add(math.Pi/2), angle)
	return copySign(choose(x.signed(), angle.from(piLow).add(math.Pi), angle), y)
}

func atan(x value) value { return atan2(x, x.like(1)) }
func asin(x value) value { return atan2(x, otherLeg(x)) }
func acos(x value) value { return atan2(otherLeg(x), x) }

// otherLeg returns √(1 - x²).
func otherLeg(x value) value { return x.neg().fma(x, 1).sqrt() }
