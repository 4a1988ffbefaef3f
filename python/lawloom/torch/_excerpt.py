"""Some ops of a graph, as a function of row-major arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import fx

from .. import _native
from ._nodes import aten, element


@dataclass(frozen=True)
class Slot:
    """How a tensor crosses. One that is transposed or has its channels last is passed as it lies, and the function permutes it."""

    dtype: torch.dtype
    shape: torch.Size
    order: tuple[int, ...] | None  # the dimensions from the outermost in memory, unless that is their own order

    @classmethod
    def of(cls, example: torch.Tensor) -> Self:
        order = tuple(sorted(range(example.dim()), key=lambda d: -example.stride(d)))
        permuted = not example.is_contiguous() and 0 not in example.stride()
        return cls(example.dtype, example.shape, order if permuted else None)

    @property
    def layout(self) -> bytes:
        return _native.layout(str(element(self.dtype)), tuple(self.shape[d] for d in self.order or range(len(self.shape))))

    def dense(self, t: torch.Tensor) -> torch.Tensor:
        """Returns a tensor whose memory has the layout. Only one with gaps or repeats is copied."""
        if t.shape != self.shape or t.dtype != self.dtype:
            raise _native.Error(f"a tensor of {t.dtype} and {t.shape} was traced with {self.dtype} and {self.shape}")
        return (t.permute(self.order) if self.order else t).contiguous()

    def empty(self) -> torch.Tensor:
        if self.order:
            return torch.empty_permuted(self.shape, self.order, dtype=self.dtype, device="cpu")
        return torch.empty(self.shape, dtype=self.dtype, device="cpu")


class Excerpt:
    """The function that computes some results, by the nodes that are inside. The others that it reads are its inputs."""

    def __init__(self, inside: Sequence[fx.Node], results: Sequence[fx.Node]) -> None:
        self.graph, self.inside, self.results = fx.Graph(), inside, results
        members: Collection[fx.Node] = set(inside)
        self.inputs = list(dict.fromkeys(n for node in inside for n in node.all_input_nodes if n not in members))
        self.input_slots = [Slot.of(node.meta["val"]) for node in self.inputs]
        self.result_slots = [Slot.of(node.meta["val"]) for node in results]

        copies = {node: self.graph.placeholder(f"arg{i}") for i, node in enumerate(self.inputs)}
        for node, slot in zip(self.inputs, self.input_slots):
            example = node.meta["val"]
            copies[node].meta["val"] = example.permute(slot.order) if slot.order else example
            if slot.order:
                copies[node] = self._permute(copies[node], [slot.order.index(d) for d in range(len(slot.order))])
        for node in inside:
            copies[node] = self.graph.node_copy(node, copies.__getitem__)
            copies[node].meta = {"val": node.meta["val"]}
        ends = [self._permute(copies[node], slot.order) if slot.order else copies[node] for node, slot in zip(results, self.result_slots)]
        self.graph.output(tuple(ends))

    def _permute(self, node: fx.Node, order: Any) -> fx.Node:
        permuted = self.graph.call_function(aten.permute.default, (node, list(order)))
        permuted.meta["val"] = node.meta["val"].permute(order)
        return permuted
