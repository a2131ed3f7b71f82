"""What a type checker tells a user of the package."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.cpu_only

# Under --strict an `ignore` that is not needed is an error too.
PROGRAM = """
from typing import Any, assert_type

import jagged
import numpy as np
from jagged import JaggedTensor, KeyedJaggedTensor
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = JaggedTensor[Array]


class Tensor:
    def __dlpack__(self, *, stream: int | None = None) -> object: ...


x = assert_type(jagged.from_lengths(np.arange(3), [1, 2]), Rows)
table = jagged.SortedTable(8, "lru")
assert_type(x[[1, 0]][:, -50:].compact().assume(max_length=50), Rows)
assert_type(jagged.where(x > 1, x, 0)[np.array([0])], Rows)
assert_type(x[x > 1].astype(float) * 2 - -x, Rows)
assert_type(jagged.to_dense(jagged.pad(jagged.remap(x, table), [(0, 0), (1, 1)]), 4), Array)
assert_type((x.offsets, x.max_length, jagged.remap([1], table)), tuple[Array, int, Array])
assert_type(table.update_and_remap(x), tuple[Rows, Array])
assert_type(jagged.concat([x, x]), Rows)
column: Rows = jagged.from_arrow(jagged.to_arrow({"ids": x}))["ids"]
assert_type(jagged.embed(Tensor(), x).values, Tensor)
assert_type(jagged.mask(jagged.from_offsets(Tensor(), Tensor())), Tensor)

k = assert_type(KeyedJaggedTensor(["a"], [1], [1]), KeyedJaggedTensor[Array])
assert_type(jagged.remap(k[:, -2:].permute(["a"]), {"a": table})["a"], Rows)
assert_type(jagged.reduce(jagged.embed({"a": Tensor()}, k), "mean"), Tensor)


@jagged.jit
def recent(ids: JaggedTensor, width: int) -> JaggedTensor:
    return ids[:, -width:]


assert_type(recent(x, 3), JaggedTensor[Any])
assert_type(recent.explain(x, width=3), str)

recent(x, "3")  # type: ignore[arg-type]
jagged.to_dense(np.arange(3))  # type: ignore[arg-type]
jagged.to_dense(x, pad_side="top")  # type: ignore[arg-type]
jagged.remap(x, {"a": table})  # type: ignore[call-overload]
jagged.from_list([[1]]).length  # type: ignore[attr-defined]
"""


def test_mypy_knows_results_and_finds_mistakes(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", "program.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "Success: no issues found in 1 source file\n"
