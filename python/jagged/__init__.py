"""Compiled and fused ops on tensors whose rows differ in length."""

from ._arrow_reader import from_arrow
from ._arrow_writer import to_arrow
from ._elementwise import where
from ._hashed_table import HashedTable
from ._indexing import getitem, getitem_grad, slice_rows
from ._jit import jit
from ._keyed import KeyedJaggedTensor
from ._layouts import from_lengths, from_offsets, from_row_ids
from ._lists import from_list
from ._ops import from_dense, pad, pad_grad, to_dense
from ._pooling import embed, embed_grad, reduce
from ._profile import profile
from ._ragged import from_awkward, from_tensorflow, to_awkward, to_tensorflow
from ._remap import remap
from ._settings import check, checks, release_memory
from ._sorted_table import SortedTable
from ._stateless_table import StatelessTable
from ._structure import concat, flatten, mask, positions, regroup
from ._table import TableStatistics
from ._table_files import load_table
from ._tensor import JaggedTensor
from ._vjp import vjp

__all__ = [
    "HashedTable",
    "JaggedTensor",
    "KeyedJaggedTensor",
    "SortedTable",
    "StatelessTable",
    "TableStatistics",
    "check",
    "checks",
    "concat",
    "embed",
    "embed_grad",
    "flatten",
    "from_arrow",
    "from_awkward",
    "from_dense",
    "from_lengths",
    "from_list",
    "from_offsets",
    "from_row_ids",
    "from_tensorflow",
    "getitem",
    "getitem_grad",
    "jit",
    "load_table",
    "mask",
    "pad",
    "pad_grad",
    "positions",
    "profile",
    "reduce",
    "regroup",
    "release_memory",
    "remap",
    "slice_rows",
    "to_arrow",
    "to_awkward",
    "to_dense",
    "to_tensorflow",
    "vjp",
    "where",
]
