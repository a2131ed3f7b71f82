import jagged
import numpy as np
import pytest
import reference
from reference import assert_same_bits, assert_same_rows
from samples import random_jagged, tensor

ROWS = [[1, 2], [], [3], []]


def test_three_ways_to_give_rows():
    values = np.array([1, 2, 3])
    assert jagged.from_offsets(values, [0, 2, 2, 3, 3]).to_list() == ROWS
    assert jagged.from_lengths(values, [2, 0, 1, 0]).to_list() == ROWS
    assert jagged.from_row_ids(values, [0, 0, 2], 4).to_list() == ROWS


def test_row_count_may_be_an_array_with_no_axes():
    assert jagged.from_row_ids(np.array([1, 2, 3]), [0, 0, 2], np.array(4)).to_list() == ROWS


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_offsets_keep_their_type(dtype):
    values, offsets = np.array([1, 2, 3]), np.array([0, 2, 2, 3, 3], dtype)
    for x in (
        jagged.from_offsets(values, offsets),
        jagged.from_lengths(values, np.diff(offsets)),
        jagged.from_row_ids(values, np.array([0, 0, 2], dtype), 4),
    ):
        assert_same_bits(x.offsets, offsets)
        assert_same_bits(x.lengths, np.diff(offsets))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint32", "uint64"])
def test_lengths_of_other_types_do_not_wrap(dtype):
    x = jagged.from_lengths(np.arange(360), np.array([120, 120, 120], dtype))
    assert x.offsets.tolist() == [0, 120, 240, 360]


@pytest.mark.parametrize("depth", [1, 3])
def test_random_layouts(rng, depth):
    for _ in range(25):
        x = random_jagged(rng, depth=depth)
        lengths, window = reference.lengths(x), tensor(x)
        assert (len(window), window.ndim) == (len(lengths[0]), 1 + depth)
        assert window.max_length == lengths[0].max(initial=0)
        assert_same_bits(window.lengths, lengths[0])

        compact = window.compact()
        assert_same_rows(compact, x)
        assert len(compact.values) == lengths[-1].sum()
        assert [offsets[0] for offsets in compact.nested_offsets] == [0] * depth

        ids = [np.repeat(np.arange(len(level)), level) for level in lengths]
        assert_same_rows(jagged.from_lengths(compact.values, lengths), x)
        assert_same_rows(jagged.from_row_ids(compact.values, ids, list(map(len, lengths))), x)


def test_with_values_may_change_the_dtype_and_inner_shape():
    x = jagged.from_list(ROWS).with_values(np.array([[0.5, 1], [2, 3], [4, 5]]))
    assert x.to_list() == [[[0.5, 1], [2, 3]], [], [[4, 5]], []]


def test_assume_trims_a_window_and_leaves_its_input_alone():
    x = jagged.from_offsets(np.arange(7), [1, 3, 5])
    known = x.assume(length=2)
    assert (known.values.tolist(), known.offsets.tolist()) == ([1, 2, 3, 4], [0, 2, 4])
    assert x.offsets.tolist() == [1, 3, 5]


def test_longest_of_no_rows_is_zero_whatever_is_assumed():
    x = jagged.from_offsets(np.zeros(0, np.int64), [0])
    assert (x.max_length, x.assume(length=2).max_length) == (0, 0)


@pytest.mark.parametrize("rows", [ROWS, [], [[]], [[[1], []], [], [[2, 3]]], [[], [[]]], [[2**62]]])
def test_lists_round_trip(rows):
    x = jagged.from_list(rows, dtype="int64")
    assert (x.to_list(), x.dtype) == (rows, np.int64)


def test_list_of_arrays_has_inner_axes():
    x = jagged.from_list([np.ones((2, 3), np.float32), np.zeros((0, 3), np.float32)])
    assert_same_bits(x.values, np.ones((2, 3), np.float32))
    assert x.offsets.tolist() == [0, 2, 2]


def test_list_of_64_bit_ids_keeps_every_bit():
    rows = [[2**64 - 1, 2**63 + 1], [1]]
    assert jagged.from_list(rows, "uint64").to_list() == rows


def test_empty_array_rows_do_not_turn_ids_into_floats():
    x = jagged.from_list([np.array([2**62 + 1]), np.array([])])
    assert x.to_list() == [[2**62 + 1], []]


@pytest.mark.parametrize(
    ("rows", "dtype", "message"),
    [
        ([np.array([300])], "int8", "300 does not fit int8"),
        ([[2**63, -1]], None, "no integer dtype holds both"),
    ],
)
def test_from_list_refuses_to_change_an_integer(rows, dtype, message):
    with pytest.raises(ValueError, match=message):
        jagged.from_list(rows, dtype)


def test_a_masked_array_in_a_list_is_refused():
    masked = np.ma.array([1, 2], mask=[False, True])
    with pytest.raises(TypeError, match="lose its mask"):
        jagged.from_lengths([masked], [1])
    with pytest.raises(TypeError, match="lose its mask"):
        jagged.from_list([masked, [3]])
