"""W1 and W4: the softmax and the running sum of each row."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target, dense_result
from inputs import Array, Rows, normal_rows
from peers_arrays import numba, polars, polars_result, polars_rows


def _ours(name: str) -> Candidate[Rows]:
    def bind(rows: Rows) -> Call:
        jagged = peers.jagged()
        return partial(getattr(jagged, name), jagged.from_offsets(rows.values, rows.offsets))

    return Candidate(peers.JAGGED, CALL, bind, lambda result: dense_result(result.values))


def _dense_softmax(rows: Rows) -> Call:
    # Rows that are long enough for the peer's vectors, and that fit its cache.
    cells = rows.values[: len(rows.values) // 1024 * 1024].reshape(-1, 1024)
    return partial(peers.torch().softmax, peers.tensor(cells), 1)


def _numpy_softmax(rows: Rows) -> Array:
    filled = rows.lengths > 0
    starts, lengths = rows.offsets[:-1][filled], rows.lengths[filled]
    powers: Array = np.exp(rows.values - np.maximum.reduceat(rows.values, starts).repeat(lengths))
    powers /= np.add.reduceat(powers, starts).repeat(lengths)
    return powers


def _fbgemm_softmax(rows: Rows) -> Call:
    values, offsets = peers.tensor(rows.values[:, None]), peers.tensor(rows.offsets)
    softmax, longest = peers.fbgemm().jagged_softmax, int(rows.lengths.max())
    return lambda: softmax(values, offsets, longest)[0][:, 0]


def _padded_softmax(rows: Rows) -> Call:
    torch, values = peers.torch(), peers.tensor(rows.values)
    mask = peers.tensor(np.arange(rows.lengths.max()) < rows.lengths[:, None])
    return lambda: torch.full(mask.shape, -np.inf).masked_scatter_(mask, values).softmax(1)[mask]


def softmax_case(inputs: list[Rows], work: str, target: Target) -> Case[Rows]:
    candidates: list[Candidate[Rows]] = [
        _ours("softmax"),
        *(
            [Candidate(peers.YARDSTICK, "dense softmax", _dense_softmax, None)]
            if target.of_yardstick
            else []
        ),
        Candidate(peers.NUMPY, "reduceat", lambda rows: partial(_numpy_softmax, rows)),
        Candidate(peers.FBGEMM, "jagged_softmax", _fbgemm_softmax),
        Candidate(peers.TORCH, "padded", _padded_softmax),
    ]

    def reference(rows: Rows) -> Arrays:
        return (_numpy_softmax(replace(rows, values=rows.values.astype(float))).astype("f4"),)

    return Case(work, target, inputs, reference, candidates, tolerance=1e-5)


def w1() -> Iterator[Case[Rows]]:
    for count, longest, limit in (65536, 20, 3), (4096, 200, 1.5):
        work = f"softmax of {count:,} x [0 to {longest}]"
        yield softmax_case(normal_rows(count, longest), work, Target(of_yardstick=limit))


@cache
def _numba_cumsum() -> Any:
    in_parallel = numba().prange

    def cumsum(values: Array, offsets: Array) -> Array:
        sums = np.empty_like(values)
        for row in in_parallel(len(offsets) - 1):
            total = np.float32(0)
            for item in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                total += values[item]
                sums[item] = total
        return sums

    return numba().njit(cumsum, parallel=peers.threads() > 1)


def _running_sums(rows: Rows) -> Arrays:
    sums = np.append(0, rows.values.cumsum(dtype=float))
    return ((sums[1:] - sums[rows.offsets[:-1]].repeat(rows.lengths)).astype("f4"),)


def cumsum_case(inputs: list[Rows], work: str, target: Target) -> Case[Rows]:
    def with_polars(rows: Rows) -> Call:
        return partial(polars_rows(rows).list.eval, polars().element().cum_sum())

    candidates: list[Candidate[Rows]] = [
        _ours("cumsum"),
        Candidate(peers.NUMBA, "loop", lambda x: partial(_numba_cumsum(), x.values, x.offsets)),
        Candidate(peers.POLARS, "list.eval", with_polars, lambda sums: polars_result(sums)[:1]),
    ]
    return Case(work, target, inputs, _running_sums, candidates, tolerance=1e-5)


def w4() -> Iterator[Case[Rows]]:
    for count, longest in (65536, 20), (4096, 1000):
        work = f"cumsum of {count:,} x [0 to {longest:,}]"
        yield cumsum_case(normal_rows(count, longest), work, Target(speedup=1, against=peers.NUMBA))
