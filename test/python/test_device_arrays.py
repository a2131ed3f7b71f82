"""Arrays that live on a GPU: on the simulated one, and on a real one if JAGGED_TARGET is cuda."""

import contextlib
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import gpu_libraries
import jagged
import numpy as np
import pytest
from gpu_libraries import to_host
from jagged._core.arrays import to_numpy

pytestmark = pytest.mark.gpu_only

DOUBLES = {name: gpu_libraries.Double(name) for name in ("torch", "cupy", "other_library")}
REAL = {"torch": gpu_libraries.Torch, "cupy": gpu_libraries.CuPy}
HAS_GPU = os.environ.get("JAGGED_TARGET") == "cuda"


@pytest.fixture
def double(monkeypatch):
    def install(name):
        monkeypatch.setitem(sys.modules, name, DOUBLES[name].module)
        return DOUBLES[name]

    yield install
    jagged.check()


@pytest.fixture(params=["simulated torch", "simulated cupy", *(REAL if HAS_GPU else ())])
def gpu(request, double):
    kind, _, name = request.param.rpartition(" ")
    return double(name) if kind else REAL[name]()


def rows_on(gpu, ordinal=0):
    return jagged.from_offsets(gpu.array([1, 2, 3], ordinal), gpu.array([0, 1, 3], ordinal))


def test_arrays_go_in_and_come_out_with_no_copy(gpu):
    values, offsets = gpu.array(np.arange(6)), gpu.array([0, 3, 6])
    with jagged.profile() as p:
        x = jagged.from_offsets(values, offsets)
        dense = jagged.to_dense(x, 4, fill=-1)
    assert (p.host_reads, p.bytes_to_host) == (0, 0)
    view = jagged.to_dense(x.assume(length=3))
    assert {type(array) for array in (x.values, x.offsets, view, dense)} == {gpu.kind}
    assert gpu.address(x.values) == gpu.address(view) == gpu.address(values)
    assert gpu.address(x.offsets) == gpu.address(offsets)
    assert view.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert dense.tolist() == [[0, 1, 2, -1], [3, 4, 5, -1]]


OPS = {
    "to_dense": lambda x, rows: jagged.to_dense(x),
    "array fill": lambda x, rows: jagged.to_dense(x, 3, fill=np.arange(5.0)),
    "from_dense": lambda x, rows: jagged.from_dense(jagged.to_dense(x), x.lengths).values,
    "whole rows": lambda x, rows: jagged.from_dense(jagged.to_dense(x)).offsets,
    "pad": lambda x, rows: jagged.pad(x.values, [(1, 0), (2, 1)], fill=7),
    "getitem": lambda x, rows: x[rows].values,
    "list index": lambda x, rows: x[[5, 0, 299]].values,
}


@pytest.mark.parametrize("name", OPS)
def test_ops_agree_with_the_host(gpu, name, rng):
    lengths, rows = rng.integers(0, 7, 300), rng.integers(0, 300, 70)
    values = rng.random((lengths.sum(), 5), np.float32)
    x = jagged.from_lengths(gpu.array(values), gpu.array(lengths))
    expected = OPS[name](jagged.from_lengths(values, lengths), rows)
    np.testing.assert_array_equal(to_host(OPS[name](x, gpu.array(rows))), expected, strict=True)


def test_sizes_and_lists_come_to_the_host(gpu):
    x = rows_on(gpu)
    assert (len(x), x.max_length, x.to_list()) == (2, 2, [[1], [2, 3]])
    assert jagged.to_dense(x, 2, fill=gpu.array(9)).tolist() == [[1, 9], [2, 3]]


def test_lists_follow_the_device_of_the_arrays(gpu):
    for x in (
        jagged.from_lengths(gpu.array([1, 2, 3]), [1, 2]),
        jagged.from_lengths([1, 2, 3], gpu.array([1, 2])),
    ):
        assert type(x.values) is type(x.offsets) is gpu.kind
        assert jagged.to_dense(x, 2).tolist() == [[1, 0], [2, 3]]


def test_copies_between_the_host_and_the_device(gpu):
    host = np.arange(12).reshape(3, 4)[::-1, ::2]
    _, library = to_numpy(gpu.array([0]))
    with jagged.profile() as p:
        placed = library.upload(host)
    assert (placed.shape, placed.strides, placed.flags.c_contiguous) == ((3, 2), (16, 8), True)
    assert p.bytes_to_device >= host.nbytes
    with jagged.profile() as p:
        assert jagged._core.arrays.to_host(placed).tolist() == host.tolist()
    assert (p.host_reads, p.bytes_to_host) == (1, host.nbytes)


def test_a_forced_copy_of_a_strided_view_is_made_on_the_device(gpu):
    values = gpu.array(np.arange(6))
    x = jagged.from_lengths(values, [3, 3]).assume(length=3)
    with jagged.profile() as p:
        copy = jagged.to_dense(x, 2, copy=True)
    gpu.overwrite(values, [0] * 6)
    assert (copy.tolist(), p.bytes_to_host) == ([[0, 1], [3, 4]], 0)


def test_results_are_allocated_and_freed_through_the_library(gpu):
    x = rows_on(gpu)
    gc.collect()
    before = gpu.bytes_in_use()
    with jagged.profile() as p:
        dense = jagged.to_dense(x, 1024)
    assert gpu.bytes_in_use() - before == p.bytes_allocated == 2 * 1024 * 8
    del dense
    assert gpu.bytes_in_use() == before


def test_a_failed_allocation_is_a_memory_error(gpu):
    with pytest.raises(MemoryError, match=r"cannot allocate \d+ bytes on") as raised:
        jagged.to_dense(rows_on(gpu), 2**50)
    assert raised.value.__cause__ is not None
    assert rows_on(gpu).to_list() == [[1], [2, 3]]


def test_calls_run_on_the_current_stream(gpu):
    with gpu.new_stream():
        x = rows_on(gpu)
        gpu.overwrite(x.values, [7, 8, 9])
        assert jagged.to_dense(x, 2).tolist() == [[7, 0], [8, 9]]
        jagged.check()


def test_a_second_device(gpu):
    x = rows_on(gpu, 1)
    dense = jagged.to_dense(x, 2)
    assert dense.__dlpack_device__()[1] == 1
    assert dense.tolist() == [[1, 0], [2, 3]]
    with pytest.raises(ValueError, match=r"one device, but one is on .* 1, and .* is on .* 0"):
        x[gpu.array([0])]


def test_host_and_device_arrays_do_not_mix(gpu):
    x = rows_on(gpu)
    assert x[[1]].to_list() == [[2, 3]]
    for call in (
        lambda: x[np.array([1])],
        lambda: jagged.from_offsets(np.arange(3), x.offsets),
        lambda: jagged.from_list([[1], [2]])[gpu.array([1])],
    ):
        with pytest.raises(ValueError, match=r"must be on one device, .* is on the host"):
            call()


@pytest.mark.parametrize("notice", [jagged.check, lambda: None])
def test_a_fault_is_raised_once_by_check_or_the_next_host_read(gpu, notice):
    x = rows_on(gpu)
    gpu.overwrite(x.offsets, [0, 1, 9])
    dense = jagged.to_dense(x, 2)
    gpu.overwrite(x.offsets, [0, 1, 3])
    with pytest.raises(ValueError, match="row 1 of axis 1 ends at offset 9"):
        notice() or x.max_length
    jagged.check()
    assert dense.tolist() == [[1, 0], [0, 0]]


def test_a_call_on_host_arrays_meets_no_fault_of_another(gpu):
    jagged.from_offsets(gpu.array([1, 2, 3]), gpu.array([0, 1, 9]))
    assert jagged.from_list([[1], [2, 3]]).max_length == 2
    with pytest.raises(ValueError, match="ends at offset 9"):
        jagged.check()


def test_a_replay_sees_offsets_that_were_overwritten(gpu):
    x = rows_on(gpu)
    dense, replay = gpu.capture(lambda: jagged.to_dense(x, 2, fill=0))
    replay()
    assert dense.tolist() == [[1, 0], [2, 3]]
    gpu.overwrite(x.offsets, [0, 2, 2])
    with jagged.profile() as p:
        replay()
    assert (p.compilations, p.host_reads) == (0, 0)
    assert dense.tolist() == [[1, 2], [0, 0]]
    gpu.overwrite(x.offsets, [0, 2, 1])
    replay()
    with pytest.raises(ValueError, match="decrease"):
        jagged.check()


def every_op(values, offsets, rows, weights, table, hashed):
    """Each has a width or a capacity, and so reads nothing back."""
    x = jagged.from_offsets(values, offsets)
    dense, mask = jagged.to_dense(x, 3), jagged.mask(x, 3)
    vectors = jagged.embed(weights, x)
    packed = [
        jagged.from_dense(dense, x.lengths, capacity=4),
        jagged.from_dense(dense, mask=mask, capacity=4),
        jagged.getitem(x, rows, capacity=9),
        jagged.getitem(x, x > 1, capacity=4),
        jagged.pad(x, [(0, 0), (1, 0)], capacity=9),
        jagged.concat([x, x], 1, capacity=8),
        jagged.remap(x, table) * 2 + jagged.positions(x),
        jagged.where(x > 1, jagged.remap(x, hashed), jagged.remap(x, jagged.StatelessTable(3))),
        jagged.from_lengths(values, x.lengths),
        jagged.from_row_ids(values, [0, 0, 1, 1], 2),
        jagged.remap(jagged.KeyedJaggedTensor(["a", "b"], values, x.lengths), {"b": table}).rows,
    ]
    return [
        *(jagged.to_dense(part, 5) for part in packed),
        jagged.to_dense(x, mask=mask),
        jagged.pad(dense, [(1, 0), (0, 1)], mode="wrap"),
        jagged.pad_grad(dense, [(1, 0), (0, 1)], mode="wrap"),
        jagged.reduce(jagged.reduce(jagged.regroup(x, [0, 2]), "sum"), "sum"),
        jagged.getitem(dense, mask, capacity=4),
        jagged.getitem_grad(jagged.getitem(dense, rows), (2, 3), rows),
        jagged.reduce(vectors, "max"),
        jagged.embed_grad(vectors, 4, x),
    ]


def test_every_op_is_captured_and_replayed_on_new_rows(gpu):
    first, second = ([1, 2, 3, 0], [0, 1, 4], [1, 1, 0]), ([3, 0, 2, 2], [0, 2, 4], [0, 1, 0])
    lists, weights = [gpu.array(data) for data in first], np.arange(8.0).reshape(4, 2)
    tables = jagged.SortedTable.from_arrays([2, 3], [1, 0], 2), jagged.HashedTable(4)
    tables[1].update([3, 2])
    # These move to the device here, which a graph cannot do.
    placed = gpu.array(weights)
    for table in tables:
        jagged.remap(lists[0], table)
    results, replay = gpu.capture(lambda: every_op(*lists, placed, *tables))
    for array, data in zip(lists, second, strict=True):
        gpu.overwrite(array, data)
    replay()
    expected = every_op(*map(np.array, second), weights, *tables)
    assert [result.tolist() for result in results] == [array.tolist() for array in expected]


def test_a_graph_outlives_its_function_and_its_lists(gpu):
    values, lengths = gpu.array([1, 2, 3]), gpu.array([1, 2])

    def call():
        first_use = jagged.jit(lambda *arrays: jagged.to_dense(jagged.from_lengths(*arrays), 2))
        return jagged.getitem(first_use(values, lengths), [1, 0, 1])

    dense, replay = gpu.capture(call)
    gc.collect()
    jagged.check()
    gpu.overwrite(lengths, [2, 1])
    replay()
    assert dense.tolist() == [[3, 0], [1, 2], [3, 0]]


def test_a_host_read_is_refused_without_spoiling_the_capture(gpu):
    x = rows_on(gpu)

    def call():
        with pytest.raises(ValueError, match=r"cannot be captured .* a width or a capacity"):
            jagged.to_dense(x)
        return jagged.to_dense(x, 1)

    dense, replay = gpu.capture(call)
    replay()
    assert dense.tolist() == [[1], [2]]


def test_threads_call_at_once(gpu):
    x = rows_on(gpu)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: jagged.to_dense(x).tolist(), range(40)))
    assert results == [[[1, 0], [2, 3]]] * 40


def test_the_stream_of_a_second_library_is_waited_for_and_waits(double):
    torch, cupy = double("torch"), double("cupy")
    with torch.new_stream(), cupy.new_stream():
        values, rows = torch.array([5, 6, 7]), cupy.array([0, 0])
        cupy.overwrite(rows, [2, 1])
        selected = jagged.getitem(values, rows)
        cupy.overwrite(rows, [0, 0])
        assert rows.tolist() == [0, 0]
        assert (type(selected), selected.tolist()) == (torch.kind, [7, 6])


def test_a_second_library_is_refused_without_spoiling_the_capture(double):
    torch, cupy = double("torch"), double("cupy")
    values, rows = torch.array([5, 6, 7]), cupy.array([2, 1])

    def call():
        with pytest.raises(ValueError, match="take all arrays from the library that captures"):
            jagged.getitem(values, rows)
        return jagged.pad(values, [(1, 0)])

    padded, replay = torch.capture(call)
    replay()
    assert padded.tolist() == [0, 5, 6, 7]


@pytest.mark.parametrize("has_stream", [False, True])
def test_any_dlpack_library_is_ordered_with_the_default_stream(double, has_stream):
    other = double("other_library")
    with other.new_stream() if has_stream else contextlib.nullcontext():
        values = other.array([5, 6])
        other.overwrite(values, [7, 8])
        padded = jagged.pad(values, [(1, 0)])
        assert (type(padded), padded.tolist()) == (other.kind, [0, 7, 8])


@pytest.mark.parametrize("kind", [jagged.SortedTable, jagged.HashedTable])
def test_a_table_follows_its_ids(gpu, kind):
    table, twin = kind(4), kind(4)
    for ids, place in (([5, 6], gpu.array), ([6, 7], np.array), ([8, 8, 8, 5], gpu.array)):
        results = table.update_and_remap(place(ids))
        assert [type(result) for result in results] == [type(place(ids))] * 2
        assert [r.tolist() for r in results] == [r.tolist() for r in twin.update_and_remap(ids)]
    ids = gpu.array([5, 6, 7, 8, 9])
    with jagged.profile() as p:
        slots = jagged.remap(ids, table)
    assert (p.launches, p.host_reads, p.bytes_to_device) == (1, 0, 0)
    assert slots.tolist() == jagged.remap([5, 6, 7, 8, 9], table).tolist()
    assert str(table.state_dict()) == str(twin.state_dict())


def test_keyed_tensors_stay_on_the_device(gpu):
    table = jagged.SortedTable.from_arrays([2], [7], 0)
    values, lengths, weights, inverse = map(gpu.array, ([1, 2], [1, 1], [0.5, 2.0], [[0], [0]]))
    k = jagged.KeyedJaggedTensor(["a", "b"], values, lengths, weights, [[1], [1]], inverse)
    with jagged.profile() as p:
        slots = jagged.remap(k, {"b": table})
    assert (p.launches, p.host_reads, p.bytes_to_host) == (1, 0, 0)
    assert gpu.address(slots.weights) == gpu.address(weights)
    assert slots.permute([1, 0]).values.tolist() == [7, 1]


def test_printing_reads_nothing_from_the_device(double):
    gpu = double("torch")
    k = jagged.KeyedJaggedTensor(["a"], gpu.array([1]), gpu.array([1]), None, None, [[0, 0]])
    with jagged.profile() as p:
        assert repr(k.rows) == "JaggedTensor(<1 rows on simulated GPU 0>, type=<1x[?]xi64>)"
        assert "<1 rows on simulated GPU 0>" in repr(k)
    assert (p.launches, p.host_reads, p.bytes_to_host) == (0, 0, 0)
    assert type(k.inverse_indices) is type(k.values)
    assert jagged.to_arrow(k.expand().rows).to_pylist() == [[1], [1]]


def test_the_kernel_reports_a_negative_inverse_index(double):
    values, lengths, inverse = map(double("torch").array, ([1, 2], [1, 1], [[0, -1]]))
    k = jagged.KeyedJaggedTensor(["a"], values, lengths, None, None, inverse)
    with pytest.raises(IndexError, match="sample -1 is out of range"):
        k.expand().rows.to_list()


@pytest.mark.parametrize("is_variable", [False, True])
def test_all_keys_are_taken_apart_with_one_wait(gpu, is_variable, rng):
    keys, lengths = [f"k{n}" for n in range(40)], rng.integers(0, 4, 40 * 3)
    ranks = [[2], [4]] * 20 if is_variable else None
    host = jagged.KeyedJaggedTensor(keys, np.arange(lengths.sum()), lengths, None, ranks)
    keyed = jagged.KeyedJaggedTensor(keys, gpu.array(host.values), gpu.array(lengths), None, ranks)
    with jagged.profile() as p:
        parts = [(x.values, x.offsets) for x in keyed.to_dict().values()]
    assert p.host_reads == 1
    assert p.launches <= 4
    assert [(values.tolist(), offsets.tolist()) for values, offsets in parts] == [
        (host[key].values.tolist(), host[key].offsets.tolist()) for key in keys
    ]


def test_a_training_step_with_widths_waits_for_nothing(gpu):
    def model(weights, ids, rows):
        vectors = jagged.embed(weights, ids[rows][:, -2:])
        return jagged.to_dense(vectors * vectors, 2)

    upstream = gpu.array(np.ones((2, 2, 1)))
    inputs = gpu.array(np.arange(4.0)[:, None]), rows_on(gpu), gpu.array([1, 1])
    gradient, replay = gpu.capture(lambda: jagged.vjp(model)(upstream, *inputs))
    replay()
    assert gradient.tolist() == [[0], [0], [8], [12]]


def test_tables_and_offsets_take_few_launches(gpu, rng):
    values, offsets, ids = map(gpu.array, ([1, 2, 3], [0, 1, 3], rng.integers(0, 2**40, 100)))
    table, hashed = jagged.SortedTable(1000), jagged.HashedTable(100_000)
    for own in table, hashed:
        own.update(ids)
    with jagged.profile() as p:
        jagged.from_offsets(values, offsets)
    assert (p.launches, p.host_reads) == (1, 0)
    with jagged.profile() as p:
        table.update(ids)
    assert p.launches <= 40
    assert p.host_reads == 2
    with jagged.profile() as p:
        hashed.update(ids)
    assert p.bytes_allocated < 100_000


class ByAddress:
    """An array of a library that offers only the CUDA array interface."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


def test_the_cuda_array_interface_alone_keeps_arrays_on_the_device(double):
    other = double("other_library")
    with other.new_stream():
        values, offsets = other.array([1, 9, 2, 9, 3, 9]), other.array([0, 1, 3])
        other.overwrite(values, [4, 9, 5, 9, 6, 9])
        given = ByAddress(values.array, shape=(3,), strides=(16,)), ByAddress(offsets.array)
    with jagged.profile() as p:
        dense = jagged.to_dense(jagged.from_offsets(*given), 2)
    assert (p.host_reads, p.bytes_to_host, p.bytes_to_device) == (0, 0, 0)
    assert dense.__cuda_array_interface__["shape"] == (2, 2)
    assert dense.tolist() == [[4, 0], [5, 6]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stream": 0}, "version 3"),
        ({"version": 4}, "version 3"),
        ({"strides": (3,)}, "multiples of 8 bytes"),
        ({"mask": True}, "lose its mask"),
    ],
)
def test_a_bad_cuda_array_interface_is_refused(double, changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jagged.pad(ByAddress(double("other_library").array([1, 2]).array, **changes), [(1, 0)])


def test_results_lie_in_the_storage_that_pytorch_has_allocated(double):
    torch = double("torch")
    assert jagged.to_dense(rows_on(torch), 2).untyped_storage() in torch.blocks
