"""A result whose size depends on the data takes one host read, and with a capacity none."""

import jagged
import nested
import numpy as np
import pytest
from reference import assert_same_bits
from samples import IS_ON_GPU, Kind, inputs, random_bits


def select_rows(rng, x, lists):
    rows = rng.integers(0, len(x), 5)
    return lambda **room: jagged.getitem(x, rows, **room), lists[rows]


def mask_items(rng, x, lists):
    mask = x.with_values(rng.random(len(x.values)) < 0.7)
    return lambda **room: jagged.getitem(x, mask, **room), lists[mask]


def slice_rows(rng, x, lists):
    stops = rng.integers(-2, 5, len(x))
    expected = nested.slice_rows(lists, None, stops)
    return lambda **room: jagged.slice_rows(x, stop=stops, **room), expected


def pad(rng, x, lists):
    pads = [(0, 0), (1, 2)]
    return lambda **room: jagged.pad(x, pads, fill=7, **room), nested.pad(lists, pads, fill=7)


def concat(rng, x, lists):
    return lambda **room: jagged.concat([x, x], 1, **room), nested.concat([lists, lists], 1)


def unpad(rng, x, lists):
    dense, mask = nested.to_dense(lists).unwrap(), nested.mask(lists).unwrap()
    return lambda **room: jagged.from_dense(dense, mask=mask, **room), lists


def from_dense(rng, x, lists):
    dense, lengths = nested.to_dense(lists).unwrap(), lists.lengths.unwrap()
    return lambda **room: jagged.from_dense(dense, lengths, **room), lists


@pytest.mark.parametrize(
    "case", [select_rows, mask_items, slice_rows, pad, concat, unpad, from_dense]
)
def test_jagged_results(rng, case):
    for _ in inputs(8):
        call, expected = case(rng, *Kind().draw(rng, rows=6))
        needed = len(expected.rows(2))
        for capacity in (None, needed, needed + 9):
            with jagged.profile() as counts:
                actual = call(capacity=capacity)
            nested.assert_same(actual, expected)
            assert len(actual.values) == (needed if capacity is None else capacity)
            assert counts.host_reads == (IS_ON_GPU and capacity is None)
        if needed:
            with pytest.raises(ValueError, match=f"{needed} items.*capacity is {needed - 1}"):
                call(capacity=needed - 1)


def test_a_dense_mask_leaves_zeros(rng):
    for size in (0, 5, 100, 20_000):
        array, mask = random_bits(rng, (size,)), rng.random(size) < 0.5
        needed = int(mask.sum())
        for capacity in (None, needed, needed + 70):
            with jagged.profile() as counts:
                actual = jagged.getitem(array, mask, capacity=capacity)
            assert_same_bits(actual, np.pad(array[mask], (0, (capacity or needed) - needed)))
            assert counts.host_reads <= (IS_ON_GPU and capacity is None)
    with pytest.raises(ValueError, match=f"{needed} items.*capacity is 3"):
        jagged.getitem(array, mask, capacity=3)
    with pytest.raises(ValueError, match=r"capacity must not be negative.*-1"):
        jagged.getitem(array, mask, capacity=-1)


def test_a_mask_of_rows_leaves_empty_rows():
    x, mask = jagged.from_list([[1, 2], [3], [4]]), np.array([True, False, True])
    for capacity, rows in [(None, [[1, 2], [4]]), (3, [[1, 2], [4], []])]:
        with jagged.profile() as counts:
            kept = jagged.getitem(x, mask, capacity=capacity)
        assert kept.to_list() == rows
        assert counts.host_reads == (IS_ON_GPU and capacity is None)


def test_several_jagged_axes_share_the_read(rng):
    (x, lists), rows = Kind(depth=2).draw(rng, rows=6), np.array([5, 0, 5])
    for capacity in (None, 75):
        with jagged.profile() as counts:
            actual = jagged.getitem(x, rows, capacity=capacity)
        nested.assert_same(actual, lists[rows])
        assert counts.host_reads == (IS_ON_GPU and capacity is None)


def test_a_row_of_a_row_takes_one_read():
    x = jagged.from_list([[[[1], [2, 3]]], [[], [[4], [], [5, 6]]]])
    for index, expected in [((1, -1), [[4], [], [5, 6]]), ((1, 1, 2), [5, 6])]:
        with jagged.profile() as counts:
            row = x[index]
        assert counts.host_reads == IS_ON_GPU
        assert (row.to_list() if len(index) == 2 else row.tolist()) == expected
    with pytest.raises(IndexError, match=r"index 3 .* row 1 of axis 2, which has length 3"):
        x[1, 1, 3]


@pytest.mark.parametrize("length", [0, 1, 4, 50_000])
def test_uniform_rows_below_ragged_ones_stay_within_the_capacity(length):
    values = np.arange(3 * length)
    x = jagged.from_lengths(values, [[1, 2], [length] * 3]).assume(axis=2, uniform=True)
    need = max(2, 2 * length)
    for capacity in need, need + 1, 3 * need:
        y = jagged.getitem(x, [1], capacity=capacity)
        assert y.to_list() == [values.reshape(3, length)[1:].tolist()]
        assert len(y.values) <= capacity
    with pytest.raises(ValueError, match=f"room for {need} items, but the capacity is {need - 1}"):
        jagged.getitem(x, [1], capacity=need - 1).to_list()
