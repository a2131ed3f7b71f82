"""Every op, with a guard page beside each argument, table, temporary and result.

On the simulated GPU, which bounds each access of a kernel itself, they guard the host's side.
"""

import re
from pathlib import Path

import jagged
import numpy as np
import pytest
from batches import Sizes
from catalogue import CALLS, Ir
from guard_pages import Allocator, guarded
from outcomes import Refusal, attempt, draw, run_guarded
from samples import IS_ON_GPU, ROUNDS

SMALL = [Sizes(0, 3), Sizes(1, 0), Sizes(1, 1), Sizes(3, 70), Sizes(33, 3), Sizes(9, 18)]
LONG_ROWS, SEVERAL_TASKS, STREAMED = Sizes(3, 1200), Sizes(17_000, 9), Sizes(2200, 4000)
SIZES = SMALL if IS_ON_GPU else [*SMALL, LONG_ROWS, SEVERAL_TASKS]


def check(name, all_sizes, rounds=1):
    call = CALLS[name]
    for seed, sizes in enumerate(all_sizes * rounds):
        expected = attempt(call.function, *draw(call, seed, sizes)[1], is_whole=True)
        assert not isinstance(expected, Refusal), (name, seed, expected)
        for at_end in (False, True):
            is_same = run_guarded(call, seed, sizes, at_end, is_whole=True) == expected
            assert is_same, (name, seed, sizes, at_end)


@pytest.mark.cpu_only
def test_the_catalogue_has_every_op():
    def source(call):
        if isinstance(call.function, Ir):
            return call.function.source
        return jagged.jit(call.function).source(*draw(call, 0, Sizes(3, 3))[1])

    reference = Path(__file__).parents[2] / "docs/reference/ops.md"
    ops = set(re.findall(r"^### `(jagged\.\w+)`", reference.read_text(), re.MULTILINE))
    # A table cannot be updated in a traced function.
    text = "".join(source(call) for name, call in CALLS.items() if " update" not in name)
    assert len(ops) > 40
    assert ops - set(re.findall(r"jagged\.\w+", text)) == set()


@pytest.mark.parametrize("name", CALLS)
def test_nothing_outside_a_buffer_is_touched(name):
    check(name, SIZES, ROUNDS)


@pytest.mark.large
@pytest.mark.cpu_only
@pytest.mark.parametrize("name", CALLS)
def test_nothing_outside_a_streamed_result_is_touched(name):
    check(name, [STREAMED])


# Keyed ops, updates and pullbacks compile slowly, and have the loops of the others.
VECTORIZED = [
    name
    for name, call in CALLS.items()
    if ROUNDS > 1
    or not ({"keyed", "variable"} & {*call.inputs} or re.search("update|pullback", name))
]


def widths():
    """The option for each vector width. This CPU's own needs none, and so is compiled already."""
    flags = Path("/proc/cpuinfo").read_text().split()
    own = 64 if "avx512bw" in flags else 32 if "avx2" in flags else 16
    return {16: "cpu=x86-64", 32: "vector-bytes=32", 64: "vector-bytes=64"} | {own: ""}


@pytest.mark.cpu_only
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("width", [16, 32, 64])
def test_at_each_vector_width_and_thread_count(run_python, width, threads):
    code = f"""
        from jagged import _native
        from test_guard_pages import *
        compile = _native.Program
        _native.Program = lambda ir, flags, *rest: compile(ir, flags + " {widths()[width]}", *rest)
        for name in VECTORIZED:
            check(name, [SEVERAL_TASKS] if {threads} > 1 else [*SMALL, LONG_ROWS], ROUNDS)
        print(name)
    """
    assert run_python(code, JAGGED_NUM_THREADS=str(threads)) == VECTORIZED[-1]


STRAY = Ir(
    """func.func @main(%a: !words, %read: index, %written: index) -> !words {
      %zero = arith.constant 0 : index
      %size = tensor.dim %a, %zero : !words
      %empty = tensor.empty(%size) : !words
      %word = tensor.extract %a[%read] : !words
      %result = tensor.insert %word into %empty[%written] : !words
      return %result : !words
    }""",
    results=1,
)


def stray(size, read, written, at_end):
    with Allocator(at_end).lent():
        return STRAY(guarded(np.arange(size), at_end), read, written)[0].tobytes()


@pytest.mark.cpu_only
@pytest.mark.unsanitized
def test_a_stray_access_hits_a_guard(run_python):
    code = """
        import os, resource, signal
        from test_guard_pages import stray
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for case in [(7, 7, True), (8, 0, True), (0, 8, True), (-1, 0, False), (0, -1, False)]:
            if not os.fork():
                stray(8, *case)
                os._exit(0)
            print(os.WTERMSIG(os.wait()[1]) == signal.SIGSEGV, flush=True)
    """
    assert run_python(code).split() == ["False", "True", "True", "True", "True"]


@pytest.mark.cpu_only
def test_a_write_into_the_slack_and_a_cell_that_is_not_written_are_seen():
    with pytest.raises(AssertionError, match=r"wrote beside blocks of \[24\] bytes"):
        stray(3, 0, 3, True)
    assert stray(1, 0, 0, True) == stray(1, 0, 0, False)
    assert stray(2, 0, 0, True) != stray(2, 0, 0, False)
