"""NumPy's functions of single elements, as the body of a `map`."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from .._core.elements import DType, element_of, kind_of
from .._dialects import arith_ops, complex_ops, ir, jagged_ops, math_ops

_Builder = Callable[..., ir.Value]

# The ufuncs that give floats for any numbers. MLIR has "a" for NumPy's "arc".
REAL_FUNCTIONS = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
)
# The ufuncs that are one op, by NumPy's letters for the kinds of their operands.
_PLAIN: dict[str, dict[str, _Builder]] = {
    "add": {"b": arith_ops.ori, "iu": arith_ops.addi, "f": arith_ops.addf, "c": complex_ops.add},
    "subtract": {"iu": arith_ops.subi, "f": arith_ops.subf, "c": complex_ops.sub},
    "multiply": {
        "b": arith_ops.andi,
        "iu": arith_ops.muli,
        "f": arith_ops.mulf,
        "c": complex_ops.mul,
    },
    "divide": {"f": arith_ops.divf, "c": complex_ops.div},
    "negative": {"f": arith_ops.negf},
    "maximum": {"bu": arith_ops.maxui, "i": arith_ops.maxsi, "f": arith_ops.maximumf},
    "minimum": {"bu": arith_ops.minui, "i": arith_ops.minsi, "f": arith_ops.minimumf},
    "bitwise_and": {"biu": arith_ops.andi},
    "bitwise_or": {"biu": arith_ops.ori},
    "bitwise_xor": {"biu": arith_ops.xori},
    "logical_and": {"b": arith_ops.andi},
    "logical_or": {"b": arith_ops.ori},
    "logical_xor": {"b": arith_ops.xori},
    "rint": {"f": math_ops.roundeven},
    "absolute": {"f": math_ops.absf},
    "power": {"f": math_ops.powf},
    **{
        name: {"f": getattr(math_ops, name.replace("arc", "a"))}
        for name in (*REAL_FUNCTIONS, "floor", "ceil", "trunc")
    },
}
COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}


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
    value: ir.Value
    type: Type


@functools.lru_cache(maxsize=256)
def build_body(
    name: str, held: tuple[DType, ...], taken: tuple[DType, ...], result: DType
) -> ir.Body:
    """A ufunc, "where", "astype" or "detach", of elements that are cast from `held` to `taken`."""
    types = list(map(Type.of, held))
    code = Code(ir.Body(ir.Type(kind.mlir) for kind in types))
    operands = [code.cast(Scalar(n, kind), Type.of(taken[n])) for n, kind in enumerate(types)]
    if name == "where":
        operands = [code.select(*operands)]
    elif name == "detach":
        operands = [code.detach(*operands)]
    elif name != "astype":
        operands = [code.apply(name, operands, Type.of(result))]
    jagged_ops.yield_(code.body, [operands[0].value])
    return code.body


class Code:
    def __init__(self, body: ir.Body) -> None:
        self.body = body

    def _op(self, op: _Builder, *operands: Scalar, result: Type | None = None) -> Scalar:
        return Scalar(op(self.body, *(x.value for x in operands)), result or operands[-1].type)

    def _convert(self, op: _Builder, x: Scalar, to: Type) -> Scalar:
        return Scalar(op(self.body, x.value, result_type=ir.Type(to.mlir)), to)

    def _constant(self, number: float, kind: Type) -> Scalar:
        if kind.kind == "f":
            literal = ir.real(number, kind.mlir)
        else:
            literal = ir.integer(int(number) - 2**64 * (number >= 2**63), kind.mlir)
        return Scalar(arith_ops.constant(self.body, value=literal), kind)

    def _compare(self, relation: str, x: Scalar, y: Scalar | float) -> Scalar:
        y = y if isinstance(y, Scalar) else self._constant(y, x.type)
        compare: _Builder = arith_ops.cmpf if x.type.kind == "f" else arith_ops.cmpi
        if x.type.kind == "f":
            order = "u" if relation == "ne" else "o"
        else:
            order = "" if relation in ("eq", "ne") else "s" if x.type.kind == "i" else "u"
        return Scalar(compare(self.body, x.value, y.value, predicate=order + relation), BOOL)

    def select(self, condition: Scalar, x: Scalar | float, y: Scalar) -> Scalar:
        x = x if isinstance(x, Scalar) else self._constant(x, y.type)
        return self._op(arith_ops.select, condition, x, y)

    def _parts(self, x: Scalar) -> list[Scalar]:
        return [self._op(op, x, result=x.type.part) for op in (complex_ops.re, complex_ops.im)]

    def _join(self, parts: list[Scalar], kind: Type) -> Scalar:
        real, imaginary = (part.value for part in parts)
        value = complex_ops.create(self.body, real, imaginary, result_type=ir.Type(kind.mlir))
        return Scalar(value, kind)

    def detach(self, x: Scalar) -> Scalar:
        """`x` by way of its bits, which have no gradient. The two casts fold away."""
        if x.type.kind == "c":
            return self._join(list(map(self.detach, self._parts(x))), x.type)
        bits = Type("i", x.type.bits, f"i{x.type.bits}")
        return self._convert(arith_ops.bitcast, self._convert(arith_ops.bitcast, x, bits), x.type)

    def _widen(self, x: Scalar) -> Scalar:
        is_narrow = x.type.kind == "f" and x.type.bits < 32
        return self._convert(arith_ops.extf, x, _F32) if is_narrow else x

    def cast(self, x: Scalar, to: Type) -> Scalar:
        if x.type.mlir == to.mlir:
            return Scalar(x.value, to)
        if x.type.kind == "c" and to.kind not in "bc":
            raise TypeError("a cast of complex numbers to real ones would lose a part")
        if to.kind == "c":
            parts = self._parts(x) if x.type.kind == "c" else [x, self._constant(0, to.part)]
            return self._join([self.cast(part, to.part) for part in parts], to)
        if x.type.kind == "c":
            return self._op(arith_ops.ori, *(self.cast(part, BOOL) for part in self._parts(x)))
        x = self._widen(x)
        if to.kind == "b":
            return self._compare("ne", x, 0)
        if x.type.kind == "f":
            return self._cast_float(x, to)
        is_signed = x.type.kind == "i"
        if to.kind == "f":
            convert = arith_ops.sitofp if is_signed else arith_ops.uitofp
            return self.cast(self._convert(convert, x, to if to.bits >= 32 else _F32), to)
        extend = arith_ops.extsi if is_signed else arith_ops.extui
        return self._convert(arith_ops.trunci if to.bits < x.type.bits else extend, x, to)

    def _cast_float(self, x: Scalar, to: Type) -> Scalar:
        if x.type == to:
            return x
        if to.kind == "f":
            if x.type.bits > 32 and to.bits < 32 and to.mlir != "f16":
                x = self._convert(arith_ops.truncf, x, _F32)
            return self._convert(
                arith_ops.truncf if to.bits < x.type.bits else arith_ops.extf, x, to
            )
        # Out of range the conversion is undefined, so the result saturates, and a NaN gives 0.
        least, end = (
            (-(2 ** (to.bits - 1)), 2 ** (to.bits - 1)) if to.kind == "i" else (0, 2**to.bits)
        )
        exact = self._convert(arith_ops.fptosi if to.kind == "i" else arith_ops.fptoui, x, to)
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
        for kinds, op in _PLAIN.get(name, {}).items():
            if kind in kinds:
                return self._op(op, x, *rest)
        if kind == "c":
            return self._compute_complex(name, x, *rest)
        if name in COMPARISONS:
            return self._compare(COMPARISONS[name], x, *rest)
        method: Callable[..., Scalar] | None = getattr(
            self, f"_{'float' if kind == 'f' else 'integer'}_{name}", None
        )
        return method(x, *rest) if method else None

    def _compute_complex(self, name: str, x: Scalar, *rest: Scalar) -> Scalar | None:
        if name in ("negative", "conjugate"):
            real, imaginary = self._parts(x)
            real = self._op(arith_ops.negf, real) if name == "negative" else real
            return self._join([real, self._op(arith_ops.negf, imaginary)], x.type)
        if name in ("equal", "not_equal"):
            pairs = zip(self._parts(x), self._parts(rest[0]), strict=True)
            tests = [self._compare(COMPARISONS[name], *pair) for pair in pairs]
            return self._op(arith_ops.andi if name == "equal" else arith_ops.ori, *tests)
        return None

    def _integer_invert(self, x: Scalar) -> Scalar:
        return self._op(arith_ops.xori, x, self._constant(-1, x.type))

    _integer_logical_not = _integer_invert

    def _integer_negative(self, x: Scalar) -> Scalar:
        return self._op(arith_ops.subi, self._constant(0, x.type), x)

    def _integer_absolute(self, x: Scalar) -> Scalar:
        return self._op(arith_ops.maxsi, x, self._integer_negative(x)) if x.type.kind == "i" else x

    def _integer_power(self, x: Scalar, y: Scalar) -> Scalar:
        """By squaring. A negative exponent, which NumPy refuses, gives 0."""
        one = result = self._constant(1, x.type)
        left = y
        for _ in range(x.type.bits):
            is_odd = self._convert(arith_ops.trunci, left, BOOL)
            result = self.select(is_odd, self._op(arith_ops.muli, result, x), result)
            x, left = self._op(arith_ops.muli, x, x), self._op(arith_ops.shrui, left, one)
        return self.select(self._compare("lt", y, 0), 0, result)

    def _is_beyond(self, distance: Scalar) -> Scalar:
        return self._compare(
            "ge", distance._replace(type=distance.type._replace(kind="u")), distance.type.bits
        )

    def _integer_left_shift(self, x: Scalar, y: Scalar) -> Scalar:
        return self.select(self._is_beyond(y), 0, self._op(arith_ops.shli, x, y))

    def _integer_right_shift(self, x: Scalar, y: Scalar) -> Scalar:
        if x.type.kind == "u":
            return self.select(self._is_beyond(y), 0, self._op(arith_ops.shrui, x, y))
        return self._op(arith_ops.shrsi, x, self.select(self._is_beyond(y), x.type.bits - 1, y))

    def _divide(self, x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
        """The floor and the remainder. The divisors that could trap are 0, giving 0, and -1."""
        is_zero = self._compare("eq", y, 0)
        if x.type.kind == "u":
            safe = self.select(is_zero, 1, y)
            return self.select(is_zero, 0, self._op(arith_ops.divui, x, safe)), self._op(
                arith_ops.remui, x, safe
            )
        is_minus_one = self._compare("eq", y, -1)
        safe = self.select(self._op(arith_ops.ori, is_zero, is_minus_one), 1, y)
        quotient, rest = self._op(arith_ops.divsi, x, safe), self._op(arith_ops.remsi, x, safe)
        is_over = self._has_wrong_sign(rest, safe)
        quotient = self._op(arith_ops.subi, quotient, self.cast(is_over, x.type))
        quotient = self.select(is_minus_one, self._integer_negative(x), quotient)
        return self.select(is_zero, 0, quotient), self.select(
            is_over, self._op(arith_ops.addi, rest, safe), rest
        )

    def _has_wrong_sign(self, rest: Scalar, divisor: Scalar) -> Scalar:
        differ = self._op(
            arith_ops.xori, self._compare("lt", rest, 0), self._compare("lt", divisor, 0)
        )
        return self._op(arith_ops.andi, differ, self._compare("ne", rest, 0))

    def _integer_floor_divide(self, x: Scalar, y: Scalar) -> Scalar:
        return self._divide(x, y)[0]

    def _integer_remainder(self, x: Scalar, y: Scalar) -> Scalar:
        return self._divide(x, y)[1]

    def _float_remainder(self, x: Scalar, y: Scalar) -> Scalar:
        rest = self._op(arith_ops.remf, x, y)
        rest = self.select(self._has_wrong_sign(rest, y), self._op(arith_ops.addf, rest, y), rest)
        return self._op(math_ops.copysign, rest, y)

    def _float_floor_divide(self, x: Scalar, y: Scalar) -> Scalar:
        rest, quotient = self._op(arith_ops.remf, x, y), self._op(arith_ops.divf, x, y)
        whole = self._op(arith_ops.divf, self._op(arith_ops.subf, x, rest), y)
        whole = self._op(arith_ops.subf, whole, self.cast(self._has_wrong_sign(rest, y), x.type))
        whole = self._op(math_ops.copysign, self._op(math_ops.roundeven, whole), quotient)
        return self.select(self._compare("eq", y, 0), self.detach(quotient), whole)

    def _float_isnan(self, x: Scalar) -> Scalar:
        return self._compare("ne", x, x)

    def _float_isfinite(self, x: Scalar) -> Scalar:
        largest = math.ldexp(*((2 - 2**-23, 127) if x.type.bits == 32 else (2 - 2**-52, 1023)))
        return self._compare("le", self._op(math_ops.absf, x), largest)

    def _float_isinf(self, x: Scalar) -> Scalar:
        return self._compare("eq", self._op(math_ops.absf, x), math.inf)

    def _float_reciprocal(self, x: Scalar) -> Scalar:
        return self._op(arith_ops.divf, self._constant(1, x.type), x)

    def _float_sign(self, x: Scalar) -> Scalar:
        rest = self.select(self._compare("lt", x, 0), -1, self.detach(x))
        return self.select(self._compare("gt", x, 0), 1, rest)

    _integer_sign = _float_sign
