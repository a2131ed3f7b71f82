"""Python's operators and NumPy's ufuncs, on jagged tensors and on traced arrays."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

_Tensor = TypeVar("_Tensor")
_Function = TypeVar("_Function", bound=Callable[..., object])


class MethodOps:
    """The ops behind the methods of tensors. They make tensors in turn, so this layer only declares
    them, and a later one defines each with `@method_op`."""

    apply: Callable[..., Any]
    update: Callable[[np.ufunc, Any, object], Any]
    array_function: Callable[..., Any]
    equals_text: Callable[[Any, str | bytes], Any]
    matmul: Callable[..., Any]
    method: Callable[..., Any]
    find_method: Callable[[Any, str], Any]
    concat: Callable[..., Any]
    astype: Callable[[_Tensor, object], _Tensor]
    detach: Callable[[_Tensor], _Tensor]
    getitem: Callable[[object, object], Any]
    lengths: Callable[[object], Any]
    max_length: Callable[[object], int]
    with_values: Callable[[object, object], Any]
    compact: Callable[[_Tensor], _Tensor]
    trim: Callable[[_Tensor], _Tensor]
    assume: Callable[[_Tensor, int, int | None, bool, int | None, int | None], _Tensor]
    export_schema: Callable[[object], object]
    export_array: Callable[[object], object]
    to_arrow: Callable[[object], object]


def method_op(function: _Function) -> _Function:
    setattr(MethodOps, function.__name__, function)
    return function


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Any:
    def method(*operands: object) -> object:
        if ufunc in (np.equal, np.not_equal) and isinstance(text := operands[-1], str | bytes):
            same = MethodOps.equals_text(operands[0], text)
            return same if ufunc is np.equal or same is NotImplemented else ~same
        if operands[-1] is None or isinstance(operands[-1], str):
            return NotImplemented
        return MethodOps.apply(ufunc, *(operands[::-1] if is_reflected else operands))

    return method


def _binary(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[[_Tensor, object], _Tensor]:
    return _operator(ufunc, is_reflected)  # type: ignore[no-any-return]


def _unary(ufunc: np.ufunc) -> Callable[[_Tensor], _Tensor]:
    return _operator(ufunc)  # type: ignore[no-any-return]


def _spelled(name: str) -> Callable[..., Any]:
    def method(self: "Operators", *args: object, **kwargs: object) -> Any:
        return self._call_method(name, (self, *args), kwargs)

    return method


class Operators:
    __slots__ = ()

    # These have the arguments and the defaults of NumPy's or, in `jagged.torch`, of PyTorch's.
    sum, mean, prod, var, std = map(_spelled, ("sum", "mean", "prod", "var", "std"))
    max, min, amax, amin = map(_spelled, ("max", "min", "amax", "amin"))
    any, all, argmax, argmin = map(_spelled, ("any", "all", "argmax", "argmin"))
    cumsum, sort, argsort, topk = map(_spelled, ("cumsum", "sort", "argsort", "topk"))
    softmax, log_softmax, logsumexp = map(_spelled, ("softmax", "log_softmax", "logsumexp"))
    clip, clamp, relu, sigmoid = map(_spelled, ("clip", "clamp", "relu", "sigmoid"))
    abs, exp, log, log1p, tanh = map(_spelled, ("abs", "exp", "log", "log1p", "tanh"))
    pow, round, rsqrt, sqrt, square = map(_spelled, ("pow", "round", "rsqrt", "sqrt", "square"))

    def _call_method(self, name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        return MethodOps.method(name, args, kwargs)

    def __array_function__(
        self, function: object, _: object, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> Any:
        return MethodOps.array_function(function, args, kwargs)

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

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: object, **options: object
    ) -> Any:
        if method in ("reduce", "accumulate"):
            own = "reduce" if method == "reduce" else "cumsum"
            raise TypeError(
                f"a ufunc's {method} takes no jagged or traced tensor; see jagged.{own}"
            )
        if "out" in options:
            raise TypeError(
                "a result of jagged or traced tensors cannot be written into an array of NumPy's; "
                "write a = a + b for a += b"
            )
        if ufunc is np.matmul and not options:
            return MethodOps.matmul(*operands)
        if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature:
            return NotImplemented
        return MethodOps.apply(ufunc, *operands)

    def __matmul__(self, other: object) -> Any:
        return self._call_method("matmul", (self, other), {})

    def astype(self, dtype: object) -> Self:
        """The values in another dtype. A float that an integer cannot hold saturates."""
        return MethodOps.astype(self, dtype)

    def __getitem__(self, index: Any) -> Any:
        return MethodOps.getitem(self, index)
