"""A function in MLIR, called on tensors."""

import hashlib
from collections.abc import Sequence
from typing import Any

import torch

from .. import _native
from ._excerpt import Excerpt, Slot
from ._settings import Settings


class CallError(Exception):
    """A segment gave no results, where PyTorch may."""


class Segment(torch.nn.Module):
    """Compiles at its first call, when the weights are known. A weight that is then seen to change becomes an input."""

    def __init__(self, excerpt: Excerpt, text: str, weights: Sequence[int], settings: Settings) -> None:
        super().__init__()
        self._inputs, self._results = excerpt.input_slots, excerpt.result_slots
        self._text, self._weights, self._settings = text, weights, settings
        self._program: _Program | None = None
        self._failure = ""
        if settings.dump:
            settings.dump.mkdir(parents=True, exist_ok=True)
            (settings.dump / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.mlir").write_text(text)

    def forward(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
        program = self._program
        if program is None:
            program = self._compile(tensors, [i for i in self._weights if not tensors[i].is_inference()])  # those have no version
        elif len(unchanged := program.unchanged(tensors)) < len(program.stamps):
            program = self._compile(tensors, unchanged)
        try:
            return program.call(tensors)
        except _native.Error as error:
            raise CallError(str(error)) from None

    def _compile(self, tensors: Sequence[torch.Tensor], weights: Sequence[int]) -> "_Program":
        if not self._failure:
            try:
                program = _Program(self._settings.request | {"source": self._text}, self._inputs, self._results, tensors, weights)
                self._program = program
                return program
            except _native.Error as error:
                if self._settings.has_budget:
                    raise
                self._failure = str(error)
        raise CallError(self._failure)


class _Program:
    """A segment's code, with the weights as they were when it was made."""

    def __init__(
        self, request: dict[str, Any], inputs: list[Slot], results: list[Slot], tensors: Sequence[torch.Tensor], weights: Sequence[int]
    ) -> None:
        self.stamps = {i: _stamp(tensors[i]) for i in weights}
        self._held = [tensors[i].detach() for i in weights]  # so that no other tensor gets the address of one
        self._inputs = [(i, slot) for i, slot in enumerate(inputs) if i not in self.stamps]
        self._results = results
        self._layouts = b"".join(slot.layout for slot in [*(slot for _, slot in self._inputs), *results])
        dense = [inputs[i].dense(t) for i, t in zip(weights, self._held)]
        shared = _share(b"".join(inputs[i].layout for i in weights), dense)
        self._code = _native.Code(request | {"weights": [f"arg{i}" for i in weights]}, shared)

    def unchanged(self, tensors: Sequence[torch.Tensor]) -> list[int]:
        return [i for i, stamp in self.stamps.items() if _stamp(tensors[i]) == stamp]

    def call(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        inputs = [slot.dense(tensors[i]) for i, slot in self._inputs]
        results = [slot.empty() for slot in self._results]
        self._code.call(_share(self._layouts, inputs + results), len(inputs))
        return results


def _stamp(t: torch.Tensor) -> tuple[int, int] | None:
    return None if t.is_inference() else (t.data_ptr(), t._version)


def _share(layouts: bytes, tensors: list[torch.Tensor]) -> _native.Arrays:
    return _native.Arrays(layouts, [t.data_ptr() for t in tensors], tensors)
