import jagged
import numpy as np
import pyarrow as pa
import pytest

ROWS = [[1, 2], [], [3], [4, 5, 6]]
NESTED = [[[1], [2, 3]], [], [[], [4]], [[5, 6]]]
PAIRS = [[[1, 2], [3, 4]], [], [[5, 6]], [[7, 8]]]
INT = pa.int64()


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        (ROWS, pa.list_(INT)),
        (ROWS, pa.large_list(pa.uint8())),
        (ROWS, pa.list_(pa.float32())),
        (NESTED, pa.list_(pa.list_(INT))),
        (NESTED, pa.large_list(pa.list_(INT))),
        (PAIRS, pa.list_(pa.list_(INT, 2))),
        ([[1, 2], [3, 4], [5, 6], [7, 8]], pa.list_(INT, 2)),
        ([[[1], []], [[2, 3], [4]], [[], []], [[5], [6]]], pa.list_(pa.list_(INT), 2)),
        ([[True], [False, True, True], [], [False]], pa.list_(pa.bool_())),
        ([[], [], [], []], pa.list_(INT)),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_every_slice(rows, kind):
    array = pa.array(rows, kind)
    for start in range(5):
        for end in range(start, 5):
            assert jagged.from_arrow(array[start:end]).to_list() == rows[start:end]


@pytest.mark.parametrize(("kind", "dtype"), [(pa.list_, np.int32), (pa.large_list, np.int64)])
def test_buffers_are_shared(kind, dtype):
    array = pa.array(ROWS, kind(INT))[2:]
    x = jagged.from_arrow(array)
    assert x.offsets.dtype == dtype
    assert np.shares_memory(x.offsets, array.offsets.to_numpy())
    assert np.shares_memory(x.values, array.values.to_numpy())
    assert jagged.to_dense(x, 2).tolist() == [[3, 0], [4, 5]]


def test_arrow_memory_cannot_be_written():
    x = jagged.from_arrow(pa.array([[1], [2]]))
    assert not x.values.flags.writeable
    assert not x.offsets.flags.writeable


def test_values_that_are_a_slice_themselves():
    array = pa.ListArray.from_arrays([0, 1, 3], pa.array([7, 8, 1, 2, 3])[2:])
    assert jagged.from_arrow(array).to_list() == [[1], [2, 3]]


def test_fixed_size_lists_at_the_bottom_are_inner_axes():
    assert jagged.from_arrow(pa.array(PAIRS, pa.list_(pa.list_(INT, 2)))).values.shape == (4, 2)


@pytest.mark.parametrize("chunks", [[], [ROWS], [ROWS[:1], [], ROWS[1:]]], ids=len)
def test_chunks(chunks):
    x = jagged.from_arrow(pa.chunked_array(chunks, pa.list_(INT)))
    assert x.to_list() == [row for chunk in chunks for row in chunk]


@pytest.mark.parametrize(
    ("rows", "axis"), [([[1], None], 0), ([[1], [None]], 1), ([[[1]], [[None]]], 2)]
)
def test_nulls_are_refused_only_inside_the_slice(rows, axis):
    array = pa.array(rows)
    with pytest.raises(ValueError, match=f"null.* axis {axis}"):
        jagged.from_arrow(array)
    assert jagged.from_arrow(array[:1]).to_list() == rows[:1]


@pytest.mark.parametrize(("items", "name"), [([1, 2], "int64"), ([["a"]], "string")])
def test_other_types_are_refused(items, name):
    with pytest.raises(TypeError, match=name):
        jagged.from_arrow(pa.array(items))
