"""`faults=result` on random programs: it reports what the runtime would, and goes on safely."""

import numpy as np
import pytest
from built_tools import run_tool
from generator import check, storage
from generator.elements import ELEMENTS
from generator.generate import generate
from guard_pages import limited_memory
from jagged import _native
from samples import seeds

pytestmark = pytest.mark.cpu_only


def compile_both(program):
    """The plain lowering that stops at a fault, and the one that gives it as a result."""
    source = run_tool("jagged-opt", "--convert-jagged-to-linalg=faults=result", source=str(program))
    assert "jaggedRuntime" not in source
    arguments, results = (
        [ELEMENTS[name] for value in values for name in storage.part_elements(value.type)]
        for values in (program.arguments(), program.results)
    )
    codes = [element.dlpack_code for element in arguments]
    kinds = [(element.dtype, True) for element in [*results, ELEMENTS["i64"]]]
    stopping = _native.Program(
        str(program), "canonicalize=false fuse=false", b"", codes, kinds[:-1]
    )
    return stopping, _native.Program(source, "portable=true", b"", codes, kinds)


@pytest.mark.parametrize("seed", seeds(24))
def test_it_agrees_with_the_runtime(seed, rng):
    program, cases = generate(seed)
    stopping, reporting = compile_both(program)
    for case in cases:
        if check.size_of(program, case) > 5000:
            continue
        arguments = check.arguments_of(program, case)
        check.run(program, reporting, case)
        *results, report = reporting.call(arguments)
        assert report.tolist() == [0, 0, 0]

        lists = [a for a in arguments if a.dtype in (np.int32, np.int64) and a.ndim and a.size]
        for array in lists:
            at, right = tuple(rng.integers(array.shape)), array.copy()
            array[at] = rng.choice([-9000, 9000])
            with limited_memory(2**30):
                *spoiled, (kind, _, _) = reporting.call(arguments)
                try:
                    stopping.call(arguments)
                except (ValueError, IndexError):
                    # The two need not read the same entries where no result depends on them.
                    assert kind != 0 or [a.shape for a in spoiled] == [a.shape for a in results]
                    assert kind != 0 or spoiled[0].tobytes() == results[0].tobytes()
                else:
                    assert kind == 0
            array[...] = right
