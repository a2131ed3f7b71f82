"""Integer arrays in a safetensors file, with a checksum. NumPy is all that the package may need."""

import json
import math
import os
import zlib
from typing import Any

import numpy as np

from .._core.elements import Array, DType
from .whole_files import replace_file

_DTYPES: dict[str, DType] = {"I64": np.dtype("<i8"), "I32": np.dtype("<i4")}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_LARGEST_HEADER = 100_000_000  # the format's own limit


def _checksum(arrays: dict[str, Array], metadata: dict[str, str]) -> str:
    checksum = zlib.crc32(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(
            np.ascontiguousarray(arrays[name]).data, zlib.crc32(name.encode(), checksum)
        )
    return f"{checksum:08x}"


def write_tensors(
    path: str | os.PathLike[str], arrays: dict[str, Array], entries: dict[str, Any]
) -> None:
    """Replaces the file in one step. Entries that are not strings are stored as JSON."""
    metadata = {k: v if isinstance(v, str) else json.dumps(v) for k, v in entries.items()}
    header: dict[str, Any] = {"__metadata__": {**metadata, "crc32": _checksum(arrays, metadata)}}
    # Wide elements come first, so that every array is aligned.
    ordered = sorted(arrays.items(), key=lambda item: -item[1].itemsize)
    end = 0
    for name, array in ordered:
        span = [end, end := end + array.nbytes]
        header[name] = {"dtype": _NAMES[array.dtype], "shape": array.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    data = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for _, array in ordered]
    replace_file(path, [len(text).to_bytes(8, "little") + text, *data])


class TensorFile:
    """Any damage is a `ValueError`. The metadata can be judged before the arrays are."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with open(path, "rb") as file:
            size = int.from_bytes(file.read(8), "little")
            if size > _LARGEST_HEADER or len(text := file.read(size)) < max(size, 1):
                raise ValueError("it does not start with a whole safetensors header")
            try:
                self._header = json.loads(text)
                self.metadata: dict[str, str] = dict(self._header.pop("__metadata__", {}))
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                raise ValueError(f"its header is damaged: {error}") from None
            self._data = file.read()

    def _read(self, name: str, entry: dict[str, Any]) -> Array:
        dtype, (start, end) = _DTYPES[entry["dtype"]], entry["data_offsets"]
        count = math.prod(entry["shape"])
        if not 0 <= start <= end <= len(self._data) or end - start != count * dtype.itemsize:
            raise ValueError(
                f"it is cut short or damaged: {name} should lie from byte {start} to {end} of "
                f"{len(self._data)}"
            )
        return np.frombuffer(self._data, dtype, count, start).reshape(entry["shape"])

    def read_arrays(self) -> dict[str, Array]:
        arrays = {name: self._read(name, entry) for name, entry in self._header.items()}
        if extra := len(self._data) - sum(array.nbytes for array in arrays.values()):
            raise ValueError(f"it has {extra} bytes that belong to no array")
        metadata = {name: text for name, text in self.metadata.items() if name != "crc32"}
        if _checksum(arrays, metadata) != self.metadata.get("crc32"):
            raise ValueError("its checksum does not match, so it is damaged")
        return arrays
