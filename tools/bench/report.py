"""Formats a run as Markdown or CSV."""

import csv
import os
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peers
from cases import CONSTRUCTED, UNFUSED
from compile_time import Compilation
from records import Record, Timing
from verdicts import MAX_GROWTH, MIN_SCALING, judge

METHOD = f"""\
- Times are medians in microseconds, ± half the interquartile range. They include allocating and
  freeing the result, with each library's own allocator (torch's with huge pages on, as NumPy's
  is by default). glibc reuses freed blocks under 32 MiB and maps larger ones afresh, for every
  candidate alike. Each peer shows its fastest way.
- "Speed-up" is the fastest peer's time over jagged's; "of copy" is jagged's time over copy's.
- "Copy" writes an array of the output's size into a touched buffer. At 1 thread it is
  single-threaded (`np.copyto`). At more, it is the faster of that and torch's threaded `copy_`.
- "With constructor" adds `from_offsets` (and `assume` in T4), and is held against the same peer
  time, since peers take bare arrays. Only T1 has a target for it.
- Heavy-tailed lengths follow a power law within the same range or total.
- "No growth" allows {MAX_GROWTH}x, and "scaling" asks for {MIN_SCALING}x.
- "Unfused" is jagged's chain with one call for each op, and its time over the jitted chain's.
- The FBGEMM and TorchRec chains use torch for the steps that they lack.
- NumPy, tract, Awkward and Arrow have one thread for these ops.
- "Partial" means that `--peers` left out a peer of the row."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def _cpu_model() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    fields = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    # Virtual machines often hide the product name, but not the family.
    return (
        f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"
    )


def describe_machine() -> dict[str, Any]:
    versions = {"Python": platform.python_version(), **peers.versions()}
    return {"cpu": _cpu_model(), "cores": usable_cores(), "versions": versions}


def _time(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    median = timing.median_us
    digits = 0 if median >= 100 else 1 if median >= 10 else 2
    spread = (timing.upper_quartile_us - timing.lower_quartile_us) / 2 / median
    return f"{median:,.{digits}f} ±{spread:.0%}"


def _ratio(top: Timing | None, bottom: Timing | None) -> str:
    return f"{top.median_us / bottom.median_us:.2f}x" if top and bottom else "-"


def _table(rows: Sequence[dict[str, str]]) -> str:
    used = [name for name in rows[0] if any(row[name] != "-" for row in rows)]
    widths = {name: max(len(name), 3, *(len(row[name]) for row in rows)) for name in used}
    lines = [{name: name for name in widths}, {n: "-" * w for n, w in widths.items()}, *rows]
    return "\n".join(
        "| " + " | ".join(line[name].ljust(width) for name, width in widths.items()) + " |"
        for line in lines
    )


def _target_row(record: Record, run: Sequence[Record]) -> dict[str, str]:
    ours, constructed, peer = record.ours(), record.ours(CONSTRUCTED), record.fastest_peer()
    unfused, verdict = record.ours(UNFUSED), judge(record, run)
    return {
        "Id": record.id,
        "Work": record.work,
        "jagged": _time(ours),
        "Fastest peer": f"{peer.library} {_time(peer)}" if peer else "-",
        "Speed-up": _ratio(peer, ours),
        "Of copy": _ratio(ours, record.best(peers.COPY)),
        "With constructor": (
            f"{_time(constructed)} ({_ratio(peer, constructed)})" if constructed else "-"
        ),
        "Unfused": f"{_time(unfused)} ({_ratio(unfused, ours)})" if unfused else "-",
        "Verdict": f"**{verdict.outcome}** {', '.join(verdict.details)}".strip(),
    }


def _peer_row(record: Record) -> dict[str, str]:
    row = {"Id": record.id, "Work": record.work}
    for library in peers.DISTRIBUTIONS:
        row[library] = "failed" if library in record.absent() else _time(record.best(library))
    copy = record.best(peers.COPY)
    return row | {"Copy": f"{_time(copy)} {copy.way}" if copy else "failed"}


def _compilation_row(entry: Compilation) -> dict[str, str]:
    return {
        "Id": entry.id,
        "Work": entry.work,
        "Milliseconds": f"{entry.milliseconds:,.1f}",
        "Verdict": f"**{'met' if entry.is_met else 'missed'}** {entry.target}",
    }


def write_csv(path: Path, run: Sequence[Record], compilations: Sequence[Compilation]) -> None:
    rows = [{"Threads": str(record.threads), **_target_row(record, run)} for record in run]
    rows += map(_compilation_row, compilations)
    with path.open("w", encoding="utf-8", newline="") as file:
        columns = dict.fromkeys(name for row in rows for name in row)
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(row | {"Verdict": row["Verdict"].replace("**", "")} for row in rows)


def markdown(
    machine: dict[str, Any], run: Sequence[Record], compilations: Sequence[Compilation]
) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    parts = ["# Benchmarks", f"{machine['cpu']}, {machine['cores']} cores. {versions}."]
    for threads in sorted({record.threads for record in run}):
        records = [record for record in run if record.threads == threads]
        parts.append(f"## {threads} thread{'s' if threads > 1 else ''}")
        parts.append(_table([_target_row(record, run) for record in records]))
        parts.append(_table([_peer_row(record) for record in records]))
    if compilations:
        parts += ["## Compiling", _table(list(map(_compilation_row, compilations)))]
    failures = dict.fromkeys(
        f"- {record.id}, {failure.library} ({failure.way}): {failure.reason}"
        for record in run
        for failure in record.failures
    )
    if failures:
        parts += ["## Failures", "\n".join(failures)]
    return "\n\n".join([*parts, "## Method", METHOD])
