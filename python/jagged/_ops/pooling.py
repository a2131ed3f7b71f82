"""Embedding lookups, and reductions of rows."""

from collections.abc import Mapping
from typing import Any, overload

import numpy as np

from .._core.elements import INT64, Array, DType, element_of, require_numbers
from .._core.ir_text import array_attribute, axes_of, segments
from .._core.program import compiled
from .._core.shortcuts import taped_with_shortcut
from .._core.taping import taped
from .._core.tensor import JaggedTensor, trace_jagged, trace_result, trace_tensor
from .._core.tracing import SLICE, WEIGHTED, Trace, TracedArray
from .._core.types import Dense, Foreign, Held, HostLike, Reduction, Size
from .elementwise import astype
from .keyed import KeyedJaggedTensor
from .keyed_ops import (
    choose_by_key,
    count_up,
    find_rows,
    needs_gradient,
    pack,
    require_samples,
    share_row_type,
    trace_ids,
    trace_keyed,
    unpack,
)
from .layouts import as_array, depth_of

_KINDS = ("sum", "mean", "max", "min")


@compiled
def _embed(trace: Trace, weights: Any, ids: Any) -> Any:
    weights, ids = trace.array(weights), trace_tensor(trace, ids)._require_integers("ids")
    # Like the inner shape of a jagged tensor, that of a row is part of the code.
    table = trace.specialize(weights, lambda axis, _: axis > 0)
    operands = [ids._value, table]
    value = trace.add_op("jagged.embed", operands, **segments([[ids._value], [table], [], []]))
    rows = trace_result(trace, value, weights.dtype, weights._library, False)
    return rows._laid_out_as(ids) if ids.ndim else rows


@taped
def embed_by_key(arrays: list[Any], choices: tuple[int, ...], keyed_parts: Any) -> Any:
    """The embedded rows of traced ids, in which key `k` uses `arrays[choices[k]]`."""
    keyed = KeyedJaggedTensor._put_together(*keyed_parts)
    trace = keyed._parts.rows._trace
    tables = [trace.specialize(array, lambda axis, _: axis > 0) for array in arrays]
    has_one_dtype = len({element_of(array.dtype) for array in arrays}) == 1
    shared = share_row_type(trace, tables, arrays[0].dtype) if has_one_dtype else None
    if shared is None:
        shapes = [", ".join(axes_of(trace.builder.type_of(table))[1:]) for table in tables]
        kinds = [f"{element_of(a.dtype).name}[{s}]" for a, s in zip(arrays, shapes, strict=True)]
        found = " and ".join(dict.fromkeys(kinds))
        raise ValueError(f"all weights must have one kind of row, but have {found}")
    keys = array_attribute("i64", choices)
    value = trace.add_op("jagged.keyed_embed", [pack(trace, keyed), *shared], keys=keys)
    embedded = unpack(trace, value, keyed, ["rows"], arrays[0].dtype).rows
    embedded._library = arrays[0]._library
    return embedded


@compiled
def _embed_keyed(trace: Trace, choices: tuple[int, ...], weights: list[Any], keyed: Any) -> Any:
    keyed, arrays = trace_ids(trace, keyed), [trace.array(array) for array in weights]
    if not arrays:
        raise ValueError("there are no weights, so nothing says what an embedded row is")
    if not all(array.ndim for array in arrays):
        raise ValueError("weights must have at least 1 axis, but they have 0")
    return keyed._replace(rows=embed_by_key(arrays, choices, keyed._take_apart()))


@overload
def embed(weights: HostLike, ids: JaggedTensor) -> JaggedTensor[Array]: ...
@overload
def embed(weights: Foreign, ids: JaggedTensor) -> JaggedTensor[Foreign]: ...
@overload
def embed(
    weights: HostLike | Mapping[str, HostLike], ids: KeyedJaggedTensor
) -> KeyedJaggedTensor[Array]: ...
@overload
def embed(
    weights: Foreign | Mapping[str, Foreign], ids: KeyedJaggedTensor
) -> KeyedJaggedTensor[Foreign]: ...
@overload
def embed(weights: HostLike, ids: Dense) -> Array: ...
@overload
def embed(weights: Foreign, ids: Dense) -> Foreign: ...
@taped_with_shortcut
def embed(weights: Any, ids: Any) -> Any:
    """Replaces each id of a dense, jagged or keyed tensor by its row of `weights`.

    For a keyed tensor, `weights` may be a dict by key, of arrays whose rows have one type.
    """
    if not isinstance(ids, KeyedJaggedTensor):
        return _embed((), as_array(weights, float), as_array(ids))
    arrays, choices = choose_by_key(ids, weights)
    if -1 in choices:
        raise ValueError(f"there are no weights for the key {ids.keys[choices.index(-1)]!r}")
    return _embed_keyed((choices,), [as_array(array, float) for array in arrays], ids)


@compiled
def _embed_grad(trace: Trace, sparse: bool, upstream: Any, rows: Any, ids: Any) -> Any:
    upstream, ids = trace_tensor(trace, upstream), trace_tensor(trace, ids)._require_integers("ids")
    require_numbers(upstream.dtype, "upstream")
    operands = [upstream._value, ids._value, trace.size(rows, "rows")]
    value = trace.add_op(f"jagged.{'sparse_' * sparse}embed_grad", operands)
    sums = trace_result(trace, value + sparse, upstream.dtype, upstream._library, False)
    return (TracedArray(trace, value, INT64, 1, upstream._library, False), sums) if sparse else sums


@taped
def embed_grad(
    upstream: JaggedTensor | KeyedJaggedTensor | Dense,
    rows: Size | Mapping[str, Size],
    ids: JaggedTensor | KeyedJaggedTensor | Dense,
    *,
    sparse: bool = False,
) -> Any:
    """The gradient of `embed` for weights of `rows` rows.

    With `sparse`, it is the distinct ids in ascending order and the gradient of each one's row, in
    a time that does not depend on `rows`. For keyed ids, `upstream` is keyed too, and `rows` may be
    a dict by key, which gives a dict of gradients.
    """
    if isinstance(ids, KeyedJaggedTensor):
        if not isinstance(upstream, KeyedJaggedTensor) or upstream._keys != ids._keys:
            raise TypeError(f"upstream must be a keyed tensor with the keys {ids.keys}")
        if not hasattr(rows, "items"):
            return embed_grad(upstream.rows, rows, ids.rows, sparse=sparse)
        if len(set(ids._keys)) < len(ids._keys):
            raise ValueError(f"a dict of gradients needs distinct keys, but they are {ids.keys}")
        return {k: embed_grad(upstream[k], n, ids[k], sparse=sparse) for k, n in rows.items()}
    return _embed_grad((bool(sparse),), as_array(upstream, float), rows, as_array(ids))


def _result_dtype(trace: Trace, kind: str, *factors: Any) -> DType:
    operands = [factor._describe() for factor in factors if factor is not None]
    dtype = factors[0].dtype
    if any(operand.type != dtype for operand in operands):
        dtype = trace.conventions.promote(operands)
    return trace.conventions.of_reduction(kind, dtype)


@compiled
def _reduce(trace: Trace, kind: str, x: Any, weights: Any) -> Any:
    x = trace_jagged(trace, x)
    if weights is None and x._marks & WEIGHTED:
        raise ValueError(
            "these items came with weights, which reduce would ignore: pass them as `weights`, "
            "or start from the tensor's without_weights()"
        )
    factors = [x]
    if weights is not None:
        weights = trace_tensor(trace, weights)
        factors.append(x.with_values(weights) if isinstance(weights, TracedArray) else weights)
    dtype = _result_dtype(trace, kind, x, weights)
    held = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    require_numbers(held, "the values")
    operands = [(part if part.dtype == held else astype(part, held))._value for part in factors]
    value = trace.add_op("jagged.reduce", operands, kind=f"{_KINDS.index(kind)} : i32")
    result = trace_result(trace, value, held, x._library, False)
    result._marks = x._marks & SLICE if depth_of(result) else 0
    return result if held == dtype else astype(result, dtype)


def sum_axis(dense: TracedArray, axis: int) -> Any:
    trace = dense._trace
    value = trace.add_op("jagged.reduce", [dense._value], kind="0 : i32", axis=str(axis))
    return trace_result(trace, value, dense.dtype, dense._library, False)


@taped
def by_sample(pooled: Any, rows: Any, is_one_to_one: bool) -> Any:
    """`pooled[rows]`. In a fixed batch that is a transposition, and so is its gradient."""
    return pooled[rows]


@compiled
def _reduce_keyed(trace: Trace, kind: Reduction, keyed: Any) -> Any:
    require_samples(keyed)
    keyed, count = trace_keyed(trace, keyed), len(keyed._keys)
    rows, weights, inverse = keyed._parts[:3]
    if not count:
        return reduce(rows, kind, weights)[:, None][:, :0]
    if needs_gradient(trace, keyed):
        stored = find_rows(trace, keyed, range(count), inverse, by_sample=True)
        samples = count_up(trace, keyed.stride if inverse is None else inverse.shape[1])
        index = stored[samples[:, None] * count + count_up(trace, count)]
        return by_sample(reduce(rows, kind, weights), index, inverse is None)
    dtype = _result_dtype(trace, kind, rows, weights)
    require_numbers(dtype, "the values")
    rows, weights = (
        p if p is None or p.dtype == dtype else astype(p, dtype) for p in (rows, weights)
    )
    operand = pack(trace, keyed._replace(rows=rows, weights=weights))
    value = trace.add_op("jagged.keyed_reduce", [operand], kind=f"{_KINDS.index(kind)} : i32")
    return trace_result(trace, value, dtype, rows._library, False)


@overload
def reduce(
    x: KeyedJaggedTensor[Held], kind: Reduction = "sum", weights: JaggedTensor | Dense | None = None
) -> Held: ...
@overload
def reduce(
    x: JaggedTensor, kind: Reduction = "sum", weights: JaggedTensor | Dense | None = None
) -> Any: ...
@taped_with_shortcut
def reduce(x: Any, kind: str = "sum", weights: Any = None) -> Any:
    """The sum, mean, max or min of each row of the last jagged axis. An empty row gives 0.

    `weights` is a jagged tensor with the same rows, or an array with an entry for each of
    `x.values`. Each item is multiplied by its weight first.

    A keyed tensor brings its own weights, and gives an array of the shape `[samples, keys, ...]`.
    """
    if kind not in _KINDS:
        raise ValueError(f"kind must be 'sum', 'mean', 'max' or 'min', but it is {kind!r}")
    if isinstance(x, KeyedJaggedTensor):
        own = {} if weights is None else {"weights": x.rows.with_values(weights)}
        return _reduce_keyed((kind,), x._replace(**own))
    return _reduce((kind,), x, as_array(weights, float))
