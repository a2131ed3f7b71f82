// On uniform rows an op works on the values, as a rectangle, or does nothing.

// RUN: jagged-opt %s --canonicalize=test-convergence | FileCheck %s

!ones = !jagged.tensor<2x[1]xi64>
!triples = !jagged.tensor<?x[3]xi64>
!list = tensor<2xi64>

// CHECK-LABEL: func @single_items(
//  CHECK-NEXT:   %[[LAST:.+]] = jagged.values
//  CHECK-NEXT:   %[[GREATEST:.+]] = jagged.values
//  CHECK-NEXT:   return %[[LAST]], %[[GREATEST]]
// RUN: %{run-everywhere} --function single_items '[[1],[2]]' | %{expect} SINGLE
// SINGLE-COUNT-2: tensor<2xi64> = [1, 2]
func.func @single_items(%x: !ones) -> (!list, !list) {
  %last = jagged.getitem %x[:, -1] : (!ones) -> !list
  %greatest = jagged.reduce max %x : (!ones) -> !list
  return %last, %greatest : !list, !list
}

// The reshapes between the ops cancel.
// CHECK-LABEL: func @chain(
//       CHECK:   %[[GRID:.+]] = tensor.expand_shape
//       CHECK:   %[[SLICE:.+]] = tensor.extract_slice %[[GRID]][0, 1]
//       CHECK:   %[[PADDED:.+]] = tensor.pad %[[SLICE]] low[0, 0] high[0, 2]
//       CHECK:   jagged.reduce sum %[[PADDED]] axis 1
// RUN: %{run-everywhere} --function chain '[[1,2,3],[4,5,6]]' 10 | %{expect} CHAIN
// CHAIN: tensor<2xi64> = [25, 31]
// RUN: %{run-everywhere} --function chain '[]' 10 | %{expect} NO-ROWS
// NO-ROWS: tensor<0xi64> = []
func.func @chain(%x: !triples, %fill: i64) -> tensor<?xi64> {
  %rest = jagged.getitem %x[:, 1:] : (!triples) -> !jagged.tensor<?x[?]xi64>
  %padded = jagged.pad %rest low [0, 0] high [0, 2] fill %fill
      : (!jagged.tensor<?x[?]xi64>, i64) -> !jagged.tensor<?x[?]xi64>
  %sums = jagged.reduce sum %padded : (!jagged.tensor<?x[?]xi64>) -> tensor<?xi64>
  return %sums : tensor<?xi64>
}

// CHECK-LABEL: func @items(
//       CHECK:   jagged.remap %{{.+}} : (tensor<?xi64>) -> tensor<?xi64>
func.func @items(%x: !triples) -> !triples {
  %slots = jagged.remap %x stateless<size = 7>() : (!triples) -> !triples
  return %slots : !triples
}

// CHECK-LABEL: func @packed(
//       CHECK:   %[[VALUES:.+]] = tensor.collapse_shape %arg0
//       CHECK:   jagged.pack %[[VALUES]] by %arg1
// RUN: %{run-everywhere} --function packed '[[1,2,3]]' '[0,3]' | %{expect} PACKED
// PACKED{LITERAL}: !jagged.tensor<1x[3]xi64> = [[1, 2, 3]]
func.func @packed(%a: tensor<?x3xi64>, %layout: !jagged.layout<?x[3]>) -> !triples {
  %x = jagged.from_dense %a by %layout : (tensor<?x3xi64>, !jagged.layout<?x[3]>) -> !triples
  return %x : !triples
}

// CHECK-LABEL: func @about_the_rows(
//       CHECK:   tensor.pad %{{.+}} low[0, 1] high[0, 0]
//       CHECK:   tensor.generate
// RUN: %{run-everywhere} --function about_the_rows '[[1,2,3],[4,5,6]]' | %{expect} ABOUT
// ABOUT{LITERAL}: tensor<2x4xi1> = [[false, true, true, true], [false, true, true, true]]
// ABOUT{LITERAL}: !jagged.tensor<2x[3]xi64> = [[0, 1, 2], [0, 1, 2]]
func.func @about_the_rows(%x: !triples) -> (tensor<?x?xi1>, !triples) {
  %width = arith.constant 4 : index
  %mask = jagged.mask %x width %width pad_side left : (!triples, index) -> tensor<?x?xi1>
  %positions = jagged.positions %x : (!triples) -> !triples
  return %mask, %positions : tensor<?x?xi1>, !triples
}

// With no rows, a dense tensor would refuse this position.
// CHECK-LABEL: func @position_beyond_the_rows(
//  CHECK-NEXT:   jagged.getitem %arg0
func.func @position_beyond_the_rows(%x: !jagged.tensor<?x[uniform]xi64>) -> tensor<?xi64> {
  %third = jagged.getitem %x[:, 2] : (!jagged.tensor<?x[uniform]xi64>) -> tensor<?xi64>
  return %third : tensor<?xi64>
}

// A reshape would keep the pad from being fused into the join.
// CHECK-LABEL: func @beside_ragged_rows(
//  CHECK-NEXT:   jagged.pad %arg0
func.func @beside_ragged_rows(%x: !triples, %y: !jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64> {
  %padded = jagged.pad %x low [0, 1] high [0, 0] : (!triples) -> !jagged.tensor<?x[4]xi64>
  %both = jagged.concat %padded, %y axis 1
      : (!jagged.tensor<?x[4]xi64>, !jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64>
  return %both : !jagged.tensor<?x[?]xi64>
}
