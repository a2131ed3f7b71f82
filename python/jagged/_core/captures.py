"""Watches what a function can reach apart from its arguments, since a trace holds only for that."""

import ctypes
import dis
import functools
import gc
import inspect
import itertools
import operator
import pickle
import re
import sys
import types
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .lookup import Lookup
from .times import PYTHON_TIMES, zone_of

# What they define gives the same result for the same arguments, but for the `_VOLATILE` names.
_LIBRARIES = frozenset(
    [
        "abc",
        "builtins",
        "collections",
        "contextlib",
        "dataclasses",
        "enum",
        "functools",
        "_functools",
        "itertools",
        "jagged",
        "math",
        "ml_dtypes",
        "numpy",
        "operator",
        "_operator",
        "torch",
        "typing",
    ]
)
_VOLATILE = re.compile(
    # Draws that `random_state` may miss, files, the clock, the state of the process, and a table's.
    r"rand(n|int|perm|om)?(_like|_)?|default_rng|(bernoulli|multinomial|normal|poisson)_?|uniform_"
    r"|Generator|RandomState|fork_rng|get_rng_state|initial_seed"
    r"|r?sample|dropout|load(txt)?|(gen)?from_?(file|regex|txt)|memmap|open|environ|eval|exec|globals"
    r"|__import__|is_\w+_enabled|get_default_\w+|state_dict|statistics|(utc)?now|today"
)
# With these, code may read an attribute that it does not name.
_BY_ANY_NAME = frozenset(["getattr", "attrgetter", "methodcaller", "vars", "__dict__"])
_CACHED = type(functools.cache(abs))
_IMPORT = dis.opmap["IMPORT_NAME"]
_CONSTANTS = (int, float, complex, str, bytes, range, np.generic, np.dtype, np.ufunc, *PYTHON_TIMES)
# The garbage collector sees all that these hold, and all that Python's subclasses of them hold.
_TRANSPARENT = (
    *(object, dict, OrderedDict, defaultdict, list, tuple, set, frozenset, slice, property),
    *(functools.partial, staticmethod, classmethod),
    *(types.CellType, types.MethodType, types.SimpleNamespace),
)
# Flags of CPython's types.
_HAS_NO_CONSTRUCTOR, _HEAP_TYPE = 1 << 7, 1 << 9
# Looking at more would take as long as tracing.
_MOST_OBJECTS, _MOST_ARRAY_BYTES = 500, 4096


def _package(name: Any) -> str:
    return str(name).partition(".")[0]


def _imports_only_libraries(code: types.CodeType) -> bool:
    steps = list(dis.get_instructions(code))
    # Two steps before an import comes its level, which is 0 unless it is relative.
    return all(
        level.argval == 0 and _package(step.argval) in _LIBRARIES
        for level, step in zip(steps, steps[2:], strict=False)
        if step.opcode == _IMPORT
    )


def _names_in(code: types.CodeType) -> Iterator[str]:
    """Of globals and attributes. A string may be one too, for `getattr`."""
    yield from code.co_names
    if _IMPORT in code.co_code[::2] and not _imports_only_libraries(code):
        yield "__import__"
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str):
            yield constant


def is_constant(value: Any) -> bool:
    if value is None or value is ... or isinstance(value, _CONSTANTS):
        # A record may be a view of an array.
        return not isinstance(value, np.void)
    if isinstance(value, types.ModuleType):
        return _package(value.__name__) in _LIBRARIES
    if isinstance(value, types.FunctionType):
        is_named = "<locals>" not in value.__qualname__
        return is_named and _package(value.__globals__.get("__name__")) in _LIBRARIES
    if isinstance(value, type | types.BuiltinFunctionType):
        return _package(value.__module__) in _LIBRARIES
    kind = type(value)
    # A program asks a table for its contents in each call.
    return (
        isinstance(value, Lookup)
        or (kind.__module__, kind.__name__) in (("torch", "dtype"), ("torch", "device"))
        or kind.__name__ == "_ArrayFunctionDispatcher"
        or (inspect.isdatadescriptor(value) and not kind.__dictoffset__ and kind is not property)
    )


def list_generators(torch: Any) -> list[Any]:
    """PyTorch's global ones."""
    has_cuda = torch.cuda.is_initialized() and not torch.cuda.is_current_stream_capturing()
    return [torch.default_generator, *(torch.cuda.default_generators if has_cuda else ())]


def random_state() -> list[bytes]:
    """That of the libraries' global generators, which a draw changes under whatever name."""
    states = [pickle.dumps(np.random.get_state())] if "numpy.random" in sys.modules else []
    if (torch := sys.modules.get("torch")) is not None:
        # By address, since an op on these tensors would enter a graph that is being exported.
        tensors = [generator.get_state() for generator in list_generators(torch)]
        with torch._C.DisableTorchFunction():
            states += [ctypes.string_at(own.data_ptr(), own.numel()) for own in tensors]
    return states


def _has_size(namespace: Mapping[str, Any], size: int) -> bool:
    return len(namespace) == size


def _read(array: Any) -> tuple[object, ...]:
    return array.dtype, zone_of(array.dtype), array.shape, array.strides, array.tobytes()


def _holds(array: Any, contents: tuple[object, ...]) -> bool:
    return _read(array) == contents


def _is_in_c(kind: type) -> bool:
    is_like_a_class = kind.__flags__ & (_HEAP_TYPE | _HAS_NO_CONSTRUCTOR) == _HEAP_TYPE
    return not is_like_a_class or inspect.isbuiltin(vars(kind).get("__new__"))


def _is_transparent(kind: type) -> bool:
    return next(filter(_is_in_c, kind.__mro__)) in _TRANSPARENT


class Captures:
    """The objects that `roots` lead to now, through globals, closures, attributes and containers.

    They can be watched only if the contents of all show, as with `reads_arrays` those of NumPy's
    small arrays do. What `beyond` leads to is left to another's watch, but its code may name more
    in `roots`, and theirs more in it.
    """

    def __init__(self, *roots: Any, beyond: Any = None, reads_arrays: bool = False) -> None:
        self._roots, self._beyond, self._reads_arrays = roots, beyond, reads_arrays
        self.arrays: list[Any] = []
        self._holders: list[Any] = []
        self._dicts: list[dict[Any, Any]] = []
        self._lookups: list[Callable[[], Any]] = []
        self._names: set[str] = set()
        # Modules and classes, of which only what the code names counts, and the names so far.
        self._namespaces: list[tuple[Mapping[str, Any], set[str]]] = []
        visited: dict[int, Any] = {}
        self.are_watched = self._walk([beyond], visited)
        self._holders, self._dicts, self._lookups = [], [], []
        self.are_watched &= self._walk(list(roots), visited)
        if not self.are_watched:
            self._holders, self._dicts, self._lookups, self.arrays = [], [], [], []
        self._namespaces.clear()
        self._lengths = [len(held) if type(held) is list else None for held in self._holders]
        self._seen = self._look(self._holders)

    def are_unchanged(self) -> bool:
        return self._are_as_seen(self._holders)

    def renew(self) -> tuple["Captures", bool]:
        """After a call of the function: what to watch now, and whether the call's trace holds.

        A function that has changed them itself may do so in each call. Only entries at the end of
        lists, as in a log, do no harm.
        """
        if self.are_unchanged():
            return self, True
        pairs = zip(self._holders, self._lengths, strict=True)
        have_only_grown = self._are_as_seen([held if n is None else held[:n] for held, n in pairs])
        now = Captures(*self._roots, beyond=self._beyond, reads_arrays=self._reads_arrays)
        return now, have_only_grown

    def _are_as_seen(self, holders: list[Any]) -> bool:
        now = self._look(holders)
        return len(now) == len(self._seen) and all(map(operator.is_, now, self._seen))

    def _look(self, holders: list[Any]) -> list[Any]:
        # The garbage collector passes over keys that are strings.
        keys = itertools.chain(*self._dicts)
        return [*gc.get_referents(*holders), *keys, *map(operator.call, self._lookups)]

    def _watch_absent(self, names: set[str], namespace: Mapping[str, Any]) -> None:
        if absent := names.difference(namespace):
            self._lookups.append(functools.partial(namespace.keys().isdisjoint, absent))

    def _walk(self, pending: list[Any], visited: dict[int, Any]) -> bool:
        while pending or (pending := self._find_named()):
            value = pending.pop()
            if id(value) in visited:
                continue
            if is_constant(value):
                # It may have been imported under another name.
                if (inspect.isroutine(value) or inspect.isclass(value)) and _VOLATILE.fullmatch(
                    value.__name__
                ):
                    return False
                continue
            visited[id(value)] = value
            if (held := self._enter(value)) is None:
                return False
            pending += held
            if len(visited) + len(pending) > _MOST_OBJECTS:
                return False
        for namespace, done in self._namespaces:
            self._watch_absent(self._names - done, namespace)
            done |= self._names
            if self._names & _BY_ANY_NAME:
                self._lookups.append(functools.partial(_has_size, namespace, len(namespace)))
        return not any(map(_VOLATILE.fullmatch, self._names))

    def _watch(self, lookups: Sequence[Callable[[], Any]]) -> list[Any]:
        self._lookups += lookups
        return [lookup() for lookup in lookups]

    def _find_named(self) -> list[Any]:
        lookups: list[Callable[[], Any]] = []
        for namespace, done in self._namespaces:
            # Python itself calls the special methods.
            special = {n for n, v in namespace.items() if n[:2] == "__" and inspect.isfunction(v)}
            if self._names & _BY_ANY_NAME:
                special |= {name for name in namespace if name[:2] != "__"}
            names = (self._names | special).intersection(namespace) - done
            lookups += [functools.partial(namespace.get, name) for name in names]
            done |= names
        return self._watch(lookups)

    def _enter(self, value: Any) -> list[Any] | None:
        """What `value` holds, or None if that cannot be told."""
        if isinstance(value, types.FunctionType):
            names = set(_names_in(value.__code__))
            if _package(value.__globals__.get("__name__")) in _LIBRARIES:
                return list(value.__closure__ or ())
            self._names |= names
            used = [
                functools.partial(value.__globals__.get, n)
                for n in names & value.__globals__.keys()
            ]
            self._watch_absent(names, value.__globals__)
            self._holders.append(value)
            parts = value.__defaults__, value.__kwdefaults__, vars(value) or None
            if not vars(value):
                self._dicts.append(vars(value))
            return [*self._watch(used), *(value.__closure__ or ()), *filter(None, parts)]
        if isinstance(value, types.ModuleType | type):
            self._namespaces.append((vars(value), set()))
            return list(value.__bases__) if isinstance(value, type) else []
        if _package(type(value).__module__) == "jagged" and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if isinstance(value, _CACHED) and value.cache_parameters()["maxsize"] is None:
            # Under `functools.cache`, a function gives what the cache holds, or else adds to it.
            held = gc.get_referents(value)
            return [part for part in held if type(part) is dict and part is not vars(value)]
        if type(value) is np.ndarray and self._reads_arrays:
            if value.nbytes > _MOST_ARRAY_BYTES or value.dtype.hasobject or value.dtype.names:
                return None
            self.arrays.append(value)
            self._lookups.append(functools.partial(_holds, value, _read(value)))
            return [value.base]
        if not _is_transparent(type(value)):
            return None
        self._holders.append(value)
        if isinstance(value, dict):
            self._dicts.append(value)
        return gc.get_referents(value)
