"""PyTorch and CuPy on a GPU behind one interface, and doubles of them on the simulated GPU."""

import contextlib
import functools
import itertools
import types
import weakref

import numpy as np
import pytest
from jagged import _native
from jagged._core import arrays, devices, elements
from jagged._core.elements import dtype_from_dlpack

SIMULATED = 12  # kDLExtDev


class Torch:
    def __init__(self):
        self.module = torch = pytest.importorskip("torch")
        if not torch.cuda.is_available():
            pytest.skip("PyTorch sees no GPU")
        self.kind = torch.Tensor

    def array(self, data, ordinal=0):
        if ordinal >= self.module.cuda.device_count():
            pytest.skip("there is only one GPU")
        return self.module.from_numpy(np.array(data)).to(f"cuda:{ordinal}")

    def address(self, array):
        return array.data_ptr()

    def overwrite(self, array, data):
        array.copy_(self.array(data))

    def bytes_in_use(self):
        return self.module.cuda.memory_allocated()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def capture(self, function):
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            result = function()
        return result, graph.replay


class CuPy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy")
        if not cupy.is_available():
            pytest.skip("CuPy sees no GPU")
        self.kind = cupy.ndarray

    def array(self, data, ordinal=0):
        if ordinal >= self.module.cuda.runtime.getDeviceCount():
            pytest.skip("there is only one GPU")
        with self.module.cuda.Device(ordinal):
            return self.module.array(data)

    def address(self, array):
        return array.data.ptr

    def overwrite(self, array, data):
        array[...] = self.array(data)

    def bytes_in_use(self):
        return self.module.get_default_memory_pool().used_bytes()

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def capture(self, function):
        # The graph needs a pool of its own, or others would get its temporaries.
        pool = self.module.cuda.MemoryPool()
        self.module.cuda.Device().synchronize()
        with self.new_stream() as stream, self.module.cuda.using_allocator(pool.malloc):
            stream.begin_capture()
            try:
                result = function()
            finally:
                graph = stream.end_capture()
        return result, lambda pool=pool: graph.launch()


class _Memory(devices.DeviceLibrary):
    """Gives a double its memory, on the double's stream."""

    def __init__(self, double, ordinal):
        super().__init__("", None, (SIMULATED, ordinal))
        self.double = double

    def current_stream(self):
        return self.double.stream or 1


class _Storage:
    def untyped_storage(self):
        return self

    def new_empty(self, size, dtype):
        assert size == 0
        return types.SimpleNamespace(set_=functools.partial(self.double.view, self.device, dtype))


class _Tensor(_Storage):
    layout = "strided"

    def __init__(self, array):
        self.array = array
        self.dtype, self.shape, self.ndim = array.dtype, array.shape, array.ndim

    def tolist(self):
        return self.array.tolist()

    def detach(self):
        return self

    def data_ptr(self):
        return self.array.address

    @property
    def device(self):
        return self.array.library.place[1]

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        assert options.get("stream") != 0, "DLPack forbids stream 0"
        return self.array.__dlpack__(**options)


class _Block(_Storage):
    def __init__(self, double, ordinal, size):
        self.ptr, self.owner = double.memory[ordinal].allocate(double.stream, size)
        double.blocks[self], self.double, self.device = size, double, ordinal

    def data_ptr(self):
        return self.ptr


class Double:
    """The parts of the package `name` that jagged calls. Only PyTorch and CuPy have more than
    `from_dlpack`."""

    _streams = itertools.count(100)

    def __init__(self, name):
        self.stream, self.ordinal, self.blocks = 0, 0, weakref.WeakKeyDictionary()
        self.memory = [_Memory(self, ordinal) for ordinal in range(2)]
        self.kind = type("Tensor", (_Tensor,), {"__module__": name, "double": self})
        space = types.SimpleNamespace
        self.module = space(from_dlpack=self._from_dlpack)
        if name == "torch":
            vars(self.module).update(
                {name: elements.to_dtype(name) for name in elements._BY_NAME},
                _C=space(
                    _cuda_getCurrentRawStream=lambda ordinal: self.stream,
                    DisableTorchFunction=contextlib.nullcontext,
                ),
                strided="strided",
                cuda=space(is_initialized=lambda: True, is_current_stream_capturing=lambda: True),
                default_generator=space(get_state=lambda: space(data_ptr=int, numel=int)),
                device=lambda kind, ordinal: ordinal,
                empty=lambda size, dtype, device: _Block(self, device, size),
                to_dlpack=lambda tensor: tensor.__dlpack__(stream=-1),
            )
        elif name == "cupy":
            self.module.cuda = space(
                get_current_stream=lambda ordinal: space(ptr=self.stream),
                Device=lambda ordinal: self._setting("ordinal", ordinal),
                alloc=lambda size: _Block(self, self.ordinal, size),
            )

    @contextlib.contextmanager
    def _setting(self, name, value):
        before = getattr(self, name)
        setattr(self, name, value)
        try:
            yield
        finally:
            setattr(self, name, before)

    def view(self, ordinal, dtype, storage, start, shape, strides):
        assert min(strides, default=0) >= 0, "PyTorch cannot take negative strides"
        address, memory = storage.data_ptr() + start * dtype.itemsize, self.memory[ordinal]
        tensor = self.kind(_native.view_address(address, shape, strides, dtype, memory, storage))
        tensor.untyped_storage = lambda: storage
        return tensor

    def _from_dlpack(self, producer):
        if hasattr(producer, "__dlpack__"):
            producer = producer.__dlpack__(stream=self.stream or 1, max_version=(1, 0))
        array = _native.import_tensor(producer, dtype_from_dlpack, lambda at: self.memory[at[1]])
        assert min(array.strides, default=0) >= 0, "PyTorch cannot take negative strides"
        return self.kind(array)

    def array(self, data, ordinal=0):
        return self.kind(self.memory[ordinal].upload(np.array(data)))

    def address(self, array):
        return array.array.address

    def overwrite(self, array, data):
        place = array.__dlpack_device__()
        same = types.SimpleNamespace(place=place, allocate=lambda *_: (self.address(array), array))
        _native.upload(np.array(data, array.dtype), same, self.stream)

    def bytes_in_use(self):
        return sum(self.blocks.values())

    def new_stream(self):
        return self._setting("stream", next(self._streams))

    def capture(self, function):
        _native.check()  # torch.cuda.graph waits for the device too.
        with self.new_stream():
            _native.begin_simulated_capture(0, self.stream)
            try:
                result = function()
            finally:
                graph = _native.end_simulated_capture(0, self.stream)
        return result, lambda: graph(self.stream)


def to_host(array):
    """With the library's own copy, where it has one."""
    if isinstance(array, _Tensor):
        return arrays.to_host(array.array)
    return array.get() if hasattr(array, "get") else array.cpu().numpy()
