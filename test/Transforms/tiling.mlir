// Upstream's transform dialect tiles the ops with dense results, and fuses them into its loops.

// RUN: jagged-opt %s --transform-interpreter | sed '/transform.named_sequence/,/^  }/d; s/attributes {transform.with_named_sequence}//' > %t
// RUN: FileCheck %s < %t

!rows = !jagged.tensor<?x[?]xi32>
!grid = tensor<?x?xi32>

module attributes {transform.with_named_sequence} {
  // Each tile has the width of all rows, and not that of its own.
  // CHECK-LABEL: func @padded(
  //       CHECK:   scf.for
  //       CHECK:     scf.for
  //       CHECK:       %[[ROWS:.+]] = jagged.getitem %arg0
  //       CHECK:       jagged.to_dense %[[ROWS]]
  // RUN: %{everywhere} results %t --function padded '[[1],[],[2,3,4]]' | %{expect} PADDED
  // PADDED{LITERAL}: tensor<3x3xi32> = [[0, 0, 1], [0, 0, 0], [2, 3, 4]]
  func.func @padded(%x: !rows) -> !grid {
    %d = jagged.to_dense %x pad_side left {tiled} : (!rows) -> !grid
    return %d : !grid
  }

  // CHECK-LABEL: func @fused(
  //       CHECK:   scf.for
  //       CHECK:     jagged.reduce
  //       CHECK:     linalg.add
  // RUN: %{everywhere} results %t --function fused '[[1,2],[],[3]]' '[10,20,30]' | %{expect} FUSED
  // FUSED: tensor<3xi32> = [13, 20, 33]
  func.func @fused(%x: !rows, %a: tensor<?xi32>) -> tensor<?xi32> {
    %sums = jagged.reduce sum %x : (!rows) -> tensor<?xi32>
    %y = linalg.add ins(%sums, %a : tensor<?xi32>, tensor<?xi32>) outs(%a : tensor<?xi32>) -> tensor<?xi32>
    return %y : tensor<?xi32>
  }

  // RUN: %{everywhere} results %t --function one_id 0 '[[[1],[2],[3]]]' | %{expect} ONE
  // ONE{LITERAL}: tensor<3x1xi32> = [[1], [2], [3]]
  func.func @one_id(%id: tensor<i32>, %weights: tensor<?x?x?xi32>) -> !grid {
    %row = jagged.embed %id in %weights {tiled} : (tensor<i32>, tensor<?x?x?xi32>) -> !grid
    return %row : !grid
  }

  // RUN: %{everywhere} results %t --function others '[[1,2,3],[4,5,6],[7,8,9]]' '[2,0,2]' | %{expect} OTHERS
  // OTHERS{LITERAL}: tensor<3x3xi32> = [[7, 8, 9], [1, 2, 3], [7, 8, 9]]
  // OTHERS{LITERAL}: tensor<3x3xi32> = [[7, 8, 9], [1, 2, 3], [7, 8, 9]]
  // OTHERS{LITERAL}: tensor<4x4xi32> = [[4, 5, 6, 5], [1, 2, 3, 2], [4, 5, 6, 5], [7, 8, 9, 8]]
  // OTHERS{LITERAL}: tensor<3x3xi32> = [[3, 4, 5], [4, 5, 6], [9, 10, 11]]
  func.func @others(%a: !grid, %picks: tensor<?xi32>) -> (!grid, !grid, !grid, !grid) {
    %picked = jagged.getitem %a[%picks] {tiled} : (!grid, tensor<?xi32>) -> !grid
    %embedded = jagged.embed %picks in %a {tiled} : (tensor<?xi32>, !grid) -> !grid
    %padded = jagged.pad %a low [1, 0] high [0, 1] mode reflect {tiled} : (!grid) -> !grid
    %sums = jagged.map %a, %picks {tiled} : (!grid, tensor<?xi32>) -> !grid {
    ^bb0(%left: i32, %right: i32):
      %sum = arith.addi %left, %right : i32
      jagged.yield %sum : i32
    }
    return %picked, %embedded, %padded, %sums : !grid, !grid, !grid, !grid
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ours = transform.structured.match attributes {tiled} in %root : (!transform.any_op) -> !transform.any_op
    %tiles, %loops:2 = transform.structured.tile_using_for %ours tile_sizes [2, 2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %add = transform.structured.match ops {["linalg.add"]} in %root : (!transform.any_op) -> !transform.any_op
    %fused, %loop = transform.structured.fuse %add tile_sizes [2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
