"""Lookups in tables of weights and of ids."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._core.elements import INT64_MAX
from . import rows
from .interpreter import Op, rule
from .numbers import (
    Number,
    count_less,
    divide,
    least,
    make_constant,
    most,
    require,
    shift_right,
    to_long,
    to_size,
    to_tensor,
)
from .rows import Rows, as_rows, gather, with_rank, with_values

_Lookup = Callable[[Tensor, Tensor], Tensor]
# An index of a sorted table is lines of this many ids, each followed by their slots.
_WAYS = 4


def _look_up(op: Op, x: Rows, lookups: Sequence[_Lookup], key_rows: Sequence[Number]) -> Rows:
    """A lookup is given all ids, and which of them are its own."""
    ids, keys = to_long(x.values, op.operand_types[0].is_unsigned), op["keys"]
    is_used = rows.mark_window(x) if x.depth else to_tensor(True)
    if not keys:
        return with_values(x, lookups[0](ids, with_rank(is_used, ids.ndim)).to(op.dtype))
    starts = [0, *itertools.accumulate(key_rows)]
    require(starts[-1] == x.size, "keys that have all the rows")
    row = rows.locate(x, ids.shape[0]).path[0] if x.depth else torch.arange(ids.shape[0])
    tables, found = torch.full_like(row, -1), None
    for start, table in zip(starts, keys, strict=False):
        tables = torch.where(row >= start, table, tables)
    for table in dict.fromkeys(keys):
        is_own = with_rank((tables == table) & is_used, ids.ndim)
        own = ids if table < 0 else lookups[table](ids, is_own)
        found = own if found is None else torch.where(with_rank(is_own, own.ndim), own, found)
    return with_values(x, to_tensor(found).to(op.dtype))


@rule("embed")
def _embed(op: Op, ids: list[Any], first: list[Tensor], more: list[Tensor], key_rows: Any) -> Rows:
    def make_lookup(weights: Tensor) -> _Lookup:
        def look_up(ids: Tensor, is_own: Tensor) -> Tensor:
            ids = torch.where(is_own, ids, 0)
            require((ids >= 0) & (ids < weights.shape[0]), "ids that name rows of the weights")
            return gather(weights, ids)

        return look_up

    return _look_up(op, as_rows(ids[0]), list(map(make_lookup, first + more)), key_rows)


def _read_float(stored: Tensor, dtype: torch.dtype) -> Tensor:
    """From the bytes along the last axis, as a double. ONNX export has no cast of bits."""
    bits = sum(byte * 256**place for place, byte in enumerate(stored.split(1, -1)))
    digits, top = (23, 255) if dtype == torch.float32 else (10, 31)
    fraction, exponent = bits % 2**digits, shift_right(to_tensor(bits), digits) & top
    powers = [2.0 ** (max(n, 1) - top // 2 - digits) for n in range(top)]
    size = gather(make_constant([*powers, torch.inf], torch.float64), exponent)
    whole = torch.where(exponent == top, fraction == 0, fraction + (exponent > 0) * 2**digits)
    return torch.where(bits >= 2 ** (8 * dtype.itemsize - 1), -size, size) * whole


@rule("dequantize_rows")
def _dequantize_rows(op: Op, given: Any) -> Rows:
    x, dtype = as_rows(given), torch.float32 if op["bits"] == 8 else torch.float16
    width = x.values.shape[-1] - 2 * dtype.itemsize
    codes = to_long(x.values.narrow(-1, 0, width), True)
    if op["bits"] == 4:
        codes = torch.stack([codes % 16, codes // 16], -1).flatten(-2)
    tail = to_long(x.values.narrow(-1, width, 2 * dtype.itemsize), True)
    scale, bias = (_read_float(own, dtype) for own in tail.split(dtype.itemsize, -1))
    return with_values(x, (codes * scale + bias).to(op.dtype))


def _hash(ids: Tensor) -> Tensor:
    """MurmurHash3, as lib/Lowering/Tables/HashedTable.cpp has it."""

    def times(bits: Tensor, factor: int) -> Tensor:
        return bits * (factor - 2**64 * (factor > INT64_MAX))

    def rotate(bits: Tensor, distance: int) -> Tensor:
        return (bits * 2**distance) | shift_right(bits, 64 - distance)

    def finish(bits: Tensor) -> Tensor:
        for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
            bits = times(bits ^ shift_right(bits, 33), factor)
        return bits ^ shift_right(bits, 33)

    mixed = times(rotate(times(ids, 0x87C37B91114253D5), 31), 0x4CF5AD432745937F)
    first = rotate(mixed, 27) * 5 + 0x52DCE729
    second = (first * 5 + 0x38495AB5) ^ to_tensor(16)
    first = (first ^ to_tensor(16)) + second
    second = finish(second + first)
    first = finish(first) + second
    return first ^ (second + first)


def _reduce_hash(hashes: Tensor, size: Number) -> Tensor:
    """The remainder of an unsigned number."""
    size = to_tensor(size)
    half = shift_right(hashes, 1) % size
    return (half - size + half + (hashes & 1)) % size


def _find_sorted(ids: Tensor, known: Tensor, slots: Tensor, miss: Tensor) -> Tensor:
    at, end = count_less(known, ids), known.shape[0]
    is_hit = (rows.take(known, at, at < end) == ids) & (at < end) & (ids != INT64_MAX)
    return rows.take(slots, at, is_hit, miss)


def _find_indexed(ids: Tensor, index: Tensor) -> Tensor:
    lines = index.reshape(index.shape[0] // (2 * _WAYS), 2, _WAYS)[1:]
    known, order = lines[:, 0].flatten().sort()
    return _find_sorted(ids, known, gather(lines[:, 1].flatten(), order), index[0])


def _find_hashed(ids: Tensor, known: Tensor, *settings: int) -> Tensor:
    buckets, max_probe, id_range, reserved, falls_back, first_bucket, total = settings
    total, size = max(total, buckets), known.shape[0] // buckets
    bucket, circle, hashes = ids % total, size - reserved, _hash(ids)
    if id_range:
        block = divide(ids, -(id_range // -total))
        bucket = torch.where((ids >= 0) & (block < total), block, bucket)
    own = bucket - first_bucket
    start = torch.where((own >= 0) & (own < buckets), own, bucket % buckets) * size
    home = _reduce_hash(hashes, most(circle, 1))
    steps = torch.arange(to_size(least(max_probe, circle)))
    seen = gather(known, start.unsqueeze(-1) + (home.unsqueeze(-1) + steps) % to_tensor(circle))
    ends = (seen == ids.unsqueeze(-1)) | (seen == -1)
    slots = start + (home + torch.where(ends, steps, max_probe).amin(-1)) % to_tensor(circle)
    is_hit = ends.any(-1) & (gather(known, slots) != -1)
    shared = start + (circle + _reduce_hash(hashes, reserved) if reserved else home)
    return torch.where(is_hit, slots, shared if falls_back else -1)


def _make_lookup(operands: Iterator[Tensor], kind: str, *settings: int) -> _Lookup:
    if kind == "stateless":
        return lambda ids, _: _reduce_hash(_hash(ids), settings[0]) + settings[1]
    finds: dict[str, Callable[..., Tensor]]
    finds = {"sorted": _find_sorted, "indexed": _find_indexed, "hashed": _find_hashed}
    own = list(itertools.islice(operands, 3 if kind == "sorted" else 1))
    return lambda ids, _: finds[kind](ids, *own, *settings)


@rule("remap")
def _remap(op: Op, ids: list[Any], operands: list[Tensor], key_rows: list[Number]) -> Rows:
    left = iter(operands)
    lookups = [_make_lookup(left, *table) for table in op["tables"]]
    return _look_up(op, as_rows(ids[0]), lookups, key_rows)
