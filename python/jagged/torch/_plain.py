"""Between the tensors of `jagged.torch` and those of `jagged`, with no copy."""

from typing import Any

import torch

from .._core.arrays import from_numpy, to_numpy, to_torch
from .._core.elements import DType, element_of
from .._core.tensor import JaggedTensor
from .._core.tracing import WEIGHTED
from .._ops.keyed import KeyedJaggedTensor
from . import _keyed, _tensor


def torch_dtype(dtype: DType) -> Any:
    if not hasattr(torch, name := element_of(dtype).name):
        raise TypeError(f"PyTorch has no dtype {name}")
    return getattr(torch, name)


def share(array: Any) -> Any:
    """Any array as a tensor. It is copied only if it is read-only or has a negative stride."""
    if isinstance(array, torch.Tensor):
        return array
    own, _ = to_numpy(array)
    torch_dtype(own.dtype)
    return from_numpy(own, to_torch) if own.__dlpack_device__()[0] == 1 else torch.from_dlpack(own)


def join(values: Any, offsets: Any, levels: str, marks: int = 0) -> JaggedTensor:
    array, library = to_numpy(values)
    return JaggedTensor([array, *[to_numpy(level)[0] for level in offsets]], levels, library, marks)


def borrow(x: Any) -> JaggedTensor:
    """The plain form of `x`, of one jagged axis. It is kept while the tensors lie as they do."""
    values, (offsets,) = x.values, x.nested_offsets
    places = values.data_ptr(), values.shape, values.stride(), offsets.data_ptr(), offsets.shape
    if x._borrowed[0] != (stamp := (places, values.dtype, offsets.dtype, offsets.stride())):
        # Values that PyTorch conjugates or negates lazily are copied, and a copy would go stale.
        is_copy = values.is_conj() or values.is_neg()
        x._borrowed = (
            None if is_copy else stamp,
            join(values.detach(), [offsets], x._levels, x._marks),
        )
    return x._borrowed[1]  # type: ignore[no-any-return]


def to_plain(x: Any) -> Any:
    """The jagged or keyed tensor of `jagged` over the same memory. It must not require grad."""
    if isinstance(x, KeyedJaggedTensor):
        return KeyedJaggedTensor._put_together(x._keys, tuple(map(to_plain, x._parts)))
    return (
        join(x.values, x.nested_offsets, x._levels, x._marks)
        if isinstance(x, _tensor.JaggedTensor)
        else x
    )


def from_plain(x: Any) -> Any:
    """The jagged or keyed tensor of `jagged.torch` over the same memory."""
    if isinstance(x, KeyedJaggedTensor):
        return _keyed.KeyedJaggedTensor._put_together(x._keys, tuple(map(from_plain, x._parts)))
    if isinstance(x, _tensor.JaggedTensor):
        return x
    if isinstance(x, JaggedTensor):
        values, *offsets = map(share, x._trim())
        return _tensor.JaggedTensor(values, offsets, x._levels, x._marks & WEIGHTED > 0)
    return share(x) if hasattr(x, "__dlpack__") else x
