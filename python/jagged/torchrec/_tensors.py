"""Between TorchRec's jagged and keyed tensors and those of `jagged.torch`, with no copy."""

from collections.abc import Iterable
from typing import Any

import torch
import torchrec

from .._core.traced import WEIGHTED
from ..torch import JaggedTensor, KeyedJaggedTensor, from_lengths, from_offsets, from_plain
from ..torch._keyed import make_parts
from ..torch._tensor import register_parts
from ..torch._views import without_window


class WeightedJaggedTensor(JaggedTensor):
    """It carries TorchRec's weights to `to_torchrec`. A reduction must be given them."""

    def __init__(self, rows: JaggedTensor, weights: Any) -> None:
        super().__init__(rows.values, rows.nested_offsets, rows._levels, weights is not None)
        self.weights = weights

    def _map(self, on_values: Any, on_offsets: Any) -> Any:
        weights = None if self.weights is None else on_values(self.weights)
        return WeightedJaggedTensor(super()._map(on_values, on_offsets), weights)

    def with_values(self, values: Any) -> JaggedTensor:
        weights = None if values is self.weights else self.weights
        return WeightedJaggedTensor(super().with_values(values), weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return WeightedJaggedTensor, (self.without_weights(), self.weights)


register_parts(
    WeightedJaggedTensor,
    lambda x: ({n: getattr(x, n) for n in ("values", "nested_offsets", "weights")}, x._levels),
    lambda parts, levels: WeightedJaggedTensor(JaggedTensor(parts[0], parts[1], levels), parts[2]),
)


def _rows_of(x: Any) -> Any:
    offsets, lengths = x.offsets_or_none(), x.lengths_or_none()
    given = lengths if offsets is None else offsets
    # TorchRec makes empty lists of floats, and for no rows even offsets without an entry.
    if given is None or given.shape[0] == 0:
        dtype = torch.int32 if given is None or given.is_floating_point() else given.dtype
        return from_lengths(x.values(), x.values().new_empty(0, dtype=dtype))
    return (from_lengths if offsets is None else from_offsets)(x.values(), given)


def _keyed_of(x: Any, inverse: object) -> Any:
    keys, ranks = tuple(x.keys()), x.stride_per_key_per_rank() or None
    parts = make_parts(keys, _rows_of(x), x.weights_or_none(), ranks, inverse)
    return KeyedJaggedTensor._put_together(keys, parts)


def from_torchrec(x: Any) -> Any:
    """Ours over the same memory. Gradients flow through the values and the weights.

    The weights of a `JaggedTensor` become the result's `weights`.
    """
    if isinstance(x, torchrec.JaggedTensor):
        return WeightedJaggedTensor(_rows_of(x), x.weights_or_none())
    if not isinstance(x, torchrec.KeyedJaggedTensor):
        raise TypeError(
            f"expected TorchRec's JaggedTensor or KeyedJaggedTensor, but got {type(x).__name__}"
        )
    return _keyed_of(x, x.inverse_indices_or_none() if x.keys() else None)


def with_keys(x: Any, wanted: Iterable[Iterable[str]]) -> Any:
    """As `from_torchrec`, but only the keys in the lists `wanted` need inverse indices."""
    inverse = x.inverse_indices_or_none() if isinstance(x, torchrec.KeyedJaggedTensor) else None
    if inverse is None or set(x.keys()) <= set(inverse[0]):
        return from_torchrec(x)
    own = _keyed_of(x, None).permute(list(dict.fromkeys([key for keys in wanted for key in keys])))
    parts = make_parts(own._keys, own.rows, own.weights, own._parts.ranks, inverse)
    return KeyedJaggedTensor._put_together(own._keys, parts)


def to_torchrec(x: Any, weights: Any = None) -> Any:
    """TorchRec's over the same values. `weights`, one for each value, replace any of `x`."""
    x = from_plain(x)
    rows: Any = x.rows if isinstance(x, KeyedJaggedTensor) else x
    if len(getattr(rows, "nested_offsets", ())) != 1:
        raise TypeError("TorchRec takes a keyed tensor, or a jagged one with one jagged axis")
    weights = getattr(x, "weights", None) if weights is None else from_plain(weights)
    if weights is None and rows._marks & WEIGHTED:
        raise ValueError(
            "these items came with weights, which would be lost: pass weights=, "
            "or start from x.without_weights()"
        )
    if weights is not None:
        weights = weights if isinstance(weights, JaggedTensor) else rows.with_values(weights)
        weights = without_window(weights).values
    rows = without_window(rows)
    if not isinstance(x, KeyedJaggedTensor):
        return torchrec.JaggedTensor(rows.values, weights, offsets=rows.offsets)
    ranks, inverse = x.stride_per_key_per_rank, x.inverse_indices
    return torchrec.KeyedJaggedTensor(
        x.keys,
        rows.values,
        weights,
        offsets=rows.offsets,
        stride=x.stride,
        stride_per_key_per_rank=None if ranks is None else torch.tensor(ranks, dtype=torch.int32),
        inverse_indices=None if inverse is None else (x.keys, inverse),
    )


def with_values(feature: Any, values: Any) -> Any:
    """TorchRec's `feature` over other values."""
    return torchrec.JaggedTensor(
        values, feature.weights_or_none(), feature.lengths_or_none(), feature.offsets_or_none()
    )
