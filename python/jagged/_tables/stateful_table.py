"""How a table changes while other threads, streams, CUDA graphs and forks use it."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from .. import _native
from .._core.arrays import to_host
from .._core.devices import DeviceLibrary
from .interrupts import uninterrupted
from .replicas import Replicas, library_of
from .table import Table

_tables: weakref.WeakSet["StatefulTable"] = weakref.WeakSet()


def _renew_locks() -> None:
    """A fork waits for `_changing`, so the child's tables are whole, but they may be locked."""
    for table in _tables:
        vars(table)["_lock"] = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)


class _GraphCopy:
    """The array that CUDA graphs read in place of a table's own. It follows each change, and is
    never moved or freed, as a graph holds its address and may outlive the table."""

    def __init__(self, replicas: Replicas, library: DeviceLibrary) -> None:
        source = replicas.within_reach(library)
        if source is None:
            raise ValueError(
                f"a table on {library_of(replicas.array)} cannot move during the capture of a CUDA "
                f"graph; look an id up on {library} first"
            )
        self.array = _native.allocate_for_good(source, library)
        _native.copy_at_once(self.array, source)
        self._copied = replicas

    def __call__(self, table: "StatefulTable") -> None:
        if (replicas := table._replicas()) is not self._copied:
            source = replicas.within_reach(self.array.library)
            _native.copy_at_once(self.array, to_host(replicas.array) if source is None else source)
            self._copied = replicas


class StatefulTable(Table):
    """A table with an array, which updates change."""

    # Told of each change, as all end in an assignment. They hold the lookup array in another form.
    _watchers: tuple[Callable[[Any], None], ...] = ()

    def __init__(self) -> None:
        # Held by whoever changes the table, or copies it.
        self._lock = threading.RLock()
        self._graph_copies: dict[DeviceLibrary, _GraphCopy] = {}
        _tables.add(self)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        for watcher in self._watchers:
            watcher(self)

    def _replicas(self) -> Replicas:
        """Each change of the array's contents makes a new one."""
        raise NotImplementedError

    def _lookup_array(self, library: DeviceLibrary | None) -> Any:
        if library is None or not library.is_capturing():
            return self._replicas().on(library)
        with self._lock:
            if library not in self._graph_copies:
                copy = self._graph_copies[library] = _GraphCopy(self._replicas(), library)
                # Nothing has changed that the other watchers should be told of.
                vars(self)["_watchers"] = (*self._watchers, copy)
            return self._graph_copies[library].array

    def _libraries(self, device: DeviceLibrary | None) -> list[DeviceLibrary]:
        return [*filter(None, (device, *self._replicas().libraries(), *self._graph_copies))]

    def _refuse_capture(self, device: DeviceLibrary | None = None) -> None:
        if any(library.is_capturing() for library in self._libraries(device)):
            raise ValueError(
                "a change of a table cannot be captured in a CUDA graph; make it between replays, "
                "which then see it"
            )

    @contextlib.contextmanager
    def _changing(self, device: DeviceLibrary | None = None, written: Any = None) -> Iterator[None]:
        """No fork and no Ctrl-C comes between the steps of this block, and no lookup reads
        `written`, the array that it writes in place. Ids that cause it come from `device`."""
        with _native.Writing(written):
            if self._graph_copies or any(own.has_streams() for own in self._libraries(device)):
                # Lookups may still be queued there. Another thread may be about to queue one more,
                # so the old arrays stay until the next wait.
                _native.check()
                vars(self)["_retired"] = self._replicas()
            with uninterrupted():
                yield
