// An index that was cut to 32 bits stays cut when a fused user widens it again.

// RUN: %{run-everywhere} '[0x100000001,2]' '[10,20,30]' | %{expect} CHECK
// CHECK: tensor<2xi64> = [20, 30]
func.func @main(%wide: tensor<?xindex>, %weights: tensor<?xi64>) -> tensor<?xi64> {
  %ids = jagged.map %wide : (tensor<?xindex>) -> tensor<?xi32> {
  ^bb0(%id: index):
    %low = arith.index_cast %id : index to i32
    jagged.yield %low : i32
  }
  %rows = jagged.embed %ids in %weights : (tensor<?xi32>, tensor<?xi64>) -> tensor<?xi64>
  return %rows : tensor<?xi64>
}
