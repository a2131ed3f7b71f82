"""Compiled and fused ops on tensors whose rows differ in length."""

from . import _old_pickles  # noqa: F401
from ._core.jit import jit
from ._core.profile import profile
from ._core.settings import check, checks, release_memory
from ._core.tensor import JaggedTensor
from ._interop.arrow_columns import to_arrow
from ._interop.arrow_reader import from_arrow
from ._interop.ragged import from_awkward, from_tensorflow, to_awkward, to_tensorflow
from ._ops import in_place as _in_place  # noqa: F401
from ._ops import spellings as _spellings  # noqa: F401
from ._ops.bags import embed_bags
from ._ops.elementwise import where
from ._ops.embedding import embed, embed_grad
from ._ops.imported import compile
from ._ops.indexing import getitem, getitem_grad, slice_rows
from ._ops.keyed import KeyedJaggedTensor
from ._ops.layouts import from_lengths, from_offsets, from_row_ids
from ._ops.lists import from_list
from ._ops.optimizers import SGD, Adagrad, Adam, RowwiseAdagrad
from ._ops.padding import pad, pad_grad
from ._ops.products import attention, hstu_attention, linear, matmul, outer_sum
from ._ops.quantized import QuantizedRows, quantize_rows
from ._ops.rectangles import from_dense, to_dense
from ._ops.reductions import reduce
from ._ops.row_math import (
    cumsum,
    gelu,
    hash_bytes,
    layer_norm,
    log_softmax,
    relu,
    rms_norm,
    sigmoid,
    silu,
    softmax,
)
from ._ops.sorting import argsort, bucketize, group_by, sort, top_k, unique, unique_ids
from ._ops.structure import concat, flatten, mask, positions, regroup, repeat, reshape
from ._ops.vjp import vjp
from ._tables.hashed_table import HashedTable
from ._tables.remap import remap
from ._tables.sorted_table import SortedTable
from ._tables.stateless_table import StatelessTable
from ._tables.table import TableStatistics
from ._tables.table_files import load_table

__all__ = [
    "SGD",
    "Adagrad",
    "Adam",
    "HashedTable",
    "JaggedTensor",
    "KeyedJaggedTensor",
    "QuantizedRows",
    "RowwiseAdagrad",
    "SortedTable",
    "StatelessTable",
    "TableStatistics",
    "argsort",
    "attention",
    "bucketize",
    "check",
    "checks",
    "compile",
    "concat",
    "cumsum",
    "embed",
    "embed_bags",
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
    "gelu",
    "getitem",
    "getitem_grad",
    "group_by",
    "hash_bytes",
    "hstu_attention",
    "jit",
    "layer_norm",
    "linear",
    "load_table",
    "log_softmax",
    "mask",
    "matmul",
    "outer_sum",
    "pad",
    "pad_grad",
    "positions",
    "profile",
    "quantize_rows",
    "reduce",
    "regroup",
    "release_memory",
    "relu",
    "remap",
    "repeat",
    "reshape",
    "rms_norm",
    "sigmoid",
    "silu",
    "slice_rows",
    "softmax",
    "sort",
    "to_arrow",
    "to_awkward",
    "to_dense",
    "to_tensorflow",
    "top_k",
    "unique",
    "unique_ids",
    "vjp",
    "where",
]

# So a pickle names no private module.
for _own in (
    SGD,
    Adagrad,
    Adam,
    HashedTable,
    JaggedTensor,
    KeyedJaggedTensor,
    QuantizedRows,
    RowwiseAdagrad,
    SortedTable,
    StatelessTable,
    TableStatistics,
    jit,
):
    _own.__module__ = __name__
