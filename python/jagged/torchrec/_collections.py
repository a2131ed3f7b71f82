"""TorchRec's collections of embeddings, with its arguments and its parameters, on our kernels."""

from typing import Any

import torch
import torchrec
from torchrec.sparse.tensor_dict import maybe_td_to_kjt

import jagged.torch

from .._ops.bag_groups import Group, group_tables, read_tables
from ..torch._bags import Pooler
from ._tensors import with_keys


def _read_features(features: Any, is_weighted: bool, options: Any) -> Any:
    ids = with_keys(maybe_td_to_kjt(features, None), options["features"].values())
    if is_weighted and ids.weights is None:
        raise ValueError("the collection is weighted, but the features have no weights")
    return ids if is_weighted else ids._replace(weights=None)


@torch.fx.wrap  # type: ignore[untyped-decorator]
def _pool(weights: Any, features: Any, is_weighted: bool, options: Any) -> Any:
    """One node of a graph of `torch.fx`, whose arguments must be plain."""
    keys = {name: list(own) for name, own in options["features"].items()}
    ids, pooling = _read_features(features, is_weighted, options), dict(options["pooling"])
    return jagged.torch.embed_bags(dict(weights), ids, pooling=pooling, features=keys)


@torch.fx.wrap  # type: ignore[untyped-decorator]
def _embed(weights: Any, ids: Any) -> Any:
    return jagged.torch.embed(weights, ids)


def _takes_sparse_gradients(weights: Any) -> bool:
    """Whether optimizers in the backward pass use its gradient up, and would leave other rows."""

    def leaves_others(optimizer: Any) -> bool:
        return type(optimizer) in (torch.optim.SGD, torch.optim.Adagrad) and not any(
            group.get(name)
            for group in optimizer.param_groups
            for name in ("momentum", "weight_decay", "fused")
        )

    optimizers = getattr(weights, "_in_backward_optimizers", ())
    return (
        weights.dtype == torch.float32
        and len(optimizers) > 0
        and all(map(leaves_others, optimizers))
    )


def _is_plain(module: Any, kind: Any) -> bool:
    """Whether an inner module is as TorchRec made it. Our kernels know only its weights."""
    return type(module) is kind and not (
        module.padding_idx is not None
        or module.max_norm is not None
        or module.scale_grad_by_freq
        or module.sparse
        or module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or "forward" in vars(module)
    )


def _are_as_made(group: Group, weights: list[Any]) -> bool:
    """Whether tables that may have been replaced still fit the one loop of their group."""
    return all(
        x.shape == (table.rows, table.width) and x.dtype == weights[0].dtype
        for table, x in zip(group.tables, weights, strict=True)
    )


class EmbeddingBagCollection(torchrec.EmbeddingBagCollection):  # type: ignore[misc]
    """Pools all features in one op.

    Gradients are dense, as TorchRec's are, unless plain SGD or Adagrad runs in the backward pass.
    """

    def __init__(self, tables: list[Any], is_weighted: bool = False, device: Any = None) -> None:
        super().__init__(tables, is_weighted, device)
        self._options = {
            "pooling": {name: bag.mode for name, bag in self.embedding_bags.items()},
            "features": {table.name: table.feature_names for table in tables},
        }
        described = {t.name: (t.num_embeddings, t.embedding_dim, t.data_type.value) for t in tables}
        pooling, features = self._options.values()
        self._pool = Pooler(group_tables(read_tables(described, pooling, None, features)))
        self._members = [[table.name for table in group.tables] for group in self._pool.groups]

    def forward(self, features: Any) -> Any:
        if not all(
            _is_plain(bag, torch.nn.EmbeddingBag) and bag.mode == self._options["pooling"][name]
            for name, bag in self.embedding_bags.items()
        ):
            return super().forward(features)
        named = {name: bag.weight for name, bag in self.embedding_bags.items()}
        weights = [[named[name] for name in names] for names in self._members]
        if isinstance(features, torch.fx.Proxy):
            pooled = _pool(named, features, self._is_weighted, self._options)
        elif not all(map(_are_as_made, self._pool.groups, weights)):
            return super().forward(features)
        else:
            ids = _read_features(features, self._is_weighted, self._options)
            is_eager = not torch.compiler.is_compiling()
            if is_eager and all(map(_takes_sparse_gradients, named.values())):
                pooled = self._pool.with_sparse_gradients(weights, ids)
            else:
                pooled = self._pool(weights, ids)
        return torchrec.KeyedTensor(
            keys=self._embedding_names,
            length_per_key=self._lengths_per_embedding,
            values=pooled.float(),
        )


class EmbeddingCollection(torchrec.EmbeddingCollection):  # type: ignore[misc]
    """Gives the rows of each feature's ids."""

    def forward(self, features: Any) -> dict[str, Any]:
        if not all(_is_plain(table, torch.nn.Embedding) for table in self.embeddings.values()):
            return super().forward(features)  # type: ignore[no-any-return]
        rows, found = maybe_td_to_kjt(features, None).to_dict(), {}
        tables = self.embeddings.values(), self._feature_names, self._embedding_names_by_table
        for table, keys, names in zip(*tables, strict=True):
            for key, name in zip(keys, names, strict=True):
                ids = rows[key].values()
                found[name] = torchrec.JaggedTensor(
                    values=_embed(table.weight, ids).float(),
                    lengths=rows[key].lengths(),
                    weights=ids if self._need_indices else None,
                )
        return found
