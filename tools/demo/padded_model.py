"""The second program: a padded model, which the compiler rids of its padding."""

import functools
import re
import sys
from pathlib import Path
from typing import Any

import jagged
import numpy as np
from lowering import best_milliseconds, lower, show, show_cpu_code, show_gpu_code
from numpy.typing import NDArray

MODEL = Path(__file__).with_name("padded.mlir")
LINES, MOST_WORDS, CHANNELS, VOCABULARY = 512, 64, 64, 1000


def model_in_numpy(words: Any, mask: Any, first: Any, second: Any) -> NDArray[np.float32]:
    output = np.maximum(words.reshape(-1, CHANNELS) @ first, 0) @ second
    return np.asarray(mask[:, None].astype(np.float32) @ output.reshape(words.shape))[:, 0]


def outline(ir: str, ops: str) -> list[str]:
    """The lines of some ops, with only their names and the types of their results."""
    found = re.findall(rf"^ *(%\S+) = ({ops}) .*?-> ((?:tensor|!jagged)[^ \n]+)", ir, re.M | re.S)
    return [f"{value} = {name} ... : {kind}" for value, name, kind in found]


def show_unpadding(lines: Any) -> None:
    rng, batch = np.random.default_rng(0), lines[lines.lengths > 0][:LINES, :MOST_WORDS]
    table, *weights = (
        rng.standard_normal((rows, CHANNELS), np.float32) / 8
        for rows in (VOCABULARY, CHANNELS, CHANNELS)
    )
    words, mask = jagged.to_dense(jagged.embed(table, batch % VOCABULARY)), jagged.mask(batch)
    print(
        f"\nThe second program is a padded model in upstream's ops, {MODEL.name}. Its batch is "
        f"{len(mask)} lines,\npadded to {mask.shape[1]} words, so {mask.sum()} of {mask.size} "
        "cells hold a word."
    )
    source = MODEL.read_text()
    print("\n7. As it is written, each layer has a line and a word axis")
    show(outline(lower(source, "7-padded"), r"linalg\.\w+"))
    print("\n8. The sum ignores the padding, so the layers take one list of the words")
    ir = lower(source, "8-unpadded", "--jagged-unpad", "--jagged-legalize", "--jagged-optimize")
    show(outline(ir, r"jagged\.(?:unpad|contract\w*|reduce)"))
    print("\n9. Products in tiles, for this CPU and for a GPU")
    show_cpu_code(source, "9-llvm", "fmuladd")
    show_gpu_code(source, 9, ".shared", "fma.rn")

    model = jagged.compile(source)
    calls = [functools.partial(model, words, own, *weights) for own in (mask, np.ones_like(mask))]
    calls.append(functools.partial(model_in_numpy, words, mask, *weights))
    if not np.allclose(calls[0](), calls[2](), atol=1e-4):
        sys.exit("demo: the model's result differs from NumPy's")
    ours, whole, numpy = map(best_milliseconds, calls)
    print(
        f"\n10. Its result agrees with NumPy's. Best of 30 calls: jagged {ours:.3f} ms, padded "
        f"NumPy {numpy:.3f} ms.\n  With a mask that hides nothing, jagged takes {whole:.3f} ms, so "
        f"dropping the padding makes it {whole / ours:.1f} times as fast."
    )
