"""Notices a write to an array that is passed by reference, after an op has been traced on it.

The program reads the array only when the function has returned, and would see the later contents.
"""

import contextlib
import functools
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import to_numpy

# The bytes that a trace reads in full. A function that writes so does it in its first call too.
_FIRST_BUDGET, _LATER_BUDGET = 1 << 28, 1 << 18
_SAMPLES = 1024


def _count_writes(tensor: Any) -> int | None:
    """PyTorch does that, except for a tensor that was made in inference mode."""
    with contextlib.suppress(AttributeError, RuntimeError):
        return int(tensor._version)
    return None


def _checksum(array: Any, step: int) -> int:
    cells = np.ravel(array if step == 1 else array.flat[::step], "K")
    return zlib.crc32(cells.view(np.uint8).data)


class Fingerprints:
    def __init__(self, is_first: bool) -> None:
        self._budget = _FIRST_BUDGET if is_first else _LATER_BUDGET
        self._taken: list[tuple[Callable[[], object], object]] = []

    def take(self, given: object) -> None:
        measure: Callable[[], object] = functools.partial(_count_writes, given)
        if measure() is None and isinstance(array := to_numpy(given)[0], np.ndarray):
            is_whole = array.nbytes <= self._budget
            self._budget -= array.nbytes * is_whole
            step = 1 if is_whole else array.size // _SAMPLES | 1
            measure = functools.partial(_checksum, array, step)
        self._taken.append((measure, measure()))

    def require_unchanged(self) -> None:
        if any(measure() != seen for measure, seen in self._taken):
            raise TypeError(
                "an array was changed in place after an op of the jitted function had read it; "
                "write a = a + b for a += b, or pass the op a copy"
            )
