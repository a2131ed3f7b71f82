"""Runs a call of the catalogue between guard pages, and gives what a user could see of it."""

import functools
import re
from typing import NamedTuple

import jagged
import numpy as np
from batches import Batch
from guard_pages import Allocator, guarded

ERRORS = ValueError, IndexError, MemoryError


class Refusal(NamedTuple):
    kind: type
    message: str


def _window(x):
    """The lengths and the values in use. A result may share bad offsets, and is then refused by
    whatever reads it."""
    start, end, parts = 0, len(x), []
    for offsets, below in zip(x.nested_offsets, [*x.nested_offsets[1:], None], strict=True):
        window = offsets[start : end + 1]
        start, end = window[0], window[-1]
        items = len(x.values) if below is None else len(below) - 1
        if start < 0 or end > items or (window[1:] < window[:-1]).any():
            return x.to_list()
        parts.append(np.diff(window))
    return [*parts, x.values[start:end]]


def visible(result, is_whole=False):
    """A result as plain data. Unless it `is_whole`, that leaves out what lies outside a window."""
    if isinstance(result, jagged.KeyedJaggedTensor):
        inverse, strides = result.inverse_indices, np.c_[result.stride_per_key]
        if inverse is not None and ((inverse < 0) | (inverse >= strides)).any():
            result.expand()  # It has carried bad inverse indices along, and this refuses them.
        return visible(tuple(result._parts), is_whole)
    if isinstance(result, jagged.JaggedTensor):
        return visible([result.values, *result.nested_offsets] if is_whole else _window(result))
    if isinstance(result, np.ndarray):
        return result.shape, result.tobytes()
    if isinstance(result, dict):
        return visible(list(result.values()), is_whole)
    return (
        [visible(part, is_whole) for part in result] if isinstance(result, tuple | list) else result
    )


def draw(call, seed, sizes, place=np.array):
    batch = Batch(seed, sizes, call.types, place)
    return batch, [getattr(batch, name) for name in call.inputs]


def attempt(function, *arguments, is_whole=False):
    try:
        return visible(function(*arguments), is_whole)
    except ERRORS as error:
        message, kind = str(error), type(error)
    # A cause has numbers. The words are those of a driver's or of the compiler's own failures.
    assert re.search(r"\d", message), message
    assert not re.search(r"CUDA|unknown|std::|\bop\b", message), message
    return Refusal(kind, message)


def run_guarded(call, seed, sizes, at_end, spoil=None, checks=True, is_whole=False):
    """`spoil(batch, arguments)` may change the inputs, once their constructors have seen them."""
    # A wild size may be valid.
    with Allocator(at_end, 2**23 if spoil else 2**30).lent():
        batch, arguments = draw(call, seed, sizes, functools.partial(guarded, at_end=at_end))
        if spoil:
            spoil(batch, arguments)
        with jagged.checks(checks):
            outcome = attempt(call.function, *arguments, is_whole=is_whole)
        del batch, arguments
    return outcome
