import gc
import weakref

import jagged
import numpy as np
import pytest


def pairs():
    return jagged.from_offsets(np.arange(6), np.array([0, 2, 4, 6]))


@pytest.mark.parametrize("step", [1, -2])
def test_constructors_copy_nothing(step):
    values, offsets = np.arange(12)[::step], np.array([1, 2, 6])
    x = jagged.from_offsets(values, offsets)
    assert np.shares_memory(x.values, values)
    assert np.shares_memory(x.offsets, offsets)
    assert np.shares_memory(x.compact().values, values)
    assert np.shares_memory(jagged.from_lengths(values, [1, len(values) - 1]).values, values)


@pytest.mark.parametrize(
    ("length", "fact"), [(1, {"length": 1}), (3, {"length": 3}), (3, {"uniform": True})], ids=str
)
@pytest.mark.parametrize("gives_width", [False, True])
def test_declared_lengths_give_a_view(length, fact, gives_width):
    values = np.arange(1000 * length)
    x = jagged.from_lengths(values, np.full(1000, length)).assume(**fact)
    with jagged.profile() as counts:
        dense = jagged.to_dense(x, length if gives_width else None)
    assert np.array_equal(dense, values.reshape(1000, length))
    assert np.shares_memory(dense, values)
    assert counts.bytes_allocated < 1000


def test_copy_forces_a_copy():
    x = pairs().assume(length=2)
    dense = jagged.to_dense(x, copy=True)
    assert dense.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert not np.shares_memory(dense, x.values)


def test_copy_forces_a_copy_of_an_intermediate_result():
    @jagged.jit
    def both(x, rows):
        selected = x[rows]
        return selected.values, jagged.to_dense(selected, copy=True)

    values, dense = both(pairs().assume(length=2), np.array([2, 0]))
    assert dense.tolist() == [[4, 5], [0, 1]]
    assert not np.shares_memory(dense, values)


def test_the_data_alone_never_causes_sharing():
    x = pairs()
    dense = x.values.reshape(3, 2)
    for name, result in {
        "to_dense": jagged.to_dense(x),
        "from_dense": jagged.from_dense(dense).values,
        "pad": jagged.pad(dense, [(0, 0), (0, 0)]),
        "jagged getitem": x[[0, 1, 2]].values,
        "dense getitem": jagged.getitem(dense, [0, 1, 2]),
    }.items():
        assert result.ravel().tolist() == list(range(6)), name
        assert not np.shares_memory(result, x.values), name


def test_an_unchanged_layout_is_shared():
    x, table = pairs(), jagged.SortedTable.from_arrays([1], [2], 0)
    assert np.shares_memory(jagged.remap(x, table).offsets, x.offsets)
    assert np.shares_memory(x.with_values(np.arange(6)).offsets, x.offsets)


@pytest.mark.parametrize("is_writable", [False, True])
def test_a_view_is_as_writable_as_its_input(is_writable):
    values = np.arange(6)
    values.flags.writeable = is_writable
    x = jagged.from_lengths(values, [2, 2, 2])
    assert x.values.flags.writeable == is_writable
    assert jagged.to_dense(x.assume(length=2)).flags.writeable == is_writable
    assert jagged.to_dense(x).flags.writeable


def test_a_view_keeps_its_input_alive_and_no_longer():
    values = np.arange(6)
    watcher = weakref.ref(values)
    dense = jagged.to_dense(jagged.from_lengths(values, [2, 2, 2]).assume(length=2))
    del values
    gc.collect()
    assert watcher() is not None
    del dense
    gc.collect()
    assert watcher() is None


def test_live_results_are_never_reused():
    results = [jagged.to_dense(pairs(), 3, fill=fill) for fill in range(50)]
    jagged.release_memory()
    assert [dense[2, 2] for dense in results] == list(range(50))


def test_tables_copy_their_arrays():
    ids, slots = np.array([1, 2]), np.array([5, 6])
    table = jagged.SortedTable.from_arrays(ids, slots, 0)
    ids[:], slots[:] = 9, 9
    assert jagged.remap(np.array([1, 2, 9]), table).tolist() == [5, 6, 0]


def test_basic_indexing_is_a_view():
    array = np.arange(24).reshape(2, 3, 4)
    array.flags.writeable = False
    with jagged.profile() as counts:
        view = jagged.getitem(array, np.s_[-1, None, ..., ::-2])
    assert np.array_equal(view, array[-1, None, ..., ::-2])
    assert np.shares_memory(view, array)
    assert not view.flags.writeable
    assert counts.bytes_allocated == 0


def test_rows_by_an_int_or_a_slice_and_new_groups_copy_no_values():
    x = pairs()
    for name, (values, expected) in {
        "int": (x[1], [2, 3]),
        "slice": (x[1:].compact().values, [2, 3, 4, 5]),
        "regroup": (jagged.regroup(x, [1, 2]).values, list(range(6))),
        "flatten": (jagged.flatten(x[:2]), [0, 1, 2, 3]),
    }.items():
        assert values.tolist() == expected, name
        assert np.shares_memory(values, x.values), name


def test_ops_that_happen_to_change_nothing_still_copy():
    x = pairs()

    @jagged.jit
    def unchanged(x, mask):
        return x[mask], jagged.concat([x], 0), jagged.pad(x, [(0, 0), (0, 0)]), x + 0, x.astype(int)

    for result in unchanged(x, np.ones(3, bool)):
        assert result.values.tolist() == list(range(6))
        assert not np.shares_memory(result.values, x.values)


def test_ops_on_values_share_the_offsets():
    x = pairs()
    for result in (x + 1, jagged.embed(np.arange(6), x), jagged.positions(x)):
        assert np.shares_memory(result.offsets, x.offsets)


@pytest.mark.parametrize(
    ("offsets", "expected", "is_view"),
    [
        ([0, 1, 2, 3], [[0], [1], [2]], True),
        ([1, 3, 5], [[1, 2], [3, 4]], True),
        ([0, 0, 2, 3], [[9, 9], [0, 1], [2, 9]], False),
        ([2, 2, 2], [[], []], False),
        ([4], [], False),
    ],
)
def test_without_a_copy_rows_that_happen_to_be_uniform_give_a_view(offsets, expected, is_view):
    x = jagged.from_offsets(np.arange(6), np.array(offsets))
    with jagged.profile() as counts:
        dense = jagged.to_dense(x, fill=9, copy=False)
    assert dense.tolist() == expected
    assert np.shares_memory(dense, x.values) == is_view
    assert counts.host_reads <= 1
