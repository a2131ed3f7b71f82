"""embed and reduce."""

import jagged
import ml_dtypes
import nested
import numpy as np
import pytest
from nested import assert_same
from reference import Jagged, assert_same_bits, offsets_of
from samples import (
    IS_ON_GPU,
    ONE_OF_EACH_SIZE,
    Kind,
    inputs,
    random_bits,
    random_kind,
    random_numbers,
    seeds,
    tensor,
)

KINDS = ["sum", "mean", "max", "min"]


@jagged.jit
def reductions(x, weights=None):
    return [jagged.reduce(x, kind, weights) for kind in KINDS]


@pytest.mark.parametrize("seed", seeds(2))
def test_embed(rng, seed):
    kind = random_kind(rng, dtype=str(rng.choice(["int64", "int32", "uint8"])))
    dtype, row = rng.choice(ONE_OF_EACH_SIZE), [(64,), (), (2, 3), (17,)][seed % 4]
    for _ in inputs(20):
        (ids, _), weights = kind.draw(rng), random_bits(rng, (rng.integers(1, 256), *row), dtype)
        ids.values[:] = rng.integers(0, len(weights), ids.values.shape)
        assert_same(jagged.embed(weights, ids), nested.embed(weights, nested.of(ids)))


def test_embed_of_an_array(rng):
    weights, ids = random_bits(rng, (50, 8)), rng.integers(0, 50, (700, 13))
    assert_same_bits(jagged.embed(weights, ids), weights[ids])


def test_ids_outside_the_window_are_no_error():
    ids = jagged.from_offsets(np.array([-1, 1, 0, 99]), np.array([1, 3, 3]))
    assert jagged.embed(np.array([5, 6]), ids).to_list() == [[6, 5], []]


def whole_numbers(rng, shape, dtype):
    """Not 0, whose sign NumPy's max leaves open, and with sums that are exact in any order."""
    if np.dtype(dtype).kind in "biu":
        return random_bits(rng, shape, dtype)
    return (rng.integers(1, 9, shape) * rng.choice([-1, 1], shape)).astype(dtype)


def check_reduce(rng, kind, is_weighted):
    for _ in inputs(20):
        x, _ = kind.draw(rng)
        x.values[:] = whole_numbers(rng, x.values.shape, kind.dtype)
        weights = (
            x.with_values(rng.integers(1, 3, len(x.values)).astype(kind.dtype))
            if is_weighted
            else None
        )
        for name, actual in zip(KINDS, reductions(x, weights), strict=True):
            expected = nested.reduce(
                nested.of(x), name, nested.of(weights) if is_weighted else None
            )
            assert_same(actual, expected)


@pytest.mark.parametrize(
    ("kind", "is_weighted"),
    [
        (Kind("int8", depth=2), False),
        (Kind("float32", inner=(19,)), True),
        (Kind("float32", inner=(2, 3)), False),
    ],
    ids=str,
)
def test_reduce(rng, kind, is_weighted):
    check_reduce(rng, kind, is_weighted)


@pytest.mark.parametrize("seed", seeds(1))
def test_reduce_of_random_kinds(rng, seed):
    dtype = str(rng.choice(["bool", "uint16", "int32", "float16", "float32", "float64"]))
    check_reduce(rng, random_kind(rng, dtype=dtype), is_weighted=seed % 2 and dtype.startswith("f"))


def test_special_values():
    rows = [[1, np.nan, 2], [], [-np.inf, -3], [np.inf, -np.inf], [-2, -1], [1] * 70 + [np.nan]]
    nan, inf = np.nan, np.inf
    expected = [
        [nan, 0, -inf, nan, -3, nan],
        [nan, 0, -inf, nan, -1.5, nan],
        [nan, 0, -3, inf, -1, nan],
        [nan, 0, -inf, -inf, -2, nan],
    ]
    np.testing.assert_array_equal(reductions(jagged.from_list(rows, "float32")), expected)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_minus_zero_is_less_than_zero(dtype):
    x = jagged.from_list([[0.0, -0.0], [-0.0, 0.0], [-0.0], [-0.0] * 70 + [0.0]], dtype)
    assert np.signbit(jagged.reduce(x, "max")).tolist() == [False, False, True, False]
    assert np.signbit(jagged.reduce(x, "min")).all()


@pytest.mark.parametrize("inner", [(), (3,)])
def test_a_few_long_rows_are_reduced_in_pieces_on_a_gpu(rng, inner):
    lengths = [5000, 0, 3, 9001]
    x = jagged.from_lengths(rng.integers(-9, -1, (sum(lengths), *inner)).astype("f4"), lengths)
    rows = np.split(x.values, x.offsets[1:-1])
    for kind in ("mean", "max"):
        with jagged.profile() as counts:
            actual = jagged.reduce(x, kind)
        expected = [getattr(row, kind)(0) if len(row) else np.zeros(inner) for row in rows]
        np.testing.assert_allclose(actual, expected, rtol=1e-6)
        assert (counts.launches, counts.host_reads) == (2 * IS_ON_GPU, 0)


def test_sums_of_long_rows_stay_within_the_bound_of_any_order(rng):
    lengths = np.array([0, 1, 15, 16, 17, 64, 1000, 70_001, *rng.integers(0, 40, 50)])
    x = Jagged(random_numbers(rng, (lengths.sum(),)), [offsets_of(lengths)])
    rows = np.split(x.values.astype(np.float64), x.nested_offsets[0][1:-1])
    sums, _, greatest, _ = reductions(tensor(x))
    bound = lengths * 2.0**-24 * [abs(row).sum() for row in rows]
    assert (abs(sums - [row.sum() for row in rows]) <= bound).all()
    assert greatest.tolist() == [row.max() if len(row) else 0 for row in rows]
    assert_same_bits(reductions(tensor(x))[0], sums)


def test_narrow_floats_are_summed_as_float32():
    halves, brains = (np.ones(3072, dtype) for dtype in (np.float16, ml_dtypes.bfloat16))

    @jagged.jit
    def totals(*arrays):
        return [jagged.reduce(jagged.from_lengths(array, [3072])) for array in arrays]

    for total, ones in zip(totals(halves, brains), (halves, brains), strict=True):
        assert_same_bits(total, np.array([3072], ones.dtype))
