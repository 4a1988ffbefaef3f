package form

// The parts of which guards are written.

import (
	"math"

	"github.com/lawloom/lawloom/ir"
)

// SmallestNormal returns the smallest normal number of F32 or of F64.
func SmallestNormal(t ir.DType) float64 {
	if t == ir.F64 {
		return 0x1p-1022
	}
	return 0x1p-126
}

// Tiny returns the power of two that is nearest to a power of the smallest normal number.
func (f *Fold) Tiny(power float64) *ir.Expr {
	return ir.Number(f.Type(), math.Exp2(math.Round(power*float64(math.Ilogb(SmallestNormal(f.Type()))))))
}

// Bits returns an F32 or an F64 as an integer. Read as unsigned, magnitudes keep their
// order and a NaN is above them all, so that one instruction finds an extreme.
func Bits(x *ir.Expr) *ir.Expr {
	switch {
	case x.Op == ir.OpBitcast:
		return x.Args[0]
	case x.Type == ir.F64:
		return ir.Cast(ir.OpBitcast, ir.I64, x)
	}
	return ir.Cast(ir.OpBitcast, ir.I32, x)
}

// Larger returns the larger of two magnitudes.
func Larger(x, y *ir.Expr) *ir.Expr {
	return ir.Cast(ir.OpBitcast, x.Type, ir.Apply(ir.OpMaxU, Bits(x), Bits(y)))
}

// Smaller returns the smaller of two magnitudes.
func Smaller(x, y *ir.Expr) *ir.Expr {
	return ir.Cast(ir.OpBitcast, x.Type, ir.Apply(ir.OpMinU, Bits(x), Bits(y)))
}

// Times returns a multiple of a float.
func Times(x *ir.Expr, factor float64) *ir.Expr {
	return ir.Apply(ir.OpMul, x, ir.Number(x.Type, factor))
}

// UnlessZero returns zero where x is zero, and a value elsewhere.
func UnlessZero(x, value *ir.Expr) *ir.Expr {
	zero := ir.Const(x.Type, 0)
	return ir.Apply(ir.OpSelect, ir.Apply(ir.OpEq, x, zero), zero, value)
}

// Verdict returns what a guard adds to a result: -0, which changes no bit, where a test passes, and NaN elsewhere.
func Verdict(t ir.DType, passes *ir.Expr) *ir.Expr {
	return ir.Apply(ir.OpSelect, passes, ir.Number(t, math.Copysign(0, -1)), ir.Number(t, math.NaN()))
}

// Unless returns a value where a test holds, and NaN elsewhere.
func Unless(holds, value *ir.Expr) *ir.Expr {
	return ir.Apply(ir.OpSelect, holds, value, ir.Number(value.Type, math.NaN()))
}

// Reciprocal returns 1 / x, or NaN where that underflows.
func Reciprocal(x *ir.Expr) *ir.Expr {
	r := ir.Apply(ir.OpDiv, ir.Number(x.Type, 1), x)
	return Unless(ir.Apply(ir.OpLe, ir.Number(x.Type, SmallestNormal(x.Type)), ir.Apply(ir.OpAbs, r)), r)
}
