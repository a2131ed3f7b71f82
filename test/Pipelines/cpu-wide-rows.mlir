// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 | FileCheck %s

!ids = !jagged.tensor<?x[?]xi64>
!vectors = !jagged.tensor<?x[?]x64xf32>

// Inlined, the copy's loop could be left to compute its addresses from the caller's bounds.
//       CHECK: llvm.func internal @jagged_copy({{.+}} ["noinline"]

// A fused chain streams the embeddings and the padding of a large result, and then fences.
// CHECK-LABEL: llvm.func internal @jagged_kernel
//       CHECK:   llvm.call @jagged_copy(
//       CHECK:   llvm.call @jagged_fill_4(
//       CHECK:   llvm.call @jagged_fence(
func.func @features(%weights: tensor<?x64xf32>, %x: !ids, %index: tensor<?xi64>)
    -> tensor<?x50x64xf32> {
  %slots = jagged.remap %x indexed(%index) : (!ids, tensor<?xi64>) -> !ids
  %vectors = jagged.embed %slots in %weights : (!ids, tensor<?x64xf32>) -> !vectors
  %d = jagged.to_dense %vectors : (!vectors) -> tensor<?x50x64xf32>
  return %d : tensor<?x50x64xf32>
}

// LLVM would take items that are read backwards for an overlap, and copy them cell by cell.
// RUN: jagged-opt %s --jagged-to-llvm | FileCheck %s --check-prefix=PARALLEL
// PARALLEL: #llvm.loop_annotation<parallelAccesses =
// PARALLEL: llvm.store {{.*}} {access_groups =
func.func @backwards(%x: !jagged.tensor<?x[?]x100xf32>) -> !jagged.tensor<?x[?]x100xf32> {
  %y = jagged.getitem %x[:, ::-1] : (!jagged.tensor<?x[?]x100xf32>) -> !jagged.tensor<?x[?]x100xf32>
  return %y : !jagged.tensor<?x[?]x100xf32>
}
