// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v4 | FileCheck %s --implicit-check-not=jagged_copy

!vectors = !jagged.tensor<?x[?]x8xf32>

// An item of a strided array is one masked step, with no call.
// CHECK-LABEL: llvm.func internal @jagged_kernel
//       CHECK:   llvm.intr.masked.load {{.*}} -> vector<8xf32>
func.func @main(%x: !vectors {jagged.strided}) -> tensor<?x?x8xf32> {
  %dense = jagged.to_dense %x : (!vectors) -> tensor<?x?x8xf32>
  return %dense : tensor<?x?x8xf32>
}
