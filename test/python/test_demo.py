import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.cpu_only

DEMO = Path(__file__).parents[2] / "tools" / "demo" / "demo.py"


@pytest.fixture
def demo(tmp_path):
    def run(*arguments, **variables):
        return subprocess.run(
            [sys.executable, DEMO, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONIOENCODING": "utf-8", **variables},
            capture_output=True,
            encoding="utf-8",
        )

    return run


def test_on_the_docs(demo, tmp_path):
    done = demo()
    assert (done.returncode, done.stderr) == (0, "")
    for part in ("padded form", "length-1 form", "uniform form", "linalg.generic", "vector<"):
        assert part in done.stdout
    for part in ("call @jaggedRuntimeParallelFor", ".entry", "equal NumPy's"):
        assert part in done.stdout
    start, padded, unpadded, code, gain, *_ = re.split(r"\n\d+\. ", done.stdout)
    width, words = re.search(r"padded to (\d+) words, so (\S+) of", start).groups()
    assert re.search(rf"linalg.contract ... : tensor<\?x\?x64xf32> +512 x {width} x 64", padded)
    assert re.search(rf"jagged.contract ... : tensor<\?x64xf32> +{words} x 64", unpadded)
    assert re.search(rf"jagged.unpad ... : !jagged.tensor\S+ +{words}\n", unpadded)
    assert "jagged-opt build/demo/padded.mlir --jagged-unpad" in unpadded
    assert done.stdout.endswith("times as fast as NumPy's.\n")
    assert "fma.rn" in code
    assert len(set(re.findall(r"jagged_kernel_\d+", code))) == 1
    assert "agrees with NumPy's" in gain
    assert "word_features.py" not in done.stdout
    assert done.stdout.count("shares memory with the input: True") == 2
    assert "ptxas assembled" in done.stdout or not shutil.which("ptxas")
    assert ".target sm_90" in (tmp_path / "build/demo/9-kernels.ptx").read_text()


def test_an_excerpt_that_matches_nothing_is_reported(capsys):
    """On stderr, which the other tests require to be empty."""
    runpy.run_path(DEMO.with_name("lowering.py"))["show_first"](["a load"], "load", "store")
    assert capsys.readouterr() == ("    a load\n", "demo: no line has 'store'\n")


def test_the_toolkit_is_found_without_the_path(demo, tmp_path):
    if not (ptxas := shutil.which("ptxas")):
        pytest.skip("there is no CUDA Toolkit")
    (tmp_path / "text").touch()
    done = demo("text", PATH="", CUDA_ROOT=str(Path(ptxas).resolve().parents[1]))
    assert done.stdout.count("ptxas assembled") == 2


def test_byte_order_mark_and_crlf_without_ptxas(demo, tmp_path):
    (tmp_path / "text").write_bytes("\ufeffÉté, été b\r\n\r\nété".encode())
    done = demo("text", PATH="", CUDA_ROOT=str(tmp_path))
    assert (done.returncode, done.stderr) == (0, "")
    assert "3 lines as rows, 4 words" in done.stdout
    assert "the 2 commonest words" in done.stdout
    assert "skipped" in done.stdout
    shown = {" ".join(line.split()) for line in done.stdout.splitlines() if "été" in line}
    assert shown
    assert shown <= {f"1 3 3 4 {'0 ' * 9}'été été b'", f"1 3 {'0 ' * 11}'été'"}


def test_empty_file(demo, tmp_path):
    (tmp_path / "text").touch()
    done = demo("text", PATH="")
    assert (done.returncode, done.stderr) == (0, "")
    assert "shape (0, 13)" in done.stdout


@pytest.mark.parametrize(("name", "message"), [("missing", "cannot read"), ("latin", "not UTF-8")])
def test_bad_files_give_one_line(demo, tmp_path, name, message):
    (tmp_path / "latin").write_bytes("été".encode("latin-1"))
    done = demo(name)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert name in line
    assert message in line
