"""Compiled and fused ops on tensors whose rows differ in length."""

from . import _old_pickles  # noqa: F401
from ._core.jit import jit
from ._core.profile import profile
from ._core.settings import check, checks, release_memory
from ._core.tensor import JaggedTensor
from ._interop.arrow_columns import to_arrow
from ._interop.arrow_reader import from_arrow
from ._interop.ragged import from_awkward, from_tensorflow, to_awkward, to_tensorflow
from ._ops.elementwise import where
from ._ops.imported import compile
from ._ops.indexing import getitem, getitem_grad, slice_rows
from ._ops.keyed import KeyedJaggedTensor
from ._ops.layouts import from_lengths, from_offsets, from_row_ids
from ._ops.lists import from_list
from ._ops.padding import pad, pad_grad
from ._ops.pooling import embed, embed_grad, reduce
from ._ops.rectangles import from_dense, to_dense
from ._ops.structure import concat, flatten, mask, positions, regroup
from ._ops.vjp import vjp
from ._tables.hashed_table import HashedTable
from ._tables.remap import remap
from ._tables.sorted_table import SortedTable
from ._tables.stateless_table import StatelessTable
from ._tables.table import TableStatistics
from ._tables.table_files import load_table

__all__ = [
    "HashedTable",
    "JaggedTensor",
    "KeyedJaggedTensor",
    "SortedTable",
    "StatelessTable",
    "TableStatistics",
    "check",
    "checks",
    "compile",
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

# So a pickle names no private module.
for _own in (
    HashedTable,
    JaggedTensor,
    KeyedJaggedTensor,
    SortedTable,
    StatelessTable,
    TableStatistics,
    jit,
):
    _own.__module__ = __name__
