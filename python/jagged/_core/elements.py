"""Element types, and their names in NumPy, MLIR and DLPack."""

import functools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._dialects import ir

Array = NDArray[Any]
DType = np.dtype[Any]

INT64 = np.dtype(np.int64)
INT64_MAX = 2**63 - 1


class Element(NamedTuple):
    name: str
    mlir: str
    dlpack_code: int
    size: int


_INT, _UINT, _FLOAT, _BFLOAT, _COMPLEX, _BOOL = 0, 1, 2, 4, 5, 6
# In the order of their DLPack codes, which start at 7.
_FLOAT8 = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
_NUMPY_TYPES = [
    Element("bool", "i1", _BOOL, 1),
    *(Element(f"int{8 * size}", f"i{8 * size}", _INT, size) for size in (1, 2, 4, 8)),
    *(Element(f"uint{8 * size}", f"ui{8 * size}", _UINT, size) for size in (1, 2, 4, 8)),
    *(Element(f"float{8 * size}", f"f{8 * size}", _FLOAT, size) for size in (2, 4, 8)),
    *(Element(f"complex{8 * size}", f"complex<f{4 * size}>", _COMPLEX, size) for size in (8, 16)),
]
_NARROW_FLOATS = [
    Element("bfloat16", "bf16", _BFLOAT, 2),
    *(Element(f"float8_{kind}", f"f8{kind.upper()}", 7 + at, 1) for at, kind in enumerate(_FLOAT8)),
]
_BY_NAME = {element.name: element for element in _NUMPY_TYPES + _NARROW_FLOATS}
# Other libraries' narrow floats get these dtypes, so that ml_dtypes need not be installed.
_STAND_INS = {np.dtype([(e.name, f"u{e.size}")]): e for e in _NARROW_FLOATS}
_BY_DLPACK = {(e.dlpack_code, 8 * e.size, 1): np.dtype(e.name) for e in _NUMPY_TYPES} | {
    (e.dlpack_code, 8 * e.size, 1): dtype for dtype, e in _STAND_INS.items()
}
_BY_MLIR = {e.mlir: _BY_DLPACK[e.dlpack_code, 8 * e.size, 1] for e in _BY_NAME.values()}


@functools.cache
def element_of(dtype: DType) -> Element:
    if not dtype.isnative:
        raise TypeError(f"dtype {dtype} is not in this machine's byte order; convert it by astype")
    if known := _BY_NAME.get(dtype.name) or _STAND_INS.get(dtype):
        return known
    # Times, long doubles and the other types of ml_dtypes are held as their bits.
    is_number = dtype.kind in "fcmM" or dtype.isbuiltin == 2
    if is_number and dtype.itemsize in (1, 2, 4, 8, 16):
        return Element(dtype.name, f"ui{8 * dtype.itemsize}", _UINT, dtype.itemsize)
    raise TypeError(f"expected numbers of at most 16 bytes, but the dtype is {dtype}")


def is_known(mlir: str) -> bool:
    return mlir == ir.INDEX.element or mlir in _BY_MLIR


def dtype_named(mlir: str) -> DType:
    """The dtype for an element type of the IR. An index is an int64."""
    return INT64 if mlir == ir.INDEX.element else _BY_MLIR[mlir]


@functools.cache
def dtype_from_dlpack(code: int, bits: int, lanes: int) -> DType:
    if (code, bits, lanes) not in _BY_DLPACK:
        raise TypeError(f"DLPack type {code} with {bits} bits and {lanes} lanes is not supported")
    return _BY_DLPACK[code, bits, lanes]


def require_integers(dtype: DType, what: str) -> None:
    if dtype.kind not in "iu":
        raise TypeError(f"{what} must be integers, but the dtype is {element_of(dtype).name}")


def is_stand_in(dtype: DType) -> bool:
    return dtype in _STAND_INS


def is_narrow_float(dtype: DType) -> bool:
    """Whether it is bfloat16 or a float of 8 bits, with which NumPy itself cannot compute."""
    return element_of(dtype) in _NARROW_FLOATS


def kind_of(dtype: DType) -> str:
    """NumPy's letter for the kind of a dtype that can be computed with."""
    element = element_of(dtype)
    if element not in _NUMPY_TYPES and element not in _NARROW_FLOATS:
        if dtype.kind in "mM":
            raise TypeError(f"this op takes no times; convert the {element.name} by astype")
        raise TypeError(f"elements of dtype {element.name} can be moved, but not computed with")
    return "f" if element in _NARROW_FLOATS else dtype.kind


def require_numbers(dtype: DType, what: str) -> None:
    if kind_of(dtype) == "b":
        raise TypeError(f"{what} must be numbers, but the dtype is bool")


def to_dtype(given: Any) -> DType:
    """A dtype of NumPy's or of PyTorch's, or its name."""
    name = given if isinstance(given, str) else str(given).removeprefix("torch.")
    is_named = isinstance(given, str) or name != str(given)
    stand_ins = {element.name: dtype for dtype, element in _STAND_INS.items()}
    if is_named and name in stand_ins and (name != given or name not in np.sctypeDict):
        return stand_ins[name]
    return np.dtype(name if is_named else given)


def dense_type(shape: Iterable[int], dtype: DType) -> ir.Type:
    return ir.Type(element_of(dtype).mlir, tuple(shape))


def to_literal(scalar: Array) -> ir.Attribute | None:
    """The attribute with the same bits, if `arith` has constants of that type."""
    element = element_of(scalar.dtype)
    if element.dlpack_code in (_UINT, _COMPLEX):
        return None
    if element.dlpack_code in (_INT, _BOOL):
        return ir.integer(int(scalar), element.mlir)
    return ir.bits(scalar.tobytes(), element.mlir)


def to_index(number: Any, what: str = "a size") -> int:
    try:
        index = operator.index(number)
    except TypeError:
        raise TypeError(f"{what} must be an integer, but it is {number!r}") from None
    if not -INT64_MAX <= index <= INT64_MAX:
        raise ValueError(f"{what} must fit in 64 bits with either sign, but it is {index}")
    return index
