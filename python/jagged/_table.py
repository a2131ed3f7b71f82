"""What all tables from raw ids to slots share."""

import _signal as signal  # `signal` wraps it in enums, which take a third of a small update
import contextlib
import contextvars
import dataclasses
import inspect
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from ._arguments import Numbers
from ._arrays import to_host, to_numpy
from ._composite import Composite
from ._devices import DeviceLibrary
from ._elements import INT64_MAX, Array, require_integers, to_index
from ._keyed import KeyedJaggedTensor
from ._lists import as_ids
from ._native import DeviceArray
from ._safetensors import write_tensors
from ._tensor import JaggedTensor
from ._tracing import Feed, TracedNumber, active_trace

FORMAT, FORMAT_VERSION = "jagged.table", 1

_Result = TypeVar("_Result")


class Lookup(Composite):
    """What `remap` takes. A call is given the object itself, and asks it for its array as it runs,
    so compiled code sees every update, and the array follows the ids to their device."""

    # The attribute that tells `jagged.remap` the kind of table.
    _kind: str

    def _feed(self) -> Feed:
        return lambda _: self

    def _take_apart(self) -> tuple[str, tuple[Any, ...]]:
        return self._kind, (Numbers(self),)

    @classmethod
    def _put_together(cls, static: str, parts: tuple[Any, ...]) -> Any:
        return TracedTable(static, parts[0]) if isinstance(parts[0], TracedNumber) else parts[0]


class TracedTable(Lookup):
    """A table among the arguments of a jitted function."""

    def __init__(self, kind: str, table: TracedNumber) -> None:
        self._kind, self._table = kind, table

    def _feed(self) -> Feed:
        return self._table.feed

    def _take_apart(self) -> tuple[str, tuple[Any, ...]]:
        return self._kind, (self._table,)

    def update(self, *_: Any, **__: Any) -> None:
        refuse_update_in_trace()

    update_and_remap = update


@dataclasses.dataclass(frozen=True)
class TableStatistics:
    """How full a table is, and what its updates have seen. A lookup counts nothing."""

    capacity: int
    used: int = 0
    # Ids that the table held when they came, and the others.
    hits: int = 0
    misses: int = 0
    # Ids that have left the table.
    evictions: int = 0

    @property
    def load(self) -> float:
        return self.used / self.capacity if self.capacity else 0.0

    def _after(self, hits: int, misses: int, filled: int, evictions: int) -> "TableStatistics":
        totals = self.used + filled, self.hits + hits, self.misses + misses
        return TableStatistics(self.capacity, *totals, self.evictions + evictions)


class Table(Lookup):
    """A table that can be saved."""

    _name: ClassVar[str]
    # Told of each change, as all end in an assignment. They hold the lookup array in another form.
    _watchers: tuple[Callable[["Table"], None], ...] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        for watcher in self._watchers:
            watcher(self)

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """What a file holds: a description in JSON's types, and arrays."""
        raise NotImplementedError

    @classmethod
    def _from_contents(cls, description: dict[str, Any], arrays: dict[str, Array]) -> "Table":
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy gets arrays of its own, as updates work in place.
        return self._from_contents, self._contents()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a safetensors file for `jagged.load_table`, either whole or not at all."""
        description, arrays = self._contents()
        header = {"format": FORMAT, "version": FORMAT_VERSION, "kind": self._name}
        write_tensors(path, arrays, {**header, "table": description})


class Replicas:
    """The array that lookups read, with a copy on each other device that has asked for it."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self._copies: dict[DeviceLibrary | None, Any] = {}

    def on(self, library: DeviceLibrary | None) -> Any:
        if (copy := self._copies.get(library)) is None:
            copy = self._copies[library] = move(self.array, library)
        return copy


def move(array: Any, library: DeviceLibrary | None) -> Any:
    """The package's own `array` on the device of `library`, or on the host."""
    if library is None:
        return to_host(array)
    is_there = type(array) is DeviceArray and array.library.place == library.place
    return array if is_there else library.upload(to_host(array))


def device_of(library: Any) -> DeviceLibrary | None:
    return library if isinstance(library, DeviceLibrary) else None


def refuse_update_in_trace() -> None:
    if active_trace.get() is not None:
        raise TypeError("a jitted function cannot update a table; update it before the call")


def take_ids(ids: Any) -> tuple[Any, Any]:
    """The array or jagged tensor that an update is given, and its library."""
    refuse_update_in_trace()
    if isinstance(ids, KeyedJaggedTensor):
        ids = ids.rows
    if isinstance(ids := as_ids(ids), JaggedTensor):
        return ids, ids._library
    return ids, to_numpy(ids)[1]


def at_once(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Calls `function` even while a function is traced."""
    context = contextvars.copy_context()
    context.run(active_trace.set, None)
    return context.run(function, *arguments)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds a Ctrl-C back until the block has ended."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held: list[tuple[Any, ...]] = []
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


def draw(random: Any, count: int, library: DeviceLibrary | None) -> Any:
    """The float32 numbers from `random`, which is an array, a NumPy generator or None."""
    if random is None or isinstance(random, np.random.Generator):
        random = np.random.default_rng(random).random(count, np.float32)
    numbers, _ = to_numpy(random)
    if numbers.dtype != np.float32 or numbers.ndim != 1:
        raise TypeError(
            f"random must be a list of float32, but it is {numbers.dtype} of shape {numbers.shape}"
        )
    return move(numbers, library)


def bounded(number: Any, what: str, least: int, greatest: int = INT64_MAX) -> int:
    if not least <= (index := to_index(number, what)) <= greatest:
        raise ValueError(f"{what} must be from {least} to {greatest}, but it is {index}")
    return index


def read_statistics(counts: Mapping[str, Any]) -> TableStatistics:
    return TableStatistics(**{name: bounded(counts[name], name, 0) for name in counts})


def describe(table: Table, settings: Mapping[str, Any], statistics: TableStatistics) -> str:
    """A table's `repr`, with those of its settings that are not the defaults."""
    defaults = {name: p.default for name, p in inspect.signature(type(table)).parameters.items()}
    changed = [f", {name}={v!r}" for name, v in settings.items() if v != defaults.get(name, ...)]
    use = f"{statistics.used} of {statistics.capacity} slots in use"
    return f"<{type(table).__name__}: {use}{''.join(changed)}>"


def one_of(name: Any, what: str, names: Mapping[Any, Any]) -> None:
    if name not in list(names):
        raise ValueError(f"{what} must be one of {list(names)}, but it is {name!r}")


def own_copy(array: Any, what: str) -> Array:
    given = to_host(array)
    if given.size:
        require_integers(given.dtype, what)
    if given.ndim != 1:
        raise ValueError(f"{what} must have 1 axis, but the shape is {given.shape}")
    if given.dtype == np.uint64 and (largest := given.max(initial=0)) > INT64_MAX:
        raise ValueError(f"{what} must fit int64, but one is {largest}")
    return given.astype(np.int64, order="C")


def refuse_unused(state: Mapping[str, Any], names: Iterable[str], setting: str) -> None:
    for name in names:
        if name in state:
            raise ValueError(
                f"the state has {name}, which a table with {setting} does not keep; load it into "
                "a table with its own settings, or leave that entry out"
            )


def read_state(state: Mapping[str, Any], name: str, shape: tuple[int, ...], dtype: Any) -> Array:
    """A flat copy of one entry of a state dict."""
    if name not in state:
        raise ValueError(f"the state has no {name}; it has {list(state)}")
    array = to_host(state[name])
    if (array.shape, array.dtype) != (shape, dtype):
        raise ValueError(
            f"{name} must be {np.dtype(dtype)} of shape {shape}, but it is {array.dtype} of shape "
            f"{array.shape}"
        )
    return array.flatten()


class StatelessTable(Table):
    """Gives each id the slot `first_slot + hash(id) % size`. It stores nothing, so ids collide."""

    _name = "stateless"

    def __init__(self, size: int, *, first_slot: int = 0) -> None:
        size = bounded(size, "size", 1)
        first_slot = bounded(first_slot, "first_slot", -INT64_MAX, INT64_MAX - size)
        self._settings = {"size": size, "first_slot": first_slot}
        self._kind = f"#jagged.stateless<size = {size}, first_slot = {first_slot}>"

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"settings": self._settings}, {}

    @classmethod
    def _from_contents(cls, description: dict[str, Any], arrays: dict[str, Array]) -> Table:
        return cls(**description["settings"])

    def __repr__(self) -> str:
        return "StatelessTable({size}, first_slot={first_slot})".format(**self._settings)
