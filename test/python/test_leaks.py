"""100,000 calls, good and bad, leave nothing behind."""

import ctypes
import functools
import gc
import pickle
import sys
import weakref
from typing import NamedTuple

import jagged
import numpy as np
import pyarrow as pa
import pytest
from batches import Sizes
from catalogue import CALLS
from gpu_libraries import Double
from outcomes import draw
from samples import IS_ON_GPU, ROUNDS
from test_errors import INDEX_ERRORS, MEMORY_ERRORS, TYPE_ERRORS, VALUE_ERRORS

pytestmark = pytest.mark.unsanitized
COUNT = (10_000 if IS_ON_GPU else 100_000) * ROUNDS


class _HeapFigures(ctypes.Structure):
    _fields_ = [("words", ctypes.c_size_t * 10)]


def fill_thread_cache():
    """glibc counts the freed blocks that it keeps for a thread as in use: 7 of each small size."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    for block in [libc.malloc(size) for size in range(24, 1040, 16) for _ in range(16)]:
        libc.free(block)


class Usage(NamedTuple):
    """The C heap has the default allocator's small blocks, and the simulated GPU's memory."""

    heap_bytes: int
    python_blocks: int
    references: int

    @classmethod
    def measure(cls, watched):
        jagged.check()
        # It keeps the random seeds of the last few hundred tables.
        jagged._core.conversions._integer_to_element.cache_clear()
        fill_thread_cache()
        gc.collect()
        sys._clear_type_cache()
        read_heap = ctypes.CDLL(None).mallinfo2
        read_heap.restype = _HeapFigures
        *_, mapped, _, _, in_use, _, _ = read_heap().words
        return cls(mapped + in_use, sys.getallocatedblocks(), sum(map(sys.getrefcount, watched)))


def assert_no_leak(calls, watched, count):
    """A call that loses anything at all loses at least one reference, block or 32 bytes a round."""
    rounds = -(-count // len(calls))

    def repeat(rounds):
        for call in calls * rounds:
            call()
        return Usage.measure(watched)

    # A cache may take a while to fill, but a leak goes on.
    after = repeat(3)
    for _ in range(3):
        before, after = after, repeat(rounds)
        heap, blocks, references = (new - old for old, new in zip(before, after, strict=True))
        if heap < 16 * rounds and max(blocks, references) < rounds // 2:
            return
    raise AssertionError(f"{rounds} rounds have gone from {before} to {after}")


def failing(function, *arguments):
    def call():
        try:
            function(*arguments)
            jagged.check()
        except (ValueError, TypeError, IndexError, MemoryError):
            return
        raise AssertionError("the call did not fail")

    return call


def arrays_in(arguments):
    return [part for one in arguments for part in [one, *getattr(one, "_storage", [])]]


def test_calls_of_every_op():
    calls, watched = [], [None, True, False, np.dtype("f4"), np.dtype("i8")]
    for call in CALLS.values():
        batch, arguments = draw(call, 1, Sizes(3, 3))
        calls.append(functools.partial(call.function, *arguments))
        watched += arrays_in(arguments) + batch.bounded + batch.free
        batch, arguments = draw(call, 1, Sizes(3, 3))
        for array in batch.bounded:
            array[...] = -9
        try:
            call.function(*arguments)
        except (ValueError, IndexError):
            calls.append(failing(call.function, *arguments))
            watched += arrays_in(arguments)
    assert len(calls) > 1.8 * len(CALLS)
    assert_no_leak(calls, watched, COUNT)


@pytest.mark.cpu_only
def test_a_program_does_not_keep_the_arrays_that_it_was_traced_with(run_python):
    code = """
        import gc, weakref
        from test_leaks import *
        traced = {}
        for name, call in CALLS.items():
            batch, arguments = draw(call, 0, Sizes(3, 3))
            traced[name] = list(map(weakref.ref, batch.bounded + batch.free))
            call.function(*arguments)
        del batch, arguments
        gc.collect()
        print([name for name, arrays in traced.items() if any(a() is not None for a in arrays)])
    """
    assert run_python(code) == "[]"


def test_a_model_whose_result_refers_to_it_is_collected():
    class Model:
        def __init__(self):
            self.weights = np.ones((4, 2))
            self.forward = jagged.jit(lambda ids: (jagged.embed(self.weights, ids), self))

    model = Model()
    assert model.forward(np.array([1]))[1] is model
    weights = weakref.ref(model.weights)
    del model
    gc.collect()
    assert weights() is None


@pytest.mark.cpu_only
def test_every_error():
    cases = VALUE_ERRORS | TYPE_ERRORS | INDEX_ERRORS | MEMORY_ERRORS
    assert_no_leak([failing(call) for call, _ in cases.values()], [None], COUNT // 100)


class Producer:
    """An array of another library."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.cpu_only
def test_exchanges_with_other_libraries():
    values, offsets = np.arange(5.0), np.array([0, 2, 5])
    x, export = jagged.from_offsets(values, offsets), jagged._native.export_array
    column, nulls = pa.array([[1], [2, 3]]), pa.array([[1], None])
    table = jagged.HashedTable(4)
    calls = [
        lambda: jagged.from_offsets(Producer(values), Producer(offsets)),
        failing(lambda: jagged.from_offsets(Producer(values), Producer(offsets[::-1]))),
        lambda: np.from_dlpack(export(values, 2)),
        lambda: export(values, 2).__dlpack__(),
        lambda: export(values, 2).__dlpack__(max_version=(1, 0)),
        lambda: pa.array(x),
        x.__arrow_c_array__,
        lambda: jagged.from_arrow(x),
        lambda: jagged.from_arrow(pa.chunked_array([column, column])),
        failing(jagged.from_arrow, nulls),
        failing(jagged.from_arrow, pa.array([1.5])),
        lambda: jagged.from_list(x.to_list()),
        lambda: pickle.loads(pickle.dumps([x, table])),
        lambda: repr(x),
    ]
    held = pa.total_allocated_bytes()
    assert_no_leak(calls, [values, offsets, x, *x._storage, None], COUNT // 20)
    assert pa.total_allocated_bytes() == held


@pytest.mark.gpu_only
@pytest.mark.parametrize("name", ["torch", "other"])
def test_device_arrays(name, monkeypatch):
    library = Double(name)
    monkeypatch.setitem(sys.modules, name, library.module)
    values, offsets, rows, bad = map(library.array, (np.ones(5, "f4"), [0, 2, 5], [1, 0], [0, 9]))
    x, held = jagged.from_offsets(values, offsets), library.bytes_in_use()
    calls = [
        lambda: jagged.to_dense(jagged.from_offsets(values, offsets), 3).tolist(),
        lambda: x[rows].to_list(),
        failing(lambda: x[bad]),
        failing(jagged.from_offsets, values, bad),
        failing(jagged.to_dense, x, 2**55),
    ]
    assert_no_leak(calls, [values.array, offsets.array, bad.array], COUNT // 10)
    assert library.bytes_in_use() == held


@pytest.mark.cpu_only
def test_each_kind_of_leak_is_seen():
    kept, x = [], jagged.from_lengths(np.arange(3), [1, 2])
    for leak, watched in [
        (lambda: ctypes.CDLL(None).malloc(1), []),
        (lambda: kept.append(jagged.to_dense(x, 1)), []),
        (lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(object())), []),
        (lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(x)), [x]),
    ]:
        with pytest.raises(AssertionError, match="Usage"):
            assert_no_leak([leak], watched, 500)
