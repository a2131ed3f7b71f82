"""The sorted module's lookup in compiled code, which cannot see a write to a buffer coming.

So the buffers are the op's inputs, and it builds their table again when they have changed. In a
CUDA graph it searches the buffers themselves.
"""

from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

import jagged

from .._core.elements import INT64
from .._core.program import compiled
from .._core.tensor import result_like, trace_tensor
from .._core.tracing import Trace
from .._dialects import jagged_ops

# By the storage of the sorted ids: a stamp, and the table that was built at that stamp.
_tables = WeakIdKeyDictionary()


def take_stamp(tensors: Any) -> list[Any]:
    """It changes with their contents, unless they were made in inference mode."""
    return [(t.data_ptr(), t.is_inference() or t._version) for t in tensors]


def is_captured(ids: Any) -> bool:
    """Whether a lookup of `ids` goes into a CUDA graph, whose replays look at no stamp."""
    return bool(ids.is_cuda and torch.cuda.is_current_stream_capturing())


@compiled
def _bisect(trace: Trace, x: Any, sorted_ids: Any, slots: Any, miss_slot: Any) -> Any:
    x = trace_tensor(trace, x)
    table = [sorted_ids._value, slots._value, trace.fill(miss_slot, INT64)]
    found = jagged_ops.remap(trace, x, table, tables=[jagged_ops.sorted_attribute()])
    return result_like(x, found, INT64)


def _look_up(ids: Any, sorted_ids: Any, slots: Any, miss_slot: int) -> Any:
    if is_captured(ids):
        return _bisect((), ids, sorted_ids, slots, miss_slot)
    stamp = take_stamp([sorted_ids, slots]), miss_slot
    storage = sorted_ids.untyped_storage()
    if storage not in _tables or _tables[storage][0] != stamp:
        _tables[storage] = stamp, jagged.SortedTable.from_arrays(sorted_ids, slots, miss_slot)
    return jagged.remap(ids, _tables[storage][1])


def forget(sorted_ids: Any) -> None:
    """For a write that the stamp may miss."""
    _tables.pop(sorted_ids.untyped_storage(), None)


look_up = torch.library.custom_op(
    "jagged::sorted_lookup",
    _look_up,
    mutates_args=(),
    schema="(Tensor ids, Tensor sorted_ids, Tensor slots, int miss_slot) -> Tensor",
)
look_up.register_fake(lambda ids, *_: ids.new_empty(ids.shape, dtype=torch.int64))
