"""The ops that change rows of a table, and those that store them in few bits."""

import bag_models
import numpy as np
import reference

from ..ragged import dense, like, require
from ..sketch import enum
from .gradients import upstream_for
from .pooling import random_weights, small_ids
from .row_math import widen
from .sorting import FLOATS

KINDS = ["sgd", "adagrad", "rowwise_adagrad", "adam"]
# A row loses its sum, and a second table notes the greatest element of that.
REGION = """{
^bb0(%sum: T, %old: T, %mark: T):
%new = arith.subi %old, %sum : T
%most = jagged.across max %sum : T
%both = arith.xori %mark, %most : T
jagged.yield %new, %both : T, T
}"""


def _operands(s, element):
    ids = small_ids(s, s.tensor(["int"]))
    [table] = random_weights(s, ids, 1, element=element)

    def look_up(ids, table):
        return like(ids, table.array[ids.data], ids.rank)

    return upstream_for(s, element, look_up, ids, table), ids, table


def _sum_rows(upstream, ids, table):
    items = upstream.data.reshape(-1, *table.shape[1:])
    return reference.scatter_add(len(table), ids.data, items)


def scatter(s):
    element = s.rng.choice(["i8", "i32", "i64"])
    upstream, ids, table = _operands(s, element)
    marks = s.argument(element, lambda case, x: case.array(element, (len(x),)), table)

    def compute(upstream, ids, table, marks):
        sums = _sum_rows(upstream, ids, table)
        return [dense(table.array - sums), dense(marks.array ^ sums.reshape(len(sums), -1).max(1))]

    operands, types = [upstream, ids, table, marks], [table.type, marks.type]
    text = (
        f"jagged.scatter $0 at $1 into $2, $3 : ({', '.join(str(x.type) for x in operands)})"
        f" -> ({table.type}, {marks.type}) {REGION.replace('T', element)}"
    )
    s.written("jagged.scatter", text, operands, compute, types)


def sparse_step(s):
    upstream, ids, table = _operands(s, s.rng.choice(["f32", "f64"]))
    decay, is_decoupled = s.rng.choice([0.0, 0.5]), s.chance(0.5)

    def compute(upstream, ids, tables, _):
        [table], used = tables, np.unique(ids.data)
        widen(upstream.data)
        # Here both kinds of decay come to the same.
        rows = widen(table.array)
        rows[used] -= 0.25 * (_sum_rows(upstream, ids, table)[used] + decay * rows[used])
        return dense(rows.astype(table.data.dtype))

    operands = [upstream, ids, [table], [s.constant(0.25, "f64"), s.constant(decay, "f64")]]
    named = {"kind": enum("sgd", KINDS), "decoupled": is_decoupled and "unit"}
    s.rough_op("sparse_step", operands, compute, sized=True, **named)


def quantize_rows(s):
    element, bits = s.rng.choice(sorted(FLOATS)), s.rng.choice([4, 8])
    width = s.rng.choice([2, 6, 16, 40, 72])
    x = s.argument(element, lambda case: case.array(element, (case.between(0, 20), width)))

    def quantize(x):
        require(np.isfinite(widen(x.array)).all())
        # A minimum of either zero would do.
        require(not np.signbit(x.data[x.data == 0]).any())
        return dense(bag_models.quantize(x.array, bits))

    def dequantize(x):
        return dense(bag_models.dequantize(x.array, bits))

    data = s.op("quantize_rows", [x], quantize, bits=str(bits))
    s.rough_op("dequantize_rows", [data], dequantize, bits=str(bits))
