"""What a jitted function does with writes in place and with PyTorch's modes."""

import operator

import jagged
import jagged.torch as jt
import pytest
import torch
from torch_checks import compile_whole

T = torch.tensor


def rows(values):
    return jt.from_lengths(values, T([2, 1]))


@pytest.mark.parametrize("jit", [jagged.jit, jt.jit])
@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow"])
def test_a_write_to_a_real_tensor_is_followed_or_refused(jit, name):
    x, write, kept = rows(torch.ones(3).double()), getattr(operator, name), T([5.0, 7.0])

    def fresh(x):
        return write(T([5.0, 7.0]), jt.reduce(x))

    torch.testing.assert_close(jit(fresh)(x), fresh(x))
    for function in lambda x: write(kept, jt.reduce(x)), lambda x: write(kept[:], jt.reduce(x)):
        with pytest.raises(TypeError, match="in place"):
            jit(function)(x)


def test_a_write_reaches_aliases_and_has_a_gradient():
    def function(x):
        sums = other = jt.reduce(x)
        sums *= jt.reduce(x, "max")
        return other

    values = T([1.0, 2.0, 3.0], requires_grad=True)
    jt.jit(function)(rows(values)).sum().backward()
    assert values.grad.tolist() == [2, 5, 6]
    with pytest.raises(TypeError, match="in place"):
        jt.jit(lambda x, w: operator.iadd(w[0], 1))(rows(values), torch.ones(2))


def within(mode, part):
    def function(x, w):
        with mode():
            own = part(x, w)
        return jt.reduce(x * x * own)

    return function


def observe(function, mode=torch.enable_grad):
    """The results, which of them require grad, and the gradients."""
    inputs = T([0.0, 2.0, 3.0], requires_grad=True), T([2.0, 5.0], requires_grad=True)
    with mode():
        results = function(rows(inputs[0]), inputs[1])
    results = results if isinstance(results, tuple) else (results,)
    found = [results, [x.requires_grad for x in results]]
    if live := [x.sum() for x in results if x.requires_grad]:
        found.append(torch.autograd.grad(sum(live), inputs, allow_unused=True))
    return found


def keyed(x):
    return jt.KeyedJaggedTensor(["a"], x.values, x.lengths, x.values * 2)


def unseen_write(x, w):
    sums = jt.reduce(x * w)
    with torch.no_grad():
        sums *= 3
    return sums


def both_modes(x, w):
    before = x * w
    with torch.enable_grad():
        inner = jt.reduce(x * before)
    return inner, inner * 2


SQUARE = jagged.compile(jagged.jit(lambda w: w * w).source(torch.ones(2)))
PULLBACK = jagged.vjp(lambda w: w * w)
FUNCTIONS = [
    within(torch.no_grad, lambda x, w: jt.reduce(x) * w),
    within(lambda: torch.set_grad_enabled(False), lambda x, w: x.sqrt() * w),
    within(torch.no_grad, lambda x, w: x.with_values(x.values)),
    within(torch.no_grad, lambda x, w: jt.from_lengths(x.values, x.lengths)),
    within(torch.no_grad, torch.enable_grad()(lambda x, w: x * w)),
    lambda x, w: jt.reduce(x * x.detach() * w.detach()),
    lambda x, w: jt.reduce(x * x.sqrt().detach()) * w,
    lambda x, w: (x.detach().values, x.values, w.detach() / x.lengths, w * 2),
    torch.no_grad()(lambda x, w: jt.reduce(x * w)),
    unseen_write,
    both_modes,
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_gradients_stop_where_they_do_eagerly(function):
    jitted = jt.jit(function)
    for mode in torch.no_grad, torch.enable_grad, torch.inference_mode:
        found, expected = observe(jitted, mode), observe(function, mode)
        if function in FUNCTIONS[2:4] and found[2:]:
            # A function that stops nothing gives zeros for an input that it does not use.
            found[2], expected[2] = found[2][0], expected[2][0]
        torch.testing.assert_close(found, expected)


def test_a_block_that_leaves_inference_mode_has_gradients():
    def function(x):
        with torch.inference_mode(False):
            inner = jt.reduce(x * x)
        return inner, inner * 2

    x, jitted = rows(T([1.0, 2.0, 3.0], requires_grad=True)), jt.jit(function)
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            inner, outer = jitted(x)
        assert not outer.requires_grad
        assert torch.autograd.grad(inner.sum(), x.values)[0].tolist() == [2, 4, 6]


@pytest.mark.parametrize("function", [FUNCTIONS[0], both_modes])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad])
def test_compiled_code_stops_them_too(function, mode):
    torch.testing.assert_close(
        observe(compile_whole(jt.jit(function)), mode), observe(function, mode)
    )


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    ("part", "expected"),
    [(SQUARE, [4, 25]), (lambda w: PULLBACK(w, w), [8, 50]), (lambda w: w[:], [2, 5])],
)
def test_any_op_is_a_constant_with_the_grad_mode_off(mode, part, expected):
    _, _, (of_x, of_w) = observe(jt.jit(within(mode, lambda x, w: part(w))))
    assert (of_x.tolist(), of_w) == ([0, 4 * expected[0], 6 * expected[1]], None)


@pytest.mark.parametrize(
    "stop",
    [
        lambda k: k.detach(),
        *map(torch.no_grad(), (lambda k: k.permute([0]), lambda k: k.split([1])[0])),
    ],
)
def test_a_keyed_tensor_can_be_detached(stop):
    values = T([1.0, 2.0, 3.0], requires_grad=True)
    pool = jt.jit(lambda k: jt.reduce(stop(k))[:, 0] * jt.reduce(k.rows))
    pool(keyed(rows(values))).sum().backward()
    assert values.grad.tolist() == [10, 10, 18]


def test_a_detached_value_has_no_second_gradient():
    values = T([1.0, 2.0, 3.0], requires_grad=True)
    total = jt.jit(lambda x: jt.reduce(x * x * x.detach()))(rows(values)).sum()
    (first,) = torch.autograd.grad(total, values, create_graph=True)
    assert torch.autograd.grad(first.sum(), values)[0].tolist() == [2, 4, 6]


@pytest.mark.parametrize("wrap", [lambda f: f, compile_whole])
@pytest.mark.parametrize("outside", [False, True])
def test_autocast_may_change_within(wrap, outside):
    def function(x, w):
        with torch.autocast("cpu", torch.bfloat16, enabled=not outside):
            inner = x @ w
        with torch.autocast("cpu", torch.float16):
            return inner.values, (x @ w).values

    def call(function):
        with torch.autocast("cpu", torch.bfloat16, enabled=outside):
            return function(rows(torch.ones(3, 2)), torch.ones(2, 2))

    torch.testing.assert_close(wrap(call)(jt.jit(function)), call(function))


def test_a_keyed_tensor_is_made_within_the_function():
    def pool(x):
        return jt.reduce(jt.KeyedJaggedTensor(["a", "b"], x.values, x.lengths, x.values))

    values = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    pooled = jt.jit(pool)(jt.from_lengths(values, [1, 2]))
    pooled.sum().backward()
    assert (pooled.tolist(), values.grad.tolist()) == ([[1, 13]], [2, 4, 6])


@pytest.mark.parametrize("jit", [jagged.jit, jt.jit])
def test_a_builtin_needs_no_signature(jit):
    assert jit(torch.relu)(rows(T([1.0, -2.0, 3.0]))).to_list() == [[1, 0], [3]]


def test_a_captured_array_is_checked_once(monkeypatch):
    checked, w = [], T(2.0)
    monkeypatch.setattr("jagged.torch._record.to_numpy", checked.append)
    assert jt.jit(lambda x: x * w + w)(T([1.0, 2.0])).tolist() == [4, 6]
    assert checked == [w]


def copy_and_convert(w):
    own = w.clone()
    own *= w.contiguous()
    with torch.no_grad():
        constant, same = w.clone(), w.float()
    wide = w.to(torch.float64)
    casts = w.double(), w.half(), w.bfloat16(), w.int(), w.long(), w.bool()
    return own, constant * same, w.to(wide), w.type_as(wide), w * w.dim() * w.size(-1), *casts


@pytest.mark.parametrize("wrap", [lambda f: f, compile_whole])
def test_methods_copy_and_convert_as_a_tensors_do(wrap):
    w = T([[1.5, 0.0, -2.5], [3.0, 4.0, 0.5]], requires_grad=True)
    found, expected = wrap(jt.jit(copy_and_convert))(w), copy_and_convert(w)
    torch.testing.assert_close(found, expected)
    totals = [sum(n * x.sum() for n, x in enumerate(own, 1)) for own in (found, expected)]
    torch.testing.assert_close(*[torch.autograd.grad(total, w) for total in totals])


def test_a_copy_of_a_jagged_tensor_has_all_its_values():
    values = T([1.0, 2.0, 3.0, 4.0], requires_grad=True)
    found = jt.jit(lambda x: x.clone().to(torch.float64))(jt.from_offsets(values, T([1, 2, 3])))
    assert (found.to_list(), found.dtype) == ([[2], [3]], torch.float64)
    assert torch.autograd.grad(found.values.square().sum(), values)[0].tolist() == [2, 4, 6, 8]


def test_copies_have_memory_of_their_own():
    w = torch.ones(2, 3).T
    copies = jt.jit(lambda w: (w.clone(), w.clone(), w.to(w, copy=True), w.contiguous()))(w)
    assert len({x.data_ptr() for x in (w, *copies)}) == 5
    assert copies[-1].is_contiguous()


@pytest.mark.parametrize(
    ("jit", "function", "error", "message"),
    [
        (jt.jit, lambda x: x.values.add_(1), AttributeError, r"traced.*'add_'; write a = a \+ b"),
        (jt.jit, lambda x: x.cuda(), AttributeError, "traced.*'cuda'.*outside the jitted"),
        (jagged.jit, lambda x: x.values.float(), AttributeError, "traced.*'float'; use astype"),
        (jt.jit, lambda x: x.weights, AttributeError, "weights as another argument"),
        (jt.jit, lambda x: x.to("cpu"), TypeError, "traced.*only a dtype"),
        (jt.jit, lambda x: operator.iadd(x.values.contiguous(), 1), TypeError, "in place"),
    ],
)
def test_what_a_traced_array_lacks_says_what_to_do(jit, function, error, message):
    with pytest.raises(error, match=message):
        jit(function)(rows(torch.ones(3)))
