"""Pullbacks, against central differences of the same function on nested lists."""

import functools

import jagged
import nested
import numpy as np
import pytest
from pipelines import Pipeline, for_jagged
from reference import Jagged
from samples import ROUNDS, Kind, inputs, seeds, tensor

STEP = 1e-6


def elements(x):
    x = nested.of(x)
    return np.array(x.rows(x.ndim), np.float64)


def refill(x, make):
    """An array or a `Jagged` like `x`, with `make(values)` for its values."""
    return x._replace(values=make(x.values)) if isinstance(x, Jagged) else make(x)


def check_pullback(rng, pullback, function, x):
    """`pullback(upstream)` is the gradient at `x` of `function`, which gives a list of results."""

    def noise(values):
        return rng.normal(size=values.shape)

    upstreams = [
        refill(result.unwrap(), noise) if result.dtype.kind == "f" else None
        for result in function(nested.of(x))
    ]
    direction = noise(getattr(x, "values", x))

    def loss(step):
        results = function(nested.of(refill(x, lambda values: values + step * direction)))
        pairs = zip(results, upstreams, strict=True)
        return sum(elements(y) @ elements(g) for y, g in pairs if g is not None)

    slope = elements(pullback(for_jagged(upstreams))) @ elements(refill(x, lambda _: direction))
    assert slope == pytest.approx((loss(STEP) - loss(-STEP)) / (2 * STEP), rel=1e-5, abs=1e-5)


def draw_floats(rng, inner=()):
    x, _ = Kind("float64", inner=inner).draw(rng)
    return Jagged(rng.uniform(0.5, 5, x.values.shape), x.nested_offsets)


@pytest.mark.parametrize("seed", seeds(2))
def test_random_pipelines(rng, seed):
    pipeline = Pipeline(rng, 3 if ROUNDS == 1 else 8, has_ids=False)
    print(*pipeline.names, sep="\n")
    pullback = jagged.vjp(functools.partial(pipeline.run, jagged))
    for _ in inputs(8):
        x = draw_floats(rng, (2,) if seed % 2 else ())
        arguments, _ = pipeline.draw(rng, nested.of(x))
        check_pullback(
            rng,
            lambda upstream: pullback(upstream, tensor(x), for_jagged(arguments)),  # noqa: B023
            functools.partial(pipeline.run, nested, arguments=arguments),
            x,
        )


def arithmetic(ops, x):
    smooth = np.tanh(x) * np.exp(-x) / np.sqrt(x) + np.log(x) ** 2 - abs(x - 2) + x**x
    return [ops.where(x > 3, smooth, np.minimum(x, 1.5))]


def regrouped(ops, x):
    return [ops.flatten(x), ops.reduce(x, "mean", x), ops.reduce(x, "min")]


@pytest.mark.parametrize("function", [arithmetic, regrouped])
def test_functions_of_one_tensor(rng, function):
    pullback = jagged.vjp(functools.partial(function, jagged))
    for _ in inputs(8):
        x = draw_floats(rng)
        backward = functools.partial(lambda x, upstream: pullback(upstream, x), tensor(x))
        check_pullback(rng, backward, functools.partial(function, nested), x)


def test_several_arguments_of_a_pooled_lookup():
    def pooled(ids, table, weights, scales):
        return jagged.reduce(jagged.embed(table, ids), "sum", weights) * scales[:, None]

    ids, table = jagged.from_list([[0, 2, 0], [], [2]]), np.array([[1.0], [10.0], [100.0]])
    weights, scales = np.array([1.0, 2.0, 4.0, 8.0]), np.array([1.0, 2.0, 3.0])
    gradients = jagged.vjp(pooled, argnums=(1, 2, 3))(np.ones((3, 1)), ids, table, weights, scales)
    expected = [[[5], [0], [26]], [1, 100, 1, 300], [205, 0, 800]]
    assert [gradient.tolist() for gradient in gradients] == expected


def test_unpad_and_repad_are_each_other_s_gradient():
    def doubled(dense, mask):
        return jagged.to_dense(jagged.from_dense(dense, mask=mask) * 2, mask=mask)

    upstream, mask = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([[0, 1], [1, 1]], bool)
    assert jagged.vjp(doubled)(upstream, np.ones((2, 2)), mask).tolist() == [[0, 4], [6, 8]]


@pytest.mark.parametrize("shapes", [((1, 3), (5, 3)), ((5, 3), (1, 3))])
def test_an_upstream_does_not_broadcast(shapes):
    with pytest.raises(ValueError, match="upstream must have the shape"):
        jagged.vjp(lambda x: x * 2)(*map(np.ones, shapes))


def test_integers_have_no_gradient():
    with pytest.raises(TypeError, match="floats"):
        jagged.vjp(jagged.to_dense)(np.ones((1, 1)), jagged.from_list([[1]]))


def test_an_operand_that_is_computed_may_be_stretched():
    def shared(x, w):
        doubled = w * 2
        return x * doubled, doubled

    x = jagged.from_list([[1.0], [2.0, 3.0]])
    pullback, ones = jagged.vjp(shared, 1), x * 0 + 1
    assert pullback((ones, np.ones(1)), x, np.ones(1)).tolist() == [14]
    assert pullback((ones, np.ones(2)), x, np.ones(2)).tolist() == [4, 12]

    first_items = jagged.vjp(lambda x, a, width: jagged.to_dense(x, width) * a)
    for columns, width, expected in [(4, 1, [4, 4, 0]), (4, 4, [1, 1, 1]), (0, 1, [0, 0, 0])]:
        a = np.ones((2, columns))
        assert first_items(a, x, a, width).values.tolist() == expected


@pytest.mark.parametrize("prepare", [lambda a: a, lambda a: +a], ids=["argument", "computed"])
def test_a_dense_operand_may_lie_on_a_jagged_axis(prepare):
    x = jagged.from_list([[1.0, 2.0], [3.0, 4.0]])
    pullback = jagged.vjp(lambda a, x: x * prepare(a))
    assert pullback(x, np.ones((2, 2)), x).tolist() == [[1, 4], [9, 16]]
    assert pullback(x, np.ones((2, 1)), x).tolist() == [[5], [25]]


def test_the_mean_of_more_items_than_a_half_can_count():
    x = jagged.from_lengths(np.ones(2**16, np.float16), [2**16])
    gradient = jagged.vjp(lambda x: jagged.reduce(x, "mean"))(np.array([2**10], np.float16), x)
    assert set(gradient.values.tolist()) == {2**-6}


@pytest.mark.cpu_only
def test_operands_that_lie_on_a_second_jagged_axis():
    x = jagged.from_list([[[1.0, 2.0]], [[3.0, 4.0]]])
    pullback = jagged.vjp(lambda a, x: x * +a)
    assert pullback(x, np.ones((2, 1, 2)), x).tolist() == [[[1, 4]], [[9, 16]]]
    assert pullback(x, jagged.from_lengths(np.ones((2, 1)), [1, 1]), x).to_list() == [[[5]], [[25]]]


def test_a_tensor_that_comes_in_twice_varies_only_where_it_is_named():
    a, ones = np.array([1.0, 2.0, 3.0]), np.ones(3)

    @jagged.jit
    def gradients(g, a):
        return [
            jagged.vjp(lambda p, q: p * q)(g, a, a),
            jagged.vjp(lambda p: p * a)(g, a),
            *jagged.vjp(lambda p, q: p * q + q, (0, 1))(g, a, a),
            *jagged.vjp(lambda pair: pair[0] * pair[1] + pair[1])(g, [a, a]),
        ]

    np.testing.assert_array_equal(gradients(ones, a), [a, a, a, a + 1, a, a + 1])


def test_a_pullback_has_a_pullback():
    def cubes(x):
        last = x[:, -2:]
        return jagged.reduce(last * last * last)

    x, weights = jagged.from_list([[1.0, 2.0, 3.0], [], [4.0]]), np.array([1.0, 10.0, 100.0])
    slopes = jagged.vjp(cubes)
    by_weights, by_x = jagged.vjp(slopes, (0, 1))(x * 0 + 1, weights, x)
    assert slopes(weights, x).to_list() == [[0, 12, 27], [], [4800]]
    assert (by_weights.tolist(), by_x.to_list()) == ([39, 0, 48], [[0, 12, 18], [], [2400]])


def test_a_nan_that_is_the_maximum_gets_the_gradient():
    x = jagged.from_list([[1.0, np.nan], [2.0]])
    assert jagged.vjp(lambda x: jagged.reduce(x, "max"))(np.ones(2), x).to_list() == [[0, 1], [1]]
    assert jagged.vjp(lambda x: np.maximum(x, 3))(x * 0 + 1, x).values[2] == 0


@pytest.mark.parametrize("kind", ["max", "min"])
@pytest.mark.parametrize("axes", [(1, 2), (1, 3), (2, 3), (1, 2, 3)])
@pytest.mark.parametrize(("dtype", "initial"), [("f8", None), ("f2", None), ("f4", 0.5)])
def test_ties_over_several_axes_share_alike(kind, axes, dtype, initial):
    values = np.random.default_rng(0).integers(0, 2, (9, 2, 3)).astype(dtype)
    x = jagged.from_lengths(values, [4, 5])

    def function(x):
        return jagged.reduce(x, kind, axis=axes, initial=initial)

    found = jagged.vjp(function)(function(x) * 0 + 1, x)
    own = tuple(axis - 1 for axis in axes)
    for row, gradient in zip(x, found, strict=True):
        more = {} if initial is None else {"initial": initial}
        takes = row == getattr(np, kind)(row, own, keepdims=True, **more)
        shares = takes / np.maximum(takes.sum(own, keepdims=True), 1)
        np.testing.assert_allclose(gradient, shares, rtol=1e-3)


def test_the_angle_of_the_origin_is_flat():
    y, x = np.array([0.0, 0.0]), np.array([0.0, 2.0])
    gradients = jagged.vjp(np.arctan2, (0, 1))(np.ones(2), y, x)
    assert [own.tolist() for own in gradients] == [[0, 0.5], [0, 0]]


def test_powers_of_zero_are_flat():
    zeros, ones = np.zeros(1), np.ones(1)
    slopes = jagged.vjp(np.power, (0, 1))
    np.testing.assert_array_equal(slopes(ones, zeros, zeros), [[0], [0]])
    np.testing.assert_array_equal(jagged.vjp(slopes, 1)((ones, None), ones, zeros, zeros), [0])


def recent(ops, x, width):
    rows = x[np.array([2, 0, 2])][:, -3:]
    return [ops.to_dense(np.tanh(rows) * rows, width, keep="last")]


def earliest(ops, x, width):
    return [ops.to_dense(x[x > 1][:, 1:], width, pad_side="left")]


@pytest.mark.parametrize(("function", "inner"), [(recent, ()), (recent, (2,)), (earliest, ())])
def test_selected_rows_in_a_rectangle(rng, function, inner):
    x = Jagged(rng.uniform(0.5, 2, (12, *inner)), (np.array([1, 6, 6, 8, 11]),))
    pullback = jagged.vjp(functools.partial(function, jagged))
    for width in 0, 2, 7:
        check_pullback(
            rng,
            lambda upstream, width=width: pullback(upstream, tensor(x), width),
            functools.partial(function, nested, width=width),
            x,
        )


def test_a_fill_beside_selected_rows_counts_once():
    x, scale = jagged.from_list([[10.0], [5.0]]), np.array(2.0)
    pullback = jagged.vjp(lambda s, x, rows: jagged.to_dense(x[rows] * s, 3, fill=s))
    assert pullback(np.ones((1, 3)), scale, x, np.array([0])) == 12


def test_a_captured_argument_gets_its_gradient_under_jit():
    ones, rows = np.ones(3), jagged.from_list([[1.0, 2.0], [3.0]])
    pullback = jagged.vjp(lambda p: p["a"] * p["b"] * p["c"].values)
    found = jagged.jit(lambda a: pullback(ones, {"a": a, "b": ones, "c": rows}))(ones * 2)
    assert found["b"].tolist() == [2, 4, 6]
    assert found["c"].to_list() == [[2, 2], [2]]
