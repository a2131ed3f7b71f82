"""An array library on a GPU: whose stream a call runs on, and whose allocator it draws from."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._dialects import ir, linalg_ops, tensor_ops
from .._native import DeviceArray
from .elements import Array, DType, dense_type, element_of
from .settings import cache_directory
from .size_arithmetic import emit_size

# The target for each DLPack device type: kDLCUDA, and kDLExtDev for the simulator.
_TARGETS = {2: "cuda", 12: "cuda-sim"}
# Managed memory, kDLCUDAManaged, counts as that of its GPU.
_SAME_AS = {13: 2}
# Both DLPack and CUDA call it 1. DLPack forbids CUDA's other name, 0.
_DEFAULT_STREAM = 1
_NO_ORDERING = -1

Place = tuple[int, int]

# For each device, up to two of the streams that calls have run on.
_streams: dict[Place, set[int]] = {}


class DeviceLibrary:
    """A library that offers only DLPack, so calls use the default stream and the device's pool."""

    # Whether its arrays know their block of memory, and so take two slices of one for aliases.
    sees_blocks = False

    def __init__(self, package: str, importer: Callable[[Any], Any] | None, place: Place) -> None:
        if place[0] not in _TARGETS:
            raise ValueError(
                "expected an array on the host or a CUDA GPU, "
                f"but its DLPack device type is {place[0]}"
            )
        self.place = place
        self.target = _TARGETS[place[0]]
        self._ordinal = place[1]
        self._streams = _streams.setdefault(place, set())
        self._package: Any = sys.modules.get(package)
        self.importer = importer
        try:
            _native.open_device(place)
        except ValueError as error:
            raise ValueError(f"cannot use an array on {self}: {error}") from None

    def __str__(self) -> str:
        return f"{'CUDA device' if self.target == 'cuda' else 'simulated GPU'} {self._ordinal}"

    def current_stream(self) -> int:
        return _DEFAULT_STREAM

    def use_stream(self) -> int:
        """The current stream, for work that is about to be queued."""
        stream = self.current_stream()
        if len(self._streams) < 2:
            self._streams.add(stream)
        return stream

    def has_streams(self) -> bool:
        """Whether work may be queued on this device that the current stream does not wait for."""
        return bool(self._streams - {self.current_stream()})

    def is_capturing(self) -> bool:
        stream = self.current_stream()
        return stream != _DEFAULT_STREAM and _native.is_capturing(self.place, stream)

    def wait(self) -> None:
        """For the current stream. It raises a fault that a kernel has recorded."""
        self.download(self.upload(np.empty(0)))

    def allocate(self, stream: int, size: int) -> tuple[int, object]:
        """The address of a block for the current stream, and what keeps it alive."""
        return _native.allocate_from_pool(self.place, stream, size)

    def import_stream(self) -> int:
        """The stream that the library must make its array ready for, as DLPack names it."""
        return self.current_stream()

    def __call__(self, array: DeviceArray) -> Any:
        """The library's own array over the same memory."""
        return array if self.importer is None else self.importer(array)

    def export(self, array: DeviceArray, *, stream: int | None = None, **options: Any) -> object:
        """`array.__dlpack__`: the consumer's stream waits for the current one."""
        current, consumer = self.current_stream(), stream or _DEFAULT_STREAM
        if consumer not in (current, _NO_ORDERING):
            _native.order_streams(self.place, current, consumer)
        shared: Any = _native.export_array(array, element_of(array.dtype).dlpack_code)
        return shared.__dlpack__(**options)

    def describe(self, array: DeviceArray) -> dict[str, object]:
        """`array.__cuda_array_interface__`"""
        if array.dtype.type.__module__ != "numpy" or array.dtype.kind not in "biufc":
            raise AttributeError(f"the CUDA array interface has no name for {array.dtype}")
        return {
            "version": 3,
            "shape": array.shape,
            "strides": None if array.c_contiguous else array.strides,
            "typestr": array.dtype.str,
            "data": (array.address if array.size else 0, not array.writeable),
            "stream": self.current_stream(),
        }

    def upload(self, array: Array) -> DeviceArray:
        return _native.upload(np.asarray(array, order="C"), self, self.current_stream())

    def download(self, array: DeviceArray) -> Array:
        host = np.empty(array.shape, array.dtype)
        _native.download(host, array if array.c_contiguous else array.copy(), self.current_stream())
        return host

    def copy(self, array: DeviceArray) -> DeviceArray:
        program = _copier(array.dtype, array.ndim, self.target)
        copy: DeviceArray = program.call([array], self, self.current_stream())[0]
        return copy


def view_storage(torch: Any, array: Any, base: Any) -> Any:
    """The tensor for an `array` that lies in the storage of the tensor `base`."""
    storage, size = base.untyped_storage(), array.itemsize
    start = (array.address - storage.data_ptr()) // size if array.size else 0
    view = base.new_empty(0, dtype=getattr(torch, element_of(array.dtype).name))
    return view.set_(storage, start, array.shape, array.steps)


class _Torch(DeviceLibrary):
    sees_blocks = True

    def current_stream(self) -> int:
        # What torch.compile's own code calls. The public way builds an object each time.
        return self._package._C._cuda_getCurrentRawStream(self._ordinal) or _DEFAULT_STREAM

    @functools.cached_property
    def _options(self) -> dict[str, Any]:
        return {"dtype": self._package.uint8, "device": self._package.device("cuda", self._ordinal)}

    def allocate(self, stream: int, size: int) -> tuple[int, object]:
        block = self._package.empty(size, **self._options)
        return block.data_ptr(), block

    def __call__(self, array: DeviceArray) -> Any:
        # By DLPack it would get a deleter of ours, which `record_stream` and CUDA graphs ignore.
        if array.library is self and array.base is not None:
            return view_storage(self._package, array, array.base)
        return super().__call__(array)


class _CuPy(DeviceLibrary):
    def current_stream(self) -> int:
        return self._package.cuda.get_current_stream(self._ordinal).ptr or _DEFAULT_STREAM

    def allocate(self, stream: int, size: int) -> tuple[int, object]:
        with self._package.cuda.Device(self._ordinal):
            block = self._package.cuda.alloc(size)
        return block.ptr, block

    def import_stream(self) -> int:
        # CuPy would order the current stream of its current device, which may be another.
        return _NO_ORDERING


@functools.cache
def device_library(
    package: str, importer: Callable[[Any], Any] | None, place: Place
) -> DeviceLibrary:
    """It never goes, since results hand their memory back through it."""
    if place[0] in _SAME_AS:
        return device_library(package, importer, (_SAME_AS[place[0]], place[1]))
    kinds = {"torch": _Torch, "cupy": _CuPy}
    return kinds.get(package, DeviceLibrary)(package, importer, place)


class _Direct(_native.Builder):
    """Takes ops with no trace around it."""

    def add_op(self, op: ir.Op, _: int, /) -> Sequence[ir.Value]:
        return self.insert_op(op)


@functools.cache
def _copier(dtype: DType, ndim: int, target: str) -> _native.Program:
    element, builder = element_of(dtype), _Direct()
    kind, body = dense_type([ir.DYNAMIC] * ndim, dtype), ir.Body([ir.Type(element.mlir)] * 2)
    array = builder.insert_argument(kind, True, False)
    sizes = [tensor_ops.dim(builder, array, emit_size(builder, axis)) for axis in range(ndim)]
    empty = tensor_ops.empty(builder, sizes, result_type=kind)
    linalg_ops.yield_(body, [0])
    source = builder.source(
        linalg_ops.copy(builder, [array], [empty], region=body, result_type=kind), False
    )
    codes, results = [element.dlpack_code], [(dtype, True)]
    return _native.Program(source, f"target={target}", cache_directory(), codes, results)
