"""A `SortedTable` as TorchRec's `MCHManagedCollisionModule`."""

import functools
from typing import Any

import torch
from torchrec.modules import mc_modules

import jagged

from .._tables.replicas import device_of
from .._tables.sorted_table import _COUNTS, _IDS, _LAST_USE, _SEGMENTS, _SLOTS, _STEP, SortedTable
from .._tables.table_input import take_ids
from ..torch._arrays import share
from ._sorted_lookup import forget, is_captured, look_up, take_stamp
from ._tensors import with_values

_POLICIES = {
    mc_modules.LFU_EvictionPolicy: "lfu",
    mc_modules.LRU_EvictionPolicy: "lru",
    mc_modules.DistanceLFU_EvictionPolicy: "distance_lfu",
}
# In the order of the table's lists.
_LISTS = (_IDS, _SLOTS, _COUNTS, _LAST_USE)
# This filter keeps just the ids whose number is below 1, so those numbers can be any filter's mask.
_BY_MASK = {"threshold_filter": "probabilistic", "filter_parameter": 1.0}


def _filter_settings(function: Any) -> dict[str, Any]:
    if function is None:
        return {}
    options = {}
    if isinstance(function, functools.partial) and not function.args:
        function, options = function.func, function.keywords
    if function is mc_modules.average_threshold_filter:
        return {"threshold_filter": "average"}
    if function is mc_modules.dynamic_threshold_filter:
        multiplier = options.get("threshold_skew_multiplier")
        return {"threshold_filter": "dynamic", "filter_parameter": multiplier}
    return _BY_MASK


class MCHManagedCollisionModule(mc_modules.MCHManagedCollisionModule):  # type: ignore[misc]
    """It has the arguments and the buffers of TorchRec's class, and a `SortedTable` does the work.

    The buffers follow each update in place, and the table follows any change to the buffers.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        policy = self._eviction_policy
        if type(policy) not in _POLICIES:
            raise TypeError(
                f"the policy must be TorchRec's LFU, LRU or DistanceLFU, but it is {type(policy)}"
            )
        self._settings = {
            "policy": _POLICIES[type(policy)],
            "eviction_interval": self._eviction_interval,
            "first_slot": self._output_global_offset,
            "decay_exponent": getattr(policy, "_decay_exponent", 1.0),
            "cap_history": True,
            **_filter_settings(policy._threshold_filtering_func),
        }
        is_meta = self._mch_sorted_raw_ids.is_meta
        self._segments = None if is_meta else self._output_segments_tensor.tolist()
        self._table = None if is_meta else SortedTable(self._zch_size, **self._settings)
        self._stamp = self._take_stamp()
        self._pending: list[Any] = []

    def _lists(self) -> dict[str, Any]:
        return {name: self._buffers[name] for name in _LISTS if name in self._buffers}

    def _take_stamp(self) -> list[Any]:
        return take_stamp(self._lists().values())

    def _read_buffers(self) -> SortedTable:
        table = self._table or SortedTable(self._zch_size, **self._settings)
        table.load_state_dict(
            {name: self._buffers[name] for name in (*self._lists(), _STEP, _SEGMENTS)}
        )
        self._table = table
        self._write_buffers(table)
        return table

    def _write_buffers(self, table: SortedTable) -> None:
        for name, array in zip(_LISTS, table._state.lists, strict=True):
            if name in self._buffers:
                self._buffers[name].copy_(share(array))
        forget(self._buffers[_IDS])
        self._current_iter_tensor.fill_(table._state.step)
        if self._segments is not None:
            self._output_segments_tensor.copy_(torch.tensor(self._segments))
        self._stamp = self._take_stamp()

    @property
    def table(self) -> SortedTable:
        """For lookups, as in a jitted function. Train it only through this module."""
        if self._table is None:
            return self._read_buffers()
        if not torch.compiler.is_compiling() and self._stamp != self._take_stamp():
            # A broadcast, a copy or a move of the buffers does not end the eviction interval.
            old = self._table._state
            self._read_buffers()
            self._table._state = self._table._state._replace(
                history=old.history, ends=old.ends, history_limit=old.history_limit
            )
        return self._table

    def validate_state(self) -> None:
        """Runs after each load. A state that is refused leaves the module as it was."""
        bounds = [self._output_global_offset, self._output_global_offset + self._zch_size]
        try:
            segments = [start for start in self._output_segments_tensor.tolist() if start >= 0]
            if not set(bounds) <= set(segments):
                raise ValueError(f"the slots {bounds} are no whole shards of the state: {segments}")
            self._read_buffers()
        except ValueError:
            if self._table is not None:
                self._write_buffers(self._table)
            raise
        self._pending = []

    def _filter_numbers(self, table: SortedTable, ids: Any) -> Any:
        """Asks a filter that is Python code, as TorchRec does: about the counts of distinct ids."""
        (history,) = table._record(ids, device_of(take_ids(ids)[1])).history
        history = share(history)
        numbers = torch.ones(len(history), device=history.device, dtype=torch.float32)
        if len(history):
            counts = torch.unique(history, return_counts=True)[1]
            numbers[: len(counts)] = ~self._eviction_policy._threshold_filtering_func(counts)[0]
        return numbers

    def _train(self, values: list[Any]) -> None:
        table, ids = self.table, values[0] if len(values) == 1 else torch.cat(values)
        is_due = len(table._state.ends) == self._eviction_interval
        asks = is_due and self._settings.get("threshold_filter") == _BY_MASK["threshold_filter"]
        evicted = table.update(ids, random=self._filter_numbers(table, ids) if asks else None)
        if is_due:
            self._write_buffers(table)
            self._pending = [
                torch.cat([*self._pending, evicted]).unique() if self._pending else evicted
            ]
        else:
            self._current_iter_tensor.fill_(table._state.step)

    _train_eagerly = torch.compiler.disable(_train)

    def profile(self, features: dict[str, Any]) -> dict[str, Any]:
        """In training mode, takes one step of the table on the ids of all features."""
        if self.training and features:
            self._train_eagerly([feature.values() for feature in features.values()])
        return features

    def remap(
        self, features: dict[str, Any], mutate_miss_lengths: bool = True, write_weights: Any = None
    ) -> dict[str, Any]:
        """The features with slots in place of their ids."""
        return {name: with_values(x, self._look_up(x.values())) for name, x in features.items()}

    def _look_up(self, ids: Any) -> Any:
        is_traced = torch.compiler.is_compiling() or isinstance(ids, torch.fx.Proxy)
        if not is_traced and not is_captured(ids):
            return jagged.remap(ids, self.table)
        miss_slot = self._output_global_offset + self._zch_size - 1
        return look_up(ids, self._mch_sorted_raw_ids, self._mch_remapped_ids_mapping, miss_slot)

    def evict(self) -> Any:
        """The slots that have got a new id since the last call, or None."""
        return self._pending.pop() if self._pending else None

    def reset_inference_mode(self) -> None:
        """Forgets the pending evictions."""
        self._pending = []
