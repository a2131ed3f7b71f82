import jagged
import ml_dtypes
import numpy as np
import pytest
import reference
from reference import assert_same_bits, assert_same_rows
from samples import DTYPES, random_bits, with_lengths


@jagged.jit
def every_move(values, offsets, rows, fill):
    x = jagged.from_offsets(values, offsets)[rows]
    dense = jagged.to_dense(x, 9, fill=fill)
    padded = jagged.pad(dense, [(1, 0), (2, 1)], fill=fill)
    return x, dense, padded, jagged.from_dense(dense, x.lengths)


def check_every_move(x, fill):
    rows = np.arange(len(x.nested_offsets[0]) - 1)[::-1].copy()
    selected, dense, padded, packed = every_move(x.values, x.nested_offsets[0], rows, fill)
    expected = reference.getitem(x, rows)
    assert_same_rows(selected, expected)
    assert_same_bits(dense, reference.to_dense(expected, 9, fill=fill))
    assert_same_bits(padded, reference.pad(dense, [(1, 0), (2, 1)], fill=fill))
    assert_same_rows(packed, reference.from_dense(dense, reference.lengths(expected)))


def awkward_floats(dtype):
    """-0.0, the least subnormal, and NaNs of both signs, with payloads, quiet and signalling."""
    bits = np.dtype(f"u{dtype.itemsize}")
    sign, infinity = 1 << (8 * dtype.itemsize - 1), int(np.array(np.inf, dtype).view(bits))
    patterns = [sign, 1, infinity | 1, sign | infinity | 1, sign - 1, 2 * sign - 2]
    return np.array(patterns, bits).view(dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_elements_move_bit_for_bit(rng, dtype):
    x = with_lengths(rng, rng.integers(0, 12, 50), dtype)
    check_every_move(x, random_bits(rng, (), dtype))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ml_dtypes.bfloat16])
def test_nans_and_negative_zero_survive(dtype):
    floats = awkward_floats(np.dtype(dtype))
    x = reference.Jagged(floats, [np.array([0, 4, 4, 6])])
    for position in range(len(floats)):
        check_every_move(x, floats[position, ...])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ml_dtypes.bfloat16])
def test_nans_survive_a_fused_row_of_several_parts(dtype):
    def join(x, fill):
        return jagged.to_dense(jagged.concat([x, x], 1), 9, fill=fill)

    floats, compiled = awkward_floats(np.dtype(dtype)), jagged.jit(join)
    x = jagged.from_offsets(floats, np.array([0, 4, 4, 6]))
    for fill in floats[:, None]:
        expected = np.tile(fill, (3, 9))
        expected[0, :8], expected[2, :4] = np.tile(floats[:4], 2), np.tile(floats[4:], 2)
        assert_same_bits(compiled(x, fill.reshape(())), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, ml_dtypes.bfloat16])
def test_nans_survive_a_gather_of_columns(dtype):
    grid, columns = awkward_floats(np.dtype(dtype)).reshape(2, 3), np.array([0, -2, 2])
    x = jagged.from_offsets(grid.ravel(), np.array([0, 3, 6]))
    assert_same_bits(x[:, columns], grid[:, columns])


def filled(dtype, fill):
    return jagged.to_dense(jagged.from_lengths(np.zeros(0, dtype), [0]), 1, fill=fill)


def test_numpy_scalar_fill_keeps_its_bits():
    for fill in awkward_floats(np.dtype(np.float32)):
        assert filled("float32", fill).tobytes() == fill.tobytes()


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("int64", 2**62 + 1),
        ("int64", -(2**63)),
        ("int64", -1),
        ("int64", np.int8(-3)),
        ("int64", 2.0),
        ("uint64", 2**64 - 1),
        ("bool", True),
        ("float32", 0.0),
        ("float32", -0.0),
        ("float32", 0.1),
        ("float32", -np.inf),
        ("float32", np.nan),
        ("complex128", 1 - 2j),
        (ml_dtypes.bfloat16, -0.0),
        (ml_dtypes.bfloat16, 0.3),
        (ml_dtypes.bfloat16, 3),
    ],
)
def test_fill_takes_the_type_of_the_data(dtype, fill):
    assert_same_bits(filled(dtype, fill), np.array([[fill]], dtype))


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("int8", 128),
        ("uint64", -1),
        ("int64", 2**63),
        ("int64", 2**70),
        ("int64", 0.5),
        ("bool", 2),
    ],
)
def test_fill_that_would_change_is_refused(dtype, fill):
    with pytest.raises(ValueError, match=f"{fill} does not fit {dtype}"):
        filled(dtype, fill)
