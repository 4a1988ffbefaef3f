"""Programs on NumPy arrays, held to NumPy."""

import gc
import re
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lawloom

PRODUCT = """
func.func @main(%x: tensor<?x3xf32>, %w: tensor<3x2xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x3xf32>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%n] : tensor<?x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x3xf32>, tensor<3x2xf32>) outs(%zeros : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}"""
X = np.arange(12, dtype=np.float32).reshape(4, 3)
W = np.arange(6, dtype=np.float32).reshape(3, 2)


def test_inputs_go_by_position_or_by_name() -> None:
    with lawloom.loads(PRODUCT) as program:
        assert program.inputs == (lawloom.Port("x", "f32", (None, 3)), lawloom.Port("w", "f32", (3, 2)))
        for rows in (4, 1, 0):
            assert_array_equal(program(X[:rows], W), X[:rows] @ W, strict=True)
        assert_array_equal(program(X, w=W), X @ W)
        assert_array_equal(program.run({"w": W, "x": X})["result0"], X @ W)
        assert_array_equal(program([[1, 0, 0]], W), W[:1])


@pytest.mark.parametrize("weights", [{"w": W}, {1: W}, {"w": np.asfortranarray(W)}])
def test_weights_are_left_out_of_calls(weights: Any) -> None:
    assert_array_equal(lawloom.loads(PRODUCT, weights=weights)(X), X @ W)


@pytest.mark.parametrize(
    "x",
    [
        X[::-1],
        X[::2],
        np.asfortranarray(X),
        np.broadcast_to(X[1], (5, 3)),
        X.astype(">f4"),
        np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(4, 3),
    ],
)
def test_any_layout_is_read(x: Any) -> None:
    assert_array_equal(lawloom.loads(PRODUCT)(x, W), x @ W)


DTYPES = {"i1": bool, "i8": np.int8, "ui8": np.uint8, "i64": np.int64, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f64": float}


@pytest.mark.parametrize(("element", "dtype"), DTYPES.items())
def test_element_types(element: str, dtype: Any) -> None:
    t = f"tensor<3x{element}>"
    program = lawloom.loads(f"func.func @main(%x: {t}, %s: f32) -> ({t}, f32) {{ return %x, %s : {t}, f32 }}")
    x = np.array([0, 1, 100]).astype(dtype)
    same, scalar = program(x, 2.5)
    assert (same.dtype, same.tobytes(), scalar.shape, scalar) == (x.dtype, x.tobytes(), (), 2.5)
    assert program.inputs[0].element == program.outputs[0].element == element


def test_a_list_takes_an_unsigned_type() -> None:
    program = lawloom.loads("func.func @main(%x: tensor<2xui8>) -> tensor<2xui8> { return %x : tensor<2xui8> }")
    assert program([1, 200]).tolist() == [1, 200]


def test_nothing_is_copied() -> None:
    program, x = lawloom.loads(PRODUCT), np.ones((6, 3), np.float32)
    y = np.zeros((6, 2), np.float32)
    program.call_into([y], x, W)
    assert_array_equal(y, x @ W)
    with pytest.raises(lawloom.Error, match="overlap|share"):  # which only the caller's own memory can
        program.call_into([x.reshape(-1)[:12].reshape(6, 2)], x, W)


def test_a_view_of_a_result_outlives_everything_else() -> None:
    x = np.ones((100_000, 3), np.float32)
    with lawloom.loads(PRODUCT) as program:
        column = program(x, W)[:, 1]
        gc.collect()
        for _ in range(40):  # enough garbage for Go to collect, and use the memory again
            program(-x, W)
    assert_array_equal(column, 9)


def test_onnx_with_external_data(tmp_path: Path) -> None:
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        scores (float[batch, 3] x) => (float[batch, 2] logits, float[batch, 2] p) { logits = MatMul(x, w) p = Softmax(logits) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(W / 8, "w"))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    program = lawloom.load(tmp_path / "model.onnx")
    assert program.inputs == (lawloom.Port("x", "f32", ("batch", 3)),)
    results, e = program.run({"x": X}), np.exp(X @ W / 8)
    assert_array_equal(results["logits"], X @ W / 8)
    assert_allclose(results["p"], e / e.sum(1, keepdims=True), rtol=1e-5)


def test_laws_and_budgets_reach_the_compiler(tmp_path: Path) -> None:
    t = "tensor<4096xf32>"
    total = f"""func.func @main(%x: {t}) -> tensor<f32> {{
      %zero = arith.constant dense<0.0> : tensor<f32>
      %y = linalg.reduce {{ arith.addf }} ins(%x : {t}) outs(%zero : tensor<f32>) dimensions = [0]
      return %y : tensor<f32>
    }}"""
    x = np.array([2**24] + [1] * 4095, np.float32)  # in order, every 1 is rounded away
    (tmp_path / "exact.laws").write_text("policy strict { drift exact }\n")
    assert lawloom.loads(total)(x) > 2**24
    assert lawloom.loads(total, drift="exact")(x) == 2**24
    assert lawloom.loads(total, laws=tmp_path / "exact.laws")(x) == 2**24

    t = "tensor<64x4096xf32>"
    softmax = f"func.func @main(%x: {t}) -> {t} {{ %y = linalg.softmax dimension(1) ins(%x : {t}) outs(%x : {t}) -> {t} return %y : {t} }}"
    assert_allclose(lawloom.loads(softmax, memory="1MiB")(np.ones((64, 4096), np.float32)), 1 / 4096)
    with pytest.raises(lawloom.Error, match="memory budget"):
        lawloom.loads(softmax, memory=1)


def test_errors_say_what_is_wrong(tmp_path: Path) -> None:
    program, frozen = lawloom.loads(PRODUCT), np.broadcast_to(np.zeros((4, 2), np.float32), (4, 2))
    (tmp_path / "false.laws").write_text("law no(a: float): a + 1 = a\n")
    cases: list[tuple[Any, type[Exception], str]] = [
        (lambda: lawloom.load(tmp_path / "missing.mlir"), FileNotFoundError, "missing.mlir"),
        (lambda: lawloom.loads(PRODUCT.replace("%zeros :", "%ones :")), lawloom.Error, "<text>:7:"),
        (lambda: lawloom.loads(PRODUCT, laws=[tmp_path / "false.laws"]), lawloom.Error, "false.laws:1:"),
        (lambda: lawloom.loads(PRODUCT, memory="lots"), lawloom.Error, "lots"),
        (lambda: lawloom.loads(PRODUCT, weights={"v": W}), lawloom.Error, '"v"'),
        (lambda: lawloom.loads(PRODUCT, **dict[str, Any](thread=1)), TypeError, "no option 'thread'"),
        (lambda: program(X), TypeError, r"takes \(x, w\)"),
        (lambda: program(X, W, x=X), TypeError, r"takes \(x, w\)"),
        (lambda: program(X.astype(float), W), lawloom.Error, "4x3xf64"),
        (lambda: program(X.astype(object), W), lawloom.Error, "object"),
        (lambda: program(X.T, W), lawloom.Error, "3x4xf32"),
        (lambda: program.call_into([frozen], X, W), TypeError, "writeable"),
        (lambda: program.call_into([np.zeros((3, 2), np.float32)], X, W), lawloom.Error, "3x2xf32"),
    ]
    for act, kind, words in cases:
        with pytest.raises(kind, match=words):
            act()
    program.close()
    with pytest.raises(lawloom.Error, match="closed"):
        program(X, W)


def test_the_guide(capsys: pytest.CaptureFixture[str]) -> None:
    example = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/guides/pytorch.md").read_text(), re.DOTALL)[-1]
    exec(example, {})
    assert example.endswith("# " + capsys.readouterr().out)
