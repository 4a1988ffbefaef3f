"""Times models with random weights in eager PyTorch and through the backend, and checks that the two agree. Nothing may fall back."""

import statistics
import time
import warnings
from typing import Any

import torch
import torchvision
import transformers

import lawloom

SECONDS = 1  # of calls, for each figure


def minilm(batch: int, length: int) -> tuple[torch.nn.Module, list[torch.Tensor]]:
    config = transformers.BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
    used = torch.linspace(length, length // 2, batch).long()
    return transformers.BertModel(config), [torch.randint(5, 1000, (batch, length)), (torch.arange(length) < used[:, None]).long()]


def milliseconds(model: Any, inputs: list[torch.Tensor]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        model(*inputs)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    warnings.simplefilter("error", lawloom.FallbackWarning)
    models = {
        "MiniLM, 1 x 19": minilm(1, 19),
        "MiniLM, 8 x 128": minilm(8, 128),
        "ResNet-50": (torchvision.models.resnet50(), [torch.randn(1, 3, 224, 224)]),
    }
    print(f"{'ms':<20}{'eager':>10}{'lawloom':>10}{'freeze':>10}")
    for name, (model, inputs) in models.items():
        want = model.eval()(*inputs)[0]
        compiled = [torch.compile(model, backend="lawloom", dynamic=False, options={"freeze": freeze}) for freeze in (False, True)]
        for fast in compiled:
            torch.testing.assert_close(fast(*inputs)[0], want, rtol=0, atol=1e-4 * float(want.abs().max()))
        print(f"{name:<20}" + "".join(f"{milliseconds(each, inputs):>10.1f}" for each in (model, *compiled)), flush=True)


if __name__ == "__main__":
    with torch.no_grad():
        main()
