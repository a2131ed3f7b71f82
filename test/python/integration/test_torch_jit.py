"""What a jitted function does with writes in place and with PyTorch's modes."""

import operator

import jagged
import jagged.torch as jt
import pytest
import torch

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
