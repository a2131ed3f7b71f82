func.func @list(%a: tensor<?xi32>, %low: index, %high: index, %fill: i32) -> tensor<?xi32> {
  %p = jagged.pad %a low [%low] high [%high] fill %fill
      : (tensor<?xi32>, index, index, i32) -> tensor<?xi32>
  return %p : tensor<?xi32>
}

// RUN: %{run-everywhere} --function list '[5,6,7,8]' -1 2 0 | %{expect} CROP
// CROP: tensor<5xi32> = [6, 7, 8, 0, 0]

// RUN: %{run-everywhere} --function list '[5,6]' -3 3 9 | %{expect} PAST-THE-END
// PAST-THE-END: tensor<2xi32> = [9, 9]

// RUN: %{run-everywhere} --function list '[]' 1 1 9 | %{expect} EMPTY
// EMPTY: tensor<2xi32> = [9, 9]

// RUN: %{run-everywhere} --function static '[[1,2,3],[4,5,6]]' | %{expect} STATIC
// STATIC{LITERAL}: tensor<3x4xi8> = [[0, 0, 0, 0], [0, 0, 1, 2], [0, 0, 4, 5]]
// STATIC{LITERAL}: tensor<2x3xi8> = [[4, 5, 6], [0, 0, 0]]
// STATIC{LITERAL}: tensor<2x0xi8> = [[], []]
// STATIC{LITERAL}: tensor<2x3xi8> = [[1, 2, 3], [4, 5, 6]]
!grid = tensor<2x3xi8>
func.func @static(%a: !grid) -> (tensor<3x4xi8>, !grid, tensor<2x0xi8>, !grid) {
  %both = jagged.pad %a low [1, 2] high [0, -1] : (!grid) -> tensor<3x4xi8>
  %rows = jagged.pad %a low [-1, 0] high [1, 0] : (!grid) -> !grid
  %nothing = jagged.pad %a low [0, -1] high [0, -2] : (!grid) -> tensor<2x0xi8>
  %same = jagged.pad %a low [0, 0] high [0, 0] : (!grid) -> !grid
  return %both, %rows, %nothing, %same : tensor<3x4xi8>, !grid, tensor<2x0xi8>, !grid
}

// The fill equals zero, but clearing the memory would lose its sign.
// RUN: %{run-everywhere} --function middle_axis '[[[1,2]],[[3,4]]]' | %{expect} MIDDLE
// MIDDLE{LITERAL}: tensor<2x2x2xf32> = [[[-0.0, -0.0], [1.0, 2.0]], [[-0.0, -0.0], [3.0, 4.0]]]
func.func @middle_axis(%a: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {
  %fill = arith.constant -0.0 : f32
  %one = arith.constant 1 : index
  %p = jagged.pad %a low [0, %one, 0] high [0, 0, 0] fill %fill
      : (tensor<?x?x?xf32>, index, f32) -> tensor<?x?x?xf32>
  return %p : tensor<?x?x?xf32>
}
