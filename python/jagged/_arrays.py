"""Arrays of any library as NumPy arrays and back, with no copy."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from ._elements import Array, dtype_from_dlpack, element_of

# Turns a DLPack producer into an array of some library. None stands for NumPy.
Library = Callable[[Any], Any] | None

_HOST_DEVICES = (1, 3)  # kDLCPU and kDLCUDAHost


def to_numpy(array: Any) -> tuple[Array, Library]:
    library = None
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass its .filled() or .data")
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        converted = np.asarray(array)
    else:
        converted, library = _import(array), _library_of(array.__class__)
    size = element_of(converted.dtype).size
    # Compiled code counts strides in whole, aligned elements.
    is_usable = converted.flags.aligned and not any(stride % size for stride in converted.strides)
    return (converted if is_usable else converted.copy()), library


def from_numpy(array: Array, library: Library) -> Any:
    if library is None:
        return array
    # Not every library can keep an array read-only, or take negative strides.
    if not array.flags.writeable or any(stride < 0 for stride in array.strides):
        array = array.copy()
    return library(_native.export_array(array, element_of(array.dtype).dlpack_code))


def _import(array: Any) -> Array:
    if getattr(array, "requires_grad", False):
        raise ValueError("the tensor requires grad, which jagged cannot give; pass its .detach()")
    if hasattr(array, "resolve_neg"):
        # PyTorch negates and conjugates lazily, which DLPack cannot say.
        array = array.resolve_neg().resolve_conj()
    try:
        device, _ = array.__dlpack_device__()
        if device not in _HOST_DEVICES:
            raise ValueError(f"expected an array in host memory, but its DLPack device is {device}")
        try:
            capsule = array.__dlpack__(max_version=(1, 0))
        except TypeError:
            # DLPack's way to tell a producer that predates versions.
            capsule = array.__dlpack__()
    except BufferError as error:
        raise ValueError(f"the array cannot be shared: {error}") from error
    return _native.import_tensor(capsule, dtype_from_dlpack)


@functools.cache
def _library_of(kind: type) -> Library:
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        if package == "tensorflow":
            importer = sys.modules[package].experimental.dlpack.from_dlpack
            return lambda producer: importer(producer.__dlpack__())
        module = sys.modules.get("jax.numpy" if package in ("jax", "jaxlib") else package)
        if found := getattr(module, "from_dlpack", None):
            return found  # type: ignore[no-any-return]
    return None
