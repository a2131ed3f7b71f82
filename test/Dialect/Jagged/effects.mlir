// RUN: jagged-opt %s --cse --loop-invariant-code-motion | FileCheck %s

!list = tensor<?xi64>
!rows = !jagged.tensor<?x[?]xi64>

// An op that can fault is shared, and goes when unused, but stays in a loop that may not run.
// CHECK-LABEL: func @faulting_ops_are_not_hoisted(
//       CHECK:   jagged.values
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     %[[PICKED:.+]] = jagged.getitem
//  CHECK-NEXT:     call @use(%[[PICKED]], %[[PICKED]])
func.func @faulting_ops_are_not_hoisted(%x: !rows, %start: index, %end: index, %step: index) {
  scf.for %i = %start to %end step %step {
    %index = jagged.values %x : (!rows) -> !list
    %a = jagged.getitem %x[%index] : (!rows, !list) -> !rows
    %b = jagged.getitem %x[%index] : (!rows, !list) -> !rows
    %unused = jagged.max_length %x : (!rows) -> index
    func.call @use(%a, %b) : (!rows, !rows) -> ()
  }
  return
}

func.func private @use(!rows, !rows)
