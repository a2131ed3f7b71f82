"""Types, attributes and ops as plain data, which native/Ops.cpp turns into IR.

All of it is hashable, so that a trace that repeats an earlier one can be answered from memory.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

DYNAMIC = -(2**63)  # MLIR's mark for a size that only the running program knows

# A value of the function that is being built, by its number.
Value: TypeAlias = int


class HasValue(Protocol):
    _value: Value


Operand: TypeAlias = Value | HasValue
# An operand of the type `index`.
Index: TypeAlias = Operand


class RowLengths(NamedTuple):
    """The facts about a jagged axis."""

    least: int
    greatest: int
    is_uniform: bool


class Type(NamedTuple):
    """A scalar, a dense tensor or a jagged tensor."""

    # MLIR's name, such as "f32".
    element: str
    # The sizes of the dense axes, which in a jagged tensor are the rows and the inner axes.
    shape: tuple[int, ...] | None = None
    # The jagged axes, in the form that pickles and exported programs hold. Only C++ reads it.
    levels: str = ""
    offset_bits: int = 64
    # What the `levels` say, in a type that a builder has given.
    facts: tuple[RowLengths, ...] = ()

    @property
    def rank(self) -> int:
        return len(self.shape or ()) + len(self.facts)

    @property
    def inner_shape(self) -> tuple[int, ...]:
        return (self.shape or ())[1:]


INDEX = Type("index")


def read_type(fields: tuple[Any, ...]) -> Type:
    """Of what `Builder.describe_type` gives."""
    element, shape, levels, offset_bits, facts = fields
    return Type(element, shape, levels, offset_bits, tuple(map(RowLengths._make, facts)))


# A kind and its content, or what the generated builder of a dialect's own attribute gives.
Attribute: TypeAlias = tuple[object, ...] | str
UNIT: Attribute = ("unit", None)


def integer(number: int, element: str = "i64") -> Attribute:
    if not -(2**63) <= (index := operator.index(number)) < 2**63:
        raise ValueError(f"expected an integer of 64 bits, but got {index}")
    return "integer", index, element


def bits(data: bytes, element: str) -> Attribute:
    """The float that is stored as `data`."""
    return "bits", data, element


def real(number: float, element: str) -> Attribute:
    return bits(np.array(number, f"f{int(element[1:]) // 8}").tobytes(), element)


def string(text: str) -> Attribute:
    return "string", text.encode(errors="surrogatepass")


def integers(numbers: Iterable[int], element: str) -> Attribute:
    return element, tuple(numbers)


def array(items: Iterable[Attribute]) -> Attribute:
    return "array", tuple(items)


def case(given: str, name: str, numbers: Mapping[str, int], element: str) -> Attribute:
    """A case of an enum. A user may have given it."""
    if given not in numbers:
        *first, last = map(repr, numbers)
        raise ValueError(f"{name} must be {', '.join(first)} or {last}, but it is {given!r}")
    return integer(numbers[given], element)


def struct(name: str, **parameters: float | None) -> str:
    """It is text, since that is how exported programs hold the kind of a table."""
    given = ", ".join(f"{k} = {v}".lower() for k, v in parameters.items() if v is not None)
    return f"#{name}<{given}>" if given else f"#{name}"


class Op(NamedTuple):
    name: str
    operands: tuple[Value, ...]
    attributes: tuple[tuple[str, Attribute], ...]
    # None if the op infers it.
    result_type: Type | None
    # A region has no unsigned types, so inference may need to be told this.
    result_element: str | None
    # For each region, the types of its arguments and its ops.
    bodies: tuple[tuple[tuple[Type, ...], tuple["Op", ...]], ...]


class Builder(Protocol):
    def add_op(self, op: Op, result_count: int, /) -> Sequence[Value]: ...


class Body:
    """Builds a region. Its values are numbered from 0, the arguments first."""

    def __init__(self, arguments: Iterable[Type]) -> None:
        self.arguments = tuple(arguments)
        self.ops: list[Op] = []
        self._count = len(self.arguments)

    def add_op(self, op: Op, result_count: int, /) -> Sequence[Value]:
        self.ops.append(op)
        self._count += result_count
        return range(self._count - result_count, self._count)


def describe(
    name: str,
    groups: Sequence[Sequence[Operand]],
    attributes: Mapping[str, Attribute | None],
    has_segments: bool,
    result_type: Type | None,
    bodies: Sequence[Body] = (),
    result_element: str | None = None,
) -> Op:
    """`has_segments` says that the op must be told the size of each group of operands."""
    operands = [x if isinstance(x, int) else x._value for group in groups for x in group]
    given = [(key, value) for key, value in attributes.items() if value is not None]
    if has_segments:
        given.append(("operandSegmentSizes", integers(map(len, groups), "i32")))
    regions = tuple([(body.arguments, tuple(body.ops)) for body in bodies])
    return Op(name, tuple(operands), tuple(given), result_type, result_element, regions)
