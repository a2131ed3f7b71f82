"""Faults to plant in the compiler. An op and a pipeline that each needs keep the search short."""

from typing import NamedTuple


class Fault(NamedTuple):
    summary: str
    path: str
    right: str
    wrong: str
    op: str = "jagged"
    pipeline: str = "tuned"


FAULTS = [
    Fault(
        "uniform form: `keep last` cuts dense axes at their start too",
        "lib/Dialect/Jagged/IR/ToDenseForms.cpp",
        "starts.push_back(isJagged(axis) && op.getKeep()",
        "starts.push_back(op.getKeep()",
        "jagged.to_dense",
    ),
    Fault(
        "pattern: two pads merge though the first crops",
        "lib/Dialect/Jagged/IR/PadForms.cpp",
        " || first.getCapacity() || !onlyGrows(first))",
        " || first.getCapacity())",
        "jagged.pad",
    ),
    Fault(
        "fold: `from_dense` undoes a `to_dense` that padded on the other side",
        "lib/Dialect/Jagged/IR/DenseOps.cpp",
        "dense.getPadSide() != op.getPadSide() || ",
        "",
        "jagged.from_dense",
    ),
    Fault(
        "facts: a view of some rows counts as compact",
        "lib/Dialect/Jagged/IR/IndexOps.cpp",
        "indexing.isView() || ",
        "",
        "jagged.compact",
    ),
    Fault(
        "facts: the result of a branch is uniform if either side is",
        "lib/Analysis/RowFacts.cpp",
        "level.uniform && more.uniform",
        "level.uniform || more.uniform",
        "jagged.cast",
    ),
    Fault(
        "`mark_firsts` marks the last of the equal items of a short row",
        "lib/Lowering/Ops/LowerSort.cpp",
        "other = row.items.length - 1 - step;",
        "other = step;",
        "jagged.mark_firsts",
    ),
    Fault(
        "lowering: `wrap` goes wrong where it adds more than a row's length",
        "lib/Lowering/Ops/LowerPad.cpp",
        "(period - before % period)",
        "(period - before)",
        "jagged.pad",
        "portable",
    ),
    Fault(
        "lowering: a chunk of offsets is raised by the base of the one before",
        "lib/Target/Cpu/Scan.cpp",
        "emit.load(bases, number + 1)",
        "emit.load(bases, number)",
    ),
    Fault(
        "CPU schedule: the last of several tasks is lost unless it is full",
        "lib/Target/Cpu/Schedule/Tasks.cpp",
        "size.ceilDiv(grain).max(1)",
        "(size / grain).max(1)",
    ),
    Fault(
        "GPU schedule: the longest row is looked for in half of each warp",
        "lib/Target/Gpu/Schedule/Reductions.cpp",
        "distance = kWarpThreads / 2; distance > 0; distance /= 2)\n      largest",
        "distance = kWarpThreads / 4; distance > 0; distance /= 2)\n      largest",
        pipeline="gpu",
    ),
    Fault(
        "the last row of a word of bits counts as empty",
        "lib/Target/Cpu/Teams.cpp",
        "one.when(~isEmpty(first + bit), 0) << bit",
        "one.when(~isEmpty(first + bit) & (bit < 63), 0) << bit",
        "jagged.sort",
    ),
    Fault(
        "a merge takes the right one of equal items first",
        "lib/Lowering/Loops/Merge.cpp",
        "rankAt(first) <= rankAt(second)",
        "rankAt(first) < rankAt(second)",
        "jagged.sort",
        pipeline="gpu",
    ),
    Fault(
        "a piece of a long row starts its running sum one piece early",
        "lib/Lowering/Loops/RowLoops.cpp",
        "(isReversed ? all - 1 - own : own).min(all)",
        "(isReversed ? all - 1 - own : own).min(all - 2)",
        "jagged.cumsum",
    ),
    Fault(
        "a product leaves out a fifth row at the end of a tile",
        "lib/Target/Cpu/Schedule/Products.cpp",
        "own.second - row > kLastRows,",
        "own.second - row > kLastRows + 1,",
        "jagged.contract",
    ),
    Fault(
        "attention does not shrink its sums when the largest score grows",
        "lib/Lowering/Loops/AttentionTiles.cpp",
        "set(Change, query, change);",
        "set(Change, query, emitFloat(emit, all.wide, 1));",
        pipeline="gradient",
    ),
    Fault(
        "the gradient of a long row misses its later rounds",
        "lib/Lowering/Loops/AttentionTiles.cpp",
        "when(round < parts, 0)",
        "when(round < 1, 0)",
        pipeline="gradient",
    ),
    Fault(
        "4-bit codes are read in the wrong order",
        "lib/Lowering/Ops/LowerQuantized.cpp",
        "((position & 1).to(word) * 4)",
        "((~position & 1).to(word) * 4)",
        "jagged.dequantize_rows",
    ),
    Fault(
        "unpadding: any negative fill hides a key",
        "lib/Dialect/Jagged/Transforms/Unpad/Veils.cpp",
        "-65504 : -0.99e9",
        "-65504 : -1",
        pipeline="unpad",
    ),
    Fault(
        "unpadding: a row in which a finite fill hides all keys is packed too",
        "lib/Dialect/Jagged/Transforms/Unpad/Veils.cpp",
        "finite(needsOther, needsOther || std::isfinite(fill))",
        "finite(needsOther, false)",
        pipeline="unpad",
    ),
]
