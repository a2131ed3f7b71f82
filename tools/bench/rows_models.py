"""M3 and M4: whole blocks of two recommenders, and a sentence encoder."""

import re
import runpy
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import peers
from cases import CALL, Call, Candidate, Case, Target
from inputs import generators
from rows_attention import Way, bind, by_rows, unpack, when_padded


def with_jagged(block: Callable[..., Any], lengths: Any) -> Callable[..., Any]:
    # A jitted function that imports a module would be traced in each call.
    ops = import_module("jagged.torch")
    count, is_hstu = peers.blocks().HEADS, block is peers.blocks().hstu_block

    def mix(*parts: Any) -> Any:
        heads = [ops.reshape(part, (count, -1)) for part in parts]
        if is_hstu:
            return ops.reshape(ops.hstu_attention(*heads, 200), -1)
        return ops.reshape(ops.attention(*heads, causal=True), -1)

    fused = ops.jit(lambda x, *weights: block(x, mix, *weights))
    return lambda values, *weights: fused(ops.from_lengths(values, lengths), *weights).values


def _with_torch(block: Callable[..., Any], way: Way, lengths: Any) -> Callable[..., Any]:
    """Only the attention has padding or a loop. All else works on the items."""
    attend = way(lengths)

    def mix(*parts: Any) -> Any:
        return attend(*(part.unflatten(1, (peers.blocks().HEADS, -1)) for part in parts)).flatten(1)

    return lambda values, *weights: block(values, mix, *weights)


def draw_lengths() -> Any:
    return np.minimum(generators(1)[0].lognormal(np.log(20), 1, 128) + 1, 200).astype(np.int64)


def m3() -> Iterator[Case[Any]]:
    lengths = draw_lengths()
    causal = partial(peers.torch().nn.functional.scaled_dot_product_attention, is_causal=True)
    own, width = peers.blocks(), peers.blocks().WIDTH
    for name, block, mix, count in (
        ("SASRec", own.sasrec_block, causal, 6),
        ("HSTU", own.hstu_block, own.hstu, 5),
    ):
        ways: list[tuple[str, str, Way]] = [
            (peers.JAGGED, CALL, partial(with_jagged, block)),
            (peers.TORCH, "loop", partial(_with_torch, block, partial(by_rows, mix))),
            (peers.TORCH, "padded", partial(_with_torch, block, partial(when_padded, mix, False))),
        ]
        candidates = [
            Candidate[Any](who, how, partial(bind, way, True), unpack) for who, how, way in ways
        ]
        inputs = [
            (
                lengths,
                rng.standard_normal((lengths.sum(), width), np.float32),
                *rng.standard_normal((count, width, width), np.float32) / 8,
            )
            for rng in generators(2)
        ]
        work = f"a block of {name} with gradients, 128 x [log-normal to 200] x {width}"
        reference = partial(lambda loop, given: unpack(loop.bind(given)()), candidates[1])
        yield Case(work, Target(speedup=2), inputs, reference, candidates, tolerance=1e-3)


@cache
def _example() -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/minilm/encoder.py"))


@cache
def bert() -> Any:
    return import_module("transformers").AutoModel.from_pretrained(_example()["MODEL"]).eval()


def _in_batches(size: int, tokens: Any) -> Call:
    """Sorted by length, as the sentence-transformers library does, so that little is padded."""
    torch, model, rows = peers.torch(), bert(), [peers.tensor(row) for row in tokens]

    def encode(batch: list[Any]) -> Any:
        ids = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True)
        hidden = model(ids, ids > 0).last_hidden_state * (ids > 0)[..., None]
        return torch.nn.functional.normalize(hidden.sum(1))

    def call() -> Any:
        order = np.argsort([len(row) for row in rows])
        parts = np.split(order, range(size, len(order), size))
        return torch.cat([encode([rows[n] for n in part]) for part in parts])[np.argsort(order)]

    return call


def draw_sentences() -> list[Any]:
    """Real ones, from Python's own manual, as tokens."""
    text = " ".join(" ".join(topics.values()).split())
    sentences = re.findall(r"(?<=\. )[A-Z][\w ,\-]{20,}\.", text)
    return [_example()["tokenize"](list(rng.choice(sentences, 96))) for rng in generators(2)]


@cache
def _weights() -> Any:
    return _example()["load_weights"]()


def encode_by_hand(tokens: Any) -> Call:
    return partial(_example()["encode"], tokens, _weights())


def m4() -> Iterator[Case[Any]]:
    candidates: list[Candidate[Any]] = [
        Candidate(peers.JAGGED, CALL, encode_by_hand),
        *(Candidate(peers.TORCH, f"{n} at a time", partial(_in_batches, n)) for n in (1, 16, 96)),
    ]
    yield Case(
        "all-MiniLM-L6-v2 on 96 sentences",
        Target(speedup=1.1),
        draw_sentences(),
        lambda tokens: (np.asarray(_in_batches(96, tokens)()),),
        candidates,
        tolerance=1e-4,
    )
