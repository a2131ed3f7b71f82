"""Compiles a Python function of jagged ops as one program."""

import dataclasses
import datetime
import decimal
import functools
import inspect
import re
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, Generic, Self, overload

import numpy as np

from .. import _native
from .captures import Captures, is_constant, random_state
from .dynamo import Parameters, Result, breaks_graph
from .elements import Array
from .program import Program, compiled
from .program_cache import Programs
from .times import zone_of
from .tracing import Trace, active_trace

_TOLD_BY_REPR = (
    *(float, complex, np.inexact, decimal.Decimal, range),
    *(np.datetime64, np.timedelta64, datetime.datetime),
)


class Jitted(Generic[Parameters, Result]):
    """A function that is compiled once for each kind of arguments."""

    def __init__(
        self, function: Callable[Parameters, Result], static_argnames: Iterable[str]
    ) -> None:
        functools.update_wrapper(self, function)
        self._function: Callable[..., Any] = function
        self._static_names = tuple(static_argnames)
        # A builtin may have none.
        self._signature = inspect.signature(function) if self._static_names else inspect.Signature()
        for name in self._static_names:
            if name not in self._signature.parameters:
                raise ValueError(f"static_argnames has {name!r}, which is no parameter")
        self._programs = Programs()
        self._call = compiled(self._trace_and_watch, self._programs)
        self._captures: Captures | None = None
        self._has_changed = False

    def _split(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The static arguments, and the others."""
        if not self._static_names:
            return (), (args, kwargs)
        given = self._signature.bind(*args, **kwargs).arguments
        static = [(name, given.pop(name)) for name in self._static_names if name in given]
        return tuple((name, value, _exact(value)) for name, value in static), (given,)

    def _trace(self, _: Trace, *arguments: Any) -> Any:
        if not self._static_names:
            args, kwargs = arguments
            return self._function(*args, **kwargs)
        *static, given = arguments
        call = self._signature.bind_partial()
        call.arguments.update({**given, **{name: value for name, value, _ in static}})
        return self._function(*call.args, **call.kwargs)

    def _trace_and_watch(self, trace: Trace, *arguments: Any) -> Any:
        values = [entry[1] for entry in arguments[:-1] if self._static_names]
        before = self._captures
        # Arrays that change in each call are better left to the replay of a trace.
        own = before or Captures(self._function, reads_arrays=not self._has_changed)
        static = None if all(map(is_constant, values)) else Captures(*values, beyond=self._function)
        trace.feeds_floats = self._has_changed or not own.are_watched or bool(own.arrays)
        trace.watched_arrays = own.arrays
        state = random_state() if own.are_watched else None
        result = self._trace(trace, *arguments)
        own, is_steady = own.renew()
        is_steady &= state is None or state == random_state()
        if self._captures is not before:
            # Another thread's programs hold for what it has seen.
            self._programs.clear()
        self._captures = own
        self._has_changed |= not is_steady
        if not (is_steady and own.are_watched):
            trace.has_captures = True
            # Earlier programs hold for what is no longer watched.
            self._programs.clear()
        if static is not None:
            seen, is_steady = static.renew()
            trace.has_captures |= not (is_steady and seen.are_watched)
            trace.guards.append(lambda _: seen.are_unchanged())
        return result

    @breaks_graph
    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        static, arguments = self._split(args, kwargs)
        if (trace := active_trace.get()) is not None:
            return self._trace(trace, *static, *arguments)  # type: ignore[no-any-return]
        if self._captures is not None and not self._captures.are_unchanged():
            self._programs.clear()
            self._captures, self._has_changed = None, True
        return self._call(static, *arguments)  # type: ignore[no-any-return]

    def __reduce__(self) -> str | tuple[Any, ...]:
        return name_of(self) or (
            functools.partial(jit, static_argnames=self._static_names),
            (self._function,),
        )

    def __deepcopy__(self, _: Any) -> Self:
        # Like a function, which copies of an object share.
        return self

    def source(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> str:
        """The IR that a call with these arguments compiles, for `jagged-opt` or `jagged-run`."""
        return Program(self._trace, *self._split(args, kwargs)).source

    def arguments(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> list[Array]:
        """Copies of what that IR takes, in order: arrays, numbers, the parts of jagged and keyed
        tensors, and the array that a lookup in a table reads."""
        static, given = self._split(args, kwargs)
        return Program(self._trace, static, given).list_arguments(given)

    def explain(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> str:
        """By source line: the form that each op takes, what is fused, and where a GPU is read."""
        program = Program(self._trace, *self._split(args, kwargs))
        lines = dict.fromkeys(
            _native.explain(program.source, program.target != "cpu").splitlines(True)
        )
        return "".join(sorted(lines, key=_line_number))


def name_of(wrapper: Any) -> str | None:
    """The name by which pickle finds it, if as a decorator it has taken that of its function."""
    found = sys.modules.get(wrapper.__module__)
    name: str = getattr(wrapper, "__qualname__", "")
    for part in name.split("."):
        found = getattr(found, part, None)
    return name if found is wrapper else None


def list_names(names: Iterable[str]) -> list[str]:
    """A lone string is one name."""
    return [names] if isinstance(names, str) else list(names)


def _line_number(remark: str) -> int:
    found = re.search(r":(\d+): ", remark)
    return int(found[1]) if found else 0


def _has_equality(kind: Any) -> bool:
    return kind.__eq__ is not object.__eq__


def _exact(value: Any) -> object:
    """What tells equal values apart, as 0, 0.0 and -0.0, or an hour and 60 minutes."""
    kind = type(value)
    if dataclasses.is_dataclass(kind) and _has_equality(kind):
        compared = {field.name: field.compare for field in dataclasses.fields(kind)}
        # The others may lead back to it.
        return kind, *[
            (_exact if compared.get(name) else _identify)(getattr(value, name))
            for name in {**compared, **getattr(value, "__dict__", {})}
        ]
    if isinstance(value, tuple | frozenset) and not object.__getstate__(value):
        return kind, *map(_exact, value)
    return _identify(value)


def _identify(value: Any) -> object:
    """An object with attributes stands only for itself, since its `==` may pass over some."""
    if isinstance(value, np.dtype):
        return value, zone_of(value)
    if not (is_constant(value) or isinstance(value, (*_TOLD_BY_REPR, types.MethodType))):
        return id(value)
    if _has_equality(type(value)) and object.__getstate__(value):
        return id(value)
    return type(value), repr(value) if isinstance(value, _TOLD_BY_REPR) else value


@overload
def jit(
    function: Callable[Parameters, Result], *, static_argnames: Iterable[str] = ()
) -> Jitted[Parameters, Result]: ...
@overload
def jit(
    *, static_argnames: Iterable[str] = ()
) -> Callable[[Callable[Parameters, Result]], Jitted[Parameters, Result]]: ...
def jit(function: Callable[..., Any] | None = None, *, static_argnames: Iterable[str] = ()) -> Any:
    """Traces `function` and compiles it as one program.

    Numbers among the arguments are run-time values, unless `static_argnames` names them. A
    function that captures a large or changing array is traced again in each call.
    """
    names = list_names(static_argnames)
    return (
        functools.partial(Jitted, static_argnames=names)
        if function is None
        else Jitted(function, names)
    )
