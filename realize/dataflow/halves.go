package dataflow

// Many weights were trained in 16 bits, and exported in 32.

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/lawloom/lawloom/ir"
)

// The low bits of an F32 that a BF16 and an F16 lack.
const lackedByBF16, lackedByF16 = 16, 13

// halfOf returns the 16-bit type that holds every element of an F32 constant, or 0. Some element must need the
// type's last digit: other constants, such as masks, are left for what skips by them to see.
func (d *derived) halfOf(t *ir.Tensor) ir.DType {
	half, known := d.halves[t]
	if known || t.Type != ir.F32 || t.Data == nil {
		return half
	}
	var used uint32
	for data := t.Data.Data; len(data) > 0 && used%(1<<lackedByF16) == 0; data = data[4:] {
		used |= binary.LittleEndian.Uint32(data)
	}
	switch zeros := bits.TrailingZeros32(used); {
	case zeros == lackedByBF16:
		half = ir.BF16
	case zeros == lackedByF16 && inRangeOfF16(t.Data):
		half = ir.F16
	}
	d.halves[t] = half
	return half
}

// inRangeOfF16 reports whether each element is a multiple of the least F16, and no greater than the greatest.
func inRangeOfF16(a *ir.Array) bool {
	const least, greatest = 0x1p-24, 65504
	for data := a.Data; len(data) > 0; data = data[4:] {
		x := float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
		if !(math.Abs(x) <= greatest) || x/least != math.Trunc(x/least) {
			return false
		}
	}
	return true
}

// asHalf returns an F32 as the 16-bit float that holds it.
func asHalf(e *ir.Expr, half ir.DType) *ir.Expr {
	if half == ir.F16 {
		return ir.Cast(ir.OpConvert, half, e)
	}
	high := ir.Apply(ir.OpShr, ir.Cast(ir.OpBitcast, ir.I32, e), number(lackedByBF16))
	return ir.Cast(ir.OpBitcast, half, ir.Cast(ir.OpConvert, ir.I16, high))
}
