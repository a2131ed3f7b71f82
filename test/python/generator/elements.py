"""The element types, and how NumPy, DLPack and a literal hold each."""

from typing import NamedTuple

import ml_dtypes
import numpy as np


class Element(NamedTuple):
    dtype: np.dtype
    dlpack_code: int
    # "opaque" elements are only moved.
    kind: str
    default_fill: int = 0


QUANTIZED = "!quant.uniform<u8:f32, 5.000000e-01:128>"
ELEMENTS = {
    name: Element(np.dtype(dtype), *rest)
    for name, dtype, *rest in [
        ("i1", bool, 6, "bool"),
        *((f"i{bits}", f"int{bits}", 0, "int") for bits in (8, 16, 32, 64)),
        *((f"ui{bits}", f"uint{bits}", 1, "int") for bits in (8, 16, 32, 64)),
        ("si16", "int16", 0, "int"),
        ("index", "int64", 0, "int"),
        *((f"f{bits}", f"float{bits}", 2, "float") for bits in (16, 32, 64)),
        ("bf16", ml_dtypes.bfloat16, 4, "float"),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn, 10, "float"),
        ("f8E5M2", ml_dtypes.float8_e5m2, 12, "float"),
        ("complex<f32>", "complex64", 5, "complex"),
        ("complex<f64>", "complex128", 5, "complex"),
        ("i4", "int8", 0, "opaque"),
        ("i24", "int32", 0, "opaque"),
        ("i128", "V16", 0, "opaque"),
        (QUANTIZED, "uint8", 1, "opaque", 128),
    ]
}
# Their storage has more bits than count.
ODD_WIDTHS = {"i4": 4, "i24": 24}
NUMBERS = ("int", "float", "complex")


def random_element(rng, kinds=None):
    names = [*ELEMENTS, *["i64", "i32", "f32"] * 5]
    return rng.choice([name for name in names if not kinds or ELEMENTS[name].kind in kinds])


def position_element(rng, is_signed=True):
    others = ["i16", "index"] if is_signed else ["i16", "index", "ui8", "ui32", "ui64"]
    return rng.choice(["i64", "i32", rng.choice(["i64", *others])])


def default_fill(name):
    element = ELEMENTS[name]
    return np.frombuffer(
        element.default_fill.to_bytes(element.dtype.itemsize, "little"), element.dtype
    )


def significant(array, name):
    """With the bits that do not count made copies of the sign."""
    if name not in ODD_WIDTHS:
        return array
    spare = 8 * array.itemsize - ODD_WIDTHS[name]
    return np.asarray(array << spare >> spare)


def random_elements(case, name, count):
    """Any bits, or else numbers so small that sums of them are exact and ids repeat."""
    dtype, rng, kind = ELEMENTS[name].dtype, case.rng, ELEMENTS[name].kind
    if kind == "bool":
        return rng.random(count) < 0.5
    if kind == "opaque" or case.has_any_bits:
        bits = np.frombuffer(bytearray(rng.bytes(count * dtype.itemsize)), dtype)
        return significant(bits, name)
    if kind == "int":
        return rng.integers(0, 24, count).astype(dtype)
    numbers = rng.integers(-12, 13, count) / 2
    if kind == "complex":
        return (numbers + 1j * rng.integers(-4, 5, count)).astype(dtype)
    if count and rng.random() < 0.1:
        numbers[rng.integers(count)] = rng.choice([np.nan, -0.0])
    return numbers.astype(dtype)
