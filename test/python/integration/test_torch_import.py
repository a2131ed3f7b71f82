"""`import_program`: exported programs as IR, run on other sizes than they were exported with."""

import fbgemm_gpu  # noqa: F401
import jagged
import jagged.torch as jt
import pytest
import torch
from padded_models import SASRec
from torch.export import Dim, export
from torch.nn import functional as F

FBGEMM = torch.ops.fbgemm
TABLE = jagged.SortedTable.from_arrays([1, 3], [0, 1], 2)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.weight = function, torch.nn.Parameter(torch.randn(6, 6))

    def forward(self, x, lengths):
        return self.function(x, lengths, self.weight)


def draw(rows, length):
    return torch.randn(rows, length, 6), torch.arange(rows) % (length + 1)


def with_fbgemm(x, lengths, _):
    offsets = [FBGEMM.asynchronous_complete_cumsum(lengths)]
    values = FBGEMM.dense_to_jagged(x, offsets)[0]
    order = torch.arange(lengths.shape[0]).flip(0)
    return (
        FBGEMM.jagged_to_padded_dense(values, offsets, [3], -1.0),
        *FBGEMM.jagged_index_select(values, lengths, order[:2]),
        *FBGEMM.permute_1D_sparse_data(order.int(), lengths, values[:, 0].contiguous())[:2],
    )


def with_ours(x, lengths, weight):
    rows = jt.from_dense(x, lengths) * 2.5
    slots = jt.remap(jt.positions(rows), TABLE)
    return jt.to_dense(rows + jt.embed(weight, slots), 4, fill=-1), jt.reduce(rows, "max")


FUNCTIONS = {
    "views": lambda x, n, w: (
        x.reshape(-1, 2, 3).permute(2, 0, 1).flatten(),
        x.transpose(0, 1).reshape(x.shape[0], -1, 6) @ w,
        x[:, None].expand(-1, 2, -1, -1).flatten(0, 1)[1:, ::2].flip(2),
        torch.stack(x.unbind(2)[:2], 1).repeat(1, 2, 1),
        F.pad(x, (1, -1, 0, 2), value=3),
    ),
    "arithmetic": lambda x, n, w: (
        F.elu(x) + F.gelu(x, approximate="tanh") - 2 * x.erf() / (x.abs() + 1).rsqrt(),
        torch.div(n - 2, 3, rounding_mode="trunc") + (n - 2) // 3 + (n - 2) % 3 + n.clamp(1, 2),
        (n > 1.5) ^ (n != x.shape[1] - 2),
        (1 - n / 2).half() ** 2 * 1e-3 * torch.tensor(1e5) + (1 - n.byte()) + (n / 0).sign(),
        x.triu(1).masked_fill(x < -1, 7),
    ),
    "reductions": lambda x, n, w: (
        x.mean((0, 2), True) + x.var(1).sum() + x.amax(1).prod(0)[0],
        *x.max(1),
        (x > 0).any(1).cumsum(0),
        x.log_softmax(1) + F.normalize(x) + F.rms_norm(x, [6], w[0]) + x.logsumexp(0),
    ),
    "products": lambda x, n, w: (
        torch.einsum("bld,bmd->lm", x, x),
        torch.baddbmm(x[..., :1], x, x.mT, alpha=0.5),
        F.scaled_dot_product_attention(x[:, None], x[:, None], x[:, None], is_causal=True),
    ),
    "indexing": lambda x, n, w: (
        x[torch.arange(x.shape[0]), n - 1],
        x.gather(2, (n % 6)[:, None, None]) + w.index_select(0, n % 6)[:, None],
        x[x > 0.5],
        x[:, 0][n.nonzero()[:, 0]],
    ),
    "FBGEMM": with_fbgemm,
    "ours": with_ours,
}


def import_model(model, *arguments):
    shapes = [dict.fromkeys(range(min(x.ndim, 2)), Dim.AUTO) for x in arguments]
    return jt.import_program(export(model, arguments, dynamic_shapes=shapes))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_are_pytorchs(name):
    model = Module(FUNCTIONS[name]).requires_grad_(False)
    function = jagged.compile(import_model(model, *draw(5, 8)))
    for arguments in draw(5, 8), draw(7, 4):
        torch.testing.assert_close(function(*arguments), model(*arguments), rtol=1e-4, atol=1e-4)


def test_halves_do_not_overflow_on_the_way():
    def function(x, *_):
        large = x * 3000
        scores = torch.baddbmm(x[..., :1], x * 10, x.mT * 10, alpha=0.01)
        return F.softplus(x), large.std(1), torch.add(large, large, alpha=-2), scores

    model, (x, lengths) = Module(function).requires_grad_(False), draw(5, 8)
    x = (x.sigmoid() * 8 + 12).half()
    found = jagged.compile(import_model(model, x, lengths))(x, lengths)
    expected = [exact.half() for exact in model(x.float(), lengths)]
    torch.testing.assert_close(list(found), expected, rtol=1e-2, atol=0)


def test_a_model_in_core_aten_loses_its_padding_in_the_compiler():
    model, ids = SASRec().eval(), torch.tensor([[0, 0, 4], [1, 2, 3]])
    function = jagged.compile(import_model(model, ids))
    assert "drops the padded cells" in function.explain(ids)
    torch.testing.assert_close(function(ids), model(ids))
    core = jt.import_program(export(model, (ids,)).run_decompositions())
    torch.testing.assert_close(jagged.compile(core)(ids), model(ids))


@pytest.mark.parametrize("axes", [(1, 2), (2, 0), ()])
def test_ties_over_several_axes_share_alike(axes):
    model = Module(lambda x, *_: x.amax(axes))
    x, lengths = torch.randint(2, (5, 8, 6)).float().requires_grad_(), draw(5, 8)[1]
    function = jagged.compile(import_model(model, x.detach(), lengths))
    found = jt.jit(function)(x, lengths), model(x, lengths)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in found))


def test_a_missing_op_is_named_with_its_line():
    def transform(x, *_):
        return torch.linalg.qr(x)[0]

    line = Module.forward.__code__.co_firstlineno + 1
    with pytest.raises(NotImplementedError, match=rf"test_torch_import.py:{line}: .*linalg_qr"):
        import_model(Module(transform), *draw(5, 8))
    with pytest.raises(NotImplementedError, match="changes x in place"):
        import_model(Module(lambda x, *_: x.add_(1) * 2), *draw(5, 8))


@pytest.mark.parametrize("bound", [[], [6]], ids=["unbounded", "bounded"])
def test_a_nested_tensor_is_its_parts(bound):
    def function(x, _, weight):
        hidden = F.layer_norm(F.gelu(F.linear(x, weight)), [6])
        found = hidden, jt.reduce(jt.from_nested(hidden), "max")
        if not bound:
            return *found, hidden.to_padded_tensor(-1.0, (3, 5, 6))
        # PyTorch exports these only if it knows a bound.
        return *found, hidden.to_padded_tensor(-1.0), hidden.mean(1), hidden.softmax(1).values()

    def nest(offsets):
        parts = torch.randn(7, 6), torch.tensor(offsets)
        return torch.nested.nested_tensor_from_jagged(*parts, max_seqlen=next(iter(bound), None))

    module, x = Module(function), nest([0, 5, 6, 7])
    source = jt.import_program(export(module, (nest([0, 2, 3, 7]), None), strict=True))
    nested, *others = module(x, None)
    found = jagged.compile(source)(x.values(), x.offsets(), *bound)
    torch.testing.assert_close(list(found), [nested.values(), nested.offsets(), *others])
