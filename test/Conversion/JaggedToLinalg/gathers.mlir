// RUN: jagged-opt %s --jagged-optimize=form=rows --convert-jagged-to-linalg=form=rows | FileCheck %s

// A block of row numbers is read as one list.
// CHECK-LABEL: func @block(
//  CHECK-SAME:     %[[ROWS:[a-z0-9]+]]: tensor<?x?xi64>
//       CHECK:   %[[LIST:.+]] = tensor.collapse_shape %[[ROWS]]
//       CHECK:   scf.forall (%[[PICK:[a-z0-9]+]]) in
//       CHECK:     tensor.extract %[[LIST]][%[[PICK]]]
func.func @block(%a: tensor<?x?xf32>, %rows: tensor<?x?xi64>) -> tensor<?x?x?xf32> {
  %g = jagged.getitem %a[%rows] : (tensor<?x?xf32>, tensor<?x?xi64>) -> tensor<?x?x?xf32>
  return %g : tensor<?x?x?xf32>
}

// CHECK-LABEL: func @strided_block(
//       CHECK:   scf.forall (%{{[a-z0-9]+}}, %{{[a-z0-9]+}}) in
func.func @strided_block(%a: tensor<?x?xf32>, %rows: tensor<?x?xi64> {jagged.strided})
    -> tensor<?x?x?xf32> {
  %g = jagged.getitem %a[%rows] : (tensor<?x?xf32>, tensor<?x?xi64>) -> tensor<?x?x?xf32>
  return %g : tensor<?x?x?xf32>
}

// A few columns are checked once, and then copied with no check.
// CHECK-LABEL: func @columns(
//       CHECK:   scf.if
//       CHECK:     %[[PLACES:.+]] = memref.alloc({{.+}}) : memref<?xi64>
//       CHECK:     arith.cmpi ult
//       CHECK:     scf.forall
//   CHECK-NOT:       arith.cmpi ult
//       CHECK:       memref.load %[[PLACES]]
//   CHECK-NOT:       arith.cmpi ult
//       CHECK:   } else {
func.func @columns(%a: tensor<?x?xf32>, %picks: tensor<?xi64>) -> tensor<?x?xf32> {
  %g = jagged.getitem %a[:, %picks] : (tensor<?x?xf32>, tensor<?xi64>) -> tensor<?x?xf32>
  return %g : tensor<?x?xf32>
}

// Each line of ids asks for the weights of the next.
// CHECK-LABEL: func @lines(
//       CHECK:   memref.prefetch {{.+}} : memref<?xf32
func.func @lines(%ids: tensor<?x?xi64>, %weights: tensor<?x8xf32>) -> tensor<?x?x8xf32> {
  %e = jagged.embed %ids in %weights : (tensor<?x?xi64>, tensor<?x8xf32>) -> tensor<?x?x8xf32>
  return %e : tensor<?x?x8xf32>
}

// The offsets of selected rows are asked for well before their items.
// CHECK-LABEL: func @selected(
//       CHECK:   scf.forall
//       CHECK:     memref.prefetch {{.+}} : memref<?xi32
//       CHECK:     linalg.copy
!rows = !jagged.tensor<?x[?]xf32, i32>
func.func @selected(%x: !rows, %picks: tensor<?xi64>) -> tensor<?x4xf32> {
  %y = jagged.getitem %x[%picks] : (!rows, tensor<?xi64>) -> !rows
  %d = jagged.to_dense %y : (!rows) -> tensor<?x4xf32>
  return %d : tensor<?x4xf32>
}

// Stored bags follow each other, so an item asks for a row of weights in whatever bag comes later.
// CHECK-LABEL: func @bags(
//       CHECK:   %[[AHEAD:.+]] = arith.constant 80 : index
//       CHECK:   scf.forall
//       CHECK:     %[[LATER:.+]] = arith.addi %{{.+}}, %[[AHEAD]]
//       CHECK:     arith.minsi %[[LATER]]
//       CHECK:     memref.prefetch {{.+}} : memref<?xf32
!ids = !jagged.tensor<?x[?]xi64>
!items = !jagged.tensor<?x[?]x8xf32>
func.func @bags(%ids: !ids, %weights: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %e = jagged.embed %ids in %weights : (!ids, tensor<?x8xf32>) -> !items
  %s = jagged.reduce sum %e : (!items) -> tensor<?x8xf32>
  return %s : tensor<?x8xf32>
}
