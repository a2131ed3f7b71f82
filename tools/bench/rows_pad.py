"""P1 and P2: constant padding of dense arrays."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import peers
import peers_arrays
import peers_onnx
from cases import CALL, Call, Candidate, Case, Target
from inputs import Array, generators

Pads = tuple[tuple[int, int], ...]


def _ours(pads: Pads, array: Array) -> Call:
    jagged = peers.jagged()
    return lambda: jagged.pad(array, pads)


def _numpy_assignment(pads: Pads, array: Array) -> Call:
    axes = list(zip(array.shape, pads, strict=True))
    shape = [low + size + high for size, (low, high) in axes]
    interior = tuple(slice(low, low + size) for size, (low, _) in axes)

    def call() -> Array:
        result = np.zeros(shape, array.dtype)
        result[interior] = array
        return result

    return call


def _torch(pads: Pads, array: Array) -> Call:
    pad, tensor = peers.torch().nn.functional.pad, peers.tensor(array)
    innermost_first = [amount for pair in reversed(pads) for amount in pair]
    return lambda: pad(tensor, innermost_first)


def _tensorflow(pads: Pads, array: Array) -> Call:
    tf = peers.tensorflow()
    pad, tensor, paddings = tf.raw_ops.Pad, tf.constant(array), tf.constant(pads)
    return lambda: pad(input=tensor, paddings=paddings)


def _paddle(pads: Pads, array: Array) -> Call:
    pad, tensor = peers_arrays.paddle().nn.functional.pad, peers_arrays.paddle_tensor(array)
    return partial(pad, tensor, [amount for pair in pads for amount in pair])


def _paddle_image(pads: Pads, array: Array) -> Call:
    """Paddle has another kernel for the last two axes of an NCHW array."""
    pad, tensor = peers_arrays.paddle().nn.functional.pad, peers_arrays.paddle_tensor(array)
    return partial(pad, tensor, [*pads[3], *pads[2]], data_format="NCHW")


def _feed(array: Array) -> dict[str, Array]:
    return {"a": array}


def pad_case(inputs: list[Array], pads: Pads, work: str, target: Target) -> Case[Array]:
    lows_then_highs = np.array(pads, np.int64).T.reshape(-1)

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, partial(_ours, pads)),
        *peers_onnx.candidates([("Pad", ["a", "pads"], {})], _feed, pads=lows_then_highs),
        Candidate(peers.PADDLE, "pad", partial(_paddle, pads)),
        Candidate(peers.TENSORFLOW, "Pad", partial(_tensorflow, pads)),
        Candidate(peers.TORCH, "pad", partial(_torch, pads)),
        Candidate(peers.NUMPY, "pad", lambda array: lambda: np.pad(array, pads)),
        Candidate(peers.NUMPY, "zeros and assignment", partial(_numpy_assignment, pads)),
    ]
    if pads[:-2] == ((0, 0), (0, 0)):
        candidates.append(Candidate(peers.PADDLE, "NCHW pad", partial(_paddle_image, pads)))
    return Case(work, target, inputs, lambda array: (np.pad(array, pads),), candidates)


def _images(*shape: int) -> list[Array]:
    return [rng.random(shape, np.float32) for rng in generators(4)]


def p1() -> Iterator[Case[Array]]:
    pads = ((0, 0), (0, 0), (1, 1), (1, 1))
    target = Target(of_copy=1.05)
    yield pad_case(_images(1, 3, 640, 640), pads, "pad 1 x 3 x 640 x 640 by one cell", target)


def p2() -> Iterator[Case[Array]]:
    pads = ((0, 0), (0, 0), (0, 1))
    yield pad_case(_images(512, 512, 3), pads, "pad 512 x 512 x 3 to 4 channels", Target(speedup=3))
