"""Times jagged beside its peers and prints a Markdown report.

The exit status is 1 if jagged failed or gave a wrong result, or if a child process died.
A missed target does not change it.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import peers
from catalog import ROWS
from chart import draw
from compile_time import COMPILATIONS
from records import Record
from report import describe_machine, markdown, usable_cores, write_csv
from sweep import SWEEPS
from verdicts import judge

IDS = [*ROWS, *COMPILATIONS]


def _ids(text: str) -> list[str]:
    if text == "sweep":
        return list(SWEEPS)
    for row_id in IDS:
        if row_id.lower() == text.lower():
            return [row_id]
    raise argparse.ArgumentTypeError(f"unknown id {text!r}; choose from {', '.join(IDS)}")


def _output(text: str) -> Path:
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"no such directory: {Path(text).parent}")
    return Path(text)


def _thread_counts(text: str) -> list[int]:
    words = [str(usable_cores()) if word == "all" else word for word in text.split(",")]
    if not all(word.isdecimal() and int(word) > 0 for word in words):
        raise argparse.ArgumentTypeError("expected positive counts or 'all', such as 1,all")
    return sorted({int(word) for word in words})


def _peers(text: str) -> list[str]:
    names = {library.lower().replace(" ", ""): library for library in peers.DISTRIBUTIONS}
    words = [] if text == "none" else text.lower().replace(" ", "").split(",")
    if not names.keys() >= set(words):
        raise argparse.ArgumentTypeError(f"expected 'none', or some of {','.join(names)}")
    return [names[word] for word in words]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument(
        "ids",
        nargs="*",
        type=_ids,
        metavar="ID",
        help=f"{', '.join(IDS)}, or sweep for S1 to S24 (default: all but those)",
    )
    parser.add_argument(
        "--threads",
        type=_thread_counts,
        default="1,all",
        help="thread counts, separated by commas (default: %(default)s)",
    )
    parser.add_argument(
        "--peers",
        type=_peers,
        default=list(peers.DISTRIBUTIONS),
        help="peers to time, such as numpy,torch, or none (default: all)",
    )
    parser.add_argument(
        "--work", default="", metavar="TEXT", help="only the cases whose work contains this"
    )
    parser.add_argument(
        "--avx2", action="store_true", help="keep jagged, torch, FBGEMM, NumPy and Arrow to AVX2"
    )
    parser.add_argument("--json", type=_output, metavar="FILE", help="also write every timing here")
    parser.add_argument("--csv", type=_output, metavar="FILE", help="also write the tables here")
    parser.add_argument(
        "--chart", type=_output, metavar="FILE", help="also draw the ratios, as .svg or .png"
    )
    return parser.parse_intermixed_args()


def _run_child(threads: int, choice: dict[str, Any]) -> tuple[list[Record], bool]:
    """Thread pools are sized once in a process, so each count gets its own."""
    with tempfile.NamedTemporaryFile("r") as output:
        command = [sys.executable, str(Path(__file__).with_name("worker.py")), output.name]
        status = subprocess.call(
            [*command, json.dumps(choice)], env=peers.environment(threads), stdout=sys.stderr
        )
        if status != 0:
            print(f"threads={threads}: the child ended with status {status}", file=sys.stderr)
        return [Record.from_json(json.loads(line)) for line in output], status == 0


def main() -> int:
    arguments = _arguments()
    if arguments.avx2:
        os.environ.update(peers.AVX2_ONLY)
    ids = list(dict.fromkeys(itertools.chain(*arguments.ids))) or [
        i for i in IDS if i not in SWEEPS
    ]
    choice = {
        "row_ids": [row_id for row_id in ids if row_id in ROWS],
        "libraries": [peers.JAGGED, *arguments.peers],
        "work": arguments.work,
    }
    children = [_run_child(threads, choice) for threads in arguments.threads if choice["row_ids"]]
    run = [record for records, _ in children for record in records]
    complete = all(finished for _, finished in children)
    compilations = [entry for i in ids if i in COMPILATIONS for entry in COMPILATIONS[i]()]
    if complete and not run and not compilations:
        sys.exit(f"no case's work contains {arguments.work!r}")

    machine = describe_machine()
    print(markdown(machine, run, compilations))
    if not complete:
        print("\n**Incomplete:** a child process died, so some rows are missing.")
    if arguments.json:
        results = [{**asdict(record), "verdict": asdict(judge(record, run))} for record in run]
        document = {
            **machine,
            "complete": complete,
            "results": results,
            "compilations": list(map(asdict, compilations)),
        }
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    if arguments.csv:
        write_csv(arguments.csv, run, compilations)
    if arguments.chart and run:
        draw(run, arguments.chart)
    failed = any(f.library == peers.JAGGED for record in run for f in record.failures)
    return int(failed or not complete)


if __name__ == "__main__":
    sys.exit(main())
