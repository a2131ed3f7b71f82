"""Takes the arguments of a call apart into a key, which decides the code, and leaves, its input."""

import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .. import _native
from .arrays import Portable, is_torch_tensor, to_numpy
from .containers import Container
from .tensor import JaggedTensor
from .times import PYTHON_TIMES, zone_of
from .traced import Traced
from .traced_numbers import TracedNumber
from .tracing import Trace

_NUMBERS = (int, float, complex, np.generic, *PYTHON_TIMES)


class Numbers:
    """An array that, like a Python number, gets its type where it is used."""

    def __init__(self, array: Any) -> None:
        self.array = array.view(Portable) if type(array) is np.ndarray and array.ndim else array


def _flatten_other(value: Any, leaves: list[Any]) -> Hashable:
    """`flatten` for the kinds of value that the native code does not know."""
    kind: Any = type(value)
    if is_torch_tensor(value):
        return _flatten_array(value, leaves)
    if kind is Numbers:
        leaves.append(value.array)
        return Numbers
    if isinstance(value, JaggedTensor):
        leaves += value._storage
        return value._key
    if isinstance(value, Container):
        static, parts = value._take_apart()
        return kind, static, *[flatten(part, leaves) for part in parts]
    if isinstance(value, _NUMBERS):
        leaves.append(value)
        return Numbers
    if isinstance(value, tuple | list):
        return kind, *[flatten(item, leaves) for item in value]
    if kind is slice:
        return kind, *[flatten(part, leaves) for part in (value.start, value.stop, value.step)]
    if value is ...:
        return ...
    if isinstance(value, dict):
        # 1 and True are equal, but are different names.
        names: list[Any] = [(name, type(name)) for name in value]
        return kind, *names, *[flatten(item, leaves) for item in value.values()]
    if isinstance(value, Traced):
        raise TypeError("a traced value cannot be used after its jitted function has returned")
    return _flatten_array(value, leaves)


def _flatten_array(value: Any, leaves: list[Any]) -> Hashable:
    array, library = to_numpy(value)
    leaves.append(array)
    return array.dtype, zone_of(array.dtype), array.ndim, array.flags.c_contiguous, library


# Appends the arrays and numbers in a value to a list of leaves, and gives its key.
flatten = _native.Flattener(JaggedTensor, Numbers, _flatten_other)


def stand_in(value: Any, trace: Trace, positions: Iterator[int]) -> Any:
    """`value` with its leaves traced. `positions` counts them as `flatten` does."""
    if isinstance(value, JaggedTensor):
        own = itertools.islice(positions, len(value._storage))
        return value._add_to(trace, [_native.Leaf(position) for position in own])
    if value is None or value is ... or type(value) in (str, bool):
        return value
    if isinstance(value, slice):
        return slice(*stand_in((value.start, value.stop, value.step), trace, positions))
    if isinstance(value, (*_NUMBERS, Numbers)):
        return TracedNumber(_native.Leaf(next(positions)))
    if isinstance(value, tuple | list):
        return rebuild(value, [stand_in(item, trace, positions) for item in value])
    if isinstance(value, dict):
        return {name: stand_in(item, trace, positions) for name, item in value.items()}
    if isinstance(value, Container):
        static, parts = value._take_apart()
        return value._put_together(static, stand_in(parts, trace, positions))
    return trace.add_array(_native.Leaf(next(positions)), *to_numpy(value))


def rebuild(like: tuple[Any, ...] | list[Any], items: list[Any]) -> Any:
    """A list, tuple or named tuple of the same kind."""
    return getattr(like, "_make", type(like))(items)
