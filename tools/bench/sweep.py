"""S1 to S12: the ops off the sizes of the other rows, in search of a point where a peer wins."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from cases import CONSTRUCTED, Case, Target
from inputs import UNIFORM
from rows_chains import scaled_dense_case, scaled_rows_case, summed_rows_case
from rows_from_dense import Padded, from_dense_case
from rows_gather import columns_case, gather_case
from rows_mask import Masked, mask_case
from rows_pad import pad_case
from rows_reduce import reduce_case
from rows_remap import lookup_case
from rows_select import Selection, selection_case
from rows_to_dense import to_dense_case
from sweep_points import Point, points

# A peer that is ahead by less than this is within the noise.
TARGET = Target(speedup=0.85, over_unfused=0.85, allows_refusals=True)
# These take microseconds for each row, so with many rows they would take minutes, and lose.
ROW_BY_ROW = ("_jagged_to_padded_dense_forward", "_padded_dense_to_jagged_forward")

MakeCase = Callable[[Point, str, Target], Case[Any]]


def _to_dense(point: Point, work: str, target: Target) -> Case[Any]:
    return to_dense_case(list(map(point.draw_rows, point.generators())), point.width, work, target)


def _rectangle(point: Point, rng: np.random.Generator, width: int) -> Any:
    return point.draw_values(rng, point.rows * width).reshape(point.rows, width, *point.inner)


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


def _select(point: Point, work: str, target: Target) -> Case[Any]:
    return selection_case(_draw_selections(point), work, target)


def _scaled_dense(point: Point, work: str, target: Target) -> Case[Any]:
    return scaled_dense_case(_draw_selections(point), point.width, work, target)


def _scaled_rows(point: Point, work: str, target: Target) -> Case[Any]:
    return scaled_rows_case(_draw_selections(point), work, target)


def _summed_rows(point: Point, work: str, target: Target) -> Case[Any]:
    return summed_rows_case(_draw_selections(point), work, target)


def _reduce(point: Point, work: str, target: Target) -> Case[Any]:
    return reduce_case(list(map(point.draw_rows, point.generators())), work, target)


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


def _is_list(point: Point) -> bool:
    return point.spread == UNIFORM and point.mean in (2, 10)


def _varies_shape(point: Point) -> bool:
    return point.mean != 2 and point == Point(point.rows, point.mean, point.inner)


def _sweep(op: str, make: MakeCase, suits: Callable[[Point], bool] = bool) -> Iterator[Case[Any]]:
    for point in filter(suits, points()):
        case = make(point, f"{op} {point}", replace(TARGET, grows_from=f"{op} {point.tenth}"))
        left_out = (CONSTRUCTED, *(ROW_BY_ROW if point.rows > 20_000 else ()))
        yield replace(case, candidates=[c for c in case.candidates if c.way not in left_out])


def _remap() -> Iterator[Case[Any]]:
    for size, count in itertools.product((10, 1000, 100_000), (1, 100, 10_000, 1_000_000)):
        yield lookup_case(size, count, f"remap {count:,} ids, table of {size:,}", TARGET)


SWEEPS: dict[str, Callable[[], Iterator[Case[Any]]]] = {
    "S1": partial(_sweep, "to_dense", _to_dense),
    "S2": partial(_sweep, "from_dense", _from_dense),
    "S3": partial(_sweep, "x[rows]", _select),
    "S4": partial(_sweep, "sum", _reduce),
    "S5": partial(_sweep, "pad", _pad, _is_rectangle),
    "S6": partial(_sweep, "a[rows]", _gather, _is_rectangle),
    "S7": partial(_sweep, "a[mask]", _mask, _is_list),
    "S8": _remap,
    "S9": partial(_sweep, "a[:, columns]", _columns, _is_rectangle),
    "S10": partial(_sweep, "to_dense(x * 2)", _scaled_dense, _varies_shape),
    "S11": partial(_sweep, "x[rows] * 2", _scaled_rows, _varies_shape),
    "S12": partial(_sweep, "reduce(x[rows])", _summed_rows, _varies_shape),
}
