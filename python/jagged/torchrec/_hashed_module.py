"""A `HashedTable` as TorchRec's `HashZchManagedCollisionModule`."""

import itertools
import time
from typing import Any

import torch
import torchrec
from torchrec.modules import hash_mc_modules
from torchrec.modules.hash_mc_evictions import HashZchEvictionPolicyName

import jagged.torch

from .._core.arrays import to_numpy
from .._native import Writing
from .._tables.hashed_table import HashedTable
from .._tables.interrupts import uninterrupted
from .._tables.replicas import Replicas
from ..torch._arrays import share
from ..torch._tables import TensorTable
from ._tensors import with_values


@torch.fx.wrap  # type: ignore[untyped-decorator]
def _look_up(ids: Any, kind: str, identities: Any) -> Any:
    return jagged.torch.remap(ids, TensorTable(kind, identities[:, 0]))


@torch.fx.wrap  # type: ignore[untyped-decorator]
def _drop_misses(slots: Any, lengths: Any) -> Any:
    return _keep_hits(slots, lengths)


@jagged.torch.jit
def _keep_hits(slots: Any, lengths: Any) -> tuple[Any, Any]:
    rows = jagged.from_lengths(slots, lengths)
    hits = rows[rows >= 0]
    return hits.values, hits.lengths


class HashZchManagedCollisionModule(hash_mc_modules.HashZchManagedCollisionModule):  # type: ignore[misc]
    """It has the arguments and the state of TorchRec's class, on which a `HashedTable` works in
    place. Unlike TorchRec's, it also trains on a CPU."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        starts = self._output_segments[self._start_bucket : self._end_bucket + 1]
        unsupported = {
            "buckets of unequal sizes": len({b - a for a, b in itertools.pairwise(starts)}) > 1,
            "track_id_freq or write_runtime_meta_dim": self._hash_zch_runtime_meta is not None,
            "inference_dispatch_div_train_world_size": (
                self.input_mapper._inference_dispatch_div_train_world_size
            ),
            "tb_logging_frequency": self._tb_logging_frequency > 0,
        }
        for feature, is_used in unsupported.items():
            if is_used:
                raise ValueError(f"jagged's hashed table does not support {feature}")
        self._first_slot = starts[0]
        self._settings = {
            "buckets": len(starts) - 1,
            "first_bucket": self._start_bucket,
            "total_buckets": self._buckets,
            "max_probe": self._max_probe,
            "id_range": self._input_hash_size,
            "fallback": not self._disable_fallback,
            "reserved": max(self.get_reserved_slots_per_bucket(), 0),
            "opt_in": self._opt_in_prob if 0 < self._opt_in_prob < 100 else 100,
        }
        self._kind = self._new_table()._kind

    def _new_table(self, **eviction: Any) -> HashedTable:
        """The smallest with these settings, as it is to be given the module's own arrays."""
        size = self._settings["buckets"] * (self._settings["reserved"] + 1)
        return HashedTable(size, **self._settings, **eviction)

    def _check_state(self, state: dict[str, Any]) -> None:
        buckets = state.pop(self.BUCKET_BUFFER, None)
        if buckets is not None and int(buckets) != self._buckets:
            raise ValueError(
                f"the state has {int(buckets)} buckets, but the module {self._buckets}"
            )
        evicts = self._hash_zch_metadata is not None
        if self._is_inference and not evicts:
            # TorchRec drops it.
            state.pop(self.METADATA_BUFFER, None)
        eviction: dict[str, Any] = {"eviction": "ttl", "ttl": 0} if evicts else {}
        if state:
            size = len(self._hash_zch_identities)
            HashedTable(size, **self._settings, **eviction).load_state_dict(state)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        names = self.IDENTITY_BUFFER, self.METADATA_BUFFER, self.BUCKET_BUFFER
        own = {name: state[prefix + name] for name in names if prefix + name in state}
        self._check_state({name: tensor for name, tensor in own.items() if not tensor.is_meta})
        ids = self._hash_zch_identities
        with Writing(None if ids.is_meta else to_numpy(ids)[0]):
            super()._load_from_state_dict(state, prefix, *args)
        if self.IDENTITY_BUFFER in own:
            self._evicted_indices: list[Any] = []

    def _follow(self, table: HashedTable, tensors: list[Any], arrays: list[Any]) -> None:
        """Takes what `table` has learnt on `arrays`, the memory of `tensors`, even after Ctrl-C."""
        with uninterrupted():
            self._evicted_indices += [share(table._unreported)] if len(table._unreported) else []
            learnt = table._ids.array, table._expiry
            for tensor, old, new in zip(tensors, arrays, learnt, strict=False):
                if new is old:
                    torch.autograd.graph.increment_version(tensor)
                else:
                    # A long update works on a copy.
                    tensor.view(-1).copy_(share(new))

    def _insert(self, ids: Any, counts: Any) -> Any:
        """`counts` is the number of ids of each of the table's features."""
        policy, config = self._eviction_policy_name, self._eviction_config
        tensors = [self._hash_zch_identities]
        eviction, ttls, parts = {}, [0], [ids]
        if policy is not None:
            tensors.append(self._hash_zch_metadata)
            is_lru = policy == HashZchEvictionPolicyName.LRU_EVICTION
            eviction, ttls = {"eviction": "lru" if is_lru else "ttl", "ttl": 0}, [config.single_ttl]
        if policy == HashZchEvictionPolicyName.PER_FEATURE_TTL_EVICTION:
            ttls = config.per_feature_ttl
            if counts is None or len(counts) != len(ttls):
                raise ValueError(f"the weights must count the ids of each of {len(ttls)} features")
            parts = ids.split(counts.tolist())
        if None in ttls:
            raise ValueError(f"{policy.name} needs a single_ttl")

        table = self._new_table(**eviction)
        arrays = [to_numpy(tensor.view(-1))[0] for tensor in tensors]
        table._ids, table._expiry = Replicas(arrays[0]), [*arrays, table._expiry][1]
        slots, now = [], int(time.time()) // 3600
        # To lookups on other threads, and to a fork, all parts are one update.
        with Writing(arrays[0]):
            try:
                for part, ttl in zip(parts, ttls, strict=True):
                    draws = self._settings["opt_in"] < 100
                    random = torch.rand_like(part, dtype=torch.float32) if draws else None
                    own, evicted = table.update_and_remap(part, now=now, ttl=ttl, random=random)
                    slots.append(own)
                    self._evicted_indices += [evicted] if len(evicted) else []
            finally:
                self._follow(table, tensors, arrays)
        return slots[0] if len(slots) == 1 else torch.cat(slots)

    _insert_eagerly = torch.compiler.disable(_insert)

    def _remap_one(self, name: str, feature: Any, mutate_miss_lengths: bool) -> Any:
        ids = feature.values().to(self.device)
        if self.training and not name.lower().endswith(self._read_only_suffix):
            slots = self._insert_eagerly(ids, feature.weights_or_none())
        else:
            slots = _look_up(ids, self._kind, self._hash_zch_identities)
        slots = slots.to(feature.values().device)
        if self._disable_fallback:
            hits, lengths = _drop_misses(slots, feature.lengths())
            slots = slots.clamp(min=0) if self._no_bag else hits
            if mutate_miss_lengths:
                feature = torchrec.JaggedTensor(slots, feature.weights_or_none(), lengths)
        return with_values(feature, slots + self._first_slot if self._first_slot else slots)

    def remap(
        self, features: dict[str, Any], mutate_miss_lengths: bool = True, write_weights: Any = None
    ) -> dict[str, Any]:
        """The features with slots in place of their ids, which in training mode it inserts."""
        if write_weights is not None:
            raise ValueError("jagged's hashed table does not support write_weights")
        return {name: self._remap_one(name, x, mutate_miss_lengths) for name, x in features.items()}
