"""Parts of models in plain PyTorch, which TorchDynamo can trace. `peers.blocks` imports them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

WIDTH, HEADS, LONGEST = 64, 2, 200


def hstu(q: Any, k: Any, v: Any, is_causal: bool = True) -> Any:
    """With the axes of `scaled_dot_product_attention`, for rows of at most 200."""
    scores = functional.silu(q @ k.transpose(-1, -2) * q.shape[-1] ** -0.5)
    return scores.tril() @ v / 200


def sasrec_block(x: Any, mix: Callable[..., Any], *weights: Any) -> Any:
    """`x` is jagged, or only its items. `mix` takes and gives the same, with whole widths."""
    normal = functional.layer_norm(x, (WIDTH,))
    x = x + functional.linear(
        mix(*(functional.linear(normal, own) for own in weights[:3])), weights[3]
    )
    return x + functional.linear(
        functional.relu(functional.linear(functional.layer_norm(x, (WIDTH,)), weights[4])),
        weights[5],
    )


def hstu_block(x: Any, mix: Callable[..., Any], *weights: Any) -> Any:
    normal = functional.layer_norm(x, (WIDTH,))
    gate, *parts = (functional.silu(functional.linear(normal, own)) for own in weights[:4])
    return x + functional.linear(functional.layer_norm(mix(*parts), (WIDTH,)) * gate, weights[4])


def _mask(lengths: Any) -> Any:
    return torch.arange(LONGEST) < lengths[:, None]


def _in_heads(mix: Callable[..., Any], *parts: Any) -> Any:
    heads = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
    return mix(*heads).transpose(1, 2).flatten(2)


def padded_sasrec(lengths: Any, x: Any, *weights: Any) -> Any:
    mask = _mask(lengths)
    sees = mask[:, None, None] & torch.ones(LONGEST, LONGEST, dtype=torch.bool).tril()
    attend = partial(functional.scaled_dot_product_attention, attn_mask=sees)
    return sasrec_block(x, partial(_in_heads, attend), *weights) * mask[..., None]


def padded_hstu(lengths: Any, values: Any, *weights: Any) -> Any:
    ops, mask = torch.ops.fbgemm, _mask(lengths)
    offsets = [ops.asynchronous_complete_cumsum(lengths)]

    def mix(q: Any, k: Any, v: Any) -> Any:
        return hstu(q, k, v * mask[:, None, :, None])

    x = ops.jagged_to_padded_dense(values, offsets, [LONGEST])
    return ops.dense_to_jagged(
        hstu_block(x, partial(_in_heads, mix), *weights), offsets, len(values)
    )[0]


def score_history(history: Any, target: Any, first: Any, second: Any, third: Any) -> Any:
    x = torch.cat([target, history, target - history, target * history], -1)
    for weight in first, second:
        x = torch.sigmoid(functional.linear(x, weight))
    return functional.linear(x, third)


def padded_din(lengths: Any, history: Any, target: Any, *weights: Any) -> Any:
    scores = score_history(history, target[:, None].expand_as(history), *weights)
    scores = scores.masked_fill(~_mask(lengths)[..., None], 1 - 2.0**32)
    return (scores.softmax(1) * history).sum(1, keepdim=True)


def padded_encoder(model: Any, ids: Any, mask: Any) -> Any:
    hidden, weights = model(ids, mask).last_hidden_state, mask[..., None].float()
    means = (hidden * weights).sum(1) / weights.sum(1).clamp(min=1e-9)
    return functional.normalize(means)
