"""Has calls run on PyTorch's threads, as its own ops do."""

import contextlib
import os
from pathlib import Path

import torch

from .. import _native

# `at::get_num_threads()`, which first tells a new thread's OpenMP of `torch.set_num_threads`.
_COUNT_SYMBOL = "_ZN2at15get_num_threadsEv"
# Linux's PF_FORKNOEXEC.
_FORKED = 0x40


def _may_be_forked() -> bool:
    with contextlib.suppress(OSError):
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        # A sandbox may report none.
        return not flags or bool(flags & _FORKED)
    return True


def share_threads() -> None:
    # Their stacks might be too small for a kernel's tiles.
    if not any(name.endswith("MP_STACKSIZE") for name in os.environ):
        _native.share_openmp(os.fsencode(torch._C.__file__), _COUNT_SYMBOL, _may_be_forked())
