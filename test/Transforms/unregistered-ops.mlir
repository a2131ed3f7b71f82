// Ops of a dialect that is not loaded are left as they are, and the ops around them are optimized.

// RUN: jagged-opt %s --allow-unregistered-dialect --split-input-file --jagged-optimize | FileCheck %s
// RUN: not jagged-opt %s --allow-unregistered-dialect --split-input-file --jagged-to-nvvm 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LOWERED
// LOWERED-COUNT-2: error: failed to legalize operation 'other.

// CHECK-LABEL: func @producer(
//       CHECK:   "other.read"
//       CHECK:   expand_shape
func.func @producer() -> tensor<?x2xf32> {
  %x = "other.read"() : () -> !jagged.tensor<?x[2]xf32>
  %d = jagged.to_dense %x : (!jagged.tensor<?x[2]xf32>) -> tensor<?x2xf32>
  return %d : tensor<?x2xf32>
}

// -----

// To MLIR, such an op with one region may be a symbol table.
// CHECK-LABEL: func @region(
//       CHECK:   "other.scope"
//       CHECK:     jagged.compact
!rows = !jagged.tensor<?x[?]xf32>
func.func @region(%x: !rows) -> !rows {
  %y = "other.scope"() ({
    %c = jagged.compact %x : (!rows) -> !rows
    "other.yield"(%c) : (!rows) -> ()
  }) : () -> !rows
  return %y : !rows
}
