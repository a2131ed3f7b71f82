"""Records ops on stand-ins for arrays and numbers, as a function in the jagged dialect."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from numbers import Real
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np

from .. import _native
from .._dialects import arith_ops, ir, jagged_ops, tensor_ops
from .arrays import Library, Portable, is_shared, package_of, to_numpy
from .conventions import Conventions
from .conversions import to_elements, to_operand
from .dynamo import Result
from .elements import INT64, Array, DType, dense_type, element_of, to_index, to_literal
from .feeds import Feed, Formula, array_of_table, identity, list_as_array, size_of, speed_up
from .fingerprints import Fingerprints
from .nesting import require_shallow
from .replay import BuilderMemory
from .size_arithmetic import emit_size
from .traced import Traced, TracedArray, TracedTensor, TracedValue
from .traced_numbers import TracedNumber, TracedSize, to_feeds

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
# The files whose lines mean nothing to a user.
_LIBRARIES = re.compile(f"^{re.escape(_PACKAGE)}|-packages/torch/")
# On dense arrays, an eager call leaves these to NumPy, whose results of no axes are scalars.
_NUMPY_OPS = ("_apply", "_astype", "_getitem", "_matmul", "_summarize")

# The sizes of an array that may become part of the code: "inner" leaves out the first, and "units"
# has those that are 1.
# A number is that of one axis.
StaticSizes: TypeAlias = Literal["all", "inner", "units"] | int

active_trace: ContextVar["Trace | None"] = ContextVar("active_trace", default=None)


def at_once(function: Callable[..., Result], *arguments: object) -> Result:
    """Calls `function` even while a function is traced."""
    context = copy_context()
    context.run(active_trace.set, None)
    return context.run(function, *arguments)


class Trace:
    """`leaves` are the arrays and numbers of the call that is being traced."""

    # Whether the code may rely on those leaves, and on guards that hold later calls to them.
    sees_arguments = True

    def __init__(self, leaves: list[Any], memory: BuilderMemory | None = None) -> None:
        self._leaves = leaves
        # What the code takes for granted of the numbers in a call.
        self.guards: list[Callable[[list[Any]], bool]] = []
        self.builder: _native.Builder = memory.start() if memory else _native.Builder()
        self.feeds: list[Feed] = []
        self.dlpack_codes: list[int] = []
        # A number is one argument however often it is used, so that ops see their sizes are equal.
        self._sizes: dict[Feed, ir.Value] = {}
        self._types: dict[ir.Value, ir.Type] = {}
        # Functions that raise for bad values, each with what the program must return for it.
        self.later_checks: list[tuple[Callable[..., object], tuple[object, ...]]] = []
        self.conventions = Conventions()
        # Whether the function may have used an array that is no argument, and so holds only once.
        self.has_captures = False
        # The captured arrays whose change ends the use of this trace anyway.
        self.watched_arrays: Sequence[Array] = ()
        # Whether its own floats are passed in each call too, so that a new one compiles nothing.
        self.feeds_floats = False
        # Whether ops have places in a file of IR, which the messages of faults then name.
        self.has_imports = False
        # They raise for what shows only when the function has returned.
        self.final_checks: list[Callable[[], None]] = []
        self._replayed = memory
        self.fingerprints = Fingerprints(is_first=not (memory and memory.has_finished))

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Within the block, ops join this trace."""
        with self.fingerprints.watch():
            token = active_trace.set(self)
            try:
                yield
            finally:
                active_trace.reset(token)
            while self.final_checks:
                self.final_checks.pop()()
        if self._replayed:
            self._replayed.has_finished = True

    def join(self, op: Callable[..., Result], *arguments: object) -> Result:
        """`op(self, *arguments)`, for what would be one call if it were eager."""
        result = op(self, *arguments)
        if isinstance(result, TracedArray) and not result.ndim and self.follows_numpy(result):
            result._is_scalar = op.__name__ in _NUMPY_OPS and not any(
                hasattr(type(x), "nested_offsets")
                or (isinstance(x, TracedArray) and x._memory is result._memory)
                for x in arguments
            )
        return result

    def note_detached(self, value: ir.Value) -> None:
        """No gradient passes through it."""

    def follows_numpy(self, tensor: TracedTensor) -> bool:
        """Whether it would not be PyTorch's in an eager call."""
        return self.conventions.library == "NumPy" and package_of(tensor._library) != "torch"

    def finish(self) -> None:
        """Lets go of the MLIR context and the captured arrays, which traced values would keep."""
        vars(self).clear()
        self.__class__ = _FinishedTrace

    def add_argument(
        self,
        kind: ir.Type,
        storage: Sequence[tuple[Feed, DType]],
        is_strided: bool = False,
        is_donated: bool = False,
    ) -> ir.Value:
        value = self.builder.insert_argument(kind, is_strided, is_donated)
        for feed, dtype in storage:
            self.feeds.append(feed)
            self.dlpack_codes.append(element_of(dtype).dlpack_code)
        return value

    def add_op(self, op: ir.Op, _: int, /) -> Sequence[ir.Value]:
        """For the builders in `_dialects`."""
        self.locate()
        return self.builder.insert_op(op)

    def type_of(self, value: ir.Value) -> ir.Type:
        if value not in self._types:
            self._types[value] = ir.read_type(self.builder.describe_type(value))
        return self._types[value]

    def locate(self) -> None:
        """Gives the next ops the line of the user's code that asks for them."""
        frame = sys._getframe()
        while frame.f_back is not None and _LIBRARIES.search(frame.f_code.co_filename):
            frame = frame.f_back
        file = frame.f_code.co_filename.encode(errors="replace").decode()
        self.builder.set_location(file, frame.f_lineno)

    def value_of(self, traced: TracedValue) -> ir.Value:
        if traced._trace is not self:
            raise TypeError("this traced value belongs to another call of a jitted function")
        return traced._value

    def add_array(self, feed: Feed, sample: Array, library: Library) -> TracedArray:
        kind = dense_type([ir.DYNAMIC] * sample.ndim, sample.dtype)
        value = self.add_argument(kind, [(feed, sample.dtype)], not sample.flags.c_contiguous)
        array = TracedArray(self, value, sample.dtype, sample.ndim, library, True)
        array._feed = array._source = feed
        array._is_plain = type(sample) is Portable
        return array

    def stand_in_for(self, captured: object) -> Any:
        """A traced value for a tensor that is no argument, or None to pass it by reference."""

    def sample(self, feed: Feed) -> Any:
        """What it gives in this call."""
        return feed(self._leaves)

    def specialize(self, array: TracedTensor, which: Collection[StaticSizes]) -> ir.Value:
        """An argument with those sizes in its type."""
        if (feed := array._feed) is None or not isinstance(array, TracedArray) or not which:
            return array._value
        first = 0 if "all" in which else 1 if "inner" in which else array.ndim
        unit = 1 if "units" in which else None

        def describe(given: Array) -> list[int]:
            return [
                n if axis >= first or n == unit or axis in which else ir.DYNAMIC
                for axis, n in enumerate(given.shape)
            ]

        sizes = self.ask(describe, TracedNumber(feed))
        return tensor_ops.cast(self, array, result_type=dense_type(sizes, array.dtype))

    def ask(self, question: Callable[[Any], Result], number: object) -> Result:
        """`question(number)`, for code that depends on the answer."""
        if not isinstance(number, TracedNumber):
            return question(number)
        answer = question(self.sample(number.feed))
        self.guards.append(speed_up(Formula(lambda given: question(given) == answer, number.feed)))
        return answer

    def class_of(self, number: object) -> type:
        """That of a number, or of the one that it stands for."""
        return self.ask(type, number)

    def is_within(self, number: object, low: float, high: float) -> bool:
        """Whether `low <= number <= high`. A number that is not known in time is taken to lie
        outside, so the code for that answer must be right for any number, or else raise."""
        return self.ask(lambda n: isinstance(n, Real) and not n < low and bool(n <= high), number)

    def check(self, function: Callable[..., object], *given: object) -> None:
        """Has the host call `function(*given)` in each call, on the values behind traced ones.

        That is before the program runs, unless the program computes some of them.
        """
        if _is_computed(arguments := to_feeds(given)):
            self.later_checks.append((function, given))
        else:
            self.check_first(Formula(function, *arguments))

    def check_first(self, check: Formula) -> None:
        def holds(leaves: list[Any]) -> bool:
            check(leaves)
            return True

        holds(self._leaves)
        self.guards.append(holds)

    def count(self, array: object, axis: int = 0) -> int | TracedNumber | TracedSize:
        """The size of an axis of an array, or of a jagged tensor's values.

        For an argument, the host knows it before the program runs.
        """
        if not isinstance(array, TracedTensor):
            return int(to_numpy(array)[0].shape[axis])
        array = array if axis else array._counted
        if (feed := array._feed) is not None:
            measure = Formula(size_of, feed, axis) if axis else Formula(len, feed)
            return TracedNumber(measure, is_index=True)
        dense = array._value if isinstance(array, TracedArray) else jagged_ops.values(self, array)
        return self._measure(dense, axis)

    def _measure(self, dense: ir.Value, axis: int) -> TracedSize:
        return TracedSize(self, tensor_ops.dim(self, dense, emit_size(self, axis)))

    def is_untyped(self, tensor: TracedTensor) -> bool:
        """Whether it has no elements, and a float dtype, as every library gives an empty list."""
        if tensor.dtype.kind != "f" or tensor._source is None:
            return False
        return bool(self.ask(lambda array: array.size == 0, TracedNumber(tensor._source)))

    def size_as_array(self, size: TracedSize) -> TracedArray:
        scalar = ir.Type(element_of(INT64).mlir)
        number = arith_ops.index_cast(self, self.value_of(size), result_type=scalar)
        array = tensor_ops.from_elements(self, [number], result_type=dense_type((), INT64))
        return TracedArray(self, array, INT64, 0, None, False)

    def size_as_operand(self, operand: object) -> object:
        """For arithmetic, a computed size is an array that adapts as a Python integer does."""
        if not isinstance(operand, TracedSize):
            return operand
        array = self.size_as_array(operand)
        array._number_class, array._size = int, operand
        return array

    def shape_of(self, tensor: TracedTensor) -> tuple[TracedSize | None, ...]:
        if isinstance(tensor, TracedArray):
            return tuple(self._measure(tensor._value, axis) for axis in range(tensor.ndim))
        rows, depth = TracedSize(self, jagged_ops.row_count(self, tensor)), len(tensor._type.facts)
        values = jagged_ops.values(self, tensor)
        inner = [self._measure(values, axis) for axis in range(1, tensor.ndim - depth)]
        return rows, *[None] * depth, *inner

    def array(self, array: object) -> TracedArray:
        """A traced array. Any other is passed to every call, by reference."""
        if isinstance(array, TracedArray):
            self.value_of(array)
            return array
        if isinstance(array, TracedTensor) or hasattr(array, "nested_offsets"):
            raise TypeError("expected an array, but got a jagged tensor")
        if isinstance(array, Traced):
            raise TypeError("expected an array, but got a number")
        if (own := self.stand_in_for(array)) is not None:
            return own  # type: ignore[no-any-return]
        captured, library = to_numpy(array)
        if type(captured) is not Portable:
            self.has_captures |= not isinstance(captured, np.ndarray) or not any(
                np.may_share_memory(captured, own) for own in self.watched_arrays
            )
            self.fingerprints.take(array if is_shared(array) else captured)
        return self.add_array(Formula(identity, captured), captured, library)

    def array_of(self, entries: Sequence[object], dtype: DType | None = None) -> TracedArray:
        """A list with traced numbers in it, as an array."""
        numbers = TracedNumber(Formula(list_as_array, to_feeds(entries), dtype))
        self.ask(lambda array: array.dtype, numbers)
        return self.add_array(numbers.feed, self.sample(numbers.feed), None)

    def add_table(self, table: Feed, device: Library) -> ir.Value:
        """The array that lookups read, which each call asks the table for anew."""
        feed = Formula(array_of_table, table, device), INT64
        return self.add_argument(dense_type([ir.DYNAMIC], INT64), [feed])

    def is_natural(self, size: object) -> bool:
        """Whether `size` asks for the natural size, which takes other code than a given one."""
        return size is None or self.is_within(self._read_on_host(size, "a size"), -1, -1)

    def _read_on_host(self, size: object, what: str) -> object:
        """An argument of no axes as a number, as `operator.index` would take it."""
        if isinstance(size, TracedArray) and self.sees_arguments and size._feed and not size.ndim:
            return TracedNumber(Formula(to_index, size._feed, what), is_index=True)
        return size

    def size(self, size: object, what: str) -> ir.Value:
        if isinstance(size, TracedSize):
            return self.value_of(size)
        if isinstance(size := self._read_on_host(size, what), TracedNumber):
            if size.feed not in self._sizes:
                feed = size.feed if size.is_index else Formula(to_index, size.feed, what), INT64
                self._sizes[size.feed] = self.add_argument(ir.INDEX, [feed])
            return self._sizes[size.feed]
        return emit_size(self, to_index(size, what))

    def capacity(self, capacity: object) -> ir.Value | None:
        return None if capacity is None else self.size(capacity, "capacity")

    def number(self, number: object, dtype: DType) -> ir.Value:
        """An operand of arithmetic, as a scalar of `dtype`."""
        if not isinstance(number, TracedNumber):
            return self.fill(to_operand(number, dtype), dtype)
        feed = Formula(to_operand, number.feed, dtype)
        return self.add_argument(ir.Type(element_of(dtype).mlir), [(feed, dtype)])

    def fill(self, fill: object, dtype: DType, shape: tuple[int, ...] = ()) -> ir.Value:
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
            return tensor_ops.extract(self, self.value_of(fill))
        if isinstance(fill, TracedValue):
            return self.value_of(fill)
        if isinstance(fill, TracedNumber):
            feed = Formula(to_elements, fill.feed, dtype)
        else:
            constant = to_elements(fill_to_numpy(fill), dtype)
            # Equal constants are one value, which lets ops with the same fill merge.
            is_fed = constant.ndim or (self.feeds_floats and dtype.kind not in "biu")
            if not is_fed and (literal := to_literal(constant)):
                return arith_ops.constant(self, value=literal)
            shape, feed = constant.shape, Formula(identity, constant.copy())
        kind = ir.Type(element_of(dtype).mlir, shape or None)
        return self.add_argument(kind, [(feed, dtype)])


class _FinishedTrace(Trace):
    def __getattr__(self, _: str) -> NoReturn:
        raise TypeError("a traced value cannot be used after its jitted function has returned")


def _is_computed(value: object) -> bool:
    if type(value) is tuple:
        return any(map(_is_computed, value))
    return isinstance(value, Traced)


def fill_to_numpy(fill: object) -> object:
    is_foreign = is_shared(fill) and type(fill) not in (np.ndarray, Portable)
    return to_numpy(fill)[0] if is_foreign else require_shallow(fill)
