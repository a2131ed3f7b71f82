"""Writes the encoder as `minilm.mlir`, and its arguments for some sentences as `arguments.bin`."""

import sys
from pathlib import Path

from arguments import write_arguments
from encoder import encode, load_weights, tokenize

tokens, weights = tokenize(sys.argv[1:]), load_weights()
Path("minilm.mlir").write_text(encode.source(tokens, weights))
write_arguments("arguments.bin", encode.arguments(tokens, weights))
