"""Runs jagged-run in every configuration, requires one outcome, and prints it once.

run_everywhere.py results FILE ARGUMENT...   prints the results
run_everywhere.py fault FILE ARGUMENT...     prints the message of the fault
"""

import re
import subprocess
import sys

# The name, the flags, and whether faults in the data are reported.
CONFIGURATIONS = [
    ("general", ["--canonicalize=false"], True),
    ("specialized", [], True),
    ("portable", ["--pipeline=portable"], False),
    ("baseline, unfused", ["--cpu=x86-64", "--fuse=false"], True),
    ("32-byte vectors, unchecked", ["--vector-bytes=32", "--checks=false"], False),
    ("64-byte vectors", ["--vector-bytes=64"], True),
    ("simulated GPU", ["--target=cuda-sim"], True),
]


def main(mode: str, *arguments: str) -> None:
    expects_fault = {"results": False, "fault": True}[mode]
    outcomes: dict[str, list[str]] = {}
    for name, flags, reports in CONFIGURATIONS:
        run = subprocess.run(["jagged-run", *arguments, *flags], capture_output=True, text=True)
        # Where a fault goes unreported the results are unspecified, but nothing may crash.
        is_open = expects_fault and not reports
        if run.returncode not in ((0, 1) if is_open else (int(expects_fault),)):
            sys.exit(f"{name}: exit code {run.returncode}\n{run.stdout}{run.stderr}")
        if not is_open:
            # Of two ops that read the same bad rows, either may be the first.
            text = run.stdout + re.sub(r" \(at .*\)$", "", run.stderr, flags=re.MULTILINE)
            outcomes.setdefault(text, []).append(name)
    if len(outcomes) > 1:
        groups = [f"{', '.join(names)}:\n{text[:4000]}" for text, names in outcomes.items()]
        sys.exit("\n".join(["the configurations disagree", *groups]))
    print(*outcomes, end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
