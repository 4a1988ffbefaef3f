package build

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// A Minifloat is a float of at most 8 bits, which a graph holds as its bits in an I8.
type Minifloat struct {
	Exponent, Fraction int // their widths
	Bias               int
	Specials           Specials
}

// Specials says which codes of a [Minifloat] are no finite number.
type Specials uint8

// The ways to spend them.
const (
	AsIEEE         Specials = iota // those of the largest exponent
	NaNAtTop                       // the largest magnitude is NaN
	NaNAtMinusZero                 // and there is one zero
	OnlyFinite                     // none: what is too large saturates
)

// Bits returns the width of a value.
func (m Minifloat) Bits() int { return 1 + m.Exponent + m.Fraction }

func (m Minifloat) sign() int { return 1 << (m.Exponent + m.Fraction) }

// largest returns the code of the largest finite number.
func (m Minifloat) largest() int {
	switch m.Specials {
	case AsIEEE:
		return m.sign() - 1<<m.Fraction - 1
	case NaNAtTop:
		return m.sign() - 2
	default:
		return m.sign() - 1
	}
}

// layout returns the integer type of a float's width, the width of its fraction, and its bias.
func layout(t ir.DType) (bits ir.DType, fraction, bias int) {
	if t == ir.F64 {
		return ir.I64, 52, 1023
	}
	return ir.I32, 23, 127
}

// Decode returns the F32 that an I8 stands for.
func (m Minifloat) Decode(code *ir.Expr) *ir.Expr {
	t, fraction, bias := layout(ir.F32)
	number := func(n int) *ir.Expr { return ir.Const(t, uint64(n)) }
	wide := ir.Cast(ir.OpConvertU, t, code)
	magnitude, sign := ir.Apply(ir.OpAnd, wide, number(m.sign()-1)), ir.Apply(ir.OpAnd, wide, number(m.sign()))
	normal := ir.Apply(ir.OpAdd, ir.Apply(ir.OpShl, magnitude, number(fraction-m.Fraction)), number((bias-m.Bias)<<fraction))
	tiny := ir.Apply(ir.OpMul, ir.Cast(ir.OpConvert, ir.F32, magnitude), ir.Number(ir.F32, math.Ldexp(1, 1-m.Bias-m.Fraction)))
	bits := ir.Apply(ir.OpSelect, ir.Apply(ir.OpLt, magnitude, number(1<<m.Fraction)), ir.Cast(ir.OpBitcast, t, tiny), normal)
	replace := func(where *ir.Expr, v float64) {
		bits = ir.Apply(ir.OpSelect, where, ir.Const(t, ir.F32.FromFloat(v)), bits)
	}
	switch m.Specials {
	case AsIEEE:
		replace(ir.Apply(ir.OpLt, number(m.largest()), magnitude), math.NaN())
		replace(ir.Apply(ir.OpEq, magnitude, number(m.largest()+1)), math.Inf(1))
	case NaNAtTop:
		replace(ir.Apply(ir.OpLt, number(m.largest()), magnitude), math.NaN())
	case NaNAtMinusZero:
		replace(ir.Apply(ir.OpEq, wide, number(m.sign())), math.NaN())
	default:
	}
	return ir.Cast(ir.OpBitcast, ir.F32, ir.Apply(ir.OpOr, bits, ir.Apply(ir.OpShl, sign, number(t.Bits()-m.Bits()))))
}

// Encode returns the I8 of a float, rounded once to nearest even. What is too large becomes infinite, or else NaN, or else the largest.
func (m Minifloat) Encode(x *ir.Expr) *ir.Expr {
	if x.Type != ir.F64 {
		x = ir.Cast(ir.OpConvert, ir.F32, x)
	}
	t, fraction, bias := layout(x.Type)
	number := func(n int) *ir.Expr { return ir.Const(t, uint64(n)) }
	size, dropped := ir.Apply(ir.OpAbs, x), fraction-m.Fraction
	bits := ir.Cast(ir.OpBitcast, t, size)
	odd := ir.Apply(ir.OpAnd, ir.Apply(ir.OpShrU, bits, number(dropped)), number(1))
	rounded := ir.Apply(ir.OpShrU, ir.Apply(ir.OpAdd, ir.Apply(ir.OpAdd, bits, odd), number(1<<(dropped-1)-1)), number(dropped))
	// Beside a number whose last bit is worth the smallest step, the addition rounds to whole steps.
	pivot := ir.Number(x.Type, math.Ldexp(1, 1-m.Bias+dropped))
	steps := ir.Apply(ir.OpSub, ir.Cast(ir.OpBitcast, t, ir.Apply(ir.OpAdd, size, pivot)), ir.Const(t, pivot.Bits))
	isTiny := ir.Apply(ir.OpLt, size, ir.Number(x.Type, math.Ldexp(1, 1-m.Bias)))
	magnitude := ir.Apply(ir.OpSelect, isTiny, steps, ir.Apply(ir.OpSub, rounded, number((bias-m.Bias)<<m.Fraction)))
	sign := ir.Apply(ir.OpAnd, ir.Apply(ir.OpShrU, ir.Cast(ir.OpBitcast, t, x), number(t.Bits()-m.Bits())), number(m.sign()))
	beyond := m.largest() + 1
	switch m.Specials {
	case OnlyFinite:
		beyond--
	case NaNAtMinusZero:
		sign = ir.Apply(ir.OpSelect, ir.Apply(ir.OpEq, magnitude, number(0)), number(0), sign)
	default:
	}
	if magnitude = ir.Apply(ir.OpMin, magnitude, number(beyond)); m.Specials == AsIEEE {
		magnitude = ir.Apply(ir.OpSelect, ir.Apply(ir.OpEq, x, x), magnitude, number(beyond|1<<(m.Fraction-1)))
	}
	return ir.Cast(ir.OpConvert, ir.I8, ir.Apply(ir.OpOr, magnitude, sign))
}
