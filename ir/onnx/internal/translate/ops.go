package translate

import (
	"math"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// An op is a definition. It returns its first output, or sets that as it does the others.
type op func(n *node) *value

// wide makes an op compute in 32 bits what has 16, and round only its results.
func wide(define op) op {
	return func(n *node) *value { n.widens = true; return define(n) }
}

func opOf(o format.Operator) op { return ops[o.Domain][o.Type] }

// ops holds the definitions by domain and name.
var ops map[string]map[string]op

func init() { ops = map[string]map[string]op{"": standard(), "com.microsoft": microsoft()} }

func standard() map[string]op {
	return map[string]op{
		"Add": binary(ir.OpAdd), "Sub": binary(ir.OpSub), "Mul": binary(ir.OpMul), "Div": binary(ir.OpDiv),
		"Sum": wide(variadic(ir.OpAdd)), "Max": variadic(ir.OpMax), "Min": variadic(ir.OpMin), "Mean": wide(meanOfInputs),
		"And": binary(ir.OpAnd), "Or": binary(ir.OpOr), "Xor": binary(ir.OpXor), "Not": unary(ir.OpNot),
		"BitwiseAnd": binary(ir.OpAnd), "BitwiseOr": binary(ir.OpOr), "BitwiseXor": binary(ir.OpXor), "BitwiseNot": unary(ir.OpNot),
		"Equal": binary(ir.OpEq), "Less": binary(ir.OpLt), "LessOrEqual": binary(ir.OpLe),
		"Greater":        func(n *node) *value { return n.input(0).Greater(n.input(1)) },
		"GreaterOrEqual": func(n *node) *value { return n.input(0).AtLeast(n.input(1)) },
		"Where":          func(n *node) *value { return n.input(0).Select(n.input(1), n.input(2)) },
		"Mod":            mod, "Pow": wide(pow), "BitShift": bitShift, "Clip": clip,
		"Cast": cast, "CastLike": castLike, "BitCast": bitCast, "IsNaN": isNaN, "IsInf": isInf,

		"Neg": unary(ir.OpNeg), "Floor": unary(ir.OpFloor), "Ceil": unary(ir.OpCeil), "Round": unary(ir.OpRoundEven),
		"Sqrt": unary(ir.OpSqrt), "Exp": unary(ir.OpExp), "Log": unary(ir.OpLog), "Erf": unary(ir.OpErf),
		"Sin": unary(ir.OpSin), "Cos": unary(ir.OpCos), "Tan": unary(ir.OpTan),
		"Asin": unary(ir.OpAsin), "Acos": unary(ir.OpAcos), "Atan": unary(ir.OpAtan),
		"Sinh": unary(ir.OpSinh), "Cosh": unary(ir.OpCosh), "Tanh": unary(ir.OpTanh),
		"Asinh": unary(ir.OpAsinh), "Acosh": unary(ir.OpAcosh), "Atanh": unary(ir.OpAtanh),
		"Abs": formula((*value).Abs), "Sign": formula(sign), "Reciprocal": formula(reciprocal),

		"Relu": formula(relu), "Sigmoid": formula(sigmoid), "Softplus": formula(softplus), "Softsign": formula(softsign),
		"Mish":      formula(func(x *value) *value { return x.Mul(softplus(x).Apply(ir.OpTanh)) }),
		"HardSwish": formula(func(x *value) *value { return x.Mul(hardSigmoid(x, 1.0/6, 0.5)) }),
		"LeakyRelu": activation("LeakyRelu"), "ThresholdedRelu": activation("ThresholdedRelu"),
		"Elu": activation("Elu"), "HardSigmoid": activation("HardSigmoid"),
		"Selu": wide(selu), "Celu": wide(celu), "Gelu": wide(geluOp), "Swish": wide(swish(1)), "PRelu": prelu, "Shrink": shrink,
		"Dropout": dropout,

		"Constant": constant, "ConstantOfShape": constantOfShape, "Range": rangeOp, "EyeLike": eyeLike, "OneHot": oneHot,
		"HannWindow": cosineWindow(0.5, 0.5, 0), "HammingWindow": cosineWindow(25.0/46, 21.0/46, 0), "BlackmanWindow": cosineWindow(0.42, 0.5, 0.08),

		"Identity": identity, "Shape": shapeOp, "Size": sizeOp, "Reshape": reshape, "Flatten": flatten,
		"Squeeze": squeeze, "Unsqueeze": unsqueeze, "Transpose": transpose, "Expand": expand, "Tile": tile,
		"Concat": concat, "Split": split, "Slice": slice, "Pad": pad, "CenterCropPad": centerCropPad, "Trilu": trilu,
		"DepthToSpace": depthToSpace, "SpaceToDepth": spaceToDepth,

		"Gather": gatherOp, "GatherElements": gatherElementsOp, "GatherND": gatherND, "ReverseSequence": reverseSequence,
		"Scatter": scatterElements, "ScatterElements": scatterElements, "ScatterND": scatterND, "TensorScatter": tensorScatter,
		"NonZero": nonZero, "Compress": compress,

		"ReduceSum": reduction((*value).Sum), "ReduceMean": reduction((*value).Mean), "ReduceProd": reduction(folding(ir.OpMul)),
		"ReduceMax": reduction(folding(ir.OpMax)), "ReduceMin": reduction(folding(ir.OpMin)),
		"ReduceL1": reduction(norm1), "ReduceL2": reduction(norm2), "ReduceSumSquare": reduction(sumOfSquares),
		"ReduceLogSum": reduction(logSum), "ReduceLogSumExp": reduction(logSumExp),
		"ArgMax": argExtreme(ir.OpMax), "ArgMin": argExtreme(ir.OpMin), "TopK": topK,
		"CumSum": wide(cumulative(ir.OpAdd, 0)), "CumProd": wide(cumulative(ir.OpMul, 1)),

		"Softmax": alongRows(softmax), "LogSoftmax": alongRows(logSoftmax), "Hardmax": alongRows(hardmax),
		"NegativeLogLikelihoodLoss": wide(likelihoodLoss), "SoftmaxCrossEntropyLoss": wide(crossEntropyLoss),
		"LayerNormalization": wide(layerNormalization), "BatchNormalization": wide(batchNormalization),
		"RMSNormalization": rmsNormalization, "SimplifiedLayerNormalization": rmsNormalization,
		"InstanceNormalization": wide(instanceNormalization), "GroupNormalization": wide(groupNormalization),
		"MeanVarianceNormalization": wide(meanVarianceNormalization), "LpNormalization": wide(lpNormalization), "LRN": wide(lrn),

		"MatMul": matMul, "Gemm": gemm, "Einsum": wide(einsum),
		"Conv": wide(conv), "ConvTranspose": wide(convTranspose), "Col2Im": wide(col2Im),
		"MaxPool": maxPool, "AveragePool": wide(averagePool), "LpPool": wide(lpPool),
		"GlobalMaxPool": globalPool(folding(ir.OpMax)), "GlobalAveragePool": globalPool((*value).Mean), "GlobalLpPool": wide(globalLpPool),
		"Resize": wide(resize), "Upsample": wide(resize), "GridSample": wide(gridSample), "AffineGrid": wide(affineGrid),

		"Attention": wide(standardAttention), "RotaryEmbedding": wide(standardRotary),
		"RNN": wide(recurrent(simpleCell)), "GRU": wide(recurrent(gruCell)), "LSTM": wide(recurrent(lstmCell)),

		"QuantizeLinear": quantizeLinear, "DequantizeLinear": dequantizeLinear, "DynamicQuantizeLinear": dynamicQuantizeLinear,
		"MatMulInteger": matMulInteger, "ConvInteger": convInteger, "QLinearMatMul": qLinearMatMul, "QLinearConv": qLinearConv,

		"If": ifOp, "Loop": loop, "Scan": scan,
		"SequenceEmpty": sequenceEmpty, "SequenceConstruct": sequenceConstruct, "SequenceInsert": sequenceInsert,
		"SequenceErase": sequenceErase, "SequenceAt": sequenceAt, "SequenceLength": sequenceLength,
		"SplitToSequence": splitToSequence, "ConcatFromSequence": concatFromSequence,
		"Optional": optionalOp, "OptionalHasElement": optionalHasElement, "OptionalGetElement": identity,
	}
}

// microsoft returns the ops that ONNX Runtime's optimizers and quantizers write.
func microsoft() map[string]op {
	return map[string]op{
		"Gelu":      formula(gelu),
		"BiasGelu":  wide(func(n *node) *value { return gelu(n.plus(n.input(0), 1)) }),
		"FastGelu":  wide(func(n *node) *value { return tanhGelu(n.plus(n.input(0), 1)) }),
		"QuickGelu": wide(swish(1.702)),

		"SkipLayerNormalization": wide(skipLayerNormalization), "SkipSimplifiedLayerNormalization": wide(skipRMSNormalization),
		"EmbedLayerNormalization": wide(embedLayerNormalization),

		"Attention": wide(projectedAttention), "MultiHeadAttention": wide(multiHeadAttention),
		"GroupQueryAttention": wide(groupQueryAttention), "RotaryEmbedding": wide(microsoftRotary),

		"FusedMatMul": wide(fusedMatMul), "MatMulNBits": wide(matMulNBits), "GatherBlockQuantized": gatherBlockQuantized,
		"QuantizeLinear": quantizeLinear, "DequantizeLinear": dequantizeLinear,
		"DynamicQuantizeMatMul": dynamicQuantizeMatMul, "MatMulIntegerToFloat": wide(matMulIntegerToFloat),
		"QLinearAdd": qLinear(ir.OpAdd), "QLinearMul": qLinear(ir.OpMul),
		"QLinearGlobalAveragePool": qLinearGlobalAveragePool, "QGemm": qGemm,
	}
}

// sizing lists, for each op, the inputs that decide the shapes of its outputs.
var sizing = map[string][]int{
	"Reshape": {1}, "Expand": {1}, "Tile": {1}, "Squeeze": {1}, "Unsqueeze": {1}, "Split": {1}, "Slice": {1, 2, 3, 4},
	"Pad": {1, 3}, "CenterCropPad": {1}, "ConstantOfShape": {0}, "Range": {0, 1, 2}, "OneHot": {1}, "TopK": {1},
	"Resize": {3}, "AffineGrid": {1}, "Col2Im": {1, 2}, "CumSum": {1}, "CumProd": {1}, "Compress": {1}, "Dropout": {2},
	"HannWindow": {0}, "HammingWindow": {0}, "BlackmanWindow": {0}, "If": {0}, "Loop": {0, 1},
	"SequenceAt": {1}, "SequenceInsert": {2}, "SequenceErase": {1}, "SplitToSequence": {1}, "GroupQueryAttention": {6},
	"ReduceSum": {1}, "ReduceMean": {1}, "ReduceProd": {1}, "ReduceMax": {1}, "ReduceMin": {1},
	"ReduceL1": {1}, "ReduceL2": {1}, "ReduceSumSquare": {1}, "ReduceLogSum": {1}, "ReduceLogSumExp": {1},
}

var infinity = math.Inf(1)
