// Every pipeline inlines before it unpads.

// RUN: jagged-opt %s --jagged-optimize --remarks-filter=jagged 2>&1 >/dev/null | FileCheck %s
// RUN: jagged-opt %s --jagged-to-llvm --remarks-filter=jagged 2>&1 >/dev/null | FileCheck %s
// RUN: jagged-run %s '[[[1,2],[3,4]],[]]' '[[1,0],[1,2]]' | FileCheck %s --check-prefix=RESULT

!rows = !jagged.tensor<?x[?]x2xf32>
!padded = tensor<?x3x2xf32>

func.func private @project(%x: !rows, %w: tensor<2x2xf32>) -> !padded {
  %dense = jagged.to_dense %x : (!rows) -> !padded
  %y = jagged.contract %dense, %w : (!padded, tensor<2x2xf32>) -> !padded
  return %y : !padded
}

// CHECK: from_dense drops the padded cells
// RESULT{LITERAL}: [[[3.0, 4.0], [7.0, 8.0]], []]
func.func @main(%x: !rows, %w: tensor<2x2xf32>) -> !rows {
  %y = call @project(%x, %w) : (!rows, tensor<2x2xf32>) -> !padded
  %layout = jagged.layout %x : (!rows) -> !jagged.layout<?x[?]>
  %rows = jagged.from_dense %y by %layout : (!padded, !jagged.layout<?x[?]>) -> !rows
  return %rows : !rows
}
