"""The rows of several named features in one tensor, as TorchRec's `KeyedJaggedTensor` has them."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, Self, overload

import numpy as np

from .._core.arrays import Portable, take_entries, to_host, to_numpy
from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import Array, to_index
from .._core.feeds import require_equal
from .._core.operators import MethodOps
from .._core.printing import show_keyed
from .._core.tensor import JaggedTensor, RowsIndex, TracedJagged, to_picklable, trace_jagged
from .._core.traced import SLICE, WEIGHTED
from .._core.tracing import active_trace
from .._core.types import Dense, Foreign, Held, HostLike
from . import keyed_ops
from .keyed_parts import Keyed, Parts, read_keys, read_parts, read_split
from .lists import is_nested

_Span = tuple[int, int]


def _slice_eagerly(part: Any, bounds: slice) -> Any:
    """On a GPU a slice finds its values when it is asked, so the host waits for nothing here."""
    view = part[bounds] if type(part) is Portable else MethodOps.getitem(part, bounds)
    return view.compact() if isinstance(view, JaggedTensor) and not view._marks & SLICE else view


class KeyedJaggedTensor(Keyed, Generic[Held]):
    """All rows of the first key, then all of the second, and so on. Nothing is copied.

    The keys have equally many rows, unless `stride_per_key_per_rank` gives each one's count for
    each rank. Sample `b` of key `k` is then row `inverse_indices[k, b]` of that key. TorchRec's
    pair of names and an array is taken too, and its rows are matched by name.
    """

    __slots__ = ()

    @overload
    def __init__(
        self: "KeyedJaggedTensor[Array]",
        keys: Iterable[str],
        values: HostLike,
        lengths: Dense,
        weights: Dense | None = None,
        stride_per_key_per_rank: Dense | None = None,
        inverse_indices: Dense | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self: "KeyedJaggedTensor[Foreign]",
        keys: Iterable[str],
        values: Foreign,
        lengths: Dense,
        weights: Dense | None = None,
        stride_per_key_per_rank: Dense | None = None,
        inverse_indices: Dense | None = None,
    ) -> None: ...
    @breaks_graph
    def __init__(
        self,
        keys: Iterable[str],
        values: Dense,
        lengths: Dense,
        weights: Dense | None = None,
        stride_per_key_per_rank: Dense | None = None,
        inverse_indices: Dense | None = None,
    ) -> None:
        self._keys = read_keys(keys)
        metadata = weights, stride_per_key_per_rank, inverse_indices
        self._parts = read_parts(self._keys, values, lengths, *metadata)

    @classmethod
    def from_dict(cls, rows: Mapping[str, JaggedTensor]) -> Self:
        """A copy of a jagged tensor for each key. Unequal row counts make a variable batch."""
        keys, tensors = list(rows), list(rows.values())
        if not tensors or any(len(getattr(x, "nested_offsets", ())) != 1 for x in tensors):
            raise TypeError("expected a dict of one or more tensors, each with one jagged axis")
        if any(x._marks & WEIGHTED for x in tensors):
            raise ValueError("these items came with weights; pass all parts to the constructor")
        return cls._join_rows(keys, tensors)  # type: ignore[no-any-return]

    @classmethod
    def _join_rows(cls, keys: list[str], tensors: list[Any]) -> Any:
        if (trace := active_trace.get()) is not None:
            counts = [trace_jagged(trace, x).shape[0] for x in tensors]
            trace.check(require_equal, "under jit, the keys cannot have {} and {} rows", *counts)
        ranks = [] if trace else [[len(x)] for x in tensors]
        rows: Any = MethodOps.concat(tensors)
        is_variable = any(own != ranks[0] for own in ranks)
        return cls(keys, rows.values, rows.lengths, None, ranks if is_variable else None)

    @property
    def keys(self) -> list[str]:
        return list(self._keys)

    @property
    def rows(self) -> JaggedTensor[Held]:
        """The stored rows of all keys, as one jagged tensor."""
        return self._parts.rows  # type: ignore[no-any-return]

    @property
    def values(self) -> Held:
        return self.rows.values

    @property
    def lengths(self) -> Held:
        return self.rows.lengths

    @property
    def offsets(self) -> Held:
        return self.rows.offsets

    @property
    def weights(self) -> Held | None:
        return None if self._parts.weights is None else self._parts.weights.values

    @property
    def inverse_indices(self) -> Held | None:
        inverse: Any = self._parts.inverse
        return inverse.view(np.ndarray) if type(inverse) is Portable else inverse  # type: ignore[return-value]

    @property
    def stride_per_key_per_rank(self) -> list[list[int]] | None:
        return None if self._parts.ranks is None else [list(row) for row in self._parts.ranks]

    def with_values(self, values: Dense) -> "KeyedJaggedTensor":
        """The same keys, rows and metadata over other values."""
        return self._replace(rows=self.rows.with_values(values))

    def _get_rows(self, key: str, rows: Any) -> Any:
        number = self._find(key)
        if (trace := active_trace.get()) is None:
            # Run-time bounds let one program serve every key.
            return rows[self._row_range(number, 1)].compact()
        return trace.join(keyed_ops.lookup, self._replace(rows=rows), key)

    def weights_of(self, key: str) -> JaggedTensor[Held] | None:
        """The weights of `self[key]` as a jagged tensor, or None."""
        return None if self._parts.weights is None else self._get_rows(key, self._parts.weights)

    def to_dict(self) -> dict[str, JaggedTensor[Held]]:
        """`self[key]` for each key. On a GPU, one host read serves them all."""
        if active_trace.get() is not None or not self._keys:
            return {key: self[key] for key in self._keys}
        rows = self.rows
        values, offsets = rows._storage
        own, spans = self._find_spans(offsets, len(values))
        library, marks = rows._library, rows._marks & WEIGHTED
        return {
            key: JaggedTensor(
                [take_entries(values, *items), take_entries(own, *entries)],
                rows._levels,
                library,
                marks,
            )
            for key, (items, entries) in zip(self._keys, spans, strict=True)
        }

    def _find_spans(self, offsets: Any, size: int) -> tuple[Any, list[tuple[_Span, _Span]]]:
        """Offsets from 0 for all keys, and each key's part of the `size` values and of those."""
        firsts = [0, *itertools.accumulate(self.stride_per_key)]
        given = self._parts.stride if self._parts.ranks is None else as_array(firsts)
        own, bounds = keyed_ops.offsets_by_key((), offsets, given, len(self._keys))
        bounds = to_host(bounds).tolist()
        if sorted([0, *bounds, size]) != [0, *bounds, size]:
            raise ValueError(
                f"the keys have the offsets {bounds}, which are not in order within {size} values"
            )
        entries = itertools.pairwise(first + key for key, first in enumerate(firsts))
        return to_numpy(own)[0], list(zip(itertools.pairwise(bounds), entries, strict=True))

    @overload
    def __getitem__(self, index: str) -> JaggedTensor[Held]: ...
    @overload
    def __getitem__(self, index: "RowsIndex | range") -> "KeyedJaggedTensor[Held]": ...
    @breaks_graph
    def __getitem__(self, index: Any) -> Any:
        """`k["a"]` is a view of that key's stored rows. The others keep all keys and metadata:
        `k[samples]` selects samples, `k[:, -50:]` slices rows, and `k[k.rows >= 0]` drops items."""
        if isinstance(index, str):
            return self._get_rows(index, self.rows)
        if isinstance(index, JaggedTensor | TracedJagged) or is_nested(index):
            return self._index_rows(index)
        samples, *rest = index if isinstance(index, tuple) and index else (index,)
        is_all = isinstance(samples, slice) and all(
            part is None for part in (samples.start, samples.stop, samples.step)
        )
        is_listed = isinstance(samples, list | range) and not is_nested(samples)
        is_array = is_listed or getattr(samples, "ndim", 0) == 1
        is_slice = isinstance(samples, slice)
        if not (is_slice or is_array) or [type(item) for item in rest] not in ([], [slice]):
            raise TypeError(
                "a keyed tensor takes a key, a jagged index, or a list, mask or slice of samples "
                f"and then at most a slice, but the index is {index!r}"
            )
        selected = self if is_all else keyed_ops.select((), self, as_array(samples))
        return selected._index_rows((slice(None), *rest)) if rest else selected

    # Otherwise Python would try to iterate through __getitem__.
    __iter__ = None

    def _index_rows(self, index: Any) -> Self:
        weights = self._parts.weights
        return self._replace(
            rows=self.rows[index], weights=None if weights is None else weights[index]
        )

    @breaks_graph
    def permute(self, order: Iterable[int | str]) -> Self:
        """A copy whose keys are those of `order`, by position or name. They may repeat."""
        order = order.tolist() if hasattr(order, "tolist") else list(order)
        named = iter(self._find_all(key for key in order if isinstance(key, str)))
        numbers = tuple(next(named) if isinstance(k, str) else to_index(k, "a key") for k in order)
        for number in numbers:
            if not 0 <= number < len(self._keys):
                raise IndexError(f"key {number} is out of range for {len(self._keys)} keys")
        return keyed_ops.permute((numbers,), self)  # type: ignore[no-any-return]

    @breaks_graph
    def split(self, counts: Iterable[int]) -> list[Self]:
        """Views of consecutive groups of keys, which have the sizes `counts`."""
        sizes = [to_index(count, "a count of keys") for count in counts]
        bounds = read_split(sizes, len(self._keys))
        if (trace := active_trace.get()) is not None:
            return trace.join(keyed_ops.split, bounds, self)
        return self._slice_keys(bounds, _slice_eagerly)

    @staticmethod
    @breaks_graph
    def concat(tensors: Sequence["KeyedJaggedTensor"]) -> "KeyedJaggedTensor":
        """The keys of all `tensors`, which must have the same kinds of metadata."""
        if not tensors or not all(isinstance(one, KeyedJaggedTensor) for one in tensors):
            raise TypeError("expected a list of keyed tensors")
        # One with no keys has nothing to agree with the others on.
        tensors = [one for one in tensors if one._keys] or tensors[:1]
        return keyed_ops.concat((), list(tensors))  # type: ignore[no-any-return]

    @breaks_graph
    def expand(self) -> Self:
        """A fixed batch with a row for each sample, by the inverse indices."""
        return keyed_ops.expand((), self)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        rows, weights, inverse, _, ranks = self._parts
        if not isinstance(rows, JaggedTensor):
            return f"KeyedJaggedTensor({self.keys}, {rows!r})"
        details = [f"stride={self.stride}" if ranks is None else f"strides={self.stride_per_key}"]
        if inverse is not None:
            details.append(f"inverse_indices=<{len(self._keys)}x{inverse.shape[1]}>")
        ranges = [self._row_range(key, 1) for key in range(len(self._keys))]
        return show_keyed(self.keys, ranges, rows, weights, details)

    def __getstate__(self) -> tuple[tuple[str, ...], tuple[object, ...], bool]:
        inverse = self._parts.inverse
        parts = self._parts._replace(inverse=to_picklable(inverse))
        return self._keys, tuple(parts), type(inverse) is Portable

    def __setstate__(self, state: tuple[tuple[str, ...], tuple[Any, ...], bool]) -> None:
        self._keys, self._parts, is_portable = state[0], Parts(*state[1]), state[2]
        if is_portable:
            self._parts = self._parts._replace(inverse=self._parts.inverse.view(Portable))
