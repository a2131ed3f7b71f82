"""Upstream's arithmetic, and those of its ops on tensors that composites are made of."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._import.function import UnsupportedError
from .interpreter import Op, rule
from .numbers import (
    Number,
    are_constant,
    choose,
    divide,
    least,
    make_constant,
    most,
    require,
    shift_right,
    to_long,
    to_ordered,
    to_size,
    to_tensor,
)
from .rows import gather


def _divisor(x: Tensor) -> Tensor:
    """Values outside a window, and a branch that is not taken, are computed too."""
    return torch.where(x == 0, 1, x)


def _divide_unsigned(x: Tensor, y: Tensor) -> Tensor:
    a, b = to_long(x, True), _divisor(to_long(y, True))
    if x.itemsize < 8:
        return divide(a, b).to(x.dtype)
    # Half of it has no sign, and gives the quotient or one less.
    rough = torch.where(b < 0, 0, divide(shift_right(a, 1), b) * 2)
    return rough + (to_ordered(a - rough * b, True) >= to_ordered(b, True))


def _shift_unsigned(x: Tensor, distance: Tensor) -> Tensor:
    distance, x = distance.long() & 63, to_long(x, True)
    return torch.where(
        distance > 0, shift_right(x, 1).bitwise_right_shift(most(distance - 1, 0)), x
    )


def _unsigned(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda a, b: to_ordered(function(to_ordered(a, True), to_ordered(b, True)), True)


def _ignoring_nan(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda a, b: torch.where(a != a, b, torch.where(b != b, a, function(a, b)))


_SAME_NAMES = """acos acosh asin asinh atan atan2 atanh ceil cos cosh erf erfc exp exp2
expm1 floor isfinite isinf isnan log log10 log1p log2 rsqrt sin sinh sqrt tan tanh trunc"""
_ON_TENSORS: dict[str, Callable[..., Tensor]] = {
    **{f"math.{name}": getattr(torch, name) for name in _SAME_NAMES.split()},
    "math.absf": torch.abs,
    "math.absi": torch.abs,
    "math.copysign": lambda x, sign: torch.where((sign < 0) | (1 / sign < 0), -x.abs(), x.abs()),
    "math.fma": lambda a, b, c: a * b + c,
    "math.powf": torch.pow,
    "math.fpowi": lambda x, n: x.pow(n.to(x.dtype)),
    "math.roundeven": torch.round,
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.negf": operator.neg,
    "arith.remf": torch.fmod,
    "arith.maximumf": torch.maximum,
    "arith.minimumf": torch.minimum,
    "arith.maxnumf": _ignoring_nan(torch.maximum),
    "arith.minnumf": _ignoring_nan(torch.minimum),
    "arith.maxui": _unsigned(torch.maximum),
    "arith.minui": _unsigned(torch.minimum),
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.divsi": lambda a, b: divide(a - torch.fmod(a, _divisor(b)), _divisor(b)),
    "arith.floordivsi": lambda a, b: divide(a, _divisor(b)),
    "arith.ceildivsi": lambda a, b: divide(a, _divisor(b)) + (a % _divisor(b) != 0),
    "arith.remsi": lambda a, b: torch.fmod(a, _divisor(b)),
    "arith.divui": _divide_unsigned,
    "arith.remui": lambda a, b: a - _divide_unsigned(a, b) * b,
    "arith.shli": lambda x, distance: torch.bitwise_left_shift(x.long(), distance.long() & 63),
    "arith.shrsi": lambda x, distance: torch.bitwise_right_shift(x.long(), distance.long() & 63),
    "arith.shrui": _shift_unsigned,
}
# On sizes these give sizes, which the program need not read back from a tensor.
_ON_SIZES: dict[str, Callable[..., Number]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.maxsi": most,
    "arith.minsi": least,
}
# By the numbers of `arith`'s predicates.
_INTEGER_TESTS = ("eq", "ne", "lt", "le", "gt", "ge", "lt", "le", "gt", "ge")
_RELATIONS = ("eq", "gt", "ge", "lt", "le", "ne")
_FLOAT_TESTS = ("", *_RELATIONS, "", *_RELATIONS, "", "")
_FIRST_UNSIGNED, _ORDERED, _UNORDERED = 6, 7, 14


def _widen_bytes(x: Tensor) -> Tensor:
    """PyTorch does not compute on floats of 8 bits."""
    return x.float() if x.is_floating_point() and x.itemsize == 1 else x


@rule(*_ON_TENSORS)
def _compute(op: Op, *given: Number) -> Tensor:
    return _ON_TENSORS[op.name](*(_widen_bytes(to_tensor(x)) for x in given)).to(op.dtype)


@rule(*_ON_SIZES)
def _compute_size(op: Op, a: Number, b: Number) -> Number:
    if isinstance(a, Tensor) or isinstance(b, Tensor):
        a, b = to_tensor(a), to_tensor(b)
    return _ON_SIZES[op.name](a, b)


@rule("arith.cmpi")
def _compare_integers(op: Op, a: Number, b: Number) -> Number:
    is_unsigned = op["predicate"] >= _FIRST_UNSIGNED
    if is_unsigned or not are_constant(a, b):
        a, b = (to_ordered(to_tensor(x), is_unsigned) for x in (a, b))
    return getattr(operator, _INTEGER_TESTS[op["predicate"]])(a, b)


@rule("arith.cmpf")
def _compare_floats(op: Op, a: Tensor, b: Tensor) -> Tensor:
    a, b = _widen_bytes(a), _widen_bytes(b)
    predicate, has_nan = op["predicate"], (a != a) | (b != b)
    if test := _FLOAT_TESTS[predicate]:
        found = getattr(operator, test)(a, b)
    else:
        found = torch.full_like(has_nan, predicate not in (0, _UNORDERED))
    return found | has_nan if predicate > _ORDERED else found & ~has_nan


@rule("arith.extf", "arith.truncf", "arith.extsi", "arith.trunci", "arith.sitofp", "arith.fptosi")
@rule("arith.index_cast")
def _convert(op: Op, x: Number) -> Tensor:
    x = to_tensor(x)
    if x.dtype == torch.bool:
        return -x.to(op.dtype)
    return (x.long() & 1 if op.dtype == torch.bool else x).to(op.dtype)


@rule("arith.extui", "arith.uitofp", "arith.index_castui")
def _convert_unsigned(op: Op, x: Number) -> Tensor:
    x = to_tensor(x)
    if x.itemsize == 8 and op.dtype.is_floating_point:
        halved = (shift_right(x, 1) | (x & 1)).to(op.dtype)
        return torch.where(x < 0, halved * 2, x.to(op.dtype))
    return to_long(x, True).to(op.dtype)


@rule("arith.fptoui")
def _to_unsigned(op: Op, x: Tensor) -> Tensor:
    return torch.where(x >= 2.0**63, x.double() - 2.0**64, x).long().to(op.dtype)


@rule("arith.bitcast", "tensor.bitcast")
def _bitcast(op: Op, x: Tensor) -> Tensor:
    return x if x.dtype == op.dtype else x.view(op.dtype)


@rule("arith.constant")
def _constant(op: Op) -> Number:
    (element, shape, _), value = op.types[0], op["value"]
    if value is None:
        raise UnsupportedError(f"there is no rule for a constant of {element}")
    if shape is None and element == "index":
        return value
    listed = [value] if shape is None else value
    numbers = [float.fromhex(x) if isinstance(x, str) else x for x in listed]
    if len(numbers) == 1:
        return make_constant(numbers[0], op.dtype).expand(shape or ())
    return make_constant(numbers, op.dtype).reshape(shape)


@rule("cf.assert")
def _assert(op: Op, condition: Number) -> list[Any]:
    active = op.frame.active
    require(condition if active is None else to_tensor(condition) | ~active, f"no {op['msg']!r}")
    return []


def _require_scalars(op: Op) -> None:
    """The sizes of a tensor would depend on the condition."""
    if any(kind.shape is not None or kind.levels for kind in op.types):
        raise UnsupportedError(f"there is no rule for an {op.name} of whole tensors")


@rule("arith.select")
def _select(op: Op, condition: Number, then: Number, otherwise: Number) -> Number:
    if op.operand_types[0].shape is None:
        _require_scalars(op)
    return choose(condition, then, otherwise)


@rule("scf.if")
def _branch(op: Op, condition: Number) -> list[Any]:
    _require_scalars(op)
    then = op.run(0, [], to_tensor(condition))
    otherwise = op.run(1, [], ~to_tensor(condition)) if op.regions[1] else []
    return [choose(condition, a, b) for a, b in zip(then, otherwise, strict=True)]


def mix(static: Sequence[int | None], dynamic: Sequence[Number]) -> list[Number]:
    left = iter(dynamic)
    return [next(left) if number is None else number for number in static]


@rule("tensor.cast", "cast")
def _cast(_: Op, x: Any) -> Any:
    return x


@rule("tensor.dim")
def _dim(_: Op, x: Tensor, axis: int) -> Number:
    return x.shape[axis]


@rule("tensor.extract")
def _extract(_: Op, x: Tensor, *position: Number) -> Tensor:
    at = to_tensor(0)
    for size, own in zip(x.shape, position, strict=True):
        at = at * size + own
    listed = torch.cat([x.reshape(x.numel()), x.new_zeros(1)])
    return gather(listed, least(most(at, 0), x.numel()))


@rule("tensor.from_elements")
def _from_elements(op: Op, *elements: Number) -> Tensor:
    return torch.stack(list(map(to_tensor, elements))).reshape(op.types[0].shape)


@rule("tensor.splat")
def _splat(op: Op, element: Number, *sizes: Number) -> Tensor:
    return to_tensor(element).expand(mix(op.types[0].shape or (), list(map(to_size, sizes))))


@rule("tensor.expand_shape")
def _expand_shape(op: Op, x: Tensor, *sizes: Number) -> Tensor:
    return x.reshape(mix(op["static_output_shape"], list(map(to_size, sizes))))


@rule("tensor.collapse_shape")
def _collapse_shape(op: Op, x: Tensor) -> Tensor:
    return x.reshape([math.prod(x.shape[axis] for axis in own) for own in op["reassociation"]])


@rule("tensor.reshape")
def _reshape(_: Op, x: Tensor, shape: Tensor) -> Tensor:
    return x.reshape(list(map(to_size, shape)))


@rule("tensor.extract_slice")
def _extract_slice(op: Op, given: list[Tensor], *dynamic: list[Number]) -> Tensor:
    x, static = given[0], [op[f"static_{part}"] for part in ("offsets", "sizes", "strides")]
    for axis, (start, size, step) in enumerate(zip(*map(mix, static, dynamic), strict=True)):
        x = x.index_select(axis, torch.arange(to_size(size)) * step + start)
    kept, shape = list(op.types[0].shape or ()), []
    for size, declared in zip(x.shape, static[1], strict=True):
        if kept and kept[0] == declared:
            shape.append(size)
            kept.pop(0)
    return x.reshape(shape)
