"""Random chains that change the rank and the jagged axes, with every number a literal."""

import jagged
import nested
import numpy as np
import pytest
from indices import jagged_pattern, random_index
from pipelines import for_jagged, pick
from samples import PLACEMENTS, random_kind, seeds


def index(rng, x):
    pattern = jagged_pattern(rng, max(x.depth, 1), x.ndim)
    if not x.depth and pattern.startswith(("jagged", "keep")):
        raise IndexError("a jagged index needs a jagged tensor")
    items = random_index(rng, pattern, x)
    if not x.depth:
        x.unwrap()[items]
    given = {nested: items, jagged: tuple(for_jagged(items))}
    return f"x[{items}]", lambda ops, x: x[given[ops]]


def pad(rng, x):
    mode = pick(rng, ["constant", "constant", "edge", "reflect", "wrap"])
    least = -1 if mode == "constant" else 0
    pads = (rng.integers(least, 3, (x.ndim, 2)) * (rng.random((x.ndim, 1)) < 0.5)).tolist()
    return f"pad {pads} {mode}", lambda ops, x: ops.pad(x, pads, mode=mode, fill=7)


def concat(rng, x):
    axis = int(rng.integers(x.ndim))
    cut = (slice(None),) * axis + (slice(1, None),)
    return f"concat {axis}", lambda ops, x: ops.concat([x[cut], x], axis)


def regroup(rng, x):
    lengths = rng.multinomial(len(x), [0.3, 0.2, 0.5])
    return f"regroup {lengths}", lambda ops, x: ops.regroup(x, lengths)


def arithmetic(rng, x):
    per_row = rng.integers(1, 9, (len(x), *[1] * (x.ndim - x.depth - 1)))
    if x.depth and rng.random() < 0.5:
        return f"x * {per_row}", lambda _, x: x * per_row
    return "x + x", lambda _, x: x + x


def to_dense(rng, x):
    options = {"shape": rng.choice([-1, -1, 0, 1, 2, 3, 4], x.ndim).tolist(), "fill": 7}
    options |= pick(rng, PLACEMENTS)
    return f"to_dense {options}", lambda ops, x: ops.to_dense(x, **options)


def describe_rows(rng, x):
    name = pick(rng, ["reduce", "reduce", "flatten", "flatten", "positions"])
    return name, lambda ops, x: getattr(ops, name)(x)


def draw_chain(rng, x):
    """Steps that are valid for `x`, and what each gives."""
    steps, results, count = [], [], rng.integers(2, 6)
    while len(steps) < count and 0 < x.ndim <= 6:
        for_jagged_only = [to_dense, describe_rows] if x.depth else []
        make = pick(rng, [index, index, index, pad, concat, regroup, arithmetic, *for_jagged_only])
        try:
            name, step = make(rng, x)
            with np.errstate(over="ignore"):
                x = step(nested, x)
        except (IndexError, ValueError):
            continue
        print(name, x)
        steps.append(step)
        results.append(x)
    return steps, results


@pytest.mark.parametrize("seed", seeds(6))
def test_chains(rng, seed):
    kind = random_kind(rng, dtype="int64")
    x, lists = kind.draw(rng, rows=int(rng.integers(3, 7)))
    print(kind, lists)
    steps, expected = draw_chain(rng, lists)
    also_returned = int(rng.integers(len(steps))) if seed % 3 == 0 else -1

    def run(x):
        results = [x := step(jagged, x) for step in steps]
        return results[-1], results[also_returned]

    last, other = jagged.jit(run)(x)
    nested.assert_same(last, expected[-1])
    nested.assert_same(other, expected[also_returned])
