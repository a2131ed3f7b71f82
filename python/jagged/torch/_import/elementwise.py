"""ATen's ops that compute each element alone. PyTorch's decompositions give the others."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import jagged

from ..._core.elements import element_of
from ..._core.traced import TracedArray
from ..._dialects import ir, jagged_ops, math_ops
from ..._ops.scalar_code import REAL_FUNCTIONS
from .._conventions import widen
from .._spellings import SPELLINGS, clamp_to_numbers, elu


def _erf(x: Any) -> Any:
    body = ir.Body([ir.Type(element_of(x.dtype).mlir)])
    jagged_ops.yield_(body, [math_ops.erf(body, 0)])
    return x._trace.wrap(jagged_ops.map(x._trace, [x], body=body), x.dtype)


def _scale(x: Any, alpha: Any) -> Any:
    if isinstance(alpha, int | float) and alpha == 1:
        return x
    return (x._as(widen(x.dtype)) if isinstance(x, TracedArray) else x) * alpha


def _divide(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return x / y
    if rounding_mode == "floor":
        return x // y
    return x // y + ((x % y != 0) & (x / y < 0)) if x.dtype.kind in "iu" else np.trunc(x / y)


def _power(x: Any, exponent: Any) -> Any:
    is_small = isinstance(exponent, int | float) and exponent in (2, 3)
    return math.prod([x] * (int(exponent) - 1), start=x) if is_small else x**exponent


_UFUNCS = (
    *("abs", "ceil", "floor", "trunc", "maximum", "minimum", "remainder", "floor_divide"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"),
)
_SPELLED = (
    *("clamp", "clamp_min", "clamp_max", "gelu", "relu", "sigmoid", "silu", "leaky_relu"),
    *("softplus", "rsqrt", "sign"),
)
# Their tensors are first given the dtype of the result.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name.replace("arc", "a"): getattr(np, name) for name in (*REAL_FUNCTIONS, *_UFUNCS)},
    **{name: SPELLINGS[name] for name in _SPELLED},
    "add": lambda x, y, alpha=1: x + _scale(y, alpha),
    "div": _divide,
    "elu": elu,
    "erf": _erf,
    "mul": np.multiply,
    "neg": np.negative,
    "pow": _power,
    "reciprocal": lambda x: 1 / x,
    "round": np.rint,
    "rsub": lambda x, y, alpha=1: y - _scale(x, alpha),
    "sub": lambda x, y, alpha=1: x - _scale(y, alpha),
}
# For bounds that are numbers to PyTorch, though a dynamic one is an array here.
CLAMPS: dict[str, Callable[..., Any]] = {
    "aten::clamp": clamp_to_numbers,
    "aten::clamp_min": clamp_to_numbers,
    "aten::clamp_max": lambda x, bound: clamp_to_numbers(x, max=bound),
}
# Theirs are given the dtype that they have in common.
PREDICATES: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("isnan", "isinf")},
    **{f"logical_{name}": getattr(np, f"logical_{name}") for name in ("and", "or", "xor", "not")},
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "gt": np.greater},
    **{"le": np.less_equal, "ge": np.greater_equal},
}
# As `ARITHMETIC`, but for their masks.
CHOICES: dict[str, Callable[..., Any]] = {
    "masked_fill": lambda x, mask, value: jagged.where(mask, value, x),
    "where": jagged.where,
}
