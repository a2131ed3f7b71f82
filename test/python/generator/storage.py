"""Between the reference's tensors and the arrays that compiled code takes and gives."""

import dataclasses

import numpy as np

from .elements import ELEMENTS
from .ragged import dense, with_items


def compact(x):
    offsets = [np.append(0, np.cumsum(lengths)) for lengths in x.lengths[1 : x.depth + 1]]
    return dataclasses.replace(x, offsets=offsets, values=x.array)


def windowed(x, type, case):
    """Stored with unused items around each level that may have them."""
    before, after, offsets, most = 0, 0, [], case.rng.choice([0, 2, 2])
    for axis, lengths in zip(type.axes[1 : type.depth + 1], x.lengths[1:], strict=False):
        unused = case.rng.integers(0, 3, before + after)
        start, spare = case.between(0, most), case.between(0, most)
        if axis.is_uniform:
            unused[:], start, spare = lengths[0] if len(lengths) else axis.least, 0, 0
        offsets.append(np.cumsum(np.r_[start, unused[:before], lengths, unused[before:]]))
        before, after = int(start + unused[:before].sum()), int(spare + unused[before:].sum())
    unused = case.array(type.element, (before + after, *x.inner)).array
    values = np.concatenate([unused[:before], x.array, unused[before:]])
    return dataclasses.replace(x, offsets=offsets, values=values)


def from_storage(offsets, values=None):
    """A layout holds an element for each item, too."""
    first, last = 0, len(offsets[0]) - 1
    lengths = [np.array([last])]
    for level in offsets:
        assert 0 <= first <= last < len(level), "offsets point outside the next level"
        lengths.append(np.diff(level[first : last + 1].astype(np.int64)))
        assert lengths[-1].min(initial=0) >= 0, "offsets descend"
        first, last = int(level[first]), int(level[last])
    assert values is None or 0 <= first <= last <= len(values), "offsets point outside the values"
    items = np.zeros(last - first, bool) if values is None else values[first:last]
    x = with_items(lengths, (len(offsets[0]) - 1, *[None] * len(offsets)), items)
    return dataclasses.replace(x, offsets=list(offsets), values=values)


def part_elements(type):
    return [type.element] * (type.kind != "layout") + [type.offsets] * type.depth


def to_arrays(x, type):
    if not type.depth:
        return [x.array.copy()]
    if x.offsets is None or (x.values is None and type.kind != "layout"):
        x = compact(x)
    offsets = [level.astype(ELEMENTS[type.offsets].dtype) for level in x.offsets]
    return offsets if type.kind == "layout" else [x.values.copy(), *offsets]


def from_arrays(arrays, type):
    if not type.depth:
        return dense(arrays[0])
    return from_storage(arrays) if type.kind == "layout" else from_storage(arrays[1:], arrays[0])
