"""Writes want.safetensors: what Hugging Face's tokenizer and ONNX Runtime make of sentences.json.

Run it in the example's folder, with numpy, onnxruntime, safetensors and tokenizers installed.
"""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import save_file
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file("model/tokenizer.json")
tokenizer.enable_padding()  # to the longest
encodings = tokenizer.encode_batch(json.loads(Path("testdata/sentences.json").read_text(encoding="utf-8")))
ids, mask = np.array([e.ids for e in encodings]), np.array([e.attention_mask for e in encodings])
want = {}
for name in ["model", "model_quantized"]:
    session = onnxruntime.InferenceSession(f"model/{name}.onnx")
    (states,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    sums = (states * mask[..., None]).sum(1)
    want[name] = (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float32)
save_file(want, "testdata/want.safetensors")
