"""Changes that keep the meaning of TorchDynamo's graph, and let a part of it be replaced."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.nn import functional
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from .importer import is_grad_enabled, list_tensors, storage_of, value_of

_IN_PLACE = {
    getattr(operator, f"i{name}"): getattr(operator, f"__{name}__")
    for name in ("add", "sub", "mul", "truediv", "floordiv", "and", "or", "xor")
}


class Editor:
    def __init__(self, graph: fx.Graph, mode: Any) -> None:
        self.graph, self._mode = graph, mode
        # Nodes that are made for PyTorch to keep, and that the model has not written.
        self.helpers: set[fx.Node] = set()
        self._tracer = fx.proxy.GraphAppendingTracer(graph)
        self._symbols = {
            value.node.expr: fx.Proxy(node, self._tracer)
            for node in graph.find_nodes(op="placeholder")
            if isinstance(value := value_of(node), torch.SymInt)
        }

    def add(
        self, like: fx.Node, function: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> fx.Node:
        """A call before `like`, with its source line."""
        with self.graph.inserting_before(like):
            node = self.graph.call_function(function, args, kwargs)
        fakes, named = fx.node.map_arg((args, kwargs), value_of)
        with self._mode, torch.set_grad_enabled(is_grad_enabled(like)):
            node.meta = {**like.meta, "example_value": function(*fakes, **named)}
        return node

    def add_size(self, like: fx.Node, size: Any) -> Any:
        """From the graph's arguments, or None if it depends on data."""
        expression = size.node.expr if isinstance(size, torch.SymInt) else None
        if expression is None or expression.is_number:
            return int(size)
        if not expression.free_symbols <= self._symbols.keys():
            return None
        with self.graph.inserting_before(like):
            node = sympy_interp(PythonReferenceAnalysis, self._symbols, expression).node
        node.meta.setdefault("example_value", size)
        return node

    def add_shape(self, like: fx.Node, shape: Any) -> tuple[Any, ...] | None:
        sizes = tuple(self.add_size(like, size) for size in shape)
        return None if any(size is None for size in sizes) else sizes

    def mark_grad_modes(self) -> None:
        is_on, outer = torch.is_grad_enabled(), []
        for node in self.graph.nodes:
            if node.target is torch._C._set_grad_enabled:
                is_on = node.args[0]
            elif node.target is torch.autograd.grad_mode._enter_inference_mode:
                outer.append(is_on)
                is_on = not node.args[0]
            elif node.target is torch.autograd.grad_mode._exit_inference_mode:
                is_on = outer.pop()
            node.meta["is_grad_enabled"] = is_on

    def free_sizes(self) -> None:
        """No tensor is then computed only to be asked for its size."""
        for node in list(self.graph.nodes):
            value = value_of(node)
            if node.op == "placeholder" or not isinstance(value, torch.SymInt | torch.Size):
                continue
            is_one = isinstance(value, torch.SymInt)
            if (sizes := self.add_shape(node, [value] if is_one else value)) is not None:
                own = sizes[0] if is_one else sizes
                for user in list(node.users):
                    user.args, user.kwargs = fx.node.map_arg(
                        (user.args, user.kwargs), lambda x, n=node, own=own: own if x is n else x
                    )
                if not node.users and node not in sizes:
                    self.graph.erase_node(node)

    def avoid_mutation(self) -> None:
        """An op in place gives a new tensor instead, if nothing else sees the old one."""
        order = {node: place for place, node in enumerate(self.graph.nodes)}
        sharers: dict[int, list[fx.Node]] = {}
        for node in list(order):
            new = node
            if (pure := _find_pure(node)) and _is_last_use(node, sharers, order):
                changed = node.args[0]
                new = self.add(node, pure[0], *pure[1], **pure[2])
                if value_of(new).dtype != value_of(node).dtype:
                    new = self.add(node, torch.Tensor.to, new, value_of(node).dtype)
                # The fakes of later views still have the old memory, and must be seen to share it.
                with self._mode, torch.set_grad_enabled(is_grad_enabled(node)):
                    new.meta["example_value"] = value_of(node)[...]
                later = {user for user in changed.users if order.get(user, 0) > order[node]}
                changed.replace_all_uses_with(new, later.__contains__)
                node.replace_all_uses_with(new)
                self.graph.erase_node(node)
                order[new] = order[node]
            for tensor in list_tensors(value_of(node)):
                sharers.setdefault(storage_of(tensor), []).append(new)

    def expose_gradients(self) -> None:
        """What only autograd knows of an op becomes ops of its own, which PyTorch keeps."""
        for node in self.graph.find_nodes(op="call_function", target=functional.embedding):
            given = _bind(node)
            table, ids, padding = given["weight"], given["input"], given["padding_idx"]
            is_plain = find_gradient_options(node).keys() == {"padding_idx"}
            if is_plain and isinstance(padding, int) and value_of(table).requires_grad:
                row = self.add(node, torch.detach, self.add(node, operator.getitem, table, padding))
                self.helpers.add(row)
                is_padding = self.add(node, torch.eq, ids, padding % value_of(table).shape[0])
                rows = self.add(node, functional.embedding, ids, table)
                mask = self.add(node, torch.unsqueeze, is_padding, -1)
                node.replace_all_uses_with(self.add(node, torch.where, mask, row, rows))
                self.graph.erase_node(node)

    def expose_dropout(self) -> None:
        """PyTorch draws the mask, and so the rest can be packed."""
        for node in self.graph.find_nodes(op="call_function", target=functional.dropout):
            x, share, is_on, is_in_place = _bind(node).values()
            shape = self.add_shape(node, value_of(x).shape)
            if is_on and not is_in_place and isinstance(share, float) and 0 < share < 1 and shape:
                drawn = self.add(node, torch.rand, shape, device=value_of(x).device)
                self.helpers.add(drawn)
                scaled = self.add(node, torch.mul, x, 1 / (1 - share))
                node.replace_all_uses_with(
                    self.add(node, torch.mul, scaled, self.add(node, torch.ge, drawn, share))
                )
                self.graph.erase_node(node)


def _bind(node: fx.Node) -> dict[str, Any]:
    given = inspect.signature(node.target).bind(*node.args, **node.kwargs)
    given.apply_defaults()
    return given.arguments


def find_gradient_options(embedding: fx.Node) -> dict[str, Any]:
    names = "padding_idx", "max_norm", "scale_grad_by_freq", "sparse"
    return {
        k: v for k, v in _bind(embedding).items() if k in names and v is not None and v is not False
    }


def _find_pure(node: fx.Node) -> tuple[Any, Any, Any] | None:
    """The function and the arguments that give a new tensor in place of the changed one."""
    if not node.args or not torch.is_tensor(value_of(node)) or node.op == "output":
        return None
    # With the grad mode off, the changed tensor keeps its history, and a new one would have none.
    if value_of(node).requires_grad and not is_grad_enabled(node):
        return None
    if node.op == "call_method":
        is_pure = node.target in ("add_", "sub_", "mul_", "div_", "masked_fill_", "relu_", "clamp_")
        return (getattr(torch, node.target[:-1]), node.args, node.kwargs) if is_pure else None
    if node.target in (functional.relu, functional.silu, functional.dropout, functional.leaky_relu):
        given = _bind(node)
        return (node.target, tuple(given.values())[:-1], {}) if given["inplace"] else None
    return (_IN_PLACE[node.target], node.args, {}) if node.target in _IN_PLACE else None


def _is_last_use(
    node: fx.Node, sharers: dict[int, list[fx.Node]], order: dict[fx.Node, int]
) -> bool:
    """Whether the memory that it changes is the graph's own, and no view of that is used later."""
    changed = node.args[0]
    if not isinstance(changed, fx.Node) or not torch.is_tensor(value_of(changed)):
        return False
    return all(
        other.op not in ("placeholder", "get_attr")
        and (other is changed or all(order.get(user, 0) <= order[node] for user in other.users))
        for other in [changed, *sharers.get(storage_of(value_of(changed)), [])]
    )
