"""Arithmetic, comparisons, selects and casts, with NumPy's types and results."""

import datetime
import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias, overload

import numpy as np

from .._core.arrays import Library
from .._core.constants import as_array
from .._core.conventions import Conventions, Operand
from .._core.conversions import to_operand
from .._core.dynamo import breaks_graph
from .._core.elements import INT64, DType, element_of, kind_of, to_dtype
from .._core.operators import method_op
from .._core.program import compiled
from .._core.tensor import (
    JaggedTensor,
    TracedJagged,
    result_like,
    trace_jagged,
    trace_result,
    trace_tensor,
)
from .._core.times import PYTHON_TIMES, common_zone, to_time, with_zone, zone_of
from .._core.traced import WEIGHTED, TracedArray, TracedTensor
from .._core.traced_numbers import TracedNumber
from .._core.tracing import Trace
from .._core.types import Dense, Held, Number
from .._dialects import jagged_ops
from .layouts import depth_of, pack_like
from .scalar_code import COMPARISONS, build_body
from .time_code import build_time_body, is_time

_Time: TypeAlias = datetime.date | datetime.timedelta
_Operand: TypeAlias = JaggedTensor | Dense | Number | _Time

_JAGGED = (JaggedTensor, TracedJagged)
_ON_BITS = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert, np.left_shift, np.right_shift)


def _describe_time(time: object) -> tuple[DType, str | None]:
    dtype = to_time(time).dtype
    return dtype, zone_of(dtype)


class _Operands:
    """Tensors and numbers, lined up for a `map`."""

    def __init__(self, trace: Trace, given: list[object], needs_integers: bool = False) -> None:
        self._trace = trace
        self._operands = [self._to_traced(operand, needs_integers) for operand in given]
        self._tensors = [x for x in self._operands if isinstance(x, TracedTensor)]
        self.kinds = list(map(self._describe, self._operands))
        self._rank = max(x.ndim for x in self._tensors)
        # The first with the most jagged axes gives the result its rows.
        self._lead = max(self._tensors, key=depth_of)
        if trace.conventions.refuses_ambiguity and depth_of(self._lead):
            self._refuse_ambiguity()

    def _to_traced(self, operand: object, needs_integers: bool) -> object:
        if isinstance(operand, int | float | complex | np.generic | TracedNumber | _Time):
            return operand
        x = trace_tensor(self._trace, self._trace.size_as_operand(operand))
        return x._or_empty_of(INT64) if needs_integers else x

    def _describe(self, operand: object) -> Operand:
        if isinstance(operand, TracedTensor):
            return operand._describe()
        number = self._trace.class_of(operand)
        if issubclass(number, (np.datetime64, np.timedelta64, *PYTHON_TIMES)):
            return Operand(with_zone(*self._trace.ask(_describe_time, operand)), False, True)
        return Operand(
            np.dtype(number) if issubclass(number, np.generic | bool) else number, False, True
        )

    def _refuse_ambiguity(self) -> None:
        """Such an operand lines up with the rows here, and with the channels in other libraries."""
        inner = max(x.ndim for x in self._tensors if depth_of(x)) - depth_of(self._lead) - 1
        for x in self._tensors:
            if not depth_of(x) and 1 <= x.ndim <= inner:
                new = ["None"] * (inner + 1 - x.ndim)
                raise ValueError(
                    f"a dense operand v of rank {x.ndim} is ambiguous beside a jagged tensor with "
                    f"{inner} inner {'axis' if inner == 1 else 'axes'}: write v[{', '.join(new)}] "
                    f"for channels, or v[{', '.join([':'] * x.ndim + new)}] for rows"
                )

    def widen_numbers(self) -> None:
        """A comparison takes any integer, even one that the array's dtype cannot hold."""
        types = [kind.type for kind in self.kinds]
        held = next((kind for kind in types if isinstance(kind, np.dtype)), INT64)
        if held.kind not in "iu" or not any(kind is int for kind in types):
            return
        limits, place = np.iinfo(held), [kind is int for kind in types].index(True)
        is_within = functools.partial(self._trace.is_within, self._operands[place])
        if is_within(limits.min, limits.max):
            return
        wide = "u8" if is_within(2**63, 2**64 - 1) else "i8"
        for infinity, bounds in (
            (math.inf, (2**64, math.inf)),
            (-math.inf, (-math.inf, -(2**63) - 1)),
        ):
            if is_within(*bounds):
                # As a float, the number itself could equal an element.
                self._operands[place], wide = infinity, "f8"
        self.kinds[place] = self.kinds[place]._replace(type=np.dtype(wide))

    def _find_zone(self) -> str | None:
        """NumPy's arrays and scalars cannot be marked as local, so beside a zone they are UTC."""
        return common_zone(
            kind.type
            for x, kind in zip(self._operands, self.kinds, strict=True)
            if isinstance(kind.type, np.dtype) and (depth_of(x) or zone_of(kind.type))
        )

    def map(self, name: str, dtypes: list[DType], dtype: DType) -> TracedTensor:
        """The function `name` of `build_body`, which takes `dtypes` and gives `dtype`. A number is
        given in its dtype at once."""
        zone = (name == "astype" and zone_of(dtype)) or self._find_zone()
        *dtypes, dtype = (with_zone(own, zone) for own in (*dtypes, dtype))
        values, held = [], []
        for operand, taken in zip(self._operands, dtypes, strict=True):
            if not isinstance(operand, TracedTensor):
                values.append(self._trace.number(operand, taken))
            elif depth_of(self._lead) and operand.ndim > 1 and self._trace.sees_arguments:
                # An axis that is known to stretch leaves whole runs of items to one vector loop.
                values.append(self._trace.specialize(operand, ["units"]))
            elif depth_of(self._lead) or operand.ndim in (0, self._rank):
                values.append(operand._value)
            else:
                values.append(operand[(None,) * (self._rank - operand.ndim)]._value)
            held.append(operand.dtype if isinstance(operand, TracedTensor) else taken)
            size = operand._size if isinstance(operand, TracedArray) else None
            if size is not None and taken.kind in "iu" and taken != INT64:
                self._trace.check(to_operand, size, taken)
        build = build_time_body if any(map(is_time, held + dtypes)) else build_body
        body = build(name, tuple(held), tuple(dtypes), dtype)
        value = jagged_ops.map(
            self._trace, values, body=body, result_element=element_of(dtype).mlir
        )
        library: Library = min(self._tensors, key=lambda x: not depth_of(x))._library
        traced = trace_result(self._trace, value, dtype, library, False)
        shaped = [x for x in self._tensors if x.ndim]
        if depth_of(self._lead):
            traced._laid_out_as(self._lead)
            # Another jagged operand may be the weights themselves.
            if not all(x._marks & WEIGHTED for x in shaped if depth_of(x)):
                traced._marks &= ~WEIGHTED
        elif len({(id(x._counted), x.ndim) for x in shaped}) == 1:
            traced._laid_out_as(shaped[0])
        return traced


def _share_rows(operands: list[Any]) -> tuple[tuple[int, ...], list[object]]:
    """Which tensors have the very offsets of the first jagged one, and the operands, in which
    those are only their values.

    The code for those needs no rows at all.
    """
    lead = next((n for n, x in enumerate(operands) if isinstance(x, _JAGGED)), 0)
    if not isinstance(first := operands[lead], JaggedTensor):
        return (), operands
    shared = tuple(
        number
        for number, x in enumerate(operands)
        if number != lead and isinstance(x, JaggedTensor) and first._has_rows_of(x)
    )
    return shared, [x._storage[0] if n in shared else x for n, x in enumerate(operands)]


def _restore_rows(trace: Trace, shared: tuple[int, ...], operands: list[object]) -> list[object]:
    if not shared:
        return operands
    lead = trace_jagged(trace, next(x for x in operands if isinstance(x, _JAGGED)))
    inner = (lead._type.shape or ())[1:]

    def restore(given: object) -> TracedJagged:
        # Unless inner sizes are known to agree, the code must allow for a broadcast in each item.
        own = trace.array(given)
        agree = (
            inner
            and own._feed
            and trace.ask(lambda x: x.shape[1:] == inner, TracedNumber(own._feed))
        )
        return pack_like(lead, own, ["inner"] if agree else [])

    return [restore(x) if n in shared else x for n, x in enumerate(operands)]


def _as_operands(operands: Sequence[object]) -> tuple[tuple[int, ...], list[object]]:
    return _share_rows([as_array(operand, float, np.asarray) for operand in operands])


@compiled
def _apply(
    trace: Trace, ufunc: np.ufunc, shared: tuple[int, ...], given: list[object]
) -> TracedTensor:
    given = _restore_rows(trace, shared, given)
    if ufunc is np.power and trace.class_of(given[1]) is int and trace.is_within(given[1], 2, 2):
        ufunc, given = np.square, given[:1]
    operands = _Operands(trace, given, ufunc in _ON_BITS)
    # Arithmetic on computed numbers alone is Python's, whatever the library.
    are_numbers = not any(isinstance(kind.type, np.dtype) for kind in operands.kinds)
    if ufunc.__name__ in COMPARISONS:
        operands.widen_numbers()
    conventions = Conventions() if are_numbers else trace.conventions
    *dtypes, dtype = conventions.resolve(ufunc, operands.kinds)
    result = operands.map(ufunc.__name__, dtypes, dtype)
    if are_numbers and dtype.kind in "if":
        result._number_class = float if dtype.kind == "f" else int
    return result


@method_op
@breaks_graph
def apply(ufunc: np.ufunc, *operands: object) -> Any:
    shared, given = _as_operands(operands)
    return _apply((ufunc, shared), given)


@compiled
def _where(trace: Trace, shared: tuple[int, ...], given: list[object]) -> TracedTensor:
    operands = _Operands(trace, _restore_rows(trace, shared, given))
    dtype = trace.conventions.promote(operands.kinds[1:])
    return operands.map("where", [np.dtype(bool), dtype, dtype], dtype)


@overload
def where(condition: JaggedTensor[Held], x: _Operand, y: _Operand) -> JaggedTensor[Held]: ...
@overload
def where(condition: Dense | Number, x: _Operand, y: _Operand) -> Any: ...
@breaks_graph
def where(condition: _Operand, x: _Operand, y: _Operand) -> Any:
    """`x` where `condition` holds, and `y` elsewhere. They broadcast as the operators' do."""
    shared, given = _as_operands((condition, x, y))
    if not any(
        hasattr(operand, "ndim") and not isinstance(operand, np.generic) for operand in given
    ):
        raise TypeError("where needs a tensor among its arguments")
    return _where((shared,), given)


@compiled
def _astype(trace: Trace, dtype: DType, zone: str | None, x: object) -> TracedTensor:
    operands = _Operands(trace, [x])
    held = np.dtype(operands.kinds[0].type)
    if is_time(dtype) and held.kind == dtype.kind and np.datetime_data(dtype)[0] == "generic":
        dtype = held
    return operands.map("astype", [dtype], with_zone(dtype, zone))


@method_op
@breaks_graph
def astype(x: object, dtype: object) -> Any:
    wanted = to_dtype(dtype)
    return _astype((wanted, zone_of(wanted)), x)


@method_op
def detach(x: TracedTensor) -> Any:
    if kind_of(x.dtype) not in "fc":
        return x
    trace = x._trace
    # All the values, since a map of the rows would lose those outside the window.
    values = result_like(x, jagged_ops.values(trace, x)) if depth_of(x) else x
    own: Any = _Operands(trace, [values]).map("detach", [x.dtype], x.dtype)
    own = pack_like(x, own) if isinstance(x, TracedJagged) else own
    own._may_share, own._is_plain = x._may_share, x._is_plain
    trace.note_detached(own._value)
    return own._viewing(x)._laid_out_as(x)
