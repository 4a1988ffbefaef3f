"""The shared library, and the lifetimes of what crosses into it. Nothing here knows NumPy or PyTorch."""

import ctypes
import functools
import json
import os
import threading
import weakref
from array import array
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


class Error(Exception):
    """A program, an option or an array that lawloom refuses, or a call that failed."""


# These three are the structs of python/native/native.h.
class _Layout(ctypes.Structure):
    _fields_ = [("element", ctypes.c_char * 16), ("rank", ctypes.c_int64), ("shape", ctypes.c_int64 * 32)]


class _Arrays(ctypes.Structure):
    _fields_ = [("count", ctypes.c_int64), ("layouts", ctypes.c_void_p), ("data", ctypes.c_void_p)]


class _Call(ctypes.Structure):
    _fields_ = [("program", ctypes.c_size_t), ("arrays", _Arrays), ("inputs", ctypes.c_int64), ("running", ctypes.c_size_t)]


_SIGNATURES: dict[str, list[Any]] = {  # the result, and then the arguments
    "lawloom_open": [ctypes.c_void_p, ctypes.c_char_p, ctypes.POINTER(_Arrays)],
    "lawloom_read": [ctypes.c_void_p, ctypes.c_char_p],
    "lawloom_state": [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.POINTER(_Arrays)],
    "lawloom_close": [None, ctypes.c_size_t],
    "lawloom_release": [None, ctypes.c_size_t],
    "lawloom_free": [None, ctypes.c_void_p],
    "lawloom_advance": [ctypes.c_bool, ctypes.POINTER(_Call)],
    "lawloom_results": [ctypes.c_void_p, ctypes.POINTER(_Call)],
    "lawloom_end": [None, ctypes.POINTER(_Call)],
}

FORKED = 'lawloom cannot run in a process that was forked after it was first used: start processes with "spawn" or "forkserver"'


@functools.cache
def _load() -> tuple[ctypes.CDLL, int]:
    """Returns the library, and the process that has its threads. It is loaded late, so that a fork after the import is harmless."""
    library = ctypes.CDLL(str(Path(__file__).with_name("liblawloom.so")))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library, os.getpid()


def is_forked() -> bool:
    """Reports whether a fork has left the threads of Go's runtime behind, so that any call would hang."""
    return _load()[1] != os.getpid()


def _library() -> ctypes.CDLL:
    if is_forked():
        raise Error(FORKED)
    return _load()[0]


def _value(reply: int) -> Any:
    try:
        fields = json.loads(ctypes.string_at(reply))
    finally:
        _library().lawloom_free(reply)
    if "error" in fields:
        raise Error(fields["error"])
    return fields["value"]


def _interruptibly(work: Callable[[], T]) -> T:
    """Does what cannot be cancelled on another thread, which a signal leaves to finish alone."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="lawloom", daemon=True).start()
    return outcome.result()


def own(owner: object, handle: int, borrowed: object = None) -> None:
    """Releases a handle once its owner is garbage. What the library has borrowed lives until then, even as the interpreter exits."""

    def release() -> None:
        if not is_forked():
            _library().lawloom_release(handle)
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(borrowed))

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(borrowed))
    weakref.finalize(owner, release).atexit = False  # type: ignore[misc]


@functools.lru_cache(maxsize=1024)  # a model's calls have a few shapes, over and over
def layout(element: str, shape: tuple[int, ...]) -> bytes:
    """Describes a row-major array, whose elements have a type of MLIR's."""
    if len(shape) > 32:
        raise Error(f"an array has {len(shape)} dimensions, and the limit is 32")
    return bytes(_Layout(element.encode(), len(shape), shape))


class Arrays:
    """Arrays as the library takes them: joined layouts, the addresses of the elements, and whatever keeps those alive."""

    def __init__(self, layouts: bytes, addresses: Sequence[int], owners: object) -> None:
        self.layouts, self.addresses, self.owners = layouts, array("Q", addresses), owners

    def struct(self) -> _Arrays:
        return _Arrays(len(self.addresses), ctypes.cast(ctypes.c_char_p(self.layouts), ctypes.c_void_p), self.addresses.buffer_info()[0])


def read(text: str) -> None:
    """Raises an `Error` unless the reader takes every op of some MLIR."""
    _value(_library().lawloom_read(text.encode()))


class Callee:
    """The handle of a program or of a state."""

    _handle: int

    def call(self, arrays: Arrays, inputs: int) -> list[dict[str, Any]]:
        """Writes the results to the arrays that follow the inputs. If there are none, it returns loans for `own`."""
        library, call = _library(), _Call(self._handle, arrays.struct(), inputs)
        try:
            while not library.lawloom_advance(call):
                pass  # Python runs its signal handlers here
            reply = library.lawloom_results(call)
        finally:
            library.lawloom_end(call)
        return _value(reply) if reply else []

    def order(self, verb: str, arrays: Arrays | None = None, **fields: Any) -> Any:
        """Does one of the things in python/native/state.go."""
        text, arrays = json.dumps(fields | {"verb": verb}).encode(), arrays or Arrays(b"", [], None)
        return _value(_library().lawloom_state(self._handle, text, arrays.struct()))


class State(Callee):
    """A new state of some code, or a clone of another. It keeps that code alive."""

    def __init__(self, source: "Code | State") -> None:
        self._code: Code = source if isinstance(source, Code) else source._code
        self._handle = source.order("new" if source is self._code else "clone")
        own(self, self._handle)

    def close(self) -> None:
        if not is_forked():
            self.order("close")

    def __reduce__(self) -> Any:
        raise TypeError("a state cannot be copied or pickled: use its clone, or get and set its arrays")


class Code(Callee):
    """A compiled function. Calls release the GIL, and may come from any thread."""

    def __init__(self, request: Mapping[str, Any], weights: Arrays) -> None:
        library, text = _library(), json.dumps(request).encode()
        self._borrowed = [weights]

        def open_() -> Any:
            opened = _value(library.lawloom_open(text, weights.struct()))
            own(self, opened["handle"], self._borrowed)
            return opened

        opened = _interruptibly(open_)
        self._handle, self.inputs, self.outputs = opened["handle"], opened["inputs"], opened["outputs"]

    def close(self) -> None:
        def close() -> None:
            _library().lawloom_close(self._handle)
            self._borrowed.clear()

        if not is_forked():
            _interruptibly(close)

    def __reduce__(self) -> Any:
        raise TypeError("a compiled program cannot be copied or pickled: load it again")
