"""Between the tensors of `jagged.torch` and those of `jagged`, with no copy."""

from typing import Any

from .._core import tensor as plain
from .._core.arrays import is_shared
from .._core.traced import WEIGHTED
from .._ops import keyed as plain_keyed
from ._arrays import share
from ._keyed import KeyedJaggedTensor
from ._tensor import JaggedTensor


def to_plain(x: object) -> Any:
    """The jagged or keyed tensor of `jagged` over the same memory. It must not require grad."""
    if isinstance(x, plain_keyed.KeyedJaggedTensor):
        return plain_keyed.KeyedJaggedTensor._put_together(x._keys, tuple(map(to_plain, x._parts)))
    return x._to_plain() if isinstance(x, JaggedTensor) else x


def from_plain(x: object) -> Any:
    """The jagged or keyed tensor of `jagged.torch` over the same memory."""
    if isinstance(x, JaggedTensor | KeyedJaggedTensor):
        return x
    if isinstance(x, plain_keyed.KeyedJaggedTensor):
        return KeyedJaggedTensor._put_together(x._keys, tuple(map(from_plain, x._parts)))
    if isinstance(x, plain.JaggedTensor):
        values, *offsets = map(share, x._trim())
        return JaggedTensor(values, offsets, x._levels, x._marks & WEIGHTED > 0)
    return share(x) if is_shared(x) else x
