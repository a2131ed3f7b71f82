// RUN: jagged-opt %s --jagged-optimize | FileCheck %s

// A reshape of the uniform rows would have to store them first.
// CHECK-LABEL: func @selected_keys_are_cut_as_they_are_gathered(
//       CHECK:   jagged.select_keys {{.*}}jagged.fused
//  CHECK-NEXT:   jagged.to_dense
func.func @selected_keys_are_cut_as_they_are_gathered(%x: !jagged.tensor<?x[3]xi32>, %rows: index)
    -> tensor<?x1xi32> {
  %swapped = jagged.select_keys %x rows [%rows, %rows] order [1, 0]
      : (!jagged.tensor<?x[3]xi32>, index, index) -> !jagged.tensor<?x[3]xi32>
  %firsts = jagged.to_dense %swapped : (!jagged.tensor<?x[3]xi32>) -> tensor<?x1xi32>
  return %firsts : tensor<?x1xi32>
}
