"""Products and attention through PyTorch, against its own on one row at a time."""

import jagged.torch as jt
import pytest
import torch
from torch.autograd.graph import saved_tensors_hooks
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import linear, scaled_dot_product_attention
from torch_checks import compile_whole, floats

LENGTHS = [3, 0, 150, 41]


def attend_by_rows(q, k, v):
    rows = zip(*(x.transpose(0, 1).split(LENGTHS, 1) for x in (q, k, v)), strict=True)
    mixed = [scaled_dot_product_attention(*row, is_causal=True, enable_gqa=True) for row in rows]
    return torch.cat(mixed, 1).transpose(0, 1)


def rows(values):
    return jt.from_lengths(values, torch.tensor(LENGTHS))


# The shapes of the arguments, our function of them, and PyTorch's.
CASES = {
    "linear": (
        [(194, 700), (40, 700), (40,)],
        lambda x, *own: linear(rows(x), *own).values,
        linear,
    ),
    "matmul": (
        [(194, 300), (4, 300, 20)],
        lambda x, w: (rows(x) @ w).values,
        lambda x, w: torch.cat([*map(torch.mm, x.split(LENGTHS), w)]),
    ),
    "outer_sum": (
        [(194, 30), (194, 20)],
        lambda x, y: jt.outer_sum(rows(x), rows(y)),
        lambda x, y: torch.stack([*map(torch.mm, x.T.split(LENGTHS, 1), y.split(LENGTHS))]),
    ),
    "attention": (
        [(194, 4, 64), (194, 2, 64), (194, 2, 64)],
        lambda *own: jt.attention(*map(rows, own), causal=True).values,
        attend_by_rows,
    ),
}


def with_gradients(function, tensors):
    leaves = [x.detach().requires_grad_() for x in tensors]
    result = function(*leaves)
    upstream = floats(*result.shape, seed=9).detach().bfloat16().to(result.dtype)
    return result, *torch.autograd.grad(result, leaves, upstream)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_the_error_is_at_most_twice_that_of_pytorch(name, dtype):
    shapes, ours, theirs = CASES[name]
    tensors = [floats(*shape, seed=seed).to(dtype) for seed, shape in enumerate(shapes)]
    exact = with_gradients(theirs, [x.double() for x in tensors])
    found = (with_gradients(function, tensors) for function in (ours, theirs))
    for wanted, own, other in zip(exact, *found, strict=True):
        assert own.dtype == dtype
        assert (own - wanted).norm() <= 2 * (other - wanted).norm()


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.into, self.out = torch.nn.Linear(8, 8), torch.nn.Linear(8, 3)

    def forward(self, values, lengths):
        x = jt.reshape(self.into(jt.from_lengths(values, lengths)), (2, -1))
        x = jt.hstu_attention(x, x, jt.attention(x, x, x, window=(2, 0)), 9, window=3)
        return self.out(jt.reshape(x, -1)).values


def test_a_block_compiles_and_exports():
    block, values, lengths = Block(), floats(9, 8).float(), torch.tensor([4, 0, 5])
    compiled = compile_whole(block, "inductor", dynamic=True)
    torch.testing.assert_close(
        *(with_gradients(lambda x, f=f: f(x, lengths), [values]) for f in (compiled, block))
    )
    sizes = [{0: torch.export.Dim.DYNAMIC}] * 2
    program = torch.export.export(block, (values.detach(), lengths), dynamic_shapes=sizes).module()
    assert "residuals" not in str(program.graph)
    others = values[:7], torch.tensor([6, 1])
    torch.testing.assert_close(program(*others), block(*others))


@pytest.mark.parametrize("compiles", [False, True])
def test_autocast_narrows_products(compiles):
    block, values, lengths = Block(), floats(9, 8).float(), torch.tensor([4, 0, 5])
    with torch.autocast("cpu", torch.bfloat16):
        found = (compile_whole(block) if compiles else block)(values, lengths)
        assert jt.matmul(values.double(), values.double().T).dtype == torch.float64
    assert found.dtype == torch.bfloat16
    torch.testing.assert_close(found.float(), block(values, lengths), atol=0.02, rtol=0.02)
    assert torch.autograd.grad(found.sum(), block.into.weight)[0].dtype == torch.float32


@jt.jit
def mix(x, into, out):
    heads = jt.reshape(linear(x, into), (2, -1))
    return linear(jt.reshape(jt.attention(heads, heads, heads, causal=True), -1), out)


def mix_by_rows(x, into, out):
    heads = linear(x, into).unflatten(1, (2, -1))
    with sdpa_kernel(SDPBackend.MATH):
        return linear(attend_by_rows(heads, heads, heads).flatten(1), out)


@pytest.mark.parametrize("compiles", [False, True])
def test_the_backward_pass_reads_saved_products_and_attention(compiles):
    tensors = [floats(194, 5), floats(12, 5, seed=1), floats(3, 12, seed=2)]
    call = compile_whole(lambda *own: mix(*own)) if compiles else mix
    saved = []

    def find(unpack):
        with saved_tensors_hooks(lambda x: saved.append(x) or x, unpack):
            return with_gradients(lambda x, *own: call(rows(x), *own).values, tensors)

    expected = with_gradients(mix_by_rows, tensors)
    torch.testing.assert_close(find(lambda x: x), expected)
    # The last product is not among them, since no gradient reads it.
    shapes = {x.shape[1:] for x in saved if x.is_floating_point() and len(x) == 194}
    assert shapes == {(5,), (12,), (2, 6), (2,)}
    assert not find(lambda x: x * 0 if x.shape == (194, 2, 6) else x)[-1].any()


def test_saved_results_allow_writes_in_place_and_second_gradients():
    def differentiate_twice(attend):
        x = floats(194, 2, 4)
        y = attend(x).mul_(2)
        (once,) = torch.autograd.grad(y.sin().sum(), x, retain_graph=True)
        (first,) = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
        return once, first, *torch.autograd.grad(first.square().sum(), x)

    found = differentiate_twice(lambda x: jt.attention(*[rows(x)] * 3, causal=True).values)
    with sdpa_kernel(SDPBackend.MATH):
        torch.testing.assert_close(found, differentiate_twice(lambda x: attend_by_rows(x, x, x)))
