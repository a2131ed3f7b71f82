"""Lookups in CUDA graphs and on other streams, beside changes of the table."""

import gc

import jagged
import numpy as np
import pytest
import test_device_arrays

pytestmark = [pytest.mark.gpu_only, pytest.mark.parametrize("kind", ["sorted", "hashed"])]

double, gpu = test_device_arrays.double, test_device_arrays.gpu

IDS = [11, 12, 13, 14, 15]


def new_table(kind):
    table = jagged.SortedTable(16) if kind == "sorted" else jagged.HashedTable(16, fallback=False)
    table.update([11, 12])
    return table


def expected(table):
    return jagged.remap(IDS, table).tolist()


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_replay_sees_every_change(gpu, kind, is_warm):
    table, twin, ids = new_table(kind), new_table(kind), gpu.array(IDS)
    if is_warm:
        jagged.remap(ids, table)
    slots, replay = gpu.capture(lambda: jagged.remap(ids, table))
    assert jagged.remap(ids, table).tolist() == expected(twin)
    first = table.state_dict()
    changes = [
        lambda own, place: own.update(place([13])),
        lambda own, _: own.update([14]),
        lambda own, place: own.update_and_remap(place([15])),
        lambda own, _: own.load_state_dict(first),
    ]
    for change in changes:
        before = expected(twin)
        # This one is still queued when the table changes.
        replay()
        change(table, gpu.array)
        change(twin, np.array)
        assert slots.tolist() == before != expected(twin)
        gc.collect()
        replay()
        assert slots.tolist() == jagged.remap(ids, table).tolist() == expected(twin)


def test_a_graph_outlives_the_table_of_its_keyed_and_jitted_lookups(gpu, kind):
    tables = [new_table(kind)]
    keyed = jagged.KeyedJaggedTensor(["a"], gpu.array(IDS), gpu.array([len(IDS)]))
    look_up = jagged.jit(lambda keyed, table: jagged.remap(keyed, {"a": table}).rows)
    slots, replay = gpu.capture(lambda: look_up(keyed, tables[0]))
    tables[0].update(gpu.array([13]))
    last = expected(tables.pop())
    gc.collect()
    replay()
    assert slots.to_list() == [last]


def test_a_change_is_refused_without_spoiling_the_capture(gpu, kind):
    table, ids = new_table(kind), gpu.array(IDS)
    state, before = table.state_dict(), expected(table)

    def call():
        with pytest.raises(ValueError, match="a change of a table cannot be captured"):
            table.update(ids)
        slots = jagged.remap(ids, table)
        for change in (lambda: table.update([13]), lambda: table.load_state_dict(state)):
            with pytest.raises(ValueError, match="a change of a table cannot be captured"):
                change()
        return slots

    slots, replay = gpu.capture(call)
    replay()
    assert slots.tolist() == expected(table) == before


def test_a_table_on_another_device_must_be_moved_before_the_capture(gpu, kind):
    table, ids = new_table(kind), gpu.array(IDS)
    table.update(gpu.array([13], 1))

    def refused():
        with pytest.raises(ValueError, match="cannot move during the capture"):
            jagged.remap(ids, table)

    gpu.capture(refused)
    jagged.remap(ids, table)
    slots, replay = gpu.capture(lambda: jagged.remap(ids, table))
    table.update(gpu.array([14], 1))
    replay()
    assert slots.tolist() == expected(table)


def test_an_update_waits_for_a_lookup_on_another_stream(gpu, kind):
    table, ids = new_table(kind), gpu.array(IDS)
    table.update(gpu.array([13]))
    before = expected(table)
    with gpu.new_stream():
        slots = jagged.remap(ids, table)
    table.update(ids)
    with gpu.new_stream():
        later = jagged.remap(ids, table)
    jagged.check()
    assert slots.tolist() == before != later.tolist() == expected(table)
