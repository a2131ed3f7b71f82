"""NumPy's functions of single elements, as the text of a region of `arith` and `math` ops."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .._core.elements import DType, element_of, kind_of

_PLAIN = {
    "add": {"b": "ori", "iu": "addi", "f": "addf"},
    "subtract": {"iu": "subi", "f": "subf"},
    "multiply": {"b": "andi", "iu": "muli", "f": "mulf"},
    "divide": {"f": "divf"},
    "negative": {"f": "negf"},
    "maximum": {"bu": "maxui", "i": "maxsi", "f": "maximumf"},
    "minimum": {"bu": "minui", "i": "minsi", "f": "minimumf"},
    "bitwise_and": {"biu": "andi"},
    "bitwise_or": {"biu": "ori"},
    "bitwise_xor": {"biu": "xori"},
}
_MATH = {name: name for name in ("sqrt", "exp", "expm1", "log", "log1p", "log2", "tanh")} | {
    "floor": "floor",
    "ceil": "ceil",
    "trunc": "trunc",
    "rint": "roundeven",
    "absolute": "absf",
    "power": "powf",
}
_COMPLEX = {"add": "add", "subtract": "sub", "multiply": "mul"}
COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}
_LOGICAL = {"logical_and": "andi", "logical_or": "ori", "logical_xor": "xori"}


class Type(NamedTuple):
    """`kind` is NumPy's letter."""

    kind: str
    bits: int
    mlir: str

    @classmethod
    def of(cls, dtype: DType) -> "Type":
        element = element_of(dtype)
        bits = 1 if dtype.kind == "b" else 8 * element.size
        return cls(kind_of(dtype), bits, element.mlir.removeprefix("u"))

    @property
    def part(self) -> "Type":
        return Type("f", self.bits // 2, f"f{self.bits // 2}")


BOOL, _F32, _I128 = Type("b", 1, "i1"), Type("f", 32, "f32"), Type("i", 128, "i128")


class Scalar(NamedTuple):
    name: str
    type: Type


class Region:
    def __init__(self, types: list[Type]) -> None:
        self.arguments = [Scalar(f"%a{number}", kind) for number, kind in enumerate(types)]
        self._lines: list[str] = []

    def finish(self, result: Scalar) -> str:
        arguments = ", ".join(f"{name}: {kind.mlir}" for name, kind in self.arguments)
        end = f"jagged.yield {result.name} : {result.type.mlir}"
        return "\n".join([f"{{ ^bb0({arguments}):", *self._lines, end, "}"])

    def _add(self, text: str, kind: Type) -> Scalar:
        self._lines.append(f"%v{len(self._lines)} = {text}")
        return Scalar(f"%v{len(self._lines) - 1}", kind)

    def _op(self, name: str, *operands: Scalar, result: Type | None = None) -> Scalar:
        kind = operands[-1].type
        names = ", ".join(operand.name for operand in operands)
        return self._add(
            f"{name if '.' in name else 'arith.' + name} {names} : {kind.mlir}", result or kind
        )

    def _convert(self, name: str, x: Scalar, to: Type) -> Scalar:
        return self._add(f"arith.{name} {x.name} : {x.type.mlir} to {to.mlir}", to)

    def _constant(self, number: float, kind: Type) -> Scalar:
        text = f"{number:.17e}" if kind.kind == "f" else str(int(number))
        return self._add(f"arith.constant {text} : {kind.mlir}", kind)

    def _compare(self, relation: str, x: Scalar, y: Scalar | float) -> Scalar:
        y = y if isinstance(y, Scalar) else self._constant(y, x.type)
        if x.type.kind == "f":
            order = "u" if relation == "ne" else "o"
            return self._op(f"cmpf {order}{relation},", x, y, result=BOOL)
        order = "" if relation in ("eq", "ne") else "s" if x.type.kind == "i" else "u"
        return self._op(f"cmpi {order}{relation},", x, y, result=BOOL)

    def select(self, condition: Scalar, x: Scalar | float, y: Scalar) -> Scalar:
        return self._op(
            "select", condition, x if isinstance(x, Scalar) else self._constant(x, y.type), y
        )

    def _parts(self, x: Scalar) -> list[Scalar]:
        return [self._op(f"complex.{part}", x, result=x.type.part) for part in ("re", "im")]

    def _join(self, parts: list[Scalar], kind: Type) -> Scalar:
        return self._add(f"complex.create {parts[0].name}, {parts[1].name} : {kind.mlir}", kind)

    def _widen(self, x: Scalar) -> Scalar:
        return self._convert("extf", x, _F32) if x.type.kind == "f" and x.type.bits < 32 else x

    def cast(self, x: Scalar, to: Type) -> Scalar:
        if x.type.mlir == to.mlir:
            return Scalar(x.name, to)
        if x.type.kind == "c" and to.kind not in "bc":
            raise TypeError("a cast of complex numbers to real ones would lose a part")
        if to.kind == "c":
            parts = self._parts(x) if x.type.kind == "c" else [x, self._constant(0, to.part)]
            return self._join([self.cast(part, to.part) for part in parts], to)
        if x.type.kind == "c":
            return self._op("ori", *(self.cast(part, BOOL) for part in self._parts(x)))
        x = self._widen(x)
        if to.kind == "b":
            return self._compare("ne", x, 0)
        if x.type.kind == "f":
            return self._cast_float(x, to)
        sign = "s" if x.type.kind == "i" else "u"
        if to.kind == "f":
            return self.cast(self._convert(f"{sign}itofp", x, to if to.bits >= 32 else _F32), to)
        return self._convert("trunci" if to.bits < x.type.bits else f"ext{sign}i", x, to)

    def _cast_float(self, x: Scalar, to: Type) -> Scalar:
        if x.type == to:
            return x
        if to.kind == "f":
            if x.type.bits > 32 and to.bits < 32 and to.mlir != "f16":
                x = self._convert("truncf", x, _F32)
            return self._convert("truncf" if to.bits < x.type.bits else "extf", x, to)
        # Out of range the conversion is undefined, so the result saturates, and a NaN gives 0.
        least, end = (
            (-(2 ** (to.bits - 1)), 2 ** (to.bits - 1)) if to.kind == "i" else (0, 2**to.bits)
        )
        exact = self._convert("fptosi" if to.kind == "i" else "fptoui", x, to)
        exact = self.select(self._compare("le", x, least), least, exact)
        exact = self.select(self._compare("ge", x, end), end - 1, exact)
        return self.select(self._compare("ne", x, x), 0, exact)

    def apply(self, name: str, operands: list[Scalar], result: Type) -> Scalar:
        """The ufunc `name`, of operands in the types of one of its loops."""
        operands = [self._widen(operand) for operand in operands]
        if name in COMPARISONS and operands[0].type != operands[1].type:
            operands = [self.cast(operand, _I128) for operand in operands]
        if name.startswith("logical_"):
            operands = [self.cast(operand, BOOL) for operand in operands]
        found = self._compute(name, operands[0].type.kind, *operands)
        if found is None:
            raise TypeError(f"jagged has no {name} of {operands[0].type.mlir} elements")
        return self.cast(found, result)

    def _compute(self, name: str, kind: str, x: Scalar, *rest: Scalar) -> Scalar | None:
        if name == "positive" or (name in ("floor", "ceil", "trunc", "rint") and kind in "biu"):
            return x
        if name == "square":
            return self._compute("multiply", kind, x, x)
        if kind == "c":
            return self._compute_complex(name, x, *rest)
        if name in COMPARISONS:
            return self._compare(COMPARISONS[name], x, *rest)
        for kinds, op in _PLAIN.get(name, {"b": _LOGICAL.get(name, "")}).items():
            if kind in kinds and op:
                return self._op(op, x, *rest)
        if kind == "f" and name in _MATH:
            return self._op(f"math.{_MATH[name]}", x, *rest)
        method: Callable[..., Scalar] | None = getattr(
            self, f"_{'float' if kind == 'f' else 'integer'}_{name}", None
        )
        return method(x, *rest) if method else None

    def _compute_complex(self, name: str, x: Scalar, *rest: Scalar) -> Scalar | None:
        if name in _COMPLEX:
            return self._op(f"complex.{_COMPLEX[name]}", x, *rest)
        if name in ("negative", "conjugate"):
            real, imaginary = self._parts(x)
            real = self._op("negf", real) if name == "negative" else real
            return self._join([real, self._op("negf", imaginary)], x.type)
        if name in ("equal", "not_equal"):
            pairs = zip(self._parts(x), self._parts(rest[0]), strict=True)
            tests = [self._compare(COMPARISONS[name], *pair) for pair in pairs]
            return self._op("andi" if name == "equal" else "ori", *tests)
        return self._op("complex.div", x, *rest) if name == "divide" else None

    def _integer_invert(self, x: Scalar) -> Scalar:
        return self._op("xori", x, self._constant(-1, x.type))

    _integer_logical_not = _integer_invert

    def _integer_negative(self, x: Scalar) -> Scalar:
        return self._op("subi", self._constant(0, x.type), x)

    def _integer_absolute(self, x: Scalar) -> Scalar:
        return self._op("maxsi", x, self._integer_negative(x)) if x.type.kind == "i" else x

    def _integer_power(self, x: Scalar, y: Scalar) -> Scalar:
        """By squaring. A negative exponent, which NumPy refuses, gives 0."""
        one = result = self._constant(1, x.type)
        left = y
        for _ in range(x.type.bits):
            is_odd = self._convert("trunci", left, BOOL)
            result = self.select(is_odd, self._op("muli", result, x), result)
            x, left = self._op("muli", x, x), self._op("shrui", left, one)
        return self.select(self._compare("lt", y, 0), 0, result)

    def _is_beyond(self, distance: Scalar) -> Scalar:
        return self._op(
            "cmpi uge,", distance, self._constant(distance.type.bits, distance.type), result=BOOL
        )

    def _integer_left_shift(self, x: Scalar, y: Scalar) -> Scalar:
        return self.select(self._is_beyond(y), 0, self._op("shli", x, y))

    def _integer_right_shift(self, x: Scalar, y: Scalar) -> Scalar:
        if x.type.kind == "u":
            return self.select(self._is_beyond(y), 0, self._op("shrui", x, y))
        return self._op("shrsi", x, self.select(self._is_beyond(y), x.type.bits - 1, y))

    def _divide(self, x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
        """The floor and the remainder. The divisors that could trap are 0, giving 0, and -1."""
        is_zero = self._compare("eq", y, 0)
        if x.type.kind == "u":
            safe = self.select(is_zero, 1, y)
            return self.select(is_zero, 0, self._op("divui", x, safe)), self._op("remui", x, safe)
        is_minus_one = self._compare("eq", y, -1)
        safe = self.select(self._op("ori", is_zero, is_minus_one), 1, y)
        quotient, rest = self._op("divsi", x, safe), self._op("remsi", x, safe)
        is_over = self._has_wrong_sign(rest, safe)
        quotient = self._op("subi", quotient, self.cast(is_over, x.type))
        quotient = self.select(is_minus_one, self._integer_negative(x), quotient)
        return self.select(is_zero, 0, quotient), self.select(
            is_over, self._op("addi", rest, safe), rest
        )

    def _has_wrong_sign(self, rest: Scalar, divisor: Scalar) -> Scalar:
        differ = self._op("xori", self._compare("lt", rest, 0), self._compare("lt", divisor, 0))
        return self._op("andi", differ, self._compare("ne", rest, 0))

    def _integer_floor_divide(self, x: Scalar, y: Scalar) -> Scalar:
        return self._divide(x, y)[0]

    def _integer_remainder(self, x: Scalar, y: Scalar) -> Scalar:
        return self._divide(x, y)[1]

    def _float_remainder(self, x: Scalar, y: Scalar) -> Scalar:
        rest = self._op("remf", x, y)
        rest = self.select(self._has_wrong_sign(rest, y), self._op("addf", rest, y), rest)
        return self._op("math.copysign", rest, y)

    def _float_floor_divide(self, x: Scalar, y: Scalar) -> Scalar:
        rest, quotient = self._op("remf", x, y), self._op("divf", x, y)
        whole = self._op("divf", self._op("subf", x, rest), y)
        whole = self._op("subf", whole, self.cast(self._has_wrong_sign(rest, y), x.type))
        whole = self._op("math.copysign", self._op("math.roundeven", whole), quotient)
        return self.select(self._compare("eq", y, 0), quotient, whole)

    def _float_isnan(self, x: Scalar) -> Scalar:
        return self._compare("ne", x, x)

    def _float_isfinite(self, x: Scalar) -> Scalar:
        largest = math.ldexp(*((2 - 2**-23, 127) if x.type.bits == 32 else (2 - 2**-52, 1023)))
        return self._compare("le", self._op("math.absf", x), largest)

    def _float_sign(self, x: Scalar) -> Scalar:
        return self.select(
            self._compare("gt", x, 0), 1, self.select(self._compare("lt", x, 0), -1, x)
        )

    _integer_sign = _float_sign
