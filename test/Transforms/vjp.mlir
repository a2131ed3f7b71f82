// RUN: jagged-opt %s --jagged-vjp=check-upstreams=false --split-input-file | FileCheck %s

!rows = !jagged.tensor<?x[?]xf32>

// The upstream comes first. Integers get no gradient, and the padded tensor is not made again.
// CHECK-LABEL: func @padded(
//       CHECK:   jagged.to_dense
//       CHECK: func @padded_vjp(%[[UPSTREAM:.+]]: tensor<?x?xf32>, %[[X:.+]]: !jagged.tensor<?x[?]xf32>, %{{.+}}: index) -> !jagged.tensor<?x[?]xf32>
//   CHECK-NOT:   jagged.to_dense
//       CHECK:   jagged.from_dense %[[UPSTREAM]]
//   CHECK-NOT:   jagged.to_dense
//       CHECK:   return
func.func @padded(%x: !rows, %width: index) -> tensor<?x?xf32> {
  %d = jagged.to_dense %x sizes [1 = %width] : (!rows, index) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}

// -----

// A call is inlined, and a result is computed again where its derivative needs it.
// CHECK-LABEL: func @main_vjp(
//  CHECK-SAME:     %[[UPSTREAM:.+]]: f32, %[[A:.+]]: f32, %{{.+}}: f32) -> (f32, f32)
//   CHECK-DAG:   %[[POWER:.+]] = math.exp %[[A]]
//   CHECK-DAG:   %[[SLOPE:.+]] = arith.mulf %[[UPSTREAM]], %[[POWER]]
//   CHECK-DAG:   %[[ZERO:.+]] = arith.constant 0.0
//       CHECK:   return %[[SLOPE]], %[[ZERO]]
func.func @main(%a: f32, %unused: f32) -> f32 {
  %y = call @power(%a) : (f32) -> f32
  return %y : f32
}

func.func @power(%a: f32) -> f32 {
  %y = math.exp %a : f32
  return %y : f32
}

// -----

// What was broadcast is summed.
// CHECK-LABEL: func @spread_vjp(
//       CHECK:   %[[SUMS:.+]] = linalg.generic {{.+}} iterator_types = ["reduction", "parallel"]
//       CHECK:   return %[[SUMS]]
func.func @spread(%bias: tensor<3xf32>) -> tensor<2x3xf32> {
  %empty = tensor.empty() : tensor<2x3xf32>
  %y = linalg.broadcast ins(%bias : tensor<3xf32>) outs(%empty : tensor<2x3xf32>) dimensions = [0]
  return %y : tensor<2x3xf32>
}

// -----

// An op with no rule does no harm off the path of the gradient.
// CHECK-LABEL: func @beside_vjp(
//       CHECK:   %[[SCALE:.+]] = call @scale()
//       CHECK:   arith.mulf %{{.+}}, %[[SCALE]]
func.func @beside(%a: f32) -> f32 {
  %scale = call @scale() : () -> f32
  %y = arith.mulf %a, %scale : f32
  return %y : f32
}

func.func private @scale() -> f32

// -----

// All ties are counted before the one division, so their shares are equal.
// CHECK-LABEL: func @extreme_vjp(
//       CHECK:   jagged.aggregate max
//       CHECK:   jagged.reduce sum
//       CHECK:   jagged.reduce sum
//       CHECK:   arith.divf
//   CHECK-NOT:   arith.divf
func.func @extreme(%x: !jagged.tensor<?x[?]x3xf32>) -> tensor<?xf32> {
  %y = jagged.aggregate max %x axes [1, 2] : (!jagged.tensor<?x[?]x3xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
