"""The fake rule: the sizes of a recipe's results, from those of its arguments.

The dialect has inferred ranks, dtypes and facts, but cannot speak of PyTorch's symbols. So a rule
here says which sizes follow from those that came in. Any other becomes an unbacked symbol.
"""

import operator
from collections.abc import Callable
from typing import Any

from torch.fx.experimental.symbolic_shapes import guard_or_false

from .._core.ir_text import is_uniform
from .._core.tracing import CALLS
from .._ops.keyed import KeyedJaggedTensor
from .._ops.keyed_parts import Parts
from ._forms import leaves_of
from ._index_sizes import index_sizes, must_copy
from ._recipe import Recipe, Step, Variable
from ._sized import UNKNOWN, Sized, broadcast, sized

# A rule takes the type of its first result, and then the arguments of the call. For a tensor it
# gives a `Sized` with the first of its sizes.
Rule = Callable[..., Any]
_RULES: dict[str, Rule] = {}


def _rule(*calls: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(calls, rule))
        return rule

    return register


def _rows_only(x: Sized, rows: Any = None) -> Sized:
    return Sized([x.sizes[0] if rows is None else rows, *x.shape[1:]])


def _is_uniform(out: Variable) -> bool:
    return any(map(is_uniform, out.levels))


def _given(size: Any, natural: Any = UNKNOWN) -> Any:
    if size is None or size is UNKNOWN:
        return natural if size is None else UNKNOWN
    return natural if guard_or_false(size == -1) else size


def _counts(levels: Any) -> list[Any]:
    are_several = isinstance(levels, list | tuple) and levels and sized(levels[0]).ndim
    return [sized(level).sizes[0] for level in (levels if are_several else [levels])]


def _arithmetic(function: Callable[[Any, Any], Any], *names: str) -> None:
    for name in names:
        _RULES[name] = lambda _, a, b: function(a, b)
        if f"{name}.reflected" in CALLS:
            _RULES[f"{name}.reflected"] = lambda _, a, b: function(b, a)


_arithmetic(operator.add, "size.addi", "number.add")
_arithmetic(operator.sub, "size.subi", "number.sub")
_arithmetic(operator.mul, "size.muli", "number.mul")
_arithmetic(operator.floordiv, "size.floordiv", "number.floordiv")
_arithmetic(lambda *_: UNKNOWN, "size.truediv", "number.truediv")
_arithmetic(operator.mod, "size.mod", "number.mod")
_arithmetic(operator.pow, "number.pow")
_RULES["_tracing.TracedNumber.__neg__"] = lambda _, number: -number
_RULES["_tracing.TracedNumber.__abs__"] = lambda _, number: abs(number)
_RULES["_tracing.TracedTensor.shape"] = lambda _, x: x.shape
_RULES["_tensor.TracedJagged.values"] = lambda _, x: Sized(x.values)
_RULES["_tensor.TracedJagged.nested_offsets"] = lambda _, x: [Sized([n + 1]) for n in x.outer[:-1]]
_RULES["_layouts.compact"] = lambda _, x: _rows_only(x)
_RULES["_layouts.with_values"] = lambda _, x, values: Sized(x.outer[:-1] + sized(values).sizes)
_RULES["_structure._positions"] = lambda _, __, x: Sized(x.outer)
_RULES["_remap._remap"] = lambda _, __, x, table: x
_RULES["_remap._remap_keyed"] = lambda _, __, keyed, tables: keyed
_RULES["_structure.regroup"] = lambda _, x, lengths: Sized(_counts(lengths) + sized(x).sizes)


@_rule("_layouts.from_offsets")
def _from_offsets(_: Variable, values: Any, offsets: Any) -> Sized:
    return Sized([count - 1 for count in _counts(offsets)] + sized(values).sizes)


@_rule("_layouts.from_lengths")
def _from_lengths(_: Variable, values: Any, lengths: Any) -> Sized:
    return Sized(_counts(lengths) + sized(values).sizes)


@_rule("_layouts.from_row_ids")
def _from_row_ids(_: Variable, values: Any, row_ids: Any, rows: Any) -> Sized:
    return Sized([*(rows if isinstance(rows, list | tuple) else [rows]), *sized(values).sizes])


@_rule("_layouts._describe")
def _describe(out: Variable, _: Any, x: Sized) -> Any:
    return Sized(x.sizes[:1]) if out.axes else UNKNOWN


@_rule("_layouts.assume")
def _assume(out: Variable, x: Sized, *_: Any) -> Sized:
    return _rows_only(x) if _is_uniform(out) else x


@_rule("_structure.flatten")
def _flatten(_: Variable, x: Sized) -> Sized:
    return Sized(x.shape[1:])


@_rule("_structure._mask")
def _mask(_: Variable, __: Any, x: Sized, width: Any) -> Sized:
    return Sized([x.sizes[0], _given(width)])


@_rule("_ops.to_dense")
def _to_dense(_: Variable, x: Sized, width: Any = None, **options: Any) -> Sized:
    if options.get("mask") is not None:
        return Sized(sized(options["mask"]).sizes + x.inner)
    given = options.get("shape") or [None, width, *[None] * (x.ndim - 2)]
    return Sized(map(_given, given, x.shape))


@_rule("_ops.from_dense")
def _from_dense(out: Variable, dense: Any, lengths: Any = None, **options: Any) -> Sized:
    sizes, depth = sized(dense).sizes, len(out.levels)
    counts, items = [UNKNOWN] * (depth - 1), UNKNOWN
    if isinstance(lengths, Sized) and lengths.depth:
        counts = lengths.outer[1:-1]
    elif lengths is not None:
        counts = _counts(lengths)[1:]
    elif options.get("mask") is None:
        items = sizes[0] * sizes[1]
    if options.get("capacity") is not None and not _is_uniform(out):
        items = options["capacity"]
    return Sized([sizes[0], *counts, items, *sizes[depth + 1 :]])


def _packed(sizes: list[Any], out: Variable, capacity: Any) -> Sized:
    """Uniform rows have no use for a capacity."""
    depth = len(out.levels)
    items = capacity if depth == 1 and capacity is not None and not _is_uniform(out) else UNKNOWN
    return Sized([*sizes[:1], *[items] * depth, *sizes[depth + 1 :]])


@_rule("_ops.pad")
def _pad(out: Variable, a: Any, pads: Any, *, capacity: Any = None, **_: Any) -> Sized:
    sizes = [size + low + high for size, (low, high) in zip(sized(a).shape, pads, strict=True)]
    is_copy = any(n is not UNKNOWN and guard_or_false(n != 0) for pair in pads for n in pair)
    return _packed(sizes, out, capacity if is_copy else None)


@_rule("_ops.pad_grad")
def _pad_grad(_: Variable, upstream: Any, pads: Any, *, like: Any = None, **__: Any) -> Sized:
    sizes = [n - low - high for n, (low, high) in zip(sized(upstream).shape, pads, strict=True)]
    return Sized(sizes) if like is None else like


@_rule("_indexing.getitem")
def _getitem(out: Variable, a: Any, index: Any, *, capacity: Any = None) -> Sized:
    sizes = index_sizes(sized(a), index, capacity, len(out.levels))
    return _packed(sizes, out, capacity if capacity is not None and must_copy(index) else None)


@_rule("_indexing.getitem_grad")
def _getitem_grad(_: Variable, upstream: Any, shape: Any, index: Any) -> Sized:
    if isinstance(shape, Sized):
        return shape
    return Sized(shape if isinstance(shape, list | tuple) else [shape])


@_rule("_structure.concat")
def _concat(out: Variable, xs: Any, axis: int = 0, *, capacity: Any = None) -> Sized:
    columns = enumerate(zip(*(sized(x).shape for x in xs), strict=True))
    sizes = [
        sum(column) if number == axis % len(out.axes) else min(column, key=lambda n: n is UNKNOWN)
        for number, column in columns
    ]
    return _packed(sizes, out, capacity)


@_rule("_pooling.embed")
def _embed(_: Variable, weights: Any, ids: Any) -> Sized:
    return Sized(sized(ids).sizes + sized(weights).sizes[1:])


@_rule("_pooling.embed_grad")
def _embed_grad(_: Variable, upstream: Any, rows: Any, ids: Any, *, sparse: bool = False) -> Any:
    inner = sized(upstream).sizes[sized(ids).ndim :]
    return (Sized([]), Sized([UNKNOWN, *inner])) if sparse else Sized([rows, *inner])


@_rule("_pooling.reduce")
def _reduce(_: Variable, x: Sized, *__: Any, **___: Any) -> Sized:
    return Sized(x.outer[:-1] + x.inner)


@_rule("_elementwise.apply", "_elementwise.where", "_elementwise.astype")
def _elementwise(out: Variable, *args: Any, **kwargs: Any) -> Sized:
    operands = [sized(operand) for operand in (*args, *kwargs.values())]
    rank, depth = len(out.axes), len(out.levels)
    if not depth:
        shapes = [[1] * (rank - x.ndim) + x.sizes for x in operands]
        return Sized(map(broadcast, zip(*shapes, strict=True)))
    inners = [x.sizes[depth + 1 :] if x.ndim == rank else x.inner for x in operands]
    axes = range(rank - depth - 1)
    inner = [broadcast(sizes[axis] for sizes in inners if axis < len(sizes)) for axis in axes]
    return Sized(next(x for x in operands if x.depth == depth).outer + inner)


@_rule("_keyed_parts.read_parts")
def _keyed(_: Variable, keys: Any, values: Any, lengths: Any, weights: Any, *batch: Any) -> Parts:
    (ranks, inverse), (count,) = batch, _counts(lengths)
    rows = Sized([count, *sized(values).sizes])
    if isinstance(inverse, tuple | list) and isinstance(inverse[0][0], str):
        inverse = inverse[1]
    inverse = None if inverse is None else Sized([len(keys), sized(inverse).sizes[1]])
    return Parts(rows, Sized(rows.sizes[:2]), inverse, count // max(len(keys), 1), ranks or None)


@_rule("_keyed.KeyedJaggedTensor._get_rows")
def _get_rows(_: Variable, keyed: Any, key: str, rows: Sized) -> Sized:
    return _rows_only(rows, keyed.stride_per_key[keyed._find(key)])


@_rule("_pooling._embed_keyed")
def _embed_keyed(out: Variable, _: Any, weights: Any, keyed: Any) -> Any:
    return keyed._replace(rows=_embed(out, weights[0], keyed.rows))


@_rule("_pooling._reduce_keyed")
def _reduce_keyed(_: Variable, __: Any, keyed: Any) -> Sized:
    return Sized([keyed.stride, len(keyed._keys), *keyed.rows.inner])


def _rekeyed(like: Any, strides: list[Any], ranks: Any, **parts: Any) -> Any:
    """`like` with new rows, for keys that store `strides` of them."""
    rows, weights, inverse, _, _ = like._parts
    return like._replace(
        rows=_rows_only(rows, sum(strides)),
        weights=weights and _rows_only(weights, sum(strides)),
        inverse=inverse and Sized([len(strides), inverse.sizes[1]]),
        ranks=ranks,
        **parts,
    )


@_rule("_keyed_ops.permute")
def _permute(_: Variable, static: Any, keyed: Any) -> Any:
    (order,), ranks = static, keyed._parts.ranks
    strides = [keyed.stride_per_key[number] for number in order]
    return _rekeyed(keyed, strides, ranks and [ranks[number] for number in order])


@_rule("_keyed_ops.split")
def _split(out: Variable, static: Any, keyed: Any) -> list[Any]:
    (bounds,) = static
    return [_permute(out, [range(*bounds[n : n + 2])], keyed) for n in range(len(bounds) - 1)]


@_rule("_keyed_ops.concat")
def _concat_keyed(_: Variable, __: Any, tensors: list[KeyedJaggedTensor]) -> Any:
    strides = [stride for one in tensors for stride in one.stride_per_key]
    ranks = [row for one in tensors for row in one._parts.ranks or ()]
    return _rekeyed(tensors[0], strides, None if tensors[0]._parts.ranks is None else ranks)


@_rule("_keyed_ops.select")
def _select(_: Variable, __: Any, keyed: Any, samples: Any) -> Any:
    (count,), inverse = index_sizes(Sized([keyed.stride]), samples, None, 0), keyed._parts.inverse
    if inverse is not None:
        return keyed._replace(inverse=Sized([len(keyed._keys), count]))
    return _rekeyed(keyed, [count] * len(keyed._keys), None, stride=count)


@_rule("_keyed_ops.expand")
def _expand(_: Variable, __: Any, keyed: Any) -> Any:
    if (inverse := keyed._parts.inverse) is None:
        return keyed
    return _rekeyed(keyed, [inverse.sizes[1]] * len(keyed._keys), None, stride=inverse.sizes[1])


def _complete(leaf: Any, variable: Variable) -> Any:
    """Adds what the type knows."""
    if not variable.dtype:
        return leaf
    known, sizes = sized(leaf).sizes, list[Any]()
    for number, axis in enumerate(variable.axes):
        size = known[number] if number < len(known) else UNKNOWN
        if axis.isdigit():
            size = int(axis)
        elif size is UNKNOWN and axis[1:-1].isdigit():
            size = sizes[-1] * int(axis[1:-1])
        sizes.append(size)
    return Sized(sizes, len(variable.levels), variable.dtype == "bool")


def infer_sizes(recipe: Recipe, tensors: Any, integers: Any, reals: Any) -> list[Any]:
    """A `Sized` or a number for each result."""

    def describe(variable: Variable, values: Any, *offsets: Any) -> Any:
        sizes = [*(level.shape[0] - 1 for level in offsets), *values.shape]
        return _complete(Sized(sizes), variable)

    def take(step: Step, args: Any, kwargs: Any) -> list[Any]:
        types = [None if number is None else recipe.variables[number] for number in step.results]
        leaves = [UNKNOWN] * len(types)
        if any(types) and (rule := _RULES.get(step.call)):
            leaves = list(leaves_of(rule(next(filter(None, types)), *args, **kwargs)))
        return [own and _complete(leaf, own) for leaf, own in zip(leaves, types, strict=True)]

    return recipe.follow(recipe.bind(tensors, integers, reals, describe), take)
