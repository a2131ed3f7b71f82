"""Follows the grad mode and autocast while a user's function is traced. Both may change in it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch

from .._core.dynamo import Result
from .._core.elements import kind_of, to_dtype
from .._core.traced import TracedTensor
from .._core.tracing import Trace
from .._dialects import ir
from .._ops.elementwise import where
from .._ops.in_place import overwrite
from ._conventions import TorchConventions
from ._forms import leaves_of

# In an eager call their results hold the very tensor of values that they were given.
_KEEP_VALUES = ("_assume", "_construct", "_regroup", "_trim", "_with_values")
_OF_ROWS = ("jagged.layout", "jagged.lengths", "jagged.offsets")


class Modes(NamedTuple):
    """Those at the start of a call. `autocast` names its dtype, if it is on for the `device`."""

    autocast: str
    device: str
    has_grad: bool

    @contextmanager
    def enter(self) -> Iterator[None]:
        """A guard of compiled code records in other modes than those of the call."""
        with ExitStack() as stack:
            if torch.is_grad_enabled() != self.has_grad:
                stack.enter_context(torch.set_grad_enabled(self.has_grad))
            dtype = getattr(torch, self.autocast, None)
            if _autocast_dtype(self.device) != dtype:
                stack.enter_context(torch.autocast(self.device, dtype, enabled=dtype is not None))
            yield


def _autocast_dtype(device: str) -> torch.dtype | None:
    is_on = device in ("cpu", "cuda") and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if is_on else None


class _CurrentConventions(TorchConventions):
    def __init__(self, device: str) -> None:
        self._device = device

    _floats = property(lambda _: to_dtype(torch.get_default_dtype()))
    _narrow = property(lambda self: (own := _autocast_dtype(self._device)) and to_dtype(own))
    _upcasts = property(lambda self: self._device == "cuda" and self._narrow is not None)


class ModalTrace(Trace):
    """After `follow`, what is computed with the grad mode off is detached."""

    _modes: Modes | None = None
    _is_in_op = _has_detached = False
    # Whether it turns the grad mode on in a call that began with it off.
    enables_grad = False

    def follow(self, modes: Modes) -> None:
        self._modes, self.conventions = modes, _CurrentConventions(modes.device)
        self._began_in_inference = torch.is_inference_mode_enabled()
        # The inputs that a value's gradient may reach. For one that is not here, any.
        self._reach: dict[ir.Value, frozenset[ir.Value]] = {}

    def note_input(self, value: ir.Value, varies: bool) -> None:
        if self._modes is not None:
            self._reach[value] = frozenset([value] * varies)

    def note_detached(self, value: ir.Value) -> None:
        self._has_detached = True
        self.note_input(value, False)

    def add_op(self, op: ir.Op, count: int, /) -> Sequence[ir.Value]:
        results = super().add_op(op, count)
        operands = () if op.name in _OF_ROWS else op.operands
        if self._modes is not None and all(map(self._reach.__contains__, operands)):
            reach = frozenset[ir.Value]().union(*map(self._reach.__getitem__, operands))
            self._reach.update(dict.fromkeys(results, reach))
        return results

    def reach_of(self, x: TracedTensor) -> frozenset[ir.Value] | None:
        """None if it is not known, or if the function stops no gradient."""
        return self._reach.get(x._value) if self._modes is not None and self._has_detached else None

    def join(self, op: Callable[..., Result], *arguments: Any) -> Result:
        if self._modes is None or self._is_in_op or op.__name__ in _KEEP_VALUES:
            return super().join(op, *arguments)
        is_inference = torch.is_inference_mode_enabled() and not self._began_in_inference
        has_grad = torch.is_grad_enabled() and not is_inference
        self.enables_grad |= has_grad and not self._modes.has_grad
        self._is_in_op = True
        try:
            if has_grad or not self._modes.has_grad:
                return super().join(op, *arguments)
            if op is overwrite:
                return super().join(op, arguments[0], _with_gradient_of(*arguments))
            result = super().join(op, *arguments)
            given = set(map(id, leaves_of(arguments)))
            for x in leaves_of(result):
                if isinstance(x, TracedTensor) and id(x) not in given:
                    x._value = x.detach()._value
            return result
        finally:
            self._is_in_op = False


def _with_gradient_of(old: Any, new: Any) -> Any:
    """A write that autograd does not see leaves a tensor the gradient that it had."""
    if kind_of(old.dtype) != "f" or kind_of(new.dtype) != "f":
        return new
    is_finite = np.isfinite(old)
    return where(~is_finite & (old == new), old, new - where(is_finite, old.detach() - old, 0))
