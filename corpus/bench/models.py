"""Times lawloom on whole models as their libraries define and export them.

    python models.py [NAME ...] [--threads N] [--compile] [--gomlx PATH] [--at-least RATIO] [--keep DIR] [-- lawloom flags]

Each model is exported once to ONNX, with its batch and lengths left dynamic. The peers are
PyTorch eager, ONNX Runtime, OpenVINO if it is installed, and torch.compile and GoMLX if asked for.
`ratio` is the fastest peer's time over lawloom's. Weights are random, so nothing is downloaded.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import io
import json
import logging
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from compare import Timer, error, keep_freed_pages, median_seconds  # first: it sets torch.compile's compiler

# isort: split
import numpy as np
import onnxruntime
import onnxruntime.quantization
import torch
import torchvision
import transformers

PEER_TOLERANCE = 5e-2  # a peer that is further off, or that fails, is shown as "-"


@dataclass(frozen=True)
class Model:
    name: str
    build: Callable[[], torch.nn.Module]
    inputs: Callable[[], list[torch.Tensor]]
    dynamic: tuple[tuple[int, ...], ...] = ()  # for each input, the axes that stay dynamic
    quantized: bool = False  # by ONNX Runtime's dynamic int8 quantizer; PyTorch then does not compete
    tidied: bool = True  # by the exporter's optimizer, which fails on a decoder's cache and folds some batch norms wrongly


class Call(torch.nn.Module):
    def __init__(self, inner: torch.nn.Module, how: Callable[..., Any]) -> None:
        super().__init__()
        self.inner, self.how = inner, how

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.how(self.inner, *inputs)


def vision(name: str, size: int = 224, batch: int = 1, **options: Any) -> Model:
    def build() -> torch.nn.Module:
        model = torchvision.models.get_model(name, **options)
        for layer in model.modules():  # fresh heads and layer scales are zero or tiny, which would hide faults
            if isinstance(layer, torch.nn.Linear):
                layer.reset_parameters()
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1
                layer.weight.uniform_(0.5, 1.5)
                layer.bias.normal_(0, 0.1)
            if hasattr(layer, "layer_scale"):
                layer.layer_scale.fill_(0.5)
        model.train()(torch.randn(4, 3, size, size))  # gives the batch norms statistics
        return Call(model, lambda m, x: y["out"] if isinstance(y := m(x), dict) else y)

    return Model(name, build, lambda: [torch.randn(batch, 3, size, size)], tidied=False)


def from_config(kind: str, auto: Any = transformers.AutoModel, **sizes: Any) -> torch.nn.Module:
    return auto.from_config(transformers.AutoConfig.for_model(kind, **sizes), attn_implementation="eager" if kind == "t5" else "sdpa")


def encoder(name: str, build: Callable[[], torch.nn.Module], batch: int, length: int, quantized: bool = False) -> Model:
    def inputs() -> list[torch.Tensor]:
        used = torch.linspace(length, length // 2, batch).long()  # a padded batch, as a tokenizer gives
        return [torch.randint(5, 1000, (batch, length)), (torch.arange(length) < used[:, None]).long()]

    def how(model: torch.nn.Module, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return model(input_ids=ids, attention_mask=mask).last_hidden_state

    return Model(name, lambda: Call(build(), how), inputs, ((0, 1), (0, 1)) if batch > 1 else ((1,), (1,)), quantized)


def prefill(name: str, kind: str, length: int, **sizes: Any) -> Model:
    def how(model: torch.nn.Module, ids: torch.Tensor) -> torch.Tensor:
        return model(input_ids=ids, use_cache=False, logits_to_keep=1).logits

    return Model(name, lambda: Call(from_config(kind, transformers.AutoModelForCausalLM, **sizes), how),
                 lambda: [torch.randint(5, 1000, (1, length))], ((1,),))


def decode(name: str, kind: str, past: int, **sizes: Any) -> Model:
    """One new token after `past` cached ones. It takes the token and gives logits, each followed by every layer's keys and values."""
    shape = (1, sizes["num_key_value_heads"], past, sizes["hidden_size"] // sizes["num_attention_heads"])
    count = 2 * sizes["num_hidden_layers"]

    def how(model: torch.nn.Module, ids: torch.Tensor, *cached: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache(config=model.config)
        for layer, keys, values in zip(cache.layers, cached[::2], cached[1::2]):
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys, values
        logits = model(input_ids=ids, past_key_values=cache).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    return Model(name, lambda: Call(from_config(kind, transformers.AutoModelForCausalLM, **sizes), how),
                 lambda: [torch.randint(5, 1000, (1, 1)), *(torch.randn(shape) for _ in range(count))], ((), *[(2,)] * count), tidied=False)


def minilm() -> torch.nn.Module:
    return from_config("bert", hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)


def whisper_encoder() -> torch.nn.Module:
    return Call(from_config("whisper").encoder, lambda m, x: m(x).last_hidden_state)


SMOLLM = dict(hidden_size=576, intermediate_size=1536, num_hidden_layers=30, num_attention_heads=9,
              num_key_value_heads=3, vocab_size=49152, tie_word_embeddings=True)

SUITE = [
    encoder("minilm_query", minilm, 1, 19),
    encoder("minilm_batch", minilm, 8, 128),
    encoder("minilm_int8", minilm, 8, 128, quantized=True),
    encoder("bert_base", lambda: from_config("bert"), 1, 256),
    prefill("gpt2_prefill", "gpt2", 256),
    decode("smollm_decode", "llama", 512, **SMOLLM),
    Model("whisper_encoder", whisper_encoder, lambda: [torch.randn(1, 80, 3000)]),
    vision("resnet50"),
    vision("mobilenet_v3_large"),
    vision("efficientnet_b0"),
    vision("convnext_tiny"),
    vision("vit_b_16"),
]


def export(model: Model, module: torch.nn.Module, inputs: list[torch.Tensor], path: Path) -> None:
    shapes = tuple({axis: f"size{axis}" for axis in axes} for axes in model.dynamic)
    with contextlib.redirect_stdout(io.StringIO()):
        torch.onnx.export(module, tuple(inputs), path, dynamic_shapes=(shapes,) if shapes else None,
                          input_names=[f"x{i}" for i in range(len(inputs))], external_data=not model.quantized, optimize=model.tidied)
    if model.quantized:
        graph = onnxruntime.quantization.onnx_model.onnx.load(path)
        del graph.graph.value_info[:]  # the quantizer infers them again, and rejects the exporter's
        onnxruntime.quantization.quantize_dynamic(graph, path)


def first(results: Any) -> Any:
    return results[0] if isinstance(results, tuple) else results


def peers(model: Model, module: torch.nn.Module, inputs: list[torch.Tensor], path: Path,
          args: argparse.Namespace) -> dict[str, Callable[[], Any]]:
    feed = {f"x{i}": x.numpy() for i, x in enumerate(inputs)}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    session = onnxruntime.InferenceSession(path, options)
    calls: dict[str, Callable[[], Any]] = {"onnx": lambda: session.run(None, feed)[0]}
    if not model.quantized:
        calls["eager"] = lambda: first(module(*inputs))
        if args.compile:
            torch.compiler.reset()
            compiled = torch.compile(module, dynamic=False)
            calls["compile"] = lambda: first(compiled(*inputs))
    if importlib.util.find_spec("openvino"):
        settings = {"INFERENCE_NUM_THREADS": args.threads, "INFERENCE_PRECISION_HINT": "f32"}
        with contextlib.suppress(RuntimeError):  # it has no rule for some ops, and then does not compete
            network = importlib.import_module("openvino").Core().compile_model(str(path), "CPU", settings)
            calls["openvino"] = lambda: network(feed)[0]
    return calls


def gomlx_timer(args: argparse.Namespace, folder: Path, want: np.ndarray) -> Timer | None:
    command = [args.gomlx, folder / "model.onnx", folder / "inputs.npz", folder / "gomlx.npy", str(args.threads)]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode or not error(np.load(folder / "gomlx.npy"), want) <= PEER_TOLERANCE:
        return None
    return lambda: float(subprocess.check_output(command).split()[-1])


def measure(model: Model, args: argparse.Namespace, folder: Path) -> dict[str, float]:
    torch.manual_seed(0)
    module, inputs, path = model.build().eval(), model.inputs(), folder / "model.onnx"
    if not path.exists():
        export(model, module, inputs, path)
    np.savez(folder / "inputs.npz", **{f"x{i}": x.numpy() for i, x in enumerate(inputs)})
    calls = peers(model, module, inputs, path, args)
    want = np.asarray(calls["onnx" if model.quantized else "eager"]())
    timers: dict[str, Callable[..., float]] = {
        name: lambda call=call: median_seconds(call) for name, call in calls.items() if error(np.asarray(call()), want) <= PEER_TOLERANCE
    }
    if "onnx" not in timers:
        raise ValueError("the export is wrong: ONNX Runtime disagrees with PyTorch")
    if args.gomlx and (gomlx := gomlx_timer(args, folder, want)):
        timers["gomlx"] = gomlx
    extra = {}
    if args.lawloom:
        common = [str(path), "--inputs", str(folder / "inputs.npz"), "--threads", str(args.threads), *args.flags]
        subprocess.run([args.lawloom, "run", *common, "-o", str(folder / "out.npz")], check=True, stdout=subprocess.DEVNULL)
        with np.load(folder / "out.npz") as out:
            off = error(out[out.files[0]], want)
        if not off <= (5e-2 if model.quantized else 1e-3):
            raise ValueError(f"wrong result, off by {off:.1e}")

        def bench() -> float:
            report = json.loads(subprocess.check_output([args.lawloom, "bench", *common, "--json"]))
            extra["to code"] = report["compile_seconds"]
            return float(report["seconds"])

        timers["lawloom"] = bench
    rounds: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(args.rounds):
        for name, timer in timers.items():
            time.sleep(0.2)  # lets the last contender's spinning threads go to sleep
            rounds[name].append(timer())
    return {name: statistics.median(times) for name, times in rounds.items()} | extra


def main(suite: list[Model]) -> int:
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--lawloom", default=shutil.which("lawloom"), help="empty for the peers alone")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--compile", action="store_true", help="let torch.compile compete: minutes for each model")
    parser.add_argument("--gomlx", type=Path, help="let GoMLX's pure-Go back end compete: the program built from the folder gomlx")
    parser.add_argument("--keep", type=Path, help="keep each export as DIR/NAME/model.onnx, and use it again")
    parser.add_argument("--at-least", type=float, default=0, help="fail when the geometric mean is lower")
    args = parser.parse_args(sys.argv[1:cut], argparse.Namespace(flags=sys.argv[cut + 1:]))
    chosen = [model for model in suite if not args.names or model.name in args.names]
    if not chosen:
        parser.error("no model of that name")

    keep_freed_pages()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)
    torch.set_grad_enabled(False)
    torch.set_num_threads(args.threads)
    torch._inductor.config.freezing = True

    rivals = ["eager", "compile", "onnx", "openvino", "gomlx"]
    columns = [*rivals, "lawloom", "to code"]
    print(f"{'ms':<30}" + "".join(f"{c:>10}" for c in [*columns, "ratio"]))
    ratios, failed = [], 0
    for model in chosen:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(args.keep or scratch, model.name)
                folder.mkdir(parents=True, exist_ok=True)
                seconds = measure(model, args, folder)
        except (subprocess.CalledProcessError, ValueError) as failure:
            print(f"{model.name:<30}failed: {str(failure)[-200:]}", flush=True)
            failed += 1
            continue
        row = "".join(f"{seconds[c] * 1e3:>10.2f}" if c in seconds else f"{'-':>10}" for c in columns)
        if "lawloom" in seconds:
            ratios.append(min(seconds[c] for c in rivals if c in seconds) / seconds["lawloom"])
            row += f"{ratios[-1]:>10.2f}"
        print(f"{model.name:<30}{row}", flush=True)
    mean = statistics.geometric_mean(ratios) if ratios else 0
    print(f"{mean:.2f}x (worst {min(ratios, default=0):.2f}x); {failed} failed")
    return int(failed > 0 or mean < args.at_least)


if __name__ == "__main__":
    sys.exit(main(SUITE))
