// Package scalar is the meaning of each primitive, on zero-extended bits.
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
	case op == ir.OpDotBF16:
		f = func(a, b, c uint64) uint64 { return flushingFMA(a<<16, b<<16, flushingFMA(a&^0xffff, b&^0xffff, c)) }
	case op == ir.OpDotI16:
		f = func(a, b, c uint64) uint64 {
			return ir.I32.FromInt(ir.I16.Int(a>>16)*ir.I16.Int(b>>16) + ir.I16.Int(a)*ir.I16.Int(b) + int64(c))
		}
	case op == ir.OpBitcast:
		f = func(a, _, _ uint64) uint64 { return a }
	case op == ir.OpConvert || op == ir.OpConvertU:
		f = conversion(result, operand, op == ir.OpConvert)
	case operand.IsFloat():
		f = floatPrimitive(op, operand)
	default:
		f = integerPrimitive(op, operand)
	}
	if f == nil {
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

var floatArithmetic = map[ir.Op]func(x, y float64) float64{
	ir.OpAdd:       func(x, y float64) float64 { return x + y },
	ir.OpSub:       func(x, y float64) float64 { return x - y },
	ir.OpMul:       func(x, y float64) float64 { return x * y },
	ir.OpDiv:       func(x, y float64) float64 { return x / y },
	ir.OpSqrt:      func(x, _ float64) float64 { return math.Sqrt(x) },
	ir.OpMax:       func(x, y float64) float64 { return max(x, y) },
	ir.OpMin:       func(x, y float64) float64 { return min(x, y) },
	ir.OpMaxNum:    func(x, y float64) float64 { return max(numberOr(x, y), numberOr(y, x)) },
	ir.OpMinNum:    func(x, y float64) float64 { return min(numberOr(x, y), numberOr(y, x)) },
	ir.OpFloor:     func(x, _ float64) float64 { return math.Floor(x) },
	ir.OpCeil:      func(x, _ float64) float64 { return math.Ceil(x) },
	ir.OpTrunc:     func(x, _ float64) float64 { return math.Trunc(x) },
	ir.OpRoundEven: func(x, _ float64) float64 { return math.RoundToEven(x) },
	ir.OpScale:     func(x, n float64) float64 { return math.Ldexp(x, int(max(-4096, min(numberOr(n, 0), 4096)))) },
}

func numberOr(x, otherwise float64) float64 {
	if math.IsNaN(x) {
		return otherwise
	}
	return x
}

func floatPrimitive(op ir.Op, t ir.DType) Func {
	if f, ok := floatArithmetic[op]; ok {
		return func(a, b, _ uint64) uint64 { return t.FromFloat(f(t.Float(a), t.Float(b))) }
	}
	sign := uint64(1) << (t.Bits() - 1)
	switch op {
	case ir.OpNeg:
		return func(a, _, _ uint64) uint64 { return a ^ sign }
	case ir.OpAbs:
		return func(a, _, _ uint64) uint64 { return a &^ sign }
	case ir.OpEq:
		return func(a, b, _ uint64) uint64 { return Truth(t.Float(a) == t.Float(b)) }
	case ir.OpLt:
		return func(a, b, _ uint64) uint64 { return Truth(t.Float(a) < t.Float(b)) }
	case ir.OpLe:
		return func(a, b, _ uint64) uint64 { return Truth(t.Float(a) <= t.Float(b)) }
	case ir.OpFMA:
		if t == ir.F64 {
			return func(a, b, c uint64) uint64 { return t.FromFloat(math.FMA(t.Float(a), t.Float(b), t.Float(c))) }
		}
		// The product of two narrower floats is exact.
		return func(a, b, c uint64) uint64 { return t.FromFloat(SumToOdd(t.Float(a)*t.Float(b), t.Float(c))) }
	default:
		return nil
	}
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
func flushingFMA(a, b, c uint64) uint64 {
	flush := func(x float64) float64 {
		if math.Abs(x) < 0x1p-126-0x1p-151 {
			return math.Copysign(0, x)
		}
		return x
	}
	operand := func(bits uint64) float64 { return flush(float64(math.Float32frombits(uint32(bits)))) }
	return ir.F32.FromFloat(flush(SumToOdd(operand(a)*operand(b), operand(c))))
}

func integerPrimitive(op ir.Op, t ir.DType) Func {
	all := t.FromInt(-1)
	switch op {
	case ir.OpAdd:
		return func(a, b, _ uint64) uint64 { return (a + b) & all }
	case ir.OpSub:
		return func(a, b, _ uint64) uint64 { return (a - b) & all }
	case ir.OpMul:
		return func(a, b, _ uint64) uint64 { return a * b & all }
	case ir.OpFMA:
		return func(a, b, c uint64) uint64 { return (a*b + c) & all }
	case ir.OpDiv:
		return func(a, b, _ uint64) uint64 { return Select(Truth(b == 0), 0, t.FromInt(t.Int(a)/t.Int(max(b, 1)))) }
	case ir.OpDivU:
		return func(a, b, _ uint64) uint64 { return Select(Truth(b == 0), 0, a/max(b, 1)) }
	case ir.OpNeg:
		return func(a, _, _ uint64) uint64 { return -a & all }
	case ir.OpAbs:
		return func(a, _, _ uint64) uint64 { return t.FromInt(max(t.Int(a), -t.Int(a))) }
	case ir.OpMax:
		return func(a, b, _ uint64) uint64 { return t.FromInt(max(t.Int(a), t.Int(b))) }
	case ir.OpMin:
		return func(a, b, _ uint64) uint64 { return t.FromInt(min(t.Int(a), t.Int(b))) }
	case ir.OpMaxU:
		return func(a, b, _ uint64) uint64 { return max(a, b) }
	case ir.OpMinU:
		return func(a, b, _ uint64) uint64 { return min(a, b) }
	case ir.OpAnd:
		return func(a, b, _ uint64) uint64 { return a & b }
	case ir.OpOr:
		return func(a, b, _ uint64) uint64 { return a | b }
	case ir.OpXor:
		return func(a, b, _ uint64) uint64 { return a ^ b }
	case ir.OpNot:
		return func(a, _, _ uint64) uint64 { return a ^ all }
	case ir.OpShl:
		return func(a, b, _ uint64) uint64 { return a << b & all }
	case ir.OpShr:
		return func(a, b, _ uint64) uint64 { return t.FromInt(t.Int(a) >> b) }
	case ir.OpShrU:
		return func(a, b, _ uint64) uint64 { return a >> b }
	case ir.OpEq:
		return func(a, b, _ uint64) uint64 { return Truth(a == b) }
	case ir.OpLt:
		return func(a, b, _ uint64) uint64 { return Truth(t.Int(a) < t.Int(b)) }
	case ir.OpLe:
		return func(a, b, _ uint64) uint64 { return Truth(t.Int(a) <= t.Int(b)) }
	case ir.OpLtU:
		return func(a, b, _ uint64) uint64 { return Truth(a < b) }
	case ir.OpLeU:
		return func(a, b, _ uint64) uint64 { return Truth(a <= b) }
	default:
		return nil
	}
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
