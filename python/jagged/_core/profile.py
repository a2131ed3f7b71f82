"""Counts what calls compile, allocate, launch and copy."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from .. import _native
from .settings import events


def _totals() -> Counter[str]:
    return events + Counter(
        bytes_allocated=_native.bytes_allocated(),
        launches=_native.launches(),
        host_reads=_native.host_reads(),
        bytes_to_device=_native.bytes_to_device(),
        bytes_to_host=_native.bytes_to_host(),
    )


class Profile:
    """What all threads did since the `with` block began, and until it ended."""

    def __init__(self) -> None:
        self._start = _totals()
        self._end: Counter[str] | None = None

    def _count(self, event: str) -> int:
        return (_totals() if self._end is None else self._end)[event] - self._start[event]

    @property
    def compilations(self) -> int:
        """Programs that were compiled, and so were in no cache."""
        return self._count("compilations")

    @property
    def cache_loads(self) -> int:
        """Programs that were read from the disk cache."""
        return self._count("cache_loads")

    @property
    def bytes_allocated(self) -> int:
        """The bytes of results and temporaries, freed or not."""
        return self._count("bytes_allocated")

    @property
    def launches(self) -> int:
        """GPU kernels that were launched."""
        return self._count("launches")

    @property
    def host_reads(self) -> int:
        """Times that a program waited for a size from the GPU."""
        return self._count("host_reads")

    @property
    def bytes_to_device(self) -> int:
        """The bytes that were copied to a GPU."""
        return self._count("bytes_to_device")

    @property
    def bytes_to_host(self) -> int:
        """The bytes that were copied from a GPU."""
        return self._count("bytes_to_host")

    def __repr__(self) -> str:
        return (
            f"Profile(compilations={self.compilations}, cache_loads={self.cache_loads}, "
            f"bytes_allocated={self.bytes_allocated}, launches={self.launches}, "
            f"host_reads={self.host_reads}, bytes_to_device={self.bytes_to_device}, "
            f"bytes_to_host={self.bytes_to_host})"
        )


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Counts compilations and allocations."""
    counts = Profile()
    try:
        yield counts
    finally:
        counts._end = _totals()
