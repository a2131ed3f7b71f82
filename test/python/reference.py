"""The ops in plain Python and NumPy, row by row. Nothing here calls the compiler.

A jagged tensor is anything with `values` and `nested_offsets`.
"""

import itertools
from typing import NamedTuple

import numpy as np

UNUSED = 2**63 - 1


class Jagged(NamedTuple):
    values: np.ndarray
    nested_offsets: list[np.ndarray]


def offsets_of(lengths, start=0):
    return np.concatenate([[start], start + np.cumsum(lengths, dtype=np.int64)])


def tree(x):
    """Nested lists of rows, in which an innermost row is the range of its values' positions."""
    levels = [offsets.tolist() for offsets in x.nested_offsets]
    items = [range(start, end) for start, end in itertools.pairwise(levels[-1])]
    for offsets in reversed(levels[:-1]):
        items = [items[start:end] for start, end in itertools.pairwise(offsets)]
    return items


def flatten(rows, depth):
    """The row lengths of each jagged axis of a tree, and the positions of its values."""
    lengths = []
    for _ in range(depth):
        lengths.append([len(row) for row in rows])
        rows = list(itertools.chain.from_iterable(rows))
    return lengths, np.array(rows, np.int64)


def lengths(x):
    return [np.array(level, np.int64) for level in flatten(tree(x), len(x.nested_offsets))[0]]


def _place(length, size, pad_side, keep):
    """The first item that is kept, the cell that it goes to, and how many are kept."""
    count = min(length, size)
    return length - count if keep == "last" else 0, size - count if pad_side == "left" else 0, count


def _runs(rows, sizes, pad_side, keep, path=()):
    """For each innermost row that is kept, its cells in the rectangle and its kept values."""
    first, cell, count = _place(len(rows), sizes[0], *((pad_side, keep) if path else ("", "")))
    if len(sizes) == 1:
        start = rows.start + first
        yield (*path, slice(cell, cell + count)), slice(start, start + count)
        return
    for step in range(count):
        yield from _runs(rows[first + step], sizes[1:], pad_side, keep, (*path, cell + step))


def natural_shape(x):
    longest = [int(level.max(initial=0)) for level in lengths(x)]
    return len(x.nested_offsets[0]) - 1, *longest, *x.values.shape[1:]


def to_dense(x, width=-1, *, shape=None, fill=0, pad_side="right", keep="first"):
    natural, outer = natural_shape(x), 1 + len(x.nested_offsets)
    asked = shape or [-1, width, *[-1] * (len(natural) - 2)]
    shape = [n if size == -1 else size for size, n in zip(asked, natural, strict=True)]
    dense = np.full(shape, np.asarray(fill, x.values.dtype))
    inner = [slice(min(sizes)) for sizes in zip(shape[outer:], natural[outer:], strict=True)]
    for cells, items in _runs(tree(x), shape[:outer], pad_side, keep):
        dense[*cells, *inner] = x.values[items, *inner]
    return dense


def from_dense(dense, lengths, *, pad_side="right", keep="first"):
    outer = 1 + len(lengths)
    levels = [offsets_of(level) for level in lengths]
    x = Jagged(np.zeros((levels[-1][-1], *dense.shape[outer:]), dense.dtype), levels)
    for cells, items in _runs(tree(x), dense.shape[:outer], pad_side, keep):
        x.values[items] = dense[cells]
    return x


def pad(array, pads, *, fill=0):
    sources = [np.arange(-low, n + high) for n, (low, high) in zip(array.shape, pads, strict=True)]
    inside = [(at >= 0) & (at < n) for at, n in zip(sources, array.shape, strict=True)]
    padded = np.full([len(at) for at in sources], np.asarray(fill, array.dtype))
    kept = [at[is_inside] for at, is_inside in zip(sources, inside, strict=True)]
    padded[np.ix_(*inside)] = array[np.ix_(*kept)]
    return padded


def getitem(x, index):
    rows = tree(x)
    lengths, positions = flatten([rows[row] for row in index.tolist()], len(x.nested_offsets))
    return Jagged(x.values[positions], [offsets_of(level) for level in lengths])


def remap(ids, sorted_ids, slots, miss_slot):
    table = dict(zip(sorted_ids.tolist(), slots.tolist(), strict=True))
    table.pop(UNUSED, None)
    found = [table.get(raw, miss_slot) for raw in ids.ravel().tolist()]
    return np.array(found, np.int64).reshape(ids.shape)


def scatter_add(rows, ids, items):
    """In order. Past its first block, a row's sum is carried into a total as Kahan's is."""
    is_narrow = items.dtype.kind not in "iu" and items.dtype.itemsize < 4
    first, later = (2048, 2048) if is_narrow else (512, 64)
    terms = items.astype(np.float32 if is_narrow else items.dtype)
    sums = np.zeros((rows, *items.shape[1:]), terms.dtype)
    with np.errstate(all="ignore"):
        np.add.at(sums, ids, terms)
        for row in np.flatnonzero(np.bincount(ids.astype(np.int64), minlength=rows) > first):
            if terms.dtype.kind in "fc":
                own = terms[ids == row]
                sums[row] = _add_blocks(np.split(own, range(first, len(own), later)))
        return sums.astype(items.dtype)


def _add_blocks(blocks):
    if blocks[0].dtype.kind == "c":
        parts = [_add_blocks([part(block) for block in blocks]) for part in (np.real, np.imag)]
        return np.stack(parts, -1).view(blocks[0].dtype)[..., 0]
    total = lost = np.zeros_like(blocks[0][0])
    for block in blocks:
        own = np.cumsum(block, axis=0)[-1] + lost
        total, lost = total + own, total - (total + own) + own
        lost = np.where(np.isfinite(total), lost, 0)
    return total


def assert_same_bits(actual, expected):
    assert isinstance(actual, np.ndarray)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.tobytes() != expected.tobytes():
        left, right = (np.frombuffer(array.tobytes(), np.uint8) for array in (actual, expected))
        at = np.unravel_index(np.argmax(left != right) // actual.itemsize, actual.shape)
        raise AssertionError(f"at {at} of {actual.shape}: {actual[at]}, not {expected[at]}")


def assert_same_rows(actual, expected):
    """Values outside the window of the offsets do not count."""
    depth = len(expected.nested_offsets)
    assert len(actual.nested_offsets) == depth
    actual_lengths, actual_positions = flatten(tree(actual), depth)
    expected_lengths, expected_positions = flatten(tree(expected), depth)
    assert actual_lengths == expected_lengths
    assert_same_bits(actual.values[actual_positions], expected.values[expected_positions])
