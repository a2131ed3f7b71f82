"""Follows the contributing page in a copy of the tree, and runs the tests that it adds."""

import shutil
import sys

from programs import ROOT, run
from test_docs import ADDITION, FENCED

PYTHON = ROOT / ".venv" / "bin" / "python"


def test_a_composite_needs_no_other_edit(tmp_path):
    for name in ("cmake", "include", "lib", "python", "test", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("CMakeLists.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for _, text in FENCED.findall((ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")):
        if addition := ADDITION.match(text):
            with (tmp_path / addition[1]).open("a", encoding="utf-8") as file:
                file.write("\n" + text[addition.end() :])

    # The quickest build: no optimization, and each library as one source.
    build = tmp_path / "build"
    options = ["C_COMPILER=clang-22", "CXX_COMPILER=clang++-22", "BUILD_TYPE=Release"]
    options += ["CXX_FLAGS_RELEASE=-O0 -DNDEBUG", "UNITY_BUILD=ON", "UNITY_BUILD_BATCH_SIZE=0"]
    flags = [f"-DPython_EXECUTABLE={PYTHON}", *(f"-DCMAKE_{option}" for option in options)]
    run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", build, *flags)
    run("ninja", "-j2", "-C", build, "jagged-opt", "jagged-run", "_native")

    run(PYTHON.with_name("lit"), "--verbose", build / "test" / "Execution" / "center.mlir")
    tests = tmp_path / "test" / "python" / "integration" / "test_center.py"
    run(sys.executable, "-m", "pytest", tests, cwd=tmp_path, env={"PYTHONPATH": build / "python"})
