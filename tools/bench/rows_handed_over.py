"""H1: the same IR, compiled by jagged, and by IREE from the portable form."""

import functools
import importlib
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import peers
from cases import CALL, Arrays, Call, Candidate, Case, Target
from inputs import UNIFORM, Array, Rows, draw_lengths, float_rows, generators
from rows_to_dense import padded

Arguments = Sequence[Array | Rows | int]
ROWS, LIST = "!jagged.tensor<?x[?]xf32>", "tensor<?xi64>"


def _load_in_iree(source: str) -> tuple[Any, Any]:
    compiler, runtime = map(importlib.import_module, ("iree.compiler", "iree.runtime"))
    tool = Path(peers.jagged().__file__).parents[2] / "bin" / "jagged-opt"
    flags = ["--jagged-optimize", "--convert-jagged-to-linalg"]
    binary = compiler.compile_str(
        subprocess.check_output([tool, *flags], input=source, text=True),
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host"],
    )
    runtime.flags.parse_flags(f"--task_topology_group_count={peers.threads()}")
    driver = runtime.get_driver("local-sync" if peers.threads() == 1 else "local-task")
    # Like jagged's allocator, this one reuses freed blocks.
    device = driver.create_default_device(allocators=["caching"])
    context = runtime.SystemContext(config=runtime.Config(device=device))
    context.add_vm_module(runtime.VmModule.copy_buffer(context.instance, binary))
    return context.modules.module["main"], functools.partial(runtime.asdevicearray, device)


def _case(
    work: str,
    op: str,
    types: Sequence[str],
    draw: Callable[[np.random.Generator], Arguments],
    reference: Callable[..., Array],
) -> Case[Arguments]:
    """The last of `types` is that of the result."""
    *given, result = types
    signature = ", ".join(f"%{number}: {kind}" for number, kind in enumerate(given))
    source = f"""func.func @main({signature}) -> {result} {{
      %result = jagged.{op} : ({", ".join(given)}) -> {result}
      return %result : {result}
    }}"""
    load = functools.cache(lambda: _load_in_iree(source))

    def ours(arguments: Arguments) -> Call:
        jagged = peers.jagged()
        own = [
            jagged.from_offsets(x.values, x.offsets) if isinstance(x, Rows) else x
            for x in arguments
        ]
        return functools.partial(jagged.compile(source), *own)

    def theirs(arguments: Arguments) -> Call:
        function, upload = load()
        parts = [
            p for x in arguments for p in ([x.values, x.offsets] if isinstance(x, Rows) else [x])
        ]
        return functools.partial(function, *[x if isinstance(x, int) else upload(x) for x in parts])

    def download(results: Any) -> Arrays:
        return ((results[0] if isinstance(results, tuple) else results).to_host(),)

    candidates: list[Candidate[Arguments]] = [
        Candidate(peers.JAGGED, CALL, ours, lambda x: (np.asarray(getattr(x, "values", x)),)),
        Candidate(peers.IREE, "portable IR", theirs, download),
    ]
    inputs = list(map(draw, generators(2)))
    return Case(work, Target(peer_within=3), inputs, lambda own: (reference(*own),), candidates)


def _rows(rng: np.random.Generator, count: int, longest: int, *inner: int) -> Rows:
    return float_rows(rng, draw_lengths(rng, count, longest, UNIFORM), inner)


def _table(rng: np.random.Generator) -> Arguments:
    known = np.unique(rng.integers(0, 1 << 62, 100_000))
    return rng.choice(known, 1_000_000), known, rng.permutation(len(known)), 0


def h1() -> Iterator[Case[Arguments]]:
    for width in ("20", "?"):
        yield _case(
            f"to_dense 65,536 x [0 to 20], to {'its natural width' if width == '?' else width}",
            "to_dense %0",
            [ROWS, f"tensor<?x{width}xf32>"],
            lambda rng: [_rows(rng, 65_536, 20)],
            padded,
        )
    yield _case(
        "to_dense 512 x [0 to 200] x 64",
        "to_dense %0",
        ["!jagged.tensor<?x[?]x64xf32>", "tensor<?x200x64xf32>"],
        lambda rng: [_rows(rng, 512, 200, 64)],
        padded,
    )
    yield _case(
        "pad 3 x 640 x 640 by 1",
        "pad %0 low [0, 1, 1] high [0, 1, 1]",
        ["tensor<3x640x640xf32>", "tensor<3x642x642xf32>"],
        lambda rng: [rng.random((3, 640, 640), np.float32)],
        lambda a: np.pad(a, [(0, 0), (1, 1), (1, 1)]),
    )
    yield _case(
        "a[rows], 65,536 of 100,000 x 64",
        "getitem %0[%1]",
        ["tensor<?x64xf32>", LIST, "tensor<?x64xf32>"],
        lambda rng: [rng.random((100_000, 64), np.float32), rng.integers(0, 100_000, 65_536)],
        lambda a, rows: a[rows],
    )
    yield _case(
        "x[rows], 65,536 of 65,536 x [0 to 20]",
        "getitem %0[%1]",
        [ROWS, LIST, ROWS],
        lambda rng: [_rows(rng, 65_536, 20), rng.integers(0, 65_536, 65_536)],
        lambda x, rows: padded(x)[rows][np.arange(20) < x.lengths[rows, None]],
    )
    yield _case(
        "remap 1,000,000 ids by a search of 100,000",
        "remap %0 sorted(%1, %2) miss %3",
        [LIST, LIST, LIST, "i64", LIST],
        _table,
        lambda ids, known, slots, _: slots[np.searchsorted(known, ids)],
    )
