"""The hashed table, which behaves as FBGEMM's `zero_collision_hash`."""

import dataclasses
import operator
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from .._core.arguments import Numbers
from .._core.arrays import from_numpy, to_host, to_numpy
from .._core.devices import DeviceLibrary
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array, DType, dense_type
from .._core.feeds import Formula
from .._core.program import compiled
from .._core.tensor import JaggedTensor, result_like, trace_tensor
from .._core.traced import TracedArray
from .._core.traced_numbers import TracedNumber, TracedSize
from .._core.tracing import Trace, at_once
from .._core.types import Dense, Held
from .._dialects import ir, jagged_ops
from .._ops.keyed import KeyedJaggedTensor
from .remap import remap
from .replicas import Replicas, device_of, library_of, move
from .stateful_table import StatefulTable
from .table import Table, TableStatistics, describe, read_statistics
from .table_input import bounded, draw, one_of, own_copy, read_state, refuse_unused, take_ids

_IDS, _EXPIRY, _BUCKETS = "_hash_zch_identities", "_hash_zch_metadata", "_hash_zch_bucket"
_INT32, _INT32_MAX = np.dtype(np.int32), 2**31 - 1


class _Rules(NamedTuple):
    """The attributes of an update."""

    table: str
    eviction: str
    opt_in: int


@compiled
def _update(
    trace: Trace,
    rules: _Rules,
    is_in_place: bool,
    ids: object,
    lists: TracedNumber,
    now: object,
    ttl: object,
    random: TracedArray | None = None,
) -> list[object]:
    def add_list(number: int, dtype: DType) -> ir.Value:
        feed = Formula(operator.getitem, lists.feed, number), dtype
        return trace.add_argument(dense_type([ir.DYNAMIC], dtype), [feed], is_donated=is_in_place)

    def as_list(value: ir.Value, dtype: DType) -> TracedArray:
        return TracedArray(trace, value, dtype, 1, None, True)

    x = trace_tensor(trace, ids)._require_integers("ids")
    held = add_list(0, INT64), add_list(1, _INT32), trace.size(now, "now"), trace.size(ttl, "ttl")
    slots, new_ids, expiry, evicted, *counts = jagged_ops.update_hashed(
        trace, x, *held, random, **rules._asdict()
    )
    return [
        result_like(x, slots, INT64)._laid_out_as(x),
        as_list(evicted, INT64),
        [TracedSize(trace, count) for count in counts],
        [] if is_in_place else [as_list(new_ids, INT64), as_list(expiry, _INT32)],
    ]


class HashedTable(StatefulTable):
    """Stores each id in the first free slot of the `max_probe` that follow its hash.

    A miss shares a slot with other ids, or gives -1 if `fallback` is false. With `eviction`, an id
    that has not come for more than `ttl` may lose its slot. With `opt_in`, a new id is stored only
    that percentage of times, and otherwise gets one of the `reserved` slots of its bucket.
    A shard holds `buckets` of the `total_buckets`, from `first_bucket` on.
    """

    _name = "hashed"

    def __init__(
        self,
        size: int,
        *,
        buckets: int = 1,
        max_probe: int = 128,
        id_range: int = 0,
        fallback: bool = True,
        eviction: Literal["ttl", "lru"] | None = None,
        ttl: int | None = None,
        reserved: int = 0,
        opt_in: int = 100,
        first_bucket: int = 0,
        total_buckets: int | None = None,
    ) -> None:
        size = bounded(size, "size", 1, 2**56)
        buckets = bounded(buckets, "buckets", 1)
        if size % buckets:
            raise ValueError(f"cannot cut {size} slots into {buckets} equal buckets")
        one_of(eviction, "eviction", (None, "ttl", "lru"))
        if (eviction is None) != (ttl is None):
            raise ValueError("give both eviction and ttl, or neither")
        placement: dict[str, Any] = {
            "buckets": buckets,
            "max_probe": bounded(max_probe, "max_probe", 1, _INT32_MAX),
            "id_range": bounded(id_range, "id_range", 0),
            "reserved": bounded(reserved, "reserved", 0, size // buckets - 1),
            "fallback": bool(fallback),
        }
        total = (
            buckets if total_buckets is None else bounded(total_buckets, "total_buckets", buckets)
        )
        first = bounded(first_bucket, "first_bucket", 0, total - buckets)
        shard = {"first_bucket": first, "total_buckets": total} if total > buckets else {}
        placement |= shard
        self._settings: dict[str, Any] = {
            "first_bucket": 0,
            "total_buckets": None,
            **placement,
            "size": size,
            "eviction": eviction,
            "ttl": None if ttl is None else bounded(ttl, "ttl", 0, _INT32_MAX),
            "opt_in": bounded(opt_in, "opt_in", 0, 100),
        }
        if opt_in < 100 and not reserved:
            raise ValueError("opt_in needs reserved slots for the ids that do not opt in")
        self._kind = jagged_ops.hashed_attribute(**placement)
        self._rules = _Rules(self._kind, eviction or "none", self._settings["opt_in"])
        self._total_buckets = total
        super().__init__()
        self._ids = Replicas(np.full(size, -1))
        self._expiry: Any = np.full(size if eviction else 0, -1, np.int32)
        # The evicted slots of an update that Ctrl-C kept from returning. The next one gives them.
        self._unreported: Any = ()
        self.statistics = TableStatistics(size - buckets * self._settings["reserved"])

    def _replicas(self) -> Replicas:
        return self._ids

    def update(
        self,
        ids: JaggedTensor | KeyedJaggedTensor | Dense,
        *,
        now: int | None = None,
        ttl: int | None = None,
        random: np.random.Generator | Dense | None = None,
    ) -> Any:
        """Inserts the ids in order, and gives the slots whose ids were evicted, ascending.

        `now` is by default the hours since 1970, and `ttl` the table's. `random` serves `opt_in`:
        a NumPy generator, or a float32 in [0, 1) for each id.
        """
        return self.update_and_remap(ids, now=now, ttl=ttl, random=random)[1]

    @overload
    def update_and_remap(
        self,
        ids: KeyedJaggedTensor[Held],
        *,
        now: int | None = None,
        ttl: int | None = None,
        random: np.random.Generator | Dense | None = None,
    ) -> tuple[KeyedJaggedTensor[Held], Held]: ...
    @overload
    def update_and_remap(
        self,
        ids: JaggedTensor[Held],
        *,
        now: int | None = None,
        ttl: int | None = None,
        random: np.random.Generator | Dense | None = None,
    ) -> tuple[JaggedTensor[Held], Held]: ...
    @overload
    def update_and_remap(
        self,
        ids: Dense,
        *,
        now: int | None = None,
        ttl: int | None = None,
        random: np.random.Generator | Dense | None = None,
    ) -> tuple[Any, Any]: ...
    @breaks_graph
    def update_and_remap(
        self, ids: Any, *, now: int | None = None, ttl: int | None = None, random: object = None
    ) -> tuple[Any, Any]:
        """`update`, which also gives the slot of each id first, at no further cost."""
        given, (ids, library) = ids, take_ids(ids)
        self._refuse_capture(device := device_of(library))
        now = bounded(int(time.time()) // 3600 if now is None else now, "now", 0, _INT32_MAX)
        ttl = bounded((self._settings["ttl"] or 0) if ttl is None else ttl, "ttl", 0, _INT32_MAX)
        count = (ids._storage[0] if isinstance(ids, JaggedTensor) else to_numpy(ids)[0]).size
        numbers = [draw(random, count, device)] if self._settings["opt_in"] < 100 else []
        with self._lock:
            slots = self._insert(ids, count, device, now, ttl, *numbers)
            if isinstance(given, KeyedJaggedTensor):
                slots = given._replace(rows=slots)
            result = slots, from_numpy(self._unreported, library)
            self._unreported = ()
            return result

    def _takes_long(self, count: int) -> bool:
        """Whether a CPU may need longer for that many ids than 0.5 s, and than for a copy."""
        size = len(self._ids.array)
        free = max(size - self.statistics.used - count, 1) / size
        probes = min(self._settings["max_probe"], size // self._settings["buckets"], free**-2)
        nanoseconds: float = count * (50 + 2 * probes)
        return nanoseconds > max(0.5e9, 4 * size)

    def _insert(
        self, ids: object, count: int, device: DeviceLibrary | None, *arguments: object
    ) -> object:
        lists = [self._ids.on(device), move(self._expiry, device)]
        if device and not self._settings["eviction"]:
            # An earlier call's fault must be raised before the table is written. An eviction waits
            # for its count by then.
            device.wait()
        if not device and self._takes_long(count):
            # It works on a copy, so that Ctrl-C can end it.
            results = _update((self._rules, False), ids, Numbers(lists), *arguments)
            with self._changing():
                return self._take(lists, *results)
        with self._changing(device, lists[0]):
            results = _update((self._rules, True), ids, Numbers(lists), *arguments)
            return self._take(lists, *results)

    def _take(
        self, lists: list[Any], slots: object, evicted: Any, counts: list[int], copies: list[Any]
    ) -> object:
        lists, evicted, (hits, misses, filled) = copies or lists, to_numpy(evicted)[0], counts
        self._ids, self._expiry = Replicas(lists[0]), lists[1]
        self.statistics = self.statistics._after(hits, misses, filled, len(evicted))
        if len(self._unreported):
            evicted = np.union1d(to_host(self._unreported), to_host(evicted))
        # On the host it is a view of room for as many slots as there were ids.
        self._unreported = evicted if library_of(evicted) else evicted.copy()
        return slots

    def state_dict(self) -> dict[str, Array]:
        """Copies of the table's arrays, by the names of `HashZchManagedCollisionModule`."""
        with self._lock:
            lists = {_IDS: self._ids.array, _EXPIRY: self._expiry}
            state = {name: to_host(a).reshape(-1, 1).copy() for name, a in lists.items() if len(a)}
        return {**state, _BUCKETS: np.array([[self._total_buckets]])}

    @breaks_graph
    def load_state_dict(self, state: Mapping[str, object]) -> None:
        """Takes the state of a module with these settings."""
        self._refuse_capture()
        size, buckets = self._settings["size"], self._total_buckets
        if (
            _BUCKETS in state
            and (other := read_state(state, _BUCKETS, (1, 1), INT64)[0]) != buckets
        ):
            raise ValueError(f"the state has {other} buckets, but the table has {buckets}")
        ids = read_state(state, _IDS, (size, 1), INT64)
        expiry = np.empty(0, np.int32)
        if self._settings["eviction"]:
            expiry = read_state(state, _EXPIRY, (size, 1), np.int32)
        else:
            refuse_unused(state, [_EXPIRY], "no eviction")

        # A search ends at an empty slot, which is right for any table that insertion has built.
        strict = HashedTable(**{**self._settings, "fallback": False})
        strict._ids = Replicas(ids)
        found = at_once(remap, ids, strict)
        for slot in np.flatnonzero((found != np.arange(size)) & (ids != -1))[:1]:
            if found[slot] >= 0:
                raise ValueError(f"id {ids[slot]} lies both in slot {found[slot]} and in {slot}")
            raise ValueError(
                f"id {ids[slot]} cannot have been inserted at slot {slot}: the state is "
                "damaged, or its max_probe, id_range or reserved slots are not the table's"
            )
        used = int(np.count_nonzero(ids != -1))
        with self._lock, self._changing():
            self._ids, self._expiry, self._unreported = Replicas(ids), expiry, ()
            self.statistics = TableStatistics(self.statistics.capacity, used)

    def _bound_slots(self) -> tuple[int, int]:
        return 0 if self._settings["fallback"] else -1, self._settings["size"] - 1

    def _contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        with self._lock:
            statistics = dataclasses.asdict(self.statistics)
            arrays = {**self.state_dict(), "unreported": own_copy(self._unreported, "slots")}
            return {"settings": self._settings, "statistics": statistics}, arrays

    @classmethod
    def _from_contents(cls, description: dict[str, Any], arrays: dict[str, Array]) -> Table:
        # The arrays bound the size, before a table of that size is made.
        size = len(read_state(arrays, _IDS, (description["settings"]["size"], 1), INT64))
        table = cls(**description["settings"])
        table.load_state_dict(arrays)
        table._unreported = own_copy(arrays["unreported"], "the unreported slots")
        for slot in (table._unreported.min(initial=0), table._unreported.max(initial=0)):
            bounded(slot, "each unreported slot", 0, size - 1)
        table.statistics = read_statistics(description["statistics"])
        return table

    def _take_contents(self, other: "HashedTable") -> None:
        self._refuse_capture()
        with self._lock, self._changing():
            self._ids, self._expiry, self._unreported = other._ids, other._expiry, other._unreported
            self.statistics = other.statistics

    def __repr__(self) -> str:
        return describe(self, {"size": None, **self._settings}, self.statistics)
