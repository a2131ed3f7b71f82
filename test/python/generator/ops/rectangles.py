"""Ops between jagged tensors and rectangles."""

import numpy as np

from ..elements import default_fill, position_element, random_element
from ..ragged import BLANK, MOST_ITEMS, dense, fetch, graft, numbered, require, resize, starts
from ..sketch import enum, i64_array
from ..value_types import dense_axis
from . import layouts

SIDES, KEEPS = ["right", "left"], ["first", "last"]


def random_fill(s, x, may_be_tensor=False):
    element, inner = x.type.element, x.type.rank - x.type.depth - 1
    if may_be_tensor and s.chance(0.3 if inner else 0.05):
        ones = [s.chance(0.25) for _ in range(s.rng.randint(0, inner))]

        def draw(case, x):
            sizes = x.inner[inner - len(ones) :]
            return case.array(
                element, [1 if one else n for one, n in zip(ones, sizes, strict=True)]
            )

        axes = tuple(dense_axis(1 if one else None) for one in ones)
        return s.argument(element, draw, x, type=x.type._replace(kind="dense", axes=axes, depth=0))
    return s.scalar(element) if s.chance(0.5) else None


def fill_array(fill, element):
    return default_fill(element)[0] if fill is None else fill.array


def room_for(x):
    return max((x.count(axis + 2) for axis in range(x.depth)), default=0)


def random_capacity(s, compute, *operands):
    """Sometimes, room for what `compute(*operands)` gives."""

    def draw(case, *values):
        x = compute(*values).settled()
        require(x.depth)
        return room_for(x) + case.between(0, 3)

    return s.number(draw, *operands) if s.chance(0.12) else None


def _shift(length, size, side, keep):
    """How far an item of a row lies before its cell."""
    return (side == "left") * np.maximum(size - length, 0) - (keep == "last") * np.maximum(
        length - size, 0
    )


def _lay_out(x, sizes, side, keep):
    cells = numbered(x)
    for axis, size in enumerate(sizes):
        how = (side, keep) if x.shape[axis] is None else (SIDES[0], KEEPS[0])
        cells = resize(cells, axis, size, size, lambda _, at, n: at - _shift(n, size, *how))  # noqa: B023
    return cells


def _placement(s):
    return s.rng.choice(SIDES), s.rng.choice(KEEPS)


def _width(s):
    return s.size(0, s.rng.choice([3, 6, 6, 40]))


def add_to_dense(s, x, side, keep, chance_of_size=0.6):
    fill, element = random_fill(s, x, may_be_tensor=True), x.type.element
    operands, static, rarity = {}, {}, s.rng.choice([0.1, 0.1, 1])
    for axis in range(x.type.depth + 1 if fill and fill.type.rank else x.type.rank):
        if not s.chance(chance_of_size * (1 if 0 < axis <= x.type.depth else rarity)):
            continue
        if s.chance(0.4):
            bound = min(x.type.axes[axis].most, 40) + s.rng.choice([-1, 0, 1])
            static[axis] = max(s.rng.choice([0, 1, 2, 3, 4, 8, 19, bound, bound, bound]), 0)
        elif 0 < axis <= x.type.depth and s.chance(0.2):
            other = s.pick(lambda type: type.depth)
            operands[axis] = layouts.add_max_length(s, other, min(axis, other.type.depth))
        else:
            operands[axis] = _width(s)

    def compute(x, fill, given):
        asked = static | dict(zip(operands, map(int, given), strict=True))
        sizes = [asked.get(axis, x.longest(axis)) for axis in range(x.rank)]
        return fetch(x, _lay_out(x, sizes, side, keep), fill_array(fill, element))

    def retype(type):
        axes = [dense_axis(static[at]) if at in static else a for at, a in enumerate(type.axes)]
        return type._replace(axes=tuple(axes))

    return s.op(
        "to_dense",
        [x, fill, [*operands.values()]],
        compute,
        sized=True,
        retype=retype,
        size_axes=i64_array([*operands]),
        pad_side=enum(side, SIDES),
        keep=enum(keep, KEEPS),
        **{"jagged.may_share": "unit" * s.chance(0.3)},
    )


def to_dense(s):
    add_to_dense(s, s.jagged(), *_placement(s))


def _add_from_dense(s, rectangle, layout, side, keep):
    def compute(x, layout, _):
        require(len(x) == len(layout))
        items = numbered(x)
        for axis in range(1, layout.rank):
            lengths = layout.lengths[axis]

            def source(rows, at, size, lengths=lengths):
                return at + _shift(lengths[rows], size, side, keep)

            items = resize(items, axis, lengths, None, source)
        return fetch(x, items, default_fill(rectangle.type.element)[0])

    def draw_capacity(case, layout):
        require(layout.offsets)
        return int(layout.offsets[-1][-1]) + case.between(0, 3)

    capacity = s.number(draw_capacity, layout) if s.chance(0.15) else None
    attributes = {"pad_side": enum(side, SIDES), "keep": enum(keep, KEEPS)}
    s.op("from_dense", [rectangle, layout, capacity], compute, **attributes)


def from_dense(s):
    layout, element = s.pick(lambda type: type.kind == "layout"), random_element(s.rng)
    inner = s.rng.choice([(), (), (1,), (4,)])

    def draw(case, layout):
        widths = [case.between(0, layout.longest(axis) + 2) for axis in range(1, layout.rank)]
        return case.array(element, (len(layout), *widths, *inner))

    _add_from_dense(s, s.argument(element, draw, layout), layout, *_placement(s))


def from_computed_dense(s):
    x = s.pick(lambda type: type.kind == "dense" and type.rank >= 2)
    lengths = s.integers(
        position_element(s.rng), lambda case, x: case.rng.integers(0, x.shape[1] + 3, len(x)), x
    )
    layout = s.op("from_lengths", [[lengths]], layouts.layout_of_lengths)
    _add_from_dense(s, x, layout, *_placement(s))


def round_trip(s):
    x, placement = s.jagged(), _placement(s)
    rectangle = add_to_dense(s, x, *placement, chance_of_size=0.25)
    placement = placement if s.chance(0.2) else _placement(s)
    _add_from_dense(s, rectangle, layouts.add_layout(s, x), *placement)


def mask(s):
    side = s.rng.choice(SIDES)

    def compute(x, width):
        require(len(x) * int(width) < MOST_ITEMS)
        cells, lengths = np.arange(int(width)), x.lengths[1][:, None]
        return dense((cells[::-1] if side == "left" else cells) < lengths)

    s.op("mask", [s.jagged(), _width(s)], compute, pad_side=enum(side, SIDES))


def _attention_mask(s, draw, x):
    return s.integers(s.rng.choice(["i1", "i1", "i64", "ui8"]), draw, x)


def unpad(s):
    def compute(x, mask, _=None):
        marks = mask.array != 0
        lengths, shape = [x.lengths[0], marks.sum(1)], (len(x), None)
        return fetch(x, graft(lengths, shape, numbered(x), 2, np.flatnonzero(marks)))

    x = s.pick(lambda type: type.kind == "dense" and type.rank >= 2)
    mask = _attention_mask(s, lambda case, x: case.marks(x.shape[:2]), x)
    capacity = random_capacity(s, compute, x, mask)
    s.op("unpad", [x, mask, capacity], compute, narrow="unit" * s.chance(0.5))


def repad(s):
    def draw(case, x):
        width = x.longest(1) + case.between(0, 3)
        require(len(x) * width < MOST_ITEMS)
        return case.rng.permuted(np.arange(width) < x.lengths[1][:, None], axis=1)

    def compute(x, mask, fill):
        marks = mask.array != 0
        items = np.where(marks, starts(x.lengths[1])[:, None] + marks.cumsum(1) - 1, BLANK)
        cells = graft(mask.lengths, mask.shape, numbered(x), 2, items.reshape(-1))
        return fetch(x, cells, fill_array(fill, element))

    x = s.pick(lambda type: type.kind == "jagged" and type.depth == 1)
    element = x.type.element
    s.op("repad", [x, _attention_mask(s, draw, x), random_fill(s, x, True)], compute)
