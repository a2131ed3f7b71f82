"""The reference's tensors, which have row lengths on every axis and flat elements.

They are whole arrays, unlike the lists of `nested`, so that every program can be given an input
that is large enough for several threads.
"""

import dataclasses
import math

import numpy as np

MOST_ITEMS = 300_000
BLANK = -1


class Unfit(Exception):
    """An op has no one defined result on these operands, or too large a one."""


def require(condition):
    if not condition:
        raise Unfit


@dataclasses.dataclass
class Ragged:
    # For each axis, the length of each of its rows. Axis 0 has one row.
    lengths: list
    # None stands for a jagged axis.
    shape: tuple
    data: np.ndarray
    # The storage, if the dialect says what it is.
    offsets: list | None = None
    values: np.ndarray | None = None

    def __len__(self):
        return int(self.lengths[0][0])

    def __int__(self):
        return int(self.data[0])

    @property
    def rank(self):
        return len(self.shape)

    @property
    def depth(self):
        return max((axis for axis, size in enumerate(self.shape) if size is None), default=0)

    @property
    def inner(self):
        return self.shape[self.depth + 1 :]

    @property
    def array(self):
        """A dense tensor, or the items of a jagged one."""
        items = (self.count(self.depth + 1), *self.inner) if self.depth else self.shape
        return self.data.reshape(items)

    def count(self, axis):
        """The rows of an axis, which are the items of the one before."""
        return len(self.lengths[axis]) if axis < self.rank else len(self.data)

    def longest(self, axis):
        size = self.shape[axis]
        return int(self.lengths[axis].max(initial=0)) if size is None else size

    def settled(self):
        """Axis 0 is dense, and any other is jagged if a later one is."""
        outer = (len(self), *[None] * self.depth) if self.rank else ()
        return dataclasses.replace(self, shape=(*outer, *self.inner))

    def holding(self, data):
        return Ragged(self.lengths, self.shape, data)


def dense(array):
    array = np.asarray(array)
    return with_items([], (), array[None]) if array.ndim else Ragged([], (), array.reshape(1))


def number(value):
    return dense(np.int64(value))


def with_items(lengths, shape, items):
    """The axes of each of `items` follow the given ones."""
    require(items.size <= 4 * MOST_ITEMS)
    sizes = items.shape
    inner = [np.full(math.prod(sizes[:axis]), sizes[axis]) for axis in range(1, items.ndim)]
    return Ragged([*lengths, *inner], (*shape, *sizes[1:]), items.reshape(-1))


def like(x, items, axes=None):
    """With the first axes of `x`, by default those up to its last jagged one."""
    axes = x.depth + 1 if axes is None else axes
    return with_items(x.lengths[:axes], x.shape[:axes], items)


def starts(lengths):
    return np.cumsum(lengths) - lengths


def places(lengths):
    """For each item, its row and its position there."""
    require(lengths.min(initial=0) >= 0 and lengths.sum(dtype=float) <= MOST_ITEMS)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return rows, np.arange(len(rows)) - starts(lengths)[rows]


def _read(array, picks, blank):
    return np.append(array, blank)[picks]


def numbered(x):
    """Ops that move elements work on these numbers, which then serve their gradients as well."""
    return x.holding(np.arange(len(x.data)))


def fetch(x, numbers, fill=None):
    """The elements of `x` that `numbers` name. A fill broadcasts to the inner shape."""
    data = np.append(x.data, np.zeros(1, x.data.dtype))[numbers.data]
    if fill is not None:
        is_blank = numbers.data == BLANK
        data[is_blank] = np.broadcast_to(fill, numbers.array.shape).reshape(-1)[is_blank]
    return numbers.holding(data)


def graft(lengths, shape, x, axis, picks):
    """The given axes, whose items are these rows of `axis` of a numbered tensor."""
    lengths = list(lengths)
    for own, size in zip(x.lengths[axis:], x.shape[axis:], strict=True):
        lengths.append(_read(own, picks, size or 0))
        rows, at = places(lengths[-1])
        picks = np.where(picks[rows] == BLANK, BLANK, _read(starts(own), picks, 0)[rows] + at)
    return Ragged(lengths, (*shape, *x.shape[axis:]), _read(x.data, picks, BLANK))


def resize(x, axis, lengths, size, source):
    """Gives an axis new lengths. `source(row, position, old length)` says where each item was."""
    lengths = np.broadcast_to(lengths, x.count(axis))
    rows, at = places(lengths)
    old = x.lengths[axis][rows]
    at = source(rows, at, old)
    picks = np.where((at >= 0) & (at < old), starts(x.lengths[axis])[rows] + at, BLANK)
    return graft([*x.lengths[:axis], lengths], (*x.shape[:axis], size), x, axis + 1, picks)


def take_rows(x, rows):
    rows = np.asarray(rows, np.int64)
    return fetch(x, graft([np.array([len(rows)])], (len(rows),), numbered(x), 1, rows))


def have_same_rows(x, y, axes):
    pairs = list(zip(x.shape[:axes], y.shape[:axes], strict=True))
    return all(a == b or None in (a, b) for a, b in pairs) and all(
        map(np.array_equal, x.lengths[:axes], y.lengths[:axes])
    )
