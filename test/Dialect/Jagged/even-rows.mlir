// Constants and producers show that rows have one length, whatever the types say.

// RUN: jagged-opt %s --canonicalize=test-convergence | FileCheck %s --implicit-check-not=jagged.to_dense

!rows = !jagged.tensor<?x[?]xi32>
!layout = !jagged.layout<?x[?]>
!list = tensor<?xi32>
!grid = tensor<?x?xi32>
!longs = tensor<?xi64>

// Static sizes leave nothing to check.
// CHECK-LABEL: func @constant(
//  CHECK-NEXT:   tensor.expand_shape %arg0 {{.+}} into tensor<2x2xi32>
// RUN: %{run-everywhere} --function constant '[1,2,3,4]' | %{expect} PAIRS
// PAIRS{LITERAL}: tensor<2x2xi32> = [[1, 2], [3, 4]]
func.func @constant(%v: tensor<4xi32>) -> !grid {
  %ids = arith.constant dense<[0, 0, 1, 1]> : tensor<4xi64>
  %two = arith.constant 2 : index
  %l = jagged.from_row_ids %ids rows %two : (tensor<4xi64>, index) -> !layout
  %x = jagged.pack %v by %l : (tensor<4xi32>, !layout) -> !rows
  %d = jagged.to_dense %x : (!rows) -> !grid
  return %d : !grid
}

// The values may go on after the last row, and whoever asks for them gets them all.
// CHECK-LABEL: func @filled(
//       CHECK:   jagged.assume %{{.+}} lengths
//       CHECK:   %[[DENSE:.+]] = tensor.expand_shape
//       CHECK:   return %[[DENSE]], %arg0
// RUN: %{run-everywhere} --function filled '[1,2,3,4,5]' 2 2 | %{expect} SPARE
// SPARE{LITERAL}: tensor<2x2xi32> = [[1, 2], [3, 4]]
// SPARE: tensor<5xi32> = [1, 2, 3, 4, 5]
// RUN: %{run-everywhere} --function filled '[]' 0 -1 | %{expect} NO-ROWS
// NO-ROWS: tensor<0x0xi32> = []
// RUN: %{fault-everywhere} --function filled '[1,2,3]' 3 2 | FileCheck %s --check-prefix=SHORT
// SHORT: row 1 of axis 1 ends at offset 4, but there are only 3 items
// RUN: %{fault-everywhere} --function filled '[1]' 3 -2 | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: row 0 of axis 1 has the negative length -2
func.func @filled(%v: !list, %count: index, %length: i64) -> (!grid, !list) {
  %empty = tensor.empty(%count) : !longs
  %lengths = linalg.fill ins(%length : i64) outs(%empty : !longs) -> !longs
  %l = jagged.from_lengths %lengths : (!longs) -> !layout
  %x = jagged.pack %v by %l : (!list, !layout) -> !rows
  %d = jagged.to_dense %x : (!rows) -> !grid
  %all = jagged.values %x : (!rows) -> !list
  return %d, %all : !grid, !list
}

// CHECK-LABEL: func @multiples(
//       CHECK:   tensor.expand_shape
// RUN: %{run-everywhere} --function multiples '[1,2,3,4,5]' 3 2 | %{expect} PAIRS
func.func @multiples(%v: !list, %count: index, %step: index) -> !grid {
  %offsets = tensor.generate %count {
  ^bb0(%row: index):
    %product = arith.muli %step, %row : index
    %offset = arith.index_cast %product : index to i64
    tensor.yield %offset : i64
  } : !longs
  %l = jagged.from_offsets %offsets : (!longs) -> !layout
  %x = jagged.pack %v by %l : (!list, !layout) -> !rows
  %d = jagged.to_dense %x : (!rows) -> !grid
  return %d : !grid
}

// A layout whose type has lost that it is uniform may be given more values than it covers.
// CHECK-LABEL: func @borrowed(
//       CHECK:   tensor.expand_shape
// RUN: %{run-everywhere} --function borrowed '[[0,0],[0,0]]' '[1,2,3,4,5]' | %{expect} PAIRS
func.func @borrowed(%like: !jagged.tensor<?x[2]xi8>, %v: !list) -> !grid {
  %l = jagged.layout %like : (!jagged.tensor<?x[2]xi8>) -> !layout
  %x = jagged.pack %v by %l : (!list, !layout) -> !rows
  %d = jagged.to_dense %x : (!rows) -> !grid
  return %d : !grid
}

// CHECK-LABEL: func @full_mask(
//  CHECK-NEXT:   tensor.cast %arg0
// RUN: %{run-everywhere} --function full_mask '[[1,2],[3,4]]' | %{expect} PAIRS
func.func @full_mask(%a: tensor<2x2xi32>) -> !grid {
  %mask = arith.constant dense<true> : tensor<2x2xi1>
  %x = jagged.unpad %a by %mask : (tensor<2x2xi32>, tensor<2x2xi1>) -> !rows
  %d = jagged.to_dense %x : (!rows) -> !grid
  return %d : !grid
}

// CHECK-LABEL: func @single_row(
//       CHECK:   tensor.expand_shape
// RUN: %{run-everywhere} --function single_row 'values=[1,2,3,4]' '[1,3]' | %{expect} SINGLE
// SINGLE{LITERAL}: tensor<1x2xi32> = [[2, 3]]
func.func @single_row(%x: !jagged.tensor<1x[?]xi32>) -> !grid {
  %d = jagged.to_dense %x : (!jagged.tensor<1x[?]xi32>) -> !grid
  return %d : !grid
}

// These offsets do not start at 0, and row ids that count up may leave later rows empty.
// CHECK-LABEL: func @near_misses(
// CHECK-COUNT-2: jagged.to_dense
func.func @near_misses(%v: tensor<2xi32>, %count: index) -> (!grid, !grid) {
  %offsets = arith.constant dense<[1, 2]> : tensor<2xi64>
  %ids = arith.constant dense<[0, 1]> : tensor<2xi64>
  %later = jagged.from_offsets %offsets, %ids : (tensor<2xi64>, tensor<2xi64>) -> !jagged.layout<?x[?]x[?]>
  %x = jagged.pack %v by %later : (tensor<2xi32>, !jagged.layout<?x[?]x[?]>) -> !jagged.tensor<?x[?]x[?]xi32>
  %deep = jagged.to_dense %x : (!jagged.tensor<?x[?]x[?]xi32>) -> tensor<?x?x?xi32>
  %first = tensor.collapse_shape %deep [[0], [1, 2]] : tensor<?x?x?xi32> into !grid
  %counted = jagged.from_row_ids %ids rows %count : (tensor<2xi64>, index) -> !layout
  %y = jagged.pack %v by %counted : (tensor<2xi32>, !layout) -> !rows
  %second = jagged.to_dense %y : (!rows) -> !grid
  return %first, %second : !grid, !grid
}
