import copy
import itertools
import json
import os
import pickle

import jagged
import numpy as np
import pytest
import safetensors.numpy
from guard_pages import limited_memory
from jagged._tables.safetensors import write_tensors
from reference import UNUSED

# Files are written and read on the host, whatever the target.
pytestmark = pytest.mark.cpu_only
IDS = np.array([5, -7, 5, 2**40, 9, 11])
TABLES = {
    "sorted": lambda: jagged.SortedTable(4, "distance_lfu", eviction_interval=2, first_slot=10),
    "hashed": lambda: jagged.HashedTable(8, max_probe=3, eviction="ttl", ttl=10),
}


def trained(kind):
    table = TABLES[kind]()
    for ids in (IDS[:2], IDS[2:4], IDS[4:]):
        table.update(ids, **({"now": 5} if kind == "hashed" else {}))
    return table


def state_of(table):
    return {name: (a.dtype, a.tolist()) for name, a in table.state_dict().items()}


@pytest.mark.parametrize("kind", TABLES)
def test_training_goes_on_from_a_file_as_if_it_had_not_stopped(kind, tmp_path):
    table = trained(kind)
    table.save(tmp_path / "table")
    loaded = jagged.load_table(tmp_path / "table")
    assert loaded.statistics == table.statistics
    for each in (table, loaded):
        each.update([3], **({"now": 50} if kind == "hashed" else {}))
    assert state_of(loaded) == state_of(table)
    assert jagged.remap(IDS, loaded).tolist() == jagged.remap(IDS, table).tolist()


def test_tables_that_do_not_train_are_saved_too(tmp_path):
    fixed = jagged.SortedTable.from_arrays([-7, 5], [3, 3], miss_slot=-1)
    for table in (fixed, jagged.SortedTable.from_arrays([], [], 2), jagged.StatelessTable(1000)):
        table.save(tmp_path / "table")
        loaded = jagged.load_table(tmp_path / "table")
        assert jagged.remap(IDS, loaded).tolist() == jagged.remap(IDS, table).tolist()


@pytest.mark.parametrize("kind", TABLES)
def test_the_safetensors_library_reads_the_state(kind, tmp_path):
    table = trained(kind)
    table.save(tmp_path / "table")
    arrays = safetensors.numpy.load_file(tmp_path / "table")
    for name, array in table.state_dict().items():
        if name != "_output_segments_tensor":
            np.testing.assert_array_equal(arrays[name], array, strict=True)


@pytest.mark.parametrize("kind", TABLES)
def test_any_damage_is_refused(kind, tmp_path):
    path = tmp_path / "table"
    trained(kind).save(path)
    whole, expected = path.read_bytes(), state_of(jagged.load_table(path))
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position])
        with pytest.raises(ValueError, match="cannot load the table"):
            jagged.load_table(path)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        with pytest.raises(ValueError, match="cannot load the table"):
            jagged.load_table(path)
    path.write_bytes(whole)
    assert state_of(jagged.load_table(path)) == expected


def test_other_versions_and_unsorted_ids_are_refused(tmp_path):
    path = tmp_path / "table"
    trained("sorted").save(path)
    with safetensors.safe_open(path, "numpy") as file:
        metadata = {name: text for name, text in file.metadata().items() if name != "crc32"}
    arrays = safetensors.numpy.load_file(path)
    assert json.loads(metadata["table"])["settings"]["policy"] == "distance_lfu"
    write_tensors(path, arrays, {**metadata, "version": "2"})
    with pytest.raises(ValueError, match="format version 2, but this release reads 1"):
        jagged.load_table(path)
    write_tensors(path, {**arrays, "_mch_sorted_raw_ids": np.array([1, 3, 2, UNUSED])}, metadata)
    with pytest.raises(ValueError, match="entry 2 is 2 after 3"):
        jagged.load_table(path)
    safetensors.numpy.save_file(arrays, path)
    with pytest.raises(ValueError, match="load_state_dict"):
        jagged.load_table(path)


WILD = [-(2**63), -1, 0, 2**31, 2**62, 2**63 - 1, 2**64, 0.5, float("inf"), "a", None, [], {}]


def forgeries(value):
    """`value` with each of its parts wild in turn."""
    if isinstance(value, np.ndarray):
        yield from (value[1:], np.append(value, value), value[None], value.astype("i4"), value[:0])
        for entry, number in itertools.product({0, value.size - 1} - {-1}, WILD[:6]):
            if value.size:
                forged = value.copy()
                forged.flat[entry] = np.int64(number).astype(value.dtype)
                yield forged
        return
    yield from WILD
    for key in value if isinstance(value, dict) else ():
        yield {name: part for name, part in value.items() if name != key}
        yield from ({**value, key: forged} for forged in forgeries(value[key]))
    for entry in range(len(value)) if isinstance(value, list) else ():
        yield from ([*value[:entry], forged, *value[entry + 1 :]] for forged in WILD)


def refuse_or_train(path):
    """Whether the file is refused. If it is not, the table must work."""
    try:
        table = jagged.load_table(path)
    except ValueError as error:
        return f"cannot load the table {str(path)!r}" in str(error)
    jagged.remap(IDS, table), repr(table), table.statistics.load
    try:
        table.state_dict()
    except ValueError:
        return False  # As from `from_arrays`, which makes tables that do not train.
    table.update(IDS), table.update(IDS), table.save(path)
    return False


@pytest.mark.parametrize("kind", TABLES)
def test_a_forged_file_with_a_right_checksum_is_refused_or_works(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path, (description, arrays) = tmp_path / "table", trained(kind)._contents()
    header = {"format": "jagged.table", "version": "1", "kind": kind}
    cases = [(forged, arrays) for forged in forgeries(description)]
    cases += [(description, forged) for forged in forgeries(arrays) if isinstance(forged, dict)]
    refusals = 0
    for forged_description, forged_arrays in cases:
        write_tensors(path, forged_arrays, {**header, "table": json.dumps(forged_description)})
        with limited_memory(2**29):
            refusals += refuse_or_train(path)
    assert len(cases) // 2 < refusals < len(cases)


def test_a_forged_header_is_refused(tmp_path):
    path = tmp_path / "table"
    trained("hashed").save(path)
    whole = path.read_bytes()
    end = 8 + int.from_bytes(whole[:8], "little")
    header = json.loads(whole[8:end])
    for forged in forgeries(header):
        text = json.dumps(forged).encode()
        path.write_bytes(len(text).to_bytes(8, "little") + text + whole[end:])
        assert refuse_or_train(path) or json.loads(text) == header, forged


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("the disk is full")

    trained("hashed").save(tmp_path / "table")
    before = (tmp_path / "table").read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk is full"):
        trained("sorted").save(tmp_path / "table")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_appended_bytes_are_refused(tmp_path):
    trained("hashed").save(tmp_path / "table")
    with open(tmp_path / "table", "ab") as file:
        file.write(b"more")
    with pytest.raises(ValueError, match="4 bytes that belong to no array"):
        jagged.load_table(tmp_path / "table")


@pytest.mark.parametrize("name", ["missing/table", "file/table", "directory"])
def test_a_failed_save_names_the_path_that_was_given(name, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "directory").mkdir()
    with pytest.raises((FileNotFoundError, NotADirectoryError, IsADirectoryError)) as caught:
        jagged.StatelessTable(3).save(tmp_path / name)
    assert str(caught.value).endswith(f": '{tmp_path / name}'")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["directory", "file"]


def test_the_state_of_another_policy_is_refused():
    with pytest.raises(ValueError, match=r"_mch_last_access_iter, .* the policy 'lfu'"):
        jagged.SortedTable(4, first_slot=10).load_state_dict(trained("sorted").state_dict())
    with pytest.raises(ValueError, match=r"_hash_zch_metadata, .* no eviction"):
        jagged.HashedTable(8, max_probe=3).load_state_dict(trained("hashed").state_dict())


def test_a_hashed_id_may_lie_in_only_one_slot():
    table = jagged.HashedTable(8, reserved=2)
    (own,), _ = table.update_and_remap([5])
    for slot in ((own + 1) % 6, 7):
        state = table.state_dict()
        state["_hash_zch_identities"][slot] = 5
        with pytest.raises(ValueError, match=f"id 5 lies both in slot {own} and in {slot}"):
            table.load_state_dict(state)


def test_the_states_of_shards_are_joined():
    shards = [jagged.SortedTable(3, first_slot=first) for first in (0, 3)]
    for shard, ids in zip(shards, ([8, 9], [1]), strict=True):
        shard.update(ids)
    first, second = (shard.state_dict() for shard in shards)
    state = {n: np.append(a, second[n]) if len(a) == 3 else a for n, a in first.items()}
    state["_output_segments_tensor"][2] = 6
    table = jagged.SortedTable(6)
    table.load_state_dict(state)
    assert jagged.remap([1, 8, 9, 2], table).tolist() == [4, 0, 1, 5]
    # The first shard's miss slot is free for an id now.
    assert sorted(table.update([20, 21])) == [2, 3]


@pytest.mark.parametrize(
    ("kind", "name", "change", "message"),
    [
        ("sorted", "_mch_sorted_raw_ids", np.flip, "must ascend"),
        ("sorted", "_mch_remapped_ids_mapping", lambda a: a | 1, "each slot from 10 to 13"),
        ("sorted", "_mch_counts", np.negative, "each of _mch_counts must be from 0"),
        ("sorted", "_mch_counts", lambda a: a | UNUSED, f"to {UNUSED // 2}, but it is {UNUSED}"),
        ("sorted", "_mch_counts", lambda a: a[1:], r"shape \(4,\), but .* \(3,\)"),
        ("hashed", "_hash_zch_identities", lambda a: np.roll(a, 4), "cannot have been inserted"),
        ("hashed", "_hash_zch_metadata", np.int64, "must be int32"),
        ("hashed", "_hash_zch_bucket", lambda a: a + 1, "2 buckets, but the table has 1"),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(kind, name, change, message):
    table, state = TABLES[kind](), trained(kind).state_dict()
    with pytest.raises(ValueError, match=message):
        table.load_state_dict({**state, name: change(state[name])})
    assert state_of(table) == state_of(TABLES[kind]())
    table.load_state_dict(state)
    assert state_of(table) == state_of(trained(kind))


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
def test_a_copy_is_an_independent_table(kind, clone):
    table = trained(kind)
    before, other = state_of(table), clone(table)
    assert (state_of(other), other.statistics) == (before, table.statistics)
    other.update([77, 77, 77])
    assert state_of(table) == before != state_of(other)
