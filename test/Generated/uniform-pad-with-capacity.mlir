// Rows that are added to empty ones leave all uniform, so the result has no spare items.

// RUN: %{run-everywhere} 'values=[]' '[0,0]' 1 9 | %{expect} CHECK
// CHECK{LITERAL}: tensor<3x2xi1> = [[true, false], [true, false], [true, false]]
func.func @main(%x: !jagged.tensor<?x[0]xi64>, %n: index, %room: index) -> tensor<?x?xi1> {
  %c2 = arith.constant 2 : index
  %0 = jagged.pad %x low [1, %n] high [1, 0] capacity %room
      : (!jagged.tensor<?x[0]xi64>, index, index) -> !jagged.tensor<?x[uniform]xi64>
  %1 = jagged.mask %0 width %c2 : (!jagged.tensor<?x[uniform]xi64>, index) -> tensor<?x?xi1>
  return %1 : tensor<?x?xi1>
}
