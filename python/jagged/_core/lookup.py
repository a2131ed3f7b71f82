"""A table as an argument of compiled code, and what stands in for it in a trace."""

from typing import Any

from .arguments import Numbers
from .containers import Container
from .feeds import Feed, Formula, identity
from .traced_numbers import TracedNumber
from .tracing import active_trace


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
