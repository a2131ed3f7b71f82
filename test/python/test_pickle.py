import copy
import pickle

import jagged
import numpy as np
import pytest

pytestmark = pytest.mark.cpu_only


def test_only_the_window_is_stored():
    stored = pickle.dumps(jagged.from_offsets(np.arange(10**6), [[1, 2], [0, 500, 502, 10**6]]))
    assert len(stored) < 1000
    assert pickle.loads(stored).to_list() == [[[500, 501]]]


def test_facts_survive_and_the_same_code_serves():
    x = jagged.from_lengths(np.arange(4), [2, 2]).assume(length=2)
    jagged.to_dense(x)
    y = pickle.loads(pickle.dumps(x, protocol=5))
    with jagged.profile() as profile:
        assert np.shares_memory(jagged.to_dense(y), y.values)
    assert profile.compilations == profile.cache_loads == 0


def test_a_copy_is_shallow_unless_it_is_deep():
    x = jagged.from_offsets(np.arange(4), [1, 3])
    assert copy.copy(x).offsets.tolist() == [1, 3]
    assert np.shares_memory(copy.copy(x).values, x.values)
    assert not np.shares_memory(copy.deepcopy(x).values, x.values)


def test_a_new_process_takes_tensors_and_tables(run_python, tmp_path):
    k = jagged.KeyedJaggedTensor(["a", "b"], [5, 6], [1, 0, 1], [7, 8], [[1], [2]], [[0], [1]])
    table = jagged.SortedTable.from_arrays([6], [3], miss_slot=0)
    (tmp_path / "batch").write_bytes(pickle.dumps((k, table)))
    code = """
        import pickle, pathlib
        k, table = pickle.loads(pathlib.Path("batch").read_bytes())
        import jagged
        print(jagged.remap(k, table), k.inverse_indices.tolist())
    """
    assert run_python(code) == f"{jagged.remap(k, table)} [[0], [1]]"
