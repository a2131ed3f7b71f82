"""Embedding lookups, and their gradients."""

from collections.abc import Mapping
from typing import Any, overload

from .._core.constants import as_array
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, Array, element_of, require_numbers
from .._core.program import compiled
from .._core.shortcuts import with_shortcut
from .._core.tensor import JaggedTensor, result_like, trace_tensor
from .._core.traced import TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense, Foreign, HostLike, Size
from .._dialects import jagged_ops
from .keyed import KeyedJaggedTensor
from .keyed_ops import (
    choose_by_key,
    pack,
    share_row_type,
    show_inner_shape,
    trace_ids,
    unpack,
)
from .quantized import QuantizedRows, dequantize, require_bytes, split_bits


@compiled
def _embed(trace: Trace, stored: object, given: object) -> TracedTensor:
    array, bits = split_bits(stored)
    weights, ids = trace.array(array), trace_tensor(trace, given)._require_integers("ids")
    # Like the inner shape of a jagged tensor, that of a row is part of the code.
    table = trace.specialize(weights, ["inner"])
    rows = result_like(weights, jagged_ops.embed(trace, ids, table))
    if bits:
        require_bytes(weights)
        rows = dequantize(trace, rows, bits)
    return rows._laid_out_as(ids) if ids.ndim else rows


@compiled
def embed_keyed(
    trace: Trace, choices: tuple[int, ...], weights: list[object], keyed: KeyedJaggedTensor
) -> KeyedJaggedTensor:
    """Key `k` uses `weights[choices[k]]`."""
    if not weights:
        raise ValueError("there are no weights, so nothing says what an embedded row is")
    stored, codes = zip(*map(split_bits, weights), strict=True)
    keyed, arrays = trace_ids(trace, keyed), [trace.array(array) for array in stored]
    if len(set(codes)) > 1:
        raise ValueError("all weights must be quantized alike; see jagged.embed_bags")
    if not all(array.ndim for array in arrays):
        raise ValueError("weights must have at least 1 axis, but they have 0")
    tables = [trace.specialize(array, ["inner"]) for array in arrays]
    has_one_dtype = len({element_of(array.dtype) for array in arrays}) == 1
    shared = share_row_type(trace, tables, arrays[0].dtype) if has_one_dtype else None
    if shared is None:
        shapes = [show_inner_shape(trace, table) for table in tables]
        kinds = [f"{element_of(a.dtype).name}{s}" for a, s in zip(arrays, shapes, strict=True)]
        found = " and ".join(dict.fromkeys(kinds))
        raise ValueError(f"all weights must have one kind of row, but have {found}; see embed_bags")
    value = jagged_ops.keyed_embed(trace, pack(trace, keyed), shared, keys=choices)
    embedded = unpack(trace, value, keyed, ["rows"], arrays[0].dtype)
    embedded._parts.rows._library = arrays[0]._library
    if not codes[0]:
        return embedded
    require_bytes(arrays[0])
    return embedded._replace(rows=dequantize(trace, embedded._parts.rows, codes[0]))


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
@overload
def embed(
    weights: QuantizedRows | Mapping[str, QuantizedRows],
    ids: JaggedTensor | KeyedJaggedTensor | Dense,
) -> Any: ...
@with_shortcut
def embed(
    weights: Dense | QuantizedRows | Mapping[str, Dense | QuantizedRows],
    ids: JaggedTensor | KeyedJaggedTensor | Dense,
) -> Any:
    """Replaces each id of a dense, jagged or keyed tensor by its row of `weights`.

    For a keyed tensor, `weights` may be a dict by key, of arrays whose rows have one type.
    Quantized rows give float32.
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
