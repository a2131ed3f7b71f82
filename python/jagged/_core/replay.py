"""Answers a trace from memory for as long as it repeats an earlier one.

A function that captures arrays is traced in each call, and nearly always builds the same IR.
"""

import functools
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

from .. import _native

# The calls that are remembered for one function, of which an op takes about five.
_MOST_CALLS = 20_000


class _Node(dict[Hashable, tuple[object, "_Node"]]):
    """The calls that have followed those so far, each with its result."""


class BuilderMemory:
    """All sequences of calls that the traces of one function have made of a builder."""

    has_finished = False

    def __init__(self) -> None:
        self._root, self._size = _Node(), 0

    def start(self) -> Any:
        if self._size > _MOST_CALLS:
            self._root, self._size = _Node(), 0
        return _Builder(self)


class _Builder:
    """Has the methods of `_native.Builder`, and makes one only for a call that is new."""

    def __init__(self, memory: BuilderMemory) -> None:
        self._memory, self._node = memory, memory._root
        self._skipped: deque[tuple[Any, ...]] = deque()
        self._real: _native.Builder | None = None

    def _call(self, *given: Any) -> object:
        call = tuple([tuple(part) if type(part) is list else part for part in given])
        if (known := self._node.get(call)) is not None:
            self._skipped.append(call)
        else:
            self._real = self._real or _native.Builder()
            while self._skipped:
                name, *arguments = self._skipped.popleft()
                getattr(self._real, name)(*arguments)
            known = self._node[call] = getattr(self._real, given[0])(*given[1:]), _Node()
            self._memory._size += 1
        result, self._node = known
        return result

    def __getattr__(self, name: str) -> Callable[..., object]:
        return functools.partial(self._call, name)
