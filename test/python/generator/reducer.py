"""Makes a failing program and its input small."""

import contextlib
import dataclasses

from . import check
from .cases import Case
from .isolation import isolated
from .ragged import Unfit

DRAWS_OF_EACH_SIZE = 40


def _can_pass(value):
    return value.type.kind != "keyed" and not value.is_opaque


def _simpler(program):
    """With one result, which may be an earlier value, or with an argument in place of an op."""
    made = [x for x in program.live_values() if not program.is_argument(x) and _can_pass(x)]
    for value in made:
        if program.results != [value]:
            yield dataclasses.replace(program, results=[value])
    for value in program.results if len(program.results) > 2 else []:
        yield dataclasses.replace(program, results=[x for x in program.results if x is not value])
    for value in reversed(made):
        if value not in program.results:
            yield dataclasses.replace(program, cuts=program.cuts | {value})


def _more_cases(program):
    for size in ["no rows", "tiny", "small", "full rows", "vector tails"]:
        for seed in range(DRAWS_OF_EACH_SIZE):
            case = Case(seed, size)
            with contextlib.suppress(Unfit):
                program.evaluate(case)
                yield case


def reduce(program, cases, pipeline, threads):
    """A smaller program and the smallest case that it fails on, or None if it never fails."""
    cases = check.fitting_cases(program, [*cases, *_more_cases(program)], pipeline)

    def attempt(program, ordered):
        compiled = check.compile_in(program, pipeline)
        for at, case in enumerate(ordered):
            yield {"case": at}
            check.run(program, compiled, case)

    def failure_of(program):
        ordered = sorted(cases, key=lambda case: check.size_of(program, case))
        report = isolated(threads, attempt, program, ordered)
        if "failure" in report:
            return program, ordered[report.get("case", 0)]
        return None

    found = failure_of(program)
    while found and (simpler := next(filter(None, map(failure_of, _simpler(found[0]))), None)):
        found = simpler
    return found
