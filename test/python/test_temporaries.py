"""No op makes a temporary as large as its input or its result."""

from types import SimpleNamespace

import jagged
import pytest
from samples import random_bits, random_table, tensor, with_lengths

ROWS, WIDTH = 200, 500
CALLS = {
    "dense mask": lambda g: jagged.getitem(g.dense, g.mask),
    "broadcast positions": lambda g: jagged.getitem(g.dense, (g.rows[:, None], g.columns)),
    "jagged mask": lambda g: g.x[g.jagged_mask],
    "rows by a mask": lambda g: g.x[g.rows > 9],
    "slice of rows": lambda g: g.x[::-1, 1:-1:2],
    "jagged pad": lambda g: jagged.pad(g.x, [(0, 0), (1, 2)]),
    "concat": lambda g: jagged.concat([g.x, g.x], 1),
    "unpad": lambda g: jagged.from_dense(g.dense, mask=g.mask),
    "gradient of a mask": lambda g: jagged.getitem_grad(g.dense[g.mask], g.dense.shape, g.mask),
    "gradient of rows": lambda g: jagged.getitem_grad(g.dense, g.dense.shape, g.rows // 2),
}


@pytest.mark.parametrize("name", CALLS)
def test_memory_beyond_the_result_is_small(rng, name):
    x = tensor(with_lengths(rng, rng.integers(300, WIDTH, ROWS), "int64"))
    given = SimpleNamespace(
        x=x,
        jagged_mask=x.with_values(x.values % 3 > 0),
        dense=random_bits(rng, (ROWS, WIDTH), "int64"),
        mask=rng.random((ROWS, WIDTH)) < 0.7,
        rows=rng.permutation(ROWS),
        columns=rng.permutation(WIDTH),
    )
    with jagged.profile() as counts:
        result = CALLS[name](given)
    needed = getattr(result, "values", result).nbytes
    assert 0 <= counts.bytes_allocated - needed <= needed // 10


def test_memory_beyond_the_result_is_linear_in_the_rows(rng):
    rows, width = 100, 1000
    x = tensor(with_lengths(rng, rng.integers(500, width, rows), "int64"))
    dense, index, lengths = jagged.to_dense(x, width), rng.permutation(rows), x.lengths
    table = jagged.SortedTable.from_arrays(*random_table(rng, x.values, 5000))
    strided = x.with_values(x.values[::-1])
    for name, call in {
        "to_dense": lambda: jagged.to_dense(x, width),
        "to_dense at the natural width": lambda: jagged.to_dense(x),
        "to_dense of strided values": lambda: jagged.to_dense(strided, width),
        "from_dense": lambda: jagged.from_dense(dense, lengths).values,
        "pad": lambda: jagged.pad(dense, [(1, 1), (-1, 2)]),
        "jagged getitem": lambda: x[index].values,
        "dense getitem": lambda: jagged.getitem(dense, index),
        "remap": lambda: jagged.remap(x, table).values,
    }.items():
        with jagged.profile() as counts:
            result = call()
        assert 0 <= counts.bytes_allocated - result.nbytes <= 64 * rows, name
