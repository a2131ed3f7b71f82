"""The table that only hashes."""

from typing import Any

from .._core.elements import INT64_MAX, Array
from .._dialects import jagged_ops
from .table import Table
from .table_input import bounded


class StatelessTable(Table):
    """Gives each id the slot `first_slot + hash(id) % size`. It stores nothing, so ids collide."""

    _name = "stateless"

    def __init__(self, size: int, *, first_slot: int = 0) -> None:
        size = bounded(size, "size", 1)
        first_slot = bounded(first_slot, "first_slot", -INT64_MAX, INT64_MAX - size)
        self._settings = {"size": size, "first_slot": first_slot}
        self._kind = jagged_ops.stateless_attribute(size, first_slot)

    def _bound_slots(self) -> tuple[int, int]:
        first = self._settings["first_slot"]
        return first, first + self._settings["size"] - 1

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"settings": self._settings}, {}

    @classmethod
    def _from_contents(cls, description: dict[str, Any], arrays: dict[str, Array]) -> Table:
        return cls(**description["settings"])

    def __repr__(self) -> str:
        return "StatelessTable({size}, first_slot={first_slot})".format(**self._settings)
