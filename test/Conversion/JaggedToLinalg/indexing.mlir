// Every allocation is checked: none is for an index, or for a step on the way to the result.

// DEFINE: %{check} = FileCheck %s --implicit-check-not='{{tensor.empty|memref.alloc\(}}'
// RUN: jagged-opt %s --convert-jagged-to-linalg=form=rows | %{check} --check-prefixes=CHECK,CPU
// RUN: jagged-opt %s --convert-jagged-to-linalg=form=gpu-rows | %{check}

!list = tensor<?xf32>
!grid = tensor<?x?xf32>
!rows = !jagged.tensor<?x[?]xf32>

// CHECK-LABEL: func @basic(
//  CHECK-SAME:     %[[A:[^:]+]]:
//       CHECK:   %[[SLICE:.+]] = tensor.extract_slice %[[A]][{{.+}}] [1, 3]
//  CHECK-NEXT:   %[[VIEW:.+]] = tensor.expand_shape %[[SLICE]]
//  CHECK-NEXT:   return %[[VIEW]]
func.func @basic(%a: tensor<8x9xf32>) -> tensor<1x3xf32> {
  %b = jagged.getitem %a[new, -1, 2::3] : (tensor<8x9xf32>) -> tensor<1x3xf32>
  return %b : tensor<1x3xf32>
}

// CHECK-LABEL: func @range_of_rows(
//  CHECK-SAME:     %{{[^:]+}}: tensor<?xf32>, %[[OFFSETS:[^:]+]]:
//       CHECK:   %[[WINDOW:.+]] = tensor.extract_slice %[[OFFSETS]]
//       CHECK:   return %{{.+}}, %[[WINDOW]]
func.func @range_of_rows(%x: !rows, %n: index) -> !rows {
  %y = jagged.getitem %x[1:%n] : (!rows, index) -> !rows
  return %y : !rows
}

// CHECK-LABEL: func @flatten(
//       CHECK:   tensor.extract_slice %{{.+}} : tensor<?xf32> to tensor<?xf32>
func.func @flatten(%x: !rows) -> !list {
  %a = jagged.flatten %x : (!rows) -> !list
  return %a : !list
}

// A scan in parallel also has a few totals for each task or group.
// CHECK-LABEL: func @regroup(
//  CHECK-SAME:     %[[VALUES:[^:]+]]:
//       CHECK:   {{(tensor.empty|memref.alloc).+}}xi64>
//         CPU:   memref.alloc(%{{.+}}) : memref<?xi64>
//         CPU:   tensor.empty(%{{.+}}) : tensor<?xindex>
//       CHECK:   return %[[VALUES]],
func.func @regroup(%a: !list, %lengths: tensor<?xi64>) -> !rows {
  %x = jagged.regroup %a by %lengths : (!list, tensor<?xi64>) -> !rows
  return %x : !rows
}

// A CPU lists the columns and the rows of a grid once, if that pays.
// CHECK-LABEL: func @broadcast_arrays(
// CPU-COUNT-2:   memref.alloc(%{{.+}}) : memref<?xi64>
//         CPU:   memref.alloc(%{{.+}}) : memref<?xf32>
//       CHECK:   {{(tensor.empty|memref.alloc).+}}xf32>
func.func @broadcast_arrays(%a: !grid, %i: tensor<?x1xi64>, %j: tensor<?xi64>) -> !grid {
  %b = jagged.getitem %a[%i, %j] : (!grid, tensor<?x1xi64>, tensor<?xi64>) -> !grid
  return %b : !grid
}

// The mask becomes words of bits and their running counts, and never a list of positions.
//  CHECK-LABEL: func @mask(
//        CHECK:   tensor.empty(%{{.+}}) : tensor<?xi64>
//        CHECK:   tensor.empty(%{{.+}}) : tensor<?xi64>
//        CHECK:   {{(tensor.empty|memref.alloc).+}}xf32>
func.func @mask(%a: !list, %marks: tensor<?xi1>) -> !list {
  %b = jagged.getitem %a[%marks] : (!list, tensor<?xi1>) -> !list
  return %b : !list
}

// CHECK-LABEL: func @reflect(
//       CHECK:   {{(tensor.empty|memref.alloc).+}}xf32>
func.func @reflect(%a: !grid) -> !grid {
  %b = jagged.pad %a low [1, 2] high [1, 2] mode reflect : (!grid) -> !grid
  return %b : !grid
}
