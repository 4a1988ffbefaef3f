package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// The defaults of epsilon.
const (
	standardEpsilon  = 1e-5
	microsoftEpsilon = 1e-12
)

// inverseRMS returns the reciprocal of the root of the mean square.
func inverseRMS(x *value, epsilon float64, axes ...int) *value {
	return x.Mul(x).Mean(axes...).Add(epsilon).Apply(ir.OpRsqrt)
}

// centered returns x less its mean, and that.
func centered(x *value, axes ...int) (deviations, mean *value) {
	mean = x.Mean(axes...)
	deviations = x.Sub(mean)
	deviations.Tensor() // for its two readers
	return deviations, mean
}

func standardized(x *value, epsilon float64, axes ...int) *value {
	deviations, _ := centered(x, axes...)
	return deviations.Mul(inverseRMS(deviations, epsilon, axes...))
}

// trailing returns the axes from that of the node on.
func (n *node) trailing(x *value) []int {
	n.ignore("stash_type") // statistics have 32 bits at least
	return tensor.Span(x.Axis(n.int("axis", -1)), x.Rank())
}

func layerNormalization(n *node) *value {
	x := n.input(0)
	deviations, mean := centered(x, n.trailing(x)...)
	inverse := inverseRMS(deviations, n.float("epsilon", standardEpsilon), n.trailing(x)...)
	stash := n.typed("stash_type", format.Float)
	n.outputs[1], n.outputs[2] = datum{tensor: mean.Cast(stash)}, datum{tensor: inverse.Cast(stash)}
	return n.plus(deviations.Mul(inverse).Mul(n.input(1)), 2)
}

func rmsNormalization(n *node) *value {
	x, scale := widened(n.input(0)), n.input(1)
	inverse := inverseRMS(x, n.float("epsilon", standardEpsilon), n.trailing(x)...)
	n.set(1, inverse)
	return x.Mul(inverse).Mul(scale.Cast(x.Type)).Cast(scale.Type)
}

// perChannel returns an input with an element for each channel of x, to be broadcast against it.
func (n *node) perChannel(i int, x *value) *value {
	return n.input(i).OfShape(x.Size(1)).Cast(x.Type).Along(1, x.Rank())
}

func batchNormalization(n *node) *value {
	x, momentum := n.input(0), n.float("momentum", 0.9)
	n.Require(n.int("spatial", 1) == 1, "statistics for each position are not supported")
	mean, variance := n.perChannel(3, x), n.perChannel(4, x)
	if n.flag("training_mode") {
		axes := tensor.With(tensor.Span(0, x.Rank()), 1)
		deviations, batchMean := centered(x, axes...)
		batchVariance := deviations.Mul(deviations).Mean(axes...)
		n.set(1, mean.Mul(momentum).Add(batchMean.Mul(1-momentum)).Reshape(x.Size(1)))
		n.set(2, variance.Mul(momentum).Add(batchVariance.Mul(1-momentum)).Reshape(x.Size(1)))
		mean, variance = batchMean, batchVariance
	}
	gain := n.perChannel(1, x).Mul(variance.Add(n.float("epsilon", standardEpsilon)).Apply(ir.OpRsqrt))
	return x.Sub(mean).Mul(gain).Add(n.perChannel(2, x))
}

func instanceNormalization(n *node) *value {
	x := n.input(0)
	return standardized(x, n.float("epsilon", standardEpsilon), tensor.Span(2, x.Rank())...).Mul(n.perChannel(1, x)).Add(n.perChannel(2, x))
}

func groupNormalization(n *node) *value {
	x := n.input(0)
	n.ignore("stash_type")
	y := standardized(x.Split(1, ir.Fixed(n.count("num_groups"))), n.float("epsilon", standardEpsilon), tensor.Span(2, x.Rank()+1)...)
	if n.opset >= 21 { // before which a group has one scale and bias
		y = y.Merge(1)
	}
	return y.Mul(n.perChannel(1, y)).Add(n.perChannel(2, y)).Reshape(x.Shape()...)
}

func meanVarianceNormalization(n *node) *value {
	axes := n.ints("axes")
	if len(axes) == 0 {
		axes = []int{0, 2, 3}
	}
	deviations, _ := centered(n.input(0), axes...)
	return deviations.Div(deviations.Mul(deviations).Mean(axes...).Apply(ir.OpSqrt).Add(1e-9))
}

func lpNormalization(n *node) *value {
	x, p := n.input(0), n.int("p", 2)
	n.Require(p == 1 || p == 2, "its p must be 1 or 2")
	norm := []reducer{norm1, norm2}[p-1](x, n.int("axis", -1))
	return norm.Equal(0).Select(0, x.Div(norm))
}

func lrn(n *node) *value {
	x, width := n.input(0), n.count("size")
	none, rank := make([]size, x.Rank()), x.Rank()
	squares := x.Mul(x).Pad(tensor.With(none, x.Axis(1), ir.Fixed((width-1)/2)), tensor.With(none, 1, ir.Fixed(width/2)), 0)
	sums := n.Total(x.Type, ir.OpAdd, x.Shape(), ir.Shape(width), squares.At(tensor.With(ir.Vars(rank), 1, ir.Var(1).Add(ir.Var(rank)))...))
	return x.Div(power(sums.Mul(n.float("alpha", 1e-4)/float64(width)).Add(n.float("bias", 1)), n.float("beta", 0.75)))
}

// skipped returns the sum of the node's first two inputs and its bias, which is also its fourth output.
func (n *node) skipped(bias int) *value {
	x := n.plus(n.input(0).Add(n.input(1)), bias)
	x.Tensor()
	n.set(3, x)
	return x
}

func skipLayerNormalization(n *node) *value {
	return n.plus(standardized(n.skipped(4), n.float("epsilon", microsoftEpsilon), -1).Mul(n.input(2)), 3)
}

func skipRMSNormalization(n *node) *value {
	x := n.skipped(3)
	return x.Mul(inverseRMS(x, n.float("epsilon", microsoftEpsilon), -1)).Mul(n.input(2))
}

func embedLayerNormalization(n *node) *value {
	ids := n.input(0).OfRank(2)
	embedded := func(table int, at *value) *value { return widened(gather(n.datum(table).tensor, at, 0)) }
	positions, lengths := n.Iota(ids.Size(1), 1), n.Number(format.Int32, 0).Expand(ids.Shape()[:1])
	if n.has(8) {
		positions = n.input(8)
	}
	gain := n.input(5)
	x := embedded(2, ids).Add(embedded(3, positions))
	if n.has(1) || n.has(4) {
		x = x.Add(embedded(4, n.input(1)))
	}
	if n.ignore("mask_index_type"); n.has(7) {
		lengths = squeezed(n.input(7).Equal(1).Cast(format.Int32).Sum(1), 1)
	}
	n.set(1, lengths)
	n.set(2, x)
	return standardized(x, n.float("epsilon", microsoftEpsilon), -1).Mul(gain).Add(n.input(6))
}
