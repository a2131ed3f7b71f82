"""Rows to and from rectangles."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from .._core.arrays import to_numpy
from .._core.constants import as_array, as_constant
from .._core.elements import Array, to_dtype, to_index
from .._core.program import compiled
from .._core.shortcuts import with_shortcut
from .._core.tensor import JaggedTensor, TracedJagged, result_like, trace_jagged
from .._core.traced import Traced, TracedArray, TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense, Foreign, Held, HostLike, Keep, Number, PadSide, Size
from .._dialects import jagged_ops
from .keyed import KeyedJaggedTensor
from .layouts import as_levels, trace_levels
from .padding import pad, per_axis, split_fill


@compiled
def _to_dense(
    trace: Trace,
    has_shape: bool,
    fill_shape: tuple[int, ...],
    pad_side: PadSide,
    keep: Keep,
    copy: bool | None,
    rows: object,
    fill: object,
    *sizes: object,
) -> TracedArray:
    x = trace_jagged(trace, rows)
    if has_shape and len(sizes) != x.ndim:
        raise ValueError(f"shape must have {x.ndim} entries, like the input, not {len(sizes)}")
    given = {
        axis: trace.size(size, "a size")
        for axis, size in enumerate(sizes, 0 if has_shape else 1)
        if not trace.is_natural(size)
    }
    element = trace.fill(fill, x.dtype, fill_shape)
    dense = jagged_ops.to_dense(
        trace, x, element, [*given.values()], size_axes=[*given], pad_side=pad_side, keep=keep
    )
    if copy is False:
        trace.builder.allow_sharing(dense)
    is_rectangle = all(level.is_uniform for level in x._type.facts)
    is_view = copy is False or (is_rectangle and not copy)
    result = TracedArray(trace, dense, x.dtype, x.ndim, x._library, x._may_share and is_view)
    return result._viewing(x) if is_view else result


@compiled
def _repad(
    trace: Trace, fill_shape: tuple[int, ...], rows: object, mask: object, fill: object
) -> TracedTensor:
    x, cells = trace_jagged(trace, rows), _trace_mask(trace, mask)
    return result_like(x, jagged_ops.repad(trace, x, cells, trace.fill(fill, x.dtype, fill_shape)))


def _trace_mask(trace: Trace, mask: object) -> TracedArray:
    array = trace.array(mask)._or_empty_of(np.dtype(bool))
    if array.dtype.kind not in "biu":
        raise TypeError(f"the mask must be of bools or integers, but its dtype is {array.dtype}")
    if array.ndim != 2:
        raise ValueError(f"the mask must have 2 axes, but it has {array.ndim}")
    return array


def _refuse_beside_mask(**are_given: bool) -> None:
    for name, is_given in are_given.items():
        if is_given:
            raise ValueError(f"the mask says where the items lie, so {name} cannot be given too")


def _size(size: object) -> object:
    """A size as a Python integer or a traced value, or None for the natural one."""
    if type(size) is not int and size is not None and not isinstance(size, Traced):
        size = to_index(size)
    return None if type(size) is int and size == -1 else size


def _drop_inner_sizes(x: object, shape: list[object]) -> list[object]:
    """An inner axis that keeps its size is cheaper when the code knows that."""
    if isinstance(x, JaggedTensor) and len(shape) == x.ndim:
        for axis, size in enumerate(x._storage[0].shape[1:], len(x._storage)):
            if not isinstance(shape[axis], Traced) and shape[axis] == size:
                shape[axis] = None
    return shape


@with_shortcut
def to_dense(
    x: JaggedTensor[Held] | KeyedJaggedTensor[Held],
    width: Size | None = None,
    *,
    shape: Sequence[Size | None] | None = None,
    fill: Number | Dense = 0,
    pad_side: PadSide = "right",
    keep: Keep = "first",
    mask: Dense | None = None,
    copy: bool | None = None,
) -> Held:
    """Lays the rows out in a rectangle, filling short ones and cutting long ones.

    `width` is the size of the first jagged axis, by default its longest row. `shape` gives every
    axis instead, with -1 for the natural size. `fill` is a number, or an array that broadcasts to
    the inner shape. `pad_side` says where the fill goes, and `keep` which end of a long row stays.

    If `assume` has declared the rows uniform and none needs filling, the result is a view of the
    values, unless `copy` is true. With `copy=False` and no width, it is one whenever the rows
    happen to be uniform.

    With a `mask` of two axes, the items of each row go to its true cells. A keyed tensor gives
    its stored rows, key after key.
    """
    if isinstance(x, KeyedJaggedTensor):
        return to_dense(
            x.rows,
            width,
            shape=shape,
            fill=fill,
            pad_side=pad_side,
            keep=keep,
            mask=mask,
            copy=copy,
        )
    element, fill_shape = split_fill(fill)
    if mask is not None:
        has_sizes = width is not None or shape is not None
        _refuse_beside_mask(
            **{"a size": has_sizes}, pad_side=pad_side != "right", keep=keep != "first"
        )
        return _repad((fill_shape,), x, as_array(mask, bool), element)  # type: ignore[no-any-return]
    if shape is None:
        sizes = [_size(width)]
    elif width is None:
        sizes = _drop_inner_sizes(x, [_size(size) for size in per_axis(shape, "shape")])
    else:
        raise ValueError("give a width or a shape, but not both")
    return _to_dense((shape is not None, fill_shape, pad_side, keep, copy), x, element, *sizes)  # type: ignore[no-any-return]


@compiled
def _from_dense(
    trace: Trace, pad_side: PadSide, keep: Keep, array: object, lengths: object, capacity: object
) -> TracedTensor:
    dense = trace.array(array)
    if isinstance(lengths, list):
        layout = jagged_ops.from_lengths(trace, trace_levels(trace, lengths, "lengths"))
    else:
        like = trace_jagged(trace, lengths)._trim()
        layout = jagged_ops.layout(trace, like)
        # The result has as many values, even past the end of a window.
        capacity = trace.count(like) if capacity is None else capacity
    room = trace.capacity(capacity)
    return result_like(
        dense, jagged_ops.from_dense(trace, dense, layout, room, pad_side=pad_side, keep=keep)
    )


@compiled
def _unpad(
    trace: Trace, narrow: bool, array: object, mask: object, capacity: object
) -> TracedTensor:
    dense, cells, room = trace.array(array), _trace_mask(trace, mask), trace.capacity(capacity)
    return result_like(dense, jagged_ops.unpad(trace, dense, cells, room, narrow=narrow))


@overload
def from_dense(
    dense: HostLike,
    lengths: Dense | JaggedTensor | None = None,
    *,
    pad_side: PadSide = "right",
    keep: Keep = "first",
    mask: Dense | None = None,
    capacity: Size | None = None,
    offsets_dtype: object = None,
) -> JaggedTensor[Array]: ...
@overload
def from_dense(
    dense: Foreign,
    lengths: Dense | JaggedTensor | None = None,
    *,
    pad_side: PadSide = "right",
    keep: Keep = "first",
    mask: Dense | None = None,
    capacity: Size | None = None,
    offsets_dtype: object = None,
) -> JaggedTensor[Foreign]: ...
@with_shortcut
def from_dense(
    dense: Dense,
    lengths: Dense | JaggedTensor | None = None,
    *,
    pad_side: PadSide = "right",
    keep: Keep = "first",
    mask: Dense | None = None,
    capacity: Size | None = None,
    offsets_dtype: object = None,
) -> Any:
    """Packs the rows of a rectangle, undoing `to_dense` with the same `pad_side` and `keep`.

    `lengths` is one array, a list with one for each jagged axis, or a jagged tensor whose rows the
    result shares; by default every row is whole. A row that is longer than the rectangle is wide
    gets zeros for the items that it lacks.

    With a `mask` of two axes instead, the items are its true cells, and `offsets_dtype` may be
    int32. `capacity` is as for `getitem`.
    """
    dense = as_array(dense, float)
    if mask is not None:
        _refuse_beside_mask(
            lengths=lengths is not None, pad_side=pad_side != "right", keep=keep != "first"
        )
        offsets = to_dtype("int64" if offsets_dtype is None else offsets_dtype)
        if offsets not in (np.int32, np.int64):
            raise TypeError(f"offsets_dtype must be int32 or int64, but it is {offsets}")
        return _unpad((offsets == np.int32,), dense, as_array(mask, bool), capacity)
    if offsets_dtype is not None:
        raise ValueError(
            "offsets_dtype needs a mask; otherwise the offsets have the lengths' dtype"
        )
    if lengths is None and isinstance(dense, TracedArray) and dense.ndim >= 2:
        sizes: Any = dense.shape
        count, width = sizes[:2]
        length: Any = dense._trace.size_as_array(width)
        lengths = pad(length[None][:0], [(0, count)], fill=length)
        capacity = count * width if capacity is None else capacity
    elif lengths is None:
        if isinstance(dense, Traced):
            raise ValueError("dense must have at least 2 axes")
        if len(shape := to_numpy(dense)[0].shape) < 2:
            raise ValueError(f"dense must have at least 2 axes, but its shape is {tuple(shape)}")
        lengths = as_constant(np.full(shape[0], shape[1]))
        capacity = shape[0] * shape[1] if capacity is None else capacity
    rows = lengths if isinstance(lengths, JaggedTensor | TracedJagged) else as_levels(lengths)
    return _from_dense((pad_side, keep), dense, rows, capacity)
