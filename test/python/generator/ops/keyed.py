"""Ops on keyed tensors. The reference keeps the parts of each key apart, in a tuple of `Key`."""

import json
from typing import NamedTuple

import numpy as np

from ..elements import ELEMENTS, NUMBERS, position_element, random_element
from ..ragged import Ragged, dense, like, number, require, take_rows
from ..sketch import enum, i64_array
from ..value_types import parse, random_type
from . import pooling
from .grouping import draw_samples, group_sizes, join
from .tables import Tables


class Key(NamedTuple):
    name: str
    rows: Ragged
    weights: Ragged | None
    rank_strides: np.ndarray | None
    inverse: np.ndarray | None

    def take(self, rows):
        weights = None if self.weights is None else take_rows(self.weights, rows)
        return self._replace(rows=take_rows(self.rows, rows), weights=weights)

    def expanded(self):
        key = self if self.inverse is None else self.take(self.inverse)
        return key._replace(rank_strides=None, inverse=None)


def _keyed(s, has_samples=False):
    """A keyed value, and its keys on some input."""

    def fits(type):
        is_open = "variable" in type.element and "inverse" not in type.element
        return type.kind == "keyed" and not (has_samples and is_open)

    k = s.pick(fits)
    return k, s.values(k)[0]


def _rows_type(k):
    text = k.type.element[k.type.element.index("!jagged.tensor") : -1]
    for part in ("weights", "variable", "rank_strides", "inverse"):
        text = text.partition(f", {part} =")[0]
    return parse(text)


def _all_ids(keys):
    return np.concatenate([key.rows.data for key in keys]).astype(np.int64)


def pack(s):
    x = s.pick(lambda type: type.kind == "jagged" and type.depth == 1)
    if len(s.pool) == 1 and s.chance(0.4):
        type = random_type(s.rng, position_element(s.rng, False), 1)
        type = type._replace(axes=type.axes[:2])
        x = s.argument(type.element, lambda case: case.tensor(type), type=type)
    names, is_variable = s.rng.choices("abcd", k=s.rng.randint(1, 3)), s.chance(0.5)
    if not is_variable and len(names) > 1:

        def draw(_, x):
            return take_rows(x, np.arange(len(x) // len(names) * len(names)))

        x = s.argument(x.type.element, draw, x)
    strides = group_sizes(s, x, len(names), are_equal=not is_variable)
    weights = rank_strides = inverse = None
    if s.chance(0.35):
        element = x.type.element if s.chance(0.6) else random_element(s.rng, ["float"])
        weights = pooling.item_weights(s, x, element, x.type.offsets)
    if is_variable and s.chance(0.3):
        rank_strides = s.integers(
            position_element(s.rng),
            lambda case, *own: [case.partition(int(n), 2) for n in own],
            *strides,
        )
    if s.chance(0.7 if is_variable else 0.1):
        inverse = s.integers(
            position_element(s.rng),
            lambda case, *own: draw_samples(case, [*map(int, own)], True, False),
            *strides,
        )

    def compute(x, strides, weights, *matrices):
        ends = np.cumsum(np.broadcast_to([*map(int, strides)], len(names)))
        return tuple(
            Key(name, x, weights, *(None if m is None else m.array[at] for m in matrices)).take(
                rows
            )
            for at, (name, rows) in enumerate(
                zip(names, np.split(np.arange(len(x)), ends[:-1]), strict=True)
            )
        )

    groups = [x, strides if is_variable else strides[:1], weights, rank_strides, inverse]
    s.op(
        "keyed_pack",
        groups,
        compute,
        sized=True,
        keys=json.dumps(names),
        variable="unit" * is_variable,
    )


def unpack(s, k=None):
    k = k or _keyed(s)[0]

    def compute(keys):
        _, rows, weights, *matrices = zip(*keys, strict=True)
        return [
            join(rows),
            *(number(len(own)) for own in (rows if "variable" in k.type.element else rows[:1])),
            *([] if weights[0] is None else [join(weights)]),
            *(dense(np.stack(matrix)) for matrix in matrices if matrix[0] is not None),
        ]

    s.op("keyed_unpack", [k], compute)


def lookup(s):
    k, keys = _keyed(s)
    name = s.rng.choice(keys).name
    s.op(
        "keyed_lookup",
        [k],
        lambda keys: {key.name: key.rows for key in keys}[name],
        key=f'"{name}"',
    )


def permute(s):
    k, keys = _keyed(s)
    order = s.rng.choices(range(len(keys)), k=s.rng.randint(1, 4))
    s.op("keyed_permute", [k], lambda keys: tuple(keys[at] for at in order), order=i64_array(order))


def slice_(s):
    k, keys = _keyed(s)
    begin, end = sorted(s.rng.sample(range(len(keys) + 1), 2))
    s.op("keyed_slice", [k], lambda keys: keys[begin:end], begin=str(begin), end=str(end))


def concat(s):
    k, _ = _keyed(s)
    rest = k.type.element.partition("]")[2]
    other = s.rng.choice([y for y in s.pool if y.type.element.partition("]")[2] == rest])

    def compute(operands):
        keys = sum(operands, ())
        require("variable" in rest or len({len(key.rows) for key in keys}) == 1)
        require(len({(np.size(key.inverse), key.rows.inner) for key in keys}) == 1)
        return keys

    s.op("keyed_concat", [[k, other]], compute)


def select(s):
    def draw(case, keys):
        size = len(keys[0].rows if keys[0].inverse is None else keys[0].inverse)
        return draw_samples(case, [size], False, True)

    def choose(key, samples):
        if key.inverse is None:
            return key.take(np.arange(len(key.rows))[samples])
        return key._replace(inverse=key.inverse[samples])

    k, _ = _keyed(s, has_samples=True)
    samples = s.integers(position_element(s.rng), draw, k)
    s.op("keyed_select", [k, samples], lambda keys, at: tuple(choose(key, at.data) for key in keys))


def expand(s):
    k, _ = _keyed(s, has_samples=True)
    s.op("keyed_expand", [k], lambda keys: tuple(key.expanded() for key in keys))


def _keyed_ids(s, least):
    """A keyed value of single ids, a number of tables, and the table of each key."""
    k, keys = _keyed(s)
    require(_rows_type(k).rank == 2 and _rows_type(k).element_kind == "int")
    count = s.rng.randint(1, 2)
    return k, count, [s.rng.randrange(least, count) for _ in keys]


def remap(s):
    k, count, choices = _keyed_ids(s, least=-1)
    tables = Tables(s, k, count, _all_ids)

    def compute(keys, operands):
        pairs = zip(keys, choices, strict=True)
        return tuple(key._replace(rows=tables.look_up(key.rows, at, operands)) for key, at in pairs)

    s.op(
        "keyed_remap",
        [k, tables.operands],
        compute,
        tables=tables.attribute,
        keys=i64_array(choices),
    )


def embed(s):
    k, count, choices = _keyed_ids(s, least=0)
    factors = s.values(k)[0][0].weights
    # Pooling needs the type of the items' weights.
    same = (
        [] if factors is None else [n for n, e in ELEMENTS.items() if e.dtype == factors.data.dtype]
    )
    weights = pooling.random_weights(s, k, count, _all_ids, element=next(iter(same), None))

    def compute(keys, weights):
        return tuple(
            key._replace(rows=like(key.rows, weights[at].array[key.rows.data]))
            for key, at in zip(keys, choices, strict=True)
        )

    s.op("keyed_embed", [k, weights], compute, keys=i64_array(choices))


def reduce(s):
    k, keys = _keyed(s, has_samples=True)
    type = _rows_type(k)
    require(type.element_kind in NUMBERS)
    require(keys[0].weights is None or f"weights = {type.element}" in k.type.element)
    kind = s.rng.choice(pooling.KINDS_OF[type.element_kind])

    def pool(key):
        weights = None if key.weights is None else key.weights.data
        return pooling.pool(key.rows.array, key.rows.lengths[1], kind, weights)

    def compute(keys):
        return dense(np.stack([pool(key.expanded()) for key in keys], 1))

    s.op("keyed_reduce", [k], compute, kind=enum(kind, pooling.KINDS))
