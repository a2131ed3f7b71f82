"""Which of NumPy's ufuncs each of PyTorch's elementwise functions and methods is."""

import operator
from collections.abc import Callable

import numpy as np
import torch
from torch._dynamo.variables.builtin import BUILTIN_TO_TENSOR_RFN_MAP

from ._spellings import SPELLINGS

# With no entry here, TorchDynamo reads `x @ w` as `w @ x` if `x` is no tensor.
BUILTIN_TO_TENSOR_RFN_MAP.setdefault(operator.matmul, torch.Tensor.__rmatmul__)

_RENAMED = {
    "and": "bitwise_and",
    **{name: f"arc{name[1:]}" for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh")},
    "atan2": "arctan2",
    "div": "divide",
    "eq": "equal",
    "floordiv": "floor_divide",
    "ge": "greater_equal",
    "gt": "greater",
    "le": "less_equal",
    "lshift": "left_shift",
    "lt": "less",
    "mul": "multiply",
    "ne": "not_equal",
    "neg": "negative",
    "or": "bitwise_or",
    "pow": "power",
    "round": "rint",
    "rshift": "right_shift",
    "sub": "subtract",
    "truediv": "divide",
    "xor": "bitwise_xor",
}


# They treat each element alone, so PyTorch can run them on the values.
_ON_VALUES = ("dropout", "erf", "nan_to_num")
_INSTEAD = {
    "gather": "x[positions]",
    "masked_fill": "torch.where(mask, fill, x)",
    "reshape": "jagged.torch.reshape(x, inner_shape)",
    "scaled_dot_product_attention": "jagged.torch.attention(q, k, v)",
    "unique": "jagged.torch.unique(x)",
    "unsqueeze": "x[..., None]",
    "var_mean": "x.var(dim) and x.mean(dim)",
}


def advise(name: str) -> str:
    """What to write in place of a function that we lack."""
    if name in _INSTEAD:
        return f"use {_INSTEAD[name]}"
    return (
        "outside a jitted function, x.with_values(f(x.values)) serves if f takes each item alone, "
        "and to_dense(x) is a tensor"
    )


def _translate(function: Callable[..., object]) -> str:
    """A ufunc's name, after a "~" if the operands are swapped; "getitem"; "where"; "~where" if the
    condition is second; "on values"; a name in `SPELLINGS` after a "="; or nothing."""
    own: str = function.__name__
    if function is torch.Tensor.where:
        return "~where"
    if own in _ON_VALUES:
        return "on values"
    if own == "equal":
        # Unlike NumPy's, it gives one boolean.
        return ""
    if own in SPELLINGS:
        return "=" + own
    may_be_reflected = own.startswith("__r") or own == "rsub"
    own = own[2:-2] if own.startswith("__") else own
    for mark, name in [("", own), *[("~", own[1:])] * may_be_reflected]:
        if isinstance(ufunc := getattr(np, _RENAMED.get(name, name), None), np.ufunc):
            if ufunc is np.matmul:
                return f"={mark}matmul"
            return "" if ufunc.signature or ufunc.nout > 1 else mark + ufunc.__name__
    return own if own in ("getitem", "where") else ""


translate = torch.compiler.assume_constant_result(_translate)
