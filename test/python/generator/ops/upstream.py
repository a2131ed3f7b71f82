"""Upstream's ops that the facts analysis and fusion look into."""

from ..ragged import require
from ..value_types import Axis, dense_axis, random_type
from .layouts import add_cast


def _without_facts(type):
    axes = [Axis() if 0 < axis <= type.depth else dense_axis() for axis in range(type.rank)]
    return type._replace(axes=tuple(axes))


def _another(s, type):
    outer = random_type(s.rng, type.element, type.depth).axes[: type.depth + 1]
    type = type._replace(axes=(*outer, *type.axes[type.depth + 1 :]))
    return s.argument(type.element, lambda case: case.tensor(type), type=type)


def branch(s):
    """One of two values, whose facts have to be joined."""
    x = s.jagged()
    type = _without_facts(x.type)
    others = [y for y in s.pool if y is not x and _without_facts(y.type) == type]
    y = s.rng.choice(others) if others and s.chance(0.5) else _another(s, x.type)
    operands = [s.scalar("i1"), *(add_cast(s, own, type, False) for own in s.rng.sample([x, y], 2))]
    name, text = s.rng.choice(
        [
            (
                "scf.if",
                f"$0 -> {type} {{ scf.yield $1 : {type} }} else {{ scf.yield $2 : {type} }}",
            ),
            ("arith.select", f"$0, $1, $2 : {type}"),
        ]
    )

    def compute(condition, x, y):
        chosen = x if int(condition) else y
        return chosen.holding(chosen.data)

    s.written(name, f"{name} {text}", operands, compute, type)


def add(s):
    x = s.pick(lambda type: type.kind == "dense" and type.element in ("i32", "i64", "f32", "f64"))
    element = x.type.element
    require(x.step.text)
    y = (
        x
        if s.chance(0.3)
        else s.argument(element, lambda case, x: case.like(x, element), x, type=x.type)
    )
    name = f"arith.add{element[0]}"
    s.written(
        name, f"{name} $0, $1 : {x.type}", [x, y], lambda x, y: x.holding(x.data + y.data), x.type
    )
