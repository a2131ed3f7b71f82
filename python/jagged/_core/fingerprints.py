"""Notices a write to an array that is passed by reference, after an op has been traced on it.

The program reads the array only when the function has returned, and would see the later contents.
"""

import contextlib
import functools
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _native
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


def _refuse(what: str) -> TypeError:
    return TypeError(
        f"an array was changed in place {what}after an op of the jitted function had read it; "
        "write a = a + b for a += b, or pass the op a copy"
    )


class Fingerprints:
    def __init__(self, is_first: bool) -> None:
        self._budget = _FIRST_BUDGET if is_first else _LATER_BUDGET
        self._taken: list[tuple[Callable[[], object], object]] = []
        self._locked: list[Any] = []

    def take(self, given: object) -> None:
        measure: Callable[[], object] = functools.partial(_count_writes, given)
        if measure() is None and isinstance(array := to_numpy(given)[0], np.ndarray):
            is_whole = array.nbytes <= self._budget
            self._budget -= array.nbytes * is_whole
            step = 1 if is_whole else array.size // _SAMPLES | 1
            measure = functools.partial(_checksum, array, step)
            if not is_whole:
                self._lock(array)
        self._taken.append((measure, measure()))

    def _lock(self, array: Any) -> None:
        """Makes it read-only, since samples would miss a small write. A base that has more cells
        may be written elsewhere."""
        size = array.nbytes
        while isinstance(array, np.ndarray) and array.nbytes <= size:
            if array.flags.writeable:
                self._locked.append(array)
                array.flags.writeable = False
            array = array.base

    @contextlib.contextmanager
    def watch(self) -> Iterator[None]:
        """Raises if the block writes to an array that it has taken."""
        try:
            yield
        except ValueError as error:
            if self._locked and "read-only" in str(error):
                raise _refuse("while read-only, as a large one is ") from error
            raise
        finally:
            for array in self._locked:
                _native.make_writeable(array)
        if any(measure() != seen for measure, seen in self._taken):
            raise _refuse("")
