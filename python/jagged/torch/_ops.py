"""The ops of `jagged`, derived from its own functions. TorchDynamo traces this file."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

import jagged

from .._ops.elementwise import apply as apply_ufunc
from .._ops.spellings import call_spelled
from . import _lists, _views
from ._bags import embed_bags
from ._custom_ops import define
from ._dispatch import is_jitting
from ._forms import Literal, Slice
from ._keyed import KeyedJaggedTensor
from ._operator import Operator, can_run_plain, run_plain
from ._readers import as_operand, as_tensor, choose_reader, read_index
from ._tensor import JaggedTensor, MethodOps

Op = Callable[..., Any]

_to_dense = Operator(define("to_dense"), jagged.to_dense)
_getitem = Operator(define("getitem"), jagged.getitem)
_apply = Operator(
    define("elementwise"), lambda name, *given: apply_ufunc(getattr(np, name), *given)
)


def _view_or_copy_as_dense(x: object, width: object = None, **options: Any) -> object:
    rows = x.rows if isinstance(x, KeyedJaggedTensor) else x
    view = _views.view_as_dense(rows, width, options)
    return _to_dense(rows, width, **{**options, "copy": True}) if view is None else view


def _view_or_gather(a: object, index: tuple[object, ...], **options: object) -> object:
    may_be_view = options.get("capacity") is None
    if isinstance(a, KeyedJaggedTensor) and len(index) == 1:
        if isinstance(index[0], str) and may_be_view:
            return a._get_rows(index[0], a.rows)
        return _getitem(a, index[0], **options)
    view = _views.index(a, index) if may_be_view else None
    return _getitem(a, index, **options) if view is None else view


def _slice_rows(x: object, start: object = None, stop: object = None, **options: object) -> object:
    return _view_or_gather(x, read_index((slice(None), Slice(start, stop, None)), [x]), **options)


# Most may give a view, which PyTorch must take itself. Bags are grouped by their tables' sizes.
_OWN_CALLS: dict[str, Op] = {
    "embed_bags": embed_bags,
    "flatten": _views.flatten,
    "getitem": _view_or_gather,
    "slice_rows": _slice_rows,
    "to_dense": _view_or_copy_as_dense,
}
# For such rows, these give the new dense tensor that the op of `jagged` gives, and that is quicker.
_ARE_PLAIN: dict[str, Callable[[JaggedTensor], bool]] = {
    "mask": lambda _: True,
    # Only for these do NumPy's dtypes agree with PyTorch's.
    "reduce": lambda x: x.dtype in (torch.float32, torch.float64),
    "to_dense": lambda x: x._levels == "[?]",
}


def _stand_in(plain: Op, function: Op) -> Op:
    """With the name, the signature and the documentation of the function of `jagged`."""
    functools.update_wrapper(function, plain, updated=())
    function.__module__ = "jagged.torch"
    return function


def derive(plain: Op) -> Op:
    """An op of `jagged` as a custom op. Within a jitted function it is that op itself."""
    name = plain.__name__
    run, is_plain = _OWN_CALLS.get(name) or Operator(define(name), plain), _ARE_PLAIN.get(name)
    parameters = enumerate(inspect.signature(plain).parameters)
    by_name = {own: choose_reader(plain, own, place == 0) for place, own in parameters}
    by_place = tuple(by_name.values())

    def call(*args: Any, **kwargs: object) -> object:
        if is_jitting():
            return plain(*args, **kwargs)
        if is_plain is not None and can_run_plain(args, kwargs) and is_plain(args[0]):
            return run_plain(plain, args, kwargs)
        given, operands, options = (*args, *kwargs.values()), list(args), {}
        for place, read in enumerate(by_place[: len(args)]):
            operands[place] = read(args[place], given)
        for key in kwargs:
            options[key] = by_name.get(key, as_operand)(kwargs[key], given)
        return run(*operands, **options)

    return _stand_in(plain, call)


def _from_list(*args: Any, **kwargs: Any) -> object:
    return (_lists.from_traced_list if is_jitting() else _lists.from_list)(*args, **kwargs)


def _is_op(name: str) -> bool:
    """Whether a public name is that of a function from tensors to tensors."""
    value = getattr(jagged, name)
    is_function = inspect.isfunction(value) and name not in (
        "compile",
        "from_list",
        "jit",
        "load_table",
        "vjp",
    )
    return is_function and not value.__module__.startswith(("jagged._core", "jagged._interop"))


OPS = {name: derive(getattr(jagged, name)) for name in filter(_is_op, jagged.__all__)}
OPS["from_list"] = _stand_in(jagged.from_list, _from_list)
# The pickles of release 0.1 look for them here.
globals().update(OPS)


def apply(ufunc: str, *operands: object) -> Any:
    """The NumPy ufunc of that name, such as "exp" or "maximum", on jagged and dense tensors."""
    if ufunc == "power" and len(operands) == 2 and _views.is_certain(operands[1], 2):
        return _apply("square", operands[0])
    if is_jitting():
        return _apply(ufunc, *operands)
    return _apply(ufunc, *[as_operand(operand, operands) for operand in operands])


_function = Operator(
    define("function"), lambda name, args, kwargs: call_spelled("PyTorch", name, args, kwargs)
)


def _spell(name: str, args: Sequence[object], kwargs: dict[str, object]) -> object:
    """Integers name axes, and so are part of the code, unless they are bounds."""

    def read(value: Any) -> object:
        value = int(value) if isinstance(value, np.integer) else value
        is_shape = isinstance(value, (tuple, list)) and all(isinstance(n, int) for n in value)
        if is_shape or (isinstance(value, int) and not name.startswith(("clamp", "clip"))):
            return Literal(tuple(value) if is_shape else value)
        return value

    return _function(name, tuple(map(read, args)), {key: read(x) for key, x in kwargs.items()})


_permute = Operator(define("permute"), jagged.KeyedJaggedTensor.permute)

for _name, _op in {
    **{name: OPS[name] for name in ("concat", "from_lengths", "getitem", "where")},
    "apply": apply,
    "as_tensor": as_tensor,
    "assume": _views.assume,
    "astype": Operator(define("astype"), lambda x, dtype: x.astype(dtype)),
    "compact": _views.compact,
    "expand": Operator(define("expand"), jagged.KeyedJaggedTensor.expand),
    "lengths": Operator(define("lengths"), lambda x: x.lengths),
    "map_items": _views.map_items,
    "max_length": Operator(define("max_length"), lambda x: x.max_length),
    "spell": _spell,
    "permute": lambda keyed, order: _permute(keyed, Literal(order)),
}.items():
    setattr(MethodOps, _name, _op)
