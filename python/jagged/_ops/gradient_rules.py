"""The gradient of each public op, in terms of other ops."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.tensor import TracedJagged, trace_tensor
from .._core.types import PadMode
from . import layouts
from .elementwise import apply, astype, where
from .indexing import getitem, getitem_grad
from .keyed import KeyedJaggedTensor
from .keyed_ops import count_up
from .layouts import depth_of
from .padding import pad, pad_grad
from .pooling import by_sample, embed, embed_by_key, embed_grad, reduce
from .rectangles import from_dense, to_dense
from .structure import concat, flatten, regroup
from .unbroadcast import sum_like, widen

# A rule takes the upstream `g`, the result `y` and the op's own arguments. It lists the arguments
# that have a gradient, each with a function that makes it, since few of them are ever needed.
Gradients = list[tuple[Any, Callable[[], Any]]]
Rule = Callable[..., Gradients]
RULES: dict[Any, Rule] = {}


def _rule(*ops: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


def _on_values(g: Any, x: Any) -> Any:
    """`g` in the places of `x.values`, and zero outside the window."""
    return getitem_grad(g, x, ()).values


@_rule(layouts.from_offsets, layouts.from_lengths, layouts.from_row_ids)
def _construct(g: Any, y: Any, values: Any, *_: Any, **__: Any) -> Gradients:
    return [(values, lambda: _on_values(g, y))]


@_rule(layouts.with_values)
def _with_values(g: Any, y: Any, _: Any, values: Any) -> Gradients:
    return [(values, lambda: _on_values(g, y))]


@_rule(TracedJagged.values.fget)  # type: ignore[attr-defined]
def _values(g: Any, _: Any, x: Any) -> Gradients:
    return [(x, lambda: x.with_values(g))]


@_rule(layouts.assume, layouts.compact)
def _keep(g: Any, _: Any, x: Any, *__: Any) -> Gradients:
    return [(x, lambda: g)]


@_rule(regroup)
def _regroup(g: Any, _: Any, x: Any, lengths: Any) -> Gradients:
    return [(x, lambda: flatten(g))]


@_rule(flatten)
def _flatten(g: Any, _: Any, x: Any) -> Gradients:
    return [(x, lambda: regroup(g, x.lengths))]


@_rule(to_dense)
def _to_dense(g: Any, _: Any, x: Any, width: Any = None, **options: Any) -> Gradients:
    def make() -> Any:
        if options.get("mask") is not None:
            return from_dense(g, mask=options["mask"])
        fitted = g
        if options.get("shape") is not None:
            sizes = x.shape
            own = zip(sizes, g.shape, strict=True)
            fitted = pad(g, [(0, 0 if size is None else size - given) for size, given in own])
        sides = {name: options[name] for name in ("pad_side", "keep") if name in options}
        return from_dense(fitted, x, **sides)

    return [(x, make)]


@_rule(from_dense)
def _from_dense(g: Any, _: Any, dense: Any, lengths: Any = None, **options: Any) -> Gradients:
    if options.get("mask") is not None:
        return [(dense, lambda: to_dense(g, mask=options["mask"]))]
    sides = {name: options[name] for name in ("pad_side", "keep") if name in options}
    return [(dense, lambda: to_dense(g, shape=dense.shape, **sides))]


@_rule(pad)
def _pad(g: Any, _: Any, a: Any, pads: Any, *, mode: PadMode = "constant", **__: Any) -> Gradients:
    return [(a, lambda: pad_grad(g, pads, mode=mode, like=a if depth_of(a) else None))]


@_rule(getitem)
def _getitem(g: Any, _: Any, a: Any, index: Any, **__: Any) -> Gradients:
    return [(a, lambda: getitem_grad(g, a if depth_of(a) else a.shape, index))]


@_rule(getitem_grad)
def _getitem_grad(g: Any, _: Any, upstream: Any, shape: Any, index: Any) -> Gradients:
    return [(upstream, lambda: getitem(g, index))]


@_rule(pad_grad)
def _pad_grad(
    g: Any, _: Any, upstream: Any, pads: Any, *, mode: PadMode = "constant", **__: Any
) -> Gradients:
    return [(upstream, lambda: pad(g, pads, mode=mode))]


@_rule(embed_grad)
def _embed_grad(g: Any, _: Any, upstream: Any, rows: Any, ids: Any, **__: Any) -> Gradients:
    return [(upstream, lambda: embed(g, ids))]


@_rule(concat)
def _concat(g: Any, y: Any, xs: Any, axis: int = 0, **_: Any) -> Gradients:
    axis %= y.ndim
    parts: list[Any] = [trace_tensor(y._trace, x) for x in xs]

    def make(number: int) -> Any:
        if 1 < axis <= depth_of(y):
            raise TypeError("concat has no gradient on a jagged axis after the first")
        sizes = [x.lengths if axis == 1 and depth_of(x) else x.shape[axis] for x in parts]
        start = sum(sizes[:number])
        own = g[(slice(None),) * axis + (slice(start, start + sizes[number]),)]
        is_dense = depth_of(own) and not depth_of(parts[number])
        return to_dense(own, shape=parts[number].shape) if is_dense else own

    return [(x, functools.partial(make, number)) for number, x in enumerate(xs)]


@_rule(embed)
def _embed(g: Any, _: Any, weights: Any, ids: Any) -> Gradients:
    return [(weights, lambda: embed_grad(g, weights.shape[0], ids))]


@_rule(embed_by_key)
def _embed_by_key(g: Any, _: Any, arrays: Any, choices: Any, keyed_parts: Any) -> Gradients:
    """All arrays take one `embed_grad`, as if they lay one after another."""
    trace = g._trace
    ids = KeyedJaggedTensor._put_together(*keyed_parts)._replace(weights=None, inverse=None)
    wanted = [number for number, array in enumerate(arrays) if id(array) in trace.varied]
    keys = [key for key, choice in enumerate(choices) if choice in wanted]
    if len(keys) < len(choices):
        ids, g = ids.permute(keys), ids._replace(rows=g).permute(keys).rows
    if len(wanted) == 1:
        return [(arrays[wanted[0]], lambda: embed_grad(g, arrays[wanted[0]].shape[0], ids.rows))]
    ends = list(itertools.accumulate((arrays[number].shape[0] for number in wanted), initial=0))
    spans = list(itertools.starmap(slice, itertools.pairwise(ends)))
    # Looking the places up also checks each id against the rows of its own array.
    numbers, own = count_up(trace, ends[-1]), tuple(wanted.index(choices[key]) for key in keys)
    places = embed_by_key([numbers[span] for span in spans], own, ids._take_apart())
    whole = embed_grad(g, ends[-1], places)
    # Its slices do not overlap, so they need not be copied apart.
    whole._may_share = True
    pairs = zip(wanted, spans, strict=True)
    return [(arrays[number], functools.partial(getitem, whole, span)) for number, span in pairs]


@_rule(reduce)
def _reduce(g: Any, y: Any, x: Any, kind: str = "sum", weights: Any = None) -> Gradients:
    x_given, x = x, trace_tensor(y._trace, x)
    factors = weights if weights is None else trace_tensor(y._trace, weights)
    if factors is not None and not depth_of(factors):
        factors = x.with_values(factors)

    def of_terms() -> Any:
        """Items that tie for a maximum or a minimum share its gradient."""
        rows, own, best = x, g, y
        terms = x if factors is None else x * factors
        groups = []
        while depth_of(rows) > 1:
            groups.append(rows.lengths)
            rows, own, best, terms = map(flatten, (rows, own, best, terms))
        # A narrow float cannot count the items of a long row.
        counts = widen(g.dtype)
        if kind == "mean":
            own = own / rows.lengths.astype(counts)[(slice(None),) + (None,) * (own.ndim - 1)]
        takes = True if kind in ("sum", "mean") else terms == best
        if takes is not True:
            own = own / reduce(astype(takes, counts))
        own = own if own.dtype == g.dtype else astype(own, g.dtype)
        spread = where(takes, own, where(True, 0, rows))
        for lengths in reversed(groups):
            spread = regroup(spread, lengths)
        return spread

    def of_weights() -> Any:
        own = sum_like(of_terms() * x, factors, x)
        return own if depth_of(weights) else _on_values(own, factors)

    def of_items() -> Any:
        return sum_like(of_terms() if factors is None else of_terms() * factors, x, x)

    return [(x_given, of_items), (weights, of_weights)]


@_rule(by_sample)
def _by_sample(g: Any, _: Any, pooled: Any, rows: Any, is_one_to_one: bool) -> Gradients:
    def make() -> Any:
        if not is_one_to_one:
            return getitem_grad(g, pooled.shape, rows)
        numbers, samples = count_up(g._trace, pooled.shape[0]), g.shape[0]
        return g[numbers % samples, numbers // samples]

    return [(pooled, make)]


def _share(g: Any, own: Any, other: Any, result: Any) -> Any:
    return where(own == result, where(own == other, g * 0.5, g), 0)


# For each operand of a ufunc, its gradient from `g`, `y` and the operands.
_DERIVATIVES: dict[str, list[Callable[..., Any]]] = {
    "add": [lambda g, y, a, b: g, lambda g, y, a, b: g],
    "subtract": [lambda g, y, a, b: g, lambda g, y, a, b: -g],
    "multiply": [lambda g, y, a, b: g * b, lambda g, y, a, b: g * a],
    "divide": [lambda g, y, a, b: g / b, lambda g, y, a, b: -g * y / b],
    "remainder": [lambda g, y, a, b: g, lambda g, y, a, b: -g * (a // b)],
    "power": [
        lambda g, y, a, b: where(b + g * 0 == 0, 0, g * b * a ** (b - 1)),
        lambda g, y, a, b: where(y == 0, 0, g * y * np.log(where(True, a, y))),
    ],
    "maximum": [lambda g, y, a, b: _share(g, a, b, y), lambda g, y, a, b: _share(g, b, a, y)],
    "minimum": [lambda g, y, a, b: _share(g, a, b, y), lambda g, y, a, b: _share(g, b, a, y)],
    "positive": [lambda g, y, a: g],
    "negative": [lambda g, y, a: -g],
    "absolute": [lambda g, y, a: g * np.sign(a)],
    "square": [lambda g, y, a: g * a * 2],
    "sqrt": [lambda g, y, a: g / (y * 2)],
    "exp": [lambda g, y, a: g * y],
    "expm1": [lambda g, y, a: g * (y + 1)],
    "log": [lambda g, y, a: g / a],
    "log2": [lambda g, y, a: g / (a * math.log(2))],
    "log1p": [lambda g, y, a: g / (a + 1)],
    "tanh": [lambda g, y, a: g * (1 - y * y)],
}
for _name in ("floor", "ceil", "trunc", "rint", "sign", "floor_divide"):
    _DERIVATIVES[_name] = []


@_rule(apply)
def _apply(g: Any, y: Any, ufunc: np.ufunc, *operands: Any) -> Gradients:
    def make(derivative: Callable[..., Any], operand: Any) -> Callable[[], Any]:
        return lambda: sum_like(derivative(g, y, *operands), operand, y)

    pairs = zip(_DERIVATIVES[ufunc.__name__], operands, strict=False)
    return [(operand, make(derivative, operand)) for derivative, operand in pairs]


@_rule(where)
def _where(g: Any, result: Any, condition: Any, x: Any, y: Any) -> Gradients:
    return [
        (x, lambda: sum_like(where(condition, g, 0), x, result)),
        (y, lambda: sum_like(where(condition, 0, g), y, result)),
    ]


@_rule(astype)
def _astype(g: Any, _: Any, x: Any, dtype: Any) -> Gradients:
    return [(x, lambda: astype(g, x.dtype))]
