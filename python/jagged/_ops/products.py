"""Products of matrices, and attention."""

from typing import Any

import numpy as np

from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, INT64_MAX, element_of, kind_of
from .._core.feeds import require_count, require_equal, require_reach
from .._core.operators import method_op
from .._core.program import compiled
from .._core.tensor import JaggedTensor, result_like, trace_jagged, trace_tensor
from .._core.traced import TracedTensor
from .._core.tracing import StaticSizes, Trace
from .._core.types import Dense, Held, Size
from .._dialects import jagged_ops
from .layouts import depth_of
from .row_math import Tensor, require_vectors


def _take_parameter(trace: Trace, given: object, which: StaticSizes = "all") -> TracedTensor:
    """Its sizes become part of the code, which lets tiles fit them, and maps join the product."""
    array = trace.array(given)
    return result_like(array, trace.specialize(array, [which]))._taken_from(array)


def _unify(trace: Trace, op: str, *factors: TracedTensor) -> list[TracedTensor]:
    dtype = trace.conventions.of_product([factor._describe() for factor in factors])
    if kind_of(dtype) != "f" or element_of(dtype).size < 2:
        raise TypeError(f"{op} takes floats of 16 to 64 bits, but got {dtype}; see astype")
    return [factor._as(dtype) for factor in factors]


@compiled
def _matmul(trace: Trace, given: object, matrix: object) -> Any:
    x: TracedTensor = trace_tensor(trace, given)
    if hasattr(type(matrix), "nested_offsets"):
        raise TypeError("the second factor must be dense; see jagged.outer_sum and attention")
    require_vectors("matmul", x)
    rank = trace.array(matrix).ndim
    if not 1 <= rank <= 3 or (rank == 3 and (x.ndim != 3 or depth_of(x) > 1)):
        raise ValueError(
            f"expected a second factor of [K] or [K, N], or of [rows, K, N] beside [rows, n, K], "
            f"but they have {x.ndim} and {rank} axes"
        )
    w: Any = _take_parameter(trace, matrix, "inner" if rank == 3 else "all")
    x, w = _unify(trace, "matmul", x, w[:, None] if rank == 1 else w)
    result = result_like(x, jagged_ops.contract(trace, x, w, by_row=rank == 3))
    result = result._laid_out_as(x) if x.ndim > 1 else result
    return result[..., 0] if rank == 1 else result


@method_op
@breaks_graph
def matmul(x: Tensor, w: Dense) -> Tensor:
    """`x @ w`, over the last axis of `x`.

    `w` is `[K, N]` or `[K]`. If `x` has one jagged and one inner axis, it may be `[rows, K, N]`,
    which is a matrix for each row, as for the experts of a mixture.
    """
    return _matmul((), as_array(x, float), as_array(w, float))  # type: ignore[no-any-return]


@compiled
def _linear(trace: Trace, given: object, arrays: list[object]) -> TracedTensor:
    x: TracedTensor = trace_tensor(trace, given)
    parameters = [_take_parameter(trace, own) for own in arrays]
    require_vectors("linear", x)
    for name, own, rank in zip(("weight", "bias"), parameters, (2, 1), strict=False):
        if own.ndim != rank:
            raise ValueError(f"the {name} must have {rank} axes, but it has {own.ndim}")
    x, *parameters = _unify(trace, "linear", x, *parameters)
    result = result_like(x, jagged_ops.linear(trace, x, *parameters))
    return result._laid_out_as(x) if x.ndim > 1 else result


@breaks_graph
def linear(x: Tensor, weight: Dense, bias: Dense | None = None) -> Tensor:
    """`x @ weight.T + bias`, where `weight` is `[N, K]` as in PyTorch."""
    arrays = [as_array(own, float) for own in (weight, bias)[: 1 if bias is None else 2]]
    return _linear((), as_array(x, float), arrays)  # type: ignore[no-any-return]


@compiled
def _outer_sum(trace: Trace, *given: object) -> TracedTensor:
    x, y = _unify(trace, "outer_sum", *(trace_jagged(trace, own) for own in given))
    return result_like(x, jagged_ops.contract(trace, x, y, transpose_lhs=True, by_row=True))


@breaks_graph
def outer_sum(x: JaggedTensor[Held], y: JaggedTensor[Held]) -> Held:
    """`[rows, K, N]`: for each row, the sum of the outer products of the items of `x` and `y`."""
    return _outer_sum((), x, y)  # type: ignore[no-any-return]


def _take_heads(trace: Trace, op: str, given: list[object], factor: object) -> list[Any]:
    tensors = [trace_jagged(trace, own) for own in given]
    for name, x in zip("qkv", tensors, strict=True):
        if (depth_of(x), x.ndim) != (1, 4):
            raise ValueError(
                f"{name} must be [rows, jagged, heads, channels], but it has {depth_of(x)} jagged "
                f"axes among {x.ndim}; see jagged.reshape"
            )
    if isinstance(factor, TracedTensor):
        name = "scale" if op == "attention" else "alpha"
        raise TypeError(f"{name} must be a Python number; multiply q by a tensor instead")
    q, k, v = _unify(trace, op, *tensors)
    wide = np.dtype("f8" if element_of(q.dtype).size == 8 else "f4")
    return [q, k, v, None if factor is None else trace.number(factor, wide)]


@compiled
def _attention(
    trace: Trace, causal: bool, given: list[object], scale: object, window: list[object]
) -> TracedTensor:
    operands = _take_heads(trace, "attention", given, scale)
    for side in window:
        operands.append(None if side is None else trace.size(side, "a side of the window"))
        trace.check(require_reach, -1 if side is None else side)
    value = jagged_ops.attention(trace, *operands, causal=causal)
    return result_like(operands[0], value)._laid_out_as(operands[0])


@breaks_graph
def attention(
    q: JaggedTensor[Held],
    k: JaggedTensor[Held],
    v: JaggedTensor[Held],
    *,
    causal: bool = False,
    window: tuple[Size | None, Size | None] | None = None,
    scale: float | None = None,
) -> JaggedTensor[Held]:
    """`softmax(scale * q @ k.T) @ v` within each row, whose items are `[heads, channels]`.

    The last query lines up with the last key. With `causal` a query sees no key after its own, and
    with `window=(left, right)` so many on each side, where -1 or None is no bound. One that sees
    nothing gives zeros. Several adjacent heads of `q` may share one of `k` and `v`. `scale` is by
    default 1 over the root of the channels.
    """
    if window is not None and (not isinstance(window, tuple | list) or len(window) != 2):
        raise TypeError(f"window must be a pair (left, right), but it is {window!r}")
    return _attention((bool(causal),), [q, k, v], scale, list(window or ()))  # type: ignore[no-any-return]


@compiled
def _hstu_attention(
    trace: Trace,
    causal: bool,
    given: list[object],
    alpha: object,
    array: object,
    sizes: list[object],
) -> TracedTensor:
    q, k, v, factor = _take_heads(trace, "hstu_attention", given, alpha)
    targets = None
    if array is not None:
        targets = trace.array(array)._require_integers("targets")._as(INT64)
        if targets.ndim != 1:
            raise ValueError(f"the targets must have 1 axis, but they have {targets.ndim}")
        message = "there are {} rows, but {} numbers of targets"
        trace.check(require_equal, message, q.shape[0], trace.count(targets))
    counts = []
    for name, size in zip(("max_length", "contextual", "window"), sizes, strict=True):
        trace.check(require_count, name, size)
        # With neither of the last two, the kernel needs no mask.
        is_zero = name != "max_length" and trace.is_within(size, -INT64_MAX, 0)
        counts.append(None if is_zero else trace.size(size, name))
    longest, *rest = counts
    assert longest is not None
    value = jagged_ops.hstu_attention(
        trace, q, k, v, longest, factor, targets, *rest, causal=causal
    )
    return result_like(q, value)._laid_out_as(q)


@breaks_graph
def hstu_attention(
    q: JaggedTensor[Held],
    k: JaggedTensor[Held],
    v: JaggedTensor[Held],
    max_length: Size,
    *,
    alpha: float | None = None,
    causal: bool = True,
    targets: Dense | None = None,
    contextual: Size = 0,
    window: Size = 0,
) -> JaggedTensor[Held]:
    """`silu(alpha * q @ k.T) @ v / max_length` within each row, which must not be longer than that.

    Row `b` ends with `targets[b]` items that do not see each other. It starts with `contextual`
    items that see all but those. A `window` above 0 bounds how far back the others see. `alpha` is
    by default 1 over the root of the channels.
    """
    sizes = [max_length, contextual, window]
    return _hstu_attention((bool(causal),), [q, k, v], alpha, as_array(targets), sizes)  # type: ignore[no-any-return]
