"""Checks the candidates of each GPU benchmark against each other, and times them by CUDA events."""

import statistics
import sys
import traceback
from functools import partial

import torch
from gpu_cases import AHEAD, EAGER, IS_SIMULATED, NEAR_COPY, OURS, Calls, Case, cases, jagged
from run import NOTHING_MATCHED

COPY, GRAPH = "copy", "in a graph"
ROUNDS, LAPS = 15, 5


def draw_inputs(case: Case) -> list[Calls]:
    """Rotating through several keeps each out of the L2 cache. A huge one needs no others."""
    torch.manual_seed(0)
    before, inputs = torch.cuda.memory_allocated(), [case.prepare()]
    while not IS_SIMULATED and len(inputs) < 4 and torch.cuda.memory_allocated() - before < 2**30:
        inputs.append(case.prepare())
    return inputs


def time_once(name: str, inputs: list[Calls]) -> float:
    """Microseconds a call, back to back, so a host that cannot keep up counts too."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda.synchronize()
    start.record()
    for calls in inputs * LAPS:
        calls[name]()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / (len(inputs) * LAPS)


def warm_and_compare(case: Case, inputs: list[Calls]) -> list[str]:
    """Takes out the peers that raise or disagree, and gives their names."""
    failed = []
    for calls in inputs:
        ours = calls[OURS]()
        # Unlike the first call, the second finds what that has left behind.
        case.compare(calls[OURS](), ours)
        jagged.check()
        for name in [name for name in calls if name != OURS]:
            try:
                case.compare(calls[name](), ours)
            except Exception:
                print(f"  {name} FAILED:\n{traceback.format_exc()}")
                failed.append(name)
                for each in inputs:
                    del each[name]
        if case.target == NEAR_COPY:
            calls[COPY] = partial(torch.zeros_like(ours).copy_, ours)
    return failed


def capture(calls: Calls) -> None:
    """Adds our call as a CUDA graph, which shows the kernels' time without that of the host."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = calls[OURS]()
    graph.replay()
    torch.testing.assert_close(result, calls[OURS](), rtol=0, atol=0)
    calls[GRAPH] = graph.replay


def meets_target(case: Case, medians: dict[str, float], launches: int, reads: int) -> bool:
    if case.target == NEAR_COPY:
        return medians[COPY] >= 0.9 * medians[OURS]
    if case.target == AHEAD:
        return medians[OURS] == min(time for name, time in medians.items() if name != GRAPH)
    return (launches, reads) == (1, 0) and medians[EAGER] >= 5 * medians[OURS]


def time_and_judge(case: Case, inputs: list[Calls], launches: int, reads: int) -> None:
    if case.target and reads == 0:
        for calls in inputs:
            capture(calls)
    rounds = [{name: time_once(name, inputs) for name in inputs[0]} for _ in range(ROUNDS)]
    medians = {}
    for name in inputs[0]:
        low, medians[name], high = statistics.quantiles(times[name] for times in rounds)
        print(f"  {name:11}{medians[name]:10,.1f} us, quartiles {low:,.1f} to {high:,.1f}")
    if case.target:
        is_met = meets_target(case, medians, launches, reads)
        print(f"  {'met' if is_met else 'MISSED'}: {case.target}")


def run_case(case: Case) -> bool:
    """Whether all candidates ran and agreed."""
    print(case.name)
    torch.compiler.reset()
    try:
        inputs = draw_inputs(case)
        failed = warm_and_compare(case, inputs)
        with jagged.profile() as counts:
            inputs[0][OURS]()
        print(f"  agree: {', '.join(name for name in inputs[0] if name != COPY)}")
        print(f"  launches {counts.launches}, host reads {counts.host_reads}")
        if not IS_SIMULATED:
            time_and_judge(case, inputs, counts.launches, counts.host_reads)
    except Exception:
        # The other rows are still worth having from a machine that is hard to come by.
        traceback.print_exc()
        return False
    return not failed


def main(text: str) -> int:
    machine = "The simulator" if IS_SIMULATED else torch.cuda.get_device_name()
    print(f"{machine}, PyTorch {torch.__version__}")
    outcomes = [run_case(case) for case in cases() if text in case.name]
    if not outcomes:
        return NOTHING_MATCHED
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
