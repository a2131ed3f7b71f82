"""Times and durations in elementwise ops, against NumPy, and times with a zone."""

import datetime
import itertools
import pickle

import jagged
import numpy as np
import pyarrow as pa
import pytest

TICKS = [0, 1, -1, 7, -7, 59, 86_399, -86_400, 1_234_567, -(2**63)]
ORDER = "equal not_equal less less_equal greater greater_equal maximum minimum"
NOON = datetime.datetime(2024, 5, 6, 12)
UTC_NOON, HOUR = NOON.replace(tzinfo=datetime.UTC), datetime.timedelta(hours=1)


def sample(dtype):
    if np.dtype(dtype).kind == "f":
        return np.array([0, 0.3, -2.5, 1e3, np.nan, np.inf], dtype)
    return np.array(TICKS if np.dtype(dtype).kind in "mM" else TICKS[:-1]).astype(dtype)


def assert_same(actual, expected, what=""):
    assert actual.dtype == expected.dtype, what
    np.testing.assert_array_equal(actual, expected, what)


@pytest.mark.parametrize(
    ("left", "right", "names"),
    [
        ("M8[s]", "M8[ms]", f"{ORDER} subtract isnat isnan isinf isfinite"),
        ("M8[M]", "M8[h]", "less subtract"),
        ("M8[D]", "m8[m]", "add subtract"),
        ("m8[us]", "m8[ms]", f"{ORDER} add subtract divide floor_divide remainder"),
        ("m8[s]", "int32", "add less multiply divide floor_divide negative positive absolute"),
        ("m8[s]", "float32", "multiply divide floor_divide"),
        ("float64", "m8[ns]", "multiply"),
    ],
)
@np.errstate(all="ignore")
def test_ufuncs(left, right, names):
    def compute(x, y):
        ufuncs = [getattr(np, name) for name in names.split()]
        return {ufunc.__name__: ufunc(*(x, y)[: ufunc.nin]) for ufunc in ufuncs}

    x, y = (grid.ravel() for grid in np.meshgrid(sample(left), sample(right)))
    results = jagged.jit(compute)(x, y)
    for name, expected in compute(x, y).items():
        assert_same(results[name], expected, name)


@pytest.mark.parametrize("kind", "Mm")
def test_astype(rng, kind):
    dtypes = [f"{kind}8[{unit}]" for unit in ("Y", "M", "W", "D", "15m", "ms")]
    pairs = [*itertools.permutations(dtypes, 2), (dtypes[0], "int64"), ("int64", dtypes[0])]
    ticks = np.r_[TICKS, rng.integers(-(10**6), 10**6, 2000), -1000:150_000]
    arrays = [ticks.view(held) for held, _ in pairs]
    convert = jagged.jit(lambda arrays: [x.astype(pairs[n][1]) for n, x in enumerate(arrays)])
    for found, x, (held, to) in zip(convert(arrays), arrays, pairs, strict=True):
        assert_same(found, x.astype(to), f"{held} to {to}")


def column(zone=None):
    rows = [[NOON - HOUR, NOON], [], [NOON + HOUR]]
    return pa.array(rows, pa.list_(pa.timestamp("s"))).cast(pa.list_(pa.timestamp("s", zone)))


def test_scalars_of_any_unit_eagerly_and_as_arguments():
    x = jagged.from_arrow(column())

    def is_recent(x, now, age):
        return now - age <= x

    for function in (is_recent, jagged.jit(is_recent)):
        for now, age, expected in [
            (NOON + HOUR, HOUR, [False, True, True]),
            (NOON, HOUR, [True, True, True]),
            (np.datetime64(NOON, "h"), np.timedelta64(0, "h"), [False, True, True]),
            (np.datetime64(NOON, "ms"), np.timedelta64(-1, "ms"), [False, False, True]),
            (NOON.date(), -24 * HOUR, [False, False, False]),
            (np.datetime64("NaT", "s"), np.timedelta64(1, "s"), [False, False, False]),
        ]:
            assert function(x, now, age).values.tolist() == expected


def test_arrays_numbers_and_where():
    x = jagged.from_arrow(column())
    ages = np.array([NOON] * 3, "M8[m]") - x
    assert (ages * 2).to_list() == [[2 * HOUR, 0 * HOUR], [], [-2 * HOUR]]
    assert (ages / HOUR).to_list() == [[1, 0], [], [-1]]
    late = jagged.where(ages > 0, np.datetime64("NaT", "s"), x)
    assert late.to_list() == [[None, NOON], [], [NOON + HOUR]]


def test_what_has_no_meaning_is_refused():
    x = jagged.from_arrow(column())
    for wrong in (lambda: x + x, lambda: x > 1, lambda: x * 2, lambda: x.astype("m8[s]")):
        with pytest.raises(TypeError):
            wrong()
    with pytest.raises(ValueError, match=r"does not fit datetime64\[ns\]"):
        _ = x.astype("M8[ns]") < datetime.datetime.max


def test_a_jitted_function_reads_the_clock_in_each_call():
    ages = jagged.jit(lambda x: datetime.datetime.now() - x)
    x = np.array([NOON], "M8[us]")
    assert ages(x) < ages(x)


KEEPERS = {
    "slice": lambda x: x[::-1, -1:],
    "mask": lambda x: x[x > np.datetime64(NOON)],
    "sum": lambda x: HOUR + x,
    "astype": lambda x: x.astype("M8[ms]"),
    "where": lambda x: jagged.where(x > np.datetime64(NOON), np.datetime64(NOON), x),
    "concat": lambda x: jagged.concat([x, x]),
    "values": lambda x: jagged.from_offsets(x.values, x.offsets),
    "dense": lambda x: jagged.from_dense(jagged.to_dense(x), x.lengths),
    "jit": jagged.jit(lambda x: np.maximum(x, x)[:, :1]),
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "rows": lambda x: jagged.from_list([x[0], x[2]]),
}


@pytest.mark.parametrize("name", KEEPERS)
def test_a_zone_is_kept_whatever_ran_before(name):
    expected = pa.array(KEEPERS[name](jagged.from_arrow(column()))).values
    for zone in ("Asia/Tokyo", None, "+01:00", "Asia/Tokyo", None):
        found = pa.array(KEEPERS[name](jagged.from_arrow(column(zone)))).values
        assert found.type.tz == zone
        assert found.cast(pa.int64()).equals(expected.cast(pa.int64()))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+01:00", None])
def test_a_flat_column_keeps_its_zone(zone):
    rows = column(zone)
    for flat in (rows.values, pa.chunked_array([rows.values[:1], rows.values[1:]])):
        assert pa.array(jagged.group_by(flat, [0, 0, 2], 3)).cast(rows.type).equals(rows)
        assert pa.array(jagged.from_lengths(flat, [2, 0, 1])).type.value_type.tz == zone


def test_times_with_zones_are_instants():
    tokyo, paris = (jagged.from_arrow(column(zone)) for zone in ("Asia/Tokyo", "Europe/Paris"))
    assert (tokyo == paris).values.all()
    local = UTC_NOON.astimezone(datetime.timezone(-5 * HOUR))
    for subtract in (np.subtract, jagged.jit(lambda x, y: x - y)):
        assert subtract(tokyo, local).to_list() == [[-HOUR, 0 * HOUR], [], [HOUR]]
        with pytest.raises(TypeError, match="cannot be mixed"):
            subtract(tokyo, NOON)
    assert tokyo[:1].to_list() == [[UTC_NOON - HOUR, UTC_NOON]]
    assert "'2024-05-06T13:00:00Z'" in repr(tokyo)
    assert "timezone='Asia/Tokyo'" in repr(tokyo)


def test_zones_are_not_guessed():
    naive, zoned = jagged.from_arrow(column()), jagged.from_arrow(column("UTC"))
    for mix in (
        lambda: naive - zoned,
        lambda: naive < UTC_NOON,
        lambda: jagged.concat([naive, zoned]),
        lambda: jagged.concat(
            [jagged.KeyedJaggedTensor.from_dict({"a": x}) for x in (naive, zoned)]
        ),
    ):
        with pytest.raises(TypeError, match="cannot be mixed"):
            mix()
    assert (naive.astype(zoned.dtype) == zoned).values.all()
    with pytest.raises(TypeError, match="with a zone"):
        jagged.to_arrow(zoned.astype("M8[D]"))


def test_a_zone_survives_chunks_and_fills():
    kind = pa.list_(pa.timestamp("s", "Asia/Tokyo"))
    array = pa.chunked_array([[[None]], [[UTC_NOON + HOUR]]], kind)
    back = pa.array(jagged.from_arrow(array, fill=UTC_NOON))
    assert back.equals(pa.array([[UTC_NOON], [UTC_NOON + HOUR]], kind))


@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_astype_with_no_unit_keeps_the_unit(kind):
    values = sample(f"{kind}[h]")
    x = jagged.from_lengths(values, [len(values)])
    assert_same(x.astype(kind).values, values.astype(kind))


@pytest.mark.parametrize(
    "rows",
    [
        [[np.datetime64("3000-01-01"), np.datetime64(1, "ns")]],
        [np.array(["3000-01-01"], "M8[D]"), np.array([1], "M8[ns]")],
    ],
)
def test_a_time_must_fit_the_finest_unit_in_its_list(rows):
    with pytest.raises(ValueError, match="3000-01-01 does not fit"):
        jagged.from_list(rows)


def test_only_a_missing_value_becomes_nat():
    assert np.isnat(jagged.from_list([[np.nan]], "m8[s]").values).all()
    assert np.isnat(jagged.from_list([[None]], "M8[s]").values).all()
    with pytest.raises(ValueError, match="does not fit"):
        jagged.from_list([[1e30]], "m8[s]")


@pytest.mark.parametrize(
    ("dtype", "fill"), [("M8[s]", "m8[s]"), ("m8[s]", "M8[s]"), ("i8", "M8[ns]")]
)
def test_a_time_fills_only_its_own_kind(dtype, fill):
    with pytest.raises(TypeError, match="cannot become"):
        jagged.to_dense(jagged.from_list([[1]], dtype), 2, fill=np.array(5, fill)[()])


def test_from_list_gives_the_zone_of_the_dtype_or_else_of_the_rows():
    zoned = jagged.from_arrow(column("Asia/Tokyo")).values
    naive = zoned.view("M8[s]")
    for rows, dtype in ([naive, naive], zoned.dtype), ([zoned, zoned], "M8[ms]"):
        assert jagged.from_list(rows, dtype).dtype.metadata == {"timezone": "Asia/Tokyo"}


def test_equal_static_arguments_keep_their_zones_and_units():
    x = jagged.from_arrow(column())
    cast = jagged.jit(lambda x, to: x.astype(to), static_argnames="to")
    for zone in ("UTC", "Asia/Tokyo"):
        dtype = jagged.from_arrow(column(zone)).dtype
        assert cast(x, dtype).dtype.metadata == {"timezone": zone}
    shift = jagged.jit(lambda x, by: x + by // 2, static_argnames="by")
    for by in (np.timedelta64(1, "h"), np.timedelta64(60, "m")):
        assert_same(shift(x, by).values, x.values + by // 2)


def test_a_row_does_not_lose_its_zone_beside_a_list():
    row = jagged.from_arrow(pa.array([[0, 1]], pa.list_(pa.timestamp("s", "UTC"))))[0]
    with pytest.raises(TypeError, match="with a zone would lose it"):
        jagged.from_list([row, [np.datetime64(3, "s")]])
