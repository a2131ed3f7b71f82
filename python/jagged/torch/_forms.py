"""Takes arguments apart into tensors and numbers, and puts results together.

A form is all that remains of a value without those, as nested tuples. TorchDynamo traces this file.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_scalar, statically_known_true

import jagged

from .._core.lookup import Lookup, has_array
from ._arrays import Integer, share
from ._keyed import KeyedJaggedTensor
from ._plain import from_plain
from ._tables import TensorTable
from ._tensor import JaggedTensor

Form = tuple[Any, ...]


class Literal:
    """An argument that is part of the code."""

    def __init__(self, value: object) -> None:
        self.value = value


class Slice:
    """A slice whose bounds are tensors, which TorchDynamo would take for numbers."""

    def __init__(self, start: object, stop: object, step: object) -> None:
        self.start, self.stop, self.step = start, stop, step


def _describe(value: object) -> Form:
    """A literal, in a way that tells 0, 0.0, -0.0 and False apart."""
    if isinstance(value, (tuple, list)):
        return "sequence", type(value), tuple(_describe(item) for item in value)
    if isinstance(value, (int, float, torch.SymInt, torch.SymFloat)) and type(value) is not bool:
        value = guard_scalar(value)
    return "literal", value, repr(value) if isinstance(value, (int, float, complex)) else ""


def _is_untyped(tensor: Tensor) -> bool:
    """Whether it may be a batch with no ids, to which PyTorch has given its default dtype."""
    is_empty = tensor.numel() == 0
    return is_empty is not False and tensor.is_floating_point() and statically_known_true(is_empty)


class Leaves:
    """The inputs of an op. A table stands for its tensor until the device is known."""

    has_tables = False

    def __init__(self) -> None:
        self.tensors: list[Tensor | Lookup] = []
        self.integers: list[Integer] = []
        self.reals: list[float] = []

    def take_call(self, args: tuple[object, ...], kwargs: dict[str, object]) -> Form:
        given = "sequence", tuple, tuple(map(self.take, args))
        named = self.take(kwargs) if kwargs else ("dict", (), ())
        return "sequence", tuple, (given, named)

    def take(self, value: Any) -> Form:
        # A failed test for one of PyTorch's classes is slow.
        if not isinstance(value, tuple) and isinstance(value, Tensor):
            if value.is_nested:
                raise TypeError("a nested tensor must come in by jagged.torch.from_nested")
            self.tensors.append(value)
            return "tensor", value.dtype, value.ndim, _is_untyped(value)
        if isinstance(value, (tuple, list)):
            kind = tuple if type(value) is torch.Size else type(value)
            return "sequence", kind, tuple(map(self.take, value))
        if isinstance(value, dict):
            return "dict", tuple(value), tuple(map(self.take, value.values()))
        if isinstance(value, JaggedTensor):
            values, offsets = value.values, value.nested_offsets
            self.tensors += [values, *offsets]
            rows = value._levels, offsets[0].dtype, value._is_weighted
            return "jagged", values.dtype, values.ndim, _is_untyped(values), *rows
        if value is None or value is ... or isinstance(value, (str, bool)):
            return "literal", value, ""
        if isinstance(value, (int, torch.SymInt)):
            if not torch.compiler.is_compiling() and type(value) is int and value.bit_length() > 63:
                return _describe(value)
            self.integers.append(value)
            return ("integer",)
        if isinstance(value, (slice, Slice)):
            return "slice", None, tuple(map(self.take, (value.start, value.stop, value.step)))
        return self._take_other(value)

    def _take_other(self, value: object) -> Form:
        if isinstance(value, Lookup):
            if has_array(value._kind):
                self.has_tables = True
                self.tensors.append(value._array if type(value) is TensorTable else value)
            return "table", value._kind
        if isinstance(value, np.generic):
            return self.take(value.item())
        if isinstance(value, (float, torch.SymFloat)):
            self.reals.append(value)
            return ("real",)
        if isinstance(value, jagged.KeyedJaggedTensor):
            return "keyed", value._keys, tuple([self.take(part) for part in value._parts])
        if isinstance(value, jagged.QuantizedRows):
            return "quantized", value.bits, (self.take(value.data),)
        if isinstance(value, (Literal, complex, torch.dtype, np.dtype, type)):
            return _describe(value.value if isinstance(value, Literal) else value)
        if isinstance(value, jagged.JaggedTensor):
            return self.take(from_plain(value))
        return self.take(share(value))


def assemble(form: Form, leaf: Callable[[Form], object]) -> Any:
    """The value of `form`, in which `leaf(form)` gives each tensor, number and table."""
    if form[0] == "literal":
        return form[1]
    if form[0] not in ("sequence", "dict", "slice", "keyed", "quantized"):
        return leaf(form)
    kind, static, forms = form
    parts = [assemble(part, leaf) for part in forms]
    if kind == "sequence":
        return static(parts) if static in (tuple, list) else static(*parts)
    if kind == "dict":
        return dict(zip(static, parts, strict=True))
    if kind == "slice":
        return slice(*parts)
    if kind == "quantized":
        return jagged.QuantizedRows(parts[0], static)
    return KeyedJaggedTensor._put_together(static, tuple(parts))


def literals_of(form: Form) -> Iterator[object]:
    if form[0] == "literal":
        yield form[1]
    elif form[0] in ("sequence", "dict"):
        for part in form[2]:
            yield from literals_of(part)


def leaves_of(value: object) -> Iterator[object]:
    """The values within the result of a traced call."""
    if isinstance(value, jagged.KeyedJaggedTensor | jagged.QuantizedRows):
        value = value._take_apart()[1]
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(item)
    else:
        yield value
