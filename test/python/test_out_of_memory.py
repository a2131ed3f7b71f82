"""When memory runs out, a call raises MemoryError, frees what it had, and changes nothing."""

import itertools
import sys

import jagged
import numpy as np
import pytest
from batches import Sizes
from catalogue import CALLS
from gpu_libraries import Double
from guard_pages import Allocator
from outcomes import Refusal, attempt, draw, visible
from samples import IS_ON_GPU


def contents(argument):
    """For a table, all that a file of it would hold."""
    return visible(argument._contents() if hasattr(argument, "_contents") else argument)


@pytest.mark.parametrize("name", CALLS)
def test_any_allocation_may_fail(name):
    call = CALLS[name]
    for sizes in [Sizes(9, 9)] if IS_ON_GPU else [Sizes(9, 9), Sizes(17_000, 5)]:
        expected = attempt(call.function, *draw(call, 0, sizes)[1])
        for number in itertools.count(1):
            _, arguments = draw(call, 0, sizes)
            before = list(map(contents, arguments))
            with Allocator(at_end=True, fails_at=number).lent() as allocator:
                outcome = attempt(call.function, *arguments)
                if allocator.requests < number:
                    del arguments
                    break
            assert isinstance(outcome, Refusal)
            assert outcome.kind is MemoryError
            is_unchanged = list(map(contents, arguments)) == before
            assert is_unchanged, (sizes, number)
        is_same = outcome == expected
        assert is_same


@pytest.mark.parametrize("kind", [jagged.SortedTable, jagged.HashedTable])
def test_an_update_with_bad_rows_changes_nothing(kind):
    table, offsets = kind(64), np.arange(0, 21, 2)
    table.update([100, 101])
    ids, before = jagged.from_offsets(np.arange(20), offsets), contents(table)
    for entry, wrong in [(0, -1), (0, 2**62), (10, -(2**63)), (10, 21)]:
        right, offsets[entry] = offsets[entry], wrong
        with pytest.raises(ValueError, match="offset"):
            table.update_and_remap(ids)
        assert contents(table) == before
        offsets[entry] = right


@pytest.mark.gpu_only
@pytest.mark.parametrize(
    "make",
    [
        lambda: jagged.SortedTable(8),
        lambda: jagged.HashedTable(8),
        lambda: jagged.HashedTable(4, eviction="lru", ttl=0),
    ],
    ids=["sorted", "hashed", "evicting"],
)
def test_an_update_that_fails_on_a_device_changes_nothing(make, monkeypatch):
    library, table, requests = Double("torch"), make(), itertools.count()
    monkeypatch.setitem(sys.modules, "torch", library.module)
    table.update(library.array([100, 101]))
    ids, before, empty = library.array(np.arange(6)), contents(table), library.module.empty

    faulty = jagged.getitem(ids, library.array([1, 9]))
    with pytest.raises(IndexError, match="index 9"):
        table.update(faulty)
    assert contents(table) == before

    def allocate(size, **options):
        if next(requests) == number:
            raise MemoryError
        return empty(size, **options)

    for number in itertools.count():  # noqa: B007
        requests, library.module.empty = itertools.count(), allocate
        try:
            table.update(ids)
            break
        except MemoryError:
            library.module.empty = empty
            assert contents(table) == before
    assert number > 0
    assert contents(table) != before


@pytest.mark.cpu_only
@pytest.mark.unsanitized
def test_the_process_runs_out_of_address_space(run_python):
    code = """
        import jagged, numpy as np, pytest
        from guard_pages import limited_memory, untouched

        x, ids = jagged.from_list([[1, 2], [3]]), untouched(2**27, np.int64)
        tables = jagged.SortedTable(4), jagged.HashedTable(4)
        calls = [
            lambda n: jagged.to_dense(x, n),
            lambda n: jagged.pad(x, [(0, 0), (n, 0)]),
            lambda n: jagged.from_row_ids(ids[:1], ids[:1], n),
            lambda n: jagged.embed_grad(np.ones(1), n, ids[:1]),
            lambda n: jagged.SortedTable(n),
            *(lambda n, table=table: table.update(ids[:n]) for table in tables),
        ]
        for call in calls:
            call(2)
        before = [table.statistics for table in tables]
        with limited_memory(2**28):
            for call in calls:
                with pytest.raises(MemoryError, match="allocate|memory"):
                    call(2**27)
            assert [table.statistics for table in tables] == before
            for call in calls:
                call(2)
            # The blocks that are kept for later results make way.
            for width in (2**22, 2**22 + 2**20, 2**22 + 2**21):
                jagged.to_dense(x, width)
        print(jagged.to_dense(x).tolist())
    """
    assert run_python(code) == "[[1, 2], [3, 0]]"
