"""Runs the manual's IR and commands, and checks the pages that are generated.

Commands that install, link or need other compilers are left to the integration tests.
"""

import doctest
import itertools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from built_tools import BUILD, ROOT, run, run_tool
from test_docs import PAGES, blocks, name_of

pytestmark = pytest.mark.cpu_only

REFERENCE = ROOT / "docs" / "reference"
# A block with no function is a fragment.
MODULES = {
    f"{name_of(page)}:{line}": source
    for page in PAGES
    for _, line, source in blocks(page, "mlir")
    if "func.func" in source
}


def commands(page):
    return [
        (language, text)
        for language, _, text in blocks(page, "console", "sh")
        if re.match(r"\$ |(build/bin/)?jagged-(opt|run) ", text) and "iree-compile" not in text
    ]


def test_examples_are_found():
    assert any("// result: " in source for source in MODULES.values())
    assert commands(ROOT / "README.md")
    assert commands(ROOT / "docs" / "start" / "ir-tutorial.md")


@pytest.mark.parametrize("source", MODULES.values(), ids=MODULES)
def test_mlir_examples(source):
    run_tool("jagged-opt", "--canonicalize", "--convert-jagged-to-linalg", source=source)
    if results := re.findall(r"^// result: (.*)", source, re.MULTILINE):
        (inputs,) = re.findall(r"^// input: (.*)", source, re.MULTILINE)
        printed = run_tool("jagged-run", "-", *shlex.split(inputs), source=source)
        assert printed.splitlines() == results


@pytest.fixture
def shell(tmp_path):
    """Runs commands among the files that the manual takes for granted."""
    ((_, _, dense),) = blocks(ROOT / "README.md", "mlir")
    for name in "dense.mlir", "program.mlir":
        (tmp_path / name).write_text(dense)
    np.save(tmp_path / "values.npy", np.array([1, 2, 3], np.float32))
    np.save(tmp_path / "offsets.npy", np.array([0, 1, 3]))
    (tmp_path / "build").symlink_to(BUILD)
    path = [str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    variables = {**os.environ, "PATH": os.pathsep.join(path)}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda text: subprocess.run(
        ["bash", "-eo", "pipefail", "-c", text], cwd=tmp_path, env=variables, **options
    )


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=name_of)
def test_commands(page, shell, tmp_path):
    """In a session, `cat` of a file makes that file, and `...` stands for any output."""
    for language, text in commands(page):
        if language == "sh":
            done = shell(text)
            assert done.returncode == 0, done.stdout
            continue
        for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, shown = re.split(r"(?<![\\|])\n", step, maxsplit=1)
            if file := re.fullmatch(r"cat (\S+)", command):
                (tmp_path / file[1]).write_text(shown)
                continue
            printed = shell(command).stdout
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(shown, printed, flags), printed


def give_operands(statement):
    """A function around an op, whose operands have the types that its signature names."""
    parts = re.fullmatch(r"(.*? = )(.*?)(\s: (?:\((.*?)\)|(.*?) to ).*)", statement, re.DOTALL)
    results, head, tail, types = parts[1], parts[2], parts[3], parts[4] or parts[5]
    numbers = itertools.count()
    head = re.sub(r"%\w+", lambda _: f"%operands#{next(numbers)}", head)
    operands = f"%operands:{next(numbers)} = builtin.unrealized_conversion_cast to {types}"
    return f"func.func @example() {{\n{operands}\n{results}{head}{tail}\nreturn\n}}\n"


def test_the_examples_of_the_ops_verify():
    statements = [
        statement
        for _, _, text in blocks(REFERENCE / "ops.md", "mlir")
        for statement in re.split(r"\n(?=%)", text)
    ]
    assert statements
    source = "// -----\n".join(map(give_operands, statements))
    run_tool("jagged-opt", "--split-input-file", source=source)


def test_the_reference_is_current(tmp_path):
    run(sys.executable, ROOT / "tools" / "reference.py", tmp_path)
    assert (tmp_path / "ops.md").exists()
    stale = [
        page.name
        for page in tmp_path.iterdir()
        if page.read_bytes() != (REFERENCE / page.name).read_bytes()
    ]
    assert stale == [], "run `make docs`"
