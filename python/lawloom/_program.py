"""Programs that are called on NumPy arrays."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._options import Options, Path, encode

Weights = Mapping[str, ArrayLike] | Mapping[int, ArrayLike]


@dataclass(frozen=True)
class Port:
    """An input or an output. A dynamic size is its name, or None."""

    name: str
    element: str  # as in MLIR, such as "f32" or "i64"
    shape: tuple[int | str | None, ...]


def _ports(listed: Sequence[Mapping[str, Any]]) -> tuple[Port, ...]:
    return tuple(Port(port["name"], port["element"], tuple(port["shape"])) for port in listed)


class _Callable:
    """What a program and its states have in common."""

    _code: _native.Code | _native.State
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """Returns the one result, or a tuple of them. Inputs go by position or by name, and are only read."""
        results = self._results(self._bind(inputs, named))
        return results[0] if len(results) == 1 else tuple(results)

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Returns the results under their names."""
        return {port.name: result for port, result in zip(self.outputs, self._results(self._bind((), inputs)))}

    def call_into(self, results: Sequence[NDArray[Any]], /, *inputs: ArrayLike, **named: ArrayLike) -> None:
        """Writes the results to the caller's arrays, which must overlap nothing else of the call."""
        if isinstance(results, np.ndarray) or len(results) != len(self.outputs):
            raise TypeError(f"the results must be a list of {len(self.outputs)} arrays")
        for port, a in zip(self.outputs, results):
            if not (isinstance(a, np.ndarray) and _arrays.is_dense(a) and a.flags.writeable):
                raise TypeError(f"{port.name} needs a writeable, C-contiguous array")
        self._code.call(_arrays.share([*self._bind(inputs, named), *results]), len(self.inputs))

    def close(self) -> None:
        """Waits for the calls in progress, and frees a program's code and threads, or a state's arrays. Results stay valid."""
        self._code.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _bind(self, inputs: Sequence[ArrayLike], named: Mapping[str, ArrayLike]) -> list[NDArray[Any]]:
        names = [port.name for port in self.inputs]
        if len(inputs) > len(names) or named.keys() != set(names[len(inputs) :]):
            given = [f"{len(inputs)} by position", *named]
            raise TypeError(f"the program takes ({', '.join(names)}), and was given ({', '.join(given)})")
        values = [*inputs, *(named[name] for name in names[len(inputs) :])]
        return [_arrays.dense(value, port.element) for value, port in zip(values, self.inputs)]

    def _results(self, inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
        loans = [_arrays.Loan(**loan) for loan in self._code.call(_arrays.share(inputs), len(inputs))]
        return [loan.array() for loan in loans]


class Program(_Callable):
    """A compiled function, from `load` or `loads`. Any number of threads may call it."""

    def __init__(self, request: dict[str, Any], weights: Weights | None) -> None:
        request["weights"] = [name if isinstance(name, str) else f"arg{name}" for name in weights or {}]
        self._code = _native.Code(request, _arrays.share([_arrays.dense(value) for value in (weights or {}).values()]))
        self.inputs, self.outputs = _ports(self._code.inputs), _ports(self._code.outputs)

    def new_state(self) -> "State":
        """Returns a state in which no call has been made. The program's own calls have another."""
        return State(self)


class State(_Callable):
    """What a program keeps between calls, and is called as the program is. `state[name]` gets or sets a copy of an array."""

    def __init__(self, source: "Program | State") -> None:
        self._code, self.inputs, self.outputs = _native.State(source._code), source.inputs, source.outputs

    @property
    def ports(self) -> tuple[Port, ...]:
        """The arrays: the arguments that results replace, and the mutable globals as @name."""
        return _ports(self._code.order("ports"))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return _arrays.Loan(**self._code.order("get", name=name)).array()

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        element = next((port.element for port in self.ports if port.name == name), None)
        self._code.order("set", _arrays.share([_arrays.dense(value, element)]), name=name)

    def truncate(self, length: int) -> None:
        """Cuts each array that grows to its first elements along that dimension."""
        self._code.order("truncate", length=operator.index(length))

    def clone(self) -> "State":
        """Returns another state with copies of the arrays."""
        return State(self)

    def reset(self) -> None:
        """Makes the state as it was new."""
        self._code.order("reset")


def load(
    path: Path,
    *,
    weights: Weights | None = None,
    state: Mapping[str, str] | None = None,
    entry: str | None = None,
    plan: Path | None = None,
    **options: Unpack[Options],
) -> Program:
    """Compiles an MLIR file or an ONNX model. With dynamic sizes, code is made on the first call with each shape.

    `weights` makes constants of arguments, by name or by position. They are not copied, so they must not change while the
    program is open. `state` says which result replaces which argument, as in {"past_key_values.*": "present.*"}.
    `entry` names the function, and `plan` a file to follow. The rest are `Options`.
    """
    os.stat(path)  # for Python's own FileNotFoundError
    return Program(_request(state, entry, plan, options) | {"path": os.fspath(path)}, weights)


def loads(
    text: str,
    *,
    weights: Weights | None = None,
    state: Mapping[str, str] | None = None,
    entry: str | None = None,
    plan: Path | None = None,
    **options: Unpack[Options],
) -> Program:
    """Is `load` for MLIR text."""
    return Program(_request(state, entry, plan, options) | {"source": text}, weights)


def _request(state: Mapping[str, str] | None, entry: str | None, plan: Path | None, options: Options) -> dict[str, Any]:
    return encode(options) | {"state": dict(state or {}), "entry": entry, "plan": plan and os.fspath(plan)}
