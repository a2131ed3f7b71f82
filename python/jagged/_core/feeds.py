"""How the host finds the arguments of a program among the leaves of a call: its arrays and numbers.

A feed is plain data, so that `jagged.torch` can write it down beside the IR.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from .._native import Conversion, Leaf
from .arrays import Portable
from .conversions import from_numbers
from .elements import Array, DType

_Value = TypeVar("_Value")


class Formula:
    """`function(*arguments)`, where each feed among the arguments stands for what it gives."""

    __slots__ = ("arguments", "function")

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self, leaves: list[Any]) -> Any:
        return self.function(*[_resolve(argument, leaves) for argument in self.arguments])


Feed: TypeAlias = Leaf | Formula


def _resolve(value: object, leaves: list[Any]) -> object:
    if type(value) is tuple:
        return tuple([_resolve(item, leaves) for item in value])
    return value(leaves) if isinstance(value, Feed) else value


def holds_feed(value: object) -> bool:
    return any(map(holds_feed, value)) if type(value) is tuple else isinstance(value, Feed)


def speed_up(feed: Feed) -> Callable[[list[Any]], Any]:
    """The same function of the leaves. One of a single number is computed only for a new number."""
    if isinstance(feed, Leaf):
        return feed
    function, (first, *rest) = feed.function, feed.arguments
    if function is identity:
        return lambda _: first
    if not isinstance(first, Feed) or holds_feed(tuple(rest)):
        return feed
    return Conversion(speed_up(first), (lambda given: function(given, *rest)) if rest else function)


def identity(value: _Value) -> _Value:
    return value


def size_of(array: Array, axis: int) -> int:
    return int(array.shape[axis])


def list_as_array(entries: Sequence[object], dtype: DType | None) -> Array:
    return from_numbers(entries, dtype).view(Portable)


def array_of_table(table: Any, device: object) -> object:
    return table._lookup_array(device)


def require_count(name: str, number: int) -> None:
    if number < 0:
        raise ValueError(f"{name} must not be negative, but it is {number}")


def require_reach(reach: int) -> None:
    if reach < -1:
        raise ValueError(f"a side of the window must be at least -1, but it is {reach}")


def require_equal(message: str, *numbers: object) -> None:
    """The message has a `{}` for each of two numbers that differ."""
    if len(distinct := list(dict.fromkeys(numbers))) > 1:
        raise ValueError(message.format(*distinct))


def require_divisor(number: object) -> None:
    if number == 0:
        raise ZeroDivisionError("division by zero")
