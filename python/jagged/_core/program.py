"""Traces a function into a program, compiles that, and keeps it for the calls that it fits."""

import itertools
import sys
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from .. import _native
from .arguments import flatten, rebuild, stand_in
from .arrays import from_numpy, is_shared, to_host
from .containers import Container
from .devices import DeviceLibrary
from .elements import INT64, Array, DType
from .feeds import Feed, speed_up
from .placement import call_on_device, find_library, refuse_mixed_devices
from .program_cache import Programs, load_code
from .replay import BuilderMemory
from .settings import cache_directory, checks_enabled, cpu, target
from .shortcuts import watched_runs
from .tensor import JaggedTensor, TracedJagged
from .times import zone_of
from .traced import TracedArray, TracedValue
from .traced_numbers import TracedSize, to_feeds
from .tracing import Trace, active_trace

# Gives a part of a call's result, from the program's results and the call's leaves.
Assemble = Callable[[list[Array], list[Any]], Any]


def _checked(assemble: Assemble, check: Callable[..., object], given: Assemble) -> Assemble:
    def assemble_and_check(arrays: list[Array], leaves: list[Any]) -> Any:
        result = assemble(arrays, leaves)
        check(*given(arrays, leaves))
        return result

    return assemble_and_check


class Program:
    """`function(trace, *static, *arguments)`, for any arguments that have the key of these."""

    def __init__(
        self,
        function: Callable[..., object],
        static: tuple[object, ...],
        arguments: tuple[object, ...],
        memory: BuilderMemory | None = None,
    ) -> None:
        leaves: list[Any] = []
        flatten(arguments, leaves)
        trace = Trace(leaves, memory)
        self.run: Callable[[list[Any]], Any] = self._compile_and_run
        self._values: list[int] = []
        self._results: list[tuple[DType, bool]] = []
        try:
            with trace.activate():
                result = function(trace, *static, *stand_in(arguments, trace, itertools.count()))
                self._feeds = list(map(speed_up, trace.feeds))
                self._library = find_library(_native.feed_all(self._feeds, leaves))
                self._assemble = self._plan(result, trace)
                for check, given in trace.later_checks:
                    self._assemble = _checked(self._assemble, check, self._plan(given, trace))
        finally:
            # The program may keep the trace, and must not keep these arrays alive through it.
            leaves.clear()
        self.source = trace.builder.source(self._values, True)
        self._text = trace.builder.source(self._values, trace.has_imports)
        self._names_places = trace.has_imports
        self._dlpack_codes, self.guards = trace.dlpack_codes, trace.guards
        self.has_captures = trace.has_captures
        trace.finish()

    def _plan(self, result: object, trace: Trace) -> Assemble:
        first = len(self._results)
        if isinstance(result, TracedValue):
            trace.value_of(result)
        if isinstance(result, TracedJagged):
            # A GPU would have to wait, so there a slice is trimmed when its values are asked for.
            if self._library is None and target() == "cpu":
                result._trim()
            kind = result._type
            self._values.append(result._value)
            self._results.append((result.dtype, result._may_share))
            self._results += [(result._offsets_dtype, True)] * len(kind.facts)
            end, levels, library = len(self._results), sys.intern(kind.levels), result._library
            if self._library is not None and not isinstance(library, DeviceLibrary):
                library = self._library
            return _native.JaggedTensorResult(
                JaggedTensor, first, end, levels, library, result._marks
            )
        if isinstance(result, TracedArray):
            self._values.append(result._value)
            self._results.append((result.dtype, result._may_share))
            library = result._library
            if result._number_class:
                return lambda arrays, _: to_host(arrays[first]).item()
            if library is None and self._library is None:
                return _native.ArrayResult(first)
            return lambda arrays, _: from_numpy(arrays[first], library)
        if isinstance(result, TracedSize):
            self._values.append(result._value)
            self._results.append((INT64, True))
            return lambda arrays, _: int(arrays[first])
        if isinstance(feed := to_feeds(result), Feed):
            return lambda _, leaves: feed(leaves)
        if isinstance(result, Container):
            static, traced = result._take_apart()
            parts = self._plan(traced, trace)
            return lambda *call: result._put_together(static, parts(*call))
        if isinstance(result, tuple | list):
            items = [self._plan(item, trace) for item in result]
            if type(result) is list and {*map(type, items)} == {_native.ArrayResult}:
                return lambda arrays, _: arrays[first : first + len(items)]
            if type(result) is list:
                return lambda arrays, leaves: [item(arrays, leaves) for item in items]
            return lambda *call: rebuild(result, [item(*call) for item in items])
        if isinstance(result, dict):
            entries = {name: self._plan(item, trace) for name, item in result.items()}
            return lambda *call: {name: item(*call) for name, item in entries.items()}
        # An array that is returned as it is has been captured too.
        trace.has_captures |= isinstance(result, JaggedTensor) or is_shared(result)
        return lambda *_: result

    def list_arguments(self, arguments: tuple[object, ...]) -> list[Array]:
        leaves: list[Any] = []
        flatten(arguments, leaves)
        fed = _native.feed_all(self._feeds, leaves)
        return [np.array(x if np.isscalar(x) else to_host(x), order="C") for x in fed]

    @property
    def target(self) -> str:
        return target() if self._library is None else self._library.target

    def _compile(self) -> _native.Program:
        options = f"target={self.target} cpu={cpu()} checks={str(checks_enabled.get()).lower()}"
        # Functions in different places share their code, and a traceback has the place anyway.
        options += f" locations={str(self._names_places).lower()}"
        codes, results = tuple(self._dlpack_codes), tuple(self._results)
        zones = tuple(zone_of(dtype) for dtype, _ in results)
        return load_code(self.source, self._text, options, cache_directory(), codes, results, zones)

    def _compile_and_run(self, leaves: list[Any]) -> Any:
        if self._library is not None:
            refuse_mixed_devices(self._library, leaves)
        code = self._compile()
        self.run = _native.Run(code, self._feeds, self._assemble, self._library, call_on_device)
        return self.run(leaves)


_dispatch = _native.Dispatcher(flatten, active_trace, checks_enabled, watched_runs).dispatch


def join_trace(function: Callable[..., object], *arguments: object) -> object:
    """`function(trace, *arguments)`, as a part of the function that is being traced."""
    trace = active_trace.get()
    assert trace is not None
    return trace.join(function, *arguments)


def compiled(
    function: Callable[..., object], programs: Programs | None = None
) -> Callable[..., Any]:
    """Turns `function(trace, *static, *arguments)` into `call(static, *arguments)`.

    A call joins the function that is being traced, if there is one, and otherwise runs at once.
    """
    kept = Programs() if programs is None else programs
    memory: BuilderMemory | None = None

    def join(static: tuple[object, ...], arguments: tuple[object, ...]) -> object:
        return join_trace(function, *static, *arguments)

    def add(key: Hashable, static: tuple[object, ...], arguments: tuple[object, ...]) -> Program:
        nonlocal memory
        clears = kept.clears
        program = Program(function, static, arguments, memory)
        if program.has_captures:
            memory = memory or BuilderMemory()
        else:
            kept.add(key, program, clears)
        return program

    return partial(_dispatch, (kept.by_key, join, add))
