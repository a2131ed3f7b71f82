"""The lines of a text file as rows of ids."""

import functools
import hashlib
import string
import sys
from pathlib import Path
from typing import Any

import jagged
import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def read_words(path: Path) -> list[list[str]]:
    """The words of each line, in lower case and without the punctuation around them."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return [
                [word for part in line.lower().split() if (word := part.strip(string.punctuation))]
                for line in file
            ]
    except OSError as error:
        sys.exit(f"demo: cannot read {path}: {error.strerror}")
    except UnicodeDecodeError as error:
        sys.exit(f"demo: {path} is not UTF-8 text: {error.reason}")


@functools.cache
def word_id(word: str) -> int:
    digest = hashlib.blake2b(word.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def hash_lines(lines: list[list[str]]) -> Any:
    ids = np.array([word_id(word) for line in lines for word in line], np.int64)
    return jagged.from_lengths(ids, np.array([len(line) for line in lines], np.int64))
