"""Tables, cache entries and the tools' outputs: odd paths, and writers that are killed."""

import contextlib
import os
import signal
import subprocess
import sys

import jagged
import pytest
from built_tools import BUILD
from jagged import _native

pytestmark = pytest.mark.cpu_only

SOURCE = "func.func @main(%a: tensor<?xi64>) -> tensor<?xi64> { return %a : tensor<?xi64> }"


def run_tool(name, *arguments, **variables):
    command, environment = [BUILD / "bin" / name, "-", *arguments], os.environ | variables
    return subprocess.run(command, input=SOURCE, text=True, env=environment).returncode


WRITERS = {
    "table": lambda folder: jagged.HashedTable(4).save(folder / "100%.table"),
    "cache": lambda folder: _native.Program(
        "func.func @main() { return }", "", bytes(folder), [], []
    ),
    "run": lambda folder: run_tool("jagged-run", "[1]", "--output", folder / "100%.npy"),
    "compile": lambda folder: run_tool(
        "jagged-compile", "-o", folder / "lib%.so", TMPDIR=str(folder)
    ),
}
# It stops halfway through a save, with a child that outlives it.
SAVER = """
import jagged, os, sys
def stop(_):
    if os.fork():
        print(flush=True)
    sys.stdin.read()
    os._exit(0)
os.fsync = stop
jagged.HashedTable(4).save(sys.argv[1])
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a%20b").mkdir(mode=0o700)
    return tmp_path / "a%20b"


def hidden(folder):
    return [path for path in folder.iterdir() if path.name.startswith(".")]


@contextlib.contextmanager
def killed_save(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SAVER, folder / "other"], **pipes) as saver:
        saver.stdout.readline()
        yield lambda: (saver.kill(), saver.wait())


@pytest.mark.parametrize("writer", WRITERS)
def test_the_next_writer_removes_what_a_killed_one_left(folder, writer):
    with killed_save(folder) as kill:
        under_way = hidden(folder)
        WRITERS[writer](folder)
        written = set(folder.iterdir()) - set(under_way)
        assert hidden(folder) == under_way != []
        assert len(written) == (2 if writer == "compile" else 1)
        kill()
        for path in written:
            path.unlink()
        WRITERS[writer](folder)
        assert set(folder.iterdir()) == written


def test_a_private_output_stays_private(tmp_path):
    (output := tmp_path / "a.npy").touch(mode=0o600)
    assert run_tool("jagged-run", "[1]", "--output", output) == 0
    assert output.stat().st_size > 0
    assert output.stat().st_mode & 0o777 == 0o600


def test_the_next_link_removes_the_folder_of_a_killed_one(folder, tmp_path):
    (linker := tmp_path / "cc").write_text("#!/bin/sh\nkill -KILL $PPID\n")
    linker.chmod(0o700)
    arguments = "jagged-compile", "-o", tmp_path / "liba.so"
    assert run_tool(*arguments, "--cc", linker, TMPDIR=str(folder)) == -signal.SIGKILL
    assert hidden(folder)
    assert run_tool(*arguments, TMPDIR=str(folder)) == 0
    assert list(folder.iterdir()) == []
