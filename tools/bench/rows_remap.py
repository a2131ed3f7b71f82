"""R1 to R4: remapping ids through a table, and updating the table."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import peers
import peers_arrays
from cases import CALL, LOOKUP, Arrays, Call, Candidate, Case, Target
from inputs import Array, generators

IDS = 1_000_000
SIZES = (1_000_000, 10_000_000)
HIT_RATE = 0.9
HASHED_LOAD = 0.8
MAX_PROBE = 128
# For each id of a sorted table.
INDEX_WORDS = 5
UNUSED = 2**63 - 1


def known_ids(rng: np.random.Generator, count: int) -> Array:
    """Ascending and even, so that an odd id is a certain miss that lands among them."""
    return 2 * np.cumsum(rng.integers(1, (1 << 61) // count, count))


def queries(rng: np.random.Generator, known: Array, count: int) -> Array:
    ids: Array = rng.choice(known, count) + (rng.random(count) >= HIT_RATE)
    return ids


class Sorted:
    """A full sorted table, as each library holds it."""

    def __init__(self, rng: np.random.Generator, size: int) -> None:
        self.known = known_ids(rng, size - 1)
        self.ids = np.append(self.known, UNUSED)
        self.slots = np.append(rng.permutation(size - 1), size - 1)
        self.ours = cache(self._ours)

    def _ours(self) -> Any:
        return peers.jagged().SortedTable.from_arrays(self.ids, self.slots, self.slots[-1])

    def torchrec(self) -> Any:
        module = peers.mch_module(len(self.ids), "LFU_EvictionPolicy").eval()
        module._mch_sorted_raw_ids.copy_(peers.tensor(self.ids))
        module._mch_remapped_ids_mapping.copy_(peers.tensor(self.slots))
        return module

    def remap(self, ids: Array) -> Array:
        places = np.searchsorted(self.known, ids)
        return np.where(self.ids.take(places) == ids, self.slots.take(places), self.slots[-1])


def _features(ids: Array) -> dict[str, Any]:
    lengths = peers.tensor(np.array([len(ids)]))
    return {"ids": peers.torchrec().JaggedTensor(peers.tensor(ids), lengths=lengths)}


def _feature_values(result: Any) -> Arrays:
    return (np.asarray(result["ids"].values()),)


def _bare_gather(words: int) -> Candidate[Array]:
    """As many random entries as there are ids, of an array as large as a table's index."""
    array = cache(lambda: np.ones(words, np.int64))

    def bind(ids: Array) -> Call:
        return partial(array().take, np.random.default_rng(ids[0]).integers(0, words, len(ids)))

    return Candidate(peers.YARDSTICK, "a bare gather", bind, None)


def _arrow(known: Array, slots: Array, ids: Array) -> Call:
    """It has no lasting table, so each call builds one. The last slot is for misses."""
    arrow = peers_arrays.arrow()
    own, value_set, places = map(arrow.array, (ids, known, slots))
    return lambda: places.take(arrow.compute.index_in(own, value_set).fill_null(len(known)))


def lookup_case(size: int, count: int, work: str, target: Target) -> Case[Array]:
    source, *others = generators(4)
    table = Sorted(source, size)
    module = cache(table.torchrec)

    def ours(ids: Array) -> Call:
        jagged, built = peers.jagged(), table.ours()
        return lambda: jagged.remap(ids, built)

    def torchrec(ids: Array) -> Call:
        built, features = module(), _features(ids)
        return lambda: built(features)

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.TORCHREC, "MCH module", torchrec, _feature_values),
        Candidate(peers.NUMPY, "searchsorted chain", lambda ids: lambda: table.remap(ids)),
        Candidate(peers.ARROW, "index_in", partial(_arrow, table.known, table.slots)),
        *([_bare_gather(size * INDEX_WORDS)] if target.of_yardstick else []),
    ]
    inputs = [queries(rng, table.known, count) for rng in others]
    return Case(work, target, inputs, lambda ids: (table.remap(ids),), candidates)


def r1() -> Iterator[Case[Array]]:
    for size in SIZES:
        work = f"remap {IDS:,} ids, table of {size:,}, {HIT_RATE:.0%} hits"
        yield lookup_case(
            size, IDS, work, Target(speedup=10, of_yardstick=1.5, against=peers.TORCHREC)
        )


def _hashed_lookup(size: int) -> Case[Array]:
    source, *others = generators(4)
    known = known_ids(source, int(size * HASHED_LOAD))
    # FBGEMM inserts only on a GPU.
    table = peers.jagged().HashedTable(size, max_probe=MAX_PROBE)
    table.update(source.permutation(known))
    identities = table.state_dict()["_hash_zch_identities"]

    def ours(ids: Array) -> Call:
        jagged = peers.jagged()
        return lambda: jagged.remap(ids, table)

    def fbgemm(ids: Array) -> Call:
        find, tensors = peers.fbgemm().zero_collision_hash, [*map(peers.tensor, (ids, identities))]
        return lambda: find(*tensors, MAX_PROBE, circular_probe=True, readonly=True)[0]

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, ours),
        Candidate(peers.FBGEMM, "zero_collision_hash", fbgemm),
        Candidate(
            peers.ARROW, "index_in", lambda ids: _arrow(known, np.append(known, 0), ids), None
        ),
        _bare_gather(size),
    ]
    work = (
        f"remap {IDS:,} ids, hashed table of {size:,}, {HASHED_LOAD:.0%} full, {HIT_RATE:.0%} hits"
    )
    inputs = [queries(rng, known, IDS) for rng in others]
    target = Target(speedup=2, of_yardstick=1.5, against=peers.FBGEMM)
    return Case(work, target, inputs, lambda ids: (fbgemm(ids)().numpy(),), candidates)


def _hashed_insertion(size: int) -> Case[Array]:
    """Half of the slots hold ids that stay. The ids that miss are new in every call, and evict."""
    source, *others = generators(4)
    known = known_ids(source, size // 2)
    table = peers.jagged().HashedTable(size, max_probe=MAX_PROBE, eviction="ttl", ttl=0)
    table.update(source.permutation(known), now=0, ttl=2**30)
    table.update(-known_ids(source, int(size * (HASHED_LOAD - 0.5))), now=0)
    clock = itertools.count(1)

    def renewing(ids: Array, inserts: bool) -> Call:
        jagged, own, misses = peers.jagged(), ids.copy(), np.flatnonzero(ids % 2)

        def call() -> Any:
            now = next(clock)
            own[misses] = ids[misses] + 2 * now
            slots = table.update_and_remap(own, now=now)[0] if inserts else jagged.remap(own, table)
            return own, slots

        return call

    def is_stored(result: Any) -> Arrays:
        ids, slots = result
        return (table.state_dict()["_hash_zch_identities"][slots, 0] - ids,)

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, lambda ids: renewing(ids, True), is_stored),
        Candidate(peers.JAGGED, LOOKUP, lambda ids: renewing(ids, False), None),
    ]
    work = f"insert {IDS:,} ids, hashed table of {size:,}, {1 - HIT_RATE:.0%} new, with eviction"
    inputs = [queries(rng, known, IDS) for rng in others]
    return Case(
        work, Target(of_own=(LOOKUP, 2)), inputs, lambda ids: (np.zeros_like(ids),), candidates
    )


def r2() -> Iterator[Case[Array]]:
    yield from map(_hashed_lookup, SIZES)
    yield from map(_hashed_insertion, SIZES)


def _training(size: int, count: int, speedup: float) -> Case[Array]:
    """Under LRU, inputs that take turns go on evicting each other."""
    source, *others = generators(4)
    pool = known_ids(source, 3 * size)
    # A few ids would never fill the table, so it starts with a third of all.
    first = [pool[::3].copy()] if count < size else []

    def fill(built: Any, call: Callable[[Any, Array], Call]) -> Any:
        for ids in first:
            call(built, ids)()
        return built

    def update(built: Any, ids: Array) -> Call:
        return lambda: built.update_and_remap(ids)

    def step(built: Any, ids: Array) -> Call:
        features = _features(ids)
        return lambda: (built(features)["ids"].values(), built.evict())

    def unpack(result: Any) -> Arrays:
        return tuple(map(np.asarray, result))

    table = cache(lambda: fill(peers.jagged().SortedTable(size, "lru"), update))
    module = cache(lambda: fill(peers.mch_module(size, "LRU_EvictionPolicy"), step))
    oracle = cache(module.__wrapped__)
    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, lambda ids: update(table(), ids), unpack),
        Candidate(peers.TORCHREC, "MCH module", lambda ids: step(module(), ids), unpack),
    ]
    work = f"train on {count:,} ids, sorted table of {size:,}, LRU eviction in every step"
    inputs = [rng.choice(pool, count) for rng in others]
    target = Target(speedup=speedup, against=peers.TORCHREC)
    return Case(work, target, inputs, lambda ids: unpack(step(oracle(), ids)()), candidates)


def r3() -> Iterator[Case[Array]]:
    yield _training(SIZES[0], IDS, 3)


def r4() -> Iterator[Case[Array]]:
    yield _training(SIZES[1], 4096, 10)
