"""Downloads a Llama-like model from Hugging Face, and writes it as ONNX with f32, 8-bit and 4-bit weights.

    python export.py [--model NAME] [--out FOLDER]

It needs huggingface_hub, ml_dtypes, numpy, onnx and safetensors. The narrow weights have a scale for each 32, and are
rounded as llama.cpp rounds Q8_0 and Q4_0. The inputs and outputs have the names that Hugging Face's own exports have.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401, which lets NumPy read bfloat16
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

BLOCK = 32
FILES = {32: "model.onnx", 8: "model_q8.onnx", 4: "model_q4.onnx"}


def quantize(matrix: NDArray[Any], bits: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns the bytes of each row, in which half of the range stands for zero, and the scale of each block."""
    blocks, zero = matrix.reshape(len(matrix), -1, BLOCK), 1 << (bits - 1)
    peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(-1)[..., None], -1)
    scales = np.abs(peaks) / 127 if bits == 8 else peaks / -8
    steps = np.divide(blocks, scales, out=np.zeros_like(blocks), where=scales != 0)
    codes = np.clip(np.round(steps) + zero, 0, 2 * zero - 1).astype(np.uint8)
    if bits == 4:
        codes = codes[..., ::2] | codes[..., 1::2] << 4
    return codes.reshape(len(matrix), -1), scales[..., 0].astype(np.float16).astype(np.float32)


class Decoder:
    """Writes the nodes of one model."""

    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[Any]], bits: int) -> None:
        self.config, self.weights, self.bits = config, weights, bits
        self.width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        self.inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"]) for name in ["input_ids", "position_ids"]]
        self.outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 1, config["vocab_size"]])]

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [f"{kind}{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, name: str, value: NDArray[Any]) -> str:
        self.constants[name] = numpy_helper.from_array(value, name)
        return name

    def integers(self, *values: int) -> str:
        return self.constant(str(values), np.array(values, np.int64))

    def narrow(self, name: str) -> tuple[str, str]:
        if name not in self.constants:
            codes, scales = quantize(self.weights[name + ".weight"], self.bits)
            self.constant(name, codes.reshape(*scales.shape, -1))
            self.constant(name + ".scales", scales)
        return name, name + ".scales"

    def linear(self, x: str, name: str) -> str:
        matrix = self.weights[name + ".weight"]
        if self.bits == 32:
            return self.op("MatMul", x, self.op("Transpose", self.constant(name, matrix)))
        n, k = matrix.shape
        return self.op("MatMulNBits", x, *self.narrow(name), domain="com.microsoft", N=n, K=k, bits=self.bits, block_size=BLOCK)

    def embed(self, name: str) -> str:
        if self.bits == 32:
            return self.op("Gather", self.constant(name, self.weights[name + ".weight"]), "input_ids")
        codes, scales = self.narrow(name)
        codes = self.op("Reshape", codes, self.integers(0, -1))
        return self.op("GatherBlockQuantized", codes, "input_ids", scales, domain="com.microsoft", bits=self.bits, block_size=BLOCK)

    def norm(self, x: str, name: str) -> str:
        return self.op("RMSNormalization", x, self.constant(name, self.weights[name + ".weight"]), epsilon=self.config["rms_norm_eps"])

    def attention(self, x: str, layer: int, angles: list[str]) -> str:
        name, heads, shared = f"model.layers.{layer}.self_attn", self.config["num_attention_heads"], self.config["num_key_value_heads"]
        q = self.op("RotaryEmbedding", self.linear(x, name + ".q_proj"), *angles, num_heads=heads)
        k = self.op("RotaryEmbedding", self.linear(x, name + ".k_proj"), *angles, num_heads=shared)
        past, present = ([f"{stem}.{layer}.{kind}" for kind in ["key", "value"]] for stem in ["past_key_values", "present"])
        for ports, names, size in [(self.inputs, past, "past"), (self.outputs, present, "past + length")]:
            ports += [helper.make_tensor_value_info(port, TensorProto.FLOAT, [1, shared, size, self.width]) for port in names]
        y = self.op("Attention", q, k, self.linear(x, name + ".v_proj"), "", *past, is_causal=1, q_num_heads=heads, kv_num_heads=shared)
        self.nodes[-1].output.extend(present)
        return self.linear(y, name + ".o_proj")

    def mlp(self, x: str, name: str) -> str:
        gate = self.linear(x, name + ".gate_proj")
        hidden = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), self.linear(x, name + ".up_proj"))
        return self.linear(hidden, name + ".down_proj")

    def model(self) -> onnx.ModelProto:
        """Returns the model, which gives logits for the last position only."""
        rates = self.constant("rates", (self.config["rope_theta"] ** (-np.arange(0, self.width, 2) / self.width)).astype(np.float32))
        turns = self.op("Mul", self.op("Unsqueeze", self.op("Cast", "position_ids", to=TensorProto.FLOAT), self.integers(2)), rates)
        angles = [self.op("Cos", turns), self.op("Sin", turns)]
        x = self.embed("model.embed_tokens")
        for layer in range(self.config["num_hidden_layers"]):
            name = f"model.layers.{layer}"
            x = self.op("Add", x, self.attention(self.norm(x, name + ".input_layernorm"), layer, angles))
            x = self.op("Add", x, self.mlp(self.norm(x, name + ".post_attention_layernorm"), name + ".mlp"))
        last = self.norm(self.op("Gather", x, self.integers(-1), axis=1), "model.norm")
        self.linear(last, "model.embed_tokens" if self.config["tie_word_embeddings"] else "lm_head")
        self.nodes[-1].output[0] = "logits"
        graph = helper.make_graph(self.nodes, "decoder", self.inputs, self.outputs, list(self.constants.values()))
        return helper.make_model(graph, ir_version=11, opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--out", type=Path, default=Path("model"))
    args = parser.parse_args()
    config = json.loads(Path(hf_hub_download(args.model, "config.json")).read_text())
    if config["model_type"] != "llama" or any(config.get(key) for key in ["rope_scaling", "attention_bias", "mlp_bias"]):
        parser.error(f"{args.model} is not a plain Llama")
    weights = {name: a.astype(np.float32) for name, a in load_file(hf_hub_download(args.model, "model.safetensors")).items()}
    args.out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(args.model, "tokenizer.json"), args.out / "tokenizer.json")
    for bits, file in FILES.items():
        (args.out / f"{file}.data").unlink(missing_ok=True)  # which onnx would append to
        onnx.save(Decoder(config, weights, bits).model(), args.out / file, save_as_external_data=True, location=f"{file}.data")


if __name__ == "__main__":
    main()
