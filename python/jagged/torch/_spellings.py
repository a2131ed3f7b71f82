"""PyTorch's functions and methods on our tensors, with PyTorch's defaults."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

import jagged

from .._core.elements import element_of, kind_of, to_dtype
from .._core.tensor import TracedJagged
from .._core.traced import TracedTensor
from .._ops.spellings import (
    LIBRARIES,
    OWN_METHODS,
    Spellings,
    require_last_jagged,
    rooted,
    summarize,
)
from ._conventions import widen


class Ranked(NamedTuple):
    """What `sort`, `topk`, and `max` and `min` along an axis give."""

    values: Any
    indices: Any


def _is_tensor(value: object) -> bool:
    """To PyTorch, a scalar of NumPy's is a number."""
    return hasattr(value, "ndim") and not isinstance(value, np.generic)


def _is_no_axes(dim: object) -> bool:
    return isinstance(dim, tuple | list) and not dim


def _rounded_once(name: str, formula: Callable[..., Any]) -> Callable[..., Any]:
    """With narrow floats, the steps of a `formula` would overflow long before its result does."""

    @functools.wraps(formula)
    def spelled(input: Any, *args: Any, **kwargs: Any) -> Any:
        if (wide := widen(input.dtype)) == input.dtype:
            return formula(input, *args, **kwargs)
        dtype = input._trace.conventions.of_reduction(name, input.dtype)
        return formula(input._as(wide), *args, **kwargs)._as(dtype)

    return spelled


def _total(kind: str) -> Callable[..., Any]:
    def spelled(
        input: Any,
        dim: object = None,
        keepdim: bool = False,
        *,
        dtype: object = None,
    ) -> Any:
        is_all = _is_no_axes(dim) and kind not in ("any", "all")
        return summarize(kind, input, None if is_all else dim, keepdim, dtype)

    return spelled


def _extreme(kind: str, of_two: np.ufunc) -> Callable[..., Any]:
    def spelled(input: Any, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
        if other is not None or _is_tensor(dim):
            return of_two(input, dim if other is None else other)
        if dim is None:
            return summarize(kind, input)
        # Unlike `amax`, it sends the gradient of a tie to the first item alone.
        positions = summarize(f"arg{kind}", input, dim, keepdim)
        is_first = _positions(input, dim) == summarize(f"arg{kind}", input, dim, True)
        chosen = jagged.where(
            is_first, input, input.dtype.type(0) if input.dtype.kind == "b" else 0
        )
        return Ranked(summarize("sum", chosen, dim, keepdim).astype(input.dtype), positions)

    return spelled


def _positions(x: Any, dim: int) -> Any:
    return jagged.cumsum(jagged.where(True, 1, x == x), exclusive=True, axis=dim)


def _var(
    input: Any,
    dim: object = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: object = None,
) -> Any:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    correction = int(unbiased is not False) if correction is None else correction
    return summarize(
        "var", input, None if _is_no_axes(dim) else dim, keepdim, None, None, correction
    )


def _softmax(function: Callable[..., Any]) -> Callable[..., Any]:
    def spelled(input: Any, dim: Any = None, dtype: object = None, *, _stacklevel: int = 3) -> Any:
        if dim is None:
            raise TypeError(f"{function.__name__} of a jagged or traced tensor needs a dim")
        return function(input if dtype is None else input.astype(dtype), dim)

    return spelled


def _cumsum(input: Any, dim: int, *, dtype: object = None) -> Any:
    if dtype is None:
        return jagged.cumsum(input, axis=dim)
    return jagged.cumsum(input.astype(dtype), axis=dim).astype(dtype)


def _argsort(input: Any, dim: int = -1, descending: bool = False, stable: object = None) -> Any:
    require_last_jagged("sort", input, dim)
    return jagged.argsort(input, descending=descending)


def _sort(input: Any, dim: int = -1, descending: bool = False, stable: object = None) -> Ranked:
    order = _argsort(input, dim, descending)
    return Ranked(jagged.sort(input, descending=descending), order)


def _topk(input: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Ranked:
    require_last_jagged("topk", input, dim)
    if largest:
        return Ranked(*jagged.top_k(input, k))
    if k < 0:
        raise ValueError(f"k must not be negative, but it is {k}")
    order = jagged.argsort(input)[..., :k]
    return Ranked(input[order], order)


def _clamp(input: Any, min: Any = None, max: Any = None) -> Any:
    """An element at a bound shares its gradient with a tensor, and loses it to a number."""
    if min is None and max is None:
        raise TypeError("clamp needs a min or a max")
    if not _is_tensor(min):
        input = clamp_to_numbers(input, min)
        return np.minimum(input, max) if _is_tensor(max) else clamp_to_numbers(input, max=max)
    raised = np.maximum(input, min)
    if not _is_tensor(max):
        return clamp_to_numbers(raised, max=max)
    # Where the bounds are equal nothing is shared, and an element at them keeps it all.
    is_own = (min == max) & (input <= max)
    return jagged.where(is_own, jagged.where(input < min, min, input), np.minimum(raised, max))


def clamp_to_numbers(input: Any, min: Any = None, max: Any = None) -> Any:
    """A NaN stays, and has no gradient."""
    for bound, is_inside in (min, np.greater), (max, np.less):
        if bound is not None:
            kept = jagged.where(is_inside(input, bound), input, bound)
            is_float = kind_of(to_dtype(input.dtype)) == "f"
            input = jagged.where(input != input, math.nan, kept) if is_float else kept
    return input


def _gelu(input: Any, approximate: str = "none") -> Any:
    if approximate == "none":
        return jagged.gelu(input)
    if approximate != "tanh":
        raise ValueError(f"approximate must be 'none' or 'tanh', but it is {approximate!r}")
    x = input._as(widen(input.dtype))
    gate = jagged.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))
    return (x * gate)._as(input.dtype)


def _require_last_axis(input: Any, shape: Any) -> None:
    shape = [shape] if isinstance(shape, int) else list(shape)
    if len(shape) != 1:
        raise TypeError("a norm takes only the last axis; jagged.reshape joins the inner axes")
    if (size := input._type.shape[-1]) >= 0 and size != shape[0]:
        raise ValueError(f"expected a last axis of size {shape[0]}, but it has {size}")


def _layer_norm(
    input: Any,
    normalized_shape: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Any:
    _require_last_axis(input, normalized_shape)
    return jagged.layer_norm(input, weight, bias, eps)


def _rms_norm(input: Any, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Any:
    _require_last_axis(input, normalized_shape)
    default = 2.0 ** (-52 if element_of(input.dtype).size == 8 else -23)
    return jagged.rms_norm(input, weight, default if eps is None else eps)


def _activation(function: Callable[..., Any]) -> Callable[..., Any]:
    def spelled(input: Any, *args: Any, inplace: bool = False, **kwargs: Any) -> Any:
        if inplace:
            raise TypeError("a traced tensor cannot be changed in place; pass inplace=False")
        return function(input, *args, **kwargs)

    return spelled


def _softplus(input: Any, beta: float = 1.0, threshold: float = 20.0) -> Any:
    is_linear = input * beta > threshold
    curve = np.log1p(np.exp(jagged.where(is_linear, 0, input * beta))) / beta
    return jagged.where(is_linear, input, curve)


def elu(x: Any, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    return jagged.where(x > 0, x, np.expm1(jagged.where(x > 0, 0, x) * input_scale) * alpha) * scale


def _sign(input: Any) -> Any:
    """Unlike NumPy's, it is 0.0 for a NaN and for -0.0."""
    return jagged.where(input > 0, 1, jagged.where(input < 0, -1, 0)).astype(input.dtype)


def _unary(ufunc: np.ufunc) -> Callable[[Any], Any]:
    return lambda input: ufunc(input)


def _convert(x: Any, dtype: object) -> Any:
    """A copy. As in an eager call, that of a jagged tensor has the values outside its window."""
    return x.with_values(x.values.astype(dtype)) if isinstance(x, TracedJagged) else x.astype(dtype)


def _to(input: Any, dtype: object, *, non_blocking: bool = False, copy: bool = False) -> Any:
    dtype = dtype.dtype if isinstance(dtype, TracedTensor) else dtype
    if not isinstance(dtype, torch.dtype | np.dtype):
        raise TypeError(
            "this array is traced, so to() takes only a dtype or another traced array; "
            "move tensors outside the jitted function"
        )
    return _convert(input, dtype) if copy or to_dtype(dtype) != input.dtype else input


def _cast(dtype: torch.dtype) -> Callable[[Any], Any]:
    return lambda input: _to(input, dtype)


_TOTALS = ("sum", "mean", "prod", "any", "all", "argmax", "argmin", "logsumexp")
# Each comes before any ufunc of its name.
SPELLINGS: Spellings = {
    **{kind: _total(kind) for kind in _TOTALS},
    **{f.__name__: _activation(f) for f in (jagged.relu, jagged.sigmoid, jagged.silu)},
    **dict.fromkeys(["matmul", "bmm"], lambda input, other: jagged.matmul(input, other)),
    "~matmul": lambda other, input: jagged.matmul(input, other),
    **dict.fromkeys(["clamp", "clip"], _clamp),
    **dict.fromkeys(
        ["cat", "concat"], lambda tensors, dim=0: jagged.concat(list(tensors), axis=dim)
    ),
    "amax": _total("max"),
    "amin": _total("min"),
    "argsort": _argsort,
    "bucketize": lambda input, boundaries: jagged.bucketize(input, boundaries),
    "clamp_max": lambda input, max: _clamp(input, None, max),
    "clamp_min": lambda input, min: _clamp(input, min),
    "cumsum": _cumsum,
    "elu": _activation(elu),
    "gelu": _gelu,
    "layer_norm": _layer_norm,
    "leaky_relu": _activation(
        lambda x, negative_slope=0.01: jagged.where(x > 0, x, x * negative_slope)
    ),
    "linear": lambda input, weight, bias=None: jagged.linear(input, weight, bias),
    "log_softmax": _softmax(jagged.log_softmax),
    "max": _extreme("max", np.maximum),
    "min": _extreme("min", np.minimum),
    "rms_norm": _rms_norm,
    "rsqrt": lambda input: 1 / np.sqrt(input),
    "sign": _sign,
    "softmax": _softmax(jagged.softmax),
    "softplus": _rounded_once("softplus", _softplus),
    "sort": _sort,
    "std": _rounded_once("std", rooted(_var)),
    "topk": _topk,
    "var": _var,
}
# Only methods need these spelled, since the functions are plain ufuncs.
_UFUNCS = ("abs", "exp", "log", "log1p", "sqrt", "square", "tanh")
_CASTS = ("bfloat16", "bool", "double", "float", "half", "int", "long")
_METHODS: Spellings = {
    **{name: _cast(getattr(torch, name)) for name in _CASTS},
    "clone": lambda input: _convert(input, input.dtype),
    # An eager call may or may not copy, so after a write to either the other must raise.
    "contiguous": lambda input: _convert(input, input.dtype)._viewing(input),
    "dim": lambda input: input.ndim,
    "size": lambda input, dim=None: input.shape if dim is None else input.shape[dim],
    "to": _to,
    "type_as": lambda input, other: _to(input, other.dtype),
}
OWN_METHODS["PyTorch"] = _METHODS.keys()
LIBRARIES["PyTorch"] = {
    **_METHODS,
    **SPELLINGS,
    **{name: _unary(getattr(np, name)) for name in _UFUNCS},
    "pow": lambda input, exponent: input**exponent,
    "round": _unary(np.rint),
}
