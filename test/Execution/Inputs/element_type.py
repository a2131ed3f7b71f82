"""Moves two items and a fill of one element type through each op, in every configuration."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
!rows = !jagged.tensor<?x[?]x!item>
!pairs = !jagged.tensor<?x[2]x!item>
!grid = tensor<?x3x!item>
func.func @main(%x: !rows, %pairs: !pairs, %fill: !item, %index: tensor<2xi64>)
    -> (!grid, !grid, !grid, !rows) {
  %filled = jagged.to_dense %x fill %fill : (!rows, !item) -> !grid
  %padded = jagged.to_dense %pairs pad_side left : (!pairs) -> !grid
  %swapped = jagged.getitem %filled[%index] : (!grid, tensor<2xi64>) -> !grid
  %layout = jagged.layout %x : (!rows) -> !jagged.layout<?x[?]>
  %packed = jagged.from_dense %swapped by %layout : (!grid, !jagged.layout<?x[?]>) -> !rows
  %picked = jagged.getitem %packed[%index] : (!rows, tensor<2xi64>) -> !rows
  return %filled, %padded, %swapped, %picked : !grid, !grid, !grid, !rows
}
"""


def main(stem: str, element: str, zero: str, a: str, b: str, fill: str) -> None:
    source = Path(stem + ".mlir")
    source.write_text(f"!item = {element}{PROGRAM}")
    driver = Path(__file__).parents[2] / "run_everywhere.py"
    inputs = [f"[[{a},{b},{a},{b}],[{b}]]", f"[[{a},{b}]]", fill, "[1,0]"]
    command = [sys.executable, "-I", "-S", driver, "results", source, *inputs]
    actual = subprocess.check_output(command, text=True)
    expected = (
        f"tensor<2x3x{element}> = [[{a}, {b}, {a}], [{b}, {fill}, {fill}]]\n"
        f"tensor<1x3x{element}> = [[{zero}, {a}, {b}]]\n"
        f"tensor<2x3x{element}> = [[{b}, {fill}, {fill}], [{a}, {b}, {a}]]\n"
        f"!jagged.tensor<2x[?]x{element}> = [[{a}], [{b}, {fill}, {fill}, {zero}]]\n"
    )
    if actual != expected:
        sys.exit(f"expected\n{expected}but got\n{actual}")


if __name__ == "__main__":
    main(*sys.argv[1:])
