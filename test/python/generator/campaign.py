"""Tries a range of seeds, and keeps a tally."""

import hashlib
import json
from collections import Counter

from . import check
from .generate import generate
from .isolation import isolated

THREADS = [1, 2, 3, 8]


def threads_of(seed):
    return THREADS[seed % len(THREADS)]


def _try(seed, pipelines):
    program, cases = generate(seed)
    ops = [step.name for step in program.ops()]
    yield {"program": hashlib.sha1(str(program).encode()).hexdigest()[:16], "ops": ops}
    runs = Counter()
    for at, pipeline in enumerate(pipelines):
        yield {"pipelines": pipelines[: at + 1]}
        compiled = check.compile_in(program, pipeline)
        for case in check.fitting_cases(program, cases, pipeline):
            check.run(program, compiled, case)
            runs[case.size] += 1
    yield {"inputs": runs}


def reports(seeds, pipelines, rotates):
    """One for each seed. With `rotates`, a program goes through just one of the pipelines."""
    # A child then finds LLVM ready.
    check.compile_in(generate(0)[0], "portable")
    for seed in seeds:
        own = [pipelines[seed % len(pipelines)]] if rotates else pipelines
        yield {"seed": seed, **isolated(threads_of(seed), _try, seed, own)}


def describe_failure(report):
    where = report.get("pipelines", ["the generator"])[-1]
    return f"seed {report['seed']} fails in {where}: {report['failure']}"


def read_tally(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def summary(tally):
    def line(title, counts):
        return f"{title}: {', '.join(f'{name} {count}' for name, count in sorted(counts.items()))}"

    distinct = len({report["program"] for report in tally if "program" in report})
    failures = sum("failure" in report for report in tally)
    return "\n".join(
        [
            line("Programs by op", Counter(op for own in tally for op in set(own.get("ops", [])))),
            line(
                "By pipeline", Counter(name for own in tally for name in own.get("pipelines", []))
            ),
            line("Runs by input", sum((Counter(own.get("inputs")) for own in tally), Counter())),
            f"{len(tally)} programs, {distinct} distinct, {failures} failed",
        ]
    )
