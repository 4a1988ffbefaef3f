package tensor

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// A Value is a tensor. It gets a stage only when it is needed as a whole.
type Value struct {
	Type format.Type

	g       *Graph
	shape   []Size
	tensor  *ir.Tensor // nil until it is stored
	element *ir.Expr   // at the variables d0, d1, …; nil if it was never other than stored
	trivial bool       // whether the element is written out wherever it is read
}

// Map returns the tensor whose element at the variables d0, d1, … is e.
func (g *Graph) Map(t format.Type, shape []Size, e *ir.Expr) *Value {
	g.CheckShape(g.held(t), shape)
	g.Require(e.Type == t.DType(), "an operand has elements of %s, where %s is needed", e.Type, t)
	return &Value{Type: t, g: g, shape: shape, element: e, trivial: isTrivial(e, new(largestTrivial))}
}

// largestTrivial is enough operations for a causal mask with a window.
const largestTrivial = 24

// isTrivial reports whether e is short and follows from the indices alone. A range or a
// triangular mask that is written out at its readers lets the compiler see what it is.
func isTrivial(e *ir.Expr, room *int) bool {
	*room--
	if *room < 0 || e.Tensor != nil || e.Op.IsComposite() || e.Op == ir.OpDiv || e.Op == ir.OpDivU || e.Op == ir.OpSqrt {
		return false
	}
	return !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !isTrivial(arg, room) }) &&
		!slices.ContainsFunc(e.Index, func(a Size) bool { return !build.Modest(a) })
}

// Number returns a scalar.
func (g *Graph) Number(t format.Type, x float64) *Value {
	return g.Map(t, nil, ir.Number(g.held(t), x))
}

// Iota returns the integers from 0 to n-1 along the first of so many dimensions. The others have size 1.
func (g *Graph) Iota(n Size, rank int) *Value {
	return g.Map(format.Int64, With(Ones(rank), 0, n), ir.IndexValue(ir.Var(0)))
}

// Scalar returns a size as an integer.
func (g *Graph) Scalar(n Size) *Value { return g.Map(format.Int64, nil, build.Index(n)) }

// Vector returns sizes as a tensor.
func (g *Graph) Vector(sizes []Size) *Value {
	if len(sizes) == 0 {
		return g.Number(format.Int64, 0).Expand(ir.Shape(0))
	}
	return Stack(0, Each(sizes, g.Scalar)...)
}

// Ones returns the shape of one element.
func Ones(rank int) []Size { return slices.Repeat([]Size{one}, rank) }

var one = ir.Fixed(1)

// Graph returns the graph that the value belongs to.
func (v *Value) Graph() *Graph { return v.g }

// Rank returns the number of dimensions.
func (v *Value) Rank() int { return len(v.shape) }

// Shape returns a new list of the sizes.
func (v *Value) Shape() []Size { return v.g.Sizes.ResolveAll(v.shape) }

// Axis returns the number of a dimension, which may be counted from the end.
func (v *Value) Axis(axis int) int { return v.g.Axis(axis, v.Rank()) }

// Axis is [Value.Axis] for a rank.
func (g *Graph) Axis(axis, rank int) int {
	g.Require(-rank <= axis && axis < rank, "there is no axis %d in a tensor of rank %d", axis, rank)
	return (axis + rank) % rank
}

// Axes is Axis for each of a list, in which none may be repeated.
func (g *Graph) Axes(axes []int, rank int) []int {
	g.Require(rank <= build.MaxRank, "rank %d is above the limit of %d", rank, build.MaxRank)
	list := Each(axes, func(axis int) int { return g.Axis(axis, rank) })
	g.Require(len(slices.Compact(slices.Sorted(slices.Values(list)))) == len(list), "the axes %v name one twice", axes)
	return list
}

// Size returns that of a dimension.
func (v *Value) Size(axis int) Size { return v.g.Sizes.Resolve(v.shape[v.Axis(axis)]) }

// OfRank returns v, which must have this rank.
func (v *Value) OfRank(rank int) *Value {
	v.g.Require(v.Rank() == rank, "an operand has rank %d, where %d is needed", v.Rank(), rank)
	return v
}

// OfShape returns v, which must have this shape.
func (v *Value) OfShape(shape ...Size) *Value {
	v.g.SameShape(v.shape, shape)
	return v
}

// OfType returns v, which must have this type.
func (v *Value) OfType(t format.Type) *Value {
	v.g.Require(v.Type == t, "an operand has the type %s, where %s is needed", v.Type, t)
	return v
}

// IsSingle reports whether v has just one element.
func (v *Value) IsSingle() bool { return ir.SameIndex(v.Shape(), Ones(v.Rank())) }

// Tensor returns the tensor that holds v, and adds its stage if there is none yet.
func (v *Value) Tensor() *ir.Tensor {
	if v.tensor == nil {
		v.g.checkReads(v.shape, v.element)
		v.tensor = v.g.Define(v.g.name, v.Shape(), v.element)
	}
	return v.tensor
}

// Uncut returns v, stored by a stage that is [ir.Stage.Uncut].
func (v *Value) Uncut() *Value {
	if s := v.g.Producer(v.Tensor()); s != nil {
		s.Uncut = true
	}
	return v
}

// At returns the element at an index.
func (v *Value) At(index ...Size) *ir.Expr {
	v.OfRank(len(index))
	switch {
	case !v.trivial:
		return ir.Read(v.Tensor(), index...)
	case v.element.Op == ir.OpConst:
		return v.element
	}
	return v.element.Subst(index).Simplify(func(int) (lo, hi int, ok bool) { return 0, 0, false })
}

// Element returns the element at the variables d0, d1, …, and adds no stage.
func (v *Value) Element() *ir.Expr {
	if v.tensor == nil || v.trivial {
		return v.element
	}
	return ir.Read(v.tensor, ir.Vars(v.Rank())...)
}

// Broadcast returns the element at an index of a larger shape, whose last dimensions are those of v.
func (v *Value) Broadcast(index []Size) *ir.Expr {
	v.g.Require(v.Rank() <= len(index), "an operand has rank %d, where at most %d is allowed", v.Rank(), len(index))
	return v.At(Pinned(index[len(index)-v.Rank():], v.Shape())...)
}

// Pinned returns an index with 0 for each dimension of size 1.
func Pinned(index, shape []Size) []Size {
	index = slices.Clone(index)
	for d, size := range shape {
		if size.Equal(one) {
			index[d] = Size{}
		}
	}
	return index
}

// Padded returns the element at an index, or fill at the points of a domain where that is out of range.
func (v *Value) Padded(domain, index []Size, fill *ir.Expr) *ir.Expr {
	read := v.At(index...)
	var inside []Size
	for d, a := range index {
		lo, hi := build.Domain(domain).Extremes(a)
		if !v.g.Holds(lo) {
			inside = append(inside, a)
		}
		if !v.g.Holds(v.Size(d).Sub(hi).Plus(-1)) {
			inside = append(inside, v.Size(d).Sub(a).Plus(-1))
		}
	}
	return ir.Guard(inside, read, fill)
}

// Gather returns the element at a computed index. The program fails if that is out of range.
func (v *Value) Gather(domain []Size, index ...*ir.Expr) *ir.Expr {
	if affine, ok := v.g.Certain(domain, index, v.OfRank(len(index)).Shape()); ok {
		return v.At(affine...)
	}
	return ir.Gather(v.Tensor(), index...)
}
