"""Runs a worker within a time limit, and starts it again after an item that has brought it down."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from journal import FAILED, RESTART, VARIABLE, Journal

Command = Sequence[str | Path]


def _watch(command: Command, journal: Journal, deadline: float, patience: float) -> int | None:
    """The worker's exit status, or None if it met the deadline or wrote nothing for too long."""
    environment = {**os.environ, VARIABLE: str(journal.path)}
    worker = subprocess.Popen(command, env=environment, start_new_session=True)
    size, changed = -1, time.monotonic()
    try:
        while time.monotonic() < min(deadline, changed + patience):
            with contextlib.suppress(subprocess.TimeoutExpired):
                return worker.wait(0.5)
            if size != (size := journal.path.stat().st_size):
                changed = time.monotonic()
        return None
    finally:
        # Inductor's compilers and the tests' own processes must go too.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def run_stage(command: Command, journal: Journal, deadline: float, patience: float) -> bool:
    """Whether it got to the end. An item that the deadline cuts short is left for the next time."""
    while time.monotonic() < deadline:
        before = len(journal.read())
        status = _watch(command, journal, deadline, patience)
        if status is None and time.monotonic() >= deadline:
            break
        if status == 0:
            return True
        records = journal.read()[before:]
        error = f"no end after {patience:g} s" if status is None else f"exit status {status}"
        if not any("started" in record for record in records):
            sys.exit(f"{journal.path.stem} could not begin: {error}")
        if name := records[-1].get("started"):
            journal.finish(name, FAILED, error=error)
        elif status != RESTART:
            # A sanitizer tells of its findings only as the process ends.
            journal.finish(f"the worker, after {records[-1]['name']}", FAILED, error=error)
    return False
