// RUN: rm -rf %t && %{python} %S/Inputs/write_arrays.py %t

// RUN: jagged-run %s %t/grid.npy | %{expect} GRID
// RUN: jagged-run %s %t/fortran.npy | %{expect} GRID
// RUN: jagged-run %s %t/big-endian.npy | %{expect} GRID
// GRID{LITERAL}: tensor<2x3xi16> = [[1, 2, 3], [4, 5, 6]]

// RUN: not jagged-run %s %t/floats.npy 2> %t/errors
// ERROR: floats.npy: expected dtype '<i2' for i16, found '<f4'
// RUN: not jagged-run %s %t/flat.npy 2>> %t/errors
// ERROR: flat.npy: expected rank 2 for tensor<?x3xi16>, found rank 1
// RUN: not jagged-run %s %t/transposed.npy 2>> %t/errors
// ERROR: transposed.npy: expected tensor<?x3xi16>, found shape (3, 2)
// RUN: not jagged-run %s %t/truncated.npy 2>> %t/errors
// ERROR: truncated.npy: the file is truncated: shape (2, 3) needs 12 bytes of data, found 11
// RUN: not jagged-run %s %t/text.npy 2>> %t/errors
// ERROR: text.npy: not a .npy file
// RUN: not jagged-run %s %t/missing.npy 2>> %t/errors
// ERROR: missing.npy: {{.*}}No such file
// RUN: not jagged-run %s %t/grid.npy --output %t/missing/result.npy 2>> %t/errors
// ERROR: cannot save a result: {{.*}}result.npy
// RUN: not jagged-run %s %t/grid.npy --output %t/a.npy --output %t/b.npy 2>> %t/errors
// ERROR: expected 1 --output path(s), one for each result tensor, found 2
// RUN: mkfifo %t/pipe.npy && not jagged-run %s %t/grid.npy --output %t/pipe.npy 2>> %t/errors
// ERROR: pipe.npy' is not a regular file
// RUN: FileCheck %s --check-prefix=ERROR < %t/errors

// RUN: touch %t/linked.npy && ln -s linked.npy %t/link.npy
// RUN: jagged-run %s %t/grid.npy --output %t/link.npy
// RUN: jagged-run %s %t/linked.npy | %{expect} GRID
func.func @main(%a: tensor<?x3xi16>) -> tensor<?x3xi16> {
  return %a : tensor<?x3xi16>
}

// The slice is a view with a gap after each row.
// RUN: jagged-run %s --function save %t/flat.npy %t/offsets.npy %t/grid.npy \
// RUN:   --output %t/a.npy --output %t/b.npy --output %t/c.npy --output %t/d.npy
// RUN: %{python} %S/Inputs/print_arrays.py %t/a.npy %t/b.npy %t/c.npy %t/d.npy | %{expect} SAVED
// SAVED{LITERAL}: int16 (3,) [2, 3, 4]
// SAVED{LITERAL}: int32 (4,) [0, 2, 2, 3]
// SAVED{LITERAL}: int64 () 2
// SAVED{LITERAL}: int16 (2, 2) [[2, 3], [5, 6]]
!rows = !jagged.tensor<?x[?]xi16, i32>
func.func @save(%x: !rows, %a: tensor<2x3xi16>) -> (!rows, index, tensor<2x2xi16>) {
  %y = jagged.compact %x : (!rows) -> !rows
  %longest = jagged.max_length %x : (!rows) -> index
  %slice = tensor.extract_slice %a[0, 1] [2, 2] [1, 1] : tensor<2x3xi16> to tensor<2x2xi16>
  return %y, %longest, %slice : !rows, index, tensor<2x2xi16>
}
