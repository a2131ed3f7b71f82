"""Which parts of a result are the very tensors that came in. A custom op must not return those."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from .._core.tracing import CALLS, TracedTensor
from .._ops.keyed import KeyedJaggedTensor
from .._ops.layouts import depth_of

# For the values and then each list of offsets, the input that it is, or None.
Origin = list[int | None]

# The result has the very values of the first argument.
_KEEP_VALUES = (
    "_layouts.from_lengths",
    "_layouts.from_offsets",
    "_layouts.from_row_ids",
    "_structure.regroup",
)
# The result has the very layout of the first argument that has as many jagged axes.
_KEEP_ROWS = (
    "_elementwise.apply",
    "_elementwise.astype",
    "_elementwise.where",
    "_indexing.getitem_grad",
    "_layouts.with_values",
    "_ops.from_dense",
    "_ops.pad_grad",
    "_pooling._embed_keyed",
    "_pooling.embed",
    "_remap._remap",
    "_remap._remap_keyed",
    "_structure._positions",
)
# Their first argument is the upstream, whose rows are others.
_GRADIENTS = ("_indexing.getitem_grad", "_ops.pad_grad")


def _rows_of(value: Any) -> Any:
    return value._parts.rows if isinstance(value, KeyedJaggedTensor) else value


def find_origins(
    call: str, args: Any, kwargs: Any, result: Any, origin_of: Callable[[Any], Origin]
) -> Iterator[tuple[Any, Origin]]:
    # In the order of the parameters, however the call has named them.
    bound = inspect.signature(CALLS[call]).bind(*args, **kwargs).arguments if kwargs else None
    given = list(args if bound is None else bound.values())
    if call == "_tensor.TracedJagged.values":
        yield result, origin_of(given[0])[:1]
    if call == "_tensor.TracedJagged.nested_offsets":
        yield from zip(result, ([place] for place in origin_of(given[0])[1:]), strict=True)
    rows = _rows_of(result)
    if not (depth := depth_of(rows)):
        return
    values: int | None = None
    offsets: Origin = [None] * depth
    if call in _KEEP_VALUES:
        values = origin_of(given[0])[0]
    if call == "_layouts.from_offsets":
        levels = [given[1]] if isinstance(given[1], TracedTensor) else given[1]
        if all(isinstance(o, TracedTensor) and o.dtype == rows._facts()[1] for o in levels):
            offsets = [origin_of(level)[0] for level in levels] or offsets
    if call == "_layouts.with_values":
        values = origin_of(given[1])[0]
    if call in _KEEP_ROWS:
        others = map(_rows_of, given[call in _GRADIENTS :])
        like = next((other for other in others if depth_of(other) == depth), None)
        if like is not None and like._facts()[1] == rows._facts()[1]:
            offsets = origin_of(like)[1:]
    yield rows, [values, *offsets]
