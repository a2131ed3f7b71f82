"""The ops that are imported as others of PyTorch's, where its own decomposition would not do."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table

aten = torch.ops.aten


def _attend(
    q: Tensor, k: Tensor, v: Tensor, _: float = 0, is_causal: bool = False, **options: Any
) -> Any:
    """The kernels that fuse it keep the scores of narrow floats in float32."""
    mask, scale = options.get("attn_mask"), options.get("scale")
    dtype, wide = q.dtype, torch.promote_types(q.dtype, torch.float32)
    q, k, v = (x.to(wide) for x in (q, k, v))
    k, v = (
        x[:, :, None].expand(-1, -1, q.shape[1] // x.shape[1], -1, -1).flatten(1, 2) for x in (k, v)
    )
    scores = q @ k.mT * (1 / math.sqrt(q.shape[-1]) if scale is None else scale)
    if is_causal:
        queries, keys = (torch.arange(x.shape[2], device=q.device) for x in (q, k))
        scores = scores.masked_fill(keys > queries[:, None], -math.inf)
    if mask is not None:
        scores = scores + mask
    return (aten._safe_softmax(scores, -1) @ v).to(dtype), None


def _add_product(bias: Tensor, x: Tensor, y: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    product = x @ y if alpha == 1 else x @ y * alpha
    return product if beta == 0 else torch.add(product, bias, alpha=beta)


def _vector_norm(
    x: Tensor, order: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Any:
    if order != 2 or x.is_complex():
        return NotImplemented
    wide = x.to(torch.promote_types(dtype or x.dtype, torch.float32))
    return (wide * wide).sum(dim, keepdim).sqrt().to(dtype or x.dtype)


def _variance(
    x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> Tensor:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    squares = (wide - wide.mean(dim, True)).square().sum(dim, keepdim)
    count = math.prod(x.shape[n] for n in dim or range(x.ndim))
    return (squares / torch.sym_max(count - (1 if correction is None else correction), 0)).to(
        x.dtype
    )


def _extreme(pick: Callable[..., Tensor], find: Callable[..., Tensor]) -> Callable[..., Any]:
    def decompose(x: Tensor, dim: int, keepdim: bool = False) -> Any:
        # Unlike `amax`, it gives the gradient of a tie to one item.
        if x.requires_grad and torch.is_grad_enabled():
            return NotImplemented
        return pick(x, dim, keepdim), find(x, dim, keepdim)

    return decompose


_OWN: dict[Any, Callable[..., Any]] = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: _attend,
    aten.addmm.default: _add_product,
    aten.baddbmm.default: _add_product,
    aten.linalg_vector_norm.default: _vector_norm,
    aten.var.correction: _variance,
    aten.max.dim: _extreme(torch.amax, torch.argmax),
    aten.min.dim: _extreme(torch.amin, torch.argmin),
    aten.max.other: torch.maximum,
    aten.min.other: torch.minimum,
}


def has_own(op: Any) -> bool:
    return op in _OWN


def decompose(op: Any, *args: Any, **kwargs: Any) -> Any:
    """Or NotImplemented."""
    return (_OWN.get(op) or decomposition_table.get(op) or op.decompose)(*args, **kwargs)
