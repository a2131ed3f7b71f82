"""The ops that move the rows of keyed tensors, as ops of the dialect."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

from .._core.elements import DType, dense_type
from .._core.feeds import require_equal
from .._core.program import compiled
from .._core.tensor import result_like, trace_jagged, with_one_dtype
from .._core.times import common_zone
from .._core.traced import SLICE
from .._core.traced_numbers import TracedNumber, TracedSize
from .._core.tracing import Trace
from .._dialects import ir, jagged_ops, tensor_ops
from .dense_parts import count_up
from .keyed_parts import Keyed
from .padding import pad

_Keyed = TypeVar("_Keyed", bound=Keyed)
_TENSORS = ("rows", "weights", "inverse")


def trace_keyed(trace: Trace, keyed: _Keyed) -> _Keyed:
    """The same with traced parts. The strides of the ranks stay numbers on the host."""
    rows, weights, inverse, _, _ = keyed._parts
    return keyed._replace(
        rows=trace_jagged(trace, rows),
        weights=None if weights is None else trace_jagged(trace, weights),
        inverse=None if inverse is None else trace.array(inverse),
    )


def pack(trace: Trace, keyed: Keyed, by_rank: ir.Operand | None = None) -> ir.Value:
    rows, weights, inverse, stride, ranks = trace_keyed(trace, keyed)._parts
    strides = [
        trace.size(n, "a stride") for n in ([stride] if ranks is None else keyed.stride_per_key)
    ]
    return jagged_ops.keyed_pack(
        trace,
        rows,
        strides,
        weights,
        by_rank,
        inverse,
        keys=keyed._keys,
        variable=ranks is not None,
    )


def unpack(
    trace: Trace, value: ir.Value, like: _Keyed, changed: Sequence[str], dtype: DType | None = None
) -> _Keyed:
    """`like`, with the parts of the keyed `value` that have `changed`."""
    like = trace_keyed(trace, like)
    # The rows and the strides come first, and then those of the other parts that it has.
    values = jagged_ops.keyed_unpack(trace, value)
    weights = values[-1 - (like._parts.inverse is not None)]
    places = {"rows": values[0], "weights": weights, "inverse": values[-1]}
    parts: dict[str, Any] = {}
    for name in changed:
        if name == "stride":
            parts[name] = TracedSize(trace, values[1])
        elif (old := getattr(like._parts, name)) is not None:
            parts[name] = result_like(old, places[name], dtype)
            # An op that gives the values a dtype has kept their places.
            if dtype is not None:
                parts[name]._laid_out_as(old)
            else:
                parts[name]._taken_from(old)
    return like._replace(**parts)


def lookup(trace: Trace, keyed: Keyed, key: str) -> Any:
    keyed = trace_keyed(trace, keyed)._replace(weights=None)
    rows = keyed._parts.rows
    value = jagged_ops.keyed_lookup(trace, pack(trace, keyed), key=key)
    return (
        result_like(rows, value, may_share=rows._may_share)._viewing(rows)._taken_from(rows, SLICE)
    )


@compiled
def offsets_by_key(trace: Trace, given: object, firsts: Any, count: Any) -> tuple[Any, Any]:
    """The offsets of each of `count` keys in turn, each from 0, and the bounds of their values.

    `firsts` lists the first row of each key and then the number of rows, or else is the stride.
    """
    offsets: Any = trace.array(given)
    if isinstance(firsts, TracedNumber):
        firsts = count_up(trace, count + 1) * firsts
    bounds, layout = offsets[firsts], jagged_ops.from_offsets(trace, [trace.array(firsts)])
    ends: Any = result_like(offsets, jagged_ops.pack(trace, offsets[1:], layout))
    room = trace.count(offsets) + count - 1
    return pad(ends - bounds[:-1], [(0, 0), (1, 0)], capacity=room).values, bounds


def _with_keys(keyed: _Keyed, numbers: Sequence[int]) -> _Keyed:
    ranks = keyed._parts.ranks
    parts = keyed._parts._replace(ranks=ranks and tuple(ranks[number] for number in numbers))
    return keyed._put_together(tuple(keyed._keys[number] for number in numbers), parts)


@compiled
def permute(trace: Trace, order: tuple[int, ...], keyed: Keyed) -> Keyed:
    value = jagged_ops.keyed_permute(trace, pack(trace, keyed), order=order)
    return unpack(trace, value, _with_keys(keyed, order), _TENSORS)


def split(trace: Trace, bounds: Sequence[int], keyed: _Keyed) -> list[_Keyed]:
    keyed = trace_keyed(trace, keyed)
    whole = pack(trace, keyed)

    def take(begin: int, end: int) -> _Keyed:
        value = jagged_ops.keyed_slice(trace, whole, begin=begin, end=end)
        group = unpack(trace, value, _with_keys(keyed, range(begin, end)), _TENSORS)
        for view, source in zip(group._parts[:3], keyed._parts[:3], strict=True):
            if view is not None:
                view._viewing(source)._may_share = source._may_share
        return group

    return list(itertools.starmap(take, itertools.pairwise(bounds)))


def share_row_type(trace: Trace, arrays: Sequence[ir.Value], dtype: DType) -> list[ir.Value] | None:
    """The arrays with one type, or None if their rows cannot have one shape.

    The sizes of an argument's rows may be in its type, where those of a computed array are not.
    """
    shapes = [trace.type_of(array).inner_shape for array in arrays]
    if len(set(map(len, shapes))) > 1:
        return None
    axes = [set(sizes) for sizes in zip(*shapes, strict=True)]
    if any(len(sizes - {ir.DYNAMIC}) > 1 for sizes in axes):
        return None
    # `DYNAMIC` is below any size.
    kind = dense_type([ir.DYNAMIC, *map(min, axes)], dtype)
    return [
        array if trace.type_of(array) == kind else tensor_ops.cast(trace, array, result_type=kind)
        for array in arrays
    ]


def show_inner_shape(trace: Trace, value: ir.Value) -> str:
    sizes = ("?" if n == ir.DYNAMIC else str(n) for n in trace.type_of(value).inner_shape)
    return f"[{', '.join(sizes)}]"


def _with_one_inner_shape(trace: Trace, tensors: list[Any]) -> list[Any]:
    shapes = [show_inner_shape(trace, one.rows._value) for one in tensors]
    if len(set(shapes)) == 1:
        return tensors
    dtype = tensors[0].rows.dtype
    shared = share_row_type(trace, [one.values._value for one in tensors], dtype)
    if shared is None:
        found = " and ".join(dict.fromkeys(shapes))
        raise ValueError(
            f"keyed tensors must have one inner shape to be joined, but they have {found}"
        )
    return [
        one.with_values(result_like(one.rows, values))
        for one, values in zip(tensors, shared, strict=True)
    ]


def _describe(keyed: Keyed) -> dict[str, object]:
    """All that keyed tensors must share to be joined."""
    rows, weights, inverse, _, ranks = keyed._parts
    return {
        "kind of batch": "fixed" if ranks is None else "variable",
        "number of ranks": len(ranks[0]) if ranks else 0,
        "dtype of values": rows.dtype,
        "dtype of lengths": rows._offsets_dtype,
        "dtype of weights": None if weights is None else weights.dtype,
        "dtype of inverse indices": None if inverse is None else inverse.dtype,
    }


def _must_agree(what: str) -> str:
    return f"keyed tensors must have one {what} to be joined, but they have {{}} and {{}}"


@compiled
def concat(trace: Trace, tensors: list[Any]) -> Any:
    tensors = [trace_keyed(trace, one) for one in tensors]
    common_zone(one.rows.dtype for one in tensors)
    if len({one.rows.dtype for one in tensors}) > 1 and any(
        trace.is_untyped(one._parts.rows) for one in tensors
    ):
        joinable = with_one_dtype(trace, [one.rows for one in tensors])
        tensors = [one._replace(rows=rows) for one, rows in zip(tensors, joinable, strict=True)]
    descriptions = list(map(_describe, tensors))
    for what in descriptions[0]:
        require_equal(_must_agree(what), *(str(description[what]) for description in descriptions))
    parts = tensors[0]._parts
    if parts.ranks is None:
        trace.check(require_equal, _must_agree("stride"), *(one._parts.stride for one in tensors))
    else:
        parts = parts._replace(ranks=tuple(row for one in tensors for row in one._parts.ranks))
    if parts.inverse is not None:
        samples = [trace.count(one._parts.inverse, 1) for one in tensors]
        trace.check(require_equal, _must_agree("batch size"), *samples)
    operands = [pack(trace, one) for one in _with_one_inner_shape(trace, tensors)]
    value = jagged_ops.keyed_concat(trace, operands)
    like = tensors[0]._put_together(tuple(key for one in tensors for key in one._keys), parts)
    joined = unpack(trace, value, like, _TENSORS)
    joined._parts.rows._source = None
    return joined


def require_samples(keyed: Keyed) -> None:
    if keyed._parts.ranks is not None and keyed._parts.inverse is None:
        raise ValueError("a variable batch needs inverse_indices to say what its samples are")


@compiled
def select(trace: Trace, keyed: Keyed, samples: Any) -> Keyed:
    require_samples(keyed)
    keyed = trace_keyed(trace, keyed)
    inverse = keyed._parts.inverse
    samples = samples if isinstance(samples, slice) else trace.array(samples)
    if isinstance(samples, slice) or samples.dtype.kind == "b":
        samples = count_up(trace, keyed.stride if inverse is None else inverse.shape[1])[samples]
    samples = samples._require_integers("samples")
    value = jagged_ops.keyed_select(trace, pack(trace, keyed), samples)
    changed = ["rows", "weights", "stride"] if inverse is None else ["inverse"]
    return unpack(trace, value, keyed, changed)


@compiled
def expand(trace: Trace, keyed: Keyed) -> Keyed:
    require_samples(keyed)
    if keyed._parts.inverse is None:
        return keyed
    value = jagged_ops.keyed_expand(trace, pack(trace, keyed))
    like = keyed._replace(inverse=None, ranks=None)
    return unpack(trace, value, like, ["rows", "weights", "stride"])


def choose_by_key(keyed: Keyed, given: Any) -> tuple[list[Any], tuple[int, ...]]:
    """The distinct objects of a dict by key, and the number of each key's own or else -1.

    Anything but a dict serves all keys.
    """
    if not hasattr(given, "items"):
        return [given], (0,) * len(keyed._keys)
    if unknown := given.keys() - set(keyed._keys):
        keyed._find(min(unknown, key=str))
    distinct = {id(one): one for one in given.values()}
    numbers = {identity: number for number, identity in enumerate(distinct)}
    choices = tuple(numbers[id(given[key])] if key in given else -1 for key in keyed._keys)
    return list(distinct.values()), choices


def trace_ids(trace: Trace, keyed: _Keyed) -> _Keyed:
    keyed = trace_keyed(trace, keyed)
    rows = keyed._parts.rows._require_integers("ids")
    if rows.ndim != 2:
        raise ValueError(f"the values of keyed ids must have 1 axis, but they have {rows.ndim - 1}")
    return keyed._replace(rows=rows)
