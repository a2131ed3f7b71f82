"""A function in IR whose sizes are PyTorch's symbols, and whose only arguments are tensors."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
import sympy
import torch

from ..._core.arrays import to_numpy
from ..._core.conversions import to_operand
from ..._core.elements import INT64, DType, dense_type, element_of
from ..._core.traced import TracedArray
from ..._core.traced_numbers import TracedSize
from ..._core.tracing import Trace
from ..._dialects import arith_ops, ir, tensor_ops
from .._conventions import TorchConventions

# An integer, or an expression of sympy's.
Size: TypeAlias = Any


class UnsupportedError(NotImplementedError):
    """There is no rule for an op, or for that use of it."""


def read_size(size: int | torch.SymInt) -> Size:
    return sympy.sympify(size.node.expr if isinstance(size, torch.SymInt) else size)


def read_shape(tensor: torch.Tensor) -> list[Size]:
    return list(map(read_size, tensor.shape))


def type_of(shape: Sequence[Size], dtype: DType) -> ir.Type:
    return dense_type([int(size) if size.is_number else ir.DYNAMIC for size in shape], dtype)


class Function(Trace):
    sees_arguments = False
    # Whether it is built only to see that it can be, and so may make a size up.
    invents_sizes = False
    # Whether it may be differentiated.
    has_gradients = True

    def __init__(self) -> None:
        super().__init__([])
        self.conventions = TorchConventions("float32", "", False)
        self.place = "", 0
        self._known: dict[Size, Any] = {}

    def locate(self) -> None:
        self.builder.set_location(*self.place)

    def add_argument(self, *_: object, **__: object) -> NoReturn:
        raise UnsupportedError("it needs a number that only the host can give")

    def number(self, number: object, dtype: DType) -> ir.Value:
        """There are no unsigned constants, and a region needs none."""
        signed = np.dtype(f"i{dtype.itemsize}") if dtype.kind == "u" else dtype
        return self.fill(to_operand(number, dtype).view(signed), signed)

    def wrap(self, value: ir.Value, dtype: DType) -> Any:
        return TracedArray(self, value, dtype, self.type_of(value).rank, None, False)

    def add_tensor(self, shape: Sequence[Size], dtype: DType) -> Any:
        array = self.wrap(self.builder.insert_argument(type_of(shape, dtype), False, False), dtype)
        self.learn_sizes(array, shape)
        return array

    def add_constant(self, given: object) -> Any:
        array = to_numpy(given)[0]
        kind = "x".join([*map(str, array.shape), element_of(array.dtype).mlir])
        if array.dtype.kind == "b":
            content = str(array.astype(int).tolist()) if array.size else ""
        else:
            content = f'"0x{np.ascontiguousarray(array).tobytes().hex()}"' if array.size else ""
        value = arith_ops.constant(self, value=f"dense<{content}> : tensor<{kind}>")
        return self.wrap(value, array.dtype)

    def learn_sizes(self, array: Any, shape: Sequence[Size]) -> None:
        for axis, size in enumerate(shape):
            if not size.is_number and size not in self._known:
                self._known[size] = self._measure(array._value, axis)

    def learn_size(self, size: Size, value: TracedSize) -> None:
        self._known.setdefault(size, value)

    def compute(self, size: Size) -> Any:
        """An integer or a traced size."""
        if size.is_number:
            return int(size)
        if size not in self._known:
            self._known[size] = self._compute(type(size).__name__, size)
        return self._known[size]

    def _compute(self, kind: str, size: Size) -> Any:
        parts = list(map(self.compute, size.args))
        if kind in ("Add", "Mul") and all(part.is_integer for part in size.args):
            return sum(parts) if kind == "Add" else math.prod(parts)
        if kind in ("Pow", "PowByNatural") and size.args[1].is_positive:
            return parts[0] ** parts[1]
        if kind in ("FloorDiv", "CleanDiv", "Mod", "PythonMod"):
            return parts[0] // parts[1] if kind.endswith("Div") else parts[0] % parts[1]
        if size.is_symbol and self.invents_sizes:
            return self.add_tensor([size], INT64).shape[0]
        if kind not in ("Max", "Min"):
            raise UnsupportedError(f"the size {size} follows from that of no tensor")
        pick = functools.partial(arith_ops.maxsi if kind == "Max" else arith_ops.minsi, self)
        return TracedSize(self, functools.reduce(pick, [self.size(n, "a size") for n in parts]))

    def emit_sizes(self, shape: Sequence[Size]) -> list[ir.Value]:
        """Those that a type lacks."""
        return [self.size(self.compute(size), "a size") for size in shape if not size.is_number]

    def cast(self, array: Any, shape: Sequence[Size]) -> Any:
        if array._type == (kind := type_of(shape, array.dtype)):
            return array
        return self.wrap(tensor_ops.cast(self, array, result_type=kind), array.dtype)
