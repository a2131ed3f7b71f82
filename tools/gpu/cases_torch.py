"""GPU benchmarks of `jagged.torch`: the cost of a call, and training steps."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from gpu_candidates import (
    COMPILED,
    EAGER,
    NEAR_COPY,
    OURS,
    Calls,
    Case,
    assert_same_sums,
    bag_in_torch,
    compiled,
    in_fbgemm,
    jt,
)
from gpu_inputs import (
    draw_ids,
    draw_lengths,
    floats,
    offsets_of,
    scaled,
    values_for,
    varying,
)

_native_to_dense = torch.ops.aten._jagged_to_padded_dense_forward.default
_pool = jt.jit(lambda weights, x: jt.reduce(jt.embed(weights, x), "sum"))
# Ours too, but inside `torch.compile`. It is no peer.
OURS_COMPILED = f"{OURS}, compiled"


def _to_dense(rows: int) -> Calls:
    offsets = offsets_of(draw_lengths(scaled(rows), 1, 200))
    values = values_for(offsets, 64)
    return {
        OURS: partial(jt.to_dense, jt.from_offsets(values, offsets), 200),
        EAGER: partial(_native_to_dense, values, [offsets], [200], 0.0),
        **in_fbgemm(lambda ops: ops.jagged_to_padded_dense(values, [offsets], [200], 0.0)),
    }


def _bag(weights: Any, ids: Any, offsets: Any) -> Any:
    return _pool(weights, jt.from_offsets(ids, offsets))


def _train(is_zipf: bool) -> Calls:
    offsets = offsets_of(draw_lengths(scaled(4096), 0, 50))
    weights, upstream = floats(scaled(100_000), 64).requires_grad_(), floats(len(offsets) - 1, 64)
    ids = varying(draw_ids(len(weights), int(offsets[-1]), is_zipf))

    def step(pool: Callable[..., Any]) -> Any:
        sums = pool(weights, ids, offsets)
        return sums.detach(), *torch.autograd.grad(sums, weights, upstream)

    return {
        OURS: partial(step, _bag),
        OURS_COMPILED: partial(step, compiled(_bag)),
        EAGER: partial(step, bag_in_torch),
        COMPILED: partial(step, compiled(bag_in_torch)),
    }


def cases() -> Iterator[Case]:
    # So little work that the time is the host's.
    yield Case("jagged.torch to_dense 4 x 200 x 64", None, partial(_to_dense, 4))
    yield Case("jagged.torch to_dense 5,120 x 200 x 64", NEAR_COPY, partial(_to_dense, 5120))
    for is_zipf, spread in [(False, "uniform"), (True, "Zipf")]:
        name = f"jagged.torch trains bags of 4,096 rows by 64, {spread}"
        yield Case(name, None, partial(_train, is_zipf), assert_same_sums)
