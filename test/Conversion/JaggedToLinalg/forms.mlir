// RUN: jagged-opt %s --convert-jagged-to-linalg | FileCheck %s --check-prefix=GATHER
// RUN: jagged-opt %s --convert-jagged-to-linalg | FileCheck %s --check-prefix=SCAN
// RUN: jagged-opt %s --convert-jagged-to-linalg=form=rows | FileCheck %s --check-prefix=ROWS

// Every cell loads a value, so there must be one even if the input has none.
// GATHER-LABEL: func @padded(
//  GATHER-SAME:     %[[VALUES:[^:]+]]: tensor<?xf32>, %{{.+}}: tensor<?xi64>, %[[FILL:[^:]+]]: f32
//       GATHER:   %[[SOME:.+]] = scf.if
//  GATHER-NEXT:     scf.yield %[[VALUES]]
//       GATHER:     tensor.empty
//       GATHER:   linalg.generic {{.+}} ["parallel", "parallel"]
//   GATHER-NOT:     scf.if
//       GATHER:     %[[ITEM:.+]] = tensor.extract %[[SOME]]
//       GATHER:     arith.select %{{.+}}, %[[ITEM]]
//   GATHER-NOT:   linalg.generic

// ROWS-LABEL: func @padded(
//  ROWS-SAME:     %[[VALUES:[^:]+]]: tensor<?xf32>, %{{.+}}: tensor<?xi64>, %[[FILL:[^:]+]]: f32
//       ROWS:   scf.forall
//   ROWS-DAG:     linalg.fill ins(%[[FILL]] :
//   ROWS-DAG:     %[[ROW:.+]] = tensor.extract_slice %[[VALUES]]
//   ROWS-DAG:     linalg.copy ins(%[[ROW]] :
//       ROWS:     tensor.parallel_insert_slice
func.func @padded(%x: !jagged.tensor<?x[?]xf32>, %fill: f32) -> tensor<?x50xf32> {
  %d = jagged.to_dense %x fill %fill : (!jagged.tensor<?x[?]xf32>, f32) -> tensor<?x50xf32>
  return %d : tensor<?x50xf32>
}

// One loop does the search and the lookup, and the offsets pass through.
// GATHER-LABEL: func @remap(
//  GATHER-SAME:     %{{[^:]+}}: tensor<?xi64>, %[[OFFSETS:[^:]+]]: tensor<?xi32>
//       GATHER:   linalg.generic
//   GATHER-NOT:   linalg.generic
//       GATHER:   return %{{.+}}, %[[OFFSETS]] :
!list = tensor<?xi64>
!ids = !jagged.tensor<?x[?]xi64, i32>
func.func @remap(%x: !ids, %sorted: !list, %slots: !list, %miss: i64) -> !ids {
  %y = jagged.remap %x sorted(%sorted, %slots) miss %miss : (!ids, !list, !list, i64) -> !ids
  return %y : !ids
}

// A loop that carried the offsets would stay on another compiler's host.
// GATHER-LABEL: func @scan(
// GATHER-COUNT-6: linalg.generic
//   SCAN-LABEL: func @scan(
//     SCAN-NOT:   tensor.insert
//         SCAN:   return
func.func @scan(%lengths: !list) -> !jagged.layout<?x[?]> {
  %layout = jagged.from_lengths %lengths : (!list) -> !jagged.layout<?x[?]>
  return %layout : !jagged.layout<?x[?]>
}
