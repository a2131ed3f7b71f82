"""Through `jagged.torch`: a tiny call, and T2 and R1 against the same peers and targets."""

import dataclasses
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import peers
from cases import CALL, Call, Candidate, Case, Target
from inputs import Array, Rows, generators
from rows_remap import SIZES, Sorted, r1
from rows_to_dense import t2


def _ops() -> Any:
    peers.torch()
    return importlib.import_module("jagged.torch")


def _through_torch(case: Case[Any], bind: Callable[[Any], Call]) -> Case[Any]:
    others = [candidate for candidate in case.candidates if candidate.library != peers.JAGGED]
    return dataclasses.replace(case, candidates=[Candidate(peers.JAGGED, CALL, bind), *others])


def t1_torch() -> Iterator[Case[Array]]:
    torch, array = peers.torch(), generators(1)[0].random((64, 4), "f4")

    def bind(select: Callable[[Any, Any], Any], rows: Array) -> Call:
        with torch.inference_mode(False):
            leaf, own = torch.tensor(array, requires_grad=True), torch.tensor(rows)

        def call() -> Any:
            # Entering the mode takes longer than the peer's call.
            with torch.inference_mode(False):
                return [select(leaf, own) for _ in range(50)][-1].detach()

        return call

    candidates: list[Candidate[Array]] = [
        Candidate(peers.JAGGED, CALL, functools.partial(bind, _ops().getitem)),
        Candidate(
            peers.TORCH, "index_select", functools.partial(bind, lambda a, i: a.index_select(0, i))
        ),
    ]
    inputs: list[Array] = [rng.integers(0, 64, 8) for rng in generators(4)]
    work = "50 calls of a[rows] that need a gradient, 8 of 64 x 4"
    yield Case(work, Target(speedup=1 / 8), inputs, lambda rows: (array[rows],), candidates)


def _to_dense(has_width: bool, rows: Rows) -> Call:
    ops, width = _ops(), int(rows.lengths.max()) if has_width else None
    x = ops.from_offsets(peers.tensor(rows.values), peers.tensor(rows.offsets))
    return lambda: ops.to_dense(x, width)


def t2_torch() -> Iterator[Case[Rows]]:
    for case in t2():
        yield _through_torch(case, functools.partial(_to_dense, "width given" in case.work))


def _remap(table: Sorted, ids: Array) -> Call:
    ops, built, tensor = _ops(), table.ours(), peers.tensor(ids)
    return lambda: ops.remap(tensor, built)


def r1_torch() -> Iterator[Case[Array]]:
    for size, case in zip(SIZES, r1(), strict=True):
        # The same seed gives the table of the case.
        table = Sorted(generators(4)[0], size)
        yield _through_torch(case, functools.partial(_remap, table))
