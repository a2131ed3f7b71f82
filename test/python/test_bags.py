"""`embed_bags`, quantized rows, and keys in their hundreds."""

import bag_models
import jagged
import numpy as np
import pytest
from bag_models import OPTIONS, draw_keyed

SHAPES = {"a": (9, 4), "b": (12, 6), "c": (10, 4), "d": (9, 4), "e": (9, 6)}


def draw_weights(rng, shapes=SHAPES):
    return {name: rng.normal(size=shape).astype("f4") for name, shape in shapes.items()}


@pytest.mark.parametrize("batch", [{}, {"is_weighted": True, "is_variable": True}])
def test_tables_differ_in_width_pooling_padding_and_keys(rng, batch):
    weights, ids = draw_weights(rng), draw_keyed(rng, list("xedzba"), 9, **batch)
    # Padding adds nothing, whatever its row holds.
    weights["b"][3] = np.nan
    pooled = jagged.embed_bags(weights, ids, **OPTIONS)
    np.testing.assert_allclose(pooled, bag_models.bags(weights, ids, **OPTIONS), atol=1e-5)


def test_bags_have_gradients_under_jit(rng):
    weights = {name: rng.normal(size=SHAPES[name]) for name in "abc"}
    ids, upstream = draw_keyed(rng, list("abc"), 9), rng.normal(size=(5, 14))
    found = jagged.vjp(lambda own, ids: jagged.embed_bags(own, ids))(upstream, weights, ids)
    moved = {name: rng.normal(size=own.shape) for name, own in weights.items()}
    slope = sum((found[name] * moved[name]).sum() for name in weights)
    assert slope == pytest.approx((bag_models.bags(moved, ids) * upstream).sum())


def test_bad_bags_are_refused(rng):
    weights, ids = draw_weights(rng, {"a": (2, 4)}), draw_keyed(rng, ["a"], 9)
    with pytest.raises(IndexError, match="2 rows"):
        jagged.embed_bags(weights, ids)
    with pytest.raises(KeyError, match="no key 'y'"):
        jagged.embed_bags(weights, ids, features={"a": ["y"]})
    with pytest.raises(ValueError, match="pooling names 'y'"):
        jagged.embed_bags(weights, ids, pooling={"y": "sum"})
    with pytest.raises(ValueError, match="pooling must be"):
        jagged.embed_bags(weights, ids, pooling="median")
    with pytest.raises(TypeError, match="list of strings"):
        jagged.embed_bags(weights, ids, features={"a": "a"})


@pytest.mark.parametrize(("bits", "width"), [(8, 5), (8, 64), (4, 6), (4, 64)])
def test_quantized_rows_have_their_layout_and_are_read_back(rng, bits, width):
    weights = (rng.normal(size=(50, width)) * 10.0 ** rng.integers(-6, 4, (50, 1))).astype("f4")
    weights[0], weights[1] = 0, 0.1
    rows = jagged.quantize_rows(weights, bits)
    assert rows.shape == weights.shape
    assert np.array_equal(rows.data, bag_models.quantize(weights, bits))
    expected, ids = bag_models.dequantize(rows.data, bits), jagged.from_list([[3, 0, 49], [], [1]])
    assert np.array_equal(jagged.embed(rows, ids).values, expected[ids.values])
    pooled = jagged.jit(lambda rows, ids: jagged.reduce(jagged.embed(rows, ids)))(rows, ids)
    np.testing.assert_allclose(pooled[0], expected[[3, 0, 49]].sum(0), rtol=1e-5, atol=1e-6)


def test_bags_mix_quantized_and_plain_tables(rng):
    weights, ids = draw_weights(rng), draw_keyed(rng, list("abcde"), 9)
    bits = {"a": 8, "b": 4, "d": 8}
    stored = {name: jagged.quantize_rows(weights[name], own) for name, own in bits.items()}
    read = {name: bag_models.dequantize(stored[name].data, own) for name, own in bits.items()}
    expected = bag_models.bags(weights | read, ids)
    np.testing.assert_allclose(jagged.embed_bags(weights | stored, ids), expected, atol=1e-5)


def test_bad_quantized_rows_are_refused():
    with pytest.raises(ValueError, match="even width"):
        jagged.quantize_rows(np.ones((2, 3)), 4)
    with pytest.raises(ValueError, match="bits must be"):
        jagged.quantize_rows(np.ones((2, 4)), 2)
    with pytest.raises(TypeError, match="matrix of uint8"):
        jagged.embed(jagged.QuantizedRows(np.ones((2, 12))), [0])
    with pytest.raises(ValueError, match="at least as many bytes"):
        jagged.embed(jagged.QuantizedRows(np.ones((2, 7), "u1")), [0])
    with pytest.raises(IndexError, match="2 rows"):
        jagged.embed(jagged.quantize_rows(np.ones((2, 4))), [2])


@pytest.mark.parametrize("is_variable", [False, True])
def test_more_keys_than_a_kernel_has_parameters(rng, is_variable):
    keys = [str(number) for number in range(60 if is_variable else 900)]
    ids = draw_keyed(rng, keys, 9, samples=2, is_variable=is_variable)
    kinds = [
        lambda n: jagged.SortedTable.from_arrays([1, 4], [n % 7, 7], 8),
        lambda n: jagged.HashedTable(5 + n % 4, max_probe=1 + n % 3),
        lambda n: jagged.StatelessTable(3 + n % 5, first_slot=n % 2),
    ]
    tables = {key: kinds[n % 3](n) for n, key in enumerate(keys) if n % 10}
    weights = draw_weights(rng, {key: (9 + n, 2) for n, key in enumerate(keys)})

    @jagged.jit
    def pool(weights, ids, tables):
        slots = jagged.remap(ids, tables).permute(keys[::-1])
        return jagged.reduce(jagged.embed(weights, slots))

    pooled, slots, expanded = pool(weights, ids, tables), jagged.remap(ids, tables), ids.expand()
    for number in rng.choice(len(keys), 9):
        key = keys[number]
        own = jagged.remap(expanded[key], tables[key]) if key in tables else expanded[key]
        assert slots.expand()[key].to_list() == own.to_list()
        expected = [weights[key][row].sum(0) for row in own.to_list()]
        np.testing.assert_allclose(pooled[:, -1 - number], expected, atol=1e-5)


def test_among_many_tables_an_id_is_held_against_its_own(rng):
    keys = [str(number) for number in range(40)]
    weights = draw_weights(rng, {key: (50 - n, 2) for n, key in enumerate(keys)})
    ids = jagged.KeyedJaggedTensor(keys, np.full(40, 11), np.ones(40, int))
    with pytest.raises(IndexError, match="11 rows"):
        jagged.embed_bags(weights, ids)
