"""`tensor += traced`. After an error here, Python would go on to `tensor + traced`."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.multiprocessing.reductions import StorageWeakRef

from .._core.traced import Memory, TracedArray

_OPERATORS = {
    **{f"{name}_": f"__i{name}__" for name in ("add", "sub", "mul", "pow")},
    **{"div_": "__itruediv__", "__idiv__": "__itruediv__"},
    **{"floor_divide_": "__ifloordiv__", "remainder_": "__imod__"},
    **{name: name for name in vars(TracedArray) if name.startswith("__i")},
}


def is_update(function: Callable[..., object], args: Sequence[object]) -> bool:
    is_pair = len(args) == 2 and isinstance(args[0], torch.Tensor)
    return is_pair and isinstance(args[1], TracedArray) and function.__name__ in _OPERATORS


def update_tensor(function: Callable[..., object], tensor: Any, other: Any) -> object:
    """A copy takes the write, which is as good if nothing keeps the tensor."""
    storage = StorageWeakRef(tensor.untyped_storage())

    def require_dropped() -> None:
        if not storage.expired():
            raise TypeError(
                "a jitted function cannot write in place into a tensor that is captured, or has "
                "another use; write a = a + b for a += b, and return it"
            )

    # `torch.export` keeps all its fakes.
    if not is_fake(tensor):
        other._trace.final_checks.append(require_dropped)
    own = other._trace.array(tensor.clone())
    own._memory = Memory(True)
    return getattr(own, _OPERATORS[function.__name__])(other)
