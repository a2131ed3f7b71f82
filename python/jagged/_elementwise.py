"""Arithmetic, comparisons, selects and casts, with NumPy's types and results."""

from typing import Any, TypeAlias, overload

import numpy as np

from ._arrays import Library
from ._elements import DType, element_of, is_stand_in, to_dtype
from ._ir_text import in_python_terms
from ._layouts import as_array
from ._program import compiled
from ._scalar_code import BOOL, COMPARISONS, Region, Scalar, Type
from ._taping import taped
from ._tensor import JaggedTensor, TracedJagged, trace_result, trace_tensor
from ._tracing import Trace, TracedNumber, TracedSize, TracedTensor
from ._types import Dense, Held, Number

# The dtype of an array, or the class of a Python number, which adapts to the arrays beside it.
Given = DType | type

_Operand: TypeAlias = JaggedTensor | Dense | Number

_HALF = np.dtype(np.float16)


def _as_halves(types: list[Any]) -> tuple[list[Any], DType]:
    """NumPy cannot promote another library's narrow floats, which behave as its own do.

    Gives the types with float16 in their place, and the dtype that it stands for.
    """
    narrow = {kind for kind in types if isinstance(kind, np.dtype) and is_stand_in(kind)}
    if narrow and (len(narrow) > 1 or any(kind is _HALF for kind in types)):
        raise TypeError("narrow floats of different dtypes must be cast to one")
    own = narrow.pop() if narrow else _HALF
    return [_HALF if kind is own else kind for kind in types], own


def promote(*dtypes: DType) -> DType:
    halves, narrow = _as_halves(list(dtypes))
    return narrow if (common := np.result_type(*halves)) == _HALF else common


class _Operands:
    """Tensors and numbers, lined up for a `map`."""

    def __init__(self, trace: Trace, given: list[Any]) -> None:
        self._trace = trace
        self._operands = [self._to_traced(operand) for operand in given]
        self._tensors = [x for x in self._operands if isinstance(x, TracedTensor)]
        self.types = [self._type_of(operand) for operand in self._operands]
        self.types, self._narrow = _as_halves(self.types)

    def _to_traced(self, operand: Any) -> Any:
        if isinstance(operand, TracedSize):
            return self._trace.size_as_array(operand)
        is_number = isinstance(operand, int | float | complex | np.generic | TracedNumber)
        return operand if is_number else trace_tensor(self._trace, operand)

    def _type_of(self, operand: Any) -> Given:
        if isinstance(operand, TracedTensor):
            return operand.dtype
        kind: type = self._trace.ask(type, operand)
        return np.dtype(kind) if issubclass(kind, np.generic | bool) else kind

    def widen_numbers(self) -> None:
        """A comparison takes any integer, even one that the array's dtype cannot hold."""
        held = self._tensors[0].dtype
        if held.kind not in "iu" or not any(kind is int for kind in self.types):
            return
        limits, place = np.iinfo(held), [kind is int for kind in self.types].index(True)

        def choose(number: int) -> Given:
            if limits.min <= number <= limits.max:
                return int
            return np.dtype("i8" if abs(number) < 2**63 else "u8" if 0 < number < 2**64 else "f8")

        # NumPy takes its dtype of int64 for equal to the class int.
        self.types[place] = self._trace.ask(
            lambda n: (choose(n) is int, choose(n)), self._operands[place]
        )[1]

    def restore(self, dtype: DType) -> DType:
        return self._narrow if dtype == _HALF else dtype

    def start(self, dtypes: list[DType]) -> tuple[Region, list[Scalar]]:
        """A region, and its arguments as `dtypes`. A number is given in that dtype at once."""
        self._values, held = [], []
        has_rows = any(isinstance(x, TracedJagged) for x in self._tensors)
        rank = max(x.ndim for x in self._tensors)
        for operand, dtype in zip(self._operands, dtypes, strict=True):
            if not isinstance(operand, TracedTensor):
                self._values.append(self._trace.number(operand, dtype))
            elif has_rows or operand.ndim in (0, rank):
                self._values.append(operand._value)
            else:
                self._values.append(operand[(None,) * (rank - operand.ndim)]._value)
            held.append(operand.dtype if isinstance(operand, TracedTensor) else dtype)
        region = Region([Type.of(dtype) for dtype in held])
        pairs = zip(region.arguments, dtypes, strict=True)
        return region, [region.cast(argument, Type.of(dtype)) for argument, dtype in pairs]

    def finish(self, region: Region, result: Scalar, dtype: DType) -> Any:
        self._trace.locate()
        with in_python_terms():
            value = self._trace.builder.add_map(
                self._values, region.finish(result), element_of(dtype).mlir
            )
        lead = min(self._tensors, key=lambda x: not isinstance(x, TracedJagged))
        library: Library = lead._library
        traced = trace_result(self._trace, value, dtype, library, False)
        sources = [x._shape_sources for x in self._tensors if x.ndim]
        traced._shape_sources = frozenset().union(*sources)
        return traced


def _share_rows(operands: list[Any]) -> tuple[tuple[int, ...], list[Any]]:
    """Which tensors have the very offsets of the first, and the operands with only their values.

    The code for those needs no rows at all.
    """
    first = next((x for x in operands if isinstance(x, JaggedTensor)), None)
    if first is None:
        return (), operands
    lead = next(number for number, x in enumerate(operands) if x is first)
    shared = tuple(
        number
        for number, x in enumerate(operands)
        if number != lead and isinstance(x, JaggedTensor) and first._has_rows_of(x)
    )
    return shared, [x._storage[0] if n in shared else x for n, x in enumerate(operands)]


def _restore_rows(trace: Trace, shared: tuple[int, ...], operands: list[Any]) -> _Operands:
    if shared:
        lead = trace_tensor(trace, next(x for x in operands if hasattr(type(x), "with_values")))
        assert isinstance(lead, TracedJagged)
        operands = [lead.with_values(x) if n in shared else x for n, x in enumerate(operands)]
    return _Operands(trace, operands)


@compiled
def _apply(trace: Trace, ufunc: np.ufunc, shared: tuple[int, ...], given: list[Any]) -> Any:
    operands = _restore_rows(trace, shared, given)
    if ufunc.__name__ in COMPARISONS:
        operands.widen_numbers()
    *dtypes, result = map(operands.restore, ufunc.resolve_dtypes((*operands.types, None)))
    region, arguments = operands.start(dtypes)
    return operands.finish(region, region.apply(ufunc.__name__, arguments, Type.of(result)), result)


@taped
def apply(ufunc: np.ufunc, *operands: Any) -> Any:
    if ufunc is np.power and type(operands[1]) is int and operands[1] == 2:
        ufunc, operands = np.square, operands[:1]
    shared, given = _share_rows([as_array(operand, float) for operand in operands])
    return _apply((ufunc, shared), given)


@compiled
def _where(trace: Trace, shared: tuple[int, ...], given: list[Any]) -> Any:
    operands = _restore_rows(trace, shared, given)
    samples = [kind if isinstance(kind, np.dtype) else kind() for kind in operands.types[1:]]
    dtype = operands.restore(np.result_type(*samples))
    region, (condition, x, y) = operands.start([np.dtype(bool), dtype, dtype])
    return operands.finish(region, region.select(region.cast(condition, BOOL), x, y), dtype)


@overload
def where(condition: JaggedTensor[Held], x: _Operand, y: _Operand) -> JaggedTensor[Held]: ...
@overload
def where(condition: Dense | Number, x: _Operand, y: _Operand) -> Any: ...
@taped
def where(condition: Any, x: Any, y: Any) -> Any:
    """`x` where `condition` holds, and `y` elsewhere. They broadcast as the operators' do."""
    shared, given = _share_rows([as_array(operand, float) for operand in (condition, x, y)])
    if not any(
        hasattr(operand, "ndim") and not isinstance(operand, np.generic) for operand in given
    ):
        raise TypeError("where needs a tensor among its arguments")
    return _where((shared,), given)


@compiled
def _astype(trace: Trace, dtype: DType, x: Any) -> Any:
    operands = _Operands(trace, [x])
    region, (result,) = operands.start([dtype])
    return operands.finish(region, result, dtype)


@taped
def astype(x: Any, dtype: Any) -> Any:
    return _astype((to_dtype(dtype),), x)
