"""The error of a sum does not grow with its length, on any path, and narrow floats keep growing."""

import jagged
import ml_dtypes
import numpy as np
import pytest
import reference
from reference import assert_same_bits
from samples import IS_ON_GPU

COUNT = 100_000 if IS_ON_GPU else 2_000_000
# The one long row lies among so many short ones that a GPU does not cut it into pieces.
LENGTHS = [COUNT, *[0] * 100]


def tenths(dtype, *inner):
    return np.full((COUNT, *inner), 0.1 + 0.1j if np.dtype(dtype).kind == "c" else 0.1, dtype)


def total(values):
    return jagged.reduce(jagged.from_lengths(values, LENGTHS))[0]


def bag(weights, ids):
    return jagged.reduce(jagged.embed(weights, ids))


def by_bias(upstream):
    return jagged.vjp(lambda bias, a: a + bias)(upstream, upstream[:1], upstream)


ZEROS = np.zeros(COUNT, np.int64)
PATHS = {
    "contiguous": lambda dtype: total(tenths(dtype)),
    "strided": lambda dtype: total(tenths(dtype, 2)[:, 0]),
    "few channels": lambda dtype: total(tenths(dtype, 3)),
    "many channels": lambda dtype: total(tenths(dtype, 9)),
    "bag": lambda dtype: jagged.jit(bag)(tenths(dtype)[:1], jagged.from_lengths(ZEROS, [COUNT])),
    "embed_grad": lambda dtype: jagged.embed_grad(tenths(dtype, 2), 1, ZEROS),
    "sparse": lambda dtype: jagged.embed_grad(tenths(dtype), 1, ZEROS, sparse=True)[1],
    "getitem_grad": lambda dtype: jagged.getitem_grad(tenths(dtype), [1], ZEROS),
    "pad_grad": lambda dtype: jagged.pad_grad(tenths(dtype), [(COUNT - 1, 0)], mode="edge"),
    "broadcast": lambda dtype: by_bias(tenths(dtype, 2)),
}


@pytest.mark.parametrize(
    ("path", "dtype"),
    [(path, "float32") for path in PATHS]
    + [("strided", "float64"), ("getitem_grad", "float64"), ("many channels", "complex64")],
)
def test_a_long_sum_does_not_drift(path, dtype):
    exact = np.clongdouble(tenths(dtype)[0]) * COUNT
    assert np.abs(PATHS[path](dtype) / exact - 1).max() < np.log2(COUNT) * np.finfo(dtype).eps


@pytest.mark.parametrize("path", ["strided", "getitem_grad", "pad_grad", "broadcast"])
def test_narrow_floats_are_summed_in_float32(path):
    exact = float(tenths(ml_dtypes.bfloat16)[0]) * COUNT
    assert np.all(PATHS[path](ml_dtypes.bfloat16) == ml_dtypes.bfloat16(exact))


def test_a_narrow_gradient_with_many_uses_is_rounded_once():
    def uses(a):
        return [a * 1, *(a * 2.0**-9 for _ in range(8))]

    one = np.ones(1, ml_dtypes.bfloat16)
    assert jagged.vjp(uses)([one] * 9, one).tolist() == [1 + 2**-6]


@pytest.mark.parametrize("count", [512, 513, 576, 577, 3000])
def test_a_gradient_has_the_same_bits_on_every_target(rng, count):
    ids = rng.permutation([*[1] * count, *[3] * 700, 0])
    upstream = rng.standard_normal((len(ids), 70), np.float32)
    expected = reference.scatter_add(4, ids, upstream)
    assert_same_bits(jagged.embed_grad(upstream, 4, ids), expected)
    assert_same_bits(jagged.embed_grad(upstream, 4, ids, sparse=True)[1], expected[[0, 1, 3]])


def test_an_infinity_stays_one():
    values = np.ones((5000, 9), np.float32)
    values[0] = np.inf
    assert np.all(jagged.reduce(jagged.from_lengths(values, [5000])) == np.inf)
    assert jagged.reduce(jagged.from_lengths(values[:, 0], [5000]))[0] == np.inf
    assert np.all(jagged.embed_grad(values, 1, np.zeros(5000, int)) == np.inf)
