// RUN: jagged-opt %s --canonicalize="test-convergence" | FileCheck %s

!rows = !jagged.tensor<?x[?]xf32>
!ones = !jagged.tensor<?x[1]xf32>
!triples = !jagged.tensor<2x[3]xf32>
!uniform = !jagged.tensor<?x[uniform]xf32>
!grid = tensor<?x?xf32>

// CHECK-LABEL: func @length_one_is_a_reshape(
//       CHECK:   %[[VALUES:.+]] = jagged.values
//       CHECK:   %[[DENSE:.+]] = tensor.expand_shape %[[VALUES]]
//  CHECK-NEXT:   return %[[DENSE]]
func.func @length_one_is_a_reshape(%x: !jagged.tensor<?x[1]x64xf32>) -> tensor<?x1x64xf32> {
  %d = jagged.to_dense %x : (!jagged.tensor<?x[1]x64xf32>) -> tensor<?x1x64xf32>
  return %d : tensor<?x1x64xf32>
}

// CHECK-LABEL: func @at_most_one_is_padded(
//  CHECK-NEXT:   jagged.to_dense
func.func @at_most_one_is_padded(%x: !jagged.tensor<?x[0 to 1]xf32>) -> tensor<?x1xf32> {
  %d = jagged.to_dense %x : (!jagged.tensor<?x[0 to 1]xf32>) -> tensor<?x1xf32>
  return %d : tensor<?x1xf32>
}

// CHECK-LABEL: func @uniform_is_a_reshape(
//       CHECK:   %[[DENSE:.+]] = tensor.expand_shape
//  CHECK-NEXT:   return %[[DENSE]]
func.func @uniform_is_a_reshape(%x: !uniform) -> !grid {
  %d = jagged.to_dense %x : (!uniform) -> !grid
  return %d : !grid
}

// CHECK-LABEL: func @one_varying_axis_is_padded(
//  CHECK-NEXT:   jagged.to_dense
func.func @one_varying_axis_is_padded(%x: !jagged.tensor<?x[2]x[?]xf32>) -> tensor<?x2x3xf32> {
  %d = jagged.to_dense %x : (!jagged.tensor<?x[2]x[?]xf32>) -> tensor<?x2x3xf32>
  return %d : tensor<?x2x3xf32>
}

// CHECK-LABEL: func @narrower_is_a_slice(
//       CHECK:   %[[DENSE:.+]] = tensor.expand_shape {{.+}} into tensor<2x3xf32>
//  CHECK-NEXT:   tensor.extract_slice %[[DENSE]][0, 1] [2, 2] [1, 1]
func.func @narrower_is_a_slice(%x: !triples) -> tensor<2x2xf32> {
  %d = jagged.to_dense %x keep last : (!triples) -> tensor<2x2xf32>
  return %d : tensor<2x2xf32>
}

// CHECK-LABEL: func @wider_is_a_dense_pad(
//  CHECK-SAME:     %[[FILL:[^: ]+]]: f32
//       CHECK:   %[[DENSE:.+]] = tensor.expand_shape
//  CHECK-NEXT:   jagged.pad %[[DENSE]] low [0, 2] high [0, 0] fill %[[FILL]]
func.func @wider_is_a_dense_pad(%x: !triples, %fill: f32) -> tensor<2x5xf32> {
  %d = jagged.to_dense %x fill %fill pad_side left : (!triples, f32) -> tensor<2x5xf32>
  return %d : tensor<2x5xf32>
}

// CHECK-LABEL: func @unknown_width_is_a_slice_or_a_pad(
//       CHECK:   tensor.expand_shape
//       CHECK:   scf.if
//       CHECK:     tensor.extract_slice
//       CHECK:   else
//       CHECK:     jagged.pad
func.func @unknown_width_is_a_slice_or_a_pad(%x: !uniform, %width: index) -> !grid {
  %d = jagged.to_dense %x sizes [1 = %width] : (!uniform, index) -> !grid
  return %d : !grid
}

// CHECK-LABEL: func @a_tensor_fill_allows_no_dense_pad(
//       CHECK:   %[[EXACT:.+]] = tensor.expand_shape
//       CHECK:   %[[WIDER:.+]] = jagged.to_dense
//       CHECK:   return %[[EXACT]], %[[WIDER]]
!vectors = !jagged.tensor<2x[1]x4xf32>
func.func @a_tensor_fill_allows_no_dense_pad(%x: !vectors, %fill: tensor<4xf32>)
    -> (tensor<2x1x4xf32>, tensor<2x2x4xf32>) {
  %exact = jagged.to_dense %x fill %fill : (!vectors, tensor<4xf32>) -> tensor<2x1x4xf32>
  %wider = jagged.to_dense %x fill %fill : (!vectors, tensor<4xf32>) -> tensor<2x2x4xf32>
  return %exact, %wider : tensor<2x1x4xf32>, tensor<2x2x4xf32>
}

// CHECK-LABEL: func @a_resize_stays_with_its_producer(
//       CHECK:   %[[EXACT:.+]] = tensor.expand_shape
//       CHECK:   %[[CUT:.+]] = jagged.to_dense
//       CHECK:   return %[[EXACT]], %[[CUT]]
func.func @a_resize_stays_with_its_producer(%x: !jagged.tensor<?x[3 to 9]xf32>, %index: tensor<2xi64>)
    -> (tensor<2x3xf32>, tensor<2x2xf32>) {
  %y = jagged.getitem %x[%index, :3] : (!jagged.tensor<?x[3 to 9]xf32>, tensor<2xi64>) -> !triples
  %exact = jagged.to_dense %y : (!triples) -> tensor<2x3xf32>
  %cut = jagged.to_dense %y : (!triples) -> tensor<2x2xf32>
  return %exact, %cut : tensor<2x3xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: func @the_padded_form_has_explicit_widths(
//   CHECK-DAG:   %[[OUTER:.+]] = jagged.max_length %{{[^ ]+}} :
//   CHECK-DAG:   %[[INNER:.+]] = jagged.max_length %{{[^ ]+}} axis 2 :
//       CHECK:   jagged.to_dense %{{.+}} sizes [1 = %[[OUTER]], 2 = %[[INNER]]]
func.func @the_padded_form_has_explicit_widths(%x: !jagged.tensor<?x[?]x[?]xf32>)
    -> tensor<?x?x?xf32> {
  %d = jagged.to_dense %x : (!jagged.tensor<?x[?]x[?]xf32>) -> tensor<?x?x?xf32>
  return %d : tensor<?x?x?xf32>
}

// CHECK-LABEL: func @a_constant_width_becomes_static(
//  CHECK-NEXT:   jagged.to_dense %{{[^ ]+}} keep last : {{.+}} -> tensor<?x5xf32>
func.func @a_constant_width_becomes_static(%x: !rows) -> !grid {
  %width = arith.constant 5 : index
  %d = jagged.to_dense %x sizes [1 = %width] keep last : (!rows, index) -> !grid
  return %d : !grid
}

// CHECK-LABEL: func @faulty_sizes_stay_operands(
//       CHECK:   jagged.to_dense %{{.+}} sizes [1 =
//       CHECK:   jagged.to_dense %{{.+}} sizes [2 =
func.func @faulty_sizes_stay_operands(%x: !ones, %y: !vectors, %fill: tensor<4xf32>)
    -> (!grid, tensor<2x1x?xf32>) {
  %negative = arith.constant -2 : index
  %five = arith.constant 5 : index
  %a = jagged.to_dense %x sizes [1 = %negative] : (!ones, index) -> !grid
  %b = jagged.to_dense %y fill %fill sizes [2 = %five]
      : (!vectors, tensor<4xf32>, index) -> tensor<2x1x?xf32>
  return %a, %b : !grid, tensor<2x1x?xf32>
}

// CHECK-LABEL: func @facts_before_a_cast_are_used(
//   CHECK-NOT:   jagged.cast
//       CHECK:   tensor.expand_shape
func.func @facts_before_a_cast_are_used(%x: !ones) -> tensor<?x1xf32> {
  %y = jagged.cast %x : !ones to !rows
  %d = jagged.to_dense %y : (!rows) -> tensor<?x1xf32>
  return %d : tensor<?x1xf32>
}

// With the inner size known, this fill would be invalid IR instead of a fault.
// CHECK-LABEL: func @inner_sizes_before_a_cast_are_not(
//  CHECK-NEXT:   %[[CAST:.+]] = jagged.cast
//  CHECK-NEXT:   jagged.to_dense %[[CAST]]
!loose = !jagged.tensor<?x[?]x?xf32>
func.func @inner_sizes_before_a_cast_are_not(%x: !vectors, %fill: tensor<3xf32>)
    -> tensor<?x2x?xf32> {
  %y = jagged.cast %x : !vectors to !loose
  %d = jagged.to_dense %y fill %fill : (!loose, tensor<3xf32>) -> tensor<?x2x?xf32>
  return %d : tensor<?x2x?xf32>
}

// CHECK-LABEL: func @constant_amounts_become_static(
//       CHECK:   jagged.pad %{{.+}} low [-3] high [1] : {{.+}} -> tensor<2xf32>
//       CHECK:   jagged.pad %{{.+}} low [%{{.+}}] high [%{{.+}}] : {{.+}} -> tensor<?xf32>
func.func @constant_amounts_become_static(%a: tensor<4xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %n = arith.constant -3 : index
  %valid = jagged.pad %a low [%n] high [1] : (tensor<4xf32>, index) -> tensor<?xf32>
  %faulty = jagged.pad %a low [%n] high [%n] : (tensor<4xf32>, index, index) -> tensor<?xf32>
  return %valid, %faulty : tensor<?xf32>, tensor<?xf32>
}
