// The constraints of the ops that move data that only a run can decide.

// DEFINE: %{says} = FileCheck %s --check-prefix

!list = tensor<?xi64>
!grid = tensor<?x?xi64>
!rows = !jagged.tensor<?x[?]xi64>

// RUN: %{fault-everywhere} --function to_dense 'values=[1,2,3]' '[0,2,1,3]' 2 | %{says} DECREASE
// DECREASE: row 1 of axis 1 has offsets that decrease, from 2 to 1
// RUN: %{fault-everywhere} --function to_dense 'values=[1,2,3]' '[0,2,5]' 2 | %{says} PAST-END
// PAST-END: row 1 of axis 1 ends at offset 5, but there are only 3 items
// RUN: %{fault-everywhere} --function to_dense '[[1]]' -2 | %{says} NEGATIVE
// NEGATIVE: the size of axis 1 must not be negative, but it is -2
func.func @to_dense(%x: !rows, %width: index) -> !grid {
  %dense = jagged.to_dense %x sizes [1 = %width] : (!rows, index) -> !grid
  return %dense : !grid
}

// RUN: %{fault-everywhere} --function fill '[[[1,2]],[]]' '[7,8,9]' 2 | %{says} BROADCAST
// BROADCAST: the fill has size 3, which does not broadcast to size 2 on axis 2
// RUN: %{fault-everywhere} --function fill '[[[1,2]],[]]' '[7]' 3 | %{says} RESIZE
// RESIZE: resizing axis 2 from 2 to 3 needs a scalar fill
!vectors = !jagged.tensor<?x[?]x?xi64>
func.func @fill(%x: !vectors, %fill: !list, %inner: index) -> tensor<?x1x?xi64> {
  %dense = jagged.to_dense %x fill %fill sizes [2 = %inner]
      : (!vectors, !list, index) -> tensor<?x1x?xi64>
  return %dense : tensor<?x1x?xi64>
}

// RUN: %{fault-everywhere} --function from_dense '[[1]]' '[0,1,2]' | %{says} DENSE-ROWS
// DENSE-ROWS: the dense tensor has 1 rows, but the layout has 2
// RUN: %{fault-everywhere} --function from_dense '[[1],[2],[3]]' '[0,2,1,3]' | %{says} DECREASE
func.func @from_dense(%dense: !grid, %layout: !jagged.layout<?x[?]>) -> !rows {
  %x = jagged.from_dense %dense by %layout : (!grid, !jagged.layout<?x[?]>) -> !rows
  return %x : !rows
}

// RUN: %{fault-everywhere} --function pad '[1,2]' -4 1 | %{says} CROP
// CROP: cannot pad axis 0 of size 2 by -4 and 1
func.func @pad(%a: !list, %low: index, %high: index) -> !list {
  %p = jagged.pad %a low [%low] high [%high] : (!list, index, index) -> !list
  return %p : !list
}

// RUN: %{fault-everywhere} --function getitem '[[1],[2]]' '[-2,-3,2]' | %{says} INDEX
// INDEX: index -3 at position 1 is out of range for axis 0 with size 2
// RUN: %{fault-everywhere} --function getitem 'values=[1,2,3]' '[0,2,5]' '[1]' | %{says} PAST-END
func.func @getitem(%x: !rows, %index: !list) -> !rows {
  %y = jagged.getitem %x[%index] : (!rows, !list) -> !rows
  return %y : !rows
}

// An unsigned index never counts from the end, and is checked even if there is nothing to copy.
// RUN: %{fault-everywhere} --function dense_rows '[[],[]]' '[18446744073709551615]' \
// RUN:   | %{says} UNSIGNED
// UNSIGNED: index 18446744073709551615 at position 0 is out of range for axis 0 with size 2
func.func @dense_rows(%a: !grid, %index: tensor<?xui64>) -> !grid {
  %rows = jagged.getitem %a[%index] : (!grid, tensor<?xui64>) -> !grid
  return %rows : !grid
}

// RUN: %{fault-everywhere} --function remap '[2]' '[1,2]' '[0]' 0 | %{says} SLOTS
// SLOTS: the table has 1 slots, but 2 sorted ids
func.func @remap(%ids: !list, %sorted: !list, %slots: !list, %miss: i64) -> !list {
  %y = jagged.remap %ids sorted(%sorted, %slots) miss %miss : (!list, !list, !list, i64) -> !list
  return %y : !list
}

// The uniform form resizes by a pad, whose message ends in the same words.
// RUN: not jagged-run %s --function uniform '[[1]]' -2 2>&1 | FileCheck %s --check-prefix=NEGATIVE
func.func @uniform(%x: !jagged.tensor<?x[1]xi64>, %width: index) -> !grid {
  %dense = jagged.to_dense %x sizes [1 = %width] : (!jagged.tensor<?x[1]xi64>, index) -> !grid
  return %dense : !grid
}
