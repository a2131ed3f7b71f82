"""M6: padded models, unchanged, under our back end of `torch.compile`."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import peers
from cases import CALL, Call, Candidate, Case, Target
from inputs import generators
from rows_attention import bind, unpack
from rows_models import (
    bert,
    draw_lengths,
    draw_sentences,
    encode_by_hand,
    with_jagged,
)

BY_HAND = "by hand"
TARGET = Target(speedup=2, against=peers.TORCH_COMPILE, of_own=(BY_HAND, 1.2))
# It takes the lengths, and then the tensors.
Model = Callable[..., Any]


def _sasrec_by_hand(lengths: Any) -> Model:
    ops, block = import_module("jagged.torch"), with_jagged(peers.blocks().sasrec_block, lengths)

    def run(x: Any, *weights: Any) -> Any:
        rows = ops.from_dense(x, lengths)
        return ops.to_dense(rows.with_values(block(rows.values, *weights)), x.shape[1])

    return run


def _din_by_hand(lengths: Any) -> Model:
    ops = import_module("jagged.torch")

    def pool(lengths: Any, padded: Any, target: Any, *weights: Any) -> Any:
        history = ops.from_dense(padded, lengths)
        scores = peers.blocks().score_history(history, ops.repeat(target, history), *weights)
        return ops.reduce(ops.softmax(scores) * history)[:, None]

    return partial(ops.jit(pool), lengths)


def _compile(model: Model, backend: str) -> Model:
    return peers.torch().compile(model, backend=backend)  # type: ignore[no-any-return]


def _blocks() -> Iterator[Case[Any]]:
    lengths, width = draw_lengths(), peers.blocks().WIDTH
    square = width, width
    padded, items = (len(lengths), peers.blocks().LONGEST, width), (lengths.sum(), width)
    layers = [(80, 4 * width), (40, 80), (1, 40)]
    models: list[Any] = [
        (
            "SASRec with masks",
            peers.blocks().padded_sasrec,
            _sasrec_by_hand,
            [padded, *[square] * 6],
        ),
        (
            "HSTU with FBGEMM's ops",
            peers.blocks().padded_hstu,
            partial(with_jagged, peers.blocks().hstu_block),
            [items, *[square] * 5],
        ),
        (
            "DIN with masks",
            peers.blocks().padded_din,
            _din_by_hand,
            [padded, (len(lengths), width), *layers],
        ),
    ]
    import_module("fbgemm_gpu")
    for name, model, by_hand, shapes in models:
        ways = [
            (peers.JAGGED, CALL, partial(partial, _compile(model, "jagged"))),
            (peers.JAGGED, BY_HAND, by_hand),
            (peers.TORCH_COMPILE, "Inductor", partial(partial, _compile(model, "inductor"))),
            (peers.TORCH, "padded", partial(partial, model)),
        ]
        candidates = [
            Candidate[Any](who, how, partial(bind, way, True), unpack) for who, how, way in ways
        ]
        inputs = [
            (
                lengths,
                *(
                    rng.standard_normal(own, np.float32) / (8 if n else 1)
                    for n, own in enumerate(shapes)
                ),
            )
            for rng in generators(2)
        ]
        work = f"{name} and gradients, 128 x [log-normal, padded to 200] x {width}"
        reference = partial(lambda eager, given: unpack(eager.bind(given)()), candidates[-1])
        yield Case(work, TARGET, inputs, reference, candidates, tolerance=1e-3)


def _bind_encoder(make: Callable[[], Model], tokens: Any) -> Call:
    ids = peers.tensor(peers.jagged().to_dense(tokens))
    return partial(make(), bert(), ids, (ids > 0).long())


def m6() -> Iterator[Case[Any]]:
    yield from _blocks()
    ours, theirs = (
        cache(partial(_compile, peers.blocks().padded_encoder, own))
        for own in ("jagged", "inductor")
    )
    eager = partial(_bind_encoder, lambda: peers.blocks().padded_encoder)
    yield Case(
        "all-MiniLM-L6-v2 of transformers on 96 padded sentences",
        TARGET,
        draw_sentences(),
        lambda tokens: (np.asarray(eager(tokens)()),),
        [
            Candidate(peers.JAGGED, CALL, partial(_bind_encoder, ours)),
            Candidate(peers.JAGGED, BY_HAND, encode_by_hand),
            Candidate(peers.TORCH_COMPILE, "Inductor", partial(_bind_encoder, theirs)),
            Candidate(peers.TORCH, "padded", eager),
        ],
        tolerance=1e-4,
    )
