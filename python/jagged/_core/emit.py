"""Calls an op of the dialect on a user's arguments. A composite op needs no other Python code."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .._dialects import ir
from .constants import as_array
from .dynamo import Result
from .elements import dtype_named, element_of
from .program import compiled
from .tensor import trace_result, trace_tensor
from .traced import TracedTensor
from .traced_numbers import TracedNumber, TracedSize
from .tracing import Trace

OpBuilder = Callable[..., ir.Value | Sequence[ir.Value]]


def _trace_operand(
    trace: Trace, given: object, name: str, kind: str, seen: list[TracedTensor]
) -> object:
    """`kind` is the annotation of the builder's parameter. A tensor is added to those `seen`."""
    if given is None and kind.endswith("None"):
        return None
    if isinstance(given, tuple):
        return [_trace_operand(trace, item, name, kind, seen) for item in given]
    if "Index" in kind:
        return trace.size(given, name)
    if seen and isinstance(given, int | float | complex | TracedNumber | TracedSize):
        return trace.fill(given, seen[0].dtype)
    seen.append(trace_tensor(trace, given))
    return seen[-1]


def wrap_result(
    trace: Trace, value: ir.Value, operands: list[TracedTensor]
) -> TracedTensor | TracedSize:
    if (kind := trace.type_of(value)) == ir.INDEX:
        return TracedSize(trace, value)
    # Several dtypes have one type in the IR.
    dtypes = [x.dtype for x in operands if element_of(x.dtype).mlir == kind.element]
    dtype = dtypes[0] if dtypes else dtype_named(kind.element)
    result = trace_result(trace, value, dtype, operands[0]._library if operands else None, False)
    for x in operands if kind.facts else ():
        result._marks |= x._marks
    return result


@compiled
def _emit(trace: Trace, builder: OpBuilder, attributes: Any, _: str, *given: object) -> object:
    tensors: list[TracedTensor] = []
    pairs = zip(given, list(inspect.signature(builder).parameters.values())[1:], strict=False)
    operands = [_trace_operand(trace, x, p.name, p.annotation, tensors) for x, p in pairs]
    results = builder(trace, *operands, **dict(attributes))
    if isinstance(results, int):
        return wrap_result(trace, results, tensors)
    return tuple(wrap_result(trace, value, tensors) for value in results)


def emit(builder: OpBuilder, *operands: object, **attributes: Hashable) -> Result:  # type: ignore[type-var]
    """The result of the op, or a tuple of them: at once, or as part of the function being traced.

    An operand is a tensor, a list of numbers, a number, None for an optional one, or a tuple for a
    variadic one. A number that is no size gets the dtype of the first tensor. Each new value of an
    attribute compiles new code.
    """
    arrays = [as_array(x, float) if isinstance(x, list) else x for x in operands]
    # Values that are equal may still differ, as 0.0 and -0.0 do.
    result: Result = _emit((builder, tuple(attributes.items()), repr(attributes)), *arrays)
    return result
