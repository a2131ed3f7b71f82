"""The ops that move the rows of keyed tensors, as ops of the dialect.

While a gradient is wanted, floats are moved by plain indexing instead, which has one.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .._core.elements import INT64
from .._core.ir_text import array_attribute, axes_of, segments, tensor_type
from .._core.operators import late
from .._core.program import compiled
from .._core.tensor import trace_jagged, trace_result, with_one_dtype
from .._core.tracing import SLICE, Trace, TracedArray, TracedSize, require_equal
from .layouts import from_lengths

if TYPE_CHECKING:
    from .keyed import KeyedJaggedTensor as Keyed

_TENSORS = ("rows", "weights", "inverse")


def _quote(key: str) -> str:
    """As a string of MLIR."""
    encoded = key.encode(errors="surrogatepass")
    return '"' + "".join(chr(b) if bytes([b]).isalnum() else f"\\{b:02X}" for b in encoded) + '"'


def trace_keyed(trace: Trace, keyed: "Keyed") -> "Keyed":
    """The same with traced parts. The strides of the ranks stay numbers on the host."""
    rows, weights, inverse, _, _ = keyed._parts
    return keyed._replace(
        rows=trace_jagged(trace, rows),
        weights=None if weights is None else trace_jagged(trace, weights),
        inverse=None if inverse is None else trace.array(inverse),
    )


def pack(trace: Trace, keyed: "Keyed") -> int:
    rows, weights, inverse, stride, ranks = trace_keyed(trace, keyed)._parts
    counts = [stride] if ranks is None else keyed.stride_per_key
    groups = [[] if part is None else [part._value] for part in (rows, weights, None, inverse)]
    groups.insert(1, [trace.size(count, "a stride") for count in counts])
    return trace.add_op(
        "jagged.keyed_pack",
        [value for group in groups for value in group],
        keys=f"[{', '.join(map(_quote, keyed._keys))}]",
        **segments(groups),
        **({} if ranks is None else {"variable": "unit"}),
    )


def unpack(
    trace: Trace, value: int, like: "Keyed", changed: Sequence[str], dtype: Any = None
) -> "Keyed":
    """`like`, with the parts of the keyed `value` that have `changed`."""
    like = trace_keyed(trace, like)
    first = trace.add_op("jagged.keyed_unpack", [value])
    after_strides = first + 1 + (1 if like._parts.ranks is None else len(like._keys))
    has_weights = like._parts.weights is not None
    places = {"rows": first, "weights": after_strides, "inverse": after_strides + has_weights}
    parts: dict[str, Any] = {}
    for name in changed:
        if name == "stride":
            parts[name] = TracedSize(trace, first + 1)
        elif (old := getattr(like._parts, name)) is not None:
            parts[name] = trace_result(trace, places[name], dtype or old.dtype, old._library, False)
            # An op that gives the values a dtype has kept their places.
            if dtype is not None:
                parts[name]._laid_out_as(old)
            else:
                parts[name]._taken_from(old)
    return like._replace(**parts)


def needs_gradient(trace: Trace, keyed: "Keyed") -> bool:
    """Of a keyed tensor with traced parts."""
    parts = [part for part in keyed._parts[:2] if part is not None]
    return trace.tape is not None and any(part.dtype.kind not in "biumM" for part in parts)


def _with_gradient(
    trace: Trace, result: "Keyed", sources: Sequence["Keyed"], move: Callable[..., Any]
) -> "Keyed":
    """`result`, whose rows and weights are `move` of those of the `sources`."""
    if not needs_gradient(trace, result):
        return result
    parts = zip(*(trace_keyed(trace, source)._parts[:2] for source in sources), strict=True)
    rows, weights = (None if each[0] is None else move(*each) for each in parts)
    return result._replace(rows=rows, weights=weights)


def count_up(trace: Trace, count: Any) -> Any:
    """`np.arange(count)`, in the program."""
    length: Any = trace.size_as_array(TracedSize(trace, trace.size(count, "a count")))[None]
    filler = late("_ops.padding").pad(length[:0].astype(bool), [(0, count)])
    return late("_ops.structure").positions(from_lengths(filler, length)).values


def find_rows(
    trace: Trace, keyed: "Keyed", order: Sequence[int], samples: Any = None, by_sample: bool = False
) -> Any:
    """The numbers of the stored rows that `select_keys` takes."""
    groups = (
        [count_up(trace, trace_jagged(trace, keyed.rows).shape[0])._value],
        [trace.size(count, "a stride") for count in keyed.stride_per_key],
        [] if samples is None else [trace.array(samples)._value],
    )
    value = trace.add_op(
        "jagged.select_keys",
        [value for group in groups for value in group],
        order=array_attribute("i64", order),
        **segments(groups),
        **({"interleaved": "unit"} if by_sample else {}),
    )
    return TracedArray(trace, value, INT64, 1, None, False)


def _gathered(
    trace: Trace, result: "Keyed", source: "Keyed", order: Sequence[int], samples: Any = None
) -> "Keyed":
    if not order or not needs_gradient(trace, result):
        return result
    rows = find_rows(trace, source, order, samples)
    return _with_gradient(trace, result, [source], lambda part: part[rows])


def lookup(trace: Trace, keyed: "Keyed", key: str) -> Any:
    keyed = trace_keyed(trace, keyed)._replace(weights=None)
    rows = keyed._parts.rows
    if needs_gradient(trace, keyed):
        return rows[keyed._row_range(keyed._find(key), 1)]
    value = trace.add_op("jagged.keyed_lookup", [pack(trace, keyed)], key=_quote(key))
    own = trace_result(trace, value, rows.dtype, rows._library, rows._may_share)
    return own._taken_from(rows, SLICE)


def _with_keys(keyed: "Keyed", numbers: Sequence[int]) -> "Keyed":
    ranks = keyed._parts.ranks
    parts = keyed._parts._replace(ranks=ranks and tuple(ranks[number] for number in numbers))
    return keyed._put_together(tuple(keyed._keys[number] for number in numbers), parts)


@compiled
def permute(trace: Trace, order: tuple[int, ...], keyed: Any) -> Any:
    attribute = array_attribute("i64", order)
    value = trace.add_op("jagged.keyed_permute", [pack(trace, keyed)], order=attribute)
    return _gathered(trace, unpack(trace, value, _with_keys(keyed, order), _TENSORS), keyed, order)


@compiled
def split(trace: Trace, bounds: tuple[int, ...], keyed: Any) -> list[Any]:
    keyed = trace_keyed(trace, keyed)
    whole = pack(trace, keyed)

    def take(begin: int, end: int) -> Any:
        value = trace.add_op("jagged.keyed_slice", [whole], begin=str(begin), end=str(end))
        group = unpack(trace, value, _with_keys(keyed, range(begin, end)), _TENSORS)
        for view, source in zip(group._parts[:3], keyed._parts, strict=False):
            if view is not None:
                view._may_share = source._may_share
        return _with_gradient(
            trace, group, [keyed], lambda part: part[keyed._row_range(begin, end - begin)].compact()
        )

    return list(itertools.starmap(take, itertools.pairwise(bounds)))


def share_row_type(trace: Trace, arrays: Sequence[int], dtype: Any) -> list[int] | None:
    """The arrays with one type, or None if their rows cannot have one shape.

    The sizes of an argument's rows may be in its type, where those of a computed array are not.
    """
    shapes = [axes_of(trace.builder.type_of(array))[1:] for array in arrays]
    if len(set(map(len, shapes))) > 1:
        return None
    axes = [set(sizes) for sizes in zip(*shapes, strict=True)]
    if any(len(sizes - {"?"}) > 1 for sizes in axes):
        return None
    kind = tensor_type(["?", *("?" if "?" in sizes else min(sizes) for sizes in axes)], dtype)
    return [
        array if trace.builder.type_of(array) == kind else trace.builder.add_cast(array, kind)
        for array in arrays
    ]


def _inner_shape(keyed: "Keyed") -> str:
    rows = keyed._parts.rows
    return f"[{', '.join(axes_of(rows._trace.builder.type_of(rows._value))[2:])}]"


def _with_one_inner_shape(trace: Trace, tensors: list[Any]) -> list[Any]:
    shapes = list(map(_inner_shape, tensors))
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
        one.with_values(trace_result(trace, values, dtype, one.rows._library, False))
        for one, values in zip(tensors, shared, strict=True)
    ]


def _describe(keyed: "Keyed") -> dict[str, Any]:
    """All that keyed tensors must share to be joined."""
    rows, weights, inverse, _, ranks = keyed._parts
    return {
        "kind of batch": "fixed" if ranks is None else "variable",
        "number of ranks": len(ranks[0]) if ranks else 0,
        "dtype of values": rows.dtype,
        "dtype of lengths": rows._facts()[1],
        "dtype of weights": None if weights is None else weights.dtype,
        "dtype of inverse indices": None if inverse is None else inverse.dtype,
    }


def _must_agree(what: str) -> str:
    return f"keyed tensors must have one {what} to be joined, but they have {{}} and {{}}"


@compiled
def concat(trace: Trace, tensors: list[Any]) -> Any:
    tensors = [trace_keyed(trace, one) for one in tensors]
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
    value = trace.add_op("jagged.keyed_concat", operands)
    like = tensors[0]._put_together(tuple(key for one in tensors for key in one._keys), parts)
    joined = unpack(trace, value, like, _TENSORS)
    joined._parts.rows._source = None
    return _with_gradient(trace, joined, tensors, lambda *each: late("_ops.structure").concat(each))


def require_samples(keyed: "Keyed") -> None:
    if keyed._parts.ranks is not None and keyed._parts.inverse is None:
        raise ValueError("a variable batch needs inverse_indices to say what its samples are")


@compiled
def select(trace: Trace, keyed: Any, samples: Any) -> Any:
    require_samples(keyed)
    keyed = trace_keyed(trace, keyed)
    inverse = keyed._parts.inverse
    samples = samples if isinstance(samples, slice) else trace.array(samples)
    if isinstance(samples, slice) or samples.dtype.kind == "b":
        samples = count_up(trace, keyed.stride if inverse is None else inverse.shape[1])[samples]
    samples = samples._require_integers("samples")
    value = trace.add_op("jagged.keyed_select", [pack(trace, keyed), samples._value])
    if inverse is not None:
        return unpack(trace, value, keyed, ["inverse"])
    selected = unpack(trace, value, keyed, ["rows", "weights", "stride"])
    return _gathered(trace, selected, keyed, range(len(keyed._keys)), samples)


@compiled
def expand(trace: Trace, keyed: Any) -> Any:
    require_samples(keyed)
    if (inverse := keyed._parts.inverse) is None:
        return keyed
    value = trace.add_op("jagged.keyed_expand", [pack(trace, keyed)])
    like = keyed._replace(inverse=None, ranks=None)
    expanded = unpack(trace, value, like, ["rows", "weights", "stride"])
    return _gathered(trace, expanded, keyed, range(len(keyed._keys)), inverse)


def choose_by_key(keyed: "Keyed", given: Any) -> tuple[list[Any], tuple[int, ...]]:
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


def trace_ids(trace: Trace, keyed: "Keyed") -> "Keyed":
    keyed = trace_keyed(trace, keyed)
    rows = keyed._parts.rows._require_integers("ids")
    if rows.ndim != 2:
        raise ValueError(f"the values of keyed ids must have 1 axis, but they have {rows.ndim - 1}")
    return keyed._replace(rows=rows)
