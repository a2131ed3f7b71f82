"""Rows to and from rectangles."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from .._core.arrays import to_numpy
from .._core.elements import Array, to_dtype, to_index
from .._core.ir_text import array_attribute, is_uniform, segments
from .._core.program import compiled
from .._core.shortcuts import taped_with_shortcut
from .._core.tensor import JaggedTensor, TracedJagged, trace_jagged
from .._core.tracing import Trace, Traced, TracedArray
from .._core.types import Dense, Foreign, Held, HostLike, Keep, Number, PadSide, Size
from .keyed import KeyedJaggedTensor
from .layouts import as_array, as_constant, as_levels, trace_levels
from .padding import pad, per_axis, split_fill


def placement(pad_side: str, keep: str) -> dict[str, str]:
    """The attributes that say how a row lies in a rectangle."""
    if pad_side not in ("right", "left"):
        raise ValueError(f"pad_side must be 'right' or 'left', but it is {pad_side!r}")
    if keep not in ("first", "last"):
        raise ValueError(f"keep must be 'first' or 'last', but it is {keep!r}")
    return {"pad_side": f"{int(pad_side == 'left')} : i32", "keep": f"{int(keep == 'last')} : i32"}


@compiled
def _to_dense(
    trace: Trace,
    has_shape: bool,
    fill_shape: tuple[int, ...],
    pad_side: str,
    keep: str,
    copy: bool | None,
    x: Any,
    fill: Any,
    *sizes: Any,
) -> TracedArray:
    x = trace_jagged(trace, x)
    if has_shape and len(sizes) != x.ndim:
        raise ValueError(f"shape must have {x.ndim} entries, like the input, not {len(sizes)}")
    given = {
        axis: trace.size(size, "a size")
        for axis, size in enumerate(sizes, 0 if has_shape else 1)
        if not trace.is_natural(size)
    }
    groups = [x._value], [trace.fill(fill, x.dtype, fill_shape)], list(given.values())
    dense = trace.add_op(
        "jagged.to_dense",
        [value for group in groups for value in group],
        size_axes=array_attribute("i64", list(given)),
        **segments(groups),
        **placement(pad_side, keep),
        **({"jagged.may_share": "unit"} if copy is False else {}),
    )
    is_rectangle = all(map(is_uniform, x._facts()[0]))
    may_share = x._may_share and (copy is False or (is_rectangle and not copy))
    return TracedArray(trace, dense, x.dtype, x.ndim, x._library, may_share)


@compiled
def _repad(trace: Trace, fill_shape: tuple[int, ...], x: Any, mask: Any, fill: Any) -> TracedArray:
    x = trace_jagged(trace, x)
    operands = [x._value, _trace_mask(trace, mask), trace.fill(fill, x.dtype, fill_shape)]
    return TracedArray(
        trace, trace.add_op("jagged.repad", operands), x.dtype, x.ndim, x._library, False
    )


def _trace_mask(trace: Trace, mask: Any) -> int:
    array = trace.array(mask)
    array = array.astype(bool) if trace.is_untyped(array) else array
    if array.dtype.kind not in "biu":
        raise TypeError(f"the mask must be of bools or integers, but its dtype is {array.dtype}")
    if array.ndim != 2:
        raise ValueError(f"the mask must have 2 axes, but it has {array.ndim}")
    return array._value


def _refuse_beside_mask(**are_given: bool) -> None:
    for name, is_given in are_given.items():
        if is_given:
            raise ValueError(f"the mask says where the items lie, so {name} cannot be given too")


def _size(size: Any) -> Any:
    """A size as a Python integer or a traced value, or None for the natural one."""
    if type(size) is not int and size is not None and not isinstance(size, Traced):
        size = to_index(size)
    return None if type(size) is int and size == -1 else size


def _drop_inner_sizes(x: Any, shape: list[Any]) -> list[Any]:
    """An inner axis that keeps its size is cheaper when the code knows that."""
    if isinstance(x, JaggedTensor) and len(shape) == x.ndim:
        for axis, size in enumerate(x._storage[0].shape[1:], len(x._storage)):
            if not isinstance(shape[axis], Traced) and shape[axis] == size:
                shape[axis] = None
    return shape


@taped_with_shortcut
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
        sides: dict[str, Any] = {"pad_side": pad_side, "keep": keep, "mask": mask}
        return to_dense(x.rows, width, shape=shape, fill=fill, copy=copy, **sides)
    if mask is not None:
        has_sizes = width is not None or shape is not None
        _refuse_beside_mask(
            **{"a size": has_sizes}, pad_side=pad_side != "right", keep=keep != "first"
        )
        fill, fill_shape = split_fill(fill)
        return _repad((fill_shape,), x, as_array(mask, bool), fill)  # type: ignore[no-any-return]
    if shape is None:
        sizes = [_size(width)]
    elif width is None:
        sizes = _drop_inner_sizes(x, [_size(size) for size in per_axis(shape, "shape")])
    else:
        raise ValueError("give a width or a shape, but not both")
    fill, fill_shape = split_fill(fill)
    return _to_dense((shape is not None, fill_shape, pad_side, keep, copy), x, fill, *sizes)  # type: ignore[no-any-return]


@compiled
def _from_dense(
    trace: Trace, pad_side: str, keep: str, dense: Any, lengths: Any, capacity: Any
) -> Any:
    dense = trace.array(dense)
    if isinstance(lengths, list):
        layout = trace.add_op("jagged.from_lengths", trace_levels(trace, lengths, "lengths"))
    else:
        like = trace_jagged(trace, lengths)._trim()
        layout = trace.add_op("jagged.layout", [like._value])
        # The result has as many values, even past the end of a window.
        capacity = trace.count(like) if capacity is None else capacity
    operands = [dense._value, layout, *trace.capacity(capacity)]
    x = trace.add_op("jagged.from_dense", operands, **placement(pad_side, keep))
    return TracedJagged(trace, x, dense.dtype, dense.ndim, dense._library, False)


@compiled
def _unpad(trace: Trace, is_narrow: bool, dense: Any, mask: Any, capacity: Any) -> Any:
    dense = trace.array(dense)
    operands = [dense._value, _trace_mask(trace, mask), *trace.capacity(capacity)]
    x = trace.add_op("jagged.unpad", operands, **({"narrow": "unit"} if is_narrow else {}))
    return TracedJagged(trace, x, dense.dtype, dense.ndim, dense._library, False)


@overload
def from_dense(
    dense: HostLike,
    lengths: Dense | JaggedTensor | None = None,
    *,
    pad_side: PadSide = "right",
    keep: Keep = "first",
    mask: Dense | None = None,
    capacity: Size | None = None,
    offsets_dtype: Any = None,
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
    offsets_dtype: Any = None,
) -> JaggedTensor[Foreign]: ...
@taped_with_shortcut
def from_dense(
    dense: Any,
    lengths: Any = None,
    *,
    pad_side: str = "right",
    keep: str = "first",
    mask: Any = None,
    capacity: Any = None,
    offsets_dtype: Any = None,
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
