"""W2 and W3: sorting within rows, and what follows from it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target, jagged_result, joined
from inputs import Array, Rows, normal_rows
from peers_arrays import awkward, awkward_rows, polars, polars_result, polars_rows

SIZES = (65536, 20), (4096, 1000)


def _ours(work: Callable[[Any, Any], Any]) -> Candidate[Rows]:
    def bind(rows: Rows) -> Call:
        jagged = peers.jagged()
        return partial(work, jagged, jagged.from_offsets(rows.values, rows.offsets))

    return Candidate(peers.JAGGED, CALL, bind, jagged_result)


def _polars(way: str, work: Callable[[Any], Any]) -> Candidate[Rows]:
    return Candidate(peers.POLARS, way, lambda x: partial(work, polars_rows(x)), polars_result)


def _by_rows(function: Callable[[Array], Array], rows: Rows) -> Arrays:
    return joined([function(row) for row in rows.split()])


def _sort_padded(rows: Rows) -> Arrays:
    mask = np.arange(rows.lengths.max()) < rows.lengths[:, None]
    dense = np.full(mask.shape, np.inf, np.float32)
    dense[mask] = rows.values
    dense.sort(axis=1)
    return dense[mask], rows.lengths


def _sort_in_a_loop(rows: Rows) -> Arrays:
    values = rows.values.copy()
    for start, end in pairwise(rows.offsets.tolist()):
        values[start:end].sort()
    return values, rows.lengths


def _awkward_result(result: Any) -> Arrays:
    return np.asarray(awkward().flatten(result)), np.asarray(awkward().num(result))


def sort_case(inputs: list[Rows], work: str, target: Target) -> Case[Rows]:
    def with_awkward(rows: Rows) -> Call:
        return partial(awkward().sort, awkward_rows(rows), stable=False)

    candidates: list[Candidate[Rows]] = [
        _ours(lambda jagged, x: jagged.sort(x)),
        Candidate(peers.NUMPY, "padded", lambda rows: partial(_sort_padded, rows), tuple),
        Candidate(peers.NUMPY, "loop", lambda rows: partial(_sort_in_a_loop, rows), tuple),
        Candidate(peers.AWKWARD, "sort", with_awkward, _awkward_result),
        _polars("list.sort", lambda rows: rows.list.sort()),
    ]
    return Case(work, target, inputs, _sort_in_a_loop, candidates)


def w2() -> Iterator[Case[Rows]]:
    for (count, longest), speedup in zip(SIZES, (1.5, 1), strict=True):
        work = f"sort of {count:,} x [0 to {longest:,}]"
        yield sort_case(normal_rows(count, longest), work, Target(speedup))


def _polars_top_k(rows: Any) -> Any:
    return rows.list.eval(polars().element().top_k(10)).list.sort(descending=True)


def _sorted_result(rows: Any) -> Arrays:
    return polars_result(rows.list.sort())


def w3() -> Iterator[Case[Rows]]:
    target = Target(speedup=4)
    for count, longest in SIZES:
        size, inputs = f"{count:,} x [0 to {longest:,}]", normal_rows(count, longest)
        candidates = [
            _ours(lambda jagged, x: jagged.top_k(x, 10)[0]),
            _polars("sort and head", lambda x: x.list.sort(descending=True).list.head(10)),
            _polars("top_k", _polars_top_k),
        ]
        reference = partial(_by_rows, lambda row: np.sort(row)[::-1][:10])
        yield Case(f"top 10 of {size}", target, inputs, reference, candidates)
        # About half of the ids in a row are repeats.
        ids = [replace(x, values=(x.values * longest / 10).astype(np.int64)) for x in inputs]
        candidates = [
            _ours(lambda jagged, x: jagged.unique(x)),
            # Polars is timed without putting the ids in order.
            replace(_polars("list.unique", lambda rows: rows.list.unique()), unpack=_sorted_result),
        ]
        reference = partial(_by_rows, np.unique)
        yield Case(f"unique of {size}", target, inputs, reference, candidates)
        yield Case(f"unique of {size} int64 ids", Target(speedup=1), ids, reference, candidates)
