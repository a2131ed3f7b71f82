"""Code that is written with NumPy's habits gives the right result, or a clear error."""

import collections

import jagged
import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest

both_ways = pytest.mark.parametrize("wrap", [lambda f: f, jagged.jit], ids=["eager", "jit"])
BIG, ODD = 2**63 + 5, 2**62 + 1


@both_ways
@pytest.mark.parametrize(
    ("inner", "shape", "spellings"),
    [
        ((2,), (2,), r"v\[None\] for channels, or v\[:, None\] for rows"),
        ((5,), (2,), r"v\[None\] for channels"),
        ((2, 2), (1,), r"v\[None, None\] for channels, or v\[:, None, None\] for rows"),
        ((2, 2), (2, 2), r"v\[None\] for channels, or v\[:, :, None\] for rows"),
    ],
)
def test_a_dense_operand_is_ambiguous_by_its_rank(wrap, inner, shape, spellings):
    x, v = jagged.from_lengths(np.zeros((3, *inner)), [1, 2]), np.ones(shape)
    for function in [np.add, lambda x, v: v < x, lambda x, v: jagged.where(x > 0, v, 0)]:
        with pytest.raises(ValueError, match=spellings):
            wrap(lambda x, v, function=function: function(x, v))(x, v)


@both_ways
@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        ([1, 1], "axis 1 add up to 2, but there are 3"),
        (np.zeros(0, int), "add up to 0, but there are 3"),
        ([[1], [2, 1]], "axis 1 add up to 1, but there are 2"),
        ([[2], [1, 1]], "axis 2 add up to 2, but there are 3"),
        ([[2], [4, -1]], "row 1 of axis 2 has the negative length -1"),
    ],
)
def test_lengths_add_up_to_the_values(wrap, lengths, message):
    with pytest.raises(ValueError, match=message):
        wrap(lambda values: jagged.from_lengths(values, lengths).values)(np.arange(3))


@both_ways
def test_a_nested_list_is_a_jagged_index(wrap):
    x, pick = jagged.from_list([[10, 11, 12], [20, 21]]), wrap(lambda x, index: x[index])
    assert pick(x, [[1], [0]]).to_list() == [[11], [20]]
    assert pick(x, [[1, 0], [0]]).to_list() == [[11, 10], [20]]
    assert pick(x, [[], []]).to_list() == [[], []]
    assert pick(x[:, :2], [[True, False], [False, True]]).to_list() == [[10], [21]]
    keyed = jagged.KeyedJaggedTensor(["a", "b"], x.values, x.lengths)
    assert pick(keyed, [[1], [0]]).values.tolist() == [11, 20]
    assert pick(x, np.array([[1], [0]])).to_list() == [[[20, 21]], [[10, 11, 12]]]


def test_nested_lists_mean_the_same_whatever_their_lengths():
    table = jagged.StatelessTable(1)
    assert jagged.remap([[1], [2]], table).to_list() == [[0], [0]]
    assert jagged.from_list([np.ones((1, 2)), []]).values.shape == (1, 2)
    with pytest.raises(IndexError, match="no index"):
        jagged.getitem(np.ones((2, 2)), [[0], [0, 1]])


NO_IDS = {
    "lists": lambda: jagged.from_list([[], []]),
    "NumPy": lambda: jagged.from_lengths(np.array([], "float32"), [0, 0]),
    "objects": lambda: jagged.from_lengths(np.array([], object), [0, 0]),
    "Arrow's nulls": lambda: jagged.from_lengths(pa.array([]), [0, 0]),
    "Arrow": lambda: jagged.from_arrow(pa.array([[], []])),
}


@both_ways
@pytest.mark.parametrize("make", NO_IDS.values(), ids=NO_IDS)
def test_a_batch_with_no_ids_goes_wherever_ids_go(wrap, make):
    weights, table, some = np.ones((3, 2)), jagged.HashedTable(8), jagged.from_list([[ODD], []])

    def use(ids, some, weights, table):
        keyed = jagged.KeyedJaggedTensor(["a", "b"], ids.values, ids.lengths)
        other = jagged.KeyedJaggedTensor(["c"], some.values, ids[:1].lengths + 1)
        return [
            jagged.reduce(jagged.embed(weights, ids[:, -2:] % 3)),
            jagged.reduce(jagged.embed(weights, jagged.remap(keyed, table))),
            jagged.embed_grad(jagged.embed(weights, ids), 1, ids),
            jagged.remap(ids >> 2, table).lengths,
            some[ids].lengths,
            jagged.concat([ids, some]).values,
            jagged.concat([keyed, other]).values,
        ]

    results = [result.tolist() for result in wrap(use)(make(), some, weights, table)]
    zeros = [[0, 0], [0, 0]]
    assert results == [zeros, [zeros], [[0, 0]], [0, 0], [0, 0], [ODD], [ODD]]
    for own in (table, jagged.SortedTable(4)):
        assert own.update_and_remap(make())[0].to_list() == [[], []]
        assert own.update(np.array([])).size == 0


@both_ways
def test_floats_are_no_ids_after_a_batch_with_none(wrap):
    embed = wrap(lambda ids: jagged.embed(np.ones(3), ids[:, :1]))
    embed(jagged.from_list([[]]))
    with pytest.raises(TypeError, match="ids must be integers"):
        embed(jagged.from_list([[1.5]]))


@pytest.mark.parametrize("make", [list, np.array, lambda row: [*map(np.array, row)]])
@pytest.mark.parametrize("dtype", [None, "uint64"])
def test_ids_keep_all_their_bits(make, dtype):
    rows = [[BIG], [ODD, 1]]
    assert jagged.from_list(map(make, rows), dtype).to_list() == rows
    assert jagged.from_lengths([BIG, ODD, 1], [1, 2]).to_list() == rows
    for ids in (range(2**63 - 1, 2**63 + 1), collections.deque([BIG, 1])):
        assert jagged.from_lengths(ids, [2]).to_list() == [list(ids)]
    pairs = jagged.from_lengths(np.zeros((0, 2), "uint64"), [0])
    assert jagged.to_dense(pairs, 1, fill=[BIG, 1]).tolist() == [[[BIG, 1]]]


@pytest.mark.parametrize(
    ("rows", "dtype", "message"),
    [
        ([[1.7]], "int64", "1.7 does not fit int64"),
        ([np.array([1.7])], "int64", "1.7 does not fit int64"),
        ([[1, None]], "int64", "None does not fit int64"),
        ([[True, None]], "bool", "None does not fit bool"),
        ([[2]], "bool", "2 does not fit bool"),
        ([[np.nan]], "int8", "nan does not fit int8"),
        ([[np.int64(-1)]], "uint64", "-1 does not fit uint64"),
        ([["1"]], "int64", "cannot become int64"),
        ([[1j]], "float32", "cannot become float32"),
        ([[1e300]], "float32", "does not fit float32"),
        ([[70000]], "float16", "70000 does not fit float16"),
        ([[1000.0]], ml_dtypes.float8_e4m3fn, "does not fit float8_e4m3fn"),
        ([[ODD, 0.5]], None, f"{ODD} stands beside floats"),
        ([np.array([ODD]), np.array([0.5])], None, f"{ODD} stands beside floats"),
        ([[BIG], [-1]], None, "no integer dtype"),
    ],
)
def test_a_constructor_loses_nothing(rows, dtype, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jagged.from_list(rows, dtype)


@pytest.mark.parametrize(("number", "dtype"), [(2.5, "int64"), (300, "int8"), (1e300, "float32")])
def test_a_jitted_constructor_loses_nothing(number, dtype):
    construct = jagged.jit(lambda number: jagged.from_list([[number]], dtype))
    assert construct(2).to_list() == [[2]]
    with pytest.raises(ValueError, match=f"does not fit {dtype}"):
        construct(number)


@both_ways
def test_a_masked_fill_is_refused(wrap):
    with pytest.raises(TypeError, match="mask"):
        wrap(lambda x: jagged.to_dense(x, fill=np.ma.masked))(jagged.from_list([[1.0], []]))


def test_floats_are_rounded_and_infinities_stay():
    assert jagged.from_list([[0.1, np.inf]], "float16").values.tolist() == [np.float16(0.1), np.inf]
    assert jagged.from_list([[2.0, BIG]], "uint64").to_list() == [[2, BIG]]


@both_ways
@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("float16", -1e9), ("float32", 1e300), (ml_dtypes.bfloat16, 1e39), ("complex64", 1e39j)],
)
def test_a_finite_fill_does_not_become_infinite(wrap, dtype, fill):
    x = jagged.from_lengths(np.ones(1, dtype), [1, 0])
    with pytest.raises(ValueError, match="does not fit"):
        wrap(lambda x, fill: jagged.to_dense(x, fill=fill))(x, fill)
    assert np.isinf(jagged.to_dense(x, fill=-np.inf)[1, 0])
    assert np.isinf((x * fill).values[0])


@pytest.mark.parametrize("dtype", ["int64", "uint8"])
@pytest.mark.parametrize("order", "CF")
def test_a_mask_holds_only_zeros_and_ones(dtype, order):
    mask = np.ones((3, 70), dtype, order)
    mask[2, 66] = 2
    with pytest.raises(ValueError, match="row 2 has 2 in column 66"):
        jagged.from_dense(np.ones((3, 70)), mask=mask)
    with pytest.raises(ValueError, match="row 2 has 2 in column 66"):
        jagged.to_dense(jagged.from_dense(np.ones((3, 70))), mask=mask)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: jagged.to_dense(x, (x.max_length + n) // 4 * 4),
        lambda x, n: jagged.to_dense(x, -(-x.max_length // n) + np.int64(7) % x.max_length),
        lambda x, n: jagged.to_dense(x, 4, fill=x.max_length % -n),
        lambda x, n: (x * x.max_length).values,
        lambda x, n: (x * (1 / x.max_length) + n / x.max_length * 0.5).values,
        lambda x, n: (x.astype("int8") + x.max_length > x.max_length * 100).values,
        lambda x, n: ((x > 1) ** (n - 1)).values,
        lambda x, n: x.max_length / (n % 2 + 1),
        lambda x, n: jagged.to_dense(
            x, abs(1 - x.max_length**2) + abs(-n) + 2**n - abs(+x.max_length)
        ),
        lambda x, n: (x / (x.max_length + 1) ** 0.5 * (x.max_length - 1) ** -n).values,
        lambda x, n: jagged.to_dense(x, sum(divmod(x.max_length, 2) + divmod(7, n))),
    ],
)
def test_a_computed_size_is_a_python_integer(function):
    x = jagged.from_list([[1, 2, 3], [4]], "float32")
    eager, jitted = function(x, 3), jagged.jit(function)(x, 3)
    assert type(eager) is type(jitted)
    np.testing.assert_array_equal(jitted, eager, strict=True)


@both_ways
def test_a_computed_size_raises_as_a_python_integer(wrap):
    x = jagged.from_list([[], []], "int8")
    with pytest.raises(ZeroDivisionError):
        wrap(lambda x: 7 // x.max_length)(x)
    with pytest.raises(ValueError, match="300 does not fit int8"):
        wrap(lambda x: x + (x.max_length + 300))(x)
    with pytest.raises(ValueError, match="300 does not fit int8"):
        wrap(lambda x: jagged.to_dense(x, 1, fill=x.max_length + 300))(x)
