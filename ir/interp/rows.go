package interp

import (
	"encoding/binary"
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/scalar"
)

// A row holds a value for each lane, as zero-extended bits.
type row = []uint64

// A kernel applies a primitive to each lane.
type kernel func(out, a, b, c row)

type typedOp struct {
	op      ir.Op
	operand ir.DType
}

// kernelOf returns the primitive of e over rows.
func kernelOf(e *ir.Expr) kernel {
	if k, ok := fastKernels[typedOp{e.Op, e.Args[0].Type}]; ok {
		return k
	}
	f := scalar.Of(e.Op, e.Type, e.Args[0].Type)
	return func(out, a, b, c row) { each(out, a, b, c, f) }
}

// each is small enough to be inlined together with a literal f.
func each(out, a, b, c row, f scalar.Func) {
	a, b, c = a[:len(out)], b[:len(out)], c[:len(out)]
	for i := range out {
		out[i] = f(a[i], b[i], c[i])
	}
}

func f32(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }
func f64(bits uint64) float64 { return math.Float64frombits(bits) }
func bits32(x float32) uint64 { return uint64(math.Float32bits(x)) }

// fastKernels repeats the primitives that models spend their time in, without
// a call for each lane. A test holds each row to [scalar.Of].
var fastKernels = map[typedOp]kernel{
	{ir.OpSelect, ir.I1}: func(out, a, b, c row) { each(out, a, b, c, scalar.Select) },
	{ir.OpAnd, ir.I1}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return a & b })
	},
	{ir.OpAdd, ir.F32}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return bits32(f32(a) + f32(b)) })
	},
	{ir.OpSub, ir.F32}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return bits32(f32(a) - f32(b)) })
	},
	{ir.OpMul, ir.F32}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return bits32(f32(a) * f32(b)) })
	},
	{ir.OpDiv, ir.F32}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return bits32(f32(a) / f32(b)) })
	},
	{ir.OpMax, ir.F32}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return bits32(max(f32(a), f32(b))) })
	},
	{ir.OpLt, ir.F32}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return scalar.Truth(f32(a) < f32(b)) })
	},
	{ir.OpFMA, ir.F32}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, c uint64) uint64 {
			product := float64(f32(a)) * float64(f32(b))
			// Only a sum that ends in 28 zeros can be halfway between two float32s.
			if sum := product + float64(f32(c)); math.Float64bits(sum)<<36 != 0 {
				return bits32(float32(sum))
			}
			return bits32(float32(scalar.SumToOdd(product, float64(f32(c)))))
		})
	},
	{ir.OpAdd, ir.F64}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return math.Float64bits(f64(a) + f64(b)) })
	},
	{ir.OpMul, ir.F64}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, _ uint64) uint64 { return math.Float64bits(f64(a) * f64(b)) })
	},
	{ir.OpFMA, ir.F64}: func(out, a, b, c row) {
		each(out, a, b, c, func(a, b, c uint64) uint64 { return math.Float64bits(math.FMA(f64(a), f64(b), f64(c))) })
	},
}

func fill(out row, bits uint64) {
	for i := range out {
		out[i] = bits
	}
}

// load sets each lane to element base + offsets[lane].
func load(out row, from *ir.Array, base int, offsets row) {
	data, out := from.Data, out[:len(offsets)]
	if from.Type.Size() == 4 {
		for i, offset := range offsets {
			at := 4 * (base + int(offset))
			out[i] = uint64(binary.LittleEndian.Uint32(data[at : at+4 : at+4]))
		}
		return
	}
	for i, offset := range offsets {
		out[i] = from.Bits(base + int(offset))
	}
}
