"""Reads the arguments of an op as PyTorch's users mean them. TorchDynamo traces this file."""

import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsIndex

import numpy as np
import torch
from torch import Tensor

import jagged

from .._core.conversions import require_exact
from .._core.types import SupportsDLPack
from ._forms import Literal, Slice
from ._keyed import KeyedJaggedTensor
from ._lists import find_large, from_list, list_entries
from ._plain import from_plain
from ._tensor import JaggedTensor
from ._views import is_certain

# It takes an argument, and then all arguments of the call.
Reader = Callable[[Any, Sequence[object]], object]

_OWN = (Tensor, JaggedTensor, KeyedJaggedTensor)


_require_exact = torch.compiler.assume_constant_result(
    lambda numbers: require_exact([*numbers, 0.5], np.dtype(np.float32))
)


def _tensors_in(given: Sequence[object]) -> list[Tensor]:
    own = [x for x in given if isinstance(x, _OWN)]
    return [x if isinstance(x, Tensor) else x.values for x in own]


def _refuse_gradients(numbers: Sequence[object]) -> None:
    for entry in list_entries(numbers):
        if getattr(entry, "requires_grad", False) and torch.is_grad_enabled():
            raise TypeError("a list would lose the gradients of its tensors; pass torch.stack(...)")


def as_tensor(value: object, beside: Sequence[object], empty: torch.dtype = torch.int64) -> Any:
    """A list becomes a tensor, so that its entries are no arguments of their own."""
    if isinstance(value, _OWN):
        return value
    if isinstance(value, (jagged.JaggedTensor, jagged.KeyedJaggedTensor, np.ndarray)):
        return from_plain(value)
    if not isinstance(value, (list, tuple, range)):
        return value
    others = _tensors_in(beside)
    tensor = torch.tensor(value, device=others[0].device if others else None)
    dtype = tensor.dtype
    if dtype.is_floating_point or dtype.is_complex:
        _refuse_gradients(value)
    if dtype == torch.float32 and tensor.numel():
        if not torch.compiler.is_compiling():
            require_exact(value, np.dtype(np.float32))
        elif large := find_large(list_entries(value)):
            # The others stay symbolic.
            _require_exact(tuple(large))
    return tensor if tensor.numel() else tensor.to(empty)


def as_operand(value: object, beside: Sequence[object]) -> object:
    """Like a number, a list of floats takes the dtype of the floats beside it."""
    if isinstance(value, (list, tuple)):
        floats = [x for x in _tensors_in(beside) if x.dtype.is_floating_point]
        if floats and torch.tensor(value).dtype.is_floating_point:
            _refuse_gradients(value)
            return torch.tensor(value, dtype=floats[0].dtype, device=floats[0].device)
    return as_tensor(value, beside)


def _is_nested(item: object) -> bool:
    first = item[0] if isinstance(item, (list, tuple)) and item else None
    return isinstance(first, (list, tuple, range)) or getattr(first, "ndim", 0) > 0


def _read_levels(lists: Any, beside: Sequence[object]) -> object:
    if _is_nested(lists):
        return [as_tensor(level, beside) for level in lists]
    return as_tensor(lists, beside)


def _read_operands(xs: object, _: Sequence[object]) -> object:
    return [as_operand(x, xs) for x in xs] if isinstance(xs, (list, tuple)) else xs


def _read_size(size: object, _: Sequence[object]) -> object:
    """It may be a tensor, such as `lengths.max()`."""
    return size.item() if isinstance(size, Tensor) else size


def _read_fill(fill: object, _: Sequence[object]) -> object:
    """Numbers in a list or of NumPy's are converted to the dtype of the data, as others are."""
    fill = fill.tolist() if isinstance(fill, (np.ndarray, np.generic)) else fill
    return Literal(fill) if isinstance(fill, (list, tuple)) else fill


def _read_pads(pads: object, _: Sequence[object]) -> object:
    pads = pads.tolist() if hasattr(pads, "tolist") else pads
    if not isinstance(pads, (list, tuple)):
        return Literal(pads)
    # A number is no pair, and the message should show it.
    return [Literal(pair) if isinstance(pair, int) else pair for pair in pads]


def read_index(index: object, beside: Sequence[object]) -> tuple[object, ...]:
    if type(index) is Tensor:
        return (index,)

    def convert(item: object) -> object:
        if isinstance(item, (slice, Slice)):
            start, stop = convert(item.start), convert(item.stop)
            step = None if is_certain(item.step, 1) else convert(item.step)
            has_tensor = isinstance(start, Tensor) or isinstance(stop, Tensor)
            return (Slice if has_tensor else slice)(start, stop, step)
        if isinstance(item, list) and _is_nested(item):
            for x in beside:
                if isinstance(x, (jagged.JaggedTensor, jagged.KeyedJaggedTensor)):
                    return from_list(item).to(from_plain(x).values.device)
        return int(item) if isinstance(item, np.integer) else as_tensor(item, beside)

    return tuple([convert(item) for item in (index if isinstance(index, tuple) else (index,))])


# The parameters whose lists are no plain tensors. A name means the same in every op.
_BY_NAME: dict[str, Reader] = {
    "fill": _read_fill,
    "index": read_index,
    "lengths": _read_levels,
    "offsets": _read_levels,
    "pads": _read_pads,
    "row_ids": _read_levels,
    "values": lambda values, beside: as_tensor(values, beside, torch.float32),
    "xs": _read_operands,
}


def _classes_in(annotation: object) -> Iterator[object]:
    """Those that a union or a container is made of."""
    if typing.get_origin(annotation) is not typing.Literal:
        for part in typing.get_args(annotation):
            yield from _classes_in(part)
        if not typing.get_args(annotation):
            yield annotation


def choose_reader(op: Callable[..., object], name: str, is_first: bool) -> Reader:
    """By its annotations, a parameter is part of the code, a size, or else an operand."""
    if name in _BY_NAME:
        return _BY_NAME[name]
    forms = [form.__annotations__ for form in typing.get_overloads(op) or [op]]
    annotations = [form[name] for form in forms if name in form] or [Any]
    classes = {kind for annotation in annotations for kind in _classes_in(annotation)}
    if int in classes and classes <= {int, bool, type(None), ...}:
        return lambda value, _: Literal(value)
    if SupportsIndex in classes and SupportsDLPack not in classes:
        return _read_size
    # The first is the data, to which the others adapt.
    return as_tensor if is_first else as_operand
