// Lowerings that spare a CPU its slowest loops, and that a GPU does without.

// RUN: jagged-opt %s --convert-jagged-to-linalg="form=rows loop-ops" | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: jagged-opt %s --convert-jagged-to-linalg="form=gpu-rows loop-ops" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=memref.generic_atomic_rmw

!list = tensor<?xi64>

// CHECK-LABEL: func @merged_runs(
//       CHECK:   arith.select {{.+}} : memref<?xi64>
//         CPU:   arith.minsi {{.+}} : vector<16xi64>
//     GPU-NOT:   vector<
func.func @merged_runs(%x: !jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64> {
  %y = jagged.sort %x : (!jagged.tensor<?x[?]xi64>) -> !jagged.tensor<?x[?]xi64>
  return %y : !jagged.tensor<?x[?]xi64>
}

// A patch claims single words. A new index, which is built if that fails, counts for each line.
// CHECK-LABEL: func @patched_index(
//         CPU:   memref.generic_atomic_rmw
//       CHECK:   memref.atomic_rmw addi {{.+}} memref<?xi32>
func.func @patched_index(%ids: !list, %slots: !list, %index: !list, %old: !list, %n: i64) -> !list {
  %new = jagged.index_table %ids, %slots miss %n seed %n from %index, %old
      : (!list, !list, i64, i64, !list, !list) -> !list
  return %new : !list
}
