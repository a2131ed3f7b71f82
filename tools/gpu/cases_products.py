"""GPU benchmarks for the tensor cores: a matrix for each row, and attention, in bfloat16."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from gpu_candidates import EAGER, OURS, TWICE_PADDED, Calls, Case, jagged
from gpu_inputs import DEVICE, IS_SIMULATED, draw_lengths, integers, offsets_of, scaled

# PyTorch's kernels for packed rows. They exist only on a GPU, and no target is held against them.
GROUPED, VARLEN = "grouped_mm", "varlen_attn"

_assert_same = partial(torch.testing.assert_close, rtol=2e-2, atol=2e-2)


def _normal(*shape: int) -> Any:
    return torch.randn(shape, device=DEVICE).bfloat16()


def _when_padded(lengths: Any, function: Callable[..., Any], *packed: Any) -> Callable[[], Any]:
    """Pads, applies `function(mask, *padded)` and packs. The places are found beforehand."""
    mask = torch.arange(int(lengths.max()), device=DEVICE) < lengths[:, None]
    places = mask.flatten().nonzero()[:, 0]

    def pad(x: Any) -> Any:
        flat = x.new_zeros(mask.numel(), *x.shape[1:]).index_copy_(0, places, x)
        return flat.unflatten(0, mask.shape)

    return lambda: function(mask, *map(pad, packed)).flatten(0, 1).index_select(0, places)


def _multiply(draw: Callable[[], Any], depth: int, columns: int) -> Calls:
    lengths = draw()
    offsets = offsets_of(lengths)
    values = _normal(int(offsets[-1]), depth)
    matrices = _normal(len(lengths), depth, columns) / depth**0.5
    x = jagged.from_offsets(values, offsets)
    grouped = {GROUPED: partial(torch._grouped_mm, values, matrices, offsets[1:].int())}
    return {
        OURS: lambda: jagged.matmul(x, matrices).values,
        EAGER: _when_padded(lengths, lambda _, rows: rows @ matrices, values),
        # It refuses 1,024 groups or more.
        **({} if IS_SIMULATED or len(lengths) >= 1024 else grouped),
    }


def _attend(draw: Callable[[], Any], heads: int, causal: bool) -> Calls:
    from torch.nn.attention.varlen import varlen_attn

    lengths = draw()
    offsets = offsets_of(lengths)
    packed = [_normal(int(offsets[-1]), heads, 64) for _ in range(3)]
    rows = jagged.from_offsets(packed[0], offsets)
    q, k, v = map(rows.with_values, packed)

    def attend(mask: Any, *padded: Any) -> Any:
        return torch.nn.functional.scaled_dot_product_attention(
            *(x.transpose(1, 2) for x in padded),
            attn_mask=None if causal else mask[:, None, None],
            is_causal=causal,
        ).transpose(1, 2)

    bounds, longest, window = offsets.int(), int(lengths.max()), (-1, 0 if causal else -1)
    varlen = partial(varlen_attn, *packed, bounds, bounds, longest, longest, window_size=window)
    return {
        OURS: lambda: jagged.attention(q, k, v, causal=causal).values,
        EAGER: _when_padded(lengths, attend, *packed),
        **({} if IS_SIMULATED else {VARLEN: varlen}),
    }


def _draw_experts() -> Any:
    return integers(scaled(32), scaled(4096)).bincount(minlength=scaled(32))


def _draw_log_normal() -> Any:
    return torch.empty(scaled(128), device=DEVICE).log_normal_(4.45, 1).clamp(max=1024).long()


def cases() -> Iterator[Case]:
    # A simulated tensor core is slow.
    shrink = 8 if IS_SIMULATED else 1
    for name, prepare in {
        "D2 512 rows of 0 to 200 by 64 x 64": partial(
            _multiply, partial(draw_lengths, scaled(512), 0, 200), 64, 64
        ),
        "D2 4,096 rows of 0 to 20 by 32 x 32": partial(
            _multiply, partial(draw_lengths, scaled(4096), 0, 20), 32, 32
        ),
        "D2 4,096 items of 32 experts by 512 x 1,024": partial(
            _multiply, _draw_experts, 512 // shrink, 1024 // shrink
        ),
        "A1 16 rows of 102 to 512, 12 heads of 64": partial(
            _attend,
            partial(draw_lengths, scaled(16), 102 // shrink, 512 // shrink),
            12 // shrink,
            False,
        ),
        "A2 causal, 128 log-normal rows, 4 heads of 64": partial(
            _attend, _draw_log_normal, max(4 // shrink, 1), True
        ),
    }.items():
        yield Case(name, TWICE_PADDED, prepare, _assert_same)
