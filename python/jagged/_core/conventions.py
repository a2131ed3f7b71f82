"""What an expression means where libraries differ. These are NumPy's ways."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .elements import INT64, DType, element_of, is_stand_in

_HALF = np.dtype(np.float16)
# Of the ops on rows.
WIDEN_INTEGERS = ("sum", "prod", "cumsum")
NEED_FLOATS = (
    "mean",
    "var",
    "average",
    "logsumexp",
    "softmax",
    "layer_norm",
    "rms_norm",
    "sigmoid",
    "silu",
    "gelu",
)


class Operand(NamedTuple):
    """What promotion knows of a tensor or a number."""

    # A dtype, or the class of a Python number, which adapts to the tensors beside it.
    type: Any
    has_axes: bool = True
    # A list or a scalar of NumPy's, whose dtype nobody chose.
    is_plain: bool = False


def _as_halves(types: Sequence[Any]) -> tuple[list[Any], DType]:
    """NumPy cannot promote another library's narrow floats, which behave as its own do.

    Gives the types with float16 in their place, and the dtype that it stands for.
    """
    narrow = {kind for kind in types if isinstance(kind, np.dtype) and is_stand_in(kind)}
    if narrow and (len(narrow) > 1 or any(kind is _HALF for kind in types)):
        raise TypeError("narrow floats of different dtypes must be cast to one")
    own = narrow.pop() if narrow else _HALF
    return [_HALF if kind is own else kind for kind in types], own


class Conventions:
    """`jagged.torch` has a subclass with PyTorch's."""

    # Whose defaults the methods of a traced tensor have.
    library = "NumPy"
    # Whether a dense operand that could line up with rows or with channels is an error.
    refuses_ambiguity = True

    def promote(self, operands: Sequence[Operand]) -> DType:
        halves, narrow = _as_halves([operand.type for operand in operands])
        common = np.result_type(*(t if isinstance(t, np.dtype) else t() for t in halves))
        return narrow if common == _HALF else common

    def resolve(self, ufunc: np.ufunc, operands: Sequence[Operand]) -> list[DType]:
        """The dtype in which `ufunc` takes each operand, and then that of its result."""
        halves, narrow = _as_halves([operand.type for operand in operands])
        return [narrow if t == _HALF else t for t in ufunc.resolve_dtypes((*halves, None))]

    def of_reduction(self, kind: str, dtype: DType) -> DType:
        """The result's dtype for terms of `dtype`."""
        if dtype.kind in "biu" and kind in NEED_FLOATS:
            return np.dtype(np.float64)
        if dtype.kind in "biu" and kind in WIDEN_INTEGERS:
            return np.dtype(np.uint64) if dtype.kind == "u" else INT64
        return dtype

    def of_product(self, operands: Sequence[Operand]) -> DType:
        """The dtype in which matrices are multiplied."""
        return self.promote(operands)

    def of_concat(self, operands: Sequence[Operand]) -> DType:
        """The result's dtype for operands that have several."""
        names = " and ".join(list(dict.fromkeys(element_of(x.type).name for x in operands))[:2])
        raise TypeError(f"the operands must have one dtype, but have {names}")

    def check_index(self, items: Sequence[Any], ndim: int) -> None:
        """Raises for an index that this library would take to mean something else than NumPy."""
