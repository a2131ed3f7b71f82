"""D1 and D2: a product in `linalg`, and a matrix for each row."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target, dense_result
from inputs import UNIFORM, Array, Rows, draw_lengths, float_rows, generators

Factors = tuple[Rows, Array]
_SIDE = 1024


def gemm() -> list[Candidate[Any]]:
    """Square products, the faster of which gives the rate that others are held against."""
    square = np.ones((_SIDE, _SIDE), np.float32)

    def with_torch(_: object) -> Call:
        return partial(peers.torch().mm, peers.tensor(square), peers.tensor(square))

    return [
        Candidate(peers.YARDSTICK, "gemm", lambda _: partial(np.matmul, square, square), None),
        Candidate(peers.YARDSTICK, "gemm", with_torch, None),
    ]


def of_gemm(limit: float, products: float) -> Target:
    return Target(of_yardstick=limit, yardstick_share=float(products) / _SIDE**3)


@cache
def _compile_matmul(rows: int, depth: int, columns: int) -> Any:
    a, b, c = (
        f"tensor<{m}x{n}xf32>" for m, n in [(rows, depth), (depth, columns), (rows, columns)]
    )
    return peers.jagged().compile(f"""
        func.func @main(%a: {a}, %b: {b}) -> {c} {{
          %zeros = arith.constant dense<0.0> : {c}
          %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}
          return %c : {c}
        }}""")


def d1() -> Iterator[Case[tuple[Array, Array]]]:
    def ours(pair: tuple[Array, Array]) -> Call:
        return partial(_compile_matmul(*pair[0].shape, pair[1].shape[1]), *pair)

    candidates: list[Candidate[tuple[Array, Array]]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.NUMPY, "matmul", lambda pair: partial(np.matmul, *pair)),
        Candidate(
            peers.TORCH, "mm", lambda two: partial(peers.torch().mm, *map(peers.tensor, two))
        ),
    ]
    for m, k, n in (512, 512, 512), (2048, 64, 256):
        inputs = [(rng.random((m, k), "f4"), rng.random((k, n), "f4")) for rng in generators(2)]
        work, target = f"linalg.matmul of {m:,} x {k} x {n}", Target(0.8, against=peers.NUMPY)
        yield Case(work, target, inputs, lambda two: (two[0] @ two[1],), candidates, tolerance=1e-5)


def _multiply_in_a_loop(rows: Rows, matrices: Array) -> Arrays:
    result = np.empty((len(rows.values), matrices.shape[2]), np.float32)
    for matrix, (start, end) in zip(matrices, pairwise(rows.offsets.tolist()), strict=True):
        np.matmul(rows.values[start:end], matrix, out=result[start:end])
    return (result,)


def by_row_case(
    name: str, lengths: Array, depth: int, columns: int, target: Target
) -> Case[Factors]:
    def ours(given: Factors) -> Call:
        jagged, (rows, matrices) = peers.jagged(), given
        return partial(jagged.matmul, jagged.from_offsets(rows.values, rows.offsets), matrices)

    def grouped(given: Factors) -> Call:
        rows, matrices = given
        arrays = rows.values, matrices, rows.offsets[1:].astype(np.int32)
        return partial(peers.torch()._grouped_mm, *map(peers.tensor, arrays))

    def padded(given: Factors) -> Call:
        (rows, matrices), fbgemm, longest = given, peers.fbgemm(), int(given[0].lengths.max())
        values, offsets, right = map(peers.tensor, (rows.values, rows.offsets, matrices))
        return lambda: fbgemm.dense_to_jagged(
            fbgemm.jagged_2d_to_dense(values, offsets, longest) @ right, [offsets], len(values)
        )[0]

    candidates: list[Candidate[Factors]] = [
        Candidate(peers.JAGGED, CALL, ours, lambda result: dense_result(result.values)),
        Candidate(peers.NUMPY, "loop", lambda given: partial(_multiply_in_a_loop, *given), tuple),
        Candidate(peers.TORCH, "_grouped_mm", grouped),
        Candidate(peers.FBGEMM, "padded", padded),
        *(gemm() if target.of_yardstick else []),
    ]
    shape = len(lengths), depth, columns
    inputs = [
        (float_rows(rng, lengths, (depth,)), rng.random(shape, "f4")) for rng in generators(2)
    ]
    work = f"{name} by a matrix of {depth} x {columns:,} for each row"
    return Case(work, target, inputs, lambda x: _multiply_in_a_loop(*x), candidates, tolerance=1e-5)


def d2() -> Iterator[Case[Factors]]:
    (rng,) = generators(1)
    for name, lengths, depth, columns, limit in [
        ("512 x [0 to 200]", draw_lengths(rng, 512, 200, UNIFORM), 64, 64, 1.25),
        ("4,096 x [0 to 20]", draw_lengths(rng, 4096, 20, UNIFORM), 32, 32, 2.5),
        ("4,096 items of 32 experts", rng.multinomial(4096, [1 / 32] * 32), 512, 1024, 1.2),
    ]:
        target = of_gemm(limit, lengths.sum() * depth * columns)
        yield by_row_case(name, lengths, depth, columns, target)
