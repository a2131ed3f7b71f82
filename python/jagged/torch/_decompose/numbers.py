"""Integers that may be Python's, symbols or tensors. They become tensors only when they must."""

from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._python_dispatch import _disable_current_modes

from .._arrays import Integer

Number: TypeAlias = Any
# What is unrolled by the bits of a size stops here, unless the size has a bound.
MOST_BITS = 31


def to_tensor(number: Number) -> Tensor:
    if isinstance(number, Tensor):
        return number
    return torch.scalar_tensor(number, dtype=torch.bool if type(number) is bool else torch.int64)


def make_constant(numbers: Any, dtype: torch.dtype) -> Tensor:
    """Of a number, or of nested lists."""
    # ONNX export would round a double that is an argument of an op.
    if not isinstance(numbers, list) and dtype != torch.float64:
        return torch.full((), numbers, dtype=dtype)
    with _disable_current_modes():
        constant = torch.tensor(numbers, dtype=dtype)
    return torch.ops.aten.lift_fresh_copy(constant)


def to_size(number: Number) -> Integer:
    if isinstance(number, Tensor) and not isinstance(number.storage_offset(), int):
        # PyTorch cannot read a fake at a dynamic place, such as the last of some offsets.
        number = number.clone()
    size = number.item() if isinstance(number, Tensor) else number
    torch._check(size >= 0)
    return size


def are_constant(*numbers: Number) -> bool:
    """Only those are compared while tracing. PyTorch takes a dynamic size to be at least 2."""
    return all(isinstance(number, int) for number in numbers)


def least(a: Number, b: Number) -> Number:
    return min(a, b) if are_constant(a, b) else torch.minimum(to_tensor(a), to_tensor(b))


def most(a: Number, b: Number) -> Number:
    return max(a, b) if are_constant(a, b) else torch.maximum(to_tensor(a), to_tensor(b))


def choose(condition: Number, then: Number, otherwise: Number) -> Number:
    if are_constant(condition):
        return then if condition else otherwise
    condition, then, otherwise = map(to_tensor, (condition, then, otherwise))
    if then.dtype in (torch.bool, torch.int8, torch.int16):
        # ONNX Runtime has no `Where` for them.
        return torch.where(condition, then.int(), otherwise.int()).to(then.dtype)
    return torch.where(condition, then, otherwise)


def require(condition: Number, what: str) -> None:
    """A fault. PyTorch raises for it, and other runtimes may drop the check."""
    if isinstance(condition, Tensor):
        faults = (~condition).sum().item()
        torch.ops.aten._assert_scalar(faults == 0, f"jagged: expected {what}")
    else:
        torch._check(condition, lambda: f"jagged: expected {what}")


def count_bits(size: Integer) -> int:
    """The bits of the greatest value that `size` may have."""
    for bits in range(MOST_BITS):
        if statically_known_true(size < 2**bits):
            return bits
    require(size < 2**MOST_BITS, f"fewer than 2^{MOST_BITS} entries")
    return MOST_BITS


def widen(x: Tensor) -> Tensor:
    return x.float() if x.is_floating_point() and x.itemsize < 4 else x


def to_long(x: Tensor, is_unsigned: bool) -> Tensor:
    is_narrow = is_unsigned and x.itemsize < 8 and x.dtype != torch.bool
    return x.long() & (2 ** (8 * x.itemsize) - 1) if is_narrow else x.long()


def to_ordered(x: Tensor, is_unsigned: bool) -> Tensor:
    """Unsigned integers as signed ones in the same order, and back."""
    return x + torch.iinfo(x.dtype).min if is_unsigned and x.dtype != torch.bool else x


def shift_right(x: Tensor, distance: int) -> Tensor:
    """The bits that come in at the top are zeros."""
    return torch.bitwise_right_shift(x, to_tensor(distance)) & (2 ** (64 - distance) - 1)


def divide(a: Number, b: Number) -> Number:
    """Rounds down. torch-mlir's `//` goes through floats, and so does ONNX's other division."""
    if not isinstance(a, Tensor) and not isinstance(b, Tensor):
        return a // b
    a, b = to_tensor(a), to_tensor(b)
    rough = torch.div(a, b, rounding_mode="trunc")
    return rough + (a - rough * b) // b


def count_less(ascending: Tensor, x: Tensor) -> Tensor:
    """By bisection, since neither ONNX nor IREE has `searchsorted`."""
    size, count = ascending.shape[0], torch.zeros_like(x, dtype=torch.int64)
    listed = torch.cat([ascending, ascending.new_zeros(1)])
    for bit in reversed(range(count_bits(size))):
        more = count + 2**bit
        last = listed[least(more - 1, size)]
        is_less = (last < x) | ((x != x) & (last == last)) if x.is_floating_point() else last < x
        count = torch.where((more <= size) & is_less, more, count)
    return count
