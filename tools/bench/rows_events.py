"""M5: features from a log of clicks, as the guide on event logs makes them."""

import io
from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import peers
from cases import CALL, UNFUSED, Arrays, Call, Candidate, Case, Target, jagged_result, joined
from inputs import Array, generators, offsets_of
from peers_arrays import arrow, polars, polars_result

USERS = 100_000
NOW = np.datetime64("2026-06-01", "ms")
START = NOW - np.timedelta64(30, "D")
AGES = np.array([1, 6, 24, 72, 168], "m8[h]").astype("m8[ms]")
FACTOR, SLOTS = 2654435761, 1_000_003


def _draw_log(rng: np.random.Generator) -> Any:
    """A column of events from the last 45 days, in no order, as Parquet gives it back."""
    pa, parquet = arrow(), import_module("pyarrow.parquet")
    offsets = offsets_of(np.minimum(rng.lognormal(2.5, 1, USERS), 500).astype(np.int64))
    fields = {
        "time": NOW - rng.integers(0, 45 * 86_400_000, offsets[-1]),
        "item": rng.zipf(1.2, offsets[-1]) % 10_000_000,
        "dwell": rng.exponential(30, offsets[-1]).astype(np.float32),
    }
    events = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    file = io.BytesIO()
    parquet.write_table(pa.table({"log": pa.ListArray.from_arrays(offsets, events)}), file)
    return parquet.read_table(file)["log"].combine_chunks()


def _reference(log: Any) -> Arrays:
    columns = [np.split(own.to_numpy(), log.offsets[1:-1]) for own in log.values.flatten()]
    ids, ages, means = [], [], []
    for time, item, dwell in zip(*columns, strict=True):
        kept = np.flatnonzero(time >= START)
        kept = kept[np.argsort(time[kept], kind="stable")]
        items = np.array(list(dict.fromkeys(item[kept].tolist()))[-20:], np.int64)
        ids.append(items * FACTOR % SLOTS)
        ages.append(np.searchsorted(AGES, NOW - time[kept[-20:]]))
        means.append(dwell[kept].mean() if len(kept) else 0)
    return *joined(ids), *joined(ages), np.array(means, np.float32)


def _features(time: Any, item: Any, dwell: Any) -> tuple[Any, Any, Any]:
    jagged = peers.jagged()
    recent = time >= START
    order = jagged.argsort(time[recent])
    ids = jagged.unique(item[recent][order], order="first")[:, -20:] * FACTOR % SLOTS
    ages = jagged.bucketize(NOW - time[recent][order[:, -20:]], AGES)
    return ids, ages, jagged.reduce(dwell[recent], "mean")


@cache
def _jitted() -> Any:
    return peers.jagged().jit(_features)


def _ours(way: str) -> Candidate[Any]:
    def bind(log: Any) -> Call:
        features, read = _jitted() if way == CALL else _features, peers.jagged().from_arrow
        return lambda: features(**read(log))

    def unpack(result: Any) -> Arrays:
        arrays = *jagged_result(result[0]), *jagged_result(result[1])
        return *(array.astype(np.int64) for array in arrays), result[2]

    return Candidate(peers.JAGGED, way, bind, unpack)


def _in_lists(frame: Any) -> Any:
    pl = polars()
    time, item, dwell = map(pl.element().struct.field, ("time", "item", "dwell"))
    log = pl.col("log").list
    recent = log.eval(pl.element().filter(time >= START)).list.eval(pl.element().sort_by(time))
    ids = log.eval(item).list.unique(maintain_order=True).list.tail(20) * FACTOR % SLOTS
    ages = log.tail(20).list.eval(_count_older(time))
    return frame.select(recent).select(ids=ids, ages=ages, mean=log.eval(dwell).list.mean())


def _count_older(time: Any) -> Any:
    return sum((time < NOW - age).cast(polars().Int64) for age in AGES)


def _in_groups(frame: Any) -> Any:
    pl, users = polars(), frame.lazy().with_row_index()
    events = users.explode("log").unnest("log").filter(pl.col("time") >= START)
    events = events.with_columns(ages=_count_older(pl.col("time"))).sort("index", "time")
    groups = events.group_by("index").agg(
        pl.col("ages").tail(20),
        ids=pl.col("item").unique(maintain_order=True).tail(20),
        mean=pl.col("dwell").mean(),
    )
    groups = groups.with_columns(pl.col("ids") * FACTOR % SLOTS)
    return users.select("index").join(groups, "index", "left", maintain_order="left").collect()


def _polars_result(frame: Any) -> Arrays:
    ids, ages = (polars_result(frame[name].fill_null([])) for name in ("ids", "ages"))
    means: Array = frame["mean"].fill_null(0).to_numpy()
    return *ids, *ages, means


def m5() -> Iterator[Case[Any]]:
    def bind(job: Any, log: Any) -> Call:
        return partial(job, polars().DataFrame({"log": log}))

    candidates = [
        _ours(CALL),
        _ours(UNFUSED),
        Candidate(peers.POLARS, "lists", partial(bind, _in_lists), _polars_result),
        Candidate(peers.POLARS, "groups", partial(bind, _in_groups), _polars_result),
    ]
    logs = [_draw_log(rng) for rng in generators(2)]
    work = f"features of {len(logs[0].values) / 1e6:.1f}M clicks in {USERS:,} rows"
    yield Case(work, Target(speedup=5), logs, _reference, candidates, tolerance=1e-5)
