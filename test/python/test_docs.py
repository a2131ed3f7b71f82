"""Runs the examples of the README and the manual."""

import doctest
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    """The language, the number of lines before it and the text of each such fenced block."""
    text = page.read_text(encoding="utf-8")
    return [
        (block[1], text.count("\n", 0, block.start(2)), block[2])
        for block in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
        if block[1] in languages
    ]


PYTHON_PAGES = [page for page in PAGES if blocks(page, "python", "pycon")]
# A block with no function is a fragment.
MODULES = [
    pytest.param(source, id=f"{page.name}:{line}")
    for page in PAGES
    for _, line, source in blocks(page, "mlir")
    if "func.func" in source
]


def run_tool(name, source, *arguments):
    command = [ROOT / "build" / "bin" / name, "-", *arguments]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_examples_are_found():
    assert ROOT / "README.md" in PYTHON_PAGES
    assert any("// result: " in module.values[0] for module in MODULES)


@pytest.mark.parametrize("page", PYTHON_PAGES, ids=lambda page: page.name)
def test_python_examples(page):
    """The blocks of a page share their names."""
    names = {}
    for language, line, source in blocks(page, "python", "pycon"):
        if language == "python":
            exec(compile("\n" * line + source, page, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(source, names, page.name, str(page), line)
            assert doctest.DocTestRunner(verbose=False).run(session).failed == 0


@pytest.mark.parametrize("source", MODULES)
def test_mlir_examples(source):
    run_tool("jagged-opt", source, "--canonicalize", "--convert-jagged-to-linalg")
    if results := re.findall(r"^// result: (.*)", source, re.MULTILINE):
        (inputs,) = re.findall(r"^// input: (.*)", source, re.MULTILINE)
        assert run_tool("jagged-run", source, *shlex.split(inputs)).splitlines() == results
