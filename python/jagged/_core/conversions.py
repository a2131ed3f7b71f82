"""Numbers as elements of a dtype. A float may be rounded, but nothing else may change."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .elements import INT64, INT64_MAX, Array, DType, element_of, is_narrow_float, is_stand_in
from .times import PYTHON_TIMES, common_zone, to_time, with_zone, zone_of

_INTEGERS = (int, np.integer, np.bool_)


def from_numbers(numbers: Any, dtype: DType | None = None) -> Array:
    """Like `np.array`, which would take some lists of 64-bit integers through a double."""
    array = np.asarray(numbers)
    if isinstance(numbers, int | Sequence) and array.dtype.kind in "fcO" and array.size:
        entries = np.array(numbers, object)
        if dtype is not None and dtype.kind in "biu":
            array = entries
        elif dtype is None and {*map(type, entries.flat)} != {float}:
            array = _keep_integers(array, entries)
    elif isinstance(numbers, Sequence) and array.dtype.kind in "mM":
        _require_times_fit(numbers, array.dtype)
    return array if dtype is None else cast_exactly(array, dtype, "the value")


def _require_times_fit(times: Sequence[Any], dtype: DType) -> None:
    """NumPy gives a list the finest unit in it, in which a distant time wraps."""
    for time in times:
        if isinstance(time, Sequence):
            _require_times_fit(time, dtype)
        elif getattr(time, "dtype", dtype) != dtype:
            cast_exactly(np.asarray(time), dtype, "the value")


def require_exact(numbers: Any, floats: DType) -> None:
    """Raises if a list loses more than rounding where its floats are taken as that dtype."""
    rounded = cast_exactly(from_numbers(numbers), floats, "the value")
    _keep_integers(rounded, np.array(numbers, object))


def join_exactly(arrays: Sequence[Array], dtype: DType | None) -> Array:
    """Like `np.concatenate`, under the rules of `from_numbers`."""
    wanted = None if dtype is None else zone_of(dtype)
    zone = wanted or common_zone(array.dtype for array in arrays)
    if dtype is not None:
        arrays = [cast_exactly(array, dtype, "the value") for array in arrays]
    joined = np.concatenate(arrays)
    if joined.dtype.kind in "fc" and any(array.dtype.kind in "iu" for array in arrays):
        return _keep_integers(joined, np.concatenate(arrays, dtype=object))
    if joined.dtype.kind in "mM":
        _require_times_fit(arrays, joined.dtype)
    return joined.view(with_zone(joined.dtype, zone)) if zone else joined


def _keep_integers(promoted: Array, entries: Array) -> Array:
    """`promoted` is what NumPy has made of `entries`."""
    # An entry may be an array with no axes.
    numbers = [entry.item() if hasattr(entry, "item") else entry for entry in entries.flat]
    integers = [number for number in numbers if isinstance(number, _INTEGERS)]
    if len(integers) == len(numbers):
        least, greatest = min(integers, default=0), max(integers, default=0)
        if least >= -(2**63) and greatest <= (INT64_MAX if least < 0 else 2**64 - 1):
            dtype = INT64 if greatest <= INT64_MAX else np.uint64
            return np.array(integers, dtype).reshape(entries.shape)
        ends = least if least == greatest else f"both {least} and {greatest}"
        raise ValueError(f"no integer dtype holds {ends}")
    for number in integers:
        if promoted.dtype.kind != "O" and promoted.dtype.type(number).item() != number:
            raise ValueError(
                f"the integer {number} stands beside floats, which cannot hold it exactly; "
                "give an array of the dtype that you want"
            )
    return promoted


def cast_exactly(given: Array, dtype: DType, what: str, may_overflow: bool = False) -> Array:
    """Like `astype`, but an integer type must hold each value, and a float type its magnitude."""
    if given.dtype == dtype or not given.size:
        return np.require(given if given.size else np.empty(given.shape), dtype, "C")
    if given.dtype.kind in "SU" or (given.dtype.kind in "cmM" and dtype.kind != given.dtype.kind):
        raise TypeError(f"{what} {given.flat[0]} of dtype {given.dtype} cannot become {dtype.name}")
    try:
        with np.errstate(all="ignore"):
            converted = given.astype(dtype, order="C")
    except (OverflowError, TypeError, ValueError) as error:
        if given.size > 1:
            for entry in given.reshape(-1, 1):
                cast_exactly(entry, dtype, what)
        raise ValueError(f"{what} {given.flat[0]} does not fit {dtype.name}") from error
    is_lost: Any = False
    if dtype.kind in "biu" and given.dtype.kind in "biu":
        is_lost = (converted.astype(given.dtype) != given) | ((converted < 0) != (given < 0))
    elif dtype.name.startswith(("bool", "int", "uint")):
        is_lost = converted.astype(object) != given.astype(object)
    elif dtype.kind in "mM":
        # NaN and NaT, which equal nothing, may become NaT.
        is_lost = (converted.astype(given.dtype) != given) & (given == given)
    elif not may_overflow and not (is_finite := np.isfinite(converted)).all():
        wide = given.astype(np.clongdouble if given.dtype.kind in "fc" else np.complex128)
        is_lost = (np.isfinite(wide) & ~is_finite) | (~np.isnan(wide) & np.isnan(converted))
    if np.any(is_lost):
        raise ValueError(f"{what} {given[is_lost][0]} does not fit {dtype.name}")
    return converted


def to_operand(number: Any, dtype: DType) -> Array:
    """As in NumPy's arithmetic, a float may overflow."""
    try:
        return to_elements(bool(number) if dtype.kind == "b" else number, dtype, True)
    except ValueError:
        raise ValueError(f"the number {number} does not fit {element_of(dtype).name}") from None


def to_elements(
    numbers: Any, dtype: DType, may_overflow: bool = False, what: str = "the fill"
) -> Array:
    """A fill in the data's type."""
    if type(numbers) is int:
        return _integer_to_element(numbers, dtype, may_overflow, what)
    if isinstance(numbers, PYTHON_TIMES):
        numbers = to_time(numbers)
        common_zone([numbers.dtype, dtype])
    is_listed = isinstance(numbers, list | tuple) and dtype.kind in "biu"
    return _convert(
        from_numbers(numbers) if is_listed else np.asarray(numbers), dtype, may_overflow, what
    )


@functools.lru_cache(maxsize=256)
def _integer_to_element(number: int, dtype: DType, may_overflow: bool, what: str) -> Array:
    if not -(2**63) <= number < 2**64:
        if dtype.kind not in "fc" or number.bit_length() > 1023:
            raise ValueError(f"{what} {number} does not fit {element_of(dtype).name}")
        return _convert(np.asarray(float(number)), dtype, may_overflow, what)
    return _convert(np.asarray(number), dtype, may_overflow, what)


def _convert(given: Array, dtype: DType, may_overflow: bool, what: str) -> Array:
    if given.dtype.kind in "OSU" or (given.dtype.kind in "cmM" and dtype.kind != given.dtype.kind):
        raise TypeError(f"{what} of dtype {given.dtype} cannot become {element_of(dtype).name}")
    given = given.astype(given.dtype.newbyteorder("="), copy=False)
    element = element_of(dtype)
    if element_of(given.dtype) == element:
        return np.require(given.view(dtype), requirements=["C", "A"])
    if given.dtype.names == ("bfloat16",):
        given = np.asarray(given.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if is_stand_in(given.dtype):
        raise TypeError(
            f"{what} is a {element_of(given.dtype).name}, which needs data of that dtype"
        )
    if is_narrow_float(dtype):
        bits = [
            _encode_float(dtype, float(number).hex(), may_overflow, what) for number in given.flat
        ]
        return np.array(bits, f"u{element.size}").reshape(given.shape).view(dtype)
    return cast_exactly(given, dtype, what, may_overflow)


@functools.lru_cache(maxsize=256)
def _encode_float(dtype: DType, text: str, may_overflow: bool, what: str) -> int:
    """The number comes as text, in which 0.0 and -0.0 differ."""
    number, element = float.fromhex(text), element_of(dtype)
    bits = _native.encode_float(element.mlir, number)
    # A type with "fn" in its name has no infinity, and gives NaN in its place.
    is_held = (
        may_overflow or math.isnan(number) or (math.isinf(number) and "fn" not in element.name)
    )
    if not is_held and bits == _native.encode_float(element.mlir, math.copysign(math.inf, number)):
        raise ValueError(f"{what} {number} does not fit {element.name}")
    return bits
