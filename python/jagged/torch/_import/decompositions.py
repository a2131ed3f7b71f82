"""The ops that are imported as others of PyTorch's, where its own decomposition would not do."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch.nn import functional

aten = torch.ops.aten


def _widen(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _attend(
    q: Tensor, k: Tensor, v: Tensor, _: float = 0, is_causal: bool = False, **options: Any
) -> Any:
    """The kernels that fuse it keep the scores of narrow floats in float32."""
    mask, scale = options.get("attn_mask"), options.get("scale")
    dtype, (q, k, v) = q.dtype, map(_widen, (q, k, v))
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
    # In float16 the product may overflow before `alpha` has scaled it.
    is_wide = alpha != 1 and x.dtype == torch.float16
    product = x.float() @ y.float() if is_wide else x @ y
    product = product if alpha == 1 else product * alpha
    return (product if beta == 0 else torch.add(product, bias, alpha=beta)).to(x.dtype)


def _root(squares: Tensor) -> Tensor:
    """At 0, a norm has the gradient 0."""
    return torch.where(squares == 0, 0, torch.where(squares == 0, 1, squares).sqrt())


def _encode(x: Tensor, width: int, heads: int, *given: Any) -> Tensor:
    """`nn.TransformerEncoderLayer` in inference."""
    projections, (has_gelu, norms_first, eps) = given[:4], given[4:7]
    rest = [*given[7:], None, None]
    mask, mask_type = rest[8:10]

    def attend(x: Tensor) -> Tensor:
        q, k, v = (
            functional.linear(x, *projections[:2])
            .unflatten(2, (3, heads, -1))
            .permute(2, 0, 3, 1, 4)
        )
        hidden = None if mask is None else (mask[:, None, None] if mask_type == 1 else mask) != 0
        bias = None if hidden is None else torch.where(hidden, -math.inf, 0.0)
        mixed = _attend(q, k, v, attn_mask=bias)[0]
        return functional.linear(mixed.transpose(1, 2).flatten(2), *projections[2:])

    def feed(x: Tensor) -> Tensor:
        activate = functional.gelu if has_gelu else functional.relu
        return functional.linear(activate(functional.linear(x, *rest[4:6])), *rest[6:8])

    for step, norm in (attend, rest[:2]), (feed, rest[2:4]):
        normalize = functools.partial(
            functional.layer_norm, normalized_shape=[width], weight=norm[0], bias=norm[1], eps=eps
        )
        x = x + step(normalize(x)) if norms_first else normalize(x + step(x))
    return x


def _vector_norm(
    x: Tensor, order: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Any:
    if order != 2 or x.is_complex():
        return NotImplemented
    wide = x.to(torch.promote_types(dtype or x.dtype, torch.float32))
    return _root((wide * wide).sum(dim, keepdim)).to(dtype or x.dtype)


def _variance(
    x: Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> Tensor:
    wide = _widen(x)
    squares = (wide - wide.mean(dim, True)).square().sum(dim, keepdim)
    count = math.prod(x.shape[n] for n in dim or range(x.ndim))
    freedom = torch.sym_max(count - (1 if correction is None else correction), 0)
    return (squares / freedom).to(x.dtype)


def _deviation(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return _root(_variance(_widen(x), *args, **kwargs)).to(x.dtype)


def _extreme(pick: Callable[..., Tensor], find: Callable[..., Tensor]) -> Callable[..., Any]:
    def decompose(x: Tensor, dim: int, keepdim: bool = False) -> Any:
        # Unlike `amax`, it gives the gradient of a tie to one item.
        if x.requires_grad and torch.is_grad_enabled():
            return NotImplemented
        return pick(x, dim, keepdim), find(x, dim, keepdim)

    return decompose


def _log_sigmoid(x: Tensor) -> Tensor:
    """With `abs`, the gradient at 0 would be wrong."""
    wide, is_low = _widen(x), x < 0
    tail = torch.where(is_low, wide, -wide).exp().log1p()
    return (torch.where(is_low, wide, 0) - tail).to(x.dtype)


def _reduce_losses(losses: Tensor, reduction: int, count: Any) -> Tensor:
    """ATen numbers them: none, the mean, the sum."""
    if not reduction:
        return losses
    return losses.sum() / count if reduction == 1 else losses.sum()


def _binary_loss(
    x: Tensor, target: Tensor, weight: Any = None, positive: Any = None, reduction: int = 1
) -> Any:
    """A term for each class, since the gradient of PyTorch's formula cancels for a low logit."""
    if not (x.is_floating_point() and target.is_floating_point()):
        return NotImplemented
    x, share = _widen(x), _widen(target)
    hits = share if positive is None else share * positive
    losses = (share - 1) * _log_sigmoid(-x) - hits * _log_sigmoid(x)
    # There PyTorch's formula subtracts infinities.
    losses = losses + torch.where(x == -math.inf, math.nan, 0)
    losses = losses if weight is None else losses * weight
    return _reduce_losses(losses, reduction, losses.numel()).to(target.dtype)


def _class_loss(x: Tensor, target: Tensor, weight: Any, reduction: int, ignored: int) -> Any:
    """It picks by a mask, since the input of a `gather` stays padded."""
    is_plain = target.dtype == torch.int64 and target.ndim == x.ndim - 1
    if not is_plain or (weight is not None and weight.dtype != x.dtype):
        return NotImplemented
    x = x.movedim(min(target.ndim, 1), -1)
    counts, classes = target != ignored, torch.arange(x.shape[-1], device=x.device)
    # The lookup refuses a label that is out of range.
    labels = functional.embedding(torch.where(counts, target, 0), classes[:, None])
    losses, shares = -torch.where(classes == labels, _widen(x), 0).sum(-1), counts
    if weight is not None:
        shares = torch.where(counts, functional.embedding(labels, weight[:, None])[..., 0, 0], 0)
        losses = losses * shares
    losses, total = torch.where(counts, losses, 0), shares.sum(dtype=losses.dtype)
    return _reduce_losses(losses, reduction, total).to(x.dtype), total.to(x.dtype)


_OWN: dict[Any, Callable[..., Any]] = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: _attend,
    aten.addmm.default: _add_product,
    aten.baddbmm.default: _add_product,
    aten.linalg_vector_norm.default: _vector_norm,
    aten.var.correction: _variance,
    aten.std.correction: _deviation,
    aten._transformer_encoder_layer_fwd.default: _encode,
    aten.log_sigmoid_forward.default: lambda x: (_log_sigmoid(x), None),
    aten.binary_cross_entropy_with_logits.default: _binary_loss,
    aten.nll_loss_forward.default: _class_loss,
    aten.nll_loss2d_forward.default: _class_loss,
    aten.max.dim: _extreme(torch.amax, torch.argmax),
    aten.min.dim: _extreme(torch.amin, torch.argmin),
    aten.max.other: torch.maximum,
    aten.min.other: torch.minimum,
}
# PyTorch's decompositions are made for values. Those of these are linear in each tensor, or smooth.
_EXACT = {
    *("addcmul", "addmv", "dot", "lerp", "mv", "repeat", "stack", "tril", "triu", "unbind"),
    *("_fused_rms_norm", "glu", "narrow", "unsafe_split", "_prelu_kernel"),
}


def keeps_gradient(op: Any) -> bool:
    return op in _OWN or op.overloadpacket.__name__ in _EXACT or is_composite(op)


def is_composite(op: Any) -> bool:
    return bool(op.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd))


def has_own(op: Any) -> bool:
    return op in _OWN


def decompose(op: Any, *args: Any, **kwargs: Any) -> Any:
    """The op's result by way of other ops, or NotImplemented if nothing takes it apart."""
    return (_OWN.get(op) or decomposition_table.get(op) or op.decompose)(*args, **kwargs)
