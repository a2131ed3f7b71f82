"""How compiled code reaches the array of a table, on any device."""

from typing import Any

from .._native import DeviceArray, Writing
from .arguments import Numbers
from .arrays import to_host
from .containers import Container
from .devices import DeviceLibrary
from .elements import Array
from .feeds import Feed, Formula, identity
from .tracing import TracedNumber, active_trace


class Lookup(Container):
    """What `remap` takes. A call is given the object itself, and asks it for its array as it runs,
    so compiled code sees every update, and the array follows the ids to their device."""

    # The attribute that tells `jagged.remap` the kind of table.
    _kind: str

    def _feed(self) -> Feed:
        return Formula(identity, self)

    def _take_apart(self) -> tuple[str, tuple[object, ...]]:
        return self._kind, (Numbers(self),)

    @classmethod
    def _put_together(cls, static: str, parts: tuple[Any, ...]) -> Any:
        return TracedTable(static, parts[0]) if isinstance(parts[0], TracedNumber) else parts[0]


def has_array(kind: str) -> bool:
    """Whether lookups in a table of that `_kind` read an array."""
    return not kind.startswith("#jagged.stateless")


class TracedTable(Lookup):
    """A table among the arguments of a jitted function."""

    def __init__(self, kind: str, table: TracedNumber) -> None:
        self._kind, self._table = kind, table

    def _feed(self) -> Feed:
        return self._table.feed

    def _take_apart(self) -> tuple[str, tuple[object, ...]]:
        return self._kind, (self._table,)

    def update(self, *_: object, **__: object) -> None:
        refuse_update_in_trace()

    update_and_remap = update


def refuse_update_in_trace() -> None:
    if active_trace.get() is not None:
        raise TypeError("a jitted function cannot update a table; update it before the call")


class Replicas:
    """The array that lookups read, with a copy on each other device that has asked for it."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self._copies = {library_of(array): array}

    def on(self, library: DeviceLibrary | None) -> Array:
        if (copy := self._copies.get(library)) is None:
            # It must not be copied halfway through an update.
            with Writing(self.array):
                copy = self._copies[library] = move(self.array, library)
        return copy

    def libraries(self) -> list[DeviceLibrary | None]:
        return list(self._copies)

    def within_reach(self, library: DeviceLibrary) -> Array | None:
        """A copy that is on the device of `library` or on the host, or else None."""
        places = {own and own.place: copy for own, copy in self._copies.copy().items()}
        return places.get(library.place, places.get(None))


def library_of(array: object) -> DeviceLibrary | None:
    return array.library if type(array) is DeviceArray else None


def move(array: Any, library: DeviceLibrary | None) -> Array:
    """The package's own `array` on the device of `library`, or on the host."""
    if library is None:
        return to_host(array)
    is_there = type(array) is DeviceArray and array.library.place == library.place
    return array if is_there else library.upload(to_host(array))  # type: ignore[return-value]


def device_of(library: object) -> DeviceLibrary | None:
    return library if isinstance(library, DeviceLibrary) else None
