// What is handed over has inputs and reduction loops, and stock MLIR vectorizes it.

// RUN: jagged-opt %s --jagged-optimize --convert-jagged-to-linalg -o %t
// RUN: FileCheck %s < %t
// RUN: mlir-opt %t --canonicalize --transform-interpreter | FileCheck %s --check-prefix=VECTORS
// VECTORS-NOT: linalg.generic {

!rows = !jagged.tensor<4x[?]x8xf32>
!table = tensor<100xi64>

module attributes {transform.with_named_sequence} {
  // CHECK-LABEL: func @to_dense_and_bias(
  //       CHECK:   linalg.generic {{.+}} ins(%arg2 : tensor<8xf32>)
  //   CHECK-NOT:   linalg.generic
  func.func @to_dense_and_bias(%x: !rows, %bias: tensor<8xf32>) -> tensor<4x2x8xf32> {
    %d = jagged.to_dense %x : (!rows) -> tensor<4x2x8xf32>
    %spread = linalg.broadcast ins(%bias : tensor<8xf32>) outs(%d : tensor<4x2x8xf32>) dimensions = [0, 1]
    %y = arith.addf %d, %spread : tensor<4x2x8xf32>
    return %y : tensor<4x2x8xf32>
  }

  // CHECK-LABEL: func @pad(
  //       CHECK:   tensor.pad %arg0 low[1, 0] high[0, 2]
  func.func @pad(%a: tensor<?x8xf32>) -> tensor<?x10xf32> {
    %y = jagged.pad %a low [1, 0] high [0, 2] : (tensor<?x8xf32>) -> tensor<?x10xf32>
    return %y : tensor<?x10xf32>
  }

  // A long sum is taken in f64.
  // CHECK-LABEL: func @reduce(
  //       CHECK:   linalg.generic {{.+}} ["parallel", "reduction"]} ins(%{{.+}} : tensor<4x100xf32>) outs(%{{.+}} : tensor<4xf64>)
  func.func @reduce(%x: !jagged.tensor<4x[100]xf32>) -> tensor<4xf32> {
    %y = jagged.reduce sum %x : (!jagged.tensor<4x[100]xf32>) -> tensor<4xf32>
    return %y : tensor<4xf32>
  }

  // CHECK-LABEL: func @gather_and_remap(
  //       CHECK:   linalg.generic {{.+}} ins(%arg1 : tensor<4xi64>)
  func.func @gather_and_remap(%a: tensor<?x8xi64>, %rows: tensor<4xi64>) -> tensor<4x8xi64> {
    %ids = jagged.getitem %a[%rows] : (tensor<?x8xi64>, tensor<4xi64>) -> tensor<4x8xi64>
    %y = jagged.remap %ids stateless<size = 7>() : (tensor<4x8xi64>) -> tensor<4x8xi64>
    return %y : tensor<4x8xi64>
  }

  // CHECK-LABEL: func @sorted_remap(
  //   CHECK-NOT:   scf.while
  func.func @sorted_remap(%ids: tensor<8xi64>, %known: !table, %slots: !table, %miss: i64) -> tensor<8xi64> {
    %y = jagged.remap %ids sorted(%known, %slots) miss %miss : (tensor<8xi64>, !table, !table, i64) -> tensor<8xi64>
    return %y : tensor<8xi64>
  }

  // CHECK-LABEL: func @nothing_of_ours(
  //  CHECK-NEXT:   tensor.expand_shape
  //  CHECK-NEXT:   arith.index_cast %{{.+}} : index to i8
  func.func @nothing_of_ours(%a: tensor<?xf32>, %n: index) -> (tensor<?x?xf32>, i8) {
    %square = tensor.expand_shape %a [[0, 1]] output_shape [%n, %n] : tensor<?xf32> into tensor<?x?xf32>
    %byte = arith.index_cast %n : index to i8
    return %square, %byte : tensor<?x?xf32>, i8
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %all = transform.structured.match ops {["linalg.generic"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %all {vectorize_nd_extract} : !transform.any_op
    transform.yield
  }
}
