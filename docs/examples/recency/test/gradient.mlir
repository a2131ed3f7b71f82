// REQUIRES: recency
// RUN: recency-opt %s --jagged-vjp -o %t.mlir
// DEFINE: %{run} = recency-run %t.mlir --function=main_vjp '[6,1,5]' '[[1,1,1],[],[1]]'
// RUN: %{run} | FileCheck %s
// RUN: %{run} --target=cuda-sim | FileCheck %s
// CHECK{LITERAL}: [[2.0, 3.0, 6.0], [], [5.0]]
!rows = !jagged.tensor<?x[?]xf32>
func.func @main(%x: !rows) -> tensor<?xf32> {
  %faded = recency.fade %x : !rows
  %sums = jagged.reduce sum %faded : (!rows) -> tensor<?xf32>
  return %sums : tensor<?xf32>
}
