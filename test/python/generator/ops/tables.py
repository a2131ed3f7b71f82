"""Lookups in tables and updates of them, by the models of `table_models`."""

import functools

import numpy as np
from reference import UNUSED
from table_models import HashedModel, SortedModel, murmur

from ..ragged import dense, number, require
from ..sketch import enum, i64_array
from .pooling import random_keys, table_of_each_id

# The models take one id at a time.
MOST_IDS = 3000


def _ids(x):
    return x.data.astype(np.int64)


def _some_ids(case, ids):
    """Distinct ids, of which some are among the given ones."""
    known = case.rng.choice(ids, case.between(0, 20)) if len(ids) else []
    found = np.unique(np.r_[known, case.rng.integers(-5, 40, case.between(0, 9))].astype(np.int64))
    return found[found != UNUSED]


def _for_each(ids, look_up):
    distinct, inverse = np.unique(ids, return_inverse=True)
    require(len(distinct) <= MOST_IDS // 10)
    return np.array(look_up(distinct.tolist()), np.int64)[inverse]


def _sorted_table(s, x, find_ids):
    def draw(case, x):
        return np.r_[_some_ids(case, find_ids(x)), np.full(case.between(0, 2), UNUSED)]

    def look_up(ids, known, slots, miss):
        table = dict(zip(known.data.tolist(), slots.data.tolist(), strict=True))
        table.pop(UNUSED, None)
        return _for_each(ids, lambda own: [table.get(raw, int(miss)) for raw in own])

    known = s.integers("i64", draw, x)
    slots = s.integers("i64", lambda case, known: case.rng.integers(0, 30, len(known)), known)
    return (
        "#jagged.sorted",
        [known, slots, s.number(lambda case: case.between(0, 30), element="i64")],
        look_up,
    )


def _index(s, known, slots, miss, *earlier):
    def compute(known, slots, miss, *_):
        return dense(np.r_[known.data, slots.data, miss.data])

    seed = s.number(lambda case: case.between(0, 2**62), element="i64")
    index = s.op("index_table", [known, slots, miss, seed, *earlier], compute, shared=False)
    index.is_opaque = True
    return index


def _earlier_table(s, x, find_ids, known, slots, miss):
    """An index and its ids, mostly of the same size and so alike that it is patched."""

    def draw_ids(case, x, known):
        ids, others = known.data.copy(), _some_ids(case, find_ids(x))
        others = case.rng.permutation(np.r_[np.setdiff1d(others, ids), UNUSED, UNUSED])
        places = case.rng.permutation(len(ids))[: min(case.between(0, 4), len(others))]
        ids[places] = others[: len(places)]
        return np.sort(ids)[int(case.rng.random() < 0.1) :]

    def draw_slots(case, ids, known, slots):
        table = dict(zip(known.data.tolist(), slots.data.tolist(), strict=True))
        return [table.get(raw, case.between(0, 30)) for raw in ids.data.tolist()]

    ids = s.integers("i64", draw_ids, x, known)
    return _index(s, ids, s.integers("i64", draw_slots, ids, known, slots), miss), ids


def _indexed_table(s, x, find_ids):
    _, operands, look_up = _sorted_table(s, x, find_ids)
    earlier = _earlier_table(s, x, find_ids, *operands) if s.chance(0.5) else ()

    def look_up_in_index(ids, index):
        return look_up(ids, *map(dense, np.split(index.data[:-1], 2)), dense(index.data[-1]))

    return "#jagged.indexed", [_index(s, *operands, *earlier)], look_up_in_index


class Hashed:
    def __init__(self, s, x, find_ids):
        choose = s.rng.choice
        self.settings = {
            "buckets": choose([1, 1, 2, 3]),
            "max_probe": choose([1, 2, 3, 5, 12]),
            "id_range": choose([0, 0, 20]),
            "reserved": choose([0, 0, 1, 2]),
            "fallback": choose([True, False]),
        }
        entries = ", ".join(f"{name} = {str(n).lower()}" for name, n in self.settings.items())
        self.attribute = f"#jagged.hashed<{entries}>"

        def draw(case, x):
            model = HashedModel(self.settings["buckets"] * case.between(3, 14), **self.settings)
            model.update(case.rng.permutation(_some_ids(case, find_ids(x))).tolist(), 0)
            return np.array(model.ids)

        self.ids = s.integers("i64", draw, x)

    def model(self, ids, **more):
        model = HashedModel(len(ids), **self.settings, **more)
        model.ids, model.place = ids.data.tolist(), functools.cache(model.place)
        return model


def _hashed_table(s, x, find_ids):
    table = Hashed(s, x, find_ids)
    return table.attribute, [table.ids], lambda ids, own: _for_each(ids, table.model(own).remap)


def _stateless_table(s, *_):
    size, first = s.rng.choice([1, 7, 16, 100]), s.rng.choice([0, 0, 5])

    def look_up(ids):
        return _for_each(ids, lambda own: [first + murmur(raw) % size for raw in own])

    return f"#jagged.stateless<size = {size}, first_slot = {first}>", [], look_up


class Tables:
    def __init__(self, s, x, count, find_ids=_ids):
        makers = [_sorted_table, _sorted_table, _indexed_table, _hashed_table, _stateless_table]
        self._tables = [s.rng.choice(makers)(s, x, find_ids) for _ in range(count)]
        self.attribute = f"[{', '.join(text for text, _, _ in self._tables)}]"
        self.operands = [operand for _, operands, _ in self._tables for operand in operands]

    def look_up(self, x, choices, operands):
        """`choices` has the table of each id, or of all."""
        slots, left = _ids(x), iter(operands)
        for table, (_, own, look_up) in enumerate(self._tables):
            is_own = np.broadcast_to(choices, slots.shape) == table
            slots[is_own] = look_up(slots[is_own], *(next(left) for _ in own))
        return x.holding(slots)


def remap(s):
    x = s.tensor(["int"], least_rank=0)
    has_keys = (x.type.rank, x.type.depth) == (2, 1) and s.chance(0.3)
    count = s.rng.randint(1, 2) if has_keys else 1
    tables = Tables(s, x, count)
    keys, sizes = random_keys(s, x, count, least=-1) if has_keys else ([], [])

    def compute(x, operands, sizes):
        return tables.look_up(x, table_of_each_id(x, keys, sizes) if keys else 0, operands)

    groups = [x, tables.operands, sizes]
    s.op("remap", groups, compute, sized=True, tables=tables.attribute, keys=i64_array(keys))


def append_ids(s):
    def compute(earlier, x, limit):
        return dense(np.r_[earlier.data, _ids(x)[: int(limit)]])

    x = s.tensor(["int"])
    earlier = s.argument("i64", lambda case: case.array("i64", (case.between(0, 4),)))
    limit = s.number(lambda case, x: case.between(0, 2 * len(x.data)), x)
    s.op("append_ids", [earlier, x, limit], compute)


def _random_numbers(s, x):
    return s.argument("f32", lambda case, x: dense(case.rng.random(len(x.data), np.float32)), x)


def _counts(ids, before, after, unused):
    hits = np.isin(ids, before[before != unused]).sum()
    filled = (before == unused).sum() - (np.array(after) == unused).sum()
    return [number(hits), number(len(ids) - hits), number(filled)]


def update_hashed(s):
    x, policies = s.tensor(["int"]), [None, "ttl", "lru"]
    table, eviction = Hashed(s, x, _ids), s.rng.choice(policies)
    random = _random_numbers(s, x) if table.settings["reserved"] and s.chance(0.5) else None
    opt_in = s.rng.choice([30, 70]) if random else 100

    def draw_expiry(case, ids):
        return np.where(ids.data == -1, -1, case.rng.integers(0, 9, len(ids)))

    def compute(x, ids, expiry, now, ttl, random):
        require(len(x.data) <= MOST_IDS)
        model = table.model(ids, eviction=eviction, ttl=int(ttl), opt_in=opt_in)
        model.expiry = expiry.data.tolist()
        slots, evicted = model.update(
            _ids(x).tolist(), int(now), None if random is None else random.data
        )
        return [
            x.holding(np.array(slots, np.int64)),
            dense(model.ids),
            dense(np.array(model.expiry, np.int32)) if eviction else expiry,
            dense(np.array(evicted, np.int64)),
            *_counts(_ids(x), ids.data, model.ids, -1),
        ]

    s.op(
        "update_hashed",
        [
            x,
            table.ids,
            s.integers("i32", draw_expiry, table.ids),
            s.size(0, 9),
            s.size(0, 4),
            random,
        ],
        compute,
        table=table.attribute,
        eviction=enum(eviction, policies),
        opt_in=str(opt_in),
    )


def update_sorted(s):
    history = s.pick(lambda type: (type.kind, type.rank, type.element) == ("jagged", 2, "i64"))
    policies, filters = (
        ["lfu", "lru", "distance_lfu"],
        [None, "average", "dynamic", "probabilistic"],
    )
    policy, filter, decay = (s.rng.choice(own) for own in (policies, filters, [1.0, 0.5, 2.0]))
    known = s.integers(
        "i64",
        lambda case, x: np.r_[_some_ids(case, x.data), np.full(case.between(1, 6), UNUSED)],
        history,
    )

    def history_of(case, known):
        return (known.data != UNUSED) * case.rng.integers(1, 5, len(known))

    slots = s.integers("i64", lambda case, known: case.rng.permutation(len(known)), known)
    table = [
        known,
        slots,
        s.integers("i64", history_of, known),
        s.integers("i64", history_of, known),
    ]
    step = s.number(lambda case, x: len(x) + case.between(4, 9), history)

    def compute(history, step, *table_and_random):
        *table, random = table_and_random
        require(0 < len(history.data) <= MOST_IDS)
        settings = {"threshold_filter": filter, "filter_parameter": 0.25, "decay_exponent": decay}
        model = SortedModel(0, policy, **settings)
        model.entries = np.stack([part.data for part in table], 1).tolist()
        steps = np.repeat(np.arange(1 - len(history), 1) + int(step), history.lengths[1])
        model.history = list(zip(history.data.tolist(), steps.tolist(), strict=True))
        model.step = int(step) - 1
        evicted = model.update([], None if random is None else random.data)
        parts = np.array(model.entries, np.int64).T
        counts = _counts(history.data, table[0].data, parts[0], UNUSED)
        return [*map(dense, parts), dense(np.array(evicted, np.int64)), *counts]

    s.op(
        "update_sorted",
        [history, step, *table, _random_numbers(s, history) if filter == filters[-1] else None],
        compute,
        policy=enum(policy, policies),
        filter=enum(filter, filters),
        decay=str(decay),
        filter_parameter="0.25",
    )
