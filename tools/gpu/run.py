"""Runs the GPU benchmarks and then the Python tests from a kit. It needs no MLIR and no network.

It stops when its time is up, with exit status 3. The same command then goes on from there.
"""

import argparse
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from journal import FAILED, Journal
from stages import Command, run_stage

HERE = Path(__file__).resolve().parent
KIT = HERE.parents[1]
TESTS = KIT / "test" / "python"
STAGES = "benchmarks", "torch", "tests"
UNFINISHED = 3
SANITIZER = [
    "compute-sanitizer",
    *("--error-exitcode", "99"),
    # Some tests ask for more memory than there is, which would count as an error.
    *("--report-api-errors", "no"),
    # It would give up while pytest is still collecting.
    *("--launch-timeout", "0"),
    *("--target-processes", "all"),
]
# Only a real GPU runs all of these, so they must not be what time runs out on.
FIRST = "device_arrays", "table_graphs", "large"
# These are for the CPU alone, and import what a GPU host need not have, or need the checkout.
LEFT_OUT = {"awkward", "compatibility", "docs", "docs_tools", "table_files", "typing"}
LEFT_OUT |= {"torch_conventions", "torch_docs"}
# These watch or limit the memory of the process, in which a real driver has its own.
LEFT_OUT |= {"corrupt_input", "leaks", "limits", "out_of_memory"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--results", type=Path, default=Path("gpu-results"), metavar="FOLDER")
    add("--seconds", type=float, default=450, help="when to stop (default: 450)")
    add("--item-seconds", type=float, default=180, help="when one item fails (default: 180)")
    add("--only", choices=STAGES)
    add("-k", default="", metavar="TEXT", help="only what has this in its name")
    add(
        "--sanitize",
        nargs="?",
        const="memcheck",
        choices=["memcheck", "racecheck", "synccheck", "initcheck"],
        help="run the tests under this tool of compute-sanitizer",
    )
    add("--simulate", action="store_true", help="a dry run on cuda-sim: small inputs, no timings")
    return parser.parse_args()


def claim(results: Path, wheel: Path) -> None:
    """Figures of an older build must not pass for this one's."""
    results.mkdir(parents=True, exist_ok=True)
    mark, digest = results / "wheel.sha256", hashlib.sha256(wheel.read_bytes()).hexdigest()
    if not mark.exists():
        mark.write_text(digest)
    elif mark.read_text() != digest:
        sys.exit(f"{results} holds the results of another wheel: name a new folder with --results")


def install(folder: Path) -> None:
    """As in a build tree, where the tests look for the tools."""
    site, wheels = folder / "python", (KIT / "wheels").glob("*.whl")
    (folder / "bin").symlink_to(site / "bin")
    paths = [str(site), str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ.update(PYTHONPATH=os.pathsep.join(paths), PYTHONUNBUFFERED="1")
    pip = ["-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--target", str(site)]
    for arguments in [*pip, *map(str, wheels)], ["-c", "import jagged; jagged.from_list([[1]])"]:
        if subprocess.run([sys.executable, *arguments]).returncode:
            sys.exit("jagged does not run here")


def command_of(stage: str, options: argparse.Namespace) -> Command:
    if stage == "benchmarks":
        return [sys.executable, HERE / "gpu_timing.py", options.k]
    found = TESTS.glob("integration/test_torch_*.py" if stage == "torch" else "test_*.py")
    files = {path.stem.removeprefix("test_"): path for path in found}
    names = sorted(files.keys() - LEFT_OUT, key=lambda name: (name not in FIRST, name))
    return [
        *([*SANITIZER, "--tool", options.sanitize] if options.sanitize else []),
        *(sys.executable, "-m", "pytest", "-q", "-rN", "--tb=short", "-k", options.k),
        *("-p", "gpu_pytest", "-p", "no:cacheprovider", "--continue-on-collection-errors"),
        *(files[name] for name in names),
    ]


def journal_of(stage: str, options: argparse.Namespace) -> Journal:
    """A dry run must not count as the real one, nor a plain run as a sanitized one."""
    tool = f"-{options.sanitize}" if options.sanitize and stage != "benchmarks" else ""
    target = "-simulated" if options.simulate else ""
    return Journal(options.results.resolve() / f"{stage}{tool}{target}.jsonl")


def summarize(journal: Journal, is_finished: bool) -> list[str]:
    """Prints how the stage stands, and gives the outcomes."""
    outcomes, last = journal.outcomes(), journal.read()[-2:]
    parts = [f"{count} {outcome}" for outcome, count in Counter(outcomes.values()).items()]
    if not is_finished:
        left = [each["left"] - (each["started"] in outcomes) for each in last if "left" in each]
        parts.append(f"{left[-1]} left" if left else "not begun")
    print(f"{journal.path}: {', '.join(parts) or 'nothing'}")
    for name in [name for name, outcome in outcomes.items() if outcome == FAILED][:20]:
        print(f"  FAILED {name}")
    return list(outcomes.values())


def main() -> int:
    options = parse_arguments()
    deadline = time.monotonic() + options.seconds
    # The workers have a session of their own, so this process has to end them.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if not (wheel := next(KIT.glob("wheels/jagged*.whl"), None)):
        sys.exit("this is not a kit: run `make gpu-kit`, and then the copy in dist/gpu-kit")
    if options.sanitize and not shutil.which(SANITIZER[0]):
        sys.exit(f"{SANITIZER[0]} is not on the PATH")
    claim(options.results, wheel)
    os.environ["JAGGED_TARGET"] = "cuda-sim" if options.simulate else "cuda"
    finished = {}
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder))
        for stage in [options.only] if options.only else STAGES:
            journal, command = journal_of(stage, options), command_of(stage, options)
            finished[journal] = run_stage(command, journal, deadline, options.item_seconds)
    print()
    outcomes = [outcome for pair in finished.items() for outcome in summarize(*pair)]
    if not all(finished.values()):
        print("Time is up. The same command goes on from here.")
        return UNFINISHED
    if not outcomes:
        sys.exit(f"nothing has {options.k!r} in its name")
    return int(FAILED in outcomes)


if __name__ == "__main__":
    sys.exit(main())
