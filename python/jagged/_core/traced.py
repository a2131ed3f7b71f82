"""What stands in for a tensor while a function is traced, and what all stand-ins refuse."""

from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from .._dialects import ir
from .arrays import Library
from .conventions import Operand
from .elements import INT64, DType, require_integers
from .feeds import Feed
from .operators import MethodOps, Operators

if TYPE_CHECKING:
    from .traced_numbers import TracedSize
    from .tracing import Trace


class Traced:
    """A value that is known only when the program runs."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "this value is traced, so it is not known while the function is compiled; "
            "name a Python argument in static_argnames to use its value"
        )

    __bool__ = __int__ = __index__ = __float__ = __array__ = __len__ = __iter__ = _refuse

    def _compare(self, other: object) -> Any:
        # Python then asks the tensor.
        return NotImplemented if isinstance(other, Operators) else self._refuse()

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return "a traced value (see static_argnames)"


class TracedValue(Traced):
    """A value of the function that is being built."""

    def __init__(self, trace: "Trace", value: ir.Value) -> None:
        self._trace = trace
        self._value = value


# What a jagged tensor may be marked with, beside its type.
# Its storage is a window on more values than belong to it: it means what its `compact()` does.
SLICE = 1
# Its items came with weights, which it does not hold.
WEIGHTED = 2


class Memory:
    """What a tensor and its views would share in an eager call."""

    def __init__(self, is_writable: bool) -> None:
        self.is_writable = is_writable
        self.writes = 0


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
        self,
        trace: "Trace",
        value: ir.Value,
        dtype: DType,
        ndim: int,
        library: Library,
        may_share: bool,
    ) -> None:
        self._memory = Memory(not may_share)
        super().__init__(trace, value)
        self.dtype = dtype
        self.ndim = ndim
        self._library = library
        # The compiler may return an argument's memory for any result. If not this, it is copied.
        self._may_share = may_share

    @property
    def _is_stale(self) -> bool:
        return self._writes != self._memory.writes

    @property
    def _value(self) -> ir.Value:
        if self._is_stale:
            raise TypeError(
                "this tensor shares memory with an array that has since been changed in place, "
                "which a jitted function cannot follow; write a = a + b for a += b"
            )
        return self._latest

    @_value.setter
    def _value(self, value: ir.Value) -> None:
        self._latest, self._writes = value, self._memory.writes

    # A type checker would take any name to exist.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # Python also comes here after a property has raised, whose message is the better one.
            if hasattr(type(self), name):
                return object.__getattribute__(self, name)
            return MethodOps.find_method(self, name)

    def __copy__(self) -> Self:
        own = object.__new__(type(self))
        vars(own).update(vars(self), _memory=Memory(True))
        own._value = self._value
        return own

    @property
    def shape(self) -> "tuple[TracedSize | None, ...]":
        """The size of each axis, or None for a jagged one."""
        return self._trace.shape_of(self)

    def detach(self) -> Self:
        """The same values, with no gradient."""
        return MethodOps.detach(self)

    @property
    def _type(self) -> ir.Type:
        return self._trace.type_of(self._value)

    @property
    def _counted(self) -> "TracedTensor":
        """The earliest tensor with as many values. Counting that keeps no later one from fusing."""
        earlier = self._counted_as
        return self if earlier is None or earlier._is_stale else earlier

    def _describe(self) -> Operand:
        return Operand(self._number_class or self.dtype, self.ndim > 0, self._is_plain)

    def _as(self, dtype: DType) -> Self:
        return self if self.dtype == dtype else self.astype(dtype)

    def _or_empty_of(self, dtype: DType) -> Self:
        """Itself, or as `dtype` if it has no elements and so no dtype to speak of."""
        return self.astype(dtype) if self._trace.is_untyped(self) else self

    def _require_integers(self, what: str) -> Self:
        require_integers((typed := self._or_empty_of(INT64)).dtype, what)
        return typed

    def _viewing(self, x: "TracedTensor") -> Self:
        """Notes that in an eager call it would lie in the memory of `x`."""
        self._memory, self._writes = x._memory, x._writes
        return self

    def _taken_from(self, x: "TracedTensor", marks: int = 0) -> Self:
        """Notes that each item comes from one of `x`."""
        self._source, self._marks = x._source, x._marks & WEIGHTED | marks
        return self

    def _laid_out_as(self, x: "TracedTensor") -> Self:
        """Notes that it has a value for each of those of `x`, at the same place."""
        self._counted_as = x._counted
        return self._taken_from(x, x._marks)


def _in_place(ufunc: np.ufunc) -> Any:
    return lambda self, other: MethodOps.update(ufunc, self, other)


class TracedArray(TracedTensor):
    # Whether NumPy would give a scalar for it, which `+=` replaces.
    _is_scalar = False
    # The size that it stands for, if any.
    _size: "TracedSize | None" = None

    __iadd__, __isub__, __imul__ = map(_in_place, (np.add, np.subtract, np.multiply))
    __itruediv__, __ifloordiv__ = map(_in_place, (np.divide, np.floor_divide))
    __imod__, __ipow__, __imatmul__ = map(_in_place, (np.remainder, np.power, np.matmul))
    __iand__, __ior__, __ixor__ = map(_in_place, (np.bitwise_and, np.bitwise_or, np.bitwise_xor))
    __ilshift__, __irshift__ = map(_in_place, (np.left_shift, np.right_shift))

    def __pos__(self) -> Self:
        # PyTorch gives the tensor itself.
        return Operators.__pos__(self) if self._trace.follows_numpy(self) else self

    def __setitem__(self, *_: object) -> NoReturn:
        raise TypeError("a jitted function cannot assign to entries of an array; use where")
