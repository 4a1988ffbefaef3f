package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

func pad(n *node) *value {
	x, amounts, mode := n.input(0), n.list("pads", 1), n.choice("mode", "constant", "edge", "reflect", "wrap")
	axes := n.axesOrAll(n.fixedList("axes", 3), x.Rank())
	n.Require(len(amounts) == 2*len(axes), "it has %d pads for %d axes", len(amounts), len(axes))
	before, after := make([]size, x.Rank()), make([]size, x.Rank())
	for i, axis := range axes {
		before[axis], after[axis] = amounts[i], amounts[len(axes)+i]
	}
	fill := x.Like(n.float("value", 0))
	if n.has(2) {
		fill = n.input(2)
	}
	if mode == "constant" {
		return x.Pad(before, after, fill)
	}
	for _, axis := range axes {
		x = n.extended(x, axis, n.fixed(before[axis]), n.fixed(after[axis]), mode)
	}
	return x
}

func (n *node) axesOrAll(axes []int, rank int) []int {
	if len(axes) == 0 {
		return tensor.Span(0, rank)
	}
	return n.Axes(axes, rank)
}

// extended pads one axis with the tensor's own elements, after any negative amount has cut it.
func (n *node) extended(x *value, axis, before, after int, mode string) *value {
	x = x.Slice(axis, ir.Fixed(max(-before, 0)), x.Size(axis).Plus(min(before, 0)+min(after, 0)), 1)
	before, after = max(before, 0), max(after, 0)
	last := x.Size(axis).Plus(-1)
	switch {
	case before+after == 0:
		return x
	case mode == "edge" || last.Equal(size{}):
		return tensor.Concat(axis, x.Slice(axis, size{}, ir.Fixed(before), 0), x, x.Slice(axis, last, ir.Fixed(after), 0))
	case mode == "reflect" && (!last.IsFixed() || max(before, after) <= last.Const):
		return tensor.Concat(axis, x.Slice(axis, ir.Fixed(before), ir.Fixed(before), -1), x, x.Slice(axis, last.Plus(-1), ir.Fixed(after), -1))
	}
	n.Require(n.fixed(last) > 0, "an empty axis cannot be extended")
	if mode == "reflect" { // which is to wrap the way there and back
		x = tensor.Concat(axis, x, x.Slice(axis, last.Plus(-1), last.Plus(-1), -1))
	}
	at := ir.Var(axis).Plus(-before).Mod(x.Size(axis).Const)
	return x.View(tensor.With(x.Shape(), axis, last.Plus(1+before+after)), tensor.With(ir.Vars(x.Rank()), axis, at)...)
}

func centerCropPad(n *node) *value {
	x, sizes := n.input(0), n.sizes(1)
	axes := n.axesOrAll(n.ints("axes"), x.Rank())
	n.Require(len(sizes) == len(axes), "it has %d sizes for %d axes", len(sizes), len(axes))
	before, after := make([]size, x.Rank()), make([]size, x.Rank())
	for i, axis := range axes {
		growth := n.fixed(sizes[i].Sub(x.Size(axis)))
		before[axis], after[axis] = ir.Fixed(growth/2), ir.Fixed(growth-growth/2)
	}
	return x.Pad(before, after, 0)
}
