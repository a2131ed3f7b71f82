"""What stands in for a tensor while a function is traced, and what all stand-ins refuse."""

from typing import TYPE_CHECKING, Any, NoReturn, Self

from .._dialects import ir
from .arrays import Library
from .conventions import Operand
from .elements import INT64, DType, require_integers
from .feeds import Feed
from .operators import Operators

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
        super().__init__(trace, value)
        self.dtype = dtype
        self.ndim = ndim
        self._library = library
        # The compiler may return an argument's memory for any result. If not this, it is copied.
        self._may_share = may_share

    @property
    def shape(self) -> "tuple[TracedSize | None, ...]":
        """The size of each axis, or None for a jagged one."""
        return self._trace.shape_of(self)

    @property
    def _type(self) -> ir.Type:
        return self._trace.type_of(self._value)

    @property
    def _counted(self) -> "TracedTensor":
        """The earliest tensor with as many values. Counting that keeps no later one from fusing."""
        return self if self._counted_as is None else self._counted_as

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
    _size: "TracedSize | None" = None
