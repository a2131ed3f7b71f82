"""Programs and calls of the custom ops, as each release has written them."""

import gzip
import json

import jagged.torch  # noqa: F401
import pytest
import torch
from frozen_names import RELEASES
from torch_checks import check_fake_rule

CALLS = [
    pytest.param(*call, id=f"{release.name}-{call[0]}")
    for release in RELEASES
    for call in json.loads(gzip.decompress((release / "op-calls.json.gz").read_bytes()))
]


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_exported_programs_give_what_they_gave(release):
    program = torch.export.load(release / "exported.pt2")
    (values, lengths), _ = program.example_inputs
    results = program.module()(values.requires_grad_(), lengths)
    gradient = torch.autograd.grad(sum(result.sum() for result in results), values)
    expected = torch.load(release / "exported-results.pt")
    torch.testing.assert_close([*results, *gradient], expected, rtol=0, atol=0)


def read_tensor(dtype, shape, values):
    return torch.tensor(values, dtype=getattr(torch, dtype)).reshape(shape)


@pytest.mark.parametrize(("name", "recipe", "tensors", "integers", "reals", "expected"), CALLS)
def test_calls_give_what_they_gave(name, recipe, tensors, integers, reals, expected):
    op, tensors = getattr(torch.ops.jagged, name), [read_tensor(**x) for x in tensors]
    check_fake_rule(op, recipe, tensors, integers, reals)
    wanted = [x.requires_grad_() for x in tensors if x.is_floating_point()]
    outputs = op(recipe, tensors, integers, reals)
    if squares := [(x.double() ** 2).sum() for x in outputs if x.requires_grad]:
        outputs += torch.autograd.grad(sum(squares), wanted)
    torch.testing.assert_close(outputs, [read_tensor(**x) for x in expected])


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match=r"format version 3.*up to 2"):
        torch.ops.jagged.fused("[3]", [torch.ones(1)], [], [])
