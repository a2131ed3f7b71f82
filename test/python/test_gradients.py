"""The gradient ops, against `np.add.at` at the positions that the op read."""

import jagged
import nested
import numpy as np
import pytest
import reference
from indices import dense_pattern, jagged_pattern, random_index
from pipelines import for_jagged
from reference import Jagged, assert_same_bits, assert_same_rows
from samples import (
    IS_ON_GPU,
    NUMERIC_DTYPES,
    ROUNDS,
    VECTORS,
    Kind,
    inputs,
    random_kind,
    random_numbers,
    seeds,
    tensor,
)


def scatter_add(upstream, sources, shape):
    """`sources` has the flat position of each element of `upstream`, or -1 for a fill."""
    cells = int(np.prod(shape)) + 1
    sums = reference.scatter_add(cells, np.ravel(sources) % cells, upstream.ravel())
    return sums[:-1].reshape(shape)


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


def assert_some(compared):
    """Invalid draws are passed over. Only among many random patterns may one allow no other."""
    assert compared or ROUNDS > 1


def check_dense(rng, pattern, rank, dtype="float32"):
    compared = 0
    for _ in inputs(20):
        places = numbered(rng.integers(1, 6, rank))
        index = random_index(rng, pattern, places)
        try:
            sources = np.asarray(places[index])
        except IndexError:
            continue
        upstream = random_numbers(rng, sources.shape, dtype)
        expected = scatter_add(upstream, sources, places.shape)
        assert_same_bits(jagged.getitem_grad(upstream, places.shape, index), expected)
        compared += 1
    assert_some(compared)


@pytest.mark.parametrize(("pattern", "rank"), [("a:b:k i", 3), (": column row", 3), ("mask2", 2)])
def test_dense_getitem(rng, pattern, rank):
    check_dense(rng, pattern, rank)


@pytest.mark.parametrize("seed", seeds(1))
def test_random_dense_getitem(rng, seed):
    rank = int(rng.integers(1, 4))
    check_dense(rng, dense_pattern(rng, rank), rank, rng.choice(NUMERIC_DTYPES))


@pytest.mark.cpu_only
def test_every_numeric_dtype(rng):
    rows = rng.integers(-6, 5, 40)
    upstreams = [random_numbers(rng, (40,), dtype) for dtype in NUMERIC_DTYPES]
    compiled = jagged.jit(lambda given, rows: [jagged.getitem_grad(u, (9,), rows) for u in given])
    for actual, upstream in zip(compiled(upstreams, rows), upstreams, strict=True):
        assert_same_bits(actual, scatter_add(upstream, rows % 9, (9,)))


def check_jagged(rng, kind, forward, backward):
    """`forward` draws an argument for nested lists, and gives it with the op's result."""
    compared = 0
    for _ in inputs(20):
        x, _ = kind.draw(rng, rows=int(rng.integers(1, 7)))
        places = Jagged(numbered(x.values.shape), x.nested_offsets)
        try:
            argument, result = forward(nested.of(places))
        except (IndexError, ValueError):
            continue
        unwrapped = result.unwrap()
        sources = unwrapped.values if result.depth else unwrapped
        upstream = random_numbers(rng, sources.shape)
        given = tensor(unwrapped._replace(values=upstream)) if result.depth else upstream
        expected = places._replace(values=scatter_add(upstream, sources, places.values.shape))
        assert_same_rows(backward(given, x, argument), expected)
        compared += 1
    assert_some(compared)


def check_jagged_getitem(rng, pattern, kind):
    def forward(lists):
        index = random_index(rng, pattern, lists)
        return tuple(for_jagged(index)), lists[index]

    check_jagged(rng, kind, forward, jagged.getitem_grad)


@pytest.mark.parametrize(("pattern", "kind"), [("row a:", VECTORS), ("jagged1", Kind())], ids=str)
def test_jagged_getitem(rng, pattern, kind):
    check_jagged_getitem(rng, pattern, kind)


@pytest.mark.parametrize("seed", seeds(1))
def test_random_jagged_getitem(rng, seed):
    kind = random_kind(rng)
    pattern = jagged_pattern(rng, kind.depth, 1 + kind.depth + len(kind.inner))
    check_jagged_getitem(rng, pattern, kind)


def random_pads(rng, mode, is_padded):
    lows = [-1, 1, 2] if mode == "constant" else [1, 1, 2, 5]
    return [
        (int(rng.choice(lows)), int(rng.choice([0, *lows]))) if p else (0, 0) for p in is_padded
    ]


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_dense_pad(rng, mode):
    for _ in inputs(20):
        places = numbered(rng.integers(6 if mode == "reflect" else 2, 9, 2))
        pads = random_pads(rng, mode, [True, True])
        is_constant = mode == "constant"
        sources = (
            reference.pad(places, pads, fill=-1) if is_constant else np.pad(places, pads, mode)
        )
        upstream = random_numbers(rng, sources.shape)
        expected = scatter_add(upstream, sources, places.shape)
        assert_same_bits(jagged.pad_grad(upstream, pads, mode=mode), expected)


@pytest.mark.parametrize("seed", seeds(2))
def test_jagged_pad(rng, seed):
    kind, mode = random_kind(rng), ["constant", "edge", "wrap", "reflect"][seed % 4]
    is_padded = [rng.random() < 0.3, True, *(rng.random(kind.depth + len(kind.inner) - 1) < 0.3)]

    def forward(lists):
        pads = random_pads(rng, mode, is_padded)
        return pads, nested.pad(lists, pads, mode=mode, fill=-1)

    def backward(upstream, x, pads):
        return jagged.pad_grad(upstream, pads, mode=mode, like=x)

    check_jagged(rng, kind, forward, backward)


@pytest.mark.parametrize("is_jagged", [False, True])
def test_embed(rng, is_jagged):
    for count, rows in [(0, 3), (1, 1), (50, 7), (50, 1000), (3_000 if IS_ON_GPU else 70_000, 300)]:
        ids, upstream = rng.integers(0, rows, count), random_numbers(rng, (count, 3))
        expected = scatter_add(upstream, numbered((rows, 3))[ids], (rows, 3))
        given = upstream, ids
        if is_jagged:
            # The first item lies outside the window, and so its id is no error.
            offsets = np.sort([1, *rng.integers(1, count + 2, 5), count + 1])
            padded = np.concatenate([np.ones((1, 3), np.float32), upstream]), np.append(-5, ids)
            given = [jagged.from_offsets(values, offsets) for values in padded]
        assert_same_bits(jagged.embed_grad(given[0], rows, given[1]), expected)
        used, sums = jagged.embed_grad(given[0], rows, given[1], sparse=True)
        assert_same_bits(used, np.unique(ids))
        assert_same_bits(sums, expected[used])


def test_a_sparse_gradient_needs_no_memory_for_the_table():
    ids, upstream = np.array([2**61, 5, 2**61]), np.ones((3, 3), np.float32)
    with jagged.profile() as counts:
        used, sums = jagged.embed_grad(upstream, 2**62, ids, sparse=True)
    assert (used.tolist(), sums[:, 0].tolist()) == ([5, 2**61], [1, 2])
    assert counts.bytes_allocated < 2**17
