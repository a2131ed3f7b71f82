import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import jagged
import numpy as np
import pytest
import reference
from jagged import _native
from reference import assert_same_bits
from samples import tensor, with_lengths

pytestmark = pytest.mark.cpu_only

PRELUDE = """
import os, jagged, numpy, reference, samples

def work():
    rng = numpy.random.default_rng(0)
    x = samples.with_lengths(rng, rng.integers(0, 300, 2000))
    reference.assert_same_bits(jagged.to_dense(samples.tensor(x)), reference.to_dense(x))

def threads_started_by_work():
    before = len(os.listdir("/proc/self/task"))
    work()
    return len(os.listdir("/proc/self/task")) - before
"""


@pytest.mark.parametrize("count", [1, 3])
def test_thread_count(run_python, count):
    started = run_python(
        PRELUDE + "print(threads_started_by_work())", JAGGED_NUM_THREADS=str(count)
    )
    assert int(started) == count - 1


def test_bad_thread_counts(run_python):
    code = """
        for setting in ["0", "-1", "two", "2x", "99999999999"]:
            os.environ["JAGGED_NUM_THREADS"] = setting
            try:
                work()
            except ValueError as error:
                print("JAGGED_NUM_THREADS" in str(error) and repr(setting) in str(error))
        os.environ["JAGGED_NUM_THREADS"] = "2"
        print(threads_started_by_work())
    """
    assert run_python(PRELUDE + textwrap.dedent(code)).split() == ["True"] * 5 + ["1"]


def test_a_forked_child_runs_and_compiles(run_python):
    code = """
        import signal, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        work()
        if os.fork() == 0:
            signal.alarm(120)
            os.environ["JAGGED_CACHE_DIR"] = ""
            print(threads_started_by_work(), jagged.pad(numpy.array([7]), [(1, 0)]))
        else:
            print(os.wait()[1])
            work()
    """
    assert run_python(PRELUDE + textwrap.dedent(code), JAGGED_NUM_THREADS="3") == "2 [0 7]\n0"


def test_a_fork_waits_for_a_compilation(run_python):
    code = """
        import os, signal, threading, warnings, jagged, numpy
        from jagged import _native
        warnings.simplefilter("ignore", DeprecationWarning)
        arguments = ["func.func @main() { return }", "", os.fsencode(os.getcwd()), [], []]
        _native.Program(*arguments)
        done = threading.Event()
        def load():
            while not done.is_set():
                _native.Program(*arguments)
        threading.Thread(target=load).start()
        statuses = set()
        for _ in range(150):
            if os.fork() == 0:
                signal.alarm(20)
                _native.Program(*arguments)
                os._exit(0)
            statuses.add(os.wait()[1])
        done.set()
        print(statuses)
    """
    assert run_python(code) == "{0}"


@pytest.mark.parametrize("step", ["jagged.to_dense", "jagged.jit(lambda x: time.sleep(1e-3) or x)"])
def test_a_daemon_thread_may_be_in_a_call_at_exit(run_python, step):
    code = f"""
        import threading, time, jagged, numpy
        x = jagged.from_lengths(numpy.ones(30000), numpy.full(3000, 10))
        started = threading.Event()
        def repeat():
            while True:
                {step}(x)
                started.set()
        threading.Thread(target=repeat, daemon=True).start()
        started.wait()
        time.sleep(0.1)
    """
    run_python(code)


def test_many_threads_compile_call_and_fail_at_once(rng):
    inputs = [with_lengths(rng, rng.integers(0, 300, 1000)) for _ in range(8)]
    select = jagged.jit(lambda x, rows: jagged.to_dense(x[rows], 257))
    start = threading.Barrier(len(inputs))

    def work(number):
        start.wait()
        x, expected = tensor(inputs[number]), reference.to_dense(inputs[number], 257)
        for _ in range(20):
            assert_same_bits(select(x, np.arange(1000)), expected)
            with pytest.raises(IndexError, match=f"index {1000 + number} "):
                select(x, np.array([1000 + number]))

    with ThreadPoolExecutor(len(inputs)) as pool:
        list(pool.map(work, range(len(inputs))))


def test_threads_compile_different_programs_at_once():
    start = threading.Barrier(4)

    def work(low):
        start.wait()
        return jagged.jit(lambda a: jagged.pad(a, [(low, 11)]))(np.array([7])).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[0] * low + [7] + [0] * 11 for low in range(4)]


def lets_another_thread_run(step):
    go, has_run = threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(go.wait()))
    interval = sys.getswitchinterval()
    # Now a thread gets the GIL only if its holder gives it up.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        return any(step() is not None and has_run for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_calls_and_compilations_release_the_gil():
    values = np.arange(100_000)
    jagged.pad(values, [(1, 0)])
    source = "func.func @main() { return }"
    assert not lets_another_thread_run(int)
    assert lets_another_thread_run(lambda: jagged.pad(values, [(1, 0)]))
    assert lets_another_thread_run(lambda: _native.Program(source, "", b"", [], []))


def test_turning_checks_off_affects_no_other_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with jagged.checks(False), pytest.raises(IndexError, match="index 7"):
            pool.submit(jagged.getitem, np.arange(3), [7]).result()
