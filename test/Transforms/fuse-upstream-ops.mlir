// Upstream's elementwise ops become maps where they stand next to jagged ops.

// RUN: jagged-opt %s --jagged-fuse | FileCheck %s

!list = tensor<?xf32>
!grid = tensor<2x2xf32>
!rows = !jagged.tensor<2x[?]xf32>
!layout = !jagged.layout<2x[?]>

// RUN: %{run-everywhere} --function dense '[[1,-2,3],[-4]]' '[10,20]' | %{expect} DENSE
// DENSE{LITERAL}: tensor<2x2xf32> = [[11.0, 12.0], [24.0, 20.0]]

// CHECK-LABEL: func @dense(
//       CHECK:   jagged.to_dense {{.+}} {jagged.fused}
//       CHECK:   jagged.map {{.+}} {jagged.fused}
//       CHECK:     math.absf %{{.+}} : f32
//   CHECK-NOT:   linalg.
//       CHECK:   jagged.map
//       CHECK:     arith.addf
#all = affine_map<(i, j) -> (i, j)>
func.func @dense(%x: !rows, %biases: tensor<2xf32>) -> !grid {
  %d = jagged.to_dense %x : (!rows) -> !grid
  %sizes = math.absf %d : !grid
  %empty = tensor.empty() : !grid
  %sums = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (i)>, #all],
                          iterator_types = ["parallel", "parallel"]}
      ins(%sizes, %biases : !grid, tensor<2xf32>) outs(%empty : !grid) {
  ^bb0(%size: f32, %bias: f32, %out: f32):
    %sum = arith.addf %size, %bias : f32
    linalg.yield %sum : f32
  } -> !grid
  return %sums : !grid
}

// CHECK-LABEL: func @not_lifted(
//   CHECK-NOT:   jagged.{{map|fused}}
func.func @not_lifted(%x: !rows, %a: !grid, %which: i1) -> (!grid, !grid, !grid, !grid) {
  %d = jagged.to_dense %x : (!rows) -> !grid
  %far = arith.negf %a : !grid
  %chosen = arith.select %which, %d, %a : !grid
  %turned = linalg.transpose ins(%d : !grid) outs(%a : !grid) permutation = [1, 0]
  %added = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%d : !grid) outs(%a : !grid) {
  ^bb0(%item: f32, %out: f32):
    %sum = arith.addf %item, %out : f32
    linalg.yield %sum : f32
  } -> !grid
  return %far, %chosen, %turned, %added : !grid, !grid, !grid, !grid
}

// CHECK-LABEL: func @on_the_values(
//  CHECK-SAME:     %[[X:[^:]+]]:
//  CHECK-NEXT:   %[[SQUARES:.+]] = jagged.map %[[X]], %[[X]] {jagged.fused}
//       CHECK:   jagged.reduce sum %[[SQUARES]]
func.func @on_the_values(%x: !rows) -> !list {
  %values = jagged.values %x : (!rows) -> !list
  %squares = arith.mulf %values, %values : !list
  %layout = jagged.layout %x : (!rows) -> !layout
  %y = jagged.pack %squares by %layout : (!list, !layout) -> !rows
  %sums = jagged.reduce sum %y : (!rows) -> !list
  return %sums : !list
}

// CHECK-LABEL: func @other_rows(
//       CHECK:   %[[Y:.+]] = jagged.pack
//  CHECK-NEXT:   jagged.reduce sum %[[Y]]
func.func @other_rows(%x: !rows, %layout: !layout) -> !list {
  %values = jagged.values %x : (!rows) -> !list
  %squares = arith.mulf %values, %values : !list
  %y = jagged.pack %squares by %layout : (!list, !layout) -> !rows
  %sums = jagged.reduce sum %y : (!rows) -> !list
  return %sums : !list
}

// The layout covers the values of its own tensor, but not the spare ones of another.
// CHECK-LABEL: func @spare_values(
//       CHECK:   %[[Y:.+]] = jagged.pack
//  CHECK-NEXT:   return %[[Y]]
func.func @spare_values(%x: !rows, %dense: tensor<?x?xf32>, %capacity: index) -> !rows {
  %tails = jagged.getitem %x[:, 1:] : (!rows) -> !rows
  %layout = jagged.layout %tails : (!rows) -> !layout
  %roomy = jagged.from_dense %dense by %layout capacity %capacity : (tensor<?x?xf32>, !layout, index) -> !rows
  %values = jagged.values %roomy : (!rows) -> !list
  %powers = math.exp %values : !list
  %y = jagged.pack %powers by %layout : (!list, !layout) -> !rows
  return %y : !rows
}
