"""`map`, with regions whose results IEEE or two's complement fix."""

import numpy as np

from ..elements import ELEMENTS
from ..ragged import Ragged, have_same_rows, places, require, starts
from ..value_types import dense_axis


def _signed(x):
    return x.view(f"i{x.itemsize}")


def _binary(op, function):
    return f"%y = {op} %a, %b : T", None, function


def _to(element, text, function=lambda a: a):
    return text, element, lambda a, _: function(a).astype(ELEMENTS[element].dtype)


# The ops from `%a` and `%b` of type `T` to `%y`, its type if that is another, and their meaning.
REGIONS = {
    "bool": {
        "xor": _binary("arith.xori", np.logical_xor),
        "or": _binary("arith.ori", np.logical_or),
        "count": _to("i32", "%y = arith.extui %a : T to i32"),
    },
    "int": {
        "add": _binary("arith.addi", np.add),
        "multiply": _binary("arith.muli", np.multiply),
        "larger": _binary("arith.maxsi", lambda a, b: np.maximum(_signed(a), _signed(b))),
        "less": ("%y = arith.cmpi slt, %a, %b : T", "i1", lambda a, b: _signed(a) < _signed(b)),
        "third": (
            "%c = arith.constant 3 : T\n%y = arith.floordivsi %a, %c : T",
            None,
            lambda a, _: _signed(a) // 3,
        ),
        "low bits": (
            "%c = arith.constant 15 : T\n%y = arith.andi %a, %c : T",
            None,
            lambda a, _: a & 15,
        ),
    },
    "float": {
        "add": _binary("arith.addf", np.add),
        "subtract": _binary("arith.subf", np.subtract),
        "multiply": _binary("arith.mulf", np.multiply),
        "less": ("%y = arith.cmpf olt, %a, %b : T", "i1", np.less),
        "half": (
            "%c = arith.constant 2.0 : T\n%y = arith.divf %a, %c : T",
            None,
            lambda a, _: a / a.dtype.type(2),
        ),
    },
    "complex": {"add": _binary("complex.add", np.add)},
}
CONVERSIONS = {
    "i32": _to("f32", "%y = arith.sitofp %a : T to f32"),
    "i64": _to("i16", "%y = arith.trunci %a : T to i16"),
    "i8": _to("i64", "%y = arith.extsi %a : T to i64"),
    "index": _to("i32", "%y = arith.index_cast %a : T to i32"),
    "f32": _to("bf16", "%y = arith.truncf %a : T to bf16"),
    "f64": _to("f32", "%y = arith.truncf %a : T to f32"),
    **{name: _to("f32", "%y = arith.extf %a : T to f32") for name in ["f16", "bf16", "f8E5M2"]},
}


def _spread(y, x):
    """The element of `y` that lines up with each of `x`."""
    skipped = x.depth - y.depth if y.rank < x.rank else 0
    axes = {own if own <= y.depth else own + skipped: own for own in range(y.rank)}
    found = np.zeros(1, int)
    for axis, lengths in enumerate(x.lengths):
        rows, at = places(lengths)
        found = found[rows]
        if (own := axes.get(axis)) is not None:
            found = starts(y.lengths[own])[found] + at * (y.shape[own] != 1)
    return y.data[found]


def add_map(s, operands, name=None, shared=True):
    """The first operand has the shape of the result."""
    element = operands[0].type.element
    regions = REGIONS[ELEMENTS[element].kind]
    choices = [*regions.values(), *[CONVERSIONS.get(element)] * (element in CONVERSIONS)]
    text, result, function = regions[name] if name else s.rng.choice(choices)
    result, lead = result or element, 0
    if len(operands) > 1 and not name and s.chance(0.4):
        operands, lead = operands[::-1], 1

    def signless(name):
        return name[1:] if name[:2] in ("ui", "si") else name

    parameters = ", ".join(f"%{name}: T" for name in "ab"[: len(operands)])
    text = text if len(operands) > 1 else text.replace("%b", "%a")
    region = f"{{\n^bb0({parameters}):\n{text}\njagged.yield %y : {signless(result)}\n}}"
    region = region.replace(": T", f": {signless(element)}")

    def compute(*values):
        x = values[lead]
        arrays = [y.data if y is x else _spread(y, x) for y in values]
        return x.holding(function(arrays[0], arrays[-1]).view(ELEMENTS[result].dtype))

    [type] = s.infer(operands, lambda builder, own: builder.add_map(own, region, result))
    names = ", ".join(f"${at}" for at in range(len(operands)))
    types = ", ".join(str(value.type) for value in operands)
    text = f"jagged.map {names} : ({types}) -> {type} {region}"
    return s.written("jagged.map", text, operands, compute, type, shared)


def same_rows_as(s, x, element, rank):
    """A value of that rank that has the first axes of `x`, if there is one."""
    fitting = [
        y
        for y in s.pool
        if y.type.kind in ("dense", "jagged")
        and (y.type.element, y.type.rank) == (element, rank)
        and y.type.depth == min(x.type.depth, rank - 1)
        and all(have_same_rows(a, b, rank) for a, b in zip(s.values(x), s.values(y), strict=True))
    ]
    require(fitting)
    return s.rng.choice(fitting)


def _broadcast_partner(s, x):
    type = x.type
    depth = s.rng.choice([type.depth, s.rng.randint(0, type.depth)])
    ones = [s.chance(0.3) for _ in range(s.rng.randint(0, type.rank - type.depth - 1))]
    if depth == type.depth > 0 and s.chance(0.3):
        ones = []

    def draw(case, x):
        inner = [1 if one else size for one, size in zip(ones, x.inner, strict=False)]
        items = case.array(type.element, (x.count(depth + 1), *inner))
        return Ragged(
            [*x.lengths[: depth + 1], *items.lengths[1:]],
            (*x.shape[: depth + 1], *inner),
            items.data,
        )

    y = s.argument(type.element, draw, x)
    inner = [
        dense_axis(1) if one else a for one, a in zip(ones, y.type.axes[depth + 1 :], strict=True)
    ]
    y.type = y.type._replace(axes=(*y.type.axes[: depth + 1], *inner))
    return y


def map_(s):
    x = s.tensor(REGIONS)
    element = x.type.element
    partners = s.rng.choice(
        [
            list,
            lambda: [s.scalar(element)],
            lambda: [_broadcast_partner(s, x)],
            lambda: [same_rows_as(s, x, element, s.rng.choice([1, x.type.rank, x.type.rank]))],
        ]
    )
    add_map(s, [x, *partners()])
