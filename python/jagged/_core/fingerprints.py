"""Notices a write to an array that is passed by reference, after an op has been traced on it.

The program reads the array only when the function has returned, and would see the later contents.
"""

import contextlib
import functools
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .arrays import to_numpy

# The bytes that a trace reads in full. A function that writes so does it in its first call too.
_FIRST_BUDGET, _LATER_BUDGET = 1 << 28, 1 << 18
_SAMPLES = 1024
# By the id of an array that owns memory. A view cannot become writeable again while its base is
# not, so only one trace at a time locks them.
_lockers: dict[int, "Fingerprints"] = {}


def _count_writes(tensor: Any) -> int | None:
    """PyTorch does that, except for a tensor that was made in inference mode."""
    with contextlib.suppress(AttributeError, RuntimeError):
        return int(tensor._version)
    return None


def _checksum(array: Any, step: int) -> int:
    cells = np.ravel(array if step == 1 else array.flat[::step], "K")
    return zlib.crc32(cells.view(np.uint8).data)


def _can_unlock(owner: Any) -> bool:
    """NumPy refuses that for some memory that another library has lent it."""
    with contextlib.suppress(ValueError):
        if owner.flags.writeable and (owner.flags.owndata or owner.base is not None):
            owner.flags.writeable = True
            return True
    return False


def _refuse() -> TypeError:
    return TypeError(
        "an array was changed in place after an op of the jitted function had read it; "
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
        """Makes it and its bases read-only, since samples would miss a small write."""
        chain = [array]
        while isinstance(chain[0].base, np.ndarray):
            chain.insert(0, chain[0].base)
        owner = id(chain[0])
        if _lockers.get(owner) is self or (
            _can_unlock(chain[0]) and _lockers.setdefault(owner, self) is self
        ):
            for link in chain:
                self._locked += [link] * link.flags.writeable
                link.flags.writeable = False

    @contextlib.contextmanager
    def watch(self) -> Iterator[None]:
        """Raises if the block writes to an array that it has taken."""
        try:
            yield
        except ValueError as error:
            if self._locked and "read-only" in str(error):
                raise _refuse() from error
            raise
        finally:
            for array in self._locked:
                array.flags.writeable = True
            for array in self._locked:
                _lockers.pop(id(array), None)
        if any(measure() != seen for measure, seen in self._taken):
            raise _refuse()
