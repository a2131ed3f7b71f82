"""The jagged tensor, as arrays and as a traced value."""

import copy
import functools
import itertools
from collections.abc import Hashable, Iterator, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeAlias, TypeVar, overload

import numpy as np

from .. import _native
from .._dialects import ir, jagged_ops
from .._native import DeviceArray
from .arrays import Library, Portable, from_numpy, to_host, to_numpy
from .dynamo import breaks_graph
from .elements import Array, DType, element_of
from .feeds import Feed, Formula, identity
from .operators import MethodOps, Operators
from .printing import show_jagged
from .settings import checks
from .times import common_zone, to_aware, zone_of
from .traced import SLICE, WEIGHTED, Traced, TracedArray, TracedTensor
from .tracing import Trace, at_once
from .types import Dense, Foreign, Held, HostLike, SupportsDLPack

Tensor = TypeVar("Tensor", bound=TracedTensor)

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
        return MethodOps.lengths(self)  # type: ignore[no-any-return]

    @property
    def max_length(self) -> int:
        """The length of the longest row of the first jagged axis, or 0 if there are no rows."""
        return MethodOps.max_length(self)

    @overload
    def with_values(self, values: HostLike) -> "JaggedTensor[Array]": ...
    @overload
    def with_values(self, values: Foreign) -> "JaggedTensor[Foreign]": ...
    def with_values(self, values: Dense) -> Any:
        """The same rows over other values, which may differ in dtype and inner shape."""
        return MethodOps.with_values(self, values)

    def compact(self) -> Self:
        """The same rows with offsets from 0, over a slice that holds only the values in use."""
        return MethodOps.compact(self)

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
        return MethodOps.assume(self, axis, length, bool(uniform), min_length, max_length)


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
        # The jagged axes of the type, such as "[?]x[0 to 9]".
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
            kind = values.dtype, zone_of(values.dtype), values.shape[1:], offsets.itemsize
            self._known_key = self._levels, *kind, is_strided, self._library, self._marks
        return self._known_key

    def _trim(self) -> Sequence[Array]:
        """The storage as it is shown. Of a slice on a GPU, only a host read finds the values.

        That is not kept, since the replay of a CUDA graph may move them.
        """
        trimmed = at_once(MethodOps.trim, self) if self._marks & SLICE else self
        return trimmed._storage

    def _compact_eagerly(self) -> Self:
        """Checked, and at once even while a function is traced."""
        with checks(True):
            return at_once(self.compact)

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

        def describe(x: JaggedTensor) -> list[object]:
            lists = [
                getattr(offsets, "__array_interface__", id(offsets)) for offsets in x._storage[1:]
            ]
            return [len(x._storage[0]), x._levels, x._marks, *lists]

        return describe(self) == describe(other)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __array__(self, *_: object, **__: object) -> Array:
        raise TypeError("a jagged tensor is no rectangle; use jagged.to_dense or its .values")

    @breaks_graph
    def to_list(self) -> list[Any]:
        """The rows as nested Python lists."""
        compact = self._compact_eagerly()
        values: Any = compact.values
        if zone_of(self._storage[0].dtype):
            values = to_aware(to_host(values))
        items: list[Any] = (values if hasattr(values, "tolist") else np.asarray(values)).tolist()
        for offsets in reversed(compact._storage[1:]):
            items = [items[start:end] for start, end in itertools.pairwise(offsets.tolist())]
        return items

    @property
    def _type(self) -> ir.Type:
        values, offsets, *_ = self._storage
        shape = ir.DYNAMIC, *values.shape[1:]
        return ir.Type(element_of(values.dtype).mlir, shape, self._levels, 8 * offsets.itemsize)

    def __repr__(self) -> str:
        return show_jagged(self)

    def __arrow_c_schema__(self) -> object:
        return MethodOps.export_schema(self)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Always in the tensor's own type. A consumer that wants another casts it."""
        return self.__arrow_c_schema__(), MethodOps.export_array(self)

    def __arrow_array__(self, type: object = None) -> object:
        # pyarrow can cast only what it gets this way.
        return MethodOps.to_arrow(self)

    def __copy__(self) -> "JaggedTensor":
        return JaggedTensor(self._storage, self._levels, self._library, self._marks)

    def __getstate__(self) -> tuple[str, int, list[object]]:
        # What lies outside the window may be large.
        compact = self._compact_eagerly()
        # The library's own arrays know how to travel, as PyTorch's do through shared memory.
        arrays = [compact.values, *compact.nested_offsets]
        return self._levels, self._marks & WEIGHTED, list(map(to_picklable, arrays))

    def __setstate__(self, state: tuple[str, int, Sequence[object]]) -> None:
        levels, marks, arrays = state
        storage, libraries = zip(*map(to_numpy, arrays), strict=True)
        JaggedTensor.__init__(self, storage, levels, libraries[0], marks)

    def _add_to(self, trace: Trace, feeds: Sequence[Feed]) -> "TracedJagged":
        dtypes = [array.dtype for array in self._storage]
        is_strided = not all(array.flags.c_contiguous for array in self._storage)
        value = trace.add_argument(self._type, list(zip(feeds, dtypes, strict=True)), is_strided)
        x = TracedJagged(trace, value, dtypes[0], self.ndim, self._library, True)
        x._feed = x._source = feeds[0]
        x._marks = self._marks
        return x


@functools.lru_cache
def read_facts(levels: str) -> tuple[ir.RowLengths, ...]:
    """Of each jagged axis of a tensor that has these `_levels`."""
    builder, kind = _native.Builder(), ir.INDEX._replace(shape=(ir.DYNAMIC,), levels=levels)
    return ir.read_type(builder.describe_type(builder.insert_argument(kind, False, False))).facts


def to_picklable(array: object) -> object:
    """An array of one of the package's own classes goes to NumPy."""
    return to_host(array) if type(array) in (DeviceArray, Portable) else array


def require_arrays(x: object) -> JaggedTensor:
    if not isinstance(x, JaggedTensor):
        kind = "a traced value" if isinstance(x, Traced) else type(x).__name__
        raise TypeError(f"expected a jagged tensor, but got {kind}")
    return x


class TracedJagged(_Methods, TracedTensor):
    @property
    def _offsets_dtype(self) -> DType:
        return np.dtype(np.int32 if self._type.offset_bits == 32 else np.int64)

    def _derive(self, value: ir.Value, may_share: bool) -> "TracedJagged":
        x = TracedJagged(self._trace, value, self.dtype, self.ndim, self._library, may_share)
        return x._viewing(self)._taken_from(self)

    def _trim(self) -> Self:
        """Makes the storage of a slice what it stands for. Until then, the slice can be fused."""
        if self._marks & SLICE:
            self._value = jagged_ops.compact(self._trace, self)
            self._marks &= ~SLICE
            self._feed = self._counted_as = None
        return self

    def _list(self, value: ir.Value, may_share: bool) -> TracedArray:
        """A list of integers that describes the rows."""
        return TracedArray(self._trace, value, self._offsets_dtype, 1, self._library, may_share)

    @property
    def values(self) -> TracedArray:
        value = jagged_ops.values(self._trace, self._trim())
        ndim = self.ndim - len(self._type.facts)
        values = TracedArray(self._trace, value, self.dtype, ndim, self._library, self._may_share)
        return values._viewing(self)._laid_out_as(self)

    def without_weights(self) -> Self:
        own = copy.copy(self)._viewing(self)
        own._marks &= ~WEIGHTED
        return own

    @property
    def weights(self) -> NoReturn:
        raise AttributeError("a jitted function must get a tensor's weights as another argument")

    @property
    def nested_offsets(self) -> tuple[TracedArray, ...]:
        axes = range(1, len(self._type.facts) + 1)
        lists = [jagged_ops.offsets(self._trace, self._trim(), axis=axis) for axis in axes]
        return tuple(self._list(offsets, may_share=True) for offsets in lists)


def trace_jagged(trace: Trace, x: object) -> TracedJagged:
    """A traced jagged tensor. Any other is passed to every call, by reference."""
    if isinstance(x, TracedJagged):
        trace.value_of(x)
        return x
    if not isinstance(x, JaggedTensor):
        kind = "a number" if isinstance(x, Traced) else type(x).__name__
        kind = "an array" if isinstance(x, TracedArray) else kind
        raise TypeError(f"expected a jagged tensor, but got {kind}; see jagged.from_offsets")
    if (own := trace.stand_in_for(x)) is not None:
        return own  # type: ignore[no-any-return]
    for array in x._storage:
        if type(array) is not Portable:
            trace.has_captures = True
            trace.fingerprints.take(array)
    return x._add_to(trace, [Formula(identity, array) for array in x._storage])


def trace_tensor(trace: Trace, x: object) -> TracedArray | TracedJagged:
    return trace_jagged(trace, x) if isinstance(x, _Methods) else trace.array(x)


def trace_result(
    trace: Trace, value: ir.Value, dtype: DType, library: Library, may_share: bool
) -> TracedArray | TracedJagged:
    """A result that is dense or jagged, as its type says."""
    kind = trace.type_of(value)
    traced = TracedJagged if kind.facts else TracedArray
    return traced(trace, value, dtype, kind.rank, library, may_share)


def result_like(
    x: TracedTensor, value: ir.Value, dtype: DType | None = None, may_share: bool = False
) -> TracedArray | TracedJagged:
    """A result in the library of `x`, and by default in its dtype."""
    return trace_result(x._trace, value, x.dtype if dtype is None else dtype, x._library, may_share)


def with_one_dtype(trace: Trace, parts: list[Tensor]) -> list[Tensor]:
    """Tensors that are to be joined. An empty batch has no say in the dtype."""
    common_zone(part.dtype for part in parts)
    if len({part.dtype for part in parts}) == 1:
        return parts
    typed = [part for part in parts if not trace.is_untyped(part)] or parts[:1]
    dtype = typed[0].dtype
    if any(part.dtype != dtype for part in typed):
        dtype = trace.conventions.of_concat([part._describe() for part in typed])
    return [part._as(dtype) for part in parts]
