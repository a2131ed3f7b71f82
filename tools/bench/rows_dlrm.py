"""M1 and M2: a training step of a DLRM, with our modules and as a model of TorchRec's."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import peers
from cases import CALL, Call, Candidate, Case, Target
from inputs import Array, generators
from rows_embeddings import batched_embedding, draw_ids

BATCH, RAW_IDS = 2048, 10**12
# The tables learn so fast that a wrong step would show in the scores of the next batch.
RATE, DENSE_RATE = 20.0, 0.01
KEYS = [f"f{number}" for number in range(26)]
REMAPPED = KEYS[4:8]
SHAPES = {key: (10**6 if n < 4 else 20_000, 16 << n % 3) for n, key in enumerate(KEYS)}
Batch = tuple[Array, Array, Array]
# It takes a keyed tensor of jagged.torch's, and gives a call that pools it.
Sparse = Callable[[Any], Call]


def _raw(ids: Array) -> Array:
    return np.asarray(ids * 1_000_003 % RAW_IDS)


def _draw_batch(rng: np.random.Generator) -> Batch:
    lengths = [rng.integers(0, 21, BATCH) if n < 10 else np.ones(BATCH, int) for n in range(26)]
    ids = [
        draw_ids(rng, SHAPES[key][0], own.sum(), True)
        for key, own in zip(KEYS, lengths, strict=True)
    ]
    ids = [_raw(own) if key in REMAPPED else own for key, own in zip(KEYS, ids, strict=True)]
    return (
        np.concatenate(ids),
        np.concatenate(lengths),
        rng.standard_normal((BATCH, 14), np.float32),
    )


def _first_weights() -> list[Any]:
    torch = peers.torch()
    return [
        torch.rand(shape, generator=torch.Generator().manual_seed(0)) / 100
        for shape in SHAPES.values()
    ]


def _known_ids() -> Array:
    """The tables of M1 are full, and only looked up."""
    return np.append(_raw(np.arange(19_999)), 2**63 - 1)


def _with_jagged() -> Sparse:
    ops, jagged = import_module("jagged.torch"), peers.jagged()
    tables = {
        key: jagged.SortedTable.from_arrays(_known_ids(), np.arange(20_000), 19_999)
        for key in REMAPPED
    }
    bags = ops.nn.EmbeddingBags(SHAPES, optimizer=ops.nn.SGD(RATE), tables=tables)
    bags.tables.eval()
    for own, given in zip(bags.weights.values(), _first_weights(), strict=True):
        own.copy_(given)
    return lambda ids: partial(bags, ids)


def _remap_in_torch(known: Any, features: dict[str, Any]) -> list[Any]:
    def look_up(ids: Any) -> Any:
        places = peers.torch().searchsorted(known, ids)
        return places.where(known[places] == ids, 19_999)

    return [look_up(x.values) if key in REMAPPED else x.values for key, x in features.items()]


def _with_fbgemm() -> Sparse:
    torch = peers.torch()
    module, known = (
        batched_embedding(_first_weights(), "EXACT_SGD", RATE),
        torch.tensor(_known_ids()),
    )

    def pool(features: dict[str, Any], offsets: Any) -> Any:
        return module(torch.cat(_remap_in_torch(known, features)), offsets)

    return lambda ids: partial(pool, ids.to_dict(), ids.offsets)


def _with_sparse_bags() -> Sparse:
    torch = peers.torch()
    options = {"freeze": False, "mode": "sum", "sparse": True, "include_last_offset": True}
    bags = [torch.nn.EmbeddingBag.from_pretrained(own, **options) for own in _first_weights()]
    known = torch.tensor(_known_ids())
    step = import_module("torch.distributed.optim")._apply_optimizer_in_backward
    step(torch.optim.SGD, [bag.weight for bag in bags], {"lr": RATE})

    def pool(features: dict[str, Any]) -> Any:
        parts = zip(bags, _remap_in_torch(known, features), features.values(), strict=True)
        return torch.cat([bag(ids, x.offsets) for bag, ids, x in parts], 1)

    return lambda ids: partial(pool, ids.to_dict())


def _with_collections(is_ours: bool) -> Sparse:
    """Its id tables learn, and as TorchRec's tutorials do, it steps in the backward pass."""
    torch, torchrec, ours = (
        peers.torch(),
        import_module("torchrec"),
        import_module("jagged.torchrec"),
    )
    modules = import_module("torchrec.modules.mc_modules")
    configs = [torchrec.EmbeddingBagConfig(*SHAPES[key], key, feature_names=[key]) for key in KEYS]
    bags = (ours if is_ours else torchrec).EmbeddingBagCollection(configs)
    for bag, given in zip(bags.embedding_bags.values(), _first_weights(), strict=True):
        bag.weight.data.copy_(given)
    step = import_module("torchrec.optim.apply_optimizer_in_backward").apply_optimizer_in_backward
    step(torch.optim.SGD, bags.parameters(), {"lr": RATE})
    make = (ours if is_ours else modules).MCHManagedCollisionModule
    collide = modules.ManagedCollisionCollection(
        {
            key: make(20_000, torch.device("cpu"), modules.LFU_EvictionPolicy(), 1)
            for key in REMAPPED
        },
        configs[4:8],
    )

    def pool(first: Any, raw: Any, last: Any) -> Any:
        return bags(torchrec.KeyedJaggedTensor.concat([first, collide(raw), last])).values()

    return lambda ids: partial(pool, *map(ours.to_torchrec, ids.split([4, 4, 18])))


def _make_model(make_sparse: Callable[[], Sparse]) -> tuple[Sparse, Any, Any, Any]:
    torch, sparse = peers.torch(), make_sparse()
    torch.manual_seed(0)
    nn, width = torch.nn, 64 + sum(width for _, width in SHAPES.values())
    bottom = nn.Sequential(nn.Linear(13, 64), nn.ReLU())
    top = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1))
    return (
        sparse,
        bottom,
        top,
        torch.optim.SGD([*bottom.parameters(), *top.parameters()], DENSE_RATE),
    )


def _bind(make_model: Callable[[], tuple[Sparse, Any, Any, Any]], batch: Batch) -> Call:
    torch = peers.torch()
    with torch.inference_mode(False):
        sparse, bottom, top, optimizer = make_model()
        values, lengths, dense = map(torch.tensor, batch)
        pool = sparse(import_module("jagged.torch").KeyedJaggedTensor(KEYS, values, lengths))

    def step() -> Any:
        with torch.inference_mode(False):
            scores = top(torch.cat([bottom(dense[:, 1:]), pool()], 1))
            clicks = (dense[:, :1] > 0).float()
            torch.nn.functional.binary_cross_entropy_with_logits(scores, clicks).backward()
            optimizer.step()
            optimizer.zero_grad()
            return scores.detach()

    return step


def _make_case(
    work: str, speedup: float, ways: list[tuple[str, str, Callable[[], Sparse]]]
) -> Case[Batch]:
    def bind(make_sparse: Callable[[], Sparse]) -> Callable[[Batch], Call]:
        return partial(_bind, cache(partial(_make_model, make_sparse)))

    oracle = bind(ways[1][2])
    return Case(
        f"{work}, {BATCH:,} samples of 26 features",
        Target(speedup=speedup),
        list(map(_draw_batch, generators(4))),
        lambda batch: (oracle(batch)().numpy(),),
        [Candidate(who, how, bind(make)) for who, how, make in ways],
        tolerance=1e-3,
    )


def m1() -> Iterator[Case[Batch]]:
    ways = [
        (peers.JAGGED, CALL, _with_jagged),
        (peers.FBGEMM, "batched", _with_fbgemm),
        (peers.TORCH, "sparse EmbeddingBag", _with_sparse_bags),
    ]
    yield _make_case("a DLRM's training step", 1.5, ways)


def m2() -> Iterator[Case[Batch]]:
    ours, theirs = (partial(_with_collections, is_ours) for is_ours in (True, False))
    ways: list[Any] = [(peers.JAGGED, CALL, ours), (peers.TORCHREC, "collections", theirs)]
    yield _make_case("that step in TorchRec's modules", 3, ways)
