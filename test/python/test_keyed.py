import re

import jagged
import numpy as np
import pytest
from jagged import KeyedJaggedTensor
from reference import UNUSED
from samples import IS_ON_GPU
from table_models import HashedModel, murmur


def fixed():
    return KeyedJaggedTensor(["a", "b"], np.arange(1, 9), np.array([2, 0, 1, 1, 1, 3]))


def variable():
    values, inverse = np.array([10, 11, 12, 20, 21, 22]), np.array([[0, 1, 0, 0], [2, 0, 1, 2]])
    lengths, weights = np.array([2, 1, 1, 0, 2]), (values / 8).astype(np.float32)
    return KeyedJaggedTensor(["a", "b"], values, lengths, weights, [[1, 1], [0, 3]], inverse)


def fields(k):
    arrays = k.values, k.lengths, k.weights, k.inverse_indices
    lists = [None if array is None else array.tolist() for array in arrays]
    return k.keys, *lists, k.stride_per_key_per_rank, k.stride


def rows_of(k):
    return {key: rows.to_list() for key, rows in k.to_dict().items()}


def test_a_fixed_batch():
    k = fixed()
    assert (k.stride, k.stride_per_key, k.offsets.tolist()) == (3, [3, 3], [0, 2, 2, 3, 4, 5, 8])
    assert rows_of(k) == {"a": [[1, 2], [], [3]], "b": [[4], [5], [6, 7, 8]]}
    assert k["b"].offsets.tolist() == [0, 1, 2, 5]
    assert np.shares_memory(k["b"].values, k.values)
    values, lengths = [4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8], [1, 1, 3, 2, 0, 1, 1, 1, 3]
    assert fields(k.permute([1, 0, 1])) == (list("bab"), values, lengths, None, None, None, 3)


def test_a_permutation_keeps_all_metadata():
    values, inverse = [20, 21, 22, 10, 11, 12], [[2, 0, 1, 2], [0, 1, 0, 0]]
    weights = [value / 8 for value in values]
    expected = ["b", "a"], values, [1, 0, 2, 2, 1], weights, inverse, [[0, 3], [1, 1]], 4
    assert fields(variable().permute(["b", "a"])) == expected


def test_split_gives_views_and_concat_undoes_it():
    k = variable()
    first, none, second = k.split([1, 0, 1])
    weights = [2.5, 2.625, 2.75]
    assert fields(second) == (["b"], [20, 21, 22], [1, 0, 2], weights, [[2, 0, 1, 2]], [[0, 3]], 4)
    assert fields(none) == ([], [], [], [], [], [], 0)
    assert np.shares_memory(second.values, k.values)
    assert fields(jagged.concat([first, none, second])) == fields(k)


def test_expansion_and_selection():
    expanded = variable().expand()
    a, b = [[10, 11], [12], [10, 11], [10, 11]], [[21, 22], [20], [], [21, 22]]
    assert rows_of(expanded) == {"a": a, "b": b}
    assert fields(expanded)[3:] == ((expanded.values / 8).tolist(), None, None, 4)
    for k in (expanded[[3, -3]], variable()[[3, -3]].expand()):
        assert rows_of(k) == {"a": [a[3], a[1]], "b": [b[3], b[1]]}
        assert (k.stride, k.weights.tolist()) == (2, (k.values / 8).tolist())
    with pytest.raises(IndexError, match="sample 4 is out of range for key 0 with 4 rows"):
        expanded[[4]]


def test_remap_changes_only_the_values():
    k, table = variable(), jagged.SortedTable.from_arrays([11, 21], [1, 2], miss_slot=0)
    slots = jagged.remap(k, {"b": table})
    assert fields(slots) == (k.keys, [10, 11, 12, 0, 2, 0], *fields(k)[2:])
    for name in ("offsets", "weights", "inverse_indices"):
        assert np.shares_memory(getattr(slots, name), getattr(k, name))
    assert jagged.remap(k, table).values.tolist() == [0, 1, 0, 0, 2, 0]


def test_features_that_share_a_table_keep_their_rows():
    table = jagged.SortedTable.from_arrays([-8, 15, 2**40 + 3, UNUSED, UNUSED], [2, 0, 3, 1, 4], 4)
    k = KeyedJaggedTensor(["a", "b"], [15, -8, 15, 16, 15, -8], [1, 0, 3, 2])
    slots = jagged.remap(k, {"a": table, "b": table})
    assert rows_of(slots) == {"a": [[0], []], "b": [[2, 0, 4], [0, 2]]}


def test_tables_of_every_kind_in_one_call(rng):
    known = [np.unique(rng.integers(-50, 50, 30)) for _ in range(2)]
    tables = [jagged.SortedTable.from_arrays(ids, 100 + ids, -1 - n) for n, ids in enumerate(known)]
    rules = [lambda x, n=n: 100 + x if x in known[n] else -1 - n for n in range(2)]
    for size, settings in ((40, {"buckets": 2}), (30, {"max_probe": 2, "fallback": False})):
        table, model = jagged.HashedTable(size, **settings), HashedModel(size, **settings)
        table.update(known[0])
        model.update(known[0].tolist(), now=0)
        tables.append(table)
        rules.append({x: model.remap([x])[0] for x in range(-50, 50)}.get)
    tables.append(jagged.StatelessTable(7))
    rules += [{x: murmur(x) % 7 for x in range(-50, 50)}.get, lambda x: x]
    choices = dict(zip("abcdefgh", [1, 5, 3, 0, 4, 2, 1, 5], strict=True))
    by_key = {key: tables[choice] for key, choice in choices.items() if choice < 5}
    for most in (0, 1, 3, 30 if IS_ON_GPU else 900):
        strides = rng.integers(0, most + 1, (8, 1))
        lengths = rng.integers(0, 12, strides.sum())
        k = KeyedJaggedTensor(choices, rng.integers(-50, 50, lengths.sum()), lengths, None, strides)
        with jagged.profile() as profile:
            slots = jagged.remap(k, by_key)
        assert profile.launches <= 1
        assert profile.host_reads == 0
        assert rows_of(slots) == {
            key: [[rules[choices[key]](x) for x in row] for row in rows]
            for key, rows in rows_of(k).items()
        }


def test_misses_are_dropped_with_their_weights():
    k, table = variable(), jagged.HashedTable(8, fallback=False)
    stored, _ = table.update_and_remap(k[:, -1:])
    slots = jagged.remap(k, table)
    hits = slots[slots.rows >= 0]
    assert fields(hits) == fields(stored)
    assert fields(hits)[2:4] == ([1, 1, 1, 0, 1], [11 / 8, 12 / 8, 20 / 8, 22 / 8])


@pytest.mark.parametrize(("make", "kind"), [(fixed, "mean"), (variable, "sum")])
def test_pooling_gives_a_row_for_each_sample(rng, make, kind):
    k = make()
    weights = {
        key: rng.integers(0, 9, (n, 3)).astype("f4") * 6 for key, n in (("a", 13), ("b", 23))
    }
    pooled = jagged.jit(lambda k, w: jagged.reduce(jagged.embed(w, k), kind))(k, weights)
    expected = np.zeros((k.stride, 2, 3), np.float32)
    for number, (key, rows) in enumerate(rows_of(k.expand()).items()):
        for sample, row in enumerate(rows):
            for x in row:
                term = weights[key][x]
                expected[sample, number] += term / len(row) if kind == "mean" else term * x / 8
    np.testing.assert_array_equal(pooled, expected, strict=True)
    np.testing.assert_array_equal(jagged.reduce(jagged.embed(weights, k), kind), expected)
    with pytest.raises(IndexError, match="out of range"):
        jagged.embed({"a": weights["b"], "b": weights["a"][:5]}, k)


@pytest.mark.parametrize("ending", ["reduce", "to_dense"])
def test_a_pipeline_over_40_keys_is_one_kernel(rng, ending):
    keys = [f"key {number}" for number in range(40)]
    lengths = rng.integers(0, 6, (40, 9))
    k = KeyedJaggedTensor(keys, rng.integers(0, 30, lengths.sum()), lengths.ravel())
    slots = {key: rng.permutation(20) for key in keys}
    tables = {key: jagged.SortedTable.from_arrays(np.arange(20), slots[key], 20) for key in keys}
    weights = {key: rng.integers(0, 99, (21, 4)).astype(np.float32) for key in keys}
    samples = np.array([8, 0, 0, 3])

    @jagged.jit
    def features(k, samples, tables, weights):
        embedded = jagged.embed(weights, jagged.remap(k[samples][:, -3:], tables))
        return jagged.reduce(embedded) if ending == "reduce" else jagged.to_dense(embedded, 3)

    with jagged.profile() as profile:
        actual = features(k, samples, tables, weights)
    assert profile.launches <= 1
    assert profile.host_reads == 0
    dense = np.zeros((40, 4, 3, 4), np.float32)
    for number, (key, rows) in enumerate(rows_of(k).items()):
        for place, ids in enumerate(rows[sample][-3:] for sample in samples):
            dense[number, place, : len(ids)] = weights[key][
                [slots[key][x] if x < 20 else 20 for x in ids]
            ]
    expected = dense.sum(2).swapaxes(0, 1) if ending == "reduce" else dense.reshape(160, 3, 4)
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_a_jitted_function_builds_and_takes_apart_keyed_tensors():
    names = ['"quoted"\\', "é\n", '"quoted"\\']

    @jagged.jit
    def build(values, lengths, counts):
        k = KeyedJaggedTensor(names, values, lengths)
        uneven = KeyedJaggedTensor(names[:2], values, lengths, stride_per_key_per_rank=counts)
        return k[names[0]], k.stride, uneven.permute([1])

    last, stride, second = build(np.arange(4), np.array([1, 1, 2]), [[1], [2]])
    assert (last.to_list(), stride) == ([[2, 3]], 1)
    assert fields(second) == (["é\n"], [1, 2, 3], [1, 2], None, None, [[2]], 2)


def test_no_keys_and_no_rows():
    table = jagged.StatelessTable(7)
    for keys in ([], ["a", "b"]):
        k = KeyedJaggedTensor(keys, np.empty(0, np.int64), [])
        assert fields(jagged.remap(k, table).permute([])) == ([], [], [], None, None, None, 0)
        assert rows_of(k) == {key: [] for key in keys}


def build(**changes):
    arguments = {"keys": ["a", "b"], "values": np.arange(3), "lengths": np.array([1, 2])}
    return KeyedJaggedTensor(**{**arguments, **changes})


ERRORS = {
    "one string": (lambda: build(keys="ab"), TypeError, "list of strings"),
    "uneven": (lambda: build(lengths=[1, 1, 1]), ValueError, "3 lengths equally among 2 keys"),
    "few values": (lambda: build(lengths=[2, 2]), ValueError, "4, but there are 3 items"),
    "many values": (lambda: build(lengths=[1, 1]), ValueError, "2, but there are 3 items"),
    "few weights": (lambda: build(weights=np.ones(2)), ValueError, "3 values, but got 2"),
    "strides": (lambda: build(stride_per_key_per_rank=[[1], [2]]), ValueError, "add up to 3"),
    "ranks": (lambda: build(stride_per_key_per_rank=[[1], [0, 1]]), ValueError, "one length"),
    "inverse": (lambda: build(inverse_indices=[[0], [1]]), IndexError, "key 'b' .* index 1"),
    "inverse shape": (lambda: build(inverse_indices=[0, 0]), ValueError, r"shape \[2, batch\]"),
    "key": (lambda: build()["c"], KeyError, "no key 'c'"),
    "table's key": (lambda: jagged.remap(build(), {"c": None}), ValueError, "no key 'c'"),
    "order": (lambda: build().permute([2]), IndexError, "key 2 is out of range"),
    "split": (lambda: build().split([1]), ValueError, "2 keys into groups of"),
    "concat": (lambda: jagged.concat([build(), fixed()]), ValueError, "one stride"),
    "mixed": (lambda: jagged.concat([variable(), fixed()]), ValueError, "variable and fixed"),
    "samples": (
        lambda: build(stride_per_key_per_rank=[[2], [0]])[[0]],
        ValueError,
        "needs inverse_indices",
    ),
    "negative stride": (lambda: build(stride_per_key_per_rank=[[3], [-1]]), ValueError, "is -1"),
    "name": (lambda: build(inverse_indices=(["a"], [[0]])), ValueError, "no row for 'b'"),
    "mask": (lambda: build()[[True, False]], IndexError, "mask"),
    "weighted": (
        lambda: jagged.concat([build(), build(weights=np.ones(3))]),
        ValueError,
        "one dtype of weights to be joined, but they have None and float64",
    ),
    "batch": (
        lambda: jagged.concat([build(inverse_indices=[[0] * n] * 2) for n in (1, 2)]),
        ValueError,
        "one batch size to be joined, but they have 1 and 2",
    ),
    "rows of weights": (
        lambda: jagged.embed({"a": np.ones((3, 2)), "b": np.ones((3, 4), "f4")}, build()),
        ValueError,
        r"float64\[2\] and float32\[4\]",
    ),
    "inner axes": (
        lambda: jagged.remap(build(values=np.ones((3, 2), int)), jagged.StatelessTable(3)),
        ValueError,
        "must have 1 axis, but they have 2",
    ),
    "no weights": (lambda: jagged.embed({"a": np.ones(3)}, build()), ValueError, "key 'b'"),
}


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ERRORS)
def test_errors(name):
    call, kind, message = ERRORS[name]
    with pytest.raises(kind, match=message) as caught:
        call()
    assert not re.search("keyed_|!jagged", str(caught.value))


def test_pooling_a_variable_batch_of_many_keys():
    keys = [str(key) for key in range(6)]
    k = KeyedJaggedTensor(keys, np.arange(6.0), [1] * 6, None, [[1]] * 6, [[0]] * 6)
    assert jagged.reduce(k, "sum").tolist() == [[0, 1, 2, 3, 4, 5]]


def test_samples_by_a_slice_or_a_mask():
    k, mask = fixed(), np.array([True, False, True])
    assert rows_of(k[1:3]) == {"a": [[], [3]], "b": [[5], [6, 7, 8]]}
    assert rows_of(k[2:1]) == {"a": [], "b": []}
    assert rows_of(k[mask, -1:]) == {"a": [[2], [3]], "b": [[4], [8]]}
    assert variable()[::-2].inverse_indices.tolist() == [[0, 1], [2, 0]]


def test_inverse_indices_with_names_are_matched_by_name():
    arguments = ["a", "b"], [1, 2, 3], [1, 1, 1], None, [[1], [2]]
    rows = [[1, 0], [9, 9], [0, 0]]
    for inverse in (rows, np.array(rows)):
        k = KeyedJaggedTensor(*arguments, (["b", "unused", "a"], inverse))
        assert repr(k.inverse_indices) == repr(np.array([[0, 0], [1, 0]]))


def test_a_jitted_function_takes_inverse_indices_as_lists():
    stride = jagged.jit(lambda rows: KeyedJaggedTensor(["a"], [1], [1], None, [[1]], rows).stride)
    assert stride([[0, 0, 0]]) == 3
    with pytest.raises(IndexError, match="inverse index -1"):
        stride([[0, -1, 0]])


def test_pooling_no_keys():
    k = KeyedJaggedTensor(["a"], np.ones((2, 3), "f4"), [1, 1]).permute([])
    np.testing.assert_array_equal(jagged.reduce(k), np.empty((0, 0, 3), "f4"), strict=True)


@pytest.mark.parametrize("is_computed", [False, True])
def test_a_tensor_that_a_jitted_function_builds_is_checked_in_each_call(is_computed):
    @jagged.jit
    def lookup(values, lengths, weights, ranks, inverse):
        if is_computed:
            lengths, inverse = lengths + 0, inverse + 0
        return KeyedJaggedTensor(["a", "b"], values, lengths, weights, ranks, inverse)["b"]

    good = [np.arange(5), np.array([1, 1, 3]), np.ones(5), [[1], [2]], np.array([[0], [1]])]
    changes = [(2, np.ones(6)), (3, [[5], [5]]), (3, [[4], [-1]]), (4, np.array([[0], [-1]]))]
    for place, bad in [*changes, (4, np.array([[1], [0]])), (4, np.array([[0]]))]:
        arguments = [*good[:place], bad, *good[place + 1 :]]
        with pytest.raises((ValueError, IndexError)) as eager:
            KeyedJaggedTensor(["a", "b"], *arguments)
        with pytest.raises(eager.type, match=re.escape(str(eager.value))):
            lookup(*arguments)
        assert lookup(*good).to_list() == [[1], [2, 3, 4]]


def test_named_inverse_indices_and_strides_are_checked_in_each_call():
    @jagged.jit
    def inverse_of(ranks, rows):
        k = KeyedJaggedTensor(["a", "b"], [1, 2, 3], [1, 1, 1], None, ranks, (["b", "a"], rows))
        return k.inverse_indices

    assert inverse_of([[1], [2]], np.array([[1], [0]])).tolist() == [[0], [1]]
    with pytest.raises(IndexError, match="key 'a' has the inverse index 1"):
        inverse_of([[1], [2]], np.array([[0], [1]]))
    with pytest.raises(ValueError, match="2 names, but 3 rows"):
        inverse_of([[1], [2]], np.zeros((3, 1), np.int64))
    with pytest.raises(TypeError, match="a stride must be an integer"):
        inverse_of([[1.0], [2.0]], np.array([[1], [0]]))


@pytest.mark.parametrize("is_joined", [False, True])
def test_computed_weights_may_stand_beside_arguments(is_joined):
    @jagged.jit
    def pool(k, given, other):
        if not is_joined:
            return jagged.reduce(jagged.embed({"a": given, "b": other * 2}, k))
        a, b = k.split([1, 1])
        return jagged.reduce(jagged.concat([jagged.embed(given, a), jagged.embed(other * 2, b)]))

    k, weights = KeyedJaggedTensor(["a", "b"], [0, 1, 1], [1, 2]), np.array([[1, 2], [3, 4]])
    assert pool(k, weights, weights).tolist() == [[[1, 2], [12, 16]]]
    with pytest.raises(ValueError, match="sizes 2 and 1"):
        pool(k, weights, np.ones((2, 1), np.int64))


@pytest.mark.gpu_only
def test_the_checks_of_a_jitted_constructor_cost_the_gpu_nothing():
    def cost(function):
        with jagged.profile() as profile:
            jagged.jit(function)(np.arange(5), np.array([1, 1, 3]), np.array([[0], [1]]))
        return profile.launches, profile.host_reads

    assert cost(lambda v, n, i: KeyedJaggedTensor(["a", "b"], v, n, None, [[1], [2]], i).rows) == (
        cost(lambda v, n, _: jagged.from_lengths(v, n))
    )
