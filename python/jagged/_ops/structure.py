"""The ops that join tensors, change their jagged axes, or describe their rows."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array, to_index
from .._core.ir_text import segments
from .._core.program import compiled
from .._core.taping import taped
from .._core.tensor import (
    JaggedTensor,
    TracedJagged,
    trace_jagged,
    trace_result,
    trace_tensor,
    with_one_dtype,
)
from .._core.tracing import SLICE, WEIGHTED, Trace, TracedArray
from .._core.types import Dense, Foreign, Held, HostLike, PadSide, Size
from .keyed import KeyedJaggedTensor
from .layouts import as_array, depth_of, trace_levels
from .rectangles import placement

_MOST_OPERANDS = 32


@compiled
def _concat(trace: Trace, axis: int, xs: list[Any], capacity: Any) -> Any:
    first, *_ = parts = with_one_dtype(trace, [trace_tensor(trace, x) for x in xs])
    if not -first.ndim <= axis < first.ndim:
        raise ValueError(f"axis {axis} is out of range for operands of {first.ndim} axes")
    groups = [part._value for part in parts], trace.capacity(capacity)
    value = trace.add_op(
        "jagged.concat", groups[0] + groups[1], axis=str(axis % first.ndim), **segments(groups)
    )
    joined = trace_result(trace, value, first.dtype, first._library, False)
    joined._marks = max(part._marks & WEIGHTED for part in parts)
    return joined


def _concat_in_groups(axis: int, xs: list[Any], capacity: Any) -> Any:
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
@taped
def concat(xs: Sequence[Any], axis: int = 0, *, capacity: Any = None) -> Any:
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
def _regroup(trace: Trace, x: Any, lengths: Any) -> Any:
    x = trace_tensor(trace, x)
    value = trace.add_op("jagged.regroup", [x._value, *trace_levels(trace, [lengths], "lengths")])
    return trace_result(trace, value, x.dtype, x._library, x._may_share)._laid_out_as(x)


@overload
def regroup(x: JaggedTensor[Held], lengths: Dense) -> JaggedTensor[Held]: ...
@overload
def regroup(x: HostLike, lengths: Dense) -> JaggedTensor[Array]: ...
@overload
def regroup(x: Foreign, lengths: Dense) -> JaggedTensor[Foreign]: ...
@taped
def regroup(x: Any, lengths: Any) -> Any:
    """Puts the rows into groups of `lengths`, which adds a jagged axis. Nothing is copied."""
    return _regroup((), as_array(x, float), as_array(lengths))


@compiled
def _flatten(trace: Trace, x: Any) -> Any:
    x = trace_jagged(trace, x)
    value = trace.add_op("jagged.flatten", [x._value])
    result = trace_result(trace, value, x.dtype, x._library, x._may_share)
    return result._taken_from(x, x._marks & SLICE if depth_of(result) else 0)


@taped
def flatten(x: JaggedTensor) -> Any:
    """Joins the rows, which removes the first jagged axis. Nothing is copied."""
    return _flatten((), x)


@compiled
def _positions(trace: Trace, x: Any) -> Any:
    x = trace_jagged(trace, x)
    value = trace.add_op("jagged.positions", [x._value])
    return trace_result(trace, value, INT64, x._library, False)._laid_out_as(x)


@breaks_graph
def positions(x: JaggedTensor[Held]) -> JaggedTensor[Held]:
    """The int64 position of each item in its row of the last jagged axis."""
    return _positions((), x)  # type: ignore[no-any-return]


@compiled
def _mask(trace: Trace, pad_side: str, x: Any, width: Any) -> Any:
    x = trace_jagged(trace, x)
    size = trace.size(x.max_length if trace.is_natural(width) else width, "width")
    side = placement(pad_side, "first")["pad_side"]
    value = trace.add_op("jagged.mask", [x._value, size], pad_side=side)
    return TracedArray(trace, value, np.dtype(bool), 2, x._library, False)


@breaks_graph
def mask(x: JaggedTensor[Held], width: Size | None = None, *, pad_side: PadSide = "right") -> Held:
    """True for the cells that `to_dense` of the same `width` and `pad_side` gives an item."""
    return _mask((pad_side,), x, width)  # type: ignore[no-any-return]
