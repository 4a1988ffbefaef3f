"""Writes test cases for the reader, each a model with its inputs and the results that are wanted.

    python generate.py cases.zip               small models of our own, with ONNX Runtime's results
    python generate.py --standard onnx.zip     ONNX's own node tests, for go test -standard onnx.zip
"""

import io
import sys
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, parser

Arrays = dict[str, np.ndarray]
Case = tuple[str, onnx.ModelProto, Arrays, Arrays, list[np.ndarray] | None]  # its inputs, weights and results
rng = np.random.default_rng(0)


class Const:
    """An operand that is an initializer."""

    def __init__(self, value: Any, dtype: Any = None) -> None:
        self.tensor = value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value, dtype))


def f(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return (np.round(rng.normal(size=shape) * 32) / 32).astype(dtype)


def ints(lo: int, hi: int, *shape: int, dtype: Any = np.int64) -> np.ndarray:
    return rng.integers(lo, hi, shape).astype(dtype)


def u8(*shape: int) -> np.ndarray:
    return ints(0, 256, *shape, dtype=np.uint8)


def i8(*shape: int) -> np.ndarray:
    return ints(-60, 60, *shape, dtype=np.int8)  # so that ONNX Runtime's sums of pairs do not saturate


def i32(*values: Any) -> np.ndarray:
    return np.array(values, np.int32)


def scales(*shape: int) -> Const:
    return Const(rng.uniform(0.01, 0.1, shape), np.float32)


def nibbles(kind: int, *shape: int) -> Const:
    packed = u8((int(np.prod(shape)) + 1) // 2).tobytes()
    return Const(onnx.TensorProto(data_type=kind, dims=shape, raw_data=packed))


def op(title: str, *operands: Any, outputs: Any = 1, opset: int = 23, **attributes: Any) -> Case:
    """One node. Its title is its op, and then perhaps a word on the case."""
    domain, _, kind = title.split()[0].rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    used = outputs if isinstance(outputs, list) else range(outputs)
    results = [f"y{i}" if i in used else "" for i in range(max(used) + 1)]
    feed = {name: np.asarray(x) for name, x in zip(names, operands) if name and not isinstance(x, Const)}
    graph = helper.make_graph(
        [helper.make_node(kind, names, results, domain="com.microsoft" if domain else "", **attributes)], "case",
        [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for name, x in feed.items()],
        [onnx.ValueInfoProto(name=name) for name in results if name])
    for name, x in zip(names, operands):
        if isinstance(x, Const):
            graph.initializer.append(x.tensor)
            graph.initializer[-1].name = name
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return title, helper.make_model(graph, ir_version=10, opset_imports=imports), feed, {}, None


def text(title: str, source: str, *inputs: Any, opset: int = 20) -> Case:
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{source}')
    return title, model, {v.name: np.asarray(x) for v, x in zip(model.graph.input, inputs)}, {}, None


def elementwise() -> Iterator[Case]:
    wild = np.array([-100, -1.5, -0.0, 0.5, 2.5, 100, np.inf, -np.inf, np.nan], np.float32)
    for name in "Neg Abs Floor Ceil Round Exp Tanh Sigmoid Softplus Relu LeakyRelu Elu Selu IsNaN IsInf Reciprocal".split():
        yield op(name, wild)
    for name in "Erf Sin Cos Atan Sign Softsign Mish HardSwish HardSigmoid ThresholdedRelu Celu Gelu Shrink ms.Gelu ms.QuickGelu".split():
        yield op(name, 3 * f(9))
    yield op("Gelu tanh", f(9), approximate="tanh")
    yield op("ms.FastGelu", f(2, 5), f(5))
    yield op("ms.BiasGelu", f(2, 5), f(5))
    for name in "Add Sub Mul Div Min Max Sum Mean Less GreaterOrEqual Equal PRelu".split():
        yield op(name, f(2, 3, 4), f(3, 1) + 0.01)
    for name in "Div Mod Max Less BitwiseXor".split():
        yield op(f"{name} unsigned", u8(9), u8(9) | 1)
    yield op("Mod signed", ints(-9, 9, 12), ints(-4, 4, 12) | 1)
    yield op("Mod fmod", f(9), f(9) + 0.01, fmod=1)
    yield op("BitShift", u8(9), u8(9) % 8, direction="RIGHT")
    yield op("Pow cube", f(9), Const(3, np.float32))
    yield op("Pow of half", abs(f(9, dtype=np.float16)), f(9))
    yield op("Pow of integers", ints(-3, 4, 9), ints(0, 5, 9, dtype=np.int32))
    yield op("Clip", f(9), None, Const(0.5, np.float32))
    yield op("Clip 6", f(9), min=-0.5, max=0.5, opset=10)
    yield op("Where", f(2, 1) > 0, f(3), f(2, 3))
    for to in onnx.TensorProto.FLOAT16, onnx.TensorProto.BOOL, onnx.TensorProto.INT64:
        yield op(f"Cast unsigned to {to}", u8(9), to=to)
    yield op("Dropout", f(4), outputs=2)


def layout() -> Iterator[Case]:
    x = f(2, 3, 4)
    yield op("Reshape", x, Const([0, -1, 3]))
    yield op("Reshape by an input", x, np.array([6, 4]))
    yield op("Reshape empty", f(0, 3), Const([3, 0]), allowzero=1)
    yield op("Flatten", x, axis=-1)
    yield op("Unsqueeze 11", x, axes=[-1, 0], opset=11)
    yield op("Squeeze", f(1, 3, 1))
    yield op("Transpose", x, perm=[2, 0, 1])
    yield op("Expand", f(3, 1), Const([2, 1, 4]))
    yield op("Tile", x, Const([2, 1, 3]))
    yield op("Concat", x, f(2, 0, 4), f(2, 1, 4), x, axis=1)
    yield op("Split uneven", f(7), num_outputs=3, outputs=3)
    yield op("Slice backwards", x, Const([-1, 9]), Const([-2**63, 0]), Const([2, 1]), Const([-2, -1]))
    yield op("Slice empty", x, Const([5]), Const([2**63 - 1]))
    yield op("Pad cut", x, Const([0, -1, 2, 1, 0, -1]), Const(7, np.float32))
    for mode in "edge", "reflect", "wrap":
        yield op(f"Pad {mode}", x, Const([2, 1, 1, 3]), None, Const([1, 2]), mode=mode)
    yield op("CenterCropPad", x, Const([6, 1]), axes=[1, 2])
    yield op("Trilu", x, np.array(-1), upper=0)
    yield op("DepthToSpace", f(1, 8, 2, 3), blocksize=2, mode="CRD")
    yield op("SpaceToDepth", f(1, 2, 4, 6), blocksize=2)
    yield op("Range", Const(7), Const(-3), Const(-3))
    yield op("Range of floats", *(Const(v, np.float32) for v in (1, 2.1, 0.25)))
    yield op("OneHot", ints(-4, 5, 2, 3), Const(4), f(2), axis=1)
    yield op("EyeLike", f(3, 4), k=1)
    yield op("BlackmanWindow", Const(8), periodic=0)
    yield op("Gather", x, ints(-3, 3, 2, 2), axis=1)
    yield op("GatherElements", x, ints(-4, 4, 2, 2, 5), axis=2)
    yield op("GatherND", x, ints(-3, 3, 2, 5, 1), batch_dims=1)
    yield op("ScatterElements", x, ints(-3, 3, 1, 5, 2), f(1, 5, 2), axis=1, reduction="add")
    yield op("ScatterND", x, np.array([[1, -1], [0, 1]]), f(2, 4))
    yield op("ReverseSequence", x, np.array([1, 3]), batch_axis=0, time_axis=1)
    yield op("NonZero", Const([[0, 1, 2], [3, 0, 0]]))
    yield op("Compress", x, Const([True, False, True]), axis=1)


def reductions() -> Iterator[Case]:
    x = f(2, 3, 4)
    for name in "Sum Mean Prod Max Min L1 L2 SumSquare LogSumExp".split():
        yield op(f"Reduce{name}", x, Const([-1, 0]), keepdims=0)
    yield op("ReduceMax unsigned", u8(3, 9), axes=[1], opset=13)
    yield op("ReduceMean half", f(2, 3000, dtype=np.float16) // 4 + 1, Const([1]))
    yield op("ArgMax last", np.round(x), axis=2, select_last_index=1)
    yield op("ArgMin", ints(0, 3, 3, 9, dtype=np.int32), axis=1, keepdims=0)
    yield op("TopK ties", np.round(f(3, 9, 2)), Const([4]), axis=1, outputs=2)
    yield op("TopK in blocks", np.round(9 * f(2, 70)), Const([70]), outputs=2)
    yield op("TopK of the least", np.array([-2**63, 5] * 20), Const([30]), outputs=2)
    yield op("TopK smallest", ints(-5, 5, 9), Const([9]), largest=0, outputs=2)
    yield op("CumSum", x, Const(1), exclusive=1, reverse=1)
    yield op("CumSum of one", ints(0, 9, 3, 1), Const(1))
    for name in "Softmax", "LogSoftmax", "Hardmax":
        yield op(name, 30 * x, axis=1)
    yield op("Softmax 11", x, opset=11)
    yield op("SoftmaxCrossEntropyLoss", x, ints(0, 3, 2, 4), abs(f(3)), ignore_index=1, outputs=2)
    yield op("LayerNormalization", x, f(3, 4), f(4), axis=1, outputs=3)
    yield op("LayerNormalization half", *(f(*shape, dtype=np.float16) for shape in ((2, 8), (8,))), outputs=2)
    yield op("RMSNormalization", x, f(4))
    yield op("SimplifiedLayerNormalization", x, f(4), epsilon=0.1, opset=14)
    yield op("BatchNormalization", x, f(3), f(3), f(3), abs(f(3)))
    yield op("InstanceNormalization", x, f(3), f(3))
    yield op("GroupNormalization", f(2, 6, 3), f(6), f(6), num_groups=2)
    yield op("LpNormalization", x, p=1, axis=1, opset=20)
    yield op("LRN", f(1, 5, 2, 2), size=3, alpha=0.5)
    yield op("ms.SkipLayerNormalization", x, f(2, 3, 4), f(4), f(4), f(4), outputs=[0, 3])
    yield op("ms.SkipSimplifiedLayerNormalization", x, f(2, 3, 4), f(4), epsilon=0.1, outputs=[0, 3])
    yield op("ms.EmbedLayerNormalization", i32([1, 4, 2], [0, 3, 3]), i32([0, 1, 1], [0, 0, 1]), f(5, 4), f(6, 4), f(2, 4), f(4), f(4),
             i32([1, 1, 0], [1, 1, 1]), outputs=3)


def products() -> Iterator[Case]:
    yield op("MatMul broadcast", f(2, 1, 3, 4), f(3, 4, 2))
    yield op("MatMul vectors", f(4), f(4))
    yield op("MatMul half", f(3, 40, dtype=np.float16), Const(f(40, 2), np.float16))
    yield op("Gemm", f(4, 3), f(2, 4), f(3, 1), transA=1, transB=1, alpha=0.5, beta=2.0)
    yield op("ms.FusedMatMul", f(2, 3, 4), f(2, 5, 4), transB=1, alpha=0.5)
    yield op("Einsum", f(2, 3, 3), f(1, 3, 4), equation="...ii,...ik")
    yield op("Conv", f(2, 4, 7, 6), f(6, 2, 3, 2), f(6), group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 1])
    yield op("Conv same", f(1, 2, 8), f(3, 2, 3), strides=[2], auto_pad="SAME_LOWER")
    yield op("ConvTranspose", f(1, 4, 3, 4), f(4, 3, 3, 2), f(6), group=2, strides=[2, 3], dilations=[1, 2], pads=[1, 0, 0, 1],
             output_padding=[1, 0])
    yield op("ConvTranspose same", f(1, 2, 4), f(2, 2, 5), strides=[2], auto_pad="SAME_UPPER")
    yield op("Col2Im", f(1, 8, 6), Const([4, 4]), Const([2, 2]), strides=[2, 1])
    image = f(1, 2, 5, 6)
    yield op("MaxPool", image, kernel_shape=[2, 3], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1, storage_order=1, outputs=2)
    for counted in 0, 1:
        yield op(f"AveragePool {counted}", image, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1,
                 count_include_pad=counted)
    yield op("LpPool", image, kernel_shape=[2, 2], p=3, opset=20)
    yield op("GlobalAveragePool", image)
    for transform in "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel":
        for mode in "nearest", "linear", "cubic":
            yield op(f"Resize {mode} {transform}", image, None, None, Const([1, 2, 10, 5]), mode=mode,
                     coordinate_transformation_mode=transform)
    yield op("Resize antialias", image, None, Const([1, 1, 0.6, 0.5], np.float32), mode="linear", antialias=1)
    yield op("Resize at a tie", image, None, Const([1, 1, 1, 0.6], np.float32), nearest_mode="floor")
    yield op("Resize 11", image, Const([], np.float32), Const([1, 1, 2, 3], np.float32), opset=11)
    yield op("Upsample", image, Const([1, 1, 2, 1.5], np.float32), opset=9)
    for mode, padding in ("linear", "zeros"), ("nearest", "border"), ("cubic", "reflection"):
        yield op(f"GridSample {mode}", image, f(1, 3, 2, 2), mode=mode, padding_mode=padding, opset=20)
    yield op("AffineGrid", f(2, 2, 3), Const([2, 1, 3, 4]))


def attention() -> Iterator[Case]:
    yield op("Attention grouped", f(2, 3, 16), f(2, 3, 8), f(2, 3, 12), None, f(2, 2, 2, 4), f(2, 2, 2, 6),
             q_num_heads=4, kv_num_heads=2, is_causal=1, outputs=3)
    yield op("Attention masked", f(2, 2, 3, 4), f(2, 2, 5, 4), f(2, 2, 5, 4), np.eye(3, 5) + f(3, 5) > -0.5, scale=0.3)
    yield op("RotaryEmbedding", f(2, 2, 3, 6), f(5, 2), f(5, 2), ints(0, 5, 2, 3), rotary_embedding_dim=4, interleaved=1)
    yield op("ms.RotaryEmbedding", f(2, 3, 8), np.array([1]), f(5, 2), f(5, 2))
    yield op("ms.RotaryEmbedding partial", f(2, 2, 3, 6), ints(0, 5, 2, 3), f(5, 2), f(5, 2), rotary_embedding_dim=4, num_heads=2)
    x, weights, bias = f(2, 3, 8), f(8, 24) / 2, f(24)
    for name, mask in ("lengths", i32(2, 3)), ("ends and starts", i32(3, 2, 1, 0)), ("mask", i32([1, 0, 1], [1, 1, 0])):
        yield op(f"ms.Attention {name}", x, weights, bias, mask, num_heads=2)
    yield op("ms.Attention past", x, weights, bias, None, f(2, 2, 2, 2, 4), num_heads=2, unidirectional=1, outputs=2)
    yield op("ms.MultiHeadAttention", x, f(2, 4, 8), f(2, 4, 8), bias, i32([1, 0, 1, 1], [1, 1, 0, 0]), f(2, 2, 3, 4), num_heads=2)
    yield op("ms.MultiHeadAttention past", x, f(2, 3, 8), f(2, 3, 8), None, None, None, f(2, 2, 2, 4), f(2, 2, 2, 4), num_heads=2,
             unidirectional=1, outputs=3)
    yield op("ms.MultiHeadAttention cross", x, f(2, 2, 5, 4), f(2, 2, 5, 4), bias, num_heads=2)
    grouped = dict(num_heads=2, kv_num_heads=1, outputs=3)
    yield op("ms.GroupQueryAttention prompt", f(1, 4, 32), f(1, 4, 16), f(1, 4, 16), f(1, 1, 0, 16), f(1, 1, 0, 16), i32(3), np.int32(4),
             local_window_size=2, softcap=2.0, **grouped)
    yield op("ms.GroupQueryAttention decode", f(2, 1, 64), None, None, f(2, 1, 4, 16), f(2, 1, 4, 16), i32(4, 2), np.int32(5), f(6, 8),
             f(6, 8),
             do_rotary=1, **grouped)
    yield op("ms.GroupQueryAttention room", f(1, 2, 32), f(1, 2, 16), f(1, 2, 16), f(1, 1, 6, 16), f(1, 1, 6, 16), i32(3), np.int32(4),
             None, None, None, None, f(2), **grouped)


def recurrent() -> Iterator[Case]:
    x, lengths = f(4, 2, 3), i32(4, 2)
    yield op("RNN", x, f(1, 5, 3), f(1, 5, 5) / 2, hidden_size=5, direction="reverse", activations=["LeakyRelu"],
             activation_alpha=[0.1], outputs=2, opset=20)
    for linear in 0, 1:
        yield op(f"GRU {linear}", x, f(2, 15, 3), f(2, 15, 5), f(2, 30), lengths, f(2, 2, 5),
                 hidden_size=5, direction="bidirectional", linear_before_reset=linear, outputs=2, opset=20)
    yield op("LSTM", x, f(2, 20, 3), f(2, 20, 5), f(2, 40), lengths, f(2, 2, 5), f(2, 2, 5), f(2, 15),
             hidden_size=5, direction="bidirectional", outputs=3, opset=20)
    yield op("LSTM coupled", x, f(1, 20, 3), f(1, 20, 5), hidden_size=5, input_forget=1, outputs=[1], opset=20)


def quantized() -> Iterator[Case]:
    zero, signed = Const(120, np.uint8), Const(-3, np.int8)
    yield op("QuantizeLinear", 9 * f(2, 3, 4), scales(3), Const(i8(3)))
    yield op("QuantizeLinear blocks", f(2, 5), scales(2, 3), Const(u8(2, 3)), block_size=2)
    yield op("DequantizeLinear", u8(2, 3), scales(), zero)
    yield op("DequantizeLinear int4", nibbles(onnx.TensorProto.INT4, 3, 5), abs(f(3, 2)), nibbles(onnx.TensorProto.INT4, 3, 2),
             block_size=4)
    yield op("DynamicQuantizeLinear", f(3, 7), outputs=3)
    yield op("DynamicQuantizeLinear zeros", 0 * f(3), outputs=3)
    yield op("MatMulInteger", u8(2, 3, 9), Const(u8(9, 4)), np.uint8(7), Const(u8(4)))
    yield op("ConvInteger", u8(1, 2, 4, 4), Const(u8(3, 2, 3, 3)), np.uint8(7), zero, pads=[1, 1, 1, 1])
    yield op("QLinearMatMul", u8(3, 9), scales(), zero, Const(i8(9, 4)), scales(), signed, Const(0.9, np.float32), zero)
    yield op("QLinearConv", u8(1, 2, 4, 4), scales(), zero, Const(i8(3, 2, 3, 3)), scales(3), Const([0] * 3, np.int8),
             Const(0.9, np.float32), zero,
             Const(i32(5, -900, 70)), pads=[1, 1, 1, 1])
    yield op("ms.QLinearAdd", u8(9), scales(), zero, u8(9), scales(), zero, scales(), zero)
    yield op("ms.QLinearGlobalAveragePool", u8(1, 3, 2, 3), scales(), zero, scales(), zero, channels_last=0)
    yield op("ms.QGemm", u8(3, 9), scales(), zero, Const(i8(4, 9)), scales(), signed, Const(i32(1, 2, 3, 4)), transB=1)
    yield op("ms.DynamicQuantizeMatMul", f(3, 9), Const(i8(9, 4)), scales(4), None, f(4))
    yield op("ms.MatMulIntegerToFloat", u8(3, 9), Const(i8(9, 4)), scales(), scales(), zero, signed)
    blocks = dict(K=40, N=3, block_size=16, bits=4)
    yield op("ms.MatMulNBits", f(2, 40), Const(u8(3, 3, 8)), scales(9), **blocks)
    yield op("ms.MatMulNBits zeros", f(2, 40), Const(u8(3, 3, 8)), scales(3, 3), Const(u8(3, 2)), None, f(3), **blocks)
    yield op("ms.GatherBlockQuantized", nibbles(onnx.TensorProto.UINT4, 5, 32), ints(0, 5, 2, 2), scales(5, 2),
             nibbles(onnx.TensorProto.UINT4, 5, 2), block_size=16)
    yield op("ms.GatherBlockQuantized bytes", Const(u8(5, 16)), ints(0, 5, 3), scales(5, 2), block_size=16)


def graphs() -> Iterator[Case]:
    branches = """g (float[N] x) => (float[N] y) <float zero = {0}> {
        sum = ReduceSum <keepdims = 0> (x)
        up = Greater(sum, zero)
        y = If (up) <then_branch = a () => (float[N] p) { p = Exp(x) }, else_branch = b () => (float[N] q) { q = Neg(x) }> }"""
    yield text("If on data, then", branches, abs(f(3)))
    yield text("If on data, else", branches, -abs(f(3)))
    yield text("If on an input", """g (bool c, float[3] x) => (float[N] y) {
        y = If (c) <then_branch = a () => (float[6] p) { p = Concat <axis = 0> (x, x) },
                    else_branch = b () => (float[3] q) { q = Neg(x) }> }""",
        True, f(3))
    yield text("If on a size", """g (float[N, 3] x) => (float[M] y) <int64[1] one = {1}, int64[1] zero = {0}> {
        n = Shape <end = 1> (x)  c = Equal(n, one)
        y = If (c) <then_branch = a () => (float[3] p) { p = Squeeze(x, zero) },
                    else_branch = b () => (float[N] q) { q = ReduceMax <keepdims = 0> (x, one) }> }""", f(1, 3))
    yield text("Loop", """g (int64 n, float[2] x) => (float[2] y, float[N, 2] all) {
        y, all = Loop (n, "", x) <body = b (int64 i, bool c, float[2] a) => (bool d, float[2] e, float[2] s) {
            d = Identity(c)  k = Cast <to = 1> (i)  e = Add(a, k)  s = Mul(e, x) }> }""", 3, f(2))
    yield text("Loop until", """g (float x) => (float y) <int64 n = {9}, bool go = {1}, float limit = {10}> {
        y = Loop (n, go, x) <body = b (int64 i, bool c, float a) => (bool d, float e) { e = Add(a, a)  d = Less(e, limit) }> }""",
        np.float32(1.5))
    yield text("Scan", """g (float[2] s, float[2, 3] x) => (float[2] t, float[2, 3] y) {
        t, y = Scan (s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [-1],
            body = b (float[2] a, float[2] e) => (float[2] c, float[2] o) { c = Add(a, e)  o = Mul(c, e) }> }""", f(2), f(2, 3))
    yield text("Sequences", """g (float[3, 2] x) => (float[2, 3] y, int64 n) <int64 at = {-2}> {
        s = SplitToSequence <keepdims = 0> (x)  e = SequenceAt(s, at)  t = SequenceInsert(s, e)  u = SequenceErase(t, at)
        y = ConcatFromSequence <axis = 1, new_axis = 1> (u)  n = SequenceLength(t) }""", f(3, 2))
    yield text("Functions", """g (float[4] x) => (float[4] y, float[4] z) { y = local.Twice <slope = 0.5> (x)  z = local.Leak(x) }
        <domain: "local", opset_import: ["": 20]> Leak <alpha: float = 0.25> (x) => (y) { y = LeakyRelu <alpha: float = @alpha> (x) }
        <domain: "local", opset_import: ["": 20, "local": 1]> Twice <slope> (x) => (y) {
            t = local.Leak <alpha: float = @slope> (x)  y = local.Leak(t) }""", -abs(f(4)))
    yield text("Ports", "g (uint8[2] x) => (uint8[2] x, uint8[2] y, float[1] c) <float[1] c = {2}> { y = Identity(x) }", u8(2))
    yield text("Encoder", """g (float[batch, length, 8] x, int64[batch, length] mask) => (float[batch, length, 8] y)
        <int64[2] split = {2, 4}, int64[1] rest = {-1}, int64[2] middle = {1, 2}, int64[1] zero = {0}, float lowest = {-3.4e38},
         float none = {0},
         int64[3] flat = {0, 0, -1}, int64[1] one = {1}, int64[1] width = {4}> {
        outer = Shape <end = 2> (x)  length = Gather(outer, one)  shape = Concat <axis = 0> (outer, split)
        h = Reshape(x, shape)  q = Transpose <perm = [0, 2, 1, 3]> (h)
        merged = Concat <axis = 0> (rest, length, width)  rows = Reshape(q, merged)  columns = Transpose <perm = [0, 2, 1]> (rows)
        lead = Shape <end = 2> (q)  back = Concat <axis = 0> (lead, width, length)  k = Reshape(columns, back)
        seen = Cast <to = 9> (mask)  wide = Unsqueeze(seen, middle)  bias = Where(wide, none, lowest)
        raw = MatMul(q, k)  scores = Add(raw, bias)  p = Softmax(scores)
        bad = IsNaN(p)  weights = Where(bad, none, p)  o = MatMul(weights, q)
        t = Transpose <perm = [0, 2, 1, 3]> (o)  y = Reshape(t, flat) }""", f(2, 5, 8), np.array([[1, 1, 1, 0, 0], [0] * 5]))


def read_by(widen: Case, kind: str, x: np.ndarray, **attributes: Any) -> Case:
    """The constant that one node yields, as the weights or the table of another."""
    title, model, _, _, _ = widen
    model.graph.node.append(helper.make_node(kind, ["y0", "x"] if kind == "Gather" else ["x", "y0"], ["y"], **attributes))
    model.graph.input.append(helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape))
    model.graph.output[0].name = "y"
    return f"{title}, narrow {kind}", model, {"x": x}, {}, None


def narrow() -> Iterator[Case]:
    """Weights that are large enough to be kept at their own width."""
    int4, uint4 = onnx.TensorProto.INT4, onnx.TensorProto.UINT4
    for rows in [1, 40]:
        blocks = dict(K=64, N=32, block_size=32)
        yield op(f"ms.MatMulNBits narrow, 4 bits, {rows} rows", f(rows, 64), Const(u8(32, 2, 16)), scales(64), bits=4, **blocks)
        yield op(f"ms.MatMulNBits narrow, 8 bits, {rows} rows", f(rows, 64), Const(u8(32, 2, 32)), scales(64), bits=8, **blocks)
        yield op(f"ms.MatMulNBits narrow, a short block, {rows} rows", f(rows, 72), Const(u8(16, 3, 16)), scales(16, 3), Const(u8(16, 2)),
                 K=72, N=16, block_size=32, bits=4)
        yield op(f"MatMulInteger narrow, {rows} rows", u8(rows, 70), Const(i8(70, 32)), np.uint8(7), Const(-3, np.int8))
        yield read_by(op(f"DequantizeLinear int4, {rows} rows", nibbles(int4, 64, 32), scales(4, 32), nibbles(int4, 4, 32),
                         axis=0, block_size=16), "MatMul", f(rows, 64))
    yield op("MatMulInteger narrow, signed", i8(5, 64), Const(i8(64, 32)), np.int8(-9))
    yield read_by(op("DequantizeLinear whole", Const(u8(33, 32)), scales(), Const(120, np.uint8)), "MatMul", f(3, 33))
    yield read_by(op("DequantizeLinear across", nibbles(uint4, 32, 64), scales(32, 2), block_size=32), "MatMul", f(3, 32))
    yield read_by(op("DequantizeLinear axis", Const(i8(32, 40)), scales(32), axis=0), "Gemm", f(2, 40), transB=1)
    yield read_by(op("DequantizeLinear axis", Const(i8(16, 8, 3, 3)), scales(16), axis=0), "Conv", f(1, 8, 4, 5), pads=[1, 1, 1, 1])
    yield read_by(op("DequantizeLinear blocks", Const(i8(20, 64)), scales(20, 2), block_size=32), "Gather", ints(-20, 20, 2, 3))
    yield read_by(op("Cast half", Const(f(32, 32, dtype=np.float16)), to=onnx.TensorProto.FLOAT), "MatMul", f(1, 32))
    yield read_by(op("Cast half", Const(f(32, 32, dtype=np.float16)), to=onnx.TensorProto.FLOAT), "Gather", ints(0, 32, 3))
    yield op("ms.GatherBlockQuantized narrow, int4", nibbles(int4, 40, 64), ints(-40, 40, 3), scales(40, 2), block_size=32)
    yield read_by(op("DequantizeLinear uint4", nibbles(uint4, 40, 64), scales(40), axis=0), "Gather", ints(0, 40, 3))
    yield op("ms.GatherBlockQuantized narrow", Const(u8(40, 32)), ints(0, 40, 3), scales(40, 2), block_size=32)


def standard() -> Iterator[Case]:
    from onnx.backend.test.case.node import collect_testcases

    for case in collect_testcases(None):
        inputs, outputs = case.data_sets[0]
        if all(isinstance(x, np.ndarray | np.generic) and x.dtype.isbuiltin == 1 and x.dtype.kind in "fiub" for x in [*inputs, *outputs]):
            feed = {v.name: np.asarray(x) for v, x in zip(case.model.graph.input, inputs)}
            shaping = any(node.op_type in ("Resize", "Upsample", "Range", "OneHot") for node in case.model.graph.node)
            weights = {name: x for name, x in feed.items() if x.ndim <= 1 and (shaping or x.dtype in ("int32", "int64"))}
            rest = {name: x for name, x in feed.items() if name not in weights}
            yield case.name, case.model, rest, weights, [np.asarray(x) for x in outputs]


def main() -> None:
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(3)
    ours = [elementwise, layout, reductions, products, attention, recurrent, quantized, graphs, narrow]
    groups = [standard] if "--standard" in sys.argv else ours
    with zipfile.ZipFile(sys.argv[-1], "w") as archive:
        for title, model, inputs, weights, wanted in (case for group in groups for case in group()):
            if wanted is None:
                options = onnxruntime.SessionOptions()
                options.add_session_config_entry("session.disable_quant_qdq", "1")  # or it quantizes the other operand too
                wanted = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
                for v, y in zip(model.graph.output, wanted):
                    if not v.HasField("type"):
                        v.CopyFrom(helper.make_tensor_value_info(v.name, helper.np_dtype_to_tensor_dtype(y.dtype), y.shape))
            arrays = {f"input {name}": x for name, x in inputs.items()} | {f"weight {name}": x for name, x in weights.items()}
            arrays |= {f"result{i}": y for i, y in enumerate(wanted)} | {"model": np.frombuffer(model.SerializeToString(), np.uint8)}
            np.savez(data := io.BytesIO(), **arrays)
            archive.writestr(zipfile.ZipInfo(title + ".npz"), data.getvalue(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
