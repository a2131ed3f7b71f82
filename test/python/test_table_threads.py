"""What other threads and forked children see of a table that is being updated."""

from concurrent.futures import ThreadPoolExecutor

import jagged
import numpy as np
import pytest
from samples import IS_ON_GPU

COUNT, STEPS = (500, 10) if IS_ON_GPU else (40_000, 25)
SIZE = 4 * STEPS * COUNT


def assert_sees_whole_updates(update, look_up):
    """Each update stores one row of new ids. `look_up` gives -1 for those not stored."""
    ids = np.arange(STEPS * COUNT).reshape(STEPS, COUNT)
    look_up(ids.ravel())
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(lambda: [update(row) for row in ids])
        while not training.done():
            found = (np.asarray(look_up(ids[:, ::50].ravel())) >= 0).reshape(STEPS, -1)
            assert found.all(1).tolist() == found.any(1).tolist()
        training.result()
    assert (np.asarray(look_up(ids.ravel())) >= 0).all()


def keyed(ids, table):
    return jagged.remap(jagged.KeyedJaggedTensor(["a"], ids, [len(ids)]), {"a": table}).values


@pytest.mark.parametrize("look_up", [jagged.remap, jagged.jit(jagged.remap), keyed])
def test_a_lookup_sees_all_of_an_update_or_none(look_up):
    table = jagged.HashedTable(SIZE, fallback=False)
    assert_sees_whole_updates(table.update, lambda ids: look_up(ids, table))


@pytest.mark.cpu_only
@pytest.mark.parametrize("kind", ["SortedTable", "HashedTable"])
def test_a_forked_child_has_a_whole_table(run_python, kind):
    code = f"""
        import copy, os, signal, threading, warnings, jagged, numpy as np
        warnings.simplefilter("ignore", DeprecationWarning)
        table, done = jagged.{kind}(200_000), threading.Event()
        empty, ids = table.state_dict(), np.arange(100_000)

        def train():
            while not done.is_set():
                table.update(ids)
                table.save("parent")
                table.load_state_dict(empty)

        def is_whole():
            table.save("child")
            stored = jagged.load_table("child").state_dict()
            loaded = jagged.{kind}(200_000)
            loaded.load_state_dict(stored)
            used = table.statistics.used
            table.update(ids)
            return loaded.statistics.used == used in (0, len(ids))

        table.update(ids)
        (thread := threading.Thread(target=train)).start()
        statuses = set()
        for _ in range(25):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(not is_whole())
            statuses.add(os.wait()[1])
        done.set()
        thread.join()
        print(statuses, sorted(os.listdir()))
    """
    assert run_python(code) == "{0} ['child', 'parent']"
