"""Embedding bags as one op of PyTorch's, with dense or sparse gradients."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.program_cache import MOST_PROGRAMS
from .._ops.bag_gradients import find_terms, require_good_ids, sum_terms
from .._ops.bag_groups import Group, group_tables, read_tables
from .._ops.bags import pool, require_keyed, require_tables
from .._ops.quantized import split_bits
from ._custom_ops import define
from ._dispatch import wants_gradient
from ._forms import Literal
from ._keyed import KeyedJaggedTensor
from ._operator import Operator
from ._plain import to_plain

_op = define("embed_bags")


@functools.lru_cache(MOST_PROGRAMS)
def _find_operator(groups: tuple[Group, ...]) -> Operator:
    return Operator(_op, functools.partial(pool, (groups,)))


class Pooler:
    """Pools the tables of `groups`. TorchDynamo traces its call."""

    def __init__(self, groups: tuple[Group, ...]) -> None:
        self.groups, self._operator = groups, _find_operator(groups)
        self.take_maxima = [group.tables[0].pooling == "max" for group in groups]

    def __reduce__(self) -> tuple[Any, ...]:
        return Pooler, (self.groups,)

    def keep_read(self, weights: list[Any]) -> list[Any]:
        """With None for each group that takes no maximum, whose gradient reads no weights."""
        return [x if reads else None for x, reads in zip(weights, self.take_maxima, strict=True)]

    def __call__(self, weights: list[Any], ids: Any) -> Any:
        if torch.compiler.is_compiling():
            return self._operator(weights, ids)
        try:
            return self._operator(weights, ids)
        except IndexError:
            require_good_ids(self.groups, to_plain(ids._replace(weights=None)))
            raise

    def with_sparse_gradients(self, weights: list[list[Tensor]], ids: KeyedJaggedTensor) -> Any:
        tables = [table for own in weights for table in own]
        if torch.compiler.is_exporting() or not wants_gradient(tables):
            return self(weights, ids)
        return self._with_sparse_gradients(weights, ids)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _with_sparse_gradients(self, weights: list[list[Tensor]], ids: Any) -> Any:
        tables = [table for own in weights for table in own]
        if (factors := ids._parts.weights) is not None and factors.values.requires_grad:
            values, *tables = _Together.apply(factors.values, *tables)
            ids = ids._replace(weights=factors.with_values(values))
        pooled = self([[table.detach() for table in own] for own in weights], ids)
        return _Sparse.apply(pooled, self, ids, *tables)


def _pool_described(described: Any, options: Any, weights: list[Any], ids: Any) -> Any:
    groups = group_tables(read_tables(dict(described), *map(_thaw, options)))
    return pool((groups,), [[weights[n] for n in group.numbers] for group in groups], ids)


_embed_bags = Operator(_op, _pool_described)


def _freeze(option: Any) -> Any:
    return tuple(option.items()) if isinstance(option, dict) else option


def _thaw(option: Any) -> Any:
    return dict(option) if isinstance(option, tuple) else option


def embed_bags(
    weights: Any, ids: Any, *, pooling: Any = "sum", padding_id: Any = None, features: Any = None
) -> Any:
    require_keyed(ids)
    require_tables(weights)
    described, tables = [], []
    for name, own in weights.items():
        array: Any
        array, bits = split_bits(own)
        described.append((name, (None, own.shape[-1], (array.dtype, bits))))
        tables.append(own)
    options = _freeze(pooling), _freeze(padding_id), _freeze(features)
    return _embed_bags(Literal(described), Literal(options), tables, ids)


def _split_sums(group: Group, used: Tensor, sums: Tensor, tables: Sequence[Tensor]) -> list[Tensor]:
    firsts = group.firsts
    counts = torch.searchsorted(used, used.new_tensor(firsts)).diff().tolist()
    parts = zip(tables, firsts, used.split(counts), sums.split(counts), strict=False)
    return [
        torch.sparse_coo_tensor(
            (places - first)[None],
            own.to(x.dtype),
            x.shape,
            is_coalesced=True,
            check_invariants=False,
        )
        for x, first, places, own in parts
    ]


class _Together(torch.autograd.Function):  # type: ignore[misc]
    """Holds each gradient back until all are known. That of the items' weights reads the tables,
    which an optimizer in the backward pass changes as soon as they have their own."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(_: Any, *upstreams: Tensor | None) -> tuple[Tensor | None, ...]:
        return upstreams


class _Sparse(torch.autograd.Function):  # type: ignore[misc]
    """Passes `pooled` on, and gives each table the gradient of its rows in use."""

    @staticmethod
    def forward(ctx: Any, pooled: Tensor, pool: Pooler, ids: Any, *tables: Tensor) -> Tensor:
        ctx.pool, ctx.ids, ctx.tables = pool, ids.detach(), [x.detach() for x in tables]
        # Autograd then raises if they change before the backward pass.
        ctx.save_for_backward(ids.values, ids.offsets, ids.weights, *tables * any(pool.take_maxima))
        ctx.mark_dirty(pooled)
        return pooled

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Any, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("sparse gradients have no gradients; use jagged.torch.embed_bags")
        left, groups, _ = iter(ctx.tables), ctx.pool.groups, ctx.saved_tensors
        weights = [[next(left) for _ in group.tables] for group in groups]
        read = ctx.pool.keep_read(weights)
        found = find_terms((groups,), read, to_plain(ctx.ids), upstream.detach())
        gradients = []
        for group, terms, tables in zip(groups, found, weights, strict=True):
            used, sums = sum_terms((), terms, group.firsts[-1])
            gradients += _split_sums(group, used, sums, tables)
        return upstream, None, None, *gradients
