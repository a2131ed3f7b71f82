"""Each fault has the right type and names its cause, and the next call works."""

import jagged
import numpy as np
import pytest
from jagged import (
    SortedTable,
    concat,
    from_dense,
    from_lengths,
    from_offsets,
    from_row_ids,
    getitem,
    pad,
    remap,
    to_dense,
)

V = np.array([1, 2, 3])
DENSE = np.array([[1, 2], [3, 4]])
HUGE = 2**63 - 1


def x():
    return from_offsets(V, [0, 2, 2, 3])


def vectors():
    return from_offsets(np.zeros((3, 2)), [0, 1, 3])


def table():
    return SortedTable.from_arrays([1], [2], 0)


def overwritten():
    offsets = np.array([0, 2, 2, 3])
    checked = from_offsets(V, offsets)
    offsets[2] = 1
    return checked


def emptied():
    offsets = np.array([0, 1, 3])
    bounded = from_offsets(V, offsets).assume(min_length=1)
    offsets[:] = 0
    return bounded


VALUE_ERRORS = {
    "decreasing offsets": (lambda: from_offsets(V, [0, 2, 1, 3]), "row 1 .*decrease"),
    "offsets past the end": (lambda: from_offsets(V, [0, 2, 5]), "5.* 3 items"),
    "negative offset": (lambda: from_offsets(V, [-1, 2]), "negative offset -1"),
    "lone offset past the end": (lambda: from_offsets(V, [4]), "4.* 3 items"),
    "no offsets": (lambda: from_offsets(V, np.zeros(0, int)), "offsets .*empty"),
    "outer offsets past the end": (lambda: from_offsets(V, [[0, 3], [0, 1, 3]]), "3.* 2 items"),
    "bad inner offsets": (lambda: from_offsets(V, [[0, 2], [0, 3, 1]]), "row 1 of axis 2"),
    "offsets with two axes": (lambda: from_offsets(V, DENSE), "1 axis.* 2"),
    "values with no axis": (lambda: from_offsets(np.array(1), [0]), "values"),
    "to_dense of overwritten offsets": (lambda: to_dense(overwritten(), 2), "row 1 "),
    "getitem of overwritten offsets": (lambda: overwritten()[[1]], "row 1 "),
    "overwritten minimum": (lambda: to_dense(emptied()[:, :1]), "row . .*length 0.* at least 1"),
    "negative length": (lambda: from_lengths(V, [2, -1, 1]), "row 1 .*-1"),
    "lengths past the end": (lambda: from_lengths(V, [2, 2]), "4.* 3 items"),
    "64-bit sum wraps": (lambda: from_lengths(V, [HUGE, HUGE, 3]), "64-bit"),
    "32-bit sum wraps": (lambda: from_lengths(V, np.full(4, 2**30, np.int32)), "32-bit"),
    "unsorted row ids": (lambda: from_row_ids(V, [0, 2, 1], 3), "not sorted"),
    "row id too large": (lambda: from_row_ids(V, [0, 1, 3], 3), "row id 3.* 3 rows"),
    "negative row id": (lambda: from_row_ids(V, [-1, 0, 0], 3), "row id -1"),
    "too few row ids": (lambda: from_row_ids(V, [0, 1], 3), "3 values.* 2 row ids"),
    "negative row count": (lambda: from_row_ids(V[:0], [], -2), "negative.*-2"),
    "too few row counts": (lambda: from_row_ids(V, [[0], [0, 0, 0]], 1), "row count"),
    "too many new values": (lambda: x().with_values(np.arange(4)), "3 values.* 4"),
    "list of mixed depth": (lambda: jagged.from_list([[1], 2]), "row.* 2"),
    "list item too large": (lambda: jagged.from_list([[300]], "int8"), "300"),
    "false length": (lambda: x().assume(length=1), "row (0 .*length 2|1 .*length 0)"),
    "false uniform": (lambda: x().assume(uniform=True), "row|length"),
    "false minimum": (lambda: x().assume(min_length=1), "row 1 .*length 0"),
    "false maximum": (lambda: x().assume(max_length=1), "row 0 .*length 2"),
    "contradicting facts": (lambda: x().assume(min_length=3, max_length=2), "3.*2"),
    "fact about no jagged axis": (lambda: x().assume(length=1, axis=2), "axis"),
    "negative width": (lambda: to_dense(x(), -2), "negative.*-2"),
    "shape of the wrong rank": (lambda: to_dense(x(), shape=[1, 2, 3]), "2 entries.* 3"),
    "width and shape": (lambda: to_dense(x(), 1, shape=[1, 1]), "width.*shape"),
    "width beyond 64 bits": (lambda: to_dense(x(), 2**64), "64 bits"),
    "unknown side": (lambda: to_dense(x(), pad_side="up"), "pad_side.*'up'"),
    "unknown end": (lambda: to_dense(x(), keep="all"), "keep.*'all'"),
    "fill of the wrong size": (lambda: to_dense(vectors(), fill=[1, 2, 3]), "fill.*size 2.*size 3"),
    "fill with too many axes": (lambda: to_dense(vectors(), fill=[[1, 2]]), "fill"),
    "array fill and resizing": (lambda: to_dense(vectors(), shape=[2, 2, 3], fill=[1, 2]), "fill"),
    "too few lengths": (lambda: from_dense(DENSE, [1]), "2 rows.* 1"),
    "negative length of a dense row": (lambda: from_dense(DENSE, [1, -1]), "row 1 .*-1"),
    "dense with one axis": (lambda: from_dense(V, [1, 1, 1]), "axes|axis"),
    "too few pairs": (lambda: pad(DENSE, [(1, 1)]), "2.*1|1.*2"),
    "no pair": (lambda: pad(V, [1]), "pair"),
    "negative padded size": (lambda: pad(V, [(-2, -2)]), "size 3 by -2 and -2"),
    "pads whose sum wraps": (lambda: pad(V, [(HUGE, HUGE)]), f"{HUGE}"),
    "unknown mode": (lambda: pad(V, [(1, 1)], mode="mirror"), "mode.*'mirror'"),
    "array fill of pad": (lambda: pad(V, [(1, 1)], fill=[1, 2]), "scalar"),
    "edge of an empty row": (lambda: pad(x(), [(0, 0), (1, 0)], mode="edge"), "row 1 .*empty"),
    "reflection of nothing": (lambda: pad(V, [(-3, 1)], mode="reflect"), "size 3 by -3 and 1"),
    "crop of too much": (lambda: pad(V, [(-4, 0)], mode="wrap"), "must not be negative"),
    "crop of a short row": (lambda: pad(x(), [(0, 0), (-1, 0)]), "row 1 .*length 0"),
    "step of 0": (lambda: x()[:, ::0], "step"),
    "too few bounds": (lambda: jagged.slice_rows(x(), stop=V[:2]), "2 bounds.* 3 rows"),
    "concat of other rows": (lambda: concat([x(), x()[[0]]], 1), "axis 0.* 3 and 1"),
    "concat on no axis": (lambda: concat([x(), x()], 2), "axis 2"),
    "concat of nothing": (lambda: concat([]), "at least one"),
    "groups of too few rows": (lambda: jagged.regroup(x(), [1, 1]), "2, but there are 3 items"),
    "attention mask of another shape": (
        lambda: from_dense(DENSE, mask=np.ones((2, 3), bool)),
        r"\(2, 3\).*\(2, 2\)",
    ),
    "attention mask with too few cells": (
        lambda: to_dense(x(), mask=np.eye(3, dtype=bool)),
        "row 0 .*2 items.* 1 cells",
    ),
    "mask and width": (lambda: to_dense(x(), 2, mask=DENSE), "mask.*size"),
    "sum of other rows": (lambda: x() + x()[[1, 0, 2]], "row (0 .*length 2.* 0|1 .*length 0.* 2)"),
    "unknown reduction": (lambda: jagged.reduce(x(), "product"), "kind.*'product'"),
    "too few weights": (lambda: jagged.reduce(x(), weights=V[:2]), "3.* 2"),
    "upstream of another shape": (lambda: jagged.getitem_grad(V, 5, [0, 1]), r"\(3,\).*\(2,\)"),
    "unsorted table": (lambda: SortedTable.from_arrays([2, 1], [0, 1], 0), "entry 1 is 1 after 2"),
    "repeated id": (lambda: SortedTable.from_arrays([2, 2], [0, 1], 0), "repeat"),
    "too few slots": (lambda: SortedTable.from_arrays([1, 2], [0], 0), "1 slots.* 2"),
    "unknown static name": (lambda: jagged.jit(to_dense, static_argnames="size"), "'size'"),
}
TYPE_ERRORS = {
    "float offsets": (lambda: from_offsets(V, [0.0, 3.0]), "integers.*float64"),
    "bool lengths": (lambda: from_lengths(V, [True]), "integers.*bool"),
    "text values": (lambda: from_offsets(np.array(["a"]), [0, 1]), "U1"),
    "object values": (lambda: from_offsets(np.array([None]), [0, 1]), "object"),
    "swapped bytes": (lambda: from_offsets(V.astype(V.dtype.newbyteorder()), [0]), "byte order"),
    "masked values": (lambda: from_offsets(np.ma.array(V), [0, 1]), "mask"),
    "to_dense of an array": (lambda: to_dense(DENSE), "jagged tensor"),
    "float width": (lambda: to_dense(x(), 2.0), "integer.*2.0"),
    "text fill": (lambda: to_dense(x(), fill="a"), "fill"),
    "no fill": (lambda: to_dense(x(), fill=None), "fill"),
    "complex fill": (lambda: to_dense(x(), fill=1j), "fill.*complex"),
    "float pads": (lambda: pad(V, [(0.5, 1)]), "integer.*0.5"),
    "float index": (lambda: x()[[0.0]], "integers.*float64"),
    "float bound": (lambda: x()[:, :1.5], "integers.*1.5"),
    "text index": (lambda: x()["a"], "index.*str"),
    "concat of two dtypes": (lambda: concat([x(), DENSE * 0.5]), "int64 and float64"),
    "float ids of embed": (lambda: jagged.embed(DENSE, V * 0.5), "integers.*float64"),
    "gradient of bools": (lambda: jagged.embed_grad(V > 0, 5, V), "numbers.*bool"),
    "float ids": (lambda: remap(np.zeros(2), table()), "integers.*float64"),
    "dict as a table": (lambda: remap(V, {1: 2}), "table"),
    "float table": (lambda: SortedTable.from_arrays([0.5], [0], 0), "integers.*float64"),
    "jagged as an array": (lambda: np.asarray(x()), "to_dense"),
}
INDEX_ERRORS = {
    "row past the end": (lambda: x()[[0, 3]], "index 3 .*size 3"),
    "row before the start": (lambda: x()[[-4]], "index -4 .*size 3"),
    "least row": (lambda: x()[[-(2**63)]], f"index {-(2**63)} "),
    "row of no rows": (lambda: getitem(V[:0], [0]), "index 0 .*size 0"),
    "row of an empty result": (lambda: getitem(np.zeros((2, 0), int), [2]), "index 2 .*size 2"),
    "unsigned row": (lambda: getitem(V, np.array([2**64 - 1], np.uint64)), f"index {2**64 - 1} "),
    "row of uniform rows": (lambda: from_lengths(V, [3]).assume(length=3)[[1]], "index 1 .*size 1"),
    "position past a row": (lambda: x()[:, 1], "index 1 .*row 1 of axis 1.*length 0"),
    "jagged position past a row": (
        lambda: x()[from_offsets([0, -2], [0, 1, 1, 2])],
        "index -2 .*row 2 of axis 1.*length 1",
    ),
    "position on a later axis": (lambda: getitem(DENSE, np.s_[:, [0, 2]]), "2 .*axis 1.*size 2"),
    "int beyond 64 bits": (lambda: x()[2**64], f"index {2**64} "),
    "mask of another shape": (lambda: getitem(DENSE, np.ones((2, 3), bool)), r"\(2, 3\).*\(2, 2\)"),
    "too short a mask of rows": (lambda: x()[[True, False]], r"\(2,\).*\(3,\)"),
    "too short a jagged mask": (
        lambda: x()[from_offsets([True, True], [0, 1, 1, 2])],
        "length 1 for row 0 .*length 2",
    ),
    "jagged index of other rows": (lambda: x()[from_offsets([0], [0, 1])], "1 rows.* 3"),
    "arrays that do not broadcast": (lambda: getitem(DENSE, (V * 0, [0, 1])), r"\(3,\).*\(2,\)"),
    "arrays apart": (lambda: vectors()[[0], :, [0]], "neighbours"),
    "too many items": (lambda: x()[0, 0, 0], "2 axes.* 3"),
    "two ellipses": (lambda: x()[..., ...], "one ellipsis"),
    "id past the weights": (lambda: jagged.embed(V, x()), "id 3 .* 3 rows"),
}
MEMORY_ERRORS = {
    "more than any memory": (lambda: to_dense(x(), 2**55), "bytes"),
    "size that wraps": (lambda: to_dense(x(), shape=[2**32, 2**32]), "bytes"),
    "padded size that wraps": (lambda: pad(DENSE, [(2**40, 0), (2**40, 0)]), "bytes"),
    "too many rows": (lambda: from_row_ids(V, [0, 0, 0], HUGE), "bytes"),
}


@pytest.mark.parametrize(
    ("error", "call", "message"),
    [
        pytest.param(error, *case, id=name)
        for error, cases in [
            (ValueError, VALUE_ERRORS),
            (TypeError, TYPE_ERRORS),
            (IndexError, INDEX_ERRORS),
            (MemoryError, MEMORY_ERRORS),
        ]
        for name, case in cases.items()
    ],
)
def test_fault(error, call, message):
    with pytest.raises(error, match=message):
        call()
    jagged.check()
    assert to_dense(x()[[2, 0]], 2).tolist() == [[3, 0], [1, 2]]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (lambda v, o: to_dense(from_offsets(v, o), 2), (V, np.array([0, 2, 1, 3])), "row 1 "),
        (lambda v, n: to_dense(from_lengths(v, n).assume(length=1)), (V, V - 1), "row [02] "),
        (lambda v, n: from_lengths(v, n).lengths, (V, np.array([2, -1])), "row 1 "),
    ],
    ids=["offsets", "fact", "folded lengths"],
)
def test_jitted_functions_check_too(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        jagged.jit(function)(*arguments)


def test_checks_can_be_turned_off_and_come_back():
    with jagged.checks(False):
        assert len(from_offsets(V, [0, 2, 1, 3])) == 3
        assert getitem(V, [7]).shape == (1,)
        assert to_dense(x()[[2, 0]], 2).tolist() == [[3, 0], [1, 2]]
        with jagged.checks(True), pytest.raises(IndexError, match="index 7"):
            getitem(V, [7])
    with pytest.raises(IndexError, match="index 7"):
        getitem(V, [7])


def test_checks_come_back_after_an_exception():
    with pytest.raises(KeyError), jagged.checks(False):
        raise KeyError
    with pytest.raises(IndexError, match="index 7"):
        getitem(V, [7])
