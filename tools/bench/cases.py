"""What a benchmark row is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from inputs import Array

Input = TypeVar("Input")
Call = Callable[[], Any]
Arrays = tuple[Array, ...]

# The ways in which jagged itself is timed.
CALL = "call"
CONSTRUCTED = "constructor and call"
UNFUSED = "one call for each op"
LOOKUP = "lookup alone"
SMALL = "call on a small input"


def dense_result(result: Any) -> Arrays:
    return (np.asarray(result),)


def jagged_result(result: Any) -> Arrays:
    compact = result.compact()
    return np.asarray(compact.values), np.asarray(compact.lengths)


def joined(rows: Sequence[Array]) -> Arrays:
    """A list of rows in the form of `jagged_result`."""
    return np.concatenate(rows), np.array([len(row) for row in rows])


@dataclass(frozen=True)
class Candidate(Generic[Input]):
    """One way to do a case's work with one library."""

    library: str
    way: str
    # Converts an input, untimed, and returns the call to time.
    bind: Callable[[Input], Call]
    # Converts a result for comparison, untimed. None for yardsticks that do other work.
    unpack: Callable[[Any], Arrays] | None = dense_result


@dataclass(frozen=True)
class Target:
    speedup: float | None = None
    # The same with the constructor.
    constructed: float | None = None
    # A call that takes less is not held against its peers.
    least_us: float = 0
    of_copy: float | None = None
    of_yardstick: float | None = None
    # The part of the yardstick's time that stands for the work of the case.
    yardstick_share: float = 1
    # Another of jagged's candidates, and the most times as long as that one that the call may take.
    of_own: tuple[str, float] | None = None
    # The peer that `speedup` is against, where it is not the fastest one.
    against: str | None = None
    # For a peer that runs our own IR: the most times as long as jagged that it may take.
    peer_within: float | None = None
    over_unfused: float | None = None
    no_copy: bool = False
    scales: bool = False
    # The work of the case with a tenth of the data.
    grows_from: str | None = None
    # Whether peers are expected that cannot do the work, which then do not count.
    allows_refusals: bool = False


@dataclass(frozen=True)
class Case(Generic[Input]):
    work: str
    target: Target
    inputs: Sequence[Input]
    reference: Callable[[Input], Arrays]
    candidates: Sequence[Candidate[Input]]
    # The array that jagged's result should be a view of.
    viewed: Callable[[Input], Array] | None = None
    # The error that is allowed in floats, as a share of the largest.
    tolerance: float = 0
