"""NumPy arrays, to and from the library."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

_DTYPES = {
    "i1": "bool", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "ui8": "uint8", "ui16": "uint16", "ui32": "uint32", "ui64": "uint64",
    "f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64",
}  # fmt: skip
ELEMENTS = {dtype: element for element, dtype in _DTYPES.items()}  # PyTorch has the same names


def _dtype(element: str) -> np.dtype[Any]:
    if element == "bf16":
        import ml_dtypes  # noqa: F401, which adds the type to NumPy

    return np.dtype(_DTYPES[element])


def dense(value: ArrayLike, element: str | None = None) -> NDArray[Any]:
    """Returns an array that the library can read, which is a copy only if it must be.

    Python's own numbers and lists have no width, so they take the element type, if they are of its kind. An array is never converted.
    """
    a = np.asarray(value)
    if element and type(value) in (int, float, list, tuple) and np.can_cast(a.dtype, _dtype(element.removeprefix("u")), "same_kind"):
        a = np.asarray(value, _dtype(element))
    return a if is_dense(a) else np.array(a, a.dtype.newbyteorder("="), order="C")


def is_dense(a: NDArray[Any]) -> bool:
    return a.flags.c_contiguous and a.flags.aligned and a.dtype.isnative


def share(arrays: Sequence[NDArray[Any]]) -> _native.Arrays:
    """Describes dense arrays."""
    layouts = []
    for a in arrays:
        if a.dtype.name not in ELEMENTS:
            raise _native.Error(f"an array of {a.dtype} is not supported")
        layouts.append(_native.layout(ELEMENTS[a.dtype.name], a.shape))
    return _native.Arrays(b"".join(layouts), [a.ctypes.data for a in arrays], arrays)


class Loan:
    """A result in the library's memory. It is the base of every array that views it."""

    def __init__(self, handle: int, element: str, shape: list[int], address: int) -> None:
        _native.own(self, handle)
        self._element, self._shape, self._address = element, tuple(shape), address

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return {"version": 3, "shape": self._shape, "typestr": f"<u{_dtype(self._element).itemsize}", "data": (self._address, False)}

    def array(self) -> NDArray[Any]:
        return np.asarray(self).view(_dtype(self._element))
