"""G1: the items of a dense array that a mask selects."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import peers
import peers_arrays
import peers_onnx
from cases import CALL, Call, Candidate, Case, Target
from inputs import Array, generators

COUNT = 4_000_000


@dataclass(frozen=True)
class Masked:
    array: Array
    mask: Array


def _ours(item: Masked) -> Call:
    jagged, array, mask = peers.jagged(), item.array, item.mask
    return lambda: jagged.getitem(array, mask)


def _torch_select(item: Masked) -> Call:
    return partial(peers.torch().masked_select, peers.tensor(item.array), peers.tensor(item.mask))


def _torch_index(item: Masked) -> Call:
    array, mask = peers.tensor(item.array), peers.tensor(item.mask)
    return lambda: array[mask]


def _tensorflow(item: Masked) -> Call:
    tf = peers.tensorflow()
    return partial(tf.boolean_mask, tf.constant(item.array), tf.constant(item.mask))


def _paddle(item: Masked) -> Call:
    array, mask = map(peers_arrays.paddle_tensor, (item.array, item.mask))
    return partial(peers_arrays.paddle().masked_select, array, mask)


def _arrow(item: Masked) -> Call:
    # Arrow gets its mask packed into bits for free.
    arrow = peers_arrays.arrow()
    return partial(arrow.compute.array_filter, arrow.array(item.array), arrow.array(item.mask))


def _awkward(item: Masked) -> Call:
    array, mask = map(peers_arrays.awkward().Array, (item.array, item.mask))
    return lambda: array[mask]


def _feed(item: Masked) -> dict[str, Array]:
    return {"a": item.array, "mask": item.mask}


def mask_case(inputs: list[Masked], work: str, target: Target) -> Case[Masked]:
    candidates: list[Candidate[Masked]] = [
        Candidate(peers.JAGGED, CALL, _ours),
        Candidate(peers.NUMPY, "compress", lambda m: partial(m.array.compress, m.mask, 0)),
        Candidate(peers.NUMPY, "a[mask]", lambda m: lambda: m.array[m.mask]),
        Candidate(peers.TORCH, "masked_select", _torch_select),
        Candidate(peers.TORCH, "a[mask]", _torch_index),
        Candidate(peers.TENSORFLOW, "boolean_mask", _tensorflow),
        Candidate(peers.PADDLE, "masked_select", _paddle),
        Candidate(peers.ARROW, "filter", _arrow),
        Candidate(peers.AWKWARD, "a[mask]", _awkward),
        # tract cannot run Compress.
        peers_onnx.candidates([("Compress", ["a", "mask"], {"axis": 0})], _feed)[0],
    ]
    return Case(work, target, inputs, lambda m: (m.array[m.mask],), candidates)


def g1() -> Iterator[Case[Masked]]:
    for share, target in (0.5, Target(4)), (0.01, Target(5)), (0.99, Target(of_copy=1.15)):
        inputs = [
            Masked(rng.random(COUNT, np.float32), rng.random(COUNT) < share)
            for rng in generators(4)
        ]
        work = f"a[mask], {COUNT:,}, {share:.0%} true"
        yield mask_case(inputs, work, target)
