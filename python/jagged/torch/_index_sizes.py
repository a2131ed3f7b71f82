"""The sizes of `a[index]`, for the fake rule."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .._ops.lists import is_nested
from ._sized import UNKNOWN, Sized, broadcast, sized


def _clamp(bound: Any, size: Any, least: int) -> Any:
    """A position from `least` to `size + least`, as `slice.indices` gives."""
    if guard_or_false(bound >= 0):
        return torch.sym_min(bound, size + least)
    return torch.sym_max(bound + size, least) if guard_or_false(bound < 0) else UNKNOWN


def _slice_length(item: slice, size: Any) -> Any:
    parts = start, stop, step = item.start, item.stop, 1 if item.step is None else item.step
    if any(part is UNKNOWN or isinstance(part, Sized | list | tuple) for part in (size, *parts)):
        return UNKNOWN
    if guard_or_false(step > 0):
        low = 0 if start is None else _clamp(start, size, 0)
        high = size if stop is None else _clamp(stop, size, 0)
    elif guard_or_false(step < 0):
        low, step = -1 if stop is None else _clamp(stop, size, -1), -step
        high = size - 1 if start is None else _clamp(start, size, -1)
    else:
        return UNKNOWN
    length = (high - low + step - 1) // step
    return (
        length if length is UNKNOWN or (start, stop) == (None, None) else torch.sym_max(length, 0)
    )


def _axis_count(item: Any) -> int:
    if isinstance(item, Sized) and (item.is_mask or item.depth):
        return item.ndim
    return int(item is not None and item is not ...)


def _gathered(arrays: list[Sized], room: Any) -> list[Any]:
    """The axes that the arrays broadcast to. `room` stands for the count of a lone mask."""
    shapes = [[room if len(arrays) == 1 else UNKNOWN] if a.is_mask else a.sizes for a in arrays]
    axes = range(-max(map(len, shapes)), 0)
    return [broadcast(shape[axis] for shape in shapes if len(shape) >= -axis) for axis in axes]


def index_sizes(a: Sized, index: Any, capacity: Any, depth: int) -> Any:
    """`depth` is that of the result."""
    given = index if isinstance(index, tuple) else (index,)
    if a.depth and any(map(is_nested, given)):
        return [a.sizes[0]]
    items: list[Any] = [
        i if i is None or i is ... or isinstance(i, slice) else sized(i) for i in given
    ]
    if all(item is not ... for item in items):
        items.append(...)
    # An integer counts among the arrays, but an array with no axes is no reason for new ones.
    advanced = [n for n, item in enumerate(items) if isinstance(item, Sized) and not item.depth]
    arrays = [items[n] for n in advanced if items[n].ndim or items[n].is_mask]
    room = UNKNOWN if capacity is None else capacity
    if depth and capacity is not None:
        is_of_rows = arrays and arrays[0] is items[0] and arrays[0].ndim == 1
        room = arrays[0].sizes[0] if is_of_rows else UNKNOWN
    gathered = _gathered(arrays, room) if arrays else []
    are_neighbours = bool(advanced) and advanced[-1] - advanced[0] == len(advanced) - 1

    shape, sizes = [] if are_neighbours else gathered, list(a.shape)
    for number, item in enumerate(items):
        count = a.ndim - sum(map(_axis_count, items)) if item is ... else _axis_count(item)
        own, sizes = sizes[:count], sizes[count:]
        if item is None or item is ...:
            shape += [1] if item is None else own
        elif isinstance(item, slice):
            shape.append(_slice_length(item, own[0]))
        elif item.depth:
            shape += [own[0], *[UNKNOWN] * item.depth]
        elif are_neighbours and number == advanced[0]:
            shape += gathered
    return [shape[0], *[UNKNOWN] * depth, *shape[depth + 1 :]] if depth else shape


def must_copy(index: Any) -> bool:
    """Whether it is certain that `x[index]` is no view of `x`, which has one jagged axis."""
    items = index if isinstance(index, tuple) else (index,)
    if any(sized(item).ndim for item in items):
        return True
    if len(items) < 2 or not isinstance(items[0], slice) or not isinstance(items[1], slice):
        return False
    start, stop = items[1].start, items[1].stop
    if start is UNKNOWN or isinstance(start, Sized | list):
        return True
    return stop is not None or (start is not None and guard_or_false(start != 0))
