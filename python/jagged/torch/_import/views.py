"""A tensor as an array and the factors of its axes, so that PyTorch's views emit nothing.

PyTorch merges the rows with the items before a product, and with the heads before attention. Here
they stay axes of their own, along which the compiler can find the padding.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy

from ..._core.elements import element_of
from ..._dialects import arith_ops, ir, linalg_ops, tensor_ops
from ..._ops.dense_parts import group_axes
from .function import Function, Size, UnsupportedError, type_of

_ONE = sympy.Integer(1)


class Factor(NamedTuple):
    # That of the array, or None if the tensor is the same along it.
    axis: int | None
    size: Size


def _product(factors: Sequence[Factor]) -> Size:
    return math.prod([factor.size for factor in factors], start=_ONE)


def _divide(size: Size, part: Size) -> Size | None:
    return quotient if part != 0 and (quotient := size / part).is_integer else None


def emit_loops(inputs: Sequence[tuple[Any, Sequence[int]]], sizes: Sequence[Size]) -> Any:
    """A copy of one array, or the sums of the products of two. Each has a loop for each axis, and
    `sizes` are those of the first loops, which the result has."""
    first = inputs[0][0]
    function: Function = first._trace
    kind, scalar = type_of(sizes, first.dtype), ir.Type(element_of(first.dtype).mlir)
    start = tensor_ops.empty(function, function.emit_sizes(sizes), result_type=kind)
    body, element = ir.Body([scalar] * (len(inputs) + 1)), 0
    if is_sum := len(inputs) > 1:
        linalg_ops.yield_(filler := ir.Body([scalar] * 2), [0])
        zero = function.fill(0, first.dtype)
        (start,) = linalg_ops.fill(function, [zero], [start], region=filler, result_type=kind)
        element = arith_ops.addf(body, 2, arith_ops.mulf(body, 0, 1))
    linalg_ops.yield_(body, [element])
    names = [f"d{n}" for n in range(len(sizes) + is_sum)]
    maps = [
        f"affine_map<({', '.join(names)}) -> ({', '.join(names[n] for n in loops)})>"
        for loops in (*(own for _, own in inputs), range(len(sizes)))
    ]
    (value,) = linalg_ops.generic(
        function,
        [array for array, _ in inputs],
        [start],
        indexing_maps=maps,
        iterator_types=[
            f"#linalg.iterator_type<{own}>"
            for own in ["parallel"] * len(sizes) + ["reduction"] * is_sum
        ],
        region=body,
        result_type=kind,
    )
    return function.wrap(value, first.dtype)


def lay_out(array: Any, factors: Sequence[Factor], stretches: bool = True) -> Any:
    """With an axis for each factor. Unless it `stretches`, one that the array lacks has size 1."""
    own = [f for f in factors if f.axis is not None or (stretches and f.size != 1)]
    if (axes := [factor.axis for factor in own]) != list(range(array.ndim)):
        loops = [axes.index(axis) for axis in range(array.ndim)]
        array = emit_loops([(array, loops)], [factor.size for factor in own])
    if len(own) == len(factors):
        return array
    return array[tuple(slice(None) if factor in own else None for factor in factors)]


def _renumber(factors: Sequence[Factor], is_stored: Sequence[bool]) -> list[Factor]:
    axes = itertools.count()
    return [
        Factor(next(axes) if has_axis else None, factor.size)
        for factor, has_axis in zip(factors, is_stored, strict=True)
    ]


def _merge(array: Any, factors: list[Factor], run: slice) -> tuple[Any, list[Factor]]:
    merged = Factor(None, _product(factors[run]))
    result = [*factors[: run.start], merged, *factors[run.stop :]]
    if all(factor.axis is None for factor in factors[run]):
        return array, result
    before, after = (
        [f for f in own if f.axis is not None]
        for own in (factors[: run.start], factors[run.stop :])
    )
    array = lay_out(array, [*before, *factors[run], *after])
    groups = group_axes([1] * len(before) + [len(factors[run])] + [1] * len(after))
    kind = type_of([factor.size for factor in (*before, merged, *after)], array.dtype)
    value = tensor_ops.collapse_shape(array._trace, array, reassociation=groups, result_type=kind)
    is_stored = [f.axis is not None or n == run.start for n, f in enumerate(result)]
    return array._trace.wrap(value, array.dtype), _renumber(result, is_stored)


def _split(
    array: Any, factors: list[Factor], place: int, sizes: list[Size]
) -> tuple[Any, list[Factor]]:
    axis, function = factors[place].axis, array._trace
    parts = [Factor(axis if axis is None else axis + n, size) for n, size in enumerate(sizes)]
    if axis is not None:
        shift = len(sizes) - 1
        factors = [f if (f.axis or 0) <= axis else Factor(f.axis + shift, f.size) for f in factors]  # type: ignore[operator]
    factors = [*factors[:place], *parts, *factors[place + 1 :]]
    if axis is None:
        return array, factors
    shape = [size for _, size in sorted(f for f in factors if f.axis is not None)]
    whole = [*shape[:axis], _product(parts), *shape[axis + len(sizes) :]]
    kind = type_of(shape, array.dtype)
    value = tensor_ops.expand_shape(
        function,
        function.cast(array, whole),
        function.emit_sizes(shape),
        reassociation=group_axes([len(sizes) if n == axis else 1 for n in range(array.ndim)]),
        static_output_shape=kind.shape or (),
        result_type=kind,
    )
    return function.wrap(value, array.dtype), factors


class View(NamedTuple):
    array: Any
    # For each axis of the tensor, its factors, outermost first. No factor has the size 1.
    axes: Sequence[Sequence[Factor]]

    @staticmethod
    def of(array: Any, shape: Sequence[Size]) -> "View":
        return assemble(array, [[size] for size in shape], range(len(shape)))

    @property
    def shape(self) -> list[Size]:
        return list(map(_product, self.axes))

    @property
    def factor_sizes(self) -> list[list[Size]]:
        return [[factor.size for factor in own] for own in self.axes]

    def expand(self, shape: Sequence[Size]) -> "View":
        own = [*[()] * (len(shape) - len(self.axes)), *self.axes]
        pairs = zip(own, shape, strict=True)
        return View(self.array, [f if f or n == 1 else [Factor(None, n)] for f, n in pairs])

    def reshape(self, shape: Sequence[Size]) -> "View":
        if 0 in shape:
            raise UnsupportedError("a tensor has the static size 0")
        array, factors = self.array, [factor for own in self.axes for factor in own]
        ends = [0]
        for number, size in enumerate(shape):
            end = ends[-1]
            while (missing := _divide(size, _product(factors[ends[-1] : end]))) != 1:
                if end < len(factors) and _divide(missing, factors[end].size) is not None:
                    end += 1
                elif end < len(factors) and (rest := _divide(factors[end].size, missing)):
                    array, factors = _split(array, factors, end, [missing, rest])
                else:
                    # The symbols do not show how the axes divide each other.
                    end = ends[-1]
                    if len(factors) > end + 1:
                        array, factors = _merge(array, factors, slice(end, len(factors)))
                    sizes = [own for own in shape[number:] if own != 1]
                    array, factors = _split(array, factors, end, sizes)
            ends.append(end)
        return View(array, [factors[slice(*own)] for own in itertools.pairwise(ends)])

    def conform(self, sizes: Sequence[Size]) -> tuple[Any, list[Factor]]:
        """With exactly one factor for each of `sizes`."""
        array, axes = self.reshape(sizes)
        factors = [factor for own in axes for factor in own or [Factor(None, _ONE)]]
        for place, own in enumerate(axes):
            if len(own) > 1:
                array, factors = _merge(array, factors, slice(place, place + len(own)))
        return array, factors

    def dense(self) -> Any:
        """With PyTorch's own axes."""
        return lay_out(*self.conform(self.shape))


def find_common_factors(views: Sequence[View]) -> list[list[Size]]:
    """For each axis, the finest factors that one of them stores."""

    def rank(own: Sequence[Factor]) -> int:
        return len(own) * any(factor.axis is not None for factor in own)

    finest = (max(own, key=rank) for own in zip(*(view.axes for view in views), strict=True))
    return [[factor.size for factor in own] for own in finest]


def assemble(array: Any, sizes: Sequence[Sequence[Size]], order: Sequence[int]) -> View:
    """`sizes` are those of the factors. `order` has the numbers of those that `array` has."""
    flat = [size for own in sizes for size in own]
    shape = [flat[n] for n in order]
    array._trace.learn_sizes(array, [size if size.is_symbol else _ONE for size in shape])
    array = array._trace.cast(array, shape)
    if 1 in shape:
        array = array[tuple(0 if size == 1 else slice(None) for size in shape)]
    axes = {n: axis for axis, n in enumerate(n for n in order if flat[n] != 1)}
    left = (Factor(axes.get(n), size) for n, size in enumerate(flat))
    return View(
        array, [[f for f in itertools.islice(left, len(own)) if f.size != 1] for own in sizes]
    )


def combine(
    views: Sequence[View],
    function: Callable[[list[Any], int], Any],
    along: tuple[int, Size | None] | None = None,
    is_last: bool = False,
) -> View:
    """`function(arrays, axis)`, where the arrays broadcast.

    It may work `along` one axis, which is then the `axis` of the arrays and, if it must be, their
    last. That gets the given size, or with None goes. Along all others the views agree.
    """
    own, size = along or (None, None)
    sizes = find_common_factors(views)
    conformed = [
        view.conform(
            [n for a, ns in enumerate(sizes) for n in ([view.shape[a]] if a == own else ns)]
        )
        for view in views
    ]
    place = None if own is None else sum(map(len, sizes[:own]))
    # The order in which the largest has them, so that it is not transposed.
    lead = max(conformed, key=lambda pair: pair[0].ndim)[1]
    by_axis = iter(sorted((f.axis, n) for n, f in enumerate(lead) if f.axis is not None))
    order = [
        n if factor.axis is None else next(by_axis)[1]
        for n, factor in enumerate(lead)
        if n == place or any(factors[n].axis is not None for _, factors in conformed)
    ]
    order.sort(key=lambda n: is_last and n == place)
    arrays = [
        lay_out(array, [factors[n] for n in order], along is not None)
        for array, factors in conformed
    ]
    result = function(arrays, -1 if place is None else order.index(place))
    if own is not None:
        sizes[own] = [_ONE if size is None else size]
        order = [n for n in order if n != place or size is not None]
    axes = assemble(result, sizes, order)
    return View(axes.array, [f for a, f in enumerate(axes.axes) if a != own or size is not None])
