// RUN: jagged-opt %s --jagged-optimize=form=rows --convert-jagged-to-linalg=form=rows \
// RUN:   --split-input-file | FileCheck %s

// A short row is taken in blocks of 16 guarded loads, and floats are compared as integers.
// CHECK-LABEL: @greatest(
//       CHECK:   scf.for %{{.+}} = %{{.+}} to %c16
//       CHECK:     scf.if
//       CHECK:       tensor.extract
//       CHECK:     arith.bitcast %{{.+}} : f32 to i32
//       CHECK:     arith.maxsi %{{.+}} : i32
//   CHECK-NOT: arith.maximumf
func.func @greatest(%x: !jagged.tensor<?x[?]xf32>) -> tensor<?xf32> {
  %m = jagged.reduce max %x : (!jagged.tensor<?x[?]xf32>) -> tensor<?xf32>
  return %m : tensor<?xf32>
}

// -----

!ids = !jagged.tensor<?x[?]xi64>

// Lookups wait in a ring on the stack of their task.
// CHECK-LABEL: @queued(
//       CHECK:   scf.forall
// CHECK-COUNT-3:   memref.alloca() {{.+}} memref<32xi64>
//       CHECK:     memref.prefetch
func.func @queued(%x: !ids, %index: tensor<?xi64>) -> tensor<?x50xi64> {
  %slots = jagged.remap %x indexed(%index) : (!ids, tensor<?xi64>) -> !ids
  %d = jagged.to_dense %slots : (!ids) -> tensor<?x50xi64>
  return %d : tensor<?x50xi64>
}

// -----

// Rows are visited by the set bits of a word, which can pass over the empty ones.
// CHECK-LABEL: @sparse(
//       CHECK:   scf.for {{.+}} step %c64
//       CHECK:   %[[BUSY:.+]] = scf.if
//       CHECK:     arith.shli
//       CHECK:   scf.while (%{{.+}} = %[[BUSY]])
//       CHECK:     arith.addf
func.func @sparse(%x: !jagged.tensor<?x[?]xf32>) -> tensor<?xf32> {
  %s = jagged.reduce sum %x : (!jagged.tensor<?x[?]xf32>) -> tensor<?xf32>
  return %s : tensor<?xf32>
}

// -----

!ids = !jagged.tensor<?x[?]xi64>
!vectors = !jagged.tensor<?x[?]x8xf32>

// The slots of a keyed pool get a pass of their own, so the sums look nothing up.
// CHECK-LABEL: @pooled(
//       CHECK:   scf.forall
//       CHECK:     arith.mului_extended
//       CHECK:   scf.forall
//   CHECK-NOT:     arith.mului_extended
//       CHECK:     arith.addf
func.func @pooled(%x: !ids, %a: tensor<?xi64>, %b: tensor<?xi64>, %weights: tensor<?x8xf32>,
                  %n: index) -> tensor<?x8xf32> {
  %slots = jagged.remap %x indexed(%a), indexed(%b) keys [0, 1] rows [%n, %n]
    : (!ids, tensor<?xi64>, tensor<?xi64>, index, index) -> !ids
  %vectors = jagged.embed %slots in %weights : (!ids, tensor<?x8xf32>) -> !vectors
  %samples = jagged.select_keys %vectors rows [%n, %n] order [0, 1] interleaved
    : (!vectors, index, index) -> !vectors
  %sums = jagged.reduce sum %samples : (!vectors) -> tensor<?x8xf32>
  return %sums : tensor<?x8xf32>
}

// -----

// Where neither operand stretches, the two axes are one loop over flat cells.
// CHECK-LABEL: @merged(
//   CHECK-DAG:   %[[A:.+]] = tensor.collapse_shape %arg0
//   CHECK-DAG:   %[[B:.+]] = tensor.collapse_shape %arg1
//       CHECK:   scf.forall
//       CHECK:       tensor.extract %[[A]][%[[CELL:[a-z0-9]+]]]
//  CHECK-NEXT:       tensor.extract %[[B]][%[[CELL]]]
//       CHECK:   } else {
//       CHECK:     tensor.extract %arg0[%{{.+}}, %{{.+}}]
func.func @merged(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %sums = jagged.map %a, %b : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32> {
  ^bb0(%left: f32, %right: f32):
    %sum = arith.addf %left, %right : f32
    jagged.yield %sum : f32
  }
  return %sums : tensor<?x?xf32>
}

// -----

!vectors = !jagged.tensor<?x[?]x3xf32>

// The cells of a later row are asked for, with no branch on whether it is empty.
// CHECK-LABEL: @selected_vectors(
//       CHECK:   arith.maxsi %{{.+}}, %c1 : index{{[[:space:]]+}}%[[REACH:.+]] = arith.minsi %{{.+}}, %c128
//  CHECK-NEXT:   scf.for %{{.+}} = %c0 to %[[REACH]] step %c16
//       CHECK:     memref.prefetch {{.+}} : memref<?xf32
func.func @selected_vectors(%x: !vectors, %rows: tensor<?xi64>) -> tensor<?x3xf32> {
  %selected = jagged.getitem %x[%rows] : (!vectors, tensor<?xi64>) -> !vectors
  %sums = jagged.reduce sum %selected : (!vectors) -> tensor<?x3xf32>
  return %sums : tensor<?x3xf32>
}
