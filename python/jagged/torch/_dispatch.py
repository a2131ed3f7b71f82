"""Who would see a call of an op, if it went through PyTorch's dispatcher."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._core.tracing import active_trace

_PLAIN = (Tensor, torch.nn.Parameter)


def is_jitting() -> bool:
    """Whether jagged is tracing, so that an op joins the traced function."""
    return not torch.compiler.is_dynamo_compiling() and active_trace.get() is not None


def is_recorded() -> bool:
    """Whether the call may become part of a graph."""
    return bool(torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack())


def is_unobserved(tensors: Sequence[Tensor]) -> bool:
    """Whether only autograd would notice if the dispatcher, which outlasts small kernels, is left
    out."""
    if torch.compiler.is_compiling():
        return False
    if forward_ad._current_level >= 0 and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
    ):
        raise TypeError("jagged.torch has no forward-mode gradients")
    for tensor in tensors:
        if type(tensor) not in _PLAIN or tensor.is_meta:
            return False
    return not (
        torch.overrides.has_torch_function(tensors)
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._get_tracing_state()
        or torch.autograd.profiler._is_profiler_enabled
    )


def wants_gradient(tensors: Sequence[Tensor]) -> bool:
    return bool(torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors))
