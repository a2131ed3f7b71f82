"""docs/reference/limits.md: what lies within the limits works, and the rest is refused at once."""

import functools

import jagged
import numpy as np
import pyarrow as pa
import pytest
from guard_pages import limited_memory
from jagged import concat, from_list, from_offsets, getitem, to_dense

V = np.arange(3)


def x():
    return from_offsets(V, [0, 2, 3])


def nested(depth, kind=list):
    return functools.reduce(lambda inner, _: kind([inner]), range(depth), 7)


def holds_itself(*first):
    rows = [*first]
    rows += [rows, rows]
    return rows


def arrow_lists(jagged_axes, inner_axes=0):
    array = pa.array([7])
    for _ in range(inner_axes):
        array = pa.FixedSizeListArray.from_arrays(array, 1)
    for _ in range(jagged_axes):
        array = pa.ListArray.from_arrays([0, 1], array)
    return array


def ones(axes):
    return np.ones((1,) * axes, np.int64)


BOTTOMLESS = {
    "65 deep": lambda: nested(65),
    "tuples": lambda: [nested(5000, tuple)],
    "itself": holds_itself,
    "itself after an empty row": lambda: holds_itself([]),
    "itself after an array": lambda: holds_itself(V[:0]),
    "itself after a shallow row": lambda: holds_itself([[[]]]),
}
TAKE_LISTS = {
    "from_list": from_list,
    "values": lambda rows: from_offsets(rows, [0, 1]),
    "offsets": lambda rows: from_offsets(V, [rows]),
    "index": lambda rows: x()[rows],
    "ids": lambda rows: jagged.remap(rows, jagged.StatelessTable(4)),
    "fill": lambda rows: to_dense(x(), fill=rows),
    "Arrow's fill": lambda rows: jagged.from_arrow(arrow_lists(1), fill=rows),
    "operand": lambda rows: x() + rows,
    "table": lambda rows: jagged.SortedTable.from_arrays(rows, [0], 0),
    "inverse indices": lambda rows: jagged.KeyedJaggedTensor(["a"], V, [3], None, [[1]], rows),
    "under jit": lambda rows: jagged.jit(lambda: jagged.from_lengths(rows, [1]))(),
}


@pytest.mark.parametrize("use", TAKE_LISTS)
def test_lists_with_no_bottom(use):
    for make in BOTTOMLESS.values():
        with limited_memory(2**29), pytest.raises(ValueError, match="nested at most 64 deep"):
            TAKE_LISTS[use](make())


def test_arguments_with_no_bottom():
    itself = {}
    itself["key"] = itself
    for argument in (holds_itself(), nested(5000), itself):
        with pytest.raises(RecursionError):
            jagged.jit(lambda _: x())(argument)


def test_64_axes_are_allowed():
    # Traced only, since 63 jagged axes take long to compile.
    for make in (lambda: from_list(nested(64)), lambda: jagged.from_arrow(arrow_lists(63))):
        assert "[?]x" * 63 in jagged.jit(make).source()
    assert to_dense(jagged.from_arrow(arrow_lists(1, 62))).shape == (1,) * 64


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: from_offsets([7], [[0, 1]] * 100_000),
            "1 to 63 jagged axes, but there are 100000",
        ),
        (lambda: from_offsets(ones(64), [0, 1]), "1 to 63 axes, but they have 64"),
        (lambda: jagged.from_arrow(arrow_lists(64)), "nested under 64 deep"),
        (lambda: jagged.from_arrow(arrow_lists(1, 63)), "nested under 64 deep"),
        (lambda: jagged.from_arrow(arrow_lists(40, 40)), "nested under 64 deep"),
        (lambda: jagged.regroup(ones(64), [1]), "at most 64 axes, but it would have 65"),
        (lambda: jagged.embed(ones(40), ones(40)), "at most 64 axes, but it would have 79"),
        (lambda: x()[(...,) + (None,) * 63], "at most 64 axes, but it would have 65"),
        (lambda: getitem(V, (None,) * 5000), "at most 64 axes, but it would have 5001"),
        (lambda: jagged.SortedTable(2**56 + 1), f"from 1 to {2**56}"),
        (lambda: jagged.HashedTable(2**56 + 1), f"from 1 to {2**56}"),
        (lambda: jagged.HashedTable(4).update(V, now=2**31), f"from 0 to {2**31 - 1}"),
        (lambda: jagged.pad(V, [(2**61 + 1, -(2**61))]), r"within 2\^61"),
    ],
)
def test_past_a_limit(call, message):
    with pytest.raises((ValueError, IndexError), match=message):
        call()


def test_an_empty_result_takes_no_time_however_long_its_other_axes_are():
    hollow = np.zeros((2**50, 0))
    rows = from_offsets(hollow, [0, 2**50])
    assert to_dense(x(), shape=[2**50, 0]).shape == hollow.shape
    assert jagged.pad(hollow[:1], [(2**50 - 1, 0), (0, 0)]).shape == hollow.shape
    assert to_dense(rows).shape == (1, 2**50, 0)
    assert rows[[0, 0]].offsets.tolist() == [0, 2**50, 2**51]
    assert jagged.reduce(rows).shape == (1, 0)


def test_a_pad_of_many_axes_compiles(rng):
    array, pads = rng.integers(1, 9, (2,) + (1,) * 11), [(1, 0), (0, 1)] * 6
    assert np.array_equal(jagged.pad(array, pads), np.pad(array, pads))
    rows = jagged.pad(from_offsets(array, [0, 1, 2]), [(0, 0), *pads])
    assert rows.to_list() == np.pad(array[:, None], [(0, 0), *pads]).tolist()


@pytest.mark.cpu_only
def test_thousands_of_operands_are_joined(rng):
    rows = [list(range(n, n + rng.integers(3))) for n in range(32 * 32 * 2)]
    assert concat([from_list([row], "int64") for row in rows]).to_list() == rows
    arrays = [np.array(row, np.int64) for row in rows]
    assert concat(arrays).tolist() == np.concatenate(arrays).tolist()


NAMES = [
    '"]> } //',
    "a\\22\\",
    "$(x) `y` '",
    "键",
    "مفتاح",
    "🙂",
    "a\0b",
    "\r\n",
    "",
    "\udc80",
    "%0",
]


def test_keys_stay_text():
    keyed = jagged.KeyedJaggedTensor(NAMES, np.arange(len(NAMES)), [1] * len(NAMES))
    rows, (first, rest) = jagged.jit(lambda k: (k.to_dict(), k.split([1, len(NAMES) - 1])))(keyed)
    assert [rows[name].to_list() for name in NAMES] == [[[n]] for n in range(len(NAMES))]
    assert first.keys + rest.keys == NAMES


@pytest.mark.parametrize("name", NAMES[:6])
def test_the_names_of_functions_and_files_stay_text(name):
    def function(rows):
        return to_dense(rows)

    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_filename=name, co_name=name)
    assert jagged.jit(function)(x()).tolist() == [[0, 1], [2, 0]]
    assert jagged.jit(function).explain(x()).startswith(f"{name}:")
