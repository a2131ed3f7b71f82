import datetime

import jagged
import numpy as np
import polars as pl
import pytest

ROWS = [[1, 2], [], [3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("rows", "dtype"),
    [
        (ROWS, pl.List(pl.UInt64)),
        ([[[1], []], [], [[2, 3]]], pl.List(pl.List(pl.Int64))),
        ([[[1, 2]], [], [[3, 4], [5, 6]]], pl.List(pl.Array(pl.Float32, 2))),
        ([[1, 2], [3, 4], [5, 6]], pl.Array(pl.Int64, 2)),
        ([[True], [False, True], []], pl.List(pl.Boolean)),
    ],
    ids=str,
)
def test_slices_and_chunks_both_ways(rows, dtype):
    whole = pl.Series(rows, dtype=dtype)
    for series in (whole, whole[1:], whole[:0], pl.concat([whole[2:], whole], rechunk=False)):
        x = jagged.from_arrow(series)
        assert x.to_list() == series.to_list()
        assert pl.Series(x).equals(series, check_dtypes=True)


def test_rows_that_a_query_has_made_null(tmp_path):
    frame = pl.DataFrame({"ids": ROWS})
    frame = frame.select(pl.when(pl.col("ids").list.len() != 2).then("ids"))
    frame.write_parquet(tmp_path / "file", row_group_size=2)
    for column in (frame["ids"], pl.read_parquet(tmp_path / "file")["ids"]):
        with pytest.raises(ValueError, match="1 null on axis 0"):
            jagged.from_arrow(column)
        assert jagged.from_arrow(column, null_rows="empty").to_list() == [[], *ROWS[1:]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pl.Series([[1]], dtype=pl.List(pl.Int128)), "i128"),
        (pl.DataFrame({"ids": ROWS, "user": range(4)}), "take one field or column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_types_are_refused(source, message):
    with pytest.raises(TypeError, match=message):
        jagged.from_arrow(source)


@pytest.mark.parametrize(
    "dtype", [pl.String, pl.Categorical, pl.Enum(["", "né", "x" * 40])], ids=str
)
def test_strings(dtype):
    rows = [["né", "x" * 40], [], ["", "x" * 40, None]]
    whole = pl.Series(rows, dtype=pl.List(dtype))
    x = jagged.from_arrow(pl.concat([whole[2:], whole], rechunk=False), null_rows="empty")
    assert x.to_list() == [[list((s or "").encode()) for s in row] for row in rows[2:] + rows]


def test_an_event_log_both_ways():
    times = pl.datetime_range(
        datetime.datetime(2024, 3, 30), datetime.datetime(2024, 4, 1), "1d", eager=True
    ).dt.replace_time_zone("Europe/Paris")
    log = pl.DataFrame({"user": [1, 1, 1], "at": times, "page": ["a", "b" * 20, "c"]})
    column = log.group_by("user").agg(event=pl.struct("at", "page"))["event"]
    events = jagged.from_arrow(column)
    # The clocks went forward that night.
    gaps = events["at"][:, 1:] - events["at"][:, :-1]
    assert (gaps / np.timedelta64(1, "h")).to_list() == [[24, 23]]
    assert pl.Series(events["at"][:, 1:]).dtype == pl.List(times.dtype)
    back = pl.Series(jagged.to_arrow(events, column.to_arrow().type))
    assert back.equals(column, check_dtypes=True)


def test_a_round_trip_copies_nothing():
    x = jagged.from_lengths(np.arange(6), [2, 0, 4])
    assert np.shares_memory(jagged.from_arrow(pl.Series(x)).values, x.values)


def test_pyarrow_is_not_needed(run_python):
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import jagged, polars as pl
        x = jagged.from_arrow(pl.Series([[1, 2], [3]]))
        frame = pl.DataFrame({"last": pl.Series(x[:, -1:])})
        print(frame["last"].to_list())
    """
    assert run_python(code) == "[[2], [3]]"


def test_a_series_serves_as_an_index_and_its_nulls_are_refused():
    x = jagged.from_list([[1, 2], [], [3]])
    assert x[pl.Series([True, False, True])].to_list() == [[1, 2], [3]]
    with pytest.raises(ValueError, match="has nulls"):
        jagged.from_lengths(pl.Series([1, None, 3]), [1, 2])
    with pytest.raises(TypeError, match="from_arrow"):
        jagged.to_dense(pl.Series([[1], [2, 3]]))
