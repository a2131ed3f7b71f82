"""What surrounds a call: its checks, its target and its cache."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from .. import _native

checks_enabled: ContextVar[bool] = ContextVar("checks_enabled", default=True)
# How often programs were compiled or loaded, for `profile`.
events: Counter[str] = Counter()


@contextlib.contextmanager
def checks(enabled: bool) -> Iterator[None]:
    """Turns the checks of offsets, lengths, indices and facts off or on, for this thread.

    With checks off, bad input gives unspecified results, but still no access out of bounds.
    """
    token = checks_enabled.set(bool(enabled))
    try:
        yield
    finally:
        checks_enabled.reset(token)


def check() -> None:
    """Waits for every GPU, and raises a fault that a call on device arrays has recorded.

    With host arrays the faulty call has raised.
    """
    _native.check()


def release_memory() -> None:
    """Returns the memory that is kept for later results to the operating system."""
    _native.release_memory()


def target() -> str:
    """Where programs on host arrays run."""
    name = os.environ.get("JAGGED_TARGET") or "cpu"
    if name not in ("cpu", "cuda", "cuda-sim"):
        raise ValueError(f"JAGGED_TARGET must be cpu, cuda or cuda-sim, but it is {name!r}")
    return name


def cpu() -> str:
    """The CPU whose instructions the code may use."""
    name = os.environ.get("JAGGED_CPU") or "native"
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"JAGGED_CPU must be the name of a CPU, but it is {name!r}")
    return name


def cache_directory() -> bytes:
    """Where machine code is kept. An empty JAGGED_CACHE_DIR turns the cache off."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.fsencode(os.environ.get("JAGGED_CACHE_DIR", Path(home, "jagged")))
