// A view drops the axis of a position, and keeps another of size 1.

// RUN: %{run-everywhere} '[[[1,2,3]],[[4,5,6]]]' '[[[1,2],[3,4],[5,6]]]' 1 | %{expect} CHECK
// CHECK: tensor<0x1xi32> = []
// CHECK{LITERAL}: tensor<1x3xi32> = [[6, 4, 2]]
// CHECK: tensor<1xi32> = [4]
func.func @main(%a: tensor<2x1x3xi32>, %b: tensor<1x?x2xi32>, %i: index)
    -> (tensor<0x1xi32>, tensor<1x?xi32>, tensor<1xi32>) {
  %0 = jagged.getitem %a[-1:-1:-1, ::-1, %i] : (tensor<2x1x3xi32>, index) -> tensor<0x1xi32>
  %1 = jagged.getitem %b[::-1, ::-1, %i] : (tensor<1x?x2xi32>, index) -> tensor<1x?xi32>
  %2 = jagged.getitem %b[:, %i, 1] : (tensor<1x?x2xi32>, index) -> tensor<1xi32>
  return %0, %1, %2 : tensor<0x1xi32>, tensor<1x?xi32>, tensor<1xi32>
}
