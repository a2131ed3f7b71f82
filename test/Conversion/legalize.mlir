// RUN: jagged-opt %s --jagged-legalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @long_sum(
//       CHECK:   %[[PARTS:.+]] = scf.forall
//       CHECK:   linalg.reduce ins(%[[PARTS]]
// CHECK-LABEL: func @short_sum(
//   CHECK-NOT:   scf.forall
// CHECK-LABEL: func @many_sums(
//   CHECK-NOT:   scf.forall
func.func @long_sum(%a: tensor<?xf32>, %start: tensor<f32>) -> tensor<f32> {
  %y = linalg.reduce {arith.addf} ins(%a : tensor<?xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

func.func @short_sum(%a: tensor<99xf32>, %start: tensor<f32>) -> tensor<f32> {
  %y = linalg.reduce {arith.addf} ins(%a : tensor<99xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %y : tensor<f32>
}

func.func @many_sums(%a: tensor<?x?xf32>, %start: tensor<?xf32>) -> tensor<?xf32> {
  %y = linalg.reduce {arith.addf} ins(%a : tensor<?x?xf32>) outs(%start : tensor<?xf32>) dimensions = [1]
  return %y : tensor<?xf32>
}

// -----

ml_program.global private mutable @count(0 : i32) : i32
func.func @main() -> i32 {
  // expected-error @below {{needs a global that is not mutable}}
  %n = ml_program.global_load @count : i32
  return %n : i32
}

// -----

func.func @main() {
  return
}

module {
  // expected-error @below {{two modules have a public @main}}
  func.func @main() {
    return
  }
}
