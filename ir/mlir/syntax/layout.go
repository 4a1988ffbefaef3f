package syntax

import (
	"cmp"
	"math"
	"slices"
)

// Strides returns those of a memref, or nil if its layout is not strided. Any of them may be [Dynamic].
func (t *Type) Strides() []int {
	strides := make([]int, len(t.Shape))
	switch layout := t.Layout.(type) {
	case *Strided:
		if len(layout.Strides) != len(strides) {
			return nil
		}
		copy(strides, layout.Strides)
	case *Map:
		if len(layout.Results) != 1 || layout.Dims != len(strides) || layout.Inexact || len(layout.Nonlinear) > 0 {
			return nil
		}
		for dim := range strides {
			var linear bool
			if strides[dim], linear = layout.Results[0].Stride(dim); !linear {
				return nil
			}
		}
	default:
		stride := 1
		for dim, size := range slices.Backward(t.Shape) {
			if strides[dim] = stride; stride == Dynamic || size == Dynamic {
				stride = Dynamic
			} else {
				stride *= size
			}
		}
	}
	return strides
}

// Overlap tells whether two elements of a memref may lie at one address, as
// they may unless each stride passes all that the smaller ones reach. It is
// stated if the numbers in the type say so, and open if that rests on a dynamic one.
func (t *Type) Overlap() (stated, open bool) {
	if t.Layout == nil || slices.Contains(t.Shape, 0) {
		return false, false
	}
	type axis struct{ stride, size int }
	var axes []axis
	for dim, stride := range t.Strides() {
		switch size := t.Shape[dim]; {
		case size == 1:
		case stride == Dynamic:
			open = true
		default:
			axes = append(axes, axis{max(stride, -stride), size})
		}
	}
	slices.SortFunc(axes, func(a, b axis) int { return cmp.Compare(a.stride, b.stride) })
	reach := 0
	for i, a := range axes {
		if a.stride <= reach {
			return true, false
		}
		open = open || a.size == Dynamic && i < len(axes)-1
		reach += min(max(a.size, 2)-1, (math.MaxInt-reach)/a.stride) * a.stride
	}
	return false, open
}
