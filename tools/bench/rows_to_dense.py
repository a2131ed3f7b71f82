"""T1 to T4: jagged to dense."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import peers
from cases import CALL, CONSTRUCTED, SMALL, Call, Candidate, Case, Target
from inputs import SPREADS, Array, Rows, draw_lengths, float_rows, generators

SMALL_ROWS = 1_000


def padded(rows: Rows, width: int | None = None, cuts: bool = False) -> Array:
    width = int(rows.lengths.max()) if width is None else width
    dense = np.zeros((len(rows.lengths), width, *rows.values.shape[1:]), rows.values.dtype)
    values = rows.values
    if cuts:
        values = values[np.arange(len(values)) - rows.offsets[:-1].repeat(rows.lengths) < width]
    dense[np.arange(width) < rows.lengths[:, None]] = values
    return dense


def _ours(width: int | None, rows: Rows) -> Call:
    jagged = peers.jagged()
    x = jagged.from_offsets(rows.values, rows.offsets)
    return lambda: jagged.to_dense(x, width)


def _ours_constructed(width: int | None, rows: Rows) -> Call:
    jagged, values, offsets = peers.jagged(), rows.values, rows.offsets
    return lambda: jagged.to_dense(jagged.from_offsets(values, offsets), width)


def _with_width(kernel: Callable[[int], Any], width: int | None, rows: Rows) -> Call:
    if width is not None:
        return partial(kernel, width)
    # These kernels need a width, and NumPy finds it sooner than torch does.
    lengths = rows.lengths
    return lambda: kernel(int(lengths.max()))


def _fbgemm(width: int | None, rows: Rows) -> Call:
    # The fixed-rank forms of jagged_to_padded_dense have less call overhead.
    operators = peers.fbgemm()
    values, offsets = peers.tensor(rows.values), peers.tensor(rows.offsets)
    if rows.values.ndim == 2:
        kernel = partial(operators.jagged_2d_to_dense.default, values, offsets)
        return _with_width(kernel, width, rows)
    operator = operators.jagged_1d_to_dense.default
    return _with_width(lambda n: operator(values, offsets, n, 0), width, rows)


def _torch(width: int | None, rows: Rows) -> Call:
    # The kernel behind torch.nested.to_padded_tensor, without its Python dispatch.
    operator = peers.torch().ops.aten._jagged_to_padded_dense_forward.default
    values, offsets = peers.tensor(rows.values), [peers.tensor(rows.offsets)]
    return _with_width(lambda n: operator(values, offsets, [n], 0.0), width, rows)


def _tensorflow(width: int | None, rows: Rows) -> Call:
    tf = peers.tensorflow()
    count, inner = len(rows.lengths), rows.values.shape[1:]
    shape = tf.constant([count, -1 if width is None else width, *inner], tf.int64)
    values, splits = tf.constant(rows.values), [tf.constant(rows.offsets)]
    fill = tf.constant(0, values.dtype)
    operator = tf.raw_ops.RaggedTensorToTensor
    return lambda: operator(
        shape=shape,
        values=values,
        default_value=fill,
        row_partition_tensors=splits,
        row_partition_types=["ROW_SPLITS"],
    )


def to_dense_case(inputs: list[Rows], width: int | None, work: str, target: Target) -> Case[Rows]:
    cuts = width is not None and any(rows.lengths.max() > width for rows in inputs)
    candidates = [
        Candidate(peers.JAGGED, CALL, partial(_ours, width)),
        Candidate(peers.JAGGED, CONSTRUCTED, partial(_ours_constructed, width)),
        Candidate(peers.FBGEMM, "jagged_1d_to_dense or 2d", partial(_fbgemm, width)),
        Candidate(peers.TORCH, "_jagged_to_padded_dense_forward", partial(_torch, width)),
        Candidate(peers.TENSORFLOW, "RaggedTensorToTensor", partial(_tensorflow, width)),
        Candidate(peers.NUMPY, "masked assignment", lambda rows: lambda: padded(rows, width, cuts)),
    ]
    return Case(work, target, inputs, lambda rows: (padded(rows, width, cuts),), candidates)


def _variants(
    count: int, longest: int, inner: tuple[int, ...], rotation: int, target: Target
) -> Iterator[Case[Rows]]:
    size = f"{count:,} x [0 to {longest}]" + "".join(f" x {n}" for n in inner)
    for spread in SPREADS:
        inputs = [
            float_rows(rng, draw_lengths(rng, count, longest, spread), inner)
            for rng in generators(rotation)
        ]
        for width in (longest, None):
            work = f"to_dense {size}, {spread}, {'no width' if width is None else 'width given'}"
            yield to_dense_case(inputs, width, work, target)


def t1() -> Iterator[Case[Rows]]:
    # A branch predictor could learn a few inputs this small.
    return _variants(64, 20, (), 256, Target(speedup=2, constructed=3))


def t2() -> Iterator[Case[Rows]]:
    return _variants(65_536, 20, (), 4, Target(speedup=5, of_copy=3))


def t3() -> Iterator[Case[Rows]]:
    target = Target(speedup=1.1, of_copy=1.1)
    yield from _variants(512, 200, (64,), 4, target)
    yield from _variants(1_024, 512, (128,), 3, target)


def _declared(length: int, fact: dict[str, int], label: str) -> Case[Rows]:
    count = 1_000_000

    def ours(kept: int, rows: Rows) -> Call:
        jagged = peers.jagged()
        x = jagged.from_offsets(rows.values[: kept * length], rows.offsets[: kept + 1])
        x = x.assume(**fact)
        return lambda: jagged.to_dense(x)

    def constructed(rows: Rows) -> Call:
        jagged, values, offsets = peers.jagged(), rows.values, rows.offsets
        return lambda: jagged.to_dense(jagged.from_offsets(values, offsets).assume(**fact))

    candidates: list[Candidate[Rows]] = [
        Candidate(peers.JAGGED, CALL, partial(ours, count)),
        Candidate(peers.JAGGED, SMALL, partial(ours, SMALL_ROWS), None),
        Candidate(peers.JAGGED, CONSTRUCTED, constructed),
        Candidate(peers.NUMPY, "reshape", lambda rows: lambda: rows.values.reshape(-1, length)),
    ]
    return Case(
        f"to_dense {count:,} x [{length}], {label}",
        Target(no_copy=True),
        [float_rows(rng, np.full(count, length)) for rng in generators(3)],
        lambda rows: (padded(rows),),
        candidates,
        viewed=lambda rows: rows.values,
    )


def t4() -> Iterator[Case[Rows]]:
    yield _declared(1, {"length": 1}, "length 1 declared")
    yield _declared(8, {"uniform": True}, "uniform declared")
