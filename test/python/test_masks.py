"""Compaction by a mask, at sizes that reach vectors and several tasks, and attention masks."""

import jagged
import numpy as np
import pytest
from reference import Jagged, assert_same_bits, assert_same_rows, offsets_of
from samples import IS_ON_GPU, ONE_OF_EACH_SIZE, every_other, random_bits, tensor, with_lengths

DENSITIES = [0, 0.01, 0.5, 0.99, 1]
LARGE = 9_011 if IS_ON_GPU else 600_011


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_every_size_around_a_vector_and_a_task(rng, dtype):
    sizes = [*range(0, 140, 23 if IS_ON_GPU else 1), 2**12 - 1, 2**12, 2**13 + 1, LARGE]
    for size in sizes:
        array = random_bits(rng, (size,), dtype)
        for density in DENSITIES if size > 140 else [rng.choice(DENSITIES)]:
            mask = rng.random(size) < density
            assert_same_bits(jagged.getitem(array, mask), array[mask])


def test_any_byte_but_zero_is_true(rng):
    array, mask = random_bits(rng, (5000,)), rng.choice([0, 0, 1, 2, 128, 255], 5000)
    assert_same_bits(jagged.getitem(array, mask.astype(np.uint8).view(bool)), array[mask != 0])


@pytest.mark.parametrize(
    ("shape", "mask_rank", "place"),
    [
        ((LARGE // 101, 101), 2, np.asarray),
        ((LARGE // 5, 5), 1, np.asarray),
        ((LARGE,), 1, every_other),
    ],
    ids=["cells", "rows", "strided"],
)
def test_large_masks(rng, shape, mask_rank, place):
    array = random_bits(rng, shape)
    for density in DENSITIES:
        mask = rng.random(shape[:mask_rank]) < density
        assert_same_bits(jagged.getitem(place(array), place(mask)), array[mask])


def test_large_jagged_masks(rng):
    lengths = rng.integers(0, 20, LARGE // 20)
    lengths[7] = LARGE // 2
    x = with_lengths(rng, lengths, "int64")
    for density in DENSITIES:
        mask = rng.random(len(x.values)) < density
        kept = tensor(x)[tensor(x._replace(values=mask))]
        assert_same_bits(kept.values, x.values[mask])
        assert_same_bits(kept.offsets, offsets_of(mask)[x.nested_offsets[0]])
        rows = rng.random(len(lengths)) < density
        kept = tensor(x)[rows]
        assert_same_bits(kept.values, x.values[np.repeat(rows, lengths)])
        assert_same_bits(kept.offsets, offsets_of(lengths[rows]))


@pytest.mark.parametrize(
    ("dtype", "inner", "mask_dtype", "offsets"),
    [("int64", (), "bool", "int64"), ("float32", (3,), "int64", "int32")],
)
def test_attention_masks_with_holes(rng, dtype, inner, mask_dtype, offsets):
    for shape in [
        (0, 3),
        (3, 0),
        *rng.integers(1, 70, (3 if IS_ON_GPU else 15, 2)),
        (LARGE // 300, 130),
    ]:
        dense, fill = random_bits(rng, (*shape, *inner), dtype), random_bits(rng, inner, dtype)
        marked = rng.random(shape) < rng.choice(DENSITIES)
        mask = marked.astype(mask_dtype)
        x = jagged.from_dense(dense, mask=mask, offsets_dtype=offsets)
        assert_same_rows(x, Jagged(dense[marked], [offsets_of(marked.sum(1))]))
        assert x.offsets.dtype == offsets

        window = tensor(Jagged(np.concatenate([[fill], x.values]), [x.offsets + 1]))
        dense[~marked] = fill
        assert_same_bits(jagged.to_dense(window, mask=mask, fill=fill), dense)
