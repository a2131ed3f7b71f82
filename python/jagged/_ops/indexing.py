"""Indexing, and its gradient."""

import contextlib
import itertools
import operator
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from .._core.arrays import is_fortran, is_shared, to_numpy
from .._core.constants import as_array, as_constant
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, INT64_MAX, Array, to_index
from .._core.nesting import require_shallow
from .._core.operators import method_op
from .._core.program import compiled
from .._core.shortcuts import with_shortcut
from .._core.tensor import (
    JaggedTensor,
    OtherIndex,
    RowsIndex,
    TracedJagged,
    result_like,
    trace_jagged,
    trace_tensor,
)
from .._core.traced import SLICE, Traced, TracedArray, TracedTensor
from .._core.traced_numbers import TracedNumber
from .._core.tracing import Trace, active_trace
from .._core.types import Dense, Foreign, Held, HostLike, Size
from .._dialects import ir, jagged_ops
from .keyed import KeyedJaggedTensor
from .layouts import depth_of
from .lists import from_list, is_nested


def _bound(bound: Any) -> object:
    if bound is None or isinstance(bound, Traced):
        return bound
    if isinstance(bound, list | range) or getattr(bound, "ndim", 0) > 0:
        return as_array(bound)
    try:
        return max(-INT64_MAX, min(operator.index(bound), INT64_MAX))
    except TypeError:
        raise TypeError(f"the parts of a slice must be integers, but one is {bound!r}") from None


def _item(item: object, of_rows: bool) -> object:
    """An item in a form that a compiled call takes: its numbers and arrays are its leaves."""
    if type(item) is np.ndarray or item is None or isinstance(item, Traced | JaggedTensor):
        return item
    if isinstance(item, slice):
        step = _bound(item.step)
        is_one = type(step) is int and step == 1
        return _bound(item.start), _bound(item.stop), None if is_one else step
    if item is ...:
        return "ellipsis"
    if isinstance(item, bool | np.bool_):
        return as_constant(np.array(item))
    if isinstance(item, int | np.integer):
        if abs(position := int(item)) > INT64_MAX:
            raise IndexError(f"index {position} is out of range for any axis")
        return position
    if isinstance(item, list | tuple | range):
        require_shallow(item)
        try:
            return from_list(item) if of_rows and is_nested(item) else as_array(item)
        except ValueError as error:
            raise IndexError(f"the list is no index: {error}") from None
    if is_shared(item) or isinstance(item, np.ndarray):
        return item
    if hasattr(item, "__array__") and hasattr(item, "__arrow_c_stream__"):
        return to_numpy(item)[0]
    raise TypeError(
        "an index must hold integers, slices, ..., None, arrays of integers or bools, or a jagged "
        f"tensor of those, but it has a {type(item).__name__}"
    )


def _items(index: object, a: object) -> tuple[object, ...]:
    of_rows = isinstance(a, JaggedTensor | TracedJagged)
    given = index if isinstance(index, tuple) else (index,)
    return tuple([_item(item, of_rows) for item in given])


_WHOLE = None, None, None


def _is_position(item: Any) -> bool:
    if isinstance(item, tuple | str) or item is None:
        return False
    return not hasattr(item, "ndim") or (item.ndim == 0 and item.dtype.kind != "b")


def _is_basic(item: object) -> bool:
    if isinstance(item, tuple):
        return all(part is None or _is_position(part) for part in item)
    return item is None or isinstance(item, str) or _is_position(item)


def _is_whole(item: object) -> bool:
    return isinstance(item, tuple) and all(part is None for part in item)


def _picks_along_one_axis(items: tuple[Any, ...], ndim: int) -> bool:
    """In an eager call, by a list of positions or a mask that is on the host."""
    picks = [item for item in items if not _is_whole(item)]
    is_list = len(picks) == 1 and isinstance(picks[0], np.ndarray) and picks[0].ndim == 1
    return is_list and len(items) <= ndim and active_trace.get() is None


def _find_outer_items(trace: Trace, x: TracedJagged, items: list[Any]) -> list[object] | None:
    """Those for the rows and the jagged axes, if the result is a view of the storage of `x`.

    A step of 1 among them is dropped, as an eager call has done before it came here.
    """
    if not all(map(_is_basic, items)):
        return None
    unnamed = x.ndim - sum(item is not None and not isinstance(item, str) for item in items)
    places = [n for n, item in enumerate(items) for _ in range(unnamed if type(item) is str else 1)]
    outer: list[object] = [_WHOLE] * (depth_of(x) + 1)
    for axis, place in enumerate(places[: len(outer)]):
        item = items[place]
        is_stepped = isinstance(item, tuple) and isinstance(item[2], TracedNumber)
        if is_stepped and trace.is_within(item[2], 1, 1):
            item = items[place] = *item[:2], None
        outer[axis] = _WHOLE if type(item) is str else item
    first, *rest = list(itertools.dropwhile(_is_position, outer)) or [_WHOLE]
    is_view = isinstance(first, tuple) and first[2] is None and all(map(_is_whole, rest))
    return outer if is_view else None


class _Index:
    """Items as the attribute and the operands of an op."""

    def __init__(self, trace: Trace, items: Sequence[object], ndim: int) -> None:
        trace.conventions.check_index(items, ndim)
        self._trace = trace
        self.operands: list[ir.Value] = []
        self.is_basic = True
        self.items = list(map(self._add_item, items))

    def _add_item(self, item: object) -> ir.Attribute:
        if item is None or isinstance(item, str):
            return ir.string(item or "new")
        if isinstance(item, tuple):
            if type(item[2]) is int and item[2] == 0:
                raise ValueError("the step of a slice must not be 0")
            return ir.array(map(self._add_part, item))
        return self._add_part(item)

    def _add_part(self, part: object) -> ir.Attribute:
        if part is None or type(part) is int:
            return ir.string("none") if part is None else ir.integer(part)
        if isinstance(part, Traced) and not isinstance(part, TracedTensor):
            self.operands.append(self._trace.size(part, "an index"))
            return ir.UNIT
        array = trace_tensor(self._trace, part)._or_empty_of(INT64)
        if array.dtype.kind not in "iub":
            raise TypeError(
                f"an index must be of integers or bools, but its dtype is {array.dtype}"
            )
        self.is_basic = False
        # An array that is the same along an axis is read once for all of that axis.
        is_broadcast = array.ndim > 1 and not isinstance(array, TracedJagged)
        self.operands.append(self._trace.specialize(array, ["units"] if is_broadcast else []))
        return ir.UNIT


@compiled
def _getitem(
    trace: Trace, tensor: object, given: tuple[object, ...], capacity: object
) -> TracedTensor:
    a = trace_tensor(trace, tensor)
    items = [_trace_item(trace, item) for item in given]
    outer = _find_outer_items(trace, a, items) if isinstance(a, TracedJagged) else None
    index, room = _Index(trace, items, a.ndim), trace.capacity(None if outer else capacity)
    try:
        value = jagged_ops.getitem(trace, a, index.operands, room, items=index.items)
    except ValueError as error:
        raise IndexError(*error.args) from None
    result = result_like(a, value, may_share=a._may_share and index.is_basic)
    result._memory.is_writable = True
    if outer or (not depth_of(a) and all(map(_is_basic, items)) and _gives_view(result, items)):
        result._viewing(a)
    if outer and all(map(_is_whole, outer)):
        return result._laid_out_as(a)
    # Jagged positions lend the result their own offsets.
    lends = bool(items) and depth_of(items[0]) == depth_of(result) and _is_slice(items[0])
    return result._taken_from(a, SLICE if depth_of(result) and (outer or lends) else 0)


def _gives_view(result: TracedTensor, items: list[object]) -> bool:
    """In NumPy, an array as a position copies, and so does one integer for each axis."""
    if not result._trace.follows_numpy(result):
        return True
    has_axes = result.ndim or any(isinstance(item, str) for item in items)
    arrays = [item for item in items if isinstance(item, TracedArray)]
    return bool(has_axes) and all(x._is_scalar or x._number_class for x in arrays)


def _trace_item(trace: Trace, item: object) -> object:
    if isinstance(item, tuple):
        return tuple(_trace_item(trace, part) for part in item)
    is_array = not isinstance(item, int | str | Traced | None)
    return trace_tensor(trace, item) if is_array else item


def _is_slice(item: object) -> bool:
    return isinstance(item, TracedJagged) and item.dtype.kind != "b" and item._marks & SLICE > 0


@overload
def getitem(
    a: JaggedTensor[Held], index: RowsIndex, *, capacity: Size | None = None
) -> JaggedTensor[Held]: ...
@overload
def getitem(a: JaggedTensor, index: OtherIndex, *, capacity: Size | None = None) -> Any: ...
@overload
def getitem(
    a: KeyedJaggedTensor | Dense, index: object, *, capacity: Size | None = None
) -> Any: ...
@method_op
@with_shortcut
def getitem(
    a: JaggedTensor | KeyedJaggedTensor | Dense, index: Any, *, capacity: Size | None = None
) -> Any:
    """`a[index]`: by NumPy's rules if `a` is dense, and by Awkward Array's if it is jagged.

    With a `capacity`, a result whose size depends on the data has room for that many items, and a
    GPU's host does not wait for it.
    """
    if isinstance(a, KeyedJaggedTensor):
        if capacity is not None:
            raise ValueError("a keyed tensor takes no capacity")
        return a[index]
    items = _items(index, a)
    if is_fortran(a) and capacity is None and _picks_along_one_axis(items, a.ndim):
        # After an error, the other way names the axis as the user knows it.
        with contextlib.suppress(IndexError):
            return _getitem((), a.T, (*[_WHOLE] * (a.ndim - len(items)), *items[::-1]), None).T
    return _getitem((), as_array(a, float), items, capacity)


def slice_rows(
    x: JaggedTensor[Held],
    start: Size | Dense | None = None,
    stop: Size | Dense | None = None,
    *,
    capacity: Size | None = None,
) -> JaggedTensor[Held]:
    """`x[r, start[r]:stop[r]]` for each row `r`. Either bound may be one number, or None."""
    return getitem(x, (slice(None), slice(start, stop)), capacity=capacity)  # type: ignore[no-any-return]


@compiled
def _getitem_grad(
    trace: Trace, upstream: object, like: object, items: tuple[object, ...]
) -> TracedTensor:
    g = trace_tensor(trace, upstream)
    sizes = [trace.size(size, "a size") for size in like] if isinstance(like, tuple) else []
    rows = None if isinstance(like, tuple) else trace_jagged(trace, like)
    traced = [_trace_item(trace, item) for item in items]
    index = _Index(trace, traced, len(sizes) if rows is None else rows.ndim)
    shape = [ir.DYNAMIC] * len(sizes) if rows is None else None
    try:
        value = jagged_ops.getitem_grad(
            trace, g, index.operands, rows, sizes, static_shape=shape, items=index.items
        )
    except ValueError as error:
        raise IndexError(*error.args) from None
    return result_like(g, value) if rows is None else result_like(g, value)._laid_out_as(rows)


@overload
def getitem_grad(
    upstream: JaggedTensor | Dense, shape: JaggedTensor, index: object
) -> JaggedTensor: ...
@overload
def getitem_grad(upstream: HostLike, shape: Size | Sequence[Size], index: object) -> Array: ...
@overload
def getitem_grad(upstream: Foreign, shape: Size | Sequence[Size], index: object) -> Foreign: ...
@overload
def getitem_grad(
    upstream: JaggedTensor[Held], shape: Size | Sequence[Size], index: object
) -> Held: ...
@breaks_graph
def getitem_grad(upstream: JaggedTensor | Dense, shape: Any, index: object) -> Any:
    """The gradient of `a[index]` for a dense `a` of `shape`. A jagged `a` is given itself.

    Each element of `upstream` is added, in order, where it was read from.
    """
    if not isinstance(shape, JaggedTensor | TracedJagged):
        sizes = shape if isinstance(shape, Sequence) or hasattr(shape, "__len__") else [shape]
        shape = tuple(size if isinstance(size, Traced) else to_index(size) for size in sizes)
    return _getitem_grad((), as_array(upstream, float), shape, _items(index, shape))
