"""Reads chosen entries of an Arrow array from its buffers, as the columnar format lays them out."""

import math
from typing import NamedTuple

import numpy as np

from .. import _native
from .._core.elements import INT64, Array, DType
from .arrow_types import BOOLEAN, BYTE, DAYS, INT32, NULL, Field

# A view of a string is its length, and then either the string or a prefix, a buffer and a start.
_VIEW, _MOST_INLINE = np.dtype((np.void, 16)), 12


def _damaged(reason: str) -> ValueError:
    return ValueError(f"the Arrow array is damaged: {reason}")


def _require_runs(starts: Array, lengths: Array, size: int | Array) -> None:
    if (
        is_bad := (lengths != 0) & ((starts < 0) | (lengths < 0) | (starts > size - lengths))
    ).any():
        row = int(is_bad.argmax())
        start, count = int(starts[row]), np.broadcast_to(size, is_bad.shape)[row]
        raise _damaged(
            f"row {row} goes from {start} to {start + int(lengths[row])} of {count} items"
        )


def _to_offsets(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, INT64)
    np.cumsum(lengths, out=offsets[1:])
    if offsets.min() < 0:
        raise ValueError("the Arrow array has more items than 64 bits can count")
    return offsets


class Span(NamedTuple):
    """The entries of one Arrow array that the rows reach. Nothing else is read."""

    node: "_native.ArrowNode"
    # Their places in the buffers, and so with the array's offset. A range needs no copy.
    at: range | Array
    # Which are not null and part of nothing that is, unless all. The others may hold anything.
    valid: Array | None

    @classmethod
    def of(cls, node: "_native.ArrowNode", at: range | Array, valid: Array | None = None) -> "Span":
        if isinstance(at, range):
            span = cls(node, range(at.start + node.offset, at.stop + node.offset), valid)
        else:
            span = cls(node, at + node.offset if node.offset else at, valid)
        if not span._is_void:
            first, last = (at[0], at[-1]) if isinstance(at, range) else (at.min(), at.max())
            if first < 0 or last >= node.length:
                raise _damaged(f"it refers to {first} to {int(last) + 1} of {node.length} items")
        return span

    @property
    def _is_void(self) -> bool:
        """Then it may lie outside the array, as null indices of an empty dictionary do."""
        return not len(self.at) or (self.valid is not None and not self.valid.any())

    @property
    def _places(self) -> Array:
        return np.arange(self.at.start, self.at.stop) if isinstance(self.at, range) else self.at

    def _buffer(self, number: int, count: int, dtype: DType) -> Array:
        if (
            data := self.node.buffer(number, count, dtype) if count else np.empty(0, dtype)
        ) is None:
            raise _damaged("it lacks a buffer")
        return data

    def _read(self, dtype: DType, buffer: int = 1, shift: int = 0) -> Array:
        if self._is_void:
            return np.zeros(len(self.at), dtype)
        data = self._buffer(buffer, self.node.offset + self.node.length + shift, dtype)[shift:]
        at = self.at
        return data[at.start : at.stop] if isinstance(at, range) else data.take(at)

    def _read_bits(self, buffer: int) -> Array:
        if self._is_void:
            return np.zeros(len(self.at), bool)
        data, at = (
            self._buffer(buffer, (self.node.offset + self.node.length + 7) // 8, BYTE),
            self.at,
        )
        if not isinstance(at, range):
            return np.asarray(data[at >> 3] >> (at & 7) & 1, bool)
        bits = np.unpackbits(data[at.start // 8 : (at.stop + 7) // 8], bitorder="little")
        return bits[at.start % 8 :][: len(at)].view(bool)

    def _or_zero(self, numbers: Array) -> Array:
        return (numbers if self.valid is None else numbers * self.valid).astype(INT64, copy=False)

    def decode(self, field: Field) -> "Span":
        """The entries as `field.decoded`, with their own nulls marked."""
        node, valid = self.node, self.valid
        if field.format == NULL:
            valid = np.zeros(len(self.at), bool)
        elif node.null_count and node.buffer(0, 0, BYTE) is not None:
            valid = self._read_bits(0) if valid is None else valid & self._read_bits(0)
        span = self._replace(valid=None if valid is None or valid.all() else valid)
        if field.layout == "dictionary":
            values, at = node.dictionary(), span._or_zero(span._read(field.dtype))
        elif field.layout == "runs":
            ends = Span.of(node.child(0), range(node.child(0).length))._read(field.dtype)
            values, at = node.child(1), np.searchsorted(ends, span._places, "right")
        else:
            return span
        return Span.of(values, at, span.valid).decode(field.children[0])

    def member(self, number: int) -> "Span":
        """A field of structs."""
        return Span.of(self.node.child(number), self.at, self.valid)

    def read_items(self, field: Field, lead: int) -> Array:
        """If they need no copy, the `lead` items before them come too."""
        if field.format == BOOLEAN:
            return self._read_bits(1)
        if field.format == DAYS:
            return self._read(INT32).astype(field.dtype)
        if isinstance(self.at, range) and self.valid is None:
            return self._replace(at=range(self.at.start - lead, self.at.stop))._read(field.dtype)
        return self._read(field.dtype)

    def flatten(self, field: Field) -> "Span":
        """The items of fixed-size lists or tensors, in the order in which they are shown."""
        size, at = math.prod(field.shape), self.at
        if isinstance(at, range) and list(field.permutation) == sorted(field.permutation):
            at = range(at.start * size, at.stop * size)
        else:
            order = np.arange(size).reshape(field.stored_shape).transpose(field.permutation)
            at = np.add.outer(self._places * size, order).ravel()
        valid = None if self.valid is None else np.repeat(self.valid, size)
        return Span.of(self.node.child(0), at, valid)

    def _skip_nulls(self, field: Field) -> tuple[Array, "Span"]:
        """The offsets of rows of a fixed size, and those that are not null."""
        if self.valid is None:
            return np.arange(len(self.at) + 1) * field.shape[0], self
        rest = Span(self.node, self._places[self.valid], None)
        return _to_offsets(self.valid) * field.shape[0], rest

    def _find_runs(self, field: Field, size: int) -> tuple[Array, Array | None]:
        """Offsets into `size` items, or if rows lie apart, offsets from 0 and each row's start."""
        starts = self._read(field.dtype)
        if field.layout == "views":
            lengths = self._read(field.dtype, 2)
        else:
            ends = self._read(field.dtype, shift=1)
            # A null row may lie over items, which mean nothing.
            is_packed = self.valid is None or not ((starts != ends) & ~self.valid).any()
            if isinstance(self.at, range) and is_packed and not self._is_void:
                if not 0 <= starts[0] <= ends[-1] <= size:
                    raise _damaged(f"rows go from {starts[0]} to {ends[-1]} of {size} items")
                return self._buffer(1, self.at.stop + 1, field.dtype)[self.at.start :], None
            lengths = np.subtract(ends, starts, dtype=INT64)
        starts, lengths = starts.astype(INT64), self._or_zero(lengths)
        _require_runs(starts, lengths, size)
        offsets = _to_offsets(lengths)
        shifts = (starts - offsets[:-1])[lengths > 0]
        return (
            (offsets, starts)
            if (shifts != shifts[:1]).any()
            else (offsets + shifts[:1].sum(), None)
        )

    def read_lists(self, field: Field) -> tuple[Array, "Span"]:
        """Offsets, which need not start at 0, and the items from the first offset on."""
        if field.layout == "fixed":
            offsets, rest = self._skip_nulls(field)
            return offsets, rest.flatten(field)
        child = self.node.child(0)
        offsets, starts = self._find_runs(field, child.length)
        if starts is None:
            return offsets, Span.of(child, range(offsets[0], offsets[-1]))
        at = np.repeat(starts - offsets[:-1], np.diff(offsets))
        at += np.arange(len(at))
        return offsets, Span.of(child, at)

    def read_strings(self, field: Field) -> tuple[Array, Array]:
        """Offsets, which need not start at 0, and the bytes up to the last of them."""
        node = self.node
        if field.layout == "fixed":
            offsets, rest = self._skip_nulls(field)
            whole = np.dtype((np.void, field.shape[0]))
            return offsets, rest._read(whole).view(BYTE) if offsets[-1] else np.empty(0, BYTE)
        if self._is_void:
            return np.zeros(len(self.at) + 1, field.dtype), np.empty(0, BYTE)
        if field.layout == "views":
            offsets, buffers, starts = self._find_views()
        else:
            # Only the array's last offset tells how many bytes there are.
            size = int(self._buffer(1, node.offset + node.length + 1, field.dtype)[-1])
            offsets, found = self._find_runs(field, size)
            if found is None:
                return offsets, self._buffer(2, int(offsets[-1]), BYTE)
            buffers, starts = np.broadcast_to(np.int64(2), found.shape), found
        data = np.empty(offsets[-1], BYTE)
        node.copy_runs(buffers, starts, offsets, data)
        return offsets, data

    def _find_views(self) -> tuple[Array, Array, Array]:
        """The offsets of string views, and the buffer and the byte at which each starts."""
        views = self._read(_VIEW).view(INT32).reshape(-1, 4)
        lengths = self._or_zero(views[:, 0])
        is_inline = lengths <= _MOST_INLINE
        # After the validity and the views come the buffers of data, and then their sizes.
        count = max(self.node.buffer_count - 3, 0)
        numbers = np.where(is_inline, 0, views[:, 2]).astype(INT64)
        if (is_bad := ~is_inline & ((numbers < 0) | (numbers >= count))).any():
            raise _damaged(f"row {is_bad.argmax()} lies in none of its {count} buffers")
        sizes = self._buffer(count + 2, count, INT64)[numbers] if count else 0
        _require_runs(views[:, 3], np.where(is_inline, np.minimum(lengths, 0), lengths), sizes)
        starts = np.where(is_inline, self._places * _VIEW.itemsize + 4, views[:, 3])
        return _to_offsets(lengths), np.where(is_inline, 1, numbers + 2), starts
