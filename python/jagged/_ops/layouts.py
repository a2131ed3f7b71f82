"""The constructors, and the ops on row structure."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from .._core.arrays import is_shared, to_host, to_numpy
from .._core.constants import LISTS, as_array
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, INT64_MAX, Array, to_index
from .._core.feeds import require_equal
from .._core.nesting import MOST_AXES
from .._core.operators import method_op
from .._core.program import compiled
from .._core.shortcuts import with_shortcut
from .._core.tensor import JaggedTensor, TracedJagged, trace_jagged
from .._core.traced import SLICE, Traced, TracedArray
from .._core.traced_numbers import TracedSize
from .._core.tracing import StaticSizes, Trace
from .._core.types import Dense, Foreign, HostLike, Size
from .._dialects import ir, jagged_ops


def is_sequence(item: object) -> bool:
    if is_shared(item) and not hasattr(item, "ndim"):
        item, _ = to_numpy(item)
    return isinstance(item, LISTS) or getattr(item, "ndim", 0) > 0


def depth_of(x: object) -> int:
    """The number of jagged axes of a traced value."""
    return len(x._type.facts) if isinstance(x, TracedJagged) else 0


def as_levels(lists: object) -> list[object]:
    """One array for each jagged axis, from one array or a list of them."""
    if not (isinstance(lists, LISTS) and lists and is_sequence(lists[0])):
        return [as_array(lists)]
    if len(lists) >= MOST_AXES:
        raise ValueError(f"expected 1 to {MOST_AXES - 1} jagged axes, but there are {len(lists)}")
    return [as_array(level) for level in lists]


def trace_levels(trace: Trace, levels: Sequence[object], what: str) -> list[ir.Value]:
    values = []
    for level in (trace.array(level)._require_integers(what) for level in levels):
        if level.ndim != 1:
            raise ValueError(f"{what} must have 1 axis, but there are {level.ndim}")
        values.append(level._value)
    return values


def _over(values: TracedArray, packed: ir.Value, depth: int) -> TracedJagged:
    ndim = values.ndim + depth
    x = TracedJagged(values._trace, packed, values.dtype, ndim, values._library, values._may_share)
    return x._viewing(values)._laid_out_as(values)


def pack_like(
    x: TracedJagged, values: TracedArray, static: Sequence[StaticSizes] = ()
) -> TracedJagged:
    """`values`, one for each that `x` stores, in its rows."""
    layout = jagged_ops.layout(x._trace, x)
    packed = jagged_ops.pack(x._trace, x._trace.specialize(values, static), layout)
    y = _over(values, packed, depth_of(x))
    y._marks = x._marks
    return y


def _with_one_width(levels: list[TracedArray]) -> list[TracedArray]:
    """The innermost lengths decide the type of all offsets, which is int32 only if all agree."""
    is_mixed = levels[-1].dtype == np.int32 and any(level.dtype != np.int32 for level in levels)
    return [*levels[:-1], levels[-1].astype(INT64)] if is_mixed else levels


@compiled
def _construct(
    trace: Trace, kind: str, array: object, levels: Sequence[object], rows: Sequence[object]
) -> TracedJagged:
    values = trace.array(array)
    if values.ndim == 0:
        raise ValueError("the values must have at least 1 axis")
    if kind == "lengths" and levels[1:]:
        levels = _with_one_width(list(map(trace.array, levels)))
    operands = trace_levels(trace, levels, kind.replace("_", " "))
    if kind == "lengths":
        # Unlike the dialect's `from_lengths`, this takes no sum below the number of items.
        value = values._value
        for level in reversed(operands):
            value = jagged_ops.regroup(trace, value, level)
        return _over(values, value, len(levels))
    if kind == "row_ids":
        layout = jagged_ops.from_row_ids(trace, operands, [trace.size(n, "rows") for n in rows])
    else:
        layout = jagged_ops.from_offsets(trace, operands)
        for offsets in levels:
            if isinstance(offsets, TracedArray):
                offsets._memory.is_writable = False
    x = _over(values, jagged_ops.pack(trace, values, layout), len(levels))
    if kind == "row_ids":
        counts = trace.count(values), trace.count(levels[-1])
        trace.check(require_equal, "there are {} values, but {} row ids", *counts)
    # An `assume` of nothing new checks every row.
    return _over(values, trace.builder.add_assume(x._value, 1, 0, INT64_MAX, False), len(levels))


@overload
def from_offsets(values: HostLike, offsets: Dense) -> JaggedTensor[Array]: ...
@overload
def from_offsets(values: Foreign, offsets: Dense) -> JaggedTensor[Foreign]: ...
@with_shortcut
def from_offsets(values: Dense, offsets: Dense) -> Any:
    """Row `r` is `values[offsets[r]:offsets[r + 1]]`. Nothing is copied.

    `offsets` is one array, or a list with one for each jagged axis, outermost first. They need not
    start at 0 or reach the last value.
    """
    return _construct(("offsets",), as_array(values, float), as_levels(offsets), ())


@overload
def from_lengths(values: HostLike, lengths: Dense) -> JaggedTensor[Array]: ...
@overload
def from_lengths(values: Foreign, lengths: Dense) -> JaggedTensor[Foreign]: ...
@with_shortcut
def from_lengths(values: Dense, lengths: Dense) -> Any:
    """Rows of the given lengths, which add up to the number of values.

    `lengths` is as `offsets` is for `from_offsets`, which is the way to leave values out.
    """
    return _construct(("lengths",), as_array(values, float), as_levels(lengths), ())


@overload
def from_row_ids(
    values: HostLike, row_ids: Dense, rows: Size | Sequence[Size]
) -> JaggedTensor[Array]: ...
@overload
def from_row_ids(
    values: Foreign, row_ids: Dense, rows: Size | Sequence[Size]
) -> JaggedTensor[Foreign]: ...
@breaks_graph
def from_row_ids(values: Dense, row_ids: Dense, rows: Size | Sequence[Size]) -> Any:
    """Value `i` lies in row `row_ids[i]` of `rows` rows. The ids must be sorted.

    For several jagged axes, `row_ids` and `rows` are lists, outermost first.
    """
    values, levels = as_array(values, float), as_levels(row_ids)
    counts = [
        count if isinstance(count, Traced) else to_index(count, "rows")
        for count in (rows if isinstance(rows, list | tuple) else [rows])
    ]
    return _construct(("row_ids",), values, levels, counts)


@compiled
def _describe(trace: Trace, op: str, given: object) -> TracedArray | TracedSize:
    x = trace_jagged(trace, given)
    if op == "jagged.lengths":
        return x._list(jagged_ops.lengths(trace, x), may_share=False)
    return TracedSize(trace, jagged_ops.max_length(trace, x))


@method_op
@breaks_graph
def lengths(x: object) -> Any:
    return _describe(("jagged.lengths",), x)


@method_op
@breaks_graph
def max_length(x: object) -> Any:
    return _describe(("jagged.max_length",), x)


@compiled
def _with_values(trace: Trace, rows: object, array: object) -> TracedJagged:
    x, values = trace_jagged(trace, rows)._trim(), trace.array(array)
    y = pack_like(x, values)
    if x._counted is not values._counted:
        counts = trace.count(x), trace.count(values)
        trace.check(require_equal, "expected {} values, but got {}", *counts)
    y._counted_as = x._counted
    return y


@method_op
@breaks_graph
def with_values(x: object, values: object) -> Any:
    return _with_values((), x, as_array(values, float))


@compiled
def _compact(trace: Trace, given: object) -> TracedJagged:
    x = trace_jagged(trace, given)
    checked = trace.builder.add_assume(x._value, 1, 0, INT64_MAX, False)
    return x._derive(jagged_ops.compact(trace, checked), x._may_share)


@compiled
def _trim(trace: Trace, x: object) -> TracedJagged:
    return trace_jagged(trace, x)._trim()


@method_op
def trim(x: object) -> Any:
    return _trim((), x)


@method_op
@breaks_graph
def compact(x: object) -> Any:
    return _compact((), x)


def packed_on_host(x: JaggedTensor) -> list[Array]:
    """For other libraries: only the values in use, and then checked offsets from 0."""
    packed = [to_host(array) for array in x._compact_eagerly()._storage]
    for axis, own in enumerate(x._storage[1:], 1):
        if not isinstance(own, np.ndarray) or own[0]:
            break
        packed[axis] = np.asarray(own)[: len(packed[axis])]
    return packed


@compiled
def _assume(
    trace: Trace, axis: int, least: int, greatest: int, uniform: bool, given: object
) -> TracedJagged:
    x = trace_jagged(trace, given)
    trace.locate()
    value = trace.builder.add_assume(x._value, axis, least, greatest, uniform)
    return x._derive(value, x._may_share)._taken_from(x, x._marks & SLICE)


@method_op
@breaks_graph
def assume(
    x: object,
    axis: int,
    length: int | None,
    uniform: bool,
    min_length: int | None,
    max_length: int | None,
) -> Any:
    def bounds(*given: int | None) -> list[int]:
        return [to_index(bound, "a length") for bound in given if bound is not None]

    if min(bounds(0, length, min_length, max_length)) < 0:
        raise ValueError("a length must not be negative")
    least, greatest = max(bounds(0, length, min_length)), min(bounds(INT64_MAX, length, max_length))
    return _assume((to_index(axis, "axis"), least, greatest, uniform), x)
