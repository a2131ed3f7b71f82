"""Takes one program through the compiler, and runs it on the lines of a text file."""

import argparse
import functools
import hashlib
import io
import re
import shutil
import string
import subprocess
import sys
import textwrap
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jagged
import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

ROOT = Path(__file__).resolve().parents[2]
JAGGED_OPT = Path(jagged.__file__).parents[2] / "bin" / "jagged-opt"
OUTPUT = Path("build", "demo")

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


def read_words(path: Path) -> list[list[str]]:
    """The words of each line, in lower case and without the punctuation around them."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return [
                [word for part in line.lower().split() if (word := part.strip(string.punctuation))]
                for line in file
            ]
    except OSError as error:
        sys.exit(f"demo: cannot read {path}: {error.strerror}")
    except UnicodeDecodeError as error:
        sys.exit(f"demo: {path} is not UTF-8 text: {error.reason}")


@functools.cache
def word_id(word: str) -> int:
    digest = hashlib.blake2b(word.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def hash_lines(lines: list[list[str]]) -> Any:
    ids = np.array([word_id(word) for line in lines for word in line], np.int64)
    return jagged.from_lengths(ids, np.array([len(line) for line in lines], np.int64))


def rank_commonest(ids: Integers) -> tuple[Integers, Integers]:
    """The commonest ids in ascending order, and their slots, which follow their rank."""
    distinct, counts = np.unique(ids, return_counts=True)
    ranked = distinct[np.argsort(-counts, kind="stable")[:VOCABULARY]]
    ranks = np.argsort(ranked).astype(np.int64)
    return ranked[ranks], RARE + 1 + ranks


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"    {line}" if len(line) <= 112 else f"    {line[:108]} ...")


def lower(source: str, name: str, *flags: str) -> str:
    """Runs jagged-opt, and keeps and names the whole result."""
    path = OUTPUT / f"{name}.mlir"
    done = subprocess.run([JAGGED_OPT, *flags], input=source, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"demo: jagged-opt failed:\n{done.stderr}")
    path.write_text(done.stdout)
    quoted = [re.sub(r"=(.* .*)", r'="\1"', flag) for flag in flags]
    print(f"  {' '.join(['jagged-opt', *quoted])} > {path}")
    return done.stdout


def ops_of(ir: str) -> list[str]:
    """The body of the one function, without the types of the operands."""
    body = textwrap.dedent("\n".join(ir.strip().splitlines()[2:-3]))
    return re.sub(r" : \(.*\) ->", " :", body).splitlines()


def form_of(explanation: str) -> str:
    return explanation.strip().rpartition(": to_dense takes ")[2]


def show_forms(arguments: tuple[Any, ...], words: list[list[str]]) -> None:
    print("\n2. The form of to_dense follows from what is known about the lengths")
    print(f"  Whole lines take {form_of(features.explain(*arguments))}.")
    ops = ops_of(lower(features.source(*arguments), "2-canonical", "--canonicalize"))
    show(op for op in ops if "to_dense" in op)
    first_words = hash_lines([line[:1] for line in words if line])
    first_three = hash_lines([line[:3] for line in words if len(line) >= 3])
    for name, title, x in [
        ("length-1", "First words, with assume(length=1),", first_words.assume(length=1)),
        ("uniform", "First three, with assume(uniform=True),", first_three.assume(uniform=True)),
    ]:
        print(f"  {title} take {form_of(rectangle.explain(x))}.")
        ops = ops_of(lower(rectangle.source(x), f"2-{name}", "--canonicalize"))
        dense = rectangle(x)
        shares = np.shares_memory(dense, x.values) if dense.size else "nothing to share"
        show([ops[-1], f"shape {dense.shape}, shares memory with the input: {shares}"])


def show_linalg(source: str) -> None:
    print("\n3. Upstream dialects only")
    ir = lower(source, "3-linalg", "--canonicalize", "--convert-jagged-to-linalg")
    loops = re.findall(r"^( +)(%\S+ = linalg\.generic.*?^\1}[^\n]*)", ir, re.DOTALL | re.MULTILINE)
    print(f"  {len(loops)} linalg.generic ops, of which the last is the pad:")
    show(textwrap.dedent("".join(loops[-1])).splitlines())


def show_cpu_code(source: str) -> None:
    print("\n4. Vectors and threads for this CPU")
    lines = [line.strip() for line in lower(source, "4-llvm", "--jagged-to-llvm").splitlines()]
    vectors = [line for line in lines if "vector<" in line]
    loops = [line for line in lines if "call @jaggedRuntimeParallelFor" in line]
    print(f"  {len(vectors)} ops on vectors, and {len(loops)} loops that run as parallel tasks:")
    for kind in ("load", "store"):
        show([line for line in vectors if kind in line][:1])
    show(loops[:1])


def show_gpu_code(source: str) -> None:
    print("\n5. Kernels for an NVIDIA GPU. They are only compiled: nothing here runs on a GPU")
    ir = lower(source, "5-nvvm", "--jagged-to-nvvm=chip=sm_90 format=isa")
    escaped = "".join(re.findall(r'assembly = "([^"]*)"', ir))
    ptx = re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped)
    path = OUTPUT / "5-kernels.ptx"
    path.write_text(ptx)
    print(f"  {ptx.count('.entry ')} kernels in {path}:")
    lines = [" ".join(line.split()) for line in ptx.splitlines()]
    for part in (".target", ".entry", "ld.global.v", "st.global.v"):
        show([line for line in lines if part in line][:1])
    if shutil.which("ptxas"):
        lower(source, "5-cubin", "--jagged-to-nvvm=chip=sm_90 format=bin")
        print("  ptxas assembled them.")
    else:
        print("  Assembling them was skipped, since ptxas is not on the PATH.")


def best_milliseconds(function: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(function, number=1, repeat=30))


def main() -> None:
    parser = argparse.ArgumentParser(prog="demo", description=__doc__)
    parser.add_argument("text", nargs="?", type=Path, help="UTF-8; by default the project's docs")
    text = parser.parse_args().text
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    paths = [text] if text else [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    words = [line for path in paths for line in read_words(path)]
    if not JAGGED_OPT.exists():
        sys.exit(f"demo: {JAGGED_OPT} is missing; run `make demo`")
    OUTPUT.mkdir(parents=True, exist_ok=True)

    lines = hash_lines(words)
    sorted_ids, slots = rank_commonest(lines.values)
    table = jagged.SortedTable.from_arrays(sorted_ids, slots, miss_slot=RARE)
    with_words = np.flatnonzero(lines.lengths)
    rows = np.random.default_rng(0).choice(with_words, BATCH if len(with_words) else 0)
    print(
        f"{text or 'README.md and docs'}: {len(lines)} lines as rows, "
        f"{len(lines.values)} words as 64-bit ids, at most {lines.max_length} in a line.\n"
        f"The program takes {len(rows)} randomly drawn lines, maps the {len(slots)} commonest "
        f"words to slots (others to {RARE}),\ncuts or fills each line to {WIDTH} (with {BLANK}), "
        f"and puts a start mark ({START}) in front."
    )

    print("\n1. The program, traced from Python (operand types are left out)")
    source = features.source(lines, rows, table)
    show(ops_of(lower(source, "1-source")))
    show_forms((lines, rows, table), words)
    show_linalg(source)
    show_cpu_code(source)
    show_gpu_code(source)

    ours = functools.partial(features, lines, rows, table)
    numpy = functools.partial(
        features_in_numpy, lines.values, lines.offsets, rows, sorted_ids, slots
    )
    result = ours()
    print(f"\n6. The result on the CPU, of shape {result.shape}")
    for row, cells in zip(rows[:3], result, strict=False):
        show([f"{''.join(f'{cell:5}' for cell in cells)}  {' '.join(words[row][:WIDTH])!r}"])
    if not np.array_equal(result, numpy()):
        sys.exit("demo: the result differs from NumPy's")
    print(
        f"  It equals NumPy's. Best of 30 calls, once compiled: "
        f"jagged {best_milliseconds(ours):.3f} ms, NumPy {best_milliseconds(numpy):.3f} ms."
    )


if __name__ == "__main__":
    main()
