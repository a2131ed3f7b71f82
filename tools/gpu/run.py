"""Runs the Python tests and the GPU benchmarks from a wheel. It needs no MLIR and no network."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SANITIZER = [
    "compute-sanitizer",
    *("--error-exitcode", "1"),
    # Some tests ask for more memory than there is, which would count as an error.
    *("--report-api-errors", "no"),
    # It would give up while pytest is still collecting.
    *("--launch-timeout", "0"),
    *("--target-processes", "all"),
]
# pytest's exit status, and that of the benchmarks.
NOTHING_MATCHED = 5
# These are for the CPU alone, and import what a GPU host need not have, or need the build tree.
LEFT_OUT: tuple[str, ...] = (
    "awkward",
    "compatibility",
    "docs",
    "docs_tools",
    "table_files",
    "typing",
)
# These watch or limit the memory of the process, in which a real driver has its own.
LEFT_OUT += ("corrupt_input", "leaks", "limits", "out_of_memory")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="one that was built for this Python version")
    parser.add_argument("--only", choices=["tests", "benchmarks"])
    parser.add_argument("-k", default="", metavar="TEXT", help="only what has this in its name")
    parser.add_argument(
        "--sanitize",
        nargs="?",
        const="memcheck",
        choices=["memcheck", "racecheck", "synccheck", "initcheck"],
        help="run the tests under this tool of compute-sanitizer",
    )
    parser.add_argument(
        "--simulate", action="store_true", help="a dry run on cuda-sim: small inputs, no timings"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as site:
        environment = {
            **os.environ,
            "JAGGED_TARGET": "cuda-sim" if options.simulate else "cuda",
            "PYTHONPATH": os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")])),
            "PYTHONUNBUFFERED": "1",
        }

        def run(*command: str | Path) -> int:
            try:
                return subprocess.run(command, env=environment).returncode
            except FileNotFoundError:
                sys.exit(f"{command[0]} is not on the PATH")

        python = sys.executable
        install = ["install", "--quiet", "--no-index", "--no-deps", "--target", site]
        probe = "import jagged; jagged.from_list([[1]])"
        if run(python, "-m", "pip", *install, options.wheel.resolve()) or run(python, "-c", probe):
            return 1

        statuses = set()
        if options.only != "benchmarks":
            tests = HERE.parents[1] / "test" / "python"
            prefix = [*SANITIZER, "--tool", options.sanitize] if options.sanitize else []
            chosen = ["-k", options.k, *(f"--ignore={tests}/test_{name}.py" for name in LEFT_OUT)]
            statuses.add(run(*prefix, python, "-m", "pytest", "-q", *chosen, tests))
        if options.only != "tests":
            statuses.add(run(python, HERE / "gpu_timing.py", options.k))
        if statuses == {NOTHING_MATCHED}:
            sys.exit(f"nothing has {options.k!r} in its name")
        return 0 if statuses <= {0, NOTHING_MATCHED} else 1


if __name__ == "__main__":
    sys.exit(main())
