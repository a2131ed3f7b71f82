"""Inputs that are strided, read-only or unaligned, or that touch an unreadable page."""

import jagged
import numpy as np
import pytest
import reference
from guard_pages import guarded
from reference import assert_same_bits, assert_same_rows
from samples import (
    PLACEMENTS,
    every_other,
    random_bits,
    random_table,
    reversed_strides,
    tensor,
    with_lengths,
)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def field_of_records(array):
    records = np.zeros(array.shape, [("wanted", array.dtype), ("other", "u1")])
    records["wanted"] = array
    return records["wanted"]


def check_moves(rng, x, place, width):
    """Runs the ops that move data, with each array as `place` lays it out."""
    placed = jagged.from_offsets(place(x.values), place(x.nested_offsets[0]))
    lengths = reference.lengths(x)
    rows = rng.permutation(len(lengths[0]))
    assert_same_rows(placed[place(rows)], reference.getitem(x, rows))
    for placement in (PLACEMENTS[0], PLACEMENTS[3]):
        dense = reference.to_dense(x, width, **placement)
        assert_same_bits(jagged.to_dense(placed, width, **placement), dense)
        packed = jagged.from_dense(place(dense), place(lengths[0]), **placement)
        assert_same_rows(packed, reference.from_dense(dense, lengths, **placement))
    assert_same_bits(jagged.getitem(place(dense), place(rows)), dense[rows])
    pads = [(0, 0), (3, 40), *[(0, 0)] * (dense.ndim - 2)]
    assert_same_bits(jagged.pad(place(dense), pads), reference.pad(dense, pads))


LAYOUTS = [every_other, reversed_strides, np.asfortranarray, read_only, unaligned, field_of_records]


@pytest.mark.parametrize("place", LAYOUTS)
@pytest.mark.parametrize("inner", [(), (3,)], ids=str)
def test_moves(rng, place, inner):
    for width in (1, 5, 20):
        check_moves(rng, with_lengths(rng, rng.integers(0, 20, 9), inner=inner), place, width)


@pytest.mark.parametrize("place", LAYOUTS)
def test_ids_and_constructors(rng, place):
    ids, lengths = random_bits(rng, (9, 4), "int64"), np.array([4, 0, 5])
    arrays = random_table(rng, ids, 20)
    table = jagged.SortedTable.from_arrays(place(arrays[0]), place(arrays[1]), arrays[2])
    slots = reference.remap(ids, *arrays)
    assert_same_bits(jagged.remap(place(ids), table), slots)
    x = jagged.from_row_ids(place(ids), place(np.repeat(np.arange(3), lengths)), 3)
    assert_same_rows(jagged.remap(x, table), reference.Jagged(slots, [np.array([0, 4, 4, 9])]))


@pytest.mark.parametrize("place", LAYOUTS)
def test_uniform_rows_and_array_fills(rng, place):
    x, fill = with_lengths(rng, [4, 4, 4], inner=(3,)), random_bits(rng, (3,))
    known = tensor(x._replace(values=place(x.values))).assume(uniform=True)
    assert_same_bits(jagged.to_dense(known), x.values.reshape(3, 4, 3))
    assert_same_bits(jagged.to_dense(known, 2), x.values.reshape(3, 4, 3)[:, :2])
    expected = reference.to_dense(x, 6, fill=fill)
    assert_same_bits(jagged.to_dense(known, 6, fill=place(fill)), expected)


@pytest.mark.parametrize("shape", [(1, 3), (12, 1), ()], ids=str)
def test_broadcast_values(rng, shape):
    values = np.broadcast_to(random_bits(rng, shape), (12, 3))
    x = reference.Jagged(values, [np.array([0, 5, 5, 12])])
    check_moves(rng, x, lambda array: array, 6)
    assert jagged.from_lengths(values, np.broadcast_to(4, 3)).offsets.tolist() == [0, 4, 8, 12]


@pytest.mark.cpu_only
@pytest.mark.parametrize("at_end", [True, False])
@pytest.mark.parametrize(("dtype", "inner"), [("int8", ()), ("float32", ()), ("float32", (3,))])
def test_moves_read_nothing_outside_their_input(rng, at_end, dtype, inner):
    for lengths in [
        [0, 0],
        [1],
        [0, 3, 0],
        [70, 1],
        [1, 70],
        [1100, 2],
        *rng.integers(0, 9, (9, 20)),
    ]:
        for width in (1, 5, 33, 300, 1200):
            x = with_lengths(rng, lengths, dtype, inner)
            check_moves(rng, x, lambda array: guarded(array, at_end), width)


@pytest.mark.cpu_only
@pytest.mark.parametrize("at_end", [True, False])
def test_lookups_and_scans_read_nothing_outside_their_input(rng, at_end):
    for count in range(70):
        ids, lengths = random_bits(rng, (count,), "int64"), rng.integers(0, 2, count)
        arrays = random_table(rng, ids, 20)
        slots = jagged.remap(guarded(ids, at_end), jagged.SortedTable.from_arrays(*arrays))
        assert_same_bits(slots, reference.remap(ids, *arrays))
        offsets = jagged.from_lengths(ids[: lengths.sum()], guarded(lengths, at_end)).offsets
        assert_same_bits(offsets, reference.offsets_of(lengths))
        x = jagged.from_offsets(ids, guarded(offsets, at_end))
        assert x.max_length == lengths.max(initial=0)
        x = jagged.from_row_ids(ids, guarded(np.arange(count), at_end), count)
        assert_same_bits(x.offsets, np.arange(count + 1))


@pytest.mark.cpu_only
@pytest.mark.parametrize("at_end", [True, False])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_tiny_runs_read_nothing_outside_their_input(rng, at_end, dtype):
    for rows in (1, 9, 300):
        for width in range(1, 19):
            dense, picks = random_bits(rng, (rows, width), dtype), rng.permutation(rows)
            placed = guarded(dense, at_end)
            pads = [(1, 0), (1, 0)]
            assert_same_bits(jagged.pad(placed, pads), reference.pad(dense, pads))
            assert_same_bits(jagged.concat([placed, placed], 1), np.hstack([dense, dense]))
            assert_same_bits(jagged.getitem(placed, guarded(picks, at_end)), dense[picks])


@pytest.mark.cpu_only
@pytest.mark.parametrize("at_end", [True, False])
def test_sparse_masks_read_nothing_outside_their_input(rng, at_end):
    for size in (1, 64, 65, 5000, 140_001):
        for density in (0, 0.01, 0.09):
            array, mask = random_bits(rng, (size,)), rng.random(size) < density
            mask[rng.choice([0, -1])] = True
            placed, kept = (guarded(array, at_end), guarded(mask, at_end)), array[mask]
            roomy = jagged.getitem(*placed, capacity=len(kept) + 2)
            assert_same_bits(roomy, reference.pad(kept, [(0, 2)]))
            with pytest.raises(ValueError, match="capacity"):
                jagged.getitem(*placed, capacity=len(kept) - 1)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_short_rows_are_reduced_with_nothing_outside_them(rng, dtype):
    @jagged.jit
    def pool(x, weights):
        return jagged.reduce(x, "sum", weights), jagged.reduce(x, "max")

    # The last has mostly empty rows.
    for lengths in [*([3, 0, last] for last in (0, 1, 15, 16, 17, 64, 65)), [0] * 20 + [2]]:
        offsets = reference.offsets_of(lengths)
        values, weights = rng.integers(-9, 0, (2, offsets[-1])).astype(dtype)
        rows, terms = (np.split(array, offsets[1:-1]) for array in (values, values * weights))
        for at_end in (True, False):
            x = jagged.from_offsets(guarded(values, at_end), offsets)
            sums, largest = pool(x, guarded(weights, at_end))
            assert sums.tolist() == [row.sum() for row in terms]
            assert largest.tolist() == [max(row, default=0) for row in rows]


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_matrices_in_fortran_order_are_turned_in_tiles(rng, dtype):
    def compute(a, b, column, module=jagged):
        joined = (jagged.concat if module is jagged else np.concatenate)([a, b[:, ::-1]], 1)
        return a * b - column, module.pad(a, [(3, 1), (0, 2)]), joined

    jitted = jagged.jit(compute)
    for shape in (16, 2), (17, 17), (600, 35), (1030, 9):
        a, b = (guarded(rng.integers(-9, 9, shape[::-1]).astype(dtype), True).T for _ in "ab")
        for given in (a, b, a[:, :1].copy()), (a[::-1], b, b[:, :1]):
            for found, expected in zip(jitted(*given), compute(*given, np), strict=True):
                assert_same_bits(found, expected)


def test_fortran_order_is_kept(rng):
    a, pads = np.asfortranarray(rng.normal(size=(4, 5, 3))), [(1, 0), (0, 0), (2, 1)]
    cases = [(jagged.pad(a, pads, mode=m), np.pad(a, pads, m)) for m in ("constant", "reflect")]
    for index in np.array([3, 0]), np.s_[:, a[0, :, 0] > -9], np.s_[:, :, [2, 0]]:
        cases.append((jagged.getitem(a, index), a[index]))
    for found, expected in cases:
        assert found.flags.f_contiguous
        assert_same_bits(np.ascontiguousarray(found), np.ascontiguousarray(expected))
    with pytest.raises(IndexError, match="axis 0"):
        jagged.getitem(a, np.array([4]))
    with pytest.raises(ValueError, match="axis 2"):
        jagged.pad(a, [(0, 0), (0, 0), (-4, 0)], mode="edge")


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64"])
@pytest.mark.parametrize("cells", [np.s_[-8:], np.s_[-17:], np.s_[1::2], np.s_[::-1]], ids=str)
def test_some_cells_of_each_item(rng, dtype, cells):
    lengths = rng.integers(0, 5, 30)
    values = guarded(rng.integers(0, 3, (lengths.sum(), 40)).astype(dtype), True)[:, cells]
    x, copy = (jagged.from_lengths(own, lengths) for own in (values, values.copy()))
    for op in (
        lambda x: jagged.to_dense(x, 3),
        lambda x: (x * x).values,
        lambda x: np.exp(x.astype("float32")).values,
        lambda x: jagged.jit(lambda x: np.tanh(x.astype("float32")) > 0.8)(x).values,
        lambda x: jagged.concat([x[:, 1:], x], 1).values,
    ):
        assert_same_bits(op(x), op(copy))
