"""Which nodes write to tensors that others may see."""

from typing import Any

import torch
from torch import Tensor, fx
from torch._dispatch.python import enable_python_dispatcher
from torch.utils._python_dispatch import TorchDispatchMode

from .importer import call_on_fakes, list_tensors, list_written, storage_of, value_of


class _Watch(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, given: list[Tensor]) -> None:
        super().__init__()
        self._given, self.has_seen = set(map(storage_of, given)), False

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not self._given.isdisjoint(map(storage_of, list_written(op, args, kwargs or {}))):
            raise PermissionError(op)
        self.has_seen = True
        with enable_python_dispatcher():
            return op(*args, **kwargs or {})


def only_reads(node: fx.Node, mode: Any) -> bool:
    """Whether it runs to its end, as ops of which none writes to an input."""
    watch = _Watch(list_tensors([value_of(own) for own in node.all_input_nodes]))
    try:
        with mode, mode.shape_env.ignore_fresh_unbacked_symbols(), watch:
            call_on_fakes(node)
    except Exception:
        return False
    return watch.has_seen


def changes_metadata(node: fx.Node) -> bool:
    """Such a node has changed the fake of an earlier one, which then describes it wrongly."""
    name = str(getattr(node.target, "__name__", node.target)).partition(".")[0]
    if not node.op.startswith("call_") or not name.endswith("_") or name.endswith("__"):
        return False
    ops = getattr(torch.ops.aten, name, None)
    return name in ("requires_grad_", "resize_as_") or (
        ops is not None
        and any(torch.Tag.inplace_view in getattr(ops, own).tags for own in ops.overloads())
    )
