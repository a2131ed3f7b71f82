"""Python's lists of numbers as arrays, which a traced function may keep."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Portable
from .conversions import from_numbers
from .elements import INT64, Array
from .nesting import require_shallow
from .traced_numbers import TracedNumber
from .tracing import active_trace

# A union would be built anew in every call.
LISTS = (list, tuple, range)


def _holds_traced(entry: object) -> bool:
    if isinstance(entry, list | tuple):
        return any(map(_holds_traced, entry))
    return isinstance(entry, TracedNumber)


def as_array(
    array: object, empty_dtype: DTypeLike = INT64, convert: Callable[[object], Array] = from_numbers
) -> Any:
    """Python lists become arrays here, since an op would take their entries one by one."""
    if not isinstance(array, LISTS):
        return array
    require_shallow(array)
    trace = active_trace.get()
    if trace is not None and _holds_traced(array):
        return trace.array_of(array)
    converted = convert(array)
    return as_constant(converted if converted.size else converted.astype(empty_dtype))


def as_constant(array: object) -> Any:
    """A traced function keeps the arrays that it makes, so a caller must not write to them."""
    if active_trace.get() is not None and isinstance(array, np.ndarray):
        array.flags.writeable = False
    return array.view(Portable) if type(array) is np.ndarray else array
