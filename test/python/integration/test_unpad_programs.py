"""Random padded programs give what PyTorch gives, with and without their padding."""

import functools
import os

import pytest
import torch
from jagged.torch._import.backend import replace_regions
from padded_programs import Program, draw_arguments

COUNT = int(os.environ.get("JAGGED_TEST_PROGRAMS", "12"))


@functools.cache
def check(seed):
    """Gives whether some padding was removed, and gradients were compared."""
    torch.compiler.reset()
    program, graphs, has_gradients = Program(seed).draw(), [], False

    def backend(graph, _):
        graphs.append(replace_regions(graph))
        return graphs[-1]

    compiled = torch.compile(program, backend=backend, fullgraph=True, dynamic=False)
    for data in 0, 1:
        arguments = draw_arguments(2 * seed + data)
        found, expected = compiled(*arguments), program(*arguments)
        # A row whose keys are all -inf is NaN in PyTorch, and need not be here.
        is_number = ~expected.isnan()
        torch.testing.assert_close(
            found[is_number],
            expected[is_number],
            rtol=1e-3,
            atol=1e-4,
            msg=lambda text: f"{program}\n{text}",
        )
        ours, theirs = (
            torch.autograd.grad(y.sin().sum(), arguments[:2]) for y in (found, expected)
        )
        if not any(own.isnan().any() for own in theirs):
            has_gradients = True
            torch.testing.assert_close(
                ours, theirs, rtol=1e-3, atol=1e-3, msg=lambda text: f"{program}\n{text}"
            )
    return has_gradients and "ops.jagged." in graphs[0].code


@pytest.mark.parametrize("seed", range(COUNT))
def test_results_and_gradients(seed):
    check(seed)


def test_some_lose_their_padding():
    # Many are near misses, which must stay padded.
    assert sum(map(check, range(COUNT))) >= COUNT / 4
