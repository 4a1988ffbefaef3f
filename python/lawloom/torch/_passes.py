"""A script that lowers a JSON list of texts in the Torch dialect, and prints a line of JSON for each. It does not import PyTorch."""

import json
import sys

from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.passmanager import PassManager

PIPELINE = "builtin.module(torchdynamo-export-to-torch-backend-pipeline, torch-backend-to-linalg-on-tensors-backend-pipeline)"


def lower(text: str, context: ir.Context) -> dict[str, str]:
    try:
        module = ir.Module.parse(text, context)
        PassManager.parse(PIPELINE, context).run(module.operation)
    except ir.MLIRError as error:
        return {"error": str(error)}
    return {"text": str(module)}


def main() -> None:
    context = ir.Context()
    torch_dialect.register_dialect(context)
    print("ready", flush=True)
    for text in json.load(sys.stdin):
        print("\n" + json.dumps(lower(text, context)), flush=True)  # a pass may have printed half a line


if __name__ == "__main__":
    main()
