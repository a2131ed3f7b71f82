import jagged
import numpy as np
import pytest
import reference
from reference import UNUSED, assert_same_bits, assert_same_rows
from samples import random_bits, random_jagged, random_table, tensor


@pytest.fixture
def table():
    return jagged.SortedTable.from_arrays([-8, 15, 2**40 + 3, UNUSED, UNUSED], [2, 0, 3, 1, 4], 4)


def test_ids_are_signed_and_64_bits_wide(table):
    x = jagged.from_list([[15, 16], [], [2**40 + 3, -8, 3]])
    assert jagged.remap(x, table).to_list() == [[0, 4], [], [3, 2, 4]]


def test_the_mark_of_unused_entries_misses(table):
    assert jagged.remap(np.array([UNUSED, UNUSED - 1, -(2**63)]), table).tolist() == [4, 4, 4]


def test_the_ends_of_the_range_can_hit():
    ids = np.array([-(2**63), UNUSED - 1])
    assert jagged.remap(ids, jagged.SortedTable.from_arrays(ids, [7, 8], -1)).tolist() == [7, 8]


def test_unsigned_ids_are_not_sign_extended():
    table = jagged.SortedTable.from_arrays([-1, 2**32 - 1], [5, 6], miss_slot=0)
    assert jagged.remap(np.array([2**32 - 1], np.uint32), table).tolist() == [6]
    assert jagged.remap(np.array([-1], np.int32), table).tolist() == [5]


def test_every_entry_of_every_table_size_is_found():
    for size in [*range(35), 255, 256, 257, 1025]:
        table = jagged.SortedTable.from_arrays(2 * np.arange(size), np.arange(size), -1)
        ids = np.arange(-2, 2 * size + 2)
        is_known = (ids % 2 == 0) & (ids >= 0) & (ids < 2 * size)
        assert_same_bits(jagged.remap(ids, table), np.where(is_known, ids // 2, -1))


@pytest.mark.parametrize(
    ("dtype", "rank"), [("int8", 1), ("uint16", 3), ("int64", 2), ("int64", 0)]
)
def test_dense_ids(rng, dtype, rank):
    for _ in range(20):
        ids = random_bits(rng, rng.integers(0, 20, rank), dtype)
        arrays = random_table(rng, ids, rng.integers(40), unused=rng.integers(3))
        actual = jagged.remap(ids, jagged.SortedTable.from_arrays(*arrays))
        assert_same_bits(actual, reference.remap(ids, *arrays))


@pytest.mark.parametrize(("dtype", "depth", "inner"), [("int64", 1, ()), ("int32", 2, (3,))])
def test_jagged_ids(rng, dtype, depth, inner):
    for _ in range(20):
        x = random_jagged(rng, dtype, depth=depth, inner=inner, offsets=dtype)
        arrays = random_table(rng, x.values, rng.integers(40), unused=rng.integers(3))
        actual = jagged.remap(tensor(x), jagged.SortedTable.from_arrays(*arrays))
        assert_same_rows(actual, x._replace(values=reference.remap(x.values, *arrays)))
        assert_same_bits(actual.offsets, x.nested_offsets[0])


@pytest.mark.parametrize("kind", ["sorted", "hashed"])
def test_fused_lookups_that_wait_in_a_queue_reach_their_cells(rng, kind):
    lengths = rng.integers(0, 4, 9000) ** 3
    x = jagged.from_lengths(rng.integers(0, 3000, lengths.sum()), lengths)
    table = jagged.SortedTable(2000) if kind == "sorted" else jagged.HashedTable(2000)
    table.update(x)

    def chain(x, rows, table):
        slots = jagged.remap(x[rows][:, -10:], table)
        return jagged.to_dense(slots, 12, fill=-7, pad_side="left"), jagged.remap(x[:, 1:], table)

    fused = jagged.jit(chain)
    for rows in (rng.integers(0, 9000, 4000), np.array([int(lengths.argmax())]), np.array([], int)):
        (dense, packed), expected = fused(x, rows, table), chain(x, rows, table)
        np.testing.assert_array_equal(dense, expected[0])
        np.testing.assert_array_equal(packed.values, expected[1].values)


@pytest.mark.parametrize("sizes", [(2, 2), (100, 100), (100, 1), (1, 40_000)])
def test_ids_that_are_a_sum_of_arrays_which_may_broadcast(rng, sizes):
    program = jagged.compile("""
        !ids = tensor<?xi64>
        func.func @main(%a: !ids, %b: !ids, %keys: !ids, %slots: !ids, %miss: i64) -> !ids {
          %sum = arith.addi %a, %b : !ids
          %found = jagged.remap %sum sorted(%keys, %slots) miss %miss
              : (!ids, !ids, !ids, i64) -> !ids
          return %found : !ids
        }""")
    a, b = (rng.integers(0, 50, size) for size in sizes)
    keys, slots = np.arange(100), rng.permutation(100)
    np.testing.assert_array_equal(program(a, b, keys, slots, -1), slots[a + b])
