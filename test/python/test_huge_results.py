"""Results of more than 2^31 cells. Each is checked at its ends, around cell 2^31 and at random."""

from mmap import MADV_HUGEPAGE

import jagged
import numpy as np
import pytest
from guard_pages import untouched
from jagged import concat, from_dense, from_offsets, getitem, pad, reduce, to_dense

# Neither divides a power of two, so a position that has wrapped finds another number.
WIDTH, PERIOD = 4099, 127
ROWS = 2**31 // WIDTH + 300
CELLS = ROWS * WIDTH
TABLE = np.random.default_rng(0).integers(1, 100, (PERIOD, WIDTH), np.int8)
PICKS = np.arange(ROWS) % PERIOD


def expect(cells):
    """The rows of the table, over and over."""
    return TABLE.flat[cells % TABLE.size]


def table_rows():
    return from_offsets(TABLE.reshape(-1), np.arange(PERIOD + 1) * WIDTH)


def dense():
    return TABLE[PICKS]


def rows():
    return from_offsets(dense().reshape(-1), np.arange(ROWS + 1) * WIDTH)


def ids():
    """A row for each id."""
    return from_offsets(PICKS, np.arange(ROWS + 1))


def everywhere():
    return np.ones((ROWS, WIDTH), bool)


def keyed(**variable):
    return jagged.KeyedJaggedTensor(["a"], TABLE.reshape(-1), [WIDTH] * PERIOD, **variable)


def halves(x):
    return x[: ROWS // 2], x[ROWS // 2 :]


def all_but_the_first_cell(cells):
    return np.where(cells == 0, 0, expect(cells - 1))


def last_rows():
    """Only the rows past 2^31 have an item, which is the cell to expect."""
    offsets = untouched(CELLS + 1, np.int32, MADV_HUGEPAGE)
    offsets[2**31 :] = np.arange(CELLS + 1 - 2**31)
    return from_offsets(expect(np.arange(2**31, CELLS)), offsets)


def last_lengths():
    lengths = untouched(CELLS - 1, np.int32, MADV_HUGEPAGE)
    lengths[2**31 :] = 1
    return lengths


def only_last(expected):
    return lambda cells: np.where(cells < 2**31, 0, expected(cells))


def fused(function, *arguments):
    """Wide results are narrowed as they are made, as they would take 16 GiB."""
    return jagged.jit(lambda *traced: function(*traced).astype(np.int8))(*arguments)


def remapped():
    table = jagged.SortedTable.from_arrays(np.arange(100), np.arange(100) + 1, 0)
    return fused(lambda x, picks: jagged.remap(x[picks], table), table_rows(), PICKS)


# The call, and what its cells hold if not the table's rows.
COPIES = {
    "to_dense": [lambda: to_dense(rows(), WIDTH)],
    "dense rows": [lambda: getitem(TABLE, PICKS)],
    "rows": [lambda: table_rows()[PICKS]],
    "dense wrap": [lambda: pad(TABLE, [(0, ROWS - PERIOD), (0, 0)], mode="wrap")],
}
OTHERS = {
    "to_dense of two axes": [lambda: to_dense(jagged.regroup(rows(), [ROWS]))],
    "to_dense of many rows": [lambda: to_dense(last_rows(), 1), only_last(expect)],
    "fused to_dense": [
        lambda: jagged.jit(lambda x, picks: to_dense(x[picks], WIDTH))(table_rows(), PICKS)
    ],
    "from_dense": [lambda: from_dense(dense())],
    "unpad": [lambda: from_dense(dense(), mask=everywhere())],
    "repad": [lambda: to_dense(rows(), mask=everywhere())],
    "dense grid": [lambda: getitem(TABLE, (PICKS[:, None], np.arange(WIDTH)))],
    "dense mask": [lambda: getitem(dense(), everywhere())],
    "rows by a mask": [lambda: rows()[np.ones(ROWS, bool)]],
    "jagged mask": [lambda: (x := rows())[x > 0]],
    "slices": [
        lambda: rows()[:, ::-1],
        lambda cells: expect(cells + WIDTH - 1 - cells % WIDTH * 2),
    ],
    "one giant row": [lambda: from_offsets(dense().reshape(-1), [0, CELLS])[[0]]],
    "dense pad": [lambda: pad(dense().reshape(-1), [(1, -1)]), all_but_the_first_cell],
    "jagged pad": [
        lambda: pad(
            from_offsets(TABLE.reshape(-1), [0, TABLE.size]), [(0, 0), (CELLS - 1, 1 - TABLE.size)]
        ),
        lambda cells: np.where(cells == CELLS - 1, TABLE[0, 0], 0),
    ],
    "concat": [lambda: concat(halves(rows()))],
    "dense concat": [lambda: concat(np.split(dense(), [9], 1), 1)],
    "flatten": [lambda: jagged.flatten(jagged.regroup(rows(), [ROWS]).compact())],
    "mask": [lambda: jagged.mask(ids(), WIDTH), lambda cells: cells % WIDTH == 0],
    "positions": [
        lambda: fused(
            lambda x: jagged.positions(x) % PERIOD,
            from_offsets(untouched(CELLS, "i1", MADV_HUGEPAGE), [0, CELLS]),
        ),
        lambda cells: cells % PERIOD,
    ],
    "map": [lambda: -rows(), lambda cells: -expect(cells)],
    "embed": [lambda: jagged.embed(TABLE, ids())],
    "remap": [remapped, lambda cells: expect(cells) + 1],
    "reduce": [lambda: reduce(jagged.embed(TABLE, ids()), "max")],
    "reduce of many rows": [lambda: reduce(last_rows(), "max"), only_last(expect)],
    "lengths": [lambda: last_rows().lengths, only_last(lambda _: 1)],
    "from_lengths": [
        lambda: jagged.from_lengths(TABLE.reshape(-1).repeat(3), last_lengths()).offsets,
        only_last(lambda cells: cells - 2**31),
    ],
    "from_row_ids": [
        lambda: jagged.from_row_ids(TABLE[0, :2], np.int32([5, 2**31 - 1]), CELLS - 1).offsets,
        lambda cells: (cells > 5) * 1 + (cells >= 2**31),
    ],
    "getitem_grad": [lambda: jagged.getitem_grad(dense(), (ROWS, WIDTH), np.arange(ROWS))],
    "pad_grad": [lambda: jagged.pad_grad(dense().reshape(-1), [(-1, 1)]), all_but_the_first_cell],
    "embed_grad": [lambda: jagged.embed_grad(dense(), ROWS, np.arange(ROWS))],
    "sparse embed_grad": [
        lambda: jagged.embed_grad(dense(), ROWS, np.arange(ROWS), sparse=True)[1]
    ],
    "samples": [lambda: keyed()[PICKS]],
    "expand": [
        lambda: keyed(stride_per_key_per_rank=[[PERIOD]], inverse_indices=PICKS[None]).expand()
    ],
    "permute": [lambda: keyed()[PICKS].permute([0])],
    "keyed concat": [
        lambda: concat(
            [
                jagged.KeyedJaggedTensor(["a"], part, [len(part)])
                for part in np.split(dense().reshape(-1), [9])
            ]
        )
    ],
}


@pytest.fixture(autouse=True)
def _release_memory():
    yield
    jagged.release_memory()


def check(rng, call, expected=expect):
    result = call()
    cells = getattr(result, "values", result).reshape(-1)
    near = np.arange(3 * WIDTH)
    places = np.r_[near, 2**31 - WIDTH + near, CELLS - 1 - near, rng.integers(0, CELLS, 100_000)]
    assert len(cells) == CELLS
    np.testing.assert_array_equal(cells[places], expected(places))
    if hasattr(result, "offsets"):
        assert result.offsets[-1] == len(result.values)


@pytest.mark.cpu_only
def test_one_result_in_every_run(rng):
    check(rng, *OTHERS["fused to_dense"])


@pytest.mark.large
@pytest.mark.parametrize("name", COPIES)
def test_copies(rng, name):
    check(rng, *COPIES[name])


@pytest.mark.large
@pytest.mark.cpu_only
@pytest.mark.parametrize("name", OTHERS)
def test_the_other_ops(rng, name):
    check(rng, *OTHERS[name])
