"""What a keyed tensor is made of, and the rules that those parts must keep."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.arrays import Library, Portable, from_numpy, to_numpy
from .._core.constants import as_array
from .._core.containers import Container
from .._core.elements import Array, require_integers, to_index
from .._core.operators import MethodOps
from .._core.settings import checks_enabled
from .._core.traced import Traced, TracedArray
from .._core.traced_numbers import TracedSize
from .._core.tracing import Trace, active_trace
from .._core.types import Dense
from .._dialects import arith_ops, jagged_ops
from .layouts import from_lengths

Ranks = tuple[tuple[Any, ...], ...]


class Parts(NamedTuple):
    rows: Any
    # A jagged tensor with the offsets of `rows`.
    weights: Any
    inverse: Any
    # A fixed batch has a stride, and a variable one the rows of each key from each rank.
    stride: Any
    ranks: Ranks | None


class UnknownKeyError(KeyError, ValueError):
    __str__ = ValueError.__str__


class Keyed(Container):
    """What the ops need of a `KeyedJaggedTensor`, whose methods call them."""

    __slots__ = ("_keys", "_parts")
    _keys: tuple[str, ...]
    _parts: Parts

    def _take_apart(self) -> tuple[tuple[str, ...], tuple[Any, ...]]:
        return self._keys, tuple(self._parts)

    @classmethod
    def _put_together(cls, static: tuple[str, ...], parts: tuple[Any, ...]) -> Self:
        keyed = object.__new__(cls)
        keyed._keys, keyed._parts = static, Parts(*parts)
        return keyed

    def _replace(self, **parts: Any) -> Self:
        return self._put_together(self._keys, self._parts._replace(**parts))

    @property
    def stride_per_key(self) -> list[int]:
        """The stored rows of each key."""
        if self._parts.ranks is None:
            return [self._parts.stride] * len(self._keys)
        return [sum(row) for row in self._parts.ranks]

    @property
    def stride(self) -> int:
        """The batch size: in a variable batch, that of the inverse indices, or else the largest."""
        if not self._keys:
            return 0
        if self._parts.ranks is None:
            return self._parts.stride  # type: ignore[no-any-return]
        inverse = self._parts.inverse
        return max(self.stride_per_key) if inverse is None else inverse.shape[1]

    def _find(self, key: str) -> int:
        if key not in self._keys:
            raise UnknownKeyError(f"there is no key {key!r} among {list(self._keys)}")
        return len(self._keys) - 1 - self._keys[::-1].index(key)

    def _find_all(self, keys: Iterable[str]) -> list[int]:
        numbers = {key: number for number, key in enumerate(self._keys)}
        return [numbers[key] if key in numbers else self._find(key) for key in keys]

    def _row_range(self, first_key: int, count: int) -> slice:
        strides = self.stride_per_key
        start = sum(strides[:first_key])
        return slice(start, start + sum(strides[first_key : first_key + count]))

    def _slice_keys(self, bounds: list[int], take: Callable[[Any, slice], Any]) -> list[Self]:
        """The keys between each two `bounds`. These are data, so one program serves all groups."""
        rows, weights, inverse, stride, ranks = self._parts
        groups, first, strides = [], 0, self.stride_per_key
        for begin, end in itertools.pairwise(bounds):
            keys = slice(begin, end)
            own = slice(first, first := first + sum(strides[keys]))
            parts = (
                take(rows, own),
                None if weights is None else take(weights, own),
                None if inverse is None else take(inverse, keys),
                stride,
                None if ranks is None else ranks[keys],
            )
            groups.append(self._put_together(self._keys[keys], parts))
        return groups


def read_keys(keys: Iterable[str]) -> tuple[str, ...]:
    names = tuple(keys)
    if isinstance(keys, str) or not all(isinstance(key, str) for key in names):
        raise TypeError(f"keys must be a list of strings, but they are {keys!r}")
    return names


def read_split(sizes: list[int], keys: int) -> list[int]:
    """The first key of each group, and then the number of keys."""
    if min([0, *sizes]) < 0 or sum(sizes) != keys:
        raise ValueError(f"cannot split {keys} keys into groups of {sizes}")
    return [0, *itertools.accumulate(sizes)]


def read_parts(
    keys: tuple[str, ...],
    values: Dense,
    lengths: Dense,
    weights: Dense | None,
    ranks: Any,
    inverse: Any,
) -> Parts:
    """From the arguments of the constructor. In a jitted function, each call checks them anew."""
    values, lengths, weights = as_array(values, float), as_array(lengths), as_array(weights, float)
    rows = from_lengths(values, [lengths])
    weighted = None if weights is None else rows.with_values(weights)
    if weighted is not None and weighted.ndim != 2:
        raise ValueError(f"weights must have 1 axis, but they have {weighted.ndim - 1}")
    names, named = (tuple(inverse[0]), inverse[1]) if is_named(inverse) else (keys, None)
    ranks, inverse = read_ranks(ranks, len(keys)), read_inverse(inverse, keys, rows._library)
    if (trace := active_trace.get()) is None:
        check_batch(keys, len(rows), ranks, inverse)
        stride: Any = len(rows) // max(len(keys), 1)
    else:
        given = inverse if names == keys else as_array(named)
        trace.check(check_parts, keys, names, trace.count(lengths), ranks, given)
        stride = _divide_rows(trace, rows, len(keys))
    return Parts(rows, weighted, inverse, stride if ranks is None else None, ranks)


def _divide_rows(trace: Trace, rows: Any, keys: int) -> TracedSize:
    count = jagged_ops.row_count(trace, rows)
    return TracedSize(trace, arith_ops.divui(trace, count, trace.size(max(keys, 1), "keys")))


def read_ranks(table: Any, keys: int) -> Ranks | None:
    what = "stride_per_key_per_rank"
    rows = table.tolist() if hasattr(table, "tolist") else table
    if isinstance(rows, Traced):
        raise TypeError(f"{what} stays on the host, so give a jitted function its .tolist()")
    # TorchRec gives an empty list for a fixed batch.
    if rows is None or (rows == [] and keys):
        return None
    if not isinstance(rows, list | tuple) or not all(hasattr(row, "__len__") for row in rows):
        raise TypeError(f"{what} must be a list of lists of integers, or such an array")
    if len(rows) != keys or len({len(row) for row in rows}) > 1:
        raise ValueError(f"{what} must have a row for each of {keys} keys, all of one length")
    return tuple(
        tuple(n if isinstance(n, Traced) else to_index(n, "a stride") for n in row) for row in rows
    )


def is_named(inverse: object) -> bool:
    """Whether it is TorchRec's pair of the names of the rows, and the rows."""
    names = inverse[0] if isinstance(inverse, tuple | list) and len(inverse) == 2 else None
    return isinstance(names, tuple | list) and any(isinstance(name, str) for name in names)


def read_inverse(inverse: Any, keys: tuple[str, ...], library: Library) -> Any:
    if inverse is None:
        return None
    names, inverse = inverse if is_named(inverse) else (keys, inverse)
    inverse = as_array(inverse)
    array = inverse if isinstance(inverse, TracedArray) else to_numpy(inverse)[0]
    require_integers(array.dtype, "inverse_indices")
    if array.ndim != 2:
        raise ValueError(
            f"inverse_indices must have the shape [{len(names)}, batch], but its rank is "
            f"{array.ndim}"
        )
    if tuple(names) != keys:
        inverse = _match_by_name(inverse, names, keys)
    is_listed = type(inverse) is Portable and active_trace.get() is None
    return from_numpy(inverse, library) if is_listed else inverse


def find_named_rows(names: Sequence[str], keys: tuple[str, ...]) -> list[int]:
    places = {name: place for place, name in enumerate(names)}
    if missing := [key for key in keys if key not in places]:
        raise ValueError(f"inverse_indices has no row for {missing[0]!r}, only for {list(names)}")
    return [places[key] for key in keys]


def _check_names(names: Sequence[str], rows: int) -> None:
    if rows != len(names):
        raise ValueError(f"inverse_indices has {len(names)} names, but {rows} rows")


def _match_by_name(inverse: Any, names: Sequence[str], keys: tuple[str, ...]) -> Any:
    order = find_named_rows(names, keys)
    if not isinstance(inverse, Traced):
        _check_names(names, len(to_numpy(inverse)[0]))
    return inverse[order] if type(inverse) is Portable else MethodOps.getitem(inverse, order)


def check_parts(
    keys: tuple[str, ...], names: tuple[str, ...], rows: int, ranks: object, inverse: Any
) -> None:
    """What the eager constructor would find in the arguments of one call."""
    if names != keys:
        inverse = to_numpy(inverse)[0]
        _check_names(names, len(inverse))
        is_on_host = isinstance(inverse, np.ndarray)
        inverse = inverse[find_named_rows(names, keys)] if is_on_host else None
    check_batch(keys, rows, read_ranks(ranks, len(keys)), inverse)


def check_batch(keys: tuple[str, ...], rows: int, ranks: Ranks | None, inverse: object) -> None:
    if ranks is None:
        strides = [rows // max(len(keys), 1)] * len(keys)
        if sum(strides) != rows:
            raise ValueError(f"cannot share {rows} lengths equally among {len(keys)} keys")
    else:
        if (least := min((count for row in ranks for count in row), default=0)) < 0:
            raise ValueError(f"a stride must not be negative, but one is {least}")
        strides = [sum(row) for row in ranks]
        if sum(strides) != rows:
            raise ValueError(f"the strides add up to {sum(strides)}, but there are {rows} lengths")
    if inverse is not None:
        _check_inverse(keys, strides, to_numpy(inverse)[0])


def _check_inverse(keys: tuple[str, ...], strides: list[int], inverse: Array) -> None:
    if len(inverse) != len(keys):
        raise ValueError(
            f"inverse_indices must have the shape [{len(keys)}, batch], but it is {inverse.shape}"
        )
    # On a GPU that would be a host read, so the ops that follow the indices check them there.
    if isinstance(inverse, np.ndarray) and checks_enabled.get():
        is_bad = (inverse < 0) | (inverse >= np.array(strides)[:, None])
        for key, sample in np.argwhere(is_bad) if is_bad.any() else ():
            raise IndexError(
                f"sample {sample} of key {keys[key]!r} has the inverse index "
                f"{inverse[key, sample]}, but the key has {strides[key]} rows"
            )
