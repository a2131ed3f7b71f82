"""Times candidates in short interleaved bursts."""

import gc
import itertools
import random
import resource
import statistics
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from cases import Call
from records import Timing

MIN_ROUNDS = 5
MAX_ROUNDS = 25
# Rounds past the minimum stop once a case has taken this long.
CASE_SECONDS = 1.0
WARM_UP_SECONDS = 0.002
BURST_SECONDS = 0.005
# Short calls are timed in batches this long, which hides the cost of the clock.
SAMPLE_SECONDS = 0.0001
# Waking threads and refilling caches is lost in a call this long, so it needs no warm-up.
LONG_CALL_SECONDS = 0.05
MAX_PAUSE_SECONDS = 0.25

TASKS = Path("/proc/self/task")


def _workers_running() -> bool:
    own = str(threading.get_native_id())
    for task in TASKS.iterdir():
        try:
            state = (task / "stat").read_text().rpartition(")")[2].split()[0]
        except OSError:  # The thread has ended.
            continue
        if state == "R" and task.name != own:
            return True
    return False


def _pause() -> None:
    """Waits for the last candidate's workers to stop spinning: they would steal a core."""
    deadline = time.perf_counter() + MAX_PAUSE_SECONDS
    while _workers_running() and time.perf_counter() < deadline:
        time.sleep(0.002)


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


class Runner:
    """One candidate's calls, one for each input, and the samples taken of them."""

    def __init__(self, library: str, way: str, calls: Sequence[Call], estimate: float) -> None:
        self.library = library
        self.way = way
        self._calls = itertools.cycle(calls)
        self._estimate = estimate
        self._samples: list[float] = []
        self._timed_calls = 0
        self._faults = 0

    def _sample(self) -> tuple[float, int]:
        count = max(1, round(SAMPLE_SECONDS / self._estimate))
        batch = list(itertools.islice(self._calls, count))
        start = time.perf_counter()
        for call in batch:
            call()
        self._estimate = (time.perf_counter() - start) / count
        return self._estimate, count

    def _run_for(self, seconds: float) -> list[tuple[float, int]]:
        deadline = time.perf_counter() + seconds
        samples = [self._sample()]
        while time.perf_counter() < deadline:
            samples.append(self._sample())
        return samples

    def burst(self) -> None:
        _pause()
        if self._estimate < LONG_CALL_SECONDS:
            self._run_for(WARM_UP_SECONDS)
        before = _page_faults()
        for seconds, count in self._run_for(BURST_SECONDS):
            self._samples.append(seconds)
            self._timed_calls += count
        self._faults += _page_faults() - before

    def summary(self) -> Timing:
        lower, median, upper = (
            quartile * 1e6 for quartile in statistics.quantiles(self._samples, method="inclusive")
        )
        faults = self._faults / self._timed_calls
        return Timing(self.library, self.way, median, lower, upper, len(self._samples), faults)


def interleave(runners: Sequence[Runner]) -> list[Timing]:
    """Gives every runner the same number of bursts, in a new order each round."""
    order = list(runners)
    shuffler = random.Random(0)
    deadline = time.perf_counter() + CASE_SECONDS
    gc.disable()
    try:
        for done in range(MAX_ROUNDS):
            if done >= MIN_ROUNDS and time.perf_counter() > deadline:
                break
            shuffler.shuffle(order)
            for runner in order:
                runner.burst()
    finally:
        gc.enable()
    return [runner.summary() for runner in runners]
