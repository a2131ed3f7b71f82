"""The kinds and the axes of `reduce`, and NumPy's spellings of them."""

import datetime

import jagged
import numpy as np
import pytest
from rows import LENGTHS, assert_close, assert_rows, draw

KINDS = {
    "prod": (np.prod, 1),
    "any": (np.any, False),
    "all": (np.all, True),
    "argmax": (np.argmax, -1),
    "argmin": (np.argmin, -1),
    "logsumexp": (np.logaddexp.reduce, -np.inf),
    "var": (np.var, 0),
    "average": (np.average, 0),
}


def apply(kind, row, axis=0):
    function, empty = KINDS.get(kind) or (getattr(np, kind), 0)
    if row.shape[axis] == 0:
        return np.full(np.delete(row.shape, axis), empty)
    return function(row.astype(np.float64) if row.dtype.kind == "f" else row, axis)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dtype", "inner"), [("float32", ()), ("int8", ()), ("float64", (3,))])
def test_rows_of_every_length(rng, kind, dtype, inner):
    for lengths in LENGTHS.values():
        x, rows = draw(rng, lengths, dtype, inner)
        if kind == "prod":
            x.values[:] = np.where(x.values > 0, 1, -1)
        rows = [row.astype(float) if kind == "logsumexp" else row for row in rows]
        expected = np.reshape([apply(kind, row) for row in rows], (len(rows), *inner))
        assert_close(jagged.reduce(x, kind), expected, 1e-5)


def test_nans_infinities_and_ties():
    inf, nan = np.inf, np.nan
    x = jagged.from_list([[1, nan, 9, nan], [2, 2, 0, 0], [-inf, -inf], [inf, 1], [0.0, -0.0]])
    assert jagged.reduce(x, "argmax").tolist() == [1, 0, 0, 0, 0]
    assert jagged.reduce(x, "argmin").tolist() == [1, 2, 0, 1, 0]
    assert jagged.reduce(x, "all").tolist() == [True, False, True, True, False]
    assert_close(jagged.reduce(x, "logsumexp")[[0, 2, 3]], [nan, -inf, inf])
    large = jagged.from_list([[1e6 + 1, 1e6 + 3]], "float32")
    assert jagged.reduce(large, "var").tolist() == [1]


@pytest.mark.parametrize(
    ("kind", "initial", "expected"),
    [
        ("sum", 10, [7, 10]),
        ("prod", 3, [6, 3]),
        ("max", -5, [-1, -5]),
        ("min", 5, [-2, 5]),
        ("max", 4, [4, 4]),
        ("any", False, [True, False]),
        ("all", False, [False, False]),
        ("argmax", 7, [0, 7]),
        ("logsumexp", -1000, [np.logaddexp(-1, -2), -1000]),
    ],
)
def test_initial(kind, initial, expected):
    for dtype in "int64", "float32":
        x = jagged.from_list([[-1, -2], []], dtype)
        assert_close(jagged.reduce(x, kind, initial=initial), expected, 1e-6)


def test_unsigned_integers_keep_their_order():
    x = jagged.from_list([[200, 3], []], "uint8")
    assert jagged.reduce(x, "min", initial=255).tolist() == [3, 255]
    assert jagged.reduce(x, "argmax").tolist() == [0, -1]
    assert jagged.reduce(x, "prod").tolist() == [600, 1]


def test_average_divides_by_the_weights():
    x, weights = jagged.from_list([[1.0, 4.0], [], [5.0]]), [1.0, 2.0, 4.0]
    assert jagged.reduce(x, "average", weights).tolist() == [3, 0, 5]
    keyed = jagged.KeyedJaggedTensor(["a", "b", "c"], x.values, x.lengths, weights)
    assert jagged.reduce(keyed, "average").tolist() == [[3, 0, 5]]
    assert jagged.reduce(keyed.from_dict({"a": x}), "argmax").tolist() == [[1], [-1], [0]]


@pytest.mark.parametrize("kind", ["sum", "max", "prod", "argmin", "var"])
@pytest.mark.parametrize("axis", [2, -1])
def test_inner_axes(rng, kind, axis):
    x, rows = draw(rng, LENGTHS["short"], "float64", (3, 5))
    expected = [apply(kind, row, axis % 4 - 1) for row in rows]
    assert_rows(jagged.reduce(x, kind, axis=axis), expected, 1e-9)


@pytest.mark.parametrize("kind", ["mean", "min", "var"])
def test_tuples_of_axes(rng, kind):
    x, rows = draw(rng, [2, 1, 30], "float64", (3, 5))
    function = getattr(np, kind)
    assert_close(jagged.reduce(x, kind, axis=(3, 1)), [function(r, (0, 2)) for r in rows], 1e-9)
    assert_rows(jagged.reduce(x, kind, axis=(2, 3)), [function(r, (1, 2)) for r in rows], 1e-9)
    assert_close(jagged.reduce(x.values, kind, axis=(0, 2)), function(x.values, (0, 2)), 1e-9)


def test_several_jagged_axes():
    x = jagged.from_list([[[9]], [[-1, -2], [], [-6]], [], [[], []]])[1:]
    assert jagged.reduce(x, "max", axis=(1, 2)).tolist() == [-1, 0, 0]
    assert jagged.reduce(x, "mean", axis=(1, 2)).tolist() == [-3, 0, 0]
    assert jagged.reduce(x, "prod", axis=(1, 2)).tolist() == [-12, 1, 1]
    assert jagged.reduce(x, "sum", axis=1).to_list() == [[-7, -2], [], []]
    assert jagged.reduce(x, "argmin").to_list() == [[1, -1, 0], [], [-1, -1]]
    deep = jagged.from_list([[[[1], [2, 3]], [[10, 20]]]])
    assert jagged.reduce(deep, axis=1).to_list() == [[[11, 20], [2, 3]]]
    assert jagged.reduce(deep, axis=(1, 3)).to_list() == [[31, 5]]


def test_times():
    times = np.array(["2200-01-01", "2200-01-03", "2100", "NaT"], "M8[ns]")
    x = jagged.from_lengths(np.concatenate([np.tile(times[:2], 50), times[2:]]), [100, 2])
    for kind, first in ("min", times[0]), ("max", times[1]), ("mean", "2200-01-02"):
        assert_close(jagged.reduce(x, kind), np.array([first, "NaT"], "M8[ns]"))
    assert jagged.reduce(x, "argmax").tolist() == [1, 1]
    gaps = jagged.from_lengths(np.array([-1, -2, 5, "NaT", 1], "m8[s]"), [2, 0, 3])
    assert_close(jagged.reduce(gaps, "mean"), np.array([-1, 0, "NaT"], "m8[s]"))
    assert_close(jagged.cumsum(gaps).values, np.array([-1, -3, 5, "NaT", "NaT"], "m8[s]"))
    latest = jagged.reduce(gaps, "max", initial=np.timedelta64(-1, "m"))
    assert_close(latest, np.array([-1, -60, "NaT"], "m8[s]"))


SPELLED = {
    "sum of all": lambda x: np.sum(x),
    "mean of an axis": lambda x: x.mean(1),
    "last axis": lambda x: np.max(x, axis=-1, initial=1.5),
    "var": lambda x: np.var(x, axis=1),
    "std": lambda x: x.std(axis=1, ddof=1),
    "keepdims": lambda x: x - x.min(1, keepdims=True),
    "argmax of all": lambda x: np.argmax(x),
    "cumsum of all": lambda x: np.cumsum(x),
    "cumsum": lambda x: x.cumsum(1),
    "sort": lambda x: np.sort(x),
    "argsort": lambda x: x.argsort(axis=1),
    "clip": lambda x: np.clip(x, -1, 1),
    "where": lambda x: np.where(x > 0, x, 0),
    "concatenate": lambda x: np.concatenate([x, x], axis=1),
    "searchsorted": lambda x: np.searchsorted([0, 1], x),
    "any": lambda x: (x > 4).any(1),
    "dtype": lambda x: np.sum(x, 1, np.float32),
    "ndim": lambda x: x * np.ndim(x),
}


@pytest.mark.parametrize("name", SPELLED)
def test_numpy_s_functions_mean_what_they_do_for_a_rectangle(rng, name):
    x, rows = draw(rng, [4] * 3, "float64")
    expected = SPELLED[name](np.array(rows))
    for found in SPELLED[name](x), jagged.jit(SPELLED[name])(x):
        found = jagged.to_dense(found) if isinstance(found, jagged.JaggedTensor) else found
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert_close(found, expected, 1e-6)


def test_rows_are_iterated():
    x = jagged.from_list([[[1], [2, 3]], []])
    assert [[row.tolist() for row in group] for group in x] == [[[1], [2, 3]], []]


def test_a_keyed_tensor_from_a_dict():
    rows = {"a": jagged.from_list([[1, 2], [3]])[1:], "b": jagged.from_list([[], [4]])}
    keyed = jagged.KeyedJaggedTensor.from_dict(rows)
    assert (keyed.stride_per_key, keyed.values.tolist()) == ([1, 2], [3, 4])
    twice = jagged.jit(lambda x: jagged.KeyedJaggedTensor.from_dict({"a": x, "b": -x}))(rows["b"])
    assert (twice.stride, twice["b"].to_list()) == (2, [[], [-4]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jagged.reduce(x, "mean", initial=1), "no initial value for mean"),
        (lambda x: jagged.reduce(x, "var", x), "no weights for var"),
        (lambda x: jagged.reduce(x[:, :, None], "argmax", axis=(1, 2)), "one axis for argmax"),
        (lambda x: jagged.reduce(x, axis=(1, -1)), "twice"),
        (lambda x: np.sum(x, axis=0), "axis 0 has the rows"),
        (lambda x: np.sum(x, where=True), r"takes only \(a, axis"),
        (lambda x: np.sort(x, axis=None), "only the last axis"),
        (lambda x: x.sort(), "use numpy.sort"),
        (np.unique, r"jagged.unique\(x\) for each row"),
        (np.median, "use jagged.to_dense"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(jagged.from_list([[1, 2], [3]]))


@pytest.mark.parametrize("wrap", [lambda f: f, jagged.jit])
@pytest.mark.parametrize(
    ("dtype", "initial"),
    [("i4", 0.5), ("i4", np.float32(0.5)), ("u1", 0.5), ("u1", 1e9), ("u1", -1), ("f2", 1e9)],
)
def test_an_initial_value_must_fit(wrap, dtype, initial):
    greatest = wrap(lambda x, initial: jagged.reduce(x, "max", initial=initial))
    x = jagged.from_list([[3], []], dtype)
    assert greatest(x, type(initial)(1)).tolist() == [3, 1]
    with pytest.raises(ValueError, match=f"the initial value {initial} does not fit"):
        greatest(x, initial)


@pytest.mark.parametrize("dtype", ["u1", "i4", "m8[s]"])
def test_an_initial_array_has_the_dtype_of_the_result(dtype):
    x = jagged.from_lengths(np.array([3], dtype), [1, 0])
    assert jagged.reduce(x, "max", initial=np.array(1, dtype)).astype(int).tolist() == [3, 1]
    with pytest.raises(TypeError, match="must have dtype"):
        jagged.reduce(x, "max", initial=np.array(0.5))


def test_an_initial_time_in_another_unit():
    times = jagged.from_lengths(np.array([5, 1], "m8[s]"), [2, 0])
    found = jagged.reduce(times, "max", initial=datetime.timedelta(seconds=3))
    assert found.astype(int).tolist() == [5, 3]
    with pytest.raises(ValueError, match="5 milliseconds"):
        jagged.reduce(times, "sum", initial=np.timedelta64(5, "ms"))


def test_the_spread_of_empty_and_constant_rows():
    x = jagged.from_list([[3.0, 1.0], [], [2.0, 2.0]])
    assert np.var(x, 1, ddof=1).tolist() == [2, 0, 0]
    assert jagged.vjp(lambda x: np.std(x, 1))(np.ones(3), x).to_list() == [[0.5, -0.5], [], [0, 0]]


def test_strings_are_compared_whole():
    rows = [["cart", "car", "carts"], [], ["", "cart", "card"]]
    words = jagged.from_list([[list(word.encode()) for word in row] for row in rows], "uint8")
    for text in "cart", "":
        assert (words == text).to_list() == [[word == text for word in row] for row in rows]
    assert jagged.jit(lambda x: x != b"car")(words)[0].tolist() == [True, False, True]
    with pytest.raises(TypeError, match="x == y"):
        np.array_equal(words, words)


def test_a_signed_initial_value_of_unsigned_rows_is_exact():
    x = jagged.from_list([[1], []], np.uint64)
    assert jagged.reduce(x, "max", initial=np.int64(2**53 + 1)).tolist() == [2**53 + 1] * 2
