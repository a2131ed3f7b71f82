"""The second program: features from the ids of words, in one fused kernel."""

import functools
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

import jagged
import numpy as np
from lowering import best_milliseconds, lower, ops_of, save, show, show_cpu_code, show_gpu_code
from words import Integers, hash_lines

BATCH, WIDTH, VOCABULARY = 16384, 12, 1000
# The slots that stand for no word of the table.
BLANK, START, RARE = 0, 1, 2


@jagged.jit
def features(lines: Any, rows: Any, table: jagged.SortedTable) -> Any:
    slots = jagged.remap(lines[rows], table)
    dense = jagged.to_dense(slots, WIDTH, fill=BLANK)
    return jagged.pad(dense, [(0, 0), (1, 0)], fill=START)


@jagged.jit
def rectangle(x: Any) -> Any:
    return jagged.to_dense(x)


def features_in_numpy(
    ids: Integers, offsets: Integers, rows: Integers, sorted_ids: Integers, slots: Integers
) -> Integers:
    """Looks up only the ids that are kept, and writes them straight into the padded result."""
    positions = offsets[rows, None] + np.arange(WIDTH)
    is_word = positions < offsets[rows + 1, None]
    kept = ids[positions[is_word]]
    entries = np.minimum(np.searchsorted(sorted_ids, kept), len(sorted_ids) - 1)
    result = np.full((len(rows), 1 + WIDTH), BLANK, np.int64)
    result[:, 0] = START
    result[:, 1:][is_word] = np.where(sorted_ids[entries] == kept, slots[entries], RARE)
    return result


def rank_commonest(ids: Integers) -> tuple[Integers, Integers]:
    """The commonest ids in ascending order, and their slots, which follow their rank."""
    distinct, counts = np.unique(ids, return_counts=True)
    ranked = distinct[np.argsort(-counts, kind="stable")[:VOCABULARY]]
    ranks = np.argsort(ranked).astype(np.int64)
    return ranked[ranks], RARE + 1 + ranks


def form_of(explanation: str) -> str:
    return explanation.split(": to_dense takes ")[1].splitlines()[0]


def show_forms(source: Path, arguments: tuple[Any, ...], words: list[list[str]]) -> None:
    print("\n6. The form of to_dense follows from what is known about the lengths")
    print(f"  Whole lines take {form_of(features.explain(*arguments))}.")
    ops = ops_of(lower(source, "6-canonical", "--canonicalize"))
    show(op for op in ops if "to_dense" in op)
    first_words = hash_lines([line[:1] for line in words if line])
    first_three = hash_lines([line[:3] for line in words if len(line) >= 3])
    for name, title, x in [
        ("length-1", "First words, with assume(length=1),", first_words.assume(length=1)),
        ("uniform", "First three, with assume(uniform=True),", first_three.assume(uniform=True)),
    ]:
        print(f"  {title} take {form_of(rectangle.explain(x))}.")
        ops = ops_of(lower(save(rectangle.source(x), name), f"6-{name}", "--canonicalize"))
        dense = rectangle(x)
        shares = np.shares_memory(dense, x.values) if dense.size else "nothing to share"
        show([ops[-1], f"shape {dense.shape}, shares memory with the input: {shares}"])


def show_linalg(source: Path) -> None:
    print("\n7. Upstream dialects only")
    ir = lower(source, "7-linalg", "--canonicalize", "--convert-jagged-to-linalg")
    loops = re.findall(r"^( +)(%\S+ = linalg\.generic.*?^\1}[^\n]*)", ir, re.DOTALL | re.MULTILINE)
    print(f"  {len(loops)} linalg.generic ops, of which the last is to_dense:")
    show(textwrap.dedent("".join(loops[-1])).splitlines())


def show_features(lines: Any, words: list[list[str]]) -> float:
    """Gives its gain over NumPy."""
    sorted_ids, slots = rank_commonest(lines.values)
    table = jagged.SortedTable.from_arrays(sorted_ids, slots, miss_slot=RARE)
    with_words = np.flatnonzero(lines.lengths)
    rows = np.random.default_rng(0).choice(with_words, BATCH if len(with_words) else 0)
    print(
        f"\nThe second program takes {len(rows)} random lines, maps the {len(slots)} commonest "
        f"words to slots (others to {RARE}),\ncuts or fills each line to {WIDTH} (with {BLANK}), "
        f"and puts a start mark ({START}) in front."
    )

    print("\n5. The program, traced from Python (operand types are left out)")
    source = save(features.source(lines, rows, table), "features")
    show(ops_of(lower(source, "5-source")))
    show_forms(source, (lines, rows, table), words)
    show_linalg(source)
    print("\n8. Vectors and threads for this CPU")
    show_cpu_code(source, "8-llvm", "load", "store")
    print("\n9. The same for a GPU")
    show_gpu_code(source, 9, "ld.global", "st.global")

    ours = functools.partial(features, lines, rows, table)
    numpy = functools.partial(
        features_in_numpy, lines.values, lines.offsets, rows, sorted_ids, slots
    )
    result = ours()
    print(f"\n10. The result on the CPU, of shape {result.shape}: the slots of three lines")
    for row, cells in zip(rows[:3], result, strict=False):
        show([f"{''.join(f'{cell:5}' for cell in cells)}  {' '.join(words[row][:WIDTH])!r}"])
    if not np.array_equal(result, numpy()):
        sys.exit("demo: the result differs from NumPy's")
    own, theirs = map(best_milliseconds, (ours, numpy))
    print(f"  All rows equal NumPy's. Best of 30: jagged {own:.3f} ms, NumPy {theirs:.3f} ms.")
    return theirs / own
