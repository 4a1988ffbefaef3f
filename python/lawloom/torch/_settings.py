"""The options of `torch.compile`, and its one warning."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import torch._inductor.config

from .. import FallbackWarning, loads
from .._options import encode

# Each shape takes seconds to compile, so a length that grows with every call must not go on for long. Dynamo stops at 8 too.
_MAX_SHAPES = 8

_IDENTITY = "func.func @main(%x: f32) -> f32 { return %x : f32 }"


@dataclass(frozen=True)
class Settings:
    request: dict[str, Any]  # for the library
    freeze: bool  # whether parameters and buffers are constants
    max_shapes: int
    dump: Path | None  # a folder for the MLIR

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        options = dict(given)
        freeze, dump = options.pop("freeze", torch._inductor.config.freezing), options.pop("dump", None)
        options["threads"] = options.get("threads") or torch.get_num_threads()
        loads(_IDENTITY, **options).close()  # a bad option is an error, and no reason to fall back
        return cls(encode(options), freeze, options.get("max_shapes") or _MAX_SHAPES, Path(dump) if dump else None)

    @property
    def has_budget(self) -> bool:
        """Reports whether the user may have set a limit, which PyTorch would not keep."""
        return "memory" in self.request or "laws" in self.request


def fall_back(what: str, reason: str) -> None:
    warnings.warn(f"lawloom leaves {what} to PyTorch: {reason}", FallbackWarning, stacklevel=2)
