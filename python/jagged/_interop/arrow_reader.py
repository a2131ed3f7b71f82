"""Jagged tensors from whatever offers Arrow's PyCapsule interface."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _native
from .._core.conversions import to_elements
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array, DType
from .._core.nesting import require_shallow
from .._core.tensor import JaggedTensor
from .._ops.layouts import from_offsets
from .arrow_spans import Span
from .arrow_types import BYTE, INT32, Field, name_place, read_type


def _join_offsets(lists: list[Array], dtype: DType) -> Array:
    """Those of a single chunk keep their start."""
    counts = [int(offsets[-1]) - int(offsets[0]) * (len(lists) > 1) for offsets in lists]
    ends = list(itertools.accumulate(counts, initial=0))
    dtype = dtype if ends[-1] < 2**31 else INT64
    if len(lists) == 1:
        return lists[0].astype(dtype, copy=False)
    parts = [np.add(a[1:] - a[0], n, dtype=dtype) for a, n in zip(lists, ends, strict=False)]
    return np.concatenate([np.zeros(1, dtype), *parts])


class _Reader(NamedTuple):
    """Goes down a type, in all chunks at once, and holds what lies above."""

    takes_null_rows: bool
    fill: Any
    offsets_dtype: DType
    path: tuple[str, ...] = ()
    # The offsets of each jagged axis. Only the last may start beyond 0.
    levels: tuple[Array, ...] = ()
    # The length of all rows on each of them, where the type tells it.
    lengths: tuple[int | None, ...] = ()

    def read(self, field: Field, spans: list[Span]) -> Any:
        if self.levels and field.block:
            return self._read_values(field, spans, *field.block)
        spans, field = [span.decode(field) for span in spans if len(span.at)], field.decoded
        above = self._from_zero()
        if field.layout != "struct":
            return above._read_rows(field, spans)
        is_named = isinstance(self.fill, Mapping)
        if is_named and (unknown := [name for name in self.fill if name not in field.names]):
            raise ValueError(f"the fill names {unknown[0]!r}, but the fields are {field.names}")
        return {
            name: above._replace(
                path=(*self.path, name), fill=self.fill.get(name) if is_named else self.fill
            ).read(field.children[number], [span.member(number) for span in spans])
            for number, name in enumerate(field.names)
        }

    def _from_zero(self) -> "_Reader":
        if not self.levels or not (last := self.levels[-1])[0]:
            return self
        return self._replace(levels=(*self.levels[:-1], last - last[0]))

    def _refuse_nulls(self, span: Span, axis: int, remedy: str) -> None:
        if span.valid is not None:
            count = len(span.valid) - int(np.count_nonzero(span.valid))
            raise ValueError(
                f"the Arrow array has {count} null{'s' * (count > 1)} on "
                f"{name_place(axis, self.path)}, which a jagged tensor cannot hold; drop them, or "
                f"pass {remedy}"
            )

    def _read_rows(self, field: Field, spans: list[Span]) -> Any:
        for span in [] if self.takes_null_rows else spans:
            self._refuse_nulls(span, len(self.levels), 'null_rows="empty"')
        read: Any = Span.read_lists if field.children else Span.read_strings
        parts = [read(span, field) for span in spans]
        offsets = _join_offsets([part[0] for part in parts], self.offsets_dtype)
        length = field.shape[0] if field.layout == "fixed" and not self.takes_null_rows else None
        below = self._replace(levels=(*self.levels, offsets), lengths=(*self.lengths, length))
        if not field.children:
            strings = [data[own[0] if parts[1:] else 0 :] for own, data in parts]
            return below._pack(strings, BYTE, ())
        child, spans = field.children[0], [part[1] for part in parts]
        if block := field.block:
            return below._read_values(child, spans, block[0], block[1][1:])
        return below.read(child, spans)

    def _convert_fill(self, dtype: DType) -> Array:
        try:
            fill = to_elements(require_shallow(self.fill), dtype)
        except (TypeError, ValueError) as error:
            if self.path:
                error.add_note(f"That is for the field {'.'.join(self.path)!r}; fill takes a dict.")
            raise
        if fill.ndim:
            raise ValueError(f"the fill must be a scalar, but its shape is {fill.shape}")
        return fill

    def _read_items(self, field: Field, span: Span, axis: int, lead: int) -> Array:
        span, field = span.decode(field), field.decoded
        if self.fill is None:
            self._refuse_nulls(span, axis, "a fill")
        if field.layout == "fixed":
            axis, lead = axis + len(field.shape), lead * math.prod(field.shape)
            return self._read_items(field.children[0], span.flatten(field), axis, lead)
        items = span.read_items(field, lead)
        if span.valid is None:
            return items
        return np.where(span.valid, items, self._convert_fill(field.dtype))

    def _read_values(
        self, field: Field, spans: list[Span], dtype: DType, inner: tuple[int, ...]
    ) -> JaggedTensor[Array]:
        # A struct's fill need not suit the fields that have no nulls.
        if self.fill is not None and not self.path:
            self._convert_fill(dtype)
        axis, lead = len(self.levels), int(self.levels[-1][0])
        parts = [self._read_items(field, span, axis, lead) for span in spans if len(span.at)]
        return self._pack(parts, dtype, inner)

    def _pack(
        self, parts: list[Array], dtype: DType, inner: tuple[int, ...]
    ) -> JaggedTensor[Array]:
        items = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])
        has_lead = len(items) == int(self.levels[-1][-1]) * math.prod(inner)
        levels = (self if has_lead else self._from_zero()).levels
        x = from_offsets(items.view(dtype).reshape(levels[-1][-1], *inner), list(levels))
        for axis, length in enumerate(self.lengths, 1):
            x = x if length is None else x.assume(length=length, axis=axis)
        return x


def _open(source: Any) -> tuple[Field, "list[_native.ArrowNode]"]:
    if hasattr(source, "__arrow_c_array__"):
        schema, array = source.__arrow_c_array__()
        return read_type(_native.read_arrow_schema(schema)), [_native.take_arrow_array(array)]
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(
            "expected an Arrow array, with __arrow_c_array__ or __arrow_c_stream__, but got "
            f"{type(source).__name__}"
        )
    stream = source.__arrow_c_stream__()
    field = read_type(_native.read_arrow_schema(_native.arrow_stream_schema(stream)))
    arrays = iter(lambda: _native.next_arrow_array(stream), None)
    return field, list(map(_native.take_arrow_array, arrays))


@breaks_graph
def from_arrow(
    array: object, *, null_rows: Literal["raise", "empty"] = "raise", fill: Any = None
) -> Any:
    """A column of Arrow lists, maps or strings, from pyarrow, Polars or any other producer.

    Fixed-size lists at the bottom become inner axes, all other lists jagged axes, and strings a
    last jagged axis of bytes. Structs and maps give a dict of tensors that share their offsets.
    Nulls are refused, unless `null_rows="empty"` makes null lists and strings empty rows and `fill`
    replaces null items; it may be a dict by field. One chunk of plain numbers is not copied.
    """
    if null_rows not in ("raise", "empty"):
        raise ValueError(f"null_rows must be 'raise' or 'empty', but it is {null_rows!r}")
    field, nodes = _open(array)
    reader = _Reader(null_rows == "empty", fill, INT64 if field.has_wide_offsets() else INT32)
    return reader.read(field, [Span.of(node, range(node.length)) for node in nodes])
