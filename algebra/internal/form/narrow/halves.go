package narrow

import "github.com/lawloom/lawloom/ir"

const halfBits = 16

// Bits of an F32.
const (
	signBit        = 0x8000_0000
	highHalf       = 0xffff_0000
	infinity       = 0x7f80_0000
	largestBF16    = 0x7f7f_0000
	smallestNormal = 0x0080_0000
)

func with(op ir.Op, x *ir.Expr, bits uint64) *ir.Expr { return ir.Apply(op, x, ir.Const(ir.I32, bits)) }

// roundedToBF16 rounds to nearest, with ties to even, but keeps a number that is
// finite and not zero among the normal numbers. A product is thus NaN only
// where it was: neither 0 times a huge number nor infinity times a tiny one becomes so.
func roundedToBF16(x *ir.Expr) *ir.Expr {
	bits := ir.Cast(ir.OpBitcast, ir.I32, x)
	magnitude := with(ir.OpAnd, bits, signBit-1)
	clamped := with(ir.OpMin, with(ir.OpMax, magnitude, smallestNormal), largestBF16)
	odd := with(ir.OpAnd, with(ir.OpShrU, clamped, halfBits), 1)
	rounded := ir.Apply(ir.OpOr, ir.Apply(ir.OpAdd, with(ir.OpAdd, clamped, 0x7fff), odd), with(ir.OpAnd, bits, signBit))

	// Doubling keeps a zero and an infinity, and marks a NaN as one in its high half.
	special := ir.Cast(ir.OpBitcast, ir.I32, ir.Apply(ir.OpAdd, x, x))
	ordinary := with(ir.OpLtU, with(ir.OpSub, magnitude, 1), infinity-1)
	return with(ir.OpAnd, ir.Apply(ir.OpSelect, ordinary, rounded, special), highHalf)
}
