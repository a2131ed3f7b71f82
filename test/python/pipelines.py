"""Random chains of ops, which run on `jagged` or on `nested`.

A step is made for a tensor of some kind. It is a function that draws its run-time argument for an
input, and one that applies it: `apply(ops, x, argument)`. Its other numbers are literals.
"""

import jagged
import nested
import numpy as np
from reference import Jagged
from samples import PLACEMENTS, random_rows, tensor

VOCABULARY = 12
REDUCTIONS = ["sum", "mean", "max", "min"]


class Table(tuple):
    """The arguments of `SortedTable.from_arrays`."""


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def _nothing(rng, x):
    return None


def _size(rng, x):
    return int(rng.integers(6))


def _pads(x, pair, axis=1):
    return [pair if own == axis else (0, 0) for own in range(x.ndim)]


def _slice(rng):
    start, stop = pick(rng, [None, None, 1, -1, -3, -4]), pick(rng, [None, None, None, -1, 3])
    return slice(start, stop, pick(rng, [1, 1, 1, 2, -1]))


def _positions(rng, x):
    rows = [rng.integers(-len(row), len(row), 3) if row else [] for row in x.items]
    return nested.Nested([list(row) for row in rows], (0, None), np.int64).unwrap()


def _table(rng, x):
    ids = np.flatnonzero(rng.random(2 * VOCABULARY) < 0.7)
    return Table((ids, rng.integers(0, VOCABULARY, len(ids)), 0))


def _row_steps(rng):
    cut, rows, mode = _slice(rng), _slice(rng), pick(rng, ["edge", "reflect", "symmetric", "wrap"])
    pair, placement = pick(rng, [(1, 0), (0, 2), (1, 1), (-1, 2)]), pick(rng, PLACEMENTS)

    def through_dense(ops, x, width):
        return ops.from_dense(ops.to_dense(x, width, **placement), x.lengths, **placement)

    return {
        "x[rows]": (lambda rng, x: random_rows(rng, len(x)), lambda _, x, rows: x[rows]),
        "x[mask]": (lambda rng, x: rng.random(len(x)) < 0.8, lambda _, x, mask: x[mask]),
        f"x[{rows}]": (_nothing, lambda _, x, __: x[rows]),
        f"x[:, {cut}]": (_nothing, lambda _, x, __: x[:, cut]),
        "x[n:]": (_size, lambda _, x, n: x[n:]),
        "x[:, -n:]": (_size, lambda _, x, n: x[:, -n:]),
        "x[positions]": (_positions, lambda _, x, positions: x[positions]),
        "slice_rows": (
            lambda rng, x: rng.integers(-4, 3, len(x)),
            lambda ops, x, starts: ops.slice_rows(x, starts),
        ),
        f"pad {pair}": (_size, lambda ops, x, n: ops.pad(x, _pads(x, pair), fill=n)),
        "pad rows": (_nothing, lambda ops, x, _: ops.pad(x, _pads(x, (1, 0), axis=0))),
        f"pad {mode}": (
            _nothing,
            lambda ops, x, _: ops.pad(ops.pad(x, _pads(x, (1, 1))), _pads(x, (1, 1)), mode=mode),
        ),
        "concat in rows": (_nothing, lambda ops, x, _: ops.concat([x, x[:, :1]], 1)),
        "concat of rows": (_nothing, lambda ops, x, _: ops.concat([x[1:], x], 0)),
        "x + 1": (_nothing, lambda _, x, __: x + 1),
        "x + per row": (
            lambda rng, x: rng.integers(0, 2, (len(x), *[1] * (x.ndim - 2))).astype(x.dtype),
            lambda _, x, per_row: x + per_row,
        ),
        "where": (_size, lambda ops, x, n: ops.where(x < n, 2, x)),
        "x + reversed": (_nothing, lambda _, x, __: np.maximum(x, x[:, ::-1])),
        f"through dense {placement}": (_size, through_dense),
    }


def _id_steps(rng):
    inner = pick(rng, [(), (3,), (16,)])
    return {
        "remap": (_table, lambda ops, x, table: ops.remap(x, table)),
        f"embed {inner}": (
            # Sums of these are exact in any order.
            lambda rng, x: rng.integers(-64, 64, (VOCABULARY, *inner)).astype(np.float32) / 8,
            lambda ops, x, weights: ops.embed(weights, x),
        ),
        **pick(
            rng,
            [
                {"x[x > 2]": (_nothing, lambda _, x, __: x[x > 2])},
                {"positions": (_nothing, lambda ops, x, _: x + ops.positions(x))},
                {"astype": (_nothing, lambda _, x, __: x.astype(np.float32))},
            ],
        ),
    }


def _last_steps(rng):
    kind, placement = pick(rng, REDUCTIONS), pick(rng, PLACEMENTS)

    def siblings(ops, x, n):
        mask = ops.mask(x, n, pad_side=placement["pad_side"])
        return ops.to_dense(x, n, **placement), ops.to_dense(x * 2, n, fill=1, **placement), mask

    return {
        f"to_dense {placement}": (_size, lambda ops, x, n: [ops.to_dense(x, n, **placement)]),
        "to_dense at 3": (_nothing, lambda ops, x, _: [ops.to_dense(x, 3, fill=5, **placement)]),
        "to_dense": (_nothing, lambda ops, x, _: [ops.to_dense(x)]),
        kind: (_nothing, lambda ops, x, _: [ops.reduce(x, kind)]),
        f"weighted {kind}": (
            _nothing,
            lambda ops, x, _: [ops.reduce(x, kind, ops.positions(x).astype(x.dtype))],
        ),
        f"siblings {placement}": (_size, siblings),
        "packed": (_nothing, lambda _, x, __: [x]),
        "packed and max": (_nothing, lambda ops, x, _: [x, ops.reduce(x, "max")]),
    }


class Pipeline:
    """Steps from a jagged tensor, of int64 ids or else of floats, to a list of results."""

    def __init__(self, rng, most_steps=8, has_ids=True):
        self.names, self._steps = [], []
        for _ in range(rng.integers(1, most_steps)):
            self._add(rng, _id_steps(rng) if has_ids and rng.random() < 0.35 else _row_steps(rng))
            has_ids = has_ids and not self.names[-1].startswith(("embed", "astype"))
        self._add(rng, _last_steps(rng))

    def _add(self, rng, steps):
        self.names.append(pick(rng, list(steps)))
        self._steps.append(steps[self.names[-1]])

    def draw(self, rng, x):
        """Arguments that fit nested lists, and whether any id is out of range on the way."""
        arguments, has_bad_id = [], False
        for draw, apply in self._steps:
            has_bad_id |= has_nan(x)
            arguments.append(draw(rng, x))
            x = apply(nested, x, arguments[-1])
        return arguments, has_bad_id

    def run(self, ops, x, arguments, until=None):
        for (_, apply), argument in zip(self._steps[:until], arguments[:until], strict=True):
            x = apply(ops, x, argument)
        return x


def has_nan(x):
    return bool(np.isnan(x.rows(x.ndim)).any())


def for_jagged(arguments):
    """Drawn arguments, with the library's own tables and tensors."""
    makers = {Table: lambda arrays: jagged.SortedTable.from_arrays(*arrays), Jagged: tensor}
    return [makers[type(a)](a) if type(a) in makers else a for a in arguments]
