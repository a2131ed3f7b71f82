// The spare rows under a capacity are zero, even where a row would be copied from several inputs.

// RUN: jagged-run %s '[[1, 2]]' '[false, true]' 2 | %{expect} CHECK
// RUN: jagged-run %s '[[1, 2]]' '[false, true]' 2 --target=cuda-sim | %{expect} CHECK
// CHECK{LITERAL}: tensor<2x2xi32> = [[1, 2], [0, 0]]
func.func @main(%a: tensor<?x2xi32>, %mask: tensor<?xi1>, %room: index) -> tensor<?x2xi32> {
  %both = jagged.concat %a, %a axis 0 : (tensor<?x2xi32>, tensor<?x2xi32>) -> tensor<?x2xi32>
  %kept = jagged.getitem %both[%mask] capacity %room
    : (tensor<?x2xi32>, tensor<?xi1>, index) -> tensor<?x2xi32>
  return %kept : tensor<?x2xi32>
}
