"""Checks the candidates of each GPU benchmark against each other, and times them by CUDA events."""

import statistics
import sys
import time
import traceback
from functools import partial
from typing import Any

import cases_arithmetic
import cases_ids
import cases_moves
import cases_products
import cases_torch
import torch
from gpu_candidates import (
    AHEAD,
    EAGER,
    NEAR_COPY,
    OURS,
    PEERS,
    TWICE_PADDED,
    Calls,
    Case,
    absent_peers,
    jagged,
)
from gpu_inputs import IS_SIMULATED
from journal import FAILED, PASSED, RESTART, Journal

COPY, GRAPH = "copy", f"{OURS}, in a graph"
ROUNDS, LAPS = 15, 5

# What the journal says of a case.
Record = dict[str, Any]


def cases() -> list[Case]:
    modules = cases_ids, cases_arithmetic, cases_torch, cases_moves, cases_products
    return [case for module in modules for case in module.cases()]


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


def warm_and_compare(case: Case, inputs: list[Calls], errors: dict[str, str]) -> None:
    """Takes out the peers that raise or disagree."""
    for calls in inputs:
        ours = calls[OURS]()
        # Unlike the first call, the second finds what that has left behind.
        case.compare(calls[OURS](), ours)
        jagged.check()
        for name in [name for name in calls if name != OURS]:
            try:
                case.compare(calls[name](), ours)
            except Exception:
                errors[name] = traceback.format_exc()
                for each in inputs:
                    del each[name]
        if case.target == NEAR_COPY:
            calls[COPY] = partial(torch.zeros_like(ours).copy_, ours)


def capture(calls: Calls) -> None:
    """Adds our call as a CUDA graph, which shows the kernels' time without that of the host."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = calls[OURS]()
    graph.replay()
    torch.testing.assert_close(result, calls[OURS](), rtol=0, atol=0)
    calls[GRAPH] = graph.replay


def meets_target(case: Case, record: Record) -> bool:
    medians = {name: times[1] for name, times in record["microseconds"].items()}
    if case.target == NEAR_COPY:
        return bool(medians[COPY] >= 0.9 * medians[OURS])
    if case.target == AHEAD:
        return all(medians[OURS] <= medians[peer] for peer in PEERS if peer in medians)
    if case.target == TWICE_PADDED:
        return bool(medians.get(EAGER, 0) >= 2 * medians[OURS])
    is_fused = (record["launches"], record["host_reads"]) == (1, 0)
    return is_fused and medians.get(EAGER, 0) >= 5 * medians[OURS]


def quartiles(names: list[str], inputs: list[Calls]) -> dict[str, list[float]]:
    rounds = [{name: time_once(name, inputs) for name in names} for _ in range(ROUNDS)]
    return {
        name: [round(cut, 1) for cut in statistics.quantiles(times[name] for times in rounds)]
        for name in names
    }


def time_and_judge(case: Case, inputs: list[Calls], record: Record) -> None:
    record["microseconds"] = quartiles(list(inputs[0]), inputs)
    if case.target:
        record.update(target=case.target, met=meets_target(case, record))
    # Last, so that a capture that fails does not cost the other times.
    if record["host_reads"] == 0:
        for calls in inputs:
            capture(calls)
        record["microseconds"] |= quartiles([GRAPH], inputs)


def run_case(case: Case) -> Record:
    record: Record = {"errors": {}}
    start = time.monotonic()
    try:
        inputs = draw_inputs(case)
        record["absent"] = absent_peers(inputs[0])
        warm_and_compare(case, inputs, record["errors"])
        record["agree"] = [name for name in inputs[0] if name != COPY]
        with jagged.profile() as counts:
            inputs[0][OURS]()
        record.update(launches=counts.launches, host_reads=counts.host_reads)
        if not IS_SIMULATED:
            time_and_judge(case, inputs, record)
    except Exception:
        record["errors"][OURS] = traceback.format_exc()
    return record | {"seconds": round(time.monotonic() - start, 1)}


def show(record: Record) -> None:
    if "launches" in record:
        print(f"  agree: {', '.join(record['agree'])}")
        print(f"  launches {record['launches']}, host reads {record['host_reads']}")
    for name, reason in record.get("absent", {}).items():
        print(f"  absent: {name} ({reason})")
    for name, (low, median, high) in record.get("microseconds", {}).items():
        print(f"  {name:19}{median:10,.1f} us, quartiles {low:,.1f} to {high:,.1f}")
    if "met" in record:
        print(f"  {'met' if record['met'] else 'MISSED'}: {record['target']}")
    for name, error in record["errors"].items():
        print(f"  {name} FAILED:\n{error}")


def main(text: str) -> int:
    journal = Journal()
    done = journal.outcomes()
    left = [case for case in cases() if text in case.name and case.name not in done]
    machine = "The simulator" if IS_SIMULATED else torch.cuda.get_device_name()
    versions = {
        name: getattr(sys.modules.get(name), "__version__", None) for name in ("torch", "triton")
    }
    for number, case in enumerate(left):
        print(case.name)
        journal.start(case.name, len(left) - number)
        record = run_case(case)
        outcome = FAILED if record["errors"] else PASSED
        journal.finish(case.name, outcome, **record, machine=machine, versions=versions)
        show(record)
        if OURS in record["errors"]:
            return RESTART
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
