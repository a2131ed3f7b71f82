"""G2: rows of a dense array."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import peers
from cases import CALL, Call, Candidate, Case, Target, dense_result
from inputs import Array, generators


def g2() -> Iterator[Case[Array]]:
    source, *others = generators(5)
    array = source.random((100_000, 64), np.float32)
    inputs: list[Array] = [rng.integers(0, len(array), 65_536) for rng in others]

    def ours(rows: Array) -> Call:
        jagged = peers.jagged()
        return lambda: jagged.getitem(array, rows)

    def torch(rows: Array) -> Call:
        return partial(peers.torch().index_select, peers.tensor(array), 0, peers.tensor(rows))

    @cache
    def constant() -> Any:
        return peers.tensorflow().constant(array)

    def tensorflow(rows: Array) -> Call:
        tf = peers.tensorflow()
        indices, axis = tf.constant(rows), tf.constant(0)
        return partial(tf.raw_ops.GatherV2, params=constant(), indices=indices, axis=axis)

    @cache
    def session() -> Any:
        return peers.onnx_session("Gather", {"a": array, "rows": inputs[0]}, [], array[inputs[0]])

    def onnx_runtime(rows: Array) -> Call:
        return partial(session().run, ["result"], {"a": array, "rows": rows})

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.TORCH, "index_select", torch),
        Candidate(peers.TENSORFLOW, "GatherV2", tensorflow),
        Candidate(peers.ONNX_RUNTIME, "Gather", onnx_runtime, lambda r: dense_result(r[0])),
        Candidate(peers.NUMPY, "take", lambda rows: lambda: array.take(rows, 0)),
    ]
    work = "a[rows], 65,536 of 100,000 x 64"
    yield Case(work, Target(speedup=1.1), inputs, lambda rows: (array[rows],), candidates)
