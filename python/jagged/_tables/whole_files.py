"""Writes a file whole or not at all.

Until it is whole it has a name of one pattern, and its writer holds a lock on it. The lock ends
with the process, so what can be locked is litter. `lib/Support/Files.cpp` keeps the same rules.
"""

import contextlib
import fcntl
import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_PATTERN = ".jagged-*.partial"
# The descriptors of this process's unfinished files.
_unfinished: set[int] = set()


def _leave_to_parent() -> None:
    """A forked child would keep their locks after its parent was killed."""
    while _unfinished:
        os.close(_unfinished.pop())


os.register_at_fork(after_in_child=_leave_to_parent)


def _remove_litter(folder: Path) -> None:
    for path in folder.glob(_PATTERN):
        with contextlib.suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()
            finally:
                os.close(descriptor)


def _try_to_replace(target: Path, pieces: Iterable[Any]) -> bool:
    partial, descriptor = target.with_name(_PATTERN.replace("*", secrets.token_hex(8))), -1
    try:
        _unfinished.add(descriptor := os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
        # Where a file system has no locks, nothing is taken for litter.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not partial.exists():
            # Another writer took it for litter before it was locked.
            return False
        if target.is_file():
            partial.chmod(target.stat().st_mode)
        for piece in pieces:
            rest = memoryview(piece)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        os.fsync(descriptor)
        partial.replace(target)
        return True
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
        if descriptor >= 0:
            _unfinished.discard(descriptor)
            os.close(descriptor)


def replace_file(path: str | os.PathLike[str], pieces: Iterable[Any]) -> None:
    """Each piece is a flat buffer of bytes. What killed writers have left in the folder goes."""
    target = Path(path).resolve()
    try:
        _remove_litter(target.parent)
        while not _try_to_replace(target, pieces):
            pass
    except OSError as error:
        if error.filename is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
