"""Embedding bags of many keys and widths, pooled side by side."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import INT64
from .._core.program import compiled
from .._core.traced import TracedArray
from .._core.traced_numbers import TracedNumber
from .._core.tracing import Trace
from .._core.types import Dense
from .bag_groups import Features, Group, Padding, Pooling, group_tables, read_tables
from .dense_parts import constant_list, count_up, merge_axes, split_last_axis
from .elementwise import where
from .embedding import embed, embed_keyed
from .indexing import getitem
from .keyed import KeyedJaggedTensor
from .keyed_ops import require_samples, trace_ids
from .quantized import QuantizedRows, split_bits
from .reductions import reduce
from .row_math import cumsum
from .sorting import bucketize
from .structure import concat


def add_to_samples(trace: Trace, keyed: Any, numbers: Any, step: Any) -> Any:
    """For each row of a fixed batch, its key's entry of `numbers` plus its sample times `step`."""
    return merge_axes(trace, numbers[:, None] + count_up(trace, keyed.stride)[None] * step, 0)


def spread_to_rows(trace: Trace, keyed: Any, numbers: list[int]) -> Any:
    """For each row, its key's entry of `numbers`."""
    if keyed._parts.ranks is None:
        return add_to_samples(trace, keyed, constant_list(trace, numbers), 0)
    ends = cumsum(as_array(keyed.stride_per_key), axis=0)
    return constant_list(trace, numbers)[bucketize(count_up(trace, keyed.rows.shape[0]) + 1, ends)]


def count_room(trace: Trace, group: Group, keyed: Any) -> Any:
    """No fewer than the items that `group` takes. With that, a GPU's host waits for no size."""
    return trace.count(keyed.rows) * int(np.unique(group.keys, return_counts=True)[1].max())


def drop_padding(trace: Trace, group: Group, own: Any, room: Any) -> Any:
    if group.tables[0].padding is None:
        return own
    paddings = group.for_each_key([table.padding for table in group.tables])
    is_kept = own.rows != spread_to_rows(trace, own, paddings)
    parts = {"rows": own._parts.rows, "weights": own._parts.weights}
    return own._replace(
        **{name: getitem(x, is_kept, capacity=room) for name, x in parts.items() if x is not None}
    )


@compiled
def find_padding(trace: Trace, paddings: tuple[tuple[str, int], ...], given: Any) -> Any:
    """Which ids are the padding of their key. Not every key has one."""
    keyed, by_key = trace_ids(trace, given), dict(paddings)
    has_one = spread_to_rows(trace, keyed, [key in by_key for key in keyed.keys]) != 0
    ids = spread_to_rows(trace, keyed, [by_key.get(key, 0) for key in keyed.keys])
    return (keyed.rows == ids) & has_one


def select_group(trace: Trace, group: Group, keyed: Any) -> Any:
    own = keyed if group.keys == keyed.keys else keyed.permute(group.keys)
    return drop_padding(trace, group, own, count_room(trace, group, keyed))


def find_places(trace: Trace, group: Group, own: Any) -> Any:
    """The row of each id if the tables are stacked, or -1 if it lies outside its own."""
    ids = own.rows._as(INT64)
    if len(group.tables) == 1:
        return ids
    first, end = (spread_to_rows(trace, own, group.for_each_key(group.firsts[n:])) for n in (0, 1))
    return where((ids >= 0) & (ids < end - first), ids + first, -1)


def look_up(trace: Trace, group: Group, own: Any, weights: Any) -> Any:
    """`weights` is a list of the group's tables, or one array in which they are stacked."""
    if not isinstance(weights, list):
        return own._replace(rows=embed(weights, find_places(trace, group, own)))
    return embed_keyed((tuple(group.for_each_key(range(len(weights)))),), weights, own)


def find_columns(groups: Sequence[Group]) -> tuple[int, list[list[int]]]:
    """A width that divides all, and for each group which such parts of the result are its own."""
    tables = dict(sorted(pair for g in groups for pair in zip(g.numbers, g.tables, strict=True)))
    unit = math.gcd(*(table.width or 0 for table in tables.values())) or 1
    sizes = [len(table.keys) * (table.width or 0) // unit for table in tables.values()]
    starts = [0, *itertools.accumulate(sizes)]
    return unit, [[c for n in g.numbers for c in range(starts[n], starts[n + 1])] for g in groups]


@compiled
def pool(trace: Trace, groups: tuple[Group, ...], weights: list[Any], given: Any) -> Any:
    """`weights` has what `look_up` takes for each group."""
    require_samples(given)
    keyed, parts = trace_ids(trace, given), []
    for group, tables in zip(groups, weights, strict=True):
        items = look_up(trace, group, select_group(trace, group, keyed), tables)
        if items.rows.ndim != 3:
            raise ValueError(f"weights must have 2 axes, but they have {items.rows.ndim - 1}")
        kind: Any = group.tables[0].pooling
        parts.append(merge_axes(trace, reduce(items, kind), 1))
    joined = parts[0] if len(parts) == 1 else concat(parts, 1)
    numbers = [number for group in groups for number in group.numbers]
    if numbers == sorted(numbers):
        return joined
    unit, columns = find_columns(groups)
    order = np.argsort(np.concatenate(columns)).tolist()
    chunks = split_last_axis(trace, joined, len(order), unit)
    return merge_axes(trace, chunks[:, constant_list(trace, order)], 1)


def _describe(weights: Any) -> tuple[None, int | None, tuple[object, int]]:
    array: Any
    array, bits = split_bits(weights)
    if not isinstance(array, TracedArray):
        size = int(array.shape[-1]) if len(array.shape) else None
    elif (trace := array._trace).sees_arguments and array._feed and array.ndim:
        size = trace.ask(lambda own: own.shape[-1], TracedNumber(array._feed))
    else:
        size = None
    return None, size and ((size - bits) * (8 // bits) if bits else size), (array.dtype, bits)


def group_weights(
    weights: Mapping[str, Any], pooling: Pooling, padding_id: Padding, features: Features
) -> tuple[tuple[Group, ...], list[list[Any]]]:
    require_tables(weights)
    arrays = [as_array(own, float) for own in weights.values()]
    described = dict(zip(weights.keys(), map(_describe, arrays), strict=True))
    groups = group_tables(read_tables(described, pooling, padding_id, features))
    return groups, [[arrays[number] for number in group.numbers] for group in groups]


def require_tables(weights: object) -> None:
    if not hasattr(weights, "items"):
        raise TypeError(f"weights must be a dict of tables, but it is a {type(weights).__name__}")


def require_keyed(ids: object) -> None:
    if not isinstance(ids, KeyedJaggedTensor):
        raise TypeError(f"ids must be a keyed tensor of jagged's, but they are {type(ids)}")


@breaks_graph
def embed_bags(
    weights: Mapping[str, Dense | QuantizedRows],
    ids: KeyedJaggedTensor,
    *,
    pooling: Pooling = "sum",
    padding_id: Padding = None,
    features: Features = None,
) -> Any:
    """`[samples, sum of widths]`: the pooled rows of each table, in the order of `weights`.

    A table reads the key of its name, or else each of its `features` in turn. `pooling` is "sum",
    "mean" or "max", after the weights of the items. An id that equals `padding_id` is left out,
    also from the count of a mean. Either may be a dict by table.
    """
    require_keyed(ids)
    groups, arrays = group_weights(weights, pooling, padding_id, features)
    return pool((groups,), arrays, ids)
