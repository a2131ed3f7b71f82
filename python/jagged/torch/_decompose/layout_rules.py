"""The ops that make, read and change layouts, and those between rows and rectangles."""

from typing import Any

import torch
from torch import Tensor

from . import rows
from .interpreter import Op, rule
from .numbers import Number, least, require, to_long, to_size
from .rows import Rows, as_rows, sum_up, take


def _read_lists(op: Op, lists: Any) -> list[Tensor]:
    return [to_long(x, kind.is_unsigned) for x, kind in zip(lists, op.operand_types, strict=False)]


def _sum_lengths(lengths: Tensor) -> Tensor:
    require(lengths >= 0, "no negative length")
    return sum_up(lengths)


@rule("from_offsets")
def _from_offsets(op: Op, *offsets: Tensor) -> Rows:
    return Rows(None, tuple(_read_lists(op, offsets)))


@rule("from_lengths")
def _from_lengths(op: Op, *lengths: Tensor) -> Rows:
    return Rows(None, tuple(map(_sum_lengths, _read_lists(op, lengths))))


@rule("from_row_ids")
def _from_row_ids(op: Op, lists: list[Tensor], counts: list[Number]) -> Rows:
    offsets = []
    for ids, count in zip(_read_lists(op, lists), map(to_size, counts), strict=True):
        before = torch.cat([ids.new_zeros(1), ids]).narrow(0, 0, ids.shape[0])
        require((before <= ids) & (ids < count), "row ids that ascend, and name rows")
        offsets.append(sum_up(rows.scatter(count, ids, torch.ones_like(ids))))
    return Rows(None, tuple(offsets))


@rule("pack")
def _pack(_: Op, values: Tensor, layout: Rows) -> Rows:
    return Rows(values, layout.offsets)


@rule("values")
def _values(_: Op, x: Rows) -> Any:
    return x.values


@rule("layout")
def _layout(_: Op, x: Rows) -> Rows:
    return x


@rule("offsets")
def _offsets(op: Op, x: Rows) -> Tensor:
    return x.offsets[op["axis"] - 1].to(op.dtype)


@rule("lengths")
def _lengths(op: Op, x: Rows) -> Tensor:
    return x.lengths.to(op.dtype)


@rule("row_count")
def _row_count(_: Op, x: Rows) -> Number:
    return x.size


@rule("max_length")
def _max_length(op: Op, x: Rows) -> Tensor:
    return rows.find_longest(x, op["axis"])


@rule("assume")
def _assume(op: Op, x: Rows, *_: Number) -> Rows:
    levels, tidied = op.types[0].levels, rows.tidy(x)
    for level, (shortest, longest, is_uniform) in enumerate(levels):
        own, lengths = tidied.offsets[level], tidied.below(level).lengths
        holds = (lengths >= shortest) & (lengths <= longest)
        if is_uniform:
            holds = holds & (lengths == rows.find_longest(x, level + 1))
        if level:
            holds = holds | ~rows.mark_window(Rows(lengths, x.offsets[:level]))
        require(holds, f"rows of the assumed lengths on axis {level + 1}")
        require((own[0] >= 0) & (own[-1] <= x.below(level + 1).size), "offsets within the values")
    pairs = zip(levels, op.operand_types[0].levels, strict=True)
    trims = not op["proved"] and any(new[2] and not old[2] for new, old in pairs)
    return rows.compact(x) if trims else x


@rule("compact")
def _compact(_: Op, x: Rows) -> Rows:
    return rows.compact(x)


@rule("flatten")
def _flatten(_: Op, x: Rows) -> Rows:
    return rows.flatten(x)


@rule("regroup")
def _regroup(op: Op, x: Any, lengths: Tensor) -> Rows:
    offsets = _sum_lengths(to_long(lengths, op.operand_types[1].is_unsigned))
    require(offsets[-1] == as_rows(x).size, "lengths that add up to the rows")
    return as_rows(x).under(offsets)


@rule("positions")
def _positions(op: Op, x: Rows) -> Rows:
    return rows.with_values(x, rows.locate(x, x.values.shape[0]).path[-1].to(op.dtype))


@rule("iota")
def _iota(_: Op, count: Number) -> Tensor:
    return torch.arange(to_size(count))


@rule("to_dense")
def _to_dense(op: Op, given: list[Rows], fills: list[Tensor], sizes: list[Number]) -> Tensor:
    (x,), fill = given, next(iter(fills), None)
    chosen, shape = dict(zip(op["size_axes"] or (), sizes, strict=True)), []
    for axis, static in enumerate(op.types[0].shape or ()):
        if (size := chosen.get(axis, static)) is None:
            size = x.values.shape[axis - x.depth] if axis > x.depth else x.size
            size = rows.find_longest(x, axis) if 0 < axis <= x.depth else size
        shape.append(to_size(size))
    for axis, size in enumerate(shape[x.depth + 1 :], 1):
        x = Rows(rows.resize(x.values, size, axis, fill), x.offsets)
    return rows.to_dense(x, shape[: x.depth + 1], fill, op["pad_side"], op["keep"])


@rule("from_dense")
def _from_dense(op: Op, dense: Tensor, layout: Rows, *capacity: Number) -> Rows:
    require(dense.shape[0] == layout.size, "as many rows as the layout has")
    end = rows.tidy(layout).offsets[-1][-1]
    count = to_size(capacity[0] if capacity else end)
    require(end <= count, "a result that fits the capacity")
    return rows.from_dense(dense, layout, count, op["pad_side"], op["keep"])


@rule("mask")
def _mask(op: Op, x: Rows, width: Number) -> Tensor:
    width = to_size(width)
    at, kept = torch.arange(width), least(x.lengths, width).unsqueeze(1)
    return (at + kept >= width if op["pad_side"] else at < kept).to(op.dtype)


def _read_mask(mask: Tensor) -> Tensor:
    if mask.dtype != torch.bool:
        require((mask == 0) | (mask == 1), "a mask of 0 and 1")
    return mask.long()


@rule("unpad")
def _unpad(_: Op, dense: Tensor, mask: Tensor, *capacity: Number) -> Rows:
    for axis in (0, 1):
        require(dense.shape[axis] == mask.shape[axis], "a mask with an entry for each cell")
    values = rows.gather(dense.flatten(0, 1), rows.find_true(mask := _read_mask(mask)))
    return rows.with_capacity(Rows(values, (sum_up(mask.sum(1)),)), capacity)


@rule("repad")
def _repad(_: Op, x: Rows, mask: Tensor, fill: Tensor | None = None) -> Tensor:
    require(x.size == mask.shape[0], "a mask with as many rows")
    require(x.lengths == (mask := _read_mask(mask)).sum(1), "a cell in the mask for each item")
    return take(x.values, x.starts.unsqueeze(1) + mask.cumsum(1) - 1, mask != 0, fill)
