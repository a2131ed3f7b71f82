"""Sorts the tables of embedding bags into groups that share their code.

A program has code for each group, and reads what differs among its keys from arrays.
"""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .._core.elements import to_index
from .keyed_parts import read_keys

Pooling: TypeAlias = str | Mapping[str, str]
Padding: TypeAlias = int | Mapping[str, int | None] | None
Features: TypeAlias = Mapping[str, Sequence[str]] | None

_POOLINGS = ("sum", "mean", "max")


class BagTable(NamedTuple):
    name: str
    keys: tuple[str, ...]
    pooling: str
    padding: int | None
    # Either is None if it is known only when the program runs.
    rows: int | None
    width: int | None
    # Whatever else tables must agree in to be read by one loop, such as their dtype.
    kind: Hashable


class Group(NamedTuple):
    """Tables that differ only in their keys, their rows and their padding ids."""

    tables: tuple[BagTable, ...]
    # The place of each among all tables.
    numbers: tuple[int, ...]

    @property
    def keys(self) -> list[str]:
        return [key for table in self.tables for key in table.keys]

    @property
    def firsts(self) -> list[int]:
        """Where the rows of each table start if they are stacked, and then where they end."""
        return [0, *itertools.accumulate(table.rows or 0 for table in self.tables)]

    def for_each_key(self, entries: Sequence[Any]) -> list[Any]:
        """From an entry for each table."""
        return [own for own, table in zip(entries, self.tables, strict=False) for _ in table.keys]


def _for_each_table(what: str, given: Any, names: Sequence[str], default: object) -> list[Any]:
    if not isinstance(given, Mapping):
        return [given] * len(names)
    if unknown := given.keys() - set(names):
        raise ValueError(f"{what} names {min(unknown)!r}, but the tables are {list(names)}")
    return [given.get(name, default) for name in names]


def read_tables(
    described: Mapping[str, tuple[int | None, int | None, Hashable]],
    pooling: Pooling,
    padding_id: Padding,
    features: Features,
) -> list[BagTable]:
    """`described` has the rows, the width and the kind of each table."""
    if not (names := read_keys(described)):
        raise ValueError("there must be at least one table")
    if not isinstance(features, Mapping | None):
        raise TypeError(f"features must be a dict of lists of keys, but it is {features!r}")
    tables = []
    for name, kind, padding, keys in zip(
        names,
        _for_each_table("pooling", pooling, names, "sum"),
        _for_each_table("padding_id", padding_id, names, None),
        _for_each_table("features", features, names, None),
        strict=True,
    ):
        if kind not in _POOLINGS:
            raise ValueError(f"pooling must be one of {list(_POOLINGS)}, but it is {kind!r}")
        if not (own := (name,) if keys is None else read_keys(keys)):
            raise ValueError(f"the table {name!r} has no features")
        padding = None if padding is None else to_index(padding, "padding_id")
        tables.append(BagTable(name, own, kind, padding, *described[name]))
    return tables


def group_tables(tables: Sequence[BagTable], joins: bool = True) -> tuple[Group, ...]:
    """Unless it `joins` all tables that are alike, a group has only neighbours."""
    joins &= all(table.width for table in tables)
    members: dict[Hashable, list[int]] = {}
    for run, (traits, own) in enumerate(
        itertools.groupby(
            range(len(tables)),
            lambda n: (
                tables[n].width or -n,
                tables[n].kind,
                tables[n].pooling,
                tables[n].padding is None,
            ),
        )
    ):
        members.setdefault(traits if joins else run, []).extend(own)
    return tuple(Group(tuple(tables[n] for n in own), tuple(own)) for own in members.values())
