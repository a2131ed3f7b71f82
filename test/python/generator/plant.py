"""Plants each fault in a temporary copy of the compiler, and expects the generator to catch it."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from built_tools import BUILD, ROOT, run

from .faults import FAULTS

MOST_PROGRAMS = 2000
# These have programs of their own, which need PyTorch.
TORCH_PIPELINES = ("unpad", "gradient")


def mutated_source(fault):
    source = (ROOT / fault.path).read_text()
    if (count := source.count(fault.right)) != 1:
        raise LookupError(f"{fault.path} has {fault.right!r} {count} times, instead of once")
    return source.replace(fault.right, fault.wrong)


def _command_for(target, output):
    """What the build runs to make `target`, but for where it writes."""
    line = run("ninja", "-C", BUILD, "-t", "commands", "-s", target)
    words = [word for word in shlex.split(line) if word not in (":", "&&")]
    for flag, path in [("-o", output), ("-MF", output.with_suffix(".d"))]:
        if flag in words:
            words[words.index(flag) + 1] = path
    return [word for word in words if "--dependency-file" not in str(word)]


def _build_with(fault, folder):
    source = ROOT / fault.path
    copy, code = folder / source.name, folder / "fault.o"
    copy.write_text(mutated_source(fault))
    *command, _ = _command_for(f"{source}^", code)
    subprocess.run([*command, "-w", "-iquote", source.parent, copy], cwd=BUILD, check=True)

    package = BUILD / "python" / "jagged"
    [extension] = package.glob("_native*.so")
    shutil.copytree(package, folder / "jagged", ignore=shutil.ignore_patterns(extension.name))
    # Given this object first, the linker leaves the right one in its archive.
    linker, *rest = _command_for(extension.relative_to(BUILD), folder / "jagged" / extension.name)
    subprocess.run([linker, code, *rest], cwd=BUILD, check=True)


def _first_torch_failure(package_folder, pipeline, seed, count):
    path = ROOT / f"test/python/integration/test_{pipeline}_programs.py"
    tests = [f"{path}::test_results_and_gradients[{n}]" for n in range(seed, seed + count)]
    done = subprocess.run(
        [ROOT / ".venv-peers/bin/python", "-m", "pytest", "--exitfirst", "--quiet", *tests],
        env={
            **os.environ,
            "PYTHONPATH": str(package_folder),
            "JAGGED_TEST_PROGRAMS": str(seed + count),
        },
        capture_output=True,
        text=True,
    )
    return re.search(r"^FAILED .*\[(\d+)\]", done.stdout, re.MULTILINE)


def _first_failure(package_folder, fault, seed, count):
    if fault.pipeline in TORCH_PIPELINES:
        return _first_torch_failure(package_folder, fault.pipeline, int(seed), min(count, 200))
    options = [f"--seed={seed}", f"--count={count}", "--stop"]
    options += [f"--op={fault.op}", f"--pipelines={fault.pipeline}"]
    path = os.pathsep.join(map(str, [package_folder, Path(__file__).parents[1]]))
    done = subprocess.run(
        [sys.executable, "-m", "generator", *options],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    found = re.search(r"^seed (\d+) fails in .*", done.stdout, re.MULTILINE)
    if bool(found) != bool(done.returncode):
        sys.exit(f"the generator broke:\n{done.stderr}")
    return found


def is_caught(fault):
    with tempfile.TemporaryDirectory() as folder:
        _build_with(fault, Path(folder))
        found = _first_failure(folder, fault, 0, MOST_PROGRAMS)
    if found and _first_failure(BUILD / "python", fault, found[1], 1):
        sys.exit(f"seed {found[1]} fails with no fault planted")
    outcome = f"caught by program {int(found[1]) + 1}; {found[0]}" if found else "NOT CAUGHT"
    print(f"{fault.summary}\n  {outcome}", flush=True)
    return bool(found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="only these faults, counted from 0")
    chosen = [FAULTS[number] for number in parser.parse_args().numbers] or FAULTS
    sys.exit(sum(not is_caught(fault) for fault in chosen))
