// Behind a new axis, the row that a position selects stays a jagged axis.

!rows = !jagged.tensor<?x[?]xi32>
!deep = !jagged.tensor<?x[?]x[?]xi32>
!one = !jagged.tensor<1x[?]xi32>

// RUN: %{run-everywhere} '[[1],[2,3]]' '[[[4],[5,6,7]]]' | %{expect} CHECK
// CHECK{LITERAL}: !jagged.tensor<1x[?]xi32> = [[2, 3]]
// CHECK{LITERAL}: !jagged.tensor<1x[?]xi32> = [[6, 7]]
// CHECK{LITERAL}: tensor<1xi32> = [3]
func.func @main(%x: !rows, %y: !deep) -> (!one, !one, tensor<1xi32>) {
  %a = jagged.getitem %x[-1, new] : (!rows) -> !one
  %b = jagged.getitem %y[0, 1, new, 1:] : (!deep) -> !one
  %c = jagged.getitem %x[1, new, 1] : (!rows) -> tensor<1xi32>
  return %a, %b, %c : !one, !one, tensor<1xi32>
}
