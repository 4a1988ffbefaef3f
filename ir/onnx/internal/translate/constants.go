package translate

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

func constant(n *node) *value {
	switch has := func(name string) bool { return n.attributes[name] != nil }; {
	case has("value_float"):
		return n.Number(format.Float, n.float("value_float", 0))
	case has("value_floats"):
		return n.floatVector(format.Float, n.attribute("value_floats").Floats)
	case has("value_int"):
		return n.intVector(n.attribute("value_int").Ints).Reshape()
	case has("value_ints"):
		return n.intVector(n.attribute("value_ints").Ints)
	}
	t := n.attribute("value").Tensor
	n.Require(t != nil, "a value that is sparse or a string is not supported")
	return n.Constant(t.Type, t.Array)
}

func (n *node) floatVector(t format.Type, list []float64) *value {
	a := ir.NewArray(t.DType(), len(list))
	for i, x := range list {
		a.SetFloat(i, x)
	}
	return n.Constant(t, a)
}

func (n *node) intVector(list []int) *value {
	a := ir.NewArray(ir.I64, len(list))
	for i, x := range list {
		a.SetBits(i, uint64(x))
	}
	return n.Constant(format.Int64, a)
}

func constantOfShape(n *node) *value {
	fill := n.Number(format.Float, 0)
	if t := n.attribute("value").Tensor; t != nil {
		fill = n.Constant(t.Type, t.Array).Reshape()
	}
	return fill.Expand(n.sizes(0))
}

func rangeOp(n *node) *value {
	start, limit, delta := n.input(0).Reshape(), n.input(1).Reshape(), n.input(2).Reshape()
	if start.Type.IsFloat() {
		counts, ok := limit.Sub(start).Div(delta).Apply(ir.OpCeil).Max(0).Sizes()
		n.needsConstant(1, ok)
		return n.Iota(counts[0], 1).Cast(start.Type).Mul(delta).Add(start)
	}
	first, last, step := n.size(0), n.size(1), n.fixed(n.size(2))
	n.Require(step != 0 && max(first.Const, -first.Const, last.Const, -last.Const, step, -step) < tensor.Unbounded, "its step is 0, or its numbers are too large")
	return n.Map(format.Int64, []size{n.steps(first, last, step)}, build.Index(first.Add(ir.Var(0).Times(step)))).Cast(start.Type)
}

// steps returns how many there are from a start to before an end.
func (n *node) steps(start, end size, step int) size {
	if step < 0 {
		start, end, step = end, start, -step
	}
	return n.Max(end.Sub(start).Plus(step-1).FloorDiv(step), size{})
}

func eyeLike(n *node) *value {
	x := n.input(0).OfRank(2)
	return n.Iota(x.Size(0), 2).Add(n.int("k", 0)).Equal(n.Iota(x.Size(1), 1)).Cast(n.typed("dtype", x.Type))
}

func oneHot(n *node) *value {
	depth, values := n.size(1), n.input(2).OfShape(ir.Fixed(2))
	axis := n.int("axis", -1)
	at := wrapped(n.input(0), depth).Unsqueeze(axis)
	return at.Equal(n.Iota(depth, 1).Along(axis, at.Rank())).Select(values.Pick(0, ir.Fixed(1)), values.Pick(0, size{}))
}

// cosineWindow is a0 - a1 cos(x) + a2 cos(2x) over one period.
func cosineWindow(a0, a1, a2 float64) op {
	return func(n *node) *value {
		count := n.size(0)
		x := n.Iota(count, 1).Cast(format.Double).Mul(2 * math.Pi).Div(count.Plus(min(n.int("periodic", 1), 1) - 1))
		y := x.Apply(ir.OpCos).Mul(-a1).Add(a0).Add(x.Mul(2).Apply(ir.OpCos).Mul(a2))
		return y.Cast(n.typed("output_datatype", format.Float))
	}
}
