package translate

import (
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
