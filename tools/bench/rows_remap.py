"""R1: remapping ids through a sorted table."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import peers
from cases import CALL, Call, Candidate, Case, Target
from inputs import Array, generators

IDS = 1_000_000
HIT_RATE = 0.9


def _case(size: int) -> Case[Array]:
    source, *others = generators(4)
    # The table's ids are even, so an odd id is a certain miss that lands among them.
    known = 2 * np.cumsum(source.integers(1, (1 << 61) // size, size))
    slots = source.permutation(size)
    inputs: list[Array] = [rng.choice(known, IDS) + (rng.random(IDS) >= HIT_RATE) for rng in others]

    @cache
    def table() -> Any:
        return peers.jagged().SortedTable.from_arrays(known, slots, miss_slot=size)

    def ours(ids: Array) -> Call:
        jagged, built = peers.jagged(), table()
        return lambda: jagged.remap(ids, built)

    def with_numpy(ids: Array) -> Array:
        places = np.searchsorted(known[:-1], ids)
        return np.where(known.take(places) == ids, slots.take(places), size)

    def with_torch(ids: Array) -> Call:
        torch = peers.torch()
        keys, targets, queries = peers.tensor(known), peers.tensor(slots), peers.tensor(ids)

        def call() -> Any:
            places = torch.searchsorted(keys[:-1], queries)
            found = keys.index_select(0, places) == queries
            return torch.where(found, targets.index_select(0, places), size)

        return call

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.TORCH, "searchsorted chain", with_torch),
        Candidate(peers.NUMPY, "searchsorted chain", lambda ids: lambda: with_numpy(ids)),
    ]
    work = f"remap {IDS:,} ids, table of {size:,}, {HIT_RATE:.0%} hits"
    target = Target(speedup=10, against=peers.TORCHREC)
    return Case(work, target, inputs, lambda ids: (with_numpy(ids),), candidates)


def r1() -> Iterator[Case[Array]]:
    yield _case(1_000_000)
    yield _case(10_000_000)
