"""Random chains of views and reductions give what PyTorch gives once they are imported."""

import os
import random

import jagged
import jagged.torch as jt
import pytest
import torch
from torch.nn import functional

COUNT = int(os.environ.get("JAGGED_TEST_PROGRAMS", "4"))

# Each takes a tensor, two of its axes and a small number.
STEPS = {
    "transpose": lambda x, a, b, n: x.transpose(a, b),
    "flatten": lambda x, a, b, n: x.flatten(min(a, b), max(a, b)),
    "unflatten": lambda x, a, b, n: x.unflatten(a, (n + 1, -1)),
    "reshape": lambda x, a, b, n: x.reshape(-1, x.shape[a]),
    "expand": lambda x, a, b, n: x.unsqueeze(a).expand(*x.shape[:a], n + 1, *x.shape[a:]),
    "slice": lambda x, a, b, n: x[(slice(None),) * a + (slice(n - 1, None, b + 1),)],
    "select": lambda x, a, b, n: x.select(a, n - 1),
    "flip": lambda x, a, b, n: x.flip(a),
    "cat": lambda x, a, b, n: torch.cat([x, x.cos()], a),
    "stack": lambda x, a, b, n: torch.stack([x, -x], a),
    "split": lambda x, a, b, n: x.split(2, a)[n % 2],
    "repeat": lambda x, a, b, n: x.repeat(*[1 + (axis == a) for axis in range(x.ndim)]),
    "pad": lambda x, a, b, n: functional.pad(x, (n - 1, b), value=0.5),
    "index": lambda x, a, b, n: x.index_select(a, torch.tensor([1, 0, 1])),
    "sum": lambda x, a, b, n: x.sum(a, keepdim=n > 0),
    "mean": lambda x, a, b, n: x - x.mean((a, b), keepdim=True),
    "max": lambda x, a, b, n: x.amax(a, keepdim=n > 0),
    "cumsum": lambda x, a, b, n: x.cumsum(a),
    "softmax": lambda x, a, b, n: x.softmax(a),
    "product": lambda x, a, b, n: (x @ x.transpose(-1, -2)).tanh(),
    "triangle": lambda x, a, b, n: x.tril(n - 1),
    "where": lambda x, a, b, n: torch.where(x.narrow(a, 0, 1) > 0.1, x, n),
}


class Chain(torch.nn.Module):
    def __init__(self, seed, samples):
        super().__init__()
        chooser, self.steps = random.Random(seed), []
        while len(self.steps) < 6:
            axes = [chooser.randrange(samples[0].ndim) for _ in range(2)]
            name, *numbers = step = chooser.choice(list(STEPS)), *axes, chooser.randrange(3)
            try:
                results = [STEPS[name](x, *numbers) for x in samples]
            except (RuntimeError, IndexError):
                continue
            if all(0 < x.ndim < 6 and 1 < x.numel() < 10**5 for x in results):
                samples = results
                self.steps.append(step)

    def forward(self, x):
        for name, *numbers in self.steps:
            x = STEPS[name](x, *numbers)
        return x


@pytest.mark.parametrize("seed", range(COUNT))
def test_results(seed):
    torch.manual_seed(seed)
    samples = [torch.randn(*sizes, 6, dtype=torch.float64) for sizes in [(4, 8), (5, 12)]]
    chain, sizes = Chain(seed, samples), dict.fromkeys([0, 1], torch.export.Dim.AUTO)
    program = torch.export.export(chain, (samples[0],), dynamic_shapes=[sizes])
    function = jagged.compile(jt.import_program(program))
    for x in samples:
        try:
            expected = program.module()(x)
        except (AssertionError, RuntimeError):
            # The export holds only for the first sizes.
            assert x is not samples[0]
        else:
            torch.testing.assert_close(
                function(x), expected, msg=lambda text: f"{chain.steps}\n{text}"
            )
