"""Takes the array of a table to each device that reads it."""

from typing import Any

from .._core.arrays import to_host
from .._core.devices import DeviceLibrary
from .._core.elements import Array
from .._native import DeviceArray, Writing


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
