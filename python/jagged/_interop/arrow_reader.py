"""Jagged tensors from whatever offers Arrow's PyCapsule interface."""

import itertools
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _native
from .._core.conversions import to_elements
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array, DType
from .._core.nesting import require_shallow
from .._core.tensor import JaggedTensor
from .._ops.layouts import from_offsets
from .arrow_types import BOOLEAN, DAYS, NULL, ListType, read_type

_BYTE, _INT32 = np.dtype(np.uint8), np.dtype(np.int32)


class _Span(NamedTuple):
    """The entries of one Arrow array that the rows reach. Nothing else is read."""

    node: "_native.ArrowNode"
    start: int
    end: int
    # Which of them lie under no null row, unless all do.
    kept: Array | None

    def read(self, dtype: DType, start: int, end: int, buffer: int = 1) -> Array:
        if start == end:
            return np.empty(0, dtype)
        if (data := self.node.buffer(buffer, self.node.offset + end, dtype)) is None:
            raise ValueError("the Arrow array is damaged: it lacks a buffer")
        return data[self.node.offset + start :]

    def read_bits(self, buffer: int) -> Array | None:
        first, last = self.node.offset + self.start, self.node.offset + self.end
        if (data := self.node.buffer(buffer, (last + 7) // 8, _BYTE)) is None:
            return None
        bits = np.unpackbits(data[first // 8 :], bitorder="little")
        return bits[first % 8 :][: last - first].view(bool)

    def find_nulls(self, is_all_null: bool = False) -> Array | None:
        if is_all_null:
            nulls = np.ones(self.end - self.start, bool)
        elif self.node.null_count and (valid := self.read_bits(0)) is not None:
            nulls = ~valid
        else:
            return None
        nulls = nulls if self.kept is None else nulls & self.kept
        return nulls if nulls.any() else None

    def descend(self, start: int, end: int, kept: Array | None) -> "_Span":
        child = self.node.child()
        if not 0 <= start <= end <= child.length:
            raise ValueError(
                f"the Arrow array is damaged: rows go from {start} to {end} of {child.length} items"
            )
        return _Span(child, start, end, kept)


def _refuse_nulls(nulls: Array, axis: int, remedy: str) -> ValueError:
    count = int(np.count_nonzero(nulls))
    return ValueError(
        f"the Arrow array has {count} null{'s' * (count > 1)} on axis {axis}, which a jagged "
        f"tensor cannot hold; drop them, or pass {remedy}"
    )


class _Level(NamedTuple):
    # The offsets of the rows from `start` on.
    start: int
    window: Array
    # Arrow's own, from its first row on, if they serve as they are.
    shared: Array | None


def _read_level(span: _Span, kind: DType | int, nulls: Array | None) -> tuple[_Level, _Span]:
    shared = None
    if isinstance(kind, int):
        window = (np.arange(span.start, span.end + 1) + span.node.offset) * kind
    elif span.start == span.end:
        # An empty array need not have its one offset.
        window = np.zeros(1, kind)
    else:
        shared = span.read(kind, 0, span.end + 1)
        window = shared[span.start :]
    below = span.descend(int(window[0]), int(window[-1]), None)
    if nulls is None and span.kept is None:
        return _Level(span.start, window, shared), below

    if (window[1:] < window[:-1]).any():
        raise ValueError("the Arrow array is damaged: its offsets decrease")
    # A null row may lie over items, which mean nothing.
    lengths, is_live = np.diff(window), span.kept
    if nulls is not None:
        is_live = ~nulls if is_live is None else is_live & ~nulls
    assert is_live is not None
    if lengths[~is_live].any():
        below = below._replace(kept=np.repeat(is_live, lengths))
    elif span.kept is None:
        return _Level(span.start, window, shared), below
    lengths = (lengths * is_live)[slice(None) if span.kept is None else span.kept]
    return _Level(span.start, np.cumsum(np.r_[window[0], lengths], dtype=window.dtype), None), below


def _read_items(span: _Span, kind: ListType, fill: Array | None, trims: bool) -> tuple[Array, int]:
    """The values, and the number of the first. Fixed-size lists are their inner axes."""
    top, origin, missing = span, 0, None
    for axis, size in enumerate([*kind.inner_shape, None], len(kind.levels)):
        if (nulls := span.find_nulls(size is None and kind.item_format == NULL)) is not None:
            if fill is None:
                raise _refuse_nulls(nulls, axis, "a fill")
            missing = nulls if missing is None else missing | nulls
        if size is not None:
            origin, *ends = ((span.node.offset + n) * size for n in (origin, span.start, span.end))
            kept, missing = (m if m is None else np.repeat(m, size) for m in (span.kept, missing))
            span = span.descend(ends[0], ends[1], kept)

    is_plain = kind.item_format not in (NULL, BOOLEAN, DAYS)
    if is_plain and missing is None and span.kept is None and not trims:
        return span.read(kind.dtype, origin, span.end).reshape(top.end, *kind.inner_shape), 0
    if kind.item_format == NULL or span.start == span.end:
        values = np.zeros(span.end - span.start, kind.dtype)
    elif kind.item_format == BOOLEAN:
        values = np.asarray(span.read_bits(1))
    else:
        values = span.read(kind.dtype if is_plain else _INT32, span.start, span.end)
    values = values.astype(kind.dtype, copy=False)
    if missing is not None and fill is not None:
        values = np.where(missing, fill, values)
    values = values.reshape(top.end - top.start, *kind.inner_shape)
    return values if top.kept is None else values[top.kept], top.start


def _read_chunk(
    node: "_native.ArrowNode",
    kind: ListType,
    takes_null_rows: bool,
    fill: Array | None,
    trims: bool,
) -> list[Array]:
    """The offsets of each jagged axis, and the values. With `trims`, all offsets start at 0."""
    span, levels = _Span(node, 0, node.length, None), []
    for axis, level_kind in enumerate(kind.levels):
        if (nulls := span.find_nulls()) is not None and not takes_null_rows:
            raise _refuse_nulls(nulls, axis, 'null_rows="empty"')
        level, span = _read_level(span, level_kind, nulls)
        levels.append(level)
    values, first = _read_items(span, kind, fill, trims)
    arrays = [values]
    for level in reversed(levels):
        if level.shared is not None and not first and not trims:
            arrays.append(level.shared)
        else:
            arrays.append(level.window - first)
            first = level.start
    return arrays[::-1]


def _join_offsets(lists: list[Array], kind: DType | int) -> Array:
    ends = list(itertools.accumulate((int(offsets[-1]) for offsets in lists), initial=0))
    is_narrow = not isinstance(kind, int) and kind == _INT32 and ends[-1] < 2**31
    dtype = _INT32 if is_narrow else INT64
    pairs = zip(lists, ends, strict=False)
    return np.concatenate([np.zeros(1, dtype), *(np.add(a[1:], n, dtype=dtype) for a, n in pairs)])


def _open(source: Any) -> tuple[ListType, "list[_native.ArrowNode]"]:
    if hasattr(source, "__arrow_c_array__"):
        schema, array = source.__arrow_c_array__()
        return read_type(schema), [_native.take_arrow_array(array)]
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(
            "expected an Arrow array, with __arrow_c_array__ or __arrow_c_stream__, but got "
            f"{type(source).__name__}"
        )
    stream = source.__arrow_c_stream__()
    kind = read_type(_native.arrow_stream_schema(stream))
    arrays = iter(lambda: _native.next_arrow_array(stream), None)
    return kind, list(map(_native.take_arrow_array, arrays))


@breaks_graph
def from_arrow(
    array: object, *, null_rows: Literal["raise", "empty"] = "raise", fill: Any = None
) -> JaggedTensor[Array]:
    """A column of Arrow lists of numbers, from pyarrow, Polars or any other producer.

    Fixed-size lists at the bottom become inner axes, and all other lists jagged axes. Nulls are
    refused, unless `null_rows="empty"` makes null lists empty rows and `fill` replaces null items.
    One chunk of plain numbers is not copied.
    """
    if null_rows not in ("raise", "empty"):
        raise ValueError(f"null_rows must be 'raise' or 'empty', but it is {null_rows!r}")
    kind, nodes = _open(array)
    if fill is not None and (fill := to_elements(require_shallow(fill), kind.dtype)).ndim:
        raise ValueError(f"the fill must be a scalar, but its shape is {fill.shape}")
    nodes = [node for node in nodes if node.length]
    chunks = [_read_chunk(n, kind, null_rows == "empty", fill, len(nodes) > 1) for n in nodes]
    if len(chunks) == 1:
        *levels, values = chunks[0]
    else:
        levels = [
            _join_offsets([chunk[axis] for chunk in chunks], level)
            for axis, level in enumerate(kind.levels)
        ]
        nothing = np.empty((0, *kind.inner_shape), kind.dtype)
        values = np.concatenate([nothing, *(chunk[-1] for chunk in chunks)])
    x = from_offsets(values, levels)
    for axis, size in enumerate(kind.levels, 1):
        if isinstance(size, int) and null_rows == "raise":
            x = x.assume(length=size, axis=axis)
    return x
