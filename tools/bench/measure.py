"""Checks every candidate of a case against its reference, then times those that agree."""

import logging
import time
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case
from inputs import Array
from records import Failure, Record
from timing import Runner, interleave

logger = logging.getLogger(__name__)


def _compare(actual: Arrays, expected: Arrays, tolerance: float) -> None:
    for got, wanted in zip(actual, expected, strict=True):
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            raise ValueError(
                f"wrong result: {got.dtype}{got.shape}, expected {wanted.dtype}{wanted.shape}"
            )
        if tolerance and wanted.dtype.kind == "f":
            agrees = np.allclose(got, wanted, rtol=0, atol=tolerance * abs(wanted).max())
        else:
            agrees = np.array_equal(got, wanted)
        if not agrees:
            raise ValueError("wrong result: values differ from the reference")


def _checked_runner(
    candidate: Candidate[Any], inputs: Sequence[Any], expected: Sequence[Arrays], tolerance: float
) -> Runner:
    calls = [candidate.bind(item) for item in inputs]
    durations = []
    for call, wanted in zip(calls, expected, strict=True):
        start = time.perf_counter()
        result = call()
        durations.append(time.perf_counter() - start)
        if candidate.unpack:
            _compare(candidate.unpack(result), wanted, tolerance)
        del result
    return Runner(candidate.library, candidate.way, calls, min(durations))


def _copies(outputs: Sequence[Array]) -> list[Candidate[Array]]:
    """Copies of an output into one touched buffer."""
    buffer = np.ones(max(output.size for output in outputs), outputs[0].dtype)

    def serial(source: Array) -> Call:
        target = buffer[: source.size].reshape(source.shape)
        return lambda: np.copyto(target, source)

    def threaded(source: Array) -> Call:
        target, flat = peers.tensor(buffer[: source.size]), peers.tensor(source.reshape(-1))
        return lambda: target.copy_(flat)

    copies = [Candidate(peers.COPY, "single-threaded", serial, None)]
    if peers.threads() > 1:
        copies.append(Candidate(peers.COPY, "threaded", threaded, None))
    return copies


def _shares_memory(case: Case[Any]) -> bool | None:
    if case.viewed is None:
        return None
    ours = next(c for c in case.candidates if (c.library, c.way) == (peers.JAGGED, CALL))
    return all(np.shares_memory(ours.bind(item)(), case.viewed(item)) for item in case.inputs)


def measure(row_id: str, case: Case[Any], libraries: Collection[str]) -> Record:
    record = Record(row_id, case.work, peers.threads(), case.target)
    expected = [case.reference(item) for item in case.inputs]
    # Copied, because the untouched pages of a zeroed array all read from one cached page.
    outputs = [arrays[0].copy() for arrays in expected]
    chosen = {*libraries, peers.YARDSTICK}
    entries = [(one, case.inputs) for one in case.candidates if one.library in chosen]
    record.partial = len(entries) < len(case.candidates)
    entries += [(candidate, outputs) for candidate in _copies(outputs)]

    runners = []
    for candidate, inputs in entries:
        try:
            runners.append(_checked_runner(candidate, inputs, expected, case.tolerance))
        except Exception as error:  # Any library may fail; the report says which, and why.
            if case.target.allows_refusals and candidate.library != peers.JAGGED:
                continue
            logger.exception("%s (%s) failed in %s", candidate.library, candidate.way, row_id)
            reason = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            record.failures.append(Failure(candidate.library, candidate.way, reason))
    record.timings = interleave(runners)
    if record.ours():
        record.shares_memory = _shares_memory(case)
    return record
