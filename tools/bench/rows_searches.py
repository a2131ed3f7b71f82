"""Ops that would take a search for each item or row, if they were written plainly."""

from functools import partial
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target
from inputs import Array, Rows, offsets_of
from peers_arrays import arrow


def bucketize_case(inputs: list[Array], count: int, work: str, target: Target) -> Case[Array]:
    edges = np.linspace(0, 1, count, dtype=np.float32)

    def in_torch(values: Array) -> Call:
        return partial(peers.torch().bucketize, peers.tensor(values), peers.tensor(edges))

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, lambda x: partial(peers.jagged().bucketize, x, edges)),
        Candidate(peers.NUMPY, "searchsorted", lambda x: partial(np.searchsorted, edges, x)),
        Candidate(peers.TORCH, "bucketize", in_torch),
    ]
    return Case(work, target, inputs, lambda x: (np.searchsorted(edges, x),), candidates)


def nested_case(inputs: list[Rows], work: str, target: Target) -> Case[Rows]:
    """Groups of 0 to 8 rows, in a random order."""

    def group(rows: Rows) -> tuple[Array, Array]:
        rng, count = np.random.default_rng(0), len(rows.lengths)
        ends = offsets_of(rng.integers(0, 9, count))
        outer = np.append(ends[ends < count], count)
        return outer, rng.permutation(len(outer) - 1)

    def ours(rows: Rows) -> Call:
        outer, order = group(rows)
        x = peers.jagged().from_offsets(rows.values, [outer, rows.offsets])
        return lambda: x[order]

    def in_arrow(rows: Rows) -> Call:
        (outer, order), nest = group(rows), arrow().LargeListArray.from_arrays
        return partial(nest(outer, nest(rows.offsets, rows.values)).take, arrow().array(order))

    def unpack(lists: Any) -> Arrays:
        return tuple(map(np.asarray, (lists.values.values, lists.offsets, lists.values.offsets)))

    candidates: list[Candidate[Rows]] = [
        Candidate(peers.JAGGED, CALL, ours, lambda x: (x.values, *x.nested_offsets)),
        Candidate(peers.ARROW, "take", in_arrow, unpack),
    ]
    return Case(work, target, inputs, lambda rows: unpack(in_arrow(rows)()), candidates)
