"""The functions of MLIR's `math`, against NumPy's in a wider type."""

import math
import os

import jagged
import numpy as np
import pytest
from built_tools import run_on_arrays

TARGET = f"--target={os.environ.get('JAGGED_TARGET') or 'cpu'}"
MOST_ULPS = 6
NAMES = "cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"
FUNCTIONS = {
    **{name: getattr(np, name) for name in NAMES.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ["cos", "cosh", "sin", "sinh", "tan", "tanh"]
    },
    "erf": np.vectorize(math.erf, [np.longdouble]),
    "erfc": np.vectorize(math.erfc, [np.longdouble]),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "atan2": np.arctan2,
}
EDGES = [0, 1, 0.5, np.inf, np.nan, 5e-324, 1e308, np.pi, 710.4, 27.2]
# No double is nearer to a multiple of a right angle. The C library's cosine is 8 units off there.
EDGES += [] if TARGET.endswith("cpu") else [6381956970095103 * 2.0**797]


def draw(rng, dtype):
    sizes = [rng.uniform(0, end, 400) for end in (1, 4, 30, 800)] + [
        2 ** rng.uniform(-1074, 1024, 800)
    ]
    x = np.concatenate([*sizes, np.repeat(EDGES, 4 * len(EDGES))])
    return (rng.permutation(x) * rng.choice([-1, 1], len(x))).astype(dtype)


@pytest.mark.parametrize(("dtype", "ulps"), [(np.float64, MOST_ULPS), (np.float32, 3)])
@np.errstate(all="ignore")
def test_accuracy_and_edges(rng, tmp_path, dtype, ulps):
    kind = f"tensor<?xf{8 * np.dtype(dtype).itemsize}>"
    kinds = ", ".join([kind] * len(FUNCTIONS))
    lines = [f"func.func @main(%x: {kind}, %y: {kind}) -> ({kinds}) {{"]
    lines += [f"%{f} = math.{f} %x{', %y' * (f == 'atan2')} : {kind}" for f in FUNCTIONS]
    lines += [f"return {', '.join(f'%{name}' for name in FUNCTIONS)} : {kinds} }}"]
    x, y = draw(rng, dtype), draw(rng, dtype)
    results = run_on_arrays(tmp_path, "\n".join(lines), "main", [x, y], len(FUNCTIONS), TARGET)

    worst = {}
    for (name, function), found in zip(FUNCTIONS.items(), results, strict=True):
        exact = function(*[z.astype(np.longdouble) for z in (x, y)[: 1 + (name == "atan2")]])
        nearest = exact.astype(dtype)
        is_finite, is_number = np.isfinite(nearest), ~np.isnan(nearest)
        np.testing.assert_array_equal(found[~is_finite], nearest[~is_finite], name)
        np.testing.assert_array_equal(*[np.signbit(z[is_number]) for z in (found, nearest)], name)
        worst[name] = float((abs(found - exact) / np.spacing(abs(nearest)))[is_finite].max())
    assert {name: error for name, error in worst.items() if not error <= ulps} == {}


@pytest.mark.parametrize("function", [np.sin, np.cos, np.tan])
def test_float32_angles_near_a_right_one(function):
    # No float32 is nearer to a multiple of a right angle than the first.
    x = np.array([16367173 * 2.0**72, 252.89821, np.pi, np.pi / 2, 3.4028235e38], np.float32)
    expected = function(x.astype(np.longdouble)).astype(np.float32)
    np.testing.assert_array_equal(jagged.jit(lambda a: function(a))(x), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@np.errstate(all="ignore")
def test_remainders_are_exact(rng, dtype):
    y = draw(rng, dtype)
    near_multiples = y * (2 ** rng.uniform(0, 55, len(y))).round().astype(dtype)
    for x in draw(rng, dtype), near_multiples, np.nextafter(near_multiples, 0):
        np.testing.assert_array_equal(jagged.jit(lambda x, y: x % y)(x, y), x % y, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4"])
@np.errstate(all="ignore")
def test_narrow_integers_divide_exactly(rng, dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = np.array([least, least + 1, most - 1, most, most // 2, -2, -1, 0, 1, 2, 3]).astype(
        dtype
    )
    numbers = np.concatenate([edges, rng.integers(least, most, 100, dtype)])
    x, y = (own.ravel() for own in np.meshgrid(numbers, numbers))
    found = jagged.jit(lambda x, y: (x // y, x % y))(x, y)
    np.testing.assert_array_equal(found, (x // y, x % y), strict=True)
