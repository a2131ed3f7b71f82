"""Python's operators and NumPy's ufuncs, on jagged tensors and on traced arrays."""

import functools
import sys
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

_Tensor = TypeVar("_Tensor")


@functools.cache
def late(name: str) -> Any:
    """A module of ops. Those are written on top of the tensor classes, whose methods call them."""
    return sys.modules[f"jagged.{name}"]


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Any:
    def method(*operands: Any) -> Any:
        if operands[-1] is None or isinstance(operands[-1], str):
            return NotImplemented
        return late("_ops.elementwise").apply(
            ufunc, *(operands[::-1] if is_reflected else operands)
        )

    return method


def _binary(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[[_Tensor, Any], _Tensor]:
    return _operator(ufunc, is_reflected)  # type: ignore[no-any-return]


def _unary(ufunc: np.ufunc) -> Callable[[_Tensor], _Tensor]:
    return _operator(ufunc)  # type: ignore[no-any-return]


class Operators:
    __slots__ = ()

    __add__, __radd__ = _binary(np.add), _binary(np.add, True)
    __sub__, __rsub__ = _binary(np.subtract), _binary(np.subtract, True)
    __mul__, __rmul__ = _binary(np.multiply), _binary(np.multiply, True)
    __truediv__, __rtruediv__ = _binary(np.divide), _binary(np.divide, True)
    __floordiv__, __rfloordiv__ = _binary(np.floor_divide), _binary(np.floor_divide, True)
    __mod__, __rmod__ = _binary(np.remainder), _binary(np.remainder, True)
    __pow__, __rpow__ = _binary(np.power), _binary(np.power, True)
    __and__, __rand__ = _binary(np.bitwise_and), _binary(np.bitwise_and, True)
    __or__, __ror__ = _binary(np.bitwise_or), _binary(np.bitwise_or, True)
    __xor__, __rxor__ = _binary(np.bitwise_xor), _binary(np.bitwise_xor, True)
    __lshift__, __rlshift__ = _binary(np.left_shift), _binary(np.left_shift, True)
    __rshift__, __rrshift__ = _binary(np.right_shift), _binary(np.right_shift, True)
    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __eq__, __ne__ = _binary(np.equal), _binary(np.not_equal)  # type: ignore[assignment]
    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)
    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature:
            return NotImplemented
        return late("_ops.elementwise").apply(ufunc, *operands)

    def astype(self, dtype: Any) -> Self:
        """The values in another dtype. A float that an integer cannot hold saturates."""
        return late("_ops.elementwise").astype(self, dtype)  # type: ignore[no-any-return]

    def __getitem__(self, index: Any) -> Any:
        return late("_ops.indexing").getitem(self, index)
