"""NumPy's functions of single times and durations, which are counts of a unit, or NaT."""

import functools
from fractions import Fraction

import numpy as np

from .._core.elements import INT64, INT64_MAX, DType
from .._dialects import ir, jagged_ops
from .scalar_code import BOOL, COMPARISONS, Code, Scalar, Type

NAT = -(2**63)
_TICKS, _F64 = Type.of(INT64), Type.of(np.dtype(np.float64))
_DAYS, _MONTHS = np.dtype("M8[D]"), np.dtype("M8[M]")
# As durations, years and months have their mean lengths.
_SECONDS = {"Y": 31556952, "M": 2629746, "W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_FRACTIONS = ["ms", "us", "ns", "ps", "fs", "as"]
# The calendar is simplest for years that start in March. These count from March of the year 0.
_EPOCH_DAY, _EPOCH_MONTH = 719468, 1970 * 12 - 2


def is_time(dtype: DType) -> bool:
    return dtype.kind in "mM"


def _type_of(dtype: DType) -> Type:
    return _TICKS if is_time(dtype) else Type.of(dtype)


def _seconds(dtype: DType) -> Fraction:
    unit, count = np.datetime_data(dtype)
    if unit in _SECONDS:
        return Fraction(count * _SECONDS[unit])
    return Fraction(count, 1000 ** (_FRACTIONS.index(unit) + 1))


@functools.lru_cache(maxsize=256)
def build_time_body(
    name: str, held: tuple[DType, ...], taken: tuple[DType, ...], result: DType
) -> ir.Body:
    """`build_body`, where some of the dtypes are times."""
    code = _TimeCode(ir.Body(ir.Type(_type_of(dtype).mlir) for dtype in held))
    operands = [code.convert(Scalar(n, _type_of(t)), t, taken[n]) for n, t in enumerate(held)]
    if name == "where":
        operands = [code.select(*operands)]
    elif name != "astype":
        operands = [code.apply_to_times(name, operands, taken, result)]
    jagged_ops.yield_(code.body, [operands[0].value])
    return code.body


class _TimeCode(Code):
    def _call(self, name: str, x: Scalar, *rest: Scalar | int) -> Scalar:
        others = [y if isinstance(y, Scalar) else self._constant(y, x.type) for y in rest]
        return self.apply(name, [x, *others], x.type)

    def _scale(self, x: Scalar, times: int, plus: int = 0, over: int = 1) -> Scalar:
        """`(x * times + plus) // over`"""
        scaled = self._call("add", self._call("multiply", x, times), plus)
        return self._call("floor_divide", scaled, over)

    def _first_day(self, year: Scalar) -> Scalar:
        julian, centuries = self._scale(year, 1461, over=4), self._scale(year, 1, over=100)
        return self._call("subtract", julian, self._scale(centuries, 3, 3, 4))

    def _months_to_days(self, x: Scalar) -> Scalar:
        year, month = self._divide(self._call("add", x, _EPOCH_MONTH), self._constant(12, _TICKS))
        within = self._scale(month, 153, 2 - 5 * _EPOCH_DAY, 5)
        return self._call("add", self._first_day(year), within)

    def _days_to_months(self, x: Scalar) -> Scalar:
        day = self._call("add", x, _EPOCH_DAY)
        # With the leap days that centuries skip put back, every fourth year is a leap year.
        skipped = self._scale(self._scale(day, 4, 3, 146097), 3, 3, 4)
        year = self._scale(self._call("add", day, skipped), 4, 3, 1461)
        month = self._scale(self._call("subtract", day, self._first_day(year)), 5, 2, 153)
        return self._call("add", self._scale(year, 12, -_EPOCH_MONTH), month)

    def _rescale(self, x: Scalar, held: DType, to: DType) -> Scalar:
        in_months = [t.kind == "M" and np.datetime_data(t)[0] in ("Y", "M") for t in (held, to)]
        if in_months == [True, False]:
            x, held = self._months_to_days(self._rescale(x, held, _MONTHS)), _DAYS
        elif in_months == [False, True]:
            x, held = self._days_to_months(self._rescale(x, held, _DAYS)), _MONTHS
        times, over = (_seconds(held) / _seconds(to)).as_integer_ratio()
        if max(times, over) > INT64_MAX:
            raise TypeError(f"the units of {held} and {to} are too far apart to convert")
        return self._scale(x, times, over=over)

    def convert(self, x: Scalar, held: DType, to: DType) -> Scalar:
        if is_time(to) and x.type.kind == "f":
            x = self.cast(x, _F64)
            fits = self._compare("lt", self._call("absolute", x), 2.0**63)
            return self.select(fits, self.cast(x, _TICKS), self._constant(NAT, _TICKS))
        if held == to or not (is_time(held) and is_time(to)):
            return self.cast(x, _type_of(to))
        if held.kind != to.kind:
            raise TypeError(f"{held} cannot become {to}; add or subtract a time instead")
        if "generic" in (np.datetime_data(held)[0], np.datetime_data(to)[0]):
            return x
        return self.select(self._compare("eq", x, NAT), x, self._rescale(x, held, to))

    def apply_to_times(
        self, name: str, operands: list[Scalar], taken: tuple[DType, ...], result: DType
    ) -> Scalar:
        """The ufunc `name`, of operands in the types of one of its loops."""
        x, y = operands[0], operands[-1]
        nats = [self._compare("eq", z, NAT) for n, z in enumerate(operands) if is_time(taken[n])]
        if not nats or name == "sign" or name.startswith("logical_"):
            return self.apply(name, operands, _type_of(result))
        is_nat = self._call("logical_or", nats[0], nats[-1])
        if name in ("isnat", "isnan", "isfinite", "isinf"):
            is_finite = self._call("logical_not", is_nat)
            return {"isfinite": is_finite, "isinf": self._constant(0, BOOL)}.get(name, is_nat)
        if name in COMPARISONS:
            return self.select(is_nat, name == "not_equal", self.apply(name, operands, BOOL))
        if result.kind == "f" or _F64 in (x.type, y.type):
            floats = [self.cast(z, _F64) for z in operands]
            found = self.apply("multiply" if name == "multiply" else "divide", floats, _F64)
            return self.convert(self.select(is_nat, np.nan, found), np.dtype(float), result)
        if name in ("divide", "floor_divide", "remainder"):
            is_nat = self._call("logical_or", is_nat, self._compare("eq", y, 0))
        if name in ("divide", "floor_divide") and is_time(result):
            # By an integer, NumPy rounds towards zero, even for `//`.
            size = self._call("floor_divide", *(self._call("absolute", z) for z in operands))
            found = self._call("multiply", size, self._call("sign", x))
            found = self._call("multiply", found, self._call("sign", y))
        else:
            found = self.apply(name, operands, _TICKS)
        return self.select(is_nat, NAT if is_time(result) else 0, found)
