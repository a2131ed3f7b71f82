"""What an index selects from a numbered tensor: NumPy's rules, and Awkward Array's for rows."""

import itertools

import numpy as np

from ..ragged import (
    MOST_ITEMS,
    Ragged,
    Unfit,
    dense,
    graft,
    places,
    require,
    resize,
    starts,
    with_items,
)


def _is_mask(item):
    return isinstance(item, np.ndarray) and item.dtype == bool


def _axis_count(item):
    if isinstance(item, Ragged):
        return item.rank
    return 0 if item is None or item is ... else item.ndim if _is_mask(item) else 1


def _has_bounds_for_each_row(item):
    return isinstance(item, slice) and (np.ndim(item.start) or np.ndim(item.stop))


def _slice(x, axis, item):
    step, n = 1 if item.step is None else item.step, x.lengths[axis]
    shift = -int(step < 0)

    def locate(bound, otherwise):
        if bound is None:
            return otherwise
        return np.clip(np.where(np.less(bound, 0), bound + n, bound), shift, n + shift)

    ends = (n - 1, 0 * n - 1) if step < 0 else (0 * n, n)
    first, end = locate(item.start, ends[0]), locate(item.stop, ends[1])
    is_jagged = x.shape[axis] is None or _has_bounds_for_each_row(item)
    size = None if is_jagged else len(range(x.shape[axis])[item])
    lengths = np.maximum(-((first - end) // step), 0)
    return resize(x, axis, lengths, size, lambda rows, at, _: first[rows] + at * step)


def _children(x, axis, rows, at):
    n, size = x.lengths[axis][rows], x.shape[axis]
    require(((-n <= at) & (at < n)).all())
    require(size is None or ((-size <= at) & (at < size)).all())
    return starts(x.lengths[axis])[rows] + np.where(at < 0, at + n, at)


def _read_in_step(x, axis, items):
    """Gives the number of axes that take the place of the items', too."""
    lists = []
    for item in items:
        for size in item.shape if _is_mask(item) else ():
            own = axis + len(lists)
            require((x.lengths[own] == size).all() and x.shape[own] in (None, size))
            lists.append(None)
        lists[len(lists) - item.ndim * _is_mask(item) :] = (
            item.nonzero() if _is_mask(item) else [item]
        )
    try:
        shape = np.broadcast_shapes(*(at.shape for at in lists))
    except ValueError:
        raise Unfit from None
    require(x.count(axis) * np.prod(shape) < MOST_ITEMS)
    rows = np.arange(x.count(axis)).reshape(-1, *[1] * len(shape))
    for own, at in enumerate(lists, axis):
        rows = _children(x, own, rows, at)
    head = with_items(x.lengths[:axis], x.shape[:axis], rows)
    return graft(head.lengths, head.shape, x, axis + len(lists), head.data), len(shape)


def _select_by_rows(x, index):
    axis = index.depth
    rows, at = places(index.lengths[axis])
    if index.data.dtype == bool:
        rows, at = rows[index.data], at[index.data]
    else:
        at = index.data.astype(np.int64)
    lengths = [*x.lengths[:axis], np.bincount(rows, minlength=x.count(axis))]
    return graft(lengths, index.shape, x, axis + 1, _children(x, axis, rows, at))


def _select_dense(x, items):
    axis = 0
    for item in items:
        # NumPy overlooks a bad position if nothing is selected.
        if isinstance(item, np.ndarray) and not _is_mask(item):
            require(((-x.shape[axis] <= item) & (item < x.shape[axis])).all())
        axis += x.rank - sum(map(_axis_count, items)) if item is ... else _axis_count(item)
    sizes = [item.size for item in items if isinstance(item, np.ndarray)]
    require(len(x.data) * np.prod(sizes, dtype=float) < 1e11)
    try:
        return dense(x.array[tuple(items)])
    except IndexError:
        raise Unfit from None


def select(x, items):
    """A position is an array with no axes."""
    if not x.depth and not any(map(_has_bounds_for_each_row, items)):
        return _select_dense(x, items)
    items, axis = list(items), 0
    gap = next((at for at, item in enumerate(items) if item is ...), len(items))
    items[gap : gap + 1] = [slice(None)] * (x.rank - sum(map(_axis_count, items)))
    for is_array, group in itertools.groupby(items, lambda item: isinstance(item, np.ndarray)):
        if is_array:
            x, count = _read_in_step(x, axis, list(group))
            axis += count
            continue
        for item in group:
            if item is None:
                lengths = [*x.lengths[:axis], np.ones(x.count(axis), int), *x.lengths[axis:]]
                x = Ragged(lengths, (*x.shape[:axis], 1, *x.shape[axis:]), x.data)
            elif isinstance(item, Ragged):
                x = _select_by_rows(x, item)
            elif _has_bounds_for_each_row(item) or item != slice(None):
                x = _slice(x, axis, item)
            axis += max(_axis_count(item), 1)
    return x
