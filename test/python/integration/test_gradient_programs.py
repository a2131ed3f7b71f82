"""Random chains of ops give the results and gradients that autograd gives for one row at a time."""

import os
import random

import jagged
import numpy as np
import pytest
import torch
from torch.nn import functional

COUNT = int(os.environ.get("JAGGED_TEST_PROGRAMS", "4"))
WIDTH = 6


def heads(x):
    return jagged.reshape(x, (2, -1))


def attend(queries, keys, values, weigh, left=10**6, right=10**6):
    q, k, v = (own.unflatten(1, (2, -1)).transpose(0, 1) for own in (queries, keys, values))
    ahead = torch.arange(len(keys)) - torch.arange(len(keys) - len(queries), len(keys))[:, None]
    weights = weigh(q @ k.transpose(1, 2) / 3**0.5, (ahead >= -left) & (ahead <= right))
    return (weights @ v).transpose(0, 1).flatten(1)


def softmax(scores, seen):
    return scores.masked_fill(~seen, -1e30).softmax(-1) * seen


def silu(scores, seen):
    return functional.silu(scores) * seen / 5000


def attention(**options):
    return lambda x, w, _: jagged.reshape(
        jagged.attention(heads(x), heads(x @ w), heads(np.sin(x)), **options), -1
    )


def largest(row):
    return row.amax(0) if len(row) else row.sum(0)


# Ours takes the rows, a matrix and one for each row. The reference takes one row and its matrices.
STEPS = {
    "linear": (lambda x, w, _: jagged.linear(x, w, w[0]), lambda x, w, _: x @ w.T + w[0]),
    "by row": (lambda x, _, m: jagged.matmul(x, m), lambda x, _, m: x @ m),
    "outer": (
        lambda x, *_: jagged.matmul(x, np.tanh(jagged.outer_sum(x, np.cos(x)) / 50)),
        lambda x, *_: x @ (x.T @ x.cos() / 50).tanh(),
    ),
    "softmax": (lambda x, *_: jagged.softmax(x), lambda x, *_: x.softmax(0)),
    "cumsum": (lambda x, *_: jagged.cumsum(np.sin(x)) / 9, lambda x, *_: x.sin().cumsum(0) / 9),
    "layer norm": (
        lambda x, w, _: jagged.layer_norm(x, w[1], w[2], eps=0.1),
        lambda x, w, _: functional.layer_norm(x, (WIDTH,), w[1], w[2], 0.1),
    ),
    "rms norm": (
        lambda x, w, _: jagged.rms_norm(x, w[3], eps=0.1),
        lambda x, w, _: functional.rms_norm(x, (WIDTH,), w[3], 0.1),
    ),
    "gelu": (lambda x, *_: jagged.gelu(x) + x, lambda x, *_: functional.gelu(x) + x),
    "mean": (
        lambda x, *_: x * jagged.reduce(np.exp(-x * x), "mean")[:, None],
        lambda x, *_: x * (-x * x).exp().sum(0) / max(len(x), 1),
    ),
    "max": (
        lambda x, *_: x - jagged.reduce(x, "max")[:, None] / 2,
        lambda x, *_: x - largest(x) / 2,
    ),
    "attention": (attention(), lambda x, w, _: attend(x, x @ w, x.sin(), softmax)),
    "window": (
        attention(causal=True, window=(20, 0)),
        lambda x, w, _: attend(x, x @ w, x.sin(), softmax, 20, 0),
    ),
    "last queries": (
        lambda x, *_: jagged.reshape(
            jagged.attention(heads(x[:, -9:]), heads(x), heads(x), causal=True), -1
        ),
        lambda x, *_: attend(x[-9:], x, x, softmax, right=0),
    ),
    "hstu": (
        lambda x, w, _: (
            x + jagged.reshape(jagged.hstu_attention(heads(x @ w), heads(x), heads(x), 5000), -1)
        ),
        lambda x, w, _: x + attend(x @ w, x, x, silu, right=0),
    ),
    "slice": (lambda x, *_: x[:, 1:], lambda x, *_: x[1:]),
    "reverse": (lambda x, *_: x[:, ::-1], lambda x, *_: x.flip(0)),
    "concat": (
        lambda x, *_: jagged.concat([x, np.cos(x[:, :5])], 1),
        lambda x, *_: torch.cat([x, x[:5].cos()]),
    ),
    "pad": (
        lambda x, *_: jagged.pad(x, [(0, 0), (1, 0), (0, 0)], fill=0.3),
        lambda x, *_: functional.pad(x, (0, 0, 1, 0), value=0.3),
    ),
    "mask": (lambda x, *_: x[x[..., 0] > -0.7], lambda x, *_: x[x[:, 0] > -0.7]),
    "round trip": (
        lambda x, *_: jagged.from_dense(np.sin(jagged.to_dense(x)), x.lengths),
        lambda x, *_: x.sin(),
    ),
}
# Later steps make equal items, whose order would depend on rounding.
FIRST_STEPS = {
    "nothing": (lambda x, *_: x, lambda x, *_: x),
    "order": (lambda x, *_: x[jagged.argsort(x[..., 0])], lambda x, *_: x[x[:, 0].argsort()]),
    "top": (
        lambda x, *_: jagged.top_k(x[..., 1], 40)[0][..., None] * x[:, :40],
        lambda x, *_: x[:, 1].topk(min(len(x), 40))[0][:, None] * x[:40],
    ),
}


@pytest.mark.parametrize("seed", range(COUNT))
def test_results_and_gradients(seed):
    chooser, rng = random.Random(seed), np.random.default_rng(seed)
    names = [chooser.choice(list(FIRST_STEPS)), *chooser.sample(list(STEPS), chooser.randint(1, 4))]
    if "max" in names:
        names.insert(1, names.pop(names.index("max")))

    def run(side, x, *matrices):
        for name in names:
            x = (FIRST_STEPS | STEPS)[name][side](x, *matrices)
        return x

    ours = jagged.jit(lambda *given: run(0, *given))
    pullback = jagged.vjp(ours, (0, 1, 2))
    for longest in 3, 40, 300:
        offsets = np.cumsum([rng.integers(3), *rng.integers(0, longest, 4) * (rng.random(4) > 0.2)])
        shapes = (offsets[-1] + rng.integers(3), WIDTH), (WIDTH, WIDTH), (4, WIDTH, WIDTH)
        arrays = [rng.normal(size=shape) / len(shape) for shape in shapes]
        values, w, m = leaves = [torch.tensor(own, requires_grad=True) for own in arrays]
        rows = [run(1, values[offsets[n] : offsets[n + 1]], w, m[n]) for n in range(4)]
        expected = torch.cat(rows)
        upstream = rng.normal(size=expected.shape)
        wanted = torch.autograd.grad(
            expected, leaves, torch.tensor(upstream), materialize_grads=True
        )

        given = jagged.from_offsets(arrays[0], offsets), *arrays[1:]
        result = ours(*given).compact()
        assert result.lengths.tolist() == list(map(len, rows)), names
        of_rows, *others = pullback(result.with_values(upstream), *given)
        found = result.values, of_rows.compact().values, *others
        wanted = expected.detach(), wanted[0][offsets[0] : offsets[-1]], *wanted[1:]
        for one, other in zip(found, wanted, strict=True):
            np.testing.assert_allclose(one, other, 1e-7, 1e-8, err_msg=str(names))
