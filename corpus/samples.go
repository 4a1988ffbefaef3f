package corpus

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
)

type (
	value  = builder.Value
	scalar = builder.Scalar
)

var (
	attentionSizes = []Size{{"heads", 3}, {"queries", 33}, {"keys", 257}, {"depth", 33}}
	rowSizes       = []Size{{"rows", 33}, {"columns", 4099}}
	productSizes   = []Size{{"m", 65}, {"k", 257}, {"n", 129}}
	windowSizes    = []Size{{"batch", 2}, {"channels", 17}, {"height", 9}, {"width", 33}, {"window", 3}, {"stride", 2}}
	filterSizes    = append(slices.Clip(windowSizes), Size{"filters", 33})
)

var samples = []Sample{
	{"attention", attentionSizes, attention(func(scores value) value { return scores })},
	{"causal_attention", attentionSizes, attention(causal)},
	{"softcap_attention", attentionSizes, attention(softcap)},

	{"softmax", rowSizes, overRows(func(x value) value { return x.Softmax(-1) })},
	{"column_softmax", []Size{{"rows", 515}, {"columns", 129}}, overRows(func(x value) value { return x.Softmax(0) })},
	{"log_softmax", rowSizes, overRows(logSoftmax)},
	{"logsumexp", rowSizes, overRows(logSumExp)},
	{"layer_norm", rowSizes, overRows(layerNorm)},
	{"rms_norm", rowSizes, overRows(rmsNorm)},
	{"variance", rowSizes, overRows(func(x value) value { return moment(x, 2) })},
	{"kurtosis", rowSizes, overRows(kurtosis)},
	{"mean_deviation", rowSizes, overRows(func(x value) value { return x.Sub(x.Mean(-1)).Apply("math.absf").Mean(-1) })},
	{"gelu", rowSizes, overRows(gelu)},
	{"transpose", []Size{{"rows", 257}, {"columns", 257}}, overRows(func(x value) value { return x.Transpose(1, 0) })},
	{"argmax", rowSizes, argmax},

	{"matmul", productSizes, matmul},
	{"batch_matmul", append([]Size{{"batch", 3}}, productSizes...), batchMatmul},
	{"min_plus", productSizes, minPlus},
	{"mlp", []Size{{"batch", 33}, {"width", 65}, {"hidden", 257}}, mlp},

	{"conv", filterSizes, convolution},
	{"depthwise_conv", windowSizes, depthwise},
	{"max_pool", windowSizes, pooling("pooling_nchw_max", math.Inf(-1))},
	{"sum_pool", windowSizes, pooling("pooling_nchw_sum", 0)},
}

// attention is softmax(adjust(Q Kᵀ / √depth)) V.
func attention(adjust func(scores value) value) func(*builder.Func, []int) []value {
	return func(f *builder.Func, n []int) []value {
		heads, queries, keys, depth := n[0], n[1], n[2], n[3]
		q, k, v := f.Arg(ir.F32, heads, queries, depth), f.Arg(ir.F32, heads, keys, depth), f.Arg(ir.F32, heads, keys, depth)
		scores := q.Matmul(k.Transpose(0, 2, 1)).With("arith.mulf", 1/math.Sqrt(float64(depth)))
		return []value{adjust(scores).Softmax(-1).Matmul(v)}
	}
}

func causal(scores value) value {
	f := scores.Func
	return f.Map(ir.F32, func(x []scalar) scalar {
		return f.Select(f.Compare("sle", f.Index(2), f.Index(1)), x[0], f.Const(ir.F32, math.Inf(-1)))
	}, scores)
}

func softcap(scores value) value {
	const limit = 30
	return scores.With("arith.divf", limit).Apply("math.tanh").With("arith.mulf", limit)
}

func overRows(compute func(x value) value) func(*builder.Func, []int) []value {
	return func(f *builder.Func, n []int) []value { return []value{compute(f.Arg(ir.F32, n...))} }
}

func logSoftmax(x value) value {
	largest, _ := x.Max(-1)
	shifted := x.Sub(largest)
	return shifted.Sub(shifted.Apply("math.exp").Sum(-1).Apply("math.log"))
}

func logSumExp(x value) value {
	largest := x.Reduce("arith.maximumf", math.Inf(-1), -1)
	return x.Sub(largest).Apply("math.exp").Sum(-1).Apply("math.log").Add(largest)
}

const epsilon = 1e-5

func rmsNorm(x value) value {
	weight := x.Func.Arg(ir.F32, x.Shape[1])
	return x.Mul(x.Mul(x).Mean(-1).With("arith.addf", epsilon).Apply("math.rsqrt")).Mul(weight)
}

func layerNorm(x value) value {
	return rmsNorm(x.Sub(x.Mean(-1))).Add(x.Func.Arg(ir.F32, x.Shape[1]))
}

// moment is the mean of a power of the distance from the mean.
func moment(x value, order int) value {
	centred := x.Sub(x.Mean(-1))
	power := centred
	for range order - 1 {
		power = power.Mul(centred)
	}
	return power.Mean(-1)
}

func kurtosis(x value) value {
	variance := moment(x, 2)
	return moment(x, 4).Div(variance.Mul(variance).With("arith.addf", epsilon))
}

func gelu(x value) value {
	f := x.Func
	return f.Map(ir.F32, func(x []scalar) scalar {
		erf := f.Op("math.erf", f.Op("arith.divf", x[0], f.Const(ir.F32, math.Sqrt2)))
		return f.Op("arith.mulf", x[0], f.Op("arith.mulf", f.Op("arith.addf", erf, f.Const(ir.F32, 1)), f.Const(ir.F32, 0.5)))
	}, x)
}

func argmax(f *builder.Func, n []int) []value {
	largest, position := f.Arg(ir.F32, n...).Max(-1)
	return []value{largest, position}
}

func matmul(f *builder.Func, n []int) []value {
	return []value{f.Arg(ir.F32, n[0], n[1]).Matmul(f.Arg(ir.F32, n[1], n[2]))}
}

func batchMatmul(f *builder.Func, n []int) []value {
	return []value{f.Arg(ir.F32, n[0], n[1], n[2]).Matmul(f.Arg(ir.F32, n[0], n[2], n[3]))}
}

// minPlus is one step of shortest paths: a matrix product with min for + and + for ×.
func minPlus(f *builder.Func, n []int) []value {
	i, j, k := ir.Var(0), ir.Var(1), ir.Var(2)
	ins := []builder.Operand{f.Arg(ir.F32, n[0], n[1]).At(i, k), f.Arg(ir.F32, n[1], n[2]).At(k, j)}
	outs := []builder.Operand{f.Full(ir.F32, math.Inf(1), n[0], n[2]).At(i, j)}
	return f.Generic(3, ins, outs, func(x []scalar) []scalar {
		return []scalar{f.Op("arith.minimumf", f.Op("arith.addf", x[0], x[1]), x[2])}
	})
}

func mlp(f *builder.Func, n []int) []value {
	linear := func(x value, width int) value {
		return x.Matmul(f.Arg(ir.F32, width, x.Shape[1]).Transpose(1, 0)).Add(f.Arg(ir.F32, width))
	}
	return []value{linear(gelu(linear(f.Arg(ir.F32, n[0], n[1]), n[2])), n[1])}
}

// windowed pads an image by half a window, and returns it with the op's full name and the shape of its result.
func windowed(f *builder.Func, n []int, op string, padding float64) (image value, name string, shape []int) {
	window, stride := n[4], n[5]
	sides := []int{0, 0, window / 2, window / 2}
	image = f.Arg(ir.F32, n[:4]...).Pad(sides, sides, padding)
	shape = []int{n[0], n[1], (image.Shape[2]-window)/stride + 1, (image.Shape[3]-window)/stride + 1}
	return image, builder.Window(op, []int{stride, stride}, []int{1, 1}), shape
}

// convolution has a bias and a ReLU.
func convolution(f *builder.Func, n []int) []value {
	image, op, shape := windowed(f, n, "conv_2d_nchw_fchw", 0)
	shape[1] = n[6]
	filters, bias := f.Arg(ir.F32, n[6], n[1], n[4], n[4]), f.Arg(ir.F32, n[6])
	return []value{f.Named(op, bias.Broadcast(shape, 0, 2, 3), image, filters).ReLU()}
}

func depthwise(f *builder.Func, n []int) []value {
	image, op, shape := windowed(f, n, "depthwise_conv_2d_nchw_chw", 0)
	return []value{f.Named(op, f.Full(ir.F32, 0, shape...), image, f.Arg(ir.F32, n[1], n[4], n[4]))}
}

func pooling(op string, identity float64) func(*builder.Func, []int) []value {
	return func(f *builder.Func, n []int) []value {
		image, op, shape := windowed(f, n, op, identity)
		return []value{f.Named(op, f.Full(ir.F32, identity, shape...), image, f.Empty(ir.F32, n[4], n[4]))}
	}
}
