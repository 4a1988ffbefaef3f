package ir

import "math"

// A DType is the type of one element. MLIR's index is [I64].
type DType uint8

// The element types. Integers are signless: the operation says how it reads them.
const (
	I1 DType = iota + 1
	I8
	I16
	I32
	I64
	F16
	BF16
	F32
	F64
)

var dtypes = [...]struct {
	name           string
	bits, fraction int
}{
	{"invalid", 0, 0},
	I1: {"i1", 1, 0}, I8: {"i8", 8, 0}, I16: {"i16", 16, 0}, I32: {"i32", 32, 0}, I64: {"i64", 64, 0},
	F16: {"f16", 16, 10}, BF16: {"bf16", 16, 7}, F32: {"f32", 32, 23}, F64: {"f64", 64, 52},
}

// String returns the type's name in MLIR.
func (t DType) String() string { return dtypes[t].name }

// Bits returns the width of a value.
func (t DType) Bits() int { return dtypes[t].bits }

// Size returns the bytes of an element in memory. An I1 is one byte, 0 or 1.
func (t DType) Size() int { return (t.Bits() + 7) / 8 }

// IsFloat reports whether t is a floating-point type.
func (t DType) IsFloat() bool { return t >= F16 }

// Roundoff returns the largest relative error of one rounding: 0 for integers.
func (t DType) Roundoff() float64 {
	if !t.IsFloat() {
		return 0
	}
	return math.Ldexp(1, -dtypes[t].fraction-1)
}

// Int returns the signed integer that the low bits hold.
func (t DType) Int(bits uint64) int64 { return int64(bits<<(64-t.Bits())) >> (64 - t.Bits()) }

// FromInt returns the bits of v wrapped to the type's width.
func (t DType) FromInt(v int64) uint64 { return uint64(v) & (math.MaxUint64 >> (64 - t.Bits())) }

// Float returns the number that the bits hold. Integers are read as signed.
func (t DType) Float(bits uint64) float64 {
	switch t {
	case F64:
		return math.Float64frombits(bits)
	case F32:
		return float64(math.Float32frombits(uint32(bits)))
	case BF16:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case F16:
		sign, exponent, fraction := 1-float64(bits>>14&2), int(bits>>10&31), float64(bits&1023)
		switch {
		case exponent == 0:
			return sign * math.Ldexp(fraction, -24)
		case exponent < 31:
			return sign * math.Ldexp(1024+fraction, exponent-25)
		case fraction == 0:
			return math.Inf(int(sign))
		}
		return math.Float64frombits(bits>>15<<63 | 0x7ff8<<48 | bits&1023<<42)
	default:
		return float64(t.Int(bits))
	}
}

// FromFloat returns the bits of v rounded once, to nearest even. For an
// integer type it truncates.
func (t DType) FromFloat(v float64) uint64 {
	switch t {
	case F64:
		return math.Float64bits(v)
	case F32:
		return uint64(math.Float32bits(float32(v)))
	case F16, BF16:
		return roundToHalf(v, dtypes[t].fraction)
	default:
		return t.FromInt(int64(v))
	}
}

// roundToHalf rounds v to a 16-bit format with that many fraction bits. As in
// hardware, a NaN becomes quiet, and keeps its sign and its leading bits.
func roundToHalf(v float64, fraction int) uint64 {
	sign, infinity := math.Float64bits(v)>>63<<15, uint64(0x7fff>>fraction<<fraction)
	switch {
	case math.IsNaN(v):
		return sign | infinity | 1<<(fraction-1) | math.Float64bits(v)<<12>>(64-fraction)
	case math.IsInf(v, 0):
		return sign | infinity
	case v == 0:
		return sign
	}
	lowest := 2 - 1<<(14-fraction) // the exponent of the smallest normal number
	exponent := max(math.Ilogb(v), lowest)
	// A carry out of the significand lands in the exponent, as it should.
	significand := uint64(math.RoundToEven(math.Ldexp(math.Abs(v), fraction-exponent)))
	return sign | min(uint64(exponent-lowest)<<fraction+significand, infinity)
}
