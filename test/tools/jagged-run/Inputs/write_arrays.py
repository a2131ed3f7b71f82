"""Writes the inputs of npy.mlir to a directory."""

import sys
from pathlib import Path

import numpy as np

directory = Path(sys.argv[1])
directory.mkdir(exist_ok=True)
grid = np.array([[1, 2, 3], [4, 5, 6]], np.int16)
for name, array, version in [
    ("grid", grid, 1),
    ("fortran", np.asfortranarray(grid), 2),
    ("big-endian", grid.astype(">i2"), 3),
    ("floats", grid.astype(np.float32), 1),
    ("transposed", grid.T, 1),
    ("flat", grid.ravel(), 1),
    ("offsets", np.array([1, 3, 3, 4], np.int32), 1),
]:
    with (directory / f"{name}.npy").open("wb") as file:
        np.lib.format.write_array(file, array, (version, 0))
(directory / "truncated.npy").write_bytes((directory / "grid.npy").read_bytes()[:-1])
(directory / "text.npy").write_text("1, 2, 3, 4, 5, 6")
