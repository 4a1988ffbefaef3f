package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// A sequence is a list that exists only while the model is read, and an optional value is that value or nothing.

func (n *node) sequence() []*value {
	list := n.datum(0).sequence
	n.Require(list != nil, "its input 0 must be a sequence")
	return list
}

func (n *node) yieldSequence(list ...*value) *value {
	for _, x := range list {
		x.Tensor()
	}
	return n.yield([]datum{{sequence: append([]*value{}, list...)}})
}

// place returns the position in the sequence that an optional input gives, which is by default the last allowed.
func (n *node) place(i, last int) int {
	at := last
	if n.has(i) {
		if at = n.fixed(n.size(i)); at < 0 {
			at += len(n.sequence())
		}
	}
	n.Require(0 <= at && at <= last, "there is no position %d in a sequence of %d", at, len(n.sequence()))
	return at
}

func sequenceEmpty(n *node) *value {
	n.ignore("dtype")
	return n.yieldSequence()
}

func sequenceConstruct(n *node) *value { return n.yieldSequence(n.inputs()...) }

func sequenceInsert(n *node) *value {
	return n.yieldSequence(slices.Insert(slices.Clone(n.sequence()), n.place(2, len(n.sequence())), n.input(1))...)
}

func sequenceErase(n *node) *value {
	return n.yieldSequence(tensor.With(n.sequence(), n.place(1, len(n.sequence())-1))...)
}

func sequenceAt(n *node) *value { return n.sequence()[n.place(1, len(n.sequence())-1)] }

func sequenceLength(n *node) *value { return n.Scalar(ir.Fixed(len(n.sequence()))) }

func splitToSequence(n *node) *value {
	x, keeps := n.input(0), n.int("keepdims", 1) != 0 || n.has(1)
	axis, chunk := x.Axis(n.int("axis", 0)), 1
	if n.has(1) && n.input(1).Rank() > 0 {
		return n.yieldSequence(parts(x, axis, n.sizes(1))...)
	} else if n.has(1) {
		chunk = n.fixed(n.size(1))
	}
	n.Require(chunk > 0, "its parts must have a positive size")
	var list []*value
	for start, whole := 0, n.fixed(x.Size(axis)); start < whole; start += chunk {
		n.repeat()
		part := x.Slice(axis, ir.Fixed(start), ir.Fixed(min(chunk, whole-start)), 1)
		if !keeps {
			part = squeezed(part, axis)
		}
		list = append(list, part)
	}
	return n.yieldSequence(list...)
}

func concatFromSequence(n *node) *value {
	list, axis := n.sequence(), n.int("axis", 0)
	if n.Require(len(list) > 0, "its sequence is empty"); n.flag("new_axis") {
		return tensor.Stack(axis, list...)
	}
	return tensor.Concat(axis, list...)
}

func optionalOp(n *node) *value {
	if n.ignore("type"); n.has(0) {
		return identity(n)
	}
	return n.yield([]datum{{}})
}

func optionalHasElement(n *node) *value {
	if n.has(0) {
		return n.Number(format.Bool, 1)
	}
	return n.Number(format.Bool, 0)
}
