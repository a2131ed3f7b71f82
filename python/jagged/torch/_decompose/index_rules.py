"""`getitem`. Its items are applied one axis at a time, behind an axis that lists what is left."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._import.function import UnsupportedError
from . import rows
from .interpreter import Op, rule
from .numbers import (
    Number,
    are_constant,
    choose,
    divide,
    least,
    most,
    require,
    to_long,
    to_size,
    to_tensor,
)
from .rows import Rows, as_rows, gather, lay_out, select


class Item(NamedTuple):
    """A mask with no axes is a "flag", which picks from a new axis."""

    kind: str
    value: Any = None
    start: Number = None
    stop: Number = None
    step: Number = None

    @property
    def is_whole(self) -> bool:
        is_open = self.start is None and self.stop is None
        return self.kind == "slice" and is_open and self.step is None

    @property
    def picks(self) -> bool:
        return self.kind in ("position", "array", "flag")


def _read_part(op: Op, part: Any) -> Any:
    if not isinstance(part, list):
        return part
    value, kind = op.frame.values[part[0]], op.frame.types[part[0]]
    if kind.shape is None or kind.element == "i1":
        return value
    return Rows(to_long(as_rows(value).values, kind.is_unsigned), as_rows(value).offsets)


def _read_items(op: Op) -> tuple[list[Item], list[tuple[int, Tensor]]]:
    """A mask becomes an array for each of its axes. Each is also listed, after its first axis."""
    items, masks = list[Item](), []
    for kind, *parts in op["items"]:
        given = [_read_part(op, part) for part in parts]
        item = Item(kind, *[x.values if isinstance(x, Rows) and not x.depth else x for x in given])
        if kind != "mask":
            items.append(item)
            continue
        masks.append((sum(own.kind not in ("new", "flag") for own in items), item.value))
        at, shape = rows.find_true(item.value), item.value.shape
        if not shape:
            items.append(Item("flag", at))
        for axis, size in enumerate(shape):
            stride = to_tensor(math.prod(shape[axis + 1 :]))
            items.append(Item("array", divide(at, stride) % to_tensor(size)))
    return items, masks


def _wrap(position: Number, length: Number) -> Tensor:
    position, length = to_tensor(position), to_tensor(length)
    require((position >= -length) & (position < length), "positions within their rows")
    return torch.where(position < 0, position + length, position)


def _resolve_slice(item: Item, length: Number) -> tuple[Number, Number, Number]:
    """The first position, the step and the count."""
    start, stop, step = (n if n is None or are_constant(n) else to_tensor(n) for n in item[2:])
    step = 1 if step is None else step
    require(step != 0, "a step other than 0")
    is_back, length = step < 0, length if are_constant(length) else to_tensor(length)
    low, high = choose(is_back, -1, 0), choose(is_back, length - 1, length)

    def place(bound: Number, default: Number) -> Number:
        if bound is None:
            return default
        return choose(bound < 0, most(most(bound, -length - 1) + length, low), least(bound, high))

    start = place(start, choose(is_back, high, low))
    stop = place(stop, choose(is_back, low, high))
    span = choose(is_back, start - stop, stop - start)
    stride = most(step, -most(step, -(2**62)))
    return start, step, most((span if item.step is None else divide(span - 1, stride) + 1), 0)


def _index_dense(x: Tensor, items: Sequence[Item], first: int, come_first: bool) -> Tensor:
    picked = {}
    for axis, item in enumerate(items, first):
        if item.kind in ("new", "flag"):
            x = x.unsqueeze(axis)
        if item.picks:
            picked[axis] = to_tensor(item.value)
        elif item.kind == "slice" and not item.is_whole:
            start, step, count = _resolve_slice(item, x.shape[axis])
            x = x.index_select(axis, torch.arange(to_size(count)) * step + start)
    if not picked:
        return x
    at = to_tensor(0)
    for axis, position in zip(picked, torch.broadcast_tensors(*picked.values()), strict=True):
        at = at * x.shape[axis] + _wrap(position, x.shape[axis])
    others = [axis for axis in range(x.ndim) if axis not in picked]
    found = gather(x.permute(*picked, *others).flatten(0, len(picked) - 1), at)
    place, axes = first if come_first else min(picked), list(range(found.ndim))
    return found.permute([*axes[at.ndim :][:place], *axes[: at.ndim], *axes[at.ndim + place :]])


def _group(x: Rows, shape: Sequence[Number]) -> Rows:
    """Gives axis 0 that shape."""
    if not x.depth:
        return Rows(x.values.reshape((*shape, *x.values.shape[1:])))
    for axis in reversed(range(1, len(shape))):
        x = x.under(torch.arange(math.prod(shape[:axis]) + 1) * shape[axis])
    return x


def _index_entries(x: Rows, items: Sequence[Item]) -> Rows:
    """Indexes each entry of axis 0. There is no window."""
    if all(item.is_whole for item in items):
        return x
    item, *rest = items
    if not x.depth and not any(isinstance(n, Tensor) and n.ndim for n in item[2:]):
        return Rows(_index_dense(x.values, items, 1, come_first=False))
    if item.kind == "new":
        return _group(_index_entries(x, rest), [x.size, 1])
    if item.picks:
        return _pick(x, items)
    x = rows.with_depth(x, 1)
    if item.is_whole:
        return _index_entries(x.below(), rest).under(x.offsets[0])
    start, step, counts = _resolve_slice(item, x.lengths)
    offsets, row, position = lay_out(counts)
    at = gather(x.starts + start, row) + position * step
    return _index_entries(select(x.below(), at), rest).under(offsets)


def _count_picks(items: Sequence[Item]) -> int:
    """Those that come before any other item."""
    return next((n for n, item in enumerate(items) if not item.picks), len(items))


def _pick(x: Rows, items: Sequence[Item], size: Number = None) -> Rows:
    """With `size`, the items start at axis 0, which has that size."""
    count = _count_picks(items)
    if any(item.kind == "flag" for item in items[:count]):
        raise UnsupportedError("there is no rule for a mask with no axes on a jagged axis")
    positions = list(torch.broadcast_tensors(*(to_tensor(item.value) for item in items[:count])))
    if size is None:
        at = rows.with_rank(torch.arange(x.size), positions[0].ndim + 1)
    else:
        at = _wrap(positions.pop(0), size)
    for position in positions:
        if x.depth:
            at, x = gather(x.starts, at) + _wrap(position, gather(x.lengths, at)), x.below()
        else:
            width = x.values.shape[1]
            at, x = at * width + _wrap(position, width), Rows(x.values.flatten(0, 1))
    chosen = _index_entries(select(x, at.reshape(at.numel())), items[count:])
    return _group(chosen, at.shape or [1])


def _index_by_rows(x: Rows, index: Rows, rest: Sequence[Item]) -> Rows:
    """Neither has a window."""
    require(x.size == index.size, "an index with as many rows")
    x = rows.with_depth(x, 1)
    offsets = index.offsets[0]
    if index.depth > 1 or index.values.dtype == torch.bool:
        rows.require_same_rows(x, index, 1)
    if index.depth > 1:
        return _index_by_rows(x.below(), index.below(), rest).under(offsets)
    if index.values.dtype == torch.bool:
        at = rows.find_true(index.values)
        offsets = gather(rows.sum_up(index.values.long()), offsets)
    else:
        row = rows.find_rows(offsets, index.values.shape[0])
        at = gather(x.starts, row) + _wrap(index.values, gather(x.lengths, row))
    return _index_entries(select(x.below(), at), rest).under(offsets)


def _view(x: Rows, items: Sequence[Item]) -> Rows:
    """A jagged result keeps all values."""
    item, *rest = items
    if not x.depth:
        return Rows(_index_dense(x.values, items, 0, come_first=False))
    if item.picks:
        return _view(rows.flatten(rows.narrow(x, _wrap(item.value, x.size), 1)), rest)
    start, _, count = _resolve_slice(item, x.size)
    x = x if item.is_whole else rows.narrow(x, start, count)
    return Rows(_index_dense(x.values, rest[x.depth :], 1, come_first=False), x.offsets)


def _index(x: Rows, items: Sequence[Item]) -> Rows:
    item, *rest = items
    if item.kind.startswith("jagged"):
        found, index = _index_by_rows(rows.compact(x), rows.compact(item.value), rest), item.value
        if item.kind == "jagged_mask" or found.depth > index.depth:
            return found
        # The result has the very layout of the positions.
        at = torch.arange(index.values.shape[0]) - rows.tidy(index).offsets[-1][0]
        return Rows(rows.take(found.values, at, rows.mark_window(index)), index.offsets)
    if item.kind == "new":
        found = _index(x, rest)
        if found.depth:
            return found.under(torch.arange(2) * found.size)
        return Rows(found.values.unsqueeze(0))
    if item.picks:
        found = _pick(x, items, x.size)
        if any(to_tensor(own.value).ndim for own in items[: _count_picks(items)]):
            return found
        return found.below() if found.depth else Rows(found.values[0])
    if item.is_whole:
        return _index_entries(rows.compact(x), rest)
    start, step, count = _resolve_slice(item, x.size)
    return _index_entries(select(x, torch.arange(to_size(count)) * step + start), rest)


def _check_mask(x: Rows, axis: int, mask: Tensor) -> None:
    """A mask that is too long for a jagged axis is found only where it is true."""
    for own, size in enumerate(mask.shape, axis):
        if own == 0 or own > x.depth:
            wanted = x.values.shape[own - x.depth] if own else x.size
            require(size == wanted, "a mask with the shape of its axes")


@rule("getitem")
def _getitem(op: Op, given: list[Any], _: object, capacity: list[Number]) -> Rows:
    x, (items, masks), depth = as_rows(given[0]), _read_items(op), len(op.types[0].levels)
    for axis, mask in masks:
        _check_mask(x, axis, mask)
    if not x.depth and not depth:
        found = Rows(_index_dense(x.values, items, 0, op["arrays_come_first"]))
    elif op["is_view"]:
        return _view(x, items)
    else:
        found = _index(x, items)
    if not capacity or not op["is_mask_bounded"]:
        return rows.with_capacity(found, capacity)
    if depth:
        return rows.with_capacity(found, capacity, masks[0][1].numel())
    axis = 0 if op["arrays_come_first"] else [item.picks for item in items].index(True)
    fitted = rows.with_capacity(Rows(found.values.movedim(axis, 0)), capacity, to_size(*capacity))
    return Rows(fitted.values.movedim(0, axis))
