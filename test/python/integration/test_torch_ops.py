"""Each op of jagged.torch against the plain one, and under PyTorch's own checks."""

import jagged
import jagged.torch as jt
import numpy as np
import pytest
import torch
from torch_checks import Calls, as_lists, compile_whole, float_leaves, floats

OFFSETS = torch.tensor([1, 3, 3, 6, 7])  # A window on 8 values.
LENGTHS = torch.tensor([2, 0, 5, 1])
IDS = torch.tensor([3, 1, 4, 1, 5, 7, 2, 6])
ROWS = torch.tensor([2, 0, -1, 2, 1])
MASK = torch.tensor([[1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0]]).bool()
INVERSE = torch.tensor([[0, 0, 0], [2, 0, 2]])
TABLE = jagged.SortedTable.from_arrays([1, 4, 5], [2, 0, 1], miss_slot=3)


def rows(ops, values):
    return ops.from_offsets(values, OFFSETS)


def keyed(ops, values, weights=None):
    return ops.KeyedJaggedTensor(["a", "b"], values, LENGTHS, weights)


def variable(ops, values):
    return ops.KeyedJaggedTensor(["a", "b"], values, LENGTHS, None, [[1], [3]], INVERSE)


# Each takes `jagged` or `jagged.torch`, and floats of the shape [8, 2].
CASES = {
    "from_lengths": lambda ops, v: ops.to_dense(ops.from_lengths(v, [[1, 3], LENGTHS])),
    "from_row_ids": lambda ops, v: ops.from_row_ids(v, [0, 0, 0, 1, 3, 3, 3, 3], 5),
    "to_dense": lambda ops, v: ops.to_dense(rows(ops, v), np.int64(2), fill=-1.5, keep="last"),
    "to_dense by shape": lambda ops, v: ops.to_dense(rows(ops, v), shape=[3, -1, 4]),
    "to_dense by mask": lambda ops, v: ops.to_dense(rows(ops, v), mask=MASK, fill=[1, 2]),
    "from_dense": lambda ops, v: ops.from_dense(v.view(4, 4), LENGTHS, capacity=10),
    "from_dense by mask": lambda ops, v: ops.from_dense(v.view(4, 4)[:, :3], mask=MASK),
    "pad": lambda ops, v: ops.pad(v, [(1, 2), (0, 0)], mode="reflect"),
    "pad rows": lambda ops, v: ops.pad(rows(ops, v), [(0, 1), (1, 0), (0, 0)], fill=2),
    "pad_grad": lambda ops, v: ops.pad_grad(v, [(1, 2), (0, 0)], mode="edge"),
    "getitem": lambda ops, v: ops.getitem(v, (ROWS, slice(None, None, -1))),
    "getitem by mask": lambda ops, v: ops.getitem(v, IDS > 3),
    "getitem of rows": lambda ops, v: rows(ops, v)[ROWS, -2:],
    "getitem of items": lambda ops, v: rows(ops, v)[rows(ops, IDS) > 1],
    "getitem_grad": lambda ops, v: ops.getitem_grad(v, (9, 2), IDS),
    "slice_rows": lambda ops, v: ops.slice_rows(rows(ops, v), [1, 0, 0, 0], 2, capacity=6),
    "concat": lambda ops, v: ops.concat([rows(ops, v), ops.from_lengths(v, LENGTHS)], 1),
    "regroup": lambda ops, v: ops.regroup(rows(ops, v), [3, 1]),
    "flatten": lambda ops, v: ops.flatten(rows(ops, v)),
    "compact": lambda ops, v: rows(ops, v).compact(),
    "views of rows": lambda ops, v: (rows(ops, v)[1:3], rows(ops, v)[2], rows(ops, v)[2, -1, 0]),
    "assume": lambda ops, v: ops.to_dense(ops.from_offsets(v, [1, 3, 5, 7]).assume(length=2)),
    "uniform": lambda ops, v: ops.to_dense(ops.from_offsets(v, [2, 5, 8]).assume(uniform=True)),
    "descriptions": lambda ops, v: [
        (x := rows(ops, v)).lengths,
        x.max_length,
        ops.positions(x),
        ops.mask(x, 2),
    ],
    "embed": lambda ops, v: ops.embed(v, rows(ops, IDS)),
    "embed_grad": lambda ops, v: ops.embed_grad(v, 9, IDS),
    "reduce": lambda ops, v: ops.reduce(rows(ops, v), "mean", v[:, 0]),
    "statistics": lambda ops, v: ops.reduce(rows(ops, v), "var", axis=(1, 2)),
    "softmax": lambda ops, v: (ops.softmax(rows(ops, v)), ops.log_softmax(v, 1)),
    "cumsum": lambda ops, v: ops.cumsum(rows(ops, v), reverse=True),
    "norms": lambda ops, v: ops.layer_norm(ops.rms_norm(rows(ops, v)), v[0], v[1]),
    "activations": lambda ops, v: ops.gelu(ops.silu(ops.sigmoid(ops.relu(rows(ops, v))))),
    "sort": lambda ops, v: (ops.sort(rows(ops, v[:, 0])), ops.argsort(rows(ops, IDS))),
    "top_k": lambda ops, v: ops.top_k(rows(ops, v[:, 0]), 2),
    "unique": lambda ops, v: (ops.unique(rows(ops, v[:, 0])), ops.unique_ids(rows(ops, IDS))),
    "group_by": lambda ops, v: ops.group_by(v, IDS, 8),
    "bucketize": lambda ops, v: ops.bucketize(rows(ops, v), [0, 1]),
    "repeat": lambda ops, v: ops.reshape(ops.repeat(v[:4], rows(ops, IDS)), (1, -1)),
    "reshape": lambda ops, v: ops.reshape(rows(ops, v), (2, 1)),
    "hash_bytes": lambda ops, v: ops.hash_bytes(rows(ops, IDS.byte())),
    "products": lambda ops, v: (ops.matmul(x := rows(ops, v), v[:2]), ops.outer_sum(x, x)),
    "linear": lambda ops, v: ops.linear(rows(ops, v), v[:3], v[:3, 0]),
    "attention": lambda ops, v: ops.attention(*[rows(ops, v[:, None])] * 3, causal=True),
    "hstu_attention": lambda ops, v: ops.hstu_attention(*[rows(ops, v[:, None])] * 3, 5),
    "remap": lambda ops, v: (ops.remap(IDS, TABLE), ops.remap(rows(ops, IDS), TABLE)),
    "arithmetic": lambda ops, v: ops.where((x := rows(ops, v)) > 0, x**2, 0.5 - x * v[:4]),
    "astype": lambda ops, v: rows(ops, IDS).astype(torch.float16),
    "keyed permute": lambda ops, v: keyed(ops, v, v[:, 0]).permute([1, 0, 1]),
    "keyed select": lambda ops, v: ops.concat([keyed(ops, v)[[1, 1]], keyed(ops, v)]),
    "keyed views": lambda ops, v: (keyed(ops, v)["b"], variable(ops, v).split([1, 1])),
    "keyed expand": lambda ops, v: variable(ops, v).expand(),
    "keyed pooling": lambda ops, v: ops.reduce(
        ops.embed(v, ops.remap(keyed(ops, IDS, v[:, 1]), {"b": TABLE}))
    ),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@each_case
def test_results_and_gradients(case):
    values = floats(8, 2)
    expected = as_lists(case(jagged, values.detach()))
    assert as_lists(case(jt, values.detach())) == expected
    result = case(jt, values)
    assert as_lists(result) == expected
    if any(leaf.dtype == values.dtype for leaf in float_leaves(result)):
        for check in torch.autograd.gradcheck, torch.autograd.gradgradcheck:
            assert check(lambda v: float_leaves(case(jt, v)), values, fast_mode=True)


@each_case
def test_opcheck(case):
    with Calls() as calls:
        case(jt, floats(8, 2))
    op, (recipe, tensors, *numbers) = calls.seen[-1]
    tensors = [t.detach().requires_grad_(t.dtype == torch.float64) for t in tensors]
    torch.library.opcheck(op, (recipe, tensors, *numbers))


# opcheck has traced every op. These have more Python around them for TorchDynamo to follow.
@pytest.mark.parametrize(
    "name",
    ["pad rows", "slice_rows", "views of rows", "uniform", "keyed views", "keyed pooling"],
)
def test_compiled(name):
    case = CASES[name]

    def gradient_of(function):
        values = floats(8, 2)
        result = function(values)
        total = sum((leaf**2).sum() for leaf in float_leaves(result)) + 0 * values.sum()
        return as_lists(result), torch.autograd.grad(total, values)[0]

    lists, gradient = gradient_of(compile_whole(lambda v: case(jt, v)))
    expected, expected_gradient = gradient_of(lambda v: case(jt, v))
    assert lists == expected
    torch.testing.assert_close(gradient, expected_gradient)


def test_an_unused_output_adds_no_nan():
    values = torch.tensor([0.0, 1.0], requires_grad=True)
    both = jt.jit(lambda x: (jagged.reduce(x * 2), jagged.reduce(np.log(x))))
    sums, _ = both(jt.from_lengths(values, torch.tensor([2])))
    assert torch.autograd.grad(sums.sum(), values)[0].tolist() == [2, 2]


@pytest.mark.parametrize("wrap", [lambda f: f, jt.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("inner", [0, slice(None, None, -1)])
def test_the_values_of_a_view_have_gradients_outside_its_window(wrap, inner):
    view = wrap(lambda v, offsets: jt.from_offsets(v, offsets)[:, :, inner].values)
    values = torch.ones(3, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda v: view(v, torch.tensor([1, 2])), values)
