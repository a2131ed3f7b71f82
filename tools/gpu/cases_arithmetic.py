"""GPU benchmarks that compute: elementwise ops and the sums of rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from gpu_candidates import (
    AHEAD,
    EAGER,
    OURS,
    Calls,
    Case,
    assert_same_sums,
    in_torch,
    in_triton,
    jagged,
    row_of_each_item,
)
from gpu_inputs import draw_lengths, floats, offsets_of, scaled, values_for


def _double_in_torch(values: Any) -> Any:
    return values * 2


def _double(dtype: Any) -> Calls:
    offsets = offsets_of(draw_lengths(scaled(2_000_000), 0, 20))
    values = values_for(offsets, dtype=dtype)
    x = jagged.from_offsets(values, offsets)
    return {
        OURS: lambda: (x * 2).values,
        **in_torch(_double_in_torch, values),
        **in_triton("double", values),
    }


def _shift_in_torch(values: Any, offsets: Any, shifts: Any) -> Any:
    return values + shifts[row_of_each_item(offsets, len(values))]


def _shift() -> Calls:
    offsets = offsets_of(draw_lengths(scaled(2_000_000), 0, 20))
    values, shifts = values_for(offsets), floats(len(offsets) - 1)
    x = jagged.from_offsets(values, offsets)
    return {OURS: lambda: (x + shifts).values, **in_torch(_shift_in_torch, values, offsets, shifts)}


def _sum_in_torch(values: Any, offsets: Any) -> Any:
    rows = row_of_each_item(offsets, len(values))
    return values.new_zeros(len(offsets) - 1).index_add_(0, rows, values)


def _sum(giant: int) -> Calls:
    lengths = draw_lengths(scaled(2_000_000), 0, 20)
    lengths[-1] += scaled(giant) if giant else 0
    offsets = offsets_of(lengths)
    values = values_for(offsets)
    return {
        OURS: partial(jagged.reduce, jagged.from_offsets(values, offsets), "sum"),
        **in_torch(_sum_in_torch, values, offsets),
        EAGER: partial(torch.segment_reduce, values, "sum", offsets=offsets, unsafe=True),
    }


def cases() -> Iterator[Case]:
    yield Case("x * 2 on 2M short rows of f32", AHEAD, partial(_double, torch.float32))
    yield Case("x * 2 on 2M short rows of bf16", AHEAD, partial(_double, torch.bfloat16))
    yield Case("x + a value for each of 2M short rows", AHEAD, _shift)
    yield Case("sum 2M short rows", AHEAD, partial(_sum, 0), assert_same_sums)
    yield Case("sum 2M short rows and one of 1M", AHEAD, partial(_sum, 10**6), assert_same_sums)
