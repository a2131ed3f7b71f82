"""Products of matrices, against NumPy in float64."""

import re

import jagged
import ml_dtypes
import numpy as np
import pytest
from rows import assert_close, assert_rows, assert_slopes, draw

# Around the blocks in registers, and the tiles of both targets.
LENGTHS = [0, 1, 2, 5, 6, 7, 0, 17, 64, 65, 200]
FLOATS = [("float32", 1e-4), ("float64", 1e-12), ("float16", 2e-3), (ml_dtypes.bfloat16, 1e-2)]


def wide(array):
    return np.asarray(array, np.float64)


@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (5, 17), (140, 33), (16, 150), (0, 3)])
def test_one_matrix_for_all_items(rng, depth, columns):
    x, rows = draw(rng, LENGTHS, inner=(depth,))
    w, bias = (rng.normal(size=shape).astype("float32") for shape in [(depth, columns), columns])
    assert_rows(x @ w, [wide(row) @ w for row in rows], 1e-4)
    assert_rows(jagged.linear(x, w.T.copy(), bias), [wide(row) @ w + bias for row in rows], 1e-4)


@pytest.mark.parametrize(("dtype", "tolerance"), FLOATS)
def test_each_form_in_each_float(rng, dtype, tolerance):
    x, rows = draw(rng, LENGTHS, dtype, (19,))
    y, others = draw(rng, LENGTHS, dtype, (35,), spare=(1, 0))
    w = rng.normal(size=(len(LENGTHS), 19, 35)).astype(dtype)
    assert (x @ w).dtype == dtype
    assert_rows(x @ w, [wide(row) @ wide(own) for row, own in zip(rows, w, strict=True)], tolerance)
    found = jagged.linear(x, w[0].T, w[1, 0])
    assert_rows(found, [wide(row) @ wide(w[0]) + wide(w[1, 0]) for row in rows], tolerance)
    expected = [wide(row).T @ wide(other) for row, other in zip(rows, others, strict=True)]
    assert_close(jagged.outer_sum(x, y), expected, tolerance)


def test_narrow_factors_of_several_aligned_tiles(rng):
    x, rows = draw(rng, [140, 0, 3], "float16", (72,))
    w = rng.normal(size=(3, 72, 136)).astype("float16")
    assert_rows(x @ w, [wide(row) @ wide(own) for row, own in zip(rows, w, strict=True)], 2e-3)


def test_long_rows_are_summed_in_pieces(rng):
    lengths = [3, 0, 2045, 7000, 1, 2048, 2]
    x, rows = draw(rng, lengths, inner=(3,))
    x.values[:] = x.values.round()
    assert_close(jagged.outer_sum(x, x), [wide(row).T @ row for row in rows])
    gradient = jagged.vjp(lambda w: x @ w)(x, np.eye(3, dtype="float32"))
    assert_close(gradient, sum(wide(row).T @ row for row in rows))


def test_no_rows_over_many_values():
    x = jagged.from_offsets(np.ones((600, 3), np.float32), [300])
    assert jagged.outer_sum(x, x).shape == (0, 3, 3)


def test_other_axes_and_no_items(rng):
    x, rows = draw(rng, [2, 0, 3], "float64", (4, 5))
    w = rng.normal(size=(5, 2))
    assert_rows(x @ w, [row @ w for row in rows], 1e-12)
    assert_rows(x[:, :, ::2, 1:] @ w[1:, 0], [row[:, ::2, 1:] @ w[1:, 0] for row in rows], 1e-12)
    assert_rows(jagged.flatten(jagged.regroup(x, [1, 2])[1:] @ w), [r @ w for r in rows[1:]], 1e-12)
    for dense in x.values, x.values[0], x.values[0, 0]:
        assert_close(jagged.linear(dense, w.T, w[0]), dense @ w + w[0], 1e-12)
    many = rng.normal(size=(len(x.values), 5, 3))
    assert_close(jagged.matmul(x.values, many), x.values @ many, 1e-12)
    even = jagged.from_lengths(x.values[:6, 0], [2] * 3).assume(length=2)
    assert_rows(even @ many[:3], even.values.reshape(3, 2, 5) @ many[:3], 1e-12)
    for lengths in [], [0, 0]:
        none = jagged.from_lengths(np.zeros((0, 5)), lengths)
        assert (none @ w).values.shape == (0, 2)
        assert_close(jagged.outer_sum(none, none), np.zeros((len(lengths), 5, 5)))


def test_a_nan_stays_in_its_line():
    x = jagged.from_list([[1.0, np.nan], [], [np.inf, 2.0]], "float16")[..., None]
    assert_rows(x @ np.ones(1, "float16"), [[1, np.nan], [], [np.inf, 2]])
    assert_close(jagged.outer_sum(x, x)[:, 0, 0], [np.nan, 0, np.inf])


def layer(x, weight, bias):
    return jagged.gelu(jagged.linear(x, weight, bias)) * 2


def test_a_bias_and_an_activation_join_the_product(rng):
    x, _ = draw(rng, LENGTHS, inner=(8,))
    weight = rng.normal(size=(20, 8)).astype("float32")
    arguments = x, weight, weight[:, 0].copy()
    assert_close(jagged.jit(layer)(*arguments).values, layer(*arguments).values, 1e-6)
    explanation = jagged.jit(layer).explain(*arguments)
    assert "fused into the product" in explanation
    assert "map is stored" not in explanation


GRADIENTS = {
    "layer": (layer, [(6, 4), (6,)]),
    "shared": (jagged.matmul, [(4, 3)]),
    "by row": (jagged.matmul, [(3, 4, 3)]),
    "outer": (lambda x: jagged.outer_sum(x, np.tanh(x[:, :, :2])), []),
    "second order": (lambda x, w: jagged.vjp(lambda x: np.tanh(x @ w))(x, x), [(4, 4)]),
}


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients_agree_with_differences(rng, name):
    function, shapes = GRADIENTS[name]
    x, _ = draw(rng, [3, 0, 18], "float64", (4,))
    assert_slopes(rng, function, [x / 3, *(rng.normal(size=shape) for shape in shapes)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x @ np.ones((3, 2)), r"x2xf64.+3x2xf64"),
        (lambda x: jagged.matmul(x.values, np.ones((3, 2))), r"shapes \(3, 2\) and \(3, 2\)"),
        (lambda x: x @ np.ones((3, 2, 2)), "2 rows, but another has 3"),
        (lambda x: x[..., 0] @ np.ones((2, 2)), "needs an inner axis"),
        (lambda x: x @ x, "must be dense"),
        (lambda x: x.astype(int) @ np.ones((2, 2), int), "takes floats"),
        (lambda x: jagged.linear(x, np.ones((3, 2)), np.ones(2)), "a bias that fits"),
        (lambda x: jagged.outer_sum(x, x[::-1]), "row 0 of axis 1 has length 1 in one .+ but 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(jagged.from_lengths(np.ones((3, 2)), [1, 2]))


@pytest.mark.parametrize(
    ("formula", "sizes"),
    [
        ("mk,kn->mn", "static"),
        ("mk,kn->mn", "dynamic"),
        ("km,nk->nm", "static"),
        ("km,nk->mn", "dynamic"),
        ("bmk,bnk->bmn", "dynamic"),
        ("bmkj,jkn->mbn", "dynamic"),
        ("mk,k->m", "static"),
        ("bk,bnk->nb", "dynamic"),
    ],
)
def test_a_contraction_in_linalg(rng, formula, sizes):
    lengths, operands = {"b": 3, "m": 20, "k": 17, "n": 18, "j": 2}, re.split(",|->", formula)
    arrays = [rng.integers(-4, 5, [*map(lengths.get, own)]).astype("float32") for own in operands]
    types = [
        "tensor<" + "".join(f"{n if sizes == 'static' else '?'}x" for n in own.shape) + "f32>"
        for own in arrays
    ]
    loops = ", ".join(dict.fromkeys("".join(operands)))
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(own)})>" for own in operands)
    function = jagged.compile(f"""
        func.func @main(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}) -> {types[2]} {{
          %d = linalg.contract indexing_maps = [{maps}]
              ins(%a, %b : {types[0]}, {types[1]}) outs(%c : {types[2]}) -> {types[2]}
          return %d : {types[2]}
        }}""")
    assert_close(function(*arrays), np.einsum(formula, *arrays[:2]) + arrays[2])
    assert "tiled form" in function.explain(*arrays)
