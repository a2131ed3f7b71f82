"""The ops that join tensors, change their jagged axes, or describe their rows."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array, to_index
from .._core.operators import method_op
from .._core.program import compiled
from .._core.tensor import (
    JaggedTensor,
    TracedJagged,
    result_like,
    trace_jagged,
    trace_tensor,
    with_one_dtype,
)
from .._core.traced import SLICE, WEIGHTED, TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense, Foreign, Held, HostLike, PadSide, Size
from .._dialects import jagged_ops
from .keyed import KeyedJaggedTensor
from .layouts import depth_of, trace_levels

_MOST_OPERANDS = 32


@compiled
def _concat(trace: Trace, axis: int, xs: list[object], capacity: object) -> TracedTensor:
    first, *_ = parts = with_one_dtype(trace, [trace_tensor(trace, x) for x in xs])
    if not -first.ndim <= axis < first.ndim:
        raise ValueError(f"axis {axis} is out of range for operands of {first.ndim} axes")
    value = jagged_ops.concat(trace, parts, trace.capacity(capacity), axis=axis % first.ndim)
    joined = result_like(first, value)
    joined._marks = max(part._marks & WEIGHTED for part in parts)
    return joined


def _concat_in_groups(axis: int, xs: list[object], capacity: object) -> object:
    """The time to compile grows faster than the operands, so many take a few copies instead."""
    # Dense operands need not agree in width if another is jagged, so a mixture stays whole.
    while xs[_MOST_OPERANDS:] and len({isinstance(x, JaggedTensor | TracedJagged) for x in xs}) < 2:
        starts = range(0, len(xs), _MOST_OPERANDS)
        xs = [_concat((axis,), xs[start : start + _MOST_OPERANDS], capacity) for start in starts]
    return _concat((axis,), xs, capacity)


@overload
def concat(
    xs: Sequence[KeyedJaggedTensor[Held]], axis: int = 0, *, capacity: Size | None = None
) -> KeyedJaggedTensor[Held]: ...
@overload
def concat(xs: Sequence[Dense], axis: int = 0, *, capacity: Size | None = None) -> Any: ...
@overload
def concat(
    xs: Sequence[JaggedTensor[Held] | Dense], axis: int = 0, *, capacity: Size | None = None
) -> JaggedTensor[Held]: ...
@method_op
@breaks_graph
def concat(xs: Sequence[Any], axis: int = 0, *, capacity: Size | None = None) -> Any:
    """Joins tensors along the rows, or for a later `axis` within each row.

    A dense operand counts as uniform rows. `capacity` is as for `getitem`.
    """
    if not isinstance(xs, list | tuple) or not xs:
        raise ValueError("concat takes a list of at least one tensor")
    if isinstance(xs[0], KeyedJaggedTensor):
        if axis != 0 or capacity is not None:
            raise ValueError("keyed tensors are joined by their keys: on axis 0, with no capacity")
        return KeyedJaggedTensor.concat(xs)
    return _concat_in_groups(to_index(axis, "axis"), [as_array(x, float) for x in xs], capacity)


@compiled
def _regroup(trace: Trace, rows: object, lengths: object) -> TracedTensor:
    x = trace_tensor(trace, rows)
    value = jagged_ops.regroup(trace, x, trace_levels(trace, [lengths], "lengths")[0])
    return result_like(x, value, may_share=x._may_share)._viewing(x)._laid_out_as(x)


@overload
def regroup(x: JaggedTensor[Held], lengths: Dense) -> JaggedTensor[Held]: ...
@overload
def regroup(x: HostLike, lengths: Dense) -> JaggedTensor[Array]: ...
@overload
def regroup(x: Foreign, lengths: Dense) -> JaggedTensor[Foreign]: ...
@breaks_graph
def regroup(x: JaggedTensor | Dense, lengths: Dense) -> Any:
    """Puts the rows into groups of `lengths`, which adds a jagged axis. Nothing is copied."""
    return _regroup((), as_array(x, float), as_array(lengths))


@compiled
def _flatten(trace: Trace, rows: object) -> TracedTensor:
    x = trace_jagged(trace, rows)
    result = result_like(x, jagged_ops.flatten(trace, x), may_share=x._may_share)._viewing(x)
    return result._taken_from(x, x._marks & SLICE if depth_of(result) else 0)


@breaks_graph
def flatten(x: JaggedTensor) -> Any:
    """Joins the rows, which removes the first jagged axis. Nothing is copied."""
    return _flatten((), x)


@compiled
def _positions(trace: Trace, rows: object) -> TracedTensor:
    x = trace_jagged(trace, rows)
    return result_like(x, jagged_ops.positions(trace, x), INT64)._laid_out_as(x)


@breaks_graph
def positions(x: JaggedTensor[Held]) -> JaggedTensor[Held]:
    """The int64 position of each item in its row of the last jagged axis."""
    return _positions((), x)  # type: ignore[no-any-return]


@compiled
def _mask(trace: Trace, pad_side: PadSide, rows: object, width: object) -> TracedTensor:
    x = trace_jagged(trace, rows)
    size = trace.size(x.max_length if trace.is_natural(width) else width, "width")
    return result_like(x, jagged_ops.mask(trace, x, size, pad_side=pad_side), np.dtype(bool))


@breaks_graph
def mask(x: JaggedTensor[Held], width: Size | None = None, *, pad_side: PadSide = "right") -> Held:
    """True for the cells that `to_dense` of the same `width` and `pad_side` gives an item."""
    return _mask((pad_side,), x, width)  # type: ignore[no-any-return]


@compiled
def _reshape(trace: Trace, shape: tuple[int, ...], rows: object) -> TracedTensor:
    x = trace_jagged(trace, rows)
    value = jagged_ops.reshape(trace, x, inner_shape=shape)
    return result_like(x, value, may_share=x._may_share)._viewing(x)._laid_out_as(x)


@breaks_graph
def reshape(x: JaggedTensor[Held], inner_shape: Sequence[int] | int) -> JaggedTensor[Held]:
    """Gives each item the shape `inner_shape`, one of whose sizes may be -1."""
    sizes = inner_shape if isinstance(inner_shape, Sequence) else [inner_shape]
    return _reshape((tuple(to_index(size, "a size") for size in sizes),), x)  # type: ignore[no-any-return]


@compiled
def _repeat(trace: Trace, array: object, rows: object) -> TracedTensor:
    dense, like = trace.array(array), trace_jagged(trace, rows)
    value = jagged_ops.repeat(trace, trace.specialize(dense, ["inner"]), like)
    return result_like(dense, value)._laid_out_as(like)


@breaks_graph
def repeat(dense: Dense, like: JaggedTensor) -> JaggedTensor:
    """The rows of `like`, in which each item is the entry that `dense` has for its row."""
    return _repeat((), as_array(dense, float), like)  # type: ignore[no-any-return]
