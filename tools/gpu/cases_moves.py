"""GPU benchmarks that only move items: padding, gathers, masks and packing."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from gpu_candidates import (
    AHEAD,
    EAGER,
    NEAR_COPY,
    OURS,
    Calls,
    Case,
    in_fbgemm,
    in_torch,
    in_triton,
    jagged,
    padded,
    row_of_each_item,
)
from gpu_inputs import (
    DEVICE,
    draw_lengths,
    floats,
    integers,
    offsets_of,
    scaled,
    values_for,
    varying,
)


def _to_dense_in_torch(values: Any, offsets: Any, width: int) -> Any:
    items, is_item = padded(values, offsets[:-1], offsets[1:], width)
    return torch.where(is_item if values.ndim == 1 else is_item[..., None], items, 0)


def _to_dense(
    rows: int, shortest: int, width: int, inner: tuple[int, ...], dtype: Any, is_heavy: bool
) -> Calls:
    offsets = offsets_of(draw_lengths(scaled(rows), shortest, width, is_heavy))
    values = values_for(offsets, *inner, dtype=dtype)
    native = torch.ops.aten._jagged_to_padded_dense_forward.default
    return {
        OURS: partial(jagged.to_dense, jagged.from_offsets(values, offsets), width),
        **in_torch(_to_dense_in_torch, values, offsets, width),
        EAGER: partial(native, values, [offsets], [width], 0.0),
        **in_triton("to_dense", values, offsets, width),
        **in_fbgemm(lambda ops: ops.jagged_to_padded_dense(values, [offsets], [width], 0.0)),
    }


def _pad_in_torch(array: Any) -> Any:
    return torch.nn.functional.pad(array, (0, 0, 0, 3))


def _pad() -> Calls:
    array = floats(scaled(2048), 22, 512, dtype=torch.bfloat16)
    offsets = torch.arange(len(array) + 1, device=DEVICE) * 22
    return {
        OURS: partial(jagged.pad, array, [(0, 0), (0, 3), (0, 0)]),
        **in_torch(_pad_in_torch, array),
        **in_triton("to_dense", array.flatten(0, 1), offsets, 25),
    }


def _gather_in_torch(array: Any, rows: Any) -> Any:
    return array.index_select(0, rows)


def _gather() -> Calls:
    array = floats(scaled(100_000), 512, dtype=torch.bfloat16)
    rows = integers(len(array), scaled(65_536))
    return {
        OURS: partial(jagged.getitem, array, rows),
        **in_torch(_gather_in_torch, array, rows),
        **in_triton("gather", array, rows),
    }


def _mask_in_torch(array: Any, mask: Any) -> Any:
    return array[mask]


def _mask(share: float) -> Calls:
    array = floats(scaled(16_000_000))
    mask = floats(len(array)) < share
    return {
        OURS: partial(jagged.getitem, array, mask),
        **in_torch(_mask_in_torch, array, mask),
        **in_triton("compress", array, mask),
    }


def _pack_in_torch(values: Any, starts: Any, lengths: Any) -> Any:
    shifts = torch.repeat_interleave(starts - offsets_of(lengths)[:-1], lengths)
    return values[shifts + torch.arange(shifts.shape[0], device=values.device)]


def _select_in_torch(values: Any, offsets: Any, rows: Any) -> Any:
    return _pack_in_torch(values, offsets[rows], offsets[rows + 1] - offsets[rows])


def _select(is_heavy: bool) -> Calls:
    shares = (torch.randperm(14, device=DEVICE) + 1.0) ** -2 if is_heavy else floats(14)
    lengths = (shares / shares.sum() * scaled(7_800_000)).long()
    offsets, rows = offsets_of(lengths), integers(14, 56)
    values = varying(integers(1 << 62, int(offsets[-1])))
    x = jagged.from_offsets(values, offsets)
    return {
        OURS: lambda: x[rows].values,
        **in_torch(_select_in_torch, values, offsets, rows),
        **in_triton("select", values, offsets, rows),
        **in_fbgemm(lambda ops: ops.jagged_index_select(values[:, None], lengths, rows)[0][:, 0]),
    }


def _short_rows() -> tuple[Any, Any, Any]:
    lengths = draw_lengths(scaled(1_000_000), 0, 20)
    offsets = offsets_of(lengths)
    return values_for(offsets), offsets, lengths


def _select_short() -> Calls:
    values, offsets, lengths = _short_rows()
    x, rows = jagged.from_offsets(values, offsets), integers(len(lengths), len(lengths))
    return {
        OURS: lambda: x[rows].values,
        **in_torch(_select_in_torch, values, offsets, rows),
        **in_triton("select_short", values, offsets, rows, 20),
        **in_fbgemm(lambda ops: ops.jagged_index_select(values[:, None], lengths, rows)[0][:, 0]),
    }


def _slice_in_torch(values: Any, offsets: Any) -> Any:
    return _pack_in_torch(values, offsets[:-1], offsets.diff().clamp(max=10))


def _slice() -> Calls:
    values, offsets, _ = _short_rows()
    x = jagged.from_offsets(values, offsets)
    return {
        OURS: lambda: x[:, :10].values,
        **in_torch(_slice_in_torch, values, offsets),
        **in_triton("heads", values, offsets, 10),
    }


def _from_dense_in_torch(dense: Any, lengths: Any) -> Any:
    return dense[torch.arange(dense.shape[1], device=dense.device) < lengths[:, None]]


def _from_dense() -> Calls:
    lengths = draw_lengths(scaled(1_000_000), 0, 20)
    dense = floats(len(lengths), 20)
    return {
        OURS: lambda: jagged.from_dense(dense, lengths).values,
        **in_torch(_from_dense_in_torch, dense, lengths),
        **in_triton("from_dense", dense, lengths),
        **in_fbgemm(
            lambda ops: ops.dense_to_jagged(dense[..., None], [offsets_of(lengths)])[0][:, 0]
        ),
    }


def _concat_in_torch(a: Any, a_offsets: Any, b: Any, b_offsets: Any) -> Any:
    joined = a.new_empty(len(a) + len(b))
    for values, offsets, shifts in (a, a_offsets, b_offsets[:-1]), (b, b_offsets, a_offsets[1:]):
        items = torch.arange(len(values), device=a.device)
        joined[items + shifts[row_of_each_item(offsets, len(values))]] = values
    return joined


def _concat() -> Calls:
    a, b = _short_rows()[:2], _short_rows()[:2]
    pair = [jagged.from_offsets(*a), jagged.from_offsets(*b)]
    return {OURS: lambda: jagged.concat(pair, axis=1).values, **in_torch(_concat_in_torch, *a, *b)}


def cases() -> Iterator[Case]:
    yield Case("pad 2,048 x 22 x 512 bf16 to 25", NEAR_COPY, _pad)
    yield Case("gather 65,536 of 100,000 x 512 bf16", NEAR_COPY, _gather)
    for share in (0.01, 0.5, 0.99):
        yield Case(f"mask 16M f32, {share:.0%} true", AHEAD, partial(_mask, share))
    for name, pack in [
        ("x[rows]", _select_short),
        ("x[:, :10]", _slice),
        ("from_dense", _from_dense),
        ("concat", _concat),
    ]:
        yield Case(f"{name} of 1M short rows", AHEAD, pack)
    for is_heavy, spread in enumerate(["uniform", "heavy-tailed"]):
        for rows, shortest, width, inner, dtype in [
            (2048, 19, 25, (512,), torch.bfloat16),
            (5120, 0, 200, (64,), torch.float32),
            (10_240, 0, 512, (128,), torch.float32),
            (1_000_000, 0, 20, (), torch.float32),
            (140_472, 0, 320, (), torch.float32),
        ]:
            shape = " x ".join(f"{size:,}" for size in (rows, width, *inner))
            prepare = partial(_to_dense, rows, shortest, width, inner, dtype, bool(is_heavy))
            yield Case(f"to_dense {shape}, {spread}", NEAR_COPY if inner else AHEAD, prepare)
        yield Case(f"G5 56 of 14 long rows, {spread}", AHEAD, partial(_select, bool(is_heavy)))
