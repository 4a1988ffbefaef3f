package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// wrapped returns indices with the negative ones counted from the end of an axis.
func wrapped(indices *value, whole size) *value {
	indices = indices.Cast(format.Int64)
	return indices.Less(0).Select(indices.Add(whole), indices)
}

// indexAt returns one such index.
func indexAt(indices *value, whole size, at ...size) *ir.Expr {
	return wrapped(indices.Graph().Map(indices.Type, nil, indices.At(at...)), whole).Element()
}

func computed(index []size) []*ir.Expr { return tensor.Each(index, build.Index) }

func gatherOp(n *node) *value { return gather(n.input(0), n.input(1), n.int("axis", 0)) }

// gather returns x with the shape of the indices in place of an axis.
func gather(x, indices *value, axis int) *value {
	axis = x.Axis(axis)
	if at, ok := indices.Number(); ok {
		indices = x.Graph().Number(format.Int64, at).Expand(indices.Shape())
	}
	shape := tensor.With(x.Shape(), axis, indices.Shape()...)
	vars, after := ir.Vars(len(shape)), axis+indices.Rank()
	index := slices.Replace(computed(vars), axis, after, indexAt(indices, x.Size(axis), vars[axis:after]...))
	return x.Graph().Map(x.Type, shape, x.Gather(shape, index...))
}

func gatherElementsOp(n *node) *value {
	return gatherElements(n.input(0), n.input(1), n.int("axis", 0))
}

func gatherElements(x, indices *value, axis int) *value {
	axis = x.OfRank(indices.Rank()).Axis(axis)
	vars := ir.Vars(x.Rank())
	index := tensor.With(computed(vars), axis, indexAt(indices, x.Size(axis), vars...))
	return x.Graph().Map(x.Type, indices.Shape(), x.Gather(indices.Shape(), index...))
}

func gatherND(n *node) *value {
	x, indices, batch := n.input(0), n.input(1), n.int("batch_dims", 0)
	depth, lists := n.fixed(indices.Size(-1)), indices.Rank()-1
	n.Require(0 <= batch && batch <= lists && batch+depth <= x.Rank(), "its indices do not fit a tensor of rank %d", x.Rank())
	shape := slices.Concat(indices.Shape()[:lists], x.Shape()[batch+depth:])
	vars := ir.Vars(len(shape))
	index := computed(vars[:batch])
	for d := range depth {
		index = append(index, indexAt(indices, x.Size(batch+d), append(ir.Vars(lists), ir.Fixed(d))...))
	}
	return n.Map(x.Type, shape, x.Gather(shape, append(index, computed(vars[lists:])...)...))
}

func reverseSequence(n *node) *value {
	x, axis := n.input(0), n.int("time_axis", 0)
	time, length := n.Iota(x.Size(axis), 1).Along(axis, x.Rank()), n.input(1).Along(n.int("batch_axis", 1), x.Rank())
	return gatherElements(x, time.Less(length).Select(length.Sub(time).Sub(1), time).Expand(x.Shape()), axis)
}

// nonZero, like compress, is for constants: of data, the shape of the result would depend on it.
func nonZero(n *node) *value {
	x, found := n.input(0), nonZeros(n, 0)
	var index []int
	for d := range x.Rank() {
		for _, position := range found {
			at, _ := build.Delinearize(ir.Fixed(position), x.Shape())
			index = append(index, at[d].Const)
		}
	}
	return n.intVector(index).Reshape(ir.Shape(x.Rank(), len(found))...)
}

func nonZeros(n *node, input int) (positions []int) {
	for i, x := range n.numbers(input) {
		if x != 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func compress(n *node) *value {
	x := n.input(0)
	if n.attributes["axis"] == nil {
		x = x.Reshape(n.Product(x.Shape()...))
	}
	return gather(x, n.intVector(nonZeros(n, 1)), n.int("axis", 0))
}
