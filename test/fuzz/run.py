"""Runs each fuzz target for a while. Its corpus, log and failing inputs stay in BUILD/fuzz."""

import argparse
import hashlib
import re
import subprocess
import sys
from pathlib import Path

from seeds import make_dictionary, make_seeds


def fuzz(tools, target, seeds, seconds, directory):
    """Whether the target has held."""
    seeds = [seed.encode() if isinstance(seed, str) else seed for seed in seeds]
    (directory / "corpus").mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (directory / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    (directory / "dictionary").write_bytes(make_dictionary(seeds))
    flags = [
        f"-max_total_time={seconds}",
        "-dict=dictionary",
        "-max_len=4096",
        "-timeout=20",
        "-print_funcs=0",
        "-malloc_limit_mb=256",
        # The context grows with each input, so leaks are looked for only at the end.
        "-detect_leaks=0",
        # MLIR prints bad options to stderr. libFuzzer and the sanitizers keep a copy of it.
        "-close_fd_mask=2" if target == "options" else "-close_fd_mask=0",
    ]
    with (directory / "log").open("w") as log:
        command = [tools / "jagged-fuzz", f"--{target}", *flags, "corpus"]
        done = subprocess.run(command, cwd=directory, stdout=log, stderr=log)
    text = (directory / "log").read_text(errors="replace")
    if done.returncode != 0:
        print(f"{target}: FAILED in {directory}", *text.splitlines()[-60:], sep="\n")
        return False
    runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", text)[-1]
    print(f"{target}: {runs} inputs from {len(seeds)} seeds reached {edges} edges", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, help="for each target")
    parser.add_argument("targets", nargs="*", help="all by default")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    seeds = make_seeds(build / "bin")
    if unknown := set(arguments.targets) - set(seeds):
        parser.error(f"no target is named {min(unknown)}; there are {', '.join(seeds)}")
    held = [
        fuzz(build / "bin", target, seeds[target], arguments.seconds, build / "fuzz" / target)
        for target in arguments.targets or seeds
    ]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
