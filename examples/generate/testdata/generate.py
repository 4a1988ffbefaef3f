"""Writes tiny decoders with random weights, and want.json: what Hugging Face's tokenizer and ONNX Runtime make of some texts.

Run it in the example's folder after export.py, as PYTHONPATH=. python testdata/generate.py, with onnxruntime and tokenizers installed.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from export import FILES, Decoder
from numpy.typing import NDArray
from tokenizers import Tokenizer

TEXTS = [
    "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n",
    "In 1984, they'd  paid $12.50 for it.\n\n\tdef f(x):   return x",
    "Grüße aus 東京 🙂 ",
]
TINY: dict[str, Any] = {
    "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 24,
    "rope_theta": 100, "rms_norm_eps": 1e-5, "tie_word_embeddings": True,
}  # fmt: skip


def tiny_weights() -> dict[str, NDArray[Any]]:
    shapes: dict[str, tuple[int, ...]] = {"model.embed_tokens": (24, 32), "model.norm": (32,)}
    for layer in ["model.layers.0.", "model.layers.1."]:
        shapes |= {f"{layer}self_attn.{name}_proj": (rows, 32) for name, rows in [("q", 32), ("k", 16), ("v", 16), ("o", 32)]}
        shapes |= {f"{layer}mlp.{name}_proj": (32, 32) for name in ["gate", "up", "down"]}
        shapes |= {f"{layer}{name}_layernorm": (32,) for name in ["input", "post_attention"]}
    random = np.random.default_rng(0)
    return {f"{name}.weight": random.normal(len(shape) == 1, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}


def greedy(path: str, tokens: list[int], count: int) -> Iterator[dict[str, Any]]:
    session, length = onnxruntime.InferenceSession(path), 0
    past = {port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32) for port in session.get_inputs()[2:]}
    for _ in range(count):
        positions = length + np.arange(len(tokens))
        logits, *present = session.run(None, {"input_ids": np.array([tokens]), "position_ids": positions[None], **past})
        past, length, tokens = dict(zip(past, present)), length + len(tokens), [int(logits.argmax())]
        yield {"token": tokens[0], "logit": round(float(logits.max()), 5)}


tokenizer = Tokenizer.from_file("model/tokenizer.json")
want: dict[str, Any] = {"texts": {text: tokenizer.encode(text).ids for text in TEXTS}, "runs": {}}
for bits, file in FILES.items():
    onnx.save(Decoder(TINY, tiny_weights(), bits).model(), f"testdata/{file}")
    for path, prompt, count in [(f"testdata/{file}", [3, 1, 4, 1, 5], 30), (f"model/{file}", want["texts"][TEXTS[0]], 20)]:
        want["runs"][path] = {"prompt": prompt, "steps": list(greedy(path, prompt, count))}
Path("testdata/want.json").write_text(json.dumps(want) + "\n")
