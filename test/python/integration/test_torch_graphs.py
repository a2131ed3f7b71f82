"""What a GPU's graphs need of jagged.torch, as far as a CPU shows it."""

import types

import jagged.torch as jt
import numpy as np
import pytest
import torch
from jagged._core.devices import view_storage
from torch.utils._python_dispatch import TorchDispatchMode
from torch_checks import Calls, compile_whole, floats

LENGTHS, ROWS = torch.tensor([2, 0, 3]), torch.tensor([2, 0])
recent = jt.jit(lambda x: jt.to_dense(x[ROWS.tolist()][:, -2:], 2))


def waits(op):
    return torch.Tag.cudagraph_unsafe in op.tags


@pytest.mark.parametrize(
    ("function", "forward", "backward"),
    [
        (lambda x: jt.to_dense(x, 2), False, False),
        (lambda x: jt.to_dense(x), True, False),
        (lambda x: jt.getitem(x, ROWS, capacity=5).values, False, False),
        (lambda x: x[ROWS].values, True, True),
        (recent, False, False),
        (jt.jit(lambda x: jt.reduce(x[[2, 2]], "sum")), False, True),
    ],
)
def test_only_an_op_that_waits_is_kept_out_of_cuda_graphs(function, forward, backward):
    x = jt.from_lengths(floats(5, 2), LENGTHS)
    with Calls() as calls:
        function(x).sum().backward()
    assert [waits(op) for op, _ in calls.seen] == [forward, backward]


def test_compiled_code_has_the_tag():
    def backend(graph, _):
        ops.extend(n.target for n in graph.graph.nodes if "jagged" in str(n.target))
        return graph

    ops, x = [], jt.from_lengths(floats(5), LENGTHS)
    compile_whole(lambda x: (jt.to_dense(x), jt.to_dense(x, 2)), backend)(x)
    assert list(map(waits, ops)) == [True, False]


def test_a_step_runs_no_kernel_of_pytorch():
    class Kernels(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            if op.namespace == "aten" and not op.is_view and "empty" not in op.name():
                seen.append(op)
            return op(*args, **(kwargs or {}))

    seen, weights, upstream = [], floats(7, 2), torch.ones(3, 2, 2, dtype=torch.float64)
    ids = torch.tensor([1, 2, 3, 4, 5])
    with Kernels():
        dense = jt.to_dense(jt.embed(weights, jt.from_lengths(ids, LENGTHS)) * 2, 2)
        torch.autograd.grad(dense, weights, upstream)
    assert seen == []


def test_a_result_is_a_view_of_the_block_that_pytorch_allocated():
    block = torch.arange(16, dtype=torch.int32).view(torch.uint8)
    array = np.empty((2, 3), np.int32)
    fields = {name: getattr(array, name) for name in ("dtype", "itemsize", "shape", "size")}
    inside = types.SimpleNamespace(address=block.data_ptr() + 8, steps=(6, 2), **fields)
    view = view_storage(torch, inside, block)
    assert view.tolist() == [[2, 4, 6], [8, 10, 12]]
    assert view.untyped_storage().data_ptr() == block.data_ptr()


def test_the_keys_of_a_dict_have_gradients():
    keyed = jt.KeyedJaggedTensor(["a", "b"], floats(6), torch.tensor([2, 0, 3, 1]))
    parts = keyed.to_dict()
    assert [x.offsets.tolist() for x in parts.values()] == [[0, 2, 2], [0, 3, 4]]
    (parts["a"].values.sum() + 2 * parts["b"].values.sum()).backward()
    assert keyed.values.grad.tolist() == [1, 1, 2, 2, 2, 2]
