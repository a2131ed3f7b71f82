// RUN: jagged-opt %s | jagged-opt | FileCheck %s
// RUN: jagged-opt %s --mlir-print-op-generic | jagged-opt | FileCheck %s

// CHECK-LABEL: func private @types(
//  CHECK-SAME:   !jagged.tensor<?x[?]xf32>,
//  CHECK-SAME:   !jagged.tensor<128x[1]x64xf32>,
//  CHECK-SAME:   !jagged.tensor<?x[20]xi64>,
//  CHECK-SAME:   !jagged.tensor<?x[uniform]xbf16>,
//  CHECK-SAME:   !jagged.tensor<?x[0 to 200]xf32, i32>,
//  CHECK-SAME:   !jagged.tensor<?x[1 to ?]xf32>,
//  CHECK-SAME:   !jagged.tensor<?x[?]x[?]x8xf16>,
//  CHECK-SAME:   !jagged.layout<?x[0 to 200]>)
func.func private @types(
    !jagged.tensor<?x[?]xf32>, !jagged.tensor<128x[1]x64xf32>, !jagged.tensor<?x[20]xi64>,
    !jagged.tensor<?x[uniform]xbf16>, !jagged.tensor<?x[0 to 200]xf32, i32>,
    !jagged.tensor<?x[1 to ?]xf32>, !jagged.tensor<?x[?]x[?]x8xf16>, !jagged.layout<?x[0 to 200]>)

// `0x` must not start a hexadecimal number, and defaults are not printed.
// CHECK-LABEL: func private @edge_types(
//  CHECK-SAME:   !jagged.tensor<0x[0]x0xf32>,
//  CHECK-SAME:   !jagged.tensor<?x[?]x?x0x3xcomplex<f64>>,
//  CHECK-SAME:   !jagged.tensor<?x[?]x!quant.uniform<u8:f32, 5.000000e-01:128>>,
//  CHECK-SAME:   !jagged.layout<2x[uniform 1 to 9]x[3]x[?], i32>)
func.func private @edge_types(
    !jagged.tensor<0x[0]x0xf32>, !jagged.tensor<?x[0 to ?]x?x0x3xcomplex<f64>, i64>,
    !jagged.tensor<?x[?]x!quant.uniform<u8:f32, 0.5:128>>,
    !jagged.layout<2x[uniform 1 to 9]x[3]x[?], i32>)

// CHECK-LABEL: func @example(
//       CHECK:   jagged.to_dense %{{.+}} fill %{{[^ ]+}} : (!jagged.tensor<?x[?]x64xf32>, f32) -> tensor<?x50x64xf32>
func.func @example(%x: !jagged.tensor<?x[?]x64xf32>, %fill: f32) -> tensor<?x50x64xf32> {
  %d = jagged.to_dense %x fill %fill : (!jagged.tensor<?x[?]x64xf32>, f32) -> tensor<?x50x64xf32>
  return %d : tensor<?x50x64xf32>
}

!list = tensor<?xi64>
!layout = !jagged.layout<?x[?]x[?]>
!nested = !jagged.tensor<?x[?]x[?]xi64>

// CHECK-LABEL: func @layout_ops(
//  CHECK-SAME:     %[[A:[^:]+]]: tensor<?xi64>, %[[N:[^:]+]]: index
//  CHECK-NEXT:   %[[L:.+]] = jagged.from_offsets %[[A]], %[[A]] :
//  CHECK-NEXT:   jagged.from_lengths %[[A]], %[[A]] :
//  CHECK-NEXT:   jagged.from_row_ids %[[A]], %[[A]] rows %[[N]], %[[N]] :
//  CHECK-NEXT:   %[[X:.+]] = jagged.pack %[[A]] by %[[L]] :
//  CHECK-NEXT:   jagged.values %[[X]] :
//  CHECK-NEXT:   jagged.layout %[[X]] :
//  CHECK-NEXT:   jagged.offsets %[[L]] axis 2 :
//  CHECK-NEXT:   jagged.lengths %[[X]] :
//  CHECK-NEXT:   jagged.row_count %[[X]] :
//  CHECK-NEXT:   jagged.max_length %[[X]] :
//  CHECK-NEXT:   %[[Y:.+]] = jagged.assume %[[X]] : {{.+}} to !jagged.tensor<4x[1]x[?]xi64>
//  CHECK-NEXT:   jagged.cast %[[Y]] : {{.+}} to !jagged.tensor<?x[?]x[?]xi64>
//  CHECK-NEXT:   jagged.compact %[[X]] :
func.func @layout_ops(%a: !list, %n: index) {
  %l = jagged.from_offsets %a, %a : (!list, !list) -> !layout
  jagged.from_lengths %a, %a : (!list, !list) -> !layout
  jagged.from_row_ids %a, %a rows %n, %n : (!list, !list, index, index) -> !layout
  %x = jagged.pack %a by %l : (!list, !layout) -> !nested
  jagged.values %x : (!nested) -> !list
  jagged.layout %x : (!nested) -> !layout
  jagged.offsets %l axis 2 : (!layout) -> !list
  jagged.lengths %x : (!nested) -> !list
  jagged.row_count %x : (!nested) -> index
  jagged.max_length %x axis 1 : (!nested) -> index
  %y = jagged.assume %x : !nested to !jagged.tensor<4x[1]x[?]xi64>
  jagged.cast %y : !jagged.tensor<4x[1]x[?]xi64> to !nested
  jagged.compact %x : (!nested) -> !nested
  return
}

// CHECK-LABEL: func @data_ops(
//  CHECK-SAME:     %[[X:[^:]+]]: {{[^ ]+}}, %[[L:[^:]+]]: {{[^ ]+}}, %[[A:[^:]+]]: tensor<?xi64>,
//  CHECK-SAME:     %[[N:[^:]+]]: index, %[[F:[^:]+]]: i64
//  CHECK-NEXT:   %[[D:.+]] = jagged.to_dense %[[X]] sizes [0 = %[[N]], 2 = %[[N]]] pad_side left keep last :
//  CHECK-NEXT:   jagged.from_dense %[[D]] by %[[L]] keep last :
//  CHECK-NEXT:   jagged.pad %[[D]] low [0, -1, %[[N]]] high [%[[N]], 2, 0] fill %[[F]] :
//  CHECK-NEXT:   jagged.getitem %[[X]][%[[A]]] :
//  CHECK-NEXT:   jagged.remap %[[X]] sorted(%[[A]], %[[A]]) miss %[[F]] :
!cube = tensor<?x?x?xi64>
func.func @data_ops(%x: !nested, %l: !layout, %a: !list, %n: index, %f: i64) {
  %d = jagged.to_dense %x sizes [0 = %n, 2 = %n] keep last pad_side left
      : (!nested, index, index) -> !cube
  jagged.from_dense %d by %l keep last : (!cube, !layout) -> !nested
  jagged.pad %d low [0, -1, %n] high [%n, 2, 0] fill %f : (!cube, index, index, i64) -> !cube
  jagged.getitem %x[%a] : (!nested, !list) -> !nested
  jagged.remap %x sorted(%a, %a) miss %f : (!nested, !list, !list, i64) -> !nested
  return
}
