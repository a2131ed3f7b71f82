"""Replaces raw ids by their slots."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

from .._core.arrays import Library
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array
from .._core.lookup import Lookup, has_array
from .._core.placement import find_library
from .._core.program import compiled
from .._core.tensor import JaggedTensor, result_like, trace_tensor
from .._core.traced import TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense, Foreign, Held, HostLike
from .._dialects import ir, jagged_ops
from .._ops.keyed import KeyedJaggedTensor
from .._ops.keyed_ops import choose_by_key, pack, trace_ids, unpack
from .._ops.lists import as_ids
from .replicas import device_of
from .stateless_table import StatelessTable


def trace_tables(
    trace: Trace, tables: Sequence[Lookup], library: Library
) -> tuple[list[ir.Value], list[str]]:
    """The operands and the attribute that give `tables` to a remap of ids from `library`."""
    device = device_of(library) or find_library(trace._leaves)
    with_arrays = [table for table in tables if has_array(table._kind)]
    operands = [trace.add_table(table._feed(), device) for table in with_arrays]
    return operands, [table._kind for table in tables]


@compiled
def _remap(trace: Trace, ids: object, table: Lookup) -> TracedTensor:
    x = trace_tensor(trace, ids)._require_integers("ids")
    operands, kinds = trace_tables(trace, [table], x._library)
    return result_like(x, jagged_ops.remap(trace, x, operands, tables=kinds), INT64)._laid_out_as(x)


@compiled
def remap_keyed(
    trace: Trace, choices: tuple[int, ...], keyed: KeyedJaggedTensor, tables: list[Lookup]
) -> KeyedJaggedTensor:
    keyed = trace_ids(trace, keyed)
    operands, kinds = trace_tables(trace, tables, keyed._parts.rows._library)
    value = jagged_ops.keyed_remap(trace, pack(trace, keyed), operands, tables=kinds, keys=choices)
    return unpack(trace, value, keyed, ["rows"], INT64)


def _require_table(table: object) -> None:
    if not isinstance(table, Lookup):
        raise TypeError(
            "table must be a SortedTable, a HashedTable or a StatelessTable, or for keyed ids a "
            f"dict of those, but it is a {type(table).__name__}"
        )


@overload
def remap(
    x: KeyedJaggedTensor[Held], table: Lookup | Mapping[str, Lookup]
) -> KeyedJaggedTensor[Held]: ...
@overload
def remap(x: JaggedTensor[Held], table: Lookup) -> JaggedTensor[Held]: ...
@overload
def remap(x: HostLike, table: Lookup) -> Array: ...
@overload
def remap(x: Foreign, table: Lookup) -> Foreign: ...
@breaks_graph
def remap(x: JaggedTensor | KeyedJaggedTensor | Dense, table: Lookup | Mapping[str, Lookup]) -> Any:
    """Replaces each raw id of a dense, jagged or keyed tensor by its int64 slot in `table`.

    For a keyed tensor, `table` may be a dict by key, and keys that it lacks keep their ids. The
    result shares its offsets, and any weights and inverse indices, with the input.
    """
    if not isinstance(x, KeyedJaggedTensor):
        _require_table(table)
        return _remap((), as_ids(x), table)
    tables, choices = choose_by_key(x, table)
    for one in tables:
        _require_table(one)
    # The op needs a table even if no key uses it.
    return remap_keyed((choices,), x, tables or [StatelessTable(1)])
