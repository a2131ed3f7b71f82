"""Python's arithmetic on integers, as ops on the sizes that a program computes."""

import operator
from collections.abc import Callable
from typing import Any

_PLAIN: dict[Any, str] = {operator.add: "addi", operator.sub: "subi", operator.mul: "muli"}
_EQUAL = "0 : i64"  # the predicate of `arith.cmpi`


def emit_arithmetic(add_op: Callable[..., int], function: Any, left: int, right: int) -> int:
    """A division by zero does not trap, so that `require_divisor` can raise afterwards."""
    if function in _PLAIN:
        return add_op(f"arith.{_PLAIN[function]}", [left, right])
    zero, one = (add_op("arith.constant", [], value=f"{n} : index") for n in (0, 1))
    is_zero = add_op("arith.cmpi", [right, zero], predicate=_EQUAL)
    quotient = add_op("arith.floordivsi", [left, add_op("arith.select", [is_zero, one, right])])
    if function is operator.floordiv:
        return quotient
    return add_op("arith.subi", [left, add_op("arith.muli", [quotient, right])])


def require_divisor(number: Any) -> None:
    if number == 0:
        raise ZeroDivisionError("division by zero")
