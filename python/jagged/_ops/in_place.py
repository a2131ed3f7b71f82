"""`a += b` and its like, on a traced array."""

from typing import Any

import numpy as np

from .._core.arrays import package_of
from .._core.elements import element_of, kind_of
from .._core.feeds import require_equal
from .._core.operators import method_op
from .._core.traced import TracedArray
from .._core.tracing import Trace

# A result fits an array of its own kind, or of a later one.
_NUMPY_KINDS = {"b": 0, "u": 1, "i": 2, "f": 3, "c": 4}
_TORCH_KINDS = {**_NUMPY_KINDS, "i": 1}


def overwrite(trace: Trace, target: TracedArray, result: TracedArray) -> TracedArray:
    """Every name of `target` then has the new value. Its views raise if they are used again."""
    if not target._memory.is_writable:
        raise TypeError(
            "a jitted function cannot change in place an argument, a captured array, offsets, or a "
            "view of those; write a = a + b for a += b, and return it"
        )
    kinds = _NUMPY_KINDS if trace.follows_numpy(target) else _TORCH_KINDS
    have, want = kind_of(result.dtype), kind_of(target.dtype)
    if have != want and not kinds.get(have, 9) <= kinds.get(want, -1):
        names = element_of(result.dtype).name, element_of(target.dtype).name
        raise TypeError("cannot write {} in place into an array of {}".format(*names))
    if result.ndim != target.ndim:
        raise ValueError(f"cannot write {result.ndim} axes in place into an array of {target.ndim}")
    value = result._as(target.dtype)._value
    target._memory.writes += 1
    target._value, target._may_share, target._feed = value, False, None
    return target


@method_op
def update(ufunc: np.ufunc, target: TracedArray, other: object) -> Any:
    trace = target._trace
    is_immutable = target._is_scalar or package_of(target._library) in ("jax", "tensorflow")
    if is_immutable or target._number_class or other is None or isinstance(other, str):
        return NotImplemented
    if ufunc is np.matmul and not trace.follows_numpy(target):
        return NotImplemented
    result = target.__array_ufunc__(ufunc, "__call__", target, other)
    if not isinstance(result, TracedArray):
        if trace.follows_numpy(target):
            raise TypeError("cannot write a jagged tensor in place into a dense array")
        return result
    keeps_count = result._counted is target._counted
    keeps_shape = keeps_count and ufunc is not np.matmul and not getattr(other, "ndim", 0)
    if result.ndim == target.ndim and not keeps_shape:
        for sizes in list(zip(result.shape, target.shape, strict=True))[keeps_count:]:
            trace.check(require_equal, "cannot write {} entries in place over {}", *sizes)
    return trace.join(overwrite, target, result)
