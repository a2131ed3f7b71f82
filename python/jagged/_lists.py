"""Jagged tensors from nested Python lists."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import from_numpy, to_numpy
from ._dynamo import breaks_graph
from ._elements import cast_exactly
from ._layouts import as_array, as_constant, from_lengths, is_sequence
from ._nesting import require_shallow
from ._tensor import JaggedTensor


def _join(rows: list[Any], dtype: Any) -> Any:
    """The arrays one after another. An empty one has no say in the dtype or the inner shape."""
    arrays, libraries = zip(*map(to_numpy, rows), strict=True)
    joined = np.concatenate([row for row in arrays if len(row)] or arrays[:1])
    return from_numpy(
        joined if dtype is None else cast_exactly(joined, np.dtype(dtype), "the value"),
        libraries[0],
    )


@breaks_graph
def from_list(rows: Iterable[Any], dtype: DTypeLike | None = None) -> JaggedTensor:
    """Each level of nested lists becomes a jagged axis.

    A row that is an array ends the nesting: its first axis is jagged, and the others are inner.
    """
    items, levels = require_shallow(list(rows)), list[list[int]]()
    while not levels or any(map(is_sequence, items)):
        if strays := [item for item in items if not is_sequence(item)]:
            raise ValueError(f"expected a row on axis {len(levels) + 1}, but got {strays[0]!r}")
        levels.append([len(item) for item in items])
        if items and all(hasattr(item, "ndim") for item in items):
            return from_lengths(as_constant(_join(items, dtype)), levels)
        items = list(itertools.chain.from_iterable(items))
    try:
        values = np.array(items, dtype)
    except OverflowError as error:
        raise ValueError(str(error)) from None
    if dtype is None and values.dtype.kind == "f" and {*map(type, items)} == {int}:
        raise ValueError(f"no integer dtype holds both {min(items)} and {max(items)}")
    return from_lengths(as_constant(values), levels)


def is_ragged(rows: list[Any]) -> bool:
    """Whether nested lists differ in length, so that they can only be a jagged tensor."""
    require_shallow(rows)
    while rows and all(isinstance(row, list) for row in rows):
        if len(set(map(len, rows))) > 1:
            return True
        rows = list(itertools.chain.from_iterable(rows))
    return False


def as_ids(ids: Any) -> Any:
    """Raw ids, which in a list may be rows of any lengths, or need all 64 bits."""
    if isinstance(ids, list) and is_ragged(ids):
        return from_list(ids)
    array = as_array(ids)
    is_rounded = array is not ids and array.dtype.kind == "f"
    if is_rounded and all(type(entry) is int and entry >= 0 for entry in ids):
        return as_constant(np.array(ids, np.uint64))
    return array
