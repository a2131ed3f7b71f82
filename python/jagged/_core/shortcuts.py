"""Lets a call that looks like an earlier one skip the op's Python code.

Two calls look alike if their arrays agree in dtype and rank, their jagged tensors in type, and all
else in value. If the op did nothing but hand the arrays to one program, it would do so again.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .. import _native
from .dynamo import Parameters, Result, breaks_graph
from .settings import checks_enabled
from .tensor import JaggedTensor
from .tracing import active_trace

# While a call is watched: the programs, the leaves and the result of each compiled call in it.
watched_runs: ContextVar[list[Any] | None] = ContextVar("watched_runs", default=None)


def _learn(
    op: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], arrays: list[Any]
) -> tuple[Any, list[Any], list[Any], list[int]]:
    """The call's result, its programs, its leaves with no arrays, and the place of each array."""
    runs: list[Any] = []
    token = watched_runs.set(runs)
    try:
        result = op(*args, **kwargs)
    finally:
        watched_runs.reset(token)
    if len(runs) == 1 and runs[0][2] is result:
        programs, leaves, _ = runs[0]
        places = {id(leaf): n for n, leaf in enumerate(leaves) if not _is_number(leaf)}
        numbers = [leaf if _is_number(leaf) else None for leaf in leaves]
        # An array that is given twice would not show which of its places is which.
        if numbers.count(None) == len(arrays) and sorted(places) == sorted(map(id, arrays)):
            return result, programs, numbers, [places[id(array)] for array in arrays]
    return result, [], [], []


def _is_number(leaf: Any) -> bool:
    return type(leaf) in (int, float)


def with_shortcut(op: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """`breaks_graph`, for an op that looks at no size or element of the arrays that it hands on."""
    shortcut = _native.Shortcut(op, _learn, JaggedTensor, active_trace, checks_enabled)
    return breaks_graph(op, shortcut.call)
