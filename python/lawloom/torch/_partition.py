"""Cuts a pure ATen graph of static shapes into segments for lawloom, and the ops between them.

A segment is a run of consecutive ops that we take. A view is in no run: it is made again wherever it is used. So the tensors that
cross are whole, and what PyTorch's ops and the caller see has the strides and the aliases that it has without us.
"""

import itertools
import operator
from collections.abc import Collection, Iterator, Sequence

from torch import fx

from .. import _native
from . import _mlir, _nodes
from ._excerpt import Excerpt
from ._segment import Segment
from ._settings import Settings, fall_back


def partition(module: fx.GraphModule, constants: Collection[int], settings: Settings) -> fx.GraphModule:
    """Returns a graph of the same inputs and results. The inputs at some positions are taken to be constants."""
    ops = [node for node in module.graph.nodes if node.op == "call_function" and not _nodes.is_settled(node)]
    producers = [node for node in ops if _nodes.producer(node) is node]
    refused = {node: reason for node in producers if (reason := _nodes.refusal(node))}
    runs = _Runs(ops, refused)
    if not all(isinstance(text, str) for text in runs.texts):
        refused |= _try_alone([node for node in producers if node not in refused])
        runs = _Runs(ops, refused)

    for name, reason in {str(getattr(node.target, "__name__", node.target)): reason for node, reason in refused.items()}.items():
        fall_back(name, reason)
    placeholders = module.graph.find_nodes(op="placeholder")
    frozen = {placeholders[i] for i in constants} | set(module.graph.find_nodes(op="get_attr"))
    segments = {}
    for run, excerpt, text in zip(runs.runs, runs.excerpts, runs.texts):
        if isinstance(text, str):
            weights = [i for i, node in enumerate(excerpt.inputs) if node in frozen]
            segments[run[-1]] = (excerpt, Segment(excerpt, text, weights, settings))
        else:
            fall_back(f"{len(run)} ops", str(text))
    return _splice(module, segments, refused)


class _Runs:
    """The runs of ops between the refused ones, each with its function and the MLIR of that."""

    def __init__(self, ops: Sequence[fx.Node], refused: Collection[fx.Node]) -> None:
        self._views = {node for node in ops if _nodes.is_view(node) and _nodes.producer(node) not in refused}
        self._position = {node: i for i, node in enumerate(ops)}
        groups = itertools.groupby((node for node in ops if node not in self._views), lambda node: _nodes.producer(node) in refused)
        self.runs, self.excerpts = [], []
        for run in (list(group) for is_refused, group in groups if not is_refused):
            members = set(run)
            if results := [node for node in run if not members.issuperset(self._readers(node))]:
                self.runs.append(run)
                self.excerpts.append(Excerpt(self._with_views(run), results))
        self.texts = _mlir.lower([excerpt.graph for excerpt in self.excerpts])

    def _readers(self, node: fx.Node) -> Iterator[fx.Node]:
        for user in node.users:
            if user in self._views:
                yield from self._readers(user)
            elif not _nodes.is_settled(user):
                yield user

    def _with_views(self, run: Sequence[fx.Node]) -> list[fx.Node]:
        inside, pending = set(run), list(run)
        while pending:
            views = self._views.intersection(pending.pop().all_input_nodes) - inside
            inside |= views
            pending += views
        return sorted(inside, key=self._position.__getitem__)


def _try_alone(ops: Sequence[fx.Node]) -> dict[fx.Node, str]:
    """Returns the ops that torch-mlir or the reader refuses, with their reasons."""
    excerpts = []
    for node in ops:
        picks = [user for user in node.users if user.target is operator.getitem]
        excerpts.append(Excerpt([node, *picks], picks or [node]).graph)
    return {node: str(text) for node, text in zip(ops, _mlir.lower(excerpts)) if isinstance(text, _native.Error)}


def _splice(module: fx.GraphModule, segments: dict[fx.Node, tuple[Excerpt, Segment]], refused: Collection[fx.Node]) -> fx.GraphModule:
    """Returns the graph with a call of each segment in the place of its last op."""
    graph, copies = fx.Graph(), {}
    attributes = {node.target: operator.attrgetter(node.target)(module) for node in module.graph.find_nodes(op="get_attr")}
    replaced = {node for excerpt, _ in segments.values() for node in excerpt.inside if not _nodes.is_view(node)}

    def value(node: fx.Node) -> fx.Node:
        if node not in copies:
            copies[node] = graph.node_copy(node, value)
        return copies[node]

    for node in module.graph.nodes:
        if node in segments:
            excerpt, segment = segments[node]
            attributes[f"segment_{node.name}"] = segment
            call = graph.call_module(f"segment_{node.name}", tuple(map(value, excerpt.inputs)))
            for i, result in enumerate(excerpt.results):
                copies[result] = graph.call_function(operator.getitem, (call, i))
        elif node in refused or not (node in replaced or _nodes.is_view(node) or _nodes.is_settled(node)):
            value(node)
    return fx.GraphModule(attributes, graph)
