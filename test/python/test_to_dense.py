import jagged
import numpy as np
import pytest
import reference
from reference import assert_same_bits
from samples import ONE_OF_EACH_SIZE, PLACEMENTS, random_bits, random_jagged, tensor, with_lengths


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        ([[1, 2], [], [3]], {}, [[1, 2], [9, 9], [3, 9]]),
        ([[1, 2], [], [3]], {"width": -1}, [[1, 2], [9, 9], [3, 9]]),
        ([[1, 2], [], [3]], {"width": 0}, [[], [], []]),
        ([[1, 2], [], [3]], {"shape": [4, 1]}, [[1], [9], [3], [9]]),
        ([[1], [2, 3]], {"shape": [1, -1]}, [[1, 9]]),
        ([], {"shape": [1, 2]}, [[9, 9]]),
        ([[], [1, 2], [3]], {"width": 1}, [[9], [1], [3]]),
        ([[1, 2], [3], [4, 5, 6], [7]], {}, [[1, 2, 9], [3, 9, 9], [4, 5, 6], [7, 9, 9]]),
    ],
)
def test_examples(rows, options, expected):
    assert jagged.to_dense(jagged.from_list(rows, "int64"), fill=9, **options).tolist() == expected


def test_offsets_may_be_a_window():
    x = jagged.from_offsets(np.arange(10, 17), [2, 4, 4, 5])
    assert jagged.to_dense(x, 2, fill=-1).tolist() == [[12, 13], [-1, -1], [14, -1]]


def test_no_values_at_all():
    x = jagged.from_offsets(np.zeros(0, np.int64), [0, 0, 0, 0])
    assert jagged.to_dense(x, 2, fill=9).tolist() == [[9, 9]] * 3
    assert jagged.to_dense(x).shape == (3, 0)


def test_natural_width_is_never_stale():
    offsets = np.array([0, 1, 3])
    x = jagged.from_offsets(np.array([1, 2, 3]), offsets)
    assert jagged.to_dense(x).tolist() == [[1, 0], [2, 3]]
    offsets[1] = 3
    assert jagged.to_dense(x).tolist() == [[1, 2, 3], [0, 0, 0]]


def test_padding_side_and_cut_are_independent():
    x = jagged.from_list([[1, 2, 3, 4], [5]])
    assert jagged.to_dense(x, 3, pad_side="left", keep="last").tolist() == [[2, 3, 4], [0, 0, 5]]
    assert jagged.to_dense(x, 3, pad_side="left").tolist() == [[1, 2, 3], [0, 0, 5]]
    assert jagged.to_dense(x, 3, keep="last").tolist() == [[2, 3, 4], [5, 0, 0]]


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("placement", [PLACEMENTS[0], PLACEMENTS[3]], ids=str)
def test_every_run_length_around_a_vector(rng, dtype, placement):
    x = with_lengths(rng, rng.permutation(70), dtype)
    for width in range(0, 72):
        fill = random_bits(rng, (), dtype)
        expected = reference.to_dense(x, width, fill=fill, **placement)
        assert_same_bits(jagged.to_dense(tensor(x), width, fill=fill, **placement), expected)


@pytest.mark.parametrize(
    ("depth", "inner", "offsets"), [(1, (3,), "int32"), (2, (), "int64"), (3, (2, 3), "int32")]
)
@pytest.mark.parametrize("placement", PLACEMENTS, ids=str)
def test_windows_and_several_axes(rng, depth, inner, offsets, placement):
    for _ in range(25):
        x = random_jagged(rng, depth=depth, inner=inner, longest=4, offsets=offsets)
        width, fill = int(rng.integers(6)), random_bits(rng, ())
        expected = reference.to_dense(x, width, fill=fill, **placement)
        assert_same_bits(jagged.to_dense(tensor(x), width, fill=fill, **placement), expected)


@pytest.mark.parametrize("given", ["1111", "1010", "0101", "0000"])
@pytest.mark.parametrize("placement", [PLACEMENTS[0], PLACEMENTS[3]], ids=str)
def test_any_axis_is_cut_or_filled(rng, given, placement):
    for _ in range(25):
        x = random_jagged(rng, "int16", depth=2, inner=(3,), longest=4)
        shape = [int(rng.integers(7)) if is_given == "1" else -1 for is_given in given]
        expected = reference.to_dense(x, shape=shape, fill=-7, **placement)
        assert_same_bits(jagged.to_dense(tensor(x), shape=shape, fill=-7, **placement), expected)


@pytest.mark.parametrize("fill_shape", [(1,), (2,), (3, 1), (1, 2), (3, 2)], ids=str)
def test_fill_broadcasts_from_the_last_axis(rng, fill_shape):
    for _ in range(10):
        x, fill = random_jagged(rng, inner=(3, 2)), random_bits(rng, fill_shape)
        options = {"shape": [6, 4, 3, -1], "fill": fill, "pad_side": "left"}
        assert_same_bits(jagged.to_dense(tensor(x), **options), reference.to_dense(x, **options))


def test_fill_may_be_a_list():
    x = jagged.from_lengths(np.array([[1, 2]]), [1, 0])
    assert jagged.to_dense(x, fill=[8, 9]).tolist() == [[[1, 2]], [[8, 9]]]


def test_inner_axis_of_size_zero(rng):
    x = with_lengths(rng, [2, 0, 1], inner=(0,))
    assert jagged.to_dense(tensor(x)).shape == (3, 2, 0)
    assert jagged.to_dense(tensor(x), shape=[-1, 1, 1], fill=5).tolist() == [[[5]]] * 3


@pytest.mark.parametrize(
    ("fact", "lengths"),
    [({"length": 1}, [1]), ({"length": 3}, [3]), ({"length": 0}, [0]), ({"uniform": True}, [0, 4])],
    ids=str,
)
@pytest.mark.parametrize("placement", PLACEMENTS[1:3], ids=str)
def test_facts_do_not_change_the_result(rng, fact, lengths, placement):
    for length in lengths:
        for rows in (0, 1, 5):
            offsets = reference.offsets_of([length] * rows, start=2)
            x = reference.Jagged(random_bits(rng, (int(offsets[-1]) + 1, 2)), [offsets])
            for width in (-1, 0, 1, 3, 6):
                actual = jagged.to_dense(tensor(x).assume(**fact), width, fill=7, **placement)
                assert_same_bits(actual, reference.to_dense(x, width, fill=7, **placement))


@pytest.mark.parametrize("axes", [(1,), (2,), (1, 2)], ids=str)
def test_facts_on_nested_axes(rng, axes):
    outer = reference.offsets_of([2, 2, 2] if 1 in axes else [3, 0, 3], start=1)
    inner = reference.offsets_of([5] + ([3] * 6 if 2 in axes else [1, 0, 4, 2, 0, 3]) + [1])
    x = reference.Jagged(random_bits(rng, (int(inner[-1]),)), [outer, inner])
    known = tensor(x)
    for axis in axes:
        known = known.assume(uniform=True, axis=axis)
    for shape in ([-1, -1, -1], [4, 1, 5], [2, 4, 2]):
        assert_same_bits(jagged.to_dense(known, shape=shape), reference.to_dense(x, shape=shape))
