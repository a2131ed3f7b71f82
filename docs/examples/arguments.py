"""Writes the arguments of a function for the C programs among these examples."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np


def write_arguments(path: str, arrays: Iterable[Any]) -> None:
    """Each has DLPack's code of its kind, its elements' bytes, its rank and two sizes before it."""
    with Path(path).open("wb") as file:
        for array in arrays:
            header = ["iuf".index(array.dtype.kind), array.itemsize, array.ndim, *array.shape, 1, 1]
            np.array(header[:5], np.int64).tofile(file)
            array.tofile(file)
