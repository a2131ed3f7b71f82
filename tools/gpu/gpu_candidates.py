"""What a GPU benchmark consists of, and the calls of its peers."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from gpu_inputs import IS_SIMULATED

if IS_SIMULATED:
    # Triton reads this as it is imported, which `jagged.torch` brings about.
    os.environ["TRITON_INTERPRET"] = "1"

jagged: Any = importlib.import_module("jagged")
jt: Any = importlib.import_module("jagged.torch")

OURS, EAGER, COMPILED, TRITON, FBGEMM = "jagged", "eager", "compiled", "Triton", "FBGEMM"
PEERS = {EAGER: "torch", COMPILED: "torch", TRITON: "triton_kernels", FBGEMM: "fbgemm_gpu"}
NEAR_COPY, AHEAD, FUSED = "90% of a copy", "ahead of all", "1 launch, 0 reads, 5x eager"
TWICE_PADDED = "2x the padded program"

# A function is compiled once for each shape, and several cases share it.
torch._dynamo.config.recompile_limit = 32

Calls = dict[str, Callable[[], Any]]

# Peers add in another order, some by atomics, and a hot id has tens of thousands of terms.
assert_same_sums = partial(torch.testing.assert_close, rtol=1e-3, atol=1e-5)


@dataclass(frozen=True)
class Case:
    name: str
    target: str | None
    # Draws one set of inputs, and gives each candidate's call on them.
    prepare: Callable[[], Calls]
    # Raises unless a peer's result, the first argument, is as good as ours.
    compare: Callable[[Any, Any], None] = torch.testing.assert_close


@cache
def import_error(peer: str) -> str | None:
    try:
        importlib.import_module(PEERS[peer])
    except Exception as error:  # One built for another PyTorch raises OSError, among others.
        return f"{type(error).__name__}: {error}"
    return None


def absent_peers(calls: Calls) -> dict[str, str]:
    """Each with the reason."""
    return {peer: import_error(peer) or "none for this case" for peer in PEERS if peer not in calls}


@cache
def compiled(function: Callable[..., Any]) -> Any:
    """As one graph, or else what follows a size that depends on data is compiled for each size."""
    # Compiling for the host would only slow a dry run down.
    backend = "eager" if IS_SIMULATED else "inductor"
    return torch.compile(function, backend=backend, dynamic=False, fullgraph=True)


def in_torch(function: Callable[..., Any], *arguments: Any) -> Calls:
    return {EAGER: partial(function, *arguments), COMPILED: partial(compiled(function), *arguments)}


def in_triton(name: str, *arguments: Any) -> Calls:
    if import_error(TRITON):
        return {}
    return {TRITON: partial(getattr(importlib.import_module(PEERS[TRITON]), name), *arguments)}


def in_fbgemm(call: Callable[[Any], Any]) -> Calls:
    return {} if import_error(FBGEMM) else {FBGEMM: partial(call, torch.ops.fbgemm)}


def padded(values: Any, starts: Any, ends: Any, width: int) -> tuple[Any, Any]:
    """The first items of each span, and which cells hold one."""
    positions = starts[:, None] + torch.arange(width, device=values.device)
    return values[positions.clamp(max=len(values) - 1)], positions < ends[:, None]


def bag_in_torch(weights: Any, ids: Any, offsets: Any) -> Any:
    return torch.nn.functional.embedding_bag(ids, weights, offsets[:-1], mode="sum")


def row_of_each_item(offsets: Any, items: int) -> Any:
    return torch.repeat_interleave(offsets.diff(), output_size=items)
