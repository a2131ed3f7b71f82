"""The formats of Arrow's C data interface that a jagged tensor has a counterpart for."""

from typing import NamedTuple

import numpy as np

from .. import _native
from .._core.elements import DType, element_of
from .._core.nesting import MOST_AXES

LISTS: dict[str, DType] = {"+l": np.dtype(np.int32), "+L": np.dtype(np.int64)}
FIXED_SIZE_LIST, NULL, BOOLEAN, DAYS = "+w:", "n", "b", "tdD"

_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
_ITEMS: dict[str, DType] = {
    # Lists that are all empty have items of the null type.
    NULL: np.dtype(np.float64),
    "tdm": np.dtype("M8[ms]"),
    # Of two formats for one dtype, the later is written.
    BOOLEAN: np.dtype(bool),
    DAYS: np.dtype("M8[D]"),
    **dict(zip("cCsSiIlLefg", map(np.dtype, _NUMBERS), strict=True)),
    **{f"ts{letter}:": np.dtype(f"M8[{unit}]") for letter, unit in _UNITS.items()},
    **{f"tD{letter}": np.dtype(f"m8[{unit}]") for letter, unit in _UNITS.items()},
}
_FORMATS = {dtype: code for code, dtype in _ITEMS.items()}

# By how their formats start.
_REFUSED = {
    ("u", "U", "vu"): "strings; hash or encode them as integers",
    ("z", "Z", "vz", "w:"): "binary strings; hash or encode them as integers",
    ("+s",): "structs, or a table's columns; take one field or column",
    ("+m",): "maps; take their keys or their values",
    ("+u",): "unions",
    ("+v",): "list views; make them plain lists",
    ("+r",): "run-end encoded values; decode them",
    ("d:",): "decimals; cast them to floats or integers",
    ("ts",): "timestamps with a time zone, which NumPy would lose; cast it away",
    ("tt", "ti"): "times of day or intervals; cast them to integers",
}


class ListType(NamedTuple):
    # Of each jagged axis: the dtype of its offsets, or the size of a fixed-size list.
    levels: list[DType | int]
    inner_shape: list[int]
    item_format: str

    @property
    def dtype(self) -> DType:
        return _ITEMS[self.item_format]


def read_type(schema: object) -> ListType:
    levels: list[DType | int] = []
    for code, extension, has_dictionary in _native.read_arrow_schema(schema):
        if extension is not None:
            reason = f"the extension type {extension!r}; take its storage"
        elif has_dictionary:
            reason = "dictionary-encoded values; decode them, or take their indices"
        elif code in LISTS or code.startswith(FIXED_SIZE_LIST):
            levels.append(LISTS[code] if code in LISTS else int(code[len(FIXED_SIZE_LIST) :]))
            if len(levels) == MOST_AXES:
                raise ValueError(f"expected Arrow lists that are nested under {MOST_AXES} deep")
            continue
        elif code not in _ITEMS:
            reasons = (text for starts, text in _REFUSED.items() if code.startswith(starts))
            reason = next(reasons, f"the format {code!r}")
        elif not levels:
            reason = f"plain {'nulls' if code == NULL else _ITEMS[code]}"
        else:
            inner: list[int] = []
            while levels[1:] and isinstance(levels[-1], int):
                inner.insert(0, levels[-1])
                levels.pop()
            return ListType(levels, inner, code)
        raise TypeError(f"expected Arrow lists of numbers, but axis {len(levels)} has {reason}")
    raise ValueError("an Arrow list type must have one child")


def format_of(dtype: DType) -> str:
    if dtype not in _FORMATS:
        raise TypeError(f"Arrow has no type for {element_of(dtype).name}; convert it by astype")
    return _FORMATS[dtype]
