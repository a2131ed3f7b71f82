"""Finds the parts of TorchDynamo's graph in which unpadding gains."""

import json
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols
from torch.nn import functional

from ... import _native
from .._custom_ops import add_pullback
from .._recipe import Argument, Recipe
from .._waits import require_pullback
from .edits import find_gradient_options
from .function import UnsupportedError
from .importer import Importer, find_source_line, list_tensors, storage_of, value_of
from .writes import only_reads

_PRODUCTS = {"aten::mm", "aten::bmm"}
# A tensor that none of these has led to is cheap, so PyTorch computes it again if it needs it.
_COSTLY = _PRODUCTS | {"aten::embedding", "aten::native_layer_norm"}


class Region(NamedTuple):
    nodes: list[fx.Node]
    inputs: list[fx.Node]
    outputs: list[fx.Node]
    # With no padding.
    source: str
    # The nodes that drop padded cells.
    sinks: list[fx.Node]

    def write_recipe(self, extra_outputs: int = 0) -> str:
        arguments = [Argument(("tensor", number)) for number in range(len(self.inputs))]
        count = len(self.outputs) + extra_outputs
        return Recipe(self.source, [""] * len(arguments), arguments, [], count, False).write()


def describe(node: fx.Node) -> str:
    file, line = find_source_line(node)
    return f"{file}:{line}: {getattr(node.target, '__name__', node.target)}"


def _gives_tensors(node: fx.Node) -> bool:
    return bool(list_tensors(value_of(node))) or node.target == "item"


def _is_part(node: fx.Node) -> bool:
    """Whether it takes one of several results."""
    whole = node.args[0] if node.target is operator.getitem else None
    return isinstance(whole, fx.Node) and isinstance(value_of(whole), tuple | list)


def _is_opaque(node: fx.Node) -> bool:
    return node.op == "call_module" or isinstance(node.target, torch._ops.HigherOrderOperator)


class Planner:
    def __init__(self, graph: fx.Graph, mode: Any, has_gradients: bool, counts: bool) -> None:
        self._nodes, self._mode = list(graph.nodes), mode
        self._has_gradients, self._counts = has_gradients, counts
        self._places = {node: place for place, node in enumerate(self._nodes)}
        # The ATen ops of each node that can be imported.
        self._ops: dict[fx.Node, set[str]] = {}
        # Nothing is moved past these.
        self._fences: set[fx.Node] = set()
        # Why a node stays with PyTorch, or stays padded.
        self.reasons: dict[fx.Node, str] = {}
        for node in self._nodes:
            if node.op in ("call_function", "call_method", "call_module"):
                self._try_alone(node)
        # A result that the model drops would count as a use of the padding.
        for node in reversed(list(self._ops)):
            if not node.users:
                del self._ops[node]
                graph.erase_node(node)

    def _try_alone(self, node: fx.Node) -> None:
        value = value_of(node)
        if _is_part(node):
            if node.args[0] in self._ops:
                self._ops[node] = set()
            return
        if not _gives_tensors(node):
            # Such a node is there for its effect, unless it is arithmetic on sizes.
            if value is None or not node.users or any(map(_gives_tensors, node.all_input_nodes)):
                self._fences.add(node)
            return
        try:
            self._require_plain(node, value)
            nodes = [own for own in node.all_input_nodes if own.target == "item"]
            importer, result = self._import([*nodes, node], invents_sizes=True)
            # The node's own fake may have got a gradient from a later write in place.
            has_gradient = any(x.requires_grad for x in list_tensors(result))
            if self._has_gradients and "aten::detach" in importer.ops and not has_gradient:
                raise UnsupportedError("it stops the gradient")
            if self._has_gradients and importer.inexact and has_gradient:
                raise UnsupportedError(f"there is no rule for the gradient of {importer.inexact}")
            self._ops[node] = importer.ops
        # A model must run, whatever an op does to fake tensors that it has not been made for.
        except Exception as error:
            self.reasons[node] = f"stays with PyTorch: {error}"
            if _is_opaque(node) or not only_reads(node, self._mode):
                self._fences.add(node)

    def _require_plain(self, node: fx.Node, value: Any) -> None:
        if _is_opaque(node):
            raise UnsupportedError("it has a graph of its own")
        if node.op == "call_method" and node.target.endswith("_"):
            raise UnsupportedError("it changes a tensor in place")
        tensors = list_tensors([value, *map(value_of, node.all_input_nodes)])
        if any(x.device.type != "cpu" for x in tensors):
            raise UnsupportedError("only tensors on the CPU are taken")
        if has_free_unbacked_symbols(tensors):
            raise UnsupportedError("a size depends on the data")
        if "embedding" in str(node.target) and self._has_gradients and value.requires_grad:
            is_plain = node.target is functional.embedding and find_gradient_options(node) == {}
            if not is_plain:
                raise UnsupportedError("it has an option for its gradient")

    def _find_inputs(self, nodes: Iterable[fx.Node]) -> list[fx.Node]:
        own = dict.fromkeys(nodes)
        used = dict.fromkeys(x for node in own for x in node.all_input_nodes if x not in own)
        return [node for node in used if list_tensors(value_of(node))]

    def _import(self, nodes: list[fx.Node], invents_sizes: bool = False) -> tuple[Importer, Any]:
        """With the result of the last node."""
        importer, result = Importer(), None
        for node in self._find_inputs(nodes):
            if not torch.is_tensor(value_of(node)):
                raise UnsupportedError("it takes one of several results of an op that stays")
            importer.add_argument(value_of(node))
        importer.function.invents_sizes = invents_sizes
        importer.function.has_gradients = self._has_gradients
        for node in nodes:
            importer.function.place = "node", self._places[node]
            result = importer.run(node, self._mode)
        return importer, result

    def _group(self) -> list[list[fx.Node]]:
        """Each node joins the latest group that it can, by the nodes that stay and follow it."""
        segments, levels, groups = {}, dict[fx.Node, int](), dict[Any, list[fx.Node]]()
        count = 0
        for node in self._nodes:
            segments[node] = count = count + (node in self._fences)
        for node in reversed(self._nodes):
            users = [user for user in node.users if segments[user] == segments[node]]
            leaves = node in self._ops
            levels[node] = max(
                (levels[u] + (leaves and u not in self._ops and u.op != "output") for u in users),
                default=0,
            )
        for node in self._ops:
            owner = node.args[0] if _is_part(node) else node
            groups.setdefault((segments[owner], levels[owner]), []).append(node)
        return list(groups.values())

    def _unpad(self, nodes: list[fx.Node]) -> Region:
        own, costly, inputs = set(nodes), set[fx.Node](), self._find_inputs(nodes)
        # What shares its memory with a tensor of PyTorch's stays one.
        theirs = {storage_of(x) for node in inputs for x in list_tensors(value_of(node))}
        for node in nodes:
            memory = set(map(storage_of, list_tensors(value_of(node))))
            follows = not costly.isdisjoint(node.all_input_nodes) and not memory <= theirs
            if self._ops[node] & _COSTLY or follows:
                costly.add(node)
            else:
                theirs |= memory
        outputs = [node for node in nodes if node in costly and not own.issuperset(node.users)]
        fakes = [value_of(node) for node in outputs]
        if not all(map(torch.is_tensor, fakes)) or len({storage_of(x) for x in fakes}) < len(fakes):
            raise UnsupportedError("the rest of the model uses two views of one of its tensors")
        masks = [
            n
            for n, x in enumerate(inputs)
            if not (self._has_gradients and value_of(x).requires_grad)
        ]
        source = self._import(nodes)[0].write(fakes, with_locations=True)
        found = json.loads(_native.unpad(source, masks, self._counts))
        sinks = []
        for remark in found["remarks"]:
            if remark["is_done"]:
                sinks.append(self._nodes[remark["line"]])
            else:
                self.reasons[self._nodes[remark["line"]]] = remark["text"].partition(" ")[2]
        return Region(nodes, inputs, outputs, found["source"], sinks)

    def find_regions(self) -> list[Region]:
        """A product that stays padded is left to PyTorch, which may split its region."""
        while True:
            regions = list(filter(None, map(self._try_group, self._group())))
            stuck = [
                node
                for region in regions
                for node in region.nodes
                if node in self.reasons and self._ops[node] & _PRODUCTS
            ]
            if not stuck:
                return regions
            for node in stuck:
                for own in [node, *filter(_is_part, node.users)]:
                    self._ops.pop(own, None)

    def _try_group(self, nodes: list[fx.Node]) -> Region | None:
        if not any(self._ops[node] & _PRODUCTS for node in nodes):
            return None
        try:
            region = self._unpad(nodes)
            # What follows the last sink has no padding to lose.
            needed = set(region.sinks)
            for node in reversed(nodes):
                needed.update(node.all_input_nodes if node in needed else ())
            needed.update(n for n in nodes if _is_part(n) and n.args[0] in needed)
            if region.sinks and not needed.issuperset(nodes):
                region = self._unpad([node for node in nodes if node in needed])
            if region.sinks and self._has_gradients:
                self._require_gradients(region)
        except (UnsupportedError, TypeError, ValueError) as error:
            self.reasons[nodes[-1]] = f"stays with PyTorch, with the ops before it: {error}"
            return None
        # Inductor fuses masks with anything less than a product.
        return (
            region if region.sinks and any(self._ops[n] & _PRODUCTS for n in region.nodes) else None
        )

    def _require_gradients(self, region: Region) -> None:
        inputs, outputs = (
            [value_of(node) for node in own] for own in (region.inputs, region.outputs)
        )
        wanted, given = (
            tuple(n for n, x in enumerate(own) if x.requires_grad) for own in (inputs, outputs)
        )
        if given:
            text = add_pullback(region.write_recipe(), wanted, given)
            require_pullback(text, [*inputs, *(outputs[n] for n in given)])
