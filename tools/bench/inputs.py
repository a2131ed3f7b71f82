"""Random inputs, the same in every process."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

UNIFORM = "uniform"
HEAVY = "heavy-tailed"
SPREADS = (UNIFORM, HEAVY)


@dataclass(frozen=True)
class Rows:
    """A jagged tensor as plain arrays."""

    values: Array
    offsets: Array
    lengths: Array

    def split(self) -> list[Array]:
        return np.split(self.values, self.offsets[1:-1])


def generators(count: int) -> list[np.random.Generator]:
    return [np.random.default_rng(seed) for seed in range(count)]


def draw_lengths(rng: np.random.Generator, count: int, longest: int, spread: str) -> Array:
    """Lengths from 0 to `longest`; heavy-tailed ones are Pareto, cut at `longest`."""
    lengths: Array
    if spread == UNIFORM:
        lengths = rng.integers(0, longest + 1, count)
    else:
        lengths = np.minimum(rng.pareto(1.2, count) * longest / 10, longest).astype(np.int64)
    # One full row makes the natural width the same for every input.
    lengths[rng.integers(count)] = longest
    return lengths


def split_total(rng: np.random.Generator, count: int, total: int, spread: str) -> Array:
    """Lengths that add up to `total`; heavy-tailed ones fall as the square of their rank."""
    shares = rng.random(count) if spread == UNIFORM else (rng.permutation(count) + 1.0) ** -2
    return rng.multinomial(total, shares / shares.sum())


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def float_rows(rng: np.random.Generator, lengths: Array, inner: tuple[int, ...] = ()) -> Rows:
    values = rng.random((int(lengths.sum()), *inner), np.float32)
    return Rows(values, offsets_of(lengths), lengths)


def normal_rows(count: int, longest: int) -> list[Rows]:
    """Three batches of float32 rows with uniform lengths."""
    batches = []
    for rng in generators(3):
        lengths = draw_lengths(rng, count, longest, UNIFORM)
        values = rng.standard_normal(lengths.sum(), np.float32)
        batches.append(Rows(values, offsets_of(lengths), lengths))
    return batches


def id_rows(rng: np.random.Generator, lengths: Array) -> Rows:
    return Rows(rng.integers(0, 1 << 62, int(lengths.sum())), offsets_of(lengths), lengths)
