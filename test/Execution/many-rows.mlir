// Enough data for several tasks, every vector tail and the bulk copies, held against plain Python.

// DEFINE: %{files} = %t/values.npy %t/lengths.npy %t/index.npy %t/sorted.npy %t/slots.npy
// DEFINE: %{reference} = %{python} %S/Inputs/many_rows.py %t

// Many short rows.
// RUN: %{reference} 40000 6 5
// RUN: %{run-everywhere} %{files} 5 > %t/actual
// RUN: cmp %t/expected %t/actual

// Rows of up to a few vectors.
// RUN: %{reference} 1000 140 101
// RUN: %{run-everywhere} %{files} 101 > %t/actual
// RUN: cmp %t/expected %t/actual

// A few rows, each longer than a task.
// RUN: %{reference} 3 150000 90001
// RUN: %{run-everywhere} %{files} 90001 > %t/actual
// RUN: cmp %t/expected %t/actual

!list = tensor<?xi64>
!grid = tensor<?x?xi16>
!layout = !jagged.layout<?x[?]>
!rows = !jagged.tensor<?x[?]xi16>
!slots = !jagged.tensor<?x[?]xi64>

func.func @main(%values: tensor<?xi16>, %lengths: !list, %index: !list, %sorted: !list,
                %slots: !list, %width: index) -> (index, !grid, !rows, !slots) {
  %fill = arith.constant -1 : i16
  %miss = arith.constant -2 : i64
  %layout = jagged.from_lengths %lengths : (!list) -> !layout
  %x = jagged.pack %values by %layout : (tensor<?xi16>, !layout) -> !rows
  %longest = jagged.max_length %x : (!rows) -> index

  %dense = jagged.to_dense %x fill %fill sizes [1 = %width] pad_side left keep last
      : (!rows, i16, index) -> !grid
  %some = jagged.getitem %dense[%index] : (!grid, !list) -> !grid
  %padded = jagged.pad %some low [1, -1] high [0, 2] : (!grid) -> !grid
  %packed = jagged.from_dense %dense by %layout pad_side left keep last : (!grid, !layout) -> !rows

  %picked = jagged.getitem %x[%index] : (!rows, !list) -> !rows
  %mapped = jagged.remap %picked sorted(%sorted, %slots) miss %miss
      : (!rows, !list, !list, i64) -> !slots
  return %longest, %padded, %packed, %mapped : index, !grid, !rows, !slots
}
