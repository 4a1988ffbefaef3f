package lawloom

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"unsafe"

	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

// An Array is the contents of a tensor, in row-major order. A scalar has an
// empty shape. [ir.NewArray] makes one of any type, f16 and bf16 too, aligned to
// a cache line, which is the fastest.
type Array = ir.Array

// ReadArrays returns the arrays of a .safetensors or .npz file by their names.
// The one array of a .npy file has the file's name, without the extension.
func ReadArrays(path string) (map[string]*Array, error) {
	set, err := arrayfile.Read(path)
	if a := set[""]; a != nil && len(set) == 1 {
		return map[string]*Array{strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)): a}, nil
	}
	return set, err
}

// An Element is a Go type that is also one of MLIR's. A bool is an i1, and an int64 is also an index.
type Element interface {
	~bool | ~int8 | ~uint8 | ~int16 | ~int32 | ~int64 | ~float32 | ~float64
}

var elementTypes = map[reflect.Kind]ir.DType{
	reflect.Bool: ir.I1, reflect.Int8: ir.I8, reflect.Uint8: ir.I8, reflect.Int16: ir.I16, reflect.Int32: ir.I32,
	reflect.Int64: ir.I64, reflect.Float32: ir.F32, reflect.Float64: ir.F64,
}

// Wrap returns an array of the shape that shares its memory with the slice.
// A call refuses it if the shape does not fit the slice's length.
func Wrap[T Element](elements []T, shape ...int) *Array {
	t := elementTypes[reflect.TypeFor[T]().Kind()]
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*t.Size())
	return &Array{Type: t, Shape: shape, Data: data}
}

// Elements returns a slice that shares its memory with the array. It panics if
// T is not the array's element type.
func Elements[T Element](a *Array) []T {
	if t := reflect.TypeFor[T](); elementTypes[t.Kind()] != a.Type {
		panic(fmt.Sprintf("lawloom: an array of %s has no elements of type %s", a.Type, t))
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.Data))), len(a.Data)/a.Type.Size())
}
