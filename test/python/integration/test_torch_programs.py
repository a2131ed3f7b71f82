"""Jitted functions as one op, and whole programs under torch.compile and torch.export."""

import collections
import copy
import inspect
import json

import jagged
import jagged.torch as jt
import numpy as np
import pytest
import torch
from built_tools import run_tool
from jagged._core.types import Dense, Size
from jagged.torch._ops import derive
from torch._dynamo.testing import CompileCounterWithBackend
from torch_checks import Calls, as_lists, compile_whole, floats


def draw_ids(rows, seed=0):
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(1, 6, (rows,), generator=generator)
    return jt.from_lengths(torch.randint(12, (int(lengths.sum()),), generator=generator), lengths)


def trained_table(kind=jagged.SortedTable):
    table = kind(8)
    table.update([1, 3, 5, 7])
    return table


def pool(ids, table, weights, recent):
    return jagged.reduce(jagged.embed(weights, jagged.remap(ids[:, -recent:], table)) * 0.5, "mean")


fused_pool = jt.jit(pool)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.weights = trained_table(), torch.nn.Parameter(floats(8, 3).detach())
        self.dense = torch.nn.Linear(3, 3, dtype=torch.float64)

    def forward(self, ids, rows):
        ids = jt.from_offsets(ids.values, ids.offsets)
        chosen = jt.embed(self.weights, jt.remap(ids[rows], self.table))
        mixed = chosen.with_values(self.dense(chosen.values).tanh())
        natural = (jt.to_dense(mixed) * jt.mask(mixed)[..., None]).sum(1)
        pooled = self.dense(fused_pool(ids, self.table, self.weights, rows.shape[0]))
        return natural + pooled[rows] + jt.to_dense(mixed, 2)[:, 1], mixed


def run_and_differentiate(function, model, rows):
    dense, mixed = function(draw_ids(rows, seed=rows), torch.arange(rows - 2).flip(0))
    loss = dense.square().sum() + mixed.values.sum()
    return dense, mixed.offsets, torch.autograd.grad(loss, list(model.parameters()))


def test_a_jitted_function_is_one_op_each_way():
    ids, table, weights = draw_ids(5), trained_table(), floats(8, 3)
    with Calls() as calls:
        fused_pool(ids, table, weights, 2).sum().backward()
    assert calls.names == ["fused", "pullback"]
    assert torch.autograd.gradcheck(lambda w: fused_pool(ids, table, w, 3), weights)
    op, (recipe, tensors, *numbers) = calls.seen[0]
    torch.library.opcheck(op, (recipe, tensors, *numbers))
    op, (recipe, tensors, *others) = calls.seen[1]
    torch.library.opcheck(op, (recipe, [tensor.detach() for tensor in tensors], *others))


def test_training_stores_no_embedded_rows():
    ids, weights = jt.from_lengths(torch.zeros(4000, dtype=torch.int64), [4000]), floats(8, 64)
    with jagged.profile() as counts:
        fused_pool(ids, trained_table(), weights, 4000).sum().backward()
    assert 0 < counts.bytes_allocated < 4000 * 64 * 8 / 10


def test_a_function_that_is_jitted_already_keeps_its_static_arguments_and_structures():
    Pair = collections.namedtuple("Pair", "first second")
    scale, extra = np.array([2.0, 3.0]), jagged.from_list([[7.0], []])

    @jagged.jit(static_argnames="width")
    def function(inputs, width, shift=0.0):
        x = jt.concat([inputs["x"], extra], 1) * scale + shift
        dense = jagged.to_dense(x, width, fill=np.nan) if width > 2 else x.values
        return Pair({"dense": dense, "sizes": (x.max_length, 1 - x.shape[0])}, [x, "text", shift])

    values = floats(3)
    x, fused = jt.from_lengths(values, [1, 2]), jt.jit(function)
    for arguments in ((3, 1.5), (1,), (3, 2)):
        expected = function({"x": x.detach()}, *arguments)
        np.testing.assert_equal(as_lists(result := fused({"x": x}, *arguments)), as_lists(expected))
    assert type(result) is Pair
    assert torch.autograd.grad(result.second[0].values.sum(), values)[0].tolist() == [2, 3, 3]


def test_new_sizes_compile_nothing_again():
    model, counter = Model(), CompileCounterWithBackend("aot_eager")
    compiled = compile_whole(model, counter, dynamic=True)
    for rows in (7, 12, 9):
        expected = run_and_differentiate(model, model, rows)
        torch.testing.assert_close(run_and_differentiate(compiled, model, rows), expected)
        model.table.update([rows, rows, rows - 6])
    assert counter.frame_count == 1


def test_a_size_that_depends_on_the_data_may_break_the_graph():
    def function(x):
        return jt.to_dense(x[[1, 0]], fill=-1) * 2, jt.to_dense(x.detach(), x.lengths.max())

    x = jt.from_lengths(floats(3), [1, 2])
    torch.testing.assert_close(torch.compile(function, backend="eager")(x), function(x))


def test_inductor(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    table, weights = trained_table(), floats(8, 3)

    # Only our ops and views, so that Inductor checks their outputs but needs no C++ compiler.
    def function(ids, rows):
        chosen = jt.embed(weights, jt.remap(ids[rows], table))
        return fused_pool(ids, table, weights.detach(), 2), jt.to_dense(chosen), ids[1:].values

    compiled = compile_whole(function, "inductor", dynamic=True)
    for count in (5, 8):
        ids, rows = draw_ids(count), torch.tensor([2, 0, 1])
        results = [f(ids, rows) for f in (compiled, function)]
        gradients = [torch.autograd.grad(result[1].sum(), weights) for result in results]
        torch.testing.assert_close((results[0], gradients[0]), (results[1], gradients[1]))
        assert results[0][2].data_ptr() == results[1][2].data_ptr()


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_serves_other_sizes(strict, tmp_path, run_python):
    model, size = Model(), torch.export.Dim.DYNAMIC
    shapes = [{0: size}, ({0: size},)], {0: size}
    example = draw_ids(9), torch.tensor([1, 0, 4, 4])
    program = torch.export.export(model, example, dynamic_shapes=shapes, strict=strict)
    module = program.module()
    expected = run_and_differentiate(model, model, 14)
    torch.testing.assert_close(run_and_differentiate(module, module, 14), expected)
    if not strict:
        inputs = draw_ids(6), torch.tensor([5, 0, 2])
        torch.export.save(program, tmp_path / "model.pt2")
        torch.save(inputs, tmp_path / "inputs.pt")
        printed = run_python("""
            import jagged.torch, torch
            dense, rows = torch.export.load("model.pt2").module()(*torch.load("inputs.pt"))
            print([dense.tolist(), rows.to_list()])
        """)
        assert printed == str(list(as_lists(model(*inputs))))


def test_a_keyed_tensor_passes_into_and_out_of_an_exported_program():
    class Swap(torch.nn.Module):
        def forward(self, keyed):
            return keyed.permute(["b", "a"])

    def draw(rows):
        ids = draw_ids(2 * rows)
        return jt.KeyedJaggedTensor(["a", "b"], ids.values, ids.lengths, ids.values / 2)

    sizes = {0: torch.export.Dim.AUTO}
    shapes = ([[sizes, (sizes,)], sizes, None],)
    module = torch.export.export(Swap(), (draw(3),), dynamic_shapes=shapes).module()
    assert as_lists(module(draw(5))) == as_lists(Swap()(copy.deepcopy(draw(5))))


def test_a_table_that_changes_before_the_backward_pass():
    ids, weights = draw_ids(6), floats(8, 3)
    table = trained_table()
    (expected,) = torch.autograd.grad(fused_pool(ids, table, weights, 3).sum(), weights)
    result = fused_pool(ids, table, weights, 3)
    table.update(np.repeat([0, 2, 4, 6, 8, 9, 10], 3))
    assert torch.equal(torch.autograd.grad(result.sum(), weights)[0], expected)

    table = trained_table(jagged.HashedTable)
    result = fused_pool(ids, table, weights, 3)
    table.update([2, 4])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_compiled_function_sees_updates_of_a_table_that_it_captures():
    table, ids = jagged.HashedTable(8, fallback=False), torch.tensor([4, 5])
    lookup = compile_whole(jt.jit(lambda ids: jagged.remap(ids, table) >= 0))
    assert lookup(ids).tolist() == [False, False]
    table.update([5])
    assert lookup(ids).tolist() == [False, True]
    table.load_state_dict(jagged.HashedTable(8).state_dict())
    assert lookup(ids).tolist() == [False, False]


def test_a_gradient_is_refused_rather_than_lost():
    values, offsets = floats(3), torch.tensor([0, 1, 3])
    x = jt.from_offsets(values, offsets)
    for call in (
        lambda: jagged.from_offsets(values, offsets),
        lambda: jagged.to_dense(x),
        lambda: jt.jit(lambda ids: jagged.embed(values, ids))(offsets[:2]),
    ):
        with pytest.raises(ValueError, match=r"requires grad.*jagged\.torch"):
            call()
    with torch.autograd.forward_ad.dual_level(), pytest.raises(TypeError, match="forward-mode"):
        jt.pad(torch.autograd.forward_ad.make_dual(values.detach(), values.detach()), [(1, 1)])


def test_gradients_of_every_order():
    def energy(values, fill):
        x = jt.from_offsets(values, [1, 2, 5])
        return jagged.reduce(x**4, "max") + jagged.to_dense(x, 2, fill=fill)[:, 1] ** 3

    values, fill = torch.arange(6.0, requires_grad=True), torch.tensor(2.0, requires_grad=True)
    results, found = [jt.jit(energy)(values, fill)], []
    for _ in range(3):
        total = sum(result.sum() for result in results)
        results = torch.autograd.grad(total, (values, fill), create_graph=True)
        found.append(as_lists(results))
    assert found == [
        ([0, 4, 0, 27, 256, 0], 12),
        ([0, 12, 0, 18, 192, 0], 12),
        ([0, 24, 0, 6, 96, 0], 6),
    ]


def test_a_pullback_can_be_jitted_and_differentiated():
    values, scales = floats(3, 2), floats(1, 2, seed=1)
    pullback = jt.jit(jagged.vjp(lambda a, b: np.tanh(a * b), 1))
    (expected,) = torch.autograd.grad((values * scales).tanh(), scales, values.detach())
    torch.testing.assert_close(pullback(values, values, scales), expected)
    assert torch.autograd.gradcheck(pullback, (floats(3, 2, seed=2), values, scales))


def test_an_op_carries_ir_that_is_specialized_where_it_runs(tmp_path):
    ids, table = draw_ids(5), trained_table()
    with Calls() as calls:
        fused_pool(ids, table, floats(8, 3), 2)
    ((op, (recipe, tensors, *numbers)),) = calls.seen
    (tmp_path / "op.mlir").write_text(json.loads(recipe)[1])
    assert "jagged.fused" in run_tool("jagged-opt", "--jagged-optimize", tmp_path / "op.mlir")
    with jagged.profile() as counts:
        for rows, width in (8, 11), (9, 11), (9, 12):
            op(recipe, [*tensors[:-1], floats(rows, width)], *numbers)
    assert counts.compilations + counts.cache_loads == 2


def test_sizes_that_clash_where_an_op_runs_are_refused():
    ids = jt.KeyedJaggedTensor(["a", "b"], torch.tensor([0, 1]), torch.tensor([1, 1]))
    with pytest.raises(ValueError, match=r"2.*3"):
        jt.embed({"a": floats(2, 2), "b": floats(2, 3)}, ids)
    with pytest.raises(ValueError, match=r"2.*3"):
        jt.concat([ids.with_values(floats(2, 2)), ids.with_values(floats(2, 3))])
    with pytest.raises(ValueError, match="expected 2 values, but got 3"):
        jt.jit(lambda x, values: x.with_values(values))(ids.rows, floats(3))
    with pytest.raises(ValueError, match="row 1"):
        jt.jit(lambda values: jt.from_offsets(values, [0, 2, 1, 3]).values)(floats(3))


def test_faults_keep_their_class_and_message():
    with pytest.raises(ValueError, match="row 1"):
        jt.from_offsets(floats(3), [0, 2, 1, 3])
    checked = compile_whole(lambda x: jt.to_dense(x.assume(max_length=2)))
    with pytest.raises(ValueError, match="row 0 of axis 1 has length 3"):
        checked(jt.from_lengths(floats(3), [3]))
    with pytest.raises(IndexError, match="index 7"):
        jt.from_lengths(floats(3), [3])[[7]]


def test_a_new_op_of_the_package_needs_no_code_for_pytorch():
    def doubled(x: jagged.JaggedTensor, scales: Dense, width: Size, *, axis: int = 0):
        """Joins the scaled rows to themselves."""
        return jagged.to_dense(jagged.concat([x * scales] * 2, axis), width)

    def function(x):
        dense = derived(x, [2.0, 0.5], x.values.shape[0], axis=1)
        # An unbacked width would break the graph here.
        return dense if dense.shape[1] > 2 else None

    derived, values = derive(doubled), floats(3)
    assert inspect.signature(derived) == inspect.signature(doubled)
    assert derived.__doc__ == doubled.__doc__
    dense = compile_whole(function, dynamic=True)(jt.from_lengths(values, [2, 1]))
    a, b, c = values.tolist()
    assert dense.tolist() == [[2 * a, 2 * b, 2 * a], [c / 2, c / 2, 0]]
    assert torch.autograd.grad(dense.sum(), values)[0].tolist() == [4, 2, 1]
