"""`embed`, its gradients, and `reduce`."""

import numpy as np
import reference

from ..elements import NUMBERS, random_element
from ..ragged import MOST_ITEMS, dense, like, require, starts
from ..sketch import enum, i64_array
from ..value_types import Type, dense_axis
from . import elementwise
from .gradients import upstream_for
from .grouping import group_sizes

KINDS = ["sum", "mean", "max", "min"]
KINDS_OF = {"int": ["sum", "max", "min"], "float": KINDS, "complex": ["sum", "mean"]}
MOST_IDS = 500


def _accumulator(dtype):
    return np.dtype(np.float32) if dtype.kind not in "iu" and dtype.itemsize < 4 else dtype


def _combine(terms, lengths, kind):
    is_full, ufunc = lengths > 0, {"max": np.maximum, "min": np.minimum}.get(kind, np.add)
    found = np.zeros((len(lengths), *terms.shape[1:]), terms.dtype)
    found[is_full] = ufunc.reduceat(terms, starts(lengths)[is_full], dtype=terms.dtype)
    return found


def pool(items, lengths, kind, weights=None):
    """Unfit if the order of the terms could matter."""
    terms = items.astype(_accumulator(items.dtype))
    across = (-1, *[1] * (items.ndim - 1))
    if weights is not None:
        terms = terms * weights.astype(terms.dtype).reshape(across)
    if terms.dtype.kind in "fc" and (kind in ("sum", "mean") or weights is not None):
        parts = np.nan_to_num(np.stack([terms.real, terms.imag], -1), posinf=1e9, neginf=1e9) * 16
        require((parts == parts.round()).all())
        require(_combine(abs(parts.astype(float)), lengths, "sum").max(initial=0) < 2**24)
    found = _combine(terms, lengths, kind)
    if kind == "mean":
        counts = np.maximum(lengths, 1).astype(found.real.dtype).reshape(across)
        found.real /= counts
        if found.dtype.kind == "c":
            found.imag /= counts
    return found.astype(items.dtype)


def add_reduce(s, x, kind, weights=None, axis=None):
    def compute(x, weights):
        if axis is not None:
            return dense(pool(np.moveaxis(x.array, axis, 0), np.array([x.shape[axis]]), kind)[0])
        factors = None if weights is None else weights.data
        return like(x, pool(x.array, x.lengths[x.depth], kind, factors), x.depth)

    attributes = {"kind": enum(kind, KINDS), "axis": None if axis is None else str(axis)}
    return s.op("reduce", [x, weights], compute, **attributes)


def reduce(s):
    x = s.tensor(NUMBERS)
    type, weights = x.type, None
    kind = s.rng.choice(KINDS_OF[type.element_kind])
    axis = None if type.depth else s.rng.randrange(type.rank)
    if type.depth and s.chance(0.1):
        weights = elementwise.same_rows_as(s, x, type.element, type.depth + 1)
    elif type.depth and s.chance(0.25):
        weights = item_weights(s, x, type.element)
    add_reduce(s, x, kind, weights, axis)


def item_weights(s, x, element, offsets=None):
    def draw(case, x):
        return like(x, case.array(element, (len(x.array),)).data)

    return s.argument(element, draw, x, offsets=offsets)


def _are_small(ids):
    return ids.min(initial=0) >= 0 and ids.max(initial=0) < MOST_IDS


def small_ids(s, x):
    fitting = sum(_are_small(ids.data) for ids in s.values(x))
    return x if fitting > len(s.cases) - 3 else elementwise.add_map(s, [x], "low bits")


def _row_count(case, ids):
    require(_are_small(ids))
    return int(ids.max(initial=0)) + case.between(1, 3)


def random_weights(s, ids, count, find_ids=lambda x: x.data, element=None):
    element = element or random_element(s.rng, NUMBERS if s.chance(0.8) else None)
    inner = s.rng.choice([(), (1,), (3,), (4,), (8,), (16,), (19,), (40,), (2, 3)])
    type = Type("dense", element, tuple(map(dense_axis, (None, *inner)))).weakened(s.rng, 0.3)

    def draw(case, x):
        return case.array(element, (_row_count(case, find_ids(x)), *inner))

    return [s.argument(element, draw, ids, type=type) for _ in range(count)]


def table_of_each_id(x, keys, sizes):
    return np.repeat(np.repeat(keys, [*map(int, sizes)]), x.lengths[1])


def random_keys(s, x, tables, least=0):
    """The table of each group of rows, and the size of each."""
    keys = [s.rng.randrange(least, tables) for _ in range(s.rng.randint(1, 4))]
    return keys, group_sizes(s, x, len(keys))


def embed(s):
    ids = small_ids(s, s.tensor(["int"], least_rank=0))
    has_keys = (ids.type.rank, ids.type.depth) == (2, 1) and s.chance(0.25)
    first, *more = random_weights(s, ids, s.rng.randint(1, 3) if has_keys else 1)
    keys, sizes = random_keys(s, ids, 1 + len(more)) if has_keys else ([], [])

    def compute(ids, first, more, sizes):
        require(len(ids.data) * np.prod(first.shape[1:]) < MOST_ITEMS)
        rows = first.array[ids.data]
        for table, weights in enumerate(more, 1):
            is_own = table_of_each_id(ids, keys, sizes) == table
            rows[is_own] = weights.array[ids.data[is_own]]
        return like(ids, rows, ids.rank)

    s.op("embed", [ids, first, more, sizes], compute, sized=True, keys=i64_array(keys))


def embed_grad(s):
    ids, is_sparse = small_ids(s, s.tensor(["int"])), s.chance(0.5)
    element, inner = random_element(s.rng, NUMBERS), s.rng.choice([(), (3,), (8,), (19,), (2, 2)])
    upstream = upstream_for(
        s, element, lambda x: like(x, np.zeros((len(x.data), *inner), bool), x.rank), ids
    )
    if s.chance(0.3):
        upstream = elementwise.add_map(s, [upstream], "add")

    def compute(upstream, ids, rows):
        sums = reference.scatter_add(int(rows), ids.data, upstream.data.reshape(-1, *inner))
        used = np.unique(ids.data).astype(np.int64)
        return [dense(used), dense(sums[used])] if is_sparse else dense(sums)

    rows = s.number(lambda case, x: _row_count(case, x.data), ids)
    s.op("sparse_embed_grad" if is_sparse else "embed_grad", [upstream, ids, rows], compute)
