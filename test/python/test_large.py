"""Sizes at which the code changes: long runs, several tasks, blocked scans and streaming stores."""

import jagged
import numpy as np
import pytest
import reference
from reference import assert_same_bits, assert_same_rows
from samples import IS_ON_GPU, PLACEMENTS, random_bits, random_table, tensor, with_lengths

SHORT_RUN_BYTES, TASK_BYTES, STREAMING_BYTES, SCAN_ROWS = 2**10, 2**18, 2**24, 2**14
GATHER_BATCH, ROW_BATCH = 2**11, 2**9


def check_moves(rng, lengths, width, dtype="float32", inner=()):
    x, fill = with_lengths(rng, lengths, dtype, inner), random_bits(rng, (), dtype)
    for placement in (PLACEMENTS[0], PLACEMENTS[3]):
        dense = reference.to_dense(x, width, fill=fill, **placement)
        assert_same_bits(jagged.to_dense(tensor(x), width, fill=fill, **placement), dense)
        packed = jagged.from_dense(dense, np.asarray(lengths), **placement)
        expected = reference.from_dense(dense, [lengths], **placement)
        assert_same_bits(packed.values, expected.values)
    rows = rng.permutation(len(lengths))
    selected, expected = tensor(x)[rows], reference.getitem(x, rows)
    assert_same_bits(selected.values, expected.values)
    assert_same_bits(selected.offsets, expected.nested_offsets[0])
    assert_same_bits(jagged.getitem(dense, rows), dense[rows])
    pads = [(1, 2), (3, 5), *[(0, 0)] * len(inner)]
    assert_same_bits(jagged.pad(dense, pads, fill=fill), reference.pad(dense, pads, fill=fill))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("step", [-1, 0, 1])
def test_runs_around_the_short_limit(rng, dtype, step):
    limit = SHORT_RUN_BYTES // np.dtype(dtype).itemsize
    lengths = [0, 1, limit - 1, limit, limit + 1, 2 * limit + 1, 3]
    check_moves(rng, lengths, limit + step, dtype)
    check_moves(rng, lengths, 2 * limit + step, dtype)


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize("step", [-1, 0, 1])
def test_results_around_a_task(rng, tasks, step):
    rows = tasks * TASK_BYTES // (4 * 64) + step
    check_moves(rng, rng.integers(0, 100, rows), 64)
    check_moves(rng, np.full(rows, 64), 64)


def test_tasks_that_end_inside_an_item(rng):
    check_moves(rng, rng.integers(0, 30, 2001), 21, inner=(3,))


def test_one_giant_row(rng):
    giant = 3 * TASK_BYTES // 4 + 11
    check_moves(rng, [2, giant, 0], giant + 5)
    check_moves(rng, [giant], giant - TASK_BYTES // 4)


def test_mostly_empty_rows(rng):
    lengths = np.zeros(40_000, np.int64)
    lengths[[17, 20_000, 20_001]] = 70_000, 1, 90_000
    check_moves(rng, lengths, 3)


@pytest.mark.parametrize("share", [0.02, 0.45, 0.55])
def test_short_rows_among_empty_ones(rng, share):
    check_moves(rng, rng.integers(1, 12, 1000) * (rng.random(1000) < share), 9)


@pytest.mark.parametrize("step", [-1, 0, 1, 63, 64, 65, ROW_BATCH])
def test_rows_around_a_batch(rng, step):
    lengths = rng.integers(0, 9, ROW_BATCH + step)
    lengths[rng.integers(0, len(lengths), 20)] = 300
    check_moves(rng, lengths, 9)
    # Only rows from a large source are prefetched.
    x = with_lengths(rng, rng.integers(0, 9, 40_000), "float32", ())
    rows = rng.integers(0, 40_000, len(lengths))
    assert_same_rows(tensor(x)[rows], reference.getitem(x, rows))


@pytest.mark.parametrize("row", [0, ROW_BATCH - 1, ROW_BATCH, 2 * ROW_BATCH + 70])
def test_a_bad_row_in_a_batch_is_named(row):
    lengths = np.ones(3 * ROW_BATCH, np.int64)
    offsets, values = np.arange(len(lengths) + 1), np.ones(len(lengths))
    # The constructor would refuse the offsets before any op saw them.
    x = jagged.from_offsets(values, offsets)
    lengths[row], offsets[row + 1] = -1, -1
    with pytest.raises(ValueError, match=rf"row {row}\b"):
        jagged.from_lengths(values, lengths)
    for call in (
        lambda: jagged.from_offsets(values, offsets),
        lambda: x[:, -1:],
        lambda: x * np.ones((len(lengths), 1)),
    ):
        with pytest.raises(ValueError, match=rf"row {row}\b"):
            call()


def test_lengths_whose_sum_wraps_within_a_batch_are_refused():
    with pytest.raises((OverflowError, ValueError), match="64"):
        jagged.from_lengths(np.ones(4), np.array([4] + [2**56] * 256))


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
def test_gathers_of_small_rows_of_every_size(rng, dtype):
    for width in range(64 // np.dtype(dtype).itemsize + 2):
        dense = random_bits(rng, (37, width), dtype)
        rows = rng.integers(-37, 37, 2 * GATHER_BATCH + 99)
        assert_same_bits(jagged.getitem(dense, rows), dense[rows])
    rows[GATHER_BATCH + 5] = 37
    with pytest.raises(IndexError, match="index 37"):
        jagged.getitem(dense[:, :1].copy(), rows)


@pytest.mark.cpu_only
@pytest.mark.parametrize(("dtype", "width"), [("int8", 4099), ("float32", 1001), ("float32", 201)])
def test_streamed_results(rng, dtype, width):
    rows = STREAMING_BYTES // (width * np.dtype(dtype).itemsize) + 3
    check_moves(rng, rng.integers(0, width + 9, rows), width, dtype)


@pytest.mark.cpu_only
@pytest.mark.parametrize("width", [4, 48])
def test_streamed_gathers_of_tiny_rows_and_of_whole_cache_lines(rng, width):
    dense = random_bits(rng, (501, width))
    rows = rng.integers(0, len(dense), 2 * STREAMING_BYTES // dense[0].nbytes + 3)
    assert_same_bits(jagged.getitem(dense, rows), dense[rows])


@pytest.mark.cpu_only
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("width", [16, 40, 64])
def test_a_streamed_chain_of_lookups(rng, width, side):
    weights, table = (
        random_bits(rng, (101, width)),
        jagged.SortedTable.from_arrays(np.arange(100), rng.permutation(100), 100),
    )
    ids = with_lengths(
        rng, rng.integers(0, 60, STREAMING_BYTES // weights[:50].nbytes + 3), "int64"
    )
    ids.values[:] %= 120

    def features(ids, weights, table):
        vectors = jagged.embed(weights, jagged.remap(ids, table))
        return jagged.to_dense(vectors, 50, fill=3, pad_side=side)

    arguments = tensor(ids), weights, table
    assert_same_bits(jagged.jit(features)(*arguments), features(*arguments))


@pytest.mark.cpu_only
@pytest.mark.parametrize("count", [1023, 1024, 1025, 9000])
def test_a_scatter_add_keeps_its_order_across_blocks_and_tasks(rng, count):
    rows, upstream = rng.zipf(1.3, count) % 11, rng.standard_normal((count, 130), np.float32)
    expected = reference.scatter_add(11, rows, upstream)
    assert_same_bits(jagged.getitem_grad(upstream, expected.shape, rows), expected)


@pytest.mark.cpu_only
def test_streamed_long_rows(rng):
    giant = STREAMING_BYTES // 4 + 13
    check_moves(rng, [3, giant], giant - 2)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("rows", [SCAN_ROWS - 1, SCAN_ROWS, SCAN_ROWS + 1, 5 * SCAN_ROWS + 7])
def test_scans(rng, dtype, rows):
    lengths = rng.integers(0, 4, rows).astype(dtype)
    lengths[-1] = 9
    offsets = reference.offsets_of(lengths).astype(dtype)
    values = random_bits(rng, (int(offsets[-1]),))
    x = jagged.from_lengths(values, lengths)
    assert_same_bits(x.offsets, offsets)
    assert_same_bits(x.lengths, lengths)
    assert x.max_length == 9
    ids = np.repeat(np.arange(rows, dtype=dtype), lengths)
    assert_same_bits(jagged.from_row_ids(values, ids, rows).offsets, offsets)


@pytest.mark.parametrize("longest", [1, 1000])
def test_row_ids_of_mostly_empty_rows_and_of_long_ones(rng, longest):
    lengths = rng.integers(0, longest + 1, 5000) * (rng.random(5000) < 0.6)
    lengths[2000:4500] = 0
    ids = np.repeat(np.arange(5000), lengths)
    assert_same_bits(jagged.from_row_ids(ids, ids, 5000).offsets, reference.offsets_of(lengths))


def test_rows_joined_across_a_batch(rng):
    parts = [with_lengths(rng, rng.integers(0, 5, rows)) for rows in (700, 0, 1, ROW_BATCH)]
    joined = jagged.concat(list(map(tensor, parts)), 0)
    assert_same_bits(joined.values, np.concatenate([x.values for x in parts]))
    assert_same_bits(joined.lengths, np.concatenate([tensor(x).lengths for x in parts]))


@pytest.mark.parametrize("longest", [2, 600])
def test_nested_rows_in_a_window_find_their_parents(rng, longest):
    counts = rng.integers(0, longest + 1, 6000 // longest) * (rng.random(6000 // longest) < 0.7)
    lengths = rng.integers(0, 4, counts.sum())
    whole = jagged.from_lengths(rng.random(lengths.sum()), [counts, lengths])
    x, weights = whole[3:], rng.random((len(counts) - 3, 1, 1))
    rows = whole.to_list()[3:]
    scaled = [
        [[v * w for v in own] for own in row] for row, w in zip(rows, weights.flat, strict=True)
    ]
    assert (x * weights).to_list() == scaled
    assert x[:, ::-1, 1:].to_list() == [[own[1:] for own in row[::-1]] for row in rows]
    assert x[jagged.reduce(x) > 1].to_list() == [
        [own for own in row if sum(own) > 1] for row in rows
    ]


def test_nested_rows_over_several_tasks(rng):
    outer = reference.offsets_of(rng.integers(0, 4, SCAN_ROWS + 100))
    x = with_lengths(rng, rng.integers(0, 7, outer[-1]))
    x.nested_offsets.insert(0, outer)
    rows = rng.permutation(len(outer) - 1)
    assert_same_rows(tensor(x)[rows], reference.getitem(x, rows))
    dense = reference.to_dense(x)
    assert_same_bits(jagged.to_dense(tensor(x)), dense)
    assert_same_rows(jagged.from_dense(dense, reference.lengths(x)), x)


def test_remap_over_several_tasks(rng):
    ids = random_bits(rng, (100_003,), "int64")
    arrays = random_table(rng, ids, 70_000, unused=5)
    actual = jagged.remap(ids, jagged.SortedTable.from_arrays(*arrays))
    assert_same_bits(actual, reference.remap(ids, *arrays))


def test_first_fault_is_reported_whichever_task_ends_first():
    rows = np.zeros(200_000, np.int64)
    rows[[70_000, 150_000, 199_999]] = 5, 6, 7
    expected = "index 5 at position 70000"
    if IS_ON_GPU:
        # A GPU's blocks run in any order, and it reports whichever fault is met first.
        expected += "|index 6 at position 150000|index 7 at position 199999"
    for _ in range(3):
        with pytest.raises(IndexError, match=expected):
            jagged.getitem(np.arange(3), rows)
