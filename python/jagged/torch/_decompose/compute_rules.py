"""Elementwise ops, reductions, scans and sorting."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._core.elements import INT64_MAX
from . import rows
from .interpreter import Op, rule
from .numbers import (
    MOST_BITS,
    choose,
    count_bits,
    count_less,
    least,
    most,
    require,
    to_long,
    to_ordered,
    to_tensor,
    widen,
)
from .rows import Rows, as_rows, gather, with_rank, with_values

# By the numbers of the dialect's reductions.
_REDUCTIONS, _MEAN = ("sum", "sum", "amax", "amin"), 1


def _align_all(operands: Sequence[Any], rank: int) -> tuple[Rows, list[Tensor]]:
    """The operand whose layout the result has, and the elements of all at its values."""
    if not (jagged := [x for x in operands if isinstance(x, Rows)]):
        return Rows(None), [with_rank(to_tensor(x), rank) for x in operands]
    lead = max(jagged, key=lambda x: x.depth)
    return lead, [rows.align(lead, x, rank) for x in operands]


@rule("map")
def _map(op: Op, *operands: Any) -> Rows:
    kind = op.types[0]
    lead, elements = _align_all(operands, len(kind.shape or ()) + len(kind.levels))
    is_used = with_rank(rows.mark_window(lead), elements[0].ndim) if lead.depth else None
    (found,) = op.run(0, elements, is_used)
    return with_values(
        lead, to_tensor(found).expand(torch.broadcast_shapes(*(x.shape for x in elements)))
    )


def _combine_first_axis(terms: Tensor, kind: str, start: Any) -> Tensor:
    return getattr(torch.cat([terms, terms.new_full((1, *terms.shape[1:]), start)]), kind)(0)


@rule("reduce")
def _reduce(op: Op, given: Any, weights: Rows | None = None) -> Rows:
    x, kind, terms = as_rows(given), _REDUCTIONS[op["kind"]], widen(as_rows(given).values)
    is_real = terms.is_floating_point()
    if weights is not None:
        terms = terms * rows.align(x, weights, x.depth + terms.ndim).to(terms.dtype)
    flips = op.types[0].is_unsigned and kind != "sum"
    if not is_real and not terms.is_complex():
        terms = to_ordered(to_long(terms, op.types[0].is_unsigned), flips)
    low, high = (-torch.inf, torch.inf) if is_real else (-INT64_MAX - 1, INT64_MAX)
    start = {"sum": 0, "amax": low, "amin": high}[kind]
    combine: Callable[..., Tensor]
    if op["axis"] is None:
        x, last = Rows(None, x.offsets[:-1]), rows.tidy(x).below(x.depth - 1)
        row = rows.find_rows(last.offsets[0], terms.shape[0])
        combine = functools.partial(rows.scatter, last.size, row)
        lengths = with_rank(last.lengths, terms.ndim)
    else:
        terms = terms.movedim(op["axis"] - x.depth, 0)
        combine, lengths = _combine_first_axis, to_tensor(terms.shape[0])
    found = combine(terms, kind, start)
    if is_real and kind != "sum":
        # ONNX Runtime would pass over a NaN.
        found = torch.where(combine((terms != terms).long(), "sum", 0) > 0, torch.nan, found)
    if op["kind"] == _MEAN:
        found = found / most(lengths, 1)
    elif kind != "sum":
        found = torch.where(lengths > 0, to_ordered(found, flips), 0)
    return with_values(x, found.to(op.dtype))


@rule("scan", "combine")
def _scan(op: Op, *given: Any) -> list[Rows]:
    """Each step doubles how far back an item has looked, so that any region serves."""
    inputs, identities = given[: len(given) // 2], list(map(to_tensor, given[len(given) // 2 :]))
    x, is_dense = as_rows(inputs[0]), op["axis"] is not None
    axis = op["axis"] - x.depth if is_dense else 0
    _, totals = _align_all(inputs, x.depth + x.values.ndim)
    totals = [own.expand(x.values.shape).movedim(axis, 0) for own in totals]
    count, at = x.values.shape[axis], torch.arange(x.values.shape[axis])
    if is_dense:
        before, length, bits = at, count, count_bits(count - 1)
    else:
        places = rows.locate(x, count)
        before, length = places.path[-1], places.lengths[-1]
        bits = min(count_bits(count), op.operand_types[0].levels[-1][1].bit_length())
    back = -1 if op["reverse"] else 1
    before = with_rank(-before + (length - 1) if op["reverse"] else before, x.values.ndim)

    def look_back(distance: int) -> list[Tensor]:
        earlier = least(most(at - back * distance, 0), count - 1)
        return [gather(own, earlier) for own in totals]

    for distance in (2**bit for bit in range(bits)):
        pairs = zip(op.run(0, [*look_back(distance), *totals]), totals, strict=True)
        totals = [choose(before >= distance, *pair) for pair in pairs]
    if op["exclusive"]:
        pairs = zip(look_back(1), identities, strict=True)
        totals = [choose(before >= 1, *pair) for pair in pairs]
    if op.name == "jagged.scan":
        return [with_values(x, own.movedim(0, axis)) for own in totals]
    if is_dense:
        ends, is_used = to_tensor(count), to_tensor(count) > 0
    else:
        x, last = Rows(None, x.offsets[:-1]), rows.tidy(x).below(x.depth - 1)
        ends, is_used = last.starts + last.lengths, last.lengths > 0
    pairs = zip(totals, identities, strict=True)
    return [with_values(x, rows.take(own, ends - 1, is_used, empty)) for own, empty in pairs]


def _to_keys(op: Op, x: Tensor) -> Tensor:
    """Numbers in the same order, of a dtype that every runtime sorts."""
    if x.is_floating_point():
        return widen(x)
    is_unsigned = op.operand_types[0].is_unsigned
    return to_ordered(to_long(x, is_unsigned), is_unsigned)


def _order_rows(op: Op, x: Rows) -> tuple[Tensor, Tensor, Tensor]:
    """The item that belongs at each place, the start of its row, and the rank of each item.

    ONNX has no stable sort and no order for NaN, so ranks are sorted, with places to part ties.
    """
    offsets, keys = rows.tidy(x).offsets[-1], _to_keys(op, x.values)
    count, at, is_nan = keys.shape[0], torch.arange(keys.shape[0]), keys != keys
    require(count < 2**MOST_BITS, f"fewer than 2^{MOST_BITS} items to sort")
    starts = torch.where(at < offsets[0], 0, gather(offsets, rows.find_rows(offsets, count)))
    ascending, order = torch.where(is_nan, 0, keys).sort()
    ranks = (ascending != gather(ascending, most(at - 1, 0))).long().cumsum(0)
    ranks = torch.where(is_nan, to_tensor(count), rows.scatter(count, order, ranks))
    order = ((-ranks if op["descending"] else ranks) * count + at).sort().indices
    return gather(order, (gather(starts, order) * count + at).sort().indices), starts, ranks


@rule("sort")
def _sort(op: Op, x: Rows) -> Rows:
    order, starts, _ = _order_rows(op, x)
    return with_values(
        x, (order - starts).to(op.dtype) if op["positions"] else gather(x.values, order)
    )


@rule("mark_firsts")
def _mark_firsts(op: Op, x: Rows) -> Rows:
    (order, starts, ranks), at = _order_rows(op, x), torch.arange(x.values.shape[0])
    ranks = gather(ranks, order)
    is_first = (at == starts) | (ranks != gather(ranks, most(at - 1, 0)))
    return with_values(x, rows.scatter(at.shape[0], order, is_first.long()) != 0)


@rule("bucketize")
def _bucketize(op: Op, given: Any, boundaries: Tensor) -> Rows:
    x = as_rows(given)
    return with_values(x, count_less(_to_keys(op, boundaries), _to_keys(op, x.values)).to(op.dtype))
