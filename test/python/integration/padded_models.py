"""Models as people write them, with padding and masks, and none of our ops."""

import math

import torch
from torch import nn
from torch.nn import functional as F


def mask_of(lengths, width):
    return torch.arange(width)[None] < lengths[:, None]


class SASRec(nn.Module):
    """Padded on the left, with ids of 0, as its authors have it."""

    def __init__(self, width=16, dropout=0.0):
        super().__init__()
        self.items, self.places = nn.Embedding(50, width, padding_idx=0), nn.Embedding(256, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.attention = nn.MultiheadAttention(width, 2)
        self.mlp = nn.Sequential(
            nn.Linear(width, width), nn.Dropout(dropout), nn.ReLU(True), nn.Linear(width, width)
        )

    def forward(self, ids):
        is_padding, length = ids == 0, ids.shape[1]
        x = self.items(ids) * 4.0
        x += self.places(torch.arange(length))
        x = self.norms[0](x).transpose(0, 1)
        is_later = ~torch.ones(length, length, dtype=torch.bool).tril()
        mixed, _ = self.attention(x, x, x, is_padding, need_weights=False, attn_mask=is_later)
        x = (x + mixed).transpose(0, 1)
        x = x + self.mlp(self.norms[1](x))
        x *= ~is_padding.unsqueeze(-1)
        return x


class HSTU(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.into, self.out = nn.Linear(width, 4 * width), nn.Linear(width, width)

    def mix(self, x, mask):
        batch, length, width = x.shape
        gate, *parts = F.silu(self.into(F.layer_norm(x, [width]))).chunk(4, -1)
        q, k, v = (own.view(batch, length, 2, -1) for own in parts)
        weights = F.silu(torch.einsum("bnhd,bmhd->bhnm", q, k)) / length
        weights = weights * (torch.ones(length, length).tril() * mask[:, None, None])
        mixed = torch.einsum("bhnm,bmhd->bnhd", weights, v).reshape(batch, length, width)
        return x + self.out(F.layer_norm(mixed, [width]) * gate)

    def forward(self, x, lengths):
        mask = mask_of(lengths, x.shape[1])
        return self.mix(x, mask).masked_fill(~mask[..., None], 0)


class JaggedHSTU(HSTU):
    """With FBGEMM's ops. Its rows are cut at `width`."""

    width = 9

    def forward(self, values, lengths):
        offsets = torch.ops.fbgemm.asynchronous_complete_cumsum(lengths)
        x = torch.ops.fbgemm.jagged_to_padded_dense(values, [offsets], [self.width])
        x = self.mix(x, mask_of(lengths, self.width))
        return torch.ops.fbgemm.dense_to_jagged(x, [offsets], values.shape[0])[0]


class DIN(nn.Module):
    def __init__(self, width=16, fill=-(2.0**32) + 1):
        super().__init__()
        layers = nn.Linear(4 * width, 80), nn.Sigmoid(), nn.Linear(80, 40), nn.Sigmoid()
        self.mlp, self.fill = nn.Sequential(*layers, nn.Linear(40, 1)), fill

    def forward(self, history, lengths, target):
        target = target[:, None].expand_as(history)
        scores = self.mlp(torch.cat([target, history, target - history, target * history], -1))
        scores = scores.transpose(1, 2)
        mask = mask_of(lengths, history.shape[1])[:, None]
        scores = torch.where(mask, scores, torch.full_like(scores, self.fill))
        return (scores.softmax(-1) @ history)[:, 0]


class Encoder(nn.Module):
    """Attention is spelled out, with a mask that is added."""

    def __init__(self, width=16, fill=-1e9, is_causal=False, has_bias=False):
        super().__init__()
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fill, self.is_causal = fill, is_causal
        self.bias = nn.Parameter(torch.randn(2, 16, 16)) if has_bias else None

    def encode(self, x, mask):
        batch, length, width = x.shape
        q, k, v = self.qkv(x).view(batch, length, 3, 2, -1).permute(2, 0, 3, 1, 4)
        scores = q @ k.transpose(-1, -2) / math.sqrt(width / 2)
        if self.bias is not None:
            scores = scores + self.bias[:, :length, :length]
        if self.is_causal:
            scores = scores.masked_fill(torch.ones(length, length).tril() == 0, self.fill)
        scores = (
            scores + (1.0 - mask[:, None, None].float()) * self.fill
            if math.isfinite(self.fill)
            else scores.masked_fill(mask[:, None, None] == 0, self.fill)
        )
        mixed = (scores.softmax(-1) @ v).transpose(1, 2).reshape(batch, length, width)
        return F.gelu(self.out(mixed)) + x

    def forward(self, x, mask, pooled):
        weights = pooled[..., None].to(x.dtype)
        return (self.encode(x, mask) * weights).sum(1) / weights.sum(1).clamp(min=1)
