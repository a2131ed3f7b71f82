"""NumPy's functions and methods on our tensors, with NumPy's defaults."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .._core.constants import as_array
from .._core.elements import to_index
from .._core.operators import method_op
from .._core.program import compiled
from .._core.tensor import trace_tensor
from .._core.traced import WEIGHTED
from .._core.tracing import Trace, active_trace
from .elementwise import where
from .embedding import embed
from .products import matmul
from .reductions import aggregate, read_axes, reduce, resolve_axes
from .row_math import cumsum
from .sorting import argsort, bucketize, sort
from .structure import concat, flatten, positions

Spellings = dict[str, Callable[..., Any]]


def list_items(x: Any) -> Any:
    """All items as one dense tensor."""
    while hasattr(type(x), "nested_offsets"):
        x = flatten(x)
    return x


@compiled
def _summarize(
    trace: Trace,
    kind: str,
    axes: tuple[int, ...] | None,
    keeps: bool,
    correction: int,
    given: object,
    initial: object,
) -> Any:
    x: Any = trace_tensor(trace, given)
    if x._marks & WEIGHTED:
        return reduce(x)  # It raises, and says what to do about the weights.
    is_all = axes is None or sorted(n + x.ndim * (n < 0) for n in axes) == [*range(x.ndim)]
    gone = range(x.ndim) if is_all else resolve_axes(x, axes)
    if is_all:
        x = list_items(x)
        if kind.startswith("arg") and x.ndim > 1:
            raise TypeError(f"{kind} of a tensor with inner axes needs an axis")
        x = x if x.ndim else x[None]
        axes = tuple(range(x.ndim))
    result = aggregate(trace, kind, axes, x, None, initial, correction)
    index = tuple(
        None if axis in gone else slice(None) for axis in range(max(gone, default=-1) + 1)
    )
    return result[index] if keeps else result


def summarize(
    kind: str,
    x: Any,
    axis: object = None,
    keepdims: bool = False,
    dtype: object = None,
    initial: object = None,
    correction: object = 0,
) -> Any:
    """As in both libraries, no `axis` means all of them."""
    static = kind, read_axes(axis), bool(keepdims), to_index(correction, "ddof or correction")
    if dtype is None:
        return _summarize(static, x, initial)
    return _summarize(static, x.astype(dtype), initial).astype(dtype)


def require_last_jagged(name: str, x: Any, axis: object) -> None:
    if not hasattr(type(x), "nested_offsets") or axis not in (-1, x.ndim - 1):
        raise TypeError(f"{name} takes only the last axis, which must be jagged; see jagged.sort")


def _total(kind: str) -> Callable[..., Any]:
    return lambda a, axis=None, dtype=None, *, keepdims=False, initial=None: summarize(
        kind, a, axis, keepdims, dtype, initial
    )


def _choice(kind: str) -> Callable[..., Any]:
    return lambda a, axis=None, *, keepdims=False, initial=None: summarize(
        kind, a, axis, keepdims, None, initial
    )


def _var(
    a: Any,
    axis: object = None,
    dtype: object = None,
    *,
    ddof: object = 0,
    keepdims: bool = False,
    correction: object = None,
) -> Any:
    return summarize("var", a, axis, keepdims, dtype, None, correction or ddof)


def rooted(variance: Callable[..., Any]) -> Callable[..., Any]:
    """As in PyTorch, a deviation of 0 has the gradient 0."""

    @functools.wraps(variance)
    def deviation(*args: Any, **kwargs: Any) -> Any:
        square = variance(*args, **kwargs)
        return where(square == 0, square * 0, np.sqrt(where(square == 0, 1, square)))

    return deviation


def _average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return summarize("mean", a, axis)
    if not hasattr(type(weights), "nested_offsets") or axis is None or weights.ndim != a.ndim:
        raise TypeError("average needs an axis and jagged weights; see jagged.reduce")
    return reduce(a, "average", weights, axis=axis)


def _cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    if axis is None and (a := list_items(a)).ndim != 1:
        raise TypeError("cumsum of a tensor with inner axes needs an axis")
    if dtype is None:
        return cumsum(a, axis=axis or 0)
    return cumsum(a.astype(dtype), axis=axis or 0).astype(dtype)


def _ordering(function: Callable[..., Any]) -> Callable[..., Any]:
    def spelled(a: Any, axis: object = -1, kind: object = None, *, stable: object = None) -> Any:
        require_last_jagged(function.__name__, a, axis)
        return function(a)

    return spelled


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    if all(bound is None for bound in (a_min, a_max, min, max)):
        return np.positive(a)
    for bound, own, limit in (a_min, min, np.maximum), (a_max, max, np.minimum):
        if bound is not None or own is not None:
            a = limit(a, own if bound is None else bound)
    return a


def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    if side != "left":
        raise TypeError("searchsorted takes only side='left'; see jagged.bucketize")
    return bucketize(v, as_array(a, float))


_NUMPY: Spellings = {
    **{kind: _total(kind) for kind in ("sum", "prod", "mean")},
    **{kind: _choice(kind) for kind in ("max", "min", "any", "all", "argmax", "argmin")},
    "amax": _choice("max"),
    "amin": _choice("min"),
    "argsort": _ordering(argsort),
    "average": _average,
    "clip": _clip,
    "concatenate": lambda arrays, axis=0: concat(list(arrays), axis),
    "cumsum": _cumsum,
    "round": lambda a: np.positive(a) if a.dtype.kind in "iu" else np.rint(a),
    "matmul": lambda x1, x2: matmul(x1, x2),
    "searchsorted": _searchsorted,
    "sort": _ordering(sort),
    "std": rooted(_var),
    "var": _var,
    "where": where,
}
_INSTEAD = {
    "unique": "jagged.unique(x) for each row, or jagged.unique_ids(x) for all",
    **dict.fromkeys(["array_equal", "array_equiv", "allclose"], "(x == y).all() and the like"),
    "dot": "x @ w",
    "ptp": "x.max(axis) - x.min(axis)",
    "take_along_axis": "x[positions]",
    "digitize": "jagged.bucketize(x, boundaries)",
    "pad": "jagged.pad",
    "repeat": "jagged.repeat(dense, like=x)",
    "reshape": "jagged.reshape(x, inner_shape)",
}
_ALIASES = {"axis": "dim", "keepdims": "keepdim"}
# By the name of the library. `jagged.torch` adds its own.
LIBRARIES: dict[str, Spellings] = {"NumPy": _NUMPY}
# The names among them of further methods, which a traced tensor has only under that library.
OWN_METHODS: dict[str, Collection[str]] = {}


def call_spelled(library: str, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    function = LIBRARIES[library][name]
    kwargs = {key: value for key, value in kwargs.items() if key != "out" or value is not None}
    if library == "PyTorch":
        kwargs = {_ALIASES.get(key, key): value for key, value in kwargs.items()}
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(
            f"{library}'s {name} of a jagged or traced tensor takes only "
            f"({', '.join(inspect.signature(function).parameters)}), but {error}"
        ) from None
    return function(*args, **kwargs)


@method_op
def array_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = function.__name__ if function.__module__ == "numpy" else ""
    if name in _INSTEAD:
        raise TypeError(f"numpy.{name} takes no jagged or traced tensor; use {_INSTEAD[name]}")
    # NumPy's own code needs only attributes or indexing for some, and says so if it needs an array.
    if name not in _NUMPY:
        return getattr(function, "_implementation", lambda *_, **__: NotImplemented)(
            *args, **kwargs
        )
    return call_spelled("NumPy", name, args, kwargs)


@method_op
def method(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    trace = active_trace.get()
    library = trace.conventions.library if trace else "NumPy"
    # NumPy's method sorts in place.
    if name not in LIBRARIES[library] or (library, name) == ("NumPy", "sort"):
        own = {"topk": "top_k", "clamp": "clip", "rsqrt": "sqrt"}.get(name, name)
        own = f"numpy.{own}" if hasattr(np, own) else f"jagged.{own}"
        raise TypeError(f"as in {library}, no method {name} gives a new tensor; use {own}")
    return call_spelled(library, name, args, kwargs)


@method_op
def find_method(x: object, name: str) -> Callable[..., Any]:
    """For an attribute that the class of a traced tensor lacks."""
    trace = active_trace.get()
    if trace and name in OWN_METHODS.get(trace.conventions.library, ()):
        return lambda *args, **kwargs: method(name, (x, *args), kwargs)
    advice = (
        "write a = a + b for a.add_(b), and so on"
        if name.endswith("_") and not name.startswith("_")
        else "use astype, operators and jagged's functions, or do this outside the jitted function"
    )
    raise AttributeError(f"this array is traced, and has no attribute {name!r}; {advice}")


@method_op
def equals_text(x: Any, text: str | bytes) -> Any:
    """Of strings, which are rows of bytes, whether each is `text`."""
    if not hasattr(type(x), "nested_offsets") or x.dtype != np.uint8:
        return NotImplemented
    data = text.encode() if isinstance(text, str) else text
    same = embed(as_array([*data, -1]), np.minimum(positions(x), len(data))) == x
    return reduce(same, "all") & (reduce(same) == len(data))
