package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

func (n *node) poolWindow(x *value) window {
	return n.window(spatial(x), ir.Shape(n.ints("kernel_shape")...), n.flag("ceil_mode"))
}

// under returns the shape of a pooling of x, and the element of x or its padding at each point of that and the taps.
func (w window) under(x *value, fill tensor.Operand) (shape []size, element *ir.Expr) {
	lead, vars := x.Rank()-len(w), ir.Vars(x.Rank()+len(w))
	return append(x.Shape()[:lead], w.counts()...), w.padded(x, fill).At(slices.Concat(vars[:lead], w.at(vars[lead:], vars[x.Rank():]))...)
}

func (w window) pool(x *value, f ir.Op, fill tensor.Operand) *value {
	shape, element := w.under(x, fill)
	return x.Graph().Total(x.Type, f, shape, w.taps(), element)
}

func maxPool(n *node) *value {
	x := n.input(0)
	w, columnMajor := n.poolWindow(x), n.flag("storage_order")
	least, _ := x.Type.Limits()
	if n.wants(1) {
		places := n.Iota(n.Product(x.Shape()...), 1)
		if shape, axes := x.Shape(), tensor.Span(0, x.Rank()); columnMajor {
			slices.Reverse(shape[2:])
			slices.Reverse(axes[2:])
			places = places.Reshape(shape...).Transpose(axes...)
		}
		shape, element := w.under(x, least)
		_, place := w.under(places.Reshape(x.Shape()...), -1)
		n.set(1, n.Fold(shape, w.taps(), n.Extreme(x.Type, ir.OpMax, false, element, place, build.Int(-1))...)[1])
	}
	return w.pool(x, ir.OpMax, least)
}

func averagePool(n *node) *value {
	x := n.input(0)
	w, countsPads := n.poolWindow(x), n.flag("count_include_pad")
	counts := n.Number(format.Int64, 1)
	for d, s := range w {
		whole := x.Size(2 + d)
		if countsPads {
			whole, s.before, s.after = whole.Add(s.before).Add(s.after), size{}, size{}
		}
		if ones := counts.Like(1).Expand([]size{whole}); s.before.Equal(size{}) && s.after.Equal(size{}) && !n.flag("ceil_mode") {
			counts = counts.Mul(s.taps)
		} else {
			counts = counts.Mul(window{s}.pool(ones, ir.OpAdd, 0).Along(d, len(w)))
		}
	}
	return w.pool(x, ir.OpAdd, 0).Div(counts.Cast(x.Type))
}

func lpPool(n *node) *value {
	x, p := n.input(0), float64(n.int("p", 2))
	return power(n.poolWindow(x).pool(power(x.Abs(), p), ir.OpAdd, 0), 1/p)
}

func globalPool(reduce reducer) op {
	return wide(func(n *node) *value { return reduce(n.input(0), tensor.Span(2, n.input(0).Rank())...) })
}

func globalLpPool(n *node) *value {
	x, p := n.input(0), float64(n.int("p", 2))
	return power(power(x.Abs(), p).Sum(tensor.Span(2, x.Rank())...), 1/p)
}
