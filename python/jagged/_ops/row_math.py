"""Softmax, running sums, norms and activations."""

from typing import Any, TypeVar

import numpy as np

from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import element_of, kind_of, to_index
from .._core.feeds import require_equal
from .._core.program import compiled
from .._core.tensor import JaggedTensor, result_like, trace_jagged, trace_tensor
from .._core.traced import TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense, SupportsDLPack
from .._dialects import ir, jagged_ops
from .elementwise import where
from .layouts import depth_of
from .reductions import resolve_axes
from .time_code import NAT

Tensor = TypeVar("Tensor", bound=JaggedTensor | SupportsDLPack)


def _take(trace: Trace, op: str, given: object) -> TracedTensor:
    x = trace_tensor(trace, given)
    return x._as(trace.conventions.of_reduction(op, x.dtype))


def _shaped_as(x: TracedTensor, value: ir.Value) -> TracedTensor:
    return result_like(x, value)._laid_out_as(x)


def require_vectors(op: str, x: TracedTensor) -> None:
    outer_axes = depth_of(x) + 1 if depth_of(x) else 0
    if x.ndim <= outer_axes:
        raise ValueError(f"{op} needs an inner axis, which x[..., None] adds")


def _name_axis(x: TracedTensor, axis: int | None) -> int | None:
    """As the dialect does, which has None for the last jagged axis."""
    (found,) = resolve_axes(x, None if axis is None else (axis,))
    if found < depth_of(x):
        raise ValueError(
            f"axis {found} has a jagged axis after it, so its items are rows; flatten() joins them"
        )
    return None if depth_of(x) and found == depth_of(x) else found


@compiled
def _softmax(trace: Trace, log: bool, axis: int | None, given: object) -> TracedTensor:
    x = _take(trace, "softmax", given)
    return _shaped_as(x, jagged_ops.softmax(trace, x, axis=_name_axis(x, axis), log=log))


def _read_axis(axis: int | None) -> int | None:
    return None if axis is None else to_index(axis, "axis")


@breaks_graph
def softmax(x: Tensor, axis: int | None = None) -> Tensor:
    """Along the last jagged axis, for each channel on its own, or else along a dense `axis`."""
    return _softmax((False, _read_axis(axis)), as_array(x, float))  # type: ignore[no-any-return]


@breaks_graph
def log_softmax(x: Tensor, axis: int | None = None) -> Tensor:
    """The logarithm of `softmax`, which stays finite where that rounds to 0."""
    return _softmax((True, _read_axis(axis)), as_array(x, float))  # type: ignore[no-any-return]


@compiled
def _cumsum(trace: Trace, exclusive: bool, reverse: bool, axis: int | None, given: object) -> Any:
    x: Any = trace_tensor(trace, given)
    if x.dtype.kind == "m":
        spoiled = _cumsum((exclusive, reverse, axis), np.isnat(x))
        ticks = _cumsum((exclusive, reverse, axis), x.astype(np.int64))
        return where(spoiled > 0, NAT, ticks).astype(x.dtype)
    x = _take(trace, "cumsum", x)
    options: dict[str, Any] = {"exclusive": exclusive, "reverse": reverse}
    return _shaped_as(x, jagged_ops.cumsum(trace, x, axis=_name_axis(x, axis), **options))


@breaks_graph
def cumsum(
    x: Tensor, *, exclusive: bool = False, reverse: bool = False, axis: int | None = None
) -> Tensor:
    """The running sum of each row of the last jagged axis, or along a dense `axis`.

    With `exclusive` an item leaves itself out, and with `reverse` a row is summed from its end.
    Small integers become 64 bits wide.
    """
    static = bool(exclusive), bool(reverse), _read_axis(axis)
    return _cumsum(static, as_array(x, float))  # type: ignore[no-any-return]


@compiled
def _activate(trace: Trace, kind: Any, given: object) -> Any:
    x: Any = _take(trace, kind, given)
    if kind == "relu" and kind_of(x.dtype) != "f":
        return np.maximum(x, 0)
    return _shaped_as(x, jagged_ops.activate(trace, x, kind=kind))


@breaks_graph
def relu(x: Tensor) -> Tensor:
    """`max(x, 0)`"""
    return _activate(("relu",), as_array(x, float))  # type: ignore[no-any-return]


@breaks_graph
def sigmoid(x: Tensor) -> Tensor:
    """`1 / (1 + exp(-x))`"""
    return _activate(("sigmoid",), as_array(x, float))  # type: ignore[no-any-return]


@breaks_graph
def silu(x: Tensor) -> Tensor:
    """`x * sigmoid(x)`"""
    return _activate(("silu",), as_array(x, float))  # type: ignore[no-any-return]


@breaks_graph
def gelu(x: Tensor) -> Tensor:
    """`x * (1 + erf(x / sqrt(2))) / 2`"""
    return _activate(("gelu",), as_array(x, float))  # type: ignore[no-any-return]


@compiled
def _normalize(trace: Trace, op: str, given: object, lists: list[object], eps: object) -> Any:
    x = _take(trace, op, given)
    require_vectors(op, x)
    vectors: list[TracedTensor | None] = []
    for name, own in zip(("weight", "bias"), lists, strict=True):
        vector = None if own is None else _take(trace, "rms_norm", trace.array(own))
        if vector is not None:
            if vector.ndim != 1:
                raise ValueError(f"the {name} must have 1 axis, but it has {vector.ndim}")
            size = x._type.shape[-1] if depth_of(x) else ir.DYNAMIC  # type: ignore[index]
            size = trace.count(x, x.ndim - depth_of(x) - 1) if size == ir.DYNAMIC else size
            message = f"the last axis has size {{}}, but the {name} has {{}} entries"
            trace.check(require_equal, message, size, trace.count(own))
        vectors.append(vector)
    epsilon = trace.number(eps, np.dtype("f8" if element_of(x.dtype).size == 8 else "f4"))
    value = jagged_ops.normalize(trace, x, epsilon, *vectors, centered=op == "layer_norm")
    return _shaped_as(x, value)


@breaks_graph
def layer_norm(
    x: Tensor, weight: Dense | None = None, bias: Dense | None = None, eps: float = 1e-5
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, along the last inner axis."""
    lists = [as_array(weight, float), as_array(bias, float)]
    return _normalize(("layer_norm",), as_array(x, float), lists, eps)  # type: ignore[no-any-return]


@breaks_graph
def rms_norm(x: Tensor, weight: Dense | None = None, eps: float = 1e-6) -> Tensor:
    """`x / sqrt(mean(x * x) + eps) * weight`, along the last inner axis."""
    lists = [as_array(weight, float), None]
    return _normalize(("rms_norm",), as_array(x, float), lists, eps)  # type: ignore[no-any-return]


@compiled
def _hash_bytes(trace: Trace, given: object) -> TracedTensor:
    x = trace_jagged(trace, given)
    return result_like(x, jagged_ops.hash_bytes(trace, x), np.dtype(np.int64))


@breaks_graph
def hash_bytes(x: JaggedTensor) -> Any:
    """An int64 id that is not negative for each string, which is a row of the last jagged axis.

    The bytes of a string give the same id on every machine and in every release.
    """
    return _hash_bytes((), x)
