"""`decompose`: programs in PyTorch's own ops, run by PyTorch, ONNX Runtime and IREE."""

import inspect

import iree.compiler
import iree.runtime
import jagged
import jagged.torch as jt
import numpy as np
import pytest
import torch
from batches import Batch, Sizes, Types
from catalogue import CHAINS, OPS
from decomposed_programs import check_rules
from generator.generate import generate
from iree.compiler.extras.fx_importer import FxImporter
from jagged.torch._import.function import UnsupportedError
from torch.export import Dim, export
from torch.utils import _pytree as pytree


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def export_dynamic(function, inputs):
    shapes = tuple(dict.fromkeys(range(x.ndim), Dim.AUTO) for x in inputs)
    return export(Module(function), tuple(inputs), dynamic_shapes=(shapes,))


def decompose(function, inputs):
    program = jt.decompose(export_dynamic(function, inputs))
    assert "jagged" not in {getattr(node.target, "namespace", "") for node in program.graph.nodes}
    return program


def in_onnx_runtime(program):
    return torch.onnx.export(program, verbose=False)


def in_iree(program):
    importer = FxImporter()
    importer.import_frozen_program(program.run_decompositions())
    flags = ["--iree-llvmcpu-target-cpu=generic"]
    binary = iree.compiler.compile_str(
        str(importer.module), target_backends=["llvm-cpu"], extra_args=flags
    )
    main = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync").main
    return lambda *inputs: [torch.tensor(np.array(x)) for x in main(*(x.numpy() for x in inputs))]


class Ranker(torch.nn.Module):
    """From raw ids to scores, by way of both kinds of table, bags and attention."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        known = np.arange(1, 9) * 10**15
        tables = {"item": jagged.SortedTable(12), "city": jagged.HashedTable(12)}
        for table in tables.values():
            table.update(known)
        self.bags = jt.nn.EmbeddingBags(
            {"item": (12, 4), "city": (12, 4)}, pooling={"item": "mean"}, tables=tables
        )
        self.weights, self.top = torch.nn.Parameter(torch.randn(7, 8)), torch.nn.Linear(8, 1)

    def forward(self, ids, lengths):
        keyed = jt.KeyedJaggedTensor(["item", "city"], ids, lengths)
        recent = jt.embed(self.weights, jt.from_lengths(ids % 7, lengths)[:, -3:])
        heads = jt.reshape(recent, (2, 4))
        mixed = jt.reshape(jt.attention(heads, heads, heads, causal=True), (8,))
        return self.top(self.bags(keyed)), jt.to_dense(mixed), jt.reduce(recent, "var")


def draw_ids(rows, seed):
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.randint(0, 6, (2 * rows,), generator=generator)
    return torch.randint(1, 12, (int(lengths.sum()),), generator=generator) * 10**15, lengths


@pytest.mark.parametrize("load", [in_onnx_runtime, in_iree])
def test_a_model_runs_elsewhere_on_other_sizes(load):
    model = Ranker().eval()
    run = load(decompose(model, draw_ids(4, 0)))
    for inputs in draw_ids(7, 1), draw_ids(3, 2):
        with torch.no_grad():
            torch.testing.assert_close(list(run(*inputs)), list(model(*inputs)))


def test_a_saved_program_needs_only_pytorch(tmp_path, run_python):
    table = jagged.SortedTable.from_arrays([10**15, 3 * 10**15], [1, 0], 2)

    def function(ids, lengths):
        return jt.to_dense(jt.remap(jt.from_lengths(ids, lengths)[:, 1:], table))

    torch.export.save(decompose(function, draw_ids(4, 0)), tmp_path / "model.pt2")
    torch.save((inputs := draw_ids(5, 3), function(*inputs)), tmp_path / "case.pt")
    printed = run_python("""
        import sys, torch
        inputs, expected = torch.load("case.pt")
        torch.testing.assert_close(torch.export.load("model.pt2").module()(*inputs), expected)
        print("jagged" in sys.modules)
    """)
    assert printed == "False"


@pytest.mark.parametrize("load", [in_onnx_runtime, in_iree])
def test_large_integers_stay_exact_and_sums_apart(load):
    def function(values, lengths):
        x = jt.from_lengths(values, lengths)
        return (x // 3).values, jt.reduce(x), jt.reduce(x * x)

    inputs = torch.tensor([2**62 + 5, -(2**61) - 1, 2**25 + 1, -4]), torch.tensor([1, 0, 3])
    torch.testing.assert_close(
        list(load(decompose(function, inputs))(*inputs)), list(function(*inputs))
    )


def test_what_onnx_would_lose():
    def function(times, lengths):
        x = jt.from_lengths(times, lengths)
        narrow = jt.to_dense(jt.positions(x).to(torch.int16))
        return jt.reduce(x[-2:] - 1700000063.0, "min"), jt.reduce(x, "max"), (x // 7).values, narrow

    example = torch.arange(6.0).double(), torch.tensor([1, 2, 0, 3])
    run = in_onnx_runtime(decompose(function, example))
    for times in [1700000100.0, 1700000200.0], [1.0, torch.nan, 2.0]:
        inputs = torch.tensor(times, dtype=torch.float64), torch.tensor([len(times)])
        torch.testing.assert_close(list(run(*inputs)), list(function(*inputs)), equal_nan=True)


def test_a_float_that_export_has_fixed_is_refused():
    def function(values, lengths):
        return jt.reduce(jt.from_lengths(values, lengths) * (1 / lengths.shape[0]))

    with pytest.raises(NotImplementedError, match="a float that comes of a dynamic size"):
        decompose(function, (torch.randn(3), torch.tensor([1, 2])))


def test_random_programs_agree_with_the_reference():
    checked = 0
    for seed in range(200):
        program, cases = generate(seed)
        # PyTorch rounds a complex division in its own way, and its 8-bit floats saturate.
        if "complex" in str(program) or "f8E" in str(program):
            continue
        try:
            for case in cases:
                check_rules(program, case)
        except UnsupportedError:
            continue
        checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    "name",
    [
        *("from_row_ids", "compact", "lengths", "to_dense with an array fill", "unpad", "repad"),
        *("rows of two axes", "one row", "jagged positions", "dense mask with a capacity"),
        *("padded channels", "concat in rows", "top_k", "matmul by row", "samples"),
    ],
)
def test_a_call_is_traced_for_all_sizes(name):
    function = (OPS | CHAINS)[name]
    batches = Batch(1, Sizes(7, 6), Types()), Batch(5, Sizes(11, 9), Types())
    example, given = (
        [jt.from_plain(getattr(batch, name)) for name in inspect.signature(function).parameters]
        for batch in batches
    )
    leaves, spec = pytree.tree_flatten(given)

    def run(*tensors):
        left = iter(tensors)
        inputs = [next(left) if torch.is_tensor(x) else x for x in leaves]
        results = pytree.tree_leaves(jt.jit(function)(*pytree.tree_unflatten(inputs, spec)))
        return [
            x if torch.is_tensor(x) else torch.scalar_tensor(x) for x in results if x is not None
        ]

    first, second = (list(filter(torch.is_tensor, pytree.tree_leaves(x))) for x in (example, given))
    torch.testing.assert_close(decompose(run, first).module()(*second), run(*second))


def test_windows_and_sizes_that_ops_give():
    def function(values, offsets):
        x = jt.from_offsets(values, offsets)
        return x[1] * 2, x[1:].values, x.compact().offsets, values.new_ones(x.max_length)

    program = decompose(function, (torch.randn(9), torch.tensor([1, 3, 4, 8])))
    inputs = torch.randn(12), torch.tensor([2, 2, 7, 9, 11])
    torch.testing.assert_close(program.module()(*inputs), function(*inputs))


def test_a_size_that_is_the_last_offset():
    def function(values, offsets):
        x = jt.from_offsets(values, offsets)
        return jt.from_dense(jt.to_dense(x, 3) + 1, x.lengths).values

    program = decompose(function, (torch.randn(6, 2), torch.tensor([0, 3, 3, 5, 6])))
    inputs = torch.randn(4, 3), torch.tensor([0, 1, 4])
    torch.testing.assert_close(program.module()(*inputs), function(*inputs))


def test_gradients_flow_through_it():
    def function(values, lengths):
        return jt.reduce(jt.softmax(jt.from_lengths(values, lengths)) ** 2)

    inputs = torch.randn(5, requires_grad=True), torch.tensor([2, 0, 3])
    found, expected = (
        torch.autograd.grad(f(*inputs).sum(), inputs[0])
        for f in (decompose(function, inputs).module(), function)
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(
    ("ids", "lengths", "rows"),
    [
        ([0, 1, 3], [1, 2], [0, 1]),
        ([0, 1, -1], [1, 2], [0, 1]),
        ([0, 1, 2], [4, -1], [0, 1]),
        ([0, 1, 2], [1, 1], [0, 1]),
        ([0, 1, 2], [1, 2], [0, 2]),
    ],
)
def test_bad_input_is_still_an_error(ids, lengths, rows):
    def function(weights, ids, lengths, rows):
        return jt.reduce(jt.embed(weights, jt.from_lengths(ids, lengths)[rows]))

    good = torch.randn(3, 2), *map(torch.tensor, ([0, 1, 2], [1, 2], [0, 1]))
    run = decompose(function, good).module()
    with pytest.raises(RuntimeError, match=r"jagged: expected|Runtime assertion failed"):
        run(good[0], *map(torch.tensor, (ids, lengths, rows)))


def test_an_op_with_no_rule_is_named_with_its_line():
    def function(upstream, ids):
        return jt.embed_grad(upstream, 5, ids)

    program = export_dynamic(function, (torch.randn(3, 2), torch.tensor([0, 4, 0])))
    with pytest.raises(
        NotImplementedError, match=r"test_torch_decompose.py:\d+: .*jagged.embed_grad"
    ):
        jt.decompose(program)
    with pytest.raises(TypeError, match=r"a program of torch.export"):
        jt.decompose(Module(function))
