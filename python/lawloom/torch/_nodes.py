"""What can be told of a node of an ATen graph by looking at it."""

import operator
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import has_free_symbols
from torch.utils._pytree import tree_leaves

from .._arrays import ELEMENTS

aten = torch.ops.aten

_UNSIGNED = (torch.uint8, torch.uint16, torch.uint32, torch.uint64)
_MOVES = (aten._to_copy.default, torch.ops.prims.convert_element_type.default, aten.clone.default)


def element(dtype: torch.dtype) -> str | None:
    return ELEMENTS.get(str(dtype).removeprefix("torch."))


def producer(node: fx.Node) -> fx.Node:
    """Returns the op that computes a value: for one of several results, not the node that picks it."""
    while node.target is operator.getitem:
        node = node.all_input_nodes[0]
    return node


def is_view(node: fx.Node) -> bool:
    target = producer(node).target
    return isinstance(target, torch._ops.OpOverload) and (target.is_view or target is aten._unsafe_view.default)


def is_settled(node: fx.Node) -> bool:
    """Reports whether a node only asserts what tracing has checked."""
    return node.target is aten._assert_tensor_metadata.default


def refusal(node: fx.Node) -> str | None:
    """Returns why an op is for PyTorch, whatever torch-mlir would make of it."""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op.namespace not in ("aten", "prims"):
        return "it is no ATen op"
    if torch.Tag.nondeterministic_seeded in op.tags:
        return "it draws from PyTorch's generator"
    if op.overloadpacket in (aten.as_strided, aten.as_strided_copy, aten.as_strided_scatter):
        return "it depends on the layout in memory"
    if op._schema.is_mutable or not op._schema.returns:
        return "it has an effect"
    values = tree_leaves([n.meta.get("val") for n in (node, *node.all_input_nodes)])
    if reason := next(filter(None, map(_value_refusal, values)), None):
        return reason
    if not (is_view(node) or op in _MOVES) and any(value.dtype in _UNSIGNED for value in values):
        return "torch-mlir computes on unsigned integers as if they had a sign"
    divides = op.overloadpacket in (aten.floor_divide, aten.fmod) or node.kwargs.get("rounding_mode") == "floor"
    if divides and values[0].is_floating_point():
        return "torch-mlir rounds the quotient before it takes the whole part"
    if op.overloadpacket in (aten.sort, aten.topk, aten.kthvalue) and (values[0].is_floating_point() or values[0].dtype == torch.bool):
        return "torch-mlir puts NaN and True in the wrong place"
    return None


def _value_refusal(value: Any) -> str | None:
    if not isinstance(value, torch.Tensor) or has_free_symbols(value):
        return "a size or a number depends on data"
    if value.device.type != "cpu" or value.layout != torch.strided or value.is_neg():
        return "a tensor is not a plain one on the CPU"
    if not element(value.dtype):
        return f"{value.dtype} is not supported"
    return None
