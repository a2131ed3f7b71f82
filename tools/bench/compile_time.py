"""C1 to C3: the time to compile one op, and how it grows with a chain of ops and with keys.

Run as a script, it prints the seconds that the first call of each op takes, or given a number
of keys, of each keyed op.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import peers
from verdicts import NOISE

COLD_MS, CACHED_MS = 40, 10
FEW_KEYS, MANY_KEYS = 25, 2000
REPEATS = 3
# The flags of jagged-opt, and the longest chain that they must take in linear time.
STAGES = {
    "--jagged-optimize": 10_000,
    "--convert-jagged-to-linalg": 10_000,
    "--jagged-to-llvm": 500,
    "--jagged-to-nvvm=format=nvvm": 500,
}


@dataclass(frozen=True)
class Compilation:
    id: str
    work: str
    milliseconds: float
    target: str
    is_met: bool


def _ops() -> dict[str, Callable[[], Any]]:
    jagged = peers.jagged()
    ids = jagged.from_list([[1, 2], [], [0]])
    x, a, rows = ids.astype("float32"), np.ones((3, 4), np.float32), np.array([2, 0])
    table, hashed = jagged.SortedTable.from_arrays([1], [0], 1), jagged.HashedTable(4)
    return {
        "to_dense": lambda: jagged.to_dense(x),
        "from_dense": lambda: jagged.from_dense(a, np.array([1, 2, 3])),
        "pad": lambda: jagged.pad(a, [(1, 1), (1, 1)]),
        "a[rows]": lambda: jagged.getitem(a, rows),
        "a[mask]": lambda: jagged.getitem(a, a > 0),
        "x[rows]": lambda: x[rows],
        "x[:, -1:]": lambda: x[:, -1:],
        "concat": lambda: jagged.concat([x, x], 1),
        "remap, sorted": lambda: jagged.remap(ids, table),
        "remap, hashed": lambda: jagged.remap(ids, hashed),
        "embed": lambda: jagged.embed(a, ids),
        "reduce": lambda: jagged.reduce(x, "sum"),
    }


def _keyed_ops(count: int) -> dict[str, Callable[[], Any]]:
    jagged, ops = peers.jagged(), import_module("jagged.torch")
    keys, values = [f"f{n}" for n in range(count)], np.arange(4 * count) % 8
    ids = jagged.KeyedJaggedTensor(keys, values, np.full(2 * count, 2))
    tables = {key: jagged.SortedTable.from_arrays([1], [0], 1) for key in keys}
    weights = {key: np.ones((8, 16), np.float32) for key in keys}
    bags = ops.nn.EmbeddingBags(dict.fromkeys(keys, (8, 16)), optimizer=ops.nn.Adagrad())
    # PyTorch imports more at its first backward pass with an upstream.
    torch = import_module("torch")
    torch.ones(1, requires_grad=True).backward(torch.ones(1))
    return {
        "remap": lambda: jagged.remap(ids, tables),
        "permute": lambda: ids.permute(keys[::-1]),
        "split": lambda: ids.split([5] * (count // 5)),
        "embed_bags": lambda: jagged.embed_bags(weights, ids),
        "bags and their step": lambda: bags(ops.from_plain(ids)).sum().backward(),
    }


def _seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _first_calls(cache: str, *arguments: str) -> dict[str, float]:
    command, environment = [sys.executable, __file__, *arguments], {"JAGGED_CACHE_DIR": cache}
    return dict(json.loads(subprocess.check_output(command, env={**os.environ, **environment})))


def c1() -> Iterator[Compilation]:
    runs = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as cache:
            runs.append((_first_calls(cache), _first_calls(cache)))
    for position, (state, limit) in enumerate((("cold", COLD_MS), ("cached", CACHED_MS))):
        for op in runs[0][0]:
            taken = 1e3 * float(np.median([run[position][op] for run in runs]))
            yield Compilation("C1", f"{op}, {state}", taken, f"{limit} ms", taken <= limit)


def _chain(count: int) -> str:
    """IR that selects, slices, pads and scales in turn."""
    jagged = peers.jagged()

    def chain(x: Any, rows: Any) -> Any:
        for _ in range(count // 4):
            x = jagged.pad(x[rows][:, 1:], [(0, 0), (1, 1)]) * 3
        return x

    return str(jagged.jit(chain).source(jagged.from_list([[1]]), np.array([0])))


def _optimize(flag: str, count: int) -> float:
    tool = Path(__file__).parents[2] / "build/bin/jagged-opt"
    command, source = [str(tool), flag, "--emit-bytecode", "-o", os.devnull], _chain(count)
    run = partial(subprocess.run, command, input=source, text=True, check=True)
    return float(np.median([_seconds(run) for _ in range(REPEATS)]))


def c2() -> Iterator[Compilation]:
    for flag, count in STAGES.items():
        short, long = (_optimize(flag, ops) for ops in (count // 5, count))
        target = f"linear ({long / short:.1f}x the time of {count // 5:,} ops)"
        work = f"{flag}, {count:,} ops"
        yield Compilation("C2", work, 1e3 * long, target, long / short <= 5 * NOISE)


def c3() -> Iterator[Compilation]:
    def time_anew(keys: int) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as cache:
            return _first_calls(cache, str(keys))

    runs = [(time_anew(FEW_KEYS), time_anew(MANY_KEYS)) for _ in range(REPEATS)]
    for op in runs[0][0]:
        few, many = np.median([[own[op] for own in run] for run in runs], axis=0).tolist()
        target = f"within 4x of {FEW_KEYS} keys ({many / few:.1f}x)"
        yield Compilation("C3", f"{op}, {MANY_KEYS:,} keys", 1e3 * many, target, many <= 4 * few)


COMPILATIONS: dict[str, Callable[[], Iterator[Compilation]]] = {"C1": c1, "C2": c2, "C3": c3}

if __name__ == "__main__":
    # As in the other rows. With PyTorch loaded, a full collection outlasts any of these calls.
    gc.disable()
    ops = _keyed_ops(int(sys.argv[1])) if sys.argv[1:] else _ops()
    print(json.dumps({name: _seconds(call) for name, call in ops.items()}))
