"""Every op between guard pages, on inputs that were spoiled after their constructors checked them.

The constructors and the functions in IR are among the calls, and get the bad arrays at first hand.
"""

import functools

import numpy as np
import pytest
from batches import Batch, Sizes
from catalogue import CALLS
from guard_pages import limited_memory
from outcomes import Refusal, draw, run_guarded
from samples import IS_ON_GPU, ROUNDS

HUGE = [2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**61, 2**62, 2**63 - 2, 2**63 - 1]
WILD = [*HUGE, *(-number for number in HUGE), -(2**63), -1, 0, 1]
SIZES = [Sizes(1, 1), Sizes(4, 3), Sizes(5, 40), Sizes(40, 5)]
SEVERAL_TASKS = Sizes(17_000, 9)
SEEDS = range(12 * ROUNDS)


@pytest.fixture(autouse=True)
def _little_memory():
    """A wild size may be valid, and the simulated GPU would fill that much."""
    with limited_memory(2**29):
        yield


def sizes_for(seed):
    return SEVERAL_TASKS if seed % 12 == 11 and not IS_ON_GPU else SIZES[seed % len(SIZES)]


def choose(rng, numbers, dtype, count):
    limits = np.iinfo(dtype)
    return np.clip(rng.choice(numbers, count), limits.min, limits.max)


def one_huge_entry(seed, batch, _):
    rng = np.random.default_rng(seed)
    if arrays := [array for array in batch.bounded if array.size]:
        array = arrays[rng.integers(len(arrays))]
        entry = rng.choice([0, array.size - 1, rng.integers(array.size)])
        array.flat[entry] = choose(rng, WILD[:-3], array.dtype, 1)[0]


def scramble(rng, array):
    is_hit = rng.random(array.shape) < rng.choice([1 / max(array.size, 1), 0.3, 1])
    count = np.count_nonzero(is_hit)
    if array.dtype == bool:
        array.view(np.uint8)[is_hit] = rng.choice([0, 1, 2, 128, 255], count)
    elif array.dtype.kind == "f":
        array[is_hit] = rng.choice([np.nan, np.inf, -np.inf, -1, 1e30], count)
    else:
        near = [array[is_hit] + rng.integers(-2, 3, count), rng.permutation(array[is_hit])]
        wild = [choose(rng, WILD, array.dtype, size) for size in (1, count)]
        array[is_hit] = [*near, *wild][rng.integers(4)]


def anything(call, seed, batch, arguments):
    """Scrambles the arrays, makes the numbers wild, or brings inputs that do not fit the others."""
    rng = np.random.default_rng(seed)
    other = Batch(seed + 1, batch.sizes._replace(rows=batch.sizes.rows + seed % 3), batch.types)
    other._lay_out = batch._lay_out
    for position, name in enumerate(call.inputs):
        if isinstance(arguments[position], int) and rng.random() < 0.4:
            arguments[position] = int(rng.choice(WILD))
        elif rng.random() < 0.15:
            arguments[position] = getattr(other, name)
    arrays = batch.bounded + batch.free
    for array in arrays:
        if rng.random() < 1 / len(arrays):
            scramble(rng, array)


@pytest.mark.parametrize("name", CALLS)
def test_an_entry_out_of_range_is_refused_unless_it_is_not_needed(name):
    call, refusals = CALLS[name], 0
    for seed in SEEDS:
        run = functools.partial(run_guarded, call, seed, sizes_for(seed), at_end=seed % 8 < 4)
        outcome = run(spoil=functools.partial(one_huge_entry, seed))
        refusals += isinstance(outcome, Refusal)
        is_fine = isinstance(outcome, Refusal) or outcome == run()
        assert is_fine, seed
    assert refusals or not draw(call, 0, SIZES[0])[0].bounded


@pytest.mark.parametrize("name", CALLS)
def test_any_damage_gives_an_error_or_a_result_that_depends_only_on_the_input(name):
    call = CALLS[name]
    for seed in SEEDS:
        spoil = functools.partial(anything, call, seed)
        low, high = (run_guarded(call, seed, sizes_for(seed), end, spoil) for end in (False, True))
        # A message may quote a value outside a result's window, where bad offsets have led.
        is_same = low.kind is high.kind if type(low) is type(high) is Refusal else low == high
        assert is_same, seed


# Each is another program, so CI takes only some.
@pytest.mark.parametrize("name", list(CALLS)[:: 1 if ROUNDS > 1 else 4 if IS_ON_GPU else 2])
def test_without_checks_accesses_stay_in_bounds(name):
    call = CALLS[name]
    for seed in SEEDS:
        spoil = functools.partial(anything, call, seed)
        for at_end in (False, True):
            run_guarded(call, seed, sizes_for(seed), at_end, spoil, checks=False)
