import jagged
import jax
import jax.numpy as jnp
import numpy as np
import pytest


def rows(dtype=jnp.float32):
    return jagged.from_lengths(jnp.arange(12).astype(dtype).reshape(6, 2), jnp.array([3, 3]))


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.int32, bool])
def test_results_are_arrays_of_jax(dtype):
    dense = jagged.to_dense(rows(dtype), 4)
    assert isinstance(dense, jax.Array)
    expected = jnp.pad(rows(dtype).values.reshape(2, 3, 2), [(0, 0), (0, 1), (0, 0)])
    np.testing.assert_array_equal(dense, expected, strict=True)


def test_strided_views_are_copied():
    assert jagged.to_dense(rows().assume(length=3), 1).tolist() == [[[0, 1]], [[6, 7]]]
    assert rows()[:, :, ::-1].values[0].tolist() == [1, 0]
    assert rows()[:, :, 1].to_list() == [[1, 3, 5], [7, 9, 11]]


def test_integers_that_jax_would_cut_are_refused():
    x = jagged.from_lengths(jnp.array([2**30] * 4), jnp.array([4]))
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        jagged.reduce(x, "sum")
    with jax.enable_x64(True):
        assert jagged.reduce(x, "sum").tolist() == [2**32]


def test_arrays_never_change_in_place():
    def shift(x, w):
        before = w
        w += jagged.reduce(x)
        return w - before

    assert jagged.jit(shift)(rows(), jnp.ones((2, 2))).tolist() == [[6, 9], [24, 27]]


def test_a_step_refuses_weights_that_must_not_change():
    weights = jnp.ones((3, 2))
    with pytest.raises(TypeError, match="those of jax must not"):
        jagged.SGD(0.5).step(weights, [0], np.ones((1, 2), np.float32))
    assert weights.sum() == 6
