"""What each release has read, written and offered still works. Its samples never change."""

import doctest
import re
import shlex

import pytest
from built_tools import BUILD, run, run_tool
from frozen_names import RELEASES, find_broken, still_holds

pytestmark = pytest.mark.cpu_only

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
CALLS = [
    pytest.param(release, name, inputs, results, id=f"{release.name}-{name}")
    for release in RELEASES
    for inputs, results, name in re.findall(
        r"((?:// input: .*\n)+)((?:// result: .*\n)+)func.func @(\w+)",
        (release / "ops.mlir").read_text(),
    )
]


@each_release
def test_text_and_bytecode_hold_the_same_module(release):
    assert run_tool("jagged-opt", release / "ops.mlirbc") == run_tool(
        "jagged-opt", release / "ops.mlir"
    )
    public = re.findall(r"^func.func @", (release / "ops.mlir").read_text(), re.MULTILINE)
    assert len(public) == sum(call.values[0] == release for call in CALLS)


@pytest.mark.parametrize(("release", "name", "inputs", "results"), CALLS)
def test_bytecode_gives_the_same_results(release, name, inputs, results):
    arguments = shlex.split(inputs.replace("// input: ", ""))
    printed = run_tool("jagged-run", release / "ops.mlirbc", "--function", name, *arguments)
    assert printed == results.replace("// result: ", "")


@each_release
def test_saved_tables(release, monkeypatch):
    monkeypatch.chdir(release)
    outcome = doctest.testfile("tables.txt", module_relative=False, verbose=False)
    assert outcome.failed == 0 < outcome.attempted


@each_release
def test_python_names(release):
    assert find_broken(release / "names.txt") == []


@pytest.mark.parametrize(
    ("line", "holds"),
    [
        ("jagged.mask(x)", True),
        ("jagged.mask(x, *, width=None)", True),
        ("jagged.JaggedTensor.gone", False),
        ("jagged.mask(x, size=None)", False),
        ("jagged.mask(x, width=0)", False),
        ("jagged.mask(x, width=None, pad_side='right')", False),
        ("jagged.embed(ids, weights)", False),
        ("jagged.embed(weights)", False),
    ],
)
def test_only_additions_pass(line, holds):
    assert still_holds(line) == holds


@each_release
def test_c_names(release, tmp_path):
    headers = [f"-I{BUILD / 'include'}", "-I/usr/lib/llvm-22/include"]
    libraries = [f"-L{BUILD / 'lib'}", "-lJaggedCAPI", "-lJaggedRuntime", "-fuse-ld=lld"]
    run("clang-22", "-Werror", *headers, release / "names.c", *libraries, "-o", tmp_path / "names")
