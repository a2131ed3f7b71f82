"""The ops that order values."""

from typing import Any, Literal

import numpy as np

from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import INT64
from .._core.feeds import require_count, require_equal
from .._core.program import compiled
from .._core.tensor import JaggedTensor, result_like, trace_jagged, trace_tensor
from .._core.traced import TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense, Held, Size
from .._dialects import jagged_ops
from .layouts import trace_levels
from .time_code import is_time


def _to_keys(x: Any) -> Any:
    """Times as integers. The step carries NaT from the start of their order to its end."""
    return x.astype(INT64) - 1 if is_time(x.dtype) else x


def _from_keys(keys: Any, like: TracedTensor) -> Any:
    return (keys + 1).astype(like.dtype) if is_time(like.dtype) else keys


@compiled
def _sort(trace: Trace, descending: bool, positions: bool, given: object) -> Any:
    keys = _to_keys(x := trace_jagged(trace, given))
    value = jagged_ops.sort(trace, keys, descending=descending, positions=positions)
    result = result_like(keys, value, INT64 if positions else None)._laid_out_as(x)
    return result if positions else _from_keys(result, x)


@breaks_graph
def sort(x: JaggedTensor[Held], *, descending: bool = False) -> JaggedTensor[Held]:
    """Orders each row of the last jagged axis. It is stable, and NaN and NaT are greatest."""
    return _sort((bool(descending), False), x)  # type: ignore[no-any-return]


@breaks_graph
def argsort(x: JaggedTensor[Held], *, descending: bool = False) -> JaggedTensor[Held]:
    """The position in its row of each item of `sort`. `y[argsort(x)]` orders `y` by `x`."""
    return _sort((bool(descending), True), x)  # type: ignore[no-any-return]


@compiled
def _top_k(trace: Trace, given: object, k: object) -> tuple[Any, Any]:
    keys = _to_keys(x := trace_jagged(trace, given))
    size = trace.size(k, "k")
    trace.check(require_count, "k", k)
    values, positions = jagged_ops.top_k(trace, keys, size)
    best = result_like(keys, values)._taken_from(x)
    return _from_keys(best, x), result_like(keys, positions, INT64)


@breaks_graph
def top_k(x: JaggedTensor[Held], k: Size) -> tuple[JaggedTensor[Held], JaggedTensor[Held]]:
    """At most `k` items of each row, the first of the descending `sort`, and their positions."""
    return _top_k((), x, k)  # type: ignore[no-any-return]


@compiled
def _unique(trace: Trace, order: str, given: object) -> Any:
    if order not in ("sorted", "first"):
        raise ValueError(f"order must be 'sorted' or 'first', but it is {order!r}")
    keys = _to_keys(x := trace_jagged(trace, given))
    value = jagged_ops.unique(trace, keys, in_order=order == "first")
    return _from_keys(result_like(keys, value)._taken_from(x), x)


@breaks_graph
def unique(
    x: JaggedTensor[Held], *, order: Literal["sorted", "first"] = "sorted"
) -> JaggedTensor[Held]:
    """The distinct items of each row, ascending or as they first occur. One NaN is kept."""
    return _unique((order,), x)  # type: ignore[no-any-return]


@compiled
def _unique_ids(trace: Trace, given: object) -> tuple[Any, Any]:
    ids = trace_tensor(trace, given)._require_integers("ids")
    distinct, inverse = jagged_ops.unique_ids(trace, ids)
    places = result_like(ids, inverse, INT64)
    return result_like(ids, distinct), places._laid_out_as(ids) if ids.ndim else places


@breaks_graph
def unique_ids(ids: JaggedTensor | Dense) -> tuple[Any, Any]:
    """The distinct ids of all rows in ascending order, and in the shape of `ids` each one's place
    among those."""
    return _unique_ids((), as_array(ids))  # type: ignore[no-any-return]


@compiled
def _group_by(trace: Trace, given: object, row_ids: object, rows: object) -> TracedTensor:
    values, (ids,) = trace_tensor(trace, given), trace_levels(trace, [row_ids], "row ids")
    value = jagged_ops.group_by(trace, values, ids, trace.size(rows, "rows"))
    if not values._type.facts:
        counts = trace.count(values), trace.count(trace.array(row_ids))
        trace.check(require_equal, "there are {} values, but {} row ids", *counts)
    return result_like(values, value)._taken_from(values)


@breaks_graph
def group_by(values: JaggedTensor | Dense, row_ids: Dense, rows: Size) -> JaggedTensor:
    """As `from_row_ids`, for ids in any order. The values of a row keep their order."""
    return _group_by((), as_array(values, float), as_array(row_ids), rows)  # type: ignore[no-any-return]


@compiled
def _bucketize(trace: Trace, given: object, array: object) -> TracedTensor:
    x, boundaries = trace_tensor(trace, given), trace.array(array)
    if boundaries.ndim != 1:
        raise ValueError(f"the boundaries must have 1 axis, but they have {boundaries.ndim}")
    boundaries = boundaries._or_empty_of(x.dtype)
    if is_time(x.dtype) != is_time(boundaries.dtype):
        raise TypeError(f"{x.dtype} cannot be compared with boundaries of {boundaries.dtype}")
    dtype = trace.conventions.promote([x._describe(), boundaries._describe()])
    keys = [_to_keys(own._as(np.dtype(dtype))) for own in (x, boundaries)]
    result = result_like(x, jagged_ops.bucketize(trace, *keys), INT64)
    return result._laid_out_as(x) if x.ndim else result


@breaks_graph
def bucketize(x: JaggedTensor | Dense, boundaries: Dense) -> Any:
    """`numpy.searchsorted(boundaries, x)`: how many of the ascending boundaries are less."""
    return _bucketize((), as_array(x, float), as_array(boundaries, float))
