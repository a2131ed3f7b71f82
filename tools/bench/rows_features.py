"""F1 and F2: a whole feature pipeline."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import features_torch
import numpy as np
import peers
from cases import CALL, CONSTRUCTED, UNFUSED, Call, Candidate, Case, Target
from features import KEPT, SLOTS, SUMS, VECTORS, Model, reference
from inputs import SPREADS, Array, Rows, draw_lengths, generators, offsets_of
from rows_remap import UNUSED, known_ids, queries

USERS = 100_000
BATCH = 4096
TABLE_SIZE = 1_000_000


def _model(spread: str, width: int) -> Model:
    (rng,) = generators(1)
    known = known_ids(rng, TABLE_SIZE)
    lengths = draw_lengths(rng, USERS, 200, spread)
    ids = queries(rng, known, lengths.sum())
    # Whole numbers have the same sum in any order.
    weights = rng.integers(0, 256, (TABLE_SIZE + 1, width), np.uint8).astype(np.float32)
    return Model(
        Rows(ids, offsets_of(lengths), lengths),
        np.append(known, UNUSED),
        np.append(rng.permutation(TABLE_SIZE), TABLE_SIZE),
        weights,
    )


def _ours(ending: str, model: Model) -> list[Candidate[Array]]:
    values, offsets, weights = model.history.values, model.history.offsets, model.weights

    @cache
    def prepare() -> tuple[Any, Any, Any]:
        jagged = peers.jagged()

        def chain(ids: Any, rows: Any, table: Any, weights: Any) -> Any:
            slots = jagged.remap(ids[rows][:, -KEPT:], table)
            items = slots if ending == SLOTS else jagged.embed(weights, slots)
            return jagged.reduce(items, "sum") if ending == SUMS else jagged.to_dense(items, KEPT)

        table = jagged.SortedTable.from_arrays(model.known, model.slots, model.miss_slot)
        return chain, jagged.jit(chain), table

    def bind(way: str, rows: Array) -> Call:
        (eager, jitted, table), from_offsets = prepare(), peers.jagged().from_offsets
        if way == CONSTRUCTED:
            return lambda: jitted(from_offsets(values, offsets), rows, table, weights)
        chain = eager if way == UNFUSED else jitted
        return partial(chain, from_offsets(values, offsets), rows, table, weights)

    return [
        Candidate(peers.JAGGED, way, partial(bind, way)) for way in (CALL, CONSTRUCTED, UNFUSED)
    ]


def _cases(endings: list[str], width: int, target: Target) -> Iterator[Case[Array]]:
    inputs: list[Array] = [rng.integers(0, USERS, BATCH) for rng in generators(6)]
    for spread in SPREADS:
        model = _model(spread, width)
        for ending in endings:
            work = f"last {KEPT} of {BATCH:,} of {USERS:,} x [0 to 200], remap, {ending}, {spread}"
            candidates = _ours(ending, model) + features_torch.candidates(ending, model)
            yield Case(work, target, inputs, partial(reference, ending, model), candidates)


def f1() -> Iterator[Case[Array]]:
    return _cases([SLOTS], 1, Target(speedup=10, over_unfused=1))


def f2() -> Iterator[Case[Array]]:
    return _cases([VECTORS, SUMS], 64, Target(speedup=3, over_unfused=1))
