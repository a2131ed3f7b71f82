"""Statistics of rows, and of any other axes."""

from typing import Any, TypeAlias, overload

import numpy as np

from .._core.constants import as_array
from .._core.conversions import to_elements
from .._core.elements import (
    INT64,
    DType,
    dense_type,
    dtype_named,
    require_numbers,
    to_index,
)
from .._core.program import compiled
from .._core.shortcuts import with_shortcut
from .._core.tensor import JaggedTensor, result_like, trace_jagged, trace_tensor
from .._core.traced import SLICE, WEIGHTED, TracedArray, TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense, Held, Number, Reduction
from .._dialects import ir, jagged_ops, tensor_ops
from .elementwise import where
from .keyed import KeyedJaggedTensor
from .keyed_ops import pack, require_samples, trace_keyed
from .layouts import depth_of, with_values
from .time_code import NAT, is_time

Axes: TypeAlias = int | tuple[int, ...] | None

_PLAIN = ("sum", "mean", "max", "min")
_TRUTHS, _POSITIONS = ("any", "all"), ("argmax", "argmin")
_BYTE = np.dtype(np.uint8)


def read_axes(axis: object) -> tuple[int, ...] | None:
    if axis is None:
        return None
    given = axis if isinstance(axis, tuple | list) else [axis]
    return tuple(to_index(own, "axis") for own in given)


def resolve_axes(x: TracedTensor, axes: tuple[int, ...] | None) -> list[int]:
    """In ascending order. None is the last jagged axis."""
    if axes is None:
        if not depth_of(x):
            raise TypeError("expected a jagged tensor, or else an axis; see jagged.from_offsets")
        return [depth_of(x)]
    for axis in axes:
        if not -x.ndim <= axis < x.ndim:
            raise ValueError(f"axis {axis} is out of range for a tensor of {x.ndim} axes")
    found = sorted({axis % x.ndim for axis in axes})
    if len(found) < len(axes):
        raise ValueError(f"the axes {axes} name one of them twice")
    if depth_of(x) and 0 in found:
        raise ValueError(
            "axis 0 has the rows, whose items do not line up; take the rows first, as in "
            "reduce(reduce(x), axis=0), or all items by flatten(x)"
        )
    return found


def _hold(trace: Trace, kind: str, x: TracedTensor, weights: TracedTensor | None) -> DType:
    """The dtype in which the terms are combined."""
    operands, dtype = [part._describe() for part in (x, weights) if part is not None], x.dtype
    if any(operand.type != dtype for operand in operands):
        dtype = trace.conventions.promote(operands)
    dtype = trace.conventions.of_reduction(kind, dtype)
    dtype = _BYTE if dtype.kind == "b" else dtype
    require_numbers(dtype, "the values")
    return dtype


def aggregate(
    trace: Trace,
    kind: Any,
    axes: tuple[int, ...] | None,
    x: TracedTensor,
    weights: TracedTensor | None = None,
    initial: object = None,
    correction: int = 0,
) -> Any:
    if is_time(x.dtype) and weights is None:
        return _aggregate_times(trace, kind, axes, x, initial)
    held, found = _hold(trace, kind, x, weights), resolve_axes(x, axes)
    terms, factors = x._as(held), None if weights is None else weights._as(held)
    dtype = (
        dtype_named("i1" if kind in _TRUTHS else "i64") if kind in _TRUTHS + _POSITIONS else held
    )
    if kind in _PLAIN and axes is None and initial is None:
        value = jagged_ops.reduce(trace, terms, factors, kind=kind)
    else:
        start = None if initial is None else _take_initial(trace, initial, dtype)
        if start is not None and dtype.kind == "u":
            start = tensor_ops.extract(trace, _with_sign(trace, start, dtype))
        value = jagged_ops.aggregate(
            trace, terms, factors, start, kind=kind, axes=found, correction=correction
        )
    result = result_like(terms, value, dtype)
    result._marks = x._marks & SLICE if depth_of(result) else 0
    is_boolean = kind in ("max", "min") and x.dtype.kind == "b" and weights is None
    return result._as(x.dtype) if is_boolean else result


def _take_initial(trace: Trace, initial: Any, dtype: DType) -> ir.Value:
    if getattr(initial, "ndim", 0) or isinstance(initial, list | tuple):
        raise ValueError("initial must be one number")
    if not isinstance(initial, TracedArray):
        # `fill` would raise too, but would call it a fill.
        trace.check(to_elements, initial, dtype, False, "the initial value")
    return trace.fill(initial, dtype)


def _with_sign(trace: Trace, scalar: ir.Value, dtype: DType) -> TracedArray:
    """The bits of an unsigned number or a time, as a signed integer with no axes."""
    boxed = tensor_ops.from_elements(trace, [scalar], result_type=dense_type((), dtype))
    return TracedArray(trace, boxed, dtype, 0, None, False).astype(f"i{dtype.itemsize}")


def _aggregate_times(
    trace: Trace, kind: str, axes: tuple[int, ...] | None, x: TracedTensor, initial: Any
) -> Any:
    """NaT is the least of the ticks, and spoils its row as NaN does."""
    ticks: Any = x.astype(INT64)
    if kind in _POSITIONS:
        return aggregate(trace, kind, axes, ticks - int(kind == "argmax"), None, initial)
    if kind not in _PLAIN or (kind == "sum" and x.dtype.kind == "M"):
        raise TypeError(f"{x.dtype} has no {kind}")
    if initial is not None:
        initial = _with_sign(trace, _take_initial(trace, initial, x.dtype), x.dtype)

    def combine(own: str, terms: Any) -> Any:
        return aggregate(trace, own, axes, terms, None, initial)

    least = combine("min", ticks)
    if kind == "mean":
        if initial is not None:
            raise ValueError("a mean takes no initial value")
        # In halves, since the sum of a few hundred times in nanoseconds would overflow.
        count = np.maximum(combine("sum", ticks * 0 + 1), 1)
        high = combine("sum", ticks >> 32)
        rest = ((high % count) << 32) + combine("sum", ticks & 2**32 - 1)
        result = ((high // count) << 32) + rest // count
        # NumPy rounds a duration toward zero.
        result += (result < 0) & (rest % count != 0) & (x.dtype.kind == "m")
    else:
        result = least if kind == "min" else combine(kind, ticks)
    return where(least == NAT, least, result).astype(x.dtype)


@compiled
def _reduce(
    trace: Trace,
    kind: Reduction,
    axes: tuple[int, ...] | None,
    rows: object,
    given: object,
    initial: object,
) -> Any:
    x = (trace_jagged if axes is None or given is not None else trace_tensor)(trace, rows)
    weights = None if given is None else trace_tensor(trace, given)
    if weights is None and x._marks & WEIGHTED:
        raise ValueError(
            "these items came with weights, which reduce would ignore: pass them as `weights`, "
            "or start from the tensor's without_weights()"
        )
    if isinstance(listed := weights, TracedArray):
        weights = with_values(x, listed)
        weights._is_plain = listed._is_plain
    return aggregate(trace, kind, axes, x, weights, initial)


@compiled
def _reduce_keyed(trace: Trace, kind: Reduction, keyed: KeyedJaggedTensor) -> object:
    require_samples(keyed)
    keyed, count = trace_keyed(trace, keyed), len(keyed._keys)
    rows, weights = keyed._parts[:2]
    if not count:
        return reduce(rows, kind, weights)[:, None][:, :0]
    held = _hold(trace, kind, rows, weights)
    terms, weights = rows._as(held), None if weights is None else weights._as(held)
    operand = pack(trace, keyed._replace(rows=terms, weights=weights))
    value = jagged_ops.keyed_reduce(trace, operand, kind=kind)
    if kind in _TRUTHS + _POSITIONS:
        return result_like(terms, value, dtype_named(trace.type_of(value).element))
    return result_like(terms, value)._as(rows.dtype if held == _BYTE and weights is None else held)


@overload
def reduce(
    x: KeyedJaggedTensor[Held], kind: Reduction = "sum", weights: Dense | None = None
) -> Held: ...
@overload
def reduce(
    x: JaggedTensor | Dense,
    kind: Reduction = "sum",
    weights: JaggedTensor | Dense | None = None,
    *,
    axis: Axes = None,
    initial: Number | None = None,
) -> Any: ...
@with_shortcut
def reduce(
    x: JaggedTensor | KeyedJaggedTensor | Dense,
    kind: Reduction = "sum",
    weights: JaggedTensor | Dense | None = None,
    *,
    axis: Axes = None,
    initial: Number | None = None,
) -> Any:
    """A statistic of each row of the last jagged axis, or over `axis`, which may be a tuple.

    An empty row gives 1 for "prod", True for "all", -inf for "logsumexp", -1 for "argmax" and
    "argmin", and otherwise 0. `initial` is one more item of every row, but only replaces that -1.
    "var" divides by the number of items, and "average" by the sum of the weights.

    `weights` is a jagged tensor with the same rows, or an array with an entry for each of
    `x.values`. Each item is multiplied by its weight first.

    A keyed tensor brings its own weights, and gives an array of the shape `[samples, keys, ...]`.
    """
    if not isinstance(x, KeyedJaggedTensor):
        rows = x if axis is None else as_array(x, float)
        return _reduce((kind, read_axes(axis)), rows, as_array(weights, float), initial)
    if axis is not None or initial is not None:
        raise ValueError("a keyed tensor takes no axis and no initial value; reduce its .rows")
    own = {} if weights is None else {"weights": with_values(x.rows, weights)}
    return _reduce_keyed((kind,), x._replace(**own))
