"""The jagged tensor, as arrays and as a traced value."""

import functools
import itertools
import re
from collections.abc import Hashable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeAlias, overload

import numpy as np

from .._native import DeviceArray
from .arrays import Library, Portable, from_numpy, to_host, to_numpy
from .dynamo import breaks_graph
from .elements import Array, DType, element_of
from .ir_text import axes_of
from .operators import Operators, late
from .printing import show_jagged
from .taping import taped
from .tracing import (
    SLICE,
    WEIGHTED,
    Feed,
    Trace,
    Traced,
    TracedArray,
    TracedTensor,
    at_once,
    observed,
)
from .types import Dense, Foreign, Held, HostLike, SupportsDLPack

# An index that leaves the rows jagged.
RowsIndex: TypeAlias = (
    "slice | list[Any] | SupportsDLPack | JaggedTensor | tuple[slice, ...] | tuple[Dense, slice]"
)
OtherIndex: TypeAlias = int | np.integer[Any] | range | EllipsisType | tuple[object, ...] | None


class _Methods(Operators, Generic[Held]):
    """What both kinds of jagged tensor offer."""

    __slots__ = ()

    @property
    def nested_offsets(self) -> tuple[Held, ...]:
        raise NotImplementedError

    @property
    def offsets(self) -> Held:
        """The offsets of the first jagged axis."""
        return self.nested_offsets[0]

    @property
    def lengths(self) -> Held:
        """The row lengths of the first jagged axis, in the type of the offsets."""
        return late("_ops.layouts").lengths(self)  # type: ignore[no-any-return]

    @property
    def max_length(self) -> int:
        """The length of the longest row of the first jagged axis, or 0 if there are no rows."""
        return late("_ops.layouts").max_length(self)  # type: ignore[no-any-return]

    @overload
    def with_values(self, values: HostLike) -> "JaggedTensor[Array]": ...
    @overload
    def with_values(self, values: Foreign) -> "JaggedTensor[Foreign]": ...
    def with_values(self, values: Any) -> Any:
        """The same rows over other values, which may differ in dtype and inner shape."""
        return late("_ops.layouts").with_values(self, values)

    def compact(self) -> Self:
        """The same rows with offsets from 0, over a slice that holds only the values in use."""
        return late("_ops.layouts").compact(self)  # type: ignore[no-any-return]

    def assume(
        self,
        *,
        length: int | None = None,
        uniform: bool = False,
        min_length: int | None = None,
        max_length: int | None = None,
        axis: int = 1,
    ) -> Self:
        """Checks facts about the row lengths of a jagged axis, and gives a tensor that knows them.

        Facts are part of the type, so each new one compiles new code; `uniform=True` serves every
        length.
        """
        assume = late("_ops.layouts").assume
        return assume(self, axis, length, bool(uniform), min_length, max_length)  # type: ignore[no-any-return]


class JaggedTensor(_Methods[Held]):
    """Rows of differing lengths. `jagged.from_offsets` and its siblings make one.

    `JaggedTensor[torch.Tensor]` tells a type checker the class of its arrays.
    """

    __slots__ = ("_known_key", "_levels", "_library", "_marks", "_storage")

    def __init__(
        self, storage: Sequence[Array], levels: str, library: Library, marks: int = 0
    ) -> None:
        # The values, then the offsets of each jagged axis.
        self._storage = storage
        # The brackets of the type, such as "[?]x[0 to 9]".
        self._levels = levels
        self._library = library
        self._marks = marks
        self._known_key: Hashable = None

    @property
    def _key(self) -> Hashable:
        """All that decides the code that takes this tensor."""
        if self._known_key is None:
            values, offsets, *_ = self._storage
            is_strided = False
            for array in self._storage:
                is_strided |= not array.flags.c_contiguous
            kind = values.dtype, values.shape[1:], offsets.itemsize
            self._known_key = self._levels, *kind, is_strided, self._library, self._marks
        return self._known_key

    def _trim(self) -> Sequence[Array]:
        """The storage as it is shown. Of a slice on a GPU, only a host read finds the values.

        That is not kept, since the replay of a CUDA graph may move them.
        """
        trimmed = at_once(late("_ops.layouts")._trim, (), self) if self._marks & SLICE else self
        return trimmed._storage

    @property
    @breaks_graph
    def values(self) -> Held:
        """The items of all rows, with any that lie outside the window of the offsets."""
        return from_numpy(self._trim()[0], self._library)  # type: ignore[no-any-return]

    @property
    @breaks_graph
    def nested_offsets(self) -> tuple[Held, ...]:
        """The offsets of each jagged axis, outermost first."""
        return tuple(from_numpy(offsets, self._library) for offsets in self._trim()[1:])

    @property
    def dtype(self) -> Any:
        return from_numpy(self._storage[0], self._library).dtype

    @property
    def ndim(self) -> int:
        return len(self._storage) - 1 + self._storage[0].ndim

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: RowsIndex) -> "JaggedTensor[Held]": ...
        @overload
        def __getitem__(self, index: OtherIndex) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...

    def __len__(self) -> int:
        return len(self._storage[1]) - 1

    def __bool__(self) -> bool:
        raise ValueError("a jagged tensor is neither true nor false; test its len() or its .values")

    def _has_rows_of(self, other: "JaggedTensor") -> bool:
        """Whether the two are known to have the very same offsets, and as many values."""

        def describe(x: JaggedTensor) -> list[Any]:
            lists = [
                getattr(offsets, "__array_interface__", id(offsets)) for offsets in x._storage[1:]
            ]
            return [len(x._storage[0]), x._levels, x._marks, *lists]

        return describe(self) == describe(other)

    # Otherwise Python would try to iterate through __getitem__, and NumPy to make an array of that.
    __iter__ = None

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise TypeError("a jagged tensor is no rectangle; use jagged.to_dense or its .values")

    @breaks_graph
    def to_list(self) -> list[Any]:
        """The rows as nested Python lists."""
        compact: JaggedTensor = late("_ops.layouts").compact_eagerly(self)
        values = compact.values
        items: list[Any] = (values if hasattr(values, "tolist") else np.asarray(values)).tolist()
        for offsets in reversed(compact._storage[1:]):
            items = [items[start:end] for start, end in itertools.pairwise(offsets.tolist())]
        return items

    def _type(self, rows: object = "?") -> str:
        values = self._storage[0]
        axes = "x".join([str(rows), self._levels, *map(str, values.shape[1:])])
        offsets = ", i32" if self._storage[1].itemsize == 4 else ""
        return f"!jagged.tensor<{axes}x{element_of(values.dtype).mlir}{offsets}>"

    def __repr__(self) -> str:
        return show_jagged(self)

    def __arrow_c_schema__(self) -> object:
        return late("_interop.arrow_writer").export_schema(self)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Always in the tensor's own type. A consumer that wants another casts it."""
        return self.__arrow_c_schema__(), late("_interop.arrow_writer").export_array(self)

    def __arrow_array__(self, type: object = None) -> Any:
        # pyarrow can cast only what it gets this way.
        return late("_interop.arrow_writer").to_arrow(self)

    def __copy__(self) -> "JaggedTensor":
        return JaggedTensor(self._storage, self._levels, self._library, self._marks)

    def __reduce__(self) -> tuple[Any, ...]:
        # What lies outside the window may be large.
        compact: JaggedTensor = late("_ops.layouts").compact_eagerly(self)
        # The library's own arrays know how to travel, as PyTorch's do through shared memory.
        arrays = [compact.values, *compact.nested_offsets]
        unpickle = functools.partial(_unpickle, marks=self._marks & WEIGHTED)
        return unpickle, (self._levels, *map(to_picklable, arrays))

    def _add_to(self, trace: Trace, feeds: Sequence[Feed]) -> "TracedJagged":
        dtypes = [array.dtype for array in self._storage]
        is_strided = not all(array.flags.c_contiguous for array in self._storage)
        value = trace.add_argument(self._type(), list(zip(feeds, dtypes, strict=True)), is_strided)
        x = TracedJagged(trace, value, dtypes[0], self.ndim, self._library, True)
        x._feed = x._source = feeds[0]
        x._marks = self._marks
        return x


def to_picklable(array: Any) -> Any:
    """An array on a GPU that belongs to no library goes to the host."""
    return to_host(array) if type(array) is DeviceArray else array


def _unpickle(levels: str, *arrays: Any, marks: int = 0) -> JaggedTensor:
    storage, libraries = zip(*map(to_numpy, arrays), strict=True)
    return JaggedTensor(storage, levels, libraries[0], marks)


def require_arrays(x: object) -> JaggedTensor:
    if not isinstance(x, JaggedTensor):
        kind = "a traced value" if isinstance(x, Traced) else type(x).__name__
        raise TypeError(f"expected a jagged tensor, but got {kind}")
    return x


class TracedJagged(_Methods, TracedTensor):
    def _facts(self) -> tuple[list[str], DType]:
        """The brackets of the type, and the dtype of the offsets."""
        kind = self._trace.builder.type_of(self._value)
        offsets = np.dtype(np.int32 if kind.endswith(", i32>") else np.int64)
        return re.findall(r"\[.*?\]", kind), offsets

    def _derive(self, value: int, may_share: bool) -> "TracedJagged":
        x = TracedJagged(self._trace, value, self.dtype, self.ndim, self._library, may_share)
        return x._taken_from(self)

    def _trim(self) -> Self:
        """Makes the storage of a slice what it stands for. Until then, the slice can be fused."""
        if self._marks & SLICE:
            self._value = self._trace.add_op("jagged.compact", [self._value])
            self._marks &= ~SLICE
            self._feed = self._counted_as = None
        return self

    def _list(self, op: str, may_share: bool, **attributes: str) -> TracedArray:
        """A list of integers that describes the rows."""
        value = self._trace.add_op(op, [self._value], **attributes)
        return TracedArray(self._trace, value, self._facts()[1], 1, self._library, may_share)

    @property
    @taped
    def values(self) -> TracedArray:
        value = self._trace.add_op("jagged.values", [self._trim()._value])
        ndim = self.ndim - len(self._facts()[0])
        values = TracedArray(self._trace, value, self.dtype, ndim, self._library, self._may_share)
        return values._laid_out_as(self)

    @property
    def weights(self) -> NoReturn:
        raise AttributeError("a jitted function must get a tensor's weights as another argument")

    @property
    @observed
    def nested_offsets(self) -> tuple[TracedArray, ...]:
        axes = range(1, len(self._facts()[0]) + 1)
        return tuple(self._trim()._list("jagged.offsets", True, axis=str(axis)) for axis in axes)


def trace_jagged(trace: Trace, x: Any) -> TracedJagged:
    """A traced jagged tensor. Any other is passed to every call, by reference."""
    if isinstance(x, TracedJagged):
        trace.value_of(x)
        return x
    if not isinstance(x, JaggedTensor):
        kind = (
            "an array"
            if isinstance(x, TracedArray)
            else "a number"
            if isinstance(x, Traced)
            else type(x).__name__
        )
        raise TypeError(f"expected a jagged tensor, but got {kind}; see jagged.from_offsets")
    trace.has_captures |= any(type(array) is not Portable for array in x._storage)
    return x._add_to(trace, [_constant(array) for array in x._storage])


def trace_tensor(trace: Trace, x: Any) -> TracedArray | TracedJagged:
    return trace_jagged(trace, x) if isinstance(x, _Methods) else trace.array(x)


def trace_result(trace: Trace, value: int, dtype: DType, library: Library, may_share: bool) -> Any:
    """A result that is dense or jagged, as its type says."""
    kind = trace.builder.type_of(value)
    traced = TracedArray if kind.startswith("tensor") else TracedJagged
    return traced(trace, value, dtype, len(axes_of(kind)), library, may_share)


def with_one_dtype(trace: Trace, parts: list[Any]) -> list[Any]:
    """Tensors that are to be joined. An empty batch has no say in the dtype."""
    if len({part.dtype for part in parts}) == 1:
        return parts
    typed = [part for part in parts if not trace.is_untyped(part)] or parts[:1]
    dtype = typed[0].dtype
    if any(part.dtype != dtype for part in typed):
        dtype = trace.conventions.of_concat([part._describe() for part in typed])
    return [part if part.dtype == dtype else part.astype(dtype) for part in parts]


def _constant(array: Array) -> Feed:
    return lambda _: array
