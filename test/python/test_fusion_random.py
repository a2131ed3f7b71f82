"""Random pipelines give the same bits fused, op by op, and on nested lists.

Their floats are small multiples of 1/8, so a sum is exact in any order.
"""

import functools

import jagged
import nested
import pytest
from guard_pages import Allocator
from outcomes import Refusal, attempt
from pipelines import VOCABULARY, Pipeline, for_jagged, has_nan
from samples import inputs, random_kind, seeds


def draw_ids(rng, kind):
    x, _ = kind.draw(rng)
    x.values[:] = rng.integers(0, VOCABULARY - rng.choice([0, 3]), len(x.values))
    return x, nested.of(x)


def check_pipeline(rng, runs_unfused):
    kind, pipeline = random_kind(rng, dtype="int64", depth=1, inner=()), Pipeline(rng)
    print(kind, *pipeline.names, sep="\n")
    unfused = functools.partial(pipeline.run, jagged)
    fused = jagged.jit(unfused)
    for _ in inputs(12):
        x, lists = draw_ids(rng, kind)
        arguments, has_bad_id = pipeline.draw(rng, lists)
        expected = pipeline.run(nested, lists, arguments)
        uses_bad_id = any(map(has_nan, expected))
        for run in [fused, unfused] if runs_unfused else [fused]:
            try:
                results = run(x, for_jagged(arguments))
            except IndexError:
                assert has_bad_id
                continue
            # Only fusion may overlook a bad id, and only one that no result depends on.
            assert not (uses_bad_id if run is fused else has_bad_id)
            for actual, wanted in zip(results, expected, strict=True):
                nested.assert_same(actual, wanted)


@pytest.mark.parametrize("seed", seeds(8))
def test_fused(rng, seed):
    check_pipeline(rng, runs_unfused=False)


@pytest.mark.parametrize("seed", seeds(2))
def test_fused_and_unfused(rng, seed):
    check_pipeline(rng, runs_unfused=True)


@pytest.mark.parametrize("seed", seeds(6))
def test_jit_changes_no_values_or_offsets(rng, seed):
    """Each step is looked at, on windows, and with memory that differs between the two runs."""
    kind, pipeline = random_kind(rng, dtype="int64", depth=1, inner=()), Pipeline(rng, 5)
    print(kind, *pipeline.names, sep="\n")

    def run(x, arguments):
        last = pipeline.run(jagged, x, arguments, until=-1)
        return (last, (last.values, last.offsets))[seed % 2]

    fused, compared = jagged.jit(run), 0
    for _ in inputs(8):
        x, lists = draw_ids(rng, kind)
        arguments, has_bad_id = pipeline.draw(rng, lists)
        if has_bad_id:
            continue
        outcomes = []
        for function, at_end in [(run, False), (fused, True)]:
            given = for_jagged(arguments)
            with Allocator(at_end).lent():
                outcomes.append(attempt(function, x, given, is_whole=True))
        assert not isinstance(outcomes[0], Refusal)
        assert outcomes[0] == outcomes[1]
        compared += 1
    assert compared
