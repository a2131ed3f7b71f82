import jagged
import numpy as np
import pytest
import reference
from reference import assert_same_rows
from samples import ONE_OF_EACH_SIZE, PLACEMENTS, random_bits, random_jagged

DENSE = np.array([[1, 2], [3, 4], [5, 6]])


def test_too_long_a_row_gets_zeros():
    assert jagged.from_dense(DENSE, [3, 0, 1]).to_list() == [[1, 2, 0], [], [5]]


def test_left_padding():
    assert jagged.from_dense(DENSE, [2, 0, 1], pad_side="left").to_list() == [[1, 2], [], [6]]


def test_rows_are_whole_by_default():
    assert jagged.from_dense(DENSE).to_list() == DENSE.tolist()


def test_round_trip_has_the_same_structure():
    x = jagged.from_list([[1], [2, 3]])
    y = jagged.from_dense(jagged.to_dense(x, 2), x.lengths.copy())
    assert y.offsets.tolist() == [0, 1, 3]
    assert x.with_values(y.values).to_list() == [[1], [2, 3]]


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_every_run_length_around_a_vector(rng, dtype):
    for width in (0, 1, 7, 16, 33, 65, 70):
        dense, lengths = random_bits(rng, (70, width), dtype), [rng.permutation(70)]
        assert_same_rows(jagged.from_dense(dense, lengths), reference.from_dense(dense, lengths))


@pytest.mark.parametrize(("depth", "inner"), [(1, ()), (2, (3,))])
@pytest.mark.parametrize("placement", PLACEMENTS, ids=str)
def test_random_rows(rng, depth, inner, placement):
    for _ in range(25):
        lengths = reference.lengths(random_jagged(rng, depth=depth))
        dense = random_bits(rng, (len(lengths[0]), *rng.integers(0, 8, depth), *inner))
        expected = reference.from_dense(dense, lengths, **placement)
        assert_same_rows(jagged.from_dense(dense, lengths, **placement), expected)
