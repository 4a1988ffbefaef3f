package tensor

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// Reshape returns the elements of v, in the same order, in another shape.
func (v *Value) Reshape(shape ...Size) *Value {
	g, from := v.g, v.Shape()
	g.CheckShape(v.Type.DType(), shape)
	shape = g.Sizes.ResolveAll(shape)
	if ir.SameIndex(from, shape) {
		return v
	}
	g.Require(g.Unify(g.Product(from...), g.Product(shape...)), "the shapes %v and %v do not hold the same number of elements", from, shape)
	if from, shape = v.Shape(), g.Sizes.ResolveAll(shape); build.Domain(shape).IsEmpty() {
		return g.Map(v.Type, shape, ir.Const(v.Type.DType(), 0))
	}
	index, isAffine := build.AffineIndex(g.Reshaped(from, shape))
	if g.NeedsFactors(from, shape, isAffine) {
		t := g.Reshape(g.name, v.Tensor(), shape)
		return &Value{Type: v.Type, g: g, shape: t.Shape, tensor: t}
	}
	return g.Map(v.Type, shape, v.At(index...))
}

// Split returns v with an axis divided into one of n elements and another of the rest.
func (v *Value) Split(axis int, n Size) *Value {
	return v.Reshape(With(v.Shape(), v.Axis(axis), n, v.g.Quotient([]Size{v.Size(axis)}, n))...)
}

// Merge returns v with an axis and the next as one.
func (v *Value) Merge(axis int) *Value {
	axis = v.Axis(axis)
	size := v.g.Product(v.Size(axis), v.Size(axis+1))
	return v.Reshape(slices.Replace(v.Shape(), axis, axis+2, size)...)
}
