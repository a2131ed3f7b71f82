// RUN: jagged-opt %s --split-input-file --jagged-to-llvm=cpu=x86-64-v4 \
// RUN:   | mlir-translate --split-input-file --mlir-to-llvmir | FileCheck %s

!rows = !jagged.tensor<?x[?]xf32>

// A scan rotates its lanes and blends, since shifting zeros in would become a slow `vexpand`.
// CHECK: %[[EARLIER:.+]] = shufflevector <16 x float> %[[TERMS:[0-9]+]], <16 x float> %[[TERMS]], <16 x i32> <i32 0, i32 16,
// CHECK: %[[SUMS:.+]] = fadd <16 x float> %[[EARLIER]], %[[TERMS]]
// CHECK: shufflevector <16 x float> %[[TERMS]], <16 x float> %[[SUMS]], <16 x i32> <i32 0, i32 17,
func.func @scan(%x: !rows) -> !rows {
  %sums = jagged.cumsum %x : (!rows) -> !rows
  return %sums : !rows
}

// -----

!rows = !jagged.tensor<?x[?]xi64>

// A comparison in a short row stores its bools under a mask, a byte each.
// CHECK: zext <16 x i1> %{{.+}} to <16 x i8>
// CHECK: call void @llvm.masked.store.v16i8
func.func @compare(%x: !rows) -> !jagged.tensor<?x[?]xi1> {
  %places = jagged.positions %x : (!rows) -> !rows
  %less = jagged.map %x, %places : (!rows, !rows) -> !jagged.tensor<?x[?]xi1> {
  ^bb0(%item: i64, %place: i64):
    %isLess = arith.cmpi slt, %item, %place : i64
    jagged.yield %isLess : i1
  }
  return %less : !jagged.tensor<?x[?]xi1>
}
