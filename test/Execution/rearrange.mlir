!list = tensor<?xi8>
!grid = tensor<?x?xi8>
!rows = !jagged.tensor<?x[?]xi8>
!nested = !jagged.tensor<?x[?]x[?]xi8>

// The offsets are a window, for [[1, 2], [], [3]].
// RUN: %{run-everywhere} --function structure 'values=[9,1,2,3,9]' '[1,3,3,4]' '[[4],[5],[6]]' \
// RUN:   '[2,0,1]' | %{expect} STRUCTURE
// STRUCTURE{LITERAL}: !jagged.tensor<6x[?]xi8> = [[4], [5], [6], [1, 2], [], [3]]
// STRUCTURE{LITERAL}: !jagged.tensor<3x[?]xi8> = [[1, 2, 4], [5], [3, 6]]
// STRUCTURE{LITERAL}: !jagged.tensor<3x[?]x[?]xi8> = [[[1, 2], []], [], [[3]]]
// STRUCTURE{LITERAL}: tensor<3xi8> = [1, 2, 3]
func.func @structure(%x: !rows, %dense: !grid, %lengths: tensor<?xi64>)
    -> (!rows, !rows, !nested, !list) {
  %more = jagged.concat %dense, %x axis 0 : (!grid, !rows) -> !rows
  %longer = jagged.concat %x, %dense axis 1 : (!rows, !grid) -> !rows
  %groups = jagged.regroup %x by %lengths : (!rows, tensor<?xi64>) -> !nested
  %items = jagged.flatten %x : (!rows) -> !list
  return %more, %longer, %groups, %items : !rows, !rows, !nested, !list
}

// RUN: %{run-everywhere} --function attention '[[1,2,3],[4,5,6],[7,8,9]]' \
// RUN:   '[[1,0,1],[0,0,0],[0,1,0]]' -1 | %{expect} ATTENTION
// ATTENTION{LITERAL}: !jagged.tensor<3x[?]xi8, i32> = [[1, 3], [], [8]]
// ATTENTION{LITERAL}: tensor<3x3xi8> = [[1, -1, 3], [-1, -1, -1], [-1, 8, -1]]
!narrow = !jagged.tensor<?x[?]xi8, i32>
func.func @attention(%dense: !grid, %mask: !grid, %fill: i8) -> (!narrow, !grid) {
  %x = jagged.unpad %dense by %mask narrow : (!grid, !grid) -> !narrow
  %back = jagged.repad %x by %mask fill %fill : (!narrow, !grid, i8) -> !grid
  return %x, %back : !narrow, !grid
}
