"""Compares random programs with the reference in every pipeline, and exits with 1 if any fails."""

import argparse
import json
import os
import sys
from pathlib import Path

from . import campaign
from .check import PIPELINES
from .generate import generate
from .lit_test import lit_test
from .reducer import reduce


def parse_arguments():
    parser = argparse.ArgumentParser(prog="generator", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--pipelines", nargs="+", choices=PIPELINES, default=list(PIPELINES))
    parser.add_argument("--op", help="skip programs without this op, such as jagged.pad")
    parser.add_argument("--rotate", action="store_true", help="give each program one pipeline")
    parser.add_argument("--tally", type=Path, help="a log, whose seeds are not tried again")
    parser.add_argument("--reduce", action="store_true", help="print failures as small lit tests")
    parser.add_argument("--stop", action="store_true", help="end at the first failure")
    return parser.parse_args()


def print_reduced(seed, pipeline):
    found = reduce(*generate(seed), pipeline, campaign.threads_of(seed))
    print(lit_test(*found, pipeline) if found else "It does not fail again.", flush=True)


def main():
    options = parse_arguments()
    tally = campaign.read_tally(options.tally) if options.tally else []
    done = {report["seed"] for report in tally}
    seeds = [seed for seed in range(options.seed, options.seed + options.count) if seed not in done]
    if options.op:
        seeds = (seed for seed in seeds if options.op in str(generate(seed)[0]))
    with open(options.tally or os.devnull, "a") as log:
        for report in campaign.reports(seeds, options.pipelines, options.rotate):
            print(json.dumps(report), file=log, flush=True)
            tally.append(report)
            if "failure" in report:
                print(campaign.describe_failure(report), flush=True)
                if options.reduce and "pipelines" in report:
                    print_reduced(report["seed"], report["pipelines"][-1])
                if options.stop:
                    break
    print(campaign.summary(tally))
    sys.exit(any("failure" in report for report in tally))


main()
