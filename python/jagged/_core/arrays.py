"""Arrays of any library as the package's own and back, with no copy.

Inside the package an array is a NumPy array or, on a GPU, a `DeviceArray` with the same attributes.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np

from .. import _native
from .._native import DeviceArray
from .conversions import from_numbers
from .devices import DeviceLibrary, Place, device_library
from .elements import Array, dtype_from_dlpack, element_of
from .nesting import require_shallow
from .times import with_zone

# Turns a DLPack producer into an array of some library. None stands for NumPy. On a GPU it is a
# `DeviceLibrary`, and so tells the device too.
Library = Callable[[Any], Any] | None

_HOST_DEVICES = (1, 3)  # kDLCPU and kDLCUDAHost
# Its kernels end the process for a tensor that is not aligned so.
_TENSORFLOW_ALIGNMENT = 64


class Portable(np.ndarray[Any, Any]):
    """An array that the package has made, as from a list. It goes to the device of any call."""


def is_shared(array: object) -> bool:
    """Whether it is an array that offers its memory."""
    return hasattr(array, "__dlpack__") or hasattr(array, "__cuda_array_interface__")


def is_torch_tensor(value: object) -> bool:
    """Of that very class. It is asked first, since the tests for other kinds would take as long as
    its import."""
    return type(value) is getattr(sys.modules.get("torch"), "Tensor", None)


def to_numpy(array: Any) -> tuple[Array, Library]:
    """The package's own array over the same memory, wherever that is, and its library."""
    converted: Any
    library: Library = None
    if is_torch_tensor(array):
        converted, library = _import(array)
    elif isinstance(array, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass its .filled() or .data")
    elif isinstance(array, np.ndarray):
        converted = array if type(array) is Portable else np.asarray(array)
    elif not is_shared(array) or _is_beyond_dlpack(array):
        converted = _convert(array)
    elif not hasattr(array, "__dlpack__"):
        converted = _import_by_address(array)
        library = getattr(converted, "library", None)
    elif type(array) is DeviceArray:
        converted, library = array, array.library
    else:
        converted, library = _import(array)
    if converted.dtype.hasobject and not converted.size:
        converted = np.empty(converted.shape)
    size = element_of(converted.dtype).size
    if type(converted) is DeviceArray:
        return converted, library  # type: ignore[return-value]
    # Compiled code counts strides in whole, aligned elements, as DLPack does.
    is_usable = converted.flags.aligned and (
        library is not None or not any(stride % size for stride in converted.strides)
    )
    # NumPy takes a dtype that it does not know, such as bfloat16, to need no alignment.
    if converted.dtype.kind == "V":
        is_usable &= not converted.ctypes.data % size
    return (converted if is_usable else converted.copy()), library


def from_numpy(array: Any, library: Library) -> Any:
    """The array of `library`. A host array is copied to the library's device, if it has one."""
    if type(array) is DeviceArray:
        if not isinstance(library, DeviceLibrary):
            library = array.library
        if library.sees_blocks and array.writeable and array.c_contiguous:
            return library(array)
    if library is None:
        return array
    if isinstance(library, DeviceLibrary) and type(array) is not DeviceArray:
        array = library.upload(array)
    # Not every library can keep an array read-only, or take negative strides.
    if not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.copy()
    if (importer := getattr(library, "importer", library)) is _to_jax:
        array = array if array.flags.c_contiguous else array.copy()
        _require_jax_can_hold(array)
    elif importer is _to_tensorflow and library is importer:
        array = _aligned(array, _TENSORFLOW_ALIGNMENT)
    if type(array) is not DeviceArray:
        array = _native.export_array(array, element_of(array.dtype).dlpack_code)
    return library(array)


def is_fortran(array: object) -> TypeGuard[Array]:
    """Whether it is a NumPy array that is contiguous only when it is transposed."""
    return type(array) is np.ndarray and array.flags.fnc


def _aligned(array: Array, alignment: int) -> Array:
    """The array or a copy, contiguous and at a multiple of `alignment`."""
    if array.flags.c_contiguous and not array.ctypes.data % alignment:
        return array
    room = np.empty(array.nbytes + alignment, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % alignment)
    copy[...] = array
    return copy


def take_entries(array: Any, begin: int, end: int) -> Any:
    """`array[begin:end]` of the package's own array, for bounds that lie within it."""
    if type(array) is not DeviceArray:
        return array[begin:end]
    address, shape = array.address + begin * array.strides[0], (end - begin, *array.shape[1:])
    view = _native.view_address(address, shape, array.steps, array.dtype, array.library, array)
    view.base, view.stream, view.writeable = array.base, array.stream, array.writeable
    return view


def to_host(array: Any) -> Array:
    """Any array as a NumPy array. From a GPU that is a copy, and a host read."""
    return np.asarray(to_numpy(array)[0])


def _is_beyond_dlpack(array: Any) -> bool:
    """Of an Arrow array of times, packed bools, codes, or the type that an empty list gets."""
    kinds = ("null", "bool", "timestamp", "date", "duration", "dictionary")
    return hasattr(array, "__arrow_c_array__") and str(getattr(array, "type", "")).startswith(kinds)


def _find_zone(column: Any) -> str:
    """That of an Arrow or Polars column of times, which NumPy gets without it."""
    if hasattr(column, "__arrow_c_stream__"):
        capsule = _native.arrow_stream_schema(column.__arrow_c_stream__())
    else:
        capsule = column.__arrow_c_array__()[0]
    code, _, _, children, _ = _native.read_arrow_schema(capsule)
    while children:
        code, _, _, children, _ = children[0]
    return str(code).partition(":")[2]


def _convert(array: Any) -> Array:
    if hasattr(coding := getattr(array, "type", None), "index_type"):
        # Arrow does not count a null in a dictionary, not even one that is in use.
        array = array.cast(coding.value_type)  # type: ignore[union-attr]
    nulls = getattr(array, "null_count", 0)
    if nulls() if callable(nulls) else nulls:
        # NumPy would get NaN for each, and so integers as floats.
        raise ValueError(f"the {type(array).__name__} has nulls; fill or drop them")
    converted = from_numbers(require_shallow(array))
    if converted.dtype == object and converted.size and not isinstance(array, int | list | tuple):
        kind = f"{type(array).__module__.partition('.')[0]}.{type(array).__name__}"
        raise TypeError(
            f"expected numbers, but got a {kind.removeprefix('builtins.')}; another library's "
            "rows come in by from_arrow, from_awkward, from_tensorflow or from_torchrec"
        )
    if converted.dtype.kind == "M" and hasattr(array, "null_count"):
        return converted.view(with_zone(converted.dtype, _find_zone(array)))
    return converted


def _import(array: Any) -> tuple[Any, Library]:
    if getattr(array, "requires_grad", False):
        raise ValueError(
            "the tensor requires grad: pass it to an op of jagged.torch, or as an argument to a "
            "function under jagged.torch.jit, or else pass its .detach()"
        )
    if hasattr(array, "resolve_neg") and (array.is_neg() or array.is_conj()):
        # PyTorch negates and conjugates lazily, which DLPack cannot say.
        array = array.resolve_neg().resolve_conj()
    importer, library_on = _library_of(array.__class__)
    try:
        imported = _native.import_tensor(_share(array, library_on), dtype_from_dlpack, library_on)
    except BufferError as error:
        hint = "; see jagged.torch.from_nested" if getattr(array, "is_nested", False) else ""
        raise ValueError(f"the array cannot be shared: {error}{hint}") from error
    except RuntimeError as error:
        if hasattr(array, "requires_grad"):
            error.add_note("The tensors that PyTorch traces with need the ops of jagged.torch.")
        raise
    if type(imported) is not DeviceArray:
        return imported, importer
    if imported.library.sees_blocks:
        imported.base = array.detach()
    return imported, imported.library


def _import_by_address(array: Any) -> Any:
    """By version 3 of the CUDA array interface."""
    given = array.__cuda_array_interface__
    dtype, shape, (address, is_read_only) = (
        np.dtype(given["typestr"]),
        given["shape"],
        given["data"],
    )
    size, strides = element_of(dtype).size, given.get("strides") or ()
    if given.get("mask") is not None:
        raise TypeError("a masked array would lose its mask")
    if given["version"] > 3 or given.get("stream") == 0:
        raise ValueError("the array does not keep to version 3 of the CUDA array interface")
    if 0 in shape:
        # Its address is null, and so tells no device.
        return np.empty(shape, dtype).view(Portable)
    if any(step % size for step in (address, *strides)):
        raise ValueError(f"the array's address and strides must be multiples of {size} bytes")
    library = _library_of(array.__class__)[1](_native.locate(address))
    steps = [stride // size for stride in strides]
    imported = _native.view_address(address, shape, steps, dtype, library, array)
    imported.writeable, imported.stream = not is_read_only, given.get("stream") or 0
    if imported.stream not in (0, library.current_stream()):
        _native.order_streams(library.place, imported.stream, library.current_stream())
    return imported


def _share(array: Any, library_on: Callable[[Place], DeviceLibrary]) -> object:
    """A DLPack capsule. On a GPU, it is ready for work on the library's current stream."""
    if (
        array.__class__.__module__ == "torch"
        and array.layout is (torch := sys.modules["torch"]).strided
    ):
        # It takes a tenth of the time of __dlpack__, and works whichever device is current.
        return torch.to_dlpack(array)
    kind, ordinal = array.__dlpack_device__()
    options = {}
    if kind not in _HOST_DEVICES:
        options["stream"] = library_on((int(kind), ordinal)).import_stream()
    try:
        return array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        # DLPack's way to tell a producer that predates versions.
        return array.__dlpack__(**options)


@functools.cache
def _library_of(kind: type) -> tuple[Library, Callable[[Place], DeviceLibrary]]:
    """The library of a class of arrays on the host, and what gives it on a GPU."""
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        importer = _IMPORTERS.get(package) or getattr(sys.modules.get(package), "from_dlpack", None)
        if importer is not None:
            on_host = to_torch if package == "torch" else importer
            return on_host, functools.partial(device_library, package, importer)
    return None, functools.partial(device_library, "", None)


def package_of(library: Library) -> str:
    """Such as "torch". For NumPy it is empty."""
    importer = getattr(library, "importer", library)
    own = {to_torch: "torch", _to_jax: "jax", _to_tensorflow: "tensorflow"}
    return own.get(importer) or (getattr(importer, "__module__", "") or "").partition(".")[0]  # type: ignore[arg-type]


def to_torch(producer: Any) -> Any:
    # A capsule spares it the questions about devices and streams.
    return sys.modules["torch"].from_dlpack(producer.__dlpack__())


def _to_tensorflow(producer: Any) -> Any:
    return sys.modules["tensorflow"].experimental.dlpack.from_dlpack(producer.__dlpack__())


def _to_jax(producer: Any) -> Any:
    return sys.modules["jax.numpy"].from_dlpack(producer)


def _require_jax_can_hold(array: Any) -> None:
    """Without its option for 64 bits, JAX would silently drop the upper half of each integer."""
    narrow = sys.modules["jax"].dtypes.canonicalize_dtype(array.dtype)
    if narrow != array.dtype and narrow.kind in "iu":
        numbers = to_host(array)
        if (lost := numbers[numbers != numbers.astype(narrow)]).size:
            raise OverflowError(
                f"the result has {lost[0]}, which JAX would cut to {narrow}; "
                "call jax.config.update('jax_enable_x64', True)"
            )


_IMPORTERS = {"jax": _to_jax, "jaxlib": _to_jax, "tensorflow": _to_tensorflow}
