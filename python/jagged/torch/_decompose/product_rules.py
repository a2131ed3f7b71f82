"""Products and attention. Where each row has its own, the rows are padded to the longest."""

import functools
from typing import Any

import torch
from torch import Tensor

from . import rows
from .interpreter import Op, rule
from .numbers import Number, most, require, to_size, to_tensor, widen
from .rows import Rows, as_rows, with_values


def _find_width(x: Rows) -> Number:
    """At least 1, since a maximum of nothing is an error."""
    return to_size(most(rows.find_longest(x), 1) - 1) + 1


def _pad_like(lead: Rows, x: Rows, width: Number) -> Tensor:
    if any(a is not b for a, b in zip(lead.offsets, x.offsets, strict=True)):
        rows.require_same_rows(lead, x, 1)
    return rows.to_dense(x, [lead.size, width])


@rule("contract")
def _contract(op: Op, *given: Any) -> Rows:
    a, b = (Rows(widen(as_rows(x).values), as_rows(x).offsets) for x in given)
    left, right = a.values, b.values.mT if op["transpose_rhs"] else b.values
    if op["by_row"]:
        if a.depth:
            left = rows.to_dense(a, [a.size, width := _find_width(a)])
            right = _pad_like(a, b, width) if op["transpose_lhs"] else right
        require(left.shape[0] == right.shape[0], "a matrix for each row")
        found = torch.bmm(left.mT if op["transpose_lhs"] else left, right).to(op.dtype)
        is_jagged = op.types[0].levels
        return rows.from_dense(found, a, a.values.shape[0]) if is_jagged else Rows(found)
    if not op["transpose_lhs"]:
        return with_values(a, (left @ right).to(op.dtype))
    if a.depth:
        left = with_values(a, left).values
        right = with_values(a, rows.align(a, b, a.depth + right.ndim)).values
    left, right = (x.unsqueeze(0).flatten(0, -2) for x in (left, right))
    return Rows((left.mT @ right).to(op.dtype))


@rule("attend")
def _attend(op: Op, *groups: list[Any]) -> list[Rows]:
    queries, keys, values, query_terms, key_terms, before, after, longest = groups
    query, key = queries[0], keys[0]
    require(query.size == key.size, "as many rows of keys as of queries")
    for bound in longest:
        require(key.lengths <= bound, "no row longer than max_length")
    given = [x.values for x in (*queries, *keys, *values)]
    heads = functools.reduce(torch.sym_max, [x.shape[1] for x in given])

    def lay_out(lead: Rows, tensors: list[Rows], width: Number) -> list[Tensor]:
        """As `[rows, heads, width, channels]`. A term is one channel, and may have one head."""
        found = []
        for x in tensors:
            dense = rows.with_rank(_pad_like(lead, x, width), 4).transpose(1, 2)
            if x.values.ndim > 1:
                dense = dense.index_select(
                    1, torch.arange(heads) * dense.shape[1] // to_tensor(heads)
                )
            found.append(dense)
        return found

    width, key_width = _find_width(query), _find_width(key)
    pairs = zip(lay_out(query, queries, width), lay_out(key, keys, key_width), strict=True)
    dots = [widen(q) @ widen(k).mT for q, k in pairs]
    terms = lay_out(query, query_terms, width) + [x.mT for x in lay_out(key, key_terms, key_width)]

    own, other = torch.arange(width).unsqueeze(1), torch.arange(key_width)
    length, key_length = (rows.with_rank(x.lengths, 4) for x in (query, key))
    is_seen, behind = (own < length) & (other < key_length), own + key_length - length - other
    for reach, distance in (*((n, behind) for n in before), *((n, -behind) for n in after)):
        is_seen = is_seen & ((distance <= reach) | (to_tensor(reach) < 0))
    if op.regions[1]:
        is_seen = is_seen & op.run(1, terms, is_seen)[0]
    weights, more = op.run(0, [*dots, *terms], is_seen), []
    if op["softmax"]:
        scores = torch.where(is_seen, weights[0], -torch.inf).expand(dots[0].shape)
        greatest = scores.amax(3, keepdim=True)
        is_blind = greatest == -torch.inf
        powers = (scores - torch.where(is_blind, 0, greatest)).exp()
        total = torch.where(is_blind, 1, powers.sum(3, keepdim=True))
        weights = [powers / total]
        more = [torch.where(is_blind, torch.inf, greatest + total.log()).squeeze(3)]
    found = [
        torch.where(is_seen, weight, 0).expand(dots[0].shape) @ widen(value)
        for weight, value in zip(weights, lay_out(key, values, key_width), strict=True)
    ]
    return [
        rows.from_dense(x.transpose(1, 2).to(kind.dtype), query, query.values.shape[0])
        for x, kind in zip(found + more, op.types, strict=False)
    ]
