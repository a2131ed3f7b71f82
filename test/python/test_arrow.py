import contextlib
import ctypes
import datetime
import gc
import itertools
import re
import types
import weakref

import jagged
import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from samples import ROUNDS
from test_dlpack import edit_capsule

# Arrow's buffers are read and written on the host, whatever the target.
pytestmark = pytest.mark.cpu_only
ROWS = [[1, 2], [], [3], [4, 5, 6]]
NESTED = [[[1], [2, 3]], [], [[], [4]], [[5, 6]]]
PAIRS = [[[1, 2], [3, 4]], [], [[5, 6]], [[7, 8]]]
INT = pa.int64()


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        (ROWS, pa.list_(INT)),
        (ROWS, pa.large_list(pa.uint8())),
        (ROWS, pa.list_(pa.float32())),
        (NESTED, pa.list_(pa.list_(INT))),
        (NESTED, pa.large_list(pa.list_(INT))),
        (PAIRS, pa.list_(pa.list_(INT, 2))),
        ([[1, 2], [3, 4], [5, 6], [7, 8]], pa.list_(INT, 2)),
        ([[[1], []], [[2, 3], [4]], [[], []], [[5], [6]]], pa.list_(pa.list_(INT), 2)),
        ([[True], [False, True, True], [], [False]], pa.list_(pa.bool_())),
        ([[], [], [], []], pa.list_(INT)),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_every_slice(rows, kind):
    array = pa.array(rows, kind)
    for start in range(5):
        for end in range(start, 5):
            x = jagged.from_arrow(array[start:end])
            back = pa.array(x)
            back.validate(full=True)
            assert x.to_list() == back.to_pylist() == rows[start:end]


@pytest.mark.parametrize(("kind", "dtype"), [(pa.list_, np.int32), (pa.large_list, np.int64)])
def test_buffers_are_shared(kind, dtype):
    array = pa.array(ROWS, kind(INT))[2:]
    x = jagged.from_arrow(array)
    assert x.offsets.dtype == dtype
    assert np.shares_memory(x.offsets, array.offsets.to_numpy())
    assert np.shares_memory(x.values, array.values.to_numpy())
    assert jagged.to_dense(x, 2).tolist() == [[3, 0], [4, 5]]


def test_arrow_memory_cannot_be_written():
    x = jagged.from_arrow(pa.array([[1], [2]]))
    assert not x.values.flags.writeable
    assert not x.offsets.flags.writeable


def test_values_that_are_a_slice_themselves():
    array = pa.ListArray.from_arrays([0, 1, 3], pa.array([7, 8, 1, 2, 3])[2:])
    assert jagged.from_arrow(array).to_list() == [[1], [2, 3]]


def test_fixed_size_lists_at_the_bottom_are_inner_axes():
    assert jagged.from_arrow(pa.array(PAIRS, pa.list_(pa.list_(INT, 2)))).values.shape == (4, 2)


@pytest.mark.parametrize("chunks", [[], [ROWS], [ROWS[:1], [], ROWS[1:]]], ids=len)
def test_chunks(chunks):
    x = jagged.from_arrow(pa.chunked_array(chunks, pa.list_(INT)))
    assert x.to_list() == [row for chunk in chunks for row in chunk]


@pytest.mark.parametrize(
    ("rows", "axis"), [([[1], None], 0), ([[1], [None]], 1), ([[[1]], [[None]]], 2)]
)
def test_nulls_are_refused_only_inside_the_slice(rows, axis):
    array = pa.array(rows)
    with pytest.raises(ValueError, match=f"null.* axis {axis}"):
        jagged.from_arrow(array)
    assert jagged.from_arrow(array[:1]).to_list() == rows[:1]


def draw(rng, kinds, count):
    """An array that is a slice at every level, with null rows over items and null items."""
    before = int(rng.integers(11))
    whole = before + count + 2
    valid = pa.py_buffer(np.packbits(rng.random(whole) < rng.choice([0.7, 1]), bitorder="little"))
    kind, *below = kinds
    if not below:
        data = pa.array(rng.integers(0, 3, whole)).cast(kind).buffers()[1]
        return pa.Array.from_buffers(kind, count, [valid, data], offset=before)
    if isinstance(kind, int):
        child, buffers = draw(rng, below, whole * kind), [valid]
        own = pa.list_(child.type, kind)
    else:
        offsets = rng.integers(0, 4, whole + 1).cumsum(dtype="i4" if kind is pa.list_ else "i8")
        child, buffers = draw(rng, below, offsets[-1] + 1), [valid, pa.py_buffer(offsets)]
        own = kind(child.type)
    return pa.Array.from_buffers(own, count, buffers, offset=before, children=[child])


def without_nulls(value, kinds, fill):
    kind, *below = kinds
    if not below:
        return fill if value is None else value
    if value is None:
        value = [None] * kind if all(isinstance(k, int) for k in kinds[:-1]) else []
    return [without_nulls(item, below, fill) for item in value]


@pytest.mark.parametrize(
    "kinds",
    [
        [pa.list_, INT],
        [pa.large_list, pa.bool_()],
        [pa.list_, pa.list_, INT],
        [pa.large_list, 2, pa.large_list, INT],
        [pa.list_, 3, 2, INT],
        [pa.list_, pa.list_, 0, pa.bool_()],
    ],
    ids=["list", "bits", "nested", "fixed between", "inner", "inner of none"],
)
def test_slices_chunks_and_nulls_at_every_level(rng, kinds):
    for _ in range(150):
        chunks = [draw(rng, kinds, int(rng.integers(5))) for _ in range(rng.choice([1, 3]))]
        array = pa.chunked_array(chunks)
        rows = array.to_pylist()
        x = jagged.from_arrow(array, null_rows="empty", fill=1)
        assert x.to_list() == [without_nulls(row, kinds, 1) for row in rows]
        if "None" in str(rows):
            with pytest.raises(ValueError, match="cannot hold"):
                jagged.from_arrow(array)
        else:
            assert jagged.from_arrow(array).to_list() == rows


def test_each_kind_of_null_has_its_own_remedy():
    with pytest.raises(ValueError, match='pass null_rows="empty"'):
        jagged.from_arrow(pa.array([[1], None]), fill=0)
    with pytest.raises(ValueError, match="pass a fill"):
        jagged.from_arrow(pa.array([[1, None]]), null_rows="empty")
    with pytest.raises(ValueError, match="does not fit int64"):
        jagged.from_arrow(pa.array([[1, None]]), fill=0.5)
    assert jagged.from_arrow(pa.array([[], []])).to_list() == [[], []]
    assert jagged.from_arrow(pa.array([[None], []]), fill=2).to_list() == [[2], []]
    fixed = pa.array([[1, 2], None], pa.list_(INT, 2))
    assert jagged.from_arrow(fixed, null_rows="empty").to_list() == [[1, 2], []]


def test_null_rows_over_no_items_cost_no_copy():
    array = pa.array([[1], None, [2]])
    x = jagged.from_arrow(array, null_rows="empty")
    assert np.shares_memory(x.values, array.values.to_numpy())
    assert np.shares_memory(x.offsets, np.frombuffer(array.buffers()[1], np.int32))


def test_offsets_past_32_bits():
    # Items with an inner axis of size 0 take no memory.
    most, item = 2**31 - 1, pa.list_(INT, 0)
    items = pa.Array.from_buffers(item, 2**33, [None], children=[pa.array([], INT)])
    x = jagged.from_arrow(pa.chunked_array([pa.ListArray.from_arrays([1, most], items)] * 3))
    assert x.offsets.tolist() == [n * (most - 1) for n in range(4)]
    far = pa.LargeListArray.from_arrays([0, 2**32, 2**32 + 2], items[2**31 :])
    assert jagged.from_arrow(far[1:]).to_list() == [[[], []]]


def test_parquet_row_groups(tmp_path):
    rows = [[1, 2], None, [], [3, None], [4]]
    pyarrow.parquet.write_table(pa.table({"ids": rows}), tmp_path / "file", row_group_size=2)
    column = pyarrow.parquet.read_table(tmp_path / "file")["ids"]
    x = jagged.from_arrow(column, null_rows="empty", fill=-1)
    assert (column.num_chunks, x.to_list()) == (3, [[1, 2], [], [], [3, -1], [4]])


DAY = datetime.datetime(2001, 2, 3)


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        (pa.large_list(pa.uint64()), [2**64 - 1]),
        (pa.list_(pa.float16()), [1.5]),
        (pa.list_(pa.timestamp("us")), [DAY]),
        (pa.list_(pa.timestamp("s", "Asia/Tokyo")), [DAY.replace(tzinfo=datetime.UTC)]),
        (pa.list_(pa.date32()), [DAY.date()]),
        (pa.list_(pa.duration("s")), [datetime.timedelta(2)]),
        (pa.list_(pa.list_(INT, 2)), [[1, 2]]),
        (pa.list_(INT, 2), [1, 2]),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_types_survive_both_ways(kind, row):
    array = pa.array([row, row], kind)
    x = jagged.from_arrow(array)
    assert x.to_list() == [row, row]
    assert jagged.to_arrow(x).equals(array)
    assert pa.field(x).type == kind


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([1, 2]), "axis 0 has plain int64"),
        (pa.table({"a": [[1]], "b": [2]}), "axis 0 of the field 'b' has plain int64; take one"),
        (pa.array([[1]], pa.list_(pa.decimal128(5))), "decimals"),
        (pa.array([[{"a": {"b": DAY.time()}}]]), "axis 1 of the field 'a.b' has times of day"),
        (pa.table([[[1]], [[2]]], names=["a", "a"]), "repeat a name"),
        (pa.array([[1]], pa.list_(pa.int8())).cast(pa.list_(pa.bool8())), "arrow.bool8"),
        ([[1]], "but got list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_types_are_refused(array, message):
    with pytest.raises(TypeError, match=message):
        jagged.from_arrow(array)


@pytest.mark.parametrize(("last", "message"), [(9, "0 to 9 of 3 items"), (1, "ends at offset 2")])
def test_damaged_offsets_are_refused(last, message):
    offsets = np.array([0, 2, 3], np.int32)
    array = pa.ListArray.from_arrays(offsets, [1, 2, 3])
    x = jagged.from_offsets(np.arange(3), offsets)
    offsets[2] = last
    with pytest.raises(ValueError, match=message):
        jagged.from_arrow(array)
    with pytest.raises(ValueError, match="row 1"):
        pa.array(x)


def test_a_consumed_capsule_is_refused():
    class Repeater:
        capsules = pa.array(ROWS).__arrow_c_array__()

        def __arrow_c_array__(self):
            return self.capsules

    assert jagged.from_arrow(Repeater()).to_list() == ROWS
    with pytest.raises(ValueError, match="consumed"):
        jagged.from_arrow(Repeater())


def test_an_export_shares_memory_and_holds_it_as_long_as_needed():
    values, offsets = np.arange(5), np.array([0, 2, 4])
    array, alive = pa.array(jagged.from_offsets(values, offsets)), weakref.ref(values)
    addresses = [buffer.address for buffer in array.buffers() if buffer is not None]
    assert addresses == [offsets.ctypes.data, values.ctypes.data]
    del values
    assert alive() is not None
    assert array.values.to_pylist() == [0, 1, 2, 3]
    del array
    assert alive() is None


def test_an_import_holds_its_memory_as_long_as_needed():
    gc.collect()
    before = pa.total_allocated_bytes()
    values = jagged.from_arrow(pa.array([[7] * 1000])).values
    assert pa.total_allocated_bytes() >= before + values.nbytes
    del values
    assert pa.total_allocated_bytes() == before


def test_an_export_may_be_strided_or_cast():
    x = jagged.from_lengths(np.arange(6)[::-2], [2, 1])
    assert pa.array(x, pa.list_(pa.float32())).to_pylist() == [[5, 3], [1]]
    assert pa.table({"x": x}).to_pydict() == {"x": [[5, 3], [1]]}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones(1, ml_dtypes.bfloat16), "no type for bfloat16"),
        (np.ones(1, complex), "no type for complex128"),
        (np.array(["NaT"], "M8[us]"), "NaT"),
        (np.array([2**40], "M8[D]"), "does not fit int32"),
    ],
)
def test_what_arrow_cannot_hold_is_refused(values, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jagged.to_arrow(jagged.from_lengths(values, [1]))


def test_buffers_need_not_be_aligned():
    def misalign(numbers, dtype):
        return pa.py_buffer(b"\0" + np.array(numbers, dtype).tobytes())[1:]

    items = pa.Array.from_buffers(pa.int64(), 3, [None, misalign([1, 2, 3], np.int64)])
    buffers = [None, misalign([0, 1, 3], np.int32)]
    rows = pa.Array.from_buffers(pa.list_(pa.int64()), 2, buffers, children=[items])
    assert jagged.to_dense(jagged.from_arrow(rows)).tolist() == [[1, 0], [2, 3]]


def test_a_null_count_may_be_unknown():
    capsules = pa.array([[1], [2, 3], None, [4]])[1:].__arrow_c_array__()
    edit_capsule(capsules[1], 8, ctypes.c_int64(-1), b"arrow_array")
    rows = types.SimpleNamespace(__arrow_c_array__=lambda: capsules)
    assert jagged.from_arrow(rows, null_rows="empty").to_list() == [[2, 3], [], [4]]


TEXT = pa.string()
WORDS = ["", "a", "né", "exactly 12 b", "thirteen byte", "a string that no view can hold inline"]
KINDS = [
    pa.list_(pa.struct({"id": INT, "on": pa.bool_(), "xy": pa.list_(INT, 2), "name": TEXT})),
    pa.large_list(pa.struct({"a": pa.struct({"b": INT, "c": pa.list_(INT)}), "d": INT})),
    pa.list_(pa.struct({"a": pa.list_(pa.struct({"b": INT})), "c": pa.list_(INT)})),
    pa.list_(pa.list_(pa.struct({"a": INT, "b": pa.string_view()}), 2)),
    pa.struct({"a": pa.list_(INT), "b": pa.large_string()}),
    pa.map_(TEXT, pa.map_(INT, pa.bool_())),
    pa.list_view(pa.large_list_view(INT)),
    pa.list_view(pa.struct({"a": pa.binary(), "b": pa.list_(pa.bool_(), 3)})),
    pa.list_(pa.dictionary(pa.int8(), TEXT)),
    pa.list_(pa.dictionary(pa.uint64(), INT)),
    pa.dictionary(pa.int16(), pa.list_(pa.struct({"a": pa.dictionary(pa.int8(), TEXT)}))),
    pa.list_view(pa.binary_view()),
    pa.list_(pa.binary(3)),
    pa.list_(pa.run_end_encoded(pa.int16(), TEXT)),
    pa.string_view(),
    TEXT,
]


def draw_any(rng, kind, count, has_nulls):
    """A slice at every level, whose nulls lie over data, and whose views overlap."""
    before = int(rng.integers(10))
    whole = before + count + 1
    is_valid = rng.random(whole) < (rng.choice([0.7, 1]) if has_nulls else 1)
    buffers, children = [pa.py_buffer(np.packbits(is_valid, bitorder="little"))], []

    def below(kind, count):
        return draw_any(rng, kind, count, has_nulls)

    width = "i8" if str(kind).startswith("large") else "i4"
    if pa.types.is_dictionary(kind):
        indices = pa.array(rng.integers(0, 4, whole), kind.index_type, mask=~is_valid)
        return pa.DictionaryArray.from_arrays(indices, below(kind.value_type, 4))[before:-1]
    if pa.types.is_run_end_encoded(kind):
        ends = pa.array(rng.integers(1, 4, whole).cumsum(), kind.run_end_type)
        return pa.RunEndEncodedArray.from_arrays(ends, below(TEXT, whole)).slice(before, count)
    if pa.types.is_struct(kind):
        children = [below(field.type, whole) for field in kind]
    elif pa.types.is_fixed_size_list(kind):
        children = [below(kind.value_type, whole * kind.list_size)]
    elif "list_view" in str(kind).partition("<")[0]:
        buffers += [pa.py_buffer(rng.integers(0, 4, whole, width)) for _ in range(2)]
        children = [below(kind.value_type, 6)]
    elif kind.num_fields:
        offsets = rng.integers(0, 3, whole + 1).cumsum(dtype=width)
        buffers.append(pa.py_buffer(offsets))
        if pa.types.is_map(kind):
            keys = draw_any(rng, kind.key_type, offsets[-1], False)
            pair = [keys, below(kind.item_type, offsets[-1])]
            children = [pa.StructArray.from_arrays(pair, fields=list(kind.field(0).type))]
        else:
            children = [below(kind.value_type, offsets[-1])]
    else:
        choices = {INT: [2, 3, 4], pa.bool_(): [False, True], pa.binary(3): [b"abc", b"xyz"]}
        buffers += pa.array(rng.choice(choices.get(kind, WORDS), whole).tolist(), kind).buffers()[
            1:
        ]
    return pa.Array.from_buffers(kind, count, buffers, offset=before, children=children or None)


def by_field(entries, kind, is_outermost=True):
    """What `from_arrow` should make of pyarrow's entries, with empty null rows and a fill of 1."""
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return by_field(entries, kind.value_type, is_outermost)
    if pa.types.is_struct(kind):
        return {f.name: by_field([e and e[f.name] for e in entries], f.type, False) for f in kind}
    if kind in (INT, pa.bool_()):
        return [1 if entry is None else entry for entry in entries]
    if not kind.num_fields:
        return [list(e.encode() if isinstance(e, str) else e or b"") for e in entries]
    is_inner = hasattr(kind, "list_size") and not kind.value_type.num_fields and not is_outermost
    rows = [entry or [None] * (kind.list_size if is_inner else 0) for entry in entries]
    items = [item for row in rows for item in row]
    if pa.types.is_map(kind):
        items = [{"key": key, "value": value} for key, value in items]
    ends = list(itertools.accumulate(map(len, rows), initial=0))
    return each(
        lambda flat: [flat[start:end] for start, end in itertools.pairwise(ends)],
        by_field(items, kind.field(0).type, False),
    )


def each(function, tree):
    if isinstance(tree, dict):
        return {name: each(function, part) for name, part in tree.items()}
    return function(tree)


def to_lists(tree):
    return each(jagged.JaggedTensor.to_list, tree)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_nested_types_with_slices_chunks_and_nulls(rng, kind):
    for _ in range(60):
        chunks = [draw_any(rng, kind, int(rng.integers(5)), True) for _ in range(rng.integers(4))]
        array = pa.chunked_array(chunks, kind)
        rows = array.to_pylist()
        assert to_lists(jagged.from_arrow(array, null_rows="empty", fill=1)) == by_field(rows, kind)
        if "None" in str(rows):
            with pytest.raises(ValueError, match="cannot hold"):
                jagged.from_arrow(array)
        else:
            assert to_lists(jagged.from_arrow(array)) == by_field(rows, kind)


# Arrow's C interface does not tell the size of the data of plain strings, so none are damaged.
@pytest.mark.parametrize(
    "kind",
    [
        *(kind for kind in KINDS if not re.search(r"(string|binary)\b", str(kind))),
        pa.large_list(pa.list_(pa.string_view())),
        pa.map_(INT, pa.list_view(pa.bool_())),
    ],
    ids=str,
)
def test_damage_is_refused_or_read_as_pyarrow_reads_it(rng, kind):
    for _ in range(100 * ROUNDS):
        array = draw_any(rng, kind, int(rng.integers(1, 6)), True)
        buffers = [own for own in array.buffers() if own is not None and own.size >= 12]
        for own in buffers[rng.integers(len(buffers) + 1) :][:2]:
            words = (ctypes.c_int32 * (own.size // 4)).from_address(own.address)
            words[rng.integers(len(words))] = rng.choice([-(2**31), -1, 0, 1, 3, 13, 2**31 - 1])
        try:
            array.validate(full=True)
        except (pa.ArrowInvalid, pa.ArrowIndexError):
            # The damage may lie where no row reaches.
            with contextlib.suppress(ValueError):
                to_lists(jagged.from_arrow(array, null_rows="empty", fill=1))
        else:
            found = to_lists(jagged.from_arrow(array, null_rows="empty", fill=1))
            assert found == by_field(array.to_pylist(), kind)


# pyarrow cannot encode these.
ENCODABLE = [kind for kind in KINDS if not re.search("run_end|values=list", str(kind))]


@pytest.mark.parametrize("kind", ENCODABLE, ids=str)
def test_a_type_is_the_way_back(rng, kind):
    for count in (0, 1, 9):
        array = draw_any(rng, kind, count, False)
        back = jagged.to_arrow(jagged.from_arrow(array), kind)
        back.validate(full=True)
        assert (back.type, back.to_pylist()) == (kind, array.to_pylist())


EVENTS = [[{"id": 1, "tag": "a"}, {"id": 2, "tag": "bc"}], [], [{"id": 3, "tag": ""}]]


@pytest.mark.parametrize("text", [TEXT, pa.large_string()], ids=str)
def test_fields_share_their_offsets_and_arrows_values(text):
    array = pa.array(EVENTS * 2, pa.list_(pa.struct({"id": INT, "tag": text})))[2:]
    events = jagged.from_arrow(array)
    assert np.shares_memory(events["id"].offsets, events["tag"].offsets)
    for name, x in events.items():
        own = np.frombuffer(array.values.field(name).buffers()[-1], np.uint8)
        assert np.shares_memory(x.values, own)
    back = jagged.to_arrow(events)
    assert back.values.field("id").buffers()[1].address == events["id"].values.ctypes.data


def test_list_views_in_order_cost_no_copy():
    array = pa.array(ROWS, pa.list_view(INT))[1:]
    assert np.shares_memory(jagged.from_arrow(array).values, array.values.to_numpy())


@pytest.mark.parametrize(
    "rows",
    [
        [[{"a": 1, "b": [2, 3]}], []],
        [[[{"a": 1, "b": 2}], []]],
        [[{"a": 1, "b": {"c": 2}, "d": [{"e": 3}, {"e": 4}]}]],
    ],
    ids=str,
)
def test_a_dict_gives_lists_of_structs(rows):
    array = pa.array(rows)
    assert jagged.to_arrow(jagged.from_arrow(array)).equals(array)


def test_a_dict_may_be_computed():
    events = jagged.from_arrow(pa.array(EVENTS))
    last = {name: x[:, -1:] for name, x in events.items()}
    assert jagged.to_arrow(last).to_pylist() == [
        [{"id": 2, "tag": [98, 99]}],
        [],
        [{"id": 3, "tag": []}],
    ]
    with pytest.raises(ValueError, match="'id' and 'tag' have 2 and 1 items in row 0 on axis 1"):
        jagged.to_arrow({**last, "id": events["id"]})
    with pytest.raises(ValueError, match="have 2 and 3 rows"):
        jagged.to_arrow({**last, "id": events["id"][1:]})


@pytest.mark.parametrize(
    ("x", "kind", "message"),
    [
        ([[97], [200]], TEXT, "UTF8 sequence at string index 1"),
        ([[97]], pa.list_(TEXT), "rows on axis 1"),
        ([[1, 2], [3]], pa.list_(INT, 2), "row 1 on axis 1"),
        ([[1]], pa.map_(INT, INT), "expected a dict"),
        ([[1]], "string", "expected a type"),
    ],
)
def test_a_type_must_fit(x, kind, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jagged.to_arrow(jagged.from_list(x, np.uint8), kind)


def test_a_fill_may_go_by_field():
    array = pa.array([[{"n": 1, "f": None}, {"n": 2, "f": 0.5}], [None]])
    filled = jagged.from_arrow(array, fill={"n": -1, "f": 2.5})
    assert to_lists(filled) == {"n": [[1, 2], [-1]], "f": [[2.5, 0.5], [2.5]]}
    assert jagged.from_arrow(array[:1], fill=2.5)["f"].to_list() == [[2.5, 0.5]]
    with pytest.raises(ValueError, match=r"(?s)does not fit int64.*field 'n'"):
        jagged.from_arrow(array, fill=2.5)
    with pytest.raises(ValueError, match="2 nulls on axis 1 of the field 'f'"):
        jagged.from_arrow(array, fill={"n": 0})
    with pytest.raises(ValueError, match="names 'm'"):
        jagged.from_arrow(array, fill={"m": 0})


def test_null_indices_need_no_dictionary():
    items = pa.DictionaryArray.from_arrays(pa.nulls(2, pa.int8()), pa.array([], TEXT))
    x = jagged.from_arrow(pa.ListArray.from_arrays([0, 2], items), null_rows="empty")
    assert x.to_list() == [[[], []]]


@pytest.mark.parametrize("order", [None, [2, 0, 1]])
def test_fixed_shape_tensors(order):
    stored = np.arange(5 * 24).reshape(5, 2, 3, 4)
    kind = pa.fixed_shape_tensor(INT, [2, 3, 4], permutation=order)
    tensors = kind.wrap_array(pa.array(stored.reshape(5, -1).tolist(), kind.storage_type))
    shown = (stored.transpose(0, 3, 1, 2) if order else stored).tolist()
    lists = pa.ListArray.from_arrays([0, 1, 1, 5], tensors)
    for array, rows in [(tensors[1:], shown[1:]), (lists[1:], [[], shown[1:]])]:
        x = jagged.from_arrow(array)
        assert x.to_list() == rows
        assert np.shares_memory(x.values, tensors.storage.values.to_numpy()) == (not order)
        assert jagged.to_arrow(x, array.type).equals(array)


def test_damaged_views_and_indices_are_refused():
    numbers = np.array([0, 1], np.int32)
    arrays = {
        "row 1 goes from 7 to 8 of 3": pa.ListViewArray.from_arrays(numbers, [1, 1], [1, 2, 3]),
        "refers to 0 to 8 of 2": pa.DictionaryArray.from_arrays(numbers, ["a", "b"]),
    }
    numbers[1] = 7
    for message, array in arrays.items():
        with pytest.raises(ValueError, match=message):
            jagged.from_arrow(array)
    view = np.zeros(4, np.int32)
    buffers = [None, pa.py_buffer(view), pa.py_buffer(bytes(20))]
    strings = pa.Array.from_buffers(pa.binary_view(), 1, buffers)
    for view[:], message in [
        ([13, 0, 1, 0], "none of its 1 buffers"),
        ([13, 0, 0, 8], "from 8 to 21 of 20"),
        ([-1, 0, 0, 0], "from 0 to -1"),
    ]:
        with pytest.raises(ValueError, match=message):
            jagged.from_arrow(strings)


@pytest.mark.parametrize("wrap", [lambda codes: codes, lambda codes: pa.chunked_array([codes])])
def test_values_from_a_dictionary_that_has_a_null(wrap):
    def draw(codes):
        return wrap(pa.DictionaryArray.from_arrays(codes, pa.array([2**60 + 1, None])))

    assert jagged.from_lengths(draw([0, 0]), [2]).to_list() == [[2**60 + 1] * 2]
    with pytest.raises(ValueError, match="has nulls"):
        jagged.from_lengths(draw([0, 1]), [2])
