import copy
import signal

import jagged
import numpy as np
import pytest
from reference import UNUSED
from samples import IS_ON_GPU
from table_models import HashedModel, batches, murmur

STEPS = 40 if IS_ON_GPU else 200


def stored(table, name="_hash_zch_identities"):
    return table.state_dict()[name].ravel().tolist()


def test_the_hash_is_fbgemms():
    ids = [0, 1, 42, -1, 2**40 + 3, UNUSED]
    assert jagged.remap(ids, jagged.StatelessTable(1000)).tolist() == [8, 125, 104, 913, 567, 159]
    assert murmur(42) == 0x4B5C06ECCA824928
    wide = jagged.StatelessTable(2**62 + 1, first_slot=-5)
    assert jagged.remap(ids, wide).tolist() == [murmur(x) % (2**62 + 1) - 5 for x in ids]


@pytest.mark.parametrize(
    ("eviction", "slots", "evicted"), [("ttl", [7, 1], [7]), ("lru", [0, 1], [0])]
)
def test_three_calls_as_fbgemm_takes_them(eviction, slots, evicted):
    table = jagged.HashedTable(8, max_probe=3, eviction=eviction, ttl=10)
    calls = [(100, [6, 13]), (105, [14, 25, 6]), (120, [25, 14])]
    results = [[a.tolist() for a in table.update_and_remap(ids, now=now)] for now, ids in calls]
    assert results == [[[7, 0], []], [[1, 7, 7], []], [slots, evicted]]
    assert table.statistics == jagged.TableStatistics(8, used=3, hits=2, misses=5, evictions=1)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_probe": 20},
        {"max_probe": 3, "eviction": "ttl", "ttl": 10},
        {"max_probe": 11, "eviction": "lru", "ttl": 6, "buckets": 3, "fallback": False},
        {"eviction": "ttl", "ttl": 0, "buckets": 2, "id_range": 2**62, "reserved": 5, "opt_in": 60},
        {"max_probe": 4, "eviction": "lru", "ttl": 3, "reserved": 2, "opt_in": 30},
    ],
    ids=str,
)
def test_insertion_has_the_result_of_input_order(rng, settings):
    table, model = jagged.HashedTable(96, **settings), HashedModel(96, **settings)
    now = 0
    for ids in batches(rng, STEPS, largest=300, vocabulary=400):
        ids[rng.random(len(ids)) < 0.03] = -1
        now, random = now + int(rng.integers(8)), rng.random(len(ids), np.float32)
        assert jagged.remap(ids, table).tolist() == model.remap(ids.tolist())
        slots, evicted = table.update_and_remap(ids, now=now, random=random)
        assert (slots.tolist(), evicted.tolist()) == model.update(ids.tolist(), now, random)
        assert stored(table) == model.ids
        assert "eviction" not in settings or stored(table, "_hash_zch_metadata") == model.expiry
    assert table.statistics.used == 96 - model.ids.count(-1) > 80


def test_many_ids_in_a_window_of_a_jagged_tensor(rng):
    settings = {"max_probe": 3, "eviction": "ttl", "ttl": 10}
    table, model = jagged.HashedTable(9000, **settings), HashedModel(9000, **settings)
    for now in (0, 20):
        values = rng.integers(-8000, 8000, 20_000, np.int32)
        x = jagged.from_offsets(values, [5, 5, 19_990])
        slots, evicted = table.update_and_remap(x, now=now)
        expected = model.update(values[5:19_990].tolist(), now)
        assert (slots.to_list(), evicted.tolist()) == ([[], expected[0]], expected[1])


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"eviction": "ttl", "ttl": 1},
        {"eviction": "lru", "ttl": 1, "buckets": 5},
        {"eviction": "lru", "ttl": 0, "buckets": 5, "reserved": 20, "opt_in": 70},
    ],
    ids=str,
)
def test_threads_that_insert_side_by_side_keep_the_order(rng, settings):
    table, model = (
        kind(15_000, max_probe=3, **settings) for kind in (jagged.HashedTable, HashedModel)
    )
    for now in (0, 1, 3):
        ids, random = rng.integers(0, 30_000, 18_000), rng.random(18_000, np.float32)
        slots, evicted = table.update_and_remap(ids, now=now, random=random)
        assert (slots.tolist(), evicted.tolist()) == model.update(ids.tolist(), now, random)
    assert stored(table) == model.ids


def test_a_full_table_and_the_mark_of_empty_slots():
    table = jagged.HashedTable(4, fallback=False)
    assert jagged.remap([-1, 0], table).tolist() == [-1, -1]
    slots, _ = table.update_and_remap([-1, -(2**63), UNUSED, 0, -2, 9])
    assert (sorted(slots[1:5]), slots[0], slots[5]) == ([0, 1, 2, 3], -1, -1)
    assert table.update([]).tolist() == []


@pytest.mark.cpu_only
def test_lists_of_rows_and_of_unsigned_ids():
    table = jagged.HashedTable(4, fallback=False)
    table.update([2**63 + 5, 1])
    assert sorted(stored(table)) == [5 - 2**63, -1, -1, 1]
    assert jagged.remap([[2, 1], []], table).to_list() == [[-1, stored(table).index(1)], []]


@pytest.mark.cpu_only
def test_an_update_does_not_copy_the_table():
    table = jagged.HashedTable(1_000_000, max_probe=20)
    with jagged.profile() as profile:
        table.update([1, 2, 3])
    assert profile.bytes_allocated < 1000
    assert sorted(set(stored(table))) == [-1, 1, 2, 3]


def test_a_failed_update_changes_nothing():
    table, offsets = jagged.HashedTable(8, max_probe=3, eviction="ttl", ttl=10), np.array([0, 1, 2])
    x = jagged.from_offsets(np.array([1, 2], np.int32), offsets)
    offsets[2] = 3
    with pytest.raises(ValueError, match="ends at offset 3"):
        table.update(x)
    assert stored(table) == stored(table, "_hash_zch_metadata") == [-1] * 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"buckets": 3}, "8 slots into 3 equal buckets"),
        ({"max_probe": 0}, "max_probe must be from 1"),
        ({"eviction": "ttl"}, "both eviction and ttl"),
        ({"eviction": "lfu", "ttl": 1}, "eviction must be one of"),
        ({"reserved": 8}, "reserved must be from 0 to 7"),
        ({"opt_in": 50}, "needs reserved slots"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises(ValueError, match=message):
        jagged.HashedTable(8, **arguments)


@pytest.mark.cpu_only
def test_ctrl_c_loses_no_evicted_slot(monkeypatch):
    def interrupted(*arguments):
        result = update(*arguments)
        signal.raise_signal(signal.SIGINT)
        return result

    table, update = (
        jagged.HashedTable(4, eviction="ttl", ttl=0),
        jagged._tables.hashed_table._update,
    )
    table.update([1, 2, 3, 4], now=0)
    with monkeypatch.context() as patch:
        patch.setattr(jagged._tables.hashed_table, "_update", interrupted)
        with pytest.raises(KeyboardInterrupt):
            table.update([5, 6], now=1)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert table.statistics.evictions == 2
    for each in (copy.copy(table), table):
        assert each.update([7], now=1).tolist() == sorted(jagged.remap([5, 6, 7], each))
        assert each.update([7], now=1).tolist() == []
