"""Sums the gradient of an elementwise op over the axes along which an operand was broadcast."""

from typing import Any

import numpy as np

from .._core.elements import DType
from .._core.ir_text import axes_of
from .elementwise import astype
from .layouts import depth_of
from .padding import pad
from .pooling import reduce, sum_axis
from .rectangles import to_dense
from .structure import flatten, regroup

# The dense axes of an operand that may have been stretched. Each has None if its size is 1, and
# otherwise its size, which only the running program knows.
Stretched = dict[int, Any]


def widen(dtype: DType) -> DType:
    """The dtype in which floats of `dtype` are added up."""
    return np.dtype(np.float32) if dtype.itemsize < 4 else dtype


def sum_like(g: Any, x: Any, y: Any) -> Any:
    """`g`, which has the shape of the result `y`, in the shape and the dtype of the operand `x`."""
    if x._shape_sources != y._shape_sources:
        # The sum may take several steps, between which a narrow float would be rounded.
        g = g if g.dtype == widen(g.dtype) else astype(g, widen(g.dtype))
        g = _sum_jagged(g, x) if depth_of(x) else _sum_dense(g, x)
    return g if g.dtype == x.dtype else astype(g, x.dtype)


def _find_stretched(x: Any) -> Stretched:
    trace, first = x._trace, depth_of(x) and depth_of(x) + 1
    axes = axes_of(trace.builder.type_of(x._value))
    stretched: Stretched = {axis: None for axis in range(first, x.ndim) if trace.is_one(x, axis)}
    unknown = [axis for axis in range(first, x.ndim) if axes[axis] == "?"]
    # An argument's sizes are among the guards.
    if unknown and (depth_of(x) or x._feed is None):
        # Asking `x` itself for its sizes would have it stored.
        sizes = x[..., None][..., :0].shape
        stretched |= {axis: sizes[axis] for axis in unknown}
    return stretched


def _sum_jagged(g: Any, x: Any) -> Any:
    depth = depth_of(x)
    if depth_of(g) > depth and g.ndim == x.ndim:
        # Inner axes of `x` lie on jagged ones.
        g, rows = flatten(g), flatten(x)
        return regroup(_sum_jagged(g, rows) if depth > 1 else _sum_dense(g, rows), x.lengths)
    while depth_of(g) > depth:
        g = reduce(g)
    stretched = {axis - depth: size for axis, size in _find_stretched(x).items()}
    if not stretched and g.ndim == x.ndim:
        return g
    return g.with_values(_sum_axes(g.values, x.ndim - depth, stretched))


def _sum_dense(g: Any, x: Any) -> Any:
    stretched, depth = _find_stretched(x), depth_of(g)
    if not depth:
        while g.ndim > x.ndim:
            g = sum_axis(g, 0)
    elif g.ndim > x.ndim or all(stretched.get(n + 1, 0) is None for n in range(depth)):
        skips_axes = g.ndim > x.ndim
        for _ in range(depth):
            g = reduce(g)
        g = g if skips_axes else g[(slice(None),) + (None,) * depth]
    elif depth == 1:
        width = stretched.pop(1) if 1 in stretched else x.shape[1]
        g = to_dense(g, width) + reduce(g[:, width:])[:, None]
    else:
        g = to_dense(g)
        stretched = {axis: x.shape[axis] for axis in range(1, depth + 1)} | stretched
    return _sum_axes(g, x.ndim, stretched)


def _sum_axes(g: Any, rank: int, stretched: Stretched) -> Any:
    while g.ndim > rank:
        g = sum_axis(g, g.ndim - 1)
    for axis, size in sorted(stretched.items()):
        before = (slice(None),) * axis
        if size is None:
            g = sum_axis(g, axis)[*before, None]
            continue
        # Unless the size is 1, nothing lies past it, and so this costs no pass over `g`.
        rest = sum_axis(g[*before, size:], axis)[*before, None]
        # A size of 1 may have been stretched to 0.
        grown = pad(g, [(0, size if other == axis else 0) for other in range(rank)])
        g = grown[*before, :size] + rest
    return g
