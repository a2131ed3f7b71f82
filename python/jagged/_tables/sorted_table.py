"""The sorted table, which behaves as TorchRec's `MCHManagedCollisionModule`."""

import contextlib
import dataclasses
import secrets
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from .._core.arrays import Portable, from_numpy, to_host, to_numpy
from .._core.devices import DeviceLibrary
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, INT64_MAX, Array, to_index
from .._core.program import compiled
from .._core.tensor import JaggedTensor, trace_tensor
from .._core.traced import TracedArray
from .._core.traced_numbers import TracedSize
from .._core.tracing import Trace, at_once
from .._core.types import Dense, Held
from .._dialects import ir, jagged_ops
from .._ops.keyed import KeyedJaggedTensor
from .remap import remap
from .replicas import Replicas, device_of, move
from .stateful_table import StatefulTable
from .table import Table, TableStatistics, describe, read_statistics
from .table_input import bounded, draw, one_of, own_copy, read_state, refuse_unused, take_ids

_IDS, _SLOTS = "_mch_sorted_raw_ids", "_mch_remapped_ids_mapping"
_COUNTS, _LAST_USE = "_mch_counts", "_mch_last_access_iter"
_STEP, _SEGMENTS = "_current_iter_tensor", "_output_segments_tensor"
_SEGMENT_COUNT = 1025

# A policy has the lists that TorchRec keeps for it.
_POLICIES = {"lfu": [_COUNTS], "lru": [_LAST_USE], "distance_lfu": [_COUNTS, _LAST_USE]}
# The dialect's name for each filter, and the default of its parameter.
_FILTERS = {
    None: ("none", 0.0),
    "average": ("above_mean", 0.0),
    "dynamic": ("above_share", 10.0),
    "probabilistic": ("chance", 0.01),
}


class _Rules(NamedTuple):
    """The attributes of an update."""

    policy: str
    decay: float
    filter: str
    filter_parameter: float


def _words(trace: Trace, value: ir.Value) -> TracedArray:
    return TracedArray(trace, value, INT64, 1, None, True)


@compiled
def _index(
    trace: Trace,
    ids: TracedArray,
    slots: TracedArray,
    miss_slot: object,
    seed: object,
    *earlier: TracedArray,
) -> TracedArray:
    scalars = trace.fill(miss_slot, INT64), trace.fill(seed, INT64)
    return _words(trace, jagged_ops.index_table(trace, ids, slots, *scalars, earlier))


@compiled
def _append(trace: Trace, earlier: TracedArray, given: object, limit: object) -> TracedArray:
    ids = trace_tensor(trace, given)._require_integers("ids")
    return _words(trace, jagged_ops.append_ids(trace, earlier, ids, trace.size(limit, "a limit")))


def _appended(earlier: Array, ids: object, limit: int = INT64_MAX) -> Array:
    return to_numpy(_append((), earlier, ids, limit))[0]


@compiled
def _update(
    trace: Trace,
    rules: _Rules,
    ids: TracedArray,
    ends: TracedArray,
    step: object,
    *lists: TracedArray,
) -> list[TracedArray | TracedSize]:
    history = jagged_ops.pack(trace, ids, jagged_ops.from_offsets(trace, [ends]))
    results = jagged_ops.update_sorted(
        trace, history, trace.size(step, "a step"), *lists, **rules._asdict()
    )
    return [*(_words(trace, x) for x in results[:5]), *(TracedSize(trace, n) for n in results[5:])]


class _State(NamedTuple):
    """All that an update changes, so that it takes effect in one assignment."""

    # The ids, their slots, their counts and the steps of their last use.
    lists: list[Array]
    lookup: Replicas
    statistics: TableStatistics
    step: int
    # The ids since the last update, in pieces, and the number of them after each step.
    history: tuple[Array, ...] = ()
    ends: tuple[int, ...] = (0,)
    history_limit: int = INT64_MAX


def _require_ascending(ids: Array, what: str) -> None:
    unordered = np.flatnonzero((ids[1:] <= ids[:-1]) & (ids[1:] != INT64_MAX))
    if unordered.size:
        entry = unordered[0] + 1
        raise ValueError(
            f"{what} must ascend without repeats, but entry {entry} is {ids[entry]} "
            f"after {ids[entry - 1]}"
        )


def _check_counts(ids: Array, counts: Array) -> None:
    """So that no run can overflow them. TorchRec gives the last entry the greatest count."""
    bounded(counts[ids != INT64_MAX].max(initial=0), f"each of {_COUNTS}", 0, INT64_MAX // 2)


class SortedTable(StatefulTable):
    """Raw ids in ascending order, each with its slot. It owns its arrays.

    It has the `size` slots from `first_slot` on. The last is for misses, and the others go to the
    ids that `policy` ranks highest. Every `eviction_interval` calls of `update`, it ranks the ids
    that those calls gave, if they pass `threshold_filter`, against those that it holds.
    """

    _name, _kind = "sorted", jagged_ops.indexed_attribute()

    def __init__(
        self,
        size: int,
        policy: Literal["lfu", "lru", "distance_lfu"] = "lfu",
        *,
        eviction_interval: int = 1,
        first_slot: int = 0,
        decay_exponent: float = 1.0,
        threshold_filter: Literal["average", "dynamic", "probabilistic"] | None = None,
        filter_parameter: float | None = None,
        cap_history: bool = False,
    ) -> None:
        size = bounded(size, "size", 1, 2**56)
        first_slot = bounded(first_slot, "first_slot", -INT64_MAX, INT64_MAX - size)
        one_of(policy, "policy", _POLICIES)
        one_of(threshold_filter, "threshold_filter", _FILTERS)
        name, default = _FILTERS[threshold_filter]
        if filter_parameter is not None and not default:
            raise ValueError("only the filters 'dynamic' and 'probabilistic' take a parameter")
        parameter = float(default if filter_parameter is None else filter_parameter)
        if not 0 <= parameter <= (most := 1 if threshold_filter == "probabilistic" else 2**63):
            raise ValueError(f"filter_parameter must be from 0 to {most}, but it is {parameter}")
        if not 0 <= decay_exponent <= 64:
            raise ValueError(f"decay_exponent must be from 0 to 64, but it is {decay_exponent}")
        self._settings: dict[str, Any] = {
            "policy": policy,
            "eviction_interval": bounded(eviction_interval, "eviction_interval", 1),
            "decay_exponent": float(decay_exponent),
            "threshold_filter": threshold_filter,
            "filter_parameter": parameter if default else None,
            "cap_history": bool(cap_history),
        }
        self._rules = _Rules(policy, float(decay_exponent), name, parameter)
        super().__init__()
        self._miss_slot = first_slot + size - 1
        slots = np.arange(first_slot, first_slot + size)
        self._state = self._new_state(np.full(size, INT64_MAX), slots)
        self._is_trainable = True

    @classmethod
    def from_arrays(cls, sorted_ids: Dense, slots: Dense, miss_slot: int) -> "SortedTable":
        """Copies the arrays. An id of 2**63 - 1 marks an unused entry.

        Any id that is not in the table gets `miss_slot`.
        """
        return cls(1)._take_arrays(sorted_ids, slots, miss_slot)

    def _take_arrays(
        self, given_ids: object, given_slots: object, miss_slot: int, *usage: Array
    ) -> "SortedTable":
        ids, slots = own_copy(given_ids, "sorted_ids"), own_copy(given_slots, "slots")
        if len(slots) != len(ids):
            raise ValueError(f"the table has {len(slots)} slots, but {len(ids)} sorted ids")
        _require_ascending(ids, "sorted_ids")
        self._miss_slot = to_index(miss_slot, "miss_slot")
        self._state, self._is_trainable = self._new_state(ids, slots, *usage), False
        return self

    def _new_state(self, ids: Array, slots: Array, *usage: Array, step: int = 0) -> _State:
        lists = [ids, slots, *(usage or np.zeros((2, len(ids)), np.int64))]
        used = int(np.searchsorted(ids, INT64_MAX))
        statistics = TableStatistics(max(len(ids) - 1, used), used)
        return _State(lists, self._build_index(ids, slots), statistics, step)

    def _commit(self, state: _State, device: DeviceLibrary | None = None) -> None:
        if state.lookup is self._state.lookup or not (self._watchers or self._libraries(device)):
            self._state = state
            return
        with self._changing(device):
            self._state = state

    @contextlib.contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        """Otherwise a Ctrl-C after the change would lose the evicted slots."""
        with self._lock:
            before = self._state
            try:
                yield
            except BaseException:
                self._commit(before)
                raise

    def _build_index(self, ids: Array, slots: Array, *earlier: Array) -> Replicas:
        index = at_once(_index, (), ids, slots, self._miss_slot, secrets.randbits(63), *earlier)
        return Replicas(to_numpy(index)[0])

    def _replicas(self) -> Replicas:
        return self._state.lookup

    def _check_slots(self, ids: Array, slots: Array) -> None:
        ids, slots = to_host(ids), to_host(slots)
        if not len(ids) or ids[-1] != INT64_MAX or slots[-1] != self._miss_slot:
            raise ValueError(
                f"the table's last entry must be unused and have the miss slot {self._miss_slot}"
            )
        first = self._miss_slot - len(ids) + 1
        if not np.array_equal(np.sort(slots), np.arange(first, self._miss_slot + 1)):
            raise ValueError(
                f"the table must have each slot from {first} to {self._miss_slot} exactly once"
            )

    def _require_trainable(self) -> None:
        """`from_arrays` takes tables that TorchRec could not have."""
        if not self._is_trainable:
            self._check_slots(self._state.lists[0], self._state.lists[1])
            self._is_trainable = True

    @property
    def statistics(self) -> TableStatistics:
        return self._state.statistics

    @breaks_graph
    def update(
        self,
        ids: JaggedTensor | KeyedJaggedTensor | Dense,
        *,
        random: np.random.Generator | Dense | None = None,
    ) -> Any:
        """Takes one training step, and gives the slots that now belong to a new id.

        `random` serves the filter 'probabilistic': a NumPy generator, or a float32 in [0, 1) for
        each id since the last eviction.
        """
        taken, library = take_ids(ids)
        self._refuse_capture(device := device_of(library))
        with self._undone_on_failure():
            self._require_trainable()
            state = self._record(taken, device)
            evicted = np.empty(0, np.int64)
            if len(state.ends) > self._settings["eviction_interval"]:
                state, evicted = self._evict(state, random, device)
            result = from_numpy(evicted if device else to_host(evicted), library)
            if device and state.lookup is not self._state.lookup:
                # A lookup on another stream must find the index whole.
                device.wait()
            self._commit(state, device)
        return result

    @overload
    def update_and_remap(
        self, ids: KeyedJaggedTensor[Held], *, random: np.random.Generator | Dense | None = None
    ) -> tuple[KeyedJaggedTensor[Held], Held]: ...
    @overload
    def update_and_remap(
        self, ids: JaggedTensor[Held], *, random: np.random.Generator | Dense | None = None
    ) -> tuple[JaggedTensor[Held], Held]: ...
    @overload
    def update_and_remap(
        self, ids: Dense, *, random: np.random.Generator | Dense | None = None
    ) -> tuple[Any, Any]: ...
    @breaks_graph
    def update_and_remap(
        self, ids: Any, *, random: np.random.Generator | Dense | None = None
    ) -> tuple[Any, Any]:
        """`update`, and then `remap`: the slots of the ids, and the evicted slots."""
        with self._undone_on_failure():
            evicted = self.update(ids, random=random)
            return remap(ids, self), evicted

    def _record(self, ids: object, device: DeviceLibrary | None) -> _State:
        state, interval = self._state, self._settings["eviction_interval"]
        limit = state.history_limit
        pieces = [move(piece, device) for piece in state.history]
        pieces.append(_appended(np.empty(0, np.int64).view(Portable), ids, limit - state.ends[-1]))
        ends = *state.ends, state.ends[-1] + len(pieces[-1])
        if self._settings["cap_history"] and limit == INT64_MAX and ends[-1]:
            limit = min(len(pieces[-1]) * interval * 5 // 4, INT64_MAX - 1)
        # Only pieces of like size are joined early, so that no id is copied often.
        while pieces[1:] and (len(ends) > interval or len(pieces[-2]) <= 2 * len(pieces[-1])):
            pieces[-2:] = [_appended(pieces[-2], pieces[-1])]
        return state._replace(
            step=state.step + 1, history=tuple(pieces), ends=ends, history_limit=limit
        )

    def _evict(
        self, state: _State, random: object, device: DeviceLibrary | None
    ) -> tuple[_State, Array]:
        arrays = [move(array, device) for array in state.lists]
        if self._settings["threshold_filter"] == "probabilistic":
            arrays.append(draw(random, state.ends[-1], device))
        ends = np.array(state.ends).view(Portable)
        *results, hits, misses, filled = _update(
            (self._rules,), state.history[0], ends, state.step, *arrays
        )
        *lists, evicted = (to_numpy(result)[0] for result in results)
        statistics = state.statistics._after(hits, misses, filled, len(evicted) - filled)
        # A patch takes much longer for each id than a new index does.
        is_patched = (
            len(evicted) < len(lists[0]) // 32
            and type(state.lookup.array) is type(lists[0]) is np.ndarray
        )
        index = self._build_index(
            *lists[:2], *((state.lookup.array, arrays[0]) if is_patched else ())
        )
        return _State(lists, index, statistics, state.step, (), (0,), state.history_limit), evicted

    def _name_lists(self, state: _State) -> dict[str, Array]:
        lists = dict(zip([_IDS, _SLOTS, _COUNTS, _LAST_USE], state.lists, strict=True))
        kept = [_IDS, _SLOTS, *_POLICIES[self._settings["policy"]]]
        return {**{name: to_host(lists[name]) for name in kept}, _STEP: np.array([state.step])}

    def state_dict(self) -> dict[str, Array]:
        """Copies of the table's arrays, by TorchRec's names. The history is not among them."""
        self._require_trainable()
        arrays = {name: array.copy() for name, array in self._name_lists(self._state).items()}
        segments = np.full(_SEGMENT_COUNT, -1)
        segments[:2] = self._miss_slot + 1 - len(arrays[_IDS]), self._miss_slot + 1
        return {_SEGMENTS: segments, **arrays}

    def _read_usage(self, state: Mapping[str, object], size: int) -> tuple[list[Array], int]:
        step = bounded(read_state(state, _STEP, (1,), INT64)[0], _STEP, 0, INT64_MAX // 2)
        usage = []
        for name, most in ((_COUNTS, INT64_MAX), (_LAST_USE, step)):
            is_kept = name in _POLICIES[self._settings["policy"]]
            array = read_state(state, name, (size,), INT64) if is_kept else np.zeros(size, np.int64)
            for extreme in (array.min(initial=0), array.max(initial=0)):
                bounded(extreme, f"each of {name}", 0, most)
            usage.append(array)
        return usage, step

    @breaks_graph
    def load_state_dict(self, state: Mapping[str, object]) -> None:
        """Takes the state of a module with this size, first slot and policy, or of its shards."""
        self._refuse_capture()
        size, policy = len(self._state.lists[0]), self._settings["policy"]
        refuse_unused(state, {_COUNTS, _LAST_USE} - {*_POLICIES[policy]}, f"the policy {policy!r}")
        ids, slots = (read_state(state, name, (size,), INT64) for name in (_IDS, _SLOTS))
        usage, step = self._read_usage(state, size)
        starts = read_state(state, _SEGMENTS, (_SEGMENT_COUNT,), INT64)
        starts = starts[starts >= 0] - (self._miss_slot + 1 - size)
        for shard in np.split(ids, np.unique(starts[(starts > 0) & (starts < size)])):
            _require_ascending(shard, _IDS)
        order = np.argsort(ids, kind="stable")
        ids, slots, *usage = (array[order] for array in (ids, slots, *usage))
        _require_ascending(ids, f"{_IDS} of all shards")
        self._check_slots(ids, slots)
        _check_counts(ids, usage[0])
        # The last entries of the other shards would otherwise never be used.
        for array in usage:
            array[:-1][ids[:-1] == INT64_MAX] = 0
        with self._lock:
            self._commit(self._new_state(ids, slots, *usage, step=step))

    def _bound_slots(self) -> tuple[int, int]:
        slots = np.append(to_host(self._state.lists[1]), self._miss_slot)
        return int(slots.min()), int(slots.max())

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        state = self._state
        description = {
            "settings": self._settings,
            "miss_slot": self._miss_slot,
            "statistics": dataclasses.asdict(state.statistics),
            "history_limit": state.history_limit,
        }
        history = np.concatenate([np.empty(0, np.int64), *map(to_host, state.history)])
        arrays = {"history": history, "history_offsets": np.array(state.ends)}
        return description, {**self._name_lists(state), **arrays}

    @classmethod
    def _from_contents(cls, description: dict[str, Any], arrays: dict[str, Array]) -> Table:
        table = cls(1, **description["settings"])
        usage, step = table._read_usage(arrays, len(arrays[_IDS]))
        table._take_arrays(arrays[_IDS], arrays[_SLOTS], description["miss_slot"], *usage)
        _check_counts(table._state.lists[0], usage[0])
        history = own_copy(arrays["history"], "the history")
        ends = own_copy(arrays["history_offsets"], "history_offsets").tolist()
        if ends[:1] != [0] or ends[-1] != len(history) or ends != sorted(ends):
            raise ValueError(f"history_offsets must ascend from 0 to {len(history)}")
        table._state = table._state._replace(
            statistics=read_statistics(description["statistics"]),
            step=step,
            history=(history,),
            ends=tuple(ends),
            history_limit=bounded(description["history_limit"], "history_limit", len(history)),
        )
        return table

    def _take_contents(self, other: "SortedTable") -> None:
        self._refuse_capture()
        if (size := len(other._state.lists[0])) != len(self._state.lists[0]):
            raise ValueError(f"the state has {size} slots, not {len(self._state.lists[0])}")
        with self._lock:
            self._is_trainable = other._is_trainable
            self._commit(other._state)

    def __repr__(self) -> str:
        return describe(self, {"miss_slot": self._miss_slot, **self._settings}, self.statistics)
