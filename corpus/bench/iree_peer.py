"""IREE as a peer, on the very text that lawloom gets. It runs IREE's own tools, so they may be in another environment."""

from __future__ import annotations

import hashlib
import json
import re
import statistics
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

FLAGS = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host",
         "--iree-opt-level=O3", "--iree-opt-data-tiling", "--iree-llvmcpu-enable-ukernels=all"]
TILED_OPS = "--iree-dispatch-creation-experimental-set-data-tiling-ops"
# Data tiling leaves convolutions alone. These are IREE's two ways to bring them in, and neither is always faster.
CONVOLUTION_FLAGS = [
    ["--iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-convert-conv2d-to-img2col))"],
    ["--iree-opt-experimental-early-data-tiling", f"{TILED_OPS}=matmul", f"{TILED_OPS}=convolution"],
]
# For a program that it refuses. With either, it does not pass its own limit on the size of a vector in gpt2_block.
FALLBACK_FLAGS = [["--iree-dispatch-creation-enable-aggressive-fusion=false"], ["--iree-opt-experimental-early-data-tiling"]]
COMPILE_SECONDS = 600  # far more than a whole model takes


def with_constants(text: str, inputs: int) -> str:
    """Turns the arguments after the first `inputs` into immutable globals, which IREE folds and packs as it loads them."""
    module, signature, body = text.split("\n", 2)
    declarations, loads = [], []
    for name, kind in re.findall(r"%(\w+): (tensor<\w+>)", signature)[inputs:]:
        signature = signature.replace(f", %{name}: {kind}", "")
        declarations.append(f'util.global private @{name} = #flow.parameter.named<"weights"::"{name}"> : {kind}')
        loads.append(f"%{name} = util.global.load immutable @{name} : {kind}")
    return "\n".join([module, *declarations, signature, *loads, body])


@dataclass
class Iree:
    tools: Path  # the folder of iree-compile and iree-benchmark-module
    cache: Path

    @cached_property
    def version(self) -> str:
        return subprocess.check_output([self.tools / "iree-compile", "--version"], text=True)

    def modules(self, name: str, text: str, inputs: int) -> list[Path]:
        """Returns the program as compiled under each set of flags that IREE accepts it with."""
        def compiled(variants: list[list[str]]) -> list[Path]:
            paths = [self.compile(name, with_constants(text, inputs), [*FLAGS, *extra]) for extra in variants]
            return [path for path in paths if path.exists()]

        return compiled([[], *CONVOLUTION_FLAGS] if "linalg.conv" in text else [[]]) or compiled(FALLBACK_FLAGS)

    def compile(self, name: str, text: str, flags: list[str]) -> Path:
        """Returns where the module is, if it compiles. A failure leaves its message beside that, and is not tried again."""
        key = hashlib.sha256(repr([self.version, text, flags]).encode()).hexdigest()[:12]
        module, log = self.cache / f"{name}-{key}.vmfb", self.cache / f"{name}-{key}.error"
        if not module.exists() and not log.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            try:
                done = subprocess.run([self.tools / "iree-compile", "-", *flags], input=text.encode(), capture_output=True,
                                      timeout=COMPILE_SECONDS)
            except subprocess.TimeoutExpired as late:
                log.write_text(str(late))
            else:
                log.write_bytes(done.stderr) if done.returncode else module.write_bytes(done.stdout)
        return module

    def seconds(self, module: Path, inputs: list[Path], weights: Path | None, threads: int, repetitions: int = 5,
                output: Path | None = None) -> float:
        """Returns the median of some tenths of a second of calls, and perhaps writes the result as .npy."""
        command = [
            str(self.tools / "iree-benchmark-module"), f"--module={module}", "--function=main", *(f"--input=@{x}" for x in inputs),
            "--device=local-task" if threads > 1 else "--device=local-sync", f"--task_topology_max_group_count={threads}",
            "--device_allocator=caching",  # so that results cost no page faults
            "--benchmark_min_time=0.1s", f"--benchmark_repetitions={repetitions}", "--benchmark_format=json", "--time_unit=ms",
            *([f"--parameters=weights={weights}"] if weights else []),
            *(["--enable_output_processing", f"--output=@{output}"] if output else []),
        ]
        report, _ = json.JSONDecoder().raw_decode(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
        return statistics.median(run["real_time"] for run in report["benchmarks"] if run["run_type"] == "iteration") / 1e3
