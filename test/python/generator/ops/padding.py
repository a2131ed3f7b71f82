"""`pad` and its gradient."""

import numpy as np

from ..elements import NUMBERS, random_element
from ..ragged import dense, fetch, numbered, require, resize
from ..sketch import enum, i64_array
from .gradients import DYNAMIC, scatter_add, upstream_for
from .rectangles import fill_array, random_capacity, random_fill

SOURCES = {
    "constant": lambda at, n: at,
    "edge": lambda at, n: np.clip(at, 0, n - 1),
    "reflect": lambda at, n: n - 1 - abs(n - 1 - at % np.maximum(2 * n - 2, 1)),
    "wrap": lambda at, n: at % n,
    "symmetric": lambda at, n: np.minimum(at % (2 * n), (-1 - at) % (2 * n)),
}


class Amounts:
    def __init__(self, s, x, mode, axis=None, chance_of_crop=0.3):
        self.mode, self.static, self.operands = mode, ([], []), ([], [])
        least = -2 if s.chance(chance_of_crop) else 0
        padded = {axis}
        if axis is None:
            padded = {s.rng.choice([min(1, x.type.rank - 1), s.rng.randrange(x.type.rank)])}
            padded |= {axis for axis in range(x.type.rank) if s.chance(0.2)}
        for axis in range(x.type.rank):
            for static, operands in zip(self.static, self.operands, strict=True):
                amount = (
                    s.rng.choice([least, -(least < 0), -(least < 0), 1, 1, 2, 9])
                    * (axis in padded)
                    * s.chance(0.7)
                )
                static.append(DYNAMIC if amount and s.chance(0.3) else amount)
                if static[-1] == DYNAMIC:
                    operands.append(s.size(least, 3))

    def attributes(self):
        low, high = map(i64_array, self.static)
        return {"static_low": low, "static_high": high, "mode": enum(self.mode, [*SOURCES])}

    def pairs(self, *operands):
        given = map(int, operands)
        low, high = ([next(given) if n == DYNAMIC else n for n in side] for side in self.static)
        return list(zip(low, high, strict=True))

    def apply(self, x, *operands):
        x = numbered(x)
        for axis, (low, high) in enumerate(self.pairs(*operands)):
            if not low and not high:
                continue
            size = x.shape[axis]
            shortest = x.lengths[axis].min(initial=2**40) if size is None else size
            start, end = (0, 0) if self.mode == "constant" else (max(-low, 0), max(-high, 0))
            mirrors = self.mode != "constant" and max(low, high) > 0
            require(shortest >= (start + end + 1 if mirrors else -low - high))

            def find(_, at, n, low=low, start=start, cropped=start + end):
                return start + SOURCES[self.mode](at - low - start, np.maximum(n - cropped, 1))

            new_size = None if size is None else size + low + high
            x = resize(x, axis, x.lengths[axis] + low + high, new_size, find)
        return x


def _random_mode(s):
    return s.rng.choice(["constant"] * 4 + ["edge", *SOURCES])


def _add_pad(s, x, amounts, fill):
    low, high = amounts.operands
    capacity = random_capacity(s, amounts.apply, x, *low, *high) if x.type.depth else None

    def compute(x, low, high, fill, _):
        return fetch(x, amounts.apply(x, *low, *high), fill_array(fill, element))

    element, groups = x.type.element, [x, low, high, fill, capacity]
    return s.op("pad", groups, compute, sized=True, **amounts.attributes())


def pad(s):
    x, mode = s.tensor(), _random_mode(s)
    _add_pad(s, x, Amounts(s, x, mode), random_fill(s, x) if mode == "constant" else None)


def pad_twice(s):
    """The two could be merged, were it not for their amounts."""
    x, mode = s.tensor(), _random_mode(s)
    fill, axis = random_fill(s, x) if mode == "constant" else None, s.rng.randrange(x.type.rank)
    for _ in range(2):
        x = _add_pad(s, x, Amounts(s, x, mode, axis, chance_of_crop=0.5), fill)


def pad_grad(s):
    x = s.tensor()
    amounts = Amounts(s, x, _random_mode(s))
    low, high = amounts.operands
    upstream = upstream_for(s, random_element(s.rng, NUMBERS), amounts.apply, x, *low, *high)

    def compute(upstream, low, high, x):
        if x is None:
            sizes = np.subtract(upstream.shape, np.sum(amounts.pairs(*low, *high), axis=1))
            x = dense(np.zeros(sizes, bool))
        return scatter_add(x, amounts.apply(x, *low, *high), upstream)

    groups = [upstream, low, high, x if x.type.depth else None]
    s.op("pad_grad", groups, compute, sized=True, **amounts.attributes())
