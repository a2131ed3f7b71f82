"""Valid inputs that fit one another, each by the name that a call of the catalogue gives it."""

import zlib
from functools import cached_property
from typing import NamedTuple
from unittest import mock

import jagged
import numpy as np
from jagged._tables.replicas import Replicas
from reference import UNUSED, offsets_of

KEYS, VOCABULARY, TABLE_SIZE = ["a", "b"], 23, 16
# The inputs that have rows.
JAGGED = {"x", "y", "bytes", "strided", "vectors", "ids", "raw_ids", "nested", "filled", "short"}
JAGGED |= {"even", "keyed", "variable"}


class Types(NamedTuple):
    """What decides the code, beside the call."""

    values: str = "float32"
    integers: str = "int64"
    channels: int = 3
    is_strided: bool = False


class Sizes(NamedTuple):
    rows: int
    longest: int


class Batch:
    """Each input depends only on the seed and its name. `place` lays an array out in memory.

    The arrays that steer an op are noted: in `bounded` those for which a huge entry is always
    wrong, and in `free` the others.
    """

    def __init__(self, seed, sizes, types, place=np.array):
        self.seed, self.sizes, self.types, self._lay_out = seed, sizes, types, place
        self.bounded, self.free = [], []
        self.row_count = sizes.rows
        rng = self._rng("sizes")
        self._lengths = rng.integers(0, sizes.longest + 1, sizes.rows)
        if rng.random() < 0.3:
            self._lengths *= rng.random(sizes.rows) < 0.3
        self._before, after = rng.integers(1, 3, 2) if rng.random() < 0.25 else (0, 0)
        self._count = int(self._lengths.sum())
        self._stored = int(self._before + self._count + after)
        self.width = int(rng.integers(0, sizes.longest + 3))
        self.low, self.high, self.start = map(int, rng.integers(0, min(sizes.longest, 40) + 1, 3))
        self.step = int(rng.choice([-3, -1, 2]))
        self.row = int(rng.integers(max(sizes.rows, 1)))
        self.capacity = 2 * self._stored + sizes.rows * (self.low + self.high + self.width)
        self.vocabulary, self.now, self.ttl = VOCABULARY, 50, 5

    def _rng(self, name):
        return np.random.default_rng(self.seed << 32 | zlib.crc32(name.encode()))

    def _place(self, array, notes=None, is_strided=False):
        if is_strided or self.types.is_strided:
            placed = np.flip(self._lay_out(np.flip(array)))
        else:
            placed = self._lay_out(array)
        if notes is not None:
            notes.append(placed)
        return placed

    def _numbers(self, name, *shape, dtype=None, is_strided=False):
        numbers = self._rng(name).integers(-50, 50, shape, np.int8)
        return self._place(numbers.astype(dtype or self.types.values), None, is_strided)

    def _integers(self, array, notes):
        return self._place(np.asarray(array).astype(self.types.integers), notes)

    def _below(self, name, size, *shape):
        """None if there are no such numbers."""
        return self._rng(name).integers(0, max(size, 1), shape if size else (0, *shape[1:]))

    def _flags(self, name, *shape):
        rng = self._rng(name)
        return self._place(rng.random(shape) < rng.choice([0.02, 0.5, 0.98]), self.free)

    def _cut(self, name, total, parts):
        """Lengths that add up to `total`."""
        return np.bincount(self._below(name, parts, total), minlength=parts)

    def _rows_over(self, values, dtype=None):
        offsets = offsets_of(self._lengths, self._before).astype(dtype or self.types.integers)
        return jagged.from_offsets(values, self._place(offsets, self.bounded))

    # Plain arrays.

    @property
    def values(self):
        return self._numbers("values", self._stored)

    @property
    def offsets(self):
        return self._integers(offsets_of(self._lengths, self._before), self.bounded)

    @property
    def lengths(self):
        return self._integers(self._lengths, self.bounded)

    @property
    def row_ids(self):
        return self._integers(
            np.sort(self._below("ids", self.row_count, self._count)), self.bounded
        )

    @property
    def packed_values(self):
        return self._numbers("values", self._count)

    @property
    def groups(self):
        lengths = self._cut("groups", self.row_count, self.row_count // 3 + 1)
        return self._integers(lengths, self.bounded)

    @property
    def dense(self):
        return self._numbers("dense", self.row_count, self.width)

    @property
    def image(self):
        return self._numbers("image", self.row_count + 2, self.width + 2, self.types.channels)

    @property
    def per_row(self):
        return self._numbers("per_row", self.row_count)

    @property
    def fill(self):
        return self._numbers("fill", self.types.channels)

    @property
    def embedding(self):
        return self._numbers("embedding", VOCABULARY, self.types.channels)

    # Indices.

    @property
    def rows(self):
        rows = self._below("rows", 2 * self.row_count, self.row_count) - self.row_count
        return self._integers(rows, self.bounded)

    @property
    def row_grid(self):
        return self._integers(self._below("row_grid", self.row_count, self.row_count, 1), self.free)

    @property
    def columns(self):
        return self._integers(self._below("columns", self.width, self.width), self.bounded)

    @property
    def ends(self):
        """The first or the last item, for each row."""
        return self._integers(-self._below("ends", 2, self.row_count), self.bounded)

    @property
    def starts(self):
        return self._integers(self._rng("starts").integers(-9, 9, self.row_count), self.free)

    @property
    def row_mask(self):
        return self._flags("row_mask", self.row_count)

    @property
    def cell_mask(self):
        return self._flags("cell_mask", self.row_count, self.width)

    @property
    def item_mask(self):
        return self._rows_over(self._flags("item_mask", self._stored))

    @property
    def attention(self):
        """As many cells of each row as `x` has items."""
        marks = np.arange(self.sizes.longest + 1) < self._lengths[:, None]
        return self._place(self._rng("attention").permuted(marks, axis=1), self.free)

    @property
    def places(self):
        """Positions in the rows of `x`."""
        sizes = np.ones(self._stored, np.int64)
        sizes[self._before :][: self._count] = np.repeat(self._lengths, self._lengths)
        return self._rows_over(
            self._integers(self._rng("at").integers(-sizes, sizes), self.bounded)
        )

    # Jagged tensors. The first few have the same lengths.

    @property
    def x(self):
        return self._rows_over(self.values)

    @property
    def y(self):
        return self._rows_over(self._numbers("y", self._stored))

    @property
    def bytes(self):
        return self._rows_over(self._numbers("bytes", self._stored, dtype="int8"), "int32")

    @property
    def strided(self):
        return self._rows_over(self._numbers("strided", self._stored, is_strided=True))

    @property
    def vectors(self):
        return self._rows_over(self._numbers("vectors", self._stored, self.types.channels), "int32")

    @property
    def ids(self):
        ids = self._below("ids", VOCABULARY, self._stored)
        return self._rows_over(self._integers(ids, self.bounded))

    @property
    def raw_ids(self):
        return self._rows_over(self.raw_list)

    @property
    def raw_list(self):
        return self._integers(self._below("raw", 2 * TABLE_SIZE, self._stored), self.free)

    @property
    def nested(self):
        groups = self._cut("groups", self.row_count, self.row_count // 3 + 1)
        outer = self._integers(offsets_of(groups), self.bounded)
        return jagged.from_offsets(self.values, [outer, self.offsets])

    def _with_lengths(self, lengths):
        offsets = self._integers(offsets_of(lengths), self.bounded)
        return jagged.from_offsets(self._numbers("values", int(lengths.sum())), offsets)

    @property
    def filled(self):
        """It has a row, and none is empty."""
        return self._with_lengths(np.append(self._lengths, 0) + 2)

    @property
    def short(self):
        return self._with_lengths(self._lengths % 4 + 1).assume(min_length=1, max_length=4)

    @property
    def even(self):
        return self._with_lengths(np.full(self.row_count, self.sizes.longest))

    @property
    def uniform(self):
        uniform = self.even.assume(uniform=True)
        self.free.append(self.bounded.pop())  # These offsets are not read.
        return uniform

    # Keyed tensors.

    def _keyed(self, name, strides, **variable):
        lengths = self._rng(name).integers(0, self.sizes.longest + 1, sum(strides))
        ids = self._integers(self._below(name, VOCABULARY, lengths.sum()), self.free)
        weights = self._numbers(name, len(ids))
        keyed = jagged.KeyedJaggedTensor(KEYS, ids, lengths, weights, **variable)
        # The offsets that the constructor makes cannot be placed.
        rows = jagged.from_offsets(ids, self._integers(offsets_of(lengths), self.bounded))
        return keyed._replace(rows=rows, weights=rows.with_values(weights))

    @property
    def keyed(self):
        return self._keyed("keyed", [self.row_count] * len(KEYS))

    @property
    def variable(self):
        strides = [self.row_count // 2 + 1, self.row_count + 1]
        inverse = self._integers(
            [self._below("v", n, self.row_count) for n in strides], self.bounded
        )
        ranks = [[stride] for stride in strides]
        return self._keyed("v", strides, stride_per_key_per_rank=ranks, inverse_indices=inverse)

    @property
    def samples(self):
        return self._integers(self._below("samples", self.row_count, self.row_count), self.bounded)

    # Tables, and their arrays.

    @cached_property
    def _known(self):
        rng = self._rng("known")
        return rng.choice(2 * TABLE_SIZE, rng.integers(TABLE_SIZE), replace=False)

    def _words(self, array, dtype=np.int64):
        self.free.append(self._lay_out(np.asarray(array, dtype)))
        return self.free[-1]

    @property
    def sorted_ids(self):
        return self._words([*sorted(self._known), *[UNUSED] * (TABLE_SIZE - len(self._known))])

    @property
    def slots(self):
        return self._words([*self._rng("slots").permutation(TABLE_SIZE - 1), TABLE_SIZE - 1])

    @property
    def counts(self):
        return self._words(self._below("counts", self.now, TABLE_SIZE))

    last_use = counts

    @property
    def random(self):
        return self._words(self._rng("random").random(self._stored), np.float32)

    @property
    def sorted_table(self):
        # What a damaged index gives depends on its secret seed.
        with mock.patch("secrets.randbits", return_value=self.seed):
            table = jagged.SortedTable.from_arrays(self.sorted_ids, self.slots, TABLE_SIZE - 1)
        del self.free[-2:]
        self.free.append(table._state.lookup.array)
        return table

    @property
    def hashed_table(self):
        table = jagged.HashedTable(TABLE_SIZE, buckets=2, max_probe=5, eviction="lru", ttl=self.ttl)
        table.update(self._known, now=self.now - self.ttl - self.seed % 2)
        table._ids = Replicas(self._words(table._ids.array))
        table._expiry = self._words(table._expiry, np.int32)
        return table

    @property
    def hashed_ids(self):
        taken = self._below("hashed", 2 * TABLE_SIZE, TABLE_SIZE)
        return self._words(np.where(taken % 3, taken, -1))

    @property
    def expiry(self):
        return self._words(self._below("expiry", 2 * self.now, TABLE_SIZE), np.int32)
