"""The ops of `jagged`, with the same arguments. TorchDynamo traces this file."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

import jagged

from .._core.conversions import require_exact
from .._core.dynamo import breaks_graph
from .._core.elements import to_dtype
from .._ops.elementwise import apply as apply_ufunc
from . import _keyed, _plain, _tensor, _views
from ._custom_ops import define
from ._forms import Literal, Slice
from ._operator import DenseOperator, Operator, is_jitting


def _op(name: str, function: Any = None, is_kept: bool = False) -> Operator:
    return Operator(define(name, is_kept), function or getattr(jagged, name))


def public(function: Callable[..., Any]) -> Callable[..., Any]:
    """Within a jitted function it is the op of `jagged` with the same name."""
    plain = getattr(jagged, function.__name__)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (plain if is_jitting() else function)(*args, **kwargs)

    call.__doc__ = plain.__doc__
    return call


def _find_large(numbers: Any) -> list[Any]:
    """Those that float32 may not hold. The others stay symbolic in compiled code."""
    if isinstance(numbers, (list, tuple)):
        return [number for entry in numbers for number in _find_large(entry)]
    return [numbers] if isinstance(numbers, (int, float)) and abs(numbers) > 2**24 else []


_require_exact = torch.compiler.assume_constant_result(
    lambda numbers: require_exact([*numbers, 0.5], np.dtype(np.float32))
)


def as_tensor(value: Any, like: Any = None, empty_dtype: Any = torch.int64) -> Any:
    """A list becomes a tensor beside `like`, so that its entries are no arguments of their own."""
    if isinstance(value, (_tensor.JaggedTensor, torch.Tensor)):
        return value
    if isinstance(value, (jagged.JaggedTensor, jagged.KeyedJaggedTensor, np.ndarray)):
        return value if isinstance(value, _keyed.KeyedJaggedTensor) else _plain.from_plain(value)
    if not isinstance(value, (list, tuple, range)):
        return value
    tensor = torch.tensor(value, device=getattr(like, "device", None))
    if tensor.dtype == torch.float32 and tensor.numel():
        if not torch.compiler.is_compiling():
            require_exact(value, np.dtype(np.float32))
        elif large := _find_large(value):
            _require_exact(tuple(large))
    return tensor if tensor.numel() else tensor.to(empty_dtype)


def _levels(lists: Any, like: Any) -> list[Any]:
    are_several = _is_nested(list(lists) if isinstance(lists, tuple) else lists)
    return [as_tensor(level, like) for level in (lists if are_several else [lists])]


def require_equal(expected: Any, given: Any, what: str) -> None:
    if torch.compiler.is_compiling() or isinstance(expected - given, torch.SymInt):
        torch._check(expected == given)
    elif expected != given:
        raise ValueError(f"expected {expected} {what}, but got {given}")


def _size(size: Any) -> Any:
    """It may be a tensor, such as `lengths.max()`."""
    return size.item() if isinstance(size, torch.Tensor) else size


def _operands(*operands: Any) -> list[Any]:
    """Like a number, a list adapts to the tensors beside it."""
    tensors = [x for x in operands if isinstance(x, (_tensor.JaggedTensor, torch.Tensor))]
    floats = [x.dtype for x in tensors if x.dtype.is_floating_point]

    def convert(operand: Any) -> Any:
        if not isinstance(operand, (list, tuple, range)):
            return as_tensor(operand)
        tensor = torch.tensor(operand, device=tensors[0].device if tensors else None)
        if floats and not tensor.is_complex():
            return torch.tensor(operand, dtype=floats[0], device=tensor.device)
        return tensor

    return [convert(operand) for operand in operands]


def _fill(fill: Any) -> Any:
    """Numbers in a list or of NumPy's are converted to the dtype of the data, as others are."""
    fill = fill.tolist() if isinstance(fill, (np.ndarray, np.generic)) else fill
    return Literal(fill) if isinstance(fill, (list, tuple)) else fill


def _pads(pads: Any) -> Any:
    """The code is specialized to the axes that are left alone."""
    pads = pads.tolist() if hasattr(pads, "tolist") else pads
    if not isinstance(pads, (list, tuple)):
        return Literal(pads)
    pairs = [Literal((0, 0)) if _views.is_zeros(pair) else pair for pair in pads]
    # A number is no pair, and the message should show it.
    return [Literal(pair) if isinstance(pair, int) else pair for pair in pairs]


def _is_nested(item: Any) -> bool:
    first = item[0] if isinstance(item, list) and item else None
    return isinstance(first, (list, tuple, range)) or getattr(first, "ndim", 0) > 0


def _index(index: Any, like: Any, of_rows: bool) -> tuple[Any, ...]:
    def convert(item: Any) -> Any:
        if isinstance(item, (slice, Slice)):
            start, stop = convert(item.start), convert(item.stop)
            step = None if _views.is_certain(item.step, 1) else convert(item.step)
            has_tensor = isinstance(start, torch.Tensor) or isinstance(stop, torch.Tensor)
            return (Slice if has_tensor else slice)(start, stop, step)
        if _is_nested(item) and of_rows:
            return from_list(item).to(like.device)
        return int(item) if isinstance(item, np.integer) else as_tensor(item, like)

    return tuple([convert(item) for item in (index if isinstance(index, tuple) else (index,))])


_from_offsets = _op("from_offsets", is_kept=True)
_from_lengths = _op("from_lengths", is_kept=True)
_from_row_ids = _op("from_row_ids", is_kept=True)
_to_dense = DenseOperator(define("to_dense"), jagged.to_dense)
_from_dense = _op("from_dense")
_pad = _op("pad")
_pad_grad = _op("pad_grad")
_getitem = _op("getitem")
_getitem_grad = _op("getitem_grad")
_concat = _op("concat")
_regroup = _op("regroup", is_kept=True)
_positions = _op("positions")
_mask = DenseOperator(define("mask"), jagged.mask)
_embed = _op("embed")
_embed_grad = _op("embed_grad")
_reduce = _op("reduce")
_reduce_floats = DenseOperator(_reduce._op, jagged.reduce)
_remap = _op("remap")
_where = _op("where")
_astype = _op("astype", lambda x, dtype: x.astype(dtype))
_apply = _op("elementwise", lambda name, *operands: apply_ufunc(getattr(np, name), *operands))
lengths = _op("lengths", lambda x: x.lengths)
max_length = _op("max_length", lambda x: x.max_length)


@public
def from_offsets(values: Any, offsets: Any) -> Any:
    values = as_tensor(values, empty_dtype=torch.float32)
    return _from_offsets(values, _levels(offsets, values))


@public
def from_lengths(values: Any, lengths: Any) -> Any:
    values = as_tensor(values, empty_dtype=torch.float32)
    return _from_lengths(values, _levels(lengths, values))


@public
def from_row_ids(values: Any, row_ids: Any, rows: Any) -> Any:
    values = as_tensor(values, empty_dtype=torch.float32)
    levels = _levels(row_ids, values)
    x = _from_row_ids(values, levels, _size(rows))
    require_equal(values.shape[0], levels[-1].shape[0], "row ids")
    return x


@public
@breaks_graph
def from_list(rows: Any, dtype: Any = None) -> Any:
    dtype = None if dtype is None else _plain.torch_dtype(to_dtype(dtype))
    rows = list(rows)
    # An empty row has no say in the dtype or the inner shape.
    filled = [row for row in rows if not hasattr(row, "__len__") or len(row)] or rows[:1]
    are_tensors = rows and all(isinstance(row, torch.Tensor) and row.ndim for row in filled)
    rounds = dtype is not None and (dtype.is_floating_point or dtype.is_complex)
    if are_tensors and (
        rounds or (dtype is None and len({row.dtype.is_floating_point for row in filled}) == 1)
    ):
        x = from_lengths(torch.cat(filled), [len(row) for row in rows])
    else:
        exact = None if rounds or dtype is None else str(dtype).removeprefix("torch.")
        x = _plain.from_plain(jagged.from_list(rows, exact))
    return x.with_values(_round(x.values, dtype)) if rounds else x


def _round(values: Any, dtype: Any) -> Any:
    if values.is_complex() and not dtype.is_complex:
        raise TypeError(f"complex values cannot become {dtype}")
    rounded = values.to(dtype)
    wide = rounded.float() if dtype.itemsize == 1 else rounded
    if len(lost := values[values.isfinite() & ~wide.isfinite()]):
        raise ValueError(f"the value {lost[0].item()} does not fit {dtype}")
    return rounded


@public
def to_dense(
    x: Any,
    width: Any = None,
    *,
    shape: Sequence[Any] | None = None,
    fill: Any = 0,
    pad_side: str = "right",
    keep: str = "first",
    mask: Any = None,
    copy: bool | None = None,
) -> Any:
    if type(x) is _tensor.JaggedTensor and x._levels == "[?]" and type(fill) is int:
        # The commonest call skips what only the others need.
        has_options = shape is not None or mask is not None or copy is not None
        if not has_options and (width is None or type(width) is int):
            return _to_dense(x, width, fill=fill, pad_side=pad_side, keep=keep)
    x, width = as_tensor(x), _size(width)
    x = x.rows if isinstance(x, _keyed.KeyedJaggedTensor) else x
    is_plain = pad_side in ("right", "left") and keep in ("first", "last")
    if is_plain and not copy and shape is None and mask is None:
        view = _views.view_as_dense(x, width, keep, copy)
        if view is not None:
            return view
    options = {"pad_side": pad_side, "keep": keep, "mask": as_tensor(mask, x, torch.bool)}
    return _to_dense(x, width, shape=shape, fill=_fill(fill), copy=True, **options)


@public
def from_dense(
    dense: Any,
    lengths: Any = None,
    *,
    pad_side: str = "right",
    keep: str = "first",
    mask: Any = None,
    capacity: Any = None,
    offsets_dtype: Any = None,
) -> Any:
    dense = as_tensor(dense)
    is_given = lengths is None or isinstance(lengths, (_tensor.JaggedTensor, jagged.JaggedTensor))
    return _from_dense(
        dense,
        lengths if is_given else _levels(lengths, dense),
        pad_side=pad_side,
        keep=keep,
        mask=as_tensor(mask, dense, torch.bool),
        capacity=_size(capacity),
        offsets_dtype=Literal(offsets_dtype),
    )


@public
def pad(a: Any, pads: Any, *, mode: str = "constant", fill: Any = 0, capacity: Any = None) -> Any:
    return _pad(as_tensor(a), _pads(pads), mode=mode, fill=_fill(fill), capacity=_size(capacity))


@public
def pad_grad(upstream: Any, pads: Any, *, mode: str = "constant", like: Any = None) -> Any:
    return _pad_grad(as_tensor(upstream), _pads(pads), mode=mode, like=like)


@public
def getitem(a: Any, index: Any, *, capacity: Any = None) -> Any:
    a = as_tensor(a)
    if isinstance(a, _keyed.KeyedJaggedTensor):
        if isinstance(index, str) and capacity is None:
            return a._get_rows(index, a.rows)
        items = _index(index, a.rows, True)
        return _getitem(
            a, items if isinstance(index, tuple) else items[0], capacity=_size(capacity)
        )
    items = _index(index, a, isinstance(a, _tensor.JaggedTensor))
    view = _views.index(a, items) if capacity is None else None
    return _getitem(a, items, capacity=_size(capacity)) if view is None else view


@public
def slice_rows(x: Any, start: Any = None, stop: Any = None, *, capacity: Any = None) -> Any:
    return getitem(x, (slice(None), Slice(start, stop, None)), capacity=_size(capacity))


@public
def getitem_grad(upstream: Any, shape: Any, index: Any) -> Any:
    upstream = as_tensor(upstream)
    return _getitem_grad(
        upstream, shape, _index(index, upstream, isinstance(shape, jagged.JaggedTensor))
    )


@public
def concat(xs: Sequence[Any], axis: int = 0, *, capacity: Any = None) -> Any:
    parts = _operands(*xs) if isinstance(xs, (list, tuple)) else xs
    return _concat(parts, Literal(axis), capacity=_size(capacity))


@public
def regroup(x: Any, lengths: Any) -> Any:
    x = as_tensor(x)
    return _regroup(x, as_tensor(lengths, x))


@public
def flatten(x: Any) -> Any:
    return _views.flatten(x)


@public
def positions(x: Any) -> Any:
    return _positions(x)


@public
def mask(x: Any, width: Any = None, *, pad_side: str = "right") -> Any:
    return _mask(x, _size(width), pad_side=pad_side)


@public
def embed(weights: Any, ids: Any) -> Any:
    return _embed(as_tensor(weights), as_tensor(ids, weights))


@public
def embed_grad(upstream: Any, rows: Any, ids: Any, *, sparse: bool = False) -> Any:
    return _embed_grad(
        as_tensor(upstream), _size(rows), as_tensor(ids, upstream), sparse=bool(sparse)
    )


@public
def reduce(x: Any, kind: str = "sum", weights: Any = None) -> Any:
    if weights is None and getattr(x, "dtype", None) in (torch.float32, torch.float64):
        # Only for these do NumPy's dtypes, which the short way has, agree with PyTorch's.
        return _reduce_floats(x, kind, None)
    return _reduce(x, kind, _operands(getattr(x, "rows", x), weights)[1])


@public
def remap(x: Any, table: Any) -> Any:
    return _remap(as_tensor(x), table)


@public
def where(condition: Any, x: Any, y: Any) -> Any:
    return _where(*_operands(condition, x, y))


def apply(ufunc: str, *operands: Any) -> Any:
    """The NumPy ufunc of that name, such as "exp" or "maximum", on jagged and dense tensors."""
    if ufunc == "power" and len(operands) == 2 and _views.is_certain(operands[1], 2):
        return _apply("square", operands[0])
    if is_jitting():
        return _apply(ufunc, *operands)
    return _apply(ufunc, *_operands(*operands))


def astype(x: Any, dtype: Any) -> Any:
    return _astype(x, Literal(dtype))
