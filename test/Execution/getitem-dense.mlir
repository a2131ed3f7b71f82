// Each expected value is NumPy's.

!list = tensor<?xi8>
!grid = tensor<?x?xi8>
!cube = tensor<?x?x?xi8>

// RUN: %{run-everywhere} --function basic '[[[1,2,3],[4,5,6]],[[7,8,9],[10,11,12]]]' -2 \
// RUN:   | %{expect} BASIC
// BASIC{LITERAL}: tensor<2x1x2xi8> = [[[3, 1]], [[6, 4]]]
// BASIC{LITERAL}: tensor<2xi8> = [5, 11]
// BASIC{LITERAL}: tensor<0x2x2xi8> = []
func.func @basic(%a: !cube, %n: index) -> (!cube, !list, !cube) {
  %stepped = jagged.getitem %a[%n, :, new, ::%n] : (!cube, index, index) -> !cube
  %column = jagged.getitem %a[..., -1, 1] : (!cube) -> !list
  %nothing = jagged.getitem %a[5:, :, %n:] : (!cube, index) -> !cube
  return %stepped, %column, %nothing : !cube, !list, !cube
}

// RUN: %{run-everywhere} --function arrays '[[[1,2,3],[4,5,6]],[[7,8,9],[10,11,12]]]' \
// RUN:   '[[1],[0]]' '[-1,0]' | %{expect} ARRAYS
// ARRAYS{LITERAL}: tensor<2x2x2xi8> = [[[9, 12], [7, 10]], [[3, 6], [1, 4]]]
// ARRAYS{LITERAL}: tensor<2x2xi8> = [[6, 4], [12, 10]]
func.func @arrays(%a: !cube, %i: tensor<?x?xi64>, %j: tensor<?xi16>) -> (!cube, !grid) {
  %apart = jagged.getitem %a[%i, :, %j] : (!cube, tensor<?x?xi64>, tensor<?xi16>) -> !cube
  %together = jagged.getitem %a[:, 1, %j] : (!cube, tensor<?xi16>) -> !grid
  return %apart, %together : !cube, !grid
}

// RUN: %{run-everywhere} --function masks '[[1,2,3],[4,5,6]]' '[[0,1,1],[1,0,0]]' '[1,0,1]' \
// RUN:   '[1,0]' | %{expect} MASKS
// MASKS: tensor<5xi8> = [2, 3, 4, 0, 0]
// MASKS: tensor<2xi8> = [4, 3]
func.func @masks(%a: !grid, %cells: tensor<?x?xi1>, %columns: tensor<?xi1>, %i: tensor<?xi64>)
    -> (!list, !list) {
  %room = arith.constant 5 : index
  %capped = jagged.getitem %a[%cells] capacity %room : (!grid, tensor<?x?xi1>, index) -> !list
  %mixed = jagged.getitem %a[%i, %columns] : (!grid, tensor<?xi64>, tensor<?xi1>) -> !list
  return %capped, %mixed : !list, !list
}

// A constant index whose entries are all equal is still an array.
// RUN: %{run-everywhere} --function splats '[5,6,7]' | %{expect} SPLATS
// SPLATS{LITERAL}: = [6.0, 6.0]
// SPLATS{LITERAL}: = [5.0, 6.0, 7.0]
func.func @splats(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %ones = arith.constant dense<1> : tensor<2xi64>
  %all = arith.constant dense<true> : tensor<3xi1>
  %twice = jagged.getitem %x[%ones] : (tensor<?xf32>, tensor<2xi64>) -> tensor<?xf32>
  %kept = jagged.getitem %x[%all] : (tensor<?xf32>, tensor<3xi1>) -> tensor<?xf32>
  return %twice, %kept : tensor<?xf32>, tensor<?xf32>
}
