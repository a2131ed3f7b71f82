"""ATen's other core ops. A rule takes the call, and the op's arguments with views for tensors."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

import jagged

from ..._core.elements import DType, kind_of, to_dtype
from ..._dialects import jagged_ops
from ..._ops.dense_parts import count_up
from ..._ops.spellings import summarize
from .._conventions import widen
from .function import Function, Size, UnsupportedError, read_shape, read_size
from .views import Factor, View, assemble, combine, emit_loops, find_common_factors, lay_out


class Call(NamedTuple):
    function: Function
    # As PyTorch has worked it out, on fake tensors.
    result: Any

    @property
    def first(self) -> torch.Tensor:
        return self.result if torch.is_tensor(self.result) else self.result[0]

    @property
    def shape(self) -> list[Size]:
        return read_shape(self.first)

    @property
    def dtype(self) -> DType:
        return to_dtype(self.first.dtype)

    def compute(self, number: Any) -> Any:
        return (
            self.function.compute(read_size(number)) if isinstance(number, torch.SymInt) else number
        )


Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update({name if "::" in name else f"aten::{name}": function for name in names})
        return function

    return register


@rule("view", "_unsafe_view", "unsqueeze", "squeeze", "view_copy", "_reshape_alias")
def _reshape(call: Call, x: View, *_: object) -> View:
    if x.array.dtype != call.dtype:
        raise UnsupportedError("it reads the bits as another dtype")
    return x.reshape(call.shape)


@rule("_to_copy", "clone", "alias", "detach", "lift_fresh", "lift_fresh_copy", "expand")
@rule("prims::convert_element_type")
def _convert(call: Call, x: View, *_: object, **__: object) -> View:
    return View(x.array._as(call.dtype), x.axes).expand(call.shape)


@rule("copy")
def _copy(call: Call, _: View, source: View, *__: object) -> View:
    return _convert(call, source)  # type: ignore[no-any-return]


@rule("permute")
def _permute(_: Call, x: View, dims: Sequence[int]) -> View:
    return View(x.array, [x.axes[dim] for dim in dims])


@rule("t", "transpose")
def _transpose(_: Call, x: View, first: int = 0, second: int = -1) -> View:
    if axes := list(x.axes):
        axes[first], axes[second] = axes[second], axes[first]
    return View(x.array, axes)


@rule("scalar_tensor")
def _fill(call: Call, number: Any, **_: object) -> View:
    if isinstance(number, View):
        return _convert(call, number)  # type: ignore[no-any-return]
    if isinstance(number, torch.SymInt):
        array = call.function.size_as_array(call.compute(number))._as(call.dtype)
    else:
        with torch.utils._python_dispatch._disable_current_modes():
            array = call.function.add_constant(torch.tensor(number, dtype=call.first.dtype))
    return View(array, []).expand(call.shape)


rule("full", "full_like", "new_full", "fill")(lambda call, *given, **_: _fill(call, given[-1]))
rule("zeros", "zeros_like", "new_zeros")(lambda call, *_, **__: _fill(call, 0))
rule("empty", "empty_like", "new_empty")(lambda call, *_, **__: _fill(call, 0))
rule("ones", "ones_like", "new_ones")(lambda call, *_, **__: _fill(call, 1))


@rule("arange")
def _arange(call: Call, *bounds: Any, **_: object) -> View:
    start, step = (0, 1) if len(bounds) == 1 else (bounds[0], [*bounds, 1][2])
    numbers = count_up(call.function, call.function.compute(call.shape[0]))
    if isinstance(start, float) or isinstance(step, float):
        numbers = numbers.astype(np.float64)
    if len(bounds) > 1:
        numbers = numbers * call.compute(step) + call.compute(start)
    return View.of(numbers._as(call.dtype), call.shape)


def _along(
    x: View, dim: int, size: Size | None, function: Callable[[Any, int], Any], is_last: bool = False
) -> View:
    if not x.axes:
        return _along(x.reshape([read_size(1)]), 0, size, function).reshape([])
    return combine(
        [x], lambda own, axis: function(own[0], axis), (dim % len(x.axes), size), is_last
    )


def _index_axis(x: View, dim: int, size: Size | None, item: object) -> View:
    return _along(x, dim, size, lambda array, axis: array[(*[slice(None)] * axis, item)])


@rule("slice")
def _slice(call: Call, x: View, dim: int = 0, *bounds: Any) -> View:
    if call.shape[dim] == x.shape[dim]:
        return x
    own = [None if isinstance(n, int) and n >= 2**62 else call.compute(n) for n in bounds]
    return _index_axis(x, dim, call.shape[dim], slice(*[*own, None, None][:3]))


@rule("select")
def _select(call: Call, x: View, dim: int, index: Any) -> View:
    return _index_axis(x, dim, None, call.compute(index))


@rule("split", "split_with_sizes")
def _split(call: Call, x: View, _: object, dim: int = 0) -> list[View]:
    parts, start = [], read_size(0)
    for size in (read_size(own.shape[dim]) for own in call.result):
        bounds = map(call.function.compute, (start, start := start + size))
        parts.append(_index_axis(x, dim, size, slice(*bounds)))
    return parts


@rule("flip")
def _flip(_: Call, x: View, dims: Sequence[int]) -> View:
    for dim in dims if x.axes else ():
        x = _index_axis(x, dim, x.shape[dim], slice(None, None, -1))
    return x


@rule("cat")
def _cat(call: Call, parts: Sequence[View], dim: int = 0) -> View:
    return combine(
        [View(x.array._as(call.dtype), x.axes) for x in parts if len(x.axes) == len(call.shape)],
        jagged.concat,
        (dim % len(call.shape), call.shape[dim]),
    )


@rule("constant_pad_nd")
def _pad(call: Call, x: View, amounts: Sequence[Any], value: Any = 0) -> View:
    pairs = list(zip(amounts[::2], amounts[1::2], strict=True))[::-1]
    pairs = [(0, 0)] * (len(x.axes) - len(pairs)) + [tuple(map(call.compute, p)) for p in pairs]
    return View.of(jagged.pad(x.dense(), pairs, fill=value), call.shape)


def _look_up(table: View, ids: View, take: Callable[[Any, Any], Any]) -> View:
    factors, inner = [f for own in ids.axes for f in own], [[size] for size in table.shape[1:]]
    order = [*_list_stored(factors), *range(len(factors), len(factors) + len(inner))]
    return assemble(take(table.dense(), ids.array), [*ids.factor_sizes, *inner], order)


def _list_stored(factors: Sequence[Factor]) -> list[int]:
    """For each axis of an array, the number of its factor."""
    return [n for _, n in sorted((f.axis, n) for n, f in enumerate(factors) if f.axis is not None)]


@rule("embedding")
def _embedding(_: Call, table: View, ids: View, *__: object, **___: object) -> View:
    return _look_up(table, ids, jagged.embed)


@rule("index", "_unsafe_index")
def _index(call: Call, x: View, indices: Sequence[View | None]) -> View:
    if any(own and own.array.dtype == np.uint8 for own in indices):
        raise UnsupportedError("it has a mask of uint8")
    if len(indices) == 1 and indices[0] and indices[0].array.dtype.kind != "b":
        return _look_up(x, indices[0], jagged.getitem)
    items = tuple(slice(None) if own is None else own.dense() for own in indices)
    return View.of(x.dense()[items], call.shape)


def _require_not_negative(positions: Any) -> Any:
    """Such a position is then out of range, where it would count from the end."""
    return jagged.where(positions < 0, np.iinfo(positions.dtype).min, positions)


@rule("index_select")
def _index_select(call: Call, x: View, dim: int, ids: View) -> View:
    positions = _require_not_negative(ids.reshape([call.shape[dim]]).dense())
    return _index_axis(x, dim, call.shape[dim], positions)


def _count_along(call: Call, shape: Sequence[Size], axis: int) -> View:
    numbers = View.of(count_up(call.function, call.function.compute(shape[axis])), [shape[axis]])
    return View(numbers.array, [numbers.axes[0] if n == axis else [] for n in range(len(shape))])


@rule("gather")
def _gather(call: Call, x: View, dim: int, ids: View, **_: object) -> View:
    items = [_count_along(call, call.shape, axis).dense() for axis in range(len(call.shape))]
    items[dim] = _require_not_negative(ids.dense())
    return View.of(x.dense()[tuple(items)], call.shape)


@rule("nonzero")
def _nonzero(call: Call, x: View) -> View:
    mask, axes = x.dense()._as(np.dtype(bool)), range(len(x.axes))
    found = [_count_along(call, x.shape, n).expand(x.shape).dense()[mask][:, None] for n in axes]
    return View.of(jagged.concat(found, 1), call.shape)


def _reduce(kind: str, call: Call, x: View, dims: Any = None, *_: object, **__: object) -> View:
    if isinstance(dims, View) or not torch.is_tensor(call.result):
        raise UnsupportedError("only its form with one tensor and one result is supported")
    listed = [dims] if isinstance(dims, int) else dims or range(len(x.axes))
    if kind in ("any", "all") and dims in ([], ()):
        listed = []
    if kind.startswith("arg") and dims is None:
        x, listed = x.reshape([math.prod(x.shape, start=read_size(1))]), [0]
    if kind in ("sum", "prod", "mean"):
        x = View(x.array._as(call.dtype)._as(widen(call.dtype)), x.axes)
    is_shared = kind in ("max", "min") and kind_of(call.dtype) == "f"
    if is_shared and len(listed) > 1 and call.function.has_gradients:
        # As one axis, so that all items that tie get the same share of the gradient.
        gone = sorted(dim % len(x.axes) for dim in listed)
        axes = [own for n, own in enumerate(x.axes) if n not in gone]
        axes.insert(gone[0], [factor for n in gone for factor in x.axes[n]])
        x, listed = View(x.array, axes), gone[:1]
    # Axis by axis, so that no two are merged.
    count = math.prod([x.shape[dim] for dim in listed if x.axes], start=read_size(1))
    for dim in sorted((dim % max(len(x.axes), 1) for dim in listed), reverse=True):
        x = _along(x, dim, None, functools.partial(summarize, "sum" if kind == "mean" else kind))
    array = x.array / call.function.compute(count) if kind == "mean" else x.array
    return View(array._as(call.dtype), x.axes).reshape(call.shape)


for _kind in "sum", "mean", "prod", "amax", "amin", "max", "min", "any", "all", "argmax", "argmin":
    rule(_kind)(functools.partial(_reduce, _kind[1:] if _kind in ("amax", "amin") else _kind))


@rule("cumsum")
def _cumsum(call: Call, x: View, dim: int, **_: object) -> View:
    def add_up(array: Any, axis: int) -> Any:
        return jagged.cumsum(array._as(call.dtype), axis=axis)._as(call.dtype)

    return _along(x, dim, [*call.shape, read_size(1)][dim], add_up)


def _softmax(options: dict[str, bool], call: Call, x: View, dim: int, *_: object) -> View:
    def weigh(array: Any, axis: int) -> Any:
        value = jagged_ops.softmax(call.function, array._as(call.dtype), axis=axis, **options)  # type: ignore[arg-type]
        return call.function.wrap(value, call.dtype)

    return _along(x, dim, x.shape[dim] if x.axes else read_size(1), weigh)


for _name, _options in {"": {}, "_log": {"log": True}, "_safe": {"safe": True}}.items():
    rule(f"{_name}_softmax")(functools.partial(_softmax, _options))


@rule("native_layer_norm")
def _layer_norm(call: Call, x: View, shape: Sequence[Any], *rest: Any) -> list[View | None]:
    size = math.prod(map(read_size, shape), start=read_size(1))
    weight, bias = [own and own.reshape([size]).dense() for own in rest[:2]]
    x = x.reshape([*x.shape[: -len(shape)], size])
    normal = _along(
        x, -1, size, lambda array, _: jagged.layer_norm(array, weight, bias, rest[2]), True
    )
    return [normal.reshape(call.shape), None, None]


@rule("mm")
def _mm(call: Call, x: View, y: View) -> View:
    if kind_of(call.dtype) != "f":
        raise UnsupportedError("it multiplies no floats")
    matrix, factors = y.conform(y.shape)
    is_transposed = [factor.axis for factor in factors] == [1, 0]
    matrix = matrix if is_transposed else lay_out(matrix, factors)

    def multiply(array: Any, _: int) -> Any:
        value = jagged_ops.contract(call.function, array, matrix, transpose_rhs=is_transposed)
        return call.function.wrap(value, call.dtype)

    return _along(x, -1, call.shape[-1], multiply, is_last=True)


@rule("bmm")
def _bmm(call: Call, x: View, y: View) -> View:
    if x.shape[2] == 1:
        return combine([x.expand(call.shape), y.expand(call.shape)], lambda own, _: own[0] * own[1])
    if kind_of(call.dtype) != "f":
        raise UnsupportedError("it multiplies no floats")
    (batch,) = find_common_factors([View(own.array, own.axes[:1]) for own in (x, y)])
    rows, terms, columns = x.factor_sizes[1], x.shape[2], y.factor_sizes[2]
    if all(factor.axis is None for factor in x.axes[2]):
        x = _along(x, 2, terms, lambda array, _: array)
    sizes = [*batch, *rows, *columns]
    # The last loop sums.
    loops = [
        [*range(len(batch) + len(rows)), len(sizes)],
        [*range(len(batch)), len(sizes), *range(len(sizes) - len(columns), len(sizes))],
    ]
    operands = x.conform([*batch, *rows, terms]), y.conform([*batch, terms, *columns])
    own = [
        [places[n] for n in _list_stored(f)] for (_, f), places in zip(operands, loops, strict=True)
    ]
    used = sorted({*own[0], *own[1]} - {len(sizes)})
    inputs = [
        (pair[0], [*map([*used, len(sizes)].index, n)])
        for pair, n in zip(operands, own, strict=True)
    ]
    return assemble(emit_loops(inputs, [sizes[n] for n in used]), [batch, rows, columns], used)
