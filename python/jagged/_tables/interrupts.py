"""Keeps Ctrl-C out of a change that must be made whole."""

import _signal as signal  # `signal` wraps it in enums, which take a third of a small update
import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from .._native import set_interrupt_handler


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds a Ctrl-C back until the block has ended."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held: list[tuple[Any, ...]] = []
    set_interrupt_handler(lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        set_interrupt_handler(handler)
        if held:
            handler(*held[0])
