"""Writes random inputs for many-rows.mlir, and the results that it must print."""

import sys
from pathlib import Path

import numpy as np


def main(directory: Path, count: int, longest: int, width: int) -> None:
    random = np.random.default_rng(0)
    lengths = random.integers(0, longest + 1, count)
    arrays = {
        "values": random.integers(1, 2000, lengths.sum(), dtype=np.int16),
        "lengths": lengths,
        "index": random.integers(-count, count, count),
        "sorted": np.sort(random.choice(2000, 777, replace=False)),
        "slots": random.permutation(777),
    }
    directory.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(directory / name, array)

    rows = [row.tolist() for row in np.split(arrays["values"], lengths.cumsum()[:-1])]
    table = dict(zip(arrays["sorted"].tolist(), arrays["slots"].tolist(), strict=True))
    dense = [[-1] * (width - len(row)) + row[-width:] for row in rows]
    padded = [[0] * (width + 1)] + [[*dense[i][1:], 0, 0] for i in arrays["index"]]
    packed = [[0] * (len(row) - width) + row[-width:] for row in rows]
    mapped = [[table.get(item, -2) for item in rows[i]] for i in arrays["index"]]
    (directory / "expected").write_text(
        f"index = {lengths.max()}\n"
        f"tensor<{count + 1}x{width + 1}xi16> = {padded}\n"
        f"!jagged.tensor<{count}x[?]xi16> = {packed}\n"
        f"!jagged.tensor<{count}x[?]xi64> = {mapped}\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
