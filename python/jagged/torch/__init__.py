"""The ops of `jagged` as PyTorch's custom ops: for autograd, `torch.compile` and `torch.export`."""

from typing import TYPE_CHECKING

from .._ops.quantized import QuantizedRows
from . import nn
from ._decompose.program import decompose
from ._import.backend import explain_unpadding
from ._import.program import import_program
from ._keyed import KeyedJaggedTensor
from ._nested import from_nested, to_nested
from ._operator import compile, jit
from ._ops import OPS, Op, apply
from ._plain import from_plain, to_plain
from ._tensor import JaggedTensor
from ._threads import share_threads as _share_threads

__all__ = [
    "JaggedTensor",
    "KeyedJaggedTensor",
    "QuantizedRows",
    "apply",
    "compile",
    "decompose",
    "explain_unpadding",
    "from_nested",
    "from_plain",
    "import_program",
    "jit",
    "nn",
    "to_nested",
    "to_plain",
]
__all__ += OPS
globals().update(OPS)
_share_threads()

if TYPE_CHECKING:

    def __getattr__(name: str) -> Op: ...
