// RUN: jagged-opt %s --jagged-to-llvm --mlir-print-ir-after=jagged-bufferize -o /dev/null 2>&1 \
// RUN:   | FileCheck %s

// The queue's count passes from id to id, so their loop is no `cells`, which may run in lanes.
// CHECK-LABEL: jagged_loop.tasks
//   CHECK-NOT:   jagged_loop.cells
//       CHECK:   memref.load %arg0
//       CHECK:   memref.store %{{.+}}, %alloca
func.func @sum(%a: tensor<?xi64>, %b: tensor<?xi64>, %index: tensor<?xi64>) -> tensor<?xi64> {
  %ids = arith.addi %a, %b : tensor<?xi64>
  %slots = jagged.remap %ids indexed(%index) : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
  return %slots : tensor<?xi64>
}
