// The length-1 and uniform forms read no offset, run no loop and allocate nothing.

// RUN: jagged-opt %s --canonicalize --convert-jagged-to-linalg \
// RUN:   | FileCheck %s --implicit-check-not='{{linalg\.|scf\.(for|while)|tensor\.(empty|extract )}}'
// RUN: jagged-opt %s --jagged-to-llvm \
// RUN:   | FileCheck %s --check-prefix=LLVM --implicit-check-not='{{Allocate|ParallelFor|memcpy}}'
// RUN: jagged-opt %s --jagged-to-nvvm=format=nvvm \
// RUN:   | FileCheck %s --check-prefix=LLVM --implicit-check-not='{{Allocate|nvvm\.kernel}}'

// The general lowering does all of these.
// RUN: jagged-opt %s --jagged-to-llvm=canonicalize=false | FileCheck %s --check-prefix=GENERAL
// GENERAL: call @jaggedRuntimeAllocate(

// LLVM: llvm.func @length_one(
// CHECK-LABEL: func @length_one(
//  CHECK-SAME:     %[[VALUES:[^:]+]]: tensor<?x64xf32>
//       CHECK:   tensor.expand_shape %[[VALUES]]
func.func @length_one(%x: !jagged.tensor<?x[1]x64xf32>) -> tensor<?x1x64xf32> {
  %d = jagged.to_dense %x : (!jagged.tensor<?x[1]x64xf32>) -> tensor<?x1x64xf32>
  return %d : tensor<?x1x64xf32>
}

// Upstream cannot lower an expansion into two dynamic sizes.
// CHECK-LABEL: func @uniform(
//  CHECK-SAME:     %[[VALUES:[^:]+]]: tensor<?xf32>
//       CHECK:   tensor.reshape %[[VALUES]]
func.func @uniform(%x: !jagged.tensor<?x[uniform]xf32>) -> tensor<?x?xf32> {
  %d = jagged.to_dense %x : (!jagged.tensor<?x[uniform]xf32>) -> tensor<?x?xf32>
  return %d : tensor<?x?xf32>
}

// CHECK-LABEL: func @cut(
//       CHECK:   tensor.extract_slice
func.func @cut(%x: !jagged.tensor<?x[20]xf32>) -> tensor<?x8xf32> {
  %d = jagged.to_dense %x keep last : (!jagged.tensor<?x[20]xf32>) -> tensor<?x8xf32>
  return %d : tensor<?x8xf32>
}
