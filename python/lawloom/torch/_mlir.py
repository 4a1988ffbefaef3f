"""From ATen to Linalg, by torch-mlir."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from torch import fx
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras.fx_importer import FxImporter

from .. import _native
from .._native import Error


def lower(graphs: Sequence[fx.Graph]) -> list[str | Error]:
    """Returns for each graph MLIR that the reader takes, or why there is none."""
    context = ir.Context()
    context.enable_multithreading(False)
    torch_dialect.register_dialect(context)
    imported = [_import(graph, context) for graph in graphs]
    distinct = list(dict.fromkeys(text for text in imported if isinstance(text, str)))
    lowered = dict(zip(distinct, map(_read, _run_passes(distinct))))
    return [lowered[text] if isinstance(text, str) else text for text in imported]


def _import(graph: fx.Graph, context: ir.Context) -> str | Error:
    try:
        importer = FxImporter(context=context)
        importer.import_stateless_graph(graph)
        return str(importer.module.operation.get_asm(assume_verified=True, print_generic_op_form=True))
    except Exception as error:  # of any type, for an op that it does not know
        return Error(f"torch-mlir cannot import it ({_gist(str(error))})")


def _run_passes(texts: Sequence[str]) -> list[dict[str, str]]:
    """Has a child process lower the texts, since torch-mlir aborts on some ops, and heeds no signal."""
    replies: list[dict[str, str]] = []
    command = [sys.executable, "-P", str(Path(__file__).with_name("_passes.py"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    while len(replies) < len(texts):
        child = subprocess.run(command, input=json.dumps(texts[len(replies) :]), capture_output=True, text=True, env=environment)
        lines = child.stdout.splitlines()
        if "ready" not in lines:
            raise Error(f"torch-mlir does not start: {child.stderr}")
        replies += [json.loads(line) for line in lines if line.startswith('{"')]
        if len(replies) < len(texts):
            replies.append({"error": f"it crashed with status {child.returncode}"})
    return replies


def _read(reply: dict[str, str]) -> str | Error:
    if "error" in reply:
        return Error(f"torch-mlir cannot lower it ({_gist(reply['error'])})")
    try:
        _native.read(reply["text"])
    except Error as error:
        return Error(_gist(str(error)))
    return reply["text"]


def _gist(message: str) -> str:
    """Returns the first error of a message, without the place and the op of a text that the user has not seen."""
    first = re.search(r'error: (?:unknown: |"[^"]*":\d+:\d+: )?(.*?)(?:: %|$)', message, re.MULTILINE)
    return first[1] if first else message.strip().partition("\n")[0]
