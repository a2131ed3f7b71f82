"""Compiled ops on jagged tensors: to_dense, pad, getitem and remap."""

from ._jit import jit
from ._layouts import from_lengths, from_offsets, from_row_ids
from ._lists import from_arrow, from_list
from ._ops import from_dense, getitem, pad, remap, to_dense
from ._settings import check, checks, profile, release_memory
from ._table import SortedTable
from ._tensor import JaggedTensor

__all__ = [
    "JaggedTensor",
    "SortedTable",
    "check",
    "checks",
    "from_arrow",
    "from_dense",
    "from_lengths",
    "from_list",
    "from_offsets",
    "from_row_ids",
    "getitem",
    "jit",
    "pad",
    "profile",
    "release_memory",
    "remap",
    "to_dense",
]
