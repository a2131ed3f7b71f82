import signal

import jagged
import numpy as np
import pytest
from reference import UNUSED
from samples import IS_ON_GPU
from table_models import SortedModel, batches

# A simulated GPU takes a third of a second for each eviction.
STEPS = 6 if IS_ON_GPU else 200
CALLS = [[30, 10, 30, 20], [30, 40, 10, 30], [50, 50, 40, 20]]
CALLS += [[60, 50, 10, 70], [80, 80, 20, 40], [90, 10, 20, 90]]


def state_of(table):
    state = {name: array.tolist() for name, array in table.state_dict().items()}
    del state["_output_segments_tensor"]
    return state


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("policy", "slots", "evicted"),
    [
        ("lfu", "3333 0310 3332 3213 3333 3133", [[0, 1, 2], [2], []]),
        ("lru", "3333 0210 3323 0213 3333 0120", [[0, 1, 2], [2, 0], [2, 0]]),
        ("distance_lfu", "3333 0210 3323 3213 3333 0120", [[0, 1, 2], [2], [2, 0]]),
    ],
)
def test_six_steps_as_torchrec_takes_them(policy, slots, evicted):
    table = jagged.SortedTable(4, policy, eviction_interval=2)
    steps = [table.update_and_remap(ids) for ids in CALLS]
    assert " ".join("".join(map(str, step[0])) for step in steps) == slots
    assert [step[1].tolist() for step in steps] == [part for e in evicted for part in ([], e)]


@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        ("lfu", {"first_slot": 100}),
        ("lru", {"eviction_interval": 3, "cap_history": True}),
        pytest.param("distance_lfu", {"eviction_interval": 2}, marks=pytest.mark.cpu_only),
        ("distance_lfu", {"decay_exponent": 1.7, "threshold_filter": "probabilistic"}),
        pytest.param(
            "lru", {"decay_exponent": 2, "threshold_filter": "average"}, marks=pytest.mark.cpu_only
        ),
        pytest.param("lfu", {"threshold_filter": "dynamic"}, marks=pytest.mark.cpu_only),
    ],
)
def test_training_follows_the_model(rng, policy, settings):
    if settings.get("threshold_filter") in ("dynamic", "probabilistic"):
        settings["filter_parameter"] = 0.7
    size = 12 if IS_ON_GPU else 40
    table, model = (kind(size, policy, **settings) for kind in (jagged.SortedTable, SortedModel))
    owners = {}
    for ids in batches(rng, STEPS, largest=90, vocabulary=300):
        ids[rng.random(len(ids)) < 0.05] = UNUSED
        random = rng.random(300, np.float32)
        slots, evicted = table.update_and_remap(ids, random=random)
        assert evicted.tolist() == model.update(ids.tolist(), random)
        assert slots.tolist() == model.remap(ids.tolist())
        assert state_of(table) == model.state()
        before, owners = owners, {entry[1]: entry[0] for entry in model.entries}
        assert not before or {s for s in owners if owners[s] != before[s]} == set(evicted.tolist())
    assert table.statistics.load == 1
    assert table.statistics.evictions > 0


@pytest.mark.cpu_only
def test_an_update_of_many_tasks(rng):
    table, model = jagged.SortedTable(50_000, "distance_lfu"), SortedModel(50_000, "distance_lfu")
    pool = rng.integers(-(2**63), UNUSED, 120_000)
    for _ in range(2):
        ids = rng.choice(pool, 140_000)
        assert table.update(ids).tolist() == model.update(ids.tolist())
    assert state_of(table) == model.state()
    assert jagged.remap(pool, table).tolist() == model.remap(pool.tolist())


@pytest.mark.parametrize("policy", ["lfu", "lru"])
def test_few_ids_update_a_large_table(rng, policy):
    """Only some chunks are ranked, and the index is patched until it is built anew."""
    size, steps = (300, 4) if IS_ON_GPU else (1500, 150)
    table, model = jagged.SortedTable(size, policy), SortedModel(size, policy)
    pool = rng.integers(-(2**63), UNUSED, 2 * size)
    for step in range(steps):
        ids = pool[: size - 20] if step == 1 else rng.choice(pool, step % 9).repeat(step % 4 + 1)
        assert table.update(ids).tolist() == model.update(ids.tolist())
        assert state_of(table) == model.state()
        assert jagged.remap(pool, table).tolist() == model.remap(pool.tolist())


def test_statistics():
    table = jagged.SortedTable(4)
    assert table.update([5]).tolist() == [2]
    table.update([5, 6, 6, 7, 7, 8, 8, 8, UNUSED])
    assert table.statistics == jagged.TableStatistics(3, used=3, hits=1, misses=8, evictions=0)
    table.update([9] * 4)
    assert table.statistics.evictions == 1


def test_empty_batches_and_a_table_with_no_room():
    table = jagged.SortedTable(3, eviction_interval=2)
    assert [table.update(ids).tolist() for ids in ([], [], [4], [])] == [[], [], [], [1]]
    assert jagged.SortedTable(1, first_slot=7).update_and_remap([4])[0].tolist() == [7]


def test_only_the_window_counts_and_ids_are_copied():
    table = jagged.SortedTable(9, eviction_interval=2)
    values = np.array([1, 2, 3, 4], np.int32)
    table.update(jagged.from_offsets(values, [1, 1, 3]))
    values[:] = 0
    table.update([])
    assert table.state_dict()["_mch_sorted_raw_ids"][:3].tolist() == [2, 3, UNUSED]


def test_a_failed_update_changes_nothing():
    table = jagged.SortedTable(
        9,
        "distance_lfu",
        decay_exponent=1.7,
        threshold_filter="probabilistic",
        filter_parameter=0.7,
    )
    before = state_of(table)
    with pytest.raises(ValueError, match="1 random numbers for 2 ids"):
        table.update([1, 2], random=np.zeros(1, np.float32))
    with pytest.raises(TypeError, match="integers"):
        table.update([0.5])
    with pytest.raises(TypeError, match="jitted function cannot update"):
        jagged.jit(lambda t: t.update([1]))(table)
    assert (state_of(table), table.statistics.misses) == (before, 0)


def test_a_jitted_function_sees_updates_of_a_table_that_it_captured():
    table = jagged.SortedTable(4)
    lookup = jagged.jit(lambda ids: jagged.remap(ids, table))
    assert lookup(np.array([5])).tolist() == [3]
    table.update([5])
    assert lookup(np.array([5])).tolist() == [2]


def test_a_table_from_arrays_trains_if_torchrec_could_have_built_it():
    table = jagged.SortedTable.from_arrays([7, UNUSED, UNUSED], [1, 0, 2], 2)
    assert table.update_and_remap([7, 8])[0].tolist() == [1, 0]
    with pytest.raises(ValueError, match="last entry must be unused"):
        jagged.SortedTable.from_arrays([7], [1], 0).update([8])


@pytest.mark.cpu_only
def test_a_lookup_allocates_only_its_result(rng):
    ids = rng.integers(0, 2000, 50_000)
    for table in (jagged.SortedTable(1000), jagged.HashedTable(1000)):
        table.update(ids)
        with jagged.profile() as profile:
            jagged.remap(ids, table)
        assert profile.bytes_allocated == ids.nbytes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 0}, "size must be from 1"),
        ({"policy": "fifo"}, "policy must be one of .*'fifo'"),
        ({"eviction_interval": 0}, "eviction_interval"),
        ({"decay_exponent": float("nan")}, "decay_exponent"),
        ({"filter_parameter": 2}, "take a parameter"),
        ({"threshold_filter": "probabilistic", "filter_parameter": 2}, "from 0 to 1,"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises(ValueError, match=message):
        jagged.SortedTable(**{"size": 4, **arguments})


def test_an_empty_first_batch_does_not_set_the_cap():
    table = jagged.SortedTable(4, cap_history=True)
    table.update([])
    table.update([1])
    assert table.statistics.used == 1


@pytest.mark.cpu_only
def test_ctrl_c_after_a_sorted_update_undoes_it(monkeypatch):
    table = jagged.SortedTable(4)
    monkeypatch.setattr(
        jagged._tables.sorted_table, "remap", lambda *_: signal.raise_signal(signal.SIGINT)
    )
    with pytest.raises(KeyboardInterrupt):
        table.update_and_remap([1])
    np.testing.assert_equal(table.state_dict(), jagged.SortedTable(4).state_dict())
