"""Jagged tensors for whatever takes Arrow's PyCapsule interface."""

import math

import numpy as np

from .. import _native
from .._core.conversions import cast_exactly
from .._core.elements import Array
from .._core.operators import method_op
from .._core.tensor import JaggedTensor, read_facts
from .._ops.layouts import packed_on_host
from .arrow_types import BOOLEAN, DAYS, FIXED_SIZE_LIST, LISTS, format_of

_LIST_FORMATS = {dtype: code for code, dtype in LISTS.items()}


def _formats(x: JaggedTensor) -> list[str]:
    values, offsets = x._storage[:2]
    lists = [
        f"{FIXED_SIZE_LIST}{least}" if least == greatest else _LIST_FORMATS[offsets.dtype]
        for least, greatest, _ in read_facts(x._levels)
    ]
    inner = [f"{FIXED_SIZE_LIST}{size}" for size in values.shape[1:]]
    return [*lists, *inner, format_of(values.dtype)]


def _encode(values: Array, code: str) -> Array:
    if values.dtype.kind in "mM" and np.isnat(values).any():
        raise ValueError("the values hold NaT, which Arrow would take for a time; replace it")
    if code == DAYS:
        return cast_exactly(values.view(np.int64), np.dtype(np.int32), "the day")
    return np.packbits(values, bitorder="little") if code == BOOLEAN else values


def _to_bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


@method_op
def export_schema(x: JaggedTensor) -> object:
    return _native.export_arrow_schema(_formats(x))


@method_op
def export_array(x: JaggedTensor) -> object:
    formats, (values, *lists) = _formats(x), packed_on_host(x)
    levels = [
        (len(offsets) - 1, _to_bytes(offsets) if code in LISTS else None)
        for offsets, code in zip(lists, formats, strict=False)
    ]
    levels += [(math.prod(values.shape[:axis]), None) for axis in range(1, values.ndim)]
    levels.append((values.size, _to_bytes(_encode(values, formats[-1]))))
    return _native.export_arrow_array(levels)
