"""Writes the encoder as `minilm.mlir`, and its arguments for some sentences as `arguments.bin`."""

import sys
from pathlib import Path

import numpy as np
from encoder import encode, load_weights, tokenize

tokens, weights = tokenize(sys.argv[1:]), load_weights()
Path("minilm.mlir").write_text(encode.source(tokens, weights))
with Path("arguments.bin").open("wb") as file:
    for array in tokens.values, tokens.offsets, *weights.values():
        # The bytes of an element, the number of axes, two sizes, and then the elements.
        np.array([array.itemsize, array.ndim, *array.shape, 1][:4], np.int64).tofile(file)
        array.tofile(file)
