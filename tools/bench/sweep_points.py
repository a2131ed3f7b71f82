"""The sizes of the sweep. A series of row counts, and one middling tensor varied in turn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from inputs import HEAVY, UNIFORM, Array, Rows, generators, offsets_of

GIANT = "one giant row"
MOSTLY_EMPTY = "mostly empty"
CELLS = 2_000_000


@dataclass(frozen=True)
class Point:
    rows: int = CELLS // 10
    mean: float = 10
    inner: tuple[int, ...] = ()
    dtype: str = "float32"
    spread: str = UNIFORM
    is_aligned: bool = True
    is_fortran: bool = False

    def __str__(self) -> str:
        sizes = "".join(f" x {size}" for size in self.inner)
        notes = [self.dtype, self.spread, *([] if self.is_aligned else ["unaligned"])]
        notes += ["Fortran order"] * self.is_fortran
        return f"{self.rows:,} x [mean {self.mean:g}]{sizes}, {', '.join(notes)}"

    @property
    def width(self) -> int:
        """What holds every row, if their lengths are uniform."""
        return max(1, int(2 * self.mean))

    @property
    def tenth(self) -> "Point":
        return replace(self, rows=self.rows // 10)

    def generators(self) -> list[np.random.Generator]:
        """Enough inputs that a branch predictor cannot learn their rows."""
        return generators(min(max(20_000 // self.rows, 3), 64) if self.mean < 1000 else 3)

    def draw_values(self, rng: np.random.Generator, count: int) -> Array:
        """Small whole numbers, whose sums do not depend on their order."""
        skipped = 0 if self.is_aligned else 1
        cells = rng.integers(0, 4, skipped + count * int(np.prod(self.inner)), np.int8)
        return cells.astype(self.dtype)[skipped:].reshape(count, *self.inner)

    def draw_rows(self, rng: np.random.Generator) -> Rows:
        lengths = self._draw_lengths(rng)
        return Rows(self.draw_values(rng, int(lengths.sum())), offsets_of(lengths), lengths)

    def _draw_lengths(self, rng: np.random.Generator) -> Array:
        if self.spread == UNIFORM:
            lengths = rng.integers(0, self.width + 1, self.rows)
            if self.mean < 1:
                lengths *= rng.random(self.rows) < 2 * self.mean
            lengths[0] = self.width
            return lengths
        shares = {
            HEAVY: rng.pareto(1.2, self.rows),
            GIANT: np.where(np.arange(self.rows) == self.rows // 2, 9.0 * self.rows, 1),
            MOSTLY_EMPTY: rng.random(self.rows) < 0.02,
        }[self.spread]
        return rng.multinomial(int(self.rows * self.mean), shares / shares.sum())


def points() -> Iterator[Point]:
    yield from (Point(10**power, mean=2) for power in range(8))
    yield from (Point(int(CELLS / max(mean, 1)), mean) for mean in (0.1, 1, 10, 100, 1e3, 1e5))
    yield from (Point(CELLS // 10 // size, inner=(size,)) for size in (1, 3, 17, 64, 512))
    yield from (Point(dtype=dtype) for dtype in ("int8", "float16", "float64", "complex128"))
    yield from (Point(spread=spread) for spread in (HEAVY, GIANT, MOSTLY_EMPTY))
    yield Point(is_aligned=False)
    yield from (Point(is_fortran=True), Point(2000, 1000, is_fortran=True))
    # Ten times the usual size, in each dimension.
    yield from (Point(CELLS), Point(mean=100), Point(inner=(10,)))
    # Rows of some dozen cache lines, in a result that outgrows the caches.
    yield Point(CELLS // 100, 400)
