"""The generator reaches the whole dialect, and reports and reduces what goes wrong."""

import os
import re
import signal
import subprocess

import pytest
from built_tools import BUILD, ROOT
from generator.cases import SIZES
from generator.elements import ELEMENTS
from generator.faults import FAULTS
from generator.generate import generate
from generator.isolation import isolated
from generator.lit_test import lit_test
from generator.ops import elementwise, pooling
from generator.plant import mutated_source
from generator.program import Program
from generator.reducer import reduce
from generator.sketch import Sketch
from generator.value_types import parse

pytestmark = [
    pytest.mark.cpu_only,
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def test_reaches_every_op_type_and_size():
    reference = (ROOT / "docs/reference/ops.md").read_text()
    ops = set(re.findall(r"^### `(jagged\.\w+)`", reference, re.MULTILINE))
    assert "jagged.to_dense" in ops
    missing = ops | set(ELEMENTS) | set(SIZES)
    for seed in range(1000):
        program, cases = generate(seed)
        missing -= set(re.findall(r"jagged\.\w+", re.sub(r"[!#]jagged", "", str(program))))
        missing -= {value.type.element for value in program.live_values()}
        missing -= {case.size for case in cases}
        if not missing:
            break
    assert not missing


def test_a_crash_is_reported_with_what_came_before():
    def work():
        yield {"pipelines": ["tuned"]}
        os.kill(os.getpid(), signal.SIGKILL)

    assert isolated(1, work) == {
        "pipelines": ["tuned"],
        "failure": "the process ended with code -9",
    }


def with_a_wrong_op():
    """A program of several ops, in whose text a `max` has become a `min`."""
    s, type = Sketch(0), parse("!jagged.tensor<?x[?]xi64>")
    x = s.argument("i64", lambda case: case.tensor(type), type=type)
    largest = pooling.add_reduce(s, elementwise.add_map(s, [x], "add"), "max")
    largest.step.text = largest.step.text.replace("kind = 2", "kind = 3")
    return Program(s.steps, [elementwise.add_map(s, [largest], "add")]), s.cases


def test_a_failure_becomes_a_lit_test_of_one_op(tmp_path):
    program, case = reduce(*with_a_wrong_op(), "unfused", 1)
    assert [step.name for step in program.ops()] == ["jagged.reduce"]
    assert len(case.values[program.arguments()[0]].data) <= 4

    def passes(text):
        (path := tmp_path / "test.mlir").write_text(text)
        command = text.splitlines()[0].removeprefix("// RUN: ").partition("|")[0]
        command = f"./{command.replace('%s', str(path))}"
        printed = subprocess.check_output(command, shell=True, cwd=BUILD / "bin", text=True)
        return printed.splitlines() == re.findall(r"// CHECK\{LITERAL\}: (.*)", text)

    text = lit_test(program, case, "unfused")
    assert not passes(text)
    assert passes(text.replace("reduce min", "reduce max"))


@pytest.mark.parametrize("fault", FAULTS, ids=range(len(FAULTS)))
def test_planted_faults_still_apply(fault):
    assert mutated_source(fault) != (ROOT / fault.path).read_text()
    with pytest.raises(LookupError, match="0 times"):
        mutated_source(fault._replace(right="no such code"))
