"""Embedding lookups, and reductions of rows."""

from collections.abc import Mapping
from typing import Any, overload

import numpy as np

from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array, DType, element_of, require_numbers
from .._core.program import compiled
from .._core.shortcuts import with_shortcut
from .._core.tensor import JaggedTensor, result_like, trace_jagged, trace_tensor
from .._core.tracing import SLICE, WEIGHTED, Trace, TracedArray, TracedTensor
from .._core.types import Dense, Foreign, Held, HostLike, Reduction, Size
from .._dialects import jagged_ops
from .keyed import KeyedJaggedTensor
from .keyed_ops import (
    choose_by_key,
    pack,
    require_samples,
    share_row_type,
    show_inner_shape,
    trace_ids,
    trace_keyed,
    unpack,
)
from .layouts import depth_of, with_values


@compiled
def _embed(trace: Trace, array: object, given: object) -> TracedTensor:
    weights, ids = trace.array(array), trace_tensor(trace, given)._require_integers("ids")
    # Like the inner shape of a jagged tensor, that of a row is part of the code.
    table = trace.specialize(weights, ["inner"])
    rows = result_like(weights, jagged_ops.embed(trace, ids, table))
    return rows._laid_out_as(ids) if ids.ndim else rows


@compiled
def embed_keyed(
    trace: Trace, choices: tuple[int, ...], weights: list[object], keyed: KeyedJaggedTensor
) -> KeyedJaggedTensor:
    """Key `k` uses `weights[choices[k]]`."""
    keyed, arrays = trace_ids(trace, keyed), [trace.array(array) for array in weights]
    if not arrays:
        raise ValueError("there are no weights, so nothing says what an embedded row is")
    if not all(array.ndim for array in arrays):
        raise ValueError("weights must have at least 1 axis, but they have 0")
    tables = [trace.specialize(array, ["inner"]) for array in arrays]
    has_one_dtype = len({element_of(array.dtype) for array in arrays}) == 1
    shared = share_row_type(trace, tables, arrays[0].dtype) if has_one_dtype else None
    if shared is None:
        shapes = [show_inner_shape(trace, table) for table in tables]
        kinds = [f"{element_of(a.dtype).name}{s}" for a, s in zip(arrays, shapes, strict=True)]
        found = " and ".join(dict.fromkeys(kinds))
        raise ValueError(f"all weights must have one kind of row, but have {found}")
    value = jagged_ops.keyed_embed(trace, pack(trace, keyed), shared, keys=choices)
    embedded = unpack(trace, value, keyed, ["rows"], arrays[0].dtype)
    embedded._parts.rows._library = arrays[0]._library
    return embedded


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
@with_shortcut
def embed(
    weights: Dense | Mapping[str, Dense], ids: JaggedTensor | KeyedJaggedTensor | Dense
) -> Any:
    """Replaces each id of a dense, jagged or keyed tensor by its row of `weights`.

    For a keyed tensor, `weights` may be a dict by key, of arrays whose rows have one type.
    """
    if not isinstance(ids, KeyedJaggedTensor):
        return _embed((), as_array(weights, float), as_array(ids))
    arrays, choices = choose_by_key(ids, weights)
    if -1 in choices:
        raise ValueError(f"there are no weights for the key {ids.keys[choices.index(-1)]!r}")
    return embed_keyed((choices,), [as_array(array, float) for array in arrays], ids)


@compiled
def _embed_grad(
    trace: Trace, sparse: bool, upstream: object, rows: object, given: object
) -> TracedTensor | tuple[TracedTensor, TracedTensor]:
    g, ids = trace_tensor(trace, upstream), trace_tensor(trace, given)._require_integers("ids")
    require_numbers(g.dtype, "upstream")
    sized = trace.specialize(g, ["inner"] if ids.ndim == 1 else [])
    if not sparse:
        return result_like(g, jagged_ops.embed_grad(trace, sized, ids, trace.size(rows, "rows")))
    used, sums = jagged_ops.sparse_embed_grad(trace, sized, ids, trace.size(rows, "rows"))
    return result_like(g, used, INT64), result_like(g, sums)


@breaks_graph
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


def _result_dtype(
    trace: Trace, kind: Reduction, x: TracedTensor, weights: TracedTensor | None
) -> DType:
    operands, dtype = [part._describe() for part in (x, weights) if part is not None], x.dtype
    if any(operand.type != dtype for operand in operands):
        dtype = trace.conventions.promote(operands)
    return trace.conventions.of_reduction(kind, dtype)


@compiled
def _reduce(trace: Trace, kind: Reduction, rows: object, given: object) -> TracedTensor:
    x, weights = trace_jagged(trace, rows), None if given is None else trace_tensor(trace, given)
    if weights is None and x._marks & WEIGHTED:
        raise ValueError(
            "these items came with weights, which reduce would ignore: pass them as `weights`, "
            "or start from the tensor's without_weights()"
        )
    factors = with_values(x, weights) if isinstance(weights, TracedArray) else weights
    dtype = _result_dtype(trace, kind, x, weights)
    held = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    require_numbers(held, "the values")
    terms, factors = x._as(held), None if factors is None else factors._as(held)
    result = result_like(terms, jagged_ops.reduce(trace, terms, factors, kind=kind))
    result._marks = x._marks & SLICE if depth_of(result) else 0
    return result._as(dtype)


@compiled
def _reduce_keyed(trace: Trace, kind: Reduction, keyed: KeyedJaggedTensor) -> object:
    require_samples(keyed)
    keyed, count = trace_keyed(trace, keyed), len(keyed._keys)
    rows, weights = keyed._parts[:2]
    if not count:
        return reduce(rows, kind, weights)[:, None][:, :0]
    dtype = _result_dtype(trace, kind, rows, weights)
    require_numbers(dtype, "the values")
    rows, weights = rows._as(dtype), None if weights is None else weights._as(dtype)
    operand = pack(trace, keyed._replace(rows=rows, weights=weights))
    return result_like(rows, jagged_ops.keyed_reduce(trace, operand, kind=kind))


@overload
def reduce(
    x: KeyedJaggedTensor[Held], kind: Reduction = "sum", weights: JaggedTensor | Dense | None = None
) -> Held: ...
@overload
def reduce(
    x: JaggedTensor, kind: Reduction = "sum", weights: JaggedTensor | Dense | None = None
) -> Any: ...
@with_shortcut
def reduce(
    x: JaggedTensor | KeyedJaggedTensor,
    kind: Reduction = "sum",
    weights: JaggedTensor | Dense | None = None,
) -> Any:
    """The sum, mean, max or min of each row of the last jagged axis. An empty row gives 0.

    `weights` is a jagged tensor with the same rows, or an array with an entry for each of
    `x.values`. Each item is multiplied by its weight first.

    A keyed tensor brings its own weights, and gives an array of the shape `[samples, keys, ...]`.
    """
    if isinstance(x, KeyedJaggedTensor):
        own = {} if weights is None else {"weights": with_values(x.rows, weights)}
        return _reduce_keyed((kind,), x._replace(**own))
    return _reduce((kind,), x, as_array(weights, float))
