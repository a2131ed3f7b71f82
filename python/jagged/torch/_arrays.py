"""PyTorch's tensors, numbers and dtypes beside the package's own."""

from collections.abc import Iterable
from typing import TypeAlias

import torch
from torch import Tensor

from .._core.arrays import from_numpy, to_numpy, to_torch
from .._core.elements import DType, element_of

# A size, which is symbolic while PyTorch traces.
Integer: TypeAlias = int | torch.SymInt


def torch_dtype(dtype: DType) -> torch.dtype:
    if not hasattr(torch, name := element_of(dtype).name):
        raise TypeError(f"PyTorch has no dtype {name}")
    return getattr(torch, name)


def share(array: object) -> Tensor:
    """Any array as a tensor. It is copied only if it is read-only or has a negative stride."""
    if isinstance(array, Tensor):
        return array
    own, _ = to_numpy(array)
    torch_dtype(own.dtype)
    return from_numpy(own, to_torch) if own.__dlpack_device__()[0] == 1 else torch.from_dlpack(own)


def device_of(tensors: Iterable[object]) -> torch.device:
    """A tensor with no axes may stay on the host."""
    for tensor in tensors:
        if isinstance(tensor, Tensor) and not tensor.is_cpu:
            return tensor.device
    return torch.device("cpu")


def size_tensor(*sizes: Integer) -> Tensor:
    """Numbers as the shape of an empty tensor, where they stay symbolic and never go to a GPU."""
    return torch.empty((*sizes, 0), dtype=torch.uint8, device="cpu")


def require_equal(expected: Integer, given: Integer, what: str) -> None:
    if torch.compiler.is_compiling() or isinstance(expected - given, torch.SymInt):
        torch._check(expected == given)
    elif expected != given:
        raise ValueError(f"expected {expected} {what}, but got {given}")
