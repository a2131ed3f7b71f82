"""A program and one case as a lit test, which expects the reference's results."""

import shlex

import numpy as np
from built_tools import run_tool

from . import storage
from .check import PIPELINES, size_of

# More would not fit a command line.
MOST_ELEMENTS = 5000


def _literal(array):
    if array.ndim:
        return f"[{','.join(_literal(array[at, ...]) for at in range(len(array)))}]"
    if array.dtype.kind == "c":
        return f"({_literal(array.real)},{_literal(array.imag)})"
    if array.dtype == "V16":
        return str(int.from_bytes(array.tobytes(), "little", signed=True))
    if array.dtype.kind in "biu":
        return str(int(array))
    return f"0x{array.tobytes()[::-1].hex()}" if np.isnan(array) else repr(float(array))


def _inputs(values, case):
    inputs = []
    for value in values:
        first, *others = map(_literal, storage.to_arrays(case.values[value], value.type))
        inputs += ["values=" * (value.type.kind == "jagged") + first, *others]
    return inputs


def _printed(value, case):
    identity = f"func.func @main(%x: {value.type}) -> {value.type} {{ return %x : {value.type} }}"
    return run_tool("jagged-run", "-", *_inputs([value], case), source=identity).strip()


def lit_test(program, case, pipeline):
    if size_of(program, case) > MOST_ELEMENTS:
        return f"// It fails only on an input with {case.size}, too large to print.\n{program}"
    flags = PIPELINES[pipeline].replace("portable=true", "pipeline=portable").split()
    arguments = shlex.join([*_inputs(program.arguments(), case), *(f"--{own}" for own in flags)])
    return "\n".join(
        [
            f"// RUN: jagged-run %s {arguments} | %{{expect}} CHECK",
            *(f"// CHECK{{LITERAL}}: {_printed(value, case)}" for value in program.results),
            run_tool("jagged-opt", "--no-implicit-module", source=str(program)),
        ]
    )
