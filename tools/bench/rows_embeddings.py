"""E1 and E2: a fused step of an optimizer, and bags of quantized rows."""

from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import peers
from cases import CALL, LOOKUP, Call, Candidate, Case, Target
from inputs import Array, generators

BAGS, RATE = 4096, 0.01
Bags = tuple[Array, Array]


def draw_ids(rng: np.random.Generator, rows: int, count: int, is_zipf: bool) -> Array:
    """The frequent ids of a Zipf distribution lie all over the table."""
    return rng.zipf(1.1, count) % rows * 7919 % rows if is_zipf else rng.integers(0, rows, count)


def _draw_bags(rows: int, is_zipf: bool, bags: int = BAGS, longest: int = 40) -> list[Bags]:
    lengths = [(rng, rng.integers(0, longest + 1, bags)) for rng in generators(4)]
    return [(draw_ids(rng, rows, own.sum(), is_zipf), own) for rng, own in lengths]


def batched_embedding(weights: list[Any], optimizer: str, rate: float) -> Any:
    """FBGEMM's, with a copy of `weights`."""
    library = import_module("fbgemm_gpu.split_table_batched_embeddings_ops_training")
    place = library.EmbeddingLocation.HOST, library.ComputeDevice.CPU
    module = library.SplitTableBatchedEmbeddingBagsCodegen(
        [(*own.shape, *place) for own in weights],
        optimizer=library.OptimType[optimizer],
        learning_rate=rate,
    )
    for own, given in zip(module.split_embedding_weights(), weights, strict=True):
        own.copy_(given)
    return module


def step_case(
    work: str, target: Target, shape: tuple[int, int], is_zipf: bool, *sizes: int
) -> Case[Bags]:
    """`sizes` are the number of bags and their greatest length."""
    torch, ops = peers.torch(), import_module("jagged.torch")
    learns = torch.inference_mode(False)

    @learns  # type: ignore[untyped-decorator]
    def bind(make: Any, trains: bool, given: Bags) -> Call:
        ids, module = ops.KeyedJaggedTensor(["a"], *map(torch.tensor, given)), make()
        arguments = [ids] if isinstance(module, ops.nn.EmbeddingBags) else [ids.values, ids.offsets]
        upstream = torch.randn(len(given[1]), shape[1], generator=torch.Generator().manual_seed(0))

        def step() -> Any:
            (pooled := module(*arguments)).backward(upstream)
            return pooled.detach()

        return learns(step) if trains else torch.no_grad()(lambda: module(*arguments))  # type: ignore[no-any-return]

    def make_ours() -> Any:
        torch.manual_seed(0)
        return ops.nn.EmbeddingBags({"a": shape}, optimizer=ops.nn.RowwiseAdagrad(RATE))

    def make_theirs() -> Any:
        return batched_embedding([make_ours().weights["a"]], "EXACT_ROWWISE_ADAGRAD", RATE)

    ours, oracle = cache(make_ours), cache(make_theirs)
    candidates: list[Candidate[Bags]] = [
        Candidate(peers.JAGGED, CALL, partial(bind, ours, True)),
        Candidate(peers.JAGGED, LOOKUP, partial(bind, ours, False), None),
        Candidate(peers.FBGEMM, "batched", partial(bind, cache(make_theirs), True)),
    ]
    inputs = _draw_bags(shape[0], is_zipf, *sizes)
    return Case(
        work,
        target,
        inputs,
        lambda x: (bind(oracle, True, x)().numpy(),),
        candidates,
        tolerance=1e-3,
    )


def e1() -> Iterator[Case[Bags]]:
    for is_zipf in False, True:
        work = f"row-wise Adagrad with its lookup, 1M x 64, {'Zipf' if is_zipf else 'uniform'} ids"
        yield step_case(work, Target(of_own=(LOOKUP, 3)), (10**6, 64), is_zipf)


def _bind_jagged(rows: Any, given: Bags) -> Call:
    jagged = peers.jagged()
    pool = jagged.jit(lambda rows, ids: jagged.reduce(jagged.embed(rows, ids)))
    return partial(pool, rows, jagged.from_lengths(*given))


def _bind_torch(rows: Any, given: Bags) -> Call:
    name = f"embedding_bag_{'byte' if rows.bits == 8 else '4bit'}_rowwise_offsets"
    arrays = rows.data, given[0], np.cumsum(given[1]) - given[1]
    return partial(getattr(peers.torch().ops.quantized, name), *map(peers.tensor, arrays))


def e2() -> Iterator[Case[Bags]]:
    for count in 10**6, 10**4:
        weights = generators(1)[0].standard_normal((count, 128), np.float32)
        for bits in 8, 4:
            rows = peers.jagged().quantize_rows(weights, bits)
            yield Case(
                f"{BAGS:,} bags of 0 to 40 among {count:,} rows of 128 in {bits} bits",
                Target(speedup=1),
                _draw_bags(count, False),
                partial(lambda own, given: (_bind_torch(own, given)().numpy(),), rows),
                [
                    Candidate(peers.JAGGED, CALL, partial(_bind_jagged, rows)),
                    Candidate(peers.TORCH, "quantized", partial(_bind_torch, rows)),
                ],
                tolerance=1e-5,
            )
