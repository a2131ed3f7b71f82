"""from_dense: the inverse of T2."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target, jagged_result
from inputs import SPREADS, Array, draw_lengths, generators, offsets_of

COUNT = 65_536
WIDTH = 20


@dataclass(frozen=True)
class Padded:
    dense: Array
    lengths: Array


def _selected(item: Padded) -> Array:
    mask = np.arange(item.dense.shape[1]) < item.lengths[:, None]
    return np.compress(mask.reshape(-1), item.dense.reshape(mask.size, -1), 0)


def _reference(item: Padded) -> Arrays:
    return _flat(item.dense[np.arange(item.dense.shape[1]) < item.lengths[:, None]])


def _ours(item: Padded) -> Call:
    jagged, dense, lengths = peers.jagged(), item.dense, item.lengths
    return lambda: jagged.from_dense(dense, lengths)


def _torch_style(operator: Any, item: Padded) -> Call:
    # These kernels get the offsets and the total for free; jagged derives them in its call.
    dense, offsets = (
        peers.tensor(np.atleast_3d(item.dense)),
        [peers.tensor(offsets_of(item.lengths))],
    )
    total = int(item.lengths.sum())
    return lambda: operator(dense, offsets, total)


def _fbgemm(item: Padded) -> Call:
    return _torch_style(peers.fbgemm().dense_to_jagged.default, item)


def _torch(item: Padded) -> Call:
    return _torch_style(peers.torch().ops.aten._padded_dense_to_jagged_forward.default, item)


def _tensorflow(item: Padded) -> Call:
    tf = peers.tensorflow()
    dense, lengths = tf.constant(item.dense), tf.constant(item.lengths)
    return lambda: tf.RaggedTensor.from_tensor(dense, lengths)


def _flat(values: Any) -> Arrays:
    return (np.asarray(values).reshape(-1),)


def from_dense_case(inputs: list[Padded], work: str, target: Target) -> Case[Padded]:
    candidates: list[Candidate[Padded]] = [
        Candidate(peers.JAGGED, CALL, _ours, lambda x: _flat(jagged_result(x)[0])),
        Candidate(peers.FBGEMM, "dense_to_jagged", _fbgemm, lambda pair: _flat(pair[0])),
        Candidate(peers.TORCH, "_padded_dense_to_jagged_forward", _torch, _flat),
        Candidate(peers.TENSORFLOW, "from_tensor", _tensorflow, lambda x: _flat(x.values)),
        Candidate(peers.NUMPY, "compress", lambda item: lambda: _selected(item), _flat),
    ]
    return Case(work, target, inputs, _reference, candidates)


def from_dense() -> Iterator[Case[Padded]]:
    for spread in SPREADS:
        inputs = [
            Padded(rng.random((COUNT, WIDTH), np.float32), draw_lengths(rng, COUNT, WIDTH, spread))
            for rng in generators(4)
        ]
        work = f"from_dense {COUNT:,} x [0 to {WIDTH}], {spread}"
        yield from_dense_case(inputs, work, Target(speedup=5))
