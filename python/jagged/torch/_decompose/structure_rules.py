"""The ops that pad, join and reorder rows."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import rows
from .interpreter import Op, rule
from .numbers import Number, least, most, require, to_long, to_size, to_tensor
from .rows import Rows, as_rows, gather, select
from .upstream_rules import mix

_MODES = "constant", "edge", "reflect", "wrap", "symmetric"
_Amounts = Sequence[tuple[Number, Number]]


def _find_sources(mode: str, at: Tensor, length: Number, low: Number, high: Number) -> Any:
    """Where each position of a padded row reads, and whether it does."""
    if mode == "constant":
        return at - low, (at - low >= 0) & (at - low < length)
    start = most(-low, 0)
    size, at = to_tensor(length - start - most(-high, 0)), at - most(low, 0)
    require((size > 0).expand(at.shape), f"items to pad with in {mode} mode")
    if mode == "edge":
        return start + least(most(at, 0), size - 1), None
    period = most({"wrap": size, "reflect": 2 * size - 2, "symmetric": 2 * size}[mode], 1)
    at = at % period
    return start + (at if mode == "wrap" else least(at, period - int(mode != "reflect") - at)), None


def _is_zero(amounts: _Amounts) -> bool:
    return all(isinstance(n, int) and n == 0 for pair in amounts for n in pair)


def _pad_first(x: Rows, amounts: _Amounts, mode: str, fill: Tensor | None) -> Rows:
    if _is_zero(amounts[:1]):
        return x
    at = torch.arange(to_size(x.size + sum(amounts[0])))
    at, is_used = _find_sources(mode, at, x.size, *amounts[0])
    return select(x, at, is_used, fill)


def _pad_entries(x: Rows, amounts: _Amounts, mode: str, fill: Tensor | None) -> Rows:
    if not x.depth:
        for axis in range(1, x.values.ndim):
            padded = _pad_first(Rows(x.values.movedim(axis, 0)), amounts[axis - 1 :], mode, fill)
            x = Rows(padded.values.movedim(0, axis))
        return x
    require((lengths := x.lengths + sum(amounts[0])) >= 0, "no negative length after padding")
    offsets, row, position = rows.lay_out(lengths)
    at, is_used = _find_sources(mode, position, gather(x.lengths, row), *amounts[0])
    items = select(x.below(), gather(x.starts, row) + at, is_used, fill)
    return _pad_entries(items, amounts[1:], mode, fill).under(offsets)


@rule("pad")
def _pad(op: Op, given: list[Any], low: Any, high: Any, fills: Any, capacity: Any) -> Rows:
    amounts = list(zip(mix(op["static_low"], low), mix(op["static_high"], high), strict=True))
    mode, fill = _MODES[op["mode"]], next(iter(fills), None)
    x = as_rows(given[0])
    if x.depth and _is_zero(amounts[: x.depth + 1]):
        padded = _pad_entries(x.below(x.depth), amounts[x.depth + 1 :], mode, fill)
        return rows.with_values(x, padded.values)
    x = _pad_first(x, amounts, mode, fill)
    return rows.with_capacity(_pad_entries(x, amounts[1:], mode, fill), capacity)


def _join(parts: Sequence[Rows], axis: int) -> Rows:
    """They have no windows."""
    first = parts[0]
    for other in parts[1:] if axis else ():
        require(first.size == other.size, "operands with as many rows")
    if not first.depth:
        return Rows(torch.cat([x.values for x in parts], axis))
    inner = [x.below() for x in parts]
    if axis == 0:
        return _join(inner, 0).under(rows.sum_up(torch.cat([x.lengths for x in parts])))
    if axis == 1:
        order = torch.arange(first.size).unsqueeze(1) + torch.arange(len(parts)) * first.size
        mixed = select(_join(parts, 0), order.reshape(order.numel()))
        return mixed.below().under(sum(x.offsets[0] for x in parts))
    for other in parts[1:]:
        rows.require_same_rows(first, other, 1)
    return _join(inner, axis - 1).under(first.offsets[0])


@rule("concat")
def _concat(op: Op, given: list[Any], capacity: list[Number]) -> Rows:
    parts = [rows.with_depth(rows.compact(as_rows(x)), len(op.types[0].levels)) for x in given]
    return rows.with_capacity(_join(parts, op["axis"]), capacity)


@rule("select_keys")
def _select_keys(op: Op, given: list[Any], sizes: list[Number], samples: list[Tensor]) -> Rows:
    x, starts, lists = as_rows(given[0]), [0, *itertools.accumulate(sizes)], []
    require(starts[-1] == x.size, "keys that have all the rows")
    for place, key in enumerate(op["order"]):
        if not samples:
            lists.append(torch.arange(to_size(sizes[key])) + starts[key])
            continue
        at = to_long(samples[0], op.operand_types[-1].is_unsigned)
        at = at[place] if at.ndim > 1 else torch.where(at < 0, at + sizes[key], at)
        require((at >= 0) & (at < sizes[key]), "samples within the rows of their key")
        lists.append(at + starts[key])
    at = torch.stack(lists, 1) if op["interleaved"] else torch.cat(lists)
    return select(x, at.reshape(at.numel()))
