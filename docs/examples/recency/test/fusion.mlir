// REQUIRES: recency
// RUN: recency-opt %s --jagged-optimize | FileCheck %s --check-prefix=IR
// IR: jagged.getitem {{.+}} {jagged.fused}
// IR: recency.fade {{.+}} {jagged.fused}

// RUN: recency-opt %s --jagged-to-nvvm | FileCheck %s --check-prefix=PTX
// PTX: .entry
// PTX-NOT: .entry
// PTX: div.rn.f32
// PTX-NOT: .entry

// DEFINE: %{run} = recency-run %s '[[9,6,6,6],[],[4]]'
// RUN: %{run} | FileCheck %s
// RUN: %{run} --fuse=false | FileCheck %s
// RUN: %{run} --target=cuda-sim | FileCheck %s
// RUN: %{run} --pipeline=portable | FileCheck %s
// CHECK{LITERAL}: [[2.0, 3.0, 6.0], [0.0, 0.0, 0.0], [4.0, 0.0, 0.0]]
!rows = !jagged.tensor<?x[?]xf32>
func.func @main(%x: !rows) -> tensor<?x3xf32> {
  %last = jagged.getitem %x[:, -3:] : (!rows) -> !rows
  %faded = recency.fade %last : !rows
  %dense = jagged.to_dense %faded : (!rows) -> tensor<?x3xf32>
  return %dense : tensor<?x3xf32>
}
