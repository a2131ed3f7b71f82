"""The ops that compute along an axis. Those that round many times end their chain."""

import math

import numpy as np

from ..ragged import dense, like, places, require
from ..sketch import enum, i64_array
from . import pooling
from .sorting import FLOATS, WORDS

STATISTICS = [
    "sum",
    "mean",
    "max",
    "min",
    "prod",
    "any",
    "all",
    "argmax",
    "argmin",
    "logsumexp",
    "var",
    "average",
]
# The op of a region, its identity and its meaning, on signed integers.
MONOIDS = [("addi", 0, np.add), ("xori", 0, np.bitwise_xor), ("andi", -1, np.bitwise_and)]
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": np.vectorize(lambda x: x * math.erfc(-x / math.sqrt(2)) / 2, otypes=[float]),
}


def _pick(s, elements):
    """A tensor, and an axis as the ops name it."""
    x = s.pick(lambda t: t.kind in ("dense", "jagged") and t.rank > 0 and t.element in elements)
    depth = x.type.depth
    axis = s.rng.randrange(depth, x.type.rank)
    return x, None if axis == depth > 0 else axis


def _along(x, axis, function, keeps_axis=True):
    """`function` works along axis 0 of an array."""
    if axis is not None:
        own = axis - x.depth
        found = function(np.moveaxis(x.array, own, 0))
        found = np.moveaxis(found, 0, own) if keeps_axis else found
        return like(x, found) if x.depth else dense(found)
    lengths = x.lengths[x.depth]
    require(len(lengths) < 3000)
    *rows, spare = map(function, np.split(x.array, np.cumsum(lengths)))
    if keeps_axis:
        return like(x, np.concatenate([*rows, spare]))
    return like(x, np.stack([*rows, spare])[:-1], x.depth)


def widen(array):
    """As float64. Unfit if narrower floats could overflow or cancel."""
    wide = array.astype(float)
    require(abs(wide).max(initial=0) < 50)
    return wide


def _scan(ufunc, identity, exclusive, reverse):
    def scan(row):
        row = row[:: -1 if reverse else 1]
        start = np.full((1, *row.shape[1:]), identity, row.dtype)
        totals = ufunc.accumulate(np.concatenate([start, row]), dtype=row.dtype)
        return (totals[:-1] if exclusive else totals[1:])[:: -1 if reverse else 1]

    return scan


def _region(op, element):
    return f"{{\n^bb0(%a: T, %b: T):\n%y = arith.{op} %a, %b : T\njagged.yield %y : T\n}}".replace(
        "T", element
    )


def monoid(s):
    x, axis = _pick(s, ("i8", "i16", "i32", "i64"))
    (op, identity, ufunc), element = s.rng.choice(MONOIDS), x.type.element
    text = "$0 from $1" + f" axis {axis}" * (axis is not None)
    if s.chance(0.5):
        name, type, flags = "jagged.scan", x.type, (s.chance(0.5), s.chance(0.5))
        text += " exclusive" * flags[0] + " reverse" * flags[1]
        meaning = _scan(ufunc, identity, *flags)
    else:
        attributes = "{kind = 0 : i32" + f", axis = {axis}" * (axis is not None) + "}"
        [type] = s.infer([x], lambda builder, own: builder.add_op("jagged.reduce", own, attributes))
        name, meaning = "jagged.combine", lambda row: ufunc.reduce(row, dtype=row.dtype)
    text = f"{name} {text} : ({x.type}, {element}) -> {type} {_region(op, element)}"
    operands = [x, s.constant(identity, element)]
    s.written(name, text, operands, lambda x, _: _along(x, axis, meaning, "scan" in name), type)


def cumsum(s):
    (x, axis), flags = _pick(s, WORDS | FLOATS), (s.chance(0.5), s.chance(0.5))

    def add_up(row):
        if row.dtype.kind in "iu":
            return _scan(np.add, 0, *flags)(row)
        wide = widen(row)
        require((wide * 16 % 1 == 0).all() and abs(wide).sum(0).max(initial=0) < 2**20)
        return _scan(np.add, 0, *flags)(wide).astype(row.dtype)

    named = {"exclusive": flags[0] and "unit", "reverse": flags[1] and "unit"}
    s.op("cumsum", [x], lambda x: _along(x, axis, add_up), axis=_name(axis), **named)


def _name(axis):
    return None if axis is None else str(axis)


def aggregate(s):
    x, axis = _pick(s, WORDS | FLOATS)
    kind = s.rng.choice(
        ["any", "all", "argmax", "argmin", "var" if x.type.element in FLOATS else "prod"]
    )

    def compute(row):
        if kind == "var":
            return (widen(row).var(0) if len(row) else np.zeros(row.shape[1:])).astype(row.dtype)
        if kind == "prod":
            return np.multiply.reduce(row, dtype=row.dtype)
        row = row if row.dtype.kind in "iu" else row.astype(float)
        return (
            getattr(row, kind)(0) if len(row) or "arg" not in kind else np.full(row.shape[1:], -1)
        )

    named = {"kind": enum(kind, STATISTICS), "axes": axis is not None and i64_array([axis])}
    add = s.rough_op if kind == "var" else s.op
    add(
        "aggregate",
        [x, None, None],
        lambda x, *_: _along(x, axis, compute, False),
        sized=True,
        **named,
    )


def softmax(s):
    (x, axis), log = _pick(s, FLOATS), s.chance(0.3)

    def compute(row):
        logs = widen(row) - np.log(np.exp(widen(row)).sum(0))
        return (logs if log else np.exp(logs)).astype(row.dtype)

    s.rough_op(
        "softmax", [x], lambda x: _along(x, axis, compute), axis=_name(axis), log=log and "unit"
    )


def activate(s):
    kind = s.rng.choice([*ACTIVATIONS])

    def compute(x):
        return x.holding(ACTIVATIONS[kind](widen(x.data)).astype(x.data.dtype))

    add = s.op if kind == "relu" else s.rough_op
    add("activate", [_pick(s, FLOATS)[0]], compute, kind=enum(kind, [*ACTIVATIONS]))


def normalize(s):
    x, centered = _pick(s, FLOATS)[0], s.chance(0.5)
    require(x.type.rank > x.type.depth + 1)
    element = x.type.element
    weight = s.argument(element, lambda case, x: case.array(element, x.shape[-1:]), x)

    def compute(x, epsilon, weight, _):
        require(x.shape[-1] > 0)
        items = widen(x.array) - widen(x.array).mean(-1, keepdims=True) * centered
        items /= np.sqrt((items**2).mean(-1, keepdims=True) + epsilon.data)
        return x.holding((items * widen(weight.data)).astype(x.data.dtype).reshape(-1))

    operands = [x, s.constant(0.5, "f32"), weight, None]
    s.rough_op("normalize", operands, compute, sized=True, centered=centered and "unit")


def row_map(s):
    x, axis = _pick(s, ("i32", "i64"))
    kind, element = s.rng.choice(["sum", "max"]), x.type.element
    number = x.type.depth if axis is None else axis
    text = f"""jagged.row_map $0 axis {number} : ({x.type}) -> {x.type} {{
^bb0(%a: {element}, %length: index):
%b = jagged.across {kind} %a : {element}
%y = arith.subi %a, %b : {element}
jagged.yield %y : {element}
}}"""

    def compute(row):
        return row - pooling.pool(row, np.array([len(row)]), kind)

    s.written("jagged.row_map", text, [x], lambda x: _along(x, axis, compute), x.type)


def multi_map(s):
    x = _pick(s, ("i16", "i32", "i64"))[0]
    text = f"""jagged.multi_map $0 : ({x.type}) -> ({x.type}, {x.type}) {{
^bb0(%a: T):
%twice = arith.addi %a, %a : T
%square = arith.muli %a, %a : T
jagged.yield %twice, %square : T, T
}}""".replace("T", x.type.element)

    def compute(x):
        return [x.holding(x.data + x.data), x.holding(x.data * x.data)]

    s.written("jagged.multi_map", text, [x], compute, [x.type, x.type])


def iota(s):
    s.op("iota", [s.size(0, 40)], lambda count: dense(np.arange(int(count))))


def reshape(s):
    x = s.pick(lambda t: t.kind == "jagged" and all(a.size for a in t.axes[t.depth + 1 :]))
    cells = math.prod(axis.size for axis in x.type.axes[x.type.depth + 1 :])
    first = s.rng.choice([size for size in range(1, cells + 1) if cells % size == 0])

    def compute(x):
        return like(x, x.array.reshape(-1, first, cells // first))

    s.op("reshape", [x], compute, inner_shape=i64_array([first, -1]))


def repeat(s):
    x, inner = s.jagged(), s.rng.choice([(), (3,)])

    def compute(entries, x):
        rows = np.arange(len(x))
        for lengths in x.lengths[1 : x.depth + 1]:
            rows = rows[places(lengths)[0]]
        return like(x, entries.array[rows])

    entries = s.argument("f32", lambda case, x: case.array("f32", (len(x), *inner)), x)
    s.op("repeat", [entries, x], compute)
