"""Keeps programs in memory: the machine code of each once, and no more than a limit of them."""

import functools
import weakref
from collections.abc import Hashable
from typing import Any

from .. import _native
from .elements import DType
from .settings import events

# Each one's code takes a few of the 65,530 mappings that Linux gives a process.
MOST_PROGRAMS = 2048
# The code that stays for functions that keep no program, since each call traces them anew.
_MOST_RECENT = 256


class Programs:
    """Those of one function, by the key of the arguments."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, list[Any]] = {}
        self._count = self.clears = 0

    def add(self, key: Hashable, program: Any, clears: int) -> None:
        """Unless another thread has cleared them since there were so many `clears`."""
        programs = self.by_key.setdefault(key, [])
        # A clear after this test drops the list itself.
        if clears != self.clears:
            return
        programs.append(program)
        self._count += 1
        _functions[id(self)] = self
        everyone = [own for reference in _functions.valuerefs() if (own := reference()) is not None]
        if sum(own._count for own in everyone) > MOST_PROGRAMS:
            # A function whose keys never repeat must not push out the programs of the others.
            max(everyone, key=lambda own: own._count)._evict()

    def _evict(self) -> None:
        oldest = self.by_key.pop(next(iter(self.by_key.copy()), None), [])
        # A shortcut may hold the list itself.
        oldest.clear()
        self._count = sum(map(len, self.by_key.copy().values()))
        if not self._count:
            _functions.pop(id(self), None)

    def clear(self) -> None:
        self.clears += 1
        self.by_key.clear()
        self._count = 0


_functions: weakref.WeakValueDictionary[int, Programs] = weakref.WeakValueDictionary()
_in_use: weakref.WeakValueDictionary[Hashable, _native.Program] = weakref.WeakValueDictionary()


@functools.lru_cache(maxsize=_MOST_RECENT)
def load_code(
    source: str,
    text: str,
    options: str,
    cache_directory: bytes,
    codes: tuple[int, ...],
    results: tuple[tuple[DType, bool], ...],
    zones: tuple[str | None, ...],
) -> _native.Program:
    """`text` is the source without locations. Functions that agree in it share their code."""
    settings = options, cache_directory, codes, results
    if (code := _in_use.get((text, settings, zones))) is None:
        # One op on a few axes compiles in tenths of a second.
        is_brief = len(text) <= 400 and text.count("[") <= 12
        code = _in_use[text, settings, zones] = _native.Program(source, *settings, is_brief)
        events["cache_loads" if code.is_from_cache else "compilations"] += 1
    return code
