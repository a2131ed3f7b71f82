"""What all tables from raw ids to slots share: their statistics, their files and their `repr`."""

import dataclasses
import inspect
import os
from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.elements import Array
from .._core.lookup import Lookup
from .safetensors import write_tensors
from .table_input import bounded

FORMAT, FORMAT_VERSION = "jagged.table", 1


@dataclasses.dataclass(frozen=True)
class TableStatistics:
    """How full a table is, and what its updates have seen. A lookup counts nothing."""

    capacity: int
    used: int = 0
    # Ids that the table held when they came, and the others.
    hits: int = 0
    misses: int = 0
    # Ids that have left the table.
    evictions: int = 0

    @property
    def load(self) -> float:
        return self.used / self.capacity if self.capacity else 0.0

    def _after(self, hits: int, misses: int, filled: int, evictions: int) -> "TableStatistics":
        totals = self.used + filled, self.hits + hits, self.misses + misses
        return TableStatistics(self.capacity, *totals, self.evictions + evictions)


class Table(Lookup):
    """A table that can be saved."""

    _name: ClassVar[str]

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """What a file holds: a description in JSON's types, and arrays."""
        raise NotImplementedError

    @classmethod
    def _from_contents(cls, description: dict[str, Any], arrays: dict[str, Array]) -> "Table":
        raise NotImplementedError

    def _bound_slots(self) -> tuple[int, int]:
        """The least and the greatest that a lookup can give."""
        raise NotImplementedError

    def _take_contents(self, other: Any) -> None:
        """Those of a table with the same settings, which must not be used afterwards."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy gets arrays of its own, as updates work in place.
        return self._from_contents, self._contents()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a safetensors file for `jagged.load_table`, either whole or not at all."""
        description, arrays = self._contents()
        header = {"format": FORMAT, "version": FORMAT_VERSION, "kind": self._name}
        write_tensors(path, arrays, {**header, "table": description})


def read_statistics(counts: Mapping[str, Any]) -> TableStatistics:
    return TableStatistics(**{name: bounded(counts[name], name, 0) for name in counts})


def describe(table: Table, settings: Mapping[str, Any], statistics: TableStatistics) -> str:
    """A table's `repr`, with those of its settings that are not the defaults."""
    defaults = {name: p.default for name, p in inspect.signature(type(table)).parameters.items()}
    changed = [f", {name}={v!r}" for name, v in settings.items() if v != defaults.get(name, ...)]
    use = f"{statistics.used} of {statistics.capacity} slots in use"
    return f"<{type(table).__name__}: {use}{''.join(changed)}>"
