"""Runs jagged-opt on a program, and shows a few lines of each stage."""

import re
import subprocess
import sys
import textwrap
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path

# The package holds the tool, whether it is installed or in a build tree.
JAGGED_OPT = sys.executable, "-c", "import jagged._tools as t; raise SystemExit(t.jagged_opt())"
OUTPUT = Path("build", "demo")


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"    {line}" if len(line) <= 112 else f"    {line[:108]} ...")


def show_first(lines: list[str], *parts: str) -> None:
    for part in parts:
        if not (found := [line for line in lines if part in line]):
            print(f"demo: no line has {part!r}", file=sys.stderr)
        show(found[:1])


def save(text: str, name: str) -> Path:
    (path := OUTPUT / f"{name}.mlir").write_text(text)
    return path


def lower(source: Path, name: str, *flags: str) -> str:
    """Runs jagged-opt, keeps the whole result, and shows the command."""
    done = subprocess.run([*JAGGED_OPT, source, *flags], capture_output=True, text=True)
    if re.search("find the `ptxas`|CUDA path", done.stderr):
        print("  Assembling them was skipped, since no CUDA Toolkit was found.")
        return ""
    if done.returncode != 0:
        sys.exit(f"demo: jagged-opt failed:\n{done.stderr}")
    quoted = [re.sub(r"=(.* .*)", r'="\1"', flag) for flag in flags]
    print(f"  {' '.join(['jagged-opt', str(source), *quoted])} > {save(done.stdout, name)}")
    return done.stdout


def ops_of(ir: str) -> list[str]:
    """The body of the one function, without the types of the operands."""
    body = textwrap.dedent("\n".join(ir.strip().splitlines()[2:-3]))
    return re.sub(r" : \(.*\) ->", " :", body).splitlines()


def show_cpu_code(source: Path, name: str, *kinds: str) -> None:
    lines = [line.strip() for line in lower(source, name, "--jagged-to-llvm").splitlines()]
    vectors = [line for line in lines if "vector<" in line]
    loops = [line for line in lines if "call @jaggedRuntimeParallelFor" in line]
    print(f"  Ops on vectors: {len(vectors)}. Loops that run as parallel tasks: {len(loops)}.")
    show_first(vectors + loops, *kinds, "ParallelFor")


def show_gpu_code(source: Path, step: int, *parts: str) -> None:
    ir = lower(source, f"{step}-nvvm", "--jagged-to-nvvm=chip=sm_90 format=isa")
    escaped = "".join(re.findall(r'assembly = "([^"]*)"', ir))
    ptx = re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped)
    path = OUTPUT / f"{step}-kernels.ptx"
    path.write_text(ptx)
    kernels = re.split(r"(?=\.visible \.entry)", ptx)[1:]
    kernel = max(kernels, key=lambda own: sum(part in own for part in parts))
    print(f"  Kernels in {path}: {len(kernels)}. These lines are from one:")
    show_first([" ".join(line.split()) for line in kernel.splitlines()], ".entry", *parts)
    if lower(source, f"{step}-cubin", "--jagged-to-nvvm=chip=sm_90 format=bin"):
        print("  ptxas assembled them.")


def best_milliseconds(function: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(function, number=1, repeat=30))
