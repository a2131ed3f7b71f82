"""The Triton peers. Each is tuned for the sizes that it meets."""

# Triton reads the annotations of a kernel itself.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import os
from typing import Any

import torch
import triton
import triton.language as tl

# Both kernels of a mask must cut it alike.
_CHUNK = 2048


def _tuned(*shapes: tuple[int, int], **options: Any) -> Any:
    """A shape is a block and its warps. Each one is a compilation, so there are few."""
    configs = [
        triton.Config({"block": block}, num_warps=warps)
        for block, warps in shapes or ((512, 2), (2048, 8))
    ]
    is_interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    return triton.autotune(configs[-1:] if is_interpreted else configs, key=["cells"], **options)


def _grid(cells: int) -> Any:
    return lambda meta: (triton.cdiv(cells, meta["block"]),)


@_tuned((32, 1), (512, 2), (2048, 8))
@triton.jit
def _to_dense(
    values, offsets, dense, cells, line: tl.constexpr, inner: tl.constexpr, block: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    cell = tl.program_id(1) * block + tl.arange(0, block)
    start, end = tl.load(offsets + row) * inner, tl.load(offsets + row + 1) * inner
    items = tl.load(values + start + cell, mask=(cell < end - start) & (cell < line), other=0)
    tl.store(dense + row * line + cell, items, mask=cell < line)


def to_dense(values: Any, offsets: Any, width: int) -> Any:
    dense = values.new_empty((len(offsets) - 1, width, *values.shape[1:]))
    line = dense.stride(0)
    _to_dense[lambda meta: (len(dense), triton.cdiv(line, meta["block"]))](
        values, offsets, dense, dense.numel(), line, dense.stride(1)
    )
    return dense


@_tuned()
@triton.jit
def _gather(source, rows, target, cells, line: tl.constexpr, block: tl.constexpr):
    cell = tl.program_id(0) * block + tl.arange(0, block)
    row = tl.load(rows + cell // line, mask=cell < cells)
    items = tl.load(source + row * line + cell % line, mask=cell < cells)
    tl.store(target + cell, items, mask=cell < cells)


def gather(source: Any, rows: Any) -> Any:
    target = source.new_empty((len(rows), source.shape[1]))
    _gather[_grid(target.numel())](source, rows, target, target.numel(), source.shape[1])
    return target


@_tuned((_CHUNK, 4))
@triton.jit
def _count(mask, counts, cells, block: tl.constexpr):
    cell = tl.program_id(0) * block + tl.arange(0, block)
    is_kept = tl.load(mask + cell, mask=cell < cells, other=0)
    tl.store(counts + tl.program_id(0), tl.sum(is_kept.to(tl.int32)))


@_tuned((_CHUNK, 4))
@triton.jit
def _compress(source, mask, ends, target, cells, block: tl.constexpr):
    cell = tl.program_id(0) * block + tl.arange(0, block)
    kept = tl.load(mask + cell, mask=cell < cells, other=0).to(tl.int32)
    place = tl.load(ends + tl.program_id(0)) - tl.sum(kept) + tl.cumsum(kept) - 1
    tl.store(target + place, tl.load(source + cell, mask=kept > 0), mask=kept > 0)


def compress(source: Any, mask: Any) -> Any:
    cells = len(source)
    counts = source.new_empty(triton.cdiv(cells, _CHUNK), dtype=torch.int32)
    _count[_grid(cells)](mask, counts, cells)
    ends = counts.cumsum(0)
    target = source.new_empty(int(ends[-1]))
    _compress[_grid(cells)](source, mask, ends, target, cells)
    return target


@_tuned()
@triton.jit
def _select(source, starts, lengths, ends, target, cells, block: tl.constexpr):
    row, item = tl.program_id(1), tl.program_id(0) * block + tl.arange(0, block)
    length = tl.load(lengths + row)
    items = tl.load(source + tl.load(starts + row) + item, mask=item < length)
    tl.store(target + tl.load(ends + row) - length + item, items, mask=item < length)


def select(values: Any, offsets: Any, rows: Any) -> Any:
    """For few rows, and long ones."""
    lengths = offsets.diff()[rows]
    ends = lengths.cumsum(0)
    cells, longest = torch.stack([ends[-1], lengths.max()]).tolist()
    target = values.new_empty(cells)
    _select[lambda meta: (triton.cdiv(longest, meta["block"]), len(rows))](
        values, offsets[rows], lengths, ends, target, cells
    )
    return target


@_tuned((16, 4), (64, 8))
@triton.jit
def _pack(source, starts, lengths, ends, target, cells, width: tl.constexpr, block: tl.constexpr):
    row = tl.program_id(0) * block + tl.arange(0, block)[:, None]
    item, length = tl.arange(0, width)[None, :], tl.load(lengths + row, mask=row < cells, other=0)
    start, end = tl.load(starts + row, mask=row < cells), tl.load(ends + row, mask=row < cells)
    items = tl.load(source + start + item, mask=item < length)
    tl.store(target + end - length + item, items, mask=item < length)


def pack(values: Any, starts: Any, lengths: Any, longest: int) -> Any:
    """For short rows. Unlike jagged, it is told how long they can be."""
    ends, rows = lengths.cumsum(0), len(lengths)
    target = values.new_empty(int(ends[-1]))
    _pack[_grid(rows)](values, starts, lengths, ends, target, rows, triton.next_power_of_2(longest))
    return target


def select_short(values: Any, offsets: Any, rows: Any, longest: int) -> Any:
    return pack(values, offsets[rows], offsets.diff()[rows], longest)


def heads(values: Any, offsets: Any, width: int) -> Any:
    return pack(values, offsets, offsets.diff().clamp_(max=width), width)


def from_dense(dense: Any, lengths: Any) -> Any:
    starts = torch.arange(0, dense.numel(), dense.shape[1], device=dense.device)
    return pack(dense, starts, lengths, dense.shape[1])


@_tuned((1024, 4))
@triton.jit
def _double(source, target, cells, block: tl.constexpr):
    cell = tl.program_id(0) * block + tl.arange(0, block)
    # Under a mask that may end anywhere, Triton moves one element at a time.
    if (tl.program_id(0) + 1) * block <= cells:
        tl.store(target + cell, tl.load(source + cell).to(tl.float32) * 2)
    else:
        items = tl.load(source + cell, mask=cell < cells)
        tl.store(target + cell, items.to(tl.float32) * 2, mask=cell < cells)


def double(source: Any) -> Any:
    target = torch.empty_like(source)
    _double[_grid(len(source))](source, target, len(source))
    return target


@_tuned((8, 1), (32, 4))
@triton.jit
def _bag(weights, ids, offsets, sums, cells, line: tl.constexpr, block: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, line)
    start, end = tl.load(offsets + row), tl.load(offsets + row + 1)
    total = tl.zeros([block, line], tl.float32)
    while start < end:
        item = start + tl.arange(0, block)[:, None]
        found = tl.load(ids + item, mask=item < end, other=0)
        total += tl.load(weights + found * line + column[None, :], mask=item < end, other=0)
        start += block
    tl.store(sums + row * line + column, tl.sum(total, 0))


def bag(weights: Any, ids: Any, offsets: Any) -> Any:
    sums = weights.new_empty((len(offsets) - 1, weights.shape[1]))
    _bag[(len(sums),)](weights, ids, offsets, sums, sums.numel(), weights.shape[1])
    return sums


@_tuned(reset_to_zero=["target"])
@triton.jit
def _scatter_add(source, rows, target, cells, line: tl.constexpr, block: tl.constexpr):
    cell = tl.program_id(0) * block + tl.arange(0, block)
    row = tl.load(rows + cell // line, mask=cell < cells)
    items = tl.load(source + cell, mask=cell < cells)
    tl.atomic_add(target + row * line + cell % line, items, mask=cell < cells, sem="relaxed")


def scatter_add(source: Any, rows: Any, count: int) -> Any:
    target = source.new_zeros((count, source.shape[1]))
    _scatter_add[_grid(source.numel())](source, rows, target, source.numel(), source.shape[1])
    return target


# The search is unrolled for each id of a thread, so a large block takes long to compile.
@_tuned((128, 4), (512, 4))
@triton.jit
def _look_up(ids, keys, slots, found, cells, size, miss, steps: tl.constexpr, block: tl.constexpr):
    cell = tl.program_id(0) * block + tl.arange(0, block)
    wanted = tl.load(ids + cell, mask=cell < cells)
    entry = tl.zeros([block], tl.int32)
    for step in tl.static_range(steps):
        probe = tl.minimum(entry + (1 << (steps - 1 - step)), size - 1)
        entry = tl.where(tl.load(keys + probe) <= wanted, probe, entry)
    slot = tl.load(slots + entry, mask=tl.load(keys + entry) == wanted, other=miss)
    tl.store(found + cell, slot, mask=cell < cells)


def look_up(ids: Any, keys: Any, slots: Any, miss: int) -> Any:
    found, size = torch.empty_like(ids), len(keys)
    _look_up[_grid(len(ids))](ids, keys, slots, found, len(ids), size, miss, size.bit_length())
    return found


@_tuned((64, 2), (256, 8), restore_value=["table"])
@triton.jit
def _insert(ids, table, found, cells, size, block: tl.constexpr):
    cell = tl.program_id(0) * block + tl.arange(0, block)
    is_pending = cell < cells
    wanted = tl.load(ids + cell, mask=is_pending, other=0)
    slot = (wanted ^ (wanted >> 31)) % size
    while tl.max(is_pending.to(tl.int32)) > 0:
        # `atomic_cas` takes no mask, so the other lanes expect what no slot holds.
        expected = tl.where(is_pending, -1, -2).to(tl.int64)
        held = tl.atomic_cas(table + slot, expected, wanted, sem="relaxed")
        is_pending = is_pending & (held != -1) & (held != wanted)
        slot = tl.where(is_pending, (slot + 1) % size, slot)
    tl.store(found + cell, slot, mask=cell < cells)


def insert(ids: Any, table: Any) -> Any:
    """Empties `table` first, which must have room for the ids. Gives their slots."""
    found = torch.empty_like(ids)
    _insert[_grid(len(ids))](ids, table.fill_(-1), found, len(ids), len(table))
    return found
