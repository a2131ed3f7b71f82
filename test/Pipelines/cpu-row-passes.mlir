// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 --split-input-file | FileCheck %s

// AVX2 has no masks for narrow items, so a short row of them is read as a whole vector.
// CHECK-LABEL: @halves(
//       CHECK: llvm.load {{.+}} -> vector<16xf16>
func.func @halves(%x: !jagged.tensor<?x[?]xf16>) -> tensor<?xf16> {
  %0 = jagged.reduce sum %x : (!jagged.tensor<?x[?]xf16>) -> tensor<?xf16>
  return %0 : tensor<?xf16>
}

// -----

// The rows that a mask keeps are listed once, and not searched for by counting bits.
// CHECK-LABEL: @kept_rows(
//       CHECK: llvm.intr.ctpop
//       CHECK: llvm.intr.ctpop
//   CHECK-NOT: llvm.intr.ctpop
func.func @kept_rows(%x: !jagged.tensor<?x[?]xf32>, %m: tensor<?xi1>) -> !jagged.tensor<?x[?]xf32> {
  %0 = jagged.getitem %x[%m] : (!jagged.tensor<?x[?]xf32>, tensor<?xi1>) -> !jagged.tensor<?x[?]xf32>
  return %0 : !jagged.tensor<?x[?]xf32>
}

// -----

// An item of a known size is moved in whole vectors, with no loop.
// CHECK-LABEL: @reversed(
//       CHECK: llvm.load {{.+}} -> vector<16xf32>
//       CHECK: llvm.load {{.+}} -> vector<4xf32>
func.func @reversed(%x: !jagged.tensor<?x[?]x20xf32>) -> !jagged.tensor<?x[?]x20xf32> {
  %0 = jagged.getitem %x[:, ::-1] : (!jagged.tensor<?x[?]x20xf32>) -> !jagged.tensor<?x[?]x20xf32>
  return %0 : !jagged.tensor<?x[?]x20xf32>
}

// -----

!nested = !jagged.tensor<?x[?]x[?]xf32>

// Inner rows are told their parents by a running maximum over where the outer ones end.
// CHECK-LABEL: @parents(
//       CHECK: llvm.icmp "sgt" {{.+}} : vector<8xi64>
func.func @parents(%x: !nested) -> !nested {
  %0 = jagged.getitem %x[:, :, 1:] : (!nested) -> !nested
  return %0 : !nested
}

// -----

// The rows of a strided table are asked for ahead, and summed in registers.
// CHECK-LABEL: @strided_table(
//       CHECK: llvm.intr.prefetch
//       CHECK: llvm.fadd {{.+}} : vector<8xf32>
func.func @strided_table(%ids: !jagged.tensor<?x[?]xi64>, %table: tensor<?x8xf32> {jagged.strided})
    -> tensor<?x8xf32> {
  %0 = jagged.embed %ids in %table
      : (!jagged.tensor<?x[?]xi64>, tensor<?x8xf32>) -> !jagged.tensor<?x[?]x8xf32>
  %1 = jagged.reduce sum %0 : (!jagged.tensor<?x[?]x8xf32>) -> tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// -----

// No power of a softmax is above 1, so a constant, 2^-64, is its second factor.
// CHECK-LABEL: @softmax(
//       CHECK: llvm.mlir.constant(dense<5.42101086E-20> : vector<16xf32>)
func.func @softmax(%x: !jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xf32> {
  %0 = jagged.softmax %x : (!jagged.tensor<?x[?]xf32>) -> !jagged.tensor<?x[?]xf32>
  return %0 : !jagged.tensor<?x[?]xf32>
}

// -----

// A matrix that may be in Fortran order is also computed down its columns, in a tile that is turned.
// CHECK-LABEL: @turned(
//       CHECK: llvm.shufflevector {{.+}} [0, 1, 2, 3, 8, 9, 10, 11] : vector<8xf32>
func.func @turned(%a: tensor<?x?xf32> {jagged.strided}) -> tensor<?x?xf32> {
  %0 = jagged.map %a : (tensor<?x?xf32>) -> tensor<?x?xf32> {
  ^bb0(%cell: f32):
    %square = arith.mulf %cell, %cell : f32
    jagged.yield %square : f32
  }
  return %0 : tensor<?x?xf32>
}
