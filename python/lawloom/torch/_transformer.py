"""The definition of the one fused op that nn.TransformerEncoderLayer calls in inference. PyTorch has none."""

import torch
from torch import Tensor
from torch.nn import functional

_KEY_PADDING = 1  # the mask_type of a mask of batch by keys; the others broadcast as they are


def encoder_layer(
    x: Tensor, width: int, heads: int, in_weight: Tensor, in_bias: Tensor, out_weight: Tensor, out_bias: Tensor,
    use_gelu: bool, norm_first: bool, eps: float, scale1: Tensor, shift1: Tensor, scale2: Tensor, shift2: Tensor,
    up_weight: Tensor, up_bias: Tensor, down_weight: Tensor, down_bias: Tensor, mask: Tensor | None = None, mask_type: int | None = None,
) -> Tensor:  # fmt: skip
    def attend(x: Tensor) -> Tensor:
        q, k, v = functional.linear(x, in_weight, in_bias).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        scores = (q * (width // heads) ** -0.5) @ k.mT
        if mask is not None:
            scores = scores.masked_fill((mask[:, None, None] if mask_type == _KEY_PADDING and mask.dim() == 2 else mask).bool(), -torch.inf)
        return functional.linear((scores.softmax(-1) @ v).transpose(1, 2).flatten(2), out_weight, out_bias)

    def feed_forward(x: Tensor) -> Tensor:
        activation = functional.gelu if use_gelu else functional.relu
        return functional.linear(activation(functional.linear(x, up_weight, up_bias)), down_weight, down_bias)

    for block, scale, shift in ((attend, scale1, shift1), (feed_forward, scale2, shift2)):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, shift, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, shift, eps)
    return x.contiguous()
