"""Memory between two pages whose touch kills the process, for arguments and for the allocator."""

import collections
import contextlib
import ctypes
import gc
import mmap
import resource
import weakref
from pathlib import Path

import numpy as np
from jagged import _native

PAGE, BLOCK_ALIGNMENT = mmap.PAGESIZE, 64
_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


# Mapping costs more than most calls, so small mappings are used again.
_spare = collections.defaultdict(list)


def _between_guards(size):
    """The fewest pages that hold `size` bytes, and their guards."""
    room = -(-size // PAGE) * PAGE
    is_new = not _spare[room]
    mapping = mmap.mmap(-1, room + 2 * PAGE, mmap.MAP_PRIVATE) if is_new else _spare[room].pop()
    memory = np.frombuffer(mapping, np.uint8)
    for guard in (0, PAGE + room) if is_new else ():
        assert _protect(memory.ctypes.data + guard, PAGE, 0) == 0
    if room <= 4 * PAGE:
        weakref.finalize(memory, _spare[room].append, mapping)
    return memory, room


def guarded(array, at_end):
    """A copy that touches the upper guard, or else the lower one."""
    memory, room = _between_guards(array.nbytes)
    start = PAGE + room - array.nbytes if at_end else PAGE
    copy = np.ndarray(array.shape, array.dtype, memory, start)
    copy[...] = array
    return copy


def untouched(shape, dtype, advice=mmap.MADV_NORMAL):
    """Zeros that take no memory until they are written, however many they are."""
    no_reserve = 0x4000
    size = np.prod(shape, dtype=int) * np.dtype(dtype).itemsize
    memory = mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE | no_reserve)
    memory.madvise(advice)
    return np.ndarray(shape, dtype, memory)


class _Block:
    """Its death is the runtime's call of `deallocate`."""


class Allocator:
    """Puts each block as near to one guard as its alignment allows, and fills the pages with a
    canary that differs by side. So a write beside a block is seen, and a read of a cell that
    is unwritten or freed gives another result on the other side."""

    def __init__(self, at_end, most_bytes=2**30, fails_at=None):
        self.at_end, self.most_bytes, self.fails_at = at_end, most_bytes, fails_at
        self.canary = 0xA5 if at_end else 0x3C
        self.requests, self.in_use, self.overruns = 0, 0, []

    def allocate(self, _stream, size):
        self.requests += 1
        if size > self.most_bytes or self.requests == self.fails_at:
            raise MemoryError
        memory, room = _between_guards(size)
        pages, block = memory[PAGE : PAGE + room], _Block()
        pages[:] = self.canary
        start = (room - size) // BLOCK_ALIGNMENT * BLOCK_ALIGNMENT if self.at_end else 0
        self.in_use += 1
        weakref.finalize(block, self._release, pages, start, size)
        return pages.ctypes.data + start, block

    def _release(self, pages, start, size):
        self.in_use -= 1
        slack = pages[:start].tobytes() + pages[start + size :].tobytes()
        if slack.count(self.canary) != len(slack):
            self.overruns.append(size)
        pages[:] = ~np.uint8(self.canary)

    @contextlib.contextmanager
    def lent(self):
        """All that is allocated within must be freed within."""
        _native.lend_allocator(self)
        try:
            yield self
        finally:
            _native.lend_allocator(None)
        if self.in_use:
            gc.collect()
        assert not self.overruns, f"something wrote beside blocks of {self.overruns} bytes"
        assert not self.in_use, f"{self.in_use} blocks were never freed"


@contextlib.contextmanager
def limited_memory(spare_bytes):
    """The process may map only so much more."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * PAGE
    resource.setrlimit(resource.RLIMIT_AS, (mapped + spare_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
