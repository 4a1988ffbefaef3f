package isel

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// floatFormula computes a primitive of f32 or f64 that is no single instruction.
func (s *selector) floatFormula(op ir.Op, args ...vec) vec {
	x := args[0]
	switch op {
	case ir.OpNeg:
		return s.op(x86.Vxor, x, s.signs(x))
	case ir.OpAbs:
		return s.op(x86.Vand, x, s.fill(x, 1<<(8*x.lane()-1)-1))
	case ir.OpFMA:
		return s.op(x86.Vfmadd, args[2], x, args[1])
	case ir.OpScale:
		return s.scale(x, args[1])
	case ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum:
		return s.floatExtremum(op, x, args[1])
	default:
		panic(s.lacks(op, x))
	}
}

// scale multiplies by two powers of two. The first product is exact.
func (s *selector) scale(x, n vec) vec {
	fraction, bias := 23.0, 127.0
	if x.Elem == ir.F64 {
		fraction, bias = 52, 1023
	}
	// Adding a number whose last bit is worth 1 leaves the sum of both exponent fields in the low bits.
	both := s.with(ir.OpAdd, n, math.Exp2(fraction)+2*bias).raw()
	half := s.with(ir.OpShrU, both, 1)
	for _, exponent := range []vec{half, s.apply(ir.OpSub, both, half)} {
		x = s.apply(ir.OpMul, x, s.with(ir.OpShl, exponent, fraction).as(x.Elem))
	}
	return x
}

// The immediates of vrange that order -0 before +0, and of vpternlog for c ? a&b : a|b.
const (
	rangeMin, rangeMax = 4, 5
	andIfElseOr        = 0xD4
)

// floatExtremum computes OpMax, OpMin, OpMaxNum and OpMinNum. The instructions
// vmax and vmin differ from them in giving their second operand whenever the
// two are equal or unordered.
func (s *selector) floatExtremum(op ir.Op, a, b vec) vec {
	greatest, propagates := op == ir.OpMax || op == ir.OpMaxNum, op == ir.OpMax || op == ir.OpMin
	pick, inRange := x86.Vmin, rangeMin
	if greatest {
		pick, inRange = x86.Vmax, rangeMax
	}
	if !math.IsNaN(a.number()) {
		a, b = b, a
	}
	c := b.number()
	beatsOtherZero := c == 0 && math.Signbit(c) != greatest
	switch {
	case math.IsNaN(c):
	case propagates && !beatsOtherZero:
		return s.op(pick, b, a)
	case !propagates && (c != 0 || beatsOtherZero):
		return s.op(pick, a, b)
	case op == ir.OpMax: // with +0, which -0 becomes when it is added
		return s.apply(ir.OpAdd, s.op(pick, b, a), b)
	}
	if !propagates {
		if s.isa == ir.AVX512 {
			return s.opImm(x86.Vrange, inRange, s.quiet(a), s.quiet(b))
		}
		// Where b is a number, vmax is wrong only in the sign of a zero.
		x, equal := s.choose(s.unordered(b, b), a, s.op(pick, a, b)), s.lanes(s.compare(ir.OpEq, a, b), a.lane())
		if greatest {
			return s.op(x86.Vandn, s.op(x86.Vandn, a, equal), x)
		}
		return s.op(x86.Vor, x, s.op(x86.Vand, a, equal))
	}
	// The two orders agree but for zeros and NaN, and a NaN stays one when bits are set in it.
	one, other := s.op(pick, a, b), s.op(pick, b, a)
	switch {
	case !greatest:
		return s.op(x86.Vor, one, other)
	case s.isa == ir.AVX512: // over the later one, which can have an accumulator's register
		return s.opImm(x86.Vpternlog, andIfElseOr, other, one, s.signs(a))
	}
	// Subtracting what differs turns -0 into +0, and changes nothing else.
	difference := s.op(x86.Vxor, one, other)
	return s.apply(ir.OpSub, s.op(x86.Vor, one, other), difference)
}

// quieting are some ops whose result is never a signalling NaN.
var quieting = slices.Concat(x86.Vadd[:], x86.Vsub[:], x86.Vmul[:], x86.Vdiv[:], x86.Vfmadd[:], x86.Vrange[:])

// quiet returns x without signalling NaNs, which vrange would let win.
func (s *selector) quiet(x vec) vec {
	if slices.Contains(quieting, x.reg.Op) || !math.IsNaN(x.number()) {
		return x
	}
	return s.with(ir.OpMul, x, 1)
}

// narrowFloat computes a primitive of f16 or bf16. An f32 has over twice their
// digits, so rounding to it first changes no sum, product, quotient or root.
func (s *selector) narrowFloat(op ir.Op, args ...vec) vec {
	elem := args[0].Elem
	switch {
	case op == ir.OpFMA:
		return s.widely(s.narrowFMA, args...)
	case op.Info().Rounds:
		return s.round(s.apply(op, asHeld(args)...), elem)
	default:
		return s.apply(op, asHeld(args)...).as(elem)
	}
}

// narrowFMA works in f64, where the product is exact, and finds what the sum loses as Knuth does.
func (s *selector) narrowFMA(x []vec) vec {
	wide := func(x vec) vec { return s.convert(x, ir.F64, false) }
	minus := func(a, b vec) vec { return s.apply(ir.OpSub, a, b) }
	product, addend := s.apply(ir.OpMul, wide(x[0]), wide(x[1])), wide(x[2])
	total := s.apply(ir.OpAdd, product, addend)
	share := minus(total, product)
	lost := s.apply(ir.OpAdd, minus(product, minus(total, share)), minus(addend, share))
	return s.convert(s.toOdd(total, total, lost), x[0].Elem, false)
}

// toOdd takes a number rounded to nearest, the same as an f64, and what the
// rounding lost. It returns the number rounded towards zero, with its last bit
// set if that is inexact. Rounding this again, to fewer digits, is as good as rounding once.
func (s *selector) toOdd(nearest, wide, lost vec) vec {
	inexact := s.compare(ir.OpLt, s.like(lost, 0), s.apply(ir.OpAbs, lost))
	overshot := s.with(ir.OpLt, s.apply(ir.OpMul, wide, lost), 0)
	bits := s.apply(ir.OpAdd, nearest.raw(), s.lanes(overshot, nearest.lane()))
	return s.choose(inexact, s.with(ir.OpOr, bits, 1), bits).as(nearest.Elem)
}

// round returns an f32 rounded to f16 or bf16.
func (s *selector) round(x vec, to ir.DType) vec {
	if to == ir.F16 {
		return s.unpack(s.pack(x.as(to)), x.as(to).Type)
	}
	bits := x.raw()
	odd := s.with(ir.OpAnd, s.with(ir.OpShrU, bits, 16), 1)
	up := s.apply(ir.OpAdd, s.with(ir.OpAdd, bits, 0x7fff), odd)
	rounded := s.with(ir.OpAnd, up, -1<<16).as(ir.F32)
	return s.choose(s.unordered(x, x), s.like(x, math.NaN()), rounded).as(to)
}
