"""Where NumPy and PyTorch differ, `jagged.torch` does as PyTorch does, or refuses."""

import io
import itertools
import operator
import pickle
import types

import jagged
import jagged.torch as jt
import numpy as np
import pytest
import torch
import torch._inductor
import torchrec
from jagged.torch._conventions import TorchConventions
from jagged.torchrec import from_torchrec, to_torchrec
from torch._subclasses import FakeTensorMode
from torch.utils.checkpoint import checkpoint
from torch_checks import compile_whole

T = torch.tensor
DTYPES = [torch.bool, torch.uint8, torch.int32, torch.int64, torch.bfloat16, torch.float16]
DTYPES += [torch.float32, torch.float64, torch.complex64]


def rows(values):
    return jt.from_lengths(values, T([2, 1]))


def test_promotion_is_torchs():
    conventions = TorchConventions("float32", "", False)

    def describe(x):
        if not isinstance(x, torch.Tensor):
            return jagged._core.conventions.Operand(type(x), False, True)
        return jagged._core.conventions.Operand(jagged._core.elements.to_dtype(x.dtype), x.ndim > 0)

    tensors = [torch.ones(shape, dtype=dtype) for shape in [(), (1,)] for dtype in DTYPES]
    for pair in itertools.product([*tensors, True, 1, 1.0, 1j], repeat=2):
        # There are no complex numbers of halves here.
        if (wanted := torch.result_type(*pair)).itemsize >= 8 or not wanted.is_complex:
            found = conventions.promote(list(map(describe, pair)))
            assert found == jagged._core.elements.to_dtype(wanted), pair


EXPRESSIONS = {
    "division": lambda a, n: (a / n, n / n, n / 2, n * 0.1),
    "functions of integers": lambda a, n: (torch.sqrt(n), torch.round(n), (n > 1) ** 2),
    "where": lambda a, n: (torch.where(n > 1, 1.0, 0.0), torch.where(n > 1, a, n)),
    "narrow floats": lambda a, n: (a * n, a * 1.0039, a / 3, a + 1.0039, a - n, a > 1.0039),
    "no axes": lambda a, n: (a * T(1.5, dtype=torch.float64), n + T(2, dtype=torch.int64)),
}


@pytest.mark.parametrize("wrap", [lambda f: f, jt.jit, compile_whole])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_results_are_torchs(name, wrap):
    a, n = T([1.0, 3.0, 7.5], dtype=torch.bfloat16), T([1, 4, 259], dtype=torch.int32)
    with torch.autocast("cpu"):
        results = wrap(EXPRESSIONS[name])(rows(a), rows(n))
    for ours, theirs in zip(results, EXPRESSIONS[name](a, n), strict=True):
        torch.testing.assert_close(ours.values, theirs, rtol=1e-7 * theirs.dtype.itemsize, atol=0)


@pytest.mark.parametrize("wrap", [lambda f: f, jt.jit])
def test_reductions_joins_and_lists(wrap):
    def function(a, b, n):
        return (
            jt.reduce(n),
            jt.reduce(n, "mean"),
            jt.reduce(a, weights=n),
            jt.reduce(a, weights=[0.5, 1.0, 2.0]),
            jt.concat([a, b], 1),
            jt.concat([a, [[0.5], [1.5]]], 1),
            a * [0.5, 2.0],
        )

    a, b = (rows(torch.ones(3, dtype=dtype)) for dtype in (torch.bfloat16, torch.float16))
    results = wrap(function)(a, b, rows(torch.ones(3, dtype=torch.uint8)))
    narrow, wide = torch.bfloat16, torch.float32
    assert [x.dtype for x in results] == [torch.int64, wide, narrow, narrow, wide, narrow, narrow]


def test_a_list_joins_doubles_with_all_its_bits():
    joined = jt.concat([rows(torch.ones(3, dtype=torch.float64)), [[0.1], [0.2]]], 1)
    assert joined.to_list() == [[1, 1, 0.1], [1, 0.2]]


def test_gradients_have_the_dtypes_of_their_inputs():
    a, b = (torch.ones(3, dtype=d, requires_grad=True) for d in (torch.bfloat16, torch.float32))
    x = jt.concat([rows(a), rows(b)], 1)
    (x / x.lengths).values.sum().backward()
    assert a.grad.tolist() == b.grad.tolist() == [0.25, 0.25, 0.5]


@pytest.mark.parametrize("wrap", [lambda f: f, jt.jit])
@pytest.mark.parametrize("default", [torch.float32, torch.float64, torch.bfloat16])
def test_a_list_of_floats_takes_the_default_dtype(wrap, default):
    def find(make):
        return wrap(lambda _, number: make(number))(T([1]), 1.5).dtype

    torch.set_default_dtype(default)
    try:
        assert find(lambda _: jt.from_list([[1.5, 2], []])) == default
        assert find(lambda number: jt.from_list([[[number]], []])) == default
        assert find(lambda _: jt.from_list([[], []])) == default
        assert find(lambda _: jt.from_list([[1], []])) == torch.int64
        assert find(lambda _: jt.from_list([np.array([1.5]), []])) == torch.float64
        assert find(lambda _: jt.from_list([[1.5], []], torch.float64)) == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_rows_of_several_dtypes_are_rounded_only_to_the_one_given():
    x = jt.from_list([T([2**24 + 1]), T([0.5]).half()], torch.float64)
    assert x.to_list() == [[2**24 + 1], [0.5]]


def test_the_default_dtype_and_a_gpus_autocast():
    x = rows(T([1, 2, 3]))
    torch.set_default_dtype(torch.float64)
    try:
        assert (x / 2).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert (x / 2).dtype == torch.float32
    with FakeTensorMode():
        values = torch.empty(3, dtype=torch.float16, device="cuda")
        x = jt.JaggedTensor(values, [torch.empty(3, dtype=torch.int64, device="cuda")], "[?]")
        torch.set_autocast_enabled("cuda", True)
        try:
            found = [y.dtype for y in (torch.exp(x), jt.reduce(x), x**2, x + x)]
            assert found == [
                y.dtype for y in (values.exp(), values.sum(), values**2, values + values)
            ]
            for function in torch.nn.functional.softplus, torch.std:
                assert function(x).dtype == function(values).dtype
        finally:
            torch.set_autocast_enabled("cuda", False)
    assert found[0] == torch.float32


def test_an_index_means_what_it_does_in_torch_or_is_refused():
    a, refused = torch.arange(16).reshape(2, 2, 2, 2), 0
    items = [0, slice(None), T([1, 0, 1]), None, ...]
    for index in itertools.product(items, repeat=4):
        if sum(item is ... for item in index) > 1:
            continue
        with FakeTensorMode(allow_non_fake_inputs=True) as mode:
            try:
                shape = jt.getitem(mode.from_tensor(a), index).shape
            except TypeError:
                refused += 1
                shape = None
        if shape is None:
            as_numpy = tuple(x.numpy() if isinstance(x, torch.Tensor) else x for x in index)
            assert a.numpy()[as_numpy].shape != a[index].shape
        else:
            assert shape == a[index].shape
    assert refused
    with pytest.raises(TypeError, match=r"\.bool\(\)"):
        jt.jit(operator.getitem)(a, T([1, 0], dtype=torch.uint8))
    with pytest.raises(TypeError, match=r"\.bool\(\)"):
        rows(T([5, 6, 7]))[rows(T([1, 0, 0], dtype=torch.uint8))]


@pytest.mark.parametrize("wrap", [lambda f: f, jt.jit])
def test_nested_lists_and_batches_with_no_ids(wrap):
    x, none = rows(T([2**62 + 1, 11, 20])), jt.from_lengths(T([]), T([0, 0]))
    assert wrap(lambda x: x[[[1], [0]]])(x).to_list() == [[11], [20]]
    assert wrap(lambda x, none: jt.concat([x, none], 1))(x, none).to_list() == x.to_list()
    weights = torch.ones(3, requires_grad=True)
    wrap(lambda w, ids: jt.reduce(jt.embed(w, ids[:, -2:])))(weights, none).sum().backward()
    assert weights.grad.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: jt.from_list([[1e300]], torch.float32),
        lambda: jt.from_list([[1e300]]),
        lambda: jt.from_list([[2**40 + 1], [0.5]]),
        lambda: jt.from_list([T([7e4])], torch.float16),
        lambda: jt.from_list([T([1.5])], torch.int64),
        lambda: jt.from_list([T([2**62 + 1]), T([0.5])]),
        lambda: jt.from_list([T([2**62 + 1]), T([0.5j])]),
        lambda: jt.from_list([T([70000]), T([0.5]).half()], torch.float16),
        lambda: jt.from_lengths([2**40 + 1, 0.5], [2]),
        lambda: jt.from_lengths([1e300], [1]),
        lambda: jt.from_lengths(torch.ones(3), [2]),
        lambda: jt.to_dense(rows(torch.ones(3, dtype=torch.float16)), fill=-1e9),
        lambda: rows(torch.ones(3, 2)) + torch.ones(2),
    ],
)
def test_nothing_is_lost_or_guessed(make):
    with pytest.raises(ValueError, match=r"\d"):
        make()


@pytest.mark.parametrize("values", [[2**40 + 1, 0.5], [1e300, 1.0]])
def test_compiled_code_loses_nothing_of_a_list(values):
    construct = compile_whole(lambda lengths: jt.from_lengths([1e30, 2], lengths).values)
    assert torch.equal(construct(T([2])), T([1e30, 2]))
    with pytest.raises(Exception, match=r"does not fit|cannot hold"):
        compile_whole(lambda lengths: jt.from_lengths(values, lengths).values)(T([2]))


@pytest.mark.parametrize("wrap", [lambda f: f, compile_whole])
@pytest.mark.parametrize("offsets", [[T([1, 3])], [T([1, 2]), T([0, 1, 3, 4])]])
def test_pytorchs_own_functions_leave_zeros_outside_a_window(wrap, offsets):
    values = T([0.0, 4, 1, -1], requires_grad=True)
    result = wrap(lambda x: torch.rsqrt(x).values)(jt.from_offsets(values, offsets))
    result.sum().backward()
    assert (result.tolist(), values.grad.tolist()) == ([0, 0.5, 1, 0], [0, -1 / 16, -0.5, 0])


@pytest.mark.parametrize(
    "wrap", [lambda f: f, jt.jit, lambda f: compile_whole(jt.jit(f)), compile_whole]
)
def test_values_and_offsets_are_the_same_everywhere(wrap):
    def function(x, window):
        return x[1:].values, (x[1:] * 2).offsets, (window + 1).values

    x = rows(T([1, 2, 3]))
    results = wrap(function)(x, jt.from_offsets(x.values, T([1, 2])))
    assert [result.tolist() for result in results] == [[3], [0, 1], [0, 3, 0]]


@pytest.mark.parametrize("wrap", [lambda f: f, compile_whole])
def test_a_capture_is_never_stale(wrap):
    model = types.SimpleNamespace(weights=torch.ones(4), table=jagged.StatelessTable(1))
    pool = jt.jit(lambda ids: jt.reduce(jt.embed(model.weights * 2, jt.remap(ids, model.table))))
    run, ids = wrap(lambda ids: pool(ids) + 1), rows(T([1, 2, 3]))
    assert run(ids).tolist() == [5, 3]
    model.weights = torch.arange(4.0)
    assert run(ids).tolist() == [1, 1]
    model.weights += 1
    assert run(ids).tolist() == [5, 3]
    model.table = jagged.StatelessTable(1, first_slot=3)
    assert run(ids).tolist() == [17, 9]


@pytest.mark.parametrize("wrap", [lambda f: f, compile_whole])
def test_a_parameter_that_was_first_seen_under_no_grad(wrap):
    weights = torch.nn.Parameter(torch.ones(5))
    pool = jt.jit(lambda ids: jt.reduce(jt.embed(weights * 2, ids)))
    run, ids = wrap(lambda ids: pool(ids) + 1), rows(T([1, 2, 3]))
    with torch.no_grad():
        run(ids)
    with pytest.raises(Exception, match="requires grad"):
        run(ids)


def in_pieces(function):
    return torch.compile(function, backend="aot_eager")


@pytest.mark.parametrize("wrap", [lambda f: f, in_pieces])
def test_random_numbers_and_the_grad_mode_are_no_constants(wrap):
    x = rows(torch.ones(3))
    draw, mode = (
        jt.jit(lambda x: x * torch.rand(()).item()),
        jt.jit(lambda x: x * torch.is_grad_enabled()),
    )
    draw, mode = wrap(draw), wrap(mode)
    assert len({draw(x).values[0].item() for _ in range(3)}) == 3
    assert mode(x).values.all()
    with torch.no_grad():
        assert not mode(x).values.any()


DROPOUT = torch.nn.Dropout()


@pytest.mark.parametrize("jit", [jagged.jit, jt.jit, lambda f: in_pieces(jt.jit(f))])
@pytest.mark.parametrize(
    "draw",
    [
        lambda: DROPOUT(torch.arange(99.0).sqrt()).sum(),
        lambda: torch.empty(()).exponential_(),
        lambda: torch.nn.init.trunc_normal_(torch.empty(1)),
        lambda: torch.nn.functional.gumbel_softmax(torch.zeros(2), dim=0)[0],
    ],
)
def test_a_draw_under_any_name_is_made_in_each_call(jit, draw):
    x, function = rows(torch.ones(3)), jit(lambda x: x * draw().item())
    assert len({function(x).values[0].item() for _ in range(3)}) == 3


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_compiled_code_draws_as_often_as_eager_code(is_reentrant):
    function, found = lambda d: d * torch.rand(3), []
    for run in function, in_pieces(jt.jit(function)):
        torch.manual_seed(0)
        for _ in range(2):
            d = torch.ones(3, requires_grad=True)
            (result := checkpoint(run, d, use_reentrant=is_reentrant)).sum().backward()
            assert torch.equal(result, d.grad)
            found.append(result.tolist())
    assert found[:2] == found[2:]
    with pytest.raises(Exception, match="pass them as an argument"):
        compile_whole(jt.jit(function))(d)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_a_write_after_a_read_is_refused(mode):
    def function(d):
        noise = torch.empty(3)
        return (d + noise.normal_()) - (d + noise.normal_())

    with mode(), pytest.raises(TypeError, match="changed in place"):
        jt.jit(function)(torch.zeros(3))


def test_an_unseen_write_keeps_the_gradient_of_an_infinity():
    def function(d):
        own = d * 1
        with torch.no_grad():
            same = +own
            same *= 3
        return own

    d = torch.tensor([1, -torch.inf], requires_grad=True)
    (result := jt.jit(function)(d)).sum().backward()
    assert (result.tolist(), d.grad.tolist()) == ([3, -torch.inf], [1, 1])


@pytest.mark.parametrize("jit", [jagged.jit, jt.jit])
def test_a_captured_distribution_is_never_stale(jit):
    x, normal = rows(torch.ones(3)), torch.distributions.Normal(0.0, 1.0)
    draw, shift = jit(lambda x: x * normal.sample().item()), jit(lambda x: x + normal.mean.item())
    assert len({draw(x).values[0].item() for _ in range(3)}) == 3
    assert shift(x).values[0] == 1
    normal.loc += 1
    assert shift(x).values[0] == 2
    normal.loc = T(5.0)
    assert shift(x).values[0] == 6


class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scales", T([1.0, 2.0]))
        self.pool = jt.jit(lambda x: jt.reduce(x * self.scales + self.scales * 2))

    def forward(self, values):
        return self.pool(rows(values))


def test_an_exported_program_keeps_a_captured_buffer():
    module = torch.export.export(Scaled(), (torch.ones(3),)).module()
    assert module(torch.ones(3)).tolist() == [6, 6]
    module.load_state_dict({"scales": T([2.0, 1.0])})
    assert module(torch.ones(3)).tolist() == [12, 3]


@pytest.mark.parametrize("ops", [jt, jagged])
@pytest.mark.parametrize("is_jitted", [False, True])
def test_weights_are_used_or_refused(ops, is_jitted):
    wrap, table = ops.jit if is_jitted else lambda f: f, torch.ones(5)
    batch = torchrec.JaggedTensor(T([1, 2, 3]), weights=T([10.0, 20, 30]), lengths=T([2, 1]))
    x = from_torchrec(batch)
    for own in (x, pickle.loads(pickle.dumps(x)), x[:, -2:], x[0:], x % 5, x.to(torch.int32)):
        with pytest.raises(ValueError, match="came with weights"):
            wrap(lambda x: ops.reduce(ops.embed(table, x)))(own)
    with pytest.raises(ValueError, match="came with weights"):
        to_torchrec(x[:, :1])
    pool = wrap(lambda x, weights: ops.reduce(ops.embed(table, x), weights=weights))
    assert pool(x, x.weights).tolist() == [30, 30]
    assert pool(x.without_weights(), None).tolist() == [2, 1]
    assert jt.reduce(jt.embed(table, x) * x.with_values(x.weights)).tolist() == [30, 30]


@pytest.mark.parametrize("wrap", [lambda f: f, jt.jit, compile_whole])
@pytest.mark.parametrize("take", [lambda k: k["a"], lambda k: k.to_dict()["a"]])
def test_the_rows_of_a_weighted_key_came_with_weights(wrap, take):
    k = jt.KeyedJaggedTensor(["a"], torch.ones(3), T([2, 1]), T([10.0, 20, 30]))
    with pytest.raises(ValueError, match="came with weights"):
        jt.reduce(wrap(lambda k: take(k) * 2)(k))
    assert wrap(lambda k: jt.reduce(take(k), weights=k.weights_of("a")))(k).tolist() == [30, 30]
    assert wrap(lambda k: jt.reduce(take(k).without_weights()))(k).tolist() == [2, 1]


def test_a_saved_program_remembers_which_results_came_with_weights():
    class Double(torch.nn.Module):
        def forward(self, x):
            return x * 2, x.without_weights() * 2

    x = from_torchrec(torchrec.JaggedTensor(torch.ones(3), torch.ones(3), lengths=T([2, 1])))
    torch.export.save(torch.export.export(Double(), (x,)), file := io.BytesIO())
    file.seek(0)
    weighted, plain = torch.export.load(file).module()(x)
    assert jt.reduce(plain).tolist() == [4, 2]
    with pytest.raises(ValueError, match="came with weights"):
        jt.reduce(weighted)


@pytest.mark.parametrize("wrap", [lambda f: f, compile_whole])
def test_a_nested_tensor_keeps_its_width(wrap):
    padded = wrap(lambda x: jt.to_nested(x).to_padded_tensor(0))(rows(torch.ones(3)))
    assert padded.tolist() == [[1, 1], [1, 0]]


CONSTRUCT = jt.jit(jt.from_offsets)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.parametrize(
    "function",
    [
        lambda v, bad: jt.from_offsets(v, bad).values * 2,
        lambda v, bad: jt.from_lengths(v, bad).values * 2,
        lambda v, bad: CONSTRUCT(v, bad).values * 2,
        lambda v, bad: jt.KeyedJaggedTensor(["a"], v, T([3]), None, None, bad[None]).values * 2,
    ],
)
def test_compiled_code_keeps_the_checks_of_constructors(function, backend):
    values = torch.ones(3, requires_grad=True)
    with pytest.raises((ValueError, RuntimeError), match=r"axis 1|out of range"):
        compile_whole(function, backend)(values, T([0, 3, 1]))


class Features(torch.nn.Module):
    def forward(self, values, lengths, picks):
        x = jt.from_lengths(values, lengths)
        return jt.reduce(x[picks][:, -2:] * 0.5), jt.to_dense(x), x[picks].values


def test_an_ahead_of_time_package_runs(tmp_path):
    batch, other = (torch.arange(4.0), T([3, 1]), T([1, 0])), (torch.ones(4), T([2, 2]), T([0, 0]))
    path = torch._inductor.aoti_compile_and_package(
        torch.export.export(Features(), batch), package_path=str(tmp_path / "features.pt2")
    )
    package = torch._inductor.aoti_load_package(path)
    torch.testing.assert_close(package(*other), Features()(*other))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x.values * 2, [2] * 5),
        (lambda x: x.with_values(x.values * 3), [3] * 5),
        (lambda x: (x * 2).values + x.values, [1, 3, 3, 3, 1]),
        (lambda x: x * 2, [0, 2, 2, 2, 0]),
    ],
)
def test_jit_keeps_the_gradient_of_values_outside_a_window(function, expected):
    def construct(values):
        return jt.from_offsets(values, T([1, 2, 4]))

    for run in (
        lambda values: function(construct(values)),
        lambda values: jt.jit(function)(construct(values)),
        jt.jit(lambda values: function(construct(values))),
    ):
        values = torch.arange(5.0, requires_grad=True)
        result = run(values)
        (result.values if isinstance(result, jt.JaggedTensor) else result).sum().backward()
        assert values.grad.tolist() == expected
