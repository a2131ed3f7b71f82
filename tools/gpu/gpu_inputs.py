"""Random inputs for the GPU benchmarks. On the simulator they are small, and on the host."""

import os
from typing import Any

import numpy as np
import torch

IS_SIMULATED = os.environ.get("JAGGED_TARGET") == "cuda-sim"
DEVICE = "cpu" if IS_SIMULATED else "cuda"


def scaled(count: int) -> int:
    return max(count // 1000, 4) if IS_SIMULATED else count


def integers(end: int, *shape: int) -> Any:
    return torch.randint(end, shape, device=DEVICE)


def floats(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.rand(shape, device=DEVICE).to(dtype)


def draw_ids(end: int, count: int, is_zipf: bool) -> Any:
    """Of Zipf ids, the hottest is 18% of all."""
    if not is_zipf:
        return integers(end, count)
    ranks = np.random.default_rng(int(integers(1 << 62))).zipf(1.2, count) - 1
    return torch.randperm(end, device=DEVICE)[torch.from_numpy(ranks % end).to(DEVICE)]


def draw_lengths(rows: int, shortest: int, longest: int, is_heavy: bool = False) -> Any:
    if not is_heavy:
        return shortest + integers(longest - shortest + 1, rows)
    pareto = (1 - floats(rows)) ** (-1 / 1.2) - 1
    return (pareto * longest / 10).clamp(max=longest).long()


def offsets_of(lengths: Any) -> Any:
    return torch.nn.functional.pad(lengths.cumsum(0), (1, 0))


def varying(tensor: Any) -> Any:
    """Marks a length that differs from batch to batch, so that Inductor compiles once for all."""
    torch._dynamo.maybe_mark_dynamic(tensor, 0)
    return tensor


def values_for(offsets: Any, *inner: int, dtype: Any = torch.float32) -> Any:
    return varying(floats(int(offsets[-1]), *inner, dtype=dtype))
