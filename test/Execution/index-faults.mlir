// The constraints of the ops that choose and rearrange items that only a run can decide.

// DEFINE: %{says} = FileCheck %s --check-prefix

!list = tensor<?xi64>
!grid = tensor<?x?xi64>
!marks = tensor<?xi1>
!rows = !jagged.tensor<?x[?]xi64>
!flags = !jagged.tensor<?x[?]xi1>

// RUN: %{fault-everywhere} --function step '[1]' 0 | %{says} STEP
// STEP: the step of the slice of axis 0 must not be 0
func.func @step(%a: !list, %step: index) -> !list {
  %y = jagged.getitem %a[::%step] : (!list, index) -> !list
  return %y : !list
}

// RUN: %{fault-everywhere} --function column '[[1,2],[3]]' | %{says} COLUMN
// COLUMN: index -2 is out of range for row 1 of axis 1, which has length 1
func.func @column(%x: !rows) -> !list {
  %y = jagged.getitem %x[:, -2] : (!rows) -> !list
  return %y : !list
}

// RUN: %{fault-everywhere} --function bounds '[[1],[2],[3]]' '[1,1]' | %{says} BOUNDS
// BOUNDS: the slice of axis 1 has 2 bounds, but there are 3 rows
func.func @bounds(%x: !rows, %stops: !list) -> !rows {
  %y = jagged.getitem %x[:, :%stops] : (!rows, !list) -> !rows
  return %y : !rows
}

// RUN: %{fault-everywhere} --function arrays '[[1]]' '[0,0]' '[0,0,0]' | %{says} ARRAYS
// ARRAYS: index arrays of the shapes (2,) and (3,) do not broadcast
func.func @arrays(%a: !grid, %i: !list, %j: !list) -> !list {
  %y = jagged.getitem %a[%i, %j] : (!grid, !list, !list) -> !list
  return %y : !list
}

// RUN: %{fault-everywhere} --function mask '[1,2,3]' '[1,1]' 3 | %{says} MASK
// MASK: the mask has shape (2,), but what it covers from axis 0 on has shape (3,)
// RUN: %{fault-everywhere} --function mask '[1,2,3]' '[1,1,1]' 2 | %{says} ROOM
// ROOM: axis 0 needs room for 3 items, but the capacity is 2
func.func @mask(%a: !list, %marks: !marks, %room: index) -> !list {
  %y = jagged.getitem %a[%marks] capacity %room : (!list, !marks, index) -> !list
  return %y : !list
}

// RUN: %{fault-everywhere} --function flags '[[1],[2,3]]' '[[1],[1]]' | %{says} FLAGS
// FLAGS: the index has length 1 for row 1 of axis 1, which has length 2
func.func @flags(%x: !rows, %flags: !flags) -> !rows {
  %y = jagged.getitem %x[%flags] : (!rows, !flags) -> !rows
  return %y : !rows
}

// RUN: %{fault-everywhere} --function concat '[[1],[2]]' '[[1]]' | %{says} CONCAT
// CONCAT: cannot join operands whose axis 0 has the sizes 2 and 1
func.func @concat(%x: !rows, %dense: !grid) -> !rows {
  %y = jagged.concat %x, %dense axis 1 : (!rows, !grid) -> !rows
  return %y : !rows
}

// RUN: %{fault-everywhere} --function regroup '[1,2,3]' '[1,1]' | %{says} REGROUP
// REGROUP: the lengths of axis 1 add up to 2, but there are 3 items
func.func @regroup(%a: !list, %lengths: !list) -> !rows {
  %y = jagged.regroup %a by %lengths : (!list, !list) -> !rows
  return %y : !rows
}

// RUN: %{fault-everywhere} --function unpad '[[1,2]]' '[[1,1,1]]' | %{says} UNPAD
// UNPAD: the mask has shape (1, 3), but the first two axes have shape (1, 2)
// RUN: %{fault-everywhere} --function unpad '[[1,2]]' '[[1,2]]' | %{says} NUMBERED
// NUMBERED: a mask must hold only 0 and 1, but row 0 has 2 in column 1
func.func @unpad(%a: !grid, %mask: !grid) -> !rows {
  %y = jagged.unpad %a by %mask : (!grid, !grid) -> !rows
  return %y : !rows
}

// RUN: %{fault-everywhere} --function repad '[[1],[2]]' '[[0,1],[1,1]]' | %{says} REPAD
// REPAD: row 1 of axis 1 has 1 items, but the mask marks 2 cells
func.func @repad(%x: !rows, %mask: !grid) -> !grid {
  %y = jagged.repad %x by %mask : (!rows, !grid) -> !grid
  return %y : !grid
}

// RUN: %{fault-everywhere} --function reflect '[[1,2],[3]]' | %{says} REFLECT
// REFLECT: row 1 of axis 1, of length 1, by 1 and -1: the cropping leaves nothing to pad with
func.func @reflect(%x: !rows) -> !rows {
  %y = jagged.pad %x low [0, 1] high [0, -1] mode reflect : (!rows) -> !rows
  return %y : !rows
}

// RUN: %{fault-everywhere} --function edge '[]' | %{says} EDGE
// EDGE: axis 0 of size 0 by 0 and 2: only a constant can pad what is empty
func.func @edge(%a: !list) -> !list {
  %y = jagged.pad %a low [0] high [2] mode edge : (!list) -> !list
  return %y : !list
}
