"""Calls a program on the GPU that holds its arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _native
from .._native import DeviceArray
from .devices import DeviceLibrary


def find_library(arrays: Iterable[Any]) -> DeviceLibrary | None:
    """That of the first array that is on a GPU."""
    return next((array.library for array in arrays if type(array) is DeviceArray), None)


def refuse_mixed_devices(library: DeviceLibrary, leaves: list[Any]) -> None:
    for leaf in leaves:
        if type(leaf) is np.ndarray and leaf.ndim:
            place = "the host"
        elif type(leaf) is DeviceArray and leaf.library.place != library.place:
            place = str(leaf.library)
        else:
            continue
        raise ValueError(
            f"the arrays must be on one device, but one is on {library}, and one of shape "
            f"{leaf.shape} is on {place}"
        )


def call_on_device(
    program: _native.Program, library: DeviceLibrary, leaves: list[Any], arguments: list[Any]
) -> list[Any]:
    """Uploads the arrays that the package has made, and runs on the library's current stream."""
    refuse_mixed_devices(library, leaves)
    stream = library.use_stream()
    others = set()
    for position in program.tensor_positions:
        array = arguments[position]
        if type(array) is not DeviceArray:
            arguments[position] = library.upload(array)
        elif (
            array.stream or array.library is not library
        ) and array.library.place == library.place:
            others.add(array.stream or array.library.current_stream())
    others.discard(stream)
    for other in others:
        _native.order_streams(library.place, other, stream)
    try:
        return program.call(arguments, library, stream)
    finally:
        # The other library may overwrite or reuse its array as soon as the call has returned.
        for other in others:
            _native.order_streams(library.place, stream, other)
