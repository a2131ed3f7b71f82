"""Records ops on stand-ins for arrays and numbers, as a function in the jagged dialect."""

import functools
import math
import operator
import os
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from numbers import Real
from typing import Any, NamedTuple, NoReturn, ParamSpec, Self, TypeVar

import numpy as np

from .. import _native
from .arrays import Library, Portable, to_numpy
from .conventions import Conventions, Operand
from .conversions import from_numbers, to_elements, to_operand
from .elements import (
    INT64,
    INT64_MAX,
    Array,
    DType,
    element_of,
    require_integers,
    to_index,
    to_literal,
)
from .ir_text import axes_of, in_python_terms, tensor_type
from .nesting import require_shallow
from .operators import Operators
from .replay import BuilderMemory
from .size_arithmetic import emit_arithmetic, require_divisor

# Gives an argument of the program, from the arrays and numbers of a call.
Feed = Callable[[list[Any]], Any]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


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
    """Exported PyTorch programs hold these names, with the modules that the calls had in 0.1."""
    module = function.__module__.rpartition(".")[2]
    return f"_{'ops' if module in ('padding', 'rectangles') else module}.{function.__qualname__}"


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


def _size_arithmetic(function: Callable[[Any, Any], Any], name: str) -> tuple[Any, Any]:
    def compute(trace: "Trace", left: Any, right: Any) -> Any:
        if not all(isinstance(n, (*_NUMBERS, TracedSize)) for n in (left, right)):
            return NotImplemented
        if function in (operator.truediv, operator.floordiv, operator.mod):
            trace.check(require_divisor, right)
        if function is operator.truediv or any(_is_real(trace, n) for n in (left, right)):
            return function(*(trace.size_as_operand(n) for n in (left, right)))
        sizes = [trace.size(n, "a size") for n in (left, right)]
        return TracedSize(trace, emit_arithmetic(trace.add_op, function, *sizes))

    return (
        observed(lambda self, other: compute(self._trace, self, other), f"size.{name}"),
        observed(lambda self, other: compute(self._trace, other, self), f"size.{name}.reflected"),
    )


def _is_real(trace: "Trace", number: object) -> bool:
    return issubclass(trace.class_of(number), float | np.floating)


class _Number(Traced):
    """The arithmetic that follows from the rest. As the key of a dict it would be no number."""

    __hash__ = Traced._refuse

    def __pos__(self) -> Self:
        return self

    def __divmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return other // self, other % self


class TracedSize(_Number, TracedValue):
    """A size that the program computes. It behaves as the Python integer that it stands for."""

    __add__, __radd__ = _size_arithmetic(operator.add, "addi")
    __sub__, __rsub__ = _size_arithmetic(operator.sub, "subi")
    __mul__, __rmul__ = _size_arithmetic(operator.mul, "muli")
    __truediv__, __rtruediv__ = _size_arithmetic(operator.truediv, "truediv")
    __floordiv__, __rfloordiv__ = _size_arithmetic(operator.floordiv, "floordiv")
    __mod__, __rmod__ = _size_arithmetic(operator.mod, "mod")
    # A NumPy scalar on the left then leaves the work to the reflected methods.
    __array_priority__ = 1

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


# What a jagged tensor may be marked with, beside its type.
# Its storage is a window on more values than belong to it: it means what its `compact()` does.
SLICE = 1
# Its items came with weights, which it does not hold.
WEIGHTED = 2


class TracedTensor(Operators, TracedValue):
    # What gives it or its values, if it is an argument of the program.
    _feed: Feed | None = None
    # That of an argument from which its items come, so that it has none if that has none.
    _source: Feed | None = None
    _marks = 0
    # The class of the Python number that it stands for, and so is promoted as.
    _number_class: type | None = None
    # Whether it was a list, whose dtype nobody chose.
    _is_plain = False
    _counted_as: "TracedTensor | None" = None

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

    @property
    def _counted(self) -> "TracedTensor":
        """The earliest tensor with as many values. Counting that keeps no later one from fusing."""
        return self if self._counted_as is None else self._counted_as

    def _describe(self) -> Operand:
        return Operand(self._number_class or self.dtype, self.ndim > 0, self._is_plain)

    def _require_integers(self, what: str) -> Self:
        """Itself, or as integers if it has no elements and so no dtype to speak of."""
        if self._trace.is_untyped(self):
            return self.astype(INT64)
        require_integers(self.dtype, what)
        return self

    def _taken_from(self, x: "TracedTensor", marks: int = 0) -> Self:
        """Notes that each item comes from one of `x`."""
        self._source, self._marks = x._source, x._marks & WEIGHTED | marks
        return self

    def _laid_out_as(self, x: "TracedTensor") -> Self:
        """Notes that it has a value for each of those of `x`, at the same place."""
        self._counted_as = x._counted
        return self._taken_from(x, x._marks)


class TracedArray(TracedTensor):
    # The size that it stands for, if any.
    _size: TracedSize | None = None


def _arithmetic(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def compute(left: Any, right: Any) -> Any:
        if not all(isinstance(number, _NUMBERS) for number in (left, right)):
            return NotImplemented
        return TracedNumber(lambda leaves: function(*_resolve((left, right), leaves)))

    name = f"number.{function.__name__}"
    return observed(compute, name), observed(lambda a, b: compute(b, a), f"{name}.reflected")


class TracedNumber(_Number):
    """A Python number among the arguments. It gets a type where it is used."""

    def __init__(self, feed: Feed, is_index: bool = False) -> None:
        self.feed = feed
        # Whether it is certain to be an integer of 64 bits.
        self.is_index = is_index

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __array_priority__ = 1

    @observed
    def __neg__(self) -> "TracedNumber":
        return TracedNumber(lambda leaves: -self.feed(leaves))

    @observed
    def __abs__(self) -> "TracedNumber":
        return TracedNumber(lambda leaves: abs(self.feed(leaves)))


_NUMBERS = (int, float, np.integer, np.floating, TracedNumber)


class Step(NamedTuple):
    """A call of a public op while a function is traced."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any


class Trace:
    def __init__(self, leaves: list[Any], memory: BuilderMemory | None = None) -> None:
        self._leaves = leaves
        # What the code takes for granted of the numbers in a call.
        self.guards: list[Callable[[list[Any]], bool]] = []
        self.builder: _native.Builder = memory.start() if memory else _native.Builder()
        self.feeds: list[Feed] = []
        self.dlpack_codes: list[int] = []
        # A number is one argument however often it is used, so that ops see their sizes are equal.
        self._sizes: dict[Feed, int] = {}
        # The calls so far, while a gradient is wanted.
        self.tape: list[Step] | None = None
        # The identities of the tensors on the tape that have a gradient.
        self.varied: set[int] = set()
        # Functions that raise for bad values, each with what the program must return for it.
        self.later_checks: list[tuple[Callable[..., object], tuple[Any, ...]]] = []
        # Is told the name, arguments and result of each call, but not of the calls within it.
        self.observer: Callable[[str, Any, Any, Any], None] | None = None
        self.conventions = Conventions()
        # Not so in the package's own expressions, such as a gradient's, which mean what they say.
        self.refuses_ambiguity = True
        # Whether the function may have used an array that is no argument, and so holds only once.
        self.has_captures = False
        # Whether its own floats are passed in each call too, so that a new one compiles nothing.
        self.feeds_floats = False

    def finish(self) -> None:
        """Lets go of the MLIR context and the captured arrays, which traced values would keep."""
        vars(self).clear()
        self.__class__ = _FinishedTrace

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
        array._feed = array._source = feed
        array._is_plain = type(sample) is Portable
        return array

    def specialize(self, array: TracedTensor, is_static: Callable[[int, int], bool]) -> int:
        """An argument with those sizes in its type that `is_static` picks by axis and size."""
        if (feed := array._feed) is None or not isinstance(array, TracedArray):
            return array._value

        def describe(given: Array) -> list[object]:
            return [size if is_static(axis, size) else "?" for axis, size in enumerate(given.shape)]

        sizes = describe(feed(self._leaves))
        self.guards.append(lambda leaves: describe(feed(leaves)) == sizes)
        return self.builder.add_cast(array._value, tensor_type(sizes, array.dtype))

    def _ask(self, question: Callable[[Any], Any], number: Any) -> Any:
        """`question(number)`, for code that depends on the answer."""
        if not isinstance(number, TracedNumber):
            return question(number)
        answer = question(number.feed(self._leaves))
        self.guards.append(lambda leaves: question(number.feed(leaves)) == answer)
        return answer

    def class_of(self, number: object) -> type:
        """That of a number, or of the one that it stands for."""
        kind: type = self._ask(type, number)
        return kind

    def is_within(self, number: object, low: float, high: float) -> bool:
        """Whether `low <= number <= high`. A number that is not known in time is taken to lie
        outside, so the code for that answer must be right for any number, or else raise."""

        def test(given: object) -> bool:
            return isinstance(given, Real) and not given < low and bool(given <= high)

        if not isinstance(number, TracedNumber):
            return test(number)
        answer = test(number.feed(self._leaves))
        self.guards.append(_native.Conversion(number.feed, lambda given: test(given) == answer))
        return answer

    def check(self, function: Callable[..., object], *given: Any) -> None:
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
        """The size of an axis of an array, or of a jagged tensor's values.

        For an argument, the host knows it before the program runs.
        """
        if not isinstance(array, TracedTensor):
            return to_numpy(array)[0].shape[axis]
        array = array if axis else array._counted
        if (feed := array._feed) is not None:
            measure = (lambda given: given.shape[axis]) if axis else len
            return TracedNumber(_native.Conversion(feed, measure), is_index=True)
        dense = array._value
        if not isinstance(array, TracedArray):
            dense = self.add_op("jagged.values", [dense])
        return TracedSize(self, self.add_op("tensor.dim", [dense, self.size(axis, "axis")]))

    def is_untyped(self, tensor: TracedTensor) -> bool:
        """Whether it has no elements, and a float dtype, as every library gives an empty list."""
        if tensor.dtype.kind != "f" or tensor._source is None:
            return False
        return bool(self._ask(lambda array: array.size == 0, TracedNumber(tensor._source)))

    def size_as_array(self, size: TracedSize) -> TracedArray:
        number = self.builder.add_cast(self.value_of(size), "i64")
        return TracedArray(
            self, self.builder.add_cast(number, "tensor<i64>"), INT64, 0, None, False
        )

    def size_as_operand(self, operand: Any) -> Any:
        """For arithmetic, a computed size is an array that adapts as a Python integer does."""
        if not isinstance(operand, TracedSize):
            return operand
        array = self.size_as_array(operand)
        array._number_class, array._size = int, operand
        return array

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
        self.has_captures |= type(captured) is not Portable
        return self.add_array(lambda _: captured, captured, library)

    def array_of(self, entries: Sequence[Any], dtype: DType | None = None) -> TracedArray:
        """A list with traced numbers in it, as an array."""
        numbers = TracedNumber(
            lambda leaves: from_numbers(_resolve(entries, leaves), dtype).view(Portable)
        )
        self._ask(lambda array: array.dtype, numbers)
        return self.add_array(numbers.feed, numbers.feed(self._leaves), None)

    def add_table(self, find: Feed, device: Library) -> int:
        """The array of the table that `find` gives, which each call asks for anew."""
        feed = (lambda leaves: find(leaves)._lookup_array(device)), INT64
        return self.add_argument(tensor_type("?", INT64), [feed])

    def is_natural(self, size: Any) -> bool:
        """Whether `size` asks for the natural size, which takes other code than a given one."""
        return size is None or self.is_within(size, -1, -1)

    def size(self, size: Any, what: str) -> int:
        if isinstance(size, TracedSize):
            return self.value_of(size)
        if isinstance(size, TracedNumber):
            if size.feed not in self._sizes:
                checked = _native.Conversion(size.feed, lambda n: to_index(n, what))
                feed = size.feed if size.is_index else checked, INT64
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
        fill = self.size_as_operand(fill)
        if isinstance(fill, TracedArray) and fill._number_class:
            number = fill if fill._size is None else fill._size
            self.check(to_elements, number, dtype)
            fill = fill.astype(dtype)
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
            is_fed = constant.ndim or (self.feeds_floats and dtype.kind not in "biu")
            if not is_fed and (literal := to_literal(constant)):
                return self.add_op("arith.constant", [], value=literal)
            shape, feed = constant.shape, lambda _: constant
        kind = tensor_type(shape, dtype) if shape else element_of(dtype).mlir
        return self.add_argument(kind, [(feed, dtype)])


class _FinishedTrace(Trace):
    def __getattr__(self, _: str) -> NoReturn:
        raise TypeError("a traced value cannot be used after its jitted function has returned")


def require_equal(message: str, *numbers: object) -> None:
    """For `Trace.check`. The message has a `{}` for each of two numbers that differ."""
    if len(distinct := list(dict.fromkeys(numbers))) > 1:
        raise ValueError(message.format(*distinct))


def _feed_of(value: Traced) -> Any:
    if isinstance(value, TracedNumber):
        return value.feed
    return value._feed if isinstance(value, TracedArray) else None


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
    is_foreign = hasattr(fill, "__dlpack__") and type(fill) not in (np.ndarray, Portable)
    return to_numpy(fill)[0] if is_foreign else require_shallow(fill)
