"""Python's arithmetic on integers, as ops on the sizes that a program computes."""

import operator
from collections.abc import Callable

from .._dialects import arith_ops, ir

_PLAIN: dict[object, Callable[[ir.Builder, ir.Value, ir.Value], ir.Value]] = {
    operator.add: arith_ops.addi,
    operator.sub: arith_ops.subi,
    operator.mul: arith_ops.muli,
}


def emit_size(builder: ir.Builder, size: int) -> ir.Value:
    return arith_ops.constant(builder, value=ir.integer(size, ir.INDEX.element))


def emit_arithmetic(
    builder: ir.Builder, function: object, left: ir.Value, right: ir.Value
) -> ir.Value:
    """A division by zero does not trap, so that `require_divisor` can raise afterwards."""
    if function in _PLAIN:
        return _PLAIN[function](builder, left, right)
    zero, one = emit_size(builder, 0), emit_size(builder, 1)
    is_zero = arith_ops.cmpi(builder, right, zero, predicate="eq")
    quotient = arith_ops.floordivsi(builder, left, arith_ops.select(builder, is_zero, one, right))
    if function is operator.floordiv:
        return quotient
    return arith_ops.subi(builder, left, arith_ops.muli(builder, quotient, right))
