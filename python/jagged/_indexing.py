"""Indexing, and its gradient."""

import operator
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from ._arrays import Library, to_numpy
from ._devices import DeviceLibrary
from ._elements import INT64_MAX, Array, to_index
from ._ir_text import DYNAMIC, array_attribute, segments
from ._keyed import KeyedJaggedTensor
from ._layouts import as_array, as_constant
from ._lists import from_list, is_ragged
from ._program import compiled
from ._settings import target
from ._shortcuts import taped_with_shortcut
from ._taping import taped
from ._tensor import (
    JaggedTensor,
    OtherIndex,
    RowsIndex,
    TracedJagged,
    trace_jagged,
    trace_result,
    trace_tensor,
)
from ._tracing import Trace, Traced, TracedTensor, active_trace
from ._types import Dense, Foreign, Held, HostLike, Size


def _bound(bound: Any) -> Any:
    if bound is None or isinstance(bound, Traced):
        return bound
    if isinstance(bound, list | range) or getattr(bound, "ndim", 0) > 0:
        return as_array(bound)
    try:
        return max(-INT64_MAX, min(operator.index(bound), INT64_MAX))
    except TypeError:
        raise TypeError(f"the parts of a slice must be integers, but one is {bound!r}") from None


def _item(item: Any) -> Any:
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
    if isinstance(item, list) and is_ragged(item):
        return from_list(item)
    if isinstance(item, list | tuple | range):
        array = as_array(item)
        if array.dtype.kind in "Of" and all(type(entry) is int for entry in item):
            raise IndexError(f"index {max(item, key=abs)} is out of range for any axis")
        return array
    if hasattr(item, "__dlpack__") or isinstance(item, np.ndarray):
        return item
    if hasattr(item, "__array__") and hasattr(item, "__arrow_c_stream__"):
        return to_numpy(item)[0]
    raise TypeError(
        "an index must hold integers, slices, ..., None, arrays of integers or bools, or a jagged "
        f"tensor of those, but it has a {type(item).__name__}"
    )


def _items(index: Any) -> tuple[Any, ...]:
    return tuple(map(_item, index)) if isinstance(index, tuple) else (_item(index),)


def _takes_rows(items: tuple[Any, ...]) -> bool:
    """Whether the result may be a window on some of the rows."""
    first = items[0] if items else None
    return type(first) is int or (
        type(first) is tuple and first[2] is None and (first[0] is not None or first[1] is not None)
    )


def _is_on_cpu(library: Library) -> bool:
    return not isinstance(library, DeviceLibrary) and target() == "cpu"


class _Index:
    """Items as the attribute and the operands of an op."""

    def __init__(self, trace: Trace, items: Sequence[Any]) -> None:
        self._trace = trace
        self.operands: list[int] = []
        self.is_basic = True
        self.attribute = f"[{', '.join(map(self._add_item, items))}]"

    def _add_item(self, item: Any) -> str:
        if item is None or isinstance(item, str):
            return f'"{item or "new"}"'
        if isinstance(item, tuple):
            if type(item[2]) is int and item[2] == 0:
                raise ValueError("the step of a slice must not be 0")
            return f"[{', '.join(map(self._add_part, item))}]"
        return self._add_part(item)

    def _add_part(self, part: Any) -> str:
        if part is None or type(part) is int:
            return '"none"' if part is None else str(part)
        if isinstance(part, Traced) and not isinstance(part, TracedTensor):
            self.operands.append(self._trace.size(part, "an index"))
            return "unit"
        array = trace_tensor(self._trace, part)
        if array.dtype.kind not in "iub":
            raise TypeError(
                f"an index must be of integers or bools, but its dtype is {array.dtype}"
            )
        self.is_basic = False
        # An array that is the same along an axis is read once for all of that axis.
        is_broadcast = array.ndim > 1 and not isinstance(array, TracedJagged)
        self.operands.append(
            self._trace.specialize(array, lambda _, size: size == 1)
            if is_broadcast
            else array._value
        )
        return "unit"

    def add_op(self, name: str, operands: Sequence[int], **attributes: str) -> int:
        try:
            return self._trace.add_op(name, operands, items=self.attribute, **attributes)
        except ValueError as error:
            raise IndexError(*error.args) from None


@compiled
def _getitem(trace: Trace, trims: bool, a: Any, items: tuple[Any, ...], capacity: Any) -> Any:
    a, index, room = trace_tensor(trace, a), _Index(trace, items), trace.capacity(capacity)
    groups = [a._value], index.operands, room
    value = index.add_op("jagged.getitem", [*groups[0], *index.operands, *room], **segments(groups))
    result = trace_result(trace, value, a.dtype, a._library, a._may_share and index.is_basic)
    # A later result with these offsets would be as large as all of `a`. A GPU would have to wait.
    if trims and index.is_basic and isinstance(result, TracedJagged) and _is_on_cpu(a._library):
        return result._derive(trace.add_op("jagged.compact", [value]), result._may_share)
    return result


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
@taped_with_shortcut
def getitem(a: Any, index: Any, *, capacity: Any = None) -> Any:
    """`a[index]`: by NumPy's rules if `a` is dense, and by Awkward Array's if it is jagged.

    With a `capacity`, a result whose size depends on the data has room for that many items, and a
    GPU's host does not wait for it.
    """
    if isinstance(a, KeyedJaggedTensor):
        if capacity is not None:
            raise ValueError("a keyed tensor takes no capacity")
        return a[index]
    items = _items(index)
    # Inside a jitted function a slice is fused instead.
    trims = (
        type(a) is JaggedTensor
        and capacity is None
        and active_trace.get() is None
        and _takes_rows(items)
    )
    return _getitem((trims,), as_array(a, float), items, capacity)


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
def _getitem_grad(trace: Trace, upstream: Any, like: Any, items: tuple[Any, ...]) -> Any:
    upstream, index = trace_tensor(trace, upstream), _Index(trace, items)
    rows, sizes, shape = [], [], {}
    if isinstance(like, tuple):
        sizes = [trace.size(size, "a size") for size in like]
        shape["static_shape"] = array_attribute("i64", [DYNAMIC] * len(sizes))
    else:
        rows = [trace_jagged(trace, like)._value]
    groups = [upstream._value], index.operands, rows, sizes
    operands = [value for group in groups for value in group]
    value = index.add_op("jagged.getitem_grad", operands, **segments(groups), **shape)
    return trace_result(trace, value, upstream.dtype, upstream._library, False)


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
@taped
def getitem_grad(upstream: Any, shape: Any, index: Any) -> Any:
    """The gradient of `a[index]` for a dense `a` of `shape`. A jagged `a` is given itself.

    Each element of `upstream` is added, in order, where it was read from.
    """
    if not isinstance(shape, JaggedTensor | TracedJagged):
        sizes = shape if isinstance(shape, Sequence) or hasattr(shape, "__len__") else [shape]
        shape = tuple(size if isinstance(size, Traced) else to_index(size) for size in sizes)
    return _getitem_grad((), as_array(upstream, float), shape, _items(index))
