import jagged
import nested
import numpy as np
import pytest
import reference
from reference import assert_same_bits
from samples import (
    ONE_OF_EACH_SIZE,
    VECTORS,
    Kind,
    inputs,
    random_bits,
    random_kind,
    reversed_strides,
    seeds,
)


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


@pytest.mark.parametrize("dtype", ["int16", "float64"])
@pytest.mark.parametrize("sides", [(1, 1), (0, 40)])
def test_rows_of_up_to_a_page(rng, dtype, sides):
    for row_bytes in (1100, 4080, 4200):
        a = rng.integers(1, 999, (3, 5, row_bytes // np.dtype(dtype).itemsize)).astype(dtype)
        pads = [(0, 0), (1, 1), sides]
        np.testing.assert_array_equal(jagged.pad(a, pads), np.pad(a, pads))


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


def check_mode(rng, mode, padded_axes, dtype, place=np.asarray):
    for _ in inputs(30):
        array = random_bits(rng, rng.choice([1, 2, 3, 5, 37], len(padded_axes)), dtype)
        pads = []
        for size, is_padded in zip(array.shape, padded_axes, strict=True):
            pair = int(rng.integers(1, 12)), int(rng.integers(1 - size, 12))
            pads.append(pair[:: rng.choice([1, -1])] if is_padded == "1" else (0, 0))
        kept = array[*(slice(max(-low, 0), min(high, 0) or None) for low, high in pads)]
        expected = np.pad(kept, np.maximum(pads, 0), mode)
        assert_same_bits(jagged.pad(place(array), pads, mode=mode), expected)


@pytest.mark.parametrize(
    ("mode", "padded_axes", "dtype"),
    [
        ("edge", "11", "int8"),
        ("reflect", "110", "float16"),
        ("wrap", "01", "complex128"),
        ("symmetric", "11", "int32"),
    ],
)
def test_modes(rng, mode, padded_axes, dtype):
    check_mode(rng, mode, padded_axes, dtype)


@pytest.mark.parametrize("seed", seeds(1))
def test_random_modes(rng, seed):
    mode, axes = (
        str(rng.choice(["edge", "reflect", "symmetric", "wrap"])),
        f"{rng.integers(1, 8):b}",
    )
    place = reversed_strides if seed % 3 == 2 else np.asarray
    check_mode(rng, mode, axes[:: rng.choice([1, -1])], rng.choice(ONE_OF_EACH_SIZE), place)


def check_jagged(rng, kind, mode, padded_axes):
    for _ in inputs(30):
        (x, lists), fill = kind.draw(rng), random_bits(rng, (), kind.dtype)[()]
        lows = [-2, -1, 1, 1, 2, 3] if mode == "constant" else [-1, 1, 1, 2, 7]
        pads = [
            (int(rng.choice(lows)), int(rng.choice([0, 0, *lows])))[:: rng.choice([1, -1])]
            if is_padded == "1"
            else (0, 0)
            for is_padded in padded_axes
        ]
        try:
            expected = nested.pad(lists, pads, mode=mode, fill=fill)
        except ValueError:
            with pytest.raises(ValueError, match="cannot pad"):
                jagged.pad(x, pads, mode=mode, fill=fill)
        else:
            nested.assert_same(jagged.pad(x, pads, mode=mode, fill=fill), expected)


@pytest.mark.parametrize(
    ("kind", "mode", "padded_axes"),
    [
        (Kind(), "constant", "01"),
        (VECTORS, "constant", "111"),
        (Kind(), "edge", "01"),
        (Kind(fact="three"), "reflect", "11"),
        (Kind(fact="three"), "symmetric", "01"),
        (Kind(depth=2), "wrap", "011"),
    ],
    ids=str,
)
def test_jagged(rng, kind, mode, padded_axes):
    check_jagged(rng, kind, mode, padded_axes)


@pytest.mark.parametrize("seed", seeds(2))
def test_jagged_of_random_kinds(rng, seed):
    kind, mode = (
        random_kind(rng),
        rng.choice(["constant", "constant", "edge", "reflect", "symmetric", "wrap"]),
    )
    rank = 1 + kind.depth + len(kind.inner)
    check_jagged(rng, kind, str(mode), f"{rng.integers(1, 2**rank):0{rank}b}")
