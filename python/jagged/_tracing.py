"""Records ops on stand-ins for arrays and numbers, as a function in the jagged dialect."""

import functools
import operator
import os
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple, NoReturn, ParamSpec, TypeVar

import numpy as np

from . import _native
from ._arrays import Library, to_numpy
from ._elements import (
    INT64,
    Array,
    DType,
    element_of,
    to_elements,
    to_index,
    to_literal,
    to_operand,
)
from ._ir_text import axes_of, in_python_terms, tensor_type
from ._nesting import require_shallow
from ._operators import Operators

# Gives an argument of the program, from the arrays and numbers of a call.
Feed = Callable[[list[Any]], Any]

_PACKAGE = os.path.dirname(__file__) + os.sep


active_trace: ContextVar["Trace | None"] = ContextVar("active_trace", default=None)

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# All that a traced function can call, by the name that an observer of the trace is told.
CALLS: dict[str, Callable[..., Any]] = {}


def at_once(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls `function` even while a function is traced."""
    context = copy_context()
    context.run(active_trace.set, None)
    return context.run(function, *arguments)


def name_call(function: Callable[..., Any]) -> str:
    return f"{function.__module__.removeprefix(f'{__package__}.')}.{function.__qualname__}"


def observed(
    function: Callable[Parameters, Result], name: str = ""
) -> Callable[Parameters, Result]:
    """Marks what makes traced values, and is neither `taped` nor `compiled`."""
    name = name or name_call(function)

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if (trace := active_trace.get()) is None:
            return function(*args, **kwargs)
        return trace.observe(name, function, args, kwargs)

    CALLS[name] = call
    return call


class Traced:
    """A value that is known only when the program runs."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "this value is traced, so it is not known while the function is compiled; "
            "name a Python argument in static_argnames to use its value"
        )

    __bool__ = __int__ = __index__ = __float__ = __array__ = __len__ = __iter__ = _refuse
    _compare: Any = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return "a traced value (see static_argnames)"


class TracedValue(Traced):
    """A value of the function that is being built."""

    def __init__(self, trace: "Trace", value: int) -> None:
        self._trace = trace
        self._value = value


def _size_arithmetic(op: str, is_reflected: bool = False) -> Any:
    def method(self: "TracedSize", other: Any) -> Any:
        if not isinstance(other, int | np.integer | TracedSize | TracedNumber):
            return NotImplemented
        operands = [self._trace.size(size, "a size") for size in (self, other)]
        value = self._trace.add_op(f"arith.{op}", operands[::-1] if is_reflected else operands)
        return TracedSize(self._trace, value)

    return observed(method, f"size.{op}{'.reflected' * is_reflected}")


class TracedSize(TracedValue):
    """A size that the program computes."""

    __add__, __radd__ = _size_arithmetic("addi"), _size_arithmetic("addi")
    __sub__, __rsub__ = _size_arithmetic("subi"), _size_arithmetic("subi", True)
    __mul__, __rmul__ = _size_arithmetic("muli"), _size_arithmetic("muli")

    def __neg__(self) -> Any:
        return 0 - self


class TracedTensor(Operators, TracedValue):
    def __init__(
        self, trace: "Trace", value: int, dtype: DType, ndim: int, library: Library, may_share: bool
    ) -> None:
        super().__init__(trace, value)
        self.dtype = dtype
        self.ndim = ndim
        self._library = library
        # The compiler may return an argument's memory for any result. If not this, it is copied.
        self._may_share = may_share
        # The values whose shapes broadcast to this one's. Tensors that agree in it have one shape.
        self._shape_sources = frozenset([value])

    @property
    @observed
    def shape(self) -> tuple[TracedSize | None, ...]:
        """The size of each axis, or None for a jagged one."""
        return self._trace.shape_of(self)


class TracedArray(TracedTensor):
    # What gives it, if it is an argument of the program.
    _feed: Feed | None = None


def _arithmetic(function: Callable[[Any, Any], Any], is_reflected: bool = False) -> Any:
    def method(self: "TracedNumber", other: Any) -> Any:
        if not isinstance(other, int | float | TracedNumber):
            return NotImplemented
        feed = other.feed if isinstance(other, TracedNumber) else lambda _: other
        left, right = (feed, self.feed) if is_reflected else (self.feed, feed)
        return TracedNumber(lambda leaves: function(left(leaves), right(leaves)))

    return observed(method, f"number.{function.__name__}{'.reflected' * is_reflected}")


class TracedNumber(Traced):
    """A Python number among the arguments. It gets a type where it is used."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, True)
    __floordiv__, __rfloordiv__ = (
        _arithmetic(operator.floordiv),
        _arithmetic(operator.floordiv, True),
    )

    @observed
    def __neg__(self) -> "TracedNumber":
        return TracedNumber(lambda leaves: -self.feed(leaves))


class Step(NamedTuple):
    """A call of a public op while a function is traced."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any


class Trace:
    def __init__(self, leaves: list[Any]) -> None:
        self._leaves = leaves
        # What the code takes for granted of the numbers in a call.
        self.guards: list[Callable[[list[Any]], bool]] = []
        self.builder = _native.Builder()
        self.feeds: list[Feed] = []
        self.dlpack_codes: list[int] = []
        # A number is one argument however often it is used, so that ops see their sizes are equal.
        self._sizes: dict[Feed, int] = {}
        # The calls so far, while a gradient is wanted.
        self.tape: list[Step] | None = None
        # The identities of the tensors on the tape that have a gradient.
        self.varied: set[int] = set()
        # Functions that raise for bad values, each with what the program must return for it.
        self.later_checks: list[tuple[Callable[..., None], tuple[Any, ...]]] = []
        # Is told the name, arguments and result of each call, but not of the calls within it.
        self.observer: Callable[[str, Any, Any, Any], None] | None = None

    def observe(self, name: str, function: Callable[..., Result], args: Any, kwargs: Any) -> Result:
        observer, self.observer = self.observer, None
        try:
            result = function(*args, **kwargs)
        finally:
            self.observer = observer
        if observer is not None and result is not NotImplemented:
            observer(name, args, kwargs, result)
        return result

    def add_argument(
        self, kind: str, storage: Sequence[tuple[Feed, DType]], is_strided: bool = False
    ) -> int:
        value = self.builder.add_argument(kind, is_strided)
        for feed, dtype in storage:
            self.feeds.append(feed)
            self.dlpack_codes.append(element_of(dtype).dlpack_code)
        return value

    def add_op(self, name: str, operands: Sequence[int], **attributes: str) -> int:
        self.locate()
        entries = ", ".join(f"{key} = {value}" for key, value in attributes.items())
        with in_python_terms():
            return self.builder.add_op(name, operands, f"{{{entries}}}")

    def locate(self) -> None:
        """Gives the next ops the line of the user's code that asks for them."""
        frame = sys._getframe()
        while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        file = frame.f_code.co_filename.encode(errors="replace").decode()
        self.builder.set_location(file, frame.f_lineno)

    def value_of(self, traced: TracedValue) -> int:
        if traced._trace is not self:
            raise TypeError("this traced value belongs to another call of a jitted function")
        return traced._value

    def add_array(self, feed: Feed, sample: Array, library: Library) -> TracedArray:
        kind = tensor_type("?" * sample.ndim, sample.dtype)
        value = self.add_argument(kind, [(feed, sample.dtype)], not sample.flags.c_contiguous)
        array = TracedArray(self, value, sample.dtype, sample.ndim, library, True)
        array._feed = feed
        return array

    def specialize(self, array: TracedTensor, is_static: Callable[[int, int], bool]) -> int:
        """An argument with those sizes in its type that `is_static` picks by axis and size."""
        feed = getattr(array, "_feed", None)
        if feed is None:
            return array._value

        def describe(given: Array) -> list[object]:
            return [size if is_static(axis, size) else "?" for axis, size in enumerate(given.shape)]

        sizes = describe(feed(self._leaves))
        self.guards.append(lambda leaves: describe(feed(leaves)) == sizes)
        return self.builder.add_cast(array._value, tensor_type(sizes, array.dtype))

    def ask(self, question: Callable[[Any], Any], number: Any) -> Any:
        """`question(number)`, for code that depends on the answer."""
        if not isinstance(number, TracedNumber):
            return question(number)
        answer = question(number.feed(self._leaves))
        self.guards.append(lambda leaves: question(number.feed(leaves)) == answer)
        return answer

    def check(self, function: Callable[..., None], *given: Any) -> None:
        """Has the host call `function(*given)` in each call, on the values behind traced ones.

        That is before the program runs, unless the program computes some of them.
        """

        def holds(leaves: list[Any]) -> bool:
            function(*_resolve(given, leaves))
            return True

        if _is_computed(given):
            self.later_checks.append((function, given))
        elif holds(self._leaves):
            self.guards.append(holds)

    def count(self, array: Any, axis: int = 0) -> Any:
        """The size of an axis, which for an argument the host knows before the program runs."""
        if not isinstance(array, TracedArray):
            return to_numpy(array)[0].shape[axis]
        if (feed := array._feed) is None:
            return array.shape[axis]
        return TracedNumber(lambda leaves: feed(leaves).shape[axis])

    def size_as_array(self, size: TracedSize) -> TracedArray:
        number = self.builder.add_cast(self.value_of(size), "i64")
        return TracedArray(
            self, self.builder.add_cast(number, "tensor<i64>"), INT64, 0, None, False
        )

    def shape_of(self, tensor: TracedTensor) -> tuple[TracedSize | None, ...]:
        sizes, dense, axes = [], tensor._value, range(tensor.ndim)
        if not isinstance(tensor, TracedArray):
            depth = self.builder.type_of(dense).count("[")
            sizes = [TracedSize(self, self.add_op("jagged.row_count", [dense])), *[None] * depth]
            dense, axes = self.add_op("jagged.values", [dense]), range(1, tensor.ndim - depth)
        lengths = [self.add_op("tensor.dim", [dense, self.size(axis, "axis")]) for axis in axes]
        return *sizes, *(TracedSize(self, length) for length in lengths)

    def is_one(self, tensor: TracedTensor, axis: int) -> bool:
        """Whether an axis has size 1 by its type or, in an argument, in this kind of call."""
        value = self.specialize(tensor, lambda own, size: own == axis and size == 1)
        return axes_of(self.builder.type_of(value))[axis] == "1"

    def array(self, array: Any) -> TracedArray:
        """A traced array. Any other is passed to every call, by reference."""
        if isinstance(array, TracedArray):
            self.value_of(array)
            return array
        if isinstance(array, TracedTensor) or hasattr(array, "nested_offsets"):
            raise TypeError("expected an array, but got a jagged tensor")
        if isinstance(array, Traced):
            raise TypeError("expected an array, but got a number")
        captured, library = to_numpy(array)
        return self.add_array(lambda _: captured, captured, library)

    def array_of(self, entries: Sequence[Any]) -> TracedArray:
        """A list with traced numbers in it, as an array."""

        def feed(leaves: list[Any]) -> Array:
            return np.array(_resolve(entries, leaves))

        return self.add_array(feed, feed(self._leaves), None)

    def is_natural(self, size: Any) -> bool:
        """Whether `size` asks for the natural size, which takes other code than a given one."""
        if not isinstance(size, TracedNumber):
            return size is None or (not isinstance(size, Traced) and size == -1)
        is_natural = bool(size.feed(self._leaves) == -1)
        self.guards.append(_native.Conversion(size.feed, lambda n: bool(n == -1) == is_natural))
        return is_natural

    def size(self, size: Any, what: str) -> int:
        if isinstance(size, TracedSize):
            return self.value_of(size)
        if isinstance(size, TracedNumber):
            if size.feed not in self._sizes:
                feed = _native.Conversion(size.feed, lambda n: to_index(n, what)), INT64
                self._sizes[size.feed] = self.add_argument("index", [feed])
            return self._sizes[size.feed]
        return self.add_op("arith.constant", [], value=f"{to_index(size, what)} : index")

    def capacity(self, capacity: Any) -> list[int]:
        return [] if capacity is None else [self.size(capacity, "capacity")]

    def number(self, number: Any, dtype: DType) -> int:
        """An operand of arithmetic, as a scalar of `dtype`."""
        if not isinstance(number, TracedNumber):
            return self.fill(to_operand(number, dtype), dtype)
        feed = _native.Conversion(number.feed, lambda given: to_operand(given, dtype))
        return self.add_argument(element_of(dtype).mlir, [(feed, dtype)])

    def fill(self, fill: Any, dtype: DType, shape: tuple[int, ...] = ()) -> int:
        """A scalar or tensor of `dtype`. `shape` is that of the array for a `TracedNumber`."""
        if isinstance(fill, TracedArray) and element_of(fill.dtype) != element_of(dtype):
            wanted, given = element_of(dtype).name, element_of(fill.dtype).name
            raise TypeError(f"a traced fill must have dtype {wanted}, but it has {given}")
        if isinstance(fill, TracedArray) and fill.ndim == 0:
            return self.add_op("tensor.extract", [self.value_of(fill)])
        if isinstance(fill, TracedValue):
            return self.value_of(fill)
        feed: Feed
        if isinstance(fill, TracedNumber):
            feed = _native.Conversion(fill.feed, lambda number: to_elements(number, dtype))
        else:
            constant = to_elements(fill_to_numpy(fill), dtype)
            # Equal constants are one value, which lets ops with the same fill merge.
            if not constant.ndim and (literal := to_literal(constant)):
                return self.add_op("arith.constant", [], value=literal)
            shape, feed = constant.shape, lambda _: constant
        kind = tensor_type(shape, dtype) if shape else element_of(dtype).mlir
        return self.add_argument(kind, [(feed, dtype)])


def _feed_of(value: Traced) -> Any:
    return value.feed if isinstance(value, TracedNumber) else getattr(value, "_feed", None)


def _resolve(value: Any, leaves: list[Any]) -> Any:
    """`value` with the arguments of a call in place of their stand-ins."""
    if isinstance(value, list | tuple):
        return tuple(_resolve(item, leaves) for item in value)
    return feed(leaves) if isinstance(value, Traced) and (feed := _feed_of(value)) else value


def _is_computed(value: Any) -> bool:
    if type(value) is tuple:
        return any(map(_is_computed, value))
    return isinstance(value, Traced) and _feed_of(value) is None


def fill_to_numpy(fill: Any) -> Any:
    is_foreign = hasattr(fill, "__dlpack__") and not isinstance(fill, np.ndarray)
    return to_numpy(fill)[0] if is_foreign else require_shallow(fill)
