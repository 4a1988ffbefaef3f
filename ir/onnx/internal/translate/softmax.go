package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// alongRows applies a function along an axis. Before opset 13, a row was that axis and all after it.
func alongRows(f func(x *value, axis int) *value) op {
	return wide(func(n *node) *value {
		x := n.input(0)
		if n.opset >= 13 {
			return f(x, x.Axis(n.int("axis", -1)))
		}
		axis := x.Axis(n.int("axis", 1))
		return f(x.Reshape(append(x.Shape()[:axis], n.Product(x.Shape()[axis:]...))...), axis).Reshape(x.Shape()...)
	})
}

func softmax(x *value, axis int) *value {
	weights := x.Sub(x.Reduce(ir.OpMax, axis)).Exp()
	return weights.Div(weights.Sum(axis))
}

func logSoftmax(x *value, axis int) *value {
	shifted := x.Sub(x.Reduce(ir.OpMax, axis))
	return shifted.Sub(logSum(shifted.Exp(), axis))
}

func hardmax(x *value, axis int) *value {
	return x.ArgExtreme(ir.OpMax, axis, false).Equal(x.Graph().Iota(x.Size(axis), x.Rank()-axis)).Cast(x.Type)
}

func likelihoodLoss(n *node) *value { return n.loss(n.input(0)) }

func crossEntropyLoss(n *node) *value {
	logs := logSoftmax(n.input(0), 1)
	n.set(1, logs)
	return n.loss(logs)
}

// loss returns the negative log likelihood of the node's targets.
func (n *node) loss(logs *value) *value {
	targets, counted := n.input(1).Cast(format.Int64), n.Number(format.Bool, 1)
	if n.attributes["ignore_index"] != nil {
		counted = targets.Equal(n.int("ignore_index", 0)).Not()
	}
	targets = counted.Select(targets, 0).OfShape(tensor.With(logs.Shape(), logs.Axis(1))...)
	weights := logs.Like(1).Expand(targets.Shape())
	if n.has(2) {
		weights = gather(n.input(2).OfShape(logs.Size(1)), targets, 0)
	}
	losses := counted.Select(squeezed(gatherElements(logs, targets.Unsqueeze(1), 1), 1).Neg().Mul(weights), 0)
	switch all := tensor.Span(0, losses.Rank()); n.choice("reduction", "mean", "sum", "none") {
	case "mean":
		return losses.Sum(all...).Div(counted.Select(weights, 0).Sum(all...)).Reshape()
	case "sum":
		return losses.Sum(all...).Reshape()
	}
	return losses
}
