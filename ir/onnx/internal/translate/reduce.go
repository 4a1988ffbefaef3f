package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// A reducer leaves the axes that it reduces with size 1.
type reducer func(x *value, axes ...int) *value

func reduction(reduce reducer) op {
	return wide(func(n *node) *value {
		x := n.input(0)
		axes := n.Axes(n.fixedList("axes", 1), x.Rank())
		if !n.flag("noop_with_empty_axes") {
			axes = n.axesOrAll(axes, x.Rank())
		}
		return n.kept(reduce(x, axes...), axes...)
	})
}

func (n *node) kept(y *value, axes ...int) *value {
	if n.int("keepdims", 1) != 0 {
		return y
	}
	return squeezed(y, axes...)
}

func folding(f ir.Op) reducer {
	return func(x *value, axes ...int) *value { return x.Reduce(f, axes...) }
}

func norm1(x *value, axes ...int) *value { return x.Abs().Sum(axes...) }

func sumOfSquares(x *value, axes ...int) *value { return x.Mul(x).Sum(axes...) }

func norm2(x *value, axes ...int) *value {
	return asFloat(sumOfSquares(x, axes...)).Apply(ir.OpSqrt).Cast(x.Type)
}

func logSum(x *value, axes ...int) *value {
	return asFloat(x.Sum(axes...)).Apply(ir.OpLog).Cast(x.Type)
}

// asFloat returns x, as floats if it has integers.
func asFloat(x *value) *value {
	if x.Type.IsFloat() {
		return x
	}
	return x.Cast(format.Double)
}

func logSumExp(x *value, axes ...int) *value {
	top := asFloat(x).Reduce(ir.OpMax, axes...)
	y := logSum(asFloat(x).Sub(top).Exp(), axes...).Add(top)
	return top.Abs().Equal(infinity).Select(top, y).Cast(x.Type)
}

func argExtreme(f ir.Op) op {
	return func(n *node) *value {
		x := n.input(0)
		axis := x.Axis(n.int("axis", 0))
		return n.kept(x.ArgExtreme(f, axis, n.flag("select_last_index")), axis)
	}
}

// cumulative is a recurrence along an axis, which starts from the identity of its op.
func cumulative(f ir.Op, identity int) op {
	return func(n *node) *value {
		x := n.input(0)
		axis, reverse := x.Axis(n.fixed(n.size(1))), n.flag("reverse")
		if reverse {
			x = x.Reverse(axis)
		}
		if n.flag("exclusive") {
			none := make([]size, x.Rank())
			x = x.Pad(tensor.With(none, axis, one), tensor.With(none, axis, ir.Fixed(-1)), identity)
		}
		y, count := x.Variable(), x.Size(axis).Plus(-1)
		n.Nest(func(nest tensor.Nest) {
			nest.For(tensor.With(x.Shape(), axis, count), func(at []size) {
				next := tensor.With(at, axis, at[axis].Plus(1))
				nest.Store(y, next, nest.Load(y, at...).Apply(f, nest.Load(y, next...)))
			})
		})
		if reverse {
			return y.Value().Reverse(axis)
		}
		return y.Value()
	}
}

// topK takes k passes over each row, for the best element that comes after the last one found.
func topK(n *node) *value {
	x, k := n.input(0), ir.Fixed(n.int("k", 0))
	if n.has(1) {
		k = n.size(1)
	}
	axis := x.Axis(n.int("axis", -1))
	spare := x.Size(axis).Sub(k)
	n.Require(!spare.IsFixed() || spare.Const >= 0, "it takes %s of %s elements", k, x.Size(axis))
	n.ignore("sorted")
	keys := ordinals(x).Move(axis, -1)
	if n.int("largest", 1) == 0 {
		keys = keys.Not()
	}
	rows := keys.Shape()[:x.Rank()-1]
	_, greatest := keys.Type.Limits()
	shape := append(slices.Clone(rows), k.Plus(1)) // the first of each row comes before all elements
	best, where := keys.Like(greatest).Expand(shape).Variable(), n.Number(format.Int64, -1).Expand(shape).Variable()
	keys.Tensor()
	n.Nest(func(nest tensor.Nest) {
		nest.For(append(rows, k, x.Size(axis)), func(at []size) {
			row, pass, i := at[:len(rows):len(rows)], at[len(rows)], at[len(rows)+1]
			last, next, key := append(row, pass), append(row, pass.Plus(1)), keys.Like(keys.At(append(row, i)...))
			limit, leader, place := nest.Load(best, last...), nest.Load(best, next...), nest.Load(where, next...)
			remains := key.Less(limit).Or(key.Equal(limit).And(nest.Load(where, last...).Less(i)))
			leads := remains.And(place.Less(0).Or(key.Greater(leader)))
			nest.Store(best, next, leads.Select(key, leader))
			nest.Store(where, next, leads.Select(i, place))
		})
	})
	indices := where.Value().Slice(-1, one, k, 1).Move(-1, axis)
	n.set(1, indices)
	return gatherElements(x, indices, axis)
}

// ordinals returns signed integers in the order of the elements of x, with NaN above all numbers.
func ordinals(x *value) *value {
	if !x.Type.IsFloat() {
		if least, _ := format.Int64.Limits(); x.Type == format.Uint64 {
			return x.Cast(format.Int64).Apply(ir.OpXor, least)
		}
		return x.Cast(format.Int64)
	}
	t := format.Int64
	if x = widened(x); x.Type == format.Float {
		t = format.Int32
	}
	_, greatest := t.Limits()
	magnitude := x.Bitcast(t).And(greatest)
	return x.IsNaN().Select(greatest, x.Less(0).Select(magnitude.Neg(), magnitude))
}
