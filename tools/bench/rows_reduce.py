"""The sum of each row, which is timed only in the sweep."""

from functools import partial
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target
from inputs import Array, Rows


def _sum_type(rows: Rows) -> np.dtype[Any]:
    dtype: np.dtype[Any] = rows.values[:0].sum().dtype
    return dtype


def by_running_sums(rows: Rows) -> Arrays:
    wide = np.result_type(rows.values, np.float64)
    sums = np.concatenate(
        [np.zeros((1, *rows.values.shape[1:]), wide), rows.values.cumsum(0, wide)]
    )
    return (np.diff(sums[rows.offsets], axis=0).astype(_sum_type(rows)),)


def _ours(rows: Rows) -> Call:
    jagged = peers.jagged()
    return partial(jagged.reduce, jagged.from_offsets(rows.values, rows.offsets), "sum")


def _numpy(rows: Rows) -> Array:
    sums = np.zeros((len(rows.lengths), *rows.values.shape[1:]), _sum_type(rows))
    # For an empty row, reduceat would give the next item.
    filled = np.flatnonzero(rows.lengths)
    sums[filled] = np.add.reduceat(rows.values, rows.offsets[filled], dtype=sums.dtype)
    return sums


def _torch(rows: Rows) -> Call:
    values, offsets = peers.tensor(rows.values), peers.tensor(rows.offsets)
    return partial(peers.torch().segment_reduce, values, "sum", offsets=offsets, unsafe=True)


def _fbgemm(rows: Rows) -> Call:
    values, offsets = peers.tensor(rows.values), peers.tensor(rows.offsets.astype(np.int32))
    return partial(peers.fbgemm().segment_sum_csr.default, 1, offsets, values)


def _tensorflow(rows: Rows) -> Call:
    tf, count = peers.tensorflow(), len(rows.lengths)
    values, row_ids = map(tf.constant, (rows.values, np.arange(count).repeat(rows.lengths)))
    return partial(tf.raw_ops.SegmentSumV2, data=values, segment_ids=row_ids, num_segments=count)


def reduce_case(inputs: list[Rows], work: str, target: Target) -> Case[Rows]:
    candidates: list[Candidate[Rows]] = [
        Candidate(peers.JAGGED, CALL, _ours),
        Candidate(peers.NUMPY, "reduceat", lambda rows: partial(_numpy, rows)),
        Candidate(peers.TORCH, "segment_reduce", _torch),
        Candidate(peers.FBGEMM, "segment_sum_csr", _fbgemm),
        Candidate(peers.TENSORFLOW, "SegmentSumV2", _tensorflow),
    ]
    return Case(work, target, inputs, by_running_sums, candidates)
