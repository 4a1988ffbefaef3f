"""States, held to the same model with its results passed back by hand."""

import gc
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lawloom

# Each is the size of the cache, and how to make present of past, x and a position.
CACHES: dict[str, tuple[str | int, str]] = {
    "Concat": ("past", "present = Concat<axis = 2>(past, x)"),
    "Concat, transposed": (
        "past",
        """a = Transpose<perm = [0, 1, 3, 2]>(past) b = Transpose<perm = [0, 1, 3, 2]>(x) c = Concat<axis = 3>(a, b)
        present = Transpose<perm = [0, 1, 3, 2]>(c)""",
    ),
    "TensorScatter": (9, "present = TensorScatter(past, x, at)"),
    "TensorScatter, circular": (4, 'present = TensorScatter<mode = "circular">(past, x, at)'),
    "ScatterElements": (9, "size = Shape(x) all = Expand(at, size) present = ScatterElements<axis = 2>(past, all, x)"),
    "GroupQueryAttention": (
        "past",
        """flat = Constant<value = int64[3] {1, 1, 32}>() q = Reshape(x, flat) used = Cast<to = 6>(at)
        both = Concat<axis = 2>(past, x) length = Shape<start = 2, end = 3>(both) total = Cast<to = 6>(length)
        z, present, unused = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2>(q, q, q, past, past, used, total)""",
    ),
}


def write(folder: Path, name: str) -> Path:
    size, nodes = CACHES[name]
    text = f"""<ir_version: 11, opset_import: ["": 24, "com.microsoft": 1]>
    step (float[batch, 2, {size}, 16] past, float[batch, 2, 1, 16] x, int64[1] at) => (float[?, 2, ?, 16] present, float[?, 2, 1, 16] y) {{
        {nodes}
        y = Attention(x, present, present)
    }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "step.onnx")
    return folder / "step.onnx"


def rows(count: int, batch: int = 1) -> Any:
    return np.random.default_rng(0).standard_normal((count, batch, 2, 1, 16), np.float32)


@pytest.mark.parametrize("name", CACHES)
def test_a_state_is_its_result_passed_back(tmp_path: Path, name: str) -> None:
    plain = lawloom.load(write(tmp_path, name))
    state = lawloom.load(write(tmp_path, name), state={"past": "present"}).new_state()
    gc.collect()  # the state keeps its program
    past = np.zeros((1, 2, 0 if CACHES[name][0] == "past" else int(CACHES[name][0]), 16), np.float32)
    for at, x in enumerate(rows(9)):
        past, y = plain(past, x, [at])
        assert_allclose(state(x, [at]), y, atol=1e-5)
        assert_array_equal(state["past"], past, strict=True)


def test_a_state_is_cloned_cut_set_and_reset(tmp_path: Path) -> None:
    program, x = lawloom.load(write(tmp_path, "Concat"), state={"past": "present"}), rows(4, batch=3)
    with program.new_state() as state:
        assert state.ports == (lawloom.Port("past", "f32", ("batch", 2, "past", 16)),)
        for row in x[:3]:
            state.run({"x": row, "at": [0]})
        twin = state.clone()
        state.truncate(1)
        state(x[3], [0])
        assert_array_equal(state["past"], np.concatenate(x[[0, 3]], 2))
        assert_array_equal(twin["past"], np.concatenate(x[:3], 2))
        twin["past"] = state["past"]
        assert_array_equal(twin(x[1], [0]), state(x[1], [0]))
        state.reset()
        assert_allclose(state(x[0, :1], [0]), x[0, :1], atol=1e-6)
        with pytest.raises(lawloom.Error, match="cannot be cut to 5"):
            state.truncate(5)
    with pytest.raises(lawloom.Error, match="closed"):
        state(x[0], [0])
