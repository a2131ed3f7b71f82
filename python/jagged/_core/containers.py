"""How objects that hold arrays pass into and out of compiled functions."""

from collections.abc import Hashable
from typing import Any, Self


class Container:
    """An object that is nothing but its parts, which may be traced, and what decides its code."""

    __slots__ = ()

    def _take_apart(self) -> tuple[Hashable, tuple[Any, ...]]:
        """What is static, and the parts: arrays, jagged tensors, numbers, None or containers."""
        raise NotImplementedError

    @classmethod
    def _put_together(cls, static: Any, parts: tuple[Any, ...]) -> Self:
        raise NotImplementedError
