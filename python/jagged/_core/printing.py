"""Shows rows as NumPy shows arrays. It reads only what it shows, and runs no program."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from .._dialects import ir
from .arrays import Library, from_numpy
from .elements import Array, is_stand_in
from .placement import find_library
from .times import zone_of


class Rows(Protocol):
    """What is shown of a jagged tensor."""

    _storage: Sequence[Array]
    _library: Library

    @property
    def _type(self) -> ir.Type: ...
    def __len__(self) -> int: ...


def _join(texts: list[str], column: int, brackets: str = "[]") -> str:
    """On one line if they fit, and otherwise one below another."""
    line = ", ".join(texts)
    fits = "\n" not in line and column + len(line) + 2 <= np.get_printoptions()["linewidth"]
    return brackets[0] + (line if fits else f",\n{' ' * (column + 1)}".join(texts)) + brackets[1]


def _abridge(entries: range, is_large: bool, show: Callable[[int], str]) -> list[str]:
    edge = np.get_printoptions()["edgeitems"]
    if not is_large or len(entries) <= 2 * edge:
        return list(map(show, entries))
    return [*map(show, entries[:edge]), "...", *map(show, entries[len(entries) - edge :])]


def _is_large(x: Rows) -> bool:
    values, *lists = x._storage
    entries, most = range(len(x)), len(x)
    for offsets, below in zip(lists, [*lists[1:], None], strict=True):
        entries = _entries_below(offsets, entries, len(values) if below is None else len(below) - 1)
        most = max(most, len(entries))
    threshold: int = np.get_printoptions()["threshold"]
    return max(most, values[entries.start : entries.stop].size) > threshold


def _entries_below(offsets: Array, rows: range, count: int) -> range:
    """Within bounds even if the offsets have been overwritten."""
    start, end = (min(max(int(offsets[row]), 0), count) for row in (rows.start, rows.stop))
    return range(start, max(start, end))


def _show_instant(time: np.datetime64) -> str:
    return f"'{np.datetime_as_string(time, timezone='UTC')}'"


def _show_items(x: Rows, items: Array, column: int, is_large: bool) -> str:
    if is_stand_in(items.dtype):
        # Only their own library knows these floats.
        own = from_numpy(items, x._library)
        items = np.asarray(own.tolist() if hasattr(own, "tolist") else own).astype(np.float32)
    threshold = 0 if is_large else sys.maxsize
    formatter: Any = {"datetime": _show_instant} if zone_of(items.dtype) else None
    return np.array2string(
        items, separator=", ", prefix=" " * column, threshold=threshold, formatter=formatter
    )


def _show_rows(x: Rows, entries: range, column: int, is_large: bool, axis: int = 1) -> str:
    storage: Sequence[Array] = x._storage
    if axis == len(storage):
        return _show_items(x, storage[0][entries.start : entries.stop], column, is_large)
    count = len(storage[axis + 1]) - 1 if axis + 1 < len(storage) else len(storage[0])

    def show(row: int) -> str:
        below = _entries_below(storage[axis], range(row, row + 1), count)
        return _show_rows(x, below, column + 1, is_large, axis + 1)

    return _join(_abridge(entries, is_large, show), column)


def _type_of(x: Rows) -> str:
    kind, dtype = x._type, x._storage[0].dtype
    axes = "x".join(map(str, [len(x), kind.levels, *kind.inner_shape, kind.element]))
    text = f"type=<{axes}{', i32' * (kind.offset_bits == 32)}>"
    if zone := zone_of(dtype):
        return f"{text}, dtype={dtype}, timezone={zone!r}"
    # Times and other elements that are only moved have the type of their bits.
    return f"{text}, dtype={dtype}" if kind.element[0] == "u" and dtype.kind != "u" else text


def show_jagged(x: Rows) -> str:
    name = "JaggedTensor"
    if (device := find_library(x._storage)) is not None:
        rows = f"<{len(x)} rows on {device}>"
    else:
        rows = _show_rows(x, range(len(x)), len(name) + 1, _is_large(x))
    return name + _join([rows, _type_of(x)], len(name), "()")


def show_keyed(
    keys: list[str], ranges: list[slice], rows: Rows, weights: Rows | None, details: list[str]
) -> str:
    """`ranges` has the rows of each key."""
    name = "KeyedJaggedTensor"

    def show_by_key(x: Rows, label: str = "") -> str:
        column, is_large = len(name + label) + 1, _is_large(x)

        def show(number: int) -> str:
            head, own = f"{keys[number]!r}: ", range(len(x))[ranges[number]]
            return head + _show_rows(x, own, column + 1 + len(head), is_large)

        return label + _join(_abridge(range(len(keys)), is_large, show), column, "{}")

    if (device := find_library(rows._storage)) is not None:
        fields = [f"{keys}", f"<{len(rows)} rows on {device}>"]
        fields += ["weights=<...>"] * (weights is not None)
    else:
        fields = [
            show_by_key(rows),
            *([] if weights is None else [show_by_key(weights, "weights=")]),
        ]
    return name + _join([*fields, *details, _type_of(rows)], len(name), "()")
