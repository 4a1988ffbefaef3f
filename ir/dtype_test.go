package ir_test

import (
	"math"
	"testing"

	"github.com/lawloom/lawloom/ir"
)

func TestKnownValues(t *testing.T) {
	for _, test := range []struct {
		dtype ir.DType
		bits  uint64
		value float64
	}{
		{ir.F16, 0x3c00, 1}, {ir.F16, 0x7bff, 65504}, {ir.F16, 0x0001, 0x1p-24}, {ir.F16, 0xfc00, math.Inf(-1)},
		{ir.BF16, 0xc040, -3}, {ir.BF16, 0x0001, 0x1p-133}, {ir.F32, 0x3fc00000, 1.5}, {ir.F64, 1 << 62, 2},
		{ir.I1, 1, -1}, {ir.I8, 0x80, -128}, {ir.I16, 0xffff, -1}, {ir.I32, 7, 7}, {ir.I64, 1 << 63, -0x1p63},
	} {
		if test.dtype.Float(test.bits) != test.value || test.dtype.FromFloat(test.value) != test.bits {
			t.Errorf("%s: %#x is not %g", test.dtype, test.bits, test.value)
		}
	}
}

// Every 16-bit number is tried, with the point halfway to the next and each side of that point.
func TestHalvesRoundToNearestEven(t *testing.T) {
	for _, dtype := range []ir.DType{ir.F16, ir.BF16} {
		for bits := range dtype.FromFloat(math.Inf(1)) {
			x, gap := dtype.Float(bits), dtype.Float(bits+1)-dtype.Float(bits)
			if math.IsInf(gap, 0) {
				gap = x - dtype.Float(bits-1)
			}
			middle := x + gap/2
			values := []float64{x, math.Nextafter(middle, 0), middle, math.Nextafter(middle, math.Inf(1))}
			for i, want := range []uint64{bits, bits, bits + bits&1, bits + 1} {
				if v := values[i]; dtype.FromFloat(v) != want || dtype.FromFloat(-v) != want|0x8000 {
					t.Fatalf("%s rounds %x to %#x, want %#x", dtype, v, dtype.FromFloat(v), want)
				}
			}
		}
	}
}

func TestHalfNaNsKeepTheirBits(t *testing.T) {
	for dtype, bits := range map[ir.DType]uint64{ir.F16: 0xfe55, ir.BF16: 0xffd5} {
		if x := dtype.Float(bits); !math.IsNaN(x) || dtype.FromFloat(x) != bits {
			t.Errorf("%s: %#x became %g and then %#x", dtype, bits, x, dtype.FromFloat(x))
		}
	}
}
