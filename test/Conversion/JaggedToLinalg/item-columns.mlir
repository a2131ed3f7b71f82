// RUN: jagged-opt %s --convert-jagged-to-linalg="form=rows faults=all" | FileCheck %s

!x = !jagged.tensor<?x[?]x?xf32>

// The columns of jagged items are taken from the values as one rectangle, with no search for rows.
// CHECK-LABEL: @item_columns(
//       CHECK:   tensor.expand_shape {{.+}} into tensor<1x?x?xf32>
//       CHECK:   scf.if
//       CHECK:     memref.alloc({{.+}}) : memref<?xi64>
//   CHECK-NOT:     scf.while
//       CHECK:   } else {
func.func @item_columns(%x: !x, %picks: tensor<?xi64>) -> !x {
  %y = jagged.getitem %x[:, :, %picks] : (!x, tensor<?xi64>) -> !x
  return %y : !x
}

// An item of four or more cells is moved in blocks, all of whose loads precede their stores.
// CHECK-LABEL: @blocks(
//       CHECK:   memref.prefetch
// CHECK-COUNT-8:   tensor.extract {{.+}} : tensor<?xf32>
// CHECK-COUNT-8:   memref.store {{.+}} : memref<?xf32>
//       CHECK:   } else {
func.func @blocks(%a: tensor<?x?x17xf32>, %picks: tensor<?xi64>) -> tensor<?x?x17xf32> {
  %b = jagged.getitem %a[:, %picks] : (tensor<?x?x17xf32>, tensor<?xi64>) -> tensor<?x?x17xf32>
  return %b : tensor<?x?x17xf32>
}
