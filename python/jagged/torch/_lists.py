"""Jagged tensors from lists of rows, which may be tensors that require grad."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

import jagged

from .._core.conversions import require_exact
from .._core.dynamo import breaks_graph
from .._core.elements import to_dtype
from ._arrays import torch_dtype
from ._plain import from_plain
from ._tensor import MethodOps

_LISTS = (list, tuple, range)


@breaks_graph
def from_list(rows: Iterable[Any], dtype: object = None) -> Any:
    wanted = None if dtype is None else torch_dtype(to_dtype(dtype))
    rows = list(rows)
    # An empty row has no say in the dtype or the inner shape.
    filled = [row for row in rows if not hasattr(row, "__len__") or len(row)] or rows[:1]
    are_tensors = rows and all(isinstance(row, Tensor) and row.ndim for row in filled)
    rounds = wanted is not None and (wanted.is_floating_point or wanted.is_complex)
    dtypes = {row.dtype for row in filled} if are_tensors else set()
    kinds = {own.is_floating_point or own.is_complex for own in dtypes}
    if are_tensors and (rounds or (wanted is None and len(kinds) == 1)):
        if rounds and len(dtypes) > 1:
            # `cat` would round integers to the floats beside them.
            filled = [_round(row, wanted) for row in filled]
        x = MethodOps.from_lengths(torch.cat(filled), [len(row) for row in rows])
    else:
        exact = None if rounds or wanted is None else to_dtype(wanted)
        x = from_plain(jagged.from_list(rows, exact))
        if wanted is None:
            rounds = bool(wanted := _find_default(rows, x.dtype))
    return x.with_values(_round(x.values, wanted)) if rounds else x


def from_traced_list(rows: Iterable[Any], dtype: object = None) -> Any:
    x = jagged.from_list(rows := list(rows), None if dtype is None else to_dtype(dtype))
    default = _find_default(rows, torch_dtype(x.dtype)) if dtype is None else None
    return x.astype(to_dtype(default)) if default else x


def list_entries(rows: Any) -> list[Any]:
    """What nested lists hold. TorchDynamo traces this."""
    entries = []
    for row in rows:
        if isinstance(row, _LISTS):
            entries += list_entries(row)
        else:
            entries.append(row)
    return entries


def find_large(entries: list[Any]) -> list[complex]:
    """The numbers that float32 may not hold."""
    return [n for n in entries if isinstance(n, (float, int, complex)) and abs(n) > 2**24]


def _find_default(rows: list[Any], found: torch.dtype) -> torch.dtype | None:
    """What PyTorch gives Python's floats. Arrays, and lists with one in them, keep their dtype."""
    if not (found.is_floating_point or found.is_complex):
        return None
    entries = list_entries(rows)
    if any(hasattr(entry, "ndim") for entry in entries):
        return None
    default = torch.tensor(1j if found.is_complex else 0.5).dtype
    if default in (torch.float32, torch.complex64) and (large := find_large(entries)):
        require_exact([*large, 0.5], to_dtype(default))
    return default


def _round(values: Tensor, dtype: torch.dtype) -> Tensor:
    """PyTorch converts them, so that they keep their gradient and their device."""
    if values.is_complex() and not dtype.is_complex:
        raise TypeError(f"complex values cannot become {dtype}")
    rounded = values.to(dtype)
    wide = rounded.float() if dtype.itemsize == 1 else rounded
    if len(lost := values[values.isfinite() & ~wide.isfinite()]):
        raise ValueError(f"the value {lost[0].item()} does not fit {dtype}")
    return rounded
