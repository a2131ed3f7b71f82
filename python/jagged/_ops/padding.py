"""Padding and cropping, and their gradient."""

from collections.abc import Sequence
from typing import Any, overload

from .._core.arguments import Numbers
from .._core.conversions import from_numbers
from .._core.elements import INT64_MAX, Array, require_numbers, to_index
from .._core.ir_text import DYNAMIC, array_attribute, segments
from .._core.program import compiled
from .._core.shortcuts import taped_with_shortcut
from .._core.taping import taped
from .._core.tensor import JaggedTensor, trace_jagged, trace_result, trace_tensor
from .._core.tracing import Trace, Traced, active_trace, fill_to_numpy
from .._core.types import Dense, Foreign, Held, HostLike, Number, PadMode, Pads, Size
from .layouts import as_array, depth_of

_MODES = ("constant", "edge", "reflect", "wrap", "symmetric")


def per_axis(sequence: Any, what: str) -> Any:
    if not hasattr(sequence, "__iter__"):
        raise TypeError(f"{what} must have an entry for each axis, but it is {sequence!r}")
    return sequence


def split_fill(fill: Any) -> tuple[Any, tuple[int, ...]]:
    """The fill and its shape. An array goes as numbers, to be converted as they are."""
    if type(fill) is int or isinstance(fill, (float, Traced)):
        return fill, ()
    if isinstance(fill, int):
        return int(fill), ()
    array = from_numbers(fill_to_numpy(fill))
    if (trace := active_trace.get()) is None:
        return Numbers(array), array.shape
    trace.has_captures |= hasattr(fill, "__dlpack__")
    return array, array.shape


def _add_padding(
    trace: Trace, name: str, mode: str, x: Any, amounts: Sequence[Any], *others: list[int]
) -> Any:
    """A pad or its gradient. `amounts` alternate between low and high."""
    sides = amounts[0::2], amounts[1::2]
    low, high = ([trace.size(a, "a pad amount") for a in s if isinstance(a, Traced)] for s in sides)
    static = ([DYNAMIC if isinstance(a, Traced) else a or 0 for a in side] for side in sides)
    groups = [x._value], low, high, *others
    value = trace.add_op(
        name,
        [value for group in groups for value in group],
        static_low=array_attribute("i64", next(static)),
        static_high=array_attribute("i64", next(static)),
        mode=f"{_MODES.index(mode)} : i32",
        **segments(groups),
    )
    return trace_result(trace, value, x.dtype, x._library, False)


@compiled
def _pad(trace: Trace, mode: str, x: Any, fill: Any, capacity: Any, *amounts: Any) -> Any:
    x = trace_tensor(trace, x)
    outer = amounts[: 2 * depth_of(x) + 2]
    # An eager call has seen which axes are left alone, and keeps the offsets if they all are.
    keeps_rows = depth_of(x) and all(n is None or trace.is_within(n, 0, 0) for n in outer)
    if keeps_rows:
        amounts, capacity = (*[None] * len(outer), *amounts[len(outer) :]), None
    fills = [trace.fill(fill, x.dtype)] if mode == "constant" else []
    y = _add_padding(trace, "jagged.pad", mode, x, amounts, fills, trace.capacity(capacity))
    y = y._laid_out_as(x) if keeps_rows else y._taken_from(x)
    y._source = None
    return y


def _amounts(pads: Any, mode: str) -> list[Any]:
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {list(_MODES)}, but it is {mode!r}")
    amounts: list[Any] = []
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
@taped_with_shortcut
def pad(a: Any, pads: Any, *, mode: str = "constant", fill: Any = 0, capacity: Any = None) -> Any:
    """Pads each axis by a `(low, high)` pair, and on a jagged axis each row.

    `mode` is "constant", "edge", "reflect", "symmetric" or "wrap". A negative amount crops, and
    what remains is padded. `capacity` is as for `getitem`.
    """
    fill, fill_shape = split_fill(fill if mode == "constant" else 0)
    if fill_shape:
        raise ValueError(f"the fill of pad must be a scalar, but its shape is {fill_shape}")
    return _pad((mode,), as_array(a, float), fill, capacity, *_amounts(pads, mode))


@compiled
def _pad_grad(trace: Trace, mode: str, upstream: Any, like: Any, *amounts: Any) -> Any:
    upstream = trace_tensor(trace, upstream)
    require_numbers(upstream.dtype, "upstream")
    if like is None:
        return _add_padding(trace, "jagged.pad_grad", mode, upstream, amounts, [])
    like = trace_jagged(trace, like)
    gradient = _add_padding(trace, "jagged.pad_grad", mode, upstream, amounts, [like._value])
    return gradient._laid_out_as(like)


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
@taped
def pad_grad(upstream: Any, pads: Any, *, mode: str = "constant", like: Any = None) -> Any:
    """The gradient of `pad`. If the input was jagged, `like` is a tensor with its rows."""
    return _pad_grad((mode,), as_array(upstream, float), like, *_amounts(pads, mode))
