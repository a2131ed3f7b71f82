"""The CPU's own loops for short rows, few columns and mostly empty rows, at their limits."""

import jagged
import numpy as np
import pytest
from reference import assert_same_bits
from samples import ONE_OF_EACH_SIZE, random_bits, random_jagged, tensor

pytestmark = pytest.mark.cpu_only


def gather_rows(x, rows):
    offsets = x.offsets
    return np.concatenate([x.values[offsets[row] : offsets[row + 1]] for row in rows])


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_columns(rng, dtype):
    for lines, size in [(0, 3), (1, 1), (3, 200), (258, 4), (1031, 70), (20_001, 2)]:
        array = random_bits(rng, (lines, size), dtype)
        for count in (0, 1, 2, 8, 9, 128, 129):
            picks = rng.integers(-size, size, count)
            assert_same_bits(jagged.getitem(array, np.s_[:, picks]), array[:, picks])


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_many_columns(rng, dtype):
    for lines, size, count in [(7, 200, 201), (8, 130, 131), (9, 600, 150), (11, 3, 17_002)]:
        array, picks = random_bits(rng, (lines, size), dtype), rng.integers(-size, size, count)
        for source in (array, np.asfortranarray(array)):
            assert_same_bits(jagged.getitem(source, np.s_[:, picks]), array[:, picks])
    picks[-1] = 3
    with pytest.raises(IndexError, match=r"index 3 .* axis 1"):
        jagged.getitem(array, np.s_[:, picks])


@pytest.mark.parametrize("depth", [1, 2])
def test_columns_of_jagged_items(rng, depth):
    whole = (slice(None),) * (depth + 1)
    picks, mask = np.array([4, -1, 0]), np.arange(5) % 2 == 0
    for _ in range(5):
        given = random_jagged(rng, depth=depth, inner=(5, 6))
        x = tensor(given)
        for inner in [(picks,), (mask, slice(1, 3)), (picks, picks), (2, picks[:, None])]:
            picked, compact = x[whole + inner], x.compact()
            assert_same_bits(picked.values, compact.values[(slice(None), *inner)])
            for offsets, expected in zip(
                picked.nested_offsets, compact.nested_offsets, strict=True
            ):
                assert_same_bits(offsets, expected)
        with pytest.raises(IndexError, match=rf"index 5 .* axis {depth + 1}"):
            x[(*whole, picks + 1)]


def test_narrow_tensors_side_by_side(rng):
    for lines, widths in [(0, (1, 1, 1)), (70_001, (1, 1, 1)), (90, (2, 0, 3)), (90, (1, 300, 9))]:
        parts = [random_bits(rng, (lines, width)) for width in widths]
        assert_same_bits(jagged.concat(parts, 1), np.concatenate(parts, 1))


@pytest.mark.parametrize("inner", [(0, 2), (1, 1), (2, 1), (2, 3), (7, 1)])
def test_columns_of_several_cells(rng, inner):
    array = random_bits(rng, (3, 90, 5, *inner))
    for count in (1, 4, 21, 22, 64, 65):
        picks = rng.integers(0, 5, count).astype(np.uint8)
        assert_same_bits(jagged.getitem(array, np.s_[:, :, picks]), array[:, :, picks])


@pytest.mark.parametrize("dtype", [*ONE_OF_EACH_SIZE, "bool"])
def test_columns_of_wide_items(rng, dtype):
    most = 2048 // np.dtype(dtype).itemsize
    for cells in (3, 4, 5, 8, 9, 15, 16, 17, 33, most, most + 1):
        array = random_bits(rng, (37, 5, cells), dtype)
        for picks in [rng.integers(-5, 5, count) for count in (0, 1, 3, 128, 129)]:
            assert_same_bits(jagged.getitem(array, np.s_[:, picks]), array[:, picks])


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_columns_of_slices_and_by_masks(rng, dtype):
    for shape in [(3, 300, 4), (70, 9, 40), (2, 17_000, 1), (0, 2, 2), (2, 3, 130)]:
        array, size = random_bits(rng, shape, dtype), shape[-1]
        masks = [rng.random(size) < share for share in (0, 0.5, 1)]
        for picks in [rng.integers(-size, size, count) for count in (1, 3, 9)] + masks:
            for source in (array, np.asfortranarray(array)):
                for index in (np.s_[..., picks], np.s_[::-1, 1:-1, picks]):
                    assert_same_bits(jagged.getitem(source, index), array[index])
    with pytest.raises(IndexError, match="mask"):
        jagged.getitem(array[..., :3], np.s_[..., np.ones(2, bool)])


def test_short_inner_axes_are_computed_as_one_unless_an_operand_stretches(rng):
    add = jagged.jit(lambda a, b: jagged.pad(a, [(1, 0), (0, 1), (0, 0)]) * 2 + b)
    subtract = jagged.jit(lambda a, b: a - b)
    for shape in [(5, 4, 3), (1, 9000, 2), (7, 0, 1), (0, 2, 3)]:
        a = rng.integers(0, 99, shape)
        padded = np.pad(a, [(1, 0), (0, 1), (0, 0)])
        for stretched in (None, 0, 1, 2):
            b = rng.integers(
                0, 99, [1 if n == stretched else s for n, s in enumerate(padded.shape)]
            )
            assert_same_bits(add(a, b), padded * 2 + b)
            assert_same_bits(subtract(b, padded), b - padded)


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_an_image_is_padded_in_whole_lines(rng, mode):
    image = random_bits(rng, (90, 110, 3), "uint8")
    for pads in ([(8, 1), (2, 8), (0, 0)], [(3, 3), (0, 0), (0, 0)]):
        assert_same_bits(jagged.pad(image, pads, mode=mode), np.pad(image, pads, mode=mode))


@pytest.mark.parametrize("shape", [(40, 5), (0, 5), (40, 0)])
def test_a_bad_column_is_reported_even_if_there_are_no_lines(shape):
    array, picks = np.ones(shape), np.array([-6, 5])
    with pytest.raises(IndexError, match=r"index -6 .* axis 1"):
        jagged.getitem(array, np.s_[:, picks])
    with jagged.checks(False):
        assert jagged.getitem(array, np.s_[:, picks]).shape == (shape[0], 2)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_tiny_dense_rows_from_a_near_source_and_a_far_one(rng, dtype):
    for size in (50, 600_000 // np.dtype(dtype).itemsize):
        for width in (1, 2, 4):
            array = random_bits(rng, (size, width), dtype)
            for count in (17, 19, 8194, 8211):
                rows = rng.integers(-size, size, count)
                assert_same_bits(jagged.getitem(array, rows), array[rows])


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_a_long_row_among_tiny_selected_ones(rng, dtype):
    lengths = (rng.random(30_000) < 0.4).astype(np.int64)
    lengths[:70], lengths[70:73] = range(70), (255, 1024, 1025)
    x = jagged.from_lengths(random_bits(rng, (lengths.sum(),), dtype), lengths)
    rows = rng.permutation(len(x))
    assert_same_bits(x[rows].values, gather_rows(x, rows))


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64"])
def test_computed_rows_around_each_masked_step(rng, dtype):
    lengths = rng.permutation(np.arange(70).repeat(2))
    x = jagged.from_lengths(rng.integers(1, 9, lengths.sum()).astype(dtype), lengths)
    rows = rng.permutation(len(x))
    # With the positions, these are no plain maps of stored items.
    shifted = x + jagged.positions(x).astype(dtype)
    picked = jagged.jit(lambda x, rows: (x + jagged.positions(x).astype(dtype))[rows])(x, rows)
    assert_same_bits(picked.values, gather_rows(shifted, rows))
    is_late = jagged.jit(lambda x: x < jagged.positions(x))(x)
    assert_same_bits(is_late.values, x.values < jagged.positions(x).values)
    dense = jagged.jit(lambda x, n: jagged.to_dense(x + jagged.positions(x).astype(dtype), n))
    for width in (1, 16, 17, 33, 64, 65):
        assert_same_bits(dense(x, width), jagged.to_dense(shifted, width))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_a_mask_on_a_column(rng, dtype):
    array = random_bits(rng, (9011, 1), dtype)
    for density in (0.01, 0.5, 1):
        mask = rng.random(len(array)) < density
        assert_same_bits(jagged.getitem(array, mask), array[mask])


@pytest.mark.parametrize("kind", ["sum", "mean", "max", "min"])
def test_reductions_of_mostly_empty_rows(rng, kind):
    for count in (3, 64, 65, 70_001):
        lengths = (rng.random(count) < 0.05) * rng.integers(1, 4, count)
        lengths[-1] = 1
        x = jagged.from_lengths(rng.integers(-9, 9, lengths.sum()).astype(np.float64), lengths)
        expected = np.zeros(count)
        for row in np.flatnonzero(lengths):
            expected[row] = getattr(np, kind)(gather_rows(x, [row]))
        np.testing.assert_array_equal(jagged.reduce(x, kind), expected)


@pytest.mark.parametrize("offset", [-1, 2])
def test_empty_rows_outside_the_values_are_still_reported(offset):
    offsets = np.zeros(100, np.int64)
    x = jagged.from_offsets(np.ones(1), offsets)
    offsets[50:60] = offset
    with pytest.raises(ValueError, match="row 49 "):
        jagged.reduce(x)


@pytest.mark.parametrize("width", [511, 513, 2047, 2049, 4095, 4097])
def test_long_rows_of_a_result_that_bypasses_the_caches(rng, width):
    dense = rng.random((17 * 2**18 // width, width), np.float32)
    lengths = rng.choice([0, 1, 16, width // 2, width - 1, width], len(dense))
    is_item = np.arange(width) < lengths[:, None]
    x = jagged.from_dense(dense, lengths)
    assert_same_bits(x.values, dense[is_item])
    assert_same_bits(jagged.to_dense(x, width), dense * is_item)
    assert_same_bits(jagged.pad(dense, [(0, 0), (1, 0)]), np.pad(dense, [(0, 0), (1, 0)]))
