"""Ops that build, take apart and describe jagged tensors."""

import dataclasses

import numpy as np

from .. import storage, value_types
from ..elements import ELEMENTS, position_element, random_element
from ..ragged import dense, like, number, places, require
from ..value_types import INDEX
from . import elementwise


def _rows(s):
    return s.pick(lambda type: type.depth)


def _offsets_of(lengths):
    return np.append(0, np.cumsum(lengths.data, dtype=np.int64))


def layout_of_lengths(lists):
    return storage.from_storage([_offsets_of(lengths) for lengths in lists])


def _layout_of(x):
    return dataclasses.replace(like(x, np.zeros(len(x.array), bool)), offsets=x.offsets)


def _lists(s, draw):
    """An argument for each level of some layout."""
    depth = s.rng.choice([1, 1, 1, 2])
    type = value_types.random_type(s.rng, "i1", depth)
    type = type._replace(axes=type.axes[: depth + 1])
    model = s.argument("i1", lambda case: case.tensor(type), type=type)
    return model, [
        s.integers(position_element(s.rng, False), lambda _, x, at=at: draw(x, at), model)
        for at in range(depth)
    ]


def _constant_lengths(s):
    lengths = [s.rng.randint(0, 4) for _ in range(s.rng.randint(1, 5))]
    return lengths[:1] * len(lengths) if s.chance(0.5) else lengths


def from_offsets(s):
    if s.chance(0.35):
        offsets = np.cumsum([s.rng.choice([0, 0, 1]), *_constant_lengths(s)])
        lists = [s.constant(offsets, s.rng.choice(["i64", "i32"]))]
    else:
        _, lists = _lists(s, lambda x, level: x.offsets[level])
    s.op("from_offsets", [lists], lambda lists: storage.from_storage([x.data for x in lists]))


def from_lengths(s):
    if s.chance(0.3):
        lists = [s.constant(_constant_lengths(s), s.rng.choice(["i64", "i32"]))]
    else:
        _, lists = _lists(s, lambda x, level: np.diff(x.offsets[level]))
    s.op("from_lengths", [lists], layout_of_lengths)


def from_row_ids(s):
    def compute(lists, counts):
        pairs = zip(lists, counts, strict=True)
        return layout_of_lengths(
            [dense(np.bincount(ids.data.astype(int), minlength=int(n))) for ids, n in pairs]
        )

    model, lists = _lists(s, lambda x, level: places(x.lengths[level + 1])[0])
    counts = [s.number(lambda _, x, at=at: x.count(at + 1), model) for at in range(len(lists))]
    s.op("from_row_ids", [lists, counts], compute, sized=True)


def _pack(values, layout):
    return storage.from_storage(layout.offsets, values.array)


def pack(s):
    layout = s.pick(lambda type: type.kind == "layout")
    element, inner = random_element(s.rng), s.rng.choice([(), (), (3,)])
    # A layout that has forgotten that it is uniform still has to cover its values.
    is_exact = not layout.step.name.startswith("jagged.from_") or s.chance(0.5)

    def draw(case, layout):
        require(layout.offsets)
        spare = 0 if is_exact else case.between(0, 2)
        return case.array(element, (int(layout.offsets[-1][-1]) + spare, *inner))

    s.op("pack", [s.argument(element, draw, layout), layout], _pack)


def pack_dense(s):
    values = s.pick(lambda type: type.kind == "dense" and type.rank)
    lengths = s.integers(
        position_element(s.rng, False),
        lambda case, x: case.partition(len(x), case.count(len(x)) + 1),
        values,
    )
    s.op("pack", [values, s.op("from_lengths", [[lengths]], layout_of_lengths)], _pack)


def repack(s):
    """Whatever lies outside the window goes through the ops in between."""
    x = s.jagged()
    values = s.op("values", [x], lambda x: dense(x.array), shared=False)
    values.is_opaque = True
    if x.type.element_kind != "opaque" and s.chance(0.5):
        values = elementwise.add_map(s, [values], shared=False)
        values.is_opaque = True
    layout = s.op("layout", [x], _layout_of, shared=False)
    layout.is_opaque = True
    s.op("pack", [values, layout], lambda values, layout: like(layout, values.array))


def _stored(s, x):
    """`x`, compacted unless the dialect says how it is stored."""
    if x.type.kind == "jagged" and s.values(x)[0].values is None:
        return s.op("compact", [x], storage.compact)
    return x


def compact(s):
    s.op("compact", [s.jagged()], storage.compact)
    # Only its storage shows what the op did.
    if s.chance(0.7):
        s.rng.choice([values, offsets])(s)


def values(s):
    s.op("values", [_stored(s, s.jagged())], lambda x: dense(x.values))


def add_layout(s, x):
    return s.op("layout", [x], _layout_of)


def layout(s):
    add_layout(s, s.jagged())


def offsets(s):
    x = _stored(s, _rows(s))
    axis, dtype = s.rng.randint(1, x.type.depth), ELEMENTS[x.type.offsets].dtype

    def compute(x):
        require(x.offsets)
        return dense(x.offsets[axis - 1].astype(dtype))

    s.op("offsets", [x], compute, axis=str(axis))


def lengths(s):
    x = _rows(s)
    dtype = ELEMENTS[x.type.offsets].dtype
    s.op("lengths", [x], lambda x: dense(x.lengths[1].astype(dtype)))


def row_count(s):
    x = _rows(s)
    text = f"jagged.row_count $0 : ({x.type}) -> index"
    s.written("jagged.row_count", text, [x], lambda x: number(len(x)), INDEX)


def add_max_length(s, x, axis):
    text = f"jagged.max_length $0 axis {axis} : ({x.type}) -> index"
    return s.written("jagged.max_length", text, [x], lambda x: number(x.longest(axis)), INDEX)


def max_length(s):
    x = _rows(s)
    add_max_length(s, x, s.rng.randint(1, x.type.depth))


def assume(s):
    x = s.jagged()
    if s.chance(0.5):
        # Facts that hold on some inputs only are the stronger ones.
        uniform = [case for case in s.cases if len(set(case.values[x].lengths[1][:99])) < 2]
        s.cases = uniform if len(uniform) > 3 else s.cases
    found = value_types.strongest(s.values(x), x.type.element).weakened(s.rng, 0.3)
    axes = list(x.type.axes)
    for at, (old, new) in enumerate(zip(axes[: x.type.depth + 1], found.axes, strict=False)):
        least, most = max(old.least, new.least), min(old.most, new.most)
        require(least <= most)
        axes[at] = value_types.Axis(least, most, old.is_uniform or new.is_uniform or least == most)
    type = x.type._replace(axes=tuple(axes))

    def compute(x):
        require(type.admits(x))
        return x.holding(x.data)

    s.written("jagged.assume", f"jagged.assume $0 : {x.type} to {type}", [x], compute, type)


def add_cast(s, x, type, shared=True):
    name = "jagged.cast" if type.depth else "tensor.cast"
    return s.written(name, f"{name} $0 : {x.type} to {type}", [x], lambda x: x, type, shared)


def cast(s):
    x = s.pick(lambda type: type.rank)
    add_cast(s, x, x.type.weakened(s.rng, 0.7))
