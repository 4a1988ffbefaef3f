"""Compiles MLIR programs and ONNX models to x86 code, in this process.

`load` gives a `Program`, which is called on NumPy arrays. `lawloom.torch` is the backend of
`torch.compile(model, backend="lawloom")`, and needs no import. Both sit on `_native`, which
calls the shared library that is built from python/native.
"""

from ._native import Error
from ._options import Options
from ._program import Port, Program, State, load, loads

__all__ = ["Error", "FallbackWarning", "Options", "Port", "Program", "State", "load", "loads"]


class FallbackWarning(UserWarning):
    """Says what the backend of `torch.compile` left to PyTorch, and why."""
