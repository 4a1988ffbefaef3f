"""Writes models.zip: models as their libraries export them to ONNX, with dynamic sizes and without their weights.

    python architectures.py [NAME ...]

It needs what corpus/bench/models.py does. An entry is called ARCHITECTURE/VARIANT.onnx, and those that are not
named stay as they are. No architecture here is one of the benchmarks', or shares its layer with one of those.
"""

from __future__ import annotations

import io
import logging
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import onnxruntime.quantization
import torch
import torchvision.models as vision
import transformers
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from torchvision.models.regnet import BlockParams, RegNet


@dataclass(frozen=True)
class Model:
    name: str
    build: Callable[[], torch.nn.Module]
    call: Callable[..., Any]
    inputs: list[tuple[torch.Tensor, dict[int, str]]]  # each with the names of its dynamic axes
    weights: str = "f32"


class Call(torch.nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.inner, self.call = model.build(), model.call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.inner, *inputs)


def image(name: str, build: Callable[[], torch.nn.Module], side: int = 0) -> Model:
    def call(model: torch.nn.Module, x: torch.Tensor) -> Any:
        y = model(x)
        return y if isinstance(y, torch.Tensor) else y[0]

    axes = {0: "batch"} if side else {0: "batch", 2: "side", 3: "side"}
    return Model(name, build, call, [(torch.randn(2, 3, side or 96, side or 96), axes)])


def configured(kind: str, auto: Any = transformers.AutoModel, **sizes: Any) -> Callable[[], torch.nn.Module]:
    return lambda: auto.from_config(transformers.AutoConfig.for_model(kind, **sizes), attn_implementation="eager")


def layers(width: int, heads: int, inner: int, count: int = 2) -> dict[str, int]:
    return {"hidden_size": width, "num_attention_heads": heads, "intermediate_size": inner, "num_hidden_layers": count,
            "vocab_size": 4000, "max_position_embeddings": 2048, "pad_token_id": 0}


def encoder(kind: str, width: int, heads: int, inner: int, count: int = 2, **sizes: Any) -> Model:
    def call(model: Any, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        bias = torch.where(mask[:, None, None, :], 0.0, torch.finfo(torch.float32).min)
        forward = model.encoder if kind == "bart" else model
        return forward(input_ids=ids, attention_mask=mask if kind in PLAIN_MASKS else bias)[0]

    axes = {0: "batch", 1: "length"}
    return Model(f"{kind}/{width}", configured(kind, **layers(width, heads, inner, count) | sizes), call,
                 [(torch.ones(2, 9).long(), axes), (torch.ones(2, 9).bool(), axes)])


PLAIN_MASKS = {"deberta-v2", "mpnet", "roformer", "squeezebert", "convbert"}


def decoder(kind: str, width: int, heads: int, inner: int, count: int = 2, cached: bool = False, **sizes: Any) -> Model:
    """A prompt, or one token after a cache. Only the last token gets logits."""
    def call(model: torch.nn.Module, ids: torch.Tensor, *past: torch.Tensor) -> Any:
        cache, places = transformers.DynamicCache(config=model.config), torch.arange(ids.shape[1])
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2]):
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys, values
        if past:
            mask, places = torch.zeros(1, 1, 1, past[0].shape[2] + 1), places + past[0].shape[2]
        else:
            mask = torch.where(places[:, None] >= places, 0.0, torch.finfo(torch.float32).min)[None, None]
        return model(input_ids=ids, attention_mask=mask, position_ids=places[None], past_key_values=cache, logits_to_keep=1).logits

    build = configured(kind, transformers.AutoModelForCausalLM, **layers(width, heads, inner, count) | sizes)
    if not cached:
        return Model(f"{kind}/{width}", build, call, [(torch.ones(1, 9).long(), {1: "length"})])
    shape = (1, sizes.get("num_key_value_heads", heads), 9, sizes.get("head_dim", width // heads))
    cache = [(torch.randn(shape), {2: "past"}) for _ in range(2 * count)]
    return Model(f"{kind}/{width}-token", build, call, [(torch.ones(1, 1).long(), {}), *cache])


def speech(kind: str, width: int, heads: int, channels: int) -> Model:
    build = configured(kind, **layers(width, heads, 4 * width, 1), conv_dim=(channels,) * 4, conv_stride=(5, 2, 2, 2),
                       conv_kernel=(10, 3, 3, 2), num_conv_pos_embeddings=15)
    return Model(f"{kind}/{width}", build, lambda m, x: m(x)[0], [(torch.randn(1, 16000), {})])


def regnet(name: str, widths: list[int], group: int, bottleneck: float, squeeze: float | None, depth: int = 2) -> Model:
    groups = [min(group, int(width * bottleneck)) for width in widths]
    blocks = BlockParams([depth] * len(widths), widths, groups, [bottleneck] * len(widths), [2] * len(widths), squeeze)
    return image(f"regnet/{name}", partial(RegNet, blocks))


def stored(model: Model, weights: str) -> Model:
    return replace(model, name=f"{model.name}-{weights}", weights=weights)


def suite() -> Iterator[Model]:
    for name in ["mnasnet0_5", "mnasnet0_75", "mnasnet1_3", "shufflenet_v2_x1_0", "squeezenet1_0", "squeezenet1_1"]:
        yield image(name.replace("net", "net/", 1).replace("/_", "/"), partial(vision.get_model, name))
    yield image("googlenet/base", partial(vision.GoogLeNet, aux_logits=False, init_weights=False))
    yield image("alexnet/features", lambda: vision.alexnet().features)
    yield image("densenet/32", partial(vision.DenseNet, 32, (3, 4, 5, 3), 64))
    yield image("densenet/48", partial(vision.DenseNet, 48, (2, 3, 4, 2), 96))
    yield image("swin/80", partial(vision.SwinTransformer, [4, 4], 80, [2, 2, 2], [2, 4, 8], [7, 7]), 224)
    yield regnet("y8", [48, 104, 208, 440], 8, 1, 0.25)
    yield regnet("x16", [64, 128, 288, 672], 16, 1, None)
    yield regnet("depthwise", [24, 56, 104, 208], 1, 4, 0.25)
    yield regnet("depthwise-wide", [32, 72, 144, 336], 1, 3, 0.125)
    yield regnet("dense", [48, 112, 240, 496], 4096, 1, None, 1)
    yield regnet("dense-half", [128, 256, 640, 1280], 4096, 0.5, None)
    yield regnet("dense-quarter", [192, 448, 896, 1792], 4096, 0.25, None, 3)
    yield image("poolformer/64", configured("poolformer", depths=[1, 1, 2, 1]))
    yield image("segformer/32", configured("segformer", depths=[1, 1, 1, 1]), 256)
    yield image("mobilevit/base", configured("mobilevit"), 192)
    yield image("swiftformer/base", configured("swiftformer", depths=[2, 2, 2, 2]), 224)
    yield image("focalnet/80", configured("focalnet", embed_dim=80, hidden_sizes=[160, 320, 640, 640], depths=[1, 1, 1, 1]), 224)
    yield image("levit/128", configured("levit", depths=[1, 1, 1]), 224)
    yield image("pvt/64", configured("pvt", depths=[1, 1, 1, 1]), 224)
    yield speech("wav2vec2", 512, 8, 256)
    yield speech("hubert", 320, 5, 128)

    encoders = [
        encoder("albert", 640, 10, 2560, 3), encoder("albert", 1024, 16, 4096), encoder("electra", 256, 4, 1024, 3, embedding_size=128),
        encoder("mpnet", 512, 16, 2048), encoder("mpnet", 832, 13, 3328), encoder("roformer", 320, 10, 1280, 4, embedding_size=320),
        encoder("deberta-v2", 448, 7, 1792), encoder("mobilebert", 512, 4, 512), encoder("squeezebert", 576, 9, 2304, embedding_size=576),
        encoder("bart", 896, 14, 3584, encoder_ffn_dim=3584, decoder_layers=0),
        encoder("bart", 416, 13, 1664, 6, encoder_ffn_dim=1664, decoder_layers=0),
    ]
    yield from encoders
    yield from (stored(encoders[i], "int8") for i in [0, 2, 4, 5, 9, 10])
    yield stored(encoders[3], "q8")
    decoders: list[tuple[Any, ...]] = [
        ("gpt_neox", 512, 8, 2048, 4, {}), ("gpt_neox", 1024, 16, 4096, 2, {}),
        ("opt", 704, 11, 2816, 3, {"ffn_dim": 2816, "word_embed_proj_dim": 704}),
        ("phi", 640, 8, 2560, 3, {}), ("gemma2", 640, 4, 2048, 3, {"num_key_value_heads": 1, "head_dim": 128}),
        ("olmo2", 896, 14, 2432, 2, {"num_key_value_heads": 2}), ("stablelm", 448, 7, 1216, 6, {"num_key_value_heads": 7}),
        ("starcoder2", 960, 15, 3840, 2, {"num_key_value_heads": 5, "sliding_window": None}),
    ]
    for i, (kind, width, heads, inner, count, sizes) in enumerate(decoders):
        prompt, token = decoder(kind, width, heads, inner, count, **sizes), decoder(kind, width, heads, inner, count, True, **sizes)
        yield from [prompt, token, stored(token, ["q4", "q8"][i % 2])]
        if i % 3 == 0:
            yield stored(prompt, ["q8", "q4"][i % 2])


def export(model: Model) -> onnx.ModelProto:
    module, file = Call(model).eval(), io.BytesIO()
    for tensor in module.state_dict().values():  # or the exporter would merge those that are all ones
        if tensor.is_floating_point():
            tensor.uniform_(0.01, 0.02)
    names = [f"x{i}" for i in range(len(model.inputs))]
    torch.onnx.export(module, tuple(x for x, _ in model.inputs), file, input_names=names, dynamo=False, opset_version=20,
                      dynamic_axes={name: axes for name, (_, axes) in zip(names, model.inputs)})
    exported = onnx.load_from_string(file.getvalue())
    if model.weights == "int8":
        with tempfile.TemporaryDirectory() as folder:
            onnxruntime.quantization.quantize_dynamic(exported, Path(folder, "model.onnx"), op_types_to_quantize=["MatMul"])
            return onnx.load(Path(folder, "model.onnx"))
    if model.weights in ("q4", "q8"):
        quantizer = MatMulNBitsQuantizer(exported, bits=int(model.weights[1]), block_size=32, is_symmetric=True)
        quantizer.process()
        return quantizer.model.model
    return exported


WEIGHT_TYPES = {onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.INT8, onnx.TensorProto.UINT8}


def strip(model: onnx.ModelProto) -> bytes:
    """Elides the weights, and gives every inner value a short name."""
    graph = model.graph
    names = {"": ""} | {value.name: value.name for value in graph.input}

    def short(name: str) -> str:
        return names.setdefault(name, f"v{len(names)}")

    for node in graph.node:
        node.input[:], node.output[:], node.name, node.doc_string = map(short, list(node.input)), map(short, list(node.output)), "", ""
    for value in [*graph.output, *graph.initializer]:
        value.name = short(value.name)
    for tensor in graph.initializer:
        if tensor.data_type in WEIGHT_TYPES and torch.Size(tensor.dims).numel() >= 8:
            bare = onnx.TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type, data_location=onnx.TensorProto.EXTERNAL)
            bare.external_data.add(key="lawloom.elided", value="1")
            tensor.CopyFrom(bare)
    del graph.value_info[:]
    return model.SerializeToString()


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_grad_enabled(False)
    path, entries = Path(__file__).with_name("models.zip"), {}
    if path.exists() and sys.argv[1:]:
        with zipfile.ZipFile(path) as archive:
            entries = {name: archive.read(name) for name in archive.namelist()}
    for model in suite():
        if not sys.argv[1:] or model.name in sys.argv or model.name.split("/")[0] in sys.argv:
            torch.manual_seed(0)
            entries[f"{model.name}.onnx"] = strip(export(model))
            print(model.name, flush=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in sorted(entries.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    main()
