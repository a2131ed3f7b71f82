"""The ops on nested lists, under the names that `jagged` gives them. Nothing here is compiled."""

import itertools

import numpy as np
import reference


class Nested(np.lib.mixins.NDArrayOperatorsMixin):
    """`items` has NumPy scalars as its leaves, and `shape` has None for each jagged axis."""

    def __init__(self, items, shape, dtype):
        self.items, self.dtype, self.ndim = items, np.dtype(dtype), len(shape)
        self.depth = max((axis for axis, size in enumerate(shape) if size is None), default=0)
        outer = [len(items), *[None] * self.depth] if shape else []
        self.shape = (*outer, *shape[self.depth + 1 :])

    def __len__(self):
        return len(self.items)

    def __repr__(self):
        lengths = [list(map(len, self.rows(axis))) for axis in range(1, self.depth + 1)]
        return f"Nested(shape={self.shape}, lengths={lengths})"

    def __getitem__(self, index):
        return getitem(self, index)

    def __array_ufunc__(self, ufunc, _, *operands):
        return _map(ufunc, *operands)

    def astype(self, dtype):
        return _map(lambda item: item.astype(dtype), self)

    def assume(self, **_):
        return self

    def rows(self, axis):
        """The lists that make up `axis`, and past the last axis the elements."""
        rows = [self.items]
        for _ in range(axis):
            rows = list(itertools.chain.from_iterable(rows))
        return rows

    @property
    def lengths(self):
        return of(np.array([len(row) for row in self.items], np.int64))

    def unwrap(self):
        """An array, or the values and offsets of a jagged tensor."""
        elements = np.array(self.rows(self.ndim), self.dtype)
        if not self.depth:
            return elements.reshape(self.shape)
        lengths = [list(map(len, self.rows(axis))) for axis in range(1, self.depth + 1)]
        values = elements.reshape(sum(lengths[-1]), *self.shape[self.depth + 1 :])
        return reference.Jagged(values, [reference.offsets_of(level) for level in lengths])


def _lists(array):
    return [_lists(part) for part in array] if array.ndim else array[()]


def _at_axis(items, axis, function):
    return [_at_axis(item, axis - 1, function) for item in items] if axis else function(items)


def of(x):
    """From an array, or from anything with `values` and `nested_offsets`."""
    if isinstance(x, Nested):
        return x
    if not hasattr(x, "nested_offsets"):
        x = np.asarray(x)
        return Nested(_lists(x), x.shape, x.dtype)
    depth, values = len(x.nested_offsets), x.values
    items = _at_axis(reference.tree(x), depth, lambda row: _lists(values[row.start : row.stop]))
    return Nested(items, (0, *[None] * depth, *values.shape[1:]), values.dtype)


def assert_same(actual, expected):
    if expected.depth:
        reference.assert_same_rows(actual, expected.unwrap())
    else:
        reference.assert_same_bits(actual, expected.unwrap())


def _is_jagged(item):
    return isinstance(item, Nested) or hasattr(item, "nested_offsets")


def _is_mask(item):
    return isinstance(item, np.ndarray) and item.dtype == bool


def _axis_count(item):
    if _is_jagged(item):
        return of(item).ndim
    return 0 if item is None or item is ... else item.ndim if _is_mask(item) else 1


def _check_mask(node, shape):
    if shape:
        if len(node) != shape[0]:
            raise IndexError("mask")
        for child in node:
            _check_mask(child, shape[1:])


def _read_in_step(node, arrays, rest):
    """`arrays` are neighbours in the index: ints and positions, and first perhaps a mask."""
    lists = [
        np.argwhere(array) if _is_mask(array) else np.array(array)[..., None] for array in arrays
    ]
    try:
        shape = np.broadcast_shapes(*(paths.shape[:-1] for paths in lists))
    except ValueError:
        raise IndexError("broadcast") from None
    if node is None:
        return shape
    if _is_mask(arrays[0]):
        _check_mask(node, arrays[0].shape)

    def read(at):
        if len(at) < len(shape):
            return [read((*at, next_at)) for next_at in range(shape[len(at)])]
        found = node
        for paths in lists:
            for position in np.broadcast_to(paths, (*shape, paths.shape[-1]))[at]:
                found = found[position]
        return _select(found, rest)

    return read(())


def _select_by_rows(node, index, is_mask, depth, rest):
    if (depth or is_mask) and len(node) != len(index):
        raise IndexError("lengths")
    if depth:
        pairs = zip(node, index, strict=True)
        return [_select_by_rows(row, own, is_mask, depth - 1, rest) for row, own in pairs]
    chosen = itertools.compress(node, index) if is_mask else [node[at] for at in index]
    return [_select(item, rest) for item in chosen]


def _select(node, items):
    if not items:
        return node
    item, *rest = items
    if item is None:
        return [_select(node, rest)]
    if isinstance(item, slice):
        return [_select(child, rest) for child in node[item]]
    if isinstance(item, list):
        return _read_in_step(node, item, rest)
    if isinstance(item, Nested):
        return _select_by_rows(node, item.items, item.dtype == bool, item.depth, rest)
    return _select(node[item], rest)


def getitem(x, index):
    """Arrays and ints must be neighbours, and an index of a dense axis must be in range."""
    items = list(index) if type(index) is tuple else [index]
    gap = next((at for at, item in enumerate(items) if item is ...), len(items))
    items[gap : gap + 1] = [slice(None)] * (x.ndim - sum(map(_axis_count, items)))
    has_arrays = any(isinstance(item, np.ndarray) for item in items)
    sizes, shape, grouped = iter(x.shape), [], []
    for item in items:
        covered = list(itertools.islice(sizes, _axis_count(item)))
        if has_arrays and isinstance(item, int | np.ndarray):
            if not grouped or not isinstance(grouped[-1], list):
                first = len(shape)
                grouped.append([])
            grouped[-1].append(item)
            shape[first:] = _read_in_step(None, grouped[-1], [])
            continue
        grouped.append(of(item) if _is_jagged(item) else item)
        if _is_jagged(item):
            shape += of(item).shape
        elif item is None:
            shape.append(1)
        elif isinstance(item, slice):
            shape.append(covered[0] and len(range(covered[0])[item]))
    return Nested(_select(x.items, grouped), shape, x.dtype)


def slice_rows(x, start=None, stop=None):
    starts, stops = (np.broadcast_to(np.array(bound, object), len(x)) for bound in (start, stop))
    rows = [row[a:b] for row, a, b in zip(x.items, starts, stops, strict=True)]
    return Nested(rows, (0, None, *x.shape[2:]), x.dtype)


def _blank(shape, fill):
    return [_blank(shape[1:], fill) for _ in range(shape[0] or 0)] if shape else fill


def _pad_row(row, low, high, mode, blank):
    if len(row) + low + high < 0:
        raise ValueError("negative size")
    if mode != "constant":
        kept = np.arange(max(-low, 0), len(row) + min(high, 0))
        if max(low, high) > 0:
            if not len(kept):
                raise ValueError("too short")
            kept = np.pad(kept, (max(low, 0), max(high, 0)), mode)
        return [row[at] for at in kept]
    return [row[at] if 0 <= at < len(row) else blank for at in range(-low, len(row) + high)]


def pad(x, pads, *, mode="constant", fill=0):
    items, shape = x.items, list(x.shape)
    for axis, (low, high) in enumerate(pads):
        how = low, high, mode, _blank(shape[axis + 1 :], x.dtype.type(fill))
        items = _at_axis(items, axis, lambda row, how=how: _pad_row(row, *how))
        if shape[axis] is not None:
            shape[axis] = len(_pad_row([0] * shape[axis], *how))
    return Nested(items, shape, x.dtype)


def concat(xs, axis=0):
    def join(nodes, left):
        if not left:
            return list(itertools.chain.from_iterable(nodes))
        return [join(children, left - 1) for children in zip(*nodes, strict=True)]

    xs = [of(x) for x in xs]
    shape = [
        None if None in sizes else sum(sizes) if own == axis else sizes[0]
        for own, sizes in enumerate(zip(*(x.shape for x in xs), strict=True))
    ]
    return Nested(join([x.items for x in xs], axis), shape, xs[0].dtype)


def regroup(x, lengths):
    bounds = itertools.pairwise(reference.offsets_of(lengths))
    return Nested([x.items[a:b] for a, b in bounds], (0, None, *x.shape[1:]), x.dtype)


def flatten(x):
    return Nested(x.rows(2), (0, *x.shape[2:]), x.dtype)


def positions(x):
    items = _at_axis(x.items, x.depth, lambda row: list(np.arange(len(row))))
    return Nested(items, x.shape[: x.depth + 1], np.int64)


def to_dense(x, width=-1, **options):
    return of(reference.to_dense(x.unwrap(), width, **options))


def from_dense(dense, lengths, **placement):
    return of(reference.from_dense(dense.unwrap(), [of(lengths).unwrap()], **placement))


def mask(x, width=-1, *, pad_side="right"):
    marks = Nested([[np.True_] * len(row) for row in x.items], (0, None), bool)
    return to_dense(marks, width, pad_side=pad_side)


def _map(function, *operands):
    """Operands are aligned at axis 0, and one with fewer axes is the same along the others."""

    def apply(nodes):
        lists = [node for node in nodes if isinstance(node, list)]
        if not lists:
            return function(*nodes)[()]
        if len(set(map(len, lists))) > 1:
            raise ValueError("lengths")
        spread = [node if isinstance(node, list) else [node] * len(lists[0]) for node in nodes]
        return [apply(children) for children in zip(*spread, strict=True)]

    # `v[:, None]` has a value for each row too.
    operands = [
        x.ravel() if isinstance(x, np.ndarray) and x.ndim > 1 and x.size == len(x) else x
        for x in operands
    ]
    operands = [of(x) if isinstance(x, np.ndarray) or _is_jagged(x) else x for x in operands]
    samples = [np.zeros(0, x.dtype) if isinstance(x, Nested) else x for x in operands]
    lead = max((x for x in operands if isinstance(x, Nested)), key=lambda x: x.ndim)
    with np.errstate(all="ignore"):
        items = apply([x.items if isinstance(x, Nested) else x for x in operands])
    return Nested(items, lead.shape, function(*samples).dtype)


def where(condition, x, y):
    return _map(np.where, condition, x, y)


def remap(x, table):
    return _map(lambda ids: reference.remap(np.asarray(ids), *table), x)


def embed(weights, ids):
    """An id that is out of range gives NaNs, which mark all that it goes on to affect."""

    def look_up(row):
        return _lists(weights[row] if 0 <= row < len(weights) else weights[0] * np.nan)

    items = _at_axis(ids.items, ids.ndim, look_up)
    return Nested(items, (*ids.shape, *weights.shape[1:]), weights.dtype)


def reduce(x, kind="sum", weights=None):
    """Floats are combined as float64, and then rounded once."""
    inner = x.shape[x.depth + 1 :]
    dtype = (x if weights is None else x * weights).dtype
    wide = {"i": dtype, "u": dtype, "b": dtype, "c": np.complex128}.get(dtype.kind, np.float64)
    if dtype.kind in "biu":
        dtype = getattr(np, kind)(np.zeros(1, dtype)).dtype
        wide = dtype
    terms = x.astype(wide) if weights is None else x.astype(wide) * of(weights).astype(wide)

    def combine(row):
        with np.errstate(all="ignore"):
            found = getattr(np, kind)(np.array(row, wide), axis=0) if row else np.zeros(inner)
            return _lists(found.astype(dtype))

    return Nested(_at_axis(terms.items, x.depth, combine), (*x.shape[: x.depth], *inner), dtype)
