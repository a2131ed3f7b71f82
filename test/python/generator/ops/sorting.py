"""The ops that order values."""

import numpy as np

from ..ragged import Ragged, dense, like, places, starts, take_rows

WORDS = {f"{sign}i{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
FLOATS = {"f16", "bf16", "f32", "f64"}


def _sortable(s):
    return s.pick(lambda t: 0 < t.depth == t.rank - 1 and t.element in WORDS | FLOATS)


def _merged_rows(case):
    """Few other inputs have both ties and more items in a row than are sorted at once."""
    lengths = case.rng.integers(0, 9000 if case.size == "several blocks" else 9, 3)
    return Ragged([np.array([3]), lengths], (3, None), case.array("f32", (lengths.sum(),)).data)


def _rank(numbers):
    """Equal for the two zeros and for all NaNs, which are greatest."""
    numbers = numbers if numbers.dtype.kind in "iu" else numbers.astype(float)
    return np.unique(numbers, return_inverse=True)[1]


def _order(x, descending=False):
    """Among all items."""
    return np.lexsort((_rank(x.data) * (-1 if descending else 1), places(x.lengths[-1])[0]))


def _keep(x, data, is_kept):
    lengths = np.bincount(places(x.lengths[-1])[0][is_kept], minlength=len(x.lengths[-1]))
    return Ragged([*x.lengths[:-1], lengths], x.shape, data[is_kept])


def _firsts(x):
    pairs = places(x.lengths[-1])[0] * len(x.data) + _rank(x.data)
    return np.isin(np.arange(len(pairs)), np.unique(pairs, return_index=True)[1])


def sort(s):
    descending, positions = s.chance(0.5), s.chance(0.5)

    def compute(x):
        return x.holding((places(x.lengths[-1])[1] if positions else x.data)[_order(x, descending)])

    flags = {"descending": descending and "unit", "positions": positions and "unit"}
    x = s.argument("f32", _merged_rows) if s.chance(0.15) else _sortable(s)
    s.op("sort", [x], compute, **flags)


def top_k(s):
    def compute(x, k):
        order, at = _order(x, True), places(x.lengths[-1])[1]
        return [_keep(x, data[order], at < int(k)) for data in (x.data, at)]

    s.op("top_k", [_sortable(s), s.size(0, 20)], compute)


def mark_firsts(s):
    s.op("mark_firsts", [_sortable(s)], lambda x: x.holding(_firsts(x)))


def unique(s):
    in_order = s.chance(0.5)

    def compute(x):
        order = slice(None) if in_order else _order(x)
        return _keep(x, x.data[order], _firsts(x)[order])

    s.op("unique", [_sortable(s)], compute, in_order=in_order and "unit")


def unique_ids(s):
    def compute(x):
        distinct, inverse = np.unique(x.data, return_inverse=True)
        return [dense(distinct), x.holding(inverse)]

    s.op(
        "unique_ids",
        [s.pick(lambda t: t.rank > 0 and t.kind != "layout" and t.element in WORDS)],
        compute,
    )


def bucketize(s):
    x = s.pick(lambda t: t.kind in ("dense", "jagged") and t.element in WORDS | FLOATS)

    def draw(case):
        numbers = case.array(x.type.element, (case.between(0, 9),)).data
        return dense(numbers[np.argsort(_rank(numbers))])

    def compute(x, boundaries):
        ranks = _rank(np.concatenate([boundaries.data, x.data]))
        return x.holding(np.searchsorted(*np.split(ranks, [len(boundaries)])))

    s.op("bucketize", [x, s.argument(x.type.element, draw)], compute)


def group_by(s):
    x, rows = s.tensor(), s.size(1, 9)
    ids = s.integers(
        "i32", lambda case, x, rows: case.rng.integers(int(rows), size=len(x)), x, rows
    )

    def compute(x, ids, rows):
        items = take_rows(x, np.argsort(ids.data, kind="stable"))
        lengths = [np.array([int(rows)]), np.bincount(ids.data, minlength=int(rows))]
        return Ragged(
            [*lengths, *items.lengths[1:]], (int(rows), None, *items.shape[1:]), items.data
        )

    s.op("group_by", [x, ids, rows], compute)


def _mix(state):
    bits = state + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def hash_bytes(s):
    def compute(x):
        lengths = x.lengths[-1]
        terms = _mix((256 * places(lengths)[1] + x.data.view(np.uint8)).astype(np.uint64))
        sums = np.cumsum(np.append(np.uint64(0), terms))
        ids = _mix(sums[starts(lengths) + lengths] - sums[starts(lengths)]) % np.uint64(2**63)
        return like(x, ids.astype(np.int64), x.depth)

    def draw(case, x):
        return like(x, case.array("ui8", (len(x.array),)).data)

    s.op("hash_bytes", [s.argument("ui8", draw, s.jagged())], compute)
