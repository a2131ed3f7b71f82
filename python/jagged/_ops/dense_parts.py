"""Small dense tensors and views, of which traced functions make their indices."""

import itertools
from collections.abc import Sequence
from typing import Any

from .._core.elements import INT64, dense_type
from .._core.tensor import result_like
from .._core.traced import TracedArray
from .._core.tracing import Trace
from .._dialects import arith_ops, ir, jagged_ops, tensor_ops


def count_up(trace: Trace, count: Any) -> Any:
    """`np.arange(count)`, in the program."""
    value = jagged_ops.iota(trace, trace.size(count, "a count"))
    return TracedArray(trace, value, INT64, 1, None, False)


def constant_list(trace: Trace, numbers: Sequence[int]) -> Any:
    """Unlike an array, it is part of the code, and so goes to a GPU only once."""
    literal = f"dense<{[int(number) for number in numbers]}> : tensor<{len(numbers)}xi64>"
    return TracedArray(trace, arith_ops.constant(trace, value=literal), INT64, 1, None, False)


def group_axes(counts: Sequence[int]) -> list[ir.Attribute]:
    """Consecutive groups of so many axes, for a `reassociation`."""
    bounds = itertools.pairwise([0, *itertools.accumulate(counts)])
    return [ir.array(map(ir.integer, range(*own))) for own in bounds]


def merge_axes(trace: Trace, x: TracedArray, first: int) -> Any:
    """Makes one axis of `first` and the next."""
    shape = list(x._type.shape or ())
    pair = shape[first : first + 2]
    shape[first : first + 2] = [ir.DYNAMIC if ir.DYNAMIC in pair else pair[0] * pair[1]]
    groups = group_axes([2 if axis == first else 1 for axis in range(len(shape))])
    kind = dense_type(shape, x.dtype)
    value = tensor_ops.collapse_shape(trace, x, reassociation=groups, result_type=kind)
    return result_like(x, value, may_share=x._may_share)


def split_last_axis(trace: Trace, x: TracedArray, count: int, size: int) -> Any:
    """A matrix of `count * size` columns, which is not checked, as `[rows, count, size]`."""
    shape = [ir.DYNAMIC, count, size]
    value = tensor_ops.expand_shape(
        trace,
        tensor_ops.cast(trace, x, result_type=dense_type([ir.DYNAMIC, count * size], x.dtype)),
        [trace.size(x.shape[0], "the rows")],
        reassociation=group_axes([1, 2]),
        static_output_shape=shape,
        result_type=dense_type(shape, x.dtype),
    )
    return result_like(x, value, may_share=x._may_share)
