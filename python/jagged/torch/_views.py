"""The results that share memory with an input, as views that PyTorch knows of.

An op only finds where the values lie, and PyTorch takes the view. TorchDynamo traces this file.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false, statically_known_true

import jagged

from ._arrays import Integer
from ._custom_ops import define
from ._forms import Literal
from ._operator import Operator
from ._tensor import JaggedTensor

_ALL = slice(None)


def _take_rows(x: jagged.JaggedTensor, items: tuple[object, ...]) -> object:
    rows = x[items]
    return rows.compact() if hasattr(type(rows), "compact") else rows


compact = Operator(define("compact"), lambda x: x.compact(), is_window=True)
flatten = Operator(define("flatten"), jagged.flatten, is_window=True)
_assume = Operator(define("assume"), lambda x, facts: x.assume(**facts), is_window=True)
_rows = Operator(define("rows"), _take_rows, is_window=True)
_clear_outside = Operator(define("clear_outside"), lambda x: jagged.where(True, x, x))


def assume(x: JaggedTensor, **facts: int | None) -> object:
    return _assume(x, {name: Literal(fact) for name, fact in facts.items()})


def without_window(x: JaggedTensor) -> JaggedTensor:
    """For libraries that take for granted that the rows, of one jagged axis, cover the values."""
    is_whole = (x.offsets[0] == 0) & (x.offsets[-1] == x.values.shape[0])
    if torch.compiler.is_compiling():
        torch._assert_async(is_whole, "compiled code must compact() a window before it converts it")
        return x
    return x if is_whole else compact(x)


def map_items(
    x: JaggedTensor,
    function: Callable[..., Tensor],
    options: Sequence[object],
    named: dict[str, object],
) -> JaggedTensor:
    """An elementwise `function` of the values, with zeros and no gradient outside the window."""
    values = x.values
    # A GPU would have to wait for the answer.
    if type(x.offsets) is Tensor and x.offsets.is_cpu and not torch.compiler.is_compiling():
        first, last = 0, len(x)
        for offsets in x.nested_offsets:
            first, last = offsets[first], offsets[last]
        if first == 0 and last == len(values):
            return x.with_values(function(values, *options, **named))
    if values.requires_grad and not named.get("inplace"):
        values = _clear_outside(x).values
    return _clear_outside(x.with_values(function(values, *options, **named)))  # type: ignore[no-any-return]


def _is_integer(item: object) -> TypeGuard[Integer]:
    return isinstance(item, (int, torch.SymInt)) and not isinstance(item, bool)


def is_certain(number: object, value: int) -> bool:
    return _is_integer(number) and bool(statically_known_true(number == value))


def view_as_dense(x: object, width: Any, options: dict[str, object]) -> Tensor | None:
    """`to_dense` of rows that are known to be uniform and need no fill, or else None."""
    keep, copy = options.get("keep", "first"), options.get("copy")
    if keep not in ("first", "last") or options.get("pad_side", "right") not in ("right", "left"):
        return None
    if copy or options.get("shape") is not None or options.get("mask") is not None:
        return None
    if not isinstance(x, JaggedTensor) or (x._levels == "[?]" and copy is None):
        return None
    if width is not None and not _is_integer(width):
        return None
    width = -1 if width is None else width
    is_natural = is_certain(width, -1)
    if (
        copy is False
        and is_natural
        and len(x.nested_offsets) == 1
        and not torch.compiler.is_compiling()
    ):
        rows = x.compact()
        if len(rows) * rows.max_length == len(rows.values):
            x = JaggedTensor(rows.values, rows.nested_offsets, "[uniform]")
    counts = [offsets.shape[0] - 1 for offsets in x.nested_offsets] + [x.values.shape[0]]
    sizes = [counts[0]]
    for level, facts in enumerate(x._levels.split("x")):
        if facts[1:-1].isdigit():
            # With no rows, the longest has no items.
            sizes.append(0 if guard_or_false(counts[level] == 0) else int(facts[1:-1]))
        elif "uniform" in facts:
            sizes.append(counts[level + 1] // max(counts[level], 1))
        else:
            return None
        torch._check(counts[level] * sizes[-1] == counts[level + 1])
    dense = x.values.view(*sizes, *x.values.shape[1:])
    if is_natural:
        return dense
    if not (guard_or_false(width >= 0) and guard_or_false(width <= sizes[1])):
        return None
    return dense.narrow(1, 0 if keep == "first" else sizes[1] - width, width)


def _is_basic(item: object) -> bool:
    if not isinstance(item, slice):
        return item is None or item is ... or _is_integer(item)
    parts = item.start, item.stop, item.step
    if not all(part is None or _is_integer(part) for part in parts):
        return False
    # A tensor cannot have a negative stride.
    return item.step is None or bool(guard_or_false(item.step > 0))


def _is_all(item: object) -> bool:
    return (
        isinstance(item, slice) and item.start is None and item.stop is None and item.step is None
    )


def index(a: object, items: tuple[object, ...]) -> JaggedTensor | Tensor | None:
    """`a[items]` if that is a view, or else None."""
    if not isinstance(a, (Tensor, JaggedTensor)) or not all(map(_is_basic, items)):
        return None
    ellipses = [place for place, item in enumerate(items) if item is ...]
    unnamed = a.ndim - len([item for item in items if item is not None and item is not ...])
    if len(ellipses) > 1 or unnamed < 0:
        return None
    if isinstance(a, Tensor):
        return a[items]
    place = ellipses[0] if ellipses else len(items)
    items = (*items[:place], *[_ALL] * unnamed, *items[place + 1 :])
    outer, inner = items[: len(a.nested_offsets) + 1], items[len(a.nested_offsets) + 1 :]
    count = len([item for item in outer if _is_integer(item)])
    rest = outer[count:]
    if rest and not (
        isinstance(rest[0], slice) and rest[0].step is None and all(map(_is_all, rest[1:]))
    ):
        return None
    rows = a if all(map(_is_all, outer)) else _rows(a, outer)
    if not isinstance(rows, JaggedTensor):
        return rows[(_ALL if rest else 0, *inner)]
    values = rows.values[(_ALL, *inner)]
    return JaggedTensor(values, rows.nested_offsets, rows._levels, rows._is_weighted)
