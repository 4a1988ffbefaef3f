"""The options that `load` and `torch.compile` share."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

Path = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """How to compile. Each means what the command's flag of that name means, and None is the default."""

    laws: Path | Sequence[Path] | None  # files, used beside the prelude
    drift: str | float | None  # "exact", "reorder", or the error that a rewrite may add
    memory: str | int | None  # the most workspace for one call: bytes, or a size such as "8MiB"
    threads: int | None
    isa: str | None
    policy: Path | None
    specialize: bool | None  # whether each shape of the inputs gets code of its own, as it always does in `torch.compile`
    max_shapes: int | None  # for how many shapes such code is kept


def encode(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the options as keys of the library's request."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"lawloom has no option {name!r}")
    request = {name: value for name, value in options.items() if value is not None}
    for name in request.keys() & {"drift", "memory", "policy"}:
        request[name] = str(request[name])
    if "laws" in request:
        laws = request["laws"]
        request["laws"] = [os.fspath(path) for path in ([laws] if isinstance(laws, str | os.PathLike) else laws)]
    return request
