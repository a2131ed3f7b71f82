"""The types of values: their text, what they promise, and random ones."""

import math
import re
from typing import NamedTuple

from .elements import ELEMENTS


class Axis(NamedTuple):
    least: int = 0
    most: float = math.inf
    is_uniform: bool = False

    @property
    def size(self):
        return self.least if self.least == self.most else None

    def bracket(self):
        bounds = f"{self.least} to {'?' if self.most == math.inf else self.most}"
        words = ["uniform"] * self.is_uniform + [bounds] * (bounds != "0 to ?")
        return f"[{(' '.join(words) or '?') if self.size is None else self.size}]"

    def admits(self, lengths):
        least, most = (lengths.min(), lengths.max()) if len(lengths) else (math.inf, 0)
        return self.least <= least and most <= self.most and not (self.is_uniform and least < most)


def dense_axis(size=None):
    return Axis(is_uniform=True) if size is None else Axis(size, size, True)


class Type(NamedTuple):
    # "scalar", "dense", "jagged", "layout" or "keyed". The element of the last is all its text.
    kind: str
    element: str
    axes: tuple = ()
    depth: int = 0
    offsets: str = "i64"

    @property
    def rank(self):
        return len(self.axes)

    @property
    def element_kind(self):
        return ELEMENTS[self.element].kind

    def __str__(self):
        parts = [
            axis.bracket() if 0 < at <= self.depth else "?" if axis.size is None else str(axis.size)
            for at, axis in enumerate(self.axes)
        ]
        body = "x".join(parts + [self.element] * (self.kind != "layout"))
        body += ", i32" * (self.depth > 0 and self.offsets == "i32")
        names = {"dense": "tensor", "jagged": "!jagged.tensor", "layout": "!jagged.layout"}
        return f"{names[self.kind]}<{body}>" if self.kind in names else body

    def admits(self, x):
        if self.kind == "keyed":
            return True
        return (self.rank, self.depth) == (x.rank, x.depth) and all(
            axis.admits(lengths) if size is None else axis.size in (None, size)
            for axis, size, lengths in zip(self.axes, x.shape, x.lengths, strict=True)
        )

    def weakened(self, rng, chance=0.5):
        def weaken(at, axis):
            if rng.random() >= chance:
                return axis
            if not 0 < at <= self.depth:
                return dense_axis()
            wider = Axis(max(axis.least - 1, 0), axis.most + 1)
            return rng.choice([Axis(), Axis(), wider, Axis(is_uniform=axis.is_uniform)])

        return self._replace(axes=tuple(weaken(*entry) for entry in enumerate(self.axes)))


INDEX = Type("scalar", "index")


def _parse_axis(text):
    if not text.startswith("[") or text[1:-1].isdigit():
        return dense_axis(None if text == "?" else int(text.strip("[]")))
    least, most = re.findall(r"(\d+) to (\d+|\?)", text + " 0 to ?")[0]
    return Axis(int(least), math.inf if most == "?" else int(most), "uniform" in text)


def parse(text):
    found = re.fullmatch(r"(tensor|!jagged.tensor|!jagged.layout)<(.*?)(, i32)?>", text)
    if not found:
        return Type("keyed" if text.startswith("!jagged.keyed") else "scalar", text)
    kind = {"tensor": "dense", "!jagged.tensor": "jagged", "!jagged.layout": "layout"}[found[1]]
    sizes, element = re.fullmatch(r"((?:(?:\d+|\?|\[.*?\])(?:x|$))*)(.*)", found[2]).groups()
    axes = tuple(_parse_axis(size) for size in sizes.split("x") if size)
    return Type(kind, element or "i1", axes, sizes.count("["), "i32" if found[3] else "i64")


def strongest(tensors, element, offsets="i64"):
    """The type that says all that holds of each of the tensors."""

    def axis_of(at):
        if tensors[0].shape[at] is not None:
            sizes = {x.shape[at] for x in tensors}
            return dense_axis(sizes.pop() if len(sizes) == 1 else None)
        bounds = [(x.lengths[at].min(), x.lengths[at].max()) for x in tensors if x.count(at)]
        least, most = zip(*bounds or [(0, 2)], strict=True)
        return Axis(int(min(least)), int(max(most)), least == most)

    depth, rank = tensors[0].depth, tensors[0].rank
    axes = tuple(map(axis_of, range(rank)))
    return Type("jagged" if depth else "dense", element, axes, depth, offsets)


def random_type(rng, element, depth):
    def jagged_axis():
        least = rng.choice([0, 1, 1, 2])
        bounded = Axis(least, least + rng.choice([1, 2, 3, 7, 40, math.inf]))
        fixed = dense_axis(rng.choice([0, 1, 1, 1, 2, 3, 4, 17]))
        uniform = rng.choice([dense_axis(), bounded._replace(is_uniform=True)])
        return rng.choice([*[Axis()] * 4, bounded, bounded, fixed, uniform])

    def inner_axis():
        return dense_axis(rng.choice([None, None, None, 1, 2, 3, 4, 8, rng.choice([0, 5, 16, 33])]))

    rows = dense_axis(rng.choice([0, 1, 2, 3, 4, 5, 9]) if rng.random() < 0.15 else None)
    inner = rng.choice([0, 0, 0, 0, 0, 1, 1, 2] if depth else [0, 1, 1, 1, 2])
    axes = rows, *(jagged_axis() for _ in range(depth)), *(inner_axis() for _ in range(inner))
    return Type("jagged" if depth else "dense", element, axes, depth, rng.choice(["i64", "i32"]))
