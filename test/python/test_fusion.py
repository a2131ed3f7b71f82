"""What fused pipelines launch, read back and allocate, and which of their errors remain."""

import jagged
import nested
import numpy as np
import pytest
from nested import assert_same
from samples import IS_ON_GPU, tensor, with_lengths


def embedded(ops, ids, rows, table, weights):
    return ops.embed(weights, ops.remap(ids[rows][:, -50:], table))


def features(ops, *arguments):
    return [ops.to_dense(embedded(ops, *arguments), 50, pad_side="left")]


def sums(ops, *arguments):
    return [ops.reduce(embedded(ops, *arguments), "sum")]


def maxima(ops, *arguments):
    return [ops.reduce(embedded(ops, *arguments), "max")]


def weighted_means(ops, ids, rows, table, weights):
    ages = ops.positions(ids[rows][:, -50:]).astype(np.float32)
    return [ops.reduce(embedded(ops, ids, rows, table, weights), "mean", ages + 1)]


def siblings(ops, ids, rows, table, _):
    tokens = ops.pad(ids[rows][:, :48], [(0, 0), (1, 1)], fill=3)
    slots, places = ops.remap(tokens, table), ops.positions(tokens)
    return [ops.to_dense(slots, 50), ops.to_dense(places * 0.5, 50), ops.mask(tokens, 50)]


@pytest.mark.parametrize("pipeline", [features, sums, maxima, weighted_means, siblings])
def test_one_launch_that_allocates_only_its_results(rng, pipeline):
    ids = with_lengths(rng, rng.integers(0, 120, 300), "int64")
    ids.values[:] %= 40
    rows, table = rng.integers(-300, 300, 40), (np.arange(0, 40, 2), rng.permutation(20), 20)
    weights = rng.integers(1, 100, (21, 8)).astype(np.float32)
    arguments = tensor(ids), rows, jagged.SortedTable.from_arrays(*table), weights
    with jagged.profile() as counts:
        results = jagged.jit(lambda *given: pipeline(jagged, *given))(*arguments)
    for pair in zip(results, pipeline(nested, nested.of(ids), rows, table, weights), strict=True):
        assert_same(*pair)
    assert (counts.launches, counts.host_reads) == (IS_ON_GPU, 0)
    assert counts.bytes_allocated - sum(result.nbytes for result in results) < 256


def test_siblings_may_take_their_width_from_an_argument():
    @jagged.jit
    def batch(ids, width):
        return jagged.to_dense(ids, width), jagged.to_dense(ids * 2, width), jagged.mask(ids, width)

    ids = jagged.from_list([[1, 2, 3], [4]])
    with jagged.profile() as counts:
        results = [result.tolist() for result in batch(ids, 2)]
    assert results == [[[1, 2], [4, 0]], [[2, 4], [8, 0]], [[True, True], [True, False]]]
    assert counts.launches == IS_ON_GPU


@jagged.jit
def first_two(ids, rows, weights):
    return jagged.to_dense(jagged.embed(weights, ids[rows]), 2)[:2]


IDS, WEIGHTS = [[0, 1, 99], [1], [-7]], np.array([10.0, 20.0])


def test_what_is_cut_off_is_never_looked_up():
    ids = jagged.from_list(IDS)
    assert first_two(ids, np.array([0, 1, 2]), WEIGHTS).tolist() == [[10, 20], [20, 0]]


@pytest.mark.parametrize(
    ("rows", "message"), [([1, 2], "id -7 .* 2 rows"), ([1, 3], "index 3 .*size 3")]
)
def test_errors_in_what_is_used_remain(rows, message):
    with pytest.raises(IndexError, match=message):
        first_two(jagged.from_list(IDS), np.array(rows), WEIGHTS)


def test_fills_are_neither_looked_up_nor_computed_with():
    compiled = jagged.jit(lambda ids, w: jagged.to_dense(jagged.embed(w, ids - 5) + 1, 2, fill=-1))
    assert compiled(jagged.from_list([[6], []]), WEIGHTS).tolist() == [[21, -1], [-1, -1]]
    no_ids = jagged.from_list([[]], "int64")
    assert compiled(no_ids, WEIGHTS[:0]).tolist() == [[-1, -1]]


@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "float32"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_computed_rows_of_each_length_around_one_masked_step(rng, dtype, side):
    def compute(ops, x, width):
        return ops.to_dense(x + x + ops.positions(x).astype(dtype), width, fill=7, pad_side=side)

    x = with_lengths(rng, rng.permutation(70), dtype)
    x.values[:] = rng.integers(-20, 20, len(x.values))
    compiled = jagged.jit(lambda *given: compute(jagged, *given))
    for width in (1, 31, 32, 33, 70):
        assert_same(compiled(tensor(x), width), compute(nested, nested.of(x), width))


def test_a_false_assume_inside_a_pipeline_names_the_row():
    compiled = jagged.jit(lambda x, rows: jagged.reduce(x[rows].assume(min_length=1) * 2))
    x = jagged.from_list([[1, 2], [], [3]])
    assert compiled(x, np.array([2, 0])).tolist() == [6, 6]
    with pytest.raises(ValueError, match=r"row 2 .*length 0.*at least 1"):
        compiled(x, np.array([2, 0, 1]))
