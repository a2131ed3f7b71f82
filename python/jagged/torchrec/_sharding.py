"""Our collections under `DistributedModelParallel`.

TorchRec plans, exchanges and checkpoints, and FBGEMM's module holds each rank's shards and their
optimizer's state. Our kernels take the place of its lookups and steps, on that same memory.
"""

from typing import Any

import torch
from fbgemm_gpu import split_table_batched_embeddings_ops_training as fbgemm
from torchrec.distributed import embedding, embeddingbag

import jagged.torch as jt

from .._core.program import compiled
from .._ops.bag_groups import BagTable, Group, group_tables
from .._ops.bags import find_places
from .._ops.optimizers import Optimizer
from ..torch._bags import Pooler
from ..torch._plain import to_plain
from ..torch.nn._steps import Stepping
from ._collections import EmbeddingBagCollection, EmbeddingCollection

_OPTIMIZERS = {
    "EXACT_SGD": jt.nn.SGD,
    "EXACT_ADAGRAD": jt.nn.Adagrad,
    "EXACT_ROWWISE_ADAGRAD": jt.nn.RowwiseAdagrad,
}
_find_places = compiled(find_places)


def _refuse_unsupported(shards: Any) -> None:
    settings, places = shards.optimizer_args, {spec[2].name for spec in shards.embedding_specs}
    unsupported = {
        f"the optimizer {shards.optimizer.name}": shards.optimizer.name not in _OPTIMIZERS,
        "that weight_decay_mode": shards.weight_decay_mode.name not in ("NONE", "L2", "DECOUPLE"),
        "gradient_clipping or max_norm": settings.gradient_clipping or settings.max_norm,
        "weights other than FP32": shards.weights_precision.name != "FP32",
        "managed memory": not places <= {"HOST", "DEVICE"},
    }
    for feature, is_used in unsupported.items():
        if is_used:
            raise ValueError(f"jagged's sharders do not support {feature}; use TorchRec's")


class _Kernels(Stepping):
    """The `forward` of FBGEMM's module `shards`."""

    def __init__(self, shards: Any) -> None:
        super().__init__()
        _refuse_unsupported(shards)
        # It is no child, and the anchor is no parameter, so TorchRec sees neither.
        self._shards = (shards,)
        self._anchor = torch.zeros(1, device=shards.current_device, requires_grad=True)
        self._keys = [str(number) for number in range(len(shards.feature_table_map))]
        keys: list[list[str]] = [[] for _ in shards.embedding_specs]
        for key, table in zip(self._keys, shards.feature_table_map, strict=True):
            keys[table].append(key)
        pooling = "mean" if shards.pooling_mode.name == "MEAN" else "sum"
        # Neighbours of one width lie one after another, as a group's stacked tables do.
        self._stacks = groups = group_tables(
            [
                BagTable(str(number), tuple(keys[number]), pooling, None, rows, width, None)
                for number, (rows, width, *_) in enumerate(shards.embedding_specs)
            ],
            joins=False,
        )
        if shards.is_nobag:
            (stack,) = self._stacks
            whole = stack.tables[0]._replace(keys=("places",), rows=stack.firsts[-1])
            groups = (Group((whole,), (0,)),)
        self._pool = Pooler(groups)

    @property
    def optimizer(self) -> Optimizer:  # type: ignore[override]
        (shards,) = self._shards
        kind, mode = _OPTIMIZERS[shards.optimizer.name], shards.weight_decay_mode.name
        optimizer: Any = kind(shards.get_learning_rate(), decoupled=mode == "DECOUPLE")
        optimizer.eps = shards.optimizer_args.eps
        # FBGEMM's other optimizers have no decay.
        if kind is jt.nn.RowwiseAdagrad and mode != "NONE":
            optimizer.weight_decay = shards.optimizer_args.weight_decay
        return optimizer  # type: ignore[no-any-return]

    def _list_tables(self) -> list[list[Any]]:
        (shards,) = self._shards
        parts = [
            shards.split_embedding_weights(),
            *zip(*shards.split_optimizer_states(), strict=True),
        ]

        def stack(group: Group, views: Any) -> Any:
            first, last = views[group.numbers[0]], views[group.numbers[-1]]
            if last.storage_offset() != first.storage_offset() + group.firsts[-2] * first.stride(0):
                raise RuntimeError("FBGEMM has left gaps between its tables")
            return first.as_strided((group.firsts[-1], *first.shape[1:]), first.stride())

        return [[stack(group, views) for views in parts] for group in self._stacks]

    def forward(
        self, indices: Any, offsets: Any, per_sample_weights: Any = None, **others: Any
    ) -> Any:
        if others.get("batch_size_per_feature_per_rank") is not None:
            raise ValueError("jagged's sharders do not support variable batches; use TorchRec's")
        (shards,) = self._shards
        ids = jt.KeyedJaggedTensor(self._keys, indices, offsets.diff(), per_sample_weights)
        if shards.is_nobag:
            # Each id is a bag of its own.
            places = _find_places(self._stacks, to_plain(ids)).values
            ids = jt.KeyedJaggedTensor(["places"], places, torch.ones_like(places))
        pooled = self._pool_and_watch([tables[0] for tables in self._list_tables()], ids)
        return pooled.to(fbgemm.SparseType.from_int(shards.output_dtype).as_dtype())


class _Sharder:
    """What both kinds of sharder change."""

    def shard(self, *args: Any, **kwargs: Any) -> Any:
        sharded = super().shard(*args, **kwargs)  # type: ignore[misc]
        for lookup in sharded._lookups:
            for module in lookup.modules():
                if isinstance(module, fbgemm.SplitTableBatchedEmbeddingBagsCodegen):
                    vars(module)["forward"] = _Kernels(module)
        return sharded

    def sharding_types(self, compute_device_type: str) -> list[str]:
        kinds = super().sharding_types(compute_device_type)  # type: ignore[misc]
        return [kind for kind in kinds if kind != "data_parallel"]

    def compute_kernels(self, sharding_type: str, compute_device_type: str) -> list[str]:
        return ["fused"]


class EmbeddingBagCollectionSharder(_Sharder, embeddingbag.EmbeddingBagCollectionSharder):  # type: ignore[misc]
    """Shards our `EmbeddingBagCollection`. It has the arguments of TorchRec's class."""

    module_type = EmbeddingBagCollection

    def shard(self, module: Any, params: Any, *args: Any, **kwargs: Any) -> Any:
        sharded = super().shard(module, params, *args, **kwargs)
        # A mean over shards of rows is divided after the exchange. TorchRec spares only the sums
        # over such shards, and would divide the features of all other tables too.
        divided, spared = set[str](), set[str]()
        for table in module.embedding_bag_configs():
            is_by_rows = params[table.name].sharding_type in ("row_wise", "table_row_wise")
            (divided if is_by_rows and table.pooling.name == "MEAN" else spared).update(
                table.feature_names
            )
        if both := divided & spared:
            raise ValueError(f"a mean over shards of rows cannot share the feature {min(both)!r}")
        sharded._pooling_type_to_rs_features["SUM"] = sorted(spared)
        return sharded


class EmbeddingCollectionSharder(_Sharder, embedding.EmbeddingCollectionSharder):  # type: ignore[misc]
    """Shards our `EmbeddingCollection`. It has the arguments of TorchRec's class."""

    module_type = EmbeddingCollection
