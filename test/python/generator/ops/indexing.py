"""`getitem` and its gradient, with the patterns of `indices`."""

import indices
import numpy as np

from ..cases import as_integers
from ..elements import NUMBERS, default_fill, position_element, random_element
from ..ragged import Ragged, dense, fetch, numbered, places, require, resize
from ..sketch import i64_array
from ..value_types import dense_axis
from . import elementwise
from .gradients import DYNAMIC, scatter_add, upstream_for
from .index_rules import select
from .rectangles import random_capacity, room_for

WORDS = {"...": (..., '"ellipsis"'), "new": (None, '"new"')}
COMMON = [
    "row",
    "row",
    "mask1",
    "mask1",
    "a:b",
    "a:",
    "::k",
    ": a:",
    ": :b",
    ": a:b",
    ": ::k",
    "row a:",
    ": rows",
]


class Index:
    """Items in which a `Value` stands for an operand."""

    def __init__(self, s, x, pattern):
        self.s, self.x, self.operands, self.items = s, x, [], []
        self.kinds = pattern.split()
        self._count, axis = None, 0
        for kind in self.kinds:
            self.items.append(self._item(kind, axis))
            named = sum(map(indices.axis_count, self.kinds))
            axis += x.type.rank - named if kind == "..." else indices.axis_count(kind)

    def _operand(self, value):
        self.operands.append(value)
        return value

    def _number(self, choices):
        s = self.s
        if s.chance(0.6):
            return s.rng.choice(choices)
        if s.chance(0.3):
            return self._operand(s.constant(s.rng.choice(choices)))
        return self._operand(s.number(lambda case: case.rng.choice(choices)))

    def _item(self, kind, axis):
        s, x = self.s, self.x
        if kind in WORDS:
            return WORDS[kind][0]
        if kind == "i":
            return self._number([0, 0, -1, -1, 1, -2])
        if kind == "rows":
            element = position_element(s.rng)

            def bound():
                draw = lambda case, x: case.positions(x.longest(1) + 2, len(x))  # noqa: E731
                return self._operand(s.integers(element, draw, x))

            start = bound() if s.chance(0.7) else None
            return slice(
                start,
                bound() if not start or s.chance(0.5) else None,
                s.rng.choice([None, None, 2, -1]),
            )
        if ":" in kind:
            bounds = [*range(-4, 5), *range(-2, 3), -33, 20, -(2**62), 2**62]
            letters = {"a": bounds, "b": bounds, "k": [-1, -1, 1, 2, -2, 3]}
            return slice(*(self._number(letters[c]) if c in kind else None for c in letters))
        if kind.startswith("mask"):
            axes = range(axis, axis + int(kind[-1]))
            draw = lambda case, x: case.marks([x.longest(own) for own in axes])  # noqa: E731
            self._count = self._operand(s.integers("i1", draw, x))
            return self._count
        if kind.startswith(("keep", "jagged")):
            return self._operand(self._jagged(kind.startswith("keep"), int(kind[-1])))
        return self._operand(self._array(kind, axis))

    def _array(self, kind, axis):
        """Arrays agree in their last size, or have a static 1 there."""
        element = position_element(self.s.rng, self.s.chance(0.8))

        def draw(case, x, earlier=None):
            size = x.lengths[axis].min(initial=x.longest(axis))
            if earlier is None:
                count = case.count(len(x) if axis == 0 else 3) * (size > 0)
            else:
                count = earlier.data.sum() if earlier.data.dtype == bool else earlier.shape[-1]
            shape = {"point": (), "row": (count,), "column": (2, 1), "grid": (2, count)}[kind]
            return case.positions(size, shape, 0 if element[0] == "u" else None)

        value = self.s.integers(element, draw, self.x, *[self._count] * bool(self._count))
        if kind == "column":
            value.type = value.type._replace(axes=(value.type.axes[0], dense_axis(1)))
        elif kind != "point":
            self._count = value
        return value

    def _jagged(self, is_mask, depth):
        s, x = self.s, self.x
        if is_mask and x.type.rank == depth + 1 and x.type.element_kind in ("int", "float"):
            return elementwise.add_map(s, [x, s.scalar(x.type.element)], "less", shared=False)
        element = "i1" if is_mask else position_element(s.rng)

        def draw(case, x):
            n = x.lengths[depth]
            lengths = n if is_mask else case.rng.integers(0, 4, len(n)) * (n > 0)
            rows, _ = places(lengths)
            data = case.marks(len(rows)) if is_mask else case.rng.integers(-n[rows], n[rows])
            shape = (len(x), *[None] * depth)
            return Ragged([*x.lengths[:depth], lengths], shape, as_integers(data, element))

        return s.argument(element, draw, x)

    def attribute(self):
        def text(item):
            if isinstance(item, slice):
                return f"[{', '.join(map(part, (item.start, item.stop, item.step)))}]"
            return next((word for own, word in WORDS.values() if own is item), None) or part(item)

        def part(item):
            return '"none"' if item is None else str(item) if isinstance(item, int) else "unit"

        return f"[{', '.join(map(text, self.items))}]"

    def select(self, x, operands):
        given = dict(zip(self.operands, operands, strict=True))

        def array(item):
            if item in given and given[item].depth:
                return given[item]
            found = given[item].array if item in given else np.array(item)
            return found if found.dtype == bool else found.astype(np.int64)

        def resolve(item):
            if isinstance(item, slice):
                parts = item.start, item.stop, item.step
                return slice(*(part if part is None else array(part)[()] for part in parts))
            return item if item is None or item is ... else array(item)

        return select(numbered(x), [resolve(item) for item in self.items])


def random_index(s, x):
    rng, type = np.random.default_rng(s.rng.getrandbits(32)), x.type
    if s.chance(0.5):
        pattern = s.rng.choice(COMMON + ["keep1", "jagged1"] * bool(type.depth))
        require(len(pattern.split()) <= type.rank)
    elif type.depth:
        pattern = indices.jagged_pattern(rng, type.depth, type.rank)
    else:
        pattern = indices.dense_pattern(rng, type.rank)
    # Their counts would have to agree.
    require(pattern.count("mask") < 2)
    return Index(s, x, pattern)


def _add_getitem(s, x, index, capacity):
    fill = default_fill(x.type.element)[0]

    def compute(x, operands, capacity):
        numbers = index.select(x, operands).settled()
        if capacity is not None and index.kinds == ["mask1"]:
            size = len(x) if x.depth else int(capacity)
            numbers = resize(numbers, 0, size, size, lambda _, at, __: at)
        return fetch(x, numbers, fill)

    groups = [x, index.operands, capacity]
    return s.op("getitem", groups, compute, sized=True, items=index.attribute())


def getitem(s):
    x = s.tensor()
    index, capacity = random_index(s, x), None
    if index.kinds == ["mask1"] and s.chance(0.5):

        def draw(case, x, mask):
            x = index.select(x, [mask]).settled()
            return max(len(x), room_for(x)) + case.between(0, 3)

        capacity = s.number(draw, x, *index.operands)
    elif not any(kind.startswith("mask") for kind in index.kinds):
        capacity = random_capacity(s, lambda x, *own: index.select(x, own), x, *index.operands)
    _add_getitem(s, x, index, capacity)


def getitem_grad(s):
    x = s.tensor()
    index = random_index(s, x)
    if x.type.element_kind in NUMBERS and s.chance(0.4):
        upstream = _add_getitem(s, x, index, capacity=None)
    else:
        element = random_element(s.rng, NUMBERS)
        upstream = upstream_for(
            s, element, lambda x, *own: index.select(x, own), x, *index.operands
        )
    static = [DYNAMIC if axis.size is None else axis.size for axis in x.type.axes]
    sizes = [
        s.number(lambda _, x, axis=axis: x.shape[axis], x)
        for axis, size in enumerate(static)
        if size == DYNAMIC and not x.type.depth
    ]

    def compute(upstream, operands, x, sizes):
        if x is None:
            given = map(int, sizes)
            x = dense(np.zeros([next(given) if size == DYNAMIC else size for size in static], bool))
        return scatter_add(x, index.select(x, operands), upstream)

    s.op(
        "getitem_grad",
        [upstream, index.operands, x if x.type.depth else None, sizes],
        compute,
        sized=True,
        items=index.attribute(),
        static_shape=None if x.type.depth else i64_array(static),
    )
