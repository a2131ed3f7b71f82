"""Between jagged tensors and PyTorch's nested tensors of the jagged layout."""

import torch
from torch import Tensor

from ._ops import OPS
from ._plain import from_plain
from ._tensor import JaggedTensor
from ._views import without_window


def from_nested(nested: Tensor) -> JaggedTensor:
    """The rows of a nested tensor, over its own values and offsets. Gradients flow through."""
    if getattr(nested, "layout", None) != torch.jagged:
        raise TypeError("expected a nested tensor with layout=torch.jagged")
    if nested._ragged_idx != 1:
        raise ValueError("the ragged axis of the nested tensor must be axis 1; transpose it back")
    if nested.lengths() is not None:
        raise ValueError("the rows of the nested tensor may have gaps; pass its .contiguous()")
    x: JaggedTensor = OPS["from_offsets"](nested.values(), nested.offsets())
    return x


def to_nested(x: JaggedTensor) -> Tensor:
    """A nested tensor over the values of `x`, which has one jagged axis. Gradients flow through.

    Tensors with the very same offsets get the same ragged size, and so can be combined.
    """
    x = from_plain(x)
    if len(getattr(x, "nested_offsets", ())) != 1:
        raise TypeError("a nested tensor can hold only a jagged tensor with one jagged axis")
    x = without_window(x)
    # Without it, PyTorch pads to the number of all values.
    return torch.nested.nested_tensor_from_jagged(x.values, x.offsets, max_seqlen=x.max_length)
