"""Softmax, running sums, norms and activations, against NumPy on one row at a time."""

import math

import jagged
import ml_dtypes
import numpy as np
import pytest
from rows import LENGTHS, assert_close, assert_rows, assert_slopes, draw, softmax


@pytest.mark.parametrize("inner", [(), (3,), (20,)])
def test_softmax_of_rows_of_every_length(rng, inner):
    for lengths in LENGTHS.values():
        x, rows = draw(rng, lengths, inner=inner)
        assert_rows(jagged.log_softmax(x), [np.log(softmax(row)) for row in rows], 1e-5)
        found = jagged.softmax(x)
        assert_rows(found, list(map(softmax, rows)), 1e-6)
        assert_close(jagged.reduce(found).T, (np.zeros((*inner, 1)) + lengths) > 0, 1e-5)


def test_the_powers_of_a_softmax_are_those_of_exp_down_to_the_subnormal_ones():
    low = np.linspace(-110, -20, 1000, dtype=np.float32)
    x = jagged.from_lengths(np.stack([0 * low, low], 1).ravel(), np.full(1000, 2))
    assert jagged.softmax(x).values.tobytes() == np.exp(x).values.tobytes()


def test_softmax_of_infinities_and_nans():
    inf, nan = np.inf, np.nan
    x = jagged.from_list([[1000, 1000], [-inf, 0], [-inf], [1, nan], [1, inf], [5]], "float32")
    assert_rows(jagged.softmax(x), [[0.5, 0.5], [0, 1], [nan], [nan, nan], [nan, nan], [1]])


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-14), ("float16", 1e-3), (ml_dtypes.bfloat16, 8e-3)]
)
def test_softmax_in_other_floats(rng, dtype, tolerance):
    x, rows = draw(rng, LENGTHS["short"], dtype)
    assert jagged.softmax(x).dtype == dtype
    assert_rows(jagged.softmax(x), [softmax(row.astype(float)) for row in rows], tolerance)


def test_softmax_along_other_axes(rng):
    x, rows = draw(rng, LENGTHS["short"], inner=(3, 5))
    for axis in 2, -1:
        expected = [softmax(row, axis % 4 - 1) for row in rows]
        assert_rows(jagged.softmax(x, axis), expected, 1e-6)
    for axis in 0, 2:
        assert_close(jagged.softmax(x.values, axis), softmax(x.values, axis), 1e-6)
    groups = jagged.regroup(x, [4, 0, 13])[1:]
    assert_rows(jagged.flatten(jagged.softmax(groups)), list(map(softmax, rows[4:])), 1e-6)
    even = jagged.from_lengths(x.values[:12], [4] * 3).assume(length=4)
    assert_rows(jagged.softmax(even), list(map(softmax, np.split(even.values, 3))), 1e-6)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(("dtype", "inner"), [("int32", ()), ("float32", ()), ("int64", (3,))])
def test_cumsum(rng, dtype, inner, exclusive, reverse):
    step = -1 if reverse else 1
    for lengths in LENGTHS.values():
        x, rows = draw(rng, lengths, dtype, inner)
        x.values[:] = x.values.round()
        expected = [np.cumsum(row[::step], 0)[::step] - row * exclusive for row in rows]
        found = jagged.cumsum(x, exclusive=exclusive, reverse=reverse)
        assert found.dtype == np.cumsum(x.values).dtype
        assert_rows(found, expected)


def test_a_running_sum_stays_in_its_row():
    x = jagged.from_list([[1e8, 1], [1, 1], [1, np.nan, 1], [2]], "float32")
    assert_rows(jagged.cumsum(x), [[1e8, 1e8], [1, 2], [1, np.nan, np.nan], [2]])
    assert jagged.cumsum(x > 1).to_list() == [[1, 1], [0, 0], [0, 0, 0], [1]]
    halves = jagged.from_lengths(np.ones(3000, np.float16), [3000])
    assert jagged.cumsum(halves).values[-1] == 3000
    single = jagged.from_list([[4], [5]]).assume(length=1)
    assert jagged.cumsum(single, exclusive=True).to_list() == [[0], [0]]


def layer_norm(x, weight=1, bias=0, eps=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps) * weight + bias


@pytest.mark.parametrize("inner", [(1,), (5,), (2, 64)])
def test_norms(rng, inner):
    x, rows = draw(rng, LENGTHS["short"], inner=inner)
    x.values[:] += 100
    weight, bias = rng.normal(size=(2, inner[-1])).astype(np.float32)
    assert_rows(jagged.layer_norm(x), list(map(layer_norm, rows)), 1e-4)
    expected = [layer_norm(row, weight, bias, 0.1) for row in rows]
    assert_rows(jagged.layer_norm(x, weight, bias, 0.1), expected, 1e-4)
    assert_close(jagged.layer_norm(x.values, None, bias), layer_norm(x.values, 1, bias), 1e-4)
    expected = [row / np.sqrt((row**2).mean(-1, keepdims=True) + 1e-6) * weight for row in rows]
    assert_rows(jagged.rms_norm(x, weight), expected, 1e-5)


@pytest.mark.parametrize("rows", [slice(None), slice(2, None)])
def test_a_norm_of_tensors_with_offsets_of_their_own(rng, rows):
    lengths, shift = np.array([1, 2, 0, 3, 1]), rng.normal(size=(5, 1, 4))[rows]
    x = jagged.from_lengths(rng.normal(size=(7, 4)), lengths)[rows]
    y = jagged.from_offsets(rng.normal(size=(12, 4)), np.cumsum([4, *lengths])[rows])
    norm = jagged.jit(lambda x, y, shift: jagged.layer_norm(shift + x * y))
    expected = [layer_norm(shift[n] + x[n] * y[n]) for n in range(len(shift))]
    assert_rows(norm(x, y, shift), expected, 1e-9)
    with pytest.raises(ValueError, match="row 0"):
        norm(x, y[:, :0].compact() if rows.start is None else y[::-1], shift)


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "silu": lambda x: x * np.exp(-np.logaddexp(0, -x)),
    "gelu": np.vectorize(lambda x: x * math.erfc(-x / math.sqrt(2)) / 2),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_and_their_gradients(name):
    points = np.array([-200, -20, -3, -0.5, 0.25, 1, 4, 20, 200])
    x, exact = jagged.from_lengths(points.astype(np.float32), [9]), ACTIVATIONS[name]
    assert_rows(getattr(jagged, name)(x), [exact(points)], 1e-6)
    slopes = (exact(points + 1e-6) - exact(points - 1e-6)) / 2e-6
    assert_rows(jagged.vjp(getattr(jagged, name))(x * 0 + 1, x), [slopes], 1e-5)
    assert np.isnan(getattr(jagged, name)(np.array([np.nan]))).all()


def centered(x):
    return x - jagged.reduce(x, "mean")


def standardized(x):
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)


SMOOTH = {
    "softmax": jagged.softmax,
    "log_softmax": jagged.log_softmax,
    "inner softmax": lambda x: jagged.softmax(x, -1),
    "centered": centered,
    "standardized": standardized,
    "layer_norm": jagged.layer_norm,
    "rms_norm": jagged.rms_norm,
}
OTHERS = {
    "cumsum": lambda x: jagged.cumsum(x, exclusive=True),
    "sort": lambda x: jagged.sort(x[:, :, 0], descending=True),
    "top_k": lambda x: jagged.top_k(x[:, :, 0], 2)[0],
    "unique": lambda x: jagged.unique(x[:, :, 0], order="first"),
    "group_by": lambda x: jagged.group_by(x, [1, 0, 1, 1], 2),
    "reshape": lambda x: jagged.reshape(x, (1, -1)),
    "repeat": lambda x: jagged.repeat(jagged.reduce(x), x) * x,
    **{k: lambda x, k=k: jagged.reduce(x, k) for k in ("prod", "var")},
    "logsumexp": lambda x: np.maximum(jagged.reduce(x, "logsumexp"), -9),
    "average": lambda x: jagged.reduce(x, "average", np.exp(x[:, :, 0])),
    "max of both axes": lambda x: jagged.reduce(x, "max", axis=(1, 2), initial=0.5),
    "sum across rows": lambda x: jagged.reduce(jagged.regroup(x, [3, 1]), axis=1),
    "gradient of prod": lambda x: jagged.vjp(OTHERS["prod"])(jagged.reduce(x), x),
    "gradient of softmax": lambda x: jagged.vjp(jagged.softmax)(x * x, x),
}


@pytest.mark.parametrize("name", [*SMOOTH, *OTHERS])
def test_gradients_agree_with_differences(rng, name):
    x, _ = draw(rng, [3, 0, 2, 18], "float64", (4,), spare=(0, 0))
    assert_slopes(rng, (SMOOTH | OTHERS)[name], [x / 3])


def test_the_gradient_of_a_product_with_zeros():
    x = jagged.from_list([[2.0, 0.0, 3.0], [0.0, 0.0]])
    pullback = jagged.vjp(lambda x: jagged.reduce(x, "prod"))
    assert pullback(np.ones(2), x).to_list() == [[0, 6, 0], [0, 0]]


@pytest.mark.gpu_only
@pytest.mark.parametrize("name", SMOOTH)
def test_the_function_and_its_gradient_are_one_kernel_each(rng, name):
    function = jagged.jit(SMOOTH[name])
    pullback = jagged.jit(lambda g, x: jagged.vjp(function)(x.with_values(g), x))
    x, _ = draw(rng, LENGTHS["short"], inner=(8,))
    for call in lambda: function(x), lambda: pullback(x.values, x):
        with jagged.profile() as p:
            call()
        assert (p.launches, p.host_reads) == (1, 0)


def test_reshape_and_repeat():
    x = jagged.from_offsets(np.arange(24).reshape(4, 6), [1, 3, 4])
    assert jagged.reshape(x, (2, -1))[1].tolist() == [[[18, 19, 20], [21, 22, 23]]]
    assert np.shares_memory(jagged.reshape(x, (3, 2)).values, x.values)
    assert jagged.reshape(jagged.reshape(x[:, :, 0], (1, 1)), ()).to_list() == [[6, 12], [18]]
    assert jagged.reshape(x[:, :, ::2], (3, 1))[1].tolist() == [[[18], [20], [22]]]
    assert jagged.repeat([7, 8], like=x).to_list() == [[7, 7], [8]]
    assert jagged.repeat([[1, 2], [3, 4]], like=x).to_list() == [[[1, 2], [1, 2]], [[3, 4]]]


def test_the_hash_of_a_string_is_that_of_its_formula():
    def mix(state):
        bits = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            bits = (bits ^ bits >> shift) * factor % 2**64
        return bits ^ bits >> 31

    rows = [[b"ab", b"ba", b""], [], [b"\0", b"\0\0", "é".encode() * 40]]
    x = jagged.from_list([[list(word) for word in row] for row in rows], "uint8")
    expected = [
        [mix(sum(mix(256 * n + byte) for n, byte in enumerate(word))) % 2**63 for word in row]
        for row in rows
    ]
    assert jagged.hash_bytes(x).to_list() == expected
    assert mix(0) == 0xE220A8397B1DCDAF


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jagged.softmax(x, 0), "axis 0 has the rows"),
        (lambda x: jagged.softmax(x, 3), "axis 3 is out of range"),
        (lambda x: jagged.softmax(jagged.regroup(x, [2]), 1), "axis 1 has a jagged axis after"),
        (lambda x: jagged.layer_norm(x[:, :, 0]), "needs an inner axis"),
        (lambda x: jagged.layer_norm(x, [1.0]), "size 2, but the weight has 1"),
        (lambda x: jagged.reshape(x, (3, -1)), r"fits items of .tensor<2x"),
        (lambda x: jagged.repeat([1, 2, 3], x), "2.* 3|3.* 2"),
        (jagged.hash_bytes, "rows of bytes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(jagged.from_lengths(np.ones((3, 2)), [1, 2]))
