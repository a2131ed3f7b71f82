"""Time zones, and Python's times as NumPy's.

A time with a zone is an instant, held in UTC. The zone is in the metadata of its dtype, which
NumPy's equality ignores, so whatever is cached by a dtype must be cached by `zone_of` it too.
"""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np

from .elements import Array, DType

PYTHON_TIMES = (datetime.date, datetime.timedelta)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def zone_of(dtype: DType) -> str | None:
    return dtype.metadata.get("timezone") if dtype.metadata else None


def with_zone(dtype: DType, zone: str | None) -> DType:
    """Only a datetime64 has a zone, and other dtypes stay as they are."""
    if dtype.kind != "M":
        return dtype
    return np.dtype(dtype.str, metadata={"timezone": zone}) if zone else np.dtype(dtype.str)


def common_zone(dtypes: Iterable[DType]) -> str | None:
    """That of the first datetime64, if they all have one."""
    zones = [zone_of(dtype) for dtype in dtypes if dtype.kind == "M"]
    if any(zones) and not all(zones):
        raise TypeError(
            f"times with a zone ({next(filter(None, zones))}) cannot be mixed with times "
            "that have none"
        )
    return zones[0] if zones else None


def to_time(time: Any) -> Array:
    """A time or a duration of Python's or NumPy's, as an array with no axes."""
    is_aware = isinstance(time, datetime.datetime) and time.tzinfo is not None
    if hasattr(time, "asm8"):
        # Those of pandas have nanoseconds.
        array = np.asarray(time.asm8)
    elif is_aware or isinstance(time, datetime.timedelta):
        ticks = (time - _EPOCH if is_aware else time) // datetime.timedelta.resolution
        array = np.array(ticks, np.int64).view("M8[us]" if is_aware else "m8[us]")
    else:
        array = np.asarray(time if isinstance(time, np.generic) else np.datetime64(time))
    return array.view(with_zone(array.dtype, "UTC")) if is_aware else array


def to_aware(instants: Array) -> Array:
    """Python's objects, which would otherwise pass for local times."""

    def mark(time: object) -> object:
        return time.replace(tzinfo=datetime.UTC) if isinstance(time, datetime.datetime) else time

    return np.asarray(np.frompyfunc(mark, 1, 1)(instants.astype(object)))
