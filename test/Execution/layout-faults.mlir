// The constraints of the layout ops that only a run can decide.

// DEFINE: %{says} = FileCheck %s --check-prefix

!list = tensor<?xi32>
!layout = !jagged.layout<?x[?], i32>
!rows = !jagged.tensor<?x[?]xi8>

// RUN: %{fault-everywhere} --function offsets '[]' | %{says} NO-OFFSETS
// NO-OFFSETS: the offsets of axis 1 are empty
// RUN: %{fault-everywhere} --function offsets '[-1,2]' | %{says} NEGATIVE-OFFSET
// NEGATIVE-OFFSET: row 0 of axis 1 has the negative offset -1
func.func @offsets(%offsets: !list) -> !list {
  %layout = jagged.from_offsets %offsets : (!list) -> !layout
  %lengths = jagged.lengths %layout : (!layout) -> !list
  return %lengths : !list
}

// RUN: %{fault-everywhere} --function lengths '[1,-2,-3]' | %{says} NEGATIVE-LENGTH
// NEGATIVE-LENGTH: row 1 of axis 1 has the negative length -2
// RUN: %{fault-everywhere} --function lengths '[2147483647,1]' | %{says} OVERFLOW
// OVERFLOW: axis 1 has more items than 32-bit offsets can count
func.func @lengths(%lengths: !list) -> !layout {
  %layout = jagged.from_lengths %lengths : (!list) -> !layout
  return %layout : !layout
}

// RUN: %{fault-everywhere} --function row_ids '[1,0]' '[]' 2 2 | %{says} UNSORTED
// UNSORTED: the row ids of axis 1 are not sorted: item 1 has 0 after 1
// RUN: %{fault-everywhere} --function row_ids '[0,0]' '[2]' 1 2 | %{says} ID-RANGE
// ID-RANGE: item 0 of axis 2 has row id 2, but there are 2 rows
// RUN: %{fault-everywhere} --function row_ids '[]' '[]' -1 0 | %{says} NEGATIVE-ROWS
// NEGATIVE-ROWS: the size of axis 0 must not be negative, but it is -1
// RUN: %{fault-everywhere} --function row_ids '[0,0]' '[]' 1 3 | %{says} ID-COUNT
// ID-COUNT: axis 2 is given 3 rows, but the axis before it has 2 row ids
!levels = !jagged.layout<?x[?]x[?], i32>
func.func @row_ids(%outer: !list, %inner: !list, %m: index, %n: index) -> !levels {
  %layout = jagged.from_row_ids %outer, %inner rows %m, %n : (!list, !list, index, index) -> !levels
  return %layout : !levels
}

// The reshape must not lose this check.
// RUN: %{fault-everywhere} --function pack '[1,2,3]' '[0,2,4]' | %{says} COVER
// COVER: axis 1 has 2 rows of length 2, which do not make up its 3 items
!pairs = !jagged.tensor<?x[2]xi8>
func.func @pack(%values: tensor<?xi8>, %layout: !jagged.layout<?x[2]>) -> tensor<?x2xi8> {
  %x = jagged.pack %values by %layout : (tensor<?xi8>, !jagged.layout<?x[2]>) -> !pairs
  %dense = jagged.to_dense %x : (!pairs) -> tensor<?x2xi8>
  return %dense : tensor<?x2xi8>
}

// RUN: %{fault-everywhere} --function assume_ones '[[],[1,2],[3]]' | %{says} NOT-ONE
// NOT-ONE: row 0 of axis 1 has length 0, but was assumed to have length 1
// RUN: %{fault-everywhere} --function assume_ones '[[1]]' | %{says} ROW-COUNT
// ROW-COUNT: there are 1 rows, but 3 were assumed
func.func @assume_ones(%x: !rows) -> tensor<3x1xi8> {
  %ones = jagged.assume %x : !rows to !jagged.tensor<3x[1]xi8>
  %dense = jagged.to_dense %ones : (!jagged.tensor<3x[1]xi8>) -> tensor<3x1xi8>
  return %dense : tensor<3x1xi8>
}

// RUN: %{fault-everywhere} --function assume_short '[[1],[1,2,3]]' | %{says} TOO-LONG
// TOO-LONG: row 1 of axis 1 has length 3, but was assumed to have length 0 to 2
func.func @assume_short(%x: !rows) -> !jagged.tensor<?x[0 to 2]xi8> {
  %short = jagged.assume %x : !rows to !jagged.tensor<?x[0 to 2]xi8>
  return %short : !jagged.tensor<?x[0 to 2]xi8>
}

// RUN: %{fault-everywhere} --function compact 'values=[1,2]' '[1,3]' | %{says} WINDOW
// WINDOW: ends at offset 3, but there are only 2 items
func.func @compact(%x: !rows) -> !rows {
  %y = jagged.compact %x : (!rows) -> !rows
  return %y : !rows
}
