// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v4 --split-input-file | FileCheck %s

// The size of the bias says whether a step loads a vector of it, or one cell for all lanes.
// CHECK-LABEL: module
//   CHECK-DAG:   llvm.intr.masked.load {{.+}} -> vector<16xf32>
//   CHECK-DAG:   llvm.shufflevector {{.+}} : vector<16xf32>
//   CHECK-DAG:   llvm.fadd {{.+}} : vector<16xf32>
func.func @biased(%a: tensor<?x?xf32>, %bias: tensor<1x?xf32>) -> tensor<?x?xf32> {
  %sums = jagged.map %a, %bias : (tensor<?x?xf32>, tensor<1x?xf32>) -> tensor<?x?xf32> {
  ^bb0(%cell: f32, %own: f32):
    %sum = arith.addf %cell, %own : f32
    jagged.yield %sum : f32
  }
  return %sums : tensor<?x?xf32>
}

// -----

// A column that is known to be one leaves the rows as runs.
// CHECK-LABEL: module
//   CHECK-NOT:   llvm.intr.masked
//       CHECK:   llvm.fmul {{.+}} : vector<16xf32>
//   CHECK-NOT:   llvm.intr.masked
func.func @scaled(%a: tensor<?x?xf32>, %scales: tensor<?x1xf32>) -> tensor<?x?xf32> {
  %products = jagged.map %a, %scales : (tensor<?x?xf32>, tensor<?x1xf32>) -> tensor<?x?xf32> {
  ^bb0(%cell: f32, %scale: f32):
    %product = arith.mulf %cell, %scale : f32
    jagged.yield %product : f32
  }
  return %products : tensor<?x?xf32>
}
