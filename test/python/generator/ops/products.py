"""Products of small numbers, whose sums are exact, and attention."""

import numpy as np

from ..ragged import dense, like, require
from ..value_types import Type, dense_axis
from .row_math import widen
from .sorting import FLOATS


def _exact(array):
    require((widen(array) * 4 % 1 == 0).all() and len(array) < 400)
    return widen(array)


def _split(x, array):
    return np.split(array, np.cumsum(x.lengths[1]))[:-1] if x.depth else list(array)


def _pick(s, fits=lambda _: True):
    return s.pick(
        lambda t: (
            t.kind in ("dense", "jagged")
            and t.element in FLOATS
            and t.rank > t.depth + 1
            and fits(t)
        )
    )


def _parameter(s, x, shape_of):
    element = x.type.element
    return s.argument(element, lambda case, x: case.array(element, shape_of(x)), x)


def contract(s):
    by_row, transposes, columns = s.chance(0.5), s.chance(0.5), s.rng.choice([1, 3, 20])
    x = _pick(s, lambda t: t.rank == 3 or not by_row)
    w = _parameter(
        s, x, lambda x: (len(x),) * by_row + (x.shape[-1], columns)[:: -1 if transposes else 1]
    )

    def compute(x, w):
        items, matrices = _exact(x.array), _exact(w.array).swapaxes(-1, -1 - transposes)
        if by_row and x.depth:
            matrices, items = matrices.repeat(x.lengths[1], 0), items[:, None]
        found = (items @ matrices).astype(x.data.dtype)
        return like(x, found.reshape(*x.array.shape[:-1], columns)) if x.depth else dense(found)

    s.op("contract", [x, w], compute, by_row=by_row and "unit", transpose_rhs=transposes and "unit")


def outer_sum(s):
    by_row = s.chance(0.5)
    x = _pick(s, lambda t: t.rank == 3 or not by_row)

    def compute(x, _):
        items, width = _exact(x.array), x.shape[-1]
        require(0 < width < 1000)
        rows = _split(x, items) if by_row else [items.reshape(-1, width)]
        sums = np.array([row.T @ row for row in rows]).reshape(-1, width, width)
        return dense((sums if by_row else sums[0]).astype(x.data.dtype))

    s.op("contract", [x, x], compute, by_row=by_row and "unit", transpose_lhs="unit")


def linear(s):
    x, columns = _pick(s), s.rng.choice([1, 5, 17])
    weight, bias = (
        _parameter(s, x, lambda x: (columns, x.shape[-1])),
        _parameter(s, x, lambda _: (columns,)),
    )

    def compute(x, weight, bias):
        found = (_exact(x.array) @ _exact(weight.array).T + _exact(bias.array)).astype(x.data.dtype)
        return like(x, found) if x.depth else dense(found)

    s.op("linear", [x, weight, bias], compute)


def contract_map(s):
    x = _pick(s, lambda t: t.element in ("f32", "f64"))
    w, element = _parameter(s, x, lambda x: (x.shape[-1], 3)), x.type.element
    [type] = s.infer([x, w], lambda builder, own: builder.add_op("jagged.contract", own, "{}"))
    text = f"""jagged.contract_map $0, $1 : ({x.type}, {w.type}) -> {type} {{
^bb0(%a: {element}):
%y = arith.addf %a, %a : {element}
jagged.yield %y : {element}
}}"""

    def compute(x, w):
        found = (_exact(x.array) @ _exact(w.array) * 2).astype(x.data.dtype)
        return like(x, found) if x.depth else dense(found)

    s.written("jagged.contract_map", text, [x, w], compute, type)


def _heads(s, elements):
    """Queries with the rows of some value, and keys and values with one head."""
    rows, element, channels = (
        s.pick(lambda t: t.kind == "jagged" and t.depth == 1),
        s.rng.choice(elements),
        s.rng.choice([1, 4, 18]),
    )

    def draw(heads):
        def make(case, x):
            require(len(x.array) < 300)
            return like(x, case.array(element, (len(x.array), heads, channels)).array)

        axes = (*rows.type.axes[:2], dense_axis(heads), dense_axis(channels))
        return s.argument(
            element, make, rows, type=Type("jagged", element, axes, 1).weakened(s.rng, 0.2)
        )

    return draw(s.rng.choice([1, 2])), draw(1)


def _mix(q, kv, weigh):
    def take_row(queries, keys):
        dots = np.einsum("ihd,jd->hij", queries, keys[:, 0])
        return np.einsum("hij,jd->ihd", weigh(dots, np.tri(len(keys))), keys[:, 0])

    rows = map(take_row, _split(q, _exact(q.array)), _split(kv, _exact(kv.array)))
    return like(q, np.concatenate([np.zeros((0, *q.inner)), *rows]).astype(q.data.dtype))


def attention(s):
    (q, kv), causal = _heads(s, sorted(FLOATS)), s.chance(0.5)

    def weigh(dots, past):
        powers = np.exp(dots / 64) * (past if causal else 1)
        return powers / powers.sum(-1, keepdims=True)

    operands = [q, kv, kv, s.constant(1 / 64, "f32"), None, None]
    s.rough_op(
        "attention",
        operands,
        lambda q, kv, *_: _mix(q, kv, weigh),
        sized=True,
        causal=causal and "unit",
    )


def hstu_attention(s):
    def weigh(dots, past):
        return past * dots / 64 / (1 + np.exp(-dots / 64)) / 300

    q, kv = _heads(s, sorted(FLOATS))
    operands = [q, kv, kv, s.constant(300), s.constant(1 / 64, "f32"), None, None, None]
    s.rough_op(
        "hstu_attention", operands, lambda q, kv, *_: _mix(q, kv, weigh), sized=True, causal="unit"
    )


def attend(s):
    q, kv = _heads(s, ["f64"])
    type = q.type._replace(axes=(*q.type.axes[:3], dense_axis()))
    text = f"""jagged.attend queries($0) keys($1) values($1) after $2
: ({q.type}, {kv.type}, {kv.type}, index) -> {type} score {{
^bb0(%dot: f64):
jagged.yield %dot : f64
}}"""
    operands = [q, kv, s.constant(0)]
    s.written("jagged.attend", text, operands, lambda q, kv, _: _mix(q, kv, np.multiply), type)
