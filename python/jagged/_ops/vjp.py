"""`vjp`, which hands a traced function's tensors to the compiler's rules."""

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._core.arguments import rebuild
from .._core.arrays import is_shared
from .._core.elements import Array, kind_of
from .._core.jit import Jitted
from .._core.program import join_trace
from .._core.tensor import JaggedTensor, TracedJagged, trace_result, trace_tensor
from .._core.traced import SLICE, TracedArray, TracedTensor
from .._core.traced_numbers import TracedNumber
from .._core.tracing import Trace
from .elementwise import where
from .indexing import getitem
from .keyed import KeyedJaggedTensor
from .keyed_ops import trace_keyed


def _is_real(value: object) -> bool:
    return isinstance(value, TracedTensor) and kind_of(value.dtype) == "f"


def _map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _map_leaves(change, item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return rebuild(value, [_map_leaves(change, item) for item in value])
    return change(value)


def _trace_captured(trace: Trace, leaf: object) -> object:
    if isinstance(leaf, KeyedJaggedTensor):
        return trace_keyed(trace, leaf)
    return trace_tensor(trace, leaf) if isinstance(leaf, JaggedTensor) or is_shared(leaf) else leaf


def _map_floats(change: Callable[[Any], Any], value: Any, is_gradient: bool = False) -> Any:
    """`value` with `change` of each tensor of floats. A gradient has None for other leaves."""

    def visit(leaf: Any) -> Any:
        if not isinstance(leaf, KeyedJaggedTensor):
            return change(leaf) if _is_real(leaf) else None if is_gradient else leaf
        parts = {"rows": leaf._parts.rows, "weights": leaf._parts.weights}
        changed = {name: change(x) for name, x in parts.items() if _is_real(x)}
        if is_gradient:
            # Both must lie on the offsets that the keyed tensor has.
            changed = {name: where(False, parts[name], x) for name, x in changed.items()}
        return leaf._replace(**changed)

    return _map_leaves(visit, value)


def _list_floats(value: object) -> list[TracedTensor]:
    found: list[TracedTensor] = []
    _map_floats(found.append, [value])
    return found


def _pair_up(trace: Trace, results: Any, upstream: Any) -> list[tuple[Any, Any]]:
    """Each result that has an upstream, with that."""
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
            pair for both in zip(results, upstream, strict=True) for pair in _pair_up(trace, *both)
        ]
    if not _is_real(results):
        raise TypeError("a result that is no tensor of floats must have None as its upstream")
    given = trace_tensor(trace, upstream)
    if (type(given), given.ndim, given.dtype) != (type(results), results.ndim, results.dtype):
        raise TypeError("upstream must have the dtype and the axes of its result")
    return [(results, given)]


def _unit_axes(array: Array) -> int:
    return sum(1 << axis for axis, size in enumerate(array.shape) if size == 1)


def differentiate(
    trace: Trace,
    inputs: Sequence[TracedTensor],
    pairs: Sequence[tuple[TracedTensor, TracedTensor]],
    checks_upstreams: bool,
) -> list[TracedTensor]:
    """The gradient of each input, given pairs of a result and its upstream."""
    # The host sees which axes of an argument may be stretched.
    feeds = [
        x._feed if isinstance(x, TracedArray) and trace.sees_arguments else None for x in inputs
    ]
    units = [None if feed is None else _unit_axes(trace.sample(feed)) for feed in feeds]
    trace.locate()
    found = trace.builder.add_vjp(
        [x._value for x in inputs],
        units,
        [trace.value_of(result) for result, _ in pairs],
        [upstream._value for _, upstream in pairs],
        checks_upstreams,
    )
    gradients: list[TracedTensor] = []
    for x, feed, (value, needs_units) in zip(inputs, feeds, found, strict=True):
        if feed and needs_units:
            trace.ask(_unit_axes, TracedNumber(feed))
        gradients.append(trace_result(trace, value, x.dtype, x._library, False))
        # It may lie on the offsets of its input or of an upstream.
        if isinstance(x, TracedJagged):
            gradients[-1]._marks = max(own._marks & SLICE for own in [x, *(u for _, u in pairs)])
    return gradients


def vjp(function: Callable[..., Any], argnums: int | Iterable[int] = 0) -> Jitted[..., Any]:
    """A jitted `pullback(upstream, *args)`: the gradient of `function(*args)` for `args[argnums]`.

    `upstream` is shaped like the result, with None for a part that has none. For several `argnums`
    the pullback gives a tuple. The gradient of a dict, a list or a keyed tensor is one too. A
    pullback can itself be differentiated.
    """
    numbers = [argnums] if isinstance(argnums, int) else list(argnums)

    def pullback(upstream: Any, *args: Any, **kwargs: Any) -> Any:
        return join_trace(pull, upstream, args, kwargs)

    def pull(trace: Trace, upstream: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        inputs: list[TracedTensor] = []

        def set_apart(x: Any) -> TracedTensor:
            """A value of its own, since the function may also get this one in another way."""
            inputs.append(copy.copy(x))
            inputs[-1]._value = getitem(x, ())._value
            return copy.copy(inputs[-1])._viewing(x)

        named = {n % len(args): args[n] for n in numbers if -len(args) <= n < len(args)}
        named = _map_leaves(functools.partial(_trace_captured, trace), named)
        if not all(
            -len(args) <= n < len(args) and _list_floats(named[n % len(args)]) for n in numbers
        ):
            raise TypeError(f"argnums must name tensors of floats, but it is {argnums}")
        varied = _map_floats(set_apart, named)
        results = function(*(varied.get(n, x) for n, x in enumerate(args)), **kwargs)
        pairs = _pair_up(trace, results, upstream)
        found = iter(differentiate(trace, inputs, pairs, checks_upstreams=True))
        gradients = _map_floats(lambda _: next(found), named, is_gradient=True)
        chosen = tuple(gradients[n % len(args)] for n in numbers)
        return chosen[0] if isinstance(argnums, int) else chosen

    return Jitted(pullback, ())
