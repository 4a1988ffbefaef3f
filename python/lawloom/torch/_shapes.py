"""One version of a graph for each shape of its inputs, since machine code needs numbers for its sizes."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import has_free_symbols

from .. import _native
from ._decompositions import DECOMPOSITIONS
from ._partition import partition
from ._segment import CallError
from ._settings import Settings


class Declined(Exception):
    """Gives a call back to PyTorch."""


class Specializer:
    """A pure ATen graph whose sizes may be symbols."""

    def __init__(self, graph: fx.GraphModule, constants: Collection[int], settings: Settings) -> None:
        self._graph, self._constants, self._settings = graph, constants, settings
        examples = [node.meta.get("val") for node in graph.graph.find_nodes(op="placeholder")]
        self._symbolic = [i for i, example in enumerate(examples) if _is_symbolic(example)]
        self._versions: dict[tuple[Any, ...], fx.GraphModule] = {}

    def call(self, *inputs: Any) -> Any:
        if _native.is_forked():
            raise Declined(_native.FORKED)
        key = tuple(_sizes(inputs[i]) for i in self._symbolic)
        version = self._versions.get(key) or self._compile(key, inputs)
        try:
            return version.forward(*inputs)
        except CallError as error:
            raise Declined(str(error)) from None

    def _compile(self, key: tuple[Any, ...], inputs: Sequence[Any]) -> fx.GraphModule:
        with _tracing:
            if key not in self._versions:
                if len(self._versions) >= self._settings.max_shapes:
                    raise Declined(f"there is code for {len(self._versions)} other shapes. Pad the inputs, or raise the option max_shapes")
                self._versions[key] = partition(self._trace(inputs) if key else self._graph, self._constants, self._settings)
            return self._versions[key]

    def _trace(self, inputs: Sequence[Any]) -> fx.GraphModule:
        # Each input gets a tensor of its own, or two that are the same in this call would be one in the graph.
        distinct = [x.detach() if isinstance(x, torch.Tensor) else x for x in inputs]
        with torch.inference_mode(False), torch.no_grad():
            return make_fx(self._graph, DECOMPOSITIONS, tracing_mode="fake", _allow_non_fake_inputs=True)(*distinct)


_tracing = threading.Lock()  # PyTorch's tracers keep global state


def _is_symbolic(example: Any) -> bool:
    if isinstance(example, torch.Tensor):
        return has_free_symbols(example)
    return isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool)


def _sizes(value: Any) -> Any:
    return (value.shape, value.stride()) if isinstance(value, torch.Tensor) else value
