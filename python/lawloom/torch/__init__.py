"""The backend of `torch.compile(model, backend="lawloom")`, for inference on the CPU.

Dynamo captures a graph, and AOTAutograd rewrites it to pure ATen ops. For each shape of its inputs (`_shapes`), the graph
is cut into runs of ops that we take (`_partition`). Each becomes a function (`_excerpt`), which torch-mlir lowers to Linalg
(`_mlir`) and lawloom compiles and calls (`_segment`). PyTorch runs the ops between them.
"""

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext
from torch.utils._pytree import tree_leaves

from .. import _native

if not importlib.util.find_spec("torch_mlir"):
    raise ImportError("the backend lawloom needs torch-mlir: pip install torch-mlir")

from ._decompositions import DECOMPOSITIONS
from ._settings import Settings, fall_back
from ._shapes import Declined, Specializer

__all__ = ["backend"]

_GRADIENTS = "it needs gradients, and lawloom only does inference. Call the model under torch.no_grad() or torch.inference_mode()"


def backend(graph: fx.GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str = "") -> Any:
    """Returns what computes a graph of Dynamo's. The modes of `torch.compile` are Inductor's, and mean nothing here."""
    if reason := _refusal(graph, example_inputs):
        fall_back("a graph", reason)
        return graph.forward
    settings = Settings.parse(options or {})

    def inference(pure: fx.GraphModule, _: Sequence[Any]) -> Callable[..., Any]:
        metadata = TracingContext.get().fw_metadata
        parameters = metadata.static_input_indices if metadata and settings.freeze else []
        return make_boxed_func(Specializer(pure, parameters, settings).call)

    def training(pure: fx.GraphModule, _: Sequence[Any]) -> Callable[..., Any]:
        fall_back("a graph", _GRADIENTS)
        return make_boxed_func(pure.forward)

    compiler = aot_autograd(inference_compiler=inference, fw_compiler=training, decompositions=DECOMPOSITIONS)
    compiled = compiler(graph, example_inputs)

    def call(*inputs: Any) -> Any:
        try:
            return compiled(*inputs)
        except Declined as declined:  # which has changed nothing, since its graph is pure
            reason = str(declined)
        results = graph(*inputs)  # if the inputs are at fault, this raises what PyTorch's users expect
        fall_back("a call", reason)
        return results

    return call


def _refusal(graph: fx.GraphModule, inputs: Sequence[Any]) -> str | None:
    if _native.is_forked():
        return _native.FORKED
    results = [node.meta.get("example_value") for node in graph.graph.output_node().all_input_nodes]
    if torch.is_grad_enabled() and any(isinstance(t, torch.Tensor) and t.requires_grad for t in tree_leaves(results)):
        return _GRADIENTS
    for t in inputs:
        if isinstance(t, torch.Tensor) and t.device.type != "cpu":
            return f"an input is on {t.device}"
    return None
