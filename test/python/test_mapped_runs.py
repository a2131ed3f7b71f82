"""Arithmetic that is fused with a copy of rows on a CPU. Its bits are those of the unfused ops."""

import jagged
import ml_dtypes
import numpy as np
import pytest
from reference import assert_same_bits
from samples import every_other, random_numbers

pytestmark = pytest.mark.cpu_only

# Around each vector size, and on both sides of the longest run that is written in whole vectors.
LENGTHS = [*range(36), 63, 64, 65, 127, 129, 223, 257, 1025]


def draw_rows(rng, dtype, inner=(), lengths=LENGTHS):
    lengths = rng.permutation(lengths)
    return jagged.from_lengths(random_numbers(rng, (lengths.sum(), *inner), dtype), lengths)


def check(function, cases):
    fused = jagged.jit(function)
    for arguments in cases:
        result, expected = fused(*arguments), function(*arguments)
        if isinstance(expected, jagged.JaggedTensor):
            np.testing.assert_array_equal(result.lengths, expected.lengths)
            result, expected = result.compact().values, expected.compact().values
        assert_same_bits(result, expected)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("uint8", "float32"),
        ("int64", "int8"),
        ("int16", "uint64"),
        ("float32", ml_dtypes.bfloat16),
        (ml_dtypes.bfloat16, "float64"),
        ("float64", "float16"),
        ("float32", "int32"),
    ],
)
def test_conversions(rng, source, target):
    x = draw_rows(rng, source)
    check(
        lambda x, width: jagged.to_dense(x.astype(target), width, fill=3, pad_side="left"),
        [(x, width) for width in (0, 1, 5, 33, 224, 225, 1100)],
    )
    check(lambda x, rows: x[rows].astype(target), [(x, rng.integers(0, len(x), 200))])


def test_several_sources_of_different_widths(rng):
    x = draw_rows(rng, "float32")
    y = jagged.from_lengths(random_numbers(rng, x.values.shape, "int8"), x.lengths)
    rows = rng.permutation(len(x))
    check(lambda x, y, width: jagged.to_dense(x * y - x, width), [(x, y, 9), (x, y, 300)])
    check(lambda x, y, rows: (x[:, 1:] / y[:, :-1].astype("f4"))[rows], [(x, y, rows)])


@pytest.mark.parametrize("inner", [(), (3,), (64,)])
def test_a_scalar_for_each_row(rng, inner):
    x = draw_rows(rng, "float32", inner)
    scales, rows = random_numbers(rng, (len(x), *[1] * len(inner))), rng.permutation(len(x))
    check(lambda x, scales: x * scales, [(x, scales), (x[3:-2], scales[3:-2])])
    check(lambda x, scales, rows: x[rows] * scales + 1, [(x, scales, rows)])


def test_the_fill_is_mapped_too(rng):
    x = draw_rows(rng, "int32")
    shifts = random_numbers(rng, (len(x),), "int32")
    check(
        lambda x, width, shifts: jagged.to_dense(x, width, fill=7) * 3 + shifts[:, None],
        [(x, width, shifts) for width in (3, 40, 2000)],
    )
    check(lambda x: jagged.pad(jagged.pad(x, [(0, 0), (0, 2)]) + 1, [(0, 0), (1, 0)]), [(x,)])


def test_strided_sources(rng):
    x = draw_rows(rng, "float64")
    spread = x.with_values(every_other(x.values))
    check(lambda x, y: jagged.to_dense(x + y, 20), [(x, spread), (spread, x)])


def test_dense_rows(rng):
    arrays = [random_numbers(rng, (300, width), "int16") for width in (1, 7, 16, 600)]
    rows = rng.integers(-300, 300, 500)
    check(lambda a, rows: a[rows] * 3, [(a, rows) for a in arrays])
    check(lambda a: jagged.pad(a * 3, [(1, 0), (2, 1)], fill=5), [(a,) for a in arrays])


@pytest.mark.parametrize("lengths", [LENGTHS, [0, 1, 2, 3, 9] * 20, []])
def test_slow_arithmetic_over_long_and_short_rows(rng, lengths):
    x = draw_rows(rng, "float32", lengths=np.array(lengths, int))
    widths = [(rows, width) for rows in (x, x[3:-2]) for width in (0, 1, 4, 40)]
    check(lambda x, width: jagged.to_dense(np.tanh(x) + x, width, fill=2, keep="last"), widths)
    check(lambda x, width: jagged.to_dense(x.astype("int16") % 7 > 2, shape=(9, width)), widths)
    check(lambda x: jagged.to_dense(np.tanh(x), pad_side="left"), [(x,)])
    check(lambda x, rows: np.tanh(x[rows] * 2), [(x, rng.permutation(len(x)))])


def test_only_short_rows_are_stored_for_slow_arithmetic(rng):
    def count_copies(function, x, *arguments):
        with jagged.profile() as counts:
            jagged.jit(function)(x, *arguments)
        return counts.bytes_allocated // x.values.nbytes

    def logarithms(x, width):
        return jagged.to_dense(np.log(x), width)

    def silu(x, rows):
        selected = x[rows]
        return selected / (1 + np.exp(-selected))

    short, long = (draw_rows(rng, "float64", lengths=[length] * 1000) for length in (15, 16))
    assert count_copies(logarithms, short, 8) == 1
    assert count_copies(logarithms, short, 7) == count_copies(logarithms, long, 9) == 0
    assert count_copies(silu, short, np.arange(1000)) == 2
    assert count_copies(lambda x, rows: x[rows] * 2, short, np.arange(1000)) == 1
    check(silu, [(short, rng.permutation(1000))])


def test_a_streamed_result(rng):
    x = draw_rows(rng, "int16", lengths=[0, 3, 1001, 2_200_001])
    check(lambda x, rows: x[rows].astype("int64") - 1, [(x, np.array([1, 3, 0, 2]))])


def test_a_bad_row_is_reported(rng):
    x = draw_rows(rng, "float32")
    with pytest.raises(IndexError, match=f"index {len(x)}"):
        jagged.jit(lambda x, rows: x[rows] * 2)(x, np.array([0, len(x)]))
    with pytest.raises(ValueError, match="length"):
        jagged.jit(lambda x, y: jagged.to_dense(x * y, 4))(x, draw_rows(rng, "float32"))


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
def test_booleans(rng, dtype):
    x = draw_rows(rng, dtype)
    flags, rows = x > 0, rng.integers(0, len(x), 200)
    widths = (0, 3, 33, 224, 225, 1100)
    check(
        lambda x, width: jagged.to_dense(x > 0, width, fill=True, pad_side="left"),
        [(x, width) for width in widths],
    )
    check(
        lambda x, flags, width: jagged.to_dense(jagged.where(flags & (x < 1), x, 2), width),
        [(x, flags, width) for width in widths],
    )
    check(lambda flags, rows: ~flags[rows], [(flags, rows)])


@pytest.mark.parametrize("function", [np.sqrt, np.floor, np.ceil, np.trunc, np.rint])
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_roots_and_roundings(rng, function, dtype):
    x = draw_rows(rng, dtype)
    check(lambda x, width: jagged.to_dense(function(abs(x) * 9), width), [(x, 5), (x, 1100)])
