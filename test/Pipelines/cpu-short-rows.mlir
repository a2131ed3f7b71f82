// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v4 --split-input-file | FileCheck %s
// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 --split-input-file \
// RUN:   | FileCheck %s --check-prefix=AVX2 --implicit-check-not=llvm.intr.masked

!x = !jagged.tensor<?x[?]xf32>

// With mask registers, a short row is computed in masked steps, and a longer one by the loop.
// CHECK-LABEL: module
//       CHECK:   %[[ITEMS:.+]] = llvm.intr.masked.load %{{.+}}, %[[MASK:[0-9]+]], {{.+}} -> vector<16xf32>
//       CHECK:   %[[SQUARES:.+]] = llvm.fmul %[[ITEMS]], %[[ITEMS]]
//       CHECK:   llvm.intr.masked.store %[[SQUARES]], %{{.+}}, %[[MASK]]
//       CHECK:   llvm.fmul {{.+}} : f32
//        AVX2:   llvm.fmul {{.+}} : f32
func.func @squares(%first: !x, %second: !x) -> tensor<?x20xf32> {
  %x = jagged.concat %first, %second axis 1 : (!x, !x) -> !x
  %squares = jagged.map %x : (!x) -> !x {
  ^bb0(%item: f32):
    %square = arith.mulf %item, %item : f32
    jagged.yield %square : f32
  }
  %d = jagged.to_dense %squares : (!x) -> tensor<?x20xf32>
  return %d : tensor<?x20xf32>
}

// -----

!x = !jagged.tensor<?x[?]xi64>

// An unused lane would divide by zero.
// CHECK-LABEL: module
//   CHECK-NOT:   llvm.intr.masked.load
//       CHECK:   llvm.srem {{.+}} : i64
//   CHECK-NOT:   llvm.intr.masked.load
func.func @remainders(%x: !x) -> tensor<?x20xi64> {
  %remainders = jagged.map %x : (!x) -> !x {
  ^bb0(%item: i64):
    %thousand = arith.constant 1000 : i64
    %remainder = arith.remsi %thousand, %item : i64
    jagged.yield %remainder : i64
  }
  %d = jagged.to_dense %remainders : (!x) -> tensor<?x20xi64>
  return %d : tensor<?x20xi64>
}
