"""What stands in for a number while a function is traced: an argument, or a computed size."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .elements import INT64_MAX
from .feeds import Feed, Formula, require_divisor
from .size_arithmetic import emit_arithmetic
from .times import PYTHON_TIMES
from .traced import Traced, TracedArray, TracedValue

if TYPE_CHECKING:
    from .tracing import Trace

_Arithmetic = Callable[[Any, Any], Any]


def _both_ways(function: _Arithmetic) -> tuple[Any, Any]:
    return (
        lambda self, other: self._compute(function, self, other),
        lambda self, other: self._compute(function, other, self),
    )


def _is_real(trace: "Trace", number: object) -> bool:
    return issubclass(trace.class_of(number), float | np.floating)


class _Number(Traced):
    """Its operators call a subclass's `_compute`. As the key of a dict it would be no number."""

    __hash__ = Traced._refuse
    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    # A NumPy scalar on the left then leaves the work to the reflected methods.
    __array_priority__ = 1

    def __pos__(self) -> Self:
        return self

    def __divmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return other // self, other % self


class TracedSize(_Number, TracedValue):
    """A size that the program computes. It behaves as the Python integer that it stands for."""

    def _compute(self, function: _Arithmetic, *numbers: object) -> object:
        if not all(isinstance(n, (*_NUMBERS, TracedSize)) for n in numbers):
            return NotImplemented
        trace = self._trace
        if function in (operator.truediv, operator.floordiv, operator.mod):
            trace.check(require_divisor, numbers[1])
        if function is operator.truediv or any(_is_real(trace, n) for n in numbers):
            return function(*map(trace.size_as_operand, numbers))
        sizes = [trace.size(n, "a size") for n in numbers]
        return TracedSize(trace, emit_arithmetic(trace, function, *sizes))

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        # The quotient is -1 for a negative size, and otherwise 0.
        return self * (self // INT64_MAX * 2 + 1)

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and 0 <= exponent < 64:
            return math.prod([self] * exponent)
        is_integer = self._trace.class_of(exponent) is int
        is_negative = is_integer and not self._trace.is_within(exponent, 0, math.inf)
        if is_negative or _is_real(self._trace, exponent):
            return (self * 1.0) ** exponent
        raise TypeError("the exponent of a computed size must be a float, or a constant below 64")


class TracedNumber(_Number):
    """A Python number among the arguments. It gets a type where it is used."""

    def __init__(self, feed: Feed, is_index: bool = False) -> None:
        self.feed = feed
        # Whether it is certain to be an integer of 64 bits.
        self.is_index = is_index

    def _compute(self, function: _Arithmetic, *numbers: object) -> object:
        if not all(isinstance(number, _NUMBERS) for number in numbers):
            return NotImplemented
        return TracedNumber(Formula(function, *to_feeds(numbers)))

    __pow__, __rpow__ = _both_ways(operator.pow)

    def __neg__(self) -> "TracedNumber":
        return TracedNumber(Formula(operator.neg, self.feed))

    def __abs__(self) -> "TracedNumber":
        return TracedNumber(Formula(operator.abs, self.feed))


_NUMBERS = (int, float, np.integer, np.floating, np.datetime64, *PYTHON_TIMES, TracedNumber)


def to_feeds(value: object) -> Any:
    """`value` with a feed for each stand-in of an argument, as a `Formula` takes it."""
    if isinstance(value, list | tuple):
        return tuple(map(to_feeds, value))
    if isinstance(value, TracedNumber):
        return value.feed
    return value._feed if isinstance(value, TracedArray) and value._feed else value
