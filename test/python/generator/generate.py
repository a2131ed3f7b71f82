"""The program of a seed."""

from .ops import (
    elementwise,
    grouping,
    indexing,
    keyed,
    layouts,
    padding,
    pooling,
    products,
    rectangles,
    row_math,
    sorting,
    tables,
    training,
    upstream,
)
from .program import Program
from .sketch import Sketch


def _uniform_root(s):
    s.root(is_uniform=True)


LAYOUTS = [layouts.from_offsets, layouts.from_lengths, layouts.from_row_ids]
KEYED = [
    *(keyed.lookup, keyed.permute, keyed.slice_, keyed.concat, keyed.select, keyed.expand),
    *(keyed.remap, keyed.embed, keyed.embed, keyed.reduce) * 2,
]
WEIGHTS = {
    indexing.getitem: 16,
    rectangles.to_dense: 12,
    padding.pad: 7,
    padding.pad_twice: 3,
    elementwise.map_: 7,
    pooling.reduce: 7,
    pooling.embed: 7,
    tables.remap: 7,
    grouping.concat: 5,
    keyed.pack: 9,
    upstream.add: 3,
    rectangles.unpad: 4,
    layouts.assume: 3,
    upstream.branch: 3,
    **dict.fromkeys([rectangles.round_trip, rectangles.from_computed_dense, rectangles.mask], 2),
    **dict.fromkeys([rectangles.repad, grouping.select_keys], 2),
    **dict.fromkeys([grouping.regroup, grouping.flatten, grouping.positions], 2),
    **dict.fromkeys([layouts.compact, layouts.values, layouts.cast, layouts.lengths], 2),
    **dict.fromkeys([layouts.pack_dense, layouts.repack, layouts.layout, layouts.offsets], 1.5),
    **dict.fromkeys([layouts.row_count, layouts.max_length, tables.append_ids], 1),
    **dict.fromkeys([indexing.getitem_grad, padding.pad_grad], 1.5),
    tables.update_hashed: 0.8,
    tables.update_sorted: 5,
    pooling.embed_grad: 4,
    **dict.fromkeys([sorting.sort, row_math.monoid, row_math.aggregate, row_math.softmax], 5),
    **dict.fromkeys([sorting.top_k, sorting.unique, sorting.mark_firsts, sorting.hash_bytes], 3),
    **dict.fromkeys([row_math.cumsum, row_math.normalize, row_math.row_map], 3),
    **dict.fromkeys([sorting.unique_ids, sorting.bucketize, sorting.group_by], 1.5),
    **dict.fromkeys([row_math.activate, row_math.multi_map, row_math.reshape], 1.5),
    **dict.fromkeys([row_math.iota, row_math.repeat], 1),
    **dict.fromkeys([products.contract, products.outer_sum, products.linear], 8),
    products.contract_map: 4,
    **dict.fromkeys([training.scatter, training.sparse_step, training.quantize_rows], 2),
    **dict.fromkeys([products.attention, products.hstu_attention, products.attend], 1.5),
}
_ON_LAYOUTS = [layouts.pack, layouts.pack, layouts.pack, rectangles.from_dense]
# What best follows a recipe, because a rewrite or a fusion rule looks for the two.
FOLLOWERS = {
    **dict.fromkeys([*LAYOUTS, layouts.layout], _ON_LAYOUTS),
    **dict.fromkeys([keyed.pack, keyed.permute, keyed.slice_, keyed.concat], KEYED),
    **dict.fromkeys([keyed.select, keyed.expand], KEYED),
    keyed.remap: [keyed.embed],
    keyed.embed: [keyed.reduce],
    _uniform_root: [rectangles.to_dense],
    indexing.getitem: [layouts.compact, rectangles.to_dense, indexing.getitem, pooling.reduce],
    rectangles.to_dense: [padding.pad, padding.pad, rectangles.to_dense, rectangles.mask],
    tables.remap: [pooling.embed],
    pooling.embed: [pooling.reduce],
    layouts.pack: [rectangles.to_dense, layouts.lengths, layouts.max_length, layouts.values],
    **dict.fromkeys([layouts.assume, layouts.cast, upstream.branch], (rectangles.to_dense,)),
}


def _follow(s, recipe):
    """Tries recipes until one fits, and gives it."""
    for _ in range(40):
        is_open = s.pool[-1].type.kind in ("layout", "keyed")
        if recipe in FOLLOWERS and s.chance(0.85 if is_open else 0.4):
            chosen = s.rng.choice(FOLLOWERS[recipe])
        else:
            [chosen] = s.rng.choices([*WEIGHTS], [*WEIGHTS.values()])
        with s.attempt():
            chosen(s)
            return chosen
    return None


def _unused(s):
    used = {operand for step in s.steps if step.text for operand in step.operands}
    return [value for value in s.pool if value.step.text and value not in used]


def generate(seed):
    """A program, and the cases that hold its arguments and results."""
    s, recipe = Sketch(seed), None
    while not s.pool:
        with s.attempt():
            [recipe] = s.rng.choices([Sketch.root, _uniform_root, *LAYOUTS], [76, 12, 4, 4, 4])
            recipe(s)
    count = s.rng.choice([2, 2, 2, 3, 3, 3, 4, 4, 5])
    for _ in range(count + (recipe in LAYOUTS)):
        if sum(step.name.startswith("jagged.") for step in s.steps) <= count:
            recipe = _follow(s, recipe)
    for value in _unused(s):
        if value.type.kind == "keyed":
            with s.attempt():
                keyed.unpack(s, value)
    made = [value for value in s.pool if value.step.text and value.type.kind != "keyed"]
    unused = _unused(s)
    results = [value for value in made if value in unused or s.chance(0.1)]
    return Program(s.steps, results + s.rough or made[-1:] or s.pool[:1]), s.cases
