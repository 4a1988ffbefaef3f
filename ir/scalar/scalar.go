// Package scalar computes each primitive on zero-extended bits, as its row in the table of ops says.
//
// Floats of every width are computed in float64 and then rounded to their own
// type. For + - * / and the square root that equals one rounding, because
// float64 has over twice their digits. Where it would not (FMA, and wide
// integers to narrow floats), the float64 is rounded to odd.
package scalar

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/lawloom/lawloom/ir"
)

// A Func is a primitive of fixed types. It ignores the operands it does not have.
type Func func(a, b, c uint64) uint64

// Of returns a primitive for these types of its result and its first operand.
func Of(op ir.Op, result, operand ir.DType) Func {
	var f Func
	switch {
	case op == ir.OpSelect:
		f = Select
	case op.IsDot():
		f = dot(op.Info().Dot)
	case op == ir.OpBitcast:
		f = func(a, _, _ uint64) uint64 { return a }
	case op == ir.OpConvert || op == ir.OpConvertU:
		f = conversion(result, operand, op == ir.OpConvert)
	case operand.IsFloat():
		f = floatPrimitive(op, result, operand)
	default:
		f = integerPrimitive(op, result, operand)
	}
	if f == nil || !op.IsPrimitive() {
		panic(fmt.Sprintf("scalar: %s is not a primitive of %s", op, operand))
	}
	return f
}

// Select is the primitive ir.OpSelect.
func Select(condition, yes, no uint64) uint64 { return no ^ (yes^no)&-condition }

// Truth returns the bits of an I1.
func Truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func floatPrimitive(op ir.Op, result, t ir.DType) Func {
	switch f, sign := op.Info().Float, uint64(1)<<(t.Bits()-1); {
	case op == ir.OpNeg: // this and the next leave a NaN's other bits alone
		return func(a, _, _ uint64) uint64 { return a ^ sign }
	case op == ir.OpAbs:
		return func(a, _, _ uint64) uint64 { return a &^ sign }
	case op == ir.OpFMA && t == ir.F64:
		return func(a, b, c uint64) uint64 { return t.FromFloat(math.FMA(t.Float(a), t.Float(b), t.Float(c))) }
	case op == ir.OpFMA: // the product of two narrower floats is exact
		return func(a, b, c uint64) uint64 { return t.FromFloat(SumToOdd(t.Float(a)*t.Float(b), t.Float(c))) }
	case f != nil:
		return func(a, b, _ uint64) uint64 { return result.FromFloat(f(t.Float(a), t.Float(b))) }
	}
	return nil
}

// SumToOdd returns x + y, with its last bit set if it is not exact. Rounding
// that to a narrower type is the same as rounding the exact sum.
func SumToOdd(x, y float64) float64 {
	sum := x + y
	part := sum - x
	lost := (x - (sum - part)) + (y - part)
	if math.Float64bits(sum)&1 == 1 || lost == 0 || math.IsNaN(lost) {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
}

// flushingFMA is an FMA of F32 without subnormal numbers. As on x86, a result is
// subnormal if it still is after rounding to 24 bits with no limit on the exponent.
func flushingFMA(a, b, c float64) uint64 {
	flush := func(x float64) float64 {
		if math.Abs(x) < 0x1p-126-0x1p-151 {
			return math.Copysign(0, x)
		}
		return x
	}
	return ir.F32.FromFloat(flush(SumToOdd(flush(a)*flush(b), flush(c))))
}

func dot(d *ir.Dot) Func {
	width := d.Elem.Bits()
	element := func(side int, word uint64, at int) int64 {
		if d.Unsigned[side] {
			return int64(d.Elem.FromInt(int64(word >> at)))
		}
		return d.Elem.Int(word >> at)
	}
	return func(a, b, sum uint64) uint64 {
		for at := 32 - width; at >= 0; at -= width {
			if x, y := element(0, a, at), element(1, b, at); d.Elem.IsFloat() {
				sum = flushingFMA(d.Elem.Float(uint64(x)), d.Elem.Float(uint64(y)), d.Sum.Float(sum))
			} else {
				sum = d.Sum.FromInt(int64(sum) + x*y)
			}
		}
		return sum
	}
}

func integerPrimitive(op ir.Op, result, t ir.DType) Func {
	all, spare := result.FromInt(-1), uint(64-t.Bits())%64
	switch signed, unsigned := op.Info().Signed, op.Info().Unsigned; {
	case op == ir.OpFMA:
		return func(a, b, c uint64) uint64 { return (a*b + c) & all }
	case signed != nil:
		return func(a, b, _ uint64) uint64 {
			return uint64(signed(int64(a<<spare)>>spare, int64(b<<spare)>>spare)) & all
		}
	case unsigned != nil:
		return func(a, b, _ uint64) uint64 { return unsigned(a, b) & all }
	}
	return nil
}

func conversion(to, from ir.DType, signed bool) Func {
	switch {
	case from.IsFloat() && to.IsFloat():
		return func(a, _, _ uint64) uint64 { return to.FromFloat(from.Float(a)) }
	case from.IsFloat():
		return func(a, _, _ uint64) uint64 { return to.FromInt(truncate(from.Float(a))) }
	case to.IsFloat():
		return func(a, _, _ uint64) uint64 {
			if n := from.Int(a); signed && n < 0 {
				return to.FromFloat(-widen(uint64(-n), to))
			}
			return to.FromFloat(widen(a, to))
		}
	case signed:
		return func(a, _, _ uint64) uint64 { return to.FromInt(from.Int(a)) }
	default:
		return func(a, _, _ uint64) uint64 { return to.FromInt(int64(a)) }
	}
}

// truncate returns the whole part of x modulo 2^64, or 0 if no 64-bit integer
// holds it. Go leaves that case to the platform.
func truncate(x float64) int64 {
	switch {
	case -0x1p63 <= x && x < 0x1p63:
		return int64(x)
	case 0 < x && x < 0x1p64:
		return int64(uint64(x))
	}
	return 0
}

// widen returns a float64 that rounds to type t as n does.
func widen(n uint64, t ir.DType) float64 {
	if extra := bits.Len64(n) - 53; extra > 0 && t != ir.F64 {
		n = (n>>extra | Truth(n<<(64-extra) != 0)) << extra
	}
	return float64(n)
}

// Divides reports whether e is an integer division, which fails on a zero divisor.
func Divides(e *ir.Expr) bool { return e.Op == ir.OpDivU || e.Op == ir.OpDiv && !e.Type.IsFloat() }
