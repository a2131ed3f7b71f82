"""Reverse differentiation of a traced function."""

import copy
import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from .._core.arguments import rebuild
from .._core.elements import DType, kind_of
from .._core.ir_text import is_uniform
from .._core.jit import Jitted
from .._core.taping import operands_of
from .._core.tensor import TracedJagged, trace_tensor
from .._core.tracing import Step, Trace, TracedTensor, active_trace
from . import layouts
from .elementwise import astype, where
from .gradient_rules import RULES
from .indexing import getitem_grad
from .keyed import KeyedJaggedTensor
from .keyed_ops import trace_keyed
from .structure import regroup
from .unbroadcast import widen

VALUES = TracedJagged.values.fget  # type: ignore[attr-defined]
# The ops whose result has the very values of one argument, and the place of that argument.
_KEEP_VALUES: dict[Any, int] = {
    layouts.from_offsets: 0,
    layouts.with_values: 1,
    layouts.assume: 0,
    regroup: 0,
}


def _is_real(value: Any) -> bool:
    return isinstance(value, TracedTensor) and kind_of(value.dtype) == "f"


def _map_tensors(function: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `function` of each tensor of floats in it, and None for any other leaf.

    A keyed tensor keeps its other parts, which say where its values and weights belong.
    """
    if isinstance(value, KeyedJaggedTensor):
        parts = {"rows": value._parts.rows, "weights": value._parts.weights}
        # Both must lie on the offsets that the keyed tensor has.
        own = {n: getitem_grad(function(x), x, ()) for n, x in parts.items() if _is_real(x)}
        return value._replace(**own)
    if isinstance(value, dict):
        return {name: _map_tensors(function, item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return rebuild(value, [_map_tensors(function, item) for item in value])
    return function(value) if _is_real(value) else None


def _tensors_in(value: Any) -> list[Any]:
    """Those of floats."""
    if isinstance(value, KeyedJaggedTensor):
        value = value._parts[:2]
    if isinstance(value, dict | tuple | list):
        items = value.values() if isinstance(value, dict) else value
        return [x for item in items for x in _tensors_in(item)]
    return [value] if _is_real(value) else []


def _set_apart(value: Any) -> Any:
    """`value` with tensors of its own, since a function may also get one in another way."""
    if isinstance(value, KeyedJaggedTensor):
        rows, weights = _set_apart(value._parts[:2])
        return value._replace(rows=rows, weights=weights)
    if isinstance(value, dict):
        return {name: _set_apart(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return rebuild(value, list(map(_set_apart, value)))
    return copy.copy(value) if _is_real(value) else value


def _find_values(tape: list[Step]) -> dict[int, Any]:
    """The array that is the `values` of each jagged result, by its identity, where that is known.

    The gradient of `values` goes straight there, as a jagged one has none outside its window.
    """
    arrays: dict[int, Any] = {}
    for function, args, kwargs, result in tape:
        # Uniform rows lose their window.
        place = _KEEP_VALUES.get(function)
        if place is not None and not any(map(is_uniform, result._facts()[0])):
            source = args[place] if args[place:] else kwargs.get("values", kwargs.get("x"))
            arrays[id(result)] = (
                arrays.get(id(source)) if isinstance(source, TracedJagged) else source
            )
    return {number: array for number, array in arrays.items() if isinstance(array, TracedTensor)}


def _pull_back(
    trace: Trace, tape: list[Step], inputs: list[Any], seeds: Iterable[tuple[Any, Any]]
) -> Any:
    # Tensors compare elementwise, so they are told apart by their identity.
    varied = trace.varied = set(map(id, _tensors_in(inputs)))
    for step in tape:
        if any(id(x) in varied for x in operands_of(step.args, step.kwargs)):
            if isinstance(step.result, tuple):
                raise TypeError("a sparse gradient cannot be differentiated")
            if kind_of(step.result.dtype) == "c":
                raise TypeError("vjp does not differentiate through complex numbers")
            if _is_real(step.result):
                varied.add(id(step.result))
    terms: defaultdict[int, list[Any]] = defaultdict(list)
    for result, upstream in seeds:
        terms[id(result)].append(upstream)
    arrays = _find_values(tape)
    for function, args, kwargs, result in reversed(tape):
        if id(result) not in terms or id(result) not in varied:
            continue
        if id(kwargs.get("fill")) in varied:
            raise TypeError("a fill has no gradient")
        upstream = _add_up(terms[id(result)], result.dtype)
        if function is VALUES and id(args[0]) in arrays:
            terms[id(arrays[id(args[0])])].append(upstream)
            continue
        for x, make in RULES[function](upstream, result, *args, **kwargs):
            if id(x) in varied:
                terms[id(x)].append(make())
    return _map_tensors(
        lambda x: _add_up(terms[id(x)], x.dtype) if id(x) in terms else where(True, 0, x), inputs
    )


def _add_up(terms: list[Any], dtype: DType) -> Any:
    """In pairs, and with a narrow float rounded only once."""
    if terms[2:] and widen(dtype) != dtype:
        terms = [astype(term, widen(dtype)) for term in terms]
    while terms[1:]:
        terms = [functools.reduce(operator.add, terms[n : n + 2]) for n in range(0, len(terms), 2)]
    return terms[0] if terms[0].dtype == dtype else astype(terms[0], dtype)


def _require_same_shape(given: tuple[Any, ...], wanted: tuple[Any, ...]) -> None:
    if given != wanted:
        raise ValueError(f"upstream must have the shape {wanted} of its result, but it has {given}")


def _seeds(trace: Trace, results: Any, upstream: Any) -> list[tuple[Any, Any]]:
    if upstream is None:
        return []
    if isinstance(results, KeyedJaggedTensor):
        if not isinstance(upstream, KeyedJaggedTensor) or upstream._keys != results._keys:
            raise TypeError(f"upstream must be a keyed tensor with the keys {results.keys}")
        results = trace_keyed(trace, results)._parts[:2]
        pairs = zip(results, upstream._parts, strict=False)
        upstream = [given if _is_real(part) else None for part, given in pairs]
    if isinstance(results, dict):
        if not isinstance(upstream, dict) or upstream.keys() != results.keys():
            raise ValueError(f"upstream must be a dict with the keys {list(results)}")
        results, upstream = list(results.values()), [upstream[name] for name in results]
    if isinstance(results, tuple | list):
        if not isinstance(upstream, tuple | list) or len(upstream) != len(results):
            raise ValueError(f"upstream must have an entry for each of the {len(results)} results")
        return [
            seed for pair in zip(results, upstream, strict=True) for seed in _seeds(trace, *pair)
        ]
    if not _is_real(results):
        raise TypeError("a result that is no tensor of floats must have None as its upstream")
    given: Any = trace_tensor(trace, upstream)
    if (type(given), given.ndim, given.dtype) != (type(results), results.ndim, results.dtype):
        raise TypeError("upstream must have the dtype and the axes of its result")
    return [(results, given)]


def vjp(function: Callable[..., Any], argnums: int | Iterable[int] = 0) -> Jitted[..., Any]:
    """A jitted `pullback(upstream, *args)`: the gradient of `function(*args)` for `args[argnums]`.

    `upstream` is shaped like the result, with None for a part that has none. For several `argnums`
    the pullback gives a tuple. The gradient of a dict, a list or a keyed tensor is one too.
    """
    return make_pullback(function, argnums, is_for_autograd=False)


def make_pullback(
    function: Callable[..., Any], argnums: int | Iterable[int], *, is_for_autograd: bool
) -> Jitted[..., Any]:
    """Autograd has checked the shape of an upstream, and has one for each of a result's values."""
    numbers = [argnums] if isinstance(argnums, int) else list(argnums)

    def pullback(upstream: Any, *args: Any, **kwargs: Any) -> Any:
        trace = active_trace.get()
        if trace is None or trace.tape is not None:
            raise TypeError("a pullback cannot be differentiated")
        if not all(-len(args) <= n < len(args) and _tensors_in(args[n]) for n in numbers):
            raise TypeError(f"argnums must name tensors of floats, but it is {argnums}")
        varied = {n % len(args) for n in numbers}
        args = tuple(_set_apart(x) if n in varied else x for n, x in enumerate(args))
        tape: list[Step] = []
        trace.tape = tape
        try:
            results = function(*args, **kwargs)
        finally:
            trace.tape = None
        seeds = _seeds(trace, results, upstream)
        if is_for_autograd:
            arrays = _find_values(tape)
            seeds = [(arrays[id(y)], u.values) if id(y) in arrays else (y, u) for y, u in seeds]
        else:
            trace.later_checks += [(_require_same_shape, (u.shape, y.shape)) for y, u in seeds]
        # This reads no element of a result, but holds its rows against those of the upstream.
        seeds = [(result, where(True, given, result)) for result, given in seeds]
        refused, trace.refuses_ambiguity = trace.refuses_ambiguity, False
        found = _pull_back(trace, tape, [args[n] for n in numbers], seeds)
        trace.refuses_ambiguity = refused
        return found[0] if isinstance(argnums, int) else tuple(found)

    return Jitted(pullback, ())
