package tomlir

import (
	"strconv"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

func (w *writer) bindSizes(r *mlir.Region) error { return nil }

// volume returns the number of elements in a shape: in digits, or the name of a value if it is dynamic.
func (w *writer) volume(shape []ir.Affine) (count string, dynamic bool) {
	fixed := 1
	for _, size := range shape {
		switch {
		case size.IsFixed():
			fixed *= size.Const
		case count == "":
			count = w.index(size)
		default:
			count = w.indexOp("muli", count, w.index(size))
		}
	}
	switch {
	case count == "":
		return strconv.Itoa(fixed), false
	case fixed != 1:
		count = w.indexOp("muli", count, w.number(fixed))
	}
	return count, true
}

func sizeInType(count string, dynamic bool) string {
	if dynamic {
		return "?"
	}
	return count
}

// dynamicSizes returns the sizes of a shape that the type of v leaves open.
func (w *writer) dynamicSizes(v mlir.Value, shape []ir.Affine) (sizes []string) {
	for d, size := range v.Shape {
		if size < 0 {
			sizes = append(sizes, w.index(shape[d]))
		}
	}
	return sizes
}
