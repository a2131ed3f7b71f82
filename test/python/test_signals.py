"""The handlers of the host process, and Ctrl-C."""

import textwrap

import pytest

pytestmark = [pytest.mark.cpu_only, pytest.mark.unsanitized]

PRELUDE = """
import ctypes, os, signal, threading, time, jagged, numpy as np, pytest

def press_ctrl_c():
    # By work done and not by the clock, so that the next call has begun on a busy machine too.
    def press(due):
        while time.process_time() < due:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, args=[time.process_time() + 0.05], daemon=True).start()
"""


@pytest.fixture
def run(run_python):
    return lambda code, **variables: run_python(PRELUDE + textwrap.dedent(code), **variables)


@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
def test_no_handler_changes(run, target):
    code = """
        import faulthandler

        def actions():
            found = [ctypes.create_string_buffer(256) for _ in range(32)]
            for number, action in enumerate(found):
                ctypes.CDLL(None).sigaction(number, None, action)
            # The handler, the mask and the flags of a `struct sigaction`.
            return [(action.raw[:16], action.raw[136:139]) for action in found]

        faulthandler.register(signal.SIGINT)
        before = actions()
        jagged.HashedTable(4).update([1])
        jagged.jit(jagged.to_dense).explain(jagged.from_list([[1]]))
        jagged._native.Program("func.func @main() { return }", "target=cuda", b"cache", [], [])
        print(actions() == before, len(os.listdir("cache")) > 1)
    """
    assert run(code, JAGGED_CACHE_DIR="cache", JAGGED_TARGET=target) == "True True"


def test_ctrl_c_ends_a_compilation(run):
    code = """
        x = jagged.from_list([[1], [2, 3]])
        slow = jagged.jit(lambda x: [jagged.pad(x, [(0, 0), (n, 1)]) for n in range(300)])
        source = slow.source(x)
        press_ctrl_c()
        with pytest.raises(KeyboardInterrupt):
            jagged._native.Program(source, "", b"cache", [], [])
        print(jagged.to_dense(x).tolist(), os.path.exists("cache"))
    """
    assert run(code) == "[[1, 0], [2, 3]] False"


# A full table in which each new id searches everywhere, so that few ids take long.
FULL = """
size = 2**15
table = jagged.HashedTable(size, max_probe=size, eviction="lru", ttl=0)
table.update(np.arange(size), now=0)
"""


@pytest.mark.parametrize(
    ("setup", "update"),
    [
        (FULL, "table.update(np.arange(size, 1000 * size), now=1)"),
        (
            "table = jagged.SortedTable(64); table.update(np.arange(9))\n"
            "ids = np.random.default_rng(0).integers(0, 2**62, 20_000_000)",
            "table.update(ids)",
        ),
    ],
    ids=["hashed", "sorted"],
)
def test_ctrl_c_leaves_the_table_as_it_was(run, setup, update):
    code = f"""
        import pickle
        before = pickle.dumps(table)
        press_ctrl_c()
        with pytest.raises(KeyboardInterrupt):
            {update}
        print(pickle.dumps(table) == before)
    """
    assert run(f"{setup}\n{textwrap.dedent(code)}") == "True"


def test_a_handler_that_raises_nothing_lets_the_update_finish(run):
    code = """
        import copy
        twin, ids, calls = copy.copy(table), np.arange(size, size + size // 4), []
        signal.signal(signal.SIGINT, lambda *_: calls.append(table.statistics.evictions))
        press_ctrl_c()
        same = table.update(ids, now=1).tolist() == twin.update(ids, now=1).tolist()
        print(same, table.statistics == twin.statistics, calls)
    """
    assert run(FULL + textwrap.dedent(code)) == "True True [0]"
