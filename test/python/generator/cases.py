"""The inputs of a program. Each has a size, and draws an argument when an op asks for one."""

import math

import numpy as np

from .elements import ELEMENTS, random_elements
from .ragged import MOST_ITEMS, Ragged, dense, require

# The least and the most rows, and the longest row. A CPU task has up to 32,768 elements.
SIZES = {
    "no rows": (0, 0, 3),
    "tiny": (1, 2, 2),
    "empty rows": (1, 5, 0),
    "small": (2, 7, 5),
    "full rows": (2, 7, 6),
    "vector tails": (8, 70, 70),
    "several blocks": (130, 1100, 4),
    "many rows": (9_000, 70_000, 3),
    "huge row": (1, 3, 90_000),
}


class Case:
    def __init__(self, seed, size):
        self.rng, self.size = np.random.default_rng(seed), size
        self.has_any_bits = size in ("tiny", "small", "vector tails") and self.rng.random() < 0.3
        self.values = {}

    def between(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def _lengths(self, axis, count, longest):
        least = axis.least
        most = int(max(least, min(axis.most, longest)))
        if self.size == "full rows":
            least = min(max(least, 2), most)
        lengths = self.rng.integers(least, most + 1, count)
        if self.size == "huge row" and count:
            lengths[self.rng.random(count) < 0.5] = least
            lengths[self.rng.integers(count)] = self.between((least + most) // 2, most)
        if axis.is_uniform or self.rng.random() < 0.1:
            lengths[:] = lengths[:1]
        return lengths

    def tensor(self, type):
        fewest, most, longest = SIZES[self.size]
        inner = [
            self.rng.choice([0, 1, 2, 2, 3, 3, 4, 9, 19]) if axis.size is None else axis.size
            for axis in type.axes[type.depth + 1 :]
        ]
        cells = max(math.prod(inner), 1)
        shrink = cells * math.prod(max(axis.least, 1) for axis in type.axes[1 : type.depth + 1])
        if self.size == "many rows" or (self.size == "huge row" and not type.depth):
            rows = self.between(*SIZES["many rows"][:2]) // shrink
        else:
            rows = self.between(fewest, most)
        shape = (rows if type.axes[0].size is None else type.axes[0].size, *[None] * type.depth)
        lengths, long_axis = [np.array(shape[:1])], self.between(1, max(type.depth, 1))
        for at in range(1, type.depth + 1):
            most = max(longest // cells, min(longest, 9)) if at == long_axis else min(longest, 3)
            lengths.append(self._lengths(type.axes[at], lengths[-1].sum(), most))
            require(lengths[-1].sum() * cells <= MOST_ITEMS)
        for size in inner:
            lengths.append(np.full(lengths[-1].sum(), size))
        data = random_elements(self, type.element, int(lengths[-1].sum()))
        return Ragged(lengths, (*shape, *map(int, inner)), data)

    def like(self, x, element):
        return x.holding(random_elements(self, element, len(x.data)))

    def array(self, element, shape):
        require(math.prod(shape) <= MOST_ITEMS)
        return dense(random_elements(self, element, math.prod(shape)).reshape(shape))

    def count(self, rows):
        """How many of so many rows to pick."""
        return self.between(0, 5) if rows < 8 else self.between(rows // 2, rows + rows // 4)

    def positions(self, size, shape, least=None):
        size = max(size, 1)
        return self.rng.integers(-size if least is None else least, size, shape)

    def marks(self, shape):
        return self.rng.random(shape) < self.rng.choice([0, 0.1, 0.5, 0.5, 0.5, 0.9, 1])

    def partition(self, total, parts):
        require(parts or not total)
        cuts = np.sort(self.rng.integers(0, total + 1, max(parts - 1, 0)))
        return np.diff([0, *cuts, total])[:parts]


def as_integers(numbers, element):
    converted = np.asarray(numbers).astype(ELEMENTS[element].dtype)
    require(np.array_equal(converted, numbers))
    return converted
