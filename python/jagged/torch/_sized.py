"""A tensor of which only the sizes are known, as numbers or as PyTorch's symbols."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false, has_free_unbacked_symbols


class _Unknown:
    """A size that depends on the data, as does any that is computed from it."""

    def _absorb(self, *_: Any) -> "_Unknown":
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _absorb
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __neg__ = _absorb


UNKNOWN: Any = _Unknown()


class Sized:
    """The size of a jagged axis is here the number of items that are stored for it, in all rows."""

    def __init__(self, sizes: Iterable[Any], depth: int = 0, is_mask: bool = False) -> None:
        self.sizes, self.depth, self.is_mask = list(sizes), depth, is_mask

    @property
    def ndim(self) -> int:
        return len(self.sizes)

    @property
    def shape(self) -> list[Any]:
        return [self.sizes[0], *[UNKNOWN] * self.depth, *self.inner] if self.depth else self.sizes

    @property
    def outer(self) -> list[Any]:
        return self.sizes[: self.depth + 1]

    @property
    def inner(self) -> list[Any]:
        return self.sizes[self.depth + 1 :]

    @property
    def values(self) -> list[Any]:
        return self.sizes[self.depth :]


def sized(value: Any) -> Sized:
    """Also of a number or a list."""
    if isinstance(value, Sized):
        return value
    if not isinstance(value, list | tuple):
        return Sized([], is_mask=isinstance(value, bool))
    first = sized(value[0] if value else 0)
    return Sized([len(value), *first.sizes], is_mask=first.is_mask)


def broadcast(sizes: Iterable[Any]) -> Any:
    """As in PyTorch, a size that depends on the data is taken not to be 1."""
    others = [size for size in sizes if size is UNKNOWN or not guard_or_false(size == 1)]
    known = [size for size in others if size is not UNKNOWN]
    if not known:
        return UNKNOWN if others else 1
    for size in known[1:]:
        torch._check(size == known[0], lambda: f"cannot broadcast the sizes {known}")
    return min(known, key=has_free_unbacked_symbols)
