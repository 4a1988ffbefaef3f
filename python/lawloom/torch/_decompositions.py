"""How PyTorch is to spell its ops: as torch-mlir asks, except where its lowering would differ from eager.

A function that returns NotImplemented leaves its op as it is.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch.utils._pytree import tree_map_only
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from . import _transformer
from ._nodes import aten

_STOCK = get_decomposition_table()
_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu.default


def _attention(query: Tensor, *rest: Any, **named: Any) -> Any:
    """Lays the result out as the query, which a later view may count on."""
    result, others = _STOCK[_ATTENTION](query, *rest, **named)
    strides = torch.empty_like(query).stride()
    order = sorted(range(query.dim()), key=lambda d: -strides[d])
    return result.permute(order).contiguous().permute([order.index(d) for d in range(query.dim())]), others


def _var_mean(x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    """Keeps the norms, which are spelled with this op, in f32. torch-mlir would widen them to f64."""
    if x.dtype != torch.float32 or correction != 0 or not keepdim:
        return NotImplemented
    mean = x.mean(dim, keepdim=True)
    deviation = x - mean
    return (deviation * deviation).mean(dim, keepdim=True), mean


def _extreme(beats: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Any]:
    """Returns a maximum or a minimum that keeps a NaN on either side."""
    return lambda x, y: torch.where(beats(x, y) | x.isnan(), x, y) if x.is_floating_point() or y.is_floating_point() else NotImplemented


def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Any:
    """Keeps a NaN."""
    if not x.is_floating_point():
        return NotImplemented
    if min is not None:
        x = torch.maximum(x, min) if isinstance(min, Tensor) else torch.where(x < min, min, x)
    if max is not None:
        x = torch.minimum(x, max) if isinstance(max, Tensor) else torch.where(x > max, max, x)
    return x


def _in_f32(op: Any) -> Callable[..., Any]:
    """Returns an op that computes on 16-bit floats in f32, and rounds once."""

    def widened(x: Tensor, *rest: Any, **named: Any) -> Any:
        if x.dtype not in (torch.float16, torch.bfloat16) or named.get("dtype") is not None:
            return _STOCK[op](x, *rest, **named) if op in _STOCK else NotImplemented
        return tree_map_only(Tensor, lambda y: y.to(x.dtype), op(x.float(), *rest, **named))

    return widened


_ACCUMULATING = [
    aten.sum.default, aten.sum.dim_IntList, aten.mean.default, aten.mean.dim, aten.prod.default, aten.prod.dim_int,
    aten.cumsum.default, aten.cumprod.default, aten.linalg_vector_norm.default, aten.avg_pool2d.default, aten.avg_pool3d.default,
    aten._softmax.default, aten.sigmoid.default,
]  # fmt: skip

DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    **_STOCK,
    **get_decompositions([aten.gelu.default, aten.hardtanh.default]),  # torch-mlir's have a rough constant, and drop a NaN
    **{op: _in_f32(op) for op in _ACCUMULATING},
    _ATTENTION: _attention,
    aten._transformer_encoder_layer_fwd.default: _transformer.encoder_layer,
    aten.var_mean.correction: _var_mean,
    aten.maximum.default: _extreme(torch.gt),
    aten.minimum.default: _extreme(torch.lt),
    aten.clamp.default: _clamp,
    aten.clamp.Tensor: _clamp,
    aten.reciprocal.default: lambda x: torch.ones_like(x) / x,  # torch-mlir's fails at zero
    aten.pow.Tensor_Scalar: lambda x, power: x.sqrt() if power == 0.5 else NotImplemented,  # they differ at -inf
    # torch-mlir takes any tensor to equal itself, which is how PyTorch and its users test for a NaN.
    aten.eq.Tensor: lambda x, y: (x <= y) & (x >= y) if x.is_floating_point() and not y.is_complex() else NotImplemented,
}
