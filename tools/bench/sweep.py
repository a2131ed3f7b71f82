"""S1 to S24: the ops off the sizes of the other rows, in search of a point where a peer wins."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from cases import CONSTRUCTED, Case, Target
from inputs import UNIFORM, draw_lengths, generators
from rows_attention import Batch
from rows_chains import (
    exp_case,
    scaled_dense_case,
    scaled_rows_case,
    summed_powers_case,
    summed_rows_case,
    weighted_rows_case,
)
from rows_embeddings import step_case
from rows_from_dense import Padded, from_dense_case
from rows_gather import columns_case, gather_case
from rows_mask import Masked, mask_case
from rows_pad import pad_case
from rows_products import by_row_case
from rows_reduce import reduce_case
from rows_remap import lookup_case
from rows_scans import cumsum_case, softmax_case
from rows_searches import bucketize_case, nested_case
from rows_select import Selection, selection_case
from rows_sort import sort_case
from rows_to_dense import to_dense_case
from sweep_points import Point, points

TARGET = Target(speedup=1, least_us=10, over_unfused=1, allows_refusals=True)
# These take microseconds for each row, so with many rows they would take minutes, and lose.
ROW_BY_ROW = ("_jagged_to_padded_dense_forward", "_padded_dense_to_jagged_forward", "list.eval")
# With skewed rows, these would fill the memory.
PADDED = ("padded", "jagged_softmax")

MakeCase = Callable[[Point, str, Target], Case[Any]]


def _to_dense(point: Point, work: str, target: Target) -> Case[Any]:
    return to_dense_case(list(map(point.draw_rows, point.generators())), point.width, work, target)


def _rectangle(point: Point, rng: np.random.Generator, width: int) -> Any:
    cells = point.draw_values(rng, point.rows * width).reshape(point.rows, width, *point.inner)
    return np.asfortranarray(cells) if point.is_fortran else cells


def _from_dense(point: Point, work: str, target: Target) -> Case[Any]:
    inputs = [
        Padded(
            _rectangle(point, rng, point.width), point.draw_rows(rng).lengths.clip(0, point.width)
        )
        for rng in point.generators()
    ]
    return from_dense_case(inputs, work, target)


def _draw_selections(point: Point) -> list[Selection]:
    return [
        Selection(point.draw_rows(rng), rng.permutation(point.rows)) for rng in point.generators()
    ]


def _of_selections(make: Callable[..., Case[Any]]) -> MakeCase:
    return lambda point, *others: make(_draw_selections(point), *others)


def _of_rows(make: Callable[..., Case[Any]]) -> MakeCase:
    return lambda point, *others: make(list(map(point.draw_rows, point.generators())), *others)


def _scaled_dense(point: Point, work: str, target: Target) -> Case[Any]:
    return scaled_dense_case(_draw_selections(point), point.width, work, target)


def _pad(point: Point, work: str, target: Target) -> Case[Any]:
    inputs = [_rectangle(point, rng, int(point.mean)) for rng in point.generators()]
    return pad_case(inputs, ((0, 0), (1, 1), *((0, 0) for _ in point.inner)), work, target)


def _gather(point: Point, work: str, target: Target) -> Case[Any]:
    source, *others = point.generators()
    array = _rectangle(point, source, int(point.mean))
    return gather_case(array, [rng.permutation(point.rows) for rng in others], work, target)


def _columns(point: Point, work: str, target: Target) -> Case[Any]:
    source, *others = point.generators()
    width = int(point.mean)
    inputs = [rng.integers(0, width, max(width // 3, 1)) for rng in others]
    return columns_case(_rectangle(point, source, width), inputs, work, target)


def _mask(point: Point, work: str, target: Target) -> Case[Any]:
    count = int(point.rows * point.mean)
    inputs = [
        Masked(point.draw_values(rng, count), rng.random(count) < 0.5) for rng in point.generators()
    ]
    return mask_case(inputs, work, target)


def _is_rectangle(point: Point) -> bool:
    return point.spread == UNIFORM and point.mean >= 1


def _is_jagged(point: Point) -> bool:
    return not point.is_fortran


def _is_list(point: Point) -> bool:
    return point.spread == UNIFORM and point.mean in (2, 10) and not point.is_fortran


def _varies_shape(point: Point) -> bool:
    return point.mean != 2 and point == Point(point.rows, point.mean, point.inner)


def _varies_rows(point: Point) -> bool:
    return point.mean != 2 and point == Point(point.rows, point.mean, spread=point.spread)


def _sweep(
    op: str, make: MakeCase, suits: Callable[[Point], bool] = _is_jagged
) -> Iterator[Case[Any]]:
    for point in filter(suits, points()):
        case = make(point, f"{op} {point}", replace(TARGET, grows_from=f"{op} {point.tenth}"))
        left_out = (
            CONSTRUCTED,
            *ROW_BY_ROW * (point.rows > 20_000),
            *PADDED * (point.spread != UNIFORM),
        )
        yield replace(case, candidates=[c for c in case.candidates if c.way not in left_out])


def _scale_each(*sizes: int) -> Iterator[tuple[int, ...]]:
    """The usual sizes, and then each at ten times that."""
    yield sizes
    for place, size in enumerate(sizes):
        yield *sizes[:place], 10 * size, *sizes[place + 1 :]


def _draw_lengths(rows: int, longest: int) -> tuple[str, Any]:
    return f"{rows:,} x [0 to {longest}]", draw_lengths(generators(1)[0], rows, longest, UNIFORM)


def _products() -> Iterator[Case[Any]]:
    for rows, longest, depth, columns in _scale_each(256, 50, 32, 32):
        yield by_row_case(*_draw_lengths(rows, longest), depth, columns, TARGET)


def _attention(trains: bool) -> Iterator[Case[Any]]:
    for rows, longest, heads, channels in _scale_each(32, 50, 2, 32):
        name, lengths = _draw_lengths(rows, longest)
        yield Batch(f"causal attention, {name}", lengths, heads, channels, True).make_case(
            TARGET, trains
        )


def _steps() -> Iterator[Case[Any]]:
    for rows, width, bags, longest in _scale_each(100_000, 32, 1024, 20):
        work = f"row-wise Adagrad, {bags:,} bags of 0 to {longest}, {rows:,} x {width}"
        yield step_case(work, TARGET, (rows, width), True, bags, longest)


def _remap() -> Iterator[Case[Any]]:
    for size, count in itertools.product((10, 1000, 100_000), (1, 100, 10_000, 1_000_000)):
        yield lookup_case(size, count, f"remap {count:,} ids, table of {size:,}", TARGET)


def _buckets() -> Iterator[Case[Any]]:
    inputs = [rng.random(1_000_000, np.float32) for rng in generators(3)]
    for count in 4, 32, 33, 1000, 1_000_000:
        yield bucketize_case(inputs, count, f"bucketize 1,000,000 by {count:,}", TARGET)


SWEEPS: dict[str, Callable[[], Iterator[Case[Any]]]] = {
    "S1": partial(_sweep, "to_dense", _to_dense),
    "S2": partial(_sweep, "from_dense", _from_dense),
    "S3": partial(_sweep, "x[rows]", _of_selections(selection_case)),
    "S4": partial(_sweep, "sum", _of_rows(reduce_case)),
    "S5": partial(_sweep, "pad", _pad, _is_rectangle),
    "S6": partial(_sweep, "a[rows]", _gather, _is_rectangle),
    "S7": partial(_sweep, "a[mask]", _mask, _is_list),
    "S8": _remap,
    "S9": partial(_sweep, "a[:, columns]", _columns, _is_rectangle),
    "S10": partial(_sweep, "to_dense(x * 2)", _scaled_dense, _varies_shape),
    "S11": partial(_sweep, "x[rows] * 2", _of_selections(scaled_rows_case), _varies_shape),
    "S12": partial(_sweep, "reduce(x[rows])", _of_selections(summed_rows_case), _varies_shape),
    "S13": partial(_sweep, "exp(x)", _of_selections(exp_case), _varies_shape),
    "S14": partial(_sweep, "reduce(exp(x))", _of_selections(summed_powers_case), _varies_shape),
    "S15": partial(_sweep, "softmax", _of_rows(softmax_case), _varies_rows),
    "S16": partial(_sweep, "sort", _of_rows(sort_case), _varies_rows),
    "S17": partial(_sweep, "cumsum", _of_rows(cumsum_case), _varies_rows),
    "S18": _products,
    "S19": partial(_attention, trains=False),
    "S20": partial(_attention, trains=True),
    "S21": _steps,
    "S22": partial(_sweep, "x * weights", _of_selections(weighted_rows_case), _varies_shape),
    "S23": _buckets,
    "S24": partial(_sweep, "nested x[rows]", _of_rows(nested_case), _varies_rows),
}
