"""PyTorch's promotion of dtypes, and the indices that it takes otherwise than NumPy."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._core.conventions import NEED_FLOATS, WIDEN_INTEGERS, Conventions, Operand
from .._core.elements import INT64, DType, is_narrow_float, kind_of, to_dtype
from .._core.tensor import TracedJagged
from .._ops.scalar_code import COMPARISONS, REAL_FUNCTIONS
from ._arrays import torch_dtype

_BOOL, _FLOAT32 = np.dtype(bool), np.dtype(np.float32)
_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
_GIVE_FLOATS = ("divide", "reciprocal", *REAL_FUNCTIONS)
_TAKE_BOOLS = (
    *("add", "multiply", "maximum", "minimum", "sign"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "invert"),
)
# On a GPU, autocast runs these in float32. On a CPU it changes only products.
_UPCAST = (
    "exp",
    "expm1",
    "log",
    "log1p",
    "log2",
    "power",
    "square",
    *WIDEN_INTEGERS,
    "logsumexp",
    "softmax",
    "softplus",
    "layer_norm",
)


def _category(dtype: DType) -> int:
    return _CATEGORIES[kind_of(dtype)]


@functools.cache
def _promote_types(dtype: DType, other: DType) -> DType:
    try:
        return to_dtype(torch.promote_types(torch_dtype(dtype), torch_dtype(other)))
    except RuntimeError as error:
        raise TypeError(f"{error}; convert one of them with astype") from None


def _is_below_single(dtype: DType) -> bool:
    return dtype == np.float16 or is_narrow_float(dtype)


def widen(dtype: DType) -> DType:
    """What PyTorch computes in, before it rounds the result to `dtype`."""
    return _FLOAT32 if _is_below_single(dtype) else dtype


class TorchConventions(Conventions):
    """`floats` names the default dtype, and `autocast` any that products take. With `upcasts`, that
    autocast is a GPU's."""

    library = "PyTorch"

    def __init__(self, floats: str, autocast: str, upcasts: bool) -> None:
        self._narrow = to_dtype(getattr(torch, autocast)) if autocast else None
        self._floats, self._upcasts = to_dtype(getattr(torch, floats)), upcasts

    def _dtype_of(self, operand: Operand) -> DType:
        dtype: DType = np.dtype(operand.type)
        if not operand.is_plain and isinstance(operand.type, np.dtype):
            return dtype
        complexes = _promote_types(self._floats, np.dtype(np.complex64))
        return (_BOOL, INT64, self._floats, complexes)[_category(dtype)]

    def promote(self, operands: Sequence[Operand]) -> DType:
        """Tensors with axes come before those with none, and those before numbers. A later one
        has a say only if it is of a higher category, as a float is beside integers."""

        def rank(operand: Operand) -> int:
            is_number = operand.is_plain or not isinstance(operand.type, np.dtype)
            return 2 if is_number else int(not operand.has_axes)

        groups = [[self._dtype_of(x) for x in operands if rank(x) == n] for n in range(3)]
        common, *later = (functools.reduce(_promote_types, group) for group in groups if group)
        for dtype in later:
            if _category(dtype) > _category(common):
                is_complex = dtype.kind == "c" and kind_of(common) == "f"
                common = _promote_types(common, np.dtype(np.complex64)) if is_complex else dtype
        return common

    def _autocast(self, op: str, dtype: DType) -> DType:
        return widen(dtype) if self._upcasts and op in _UPCAST else dtype

    def resolve(self, ufunc: np.ufunc, operands: Sequence[Operand]) -> list[DType]:
        name, count = ufunc.__name__, len(operands)
        if name.startswith("logical_"):
            return [_BOOL] * (count + 1)
        if name in COMPARISONS and all(np.dtype(x.type).kind in "biu" for x in operands):
            return super().resolve(ufunc, operands)
        dtype = self._autocast(name, self.promote(operands))
        if name in COMPARISONS or name in ("isnan", "isinf", "isfinite"):
            return [*[dtype] * count, _BOOL]
        if name in _GIVE_FLOATS and dtype.kind in "biu":
            dtype = self._floats
        elif dtype == _BOOL and name == "square":
            dtype = INT64
        elif dtype == _BOOL and name not in _TAKE_BOOLS:
            raise TypeError(f"as in PyTorch, there is no {name} of bools")
        if name in ("multiply", "divide") and _is_below_single(dtype):
            # PyTorch does not round a number to a narrow float before it scales by it.
            return [*(dtype if x.has_axes else _FLOAT32 for x in operands), dtype]
        return [dtype] * (count + 1)

    def of_reduction(self, kind: str, dtype: DType) -> DType:
        if dtype.kind in "biu" and kind in WIDEN_INTEGERS + NEED_FLOATS:
            return INT64 if kind in WIDEN_INTEGERS else self._floats
        return self._autocast(kind, dtype)

    def of_product(self, operands: Sequence[Operand]) -> DType:
        dtypes = [self._dtype_of(operand) for operand in operands]
        if self._narrow and all(kind_of(own) == "f" and own != np.float64 for own in dtypes):
            return self._narrow
        return self.promote(operands)

    def of_concat(self, operands: Sequence[Operand]) -> DType:
        return self.promote(operands)

    def check_index(self, items: Sequence[Any], ndim: int) -> None:
        if any(hasattr(item, "ndim") and item.dtype == np.uint8 for item in items):
            raise TypeError(
                "an index of uint8 is a mask in PyTorch, and positions in NumPy; "
                "pass its .bool() or its .long()"
            )
        # "a" for an array, "i" for an integer, ":" for an axis of the result, and "." for none.
        letters = [_to_letter(item) for item in items]
        named = sum(_count_axes(item) for item in items)
        text = "".join(letters).replace("*", ":" * (ndim - named) or ".")
        is_parted = any(letter in ":." for letter in text.strip(":."))
        before, _, rest = text.replace("i", "").replace(".", "").partition("a")
        if "a" in text and is_parted and before and ":" not in rest.rstrip(":"):
            raise TypeError(
                "PyTorch and NumPy put the axes of this index's arrays in different places; "
                "index in two steps, with the integers and ... first"
            )


def _to_letter(item: Any) -> str:
    if item is None or isinstance(item, tuple):
        return ":"
    if isinstance(item, str):
        return "*"
    return "a" if hasattr(item, "ndim") and (item.ndim or item.dtype == _BOOL) else "i"


def _count_axes(item: Any) -> int:
    if hasattr(item, "ndim") and (item.dtype == _BOOL or isinstance(item, TracedJagged)):
        return int(item.ndim)
    return int(item is not None and not isinstance(item, str))
