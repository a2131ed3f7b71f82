"""What PyTorch's users do by habit: its functions and methods, pickles, and compiling any code."""

import copy
import pickle

import jagged
import jagged.torch as jt
import pytest
import torch
from torch_checks import as_lists, compile_whole, floats

functional = torch.nn.functional


def draw():
    return jt.from_lengths(floats(6), [2, 0, 3, 1])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.rsqrt(x**2),
        lambda x: torch.rsub(x, 1),
        lambda x: torch.tensor(2.0) / x,
        lambda x: torch.tensor(7.0, dtype=torch.float64).where(x > 0, x),
        lambda x: torch.clamp(x, max=0.1),
        torch.nn.ReLU(),
        functional.gelu,
    ],
)
def test_a_function_gives_what_it_gives_for_the_values(function):
    x = draw()
    results = function(x).values, function(x.values)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*[torch.autograd.grad(y.sum(), x.values) for y in results])


def test_any_other_function_says_what_to_do():
    x = draw()
    for call in (
        lambda: torch.equal(x, x),
        lambda: torch.add(x, x, alpha=2),
        lambda: jt.jit(lambda x: torch.lgamma(x))(x),
    ):
        with pytest.raises(TypeError, match="with_values"):
            call()
    with pytest.raises(TypeError, match="from_nested"):
        jt.to_dense(jt.to_nested(x))
    with pytest.raises(ValueError, match="pair for each axis, but one is 1"):
        jt.pad(torch.ones(2, 2), (1, 1))


def test_moving_and_copying():
    x = draw()
    assert x.requires_grad
    assert not x.detach().requires_grad
    assert x.to(torch.bfloat16).dtype == torch.bfloat16
    assert x.to(torch.zeros(1)).dtype == torch.float32
    assert x.clone().values.data_ptr() != x.values.data_ptr()
    keyed = jt.KeyedJaggedTensor(["a", "b"], x.values, x.lengths, x.values * 2)
    assert as_lists(keyed.detach()) == as_lists(keyed)
    assert not keyed.detach().weights.requires_grad
    moved = keyed.to("meta", torch.half, non_blocking=True)
    assert moved.values.is_meta
    assert moved.offsets.is_meta
    assert moved.weights.is_meta
    assert (moved.values.dtype, moved.weights.dtype) == (torch.half, torch.float64)


def test_a_list_of_tensors_keeps_its_gradients():
    rows = [floats(2, 3), floats(0, 3), floats(1, 3)]
    x = jt.from_list(rows)
    assert x.to_list() == [row.tolist() for row in rows]
    assert torch.autograd.grad(x[2].sum(), rows[2])[0].tolist() == [[1, 1, 1]]
    assert jt.from_list([[1], [2, 3]], torch.bfloat16).dtype == torch.bfloat16


def test_narrow_floats_beside_others_as_under_autocast():
    x, weights = jt.from_list([[1, 2], [3]], torch.bfloat16), torch.tensor([0.5, 1, 2])
    torch.testing.assert_close(jt.reduce(x, weights=weights), torch.tensor([2.5, 6]))
    assert jt.reduce(x, weights=weights.to(torch.int8)).dtype == torch.bfloat16
    assert jt.concat([x, x.with_values(weights)]).dtype == torch.float32


@jt.jit
def doubled(x):
    return x * 2


@jagged.jit(static_argnames="kind")
def pooled(x, kind):
    return jagged.reduce(x, kind)


def test_jitted_functions_can_be_pickled_with_a_module():
    for function in (doubled, pooled):
        assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
    x = draw().detach()
    for function in (jt.jit(pooled), jagged.jit(jagged.reduce)):
        assert torch.equal(pickle.loads(pickle.dumps(function))(x, "max"), pooled(x, "max"))


def test_a_mask_of_rows_in_a_whole_graph():
    x, function = draw(), lambda x: x[x.lengths > 0]
    assert compile_whole(function, "eager")(x).to_list() == function(x).to_list()


def test_the_plain_package_breaks_the_graph():
    def function(values, table):
        x = jagged.from_lengths(values + 1, [2, 1])
        table.update(x)
        return pooled(jagged.remap(x, table), "sum") * 2, x.to_list()

    values = torch.tensor([4, 5, 4])
    torch.compiler.reset()
    results = [
        as_lists(run(values, jagged.SortedTable(8)))
        for run in (function, torch.compile(function, backend="eager"))
    ]
    assert results[0] == results[1]
    with pytest.raises(torch._dynamo.exc.Unsupported, match=r"jit of jagged\.torch"):
        compile_whole(lambda a: jagged.pad(a, [(1, 1)]))(values)


def test_a_list_of_floats_is_not_rounded():
    x, factors = jt.from_lengths(torch.ones(2, dtype=torch.float64), [1, 1]), [0.1, 0.2]
    for function in (
        lambda x: (factors * x).values,
        lambda x: jt.where(x > 0, factors, x).values,
        lambda x: jt.reduce(x, weights=factors),
    ):
        assert function(x).tolist() == factors
    assert compile_whole(lambda x: (x * factors).values, "eager")(x).tolist() == factors


@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_a_list_does_not_drop_the_gradients_of_its_numbers():
    x, factors = jt.from_lengths(floats(2), [1, 1]), list(floats(2))
    for call in lambda: x * factors, lambda: jt.from_lengths(factors, [2]):
        with pytest.raises(TypeError, match="stack"):
            call()
        with torch.no_grad():
            call()


def test_values_that_are_conjugated_lazily():
    values = torch.tensor([1j, 2j])
    x = jt.from_lengths(values.conj(), [1, 1])
    jt.to_dense(x)
    values *= 2
    assert (jt.to_dense(x).tolist(), x[1].tolist()) == ([[-2j], [-4j]], [-4j])


def test_arguments_may_be_named_in_any_order():
    x, window = jt.from_list([[1], [2, 3]]), jt.from_offsets(torch.tensor([9, 4, 5, 6]), [1, 2, 4])
    choose = jt.jit(lambda a, b: jagged.where(y=a, x=b, condition=b > 1))
    assert choose(window, x).to_list() == [[4], [2, 3]]


def test_a_jitted_function_divides_by_a_number_that_it_computes():
    assert jt.jit(lambda x, a, b: jt.to_dense(x, a // (b - 1)))(draw(), 4, 3).shape == (4, 2)


def test_no_rows_have_no_width_whatever_is_assumed():
    x = jt.from_lengths(torch.zeros(0), []).assume(length=3)
    assert jt.to_dense(x).shape == jagged.to_dense(x).shape == (0, 0)


def test_an_upstream_of_zeros_that_has_no_memory():
    values = torch.randn(6, requires_grad=True)
    jt.cumsum(jt.from_lengths(values, [2, 4])).values.sgn().sum().backward()
    assert values.grad.tolist() == [0] * 6


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.complex64], ids=str)
def test_unaligned_tensors(dtype):
    expected = torch.arange(6).to(dtype)
    memory = bytearray(b"\0" + bytes(expected.view(torch.uint8).tolist()))
    values = torch.frombuffer(memory, dtype=dtype, offset=1)
    assert torch.equal(jt.pad(values, [(1, 0)])[1:], expected)
    assert jt.from_lengths(values, [2, 4])[1].tolist() == expected[2:].tolist()
