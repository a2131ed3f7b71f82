"""Chains of two ops, beside the same ops called one by one. Only the sweep times them."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import peers
from cases import CALL, UNFUSED, Arrays, Call, Candidate, Case, Target, dense_result, jagged_result
from inputs import Array, Rows, offsets_of
from rows_reduce import by_running_sums
from rows_select import Selection, both_results, by_positions, fbgemm_permute, fbgemm_select
from rows_to_dense import padded


def _ours(
    chain: Callable[..., Any], unpack: Callable[[Any], Arrays] = dense_result
) -> list[Candidate[Selection]]:
    jitted = cache(lambda: peers.jagged().jit(chain))

    def bind(way: str, item: Selection) -> Call:
        x = peers.jagged().from_offsets(item.source.values, item.source.offsets)
        return partial(jitted() if way == CALL else chain, x, item.rows)

    return [Candidate(peers.JAGGED, way, partial(bind, way), unpack) for way in (CALL, UNFUSED)]


def _fbgemm(finish: Callable[[Any, Any], Any], item: Selection) -> Call:
    """Gives `finish` the values and the lengths of the selected rows."""
    if item.source.values.ndim == 2:
        select = fbgemm_select(item)
        return lambda: finish(*select())
    permute = fbgemm_permute(item)
    return lambda: finish(*permute()[1::-1])


def scaled_dense_case(
    inputs: list[Selection], width: int, work: str, target: Target
) -> Case[Selection]:
    def fbgemm(item: Selection) -> Call:
        to_dense = peers.fbgemm().jagged_to_padded_dense.default
        values, offsets = peers.tensor(item.source.values), [peers.tensor(item.source.offsets)]
        return lambda: to_dense(values * 2, offsets, [width], 0)

    def reference(item: Selection) -> Arrays:
        return (padded(replace(item.source, values=item.source.values * 2), width),)

    candidates = _ours(lambda x, _: peers.jagged().to_dense(x * 2, width))
    candidates.append(Candidate(peers.FBGEMM, "jagged_to_padded_dense", fbgemm))
    return Case(work, target, inputs, reference, candidates)


def scaled_rows_case(inputs: list[Selection], work: str, target: Target) -> Case[Selection]:
    def reference(item: Selection) -> Arrays:
        values, lengths = by_positions(item)
        return values * 2, lengths

    fbgemm = partial(_fbgemm, lambda values, lengths: (values * 2, lengths))
    candidates = _ours(lambda x, rows: x[rows] * 2, jagged_result)
    candidates += [
        Candidate(peers.FBGEMM, "select", fbgemm, both_results),
        Candidate(peers.NUMPY, "repeat and take", lambda item: partial(reference, item), tuple),
    ]
    return Case(work, target, inputs, reference, candidates)


def summed_rows_case(inputs: list[Selection], work: str, target: Target) -> Case[Selection]:
    def reference(item: Selection) -> Arrays:
        values, lengths = by_positions(item)
        return by_running_sums(Rows(values, offsets_of(lengths), lengths))

    def add_up(values: Any, lengths: Any) -> Any:
        return peers.torch().segment_reduce(values, "sum", lengths=lengths, unsafe=True)

    candidates = _ours(lambda x, rows: peers.jagged().reduce(x[rows]))
    candidates.append(Candidate(peers.FBGEMM, "select and sum", partial(_fbgemm, add_up)))
    return Case(work, target, inputs, reference, candidates)


def exp_case(inputs: list[Selection], work: str, target: Target) -> Case[Selection]:
    candidates: list[Candidate[Selection]] = [
        _ours(lambda x, _: np.exp(x), lambda x: dense_result(x.values))[0],
        Candidate(peers.NUMPY, "exp", lambda item: partial(np.exp, item.source.values)),
        Candidate(peers.TORCH, "exp", lambda item: peers.tensor(item.source.values).exp),
    ]
    return Case(
        work, target, inputs, lambda x: (np.exp(x.source.values),), candidates, tolerance=1e-6
    )


def weighted_rows_case(inputs: list[Selection], work: str, target: Target) -> Case[Selection]:
    """The weights are a column, so only their size says that they are broadcast."""

    def weights_of(item: Selection) -> Array:
        values = item.source.values
        return item.rows.astype(values.dtype).reshape(-1, *[1] * values.ndim)

    def ours(item: Selection) -> Call:
        x = peers.jagged().from_offsets(item.source.values, item.source.offsets)
        return partial(operator.mul, x, weights_of(item))

    def numpy(item: Selection) -> Call:
        source, weights = item.source, weights_of(item)[:, 0]
        return lambda: source.values * np.repeat(weights, source.lengths, 0)

    candidates: list[Candidate[Selection]] = [
        Candidate(peers.JAGGED, CALL, ours, lambda x: dense_result(x.values)),
        Candidate(peers.NUMPY, "repeat", numpy),
    ]
    return Case(work, target, inputs, lambda item: (numpy(item)(),), candidates)


def summed_powers_case(inputs: list[Selection], work: str, target: Target) -> Case[Selection]:
    def reference(item: Selection) -> Arrays:
        return by_running_sums(replace(item.source, values=np.exp(item.source.values)))

    candidates = _ours(lambda x, _: peers.jagged().reduce(np.exp(x)))
    return Case(work, target, inputs, reference, candidates, tolerance=1e-5)
