"""The methods that PyTorch's tensors have for moving and copying. TorchDynamo traces this file."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor

Move = Callable[[Tensor], Tensor]


class Movable:
    __slots__ = ()

    def _map(self, on_values: Move, on_offsets: Move) -> Self:
        """The same, with each part mapped. Weights count as values, and indices as offsets."""
        raise NotImplementedError

    def to(
        self,
        device: torch.device | torch.dtype | Tensor | None = None,
        dtype: torch.dtype | None = None,
        non_blocking: bool = False,
    ) -> Self:
        """As a tensor's: it takes a device, a dtype for the values, both, or a tensor with both."""
        if isinstance(device, torch.Tensor):
            device, dtype = device.device, device.dtype
        if isinstance(device, torch.dtype):
            device, dtype = None, device

        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device=device, non_blocking=non_blocking)

        moved = self._map(move, move)
        return moved if dtype is None else moved.with_values(moved.values.to(dtype))  # type: ignore[attr-defined]

    def detach(self) -> Self:
        """The same memory, with no gradient."""
        return self._map(lambda values: values.detach(), lambda offsets: offsets)

    def clone(self) -> Self:
        """A copy of the values, over the same offsets."""
        return self._map(lambda values: values.clone(), lambda offsets: offsets)

    def pin_memory(self) -> Self:
        """A copy in page-locked memory, as a `DataLoader` asks for."""
        return self._map(torch.Tensor.pin_memory, torch.Tensor.pin_memory)
