"""A1 to A5: attention within rows, against PyTorch on each row and on a padded batch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target
from inputs import UNIFORM, Array, draw_lengths, generators
from rows_products import gemm, of_gemm

# It takes the lengths and some tensors of items, and gives the function of those that is timed.
Way = Callable[[Any], Callable[..., Any]]


def by_rows(mix: Callable[..., Any], lengths: Any) -> Callable[..., Any]:
    counts = lengths.tolist()

    def run(*tensors: Any) -> Any:
        rows = zip(*(x.transpose(0, 1)[None].split(counts, 2) for x in tensors), strict=True)
        mixed = [mix(*row)[0].transpose(0, 1) for row in rows if row[0].numel()]
        return peers.torch().cat(mixed)

    return run


def when_padded(mix: Callable[..., Any], needs_mask: bool, lengths: Any) -> Callable[..., Any]:
    mask = peers.torch().arange(int(lengths.max())) < lengths[:, None]
    options = {"attn_mask": mask[:, None, None]} if needs_mask else {}

    def run(*tensors: Any) -> Any:
        padded = [x.new_zeros(*mask.shape, *x.shape[1:]).index_put_((mask,), x) for x in tensors]
        return mix(*(x.transpose(1, 2) for x in padded), **options).transpose(1, 2)[mask]

    return run


def with_jagged(mix: Callable[..., Any], lengths: Any) -> Callable[..., Any]:
    ops = import_module("jagged.torch")
    rows = ops.from_lengths(peers.torch().empty(int(lengths.sum())), lengths)
    return lambda *tensors: mix(ops, *map(rows.with_values, tensors)).values


def bind(way: Way, trains: bool, given: tuple[Array, ...]) -> Call:
    """`given` is the lengths, and then the tensors. The first of those is the upstream too."""
    torch = peers.torch()
    with torch.inference_mode(False):
        lengths, *tensors = map(torch.from_numpy, given)
        function, leaves = way(lengths), [x.detach().requires_grad_(trains) for x in tensors]

    def upstream(result: Any) -> Any:
        return tensors[0][tuple(map(slice, result.shape))]

    def call() -> Any:
        with torch.inference_mode(False):
            result = function(*leaves)
            return torch.autograd.grad(result, leaves, upstream(result)) if trains else [result]

    return call


def unpack(results: Any) -> Arrays:
    return tuple(np.asarray(x) for x in results)


@dataclass(frozen=True)
class Batch:
    name: str
    lengths: Array
    heads: int
    channels: int
    causal: bool = False

    def count_products(self) -> float:
        pairs = self.lengths * (self.lengths + 1) / 2 if self.causal else self.lengths**2
        return float(2 * pairs.sum() * self.heads * self.channels)

    def make_case(self, target: Target, trains: bool = False, is_hstu: bool = False) -> Case[Any]:
        def ours(ops: Any, *given: Any) -> Any:
            if is_hstu:
                return ops.hstu_attention(*given, 200)
            return ops.attention(*given, causal=self.causal)

        attend = peers.torch().nn.functional.scaled_dot_product_attention
        mix = partial(peers.blocks().hstu if is_hstu else attend, is_causal=self.causal)
        ways: list[tuple[str, str, Way]] = [
            (peers.JAGGED, CALL, partial(with_jagged, ours)),
            (peers.TORCH, "loop", partial(by_rows, mix)),
            (peers.TORCH, "padded", partial(when_padded, mix, not self.causal)),
        ]
        candidates = [
            Candidate[Any](who, how, partial(bind, way, trains), unpack) for who, how, way in ways
        ]
        shape = 3, self.lengths.sum(), self.heads, self.channels
        inputs = [(self.lengths, *rng.standard_normal(shape, np.float32)) for rng in generators(2)]
        work = f"{self.name}, {self.heads} heads of {self.channels}" + ", with gradients" * trains
        return Case(
            work,
            target,
            inputs,
            lambda given: unpack(candidates[1].bind(given)()),
            candidates + (gemm() if target.of_yardstick else []),
            tolerance=1e-5,
        )


def _list_batches() -> list[Batch]:
    (rng,) = generators(1)
    skewed = np.minimum(rng.lognormal(4.45, 1, 128), 1024).astype(np.int64)
    return [
        Batch("attention, 16 x [102 to 512]", rng.integers(102, 513, 16), 12, 64),
        Batch("causal attention, 128 x [log-normal to 1,024]", skewed, 4, 64, causal=True),
        Batch("attention, 2,048 x [1 to 15]", rng.integers(1, 16, 2048), 2, 32),
    ]


def forward(number: int) -> Iterator[Case[Any]]:
    """A1, A2 or A3."""
    batch = _list_batches()[number - 1]
    limit = {1: 1.4, 2: 2}.get(number)
    yield batch.make_case(of_gemm(limit, batch.count_products()) if limit else Target(speedup=10))


def a4() -> Iterator[Case[Any]]:
    for batch, speedup in zip(_list_batches(), (1.2, 1.7, 8), strict=True):
        yield batch.make_case(Target(speedup), trains=True)


def a5() -> Iterator[Case[Any]]:
    lengths = draw_lengths(generators(1)[0], 128, 200, UNIFORM)
    batch = Batch("HSTU's attention, 128 x [0 to 200]", lengths, 4, 64, causal=True)
    yield batch.make_case(of_gemm(2.5, batch.count_products()), is_hstu=True)
