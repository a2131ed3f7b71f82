"""Padding and cropping, and their gradient."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, overload

from .._core.arguments import Numbers
from .._core.arrays import is_fortran, is_shared
from .._core.constants import as_array
from .._core.conversions import from_numbers
from .._core.dynamo import breaks_graph
from .._core.elements import INT64_MAX, Array, require_numbers, to_index
from .._core.program import compiled
from .._core.shortcuts import with_shortcut
from .._core.tensor import JaggedTensor, result_like, trace_jagged, trace_tensor
from .._core.traced import Traced, TracedTensor
from .._core.tracing import Trace, active_trace, fill_to_numpy
from .._core.types import Dense, Foreign, Held, HostLike, Number, PadMode, Pads, Size
from .._dialects import ir, jagged_ops
from .layouts import depth_of

# Amounts alternate between low and high. None is a 0 that the code is specialized to.
_Amount: TypeAlias = int | Traced | None


def per_axis(sequence: object, what: str) -> Iterable[Any]:
    if not isinstance(sequence, Iterable):
        raise TypeError(f"{what} must have an entry for each axis, but it is {sequence!r}")
    return sequence


def split_fill(fill: object) -> tuple[object, tuple[int, ...]]:
    """The fill and its shape. An array goes as numbers, to be converted as they are."""
    if type(fill) is int or isinstance(fill, (float, Traced)):
        return fill, ()
    if isinstance(fill, int):
        return int(fill), ()
    array = from_numbers(fill_to_numpy(fill))
    if (trace := active_trace.get()) is None:
        return Numbers(array), array.shape
    trace.has_captures |= is_shared(fill)
    return array, array.shape


def _trace_side(trace: Trace, amounts: Sequence[_Amount]) -> tuple[list[ir.Value], list[int]]:
    """The operands and the attribute for the low or the high amounts."""
    operands = [trace.size(n, "a pad amount") for n in amounts if isinstance(n, Traced)]
    return operands, [ir.DYNAMIC if isinstance(n, Traced) else n or 0 for n in amounts]


@compiled
def _pad(
    trace: Trace, mode: PadMode, a: object, fill: object, capacity: object, *amounts: _Amount
) -> TracedTensor:
    x = trace_tensor(trace, a)
    outer = amounts[: 2 * depth_of(x) + 2]
    # An eager call has seen which axes are left alone, and keeps the offsets if they all are.
    keeps_rows = depth_of(x) and all(n is None or trace.is_within(n, 0, 0) for n in outer)
    if keeps_rows:
        amounts, capacity = (*[None] * len(outer), *amounts[len(outer) :]), None
    element = trace.fill(fill, x.dtype) if mode == "constant" else None
    room = trace.capacity(capacity)
    (low, static_low), (high, static_high) = (_trace_side(trace, amounts[n::2]) for n in (0, 1))
    value = jagged_ops.pad(
        trace,
        x,
        low,
        high,
        element,
        room,
        static_low=static_low,
        static_high=static_high,
        mode=mode,
    )
    y = result_like(x, value)
    y = y._laid_out_as(x) if keeps_rows else y._taken_from(x)
    y._source = None
    return y


def _amounts(pads: Pads) -> list[_Amount]:
    amounts: list[_Amount] = []
    for pair in per_axis(pads, "pads"):
        if isinstance(pair, Traced) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(f"pads must be a (low, high) pair for each axis, but one is {pair!r}")
        low, high = pair
        if type(low) is not int or type(high) is not int or abs(low) + abs(high) > INT64_MAX:
            low, high = (s if isinstance(s, Traced) else to_index(s, "a pad amount") for s in pair)
        # The code is specialized to the axes that are left alone, since those merge into runs.
        is_alone = type(low) is int and type(high) is int and not low and not high
        amounts += (None, None) if is_alone else (low, high)
    return amounts


@overload
def pad(
    a: JaggedTensor[Held],
    pads: Pads,
    *,
    mode: PadMode = "constant",
    fill: Number | Dense = 0,
    capacity: Size | None = None,
) -> JaggedTensor[Held]: ...
@overload
def pad(
    a: HostLike,
    pads: Pads,
    *,
    mode: PadMode = "constant",
    fill: Number | Dense = 0,
    capacity: Size | None = None,
) -> Array: ...
@overload
def pad(
    a: Foreign,
    pads: Pads,
    *,
    mode: PadMode = "constant",
    fill: Number | Dense = 0,
    capacity: Size | None = None,
) -> Foreign: ...
@with_shortcut
def pad(
    a: JaggedTensor | Dense,
    pads: Pads,
    *,
    mode: PadMode = "constant",
    fill: Number | Dense = 0,
    capacity: Size | None = None,
) -> Any:
    """Pads each axis by a `(low, high)` pair, and on a jagged axis each row.

    `mode` is "constant", "edge", "reflect", "symmetric" or "wrap". A negative amount crops, and
    what remains is padded. `capacity` is as for `getitem`.
    """
    element, fill_shape = split_fill(fill if mode == "constant" else 0)
    if fill_shape:
        raise ValueError(f"the fill of pad must be a scalar, but its shape is {fill_shape}")
    amounts = _amounts(pads)
    if is_fortran(a) and active_trace.get() is None:
        # After an error, the other way names the axis as the user knows it.
        with contextlib.suppress(ValueError):
            mirrored = [
                n for pair in zip(amounts[-2::-2], amounts[::-2], strict=True) for n in pair
            ]
            return _pad((mode,), a.T, element, capacity, *mirrored).T
    return _pad((mode,), as_array(a, float), element, capacity, *amounts)


@compiled
def _pad_grad(
    trace: Trace, mode: PadMode, upstream: object, like: object, *amounts: _Amount
) -> TracedTensor:
    g = trace_tensor(trace, upstream)
    require_numbers(g.dtype, "upstream")
    rows = None if like is None else trace_jagged(trace, like)
    (low, static_low), (high, static_high) = (_trace_side(trace, amounts[n::2]) for n in (0, 1))
    value = jagged_ops.pad_grad(
        trace, g, low, high, rows, static_low=static_low, static_high=static_high, mode=mode
    )
    return result_like(g, value) if rows is None else result_like(g, value)._laid_out_as(rows)


@overload
def pad_grad(
    upstream: JaggedTensor[Held],
    pads: Pads,
    *,
    mode: PadMode = "constant",
    like: JaggedTensor | None = None,
) -> JaggedTensor[Held]: ...
@overload
def pad_grad(
    upstream: HostLike, pads: Pads, *, mode: PadMode = "constant", like: JaggedTensor | None = None
) -> Array: ...
@overload
def pad_grad(
    upstream: Foreign, pads: Pads, *, mode: PadMode = "constant", like: JaggedTensor | None = None
) -> Foreign: ...
@breaks_graph
def pad_grad(
    upstream: JaggedTensor | Dense,
    pads: Pads,
    *,
    mode: PadMode = "constant",
    like: JaggedTensor | None = None,
) -> Any:
    """The gradient of `pad`. If the input was jagged, `like` is a tensor with its rows."""
    return _pad_grad((mode,), as_array(upstream, float), like, *_amounts(pads))
