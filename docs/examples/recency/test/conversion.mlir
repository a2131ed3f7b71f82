// REQUIRES: recency
// RUN: recency-opt %s --recency-lower-log --convert-jagged-to-linalg \
// RUN:   | FileCheck %s --implicit-check-not=conversion_cast

// CHECK: func @main(%{{.+}}: tensor<?xf32>, %[[OFFSETS:.+]]: tensor<?xi64>)
// CHECK:   call @record(%{{.+}}, %[[OFFSETS]])
!rows = !jagged.tensor<?x[?]xf32>
func.func @main(%x: !rows) {
  %faded = recency.fade %x : !rows
  recency.log %faded to @record : !rows
  return
}
func.func private @record(tensor<?xf32>, tensor<?xi64>)
