"""Holds a record against its target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cases import CONSTRUCTED, SMALL, UNFUSED
from peers import COPY, JAGGED, YARDSTICK
from records import Record, Timing
from rows_to_dense import SMALL_ROWS

# Some targets give no figure. These leave room for noise and no more.
MAX_GROWTH = 1.5
MIN_SCALING = 1.2
NOISE = 1.25


@dataclass(frozen=True)
class Verdict:
    # "met", "missed", "unmet" (something that the target needs did not run), "no target", or
    # "partial" (met against the peers that were chosen).
    outcome: str
    details: list[str]


def _checks(record: Record, ours: Timing, run: Sequence[Record]) -> Iterator[tuple[bool, str]]:
    target = record.target
    peer = record.best(target.against) if target.against else record.fastest_peer()
    if target.speedup and peer and ours.median_us >= target.least_us:
        yield peer.median_us / ours.median_us >= target.speedup, f"{target.speedup:g}x peer"
    if target.constructed and peer and (whole := record.ours(CONSTRUCTED)):
        gain = peer.median_us / whole.median_us
        yield gain >= target.constructed, f"{target.constructed:g}x peer with constructor"
    if target.peer_within and peer:
        limit = target.peer_within
        yield peer.median_us / ours.median_us <= limit, f"peer within {limit:g}x"
    if target.of_copy and (copy := record.best(COPY)):
        yield ours.median_us / copy.median_us <= target.of_copy, f"{target.of_copy:g}x of copy"
    if target.of_yardstick and (stick := record.best(YARDSTICK)):
        ratio, limit = (
            ours.median_us / stick.median_us / target.yardstick_share,
            target.of_yardstick,
        )
        yield ratio <= limit, f"{limit:g}x of {stick.way} ({ratio:.2f}x)"
    if target.over_unfused and (unfused := record.ours(UNFUSED)):
        gain = unfused.median_us / ours.median_us
        yield gain >= target.over_unfused, f"{target.over_unfused:g}x unfused"
    if target.of_own and (own := record.ours(target.of_own[0])):
        ratio = ours.median_us / own.median_us
        how, most = target.of_own
        yield ratio <= most, f"{most:g}x of ours, {how} ({ratio:.2f}x)"
    if target.no_copy and (small := record.ours(SMALL)):
        growth = ours.median_us / small.median_us
        yield growth <= MAX_GROWTH, f"no growth ({growth:.2f}x the time of {SMALL_ROWS:,} rows)"
        yield bool(record.shares_memory), "shared memory"
    if target.scales and record.threads > 1 and (serial := _serial(record, run)):
        scaling = serial.median_us / ours.median_us
        yield scaling >= MIN_SCALING, f"scaling ({scaling:.2f}x over 1 thread)"
    smaller = _find(run, record.id, target.grows_from, record.threads)
    if smaller and (before := smaller.ours()):
        growth = ours.median_us / before.median_us
        copies = [timing.median_us for r in (record, smaller) if (timing := r.best(COPY))]
        limit = max(10, copies[0] / copies[1]) * NOISE
        yield growth <= limit, f"growth ({growth:.1f}x for 10x the data)"


def _find(run: Sequence[Record], row_id: str, work: str | None, threads: int) -> Record | None:
    return next((r for r in run if (r.id, r.work, r.threads) == (row_id, work, threads)), None)


def _serial(record: Record, run: Sequence[Record]) -> Timing | None:
    serial = _find(run, record.id, record.work, 1)
    return serial.ours() if serial else None


def judge(record: Record, run: Sequence[Record]) -> Verdict:
    ours = record.ours()
    if ours is None or any(failure.library == JAGGED for failure in record.failures):
        return Verdict("unmet", ["jagged failed"])
    gaps = [f"{library} not measured" for library in record.absent()]
    if record.target.scales and record.threads > 1 and not _serial(record, run):
        gaps.append("scaling needs a 1-thread run")
    if gaps:
        return Verdict("unmet", gaps)
    checks = list(_checks(record, ours, run))
    if not checks and not record.partial:
        return Verdict("no target", [])
    if all(passed for passed, _ in checks):
        return Verdict("partial" if record.partial else "met", [name for _, name in checks])
    return Verdict("missed", [name for passed, name in checks if not passed])
