package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

var one = ir.Fixed(1)

func identity(n *node) *value {
	n.outputs[0] = n.datum(0)
	return nil
}

func shapeOp(n *node) *value {
	shape := n.input(0).Shape()
	within := func(at int) int {
		if at < 0 {
			at += len(shape)
		}
		return max(0, min(at, len(shape)))
	}
	start, end := within(n.int("start", 0)), within(n.int("end", len(shape)))
	return n.Vector(shape[start:max(start, end)])
}

func sizeOp(n *node) *value { return n.Scalar(n.Product(n.input(0).Shape()...)) }

func reshape(n *node) *value {
	x, shape, copies := n.input(0), n.sizes(1), !n.flag("allowzero")
	for d, s := range shape {
		if kept := d < x.Rank() && s.Equal(x.Size(d)); copies && !kept && !n.Assume(s.Plus(-1)) && n.Same(s, size{}) {
			shape[d] = x.Size(d)
		}
	}
	if open := slices.IndexFunc(shape, ir.Fixed(-1).Equal); open >= 0 {
		shape[open] = n.Quotient(x.Shape(), tensor.With(shape, open)...)
	}
	return x.Reshape(shape...)
}

func flatten(n *node) *value {
	x, axis := n.input(0), n.int("axis", 1)
	if axis != x.Rank() {
		axis = x.Axis(axis)
	}
	return x.Reshape(n.Product(x.Shape()[:axis]...), n.Product(x.Shape()[axis:]...))
}

func squeeze(n *node) *value {
	x := n.input(0)
	axes := n.Axes(n.fixedList("axes", 1), x.Rank())
	if len(axes) == 0 {
		return x.Reshape(slices.DeleteFunc(x.Shape(), func(s size) bool { return n.Same(s, one) })...)
	}
	return squeezed(x, axes...)
}

// squeezed returns x without some axes of size 1.
func squeezed(x *value, axes ...int) *value {
	var shape []size
	for d, s := range x.Shape() {
		if !slices.Contains(axes, d) {
			shape = append(shape, s)
		} else {
			x.Graph().Require(x.Graph().Unify(s, one), "the axis %d has size %s, and not 1", d, s)
		}
	}
	return x.Reshape(shape...)
}

func unsqueeze(n *node) *value {
	x, axes := n.input(0), n.fixedList("axes", 1)
	shape := x.Shape()
	for _, axis := range slices.Sorted(slices.Values(n.Axes(axes, x.Rank()+len(axes)))) {
		shape = slices.Insert(shape, axis, one)
	}
	return x.Reshape(shape...)
}

func transpose(n *node) *value {
	x, axes := n.input(0), n.ints("perm")
	if len(axes) == 0 {
		axes = tensor.Span(0, x.Rank())
		slices.Reverse(axes)
	}
	return x.Transpose(axes...)
}

func expand(n *node) *value { return n.input(0).Expand(n.sizes(1)) }

func tile(n *node) *value {
	counts := n.sizes(1)
	x := n.input(0).OfRank(len(counts))
	for d, count := range counts {
		if !count.Equal(one) {
			x = x.Unsqueeze(d).Expand(tensor.With(x.Shape(), d, count, x.Size(d))).Merge(d)
		}
	}
	return x
}

func concat(n *node) *value { return tensor.Concat(n.int("axis", 0), n.inputs()...) }

func split(n *node) *value {
	x, axis, sizes := n.input(0), n.int("axis", 0), n.list("split", 1)
	count := len(n.source.Outputs)
	n.Require(n.int("num_outputs", count) == count, "it has %d outputs, which is not its num_outputs", count)
	if len(sizes) == 0 {
		chunk := x.Size(axis).Plus(count - 1).FloorDiv(count)
		sizes = append(slices.Repeat([]size{chunk}, count-1), x.Size(axis).Sub(chunk.Times(count-1)))
	}
	for i, part := range parts(x, axis, sizes) {
		n.set(i, part)
	}
	return nil
}

// parts cuts an axis into pieces of some sizes.
func parts(x *value, axis int, sizes []size) (list []*value) {
	var start size
	for _, s := range sizes {
		list, start = append(list, x.Slice(axis, start, s, 1)), start.Add(s)
	}
	x.Graph().Require(x.Graph().Unify(start, x.Size(axis)), "the parts add up to %s, and not to %s", start, x.Size(axis))
	return list
}

func slice(n *node) *value {
	x, starts, ends, axes, strides := n.input(0), n.list("starts", 1), n.list("ends", 2), n.fixedList("axes", 3), n.fixedList("steps", 4)
	if len(axes) == 0 {
		axes = tensor.Span(0, len(starts))
	}
	if len(strides) == 0 {
		strides = slices.Repeat([]int{1}, len(starts))
	}
	n.Require(len(ends) == len(starts) && len(axes) == len(starts) && len(strides) == len(starts), "its lists differ in length")
	shape, index := x.Shape(), ir.Vars(x.Rank())
	for i, axis := range n.Axes(axes, x.Rank()) {
		step, whole := strides[i], shape[axis]
		n.Require(step != 0, "a step is 0")
		first, last := size{}, whole
		if step < 0 {
			first, last = ir.Fixed(-1), whole.Plus(-1)
		}
		start, end := n.position(starts[i], whole, size{}, last), n.position(ends[i], whole, first, last)
		if shape[axis], index[axis] = n.steps(start, end, step), start; !shape[axis].Equal(one) {
			index[axis] = start.Add(ir.Var(axis).Times(step))
		}
	}
	return x.View(shape, index...)
}

// position returns a place on an axis, counted from its end if it is negative, and clamped.
// A place with symbols is meant to be in range on an axis without, such as that of a table.
func (n *node) position(at, whole, lo, hi size) size {
	inTable := whole.IsFixed() && !at.IsFixed()
	switch {
	case at.IsFixed() && at.Const >= tensor.Unbounded:
		return hi
	case at.IsFixed() && at.Const <= -tensor.Unbounded:
		return n.Min(lo, hi)
	case inTable && at.Const > 0 && n.Assume(at):
	case !n.Decide(at):
		at = at.Add(whole)
	}
	if inTable && n.Assume(at.Sub(lo)) && n.Assume(hi.Sub(at)) {
		return at
	}
	return n.Min(n.Max(at, lo), hi)
}

func trilu(n *node) *value {
	x := n.input(0)
	diagonal, column := n.Iota(x.Size(-2), 2), n.Iota(x.Size(-1), 1)
	if k := n.optional(1); k != nil {
		diagonal = diagonal.Add(k.Reshape().Max(-tensor.Unbounded).Min(tensor.Unbounded))
	}
	if n.int("upper", 1) != 0 {
		return diagonal.AtMost(column).Select(x, 0)
	}
	return column.AtMost(diagonal).Select(x, 0)
}

func depthToSpace(n *node) *value {
	x, block := n.input(0).OfRank(4), ir.Fixed(n.count("blocksize"))
	channels := n.Quotient(x.Shape()[1:2], block, block)
	if n.choice("mode", "DCR", "CRD") == "DCR" {
		x = x.Reshape(tensor.With(x.Shape(), 1, block, block, channels)...).Transpose(0, 3, 4, 1, 5, 2)
	} else {
		x = x.Reshape(tensor.With(x.Shape(), 1, channels, block, block)...).Transpose(0, 1, 4, 2, 5, 3)
	}
	return x.Merge(4).Merge(2)
}

func spaceToDepth(n *node) *value {
	x, block := n.input(0).OfRank(4), n.count("blocksize")
	x = x.Split(3, x.Size(3).FloorDiv(block)).Split(2, x.Size(2).FloorDiv(block))
	return x.OfShape(x.Size(0), x.Size(1), x.Size(2), ir.Fixed(block), x.Size(4), ir.Fixed(block)).Transpose(0, 3, 5, 1, 2, 4).Merge(1).Merge(1)
}
