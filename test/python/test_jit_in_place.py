"""`+=` and its like under jit give the eager result, or raise."""

import copy
import operator
from concurrent.futures import ThreadPoolExecutor

import jagged
import numpy as np
import pytest

X = jagged.from_list([[1.0, 2.0], [3.0]])
SAME = []


def same(function):
    SAME.append(function)


@same
def alias(x, w):
    sums = other = jagged.reduce(x)
    before = sums * 2
    sums += 1
    sums *= w
    return other, before, (x * other).values


@same
def narrow(x, w):
    sums = jagged.reduce(x.astype("f4"))
    sums /= w
    return [sums]


@same
def copies(x, w):
    own = [x[:, 0], w[[1, 0]], x.lengths, jagged.to_dense(x), x[:, 1:].values, copy.copy(w)]
    for array in own:
        array += 1
    return *own, x.values, w


@same
def last_view(x, w):
    tail = jagged.reduce(x)[1:]
    tail -= 1
    return [tail]


@same
def scalars(x, w):
    sums = jagged.reduce(x)
    first, entry, total = sums[0], w[0], sums.sum()
    kept = entry, total
    sums += 1
    entry += 1
    total += 1
    return first, entry, total, *kept


@same
def no_axes(x, w):
    total = other = x.sum()
    total += 1
    total += 1
    return [other]


@same
def counted_as_a_stale_tensor(x, w):
    y = x * 2
    later, values = y + 1, y.values
    values += 1
    return [later.with_values(values).values]


@same
def copies_that_change_nothing(x, w):
    lengths = x.lengths
    for own in np.clip(lengths, None, None), np.round(lengths), +lengths:
        own += 1
    return [lengths]


@same
def our_result_of_no_axes(x, w):
    total = other = jagged.reduce(w, axis=0)
    total += 1
    return [other]


@same
def own_arrays(x, w):
    scale, fill = np.ones(2), np.ones(1)
    scale *= 3
    dense = jagged.to_dense(x[:, :, None], 3, fill=fill)
    fill += 1
    return w * scale, dense


@pytest.mark.parametrize("function", SAME)
def test_the_result_is_the_eager_one(function):
    found, expected = (f(X, np.array([2.0, 4.0])) for f in (jagged.jit(function), function))
    for own, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(own, theirs, strict=True)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]
)
def test_every_operator_writes(name):
    def function(x):
        getattr(operator, f"i{name}")(lengths := x.lengths + 4, 3)
        return lengths

    assert jagged.jit(function)(X).tolist() == function(X).tolist()


CAPTURED = np.zeros(2)


@pytest.mark.parametrize(
    "target",
    [
        lambda x, w: w,
        lambda x, w: w[1:],
        lambda x, w: CAPTURED,
        lambda x, w: x.values,
        lambda x, w: x[0],
        lambda x, w: (x * 2).offsets,
        lambda x, w: jagged.flatten(x),
        lambda x, w: jagged.to_dense(x[:1].assume(uniform=True)),
        lambda x, w: (jagged.from_offsets(x.values, offsets := x.offsets * 1), offsets)[1],
    ],
)
def test_memory_that_others_see_is_refused(target):
    with pytest.raises(TypeError, match=r"write a = a \+ b"):
        jagged.jit(lambda x, w: operator.iadd(target(x, w), x.lengths[0]))(X, np.ones(2))


@pytest.mark.parametrize(
    "view", [lambda a: a[1:], lambda a: a[..., 0], lambda a: a[a.argmin(), None], X.with_values]
)
def test_a_view_is_refused_after_a_write(view):
    def function(x):
        seen = view(values := x.values * 2)
        values += 1
        return seen

    with pytest.raises(TypeError, match="changed in place"):
        jagged.jit(function)(X)


def test_writes_are_fused():
    def function(a, b):
        own = a * 2
        own += b
        own *= a
        return own

    with jagged.profile() as counts:
        assert jagged.jit(function)(np.ones(1000), np.ones(1000)).tolist() == [3] * 1000
    assert counts.bytes_allocated < 2 * 8000


def test_a_result_must_fit():
    with pytest.raises(TypeError, match="float64 in place into an array of int"):
        jagged.jit(lambda x: operator.itruediv(x.lengths, 2))(X)
    with pytest.raises(ValueError, match="2 axes in place"):
        jagged.jit(lambda x: operator.iadd(x.lengths, x.lengths[None]))(X)
    with pytest.raises(ValueError, match="2 entries in place over 1"):
        jagged.jit(lambda x: operator.iadd(x.lengths[:1], x.lengths))(X)
    with pytest.raises(TypeError, match="jagged tensor in place"):
        jagged.jit(lambda x: operator.iadd(jagged.reduce(x), x))(X)
    with pytest.raises(TypeError, match="use where"):
        jagged.jit(lambda x: operator.setitem(x.lengths, 0, 1))(X)


@pytest.mark.parametrize("size", [3, 10**6])
@pytest.mark.parametrize("step", [1, -2])
@pytest.mark.parametrize("is_jagged", [False, True])
def test_a_write_after_a_read_is_refused(size, step, is_jagged):
    own = np.ones(2 * size)[::step][:size]
    read = jagged.from_lengths(own, [size]) if is_jagged else own

    @jagged.jit
    def function(scale):
        result = scale * read
        own[1] += 1
        return result

    for _ in range(2):
        with pytest.raises(TypeError, match="after an op of the jitted function had read it"):
            function(np.array(2.0))


@pytest.mark.parametrize("size", [3, 10**6])
def test_a_write_in_a_later_call_is_refused(size):
    own, shifts = np.ones(size), [1, 0]

    @jagged.jit
    def function(scale):
        result = scale * own
        own[:] += shifts.pop()
        return result

    assert function(np.array(2.0))[0] == 2
    with pytest.raises(TypeError, match="changed in place"):
        function(np.array(2.0))


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[::-1], lambda a: a.reshape(-1, 2).T])
@pytest.mark.parametrize("owner", ["NumPy", "a file", "jagged"])
def test_a_small_write_to_a_large_array_is_refused(view, owner, tmp_path):
    own = np.zeros(10**5)
    if owner == "a file":
        own = np.memmap(tmp_path / "own", np.float64, "w+", shape=10**5)
    elif owner == "jagged":
        own = jagged.pad(np.zeros(1), [(0, 10**5 - 1)])
    read, places = view(own), [None, 7, None, None]

    @jagged.jit
    def function(shift):
        result = shift + read
        if place := places.pop():
            own[place] = 1
        return result

    function(np.array(2.0)), function(np.array(2.0))
    with pytest.raises(TypeError, match="changed in place"):
        function(np.array(2.0))
    own[3] = read[-1] = 5
    assert np.array_equal(function(np.array(2.0)), read + 2)


def test_a_write_beside_a_large_view_is_allowed():
    own = np.zeros(2 * 10**5)

    @jagged.jit
    def function(shift):
        result = shift + own[: 10**5]
        own[-1] += 1
        return result

    assert [function(np.array(2.0))[0] for _ in range(4)] == [2] * 4
    assert own[-1] == 4


def test_large_arrays_stay_as_writeable_as_they_were():
    own, fixed = np.zeros(10**5), np.ones(10**5)
    fixed.flags.writeable = False
    lent, half = np.from_dlpack(np.ones(10**5)), own[::2]
    before = [array.flags.writeable for array in (own, fixed, lent, half)]
    function = jagged.jit(lambda a: (a + own + fixed + lent, a + half))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: function(np.array(1.0))[0][0], range(200))) == {3}
    assert [array.flags.writeable for array in (own, fixed, lent, half)] == before


@pytest.mark.parametrize("write", [operator.imatmul, lambda a, w: operator.iadd(a, a @ w)])
def test_a_write_cannot_widen_an_inner_axis(write):
    function = jagged.jit(lambda a, w: write(a * 1, w))
    assert function(np.ones((2, 1)), np.ones((1, 1))).shape == (2, 1)
    with pytest.raises(ValueError, match="4 entries in place over 1"):
        function(np.ones((2, 1)), np.ones((1, 4)))
