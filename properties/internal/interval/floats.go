package interval

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// monotone applies a function that only rises, or only falls, over a domain.
func monotone(f func(x, _ float64) float64, domain *ir.Interval, x Range) Range {
	lo, hi := x.Lo, x.Hi
	if domain != nil {
		lo, hi = max(lo, domain.Lo), min(hi, domain.Hi)
	}
	if lo > hi {
		return nothing
	}
	r := Point(f(lo, 0))
	if hi > lo {
		r = r.union(Point(f(hi, 0)))
	}
	r.Partial = r.Partial || lo > x.Lo || hi < x.Hi
	return r
}

// continuous applies a function of floats, with no allowance for rounding.
func continuous(op ir.Op, x, y, z Range) Range {
	switch {
	case (op == ir.OpMaxNum || op == ir.OpMinNum) && (x.Partial || y.Partial):
		return x.union(y)
	case x.IsEmpty() || y.IsEmpty() || op == ir.OpFMA && z.IsEmpty():
		return nothing
	}
	r := defined(op, x, y, z)
	r.Partial = r.Partial || x.Partial || y.Partial || op == ir.OpFMA && z.Partial
	return r
}

func defined(op ir.Op, x, y, z Range) Range {
	switch op {
	case ir.OpAdd:
		return span(x.Lo+y.Lo, x.Hi+y.Hi)
	case ir.OpSub:
		return span(x.Lo-y.Hi, x.Hi-y.Lo)
	case ir.OpNeg:
		return Range{Lo: -x.Hi, Hi: -x.Lo}
	case ir.OpAbs:
		return abs(x)
	case ir.OpMul:
		return corners(times, x, y)
	case ir.OpFMA:
		lo := corners(func(a, b float64) float64 { return math.FMA(a, b, z.Lo) }, x, y)
		return lo.union(corners(func(a, b float64) float64 { return math.FMA(a, b, z.Hi) }, x, y))
	case ir.OpDiv:
		return quotient(x, y)
	case ir.OpMax, ir.OpMaxNum:
		return Range{Lo: max(x.Lo, y.Lo), Hi: max(x.Hi, y.Hi)}
	case ir.OpMin, ir.OpMinNum:
		return Range{Lo: min(x.Lo, y.Lo), Hi: min(x.Hi, y.Hi)}
	case ir.OpCopySign:
		return signed(abs(x), y)
	case ir.OpRem:
		return remainder(x, y)
	case ir.OpPow, ir.OpPowI:
		return power(x, y)
	case ir.OpCosh:
		return monotone(op.Info().Float, nil, abs(x))
	case ir.OpSin:
		return wave(math.Sin, x, math.Pi/2)
	case ir.OpCos:
		return wave(math.Cos, x, 0)
	case ir.OpTan:
		if reaches(x, math.Pi/2, math.Pi) {
			return everything
		}
		return span(math.Tan(x.Lo), math.Tan(x.Hi))
	case ir.OpAtan2:
		if x.holds(0) && y.Lo <= 0 {
			return Range{Lo: -math.Pi, Hi: math.Pi}
		}
		return corners(math.Atan2, x, y)
	default:
		if op == ir.OpRsqrt && x.holds(0) { // which may have either sign
			return everything
		}
		if row := op.Info(); row.Monotone {
			return monotone(row.Float, row.Domain, x)
		}
		return everything
	}
}

// span returns the range between two values. NaN is what opposite infinities give.
func span(a, b float64) Range {
	if math.IsNaN(a) || math.IsNaN(b) {
		return everything
	}
	return Range{Lo: min(a, b), Hi: max(a, b)}
}

// corners applies a function that is monotone in each operand when the other is fixed.
func corners(f func(a, b float64) float64, x, y Range) Range {
	if x.Lo == x.Hi && y.Lo == y.Hi {
		v := f(x.Lo, y.Lo)
		return span(v, v)
	}
	return span(f(x.Lo, y.Lo), f(x.Lo, y.Hi)).union(span(f(x.Hi, y.Lo), f(x.Hi, y.Hi)))
}

func times(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a * b
}

func abs(x Range) Range { return Range{Lo: max(x.Lo, -x.Hi, 0), Hi: x.Magnitude()} }

// signed gives a size the signs of another range.
func signed(size, like Range) Range {
	switch {
	case like.Lo > 0:
		return size
	case like.Hi < 0:
		return Range{Lo: -size.Hi, Hi: -size.Lo}
	}
	return Range{Lo: -size.Hi, Hi: size.Hi}
}

func quotient(x, y Range) Range {
	if y.holds(0) {
		return everything
	}
	return corners(func(a, b float64) float64 { return a / b }, x, y)
}

func remainder(x, y Range) Range {
	size := abs(y)
	// Within one period of a fixed divisor, it rises with the dividend.
	if lo, hi := math.Mod(x.Lo, size.Lo), math.Mod(x.Hi, size.Lo); size.Lo == size.Hi && x.Hi-x.Lo < size.Lo/2 && lo <= hi {
		return Range{Lo: lo, Hi: hi}
	}
	return Range{max(min(x.Lo, 0), -size.Hi), min(max(x.Hi, 0), size.Hi), size.Lo == 0 || x.Magnitude() == inf}
}

func power(x, y Range) Range {
	whole := y.Lo == y.Hi && y.Lo == math.Trunc(y.Lo)
	switch {
	case x.Lo > 0:
		return corners(math.Pow, x, y)
	case whole && math.Mod(y.Lo, 2) == 0:
		return corners(math.Pow, abs(x), y)
	case whole && (y.Lo > 0 || x.Hi < 0):
		return corners(math.Pow, x, y)
	case x.Lo < 0 && math.Ceil(y.Lo) <= y.Hi, x.Lo == 0 && y.Lo < 0:
		return everything
	case x.Hi < 0:
		return nothing
	}
	r := corners(math.Pow, Range{Hi: x.Hi}, y)
	r.Partial = r.Partial || x.Lo < 0
	return r
}

// wave applies a sine that has a crest at some phase.
func wave(f func(float64) float64, x Range, crest float64) Range {
	if x.Magnitude() == inf {
		return Range{-1, 1, true}
	}
	r := span(f(x.Lo), f(x.Hi))
	if reaches(x, crest, 2*math.Pi) {
		r.Hi = 1
	}
	if reaches(x, crest+math.Pi, 2*math.Pi) {
		r.Lo = -1
	}
	return r
}

// reaches reports whether a range that is no point may hold a phase, after some number of periods.
func reaches(x Range, phase, period float64) bool {
	doubt := (x.Magnitude() + period) * 0x1p-50 // eight roundoffs, for the operations below and for π
	return x.Lo < x.Hi && math.Ceil((x.Lo-phase-doubt)/period) <= math.Floor((x.Hi-phase+doubt)/period)
}
