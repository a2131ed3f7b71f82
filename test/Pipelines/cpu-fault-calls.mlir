// RUN: jagged-opt %s --jagged-to-llvm | FileCheck %s

// A report touches no memory that a kernel sees, so loads need not be repeated after a check.
// CHECK: llvm.func @jaggedRuntimeFault(
// CHECK-SAME: other = none, argMem = none, inaccessibleMem = readwrite
// CHECK-SAME: "cold"
func.func @pick(%a: tensor<?xf32>, %at: tensor<?xi64>) -> tensor<?xf32> {
  %g = jagged.getitem %a[%at] : (tensor<?xf32>, tensor<?xi64>) -> tensor<?xf32>
  return %g : tensor<?xf32>
}
