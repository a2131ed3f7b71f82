"""The optimizer's step within a backward pass.

Each lookup notes its upstream there. At the end of the pass, one step takes them all.
"""

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._ops.bag_gradients import find_terms, take_step
from ..._ops.optimizers import Optimizer
from .._bags import Pooler
from .._plain import to_plain
from ._handles import IDS_SCHEMA, Handled, find_module, put_together, take_apart


class _Pass:
    """The terms that one module has got in one backward pass, which alone keeps this alive."""

    def __init__(self, module: "Stepping") -> None:
        self.module, self.calls, self.is_wanted = module, list[Any](), False
        # `autograd.grad` fills no `.grad`, and so takes no step.
        own = weakref.ref(self)
        hook = module._anchor.register_post_accumulate_grad_hook(lambda x: _want(own(), x))
        weakref.finalize(self, hook.remove)
        torch.autograd.Variable._execution_engine.queue_callback(self.end)

    def end(self) -> None:
        with _lock:
            if _enclosing.get(handle := int(self.module._handle)) is self:
                del _enclosing[handle]
            calls, self.calls = self.calls, []
        if self.is_wanted and calls:
            self.module._take_step(calls)


def _want(own: _Pass | None, anchor: Tensor) -> None:
    anchor.grad = None
    if own is not None:
        own.is_wanted = True


_passes: weakref.WeakValueDictionary[tuple[int, int], _Pass] = weakref.WeakValueDictionary()
# A reentrant checkpoint calls a module within one pass, and then runs another for it. The terms of
# the inner pass belong to the outer one.
_enclosing: weakref.WeakValueDictionary[int, _Pass] = weakref.WeakValueDictionary()
_lock = threading.Lock()


def _find_pass(handle: Tensor) -> _Pass:
    key = torch._C._current_graph_task_id(), int(handle)
    if (own := _enclosing.get(key[1]) or _passes.get(key)) is None:
        own = _passes[key] = _Pass(find_module(handle))
    return own


def _note_call(handle: Tensor) -> None:
    with _lock:
        if torch._C._current_graph_task_id() >= 0:
            _enclosing[int(handle)] = _find_pass(handle)
        elif _enclosing:
            # A pass that has failed never ends.
            _enclosing.pop(int(handle), None)


def _note(upstream: Tensor, handle: Tensor, read: Sequence[Any], *ids: Any) -> Tensor:
    """Gives the anchor's gradient. `read` has the weights of each group that pools by a maximum."""
    module, keyed = find_module(handle), to_plain(put_together(*ids))
    terms = find_terms((module._pool.groups,), list(read), keyed, upstream.detach())
    with _lock:
        _find_pass(handle).calls.append(terms)
    return upstream.new_zeros(1, dtype=module._anchor.dtype)


def _save(ctx: Any, anchor: Tensor, handle: Tensor, read: Any, parts: Any, *rest: Any) -> None:
    ctx.save_for_backward(handle, *read, *parts)
    ctx.count, ctx.rest, ctx.dtype = len(read), rest, anchor.dtype


def _restore(ctx: Any) -> tuple[Any, ...]:
    handle, *tensors = ctx.saved_tensors
    return handle, tensors[: ctx.count], tensors[ctx.count :], *ctx.rest


class _Watch(torch.autograd.Function):  # type: ignore[misc]
    """What the op `watch_bags` does, without its copies."""

    @staticmethod
    def forward(ctx: Any, pooled: Tensor, anchor: Tensor, module: Any, inputs: Any) -> Tensor:
        ctx.module = module
        _save(ctx, anchor, *inputs)
        ctx.mark_dirty(pooled)
        return pooled

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Any, ...]:
        return upstream, _note(upstream, *_restore(ctx)), None, None


def _note_copies(upstream: Tensor, handle: Tensor, read: Any, parts: Any, *rest: Any) -> Tensor:
    """Compiled code reuses its buffers before the pass ends."""
    copies = [x if x is None else x.clone() for x in parts]
    return _note(upstream, handle, read, copies, *rest).float()


_INPUTS = f"Tensor handle, Tensor?[] read, {IDS_SCHEMA}"
_note_op = torch.library.custom_op(
    "jagged::note_bags",
    _note_copies,
    mutates_args=(),
    schema=f"(Tensor upstream, {_INPUTS}) -> Tensor",
    tags=[torch.Tag.cudagraph_unsafe],
)
_note_op.register_fake(lambda upstream, *_: upstream.new_empty(1, dtype=torch.float32))


def _differentiate(ctx: Any, upstream: Tensor) -> tuple[Any, ...]:
    inputs = _restore(ctx)
    # Autograd wants a list of gradients for a list that has only tensors.
    lists = [None if any(x is None for x in own) else [None] * len(own) for own in inputs[1:3]]
    return upstream, _note_op(upstream, *inputs).to(ctx.dtype), None, *lists, None, None


def _watch(pooled: Tensor, _: Tensor, handle: Tensor, *__: Any) -> Tensor:
    _note_call(handle)
    return pooled.clone()


_watch_op = torch.library.custom_op(
    "jagged::watch_bags",
    _watch,
    mutates_args=(),
    schema=f"(Tensor pooled, Tensor anchor, {_INPUTS}) -> Tensor",
)
_watch_op.register_fake(lambda pooled, *_: torch.empty_like(pooled))
_watch_op.register_autograd(
    _differentiate, setup_context=lambda ctx, inputs, output: _save(ctx, *inputs[1:])
)


class Stepping(Handled):
    """A module whose tables an optimizer changes in the backward pass."""

    _pool: Pooler
    optimizer: Optimizer | None
    # A number that takes the place of the weights in autograd's graph.
    _anchor: Tensor
    _steps = 0

    def _list_tables(self) -> list[list[Tensor]]:
        """For each group, its stacked weights and then its state."""
        raise NotImplementedError

    def _pool_and_watch(self, stacks: list[Tensor], ids: Any) -> Tensor:
        """The bags, whose gradient will make a step."""
        pooled = self._pool(stacks, ids)
        if not self._anchor.requires_grad or torch.compiler.is_exporting():
            return pooled
        is_compiling = torch.compiler.is_compiling()
        if not is_compiling:
            _note_call(self._handle)
        # Nested checkpoints make their first call within the pass with no gradients.
        if not (torch.is_grad_enabled() or (is_compiling and self.training)):
            return pooled
        parts, *rest = take_apart(ids)
        read = self._pool.keep_read(stacks)
        inputs = self._handle, read, [x if x is None else x.detach() for x in parts], *rest
        if is_compiling:
            return _watch_op(pooled, self._anchor, *inputs)
        return _Watch.apply(pooled, self._anchor, self, inputs)

    def _take_step(self, calls: list[Any]) -> None:
        assert self.optimizer is not None
        rule, settings = self.optimizer._rule, self.optimizer._list_settings(self._steps + 1)
        for tables, terms in zip(self._list_tables(), zip(*calls, strict=True), strict=True):
            take_step((rule,), tables, settings, list(terms))
            torch.autograd.graph.increment_version(tables[0])
        self._steps += 1
