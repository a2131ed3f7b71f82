import jagged
import numpy as np
import pytest
import reference
from reference import assert_same_bits, assert_same_rows
from samples import random_bits, random_jagged, random_rows, tensor, with_lengths


def test_negative_rows_count_from_the_end():
    x = jagged.from_list([[1, 2, 3], [4], [5, 6]])
    assert x[[-1, 0]].to_list() == [[5, 6], [1, 2, 3]]
    assert jagged.getitem(x, np.array([-3, -3])).to_list() == [[1, 2, 3], [1, 2, 3]]


def test_only_empty_rows():
    selected = jagged.from_list([[], [8], []])[[0, 2]]
    assert (selected.values.tolist(), selected.offsets.tolist()) == ([], [0, 0, 0])


def test_no_rows():
    selected = jagged.from_list([[1], [2]])[[]]
    assert (selected.values.tolist(), selected.offsets.tolist()) == ([], [0])


@pytest.mark.parametrize(
    ("depth", "inner", "offsets"),
    [(1, (), "int64"), (1, (3,), "int32"), (2, (), "int32"), (3, (2, 2), "int64")],
)
def test_jagged_rows(rng, depth, inner, offsets):
    for _ in range(30):
        x = random_jagged(rng, depth=depth, inner=inner, offsets=offsets)
        rows = random_rows(rng, len(x.nested_offsets[0]) - 1)
        selected = tensor(x)[rows]
        assert_same_rows(selected, reference.getitem(x, rows))
        assert selected.offsets.dtype == offsets


@pytest.mark.parametrize("fact", [{"length": 3}, {"uniform": True}, {"max_length": 3}], ids=str)
def test_rows_with_facts(rng, fact):
    x = with_lengths(rng, [3] * 5)
    for rows in (np.array([4, -5, 4]), np.zeros(0, np.int64)):
        selected, expected = tensor(x).assume(**fact)[rows], reference.getitem(x, rows)
        assert_same_rows(selected, expected)
        assert_same_bits(jagged.to_dense(selected), reference.to_dense(expected))


@pytest.mark.parametrize(("rank", "index_rank"), [(1, 1), (2, 1), (3, 2), (2, 0)])
def test_dense_rows(rng, rank, index_rank):
    for _ in range(25):
        array = random_bits(rng, (5, *rng.integers(0, 20, rank - 1)))
        rows = np.asarray(rng.integers(-5, 5, rng.integers(0, 5, index_rank)))
        assert_same_bits(jagged.getitem(array, rows), array[rows])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "int32", "uint64"])
def test_index_of_any_width(dtype):
    rows = [-128, 127, -1] if dtype.startswith("int") else [255, 128, 0]
    selected = jagged.getitem(np.arange(300), np.array(rows, dtype))
    assert selected.tolist() == [row % 300 for row in rows]
