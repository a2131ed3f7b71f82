"""PyTorch's functions on our tensors mean what they do for a rectangle of the same values."""

import jagged.torch as jt
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves
from torch_checks import compile_whole, floats

WEIGHT = torch.linspace(0.5, 2, 4, dtype=torch.float64)
MATRIX = floats(4, 2, seed=2).detach()
BOUNDARIES = torch.tensor([-1, 0, 0.5], dtype=torch.float64)
# Each takes a tensor of the shape [3, 5, 4].
CASES = {
    "sums": lambda x: (torch.sum(x), x.sum(1), x.sum((1, 2)), x.mean(-1, keepdim=True)),
    "spread": lambda x: (
        x.var(1),
        torch.std(x, dim=1, correction=0),
        x.var(2, False),
        torch.where(x > 0, 1.0, 2.0).var(()),
    ),
    "sign": lambda x: [torch.sign(torch.where(x > 1, torch.nan, x))],
    "extremes": lambda x: (x.amax(1), x.max(), *x.round().max(1), *torch.min(x, -1), x.argmax(1)),
    "others": lambda x: (x.prod(1), torch.logsumexp(x, 1), (x > 0).any(1), (x > 0).sum(1)),
    "softmax": lambda x: (x.softmax(1), F.softmax(x, dim=-1), torch.log_softmax(x, 1)),
    "cumsum": lambda x: (x.cumsum(1), torch.cumsum(x > 0, -1)),
    "norms": lambda x: (F.layer_norm(x, (4,), WEIGHT, WEIGHT), F.rms_norm(x * 1e-8, [4])),
    "activations": lambda x: (F.relu(x), F.gelu(x), F.silu(x), x.sigmoid(), F.softplus(x, 2)),
    "more activations": lambda x: (F.gelu(x, approximate="tanh"), F.elu(x), F.leaky_relu(x, 0.2)),
    "clamp": lambda x: (x.clamp(-1, 0.5), torch.clamp(x, min=0), x.abs().rsqrt()),
    "order": lambda x: (*x[..., 0].sort(descending=True), *x[..., 1].topk(2), x[..., 2].argsort()),
    "bucketize": lambda x: (torch.bucketize(x * 1, BOUNDARIES), torch.cat([x, x], 1)),
    "products": lambda x: (x @ MATRIX, F.linear(x, MATRIX.T, WEIGHT[:2]), torch.matmul(x, WEIGHT)),
    "standardized": lambda x: [(x - x.mean(1, keepdim=True)) / x.std(1, keepdim=True)],
}


def on_rows(function, values):
    results = function(jt.from_lengths(values, torch.tensor([5, 5, 5])))
    return [x.values if isinstance(x, jt.JaggedTensor) else x for x in results]


def assert_same(found, values, function):
    expected = function(values.view(3, 5, 4))
    for own, wanted in zip(tree_leaves(found), expected, strict=True):
        torch.testing.assert_close(own.reshape(wanted.shape), wanted)
        if wanted.requires_grad:
            noise = floats(wanted.numel(), seed=1).detach()
            gradients = (
                torch.autograd.grad(x.flatten() @ noise, values, retain_graph=True)
                for x in (own, wanted)
            )
            torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("way", ["eager", "jit", "compile"])
def test_results_and_gradients(name, way):
    function, values = CASES[name], floats(15, 4)
    ours = jt.jit(function) if way == "jit" else function
    call = compile_whole(on_rows) if way == "compile" else on_rows
    assert_same(call(ours, values), values, function)


@pytest.mark.parametrize("wrap", [lambda function: function, jt.jit], ids=["eager", "jit"])
def test_a_scalar_of_numpys_is_a_number(wrap):
    def function(x):
        axis, bound = np.int64(1), np.float64(0)
        return *x.max(axis), x.sum(axis), x.var(axis), (x - x.detach()).clamp(bound)

    values = floats(15, 4)
    assert_same(on_rows(wrap(function), values), values, function)


def test_modules_export():
    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.LayerNorm(4), torch.nn.GELU())

        def forward(self, values, lengths):
            x = self.layers(jt.from_lengths(values, lengths))
            return (x.softmax(1) * x).sum(1)

    block, values = Block().double(), floats(7, 4).detach()
    program = torch.export.export(block, (values, torch.tensor([3, 0, 4]))).module()
    rows = [block.layers(row) for row in values.split([1, 6, 0])]
    expected = torch.stack([(row.softmax(0) * row).sum(0) for row in rows])
    torch.testing.assert_close(program(values, torch.tensor([1, 6, 0])), expected)


def test_what_is_refused_says_what_to_write():
    x = jt.from_lengths(floats(3, 4), [1, 2])
    with pytest.raises(ValueError, match=r"axis 0 has the rows.+flatten"):
        x.sum(0)
    with pytest.raises(TypeError, match="needs a dim"):
        F.softmax(x)
    with pytest.raises(TypeError, match="with_values"):
        torch.lgamma(x)


def test_the_sign_of_a_negative_zero_has_no_sign():
    assert not torch.sign(jt.from_lengths(torch.tensor([-0.0]), [1])).values.signbit()


@pytest.mark.parametrize("scale", [1, 50, 1e-5])
@pytest.mark.parametrize("function", [F.softplus, lambda x: x.std(1)], ids=["softplus", "std"])
def test_halves_do_not_overflow_on_the_way(function, scale):
    leaf = (torch.tensor([[12.0, -3, 19, 1]]) * scale).half().requires_grad_()
    found, expected = function(jt.from_lengths(leaf[0], [4])), function(leaf)
    found = found.values if isinstance(found, jt.JaggedTensor) else found
    torch.testing.assert_close(found, expected.flatten(), rtol=2e-3, atol=0)
    exact = torch.autograd.grad(function(leaf.float()).sum(), leaf)
    torch.testing.assert_close(torch.autograd.grad(found.sum(), leaf), exact)


def test_the_gradient_at_a_bound():
    values = torch.tensor([0.0, 1, 2], requires_grad=True)
    for bounds in (0, 2), (torch.tensor(0.0), torch.tensor(2.0)):
        ours = jt.from_lengths(values, [3]).clamp(*bounds).values
        found = (torch.autograd.grad(y.sum(), values) for y in (ours, values.clamp(*bounds)))
        torch.testing.assert_close(*found)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("bounds", [(0, 2), (0, None), (None, 2), (2, 0)])
def test_a_nan_passes_a_clamp_without_a_gradient(dtype, bounds):
    values = torch.tensor([-1, torch.nan, 1, 3], dtype=dtype, requires_grad=True)
    results = jt.from_lengths(values, [4]).clamp(*bounds).values, values.clamp(*bounds)
    torch.testing.assert_close(*results, equal_nan=True)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), values) for y in results))


def test_the_gradients_of_bounds_that_tie_or_cross():
    leaves = [x.requires_grad_() for x in torch.cartesian_prod(*[torch.arange(3.0)] * 3).T.clone()]
    x, low, high = (jt.from_lengths(x, [27]) for x in leaves)
    results = x.clamp(low, high).values, torch.clamp(*leaves)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), leaves) for y in results))


@pytest.mark.parametrize("axes", [(1, 2), (0, 1, 2)])
def test_ties_over_several_axes_share_alike(axes):
    leaf = (floats(3, 5, 4).detach() > 0).double().requires_grad_()
    x = jt.from_lengths(leaf.flatten(0, 1), [5] * 3)
    torch.testing.assert_close(*(torch.autograd.grad(y.amax(axes).sum(), leaf) for y in (x, leaf)))


def test_rows_and_keys():
    a, b = jt.from_list([[1], [2, 3]]), jt.from_list([[], [4]], torch.int64)
    assert [row.tolist() for row in a] == [[1], [2, 3]]
    keyed = jt.KeyedJaggedTensor.from_dict({"a": a, "b": b})
    assert (list(keyed.keys), keyed["b"].to_list()) == (["a", "b"], [[], [4]])
