"""The types of Arrow's C data interface that jagged tensors have a counterpart for."""

import json
import math
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.elements import INT64, DType, element_of
from .._core.nesting import MOST_AXES
from .._core.times import with_zone, zone_of

BYTE, INT32 = np.dtype(np.uint8), np.dtype(np.int32)
LISTS: dict[str, DType] = {"+l": INT32, "+L": INT64}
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

_Layout = Literal["items", "offsets", "views", "fixed", "struct", "dictionary", "runs"]
_ROWS: dict[str, tuple[_Layout, DType]] = {
    **dict.fromkeys(["+l", "+m", "u", "z"], ("offsets", INT32)),
    **dict.fromkeys(["+L", "U", "Z"], ("offsets", INT64)),
    **dict.fromkeys(["+vl", "vu", "vz"], ("views", INT32)),
    "+vL": ("views", INT64),
}
_TENSOR = "arrow.fixed_shape_tensor"
# These mean no more than the strings that they are stored as.
_STRINGS = ("arrow.json", "arrow.uuid")

# By how their formats start.
_REFUSED = {
    ("+u",): "unions",
    ("d:",): "decimals; cast them to floats or integers",
    ("tt", "ti"): "times of day or intervals; cast them to integers",
}


class Field(NamedTuple):
    """An Arrow type. Rows that have no child are strings."""

    layout: _Layout
    # Of the items, the offsets, the indices or the ends of the runs.
    dtype: DType
    children: tuple["Field", ...] = ()
    names: tuple[str, ...] = ()
    format: str = ""
    # Of a fixed-size list or a tensor, as it is stored, and the order in which its axes are shown.
    stored_shape: tuple[int, ...] = ()
    permutation: tuple[int, ...] = (0,)

    @property
    def decoded(self) -> "Field":
        return self.children[0].decoded if self.layout in ("dictionary", "runs") else self

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored_shape[axis] for axis in self.permutation)

    @property
    def block(self) -> tuple[DType, tuple[int, ...]] | None:
        """The dtype and shape of an entry, if it is an item or fixed-size lists of items."""
        own = self.decoded
        if own.layout == "fixed" and own.children and (below := own.children[0].block):
            return below[0], own.shape + below[1]
        return (own.dtype, ()) if own.layout == "items" else None

    def has_wide_offsets(self, is_outermost: bool = True) -> bool:
        own = self.decoded
        if own.block and not is_outermost:
            return False
        is_struct = own.layout == "struct"
        below = (child.has_wide_offsets(is_outermost and is_struct) for child in own.children)
        return (not is_struct and own.dtype == INT64) or any(below)


def name_place(axis: int, path: tuple[str, ...]) -> str:
    return f"axis {axis}" + (f" of the field {'.'.join(path)!r}" if path else "")


def read_type(schema: tuple[Any, ...], axis: int = 0, path: tuple[str, ...] = ()) -> Field:
    code, _, metadata, children, dictionary = schema

    def refuse(reason: str) -> TypeError:
        place = name_place(axis, path)
        return TypeError(f"expected Arrow lists of numbers or strings, but {place} has {reason}")

    if axis == MOST_AXES:
        raise ValueError(f"expected Arrow lists that are nested under {MOST_AXES} deep")
    extension = metadata.get(b"ARROW:extension:name", b"").decode(errors="replace")
    is_tensor = extension == _TENSOR and code.startswith(FIXED_SIZE_LIST)
    if extension and not is_tensor and extension not in _STRINGS:
        raise refuse(f"the extension type {extension!r}; take its storage")
    if dictionary is not None:
        return Field("dictionary", _index_dtype(code), (read_type(dictionary, axis, path),))
    if code == "+r":
        ends, values = _require_count(children, 2)
        return Field("runs", _index_dtype(ends[0]), (read_type(values, axis, path),))
    if code == "+s":
        names = tuple(child[1] for child in children)
        if len(set(names)) < len(names):
            raise refuse(f"a struct whose fields {names} repeat a name")
        fields = tuple(read_type(child, axis, (*path, child[1])) for child in children)
        return Field("struct", BYTE, fields, names)
    if code == "+m":
        # Producers may name the two as they like.
        key, value = _require_count(_require_count(children, 1)[0][3], 2)
        pair = [(key[0], "key", *key[2:]), (value[0], "value", *value[2:])]
        children = [("+s", "", {}, pair, None)]
    if code in _ROWS or code.startswith((FIXED_SIZE_LIST, "w:")):
        children = _require_count(children, int(code[0] == "+"))
        below = tuple(read_type(child, axis + 1, path) for child in children)
        if code in _ROWS:
            return Field(*_ROWS[code], below)
        field = Field("fixed", INT64, below, stored_shape=(int(code.partition(":")[2]),))
        if is_tensor and not field.block:
            raise refuse("tensors that hold no numbers; take their storage")
        return _as_tensor(field, metadata.get(b"ARROW:extension:metadata")) if is_tensor else field
    code, zone = (code[:4], code[4:]) if code.startswith("ts") else (code, None)
    if code not in _ITEMS:
        reasons = (text for starts, text in _REFUSED.items() if code.startswith(starts))
        raise refuse(next(reasons, f"the format {code!r}"))
    if not axis:
        remedy = "; take one field or column, or leave this one out" if path else ""
        raise refuse(f"plain {'nulls' if code == NULL else _ITEMS[code]}{remedy}")
    return Field("items", with_zone(_ITEMS[code], zone), format=code)


def _require_count(children: list[Any], count: int) -> list[Any]:
    if len(children) != count:
        raise ValueError(f"the Arrow type is damaged: it has {len(children)} children, not {count}")
    return children


def _index_dtype(code: str) -> DType:
    if code not in _ITEMS or _ITEMS[code].kind not in "iu":
        raise ValueError(f"the Arrow type is damaged: its indices have the format {code!r}")
    return _ITEMS[code]


def _as_tensor(storage: Field, metadata: bytes | None) -> Field:
    given = json.loads(metadata or "{}")
    shape = tuple(given.get("shape", [-1])) or (1,)
    order = tuple(given.get("permutation") or range(len(shape)))
    fits = min(shape) >= 0 and (math.prod(shape),) == storage.stored_shape
    if not fits or sorted(order) != list(range(len(shape))):
        raise ValueError(f"the Arrow type is damaged: lists of {storage.shape[0]} are no {given}")
    return storage._replace(stored_shape=shape, permutation=order)


def format_of(dtype: DType) -> str:
    code, zone = _FORMATS.get(dtype), zone_of(dtype) or ""
    if code is None or (zone and code == DAYS):
        name = element_of(dtype).name + " with a zone" * bool(zone)
        raise TypeError(f"Arrow has no type for {name}; convert it by astype")
    return code + zone
