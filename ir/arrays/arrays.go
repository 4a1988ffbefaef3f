// Package arrays describes, invents and compares the contents of tensors.
package arrays

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/ir"
)

// MaxBytes is the size of the largest array that a file may hold.
const MaxBytes = 16 << 30

// Describe returns the array's type as MLIR writes it. A size of -1 is dynamic.
func Describe(a *ir.Array) string {
	var sizes strings.Builder
	for _, size := range a.Shape {
		fmt.Fprintf(&sizes, "%dx", size)
	}
	if a.Unsigned {
		sizes.WriteString("u")
	}
	return fmt.Sprintf("tensor<%s%s>", strings.ReplaceAll(sizes.String(), "-1x", "?x"), a.Type)
}

// Element returns element i as text, with the digits that tell it from its neighbours.
func Element(a *ir.Array, i int) string {
	switch {
	case a.Type == ir.I1:
		return fmt.Sprint(a.Bits(i) != 0)
	case a.Unsigned:
		return fmt.Sprint(a.Bits(i))
	case !a.Type.IsFloat():
		return fmt.Sprint(a.Type.Int(a.Bits(i)))
	case a.Type == ir.F64:
		return fmt.Sprint(a.Float(i))
	}
	return fmt.Sprint(float32(a.Float(i)))
}

// ByteSize returns the size of an array whose shape is not to be trusted.
func ByteSize(t ir.DType, shape []int) (int, error) {
	size := float64(t.Size())
	for _, n := range shape {
		if size *= float64(n); n < 0 || size > MaxBytes {
			return 0, fmt.Errorf("shape %v is negative or larger than the limit of %s", shape, humanize.IBytes(MaxBytes))
		}
	}
	return int(size), nil
}
