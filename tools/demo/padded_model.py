"""The first program: a padded model, which the compiler rids of its padding."""

import functools
import re
import sys
from pathlib import Path
from typing import Any

import jagged
import numpy as np
from lowering import best_milliseconds, lower, save, show, show_cpu_code, show_gpu_code
from numpy.typing import NDArray

MODEL = Path(__file__).with_name("padded.mlir")
LINES, MOST_WORDS, CHANNELS, VOCABULARY = 512, 64, 64, 1000


def model_in_numpy(words: Any, mask: Any, first: Any, second: Any) -> NDArray[np.float32]:
    output = np.maximum(words.reshape(-1, CHANNELS) @ first, 0) @ second
    return np.asarray(mask[:, None].astype(np.float32) @ output.reshape(words.shape))[:, 0]


def show_ops(ir: str, *ops: tuple[str, tuple[int, ...]]) -> None:
    """The next op of each name, with the type of its result and the shape that this batch gives."""
    for name, shape in ops:
        value, kind, ir = re.split(rf"(%\S+) = {name} .*?-> (\S+)", ir, maxsplit=1, flags=re.S)[1:]
        show([f"{value} = {name} ... : {kind}".ljust(56) + " x ".join(f"{n:,}" for n in shape)])


def show_unpadding(lines: Any) -> float:
    """Gives its gain."""
    rng, batch = np.random.default_rng(0), lines[lines.lengths > 0][:LINES, :MOST_WORDS]
    table, *weights = (
        rng.standard_normal((rows, CHANNELS), np.float32) / 8
        for rows in (VOCABULARY, CHANNELS, CHANNELS)
    )
    words, mask = jagged.to_dense(jagged.embed(table, batch % VOCABULARY)), jagged.mask(batch)
    print(
        f"\nThe first program is a padded model in upstream's ops, {MODEL.name}. Its batch is "
        f"{len(mask)} lines,\npadded to {mask.shape[1]} words, so {mask.sum():,} of {mask.size:,} "
        "cells hold a word."
    )
    source, sums = save(MODEL.read_text(), "padded"), (len(mask), CHANNELS)
    padded, packed = ("linalg.contract", words.shape), ("jagged.contract", (mask.sum(), CHANNELS))
    print("\n1. As it is written, its two layers compute every cell, and a masked sum follows")
    show_ops(lower(source, "1-padded"), padded, padded, ("linalg.generic", sums))
    print("\n2. The sum ignores the padding, so the layers take one list of the words")
    ir = lower(source, "2-unpadded", "--jagged-unpad", "--jagged-legalize", "--jagged-optimize")
    show_ops(ir, ("jagged.unpad", (mask.sum(),)), packed, packed, ("jagged.reduce", sums))
    print("\n3. Products in tiles, for this CPU and for an NVIDIA GPU. Nothing here runs on a GPU")
    show_cpu_code(source, "3-llvm", "fmuladd")
    show_gpu_code(source, 3, ".shared", "ld.shared", "fma.rn")

    model = jagged.compile(source)
    calls = [functools.partial(model, words, own, *weights) for own in (mask, np.ones_like(mask))]
    calls.append(functools.partial(model_in_numpy, words, mask, *weights))
    if not np.allclose(calls[0](), calls[2](), atol=1e-4):
        sys.exit("demo: the model's result differs from NumPy's")
    ours, whole, numpy = map(best_milliseconds, calls)
    print(
        f"\n4. Its result agrees with NumPy's. Best of 30 calls: jagged {ours:.3f} ms, padded "
        f"NumPy {numpy:.3f} ms.\n  With a mask that hides nothing, jagged takes {whole:.3f} ms, so "
        f"dropping the padding makes it {whole / ours:.1f} times as fast."
    )
    return whole / ours
