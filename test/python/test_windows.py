"""What `.values` and `.offsets` show: the same with and without `jit`, and nothing unwritten."""

import jagged
import numpy as np
import pytest
from batches import Sizes
from catalogue import CALLS, CHAINS, OPS
from guard_pages import Allocator
from outcomes import Refusal, attempt, draw
from samples import IS_ON_GPU

TABLE, WEIGHTS = jagged.StatelessTable(5), np.arange(1.0, 21.0).reshape(10, 2)


def rows():
    return jagged.from_list([[1, 2], [3], [4, 5, 6], [7]])


def window():
    return jagged.from_offsets(np.arange(1, 9), [2, 3, 3, 6])


def keyed():
    return jagged.KeyedJaggedTensor(["a", "b"], np.arange(6), [1, 2, 0, 3], np.arange(6.0))


def parts(x):
    return x.values.tolist(), *(offsets.tolist() for offsets in x.nested_offsets)


def each_way(function, *arguments):
    """The values and offsets of an eager result, of a jitted one, and as jitted code sees them."""

    def look(*given):
        x = function(*given)
        return x.values, *x.nested_offsets

    seen = tuple(array.tolist() for array in jagged.jit(look)(*arguments))
    return [parts(function(*arguments)), parts(jagged.jit(function)(*arguments)), seen]


@pytest.mark.parametrize(
    ("function", "values", "offsets"),
    [
        (lambda x: x[1:3], [3, 4, 5, 6], [0, 1, 4]),
        (lambda x: x[1:3] * 2, [6, 8, 10, 12], [0, 1, 4]),
        (lambda x: (x * 2)[1:][:-1], [6, 8, 10, 12], [0, 1, 4]),
        (lambda x: jagged.positions(x[2:]), [0, 1, 2, 0], [0, 3, 4]),
        (lambda x: jagged.embed(WEIGHTS, x[3:])[..., 0], [15], [0, 1]),
        (lambda x: jagged.regroup(x, [1, 3])[1], [3, 4, 5, 6, 7], [0, 1, 4, 5]),
        (lambda x: jagged.flatten(jagged.regroup(x, [3, 1])[1:]), [7], [0, 1]),
        (lambda x: jagged.reduce(jagged.regroup(x, [3, 1])[1:]), [7], [0, 1]),
        (lambda x: jagged.getitem(x, slice(3, None), capacity=9), [7], [0, 1]),
        (lambda x: x[2:].with_values(x[2:].values + 1), [5, 6, 7, 8], [0, 3, 4]),
        (lambda x: x[2:][(x * 0)[2:]], [4, 4, 4, 7], [0, 3, 4]),
        (lambda x: jagged.from_dense(jagged.to_dense(x)[3:], x[3:]), [7], [0, 1]),
    ],
)
def test_a_slice_has_only_its_own_values(function, values, offsets):
    assert each_way(function, rows()) == [(values, offsets)] * 3


def test_a_key_has_only_its_own_values():
    assert each_way(lambda k: k["b"], keyed()) == [([3, 4, 5], [0, 0, 3])] * 3
    assert each_way(lambda k: k.weights_of("a") * 2, keyed()) == [([0, 2, 4], [0, 1, 3])] * 3


def test_only_asking_for_the_values_of_a_slice_waits_for_a_gpu():
    x = rows()
    with jagged.profile() as counts:
        doubled = x[1:3] * 2
        dense = jagged.to_dense(doubled, 2)
    assert (counts.host_reads, dense.tolist()) == (0, [[6, 0], [8, 10]])
    with jagged.profile() as counts:
        assert doubled.values.tolist() == [6, 8, 10, 12]
    assert counts.host_reads == IS_ON_GPU


@pytest.mark.parametrize(
    ("function", "inside"),
    [
        (lambda x, _: x * 2, [6, 8, 10, 12]),
        (lambda x, one: x[::one, ::one] + 1, [4, 5, 6, 7]),
        (lambda x, one: jagged.pad(x + 1, [(0, one - 1), (one - 1, 0)]), [4, 5, 6, 7]),
        (lambda x, _: jagged.positions(x), [0, 0, 1, 2]),
        (lambda x, _: jagged.embed(WEIGHTS, x)[..., 1] * 1, [8, 10, 12, 14]),
        (lambda x, _: jagged.from_dense(jagged.to_dense(x), x), [3, 4, 5, 6]),
        (lambda x, _: jagged.getitem_grad(x[[0]], x, [0]), [3, 0, 0, 0]),
        (lambda x, _: jagged.remap(x, TABLE), jagged.remap([3, 4, 5, 6], TABLE).tolist()),
    ],
)
def test_a_result_over_a_window_keeps_it_and_has_zeros_outside(function, inside):
    x = window()
    with Allocator(at_end=True).lent():
        assert each_way(function, x, 1) == [([0, 0, *inside, 0, 0], [2, 3, 3, 6])] * 3


def find_outside(x):
    start, end = 0, len(x)
    for offsets in x.nested_offsets:
        start, end = offsets[start], offsets[end]
    return {*x.values[:start].flat, *x.values[end:].flat}


@pytest.mark.parametrize("facts", [{"length": 2}, {"uniform": True}])
@pytest.mark.parametrize("levels", [[[1, 1], [2, 2]], [[1, 1], [2, 2], [1, 0, 2, 1]]])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: jagged.getitem(x, [False, True], capacity=9),
        lambda x: jagged.getitem(x, (slice(None), slice(1, None)), capacity=9),
        lambda x: jagged.getitem(x + 1, [1], capacity=9),
        lambda x: jagged.concat([x, x], capacity=11),
        lambda x: jagged.concat([x, x], 1, capacity=11),
        lambda x: jagged.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, 1)], fill=7, capacity=9),
    ],
)
def test_the_spare_rows_of_a_uniform_axis_are_zeros(function, levels, facts):
    x = jagged.from_lengths(np.arange(1, 5), levels).assume(**facts, axis=2)
    with Allocator(at_end=True).lent():
        assert find_outside(function(x)) | find_outside(jagged.jit(function)(x)) == {0}


def pad_inside(x, **options):
    return jagged.pad(x, [(0, 0)] * (x.ndim - 2) + [(1, 2), (0, 0)], **options)


@pytest.mark.parametrize("offsets", [[[1, 2, 3]], [[1, 2], [0, 1, 3, 4]]])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: pad_inside(x, fill=7),
        lambda x: pad_inside(x, mode="wrap"),
        lambda x: pad_inside(x, mode="symmetric") + 1,
        lambda x: jagged.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 1)], fill=7),
        lambda x: jagged.concat([x, x + 1], -1),
        lambda x: jagged.concat([x, x], -2),
        lambda x: x[..., [2, 0], :] + 1,
        lambda x: x[..., 1:] + 1,
        lambda x: x + jagged.positions(x)[..., None, None],
        lambda x: jagged.where(x > 0, x, 7),
        lambda x: jagged.from_dense(jagged.to_dense(x), x),
        lambda x: jagged.getitem(pad_inside(x, fill=7), slice(None, None, -1), capacity=6),
        lambda x: jagged.concat([pad_inside(x, mode="wrap")] * 2, capacity=6),
        lambda x: jagged.pad(
            x, [(0, 0), (1, 0)] + [(0, 0)] * (x.ndim - 3) + [(1, 0)], fill=7, capacity=6
        ),
    ],
)
def test_items_with_axes_are_zeros_outside_the_rows(function, offsets):
    x = jagged.from_offsets(np.arange(1, 37).reshape(4, 3, 3), offsets)
    with Allocator(at_end=True).lent():
        assert find_outside(function(x)) | find_outside(jagged.jit(function)(x)) <= {0}


def test_ops_on_the_values_of_a_window_reach_them_all():
    expected = list(range(2, 10)), [2, 3, 3, 6]
    assert each_way(lambda x: x.with_values(x.values + 1), window()) == [expected] * 3


@pytest.mark.parametrize("name", [name for name in OPS if name.endswith("with a capacity")])
def test_spare_capacity_is_zeros(name):
    *arguments, capacity = draw(CALLS[name], 0, Sizes(40, 9))[1]

    def find_spare():
        result = OPS[name](*arguments, capacity + 50)
        return getattr(result, "values", result)[-50:].ravel().tolist()

    with Allocator(at_end=True).lent():
        assert set(find_spare()) == {0}


def test_the_slots_of_an_update_have_zeros_outside():
    slots, _ = jagged.HashedTable(64).update_and_remap(window())
    assert slots.values[[0, 1, 6, 7]].tolist() == [0] * 4


def test_the_slots_of_a_slice_are_only_its_own():
    slots, _ = jagged.HashedTable(64).update_and_remap(rows()[1:3])
    assert (len(slots.values), slots.offsets.tolist()) == (4, [0, 1, 4])


@pytest.mark.cpu_only
def test_a_large_window_is_cleared_in_used_and_in_fresh_memory():
    count = 5 * 2**23
    x = jagged.from_offsets(np.ones(count, np.int16), [count // 2, count // 2 + 3])
    for reuses in (False, True):
        jagged.release_memory()
        if reuses:
            jagged.from_lengths(x.values, [count]) * 7
        assert np.count_nonzero((x * 2).values) == 3


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: x[1:].with_values(w),
        lambda x, w: x[:, :1].with_values(w).lengths,
        lambda x, w: x[[0, 1]].with_values(w * 2),
        lambda x, w: (x[1:] * 2).with_values(x.values),
        lambda x, w: jagged.reduce(x[:, -1:], weights=w),
        lambda x, w: jagged.reduce(x[2:], weights=x.with_values(w).values),
        lambda x, w: x.with_values(jagged.concat([w, w])),
        lambda x, w: jagged.KeyedJaggedTensor(["a"], x[1:].values, x[1:].lengths, w).weights,
        lambda x, w: (x + x[::-1]).lengths,
        lambda x, w: jagged.positions(x + w),
        lambda x, w: (x + x[[0, 1, 2, 2]])[:2] * 2,
        lambda x, w: jagged.to_dense(x + x[[0, 1, 2, 2]], 0),
        lambda x, w: jagged.to_dense(x + x[[0, 1, 2, 2]], shape=[2, 3]),
        lambda x, w: jagged.to_dense(x + x[[0, 1, 2, 2]], 3)[:2] * 2,
        lambda x, w: jagged.pad(x + x[[0, 1, 2, 2]], [(0, -1), (0, 0)]),
    ],
)
def test_jit_hides_no_error_about_shapes(function):
    for run in (function, jagged.jit(function)):
        with pytest.raises(ValueError, match=r"\d"):
            run(rows(), np.arange(7))


@pytest.mark.parametrize("name", OPS | CHAINS)
def test_jit_changes_no_call_of_the_catalogue(name):
    function = (OPS | CHAINS)[name]
    for seed, sizes in enumerate([Sizes(5, 4), Sizes(40, 9)]):
        eager, jitted = (
            attempt(run, *draw(CALLS[name], seed, sizes)[1], is_whole=True)
            for run in (function, jagged.jit(function))
        )
        assert not isinstance(eager, Refusal)
        assert eager == jitted


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x.values * 2, [2] * 5),
        (lambda x: x.assume(max_length=2).values + jagged.regroup(x, [2]).values, [2] * 5),
        (lambda x: x.with_values(x.values * 3).values, [3] * 5),
        (lambda x: (x * 2).values + x.values, [1, 3, 3, 3, 1]),
        (lambda x: jagged.pad(x[1:].assume(length=2).values, [(0, 3)]), [0, 0, 1, 1, 0]),
        (
            lambda x: jagged.pad(jagged.regroup(x, [2]).assume(length=2).values, [(0, 2)]),
            [0, 1, 1, 1, 0],
        ),
    ],
)
def test_values_outside_a_window_have_a_gradient_where_they_are_used(function, expected):
    pullback = jagged.vjp(lambda values: function(jagged.from_offsets(values, [1, 2, 4])))
    assert pullback(np.ones(5), np.arange(5.0)).tolist() == expected
