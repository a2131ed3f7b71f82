"""The ops that order values, against NumPy on one row at a time."""

import jagged
import ml_dtypes
import numpy as np
import pytest
from rows import LENGTHS, assert_rows, draw, order


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_rows_of_every_length(rng, dtype, descending):
    for lengths in LENGTHS.values():
        x, rows = draw(rng, lengths, dtype)
        places = [order(row, descending) for row in rows]
        assert_rows(jagged.argsort(x, descending=descending), places)
        assert_rows(jagged.sort(x, descending=descending), list(map(np.take, rows, places)))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint32", "int32", "uint64"])
def test_the_extremes_of_integers(rng, dtype):
    x, rows = draw(rng, LENGTHS["short"], dtype)
    if dtype != "bool":
        x.values[::3], x.values[1::5] = np.iinfo(dtype).max, np.iinfo(dtype).min
    assert_rows(jagged.sort(x), list(map(np.sort, rows)))
    assert_rows(jagged.argsort(x, descending=True), [order(row, True) for row in rows])


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_zeros_and_nans_keep_their_order_and_bits(rng, dtype, descending):
    x, rows = draw(rng, [40, 3, 0, 5000, 17_000], dtype)
    x.values[:] = rng.choice([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1, -1], len(x.values))
    places = [order(row.astype(np.float64), descending) for row in rows]
    assert_rows(jagged.argsort(x, descending=descending), places)
    found = jagged.sort(x, descending=descending).compact().values
    assert found.tobytes() == np.concatenate(list(map(np.take, rows, places))).tobytes()


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64"])
def test_merges_of_runs_that_do_or_do_not_overlap(rng, dtype):
    x, rows = draw(rng, [16_385, 70_000, 33_000, 40_000], dtype)
    rows[1].sort()
    rows[2][::-1].sort()
    rows[3][::7] = np.inf if dtype == "float32" else np.iinfo(dtype).max
    assert_rows(jagged.sort(x), list(map(np.sort, rows)))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_rows_of_any_number_of_blocks(rng, dtype):
    x, rows = draw(rng, [*range(5, 1100, 16), 4095, 4096, 16_384], dtype)
    # The spread of the keys is on either side of what a row's length leaves room for.
    for number, row in enumerate(rows):
        row[:] = rng.integers(-(2**62), 2**62, len(row)) >> number % 20
    assert_rows(jagged.sort(x), list(map(np.sort, rows)))
    assert_rows(jagged.argsort(x), list(map(order, rows)))


def test_wide_keys_that_differ_only_in_their_low_bits(rng):
    x, rows = draw(rng, LENGTHS["short"] + LENGTHS["medium"], "int64")
    x.values[:] += rng.choice([-(2**63) + 9, -(2**50), 0, 2**49, 2**63 - 9], len(x.values))
    assert_rows(jagged.argsort(x), list(map(order, rows)))
    assert_rows(jagged.top_k(x, 5)[1], [order(row, True)[:5] for row in rows])
    assert jagged.sort(jagged.from_list([[2**63 - 1, -(2**63)], []]))[0].tolist()[0] < 0


@pytest.mark.parametrize("stop", [2, -2])
def test_a_sort_of_which_only_a_head_is_read(rng, stop):
    x, rows = draw(rng, LENGTHS["medium"], "float64")
    head = jagged.jit(lambda x: jagged.sort(x)[:, :stop])
    assert_rows(head(x), [np.sort(row)[:stop] for row in rows])


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize("k", [0, 3, 40, 2000])
def test_top_k_is_the_head_of_the_descending_sort(rng, k, dtype):
    x, rows = draw(rng, [*LENGTHS["short"], *LENGTHS["medium"], 2500], dtype)
    values, positions = jagged.top_k(x, k)
    assert_rows(positions, [order(row, True)[:k] for row in rows])
    assert_rows(values, [np.sort(row)[::-1][:k] for row in rows])


@pytest.mark.parametrize("dtype", ["float32", "int64", "float64"])
def test_the_head_of_rows_that_take_merges(rng, dtype):
    x, rows = draw(rng, [16_385, 3, 0, 70_000], dtype)
    head = jagged.jit(lambda x, k: jagged.sort(x)[:, :k])
    for k in 0, 1, 70, 16_384, 16_385, 40_000:
        assert_rows(jagged.top_k(x, k)[1], [order(row, True)[:k] for row in rows])
        assert_rows(head(x, k), [row[order(row)[:k]] for row in rows])


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_unique(rng, dtype):
    for lengths in LENGTHS.values():
        x, rows = draw(rng, lengths, dtype)
        if dtype == "float32":
            x.values[:] = np.where(x.values > 4, np.nan, x.values.round())
        firsts = [np.unique(row, return_index=True)[1] for row in rows]
        assert_rows(jagged.unique(x), list(map(np.take, rows, firsts)))
        assert_rows(jagged.unique(x, order="first"), list(map(np.take, rows, map(np.sort, firsts))))


def test_deeper_uniform_and_selected_rows():
    x = jagged.from_list([[[3, 1, 3], []], [], [[2, 1]], [[9, 8]]])[:3]
    assert jagged.sort(x).to_list() == [[[1, 3, 3], []], [], [[1, 2]]]
    assert jagged.unique(x, order="first").to_list() == [[[3, 1], []], [], [[2, 1]]]
    assert jagged.top_k(x, 1)[1].to_list() == [[[0], []], [], [[0]]]
    for length in 1, 3:
        even = jagged.from_lengths(np.arange(6)[::-1], [length] * (6 // length))
        expected = [sorted(row) for row in even.to_list()]
        assert jagged.sort(even.assume(length=length)).to_list() == expected
    recent = jagged.jit(lambda x: jagged.sort(-x[:, -2:]))
    assert recent(jagged.from_list([[1, 2, 3], []])).to_list() == [[-3, -2], []]


def test_unique_ids(rng):
    x, rows = draw(rng, LENGTHS["medium"], "int64")
    x.values[::2] <<= 58
    distinct, inverse = jagged.unique_ids(x)
    np.testing.assert_array_equal(distinct, np.unique(np.concatenate(rows)))
    assert_rows(inverse, [np.searchsorted(distinct, row) for row in rows])
    found = jagged.unique_ids(np.array([[7, 255], [7, 1]], np.uint8))
    assert [part.tolist() for part in found] == [[1, 7, 255], [[1, 2], [1, 0]]]
    assert [part.tolist() for part in jagged.unique_ids([])] == [[], []]


def test_group_by(rng):
    ids, values = rng.integers(0, 50, 3000), rng.normal(size=(3000, 2))
    assert_rows(jagged.group_by(values, ids, 52), [values[ids == row] for row in range(52)])
    nested = jagged.group_by(jagged.from_list([[1], [2, 3], []]), [1, 0, 1], 2)
    assert nested.to_list() == [[[2, 3]], [[1], []]]
    assert jagged.group_by([], [], 2).to_list() == [[], []]


@pytest.mark.parametrize("boundaries", [[], [0.5], [-2, 0, 0, 1.5, 7], [-np.inf, 0.0, np.nan]])
def test_bucketize(rng, boundaries):
    x, rows = draw(rng, LENGTHS["short"])
    x.values[5:9] = np.nan, -0.0, np.inf, -np.inf
    expected = [np.searchsorted(boundaries, row) for row in rows]
    assert_rows(jagged.bucketize(x, boundaries), expected)
    assert jagged.bucketize([2**60, 2**60 + 1], [2**60]).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8", "f2", "f4", "f8"])
def test_bucketize_by_few_and_by_many(rng, dtype):
    x = jagged.from_lengths(rng.integers(0, 120, 1003).astype(dtype), [3, 0, 1000])
    last_two = jagged.jit(lambda x, boundaries: jagged.bucketize(x[:, -2:], boundaries))
    for count in 0, 1, 31, 32, 33, 64, 65, 500:
        boundaries = np.sort(rng.integers(0, 120, count)).astype(dtype)
        expected = np.searchsorted(boundaries, x.values)
        np.testing.assert_array_equal(jagged.bucketize(x, boundaries).values, expected)
        np.testing.assert_array_equal(last_two(x, boundaries).values, expected[[1, 2, -2, -1]])


def test_times_keep_their_unit_and_nat_is_last():
    days = np.array(["2024-03-01", "NaT", "1960-01-01", "2024-03-01"], "M8[D]")
    x = jagged.from_lengths(days, [4])
    np.testing.assert_array_equal(jagged.sort(x).values, np.sort(days), strict=True)
    np.testing.assert_array_equal(jagged.unique(x).values, np.unique(days), strict=True)
    assert jagged.top_k(x, 2)[1].to_list() == [[1, 0]]
    assert jagged.bucketize(x, np.array(["2000"], "M8[Y]")).to_list() == [[1, 1, 0, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jagged.sort(x[:, :, None]), "axis 2 is an inner axis"),
        (lambda x: jagged.sort(x.astype(np.complex64)), "integers, or floats"),
        (lambda x: jagged.top_k(x, -1), "k must not be negative"),
        (lambda x: jagged.unique(x, order="last"), "'sorted' or 'first'"),
        (lambda x: jagged.group_by(x.values, [0, 1], 2), "3 values, but 2 row ids|3.* 2|2.* 3"),
        (lambda x: jagged.group_by(x.values, [0, 5, 1], 2), "5"),
        (lambda x: jagged.group_by(x.values, [0, -1, 1], 2), "-1"),
        (lambda x: jagged.bucketize(x, [[1]]), "1 axis"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(jagged.from_list([[1, 2], [3]]))
