"""Weights whose rows are stored in 8 or 4 bits."""

from typing import Any, Literal, Self

import numpy as np

from .._core.constants import as_array
from .._core.containers import Container
from .._core.dynamo import breaks_graph
from .._core.program import compiled
from .._core.tensor import result_like
from .._core.traced import TracedTensor
from .._core.tracing import Trace
from .._core.types import Dense
from .._dialects import jagged_ops

_BYTE = np.dtype(np.uint8)


def _require_bits(bits: object) -> None:
    if bits not in (4, 8):
        raise ValueError(f"bits must be 8 or 4, but it is {bits!r}")


class QuantizedRows(Container):
    """Weights that `embed` reads as float32.

    `data` is a uint8 matrix in FBGEMM's fused layout: each row has its codes, its scale and its
    bias. It is not copied.
    """

    __slots__ = ("bits", "data")

    def __init__(self, data: Any, bits: Literal[4, 8] = 8) -> None:
        _require_bits(bits)
        self.data, self.bits = data, int(bits)

    @property
    def shape(self) -> tuple[Any, Any]:
        """That of the floats that it stands for."""
        rows, size = self.data.shape
        return rows, (size - self.bits) * (8 // self.bits)

    def _take_apart(self) -> tuple[int, tuple[Any, ...]]:
        return self.bits, (self.data,)

    @classmethod
    def _put_together(cls, static: Any, parts: tuple[Any, ...]) -> Self:
        return cls(parts[0], static)

    def __repr__(self) -> str:
        return f"<QuantizedRows of {self.bits} bits: {self.shape}>"


def split_bits(weights: object) -> tuple[object, int]:
    """The array that is stored, and the bits of its codes or else 0."""
    return (weights.data, weights.bits) if isinstance(weights, QuantizedRows) else (weights, 0)


def require_bytes(array: TracedTensor) -> None:
    if array.dtype != _BYTE or array.ndim != 2:
        raise TypeError(
            f"quantized rows must be a matrix of uint8, but they have {array.ndim} axes of "
            f"{array.dtype}"
        )


def dequantize(trace: Trace, rows: TracedTensor, bits: int) -> Any:
    value = jagged_ops.dequantize_rows(trace, rows, bits=bits)
    return result_like(rows, value, np.dtype(np.float32))._laid_out_as(rows)


@compiled
def _quantize(trace: Trace, bits: Literal[4, 8], given: object) -> QuantizedRows:
    weights = trace.array(given)
    value = jagged_ops.quantize_rows(trace, trace.specialize(weights, ["inner"]), bits=bits)
    return QuantizedRows(result_like(weights, value, _BYTE), bits)


@breaks_graph
def quantize_rows(weights: Dense, bits: int = 8) -> QuantizedRows:
    """A matrix of floats with 8 or 4 bits for each, from its row's minimum to its maximum.

    With 4 bits the width must be even, and the weights within the range of float16.
    """
    _require_bits(bits)
    return _quantize((int(bits),), as_array(weights, float))  # type: ignore[no-any-return]
