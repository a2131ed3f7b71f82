"""Jagged tensors as values and offsets, and the steps that all rules are made of."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .._arrays import Integer
from .numbers import Number, choose, least, most, require, to_size, to_tensor

_scatters = itertools.count(1)


class Rows(NamedTuple):
    """A layout has no values, and a dense tensor no offsets. Offsets are `int64`."""

    values: Any
    offsets: tuple[Tensor, ...] = ()

    @property
    def depth(self) -> int:
        return len(self.offsets)

    @property
    def size(self) -> Integer:
        return self.offsets[0].shape[0] - 1 if self.depth else self.values.shape[0]

    @property
    def starts(self) -> Tensor:
        return self.offsets[0].narrow(0, 0, self.size)

    @property
    def lengths(self) -> Tensor:
        return self.offsets[0].narrow(0, 1, self.size) - self.starts

    def below(self, levels: int = 1) -> "Rows":
        return Rows(self.values, self.offsets[levels:])

    def under(self, *offsets: Tensor) -> "Rows":
        return Rows(self.values, (*offsets, *self.offsets))


class Places(NamedTuple):
    """For each item: its row and its position on each jagged axis, and the lengths there."""

    path: list[Tensor]
    lengths: list[Tensor]
    is_used: Tensor


def as_rows(x: Rows | Tensor) -> Rows:
    return x if isinstance(x, Rows) else Rows(x)


def with_rank(x: Tensor, rank: int) -> Tensor:
    for axis in range(x.ndim, rank):
        x = x.unsqueeze(axis)
    return x


def with_depth(x: Rows, depth: int) -> Rows:
    """Inner axes become jagged ones, until there are so many."""
    while x.depth < depth:
        offsets = torch.arange(x.values.shape[0] + 1) * x.values.shape[1]
        x = Rows(x.values.flatten(0, 1), (*x.offsets, offsets))
    return x


def zero_unless(is_used: Tensor, x: Tensor) -> Tensor:
    return choose(with_rank(is_used, x.ndim), x, x.new_zeros(()))


def sum_up(lengths: Tensor) -> Tensor:
    return torch.cat([lengths.new_zeros(1), lengths]).cumsum(0)


def gather(x: Tensor, index: Tensor) -> Tensor:
    return x.index_select(0, index.reshape(index.numel())).reshape((*index.shape, *x.shape[1:]))


def take(x: Tensor, index: Tensor, is_used: Tensor, fill: Tensor | None = None) -> Tensor:
    """The fill is a further entry, so that `x` may be empty."""
    spare = (x.new_zeros(()) if fill is None else to_tensor(fill)).expand(1, *x.shape[1:])
    return gather(torch.cat([x, spare]), torch.where(is_used, index, to_tensor(x.shape[0])))


def resize(x: Tensor, size: Integer, axis: int = 0, fill: Tensor | None = None) -> Tensor:
    if statically_known_true(x.shape[axis] == size):
        return x
    at = torch.arange(size)
    return take(x.movedim(axis, 0), at, at < x.shape[axis], fill).movedim(0, axis)


def scatter(
    size: Integer, index: Tensor, terms: Tensor, kind: str = "sum", start: Any = 0
) -> Tensor:
    """Combines the terms of each entry. Those with the index `size` are dropped."""
    # IREE 3.14 lets two scatters that start alike share their memory, so the spare entries differ.
    is_spare = with_rank(torch.arange(size + 1) == size, terms.ndim)
    found = torch.where(is_spare, terms.new_full((), next(_scatters)), terms.new_full((), start))
    found = found.expand(size + 1, *terms.shape[1:])
    index = with_rank(index, terms.ndim).expand(terms.shape)
    if kind == "sum":
        return found.scatter_add(0, index, terms).narrow(0, 0, size)
    return found.scatter_reduce(0, index, terms, kind).narrow(0, 0, size)


def find_rows(offsets: Tensor, count: Integer) -> Tensor:
    """For each of `count` items, its row, or the number of rows if it is in none."""
    rows = scatter(count, least(offsets, count), torch.ones_like(offsets)).cumsum(0) - 1
    return torch.where(rows < 0, to_tensor(offsets.shape[0] - 1), rows)


def lay_out(lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The offsets of new rows, and the row and the position of each of their items."""
    offsets = sum_up(lengths)
    rows = find_rows(offsets, to_size(lengths.sum()))
    return offsets, rows, torch.arange(rows.shape[0]) - gather(offsets, rows)


def find_true(mask: Tensor) -> Tensor:
    return lay_out(mask.reshape(mask.numel()).long())[1]


def tidy(x: Rows) -> Rows:
    """Empties the rows that the window does not reach."""
    offsets = list(x.offsets[:1])
    for level in x.offsets[1:]:
        at = least(most(torch.arange(level.shape[0]), offsets[-1][0]), offsets[-1][-1])
        offsets.append(gather(level, at))
    return Rows(x.values, tuple(offsets))


def mark_window(x: Rows) -> Tensor:
    at, offsets = torch.arange(x.values.shape[0]), tidy(x).offsets[-1]
    return (at >= offsets[0]) & (at < offsets[-1])


def with_values(x: Rows, values: Tensor) -> Rows:
    """Those outside the window become zeros."""
    x = Rows(values, x.offsets)
    return Rows(zero_unless(mark_window(x), values), x.offsets) if x.depth else x


def find_longest(x: Rows, axis: int = 1) -> Tensor:
    lengths = tidy(x).below(axis - 1).lengths
    return torch.cat([lengths.new_zeros(1), lengths]).amax(0)


def locate(x: Rows, count: Integer) -> Places:
    at, path, lengths = torch.arange(count), list[Tensor](), list[Tensor]()
    for offsets in reversed(tidy(x).offsets):
        rows = find_rows(offsets, count)
        rows, count = gather(rows, at) if path else rows, offsets.shape[0]
        starts = gather(offsets, rows)
        path.insert(0, at - starts)
        lengths.insert(0, gather(offsets, least(rows + 1, count - 1)) - starts)
        at = rows
    return Places([at, *path], lengths, at < x.size)


def select(x: Rows, index: Tensor, is_used: Any = None, fill: Tensor | None = None) -> Rows:
    """Entries of axis 0. One that is not used is an empty row, or the fill."""

    def pick(of: Tensor, fill: Tensor | None = None) -> Tensor:
        return gather(of, index) if is_used is None else take(of, index, is_used, fill)

    if not x.depth:
        return Rows(pick(x.values, fill))
    offsets, rows, positions = lay_out(pick(x.lengths))
    return select(x.below(), gather(pick(x.starts), rows) + positions).under(offsets)


def narrow(x: Rows, start: Number, count: Number) -> Rows:
    """Consecutive entries of axis 0, as a window."""
    if not x.depth:
        return Rows(gather(x.values, torch.arange(to_size(count)) + start))
    return x.below().under(gather(x.offsets[0], torch.arange(to_size(count) + 1) + start))


def flatten(x: Rows) -> Rows:
    return narrow(x.below(), x.offsets[0][0], x.offsets[0][-1] - x.offsets[0][0])


def compact(x: Rows) -> Rows:
    return compact(flatten(x)).under(x.offsets[0] - x.offsets[0][0]) if x.depth else x


def require_same_rows(x: Rows, other: Rows, depth: int) -> None:
    """It leaves out the sizes of `x` itself, which may broadcast."""
    for level in range(depth):
        if level:
            x, other = flatten(x), flatten(other)
        require(x.size == other.size, "operands with as many rows")
        require(x.lengths == other.lengths, "operands with the same row lengths")


def align(lead: Rows, x: Any, rank: int) -> Tensor:
    """The elements of `x` for each value of `lead`, as a `map` with a result of `rank` has them."""
    x = as_rows(x if isinstance(x, Rows) else to_tensor(x))
    values, count = x.values, lead.values.shape[0]
    is_same = x.depth == lead.depth and all(map(operator.is_, x.offsets, lead.offsets))
    if values.ndim and is_same:
        values = resize(values, count)
    elif values.ndim:
        require_same_rows(lead, x, x.depth)
        (at, *path), lengths, is_used = locate(lead, count)
        for offsets, position in zip(x.offsets, path, strict=False):
            at = take(offsets, at, is_used) + position
        if not x.depth:
            at = _stretch(at, values.shape[0], to_tensor(lead.size), is_used)
        if values.ndim + x.depth == rank:
            for position, length in zip(path[x.depth :], lengths[x.depth :], strict=True):
                at = at * values.shape[1] + _stretch(position, values.shape[1], length, is_used)
                values = values.flatten(0, 1)
        values = take(values, at, is_used)
    return with_rank(values, rank - lead.depth)


def _stretch(position: Tensor, size: Integer, length: Tensor, is_used: Tensor) -> Tensor:
    if not statically_known_true(size == 1):
        require((length == size) | (to_tensor(size) == 1) | ~is_used, "sizes that broadcast")
    return least(position, size - 1)


def to_dense(
    x: Rows,
    sizes: Sequence[Integer],
    fill: Tensor | None = None,
    pads_left: bool = False,
    keeps_last: bool = False,
) -> Tensor:
    """`sizes` are those of the rows and of the jagged axes."""
    at = torch.arange(sizes[0])
    is_used = at < x.size
    for level, width in enumerate(sizes[1:]):
        starts, lengths = x.below(level).starts, x.below(level).lengths
        starts, lengths = (take(own, at, is_used).unsqueeze(-1) for own in (starts, lengths))
        kept = least(lengths, width)
        position = torch.arange(width) - (-kept + width if pads_left else 0)
        is_used = (position >= 0) & (position < kept)
        at = starts + position + (lengths - kept if keeps_last else 0)
    return take(x.values, at, is_used, fill)


def from_dense(
    dense: Tensor, x: Rows, count: Integer, pads_left: bool = False, keeps_last: bool = False
) -> Rows:
    (at, *path), lengths, is_used = locate(x, count)
    for position, length in zip(path, lengths, strict=True):
        width, dense = dense.shape[1], dense.flatten(0, 1)
        kept = least(length, width)
        cell = position - (length - kept if keeps_last else 0)
        is_used = is_used & (cell >= 0) & (cell < kept)
        at = at * width + cell + (-kept + width if pads_left else 0)
    return Rows(take(dense, at, is_used), x.offsets)


def with_capacity(x: Rows, capacity: Sequence[Number], size: Integer | None = None) -> Rows:
    """Each jagged axis gets room for that many items, if there is a number, and axis 0 `size`."""
    if not capacity:
        return x
    if size is not None:
        require(x.size <= size, "a result that fits the capacity")
    if not x.depth:
        return x if size is None else Rows(resize(x.values, size))
    offsets = x.offsets[0]
    if size is not None:
        offsets = gather(offsets, least(torch.arange(size + 1), x.size))
    return with_capacity(x.below(), capacity, to_size(capacity[0])).under(offsets)
