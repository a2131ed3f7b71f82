"""G4 and G5: rows of a jagged tensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import peers
import peers_arrays
from cases import CALL, CONSTRUCTED, Arrays, Call, Candidate, Case, Target, jagged_result
from inputs import SPREADS, Array, Rows, draw_lengths, generators, id_rows, split_total


@dataclass(frozen=True)
class Selection:
    source: Rows
    rows: Array


def _by_slices(item: Selection) -> Arrays:
    values, offsets = item.source.values, item.source.offsets
    pieces = [values[offsets[row] : offsets[row + 1]] for row in item.rows]
    return np.concatenate(pieces), item.source.lengths[item.rows]


def by_positions(item: Selection) -> Arrays:
    lengths = item.source.lengths.take(item.rows)
    ends = lengths.cumsum()
    positions = (item.source.offsets.take(item.rows + 1) - ends).repeat(lengths)
    positions += np.arange(len(positions))
    return item.source.values.take(positions, 0), lengths


def _ours(item: Selection) -> Call:
    x, rows = peers.jagged().from_offsets(item.source.values, item.source.offsets), item.rows
    return lambda: x[rows]


def _ours_constructed(item: Selection) -> Call:
    jagged, source, rows = peers.jagged(), item.source, item.rows
    return lambda: jagged.from_offsets(source.values, source.offsets)[rows]


def fbgemm_select(item: Selection) -> Call:
    """It takes and gives values of two axes."""
    operator, given = peers.fbgemm().jagged_index_select.default, item.source.values
    values = peers.tensor(given if given.ndim == 2 else given[:, None])
    lengths = peers.tensor(item.source.lengths)
    rows = peers.tensor(item.rows)
    return lambda: operator(values, lengths, rows)


def fbgemm_permute(item: Selection) -> Call:
    operator = peers.fbgemm().permute_1D_sparse_data.default
    values, lengths = peers.tensor(item.source.values), peers.tensor(item.source.lengths)
    rows = peers.tensor(item.rows.astype(np.int32))
    return lambda: operator(rows, lengths, values)


def _torch_slices(item: Selection) -> Call:
    cat, values = peers.torch().cat, peers.tensor(item.source.values)
    offsets, lengths, rows = item.source.offsets, item.source.lengths, item.rows
    return lambda: (cat([values[offsets[r] : offsets[r + 1]] for r in rows]), lengths[rows])


def _tensorflow(item: Selection) -> Call:
    tf = peers.tensorflow()
    splits, values = [tf.constant(item.source.offsets)], tf.constant(item.source.values)
    operator, rows = tf.raw_ops.RaggedGather, tf.constant(item.rows)
    return lambda: operator(
        params_nested_splits=splits, params_dense_values=values, indices=rows, OUTPUT_RAGGED_RANK=1
    )


def _arrow(item: Selection) -> Call:
    pa = peers_arrays.arrow()
    x = pa.LargeListArray.from_arrays(item.source.offsets, item.source.values)
    return partial(pa.compute.array_take, x, pa.array(item.rows))


def _arrow_bytes(item: Selection) -> Call:
    """Arrow copies a binary value whole, and a list item by item."""
    pa, source = peers_arrays.arrow(), item.source
    buffers = [None, *map(pa.py_buffer, (source.offsets * source.values.itemsize, source.values))]
    x = pa.Array.from_buffers(pa.large_binary(), len(source.lengths), buffers)
    return partial(pa.compute.array_take, x, pa.array(item.rows))


def _awkward(item: Selection) -> Call:
    # Indexing alone only rearranges starts and stops; the others all copy the values.
    pack, x = peers_arrays.awkward().to_packed, peers_arrays.awkward_rows(item.source)
    return lambda: pack(x[item.rows])


def _paddle_slices(item: Selection) -> Call:
    concat, values = peers_arrays.paddle().concat, peers_arrays.paddle_tensor(item.source.values)
    offsets, lengths, rows = item.source.offsets.tolist(), item.source.lengths, item.rows
    return lambda: (concat([values[offsets[r] : offsets[r + 1]] for r in rows]), lengths[rows])


def _from_arrow(result: Any) -> Arrays:
    return np.asarray(result.values), np.diff(result.offsets)


def _from_arrow_bytes(result: Any) -> Arrays:
    offsets, values = (np.frombuffer(buffer, np.int64) for buffer in result.buffers()[1:])
    return values, np.diff(offsets) // values.itemsize


def _from_awkward(result: Any) -> Arrays:
    return np.asarray(result.layout.content.data), np.diff(result.layout.offsets.data)


def _values_and_lengths(result: Any) -> Arrays:
    return np.asarray(result[0]).reshape(-1), np.asarray(result[1])


def both_results(result: Any) -> Arrays:
    return np.asarray(result[0]), np.asarray(result[1])


def _lengths_and_values(result: Any) -> Arrays:
    return np.asarray(result[1]), np.asarray(result[0])


def _splits_and_values(result: Any) -> Arrays:
    return np.asarray(result[1]), np.diff(result[0][0])


_SHARED = [
    Candidate(peers.JAGGED, CALL, _ours, jagged_result),
    Candidate(peers.JAGGED, CONSTRUCTED, _ours_constructed, jagged_result),
    Candidate(peers.FBGEMM, "permute_1D_sparse_data", fbgemm_permute, _lengths_and_values),
    Candidate(peers.TENSORFLOW, "RaggedGather", _tensorflow, _splits_and_values),
    Candidate(peers.ARROW, "take", _arrow, _from_arrow),
    Candidate(peers.ARROW, "take of bytes", _arrow_bytes, _from_arrow_bytes),
    Candidate(peers.AWKWARD, "to_packed", _awkward, _from_awkward),
]


def selection_case(inputs: list[Selection], work: str, target: Target) -> Case[Selection]:
    unpack = _values_and_lengths if inputs[0].source.values.ndim == 1 else both_results
    candidates: list[Candidate[Selection]] = [
        *_SHARED,
        Candidate(peers.FBGEMM, "jagged_index_select", fbgemm_select, unpack),
        Candidate(peers.NUMPY, "repeat and take", lambda s: lambda: by_positions(s), tuple),
    ]
    reference = _by_slices if len(inputs[0].rows) < 100_000 else by_positions
    return Case(work, target, inputs, reference, candidates)


def g4() -> Iterator[Case[Selection]]:
    for spread in SPREADS:
        inputs = [
            Selection(
                id_rows(rng, draw_lengths(rng, 100_000, 20, spread)),
                rng.integers(0, 100_000, 65_536),
            )
            for rng in generators(4)
        ]
        work = f"x[rows], 65,536 of 100,000 x [0 to 20], {spread}"
        yield selection_case(inputs, work, Target(speedup=3))


def g5() -> Iterator[Case[Selection]]:
    candidates: list[Candidate[Selection]] = [
        *_SHARED,
        Candidate(peers.TORCH, "cat", _torch_slices, _values_and_lengths),
        Candidate(peers.PADDLE, "concat", _paddle_slices, _values_and_lengths),
        Candidate(peers.NUMPY, "concatenate", lambda s: lambda: _by_slices(s), tuple),
    ]
    for spread in SPREADS:
        # Each row is taken four times, so that every input has the same output size.
        inputs = [
            Selection(
                id_rows(rng, split_total(rng, 14, 7_800_000, spread)), rng.permutation(56) % 14
            )
            for rng in generators(3)
        ]
        work = f"x[rows], 56 from 14 rows of 7.8M in all, {spread}"
        yield Case(work, Target(speedup=1, scales=True), inputs, _by_slices, candidates)
