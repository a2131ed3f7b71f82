// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v4 | FileCheck %s

// A short list is compared with all lanes, and a long one is bisected by gathers.
// CHECK-LABEL: @buckets(
//       CHECK: llvm.icmp "slt" {{.+}} : vector<16xi32>
//       CHECK: llvm.intr.masked.gather {{.+}} -> vector<16xf32>
func.func @buckets(%x: !jagged.tensor<?x[?]xf32>, %b: tensor<?xf32>) -> !jagged.tensor<?x[?]xi64> {
  %y = jagged.bucketize %x by %b : (!jagged.tensor<?x[?]xf32>, tensor<?xf32>) -> !jagged.tensor<?x[?]xi64>
  return %y : !jagged.tensor<?x[?]xi64>
}
