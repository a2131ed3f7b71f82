"""Keeps the GPU benchmarks runnable where there is no GPU."""

import re

from built_tools import ROOT

# The events are doubles that give each candidate the same time, and the graph records nothing.
DRY_RUN = f"""
    import sys, warnings
    from unittest import mock

    warnings.simplefilter("ignore")
    sys.path.insert(0, {str(ROOT / "tools" / "gpu")!r})
    import gpu_timing, torch

    for case in gpu_timing.cases():
        if "heavy" not in case.name:
            assert gpu_timing.run_case(case), case.name

    event = mock.Mock(**{{"elapsed_time.return_value": 1.0}})
    doubles = dict.fromkeys(["synchronize", "CUDAGraph", "graph"], mock.MagicMock())
    gpu_timing.ROUNDS, gpu_timing.LAPS = 2, 1
    with mock.patch.multiple(torch.cuda, Event=lambda enable_timing: event, **doubles):
        for case in gpu_timing.cases():
            if case.name.startswith(("pad", "scatter-add", "F1 ids, uniform")):
                inputs = gpu_timing.draw_inputs(case)
                assert not gpu_timing.warm_and_compare(case, inputs)
                gpu_timing.time_and_judge(case, inputs, launches=1, reads=0)
"""


def test_all_candidates_agree_on_the_simulator_and_times_are_judged(run_python):
    output = run_python(DRY_RUN, JAGGED_TARGET="cuda-sim")
    assert "agree: jagged, eager, compiled, Triton, FBGEMM" in output
    assert len(re.findall(r"in a graph +1,000.0 us", output)) == 3
    assert re.findall(r"(met|MISSED): ", output) == ["met", "met", "MISSED"]
