// REQUIRES: recency
// RUN: recency-opt %s --jagged-optimize --split-input-file --verify-diagnostics | FileCheck %s

// That all rows have two items is known after our op too, so `to_dense` is a reshape.
// CHECK-LABEL: func @pairs
//       CHECK:   recency.fade {{.+}}x[2]xf32>
//       CHECK:   tensor.expand_shape
//   CHECK-NOT:   jagged.to_dense
!rows = !jagged.tensor<?x[?]xf32>
func.func @pairs(%pairs: !jagged.tensor<?x[2]xf32>) -> tensor<?x?xf32> {
  %x = jagged.cast %pairs : !jagged.tensor<?x[2]xf32> to !rows
  %faded = recency.fade %x : !rows
  %dense = jagged.to_dense %faded : (!rows) -> tensor<?x?xf32>
  return %dense : tensor<?x?xf32>
}

// -----

func.func @integers(%x: !jagged.tensor<?x[?]xi32>) {
  // expected-error @below {{expected rows of f32}}
  %faded = recency.fade %x : !jagged.tensor<?x[?]xi32>
  return
}
