"""Offsets, positions and row numbers that 32 bits cannot hold, over untouched memory."""

import types

import jagged
import numpy as np
import pytest
from batches import JAGGED, Sizes, Types
from catalogue import CALLS, Ir
from guard_pages import untouched
from jagged import _native, concat, from_dense, from_lengths, from_offsets, getitem, pad, to_dense
from outcomes import Refusal, attempt, draw
from reference import assert_same_bits
from samples import IS_ON_GPU, random_bits

FAR, HALF = 2**32 + 5, 2**30


@pytest.fixture
def _lazy_results():
    """A result that shares far offsets has as many values, nearly all on pages that stay zero."""

    def allocate(_, size):
        block = untouched(size, np.uint8)
        return block.ctypes.data, block

    lender = types.SimpleNamespace(allocate=allocate)
    _native.lend_allocator(lender)
    yield
    _native.lend_allocator(None)


def after_zeros(array, count):
    far = untouched((count + len(array), *array.shape[1:]), array.dtype)
    far[count:] = array
    return far


def moved(x, boundary):
    """The same rows, in a window that spans `boundary` on each level, or ends where int32 does."""
    if isinstance(x, jagged.KeyedJaggedTensor):
        return x._replace(rows=moved(x.rows, boundary), weights=moved(x._parts.weights, boundary))
    if not isinstance(x, jagged.JaggedTensor) or "uniform" in x._levels:
        return x
    storage = [x.values, *x.nested_offsets[::-1]]
    for level in range(1, len(storage)):
        items = len(storage[level - 1])
        shift = 2**31 - 1 - items if x.offsets.itemsize == 4 else boundary - items // 2
        storage[level - 1] = after_zeros(storage[level - 1], shift)
        storage[level] = storage[level] + shift
    return jagged.JaggedTensor([storage[0], *storage[:0:-1]], x._levels, None)


def check_moved(call, boundary):
    for seed, sizes in enumerate([Sizes(9, 20)] if IS_ON_GPU else [Sizes(9, 20), Sizes(300, 900)]):
        expected = attempt(call.function, *draw(call, seed, sizes)[1])
        assert not isinstance(expected, Refusal)
        arguments = [moved(argument, boundary) for argument in draw(call, seed, sizes)[1]]
        is_same = attempt(call.function, *arguments) == expected
        assert is_same, (sizes, boundary)


# The gradient of a jagged index has a zero for each value outside the window too.
WINDOWED = [
    name
    for name, call in CALLS.items()
    if not name.startswith(("jagged getitem_grad", "pullback")) and JAGGED & {*call.inputs}
]


@pytest.mark.large
@pytest.mark.cpu_only
def test_the_gradient_of_a_far_window():
    x = moved(jagged.from_list([[1, 2], [], [3]], "int8"), 2**31)
    gradient = jagged.getitem_grad(x[[2, 0, 2]], x, [2, 0, 2])
    assert gradient.to_list() == [[1, 2], [], [6]]


@pytest.mark.cpu_only
@pytest.mark.usefixtures("_lazy_results")
@pytest.mark.parametrize("name", WINDOWED)
def test_a_far_window_gives_what_a_near_one_does(name):
    for boundary in (2**31, 2**32):
        check_moved(CALLS[name], boundary)


@pytest.mark.large
@pytest.mark.gpu_only
@pytest.mark.parametrize(
    "name",
    [
        *("to_dense", "repad", "rows", "one row", "slices", "slices by row", "pairs"),
        *("jagged pad", "jagged edge", "concat of rows", "concat in rows", "mask"),
    ],
)
def test_a_far_window_on_a_gpu(name):
    """Host arrays are copied whole, so these are the ops that need only one of bytes."""
    check_moved(CALLS[name]._replace(types=Types("int8")), 2**31)


@pytest.mark.cpu_only
@pytest.mark.usefixtures("_lazy_results")
def test_far_rows(rng):
    dense, picks = random_bits(rng, (7, 3)), rng.integers(0, 7, 20)
    far = after_zeros(dense, FAR)
    assert_same_bits(getitem(far, FAR + picks), dense[picks])
    assert_same_bits(getitem(far, (picks - 7, picks % 3)), dense[picks, picks % 3])
    assert_same_bits(jagged.embed(far, FAR + picks), dense[picks])
    rows, gradient = jagged.embed_grad(dense, FAR + 7, FAR - np.arange(7), sparse=True)
    assert rows.tolist() == list(range(FAR - 6, FAR + 1))
    assert_same_bits(gradient + 0, dense[::-1] + 0)

    with jagged.checks(False):
        x = from_offsets(np.arange(5), after_zeros(np.array([0, 2, 5]), FAR))
    assert x[[FAR + 1, 0, -2]].to_list() == [[2, 3, 4], [], [0, 1]]
    assert x[FAR - 1 :].to_list() == [[], [0, 1], [2, 3, 4]]
    with pytest.raises(IndexError, match=f"index {FAR + 2} .* size {FAR + 2}"):
        x[[FAR + 2]]


@pytest.mark.large
@pytest.mark.cpu_only
def test_far_slots():
    tables = Ir(
        """func.func @main(%x: !words, %ids: !words, %slots: !words,
                           %hashed: !words {jagged.donated},
                           %expiry: tensor<?xi32> {jagged.donated}, %now: index)
            -> (!words, !words, !words, !words) {
          %miss = arith.constant -1 : i64
          %sorted = jagged.remap %x sorted(%ids, %slots) miss %miss
              : (!words, !words, !words, i64) -> !words
          %r:7 = jagged.update_hashed %x in #jagged.hashed(%hashed, %expiry) now %now ttl %now
              evict ttl : (!words, !words, tensor<?xi32>, index, index)
          %found = jagged.remap %x hashed(%r#1) : (!words, !words) -> !words
          return %sorted, %r#0, %found, %r#3 : !words, !words, !words, !words
        }""",
        results=4,
    )
    ids, hashed, expiry = np.arange(1, 41), untouched(FAR, "i8"), untouched(FAR, "i4")
    arrays = after_zeros(ids, FAR), after_zeros(-ids, FAR), hashed, expiry
    by_bisection, slots, found, evicted = tables(ids, *arrays, 1)
    assert by_bisection.tolist() == (-ids).tolist()
    assert slots.max() > 2**31
    assert (hashed[slots].tolist(), found.tolist()) == (ids.tolist(), slots.tolist())
    assert evicted.tolist() == sorted(slots)


def test_far_positions_in_rows_that_are_never_stored():
    """Fusion makes these cheap on a GPU too."""

    @jagged.jit
    def ends(x, amount, rows, width):
        long = pad(x, [(0, 0), (amount, 0)], fill=-1)
        joined, last = concat([long, long[:, ::-1]], 1)[rows], np.s_[:, -width:]
        return (
            to_dense(long[rows], width, keep="last"),
            to_dense(joined[:, amount : amount + width], width),
            to_dense(jagged.positions(long)[last], width),
            jagged.reduce((long * 2)[last]),
            joined.lengths,
            long.max_length,
        )

    x, rows = jagged.from_list([[1, 2, 3], [], [4]]), np.array([2, 0])
    for amount in (2**31 - 2, 2**32 - 2):
        assert [np.asarray(part).tolist() for part in ends(x, amount, rows, 3)] == [
            [[-1, -1, 4], [1, 2, 3]],
            [[4, 4, -1], [1, 2, 3]],
            [list(range(amount + length - 3, amount + length)) for length in (3, 0, 1)],
            [12, -6, 4],
            [2 * amount + 2, 2 * amount + 6],
            amount + 3,
        ]


def test_divisions_by_sizes_beyond_32_bits(rng):
    @jagged.jit
    def far_cells(array, amount, picks):
        return pad(array, [(amount, amount)], mode="wrap")[picks]

    for size in (1, 7, 256):
        array, picks = random_bits(rng, (size,)), rng.integers(0, 2**51, 50)
        assert_same_bits(far_cells(array, 2**50, picks), array[(picks - 2**50) % size])


def hollow(count):
    """Items of no bytes, which a GPU can hold any number of."""
    return np.zeros((count, 0), np.int8)


def narrow(*lengths):
    return from_lengths(hollow(sum(lengths)), np.array(lengths, np.int32))


def narrow_keyed(**variable):
    return jagged.KeyedJaggedTensor(["a"], hollow(HALF), np.int32([HALF]), **variable)


# Each comes to 2^31 items, or to 2^32, which would wrap to none.
OVERFLOWS = {
    "from_lengths": lambda n: from_lengths(hollow(n * HALF), np.full(n, HALF, np.int32)),
    "from_dense": lambda n: from_dense(hollow(n)[:, None], np.full(n, HALF, np.int32)),
    "rows": lambda n: narrow(HALF)[[0] * n],
    "rows with a capacity": lambda n: getitem(narrow(HALF), [0] * n, capacity=2**33),
    "rows of two axes": lambda n: jagged.regroup(narrow(HALF), np.int32([1]))[[0] * n],
    "pad": lambda n: pad(narrow(1), [(0, 0), (n * HALF - 1, 0), (0, 0)]),
    "pad of many rows": lambda n: pad(
        narrow(*[1] * n), [(0, 0), (HALF - 1, 0), (0, 0)], mode="wrap"
    ),
    "pad of uniform rows": lambda n: pad(
        narrow(HALF).assume(uniform=True), [(0, 0), (0, (n - 1) * HALF), (0, 0)]
    ),
    "concat of rows": lambda n: concat([narrow(HALF)] * n),
    "concat in rows": lambda n: concat([narrow(HALF)] * n, 1),
    "concat with a dense operand": lambda n: concat([narrow(0), hollow(n * HALF)[None]]),
    "permute": lambda n: narrow_keyed().permute([0] * n),
    "keyed concat": lambda n: concat([narrow_keyed()] * n),
    "samples": lambda n: narrow_keyed()[[0] * n],
    "expand": lambda n: narrow_keyed(
        stride_per_key_per_rank=[[1]], inverse_indices=[[0] * n]
    ).expand(),
    "fused lengths": lambda n: jagged.jit(
        lambda x, amount: pad(x, [(0, 0), (amount, 0), (0, 0)]).lengths
    )(narrow(0), n * HALF),
}


@pytest.mark.parametrize("name", OVERFLOWS)
def test_narrow_offsets_that_would_overflow_are_refused(name):
    for count in (2, 4):
        with pytest.raises(ValueError, match="more items than 32-bit offsets can count"):
            OVERFLOWS[name](count)


def test_narrow_offsets_reach_their_limit():
    assert narrow(HALF, HALF - 1)[[1, 0]].offsets.tolist() == [0, HALF - 1, 2**31 - 1]
    wide = from_lengths(hollow(HALF), [HALF])
    assert concat([narrow(HALF), wide]).offsets.tolist() == [0, HALF, 2**31]


@pytest.mark.large
@pytest.mark.cpu_only
def test_narrow_offsets_of_too_many_marks_or_row_ids_are_refused():
    cells = np.broadcast_to(np.int8(1), (2, HALF))
    ids = np.broadcast_to(np.int32(0), 2**31)
    for call in (
        lambda: from_dense(cells, mask=cells, offsets_dtype="int32"),
        lambda: jagged.from_row_ids(hollow(2**31), ids, 1),
        lambda: jagged.regroup(hollow(2**31), np.int32([HALF, HALF])).offsets,
    ):
        with pytest.raises(ValueError, match="more items than 32-bit offsets can count"):
            call()
