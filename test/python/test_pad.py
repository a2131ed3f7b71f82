import jagged
import numpy as np
import pytest
import reference
from reference import assert_same_bits
from samples import ONE_OF_EACH_SIZE, random_bits


@pytest.mark.parametrize(
    ("items", "pair", "expected"),
    [
        ([1, 2, 3], (2, 1), [9, 9, 1, 2, 3, 9]),
        ([1, 2, 3], (0, 0), [1, 2, 3]),
        ([5, 6, 7, 8], (-1, 2), [6, 7, 8, 9, 9]),
        ([1, 2, 3], (-5, 4), [9, 9]),
        ([1, 2, 3], (4, -5), [9, 9]),
        ([1, 2, 3], (-1, -2), []),
        ([], (1, 1), [9, 9]),
    ],
)
def test_examples(items, pair, expected):
    assert jagged.pad(np.array(items, np.int64), [pair], fill=9).tolist() == expected


def test_no_axes():
    assert_same_bits(jagged.pad(np.array(5), []), np.array(5))


def test_pads_may_be_an_array():
    padded = jagged.pad(np.array([[1]]), np.array([[1, 0], [0, 1]]))
    assert padded.tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize("padded_axes", ["1", "10", "01", "11", "010", "101", "1111"])
def test_random_amounts(rng, padded_axes):
    for _ in range(40):
        array, fill = random_bits(rng, rng.integers(0, 6, len(padded_axes))), random_bits(rng, ())
        pads = []
        for size, is_padded in zip(array.shape, padded_axes, strict=True):
            low = int(rng.choice([-6, -2, -1, 1, 2, 3]))
            high = max(int(rng.integers(-3, 4)), -size - low)
            pads.append((low, high) if is_padded == "1" else (0, 0))
        assert_same_bits(jagged.pad(array, pads, fill=fill), reference.pad(array, pads, fill=fill))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_every_run_length_around_a_vector(rng, dtype):
    for width in range(70):
        array, fill = random_bits(rng, (3, width), dtype), random_bits(rng, (), dtype)
        pads = [(0, 0), (int(rng.integers(1, 70)), int(rng.integers(70)))]
        assert_same_bits(jagged.pad(array, pads, fill=fill), reference.pad(array, pads, fill=fill))
