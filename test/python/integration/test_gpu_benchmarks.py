"""Keeps the kit for a GPU host runnable where there is no GPU."""

import importlib
import json
import sys
import time

import pytest
from built_tools import ROOT

TOOLS = ROOT / "tools" / "gpu"

# The events are doubles that give each candidate the same time, and the graph records nothing.
DRY_RUN = f"""
    import sys, warnings
    from unittest import mock

    warnings.simplefilter("ignore")
    sys.path.insert(0, {str(TOOLS)!r})
    import gpu_timing, torch

    event = mock.Mock(**{{"elapsed_time.return_value": 1.0}})
    doubles = dict.fromkeys(["synchronize", "CUDAGraph", "graph"], mock.MagicMock())
    gpu_timing.ROUNDS, gpu_timing.LAPS = 2, 1
    timed = "pad", "x * 2 on 2M short rows of f32", "F1 ids, uniform"
    cases = [case for case in gpu_timing.cases() if "heavy" not in case.name]
    gpu_timing.cases = lambda: cases
    assert gpu_timing.main("") == 0

    with mock.patch.multiple(torch.cuda, Event=lambda enable_timing: event, **doubles):
        for case in cases:
            if case.name.startswith(timed):
                inputs, record = gpu_timing.draw_inputs(case), dict(launches=1, host_reads=0)
                gpu_timing.warm_and_compare(case, inputs, errors={{}})
                gpu_timing.time_and_judge(case, inputs, record)
                gpu_timing.show(dict(record, agree=[], errors={{}}))
"""

TESTS = """
import os, jagged, pytest

def test_fails(): assert 1 == 2
def test_crashes(): os._exit(7)
def test_loses_the_device(): jagged.check = None; assert False
def test_has_a_new_process(): jagged.check()
def test_skips(): pytest.skip()
"""

SLOW_WORKER = """
import time, journal
log = journal.Journal()
for name, seconds in ("quick", 0), ("slow", 60), ("last", 0):
    if name not in log.outcomes():
        log.start(name, 1)
        time.sleep(seconds)
        log.finish(name, journal.PASSED)
"""


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Runs Python as a worker. Gives whether it got to the end, and the outcomes so far."""
    monkeypatch.syspath_prepend(TOOLS)
    monkeypatch.setenv("PYTHONPATH", str(TOOLS), prepend=":")
    monkeypatch.chdir(tmp_path)
    journal = importlib.import_module("journal").Journal(tmp_path / "stage.jsonl")
    run_stage = importlib.import_module("stages").run_stage

    def run(*arguments, seconds=200, patience=200):
        deadline = time.monotonic() + seconds
        is_finished = run_stage([sys.executable, *arguments], journal, deadline, patience)
        return is_finished, journal.outcomes()

    return run


def test_all_candidates_agree_on_the_simulator_and_times_are_judged(run_python, tmp_path):
    path = tmp_path / "benchmarks.jsonl"
    output = run_python(DRY_RUN, JAGGED_TARGET="cuda-sim", GPU_KIT_JOURNAL=str(path))
    records = [json.loads(line) for line in path.read_text().splitlines()]
    assert {record["outcome"] for record in records[1::2]} == {"passed"}, output
    assert "agree: jagged, eager, compiled, Triton, FBGEMM" in output
    assert "absent: FBGEMM (none for this case)" in output
    assert output.count("jagged, in a graph    1,000.0 us") == 3
    assert (output.count("met: "), output.count("MISSED: ")) == (2, 1)


def test_a_crash_or_a_lost_device_fails_one_test(stage, tmp_path):
    (tmp_path / "test_a.py").write_text(TESTS)
    (tmp_path / "test_b.py").write_text("import not_installed")
    assert stage("-m", "pytest", "-p", "gpu_pytest", "--continue-on-collection-errors") == (
        True,
        {
            "test_a.py::test_fails": "failed",
            "test_a.py::test_crashes": "failed",
            "test_a.py::test_loses_the_device": "failed",
            "test_a.py::test_has_a_new_process": "passed",
            "test_a.py::test_skips": "skipped",
            "test_b.py": "failed",
        },
    )


def test_the_deadline_leaves_an_item_for_later_and_a_hang_fails_it(stage):
    assert stage("-c", SLOW_WORKER, seconds=3) == (False, {"quick": "passed"})
    expected = {"quick": "passed", "slow": "failed", "last": "passed"}
    assert stage("-c", SLOW_WORKER, patience=3) == (True, expected)


def test_a_worker_that_cannot_begin_is_not_started_again(stage):
    with pytest.raises(SystemExit, match="stage could not begin: exit status 1"):
        stage("-c", "import not_installed")
