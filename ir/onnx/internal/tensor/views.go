package tensor

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// View returns the tensor whose element at the variables d0, d1, … is that of v at an index.
func (v *Value) View(shape []Size, index ...Size) *Value {
	if ir.SameIndex(shape, v.Shape()) && ir.SameIndex(index, ir.Vars(len(shape))) {
		return v
	}
	return v.g.Map(v.Type, shape, v.At(index...))
}

// Expand broadcasts v against a shape.
func (v *Value) Expand(shape []Size) *Value {
	if shape = v.g.BroadcastShape(v.Shape(), shape); ir.SameIndex(shape, v.Shape()) {
		return v
	}
	return v.g.Map(v.Type, shape, v.Broadcast(ir.Vars(len(shape))))
}

// Transpose returns the tensor whose dimensions are these of v.
func (v *Value) Transpose(axes ...int) *Value {
	axes, index := v.g.Axes(axes, v.OfRank(len(axes)).Rank()), make([]Size, len(axes))
	for d, axis := range axes {
		index[axis] = ir.Var(d)
	}
	return v.View(Each(axes, v.Size), index...)
}

// Move returns v with one dimension at another place.
func (v *Value) Move(from, to int) *Value {
	from, to = v.Axis(from), v.Axis(to)
	return v.Transpose(slices.Insert(With(Span(0, v.Rank()), from), to, from)...)
}

// Slice returns count elements along an axis, a step apart.
func (v *Value) Slice(axis int, start, count Size, step int) *Value {
	axis = v.Axis(axis)
	return v.View(With(v.Shape(), axis, count), With(ir.Vars(v.Rank()), axis, start.Add(ir.Var(axis).Times(step)))...)
}

// Reverse returns v backwards along an axis.
func (v *Value) Reverse(axis int) *Value {
	return v.Slice(axis, v.Size(axis).Plus(-1), v.Size(axis), -1)
}

// Pick returns the part of v at one position of an axis, without that axis.
func (v *Value) Pick(axis int, at Size) *Value {
	axis = v.Axis(axis)
	return v.View(With(v.Shape(), axis), slices.Insert(ir.Vars(v.Rank()-1), axis, at)...)
}

// Unsqueeze inserts a dimension of size 1, which becomes this axis.
func (v *Value) Unsqueeze(axis int) *Value {
	axis = v.g.Axis(axis, v.Rank()+1)
	return v.View(slices.Insert(v.Shape(), axis, one), With(ir.Vars(v.Rank()+1), axis)...)
}

// Along returns a vector as one axis of a tensor of some rank, to be broadcast along the others.
func (v *Value) Along(axis, rank int) *Value {
	axis = v.g.Axis(axis, rank)
	return v.View(With(Ones(rank), axis, v.OfRank(1).Size(0)), ir.Var(axis))
}

// Repeat returns v with each element along an axis n times in a row, cut off at a size.
func (v *Value) Repeat(axis, n int, size Size) *Value {
	axis = v.Axis(axis)
	v.g.Require(n > 0 && build.Modest(ir.Fixed(n)), "elements cannot be repeated %d times", n)
	return v.View(With(v.Shape(), axis, size), With(ir.Vars(v.Rank()), axis, ir.Var(axis).FloorDiv(n))...)
}

// Pad surrounds v with a scalar. A negative amount cuts.
func (v *Value) Pad(before, after []Size, fill Operand) *Value {
	shape, index := v.Shape(), ir.Vars(v.OfRank(len(before)).Rank())
	for d := range shape {
		shape[d], index[d] = shape[d].Add(before[d]).Add(after[d]), index[d].Sub(before[d])
	}
	if ir.SameIndex(shape, v.Shape()) && ir.SameIndex(index, ir.Vars(len(shape))) {
		return v
	}
	return v.g.Map(v.Type, shape, v.Padded(shape, index, v.Like(fill).Reshape().At()))
}

// Concat joins tensors along an axis.
func Concat(axis int, parts ...*Value) *Value {
	first := parts[0]
	axis = first.Axis(axis)
	var filled []*Value
	starts := []Size{{}}
	for _, part := range parts {
		size := part.OfRank(first.Rank()).Size(axis)
		if part.OfType(first.Type).OfShape(With(first.Shape(), axis, size)...); !size.Equal(Size{}) {
			filled, starts = append(filled, part), append(starts, starts[len(filled)].Add(size))
		}
	}
	var choose func(lo, hi int) *ir.Expr
	choose = func(lo, hi int) *ir.Expr {
		if hi-lo == 1 {
			return filled[lo].At(With(ir.Vars(first.Rank()), axis, ir.Var(axis).Sub(starts[lo]))...)
		}
		middle := (lo + hi) / 2
		return ir.Guard([]Size{ir.Var(axis).Sub(starts[middle])}, choose(middle, hi), choose(lo, middle))
	}
	if len(filled) < 2 {
		return append(filled, first)[0]
	}
	return first.g.Map(first.Type, With(first.Shape(), axis, starts[len(filled)]), choose(0, len(filled)))
}

// Stack joins tensors along a new axis.
func Stack(axis int, parts ...*Value) *Value {
	return Concat(axis, Each(parts, func(v *Value) *Value { return v.Unsqueeze(axis) })...)
}
