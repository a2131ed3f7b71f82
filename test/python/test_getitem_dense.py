"""Indexing of dense arrays, against NumPy."""

import jagged
import numpy as np
import pytest
from indices import dense_pattern, random_index
from reference import assert_same_bits
from samples import ONE_OF_EACH_SIZE, inputs, random_bits, reversed_strides, seeds


def check_pattern(rng, pattern, rank, dtype="float32", place=np.asarray):
    for _ in inputs(30):
        array = random_bits(rng, rng.choice([0, 1, 2, 3, 4, 5, 5, 5, 19], rank), dtype)
        index = random_index(rng, pattern, array)
        try:
            expected = np.asarray(array[index])
        except IndexError:
            with pytest.raises(IndexError):
                jagged.getitem(place(array), index)
        else:
            assert_same_bits(jagged.getitem(place(array), index), expected)


@pytest.mark.parametrize(
    ("pattern", "rank", "dtype"),
    [
        ("i new ... a:b:k", 3, "float32"),
        (": row", 3, "int8"),
        ("column row", 2, "float16"),
        ("i a: grid", 3, "int64"),
        (": row ... row", 3, "complex128"),
        ("mask2 ::k", 3, "float32"),
        (":b mask1 column", 3, "float32"),
        ("mask0 : point", 2, "int8"),
    ],
)
def test_patterns(rng, pattern, rank, dtype):
    check_pattern(rng, pattern, rank, dtype)


@pytest.mark.parametrize("seed", seeds(4))
def test_random_patterns(rng, seed):
    rank, place = int(rng.integers(1, 5)), reversed_strides if seed % 4 == 3 else np.asarray
    check_pattern(rng, dense_pattern(rng, rank), rank, rng.choice(ONE_OF_EACH_SIZE), place)


def test_an_int_apart_from_an_array_puts_their_axis_first():
    array = np.arange(12).reshape(2, 2, 3)
    assert jagged.getitem(array, np.s_[1, :, [2, 0]]).tolist() == [[8, 11], [6, 9]]


@pytest.mark.parametrize("inner", [(), (2,), (9,)])
def test_a_grid_of_rows_and_columns(rng, inner):
    array = rng.random((40, 300, *inner), np.float32)
    for down, across in (1, 1), (9, 5), (50, 200), (3, 200):
        rows, columns = rng.integers(-40, 40, down), rng.integers(-300, 300, across)
        for index in (rows[:, None], columns), np.ix_(rows, columns), (rows[None], rows[:, None]):
            assert_same_bits(jagged.getitem(array, index), array[index])
    rows[2] = 40
    with pytest.raises(IndexError, match="index 40"):
        jagged.getitem(array, (rows[:, None], columns[:5]))


def test_literal_indices(rng):
    indices = np.s_[-1, None, ..., ::-2], np.s_[1:-1, 5:0:-3], np.s_[:0, 0], np.s_[True, :, [1, 0]]
    select = jagged.jit(lambda array: [array[index] for index in indices])
    for _ in inputs(10):
        array = random_bits(rng, rng.integers(2, 8, 3))
        for actual, index in zip(select(array), indices, strict=True):
            assert_same_bits(actual, array[index])


@pytest.mark.cpu_only
@pytest.mark.parametrize("cells", [1, 3, 16, 70])
@pytest.mark.parametrize("picks", [1, 4, 9, 40])
def test_many_short_lines_of_gathered_rows(rng, picks, cells):
    table = rng.random((300, cells), np.float32)
    block = rng.integers(300, size=(12_000 // picks, picks))
    slabs, columns = table[rng.integers(300, size=(len(block), 5))], block[0] % 5
    for source in (table, np.asfortranarray(table)):
        for ids in (block, np.asfortranarray(block)):
            np.testing.assert_array_equal(jagged.getitem(source, ids), table[block])
            np.testing.assert_array_equal(jagged.embed(source, ids), table[block])
    np.testing.assert_array_equal(jagged.getitem(slabs, np.s_[:, columns]), slabs[:, columns])
    block[-1, -1] = 300
    with pytest.raises(IndexError, match="index 300"):
        jagged.getitem(table, block)
