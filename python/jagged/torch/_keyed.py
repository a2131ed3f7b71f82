"""The keyed tensor whose parts are tensors of `jagged.torch`. TorchDynamo traces this file."""

import json
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .._core.traced import WEIGHTED, Traced
from .._core.types import Dense
from .._ops import keyed as plain
from .._ops.keyed_parts import (
    Parts,
    check_batch,
    find_named_rows,
    is_named,
    read_inverse,
    read_keys,
    read_parts,
    read_ranks,
    read_split,
)
from ._arrays import require_equal, share
from ._dispatch import is_jitting, is_unobserved
from ._movable import Movable, Move
from ._tensor import JaggedTensor, MethodOps, register_parts

_Plain = plain.KeyedJaggedTensor
_find_spans = torch.compiler.disable(_Plain._find_spans)


def _inverse_tensor(inverse: Any, keys: tuple[str, ...], rows: JaggedTensor) -> Tensor | None:
    """TorchRec's pair of names and rows is matched by name, which copies if the order differs."""
    if not is_named(inverse):
        return MethodOps.as_tensor(inverse, [rows])
    names, inverse = list(inverse[0]), MethodOps.as_tensor(inverse[1], [rows])
    require_equal(len(names), inverse.shape[0], "rows of inverse_indices")
    if tuple(names) == keys:
        return inverse
    return MethodOps.getitem(inverse, find_named_rows(names, keys))


def make_parts(
    keys: tuple[str, ...], rows: JaggedTensor, weights: Tensor | None, ranks: Any, inverse: object
) -> Parts:
    if weights is not None:
        weights = rows.with_values(weights)
        if weights.ndim != 2:
            raise ValueError(f"weights must have 1 axis, but they have {weights.ndim - 1}")
    count, inverse = rows.offsets.shape[0] - 1, _inverse_tensor(inverse, keys, rows)
    if torch.compiler.is_compiling() or type(rows.offsets) is not Tensor:
        ranks = ranks.tolist() if isinstance(ranks, Tensor) else ranks
        ranks = tuple([tuple(row) for row in ranks]) if ranks else None
        torch._check(
            count % max(len(keys), 1) == 0 if ranks is None else sum(map(sum, ranks)) == count
        )
        if inverse is not None and keys:
            require_equal(len(keys), inverse.shape[0], "rows of inverse_indices")
            strides = [count // len(keys)] * len(keys) if ranks is None else map(sum, ranks)
            fit = [(own >= 0) & (own < n) for own, n in zip(inverse, strides, strict=True)]
            torch._assert_async(torch.stack(fit).all(), "an inverse index is out of range")
    else:
        ranks = read_ranks(ranks, len(keys))
        check_batch(keys, count, ranks, read_inverse(inverse, keys, None))
    return Parts(
        rows, weights, inverse, count // max(len(keys), 1) if ranks is None else None, ranks
    )


class _TracedKeyed(plain.KeyedJaggedTensor):
    """What stands in for the class below in a jitted function."""

    @classmethod
    def _put_together(cls, static: tuple[str, ...], parts: tuple[Any, ...]) -> Any:
        if isinstance(parts[0], Traced):
            return super()._put_together(static, parts)
        return _Plain._put_together(static, parts)

    def _get_rows(self, key: str, rows: Any) -> Any:
        own = super()._get_rows(key, rows)
        own._marks |= WEIGHTED * (self._parts.weights is not None and rows is self._parts.rows)
        return own

    def detach(self) -> Self:
        rows, weights = self._parts[:2]
        return self._replace(
            rows=rows.detach(), weights=None if weights is None else weights.detach()
        )


class KeyedJaggedTensor(Movable, plain.KeyedJaggedTensor):
    """As `jagged.KeyedJaggedTensor`. Its values and weights may require grad."""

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
        if is_jitting():
            self._parts = read_parts(self._keys, values, lengths, *metadata)
            self.__class__ = _TracedKeyed  # type: ignore[assignment]
        else:
            rows = MethodOps.from_lengths(values, [lengths])
            self._parts = make_parts(self._keys, rows, *metadata)

    @classmethod
    def _put_together(cls, static: tuple[str, ...], parts: tuple[Any, ...]) -> Any:
        # The ops of `jagged` take this class apart too, and give it parts of their own.
        if not isinstance(parts[0], JaggedTensor):
            return _TracedKeyed._put_together(static, parts)
        keyed = object.__new__(cls)
        keyed._keys, keyed._parts = static, Parts(*parts)
        return keyed

    @classmethod
    def _join_rows(cls, keys: list[str], tensors: list[Any]) -> Any:
        if is_jitting():
            return _Plain._join_rows(keys, tensors)
        rows, counts = MethodOps.concat(tensors), [x.offsets.shape[0] - 1 for x in tensors]
        is_variable = any(count != counts[0] for count in counts)
        ranks = [[count] for count in counts] if is_variable else None
        return cls(keys, rows.values, rows.lengths, None, ranks)

    def __repr__(self) -> str:
        return f"KeyedJaggedTensor({self.keys}, {self.rows!r}, weights={self.weights!r})"

    def __reduce__(self) -> tuple[object, ...]:
        metadata = self.weights, self.stride_per_key_per_rank, self.inverse_indices
        if self.offsets[0] == 0 and self.offsets[-1] == len(self.values):
            return KeyedJaggedTensor, (self.keys, self.values, self.lengths, *metadata)
        rows, weights = (x if x is None else x.compact() for x in self._parts[:2])
        return self._replace(rows=rows, weights=weights).__reduce__()

    def _map(self, on_values: Move, on_offsets: Move) -> Self:
        rows, weights, inverse, *_ = self._parts
        rows = rows._map(on_values, on_offsets)
        return self._replace(
            rows=rows,
            weights=None if weights is None else rows.with_values(on_values(weights.values)),
            inverse=None if inverse is None else on_offsets(inverse),
        )

    def _get_rows(self, key: str, rows: Any) -> Any:
        own = rows[self._row_range(self._find(key), 1)]
        if self._parts.weights is None or rows is not self._parts.rows:
            return own
        return JaggedTensor(own.values, own.nested_offsets, own._levels, True)

    def to_dict(self) -> dict[str, Any]:
        rows = self._parts.rows
        if not self._keys or not is_unobserved([rows.values, rows.offsets]):
            return {key: self[key] for key in self._keys}
        own, spans = _find_spans(self, rows.offsets, len(rows.values))
        # With one split, the backward pass has one op for all keys.
        ends = [spans[0][0][0], *[items[1] for items, _ in spans]]
        values = rows.values[ends[0] : ends[-1]].split_with_sizes(np.diff(ends).tolist())
        offsets = share(own).split_with_sizes([end - begin for _, (begin, end) in spans])
        is_weighted = rows._is_weighted or self._parts.weights is not None
        return {
            key: JaggedTensor(items, [entries], rows._levels, is_weighted)
            for key, items, entries in zip(self._keys, values, offsets, strict=True)
        }

    def __getitem__(self, index: object) -> Any:
        return MethodOps.getitem(self, index)

    def permute(self, order: Iterable[int | str]) -> Any:
        return MethodOps.permute(self, order.tolist() if hasattr(order, "tolist") else list(order))

    def split(self, counts: Iterable[int]) -> list[Self]:
        return self._slice_keys(read_split(list(counts), len(self._keys)), operator.getitem)

    @staticmethod
    def concat(tensors: Sequence[_Plain]) -> Any:
        return MethodOps.concat(list(tensors))

    def expand(self) -> Any:
        return MethodOps.expand(self)


def _take_apart(keyed: KeyedJaggedTensor) -> tuple[dict[str, object], str]:
    parts = {name: getattr(keyed, name) for name in ("rows", "weights", "inverse_indices")}
    return parts, json.dumps([keyed._keys, keyed._parts.ranks])


def _put_together(parts: Sequence[Any], static: str) -> Any:
    (rows, weights, inverse), (keys, ranks) = parts, json.loads(static)
    if weights is not None:
        weights = JaggedTensor(weights, rows.nested_offsets, rows._levels)
    stride = None
    if ranks is not None:
        ranks = tuple(map(tuple, ranks))
    elif isinstance(rows.offsets, Tensor):
        stride = rows.shape[0] // max(len(keys), 1)
    return KeyedJaggedTensor._put_together(tuple(keys), (rows, weights, inverse, stride, ranks))


register_parts(KeyedJaggedTensor, _take_apart, _put_together)
