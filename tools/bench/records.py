"""Measurements, in the form that child processes hand back and `--json` writes."""

from dataclasses import dataclass, field
from typing import Any

from cases import CALL, Target
from peers import COPY, JAGGED, YARDSTICK


@dataclass(frozen=True)
class Timing:
    library: str
    way: str
    median_us: float
    lower_quartile_us: float
    upper_quartile_us: float
    samples: int
    page_faults_per_call: float


@dataclass(frozen=True)
class Failure:
    library: str
    way: str
    reason: str


@dataclass
class Record:
    id: str
    work: str
    threads: int
    target: Target
    timings: list[Timing] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    # Whether the command line left out a peer of this row.
    partial: bool = False
    shares_memory: bool | None = None

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Record":
        nested: dict[str, Any] = {
            "target": Target(**fields["target"]),
            "timings": [Timing(**timing) for timing in fields["timings"]],
            "failures": [Failure(**failure) for failure in fields["failures"]],
        }
        return Record(**(fields | nested))

    def ours(self, way: str = CALL) -> Timing | None:
        return next((t for t in self.timings if (t.library, t.way) == (JAGGED, way)), None)

    def best(self, library: str) -> Timing | None:
        ways = [t for t in self.timings if t.library == library]
        return min(ways, key=lambda t: t.median_us, default=None)

    def fastest_peer(self) -> Timing | None:
        others = [t for t in self.timings if t.library not in (JAGGED, COPY, YARDSTICK)]
        return min(others, key=lambda t: t.median_us, default=None)

    def absent(self) -> list[str]:
        """The libraries that this row names and that have no timing."""
        named = {failure.library for failure in self.failures}
        if self.target.against:
            named.add(self.target.against)
        return sorted(library for library in named if self.best(library) is None)
