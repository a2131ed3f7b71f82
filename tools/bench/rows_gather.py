"""G2 and G3: indexing a dense array by integer arrays."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import peers
import peers_arrays
import peers_onnx
from cases import CALL, Call, Candidate, Case, Target
from inputs import Array, generators

Grid = tuple[Array, Array]


def gather_case(array: Array, inputs: list[Array], work: str, target: Target) -> Case[Array]:
    in_tensorflow = cache(lambda: peers.tensorflow().constant(array))
    in_paddle = cache(lambda: peers_arrays.paddle_tensor(array))

    def ours(rows: Array) -> Call:
        jagged = peers.jagged()
        return lambda: jagged.getitem(array, rows)

    def torch(rows: Array) -> Call:
        return partial(peers.torch().index_select, peers.tensor(array), 0, peers.tensor(rows))

    def tensorflow(rows: Array) -> Call:
        tf = peers.tensorflow()
        indices, axis = tf.constant(rows), tf.constant(0)
        return partial(tf.raw_ops.GatherV2, params=in_tensorflow(), indices=indices, axis=axis)

    def paddle(name: str, rows: Array) -> Call:
        function = getattr(peers_arrays.paddle(), name)
        return partial(function, in_paddle(), peers_arrays.paddle_tensor(rows))

    def arrow(rows: Array) -> Call:
        pa = peers_arrays.arrow()
        # One binary value for each row is taken much faster than a list of floats.
        layout = pa.binary(array[0].nbytes), len(array), [None, pa.py_buffer(array)]
        return partial(pa.compute.array_take, pa.Array.from_buffers(*layout), pa.array(rows))

    def from_arrow(taken: Any) -> tuple[Array]:
        data = taken.buffers()[1]
        return (np.frombuffer(data, array.dtype).reshape(-1, *array.shape[1:]),)

    def awkward(rows: Array) -> Call:
        ak = peers_arrays.awkward()
        wrapped = ak.Array(array)
        return lambda: wrapped[rows]

    def feed(rows: Array) -> dict[str, Array]:
        return {"a": array, "rows": rows}

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.TORCH, "index_select", torch),
        Candidate(peers.TENSORFLOW, "GatherV2", tensorflow),
        Candidate(peers.NUMPY, "take", lambda rows: lambda: array.take(rows, 0)),
        Candidate(peers.PADDLE, "gather", partial(paddle, "gather")),
        Candidate(peers.PADDLE, "index_select", partial(paddle, "index_select")),
        Candidate(peers.ARROW, "take", arrow, from_arrow),
        Candidate(peers.AWKWARD, "a[rows]", awkward),
        *peers_onnx.candidates([("Gather", ["a", "rows"], {})], feed),
    ]
    return Case(work, target, inputs, lambda rows: (array[rows],), candidates)


def columns_case(array: Array, inputs: list[Array], work: str, target: Target) -> Case[Array]:
    def ours(columns: Array) -> Call:
        jagged, index = peers.jagged(), (slice(None), columns)
        return lambda: jagged.getitem(array, index)

    def torch(columns: Array) -> Call:
        return partial(peers.torch().index_select, peers.tensor(array), 1, peers.tensor(columns))

    def feed(columns: Array) -> dict[str, Array]:
        return {"a": array, "columns": columns}

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.TORCH, "index_select", torch),
        Candidate(peers.NUMPY, "take", lambda columns: lambda: array.take(columns, 1)),
        Candidate(peers.NUMPY, "a[:, columns]", lambda columns: lambda: array[:, columns]),
        *peers_onnx.candidates([("Gather", ["a", "columns"], {"axis": 1})], feed),
    ]
    return Case(work, target, inputs, lambda columns: (array[:, columns],), candidates)


def g2() -> Iterator[Case[Array]]:
    source, *others = generators(5)
    array = source.random((100_000, 64), np.float32)
    inputs: list[Array] = [rng.integers(0, len(array), 65_536) for rng in others]
    yield gather_case(array, inputs, "a[rows], 65,536 of 100,000 x 64", Target(speedup=1.5))


def g3() -> Iterator[Case[Grid]]:
    source, *others = generators(5)
    array = source.random((4096, 4096), np.float32)
    inputs: list[Grid] = [
        (rng.integers(0, 4096, 1024), rng.integers(0, 4096, 1024)) for rng in others
    ]
    in_tensorflow = cache(lambda: peers.tensorflow().constant(array))
    in_paddle = cache(lambda: peers_arrays.paddle_tensor(array))

    def ours(grid: Grid) -> Call:
        jagged, index = peers.jagged(), (grid[0][:, None], grid[1])
        return lambda: jagged.getitem(array, index)

    def with_numpy(grid: Grid) -> Array:
        result: Array = array[grid[0][:, None], grid[1]]
        return result

    def numpy_takes(grid: Grid) -> Call:
        return lambda: array.take(grid[0], 0).take(grid[1], 1)

    def torch(grid: Grid) -> Call:
        a, i, j = map(peers.tensor, (array, grid[0][:, None], grid[1]))
        return lambda: a[i, j]

    def torch_selects(grid: Grid) -> Call:
        a, i, j = map(peers.tensor, (array, *grid))
        return lambda: a.index_select(0, i).index_select(1, j)

    def tensorflow(grid: Grid) -> Call:
        tf, a = peers.tensorflow(), in_tensorflow()
        i, j = map(tf.constant, grid)
        return lambda: tf.gather(tf.gather(a, i), j, axis=1)

    def paddle(grid: Grid) -> Call:
        a, (i, j) = in_paddle(), map(peers_arrays.paddle_tensor, (grid[0][:, None], grid[1]))
        return lambda: a[i, j]

    def paddle_gathers(grid: Grid) -> Call:
        a, (i, j) = in_paddle(), map(peers_arrays.paddle_tensor, grid)
        return lambda: a.gather(i, 0).gather(j, 1)

    def awkward(grid: Grid) -> Call:
        # Its a[i[:, None], j] takes seconds.
        a, (i, j) = peers_arrays.awkward().Array(array), grid
        return lambda: a[i][:, j]

    def feed(grid: Grid) -> dict[str, Array]:
        return {"a": array, "i": grid[0], "j": grid[1]}

    gathers = [("Gather", ["a", "i"], {}), ("Gather", ["0", "j"], {"axis": 1})]
    candidates: list[Candidate[Grid]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.NUMPY, "a[i, j]", lambda grid: partial(with_numpy, grid)),
        Candidate(peers.NUMPY, "take twice", numpy_takes),
        Candidate(peers.TORCH, "a[i, j]", torch),
        Candidate(peers.TORCH, "index_select twice", torch_selects),
        Candidate(peers.TENSORFLOW, "gather twice", tensorflow),
        Candidate(peers.PADDLE, "a[i, j]", paddle),
        Candidate(peers.PADDLE, "gather twice", paddle_gathers),
        Candidate(peers.AWKWARD, "a[i][:, j]", awkward),
        *peers_onnx.candidates(gathers, feed),
    ]
    work = "a[i[:, None], j], 1,024 x 1,024 of 4,096 x 4,096"
    yield Case(work, Target(speedup=3), inputs, lambda grid: (with_numpy(grid),), candidates)
