// DEFINE: %{max} = 9223372036854775807
// DEFINE: %{table} = '[-8,15,1099511627779,%{max},%{max}]' '[2,0,3,1,4]'

!list = tensor<?xi64>
!ids = !jagged.tensor<?x[?]xi64>
func.func @rows(%x: !ids, %sorted: !list, %slots: !list, %miss: i64) -> (!ids, !list) {
  %y = jagged.remap %x sorted(%sorted, %slots) miss %miss : (!ids, !list, !list, i64) -> !ids
  %offsets = jagged.offsets %y : (!ids) -> !list
  return %y, %offsets : !ids, !list
}

// Ids are compared as signed 64-bit numbers: 3 is the low half of 2^40+3.
// RUN: %{run-everywhere} --function rows '[[15,16],[],[1099511627779,-8,3]]' %{table} 4 \
// RUN:   | %{expect} ROWS
// ROWS{LITERAL}: !jagged.tensor<3x[?]xi64> = [[0, 4], [], [3, 2, 4]]

// The mark of an unused entry is no id, and the window stays as it is.
// RUN: %{run-everywhere} --function rows 'values=[0,%{max},-9223372036854775808,15,0]' '[1,3,4]' \
// RUN:   %{table} -1 | %{expect} EXTREMES
// EXTREMES{LITERAL}: !jagged.tensor<2x[?]xi64> = [[-1, -1], [0]]
// EXTREMES: tensor<3xi64> = [1, 3, 4]

// RUN: %{run-everywhere} --function rows '[[0],[1]]' '[]' '[]' 7 | %{expect} NO-TABLE
// NO-TABLE{LITERAL}: !jagged.tensor<2x[?]xi64> = [[7], [7]]

// 248 and -8 have the same bits.
// RUN: %{run-everywhere} --function narrow '[[-8,15],[1,15]]' '[248,15]' -8 '[[[[15,1]],[]]]' \
// RUN:   %{table} 4 | %{expect} NARROW
// NARROW{LITERAL}: tensor<2x2xi64> = [[2, 0], [4, 0]]
// NARROW{LITERAL}: tensor<2xi64> = [4, 0]
// NARROW{LITERAL}: tensor<i64> = 2
// NARROW{LITERAL}: !jagged.tensor<1x[?]x[?]x2xi64> = [[[[0, 4]], []]]
!nested = !jagged.tensor<?x[?]x[?]x2xi32>
!mapped = !jagged.tensor<?x[?]x[?]x2xi64>
func.func @narrow(%a: tensor<?x2xi8>, %b: tensor<?xui8>, %c: tensor<index>, %d: !nested,
                  %sorted: !list, %slots: !list, %miss: i64)
    -> (tensor<?x2xi64>, !list, tensor<i64>, !mapped) {
  %signed = jagged.remap %a sorted(%sorted, %slots) miss %miss
      : (tensor<?x2xi8>, !list, !list, i64) -> tensor<?x2xi64>
  %unsigned = jagged.remap %b sorted(%sorted, %slots) miss %miss
      : (tensor<?xui8>, !list, !list, i64) -> !list
  %one = jagged.remap %c sorted(%sorted, %slots) miss %miss
      : (tensor<index>, !list, !list, i64) -> tensor<i64>
  %nested = jagged.remap %d sorted(%sorted, %slots) miss %miss
      : (!nested, !list, !list, i64) -> !mapped
  return %signed, %unsigned, %one, %nested : tensor<?x2xi64>, !list, tensor<i64>, !mapped
}
