"""Operators, ufuncs, where and astype, against NumPy. One program holds many, to save time."""

import itertools
import operator

import jagged
import ml_dtypes
import nested
import numpy as np
import pytest
from nested import assert_same
from reference import assert_same_bits
from samples import ROUNDS, VECTORS, Kind, inputs, random_bits, random_kind, random_numbers, seeds

ANY = (
    "add subtract multiply negative positive square equal not_equal less less_equal greater "
    "greater_equal maximum minimum absolute sign floor_divide remainder logical_and logical_or "
    "logical_xor logical_not"
)
INTEGER = "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift divide"
FLOAT = "divide sqrt floor ceil trunc rint isnan isinf isfinite reciprocal"
ROUNDED = (
    "exp exp2 expm1 log log10 log1p log2 cbrt power sin cos tan arcsin arccos arctan arctan2 "
    "sinh cosh tanh arcsinh arccosh arctanh"
)
UFUNCS = {
    "float32": f"{ANY} {FLOAT}",
    "int8": f"{ANY} {INTEGER}",
    "uint64": "maximum less floor_divide remainder right_shift divide",
    "float16": "add multiply divide less sqrt",
    "bool": "add multiply maximum less invert bitwise_xor",
    "complex64": "add subtract negative conjugate equal not_equal",
}
if ROUNDS > 1:
    UFUNCS |= dict.fromkeys(
        ["int16", "int32", "int64", "uint8", "uint32", "uint64"], UFUNCS["int8"]
    )
    UFUNCS |= dict.fromkeys(["float16", "float64", ml_dtypes.bfloat16], UFUNCS["float32"])


def special_values(rng, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        edges = np.array([0, 1, 2, 3, -1, -2, -7, limits.bits - 1, limits.bits]).astype(dtype)
        special = np.append(edges, np.array([limits.min, limits.max], dtype))
    else:
        limits = ml_dtypes.finfo(dtype)
        extremes = [limits.max, limits.tiny, limits.smallest_subnormal]
        edges = np.array([0, 0.5, 1, 1.5, 2.5, 7, np.inf, *map(float, extremes)])
        special = np.concatenate([edges, -edges, [np.nan]]).astype(dtype)
    return np.concatenate([special, random_numbers(rng, (8,), dtype)])


def all_pairs(rng, left, right=None):
    x, y = special_values(rng, left), special_values(rng, right or left)
    return np.repeat(x, len(y)), np.tile(y, len(x))


def assert_same_numbers(actual, expected, what):
    """The payload of a NaN that arithmetic makes is unspecified."""
    assert actual.dtype == expected.dtype, what
    bits = [np.where(np.isnan(x), x.dtype.type(0), x) for x in (actual, expected)]
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected), str(what))
    np.testing.assert_array_equal(bits[0], bits[1], str(what))
    assert bits[0].tobytes() == bits[1].tobytes(), what


def compute(names, x, y):
    ufuncs = [getattr(np, name) for name in names.split()]
    with np.errstate(all="ignore"):
        return {ufunc.__name__: ufunc(*(x, y)[: ufunc.nin]) for ufunc in ufuncs}


@pytest.mark.parametrize("dtype", UFUNCS)
def test_exact_ufuncs(rng, dtype):
    x, y = all_pairs(rng, dtype)
    results = jagged.jit(compute)(UFUNCS[dtype], x, y)
    for name, expected in compute(UFUNCS[dtype], x, y).items():
        actual = results[name]
        if name in ("maximum", "minimum", "sign"):
            # NumPy leaves the sign of a zero to the machine.
            actual, expected = (array + array.dtype.type(0) for array in (actual, expected))
        assert_same_numbers(actual, expected, name)


@pytest.mark.parametrize("dtype", ["float32", "float64"][:ROUNDS])
def test_rounded_ufuncs(rng, dtype):
    x, y = all_pairs(rng, dtype)
    results, limits = jagged.jit(compute)(ROUNDED, x, y), np.finfo(dtype)
    for name, expected in compute(ROUNDED, x, y).items():
        np.testing.assert_allclose(
            results[name], expected, 8 * limits.eps, limits.tiny, err_msg=name
        )


def test_operators_on_either_side_of_a_number():
    names = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt ge ne"

    def apply(x):
        functions = [getattr(operator, name) for name in names.split()]
        return [function(3, x) for function in functions] + [x - 3, x**3, -x, ~x, abs(x), x == 3]

    x = jagged.from_lengths(np.arange(1, 41), [30, 0, 10])
    for actual, expected in zip(jagged.jit(apply)(x), apply(x.values), strict=True):
        assert_same_bits(actual.values, expected)


def test_promotion(rng):
    def mix(ops, i8, u8, i64, u64, f32):
        return i8 + u8, i64 < u64, i64 * f32, i8 * 0.5, f32 + 0.1, ops.where(i8, u8, f32)

    (i8, u8), (i64, u64) = all_pairs(rng, "int8", "uint8"), all_pairs(rng, "int64", "uint64")
    arrays = i8, u8, i64, u64, random_numbers(rng, i8.shape)
    results = jagged.jit(lambda *arrays: mix(jagged, *arrays))(*arrays)
    for number, pair in enumerate(zip(results, mix(np, *arrays), strict=True)):
        assert_same_numbers(*pair, number)


CAST_DTYPES = [
    "bool",
    "int8",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float64",
    ml_dtypes.bfloat16,
]


def saturate(array, dtype):
    limits = np.iinfo(dtype)
    numbers = np.nan_to_num(array.astype(np.float64)).tolist()
    return np.array([min(max(int(number), limits.min), limits.max) for number in numbers], dtype)


@pytest.mark.parametrize("source", CAST_DTYPES if ROUNDS > 1 else ["float64", "int64"])
def test_casts(rng, source):
    x, targets = special_values(rng, source), [*CAST_DTYPES, "float32", "complex64"]
    results = jagged.jit(lambda x: [x.astype(dtype) for dtype in targets])(x)
    for dtype, actual in zip(targets, results, strict=True):
        saturates = x.dtype.kind not in "biu" and np.dtype(dtype).kind in "iu"
        with np.errstate(all="ignore"):
            assert_same_numbers(actual, saturate(x, dtype) if saturates else x.astype(dtype), dtype)


@pytest.mark.parametrize("seed", seeds(2))
def test_rows_with_other_offsets_and_an_operand_for_each_row(rng, seed):
    kind = random_kind(rng, dtype="int64")
    for _ in inputs(15):
        x, lists = kind.draw(rng)
        packed, per_row = lists.unwrap(), rng.integers(0, 2, len(x)).astype(bool)
        other = packed._replace(values=random_bits(rng, packed.values.shape, "int64"))
        y = jagged.from_offsets(*other)
        assert_same(jagged.where(per_row, x, y), nested.where(per_row, lists, other))


def test_a_dense_operand_skips_the_jagged_axis(rng):
    for rows, rectangle in itertools.product([0, 4], [False, True]):
        x, _ = VECTORS.draw(rng, rows)
        x.values[:] = random_numbers(rng, x.values.shape)
        scales = random_numbers(rng, (rows if rectangle else 1, 3))
        each = np.repeat(np.broadcast_to(scales, (rows, 3)), x.lengths, 0)
        assert_same_bits((x * scales).compact().values, x.compact().values * each)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64"])
def test_the_sizes_decide_which_operand_stretches(rng, dtype):
    @jagged.jit
    def both(a, b):
        return a - b, jagged.reduce(a * b, "max", axis=1)

    for width in (1, 3, 8, 16, 17, 50):
        shapes = [(5, width), (1, width), (5, 1), (1, 1)]
        for pair in itertools.product(shapes, shapes):
            a, b = (rng.integers(1, 11, shape).astype(dtype) for shape in pair)
            differences, largest = both(a, b)
            assert_same_bits(differences, a - b)
            assert_same_bits(largest, (a * b).max(1))


def test_numbers_are_run_time_values(rng):
    x, lists = Kind().draw(rng, rows=5)
    assert_same(x + 1, lists + 1)
    with jagged.profile() as counts:
        for number in (0, -1, 2**62 + 1):
            assert_same(x + number, lists + number)
    assert counts.compilations + counts.cache_loads == 0


@pytest.mark.parametrize("dtype", ["int64", "uint64", "int8"])
def test_a_comparison_with_an_integer_that_no_dtype_holds(dtype):
    values = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    x = jagged.from_lengths(values, [2])
    for number in 2**64, 2**64 - 1, -(2**63), -(2**63) - 1, 10**400:
        assert (x < number).to_list() == [[int(value) < number for value in values]]
        assert (x == number).to_list() == [[int(value) == number for value in values]]


def test_a_column_may_stop_being_one():
    x = jagged.from_lengths(np.ones(4), [2, 2])
    for weights in [[2.0], [3.0]], [[2.0, 4.0], [3.0, 5.0]], [[7.0]]:
        assert (x * np.array(weights)).to_list() == (np.ones((2, 2)) * weights).tolist()


def test_captured_tensors_keep_their_rows_beside_a_traced_one():
    x = jagged.from_offsets(np.arange(6.0), np.array([0, 2, 3]))
    y = x.with_values(x.values * 10)
    condition = jagged.from_offsets(np.arange(6) == 4, np.array([3, 5, 6]))
    assert jagged.jit(lambda c: jagged.where(c, x, y))(condition).to_list() == [[0, 1], [20]]
