package format

import (
	"math"
	"strconv"

	"github.com/lawloom/lawloom/ir"
)

// A Type is that of an element, by its number in ONNX.
type Type int

// The types that can be computed with. An element of 4 bits is held in a byte.
const (
	Undefined Type = 0
	Float     Type = 1
	Uint8     Type = 2
	Int8      Type = 3
	Uint16    Type = 4
	Int16     Type = 5
	Int32     Type = 6
	Int64     Type = 7
	Bool      Type = 9
	Float16   Type = 10
	Double    Type = 11
	Uint32    Type = 12
	Uint64    Type = 13
	BFloat16  Type = 16
	Uint4     Type = 21
	Int4      Type = 22
)

var types = map[Type]struct {
	name     string
	held     ir.DType
	unsigned bool
}{
	Bool: {"bool", ir.I1, true},
	Int4: {"int4", ir.I8, false}, Int8: {"int8", ir.I8, false}, Int16: {"int16", ir.I16, false},
	Int32: {"int32", ir.I32, false}, Int64: {"int64", ir.I64, false},
	Uint4: {"uint4", ir.I8, true}, Uint8: {"uint8", ir.I8, true}, Uint16: {"uint16", ir.I16, true},
	Uint32: {"uint32", ir.I32, true}, Uint64: {"uint64", ir.I64, true},
	Float16: {"float16", ir.F16, false}, BFloat16: {"bfloat16", ir.BF16, false},
	Float: {"float", ir.F32, false}, Double: {"double", ir.F64, false},

	Undefined: {name: "undefined"}, 8: {name: "string"}, 14: {name: "complex64"}, 15: {name: "complex128"},
	17: {name: "float8e4m3fn"}, 18: {name: "float8e4m3fnuz"}, 19: {name: "float8e5m2"}, 20: {name: "float8e5m2fnuz"},
	23: {name: "float4e2m1"}, 24: {name: "float8e8m0"}, 25: {name: "uint2"}, 26: {name: "int2"},
}

func (t Type) String() string {
	if row, ok := types[t]; ok {
		return row.name
	}
	return "type " + strconv.Itoa(int(t))
}

// DType returns the type that holds an element, or 0 if there is none.
func (t Type) DType() ir.DType { return types[t].held }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t.DType().IsFloat() }

// IsUnsigned reports whether t is an unsigned integer or a boolean.
func (t Type) IsUnsigned() bool { return types[t].unsigned }

// IsHalf reports whether t is a float of 16 bits.
func (t Type) IsHalf() bool { return t == Float16 || t == BFloat16 }

// Bits returns the width of an element.
func (t Type) Bits() int {
	if t == Int4 || t == Uint4 {
		return 4
	}
	return t.DType().Bits()
}

// Limits returns the least and the greatest value, which for a float are infinite.
func (t Type) Limits() (least, greatest *ir.Expr) {
	held, ones := t.DType(), uint64(math.MaxUint64)>>(64-t.Bits())
	switch {
	case t.IsFloat():
		return ir.Number(held, math.Inf(-1)), ir.Number(held, math.Inf(1))
	case t.IsUnsigned():
		return ir.Const(held, 0), ir.Const(held, ones)
	}
	return ir.Const(held, held.FromInt(^int64(ones>>1))), ir.Const(held, ones>>1)
}
