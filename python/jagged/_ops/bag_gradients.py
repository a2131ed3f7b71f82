"""What the upstream of embedding bags gives to the rows of their tables."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import to_host
from .._core.program import compiled
from .._core.tracing import Trace
from .bag_groups import Group
from .bags import (
    add_to_samples,
    count_room,
    drop_padding,
    find_columns,
    find_places,
    look_up,
    select_group,
)
from .dense_parts import constant_list, count_up, merge_axes, split_last_axis
from .elementwise import where
from .embedding import embed, embed_grad
from .indexing import getitem
from .keyed_ops import trace_ids
from .layouts import from_offsets
from .optimizers import emit_step
from .reductions import reduce
from .structure import concat, repeat
from .vjp import differentiate


class Terms(NamedTuple):
    """Row `places[i]` of a group's stacked tables gets `matrix[sources[i]] * factors[i]`."""

    places: Any
    sources: Any
    factors: Any
    matrix: Any


def _store_group(trace: Trace, group: Group, keyed: Any) -> Any:
    """`select_group` for a fixed batch, in a size that the host knows."""
    room, own = count_room(trace, group, keyed), keyed
    if group.keys != keyed.keys:
        order = constant_list(trace, keyed._find_all(group.keys))
        rows = add_to_samples(trace, keyed, order * keyed.stride, 1)
        taken = [x if x is None else getitem(x, rows, capacity=room) for x in keyed._parts[:2]]
        own = keyed._put_together(tuple(group.keys), (*taken, *keyed._parts[2:]))
    return drop_padding(trace, group, own, room)


def _join_samples(trace: Trace, keyed: Any) -> Any:
    """One long row for each key, which is faster to select. Its weights are the items' samples."""
    count, stride = len(keyed.keys), keyed.stride
    samples = add_to_samples(trace, keyed, constant_list(trace, [0] * count), 1)
    rows = from_offsets(keyed.rows.values, keyed.rows.offsets[count_up(trace, count + 1) * stride])
    weights = rows.with_values(repeat(samples, keyed.rows).values)
    return keyed._replace(rows=rows, weights=weights, stride=1)


def _share_out(trace: Trace, group: Group, keyed: Any, matrix: Any, weights: Any) -> Terms:
    """`matrix` has the upstream of each bag, sample by sample."""
    joined = _store_group(trace, group, _join_samples(trace, keyed))
    count, pooling = len(group.keys), group.tables[0].pooling
    places = find_places(trace, group, joined)
    sources = (joined._parts.weights * count + count_up(trace, count)).values
    if pooling == "sum" and keyed._parts.weights is None:
        return Terms(places, sources, None, matrix)
    own = _store_group(trace, group, keyed)
    factors = own._parts.weights
    if pooling == "max":
        items = copy.copy(look_up(trace, group, own, weights).rows)
        pooled = reduce(items, "max", factors)
        upstream = matrix[add_to_samples(trace, own, count_up(trace, count), count)]
        gradient: Any
        (gradient,) = differentiate(trace, [items], [(pooled, upstream._as(pooled.dtype))], False)
        return Terms(places, count_up(trace, trace.count(gradient)), None, gradient.values)
    if pooling == "mean":
        wide = np.float64 if matrix.dtype == np.float64 else np.float32
        shares = 1 / np.maximum(own.rows.lengths, 1).astype(wide)
        factors = repeat(shares, own.rows) if factors is None else factors * shares
    return Terms(places, sources, factors.values, matrix)


@compiled
def find_terms(
    trace: Trace, groups: tuple[Group, ...], weights: list[Any], given: Any, upstream: Any
) -> list[Terms]:
    """For each group. Only a maximum reads its `weights`."""
    keyed = trace_ids(trace, given).expand()
    unit, columns = find_columns(groups)
    chunks = split_last_axis(trace, upstream, sum(map(len, columns)), unit)
    found, is_bad = [], None
    for group, own_columns, tables in zip(groups, columns, weights, strict=True):
        taken = chunks if len(groups) == 1 else chunks[:, constant_list(trace, own_columns)]
        width, count = group.tables[0].width or 0, len(group.keys)
        matrix = merge_axes(
            trace, split_last_axis(trace, merge_axes(trace, taken, 1), count, width), 0
        )
        # By the time of the step, the upstream may have become a `.grad`, or a buffer of others.
        matrix._may_share = False
        found.append(_share_out(trace, group, keyed, matrix, tables))
        if len(groups) > 1:
            places = found[-1].places
            own = reduce(reduce((places < 0) | (places >= group.firsts[-1]), "any"), "any", axis=0)
            is_bad = own if is_bad is None else is_bad | own
    # A bad id must stop the steps of all groups. The lookup has not seen one that was written
    # later, and on a GPU may not have raised yet.
    if is_bad is not None:
        found = [terms._replace(places=where(is_bad, -1, terms.places)) for terms in found]
    return found


def _spread(calls: Sequence[Terms]) -> tuple[Any, Any]:
    """The upstream of each item, and the places."""
    places, sources, factors, matrix = calls[0]
    sources = places.with_values(sources)
    if factors is not None:
        factors = places.with_values(factors)
    if len(calls) > 1:
        starts = [0, *itertools.accumulate(own.matrix.shape[0] for own in calls)]
        shifted = [
            own.places.with_values(own.sources) + n for own, n in zip(calls, starts, strict=False)
        ]
        places, matrix = (concat([own[part] for own in calls]) for part in (0, 3))
        sources, factors = concat(shifted), None
        if any(own.factors is not None for own in calls):
            ones = [(own.places == own.places).astype(matrix.dtype) for own in calls]
            factors = concat(
                [
                    one if own.factors is None else one.with_values(own.factors)
                    for own, one in zip(calls, ones, strict=True)
                ]
            )
    upstream = embed(matrix, sources)
    return upstream if factors is None else upstream * factors, places


@compiled
def take_step(
    trace: Trace, rule: tuple[str, bool], tables: list[Any], settings: list[Any], calls: list[Terms]
) -> list[Any]:
    """One step of an optimizer for all `calls`, on a group's stacked weights and state."""
    return emit_step(trace, rule, tables, settings, *_spread(calls))


@compiled
def sum_terms(trace: Trace, terms: Terms, rows: Any) -> Any:
    """The places in use, ascending, and their gradients."""
    upstream, places = _spread([terms])
    return embed_grad(upstream, rows, places, sparse=True)


@compiled
def _find_extremes(trace: Trace, groups: tuple[Group, ...], given: Any) -> list[list[Any]]:
    keyed = trace_ids(trace, given)._replace(weights=None)
    selected = [select_group(trace, group, keyed) for group in groups]
    kinds: list[Any] = ["min", "max"]
    return [[reduce(reduce(own, kind), kind, axis=0) for kind in kinds] for own in selected]


def require_good_ids(groups: tuple[Group, ...], keyed: Any) -> None:
    """Names the key and the table of a bad id, which a lookup among stacked rows cannot."""
    for group, (least, most) in zip(groups, _find_extremes((groups,), keyed), strict=True):
        tables, bounds = group.for_each_key(group.tables), (to_host(least), to_host(most))
        for key, table, low, high in zip(group.keys, tables, *bounds, strict=True):
            if low < 0 or high >= table.rows:
                raise IndexError(
                    f"the key {key!r} has the id {low if low < 0 else high}, but the table "
                    f"{table.name!r} has {table.rows} rows"
                ) from None
