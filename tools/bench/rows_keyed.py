"""K1 and K2: a batch of many features, through their tables and embedding bags."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import peers
from cases import CALL, CONSTRUCTED, UNFUSED, Arrays, Call, Candidate, Case, Target
from inputs import SPREADS, Array, Rows, draw_lengths, generators, offsets_of
from rows_embeddings import batched_embedding
from rows_remap import Sorted, queries

BATCH = 4096
LONGEST = 20
WIDTH = 64


class Features:
    """Keys that arrive in one order and are wanted in another, in which they share tables."""

    def __init__(self, rng: np.random.Generator, keys: int, tables: int, size: int) -> None:
        self.wanted = [f"f{key}" for key in range(keys)]
        self.given = [self.wanted[key] for key in rng.permutation(keys)]
        self.tables = [Sorted(rng, size) for _ in range(tables)]
        self.table_of = {name: key * tables // keys for key, name in enumerate(self.wanted)}

    def batch(self, rng: np.random.Generator, spread: str) -> Rows:
        lengths = draw_lengths(rng, len(self.given) * BATCH, LONGEST, spread)
        counts = lengths.reshape(-1, BATCH).sum(1)
        known = [self.tables[self.table_of[name]].known for name in self.given]
        ids = [queries(rng, *pair) for pair in zip(known, counts, strict=True)]
        return Rows(np.concatenate(ids), offsets_of(lengths), lengths)

    def remapped(self, rows: Rows) -> tuple[Array, Array]:
        """The slots and the lengths, in the wanted order."""
        order = [self.given.index(name) for name in self.wanted]
        ids = np.split(rows.values, rows.offsets[BATCH:-1:BATCH])
        slots = [self.tables[self.table_of[self.given[key]]].remap(ids[key]) for key in order]
        return np.concatenate(slots), rows.lengths.reshape(-1, BATCH)[order].ravel()

    def ours(self) -> dict[str, Any]:
        return {name: self.tables[table].ours() for name, table in self.table_of.items()}

    def collection(self) -> Any:
        torchrec = peers.torchrec()
        configs = [
            torchrec.EmbeddingBagConfig(
                len(table.ids),
                WIDTH,
                name=f"t{number}",
                feature_names=[name for name in self.wanted if self.table_of[name] == number],
            )
            for number, table in enumerate(self.tables)
        ]
        modules = {f"t{number}": table.torchrec() for number, table in enumerate(self.tables)}
        return torchrec.modules.mc_modules.ManagedCollisionCollection(modules, configs).eval()

    def for_torchrec(self, rows: Rows) -> Any:
        tensors = map(peers.tensor, (rows.values, rows.lengths))
        return peers.torchrec().KeyedJaggedTensor.from_lengths_sync(self.given, *tensors)


def _ways(features: Features, run: Any, unpack: Any) -> list[Candidate[Rows]]:
    """`run` on a keyed tensor that is built beforehand, and on one that is built in the call."""

    def bind(rows: Rows, constructs: bool) -> Call:
        def construct() -> Any:
            return peers.jagged().KeyedJaggedTensor(features.given, rows.values, rows.lengths)

        built = construct()
        return lambda: run(construct() if constructs else built)

    return [
        Candidate(peers.JAGGED, CALL, lambda rows: bind(rows, False), unpack),
        Candidate(peers.JAGGED, CONSTRUCTED, lambda rows: bind(rows, True), unpack),
    ]


def _k1(features: Features, inputs: Sequence[Rows], spread: str) -> Case[Rows]:
    tables, collection = cache(features.ours), cache(features.collection)

    def torchrec(rows: Rows) -> Call:
        module, batch = collection(), features.for_torchrec(rows)
        return lambda: module(batch)

    def unpack(result: Any) -> Arrays:
        return np.asarray(result.values()), np.asarray(result.lengths())

    candidates = _ways(
        features,
        lambda keyed: peers.jagged().remap(keyed.permute(features.wanted), tables()),
        lambda keyed: (keyed.values, keyed.lengths),
    )
    candidates.append(Candidate(peers.TORCHREC, "collision collection", torchrec, unpack))
    work = f"permute 40 keys of {BATCH:,} {spread} rows, remap by 8 tables of 1,000,000"
    target = Target(speedup=10, against=peers.TORCHREC)
    return Case(work, target, inputs, features.remapped, candidates)


def k1() -> Iterator[Case[Rows]]:
    features = Features(generators(1)[0], keys=40, tables=8, size=1_000_000)
    for spread in SPREADS:
        yield _k1(features, [features.batch(rng, spread) for rng in generators(3)], spread)


def _batched_embedding(weights: Sequence[Array]) -> Any:
    """FBGEMM's bags, one table for each feature."""
    peers.fbgemm()
    with peers.torch().inference_mode(False), peers.torch().no_grad():
        return batched_embedding(list(map(peers.torch().from_numpy, weights)), "EXACT_SGD", 0.01)


def _k2(
    features: Features, weights: list[Array], inputs: Sequence[Rows], spread: str
) -> Case[Rows]:
    tables, collection = cache(features.ours), cache(features.collection)
    bags = cache(lambda: _batched_embedding(weights))
    by_key = dict(zip(features.wanted, weights, strict=True))

    def pool(keyed: Any, tables: Any, by_key: Any) -> Any:
        jagged = peers.jagged()
        return jagged.reduce(jagged.embed(by_key, jagged.remap(keyed, tables)))

    fused = cache(lambda: peers.jagged().jit(pool))

    def unfused(rows: Rows) -> Call:
        keyed = peers.jagged().KeyedJaggedTensor(features.given, rows.values, rows.lengths)
        return lambda: pool(keyed, tables(), by_key)

    def torchrec(rows: Rows) -> Call:
        module, embed, batch = collection(), bags(), features.for_torchrec(rows)

        def call() -> Any:
            slots = module(batch)
            # The operator has only an autograd kernel on a CPU, which inference mode would skip.
            with peers.torch().inference_mode(False), peers.torch().no_grad():
                return embed(slots.values(), slots.offsets())

        return call

    def reference(rows: Rows) -> Arrays:
        slots, lengths = features.remapped(rows)
        pooled = np.zeros((BATCH, len(weights), WIDTH), np.float32)
        parts = np.split(slots, offsets_of(lengths)[BATCH:-1:BATCH])
        for key, counts in enumerate(lengths.reshape(-1, BATCH)):
            np.add.at(pooled[:, key], np.repeat(np.arange(BATCH), counts), weights[key][parts[key]])
        return (pooled,)

    def unpack(result: Any) -> Arrays:
        return (np.asarray(result).reshape(BATCH, -1, WIDTH),)

    candidates = _ways(features, lambda keyed: fused()(keyed, tables(), by_key), unpack)
    candidates.append(Candidate(peers.JAGGED, UNFUSED, unfused, unpack))
    candidates.append(Candidate(peers.TORCHREC, "collection, FBGEMM's bags", torchrec, unpack))
    work = (
        f"remap, embed {WIDTH} wide and sum 26 keys of {BATCH:,} {spread} rows, tables of 100,000"
    )
    return Case(work, Target(speedup=3, against=peers.TORCHREC), inputs, reference, candidates)


def k2() -> Iterator[Case[Rows]]:
    (source,), size = generators(1), 100_000
    features = Features(source, keys=26, tables=26, size=size)
    features.given = features.wanted
    # Small whole numbers add up exactly in any order.
    weights = [source.integers(0, 100, (size, WIDTH)).astype(np.float32) for _ in features.tables]
    for spread in SPREADS:
        yield _k2(features, weights, [features.batch(rng, spread) for rng in generators(3)], spread)
