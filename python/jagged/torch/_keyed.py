"""The keyed tensor whose parts are tensors of `jagged.torch`. TorchDynamo traces this file."""

import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any, Self

import torch

from .._ops import keyed as plain
from .._ops.keyed_parts import (
    Parts,
    check_batch,
    find_named_rows,
    is_named,
    read_inverse,
    read_keys,
    read_ranks,
    read_split,
)
from . import _ops, _tensor
from ._custom_ops import define
from ._forms import Literal
from ._movable import Movable
from ._operator import Operator

_Plain = plain.KeyedJaggedTensor
_permute = Operator(define("permute"), plain.KeyedJaggedTensor.permute)
_expand = Operator(define("expand"), plain.KeyedJaggedTensor.expand)


def _inverse_tensor(inverse: Any, keys: tuple[str, ...], rows: Any) -> Any:
    """TorchRec's pair of names and rows is matched by name, which copies if the order differs."""
    if not is_named(inverse):
        return _ops.as_tensor(inverse, rows)
    names, inverse = list(inverse[0]), _ops.as_tensor(inverse[1], rows)
    _ops.require_equal(len(names), inverse.shape[0], "rows of inverse_indices")
    return inverse if tuple(names) == keys else _ops.getitem(inverse, find_named_rows(names, keys))


def make_parts(keys: tuple[str, ...], rows: Any, weights: Any, ranks: Any, inverse: Any) -> Parts:
    if weights is not None:
        weights = rows.with_values(weights)
        if weights.ndim != 2:
            raise ValueError(f"weights must have 1 axis, but they have {weights.ndim - 1}")
    count, inverse = rows.shape[0], _inverse_tensor(inverse, keys, rows)
    if torch.compiler.is_compiling() or type(rows.offsets) is not torch.Tensor:
        ranks = ranks.tolist() if isinstance(ranks, torch.Tensor) else ranks
        ranks = tuple([tuple(row) for row in ranks]) if ranks else None
        torch._check(
            count % max(len(keys), 1) == 0 if ranks is None else sum(map(sum, ranks)) == count
        )
        if inverse is not None and keys:
            _ops.require_equal(len(keys), inverse.shape[0], "rows of inverse_indices")
            strides = [count // len(keys)] * len(keys) if ranks is None else map(sum, ranks)
            fit = [(own >= 0) & (own < n) for own, n in zip(inverse, strides, strict=True)]
            torch._assert_async(torch.stack(fit).all(), "an inverse index is out of range")
    else:
        ranks = read_ranks(ranks, len(keys))
        check_batch(keys, count, ranks, read_inverse(inverse, keys, None))
    return Parts(
        rows, weights, inverse, count // max(len(keys), 1) if ranks is None else None, ranks
    )


class KeyedJaggedTensor(Movable, plain.KeyedJaggedTensor):
    """As `jagged.KeyedJaggedTensor`. Its values and weights may require grad."""

    def __init__(
        self,
        keys: Iterable[str],
        values: Any,
        lengths: Any,
        weights: Any = None,
        stride_per_key_per_rank: Any = None,
        inverse_indices: Any = None,
    ) -> None:
        self._keys = read_keys(keys)
        rows = _ops.from_lengths(values, [lengths])
        self._parts = make_parts(
            self._keys, rows, weights, stride_per_key_per_rank, inverse_indices
        )

    @classmethod
    def _put_together(cls, static: tuple[str, ...], parts: tuple[Any, ...]) -> Any:
        # The ops of `jagged` take this class apart too, and give it parts of their own.
        keyed = object.__new__(cls if isinstance(parts[0], _tensor.JaggedTensor) else _Plain)
        keyed._keys, keyed._parts = static, Parts(*parts)
        return keyed

    def __repr__(self) -> str:
        return f"KeyedJaggedTensor({self.keys}, {self.rows!r}, weights={self.weights!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        metadata = self.weights, self.stride_per_key_per_rank, self.inverse_indices
        if self.offsets[0] == 0 and self.offsets[-1] == len(self.values):
            return KeyedJaggedTensor, (self.keys, self.values, self.lengths, *metadata)
        rows, weights = (x if x is None else x.compact() for x in self._parts[:2])
        return self._replace(rows=rows, weights=weights).__reduce__()

    def _map(self, on_values: Any, on_offsets: Any) -> Self:
        rows, weights, inverse, *_ = self._parts
        rows = rows._map(on_values, on_offsets)
        return self._replace(
            rows=rows,
            weights=None if weights is None else rows.with_values(on_values(weights.values)),
            inverse=None if inverse is None else on_offsets(inverse),
        )

    def _get_rows(self, key: str, rows: Any) -> Any:
        return rows[self._row_range(self._find(key), 1)]

    def __getitem__(self, index: Any) -> Any:
        return _ops.getitem(self, index)

    def permute(self, order: Iterable[int | str]) -> Any:
        return _permute(self, Literal(order.tolist() if hasattr(order, "tolist") else list(order)))

    def split(self, counts: Iterable[int]) -> list[Self]:
        bounds = read_split(list(counts), len(self._keys))
        rows, weights, inverse, stride, ranks = self._parts
        groups = []
        for begin, end in itertools.pairwise(bounds):
            keys, own = slice(begin, end), self._row_range(begin, end - begin)
            parts = (
                rows[own],
                None if weights is None else weights[own],
                None if inverse is None else inverse[keys],
                stride,
                None if ranks is None else ranks[keys],
            )
            groups.append(self._put_together(self._keys[keys], parts))
        return groups

    @staticmethod
    def concat(tensors: Sequence[Any]) -> Any:
        return _ops.concat(list(tensors))

    def expand(self) -> Any:
        return _expand(self)


def _take_apart(keyed: KeyedJaggedTensor) -> tuple[dict[str, Any], str]:
    parts = {name: getattr(keyed, name) for name in ("rows", "weights", "inverse_indices")}
    return parts, json.dumps([keyed._keys, keyed._parts.ranks])


def _put_together(parts: Any, static: str) -> Any:
    (rows, weights, inverse), (keys, ranks) = parts, json.loads(static)
    if weights is not None:
        weights = _tensor.JaggedTensor(weights, rows.nested_offsets, rows._levels)
    stride = None
    if ranks is not None:
        ranks = tuple(map(tuple, ranks))
    elif isinstance(rows.offsets, torch.Tensor):
        stride = rows.shape[0] // max(len(keys), 1)
    return KeyedJaggedTensor._put_together(tuple(keys), (rows, weights, inverse, stride, ranks))


_tensor.register_parts(KeyedJaggedTensor, _take_apart, _put_together)
