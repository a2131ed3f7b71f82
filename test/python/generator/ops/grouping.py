"""Ops that join, split and reorder rows."""

import numpy as np

from ..elements import position_element
from ..ragged import (
    Ragged,
    fetch,
    graft,
    have_same_rows,
    like,
    numbered,
    places,
    require,
    starts,
    take_rows,
)
from ..sketch import i64_array
from .rectangles import random_capacity


def join(xs, axis=0):
    first = xs[0]
    shape = []
    for own, sizes in enumerate(zip(*(x.shape for x in xs), strict=True)):
        require(None in sizes or own == axis or len(set(sizes)) == 1)
        shape.append(None if None in sizes else sum(sizes) if own == axis else sizes[0])
    require(all(have_same_rows(first, x, axis) for x in xs))
    lengths = [np.concatenate(level) for level in zip(*(x.lengths for x in xs), strict=True)]
    stacked = Ragged(lengths, tuple(shape), np.concatenate([x.data for x in xs]))
    rows = np.concatenate([places(x.lengths[axis])[0] for x in xs])
    head = [*first.lengths[:axis], sum(x.lengths[axis] for x in xs)]
    picks = np.argsort(rows, kind="stable")
    return fetch(stacked, graft(head, shape[: axis + 1], numbered(stacked), axis + 1, picks))


def _partner(s, x, axis):
    """A tensor that `x` can be joined with."""
    type = x.type
    if s.chance(0.5):
        return s.pick(
            lambda other: (
                other.kind in ("dense", "jagged")
                and (other.rank, other.element) == (type.rank, type.element)
            )
        )
    is_dense = axis <= 1 and s.chance(0.25)

    def draw(case, x):
        lengths, shape = x.lengths[:axis], list(x.shape[:axis])
        for own in range(axis, x.rank):
            count, size = lengths[-1].sum() if lengths else 1, x.shape[own]
            if own == axis or size is None:
                size = None if size is None and not is_dense else case.between(0, 3)
            require(count < 100_000)
            lengths.append(case.rng.integers(0, 4, count) if size is None else np.full(count, size))
            shape.append(size)
        return case.like(Ragged(lengths, tuple(shape), np.zeros(lengths[-1].sum())), type.element)

    return s.argument(type.element, draw, x)


def concat(s):
    x = s.tensor()
    axis = s.rng.choice([0, min(1, x.type.rank - 1), s.rng.randrange(x.type.rank)])
    xs = [x, *(_partner(s, x, axis) for _ in range(s.rng.choice([0, 1, 1, 1, 1, 1, 2])))]
    s.rng.shuffle(xs)
    capacity = random_capacity(s, lambda *xs: join(xs, axis), *xs)
    s.op("concat", [xs, capacity], lambda xs, _: join(xs, axis), sized=True, axis=str(axis))


def regroup(s):
    def compute(x, lengths):
        head = [lengths.lengths[0], lengths.data.astype(np.int64)]
        return Ragged([*head, *x.lengths[1:]], (len(lengths), None, *x.shape[1:]), x.data)

    x = s.tensor()
    draw = lambda case, x: case.partition(len(x), case.count(len(x)))  # noqa: E731
    s.op("regroup", [x, s.integers(position_element(s.rng, False), draw, x)], compute)


def flatten(s):
    def compute(x):
        return Ragged([np.array([x.count(2)]), *x.lengths[2:]], (x.count(2), *x.shape[2:]), x.data)

    s.op("flatten", [s.jagged()], compute)


def positions(s):
    s.op("positions", [s.jagged()], lambda x: like(x, places(x.lengths[x.depth])[1]))


def group_sizes(s, x, count, are_equal=False):
    """Operands that cut the rows of `x` into so many groups."""

    def draw(case, x):
        require(not are_equal or len(x) % count == 0)
        return np.full(count, len(x) // count) if are_equal else case.partition(len(x), count)

    sizes = s.integers("i64", draw, x)
    return [s.number(lambda _, sizes, at=at: sizes.data[at], sizes) for at in range(count)]


def draw_samples(case, sizes, is_matrix, is_signed):
    count = case.count(max(sizes)) * (min(sizes) > 0)
    if is_matrix:
        return np.array([case.positions(size, count, 0) for size in sizes])
    return case.positions(min(sizes), count, None if is_signed else 0)


def select_keys(s):
    x, count, is_interleaved = s.tensor(), s.rng.randint(1, 3), s.chance(0.35)
    order = [s.rng.randrange(count) for _ in range(s.rng.randint(1, 4))]
    rank = s.rng.choice([0, 0, 1, 2])
    sizes = group_sizes(s, x, count, are_equal=is_interleaved and not rank)

    def draw(case, *sizes):
        return draw_samples(case, [int(sizes[group]) for group in order], rank == 2, True)

    def compute(x, sizes, samples):
        sizes = np.array([*map(int, sizes)])
        lists = []
        for at, group in enumerate(order):
            rows = starts(sizes)[group] + np.arange(sizes[group])
            lists.append(rows if samples is None else rows[samples.array[at if rank == 2 else ...]])
        return take_rows(x, np.stack(lists, 1).ravel() if is_interleaved else np.concatenate(lists))

    samples = s.integers(position_element(s.rng), draw, *sizes) if rank else None
    attributes = {"order": i64_array(order), "interleaved": "unit" * is_interleaved}
    s.op("select_keys", [x, sizes, samples], compute, sized=True, **attributes)
