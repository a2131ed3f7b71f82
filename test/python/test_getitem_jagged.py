"""Indexing of jagged tensors, against nested lists and Awkward Array."""

import jagged
import nested
import numpy as np
import pytest
from indices import jagged_pattern, random_index
from nested import assert_same
from pipelines import for_jagged
from reference import Jagged
from samples import IS_ON_GPU, VECTORS, Kind, inputs, random_kind, seeds


def check_pattern(rng, pattern, kind):
    for _ in inputs(30):
        x, lists = kind.draw(rng, rows=int(rng.integers(pattern.split()[0][0] in "ircgm", 7)))
        index = random_index(rng, pattern, lists)
        try:
            expected = lists[index]
        except IndexError:
            with pytest.raises(IndexError):
                x[*for_jagged(index)]
        else:
            actual = x[*for_jagged(index)]
            assert_same(actual, expected)
            assert not expected.depth or actual.offsets.dtype == kind.offsets


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("i", Kind(depth=2)),
        ("a:b", Kind()),
        ("::k a:b:k", Kind()),
        ("mask1 a: ::k", VECTORS),
        ("a: row", Kind()),
        ("column row ::k", Kind(depth=2)),
        ("keep1", VECTORS),
        ("keep2", Kind(depth=2)),
        ("jagged1 :b", Kind(depth=2)),
        ("row new a:b", Kind(fact="three")),
        ("... i", Kind("int8", is_strided=True)),
    ],
    ids=str,
)
def test_patterns(rng, pattern, kind):
    check_pattern(rng, pattern, kind)


@pytest.mark.parametrize("seed", seeds(5))
def test_random_patterns(rng, seed):
    kind = random_kind(rng)
    check_pattern(rng, jagged_pattern(rng, kind.depth, 1 + kind.depth + len(kind.inner)), kind)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("pattern", "depth"),
    [
        ("i", 2),
        ("::k a:b:k", 1),
        ("a: row", 1),
        ("column row ::k", 2),
        ("keep2", 2),
        ("jagged1", 1),
    ],
)
def test_awkward_agrees(rng, pattern, depth):
    import awkward

    def lists_of(x):
        return awkward.to_list(nested.of(x).items)

    compared = 0
    for _ in range(40):
        x, lists = Kind(depth=depth).draw(rng, rows=5)
        index = random_index(rng, pattern, lists)
        theirs = [awkward.Array(lists_of(i)) if isinstance(i, Jagged) else i for i in index]
        try:
            expected = awkward.Array(lists_of(x))[tuple(theirs)].to_list()
        except (IndexError, OverflowError, TypeError, ValueError):
            continue
        assert lists_of(x[*for_jagged(index)]) == expected
        compared += 1
    assert compared >= 10


@pytest.mark.parametrize(
    "cut", [np.s_[-(2**70) : 2**70 : 2**63], np.s_[2**70 : -(2**63) : -(2**63)]]
)
def test_slices_beyond_64_bits(cut):
    rows = [[1, 2], [], [3, 4, 5]]
    assert jagged.from_list(rows)[::-1, cut].to_list() == [row[cut] for row in rows[::-1]]


def test_each_row_counts_from_its_own_end():
    x = jagged.from_list([[1, 2, 3], [4], [5, 6]])
    assert x[:, -1].tolist() == [3, 4, 6]
    with pytest.raises(IndexError, match=r"index -2 .*row 1 of axis 1.*length 1"):
        x[:, -2]


def test_the_lengths_of_a_masked_tensor_come_from_the_data():
    x = jagged.from_list([[1, 2, 3], [4], [5, 6]])
    kept = x[jagged.from_list([[True, False, True], [False], [False, True]])]
    assert (kept.values.tolist(), kept.offsets.tolist()) == ([1, 3, 6], [0, 2, 2, 3])


@pytest.mark.parametrize("seed", seeds(2))
def test_bounds_for_each_row(rng, seed):
    kind = random_kind(rng)
    for _ in inputs(30):
        x, lists = kind.draw(rng)
        starts, stops = rng.integers(-7, 8, (2, len(x))).astype(kind.offsets)
        bounds = [(starts, stops), (int(rng.integers(-3, 3)), stops), (starts, None)][seed % 3]
        assert_same(jagged.slice_rows(x, *bounds), nested.slice_rows(lists, *bounds))


@pytest.mark.parametrize("seed", seeds(2))
def test_literal_slices_keep_only_true_facts(rng, seed):
    def number():
        return [None, *range(-5, 6)][rng.integers(12)]

    kind = random_kind(rng, fact=["bounded", "three", "uniform", "", "one"][seed % 5])
    first, second = (slice(number(), number(), int(rng.choice([1, 1, 2, -1, -2]))) for _ in "ab")

    def select(ops, x):
        return x[:, first], ops.to_dense(x[:, first][:, second])

    compiled = jagged.jit(lambda x: select(jagged, x))
    for _ in inputs(20):
        x, lists = kind.draw(rng)
        for actual, expected in zip(compiled(x), select(nested, lists), strict=True):
            assert_same(actual, expected)


def test_a_row_of_a_row_takes_one_host_read():
    x = jagged.from_list([[[1], [2, 3]], [], [[], [4]]])
    with jagged.profile() as counts:
        assert x[0, -1].tolist() == [2, 3]
    assert counts.host_reads == IS_ON_GPU
    assert x[2, 0].tolist() == []
    with pytest.raises(IndexError, match="index 0 is out of range for row 1 of axis 1"):
        x[1, 0]
