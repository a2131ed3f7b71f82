"""Jagged tensors from nested Python lists."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core.arrays import from_numpy, to_numpy
from .._core.constants import as_array, as_constant
from .._core.conversions import from_numbers, join_exactly
from .._core.dynamo import breaks_graph
from .._core.elements import DType
from .._core.nesting import require_shallow
from .._core.tensor import JaggedTensor
from .._core.times import zone_of
from .._core.traced_numbers import TracedNumber
from .._core.tracing import active_trace
from .layouts import from_lengths, is_sequence


def _join(rows: list[Any], dtype: DType | None) -> Any:
    """The arrays one after another. An empty one has no say in the dtype or the inner shape."""
    arrays, libraries = zip(*map(to_numpy, rows), strict=True)
    return from_numpy(
        join_exactly([row for row in arrays if len(row)] or arrays[:1], dtype), libraries[0]
    )


@breaks_graph
def from_list(rows: Iterable[Any], dtype: DTypeLike | None = None) -> JaggedTensor:
    """Each level of nested lists becomes a jagged axis.

    A row that is an array ends the nesting: its first axis is jagged, and the others are inner.
    A float may be rounded to `dtype`, but any other change of a value is a `ValueError`.
    """
    wanted = None if dtype is None else np.dtype(dtype)
    items, levels = require_shallow(list(rows)), list[list[int]]()
    while not levels or any(map(is_sequence, items)):
        if strays := [item for item in items if not is_sequence(item)]:
            raise ValueError(f"expected a row on axis {len(levels) + 1}, but got {strays[0]!r}")
        levels.append([len(item) for item in items])
        arrays = [item for item in items if hasattr(item, "ndim")]
        if arrays and sum(map(len, arrays)) == sum(levels[-1]):
            return from_lengths(as_constant(_join(arrays, wanted)), levels)
        if any(zone_of(row.dtype) for row in arrays if isinstance(row, np.ndarray)):
            raise TypeError("times with a zone would lose it beside a list; pass only arrays")
        items = list(itertools.chain.from_iterable(items))
    if (trace := active_trace.get()) is not None and TracedNumber in map(type, items):
        return from_lengths(trace.array_of(items, wanted), levels)
    return from_lengths(as_constant(from_numbers(items, wanted)), levels)


def is_nested(rows: Any) -> bool:
    """Whether it is a list of rows."""
    return isinstance(rows, list) and bool(rows) and is_sequence(rows[0])


def as_ids(ids: Any) -> Any:
    """Raw ids. A list of rows is a jagged tensor, whatever their lengths."""
    return from_list(ids) if is_nested(ids) else as_array(ids)
