"""A call that looks like an earlier one skips the op's Python code, and must give the same."""

import gc
import sys
import weakref

import jagged
import numpy as np
import pytest

# The first call compiles, the second is watched, and the later ones take the shortcut.
CALLS = 4


def repeat(call):
    return [call() for _ in range(CALLS)][-1]


def count_python_calls(call):
    events = []
    sys.setprofile(lambda _frame, event, _: events.append(event))
    try:
        call()
    finally:
        sys.setprofile(None)
    return events.count("call")


X = jagged.from_lengths(np.arange(6.0), np.array([1, 3, 2]))
A, ROWS = np.arange(6.0).reshape(3, 2), np.array([2, 0])


@pytest.mark.parametrize(
    "call",
    [
        lambda: jagged.to_dense(X, 4, fill=1.5, pad_side="left"),
        lambda: jagged.from_dense(A, X),
        lambda: jagged.pad(A, [(0, 0), (1, 2)]),
        lambda: jagged.getitem(A, (ROWS, slice(None, 1))),
        lambda: jagged.getitem(X, ROWS),
        lambda: jagged.reduce(X, "max"),
        lambda: jagged.from_lengths(A, ROWS),
    ],
)
def test_only_the_wrapper_of_the_op_runs_in_python(call):
    with jagged.checks(False):
        repeat(call)
        assert count_python_calls(call) == 2


def test_new_sizes_and_elements_take_the_same_shortcut():
    for size in range(1, 9):
        a, rows = np.arange(size * size).reshape(size, size), np.arange(size)[::-1].copy()
        np.testing.assert_array_equal(jagged.getitem(a, rows), a[rows])
        if size >= CALLS:
            larger, all_rows = np.ones((size + 9, size), a.dtype), np.arange(size + 9)
            assert count_python_calls(lambda: jagged.getitem(larger, all_rows)) == 2  # noqa: B023


def test_each_number_has_its_own_shortcut():
    for width, fill in [(2, 0), (-1, 0), (2, -0.0), (2, 0.0), (2, 7), (None, True), (2**40, 0)] * 2:
        x = X[:0] if width == 2**40 else X
        dense = repeat(lambda: jagged.to_dense(x, width, fill=fill))  # noqa: B023
        assert dense.shape == (len(x), 3 if width in (None, -1) else width)
        assert len(x) == 0 or dense[0, 1].tobytes() == np.float64(fill).tobytes()


def test_a_list_that_changes_is_read_again():
    pads, rows = [[0, 0], [0, 0]], [0]
    for number in (0, 1, 2, 0):
        pads[1][0] = rows[0] = number
        np.testing.assert_array_equal(repeat(lambda: jagged.pad(A, pads)), np.pad(A, pads))
        np.testing.assert_array_equal(repeat(lambda: jagged.getitem(A, rows)), A[rows])


def test_arrays_that_are_read_as_numbers_are_read_again():
    for number in (1, 2, 3):
        pads = np.array([[0, 0], [number, 0]])
        assert repeat(lambda: jagged.pad(A, pads)).shape == (3, 2 + number)  # noqa: B023
        assert repeat(lambda: jagged.to_dense(X, np.array(number))).shape == (3, number)  # noqa: B023
        assert repeat(lambda: jagged.from_dense(A[:number])).lengths.tolist() == [2] * number  # noqa: B023


def test_a_fill_of_another_shape_is_not_taken_for_the_first():
    x = jagged.from_lengths(np.zeros((1, 2)), np.array([0, 1]))
    repeat(lambda: jagged.to_dense(x, fill=np.array([1.0, 2.0])))
    assert jagged.to_dense(x, fill=np.array([3.0]))[0].tolist() == [[3, 3]]


def test_an_array_that_is_given_twice_does_not_stand_for_two():
    a, b = np.array([1, 0], np.int16), np.array([0, 0], np.int16)
    repeat(lambda: jagged.getitem(a, a))
    assert jagged.getitem(a, b).tolist() == [1, 1]
    assert jagged.getitem(b, a).tolist() == [0, 0]


def test_views_and_inner_shapes_get_their_own_code():
    for values in (A, np.arange(9.0).reshape(3, 3), A[::-1], A.astype(np.int8)):
        x = repeat(lambda: jagged.from_lengths(values, np.array([3])))  # noqa: B023
        np.testing.assert_array_equal(repeat(lambda: jagged.to_dense(x)), values[None])  # noqa: B023


def test_sizes_that_the_code_assumes_are_still_held_against_the_call():
    for width in (2, 3, 2):
        weights = np.arange(3.0 * width).reshape(3, width)
        np.testing.assert_array_equal(repeat(lambda: jagged.embed(weights, ROWS)), weights[ROWS])  # noqa: B023


def test_checks_are_part_of_the_look():
    bad = np.array([3, 0])
    with jagged.checks(False):
        repeat(lambda: jagged.getitem(A, bad))
    for _ in range(CALLS):
        with pytest.raises(IndexError):
            jagged.getitem(A, bad)
        repeat(lambda: jagged.getitem(A, ROWS))


def test_a_traced_function_takes_no_shortcut():
    repeat(lambda: jagged.getitem(A, ROWS))
    source = jagged.jit(lambda: jagged.getitem(A, ROWS)).source()
    assert "jagged.getitem" in source


def test_no_array_is_kept_alive():
    a = np.ones((2, 2), np.uint16)
    reference = weakref.ref(a)
    for _ in range(CALLS):
        jagged.pad(a, ((1, 0), (0, 1)))
    del a
    gc.collect()
    assert reference() is None


def test_a_list_that_holds_itself_is_refused():
    rows = []
    rows.append(rows)
    with pytest.raises(ValueError, match=r"deep|nest"):
        jagged.getitem(A, rows)
