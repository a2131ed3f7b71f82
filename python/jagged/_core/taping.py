"""Keeps the calls of public ops on a tape, from which `vjp` derives their gradient."""

import functools
from collections.abc import Callable
from typing import Any

from .containers import Container
from .dynamo import breaks_graph
from .tracing import CALLS, Parameters, Result, Step, active_trace, name_call


def operands_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """The arguments of an op, and the entries of those that are lists."""
    given = [*args, *kwargs.values()]
    return given + [item for value in given if isinstance(value, list | tuple) for item in value]


def taped(
    function: Callable[Parameters, Result], add_shortcut: Callable[..., Any] | None = None
) -> Callable[Parameters, Result]:
    """Marks a public op that has a gradient. The ops that it calls itself are not recorded.

    On a keyed tensor it has none of its own, and so the ops on the parts are recorded instead.
    """
    name = name_call(function)

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        trace = active_trace.get()
        if trace is None:
            return function(*args, **kwargs)
        if any(isinstance(operand, Container) for operand in operands_of(args, kwargs)):
            return function(*args, **kwargs)
        if trace.tape is None or trace.observer is not None:
            return trace.observe(name, function, args, kwargs)
        tape, trace.tape = trace.tape, None
        try:
            result = function(*args, **kwargs)
        finally:
            trace.tape = tape
        tape.append(Step(op, args, kwargs, result))
        return result

    op = CALLS[name] = breaks_graph(call, add_shortcut(call) if add_shortcut else None)
    return op
