"""Random inputs."""

import math

import jagged
import ml_dtypes
import numpy as np
from reference import UNUSED, Jagged, offsets_of

DTYPES = [
    np.dtype(kind)
    for kind in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "float32", "float64", "complex64", "complex128", "datetime64[ns]"),
        *(ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2),
    )
]
ONE_OF_EACH_SIZE = ["int8", "float16", "float32", "int64", "complex128"]
PLACEMENTS = [{"pad_side": s, "keep": k} for s in ("right", "left") for k in ("first", "last")]


def random_bits(rng, shape, dtype="float32"):
    """Any bit pattern is as likely as any other, so no two results are alike by chance."""
    dtype = np.dtype(dtype)
    if dtype == np.bool_:
        return np.asarray(rng.random(shape) < 0.5)
    data = bytearray(rng.bytes(math.prod(shape) * dtype.itemsize))
    return np.frombuffer(data, dtype).reshape(shape)


def with_lengths(rng, lengths, dtype="float32", inner=()):
    offsets = offsets_of(lengths)
    return Jagged(random_bits(rng, (int(offsets[-1]), *inner), dtype), [offsets])


def random_jagged(rng, dtype="float32", *, depth=1, inner=(), longest=6, offsets="int64"):
    """Up to 8 rows. Every level is a window, with up to 2 unused items on either side."""
    count, levels = rng.integers(9), []
    for _ in range(depth):
        lengths = rng.integers(0, longest + 1, count) * (rng.random(count) < 0.8)
        levels.append(offsets_of(lengths, rng.integers(3)).astype(offsets))
        count = int(levels[-1][-1] + rng.integers(3))
    return Jagged(random_bits(rng, (count, *inner), dtype), levels)


def random_rows(rng, rows, shape=None):
    """Valid row numbers, with negative and repeated ones."""
    return rng.integers(-rows, rows, shape or rng.integers(12)) if rows else np.zeros(0, np.int64)


def random_table(rng, ids, size, unused=0):
    """The arguments of a table of at most `size` ids, half of them drawn from `ids`."""
    hits = rng.choice(ids.ravel(), size // 2).astype(np.int64) if ids.size else np.zeros(0, int)
    known = np.unique(np.concatenate([hits, random_bits(rng, (size - len(hits),), "int64")]))
    sorted_ids = np.concatenate([known, np.full(unused, UNUSED)])
    return sorted_ids, random_bits(rng, sorted_ids.shape, "int64"), int(rng.integers(2**62))


def tensor(x):
    return jagged.from_offsets(x.values, x.nested_offsets)
