"""Batches for the ops on rows, and NumPy applied to one row at a time."""

from itertools import pairwise

import jagged
import numpy as np

# Around the steps of the lanes, the blocks of a sort, its runs, and the pieces of a long row.
LENGTHS = {
    "short": [0, 1, 2, 3, 0, 0, 7, 8, 9, 15, 16, 17, 31, 32, 33, 20, 1],
    "medium": [129, 0, 64, 300, 5, 1000],
    "giant": [3, 0, 2049, 25_000, 1, 8192, 8193, 2],
    "sparse": [0] * 61 + [1, 0, 2, 3] + [0] * 70 + [1],
    "none": [],
    "empty": [0, 0],
}


def draw(rng, lengths, dtype="float32", inner=(), spare=(3, 2)):
    """A tensor with a window, and its rows."""
    offsets = np.cumsum([spare[0], *lengths])
    shape = offsets[-1] + spare[1], *inner
    dtype = np.dtype(dtype)
    values = rng.normal(size=shape) * 3 if dtype.kind not in "biu" else rng.integers(-9, 9, shape)
    values = values.astype(dtype)
    return jagged.from_offsets(values, offsets), split(values, offsets)


def split(values, offsets):
    return [values[start:end] for start, end in pairwise(offsets)]


def assert_rows(actual, expected, tolerance=0.0):
    """Of a jagged result, whose values outside its window must be zeros."""
    values, offsets = np.asarray(actual.values), np.asarray(actual.offsets)
    assert np.diff(offsets).tolist() == list(map(len, expected))
    assert not values[: offsets[0]].any()
    assert not values[offsets[-1] :].any()
    for found, row in zip(split(values, offsets), expected, strict=True):
        assert_close(found, row, tolerance)


def assert_close(actual, expected, tolerance=0.0):
    if tolerance:
        actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


def softmax(row, axis=0):
    with np.errstate(invalid="ignore"):
        powers = np.exp(row.astype(np.float64) - row.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def order(row, descending=False):
    """The positions of a stable sort, with NaN as the greatest."""
    if not descending:
        return np.argsort(row, kind="stable")
    return len(row) - 1 - np.argsort(row[::-1], kind="stable")[::-1]


def assert_slopes(rng, function, arguments):
    """The gradient agrees with a difference along a random direction. All is in float64."""

    def values(x):
        return x.compact().values if hasattr(x, "values") else x

    def draw_like(x):
        noise = rng.normal(size=getattr(x, "values", x).shape)
        return x.with_values(noise) if hasattr(x, "values") else noise

    jitted, directions = jagged.jit(function), list(map(draw_like, arguments))
    upstream, pairs = draw_like(jitted(*arguments)), list(zip(arguments, directions, strict=True))
    above, below = (values(jitted(*(x + h * own for x, own in pairs))) for h in (1e-6, -1e-6))
    gradients = jagged.vjp(jitted, tuple(range(len(arguments))))(upstream, *arguments)
    slope = sum((values(g) * values(d)).sum() for g, d in zip(gradients, directions, strict=True))
    np.testing.assert_allclose(slope, ((above - below) * values(upstream)).sum() / 2e-6, 1e-5, 1e-6)
