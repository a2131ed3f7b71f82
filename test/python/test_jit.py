import collections
import inspect

import jagged
import numpy as np
import pytest
import reference
from reference import assert_same_bits, assert_same_rows
from samples import PLACEMENTS, random_jagged, random_rows, random_table, tensor, with_lengths

ROWS = [[1, 2, 3], [], [4]]


def programs_made(counts):
    return counts.compilations + counts.cache_loads


def test_all_four_ops_are_one_program_for_any_sizes(rng):
    @jagged.jit
    def features(ids, rows, table, width, fill):
        dense = jagged.to_dense(jagged.remap(ids[rows], table), width, fill=fill, keep="last")
        return jagged.pad(dense, [(0, 1), (width + 1, 0)], fill=-fill)

    with jagged.profile() as counts:
        programs = 0
        for _ in range(40):
            x = random_jagged(rng, "int64")
            rows = random_rows(rng, len(x.nested_offsets[0]) - 1)
            arrays = random_table(rng, x.values, rng.integers(30))
            width, fill = int(rng.integers(8)), int(rng.integers(2**62))
            arguments = tensor(x), rows, jagged.SortedTable.from_arrays(*arrays), width, fill
            before = programs_made(counts)
            actual = features(*arguments)
            programs += programs_made(counts) - before

            slots = reference.getitem(x._replace(values=reference.remap(x.values, *arrays)), rows)
            dense = reference.to_dense(slots, width, fill=fill, keep="last")
            assert_same_bits(actual, reference.pad(dense, [(0, 1), (width + 1, 0)], fill=-fill))
    assert programs == 1


def test_eager_calls_do_not_recompile_for_new_numbers(rng):
    def run_all(rows, width, fill):
        x = tensor(with_lengths(rng, rng.integers(0, 9, rows), "int64"))
        dense = jagged.to_dense(x[random_rows(rng, rows)], width, fill=fill)
        jagged.from_dense(jagged.to_dense(x), x.lengths)
        jagged.pad(dense, [(1, width), (width, 2)], fill=fill)
        jagged.remap(x, jagged.SortedTable.from_arrays(np.arange(rows), np.arange(rows), fill))

    run_all(5, 3, 0)
    with jagged.profile() as counts:
        for rows, width, fill in [(0, 0, 1), (1, 1, -1), (300, 70, 2**40), (2, 2, -2)]:
            run_all(rows, width, fill)
    assert programs_made(counts) == 0


def test_new_widths_of_an_inner_axis_and_new_pads_do_not_recompile():
    x, dense = jagged.from_lengths(np.ones((3, 4), np.int32), [1, 2]), np.ones((2, 2), np.int32)
    jagged.to_dense(x, shape=[2, 2, 2])
    jagged.pad(dense, [(1, 1), (1, 1)])
    with jagged.profile() as counts:
        assert jagged.to_dense(x, shape=[3, 1, 7]).sum() == 8
        assert jagged.pad(dense, [(0, 5), (-1, 0)]).shape == (7, 1)
    assert programs_made(counts) == 0


def test_profile_stops_counting_when_its_block_ends():
    x = jagged.from_list(ROWS)
    with jagged.profile() as counts:
        jagged.to_dense(x, 100)
    allocated = counts.bytes_allocated
    jagged.to_dense(x, 100)
    assert counts.bytes_allocated == allocated >= 3 * 100 * 8


def test_static_arguments_trace_once_for_each_value():
    seen = []

    @jagged.jit(static_argnames=["fill"])
    def fill_with(x, fill):
        seen.append(fill)
        return jagged.to_dense(x, 1, fill=fill)

    x = jagged.from_list([[]], "float32")
    signs = [np.signbit(fill_with(x, fill)[0, 0]) for fill in (0.0, -0.0, 0.0)]
    assert signs == [False, True, False]
    assert fill_with(x, fill=2.0).tolist() == [[2.0]]
    assert len(seen) == 3
    assert [np.signbit(fill_with(x, zero)[0, 0]) for zero in np.float32([0, -0.0])] == [False, True]


def test_equal_keys_of_other_types_stay_apart():
    same, a = jagged.jit(lambda arrays: arrays), np.ones(1)
    assert [repr(*same({key: a})) for key in (True, 1)] == ["True", "1"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, v: x.with_values(v), "expected 3 values, but got 5"),
        (lambda x, v: jagged.reduce(x, weights=v), "expected 3 values, but got 5"),
        (lambda _, v: jagged.from_row_ids(v, [0, 1, 1], 2), "5 values, but 3 row ids"),
        (lambda _, v: jagged.from_row_ids(v * 2, [0, 1, 1], 2), "5 values, but 3 row ids"),
    ],
)
def test_a_surplus_of_values_is_refused(function, message):
    x = jagged.from_list([[1.0, 2.0], [3.0]])
    for call in (function, jagged.jit(function)):
        call(x, np.ones(3))
        with pytest.raises(ValueError, match=message):
            call(x, np.ones(5))


def test_minus_one_as_an_argument_is_the_natural_width():
    dense, x = jagged.jit(jagged.to_dense), jagged.from_list(ROWS)
    assert [dense(x, width).shape for width in (2, -1, 4)] == [(3, 2), (3, 3), (3, 4)]


def test_nested_arguments_and_results():
    Result = collections.namedtuple("Result", "dense rest")

    @jagged.jit
    def describe(batch, *, width):
        x = batch["ids"][0]
        return Result(jagged.to_dense(x, width), {"n": [x.lengths, x.max_length, width, None]})

    result = describe({"ids": [jagged.from_list(ROWS)]}, width=1)
    assert result.dense.tolist() == [[1], [0], [4]]
    lengths, *others = result.rest["n"]
    assert (lengths.tolist(), others) == ([3, 0, 1], [3, 1, None])


def test_jitted_functions_call_each_other():
    inner = jagged.jit(lambda x, width: jagged.to_dense(x, width))
    outer = jagged.jit(lambda x, y: inner(x, y.max_length))
    dense = outer(jagged.from_list(ROWS), jagged.from_list([[0, 0]]))
    assert dense.tolist() == [[1, 2], [0, 0], [4, 0]]


def test_captured_arrays_and_tables():
    table, rows = jagged.SortedTable.from_arrays([1, 4], [7, 8], 0), np.array([2, 0])
    lookup = jagged.jit(lambda x: jagged.remap(x[rows], table))
    assert lookup(jagged.from_list(ROWS)).to_list() == [[8], [7, 0, 0]]


def test_a_result_may_be_returned_twice():
    @jagged.jit
    def twice(x):
        dense = jagged.to_dense(x, 1)
        return dense, dense, x

    first, second, same = twice(jagged.from_list(ROWS))
    del first
    jagged.to_dense(same, 1, fill=9)
    assert (second.tolist(), same.to_list()) == ([[1], [0], [4]], ROWS)


@pytest.mark.parametrize("placement", [PLACEMENTS[0], PLACEMENTS[3]], ids=str)
@pytest.mark.parametrize("width", [-1, 2])
def test_round_trips_lose_only_what_is_cut(rng, placement, width):
    @jagged.jit
    def round_trips(x):
        y = jagged.from_dense(jagged.to_dense(x, width, **placement), x.lengths, **placement)
        return y, jagged.to_dense(y, width, fill=5, **placement)

    for _ in range(10):
        x = random_jagged(rng)
        dense = reference.to_dense(x, width, fill=5, **placement)
        y, again = round_trips(tensor(x))
        assert_same_rows(y, reference.from_dense(dense, reference.lengths(x), **placement))
        assert_same_bits(again, dense)


@pytest.mark.parametrize("fact", [{"length": 3}, {"uniform": True}], ids=str)
@pytest.mark.parametrize("placement", PLACEMENTS[1:3], ids=str)
def test_literal_widths_of_uniform_rows(rng, fact, placement):
    @jagged.jit
    def at_widths(x):
        known = x.assume(**fact)
        return [jagged.to_dense(known, width, fill=5, **placement) for width in range(5)]

    for rows in (0, 4):
        x = with_lengths(rng, [3] * rows)
        for width, dense in enumerate(at_widths(tensor(x))):
            assert_same_bits(dense, reference.to_dense(x, width, fill=5, **placement))


def test_literal_size_zero_of_uniform_rows():
    @jagged.jit
    def no_rows(x, rows):
        dense = jagged.to_dense(x[rows], shape=[0, 2, -1], pad_side="left")
        return jagged.pad(dense, [(1, 0), (0, 0), (1, -1)], fill=6)

    x = jagged.from_list([[[1, 2]]]).assume(length=1).assume(uniform=True, axis=2)
    assert no_rows(x, np.array([0])).tolist() == [[[6, 6], [6, 6]]]


def test_pad_of_a_crop_does_not_bring_items_back():
    chain = jagged.jit(lambda a: jagged.pad(jagged.pad(a, [(-1, 1)], fill=7), [(1, 1)], fill=7))
    assert chain(np.array([1, 2, 3])).tolist() == [7, 2, 3, 7, 7]


@pytest.mark.parametrize("convert", [bool, int, float, np.asarray])
@pytest.mark.parametrize("pick", [lambda x, n: n, lambda x, n: x.max_length, lambda x, n: x.values])
def test_traced_values_are_not_known(convert, pick):
    with pytest.raises(TypeError, match="traced"):
        jagged.jit(lambda x, n: convert(pick(x, n)))(jagged.from_list(ROWS), 1)


def test_a_leaked_traced_value_is_refused():
    leaked = []
    jagged.jit(leaked.append).source(jagged.from_list(ROWS))
    with pytest.raises(TypeError, match="traced"):
        jagged.to_dense(leaked[0])


def test_source_is_ir_and_compiles_nothing():
    x = jagged.from_offsets(np.zeros((3, 8), np.float32), np.array([0, 3], np.int32))
    x = x.assume(max_length=5)
    with jagged.profile() as counts:
        source = jagged.jit(lambda x: jagged.to_dense(x, 4)).source(x)
    assert "!jagged.tensor<?x[0 to 5]x8xf32, i32>" in source
    assert source.count("jagged.to_dense") == 1
    assert programs_made(counts) == 0


@pytest.mark.parametrize(
    ("fact", "form"), [({}, "padded"), ({"length": 1}, "length-1"), ({"uniform": True}, "uniform")]
)
def test_explain_names_the_form_and_the_line(fact, form):
    dense, line = jagged.jit(lambda x: jagged.to_dense(x)), inspect.currentframe().f_lineno
    explanation = dense.explain(jagged.from_list([[1], [2]]).assume(**fact))
    assert f"test_jit.py:{line}: to_dense takes the {form} form" in explanation


def test_a_list_argument_can_index():
    select = jagged.jit(lambda x, rows: x[rows])
    x = jagged.from_list([[1], [], [2, 3]])
    assert select(x, [2, 0]).to_list() == [[2, 3], [1]]
    assert select(x, [1, -1]).to_list() == [[], [2, 3]]


def test_a_constant_result_cannot_change_later_calls():
    constant = jagged.jit(lambda: jagged.from_list([[1], [2]]))
    with pytest.raises(ValueError, match="read-only"):
        constant().values[0] = 9


def test_a_table_can_be_returned():
    table = jagged.jit(lambda t: t)(jagged.SortedTable.from_arrays([5], [1], miss_slot=7))
    assert jagged.remap([5, 6], table).tolist() == [1, 7]


def test_an_array_of_no_axes_is_a_size():
    x, k = jagged.from_list([[1, 2, 3]]), np.array(1)
    assert jagged.top_k(x, k)[0].to_list() == [[3]]
    k[...] = 2
    assert jagged.top_k(x, k)[0].to_list() == [[3, 2]]
    assert jagged.jit(jagged.mask)(x, np.array(4)).tolist() == [[True, True, True, False]]
    dense = jagged.jit(jagged.to_dense)
    assert [dense(x, np.array(width)).shape for width in (-1, 2)] == [(1, 3), (1, 2)]
    with pytest.raises(TypeError, match=r"k must be an integer, but it is array\(1.5\)"):
        jagged.top_k(x, np.array(1.5))
    with pytest.raises(ValueError, match="k must not be negative"):
        jagged.top_k(x, np.array(-1))
