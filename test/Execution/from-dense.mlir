!layout = !jagged.layout<?x[?]>
!rows = !jagged.tensor<?x[?]xi32>

func.func @sides(%dense: tensor<?x?xi32>, %layout: !layout) -> (!rows, !rows) {
  %a = jagged.from_dense %dense by %layout : (tensor<?x?xi32>, !layout) -> !rows
  %b = jagged.from_dense %dense by %layout pad_side left keep last
      : (tensor<?x?xi32>, !layout) -> !rows
  return %a, %b : !rows, !rows
}

// Items that did not fit come back as zeros. The layout is a window.
// RUN: %{run-everywhere} --function sides '[[1,2],[3,4],[5,6]]' '[2,5,5,6]' | %{expect} SIDES
// SIDES{LITERAL}: !jagged.tensor<3x[?]xi32> = [[1, 2, 0], [], [5]]
// SIDES{LITERAL}: !jagged.tensor<3x[?]xi32> = [[0, 1, 2], [], [6]]

// RUN: %{run-everywhere} --function sides '[[],[]]' '[0,0,2]' | %{expect} NO-CELLS
// NO-CELLS{LITERAL}: !jagged.tensor<2x[?]xi32> = [[], [0, 0]]

// RUN: %{run-everywhere} --function nested '[[[[1],[2]],[[3],[4]]],[[[5],[6]],[[7],[8]]]]' \
// RUN:   '[0,3,4]' '[0,1,3,4,5]' | %{expect} NESTED
// NESTED{LITERAL}: !jagged.tensor<2x[?]x[?]x1xi8, i32> = [[[[1]], [[3], [4]], [[0]]], [[[5]]]]
// NESTED{LITERAL}: !jagged.tensor<2x[?]x[?]x1xi8, i32> = [[[[0]], [[1], [2]], [[4]]], [[[8]]]]
!levels = !jagged.layout<?x[?]x[?], i32>
!nested = !jagged.tensor<?x[?]x[?]x?xi8, i32>
func.func @nested(%dense: tensor<?x2x2x?xi8>, %layout: !levels) -> (!nested, !nested) {
  %a = jagged.from_dense %dense by %layout : (tensor<?x2x2x?xi8>, !levels) -> !nested
  %b = jagged.from_dense %dense by %layout pad_side left keep last
      : (tensor<?x2x2x?xi8>, !levels) -> !nested
  return %a, %b : !nested, !nested
}

// RUN: %{run-everywhere} --function uniform '[[1,2,3],[4,5,6]]' '[0,2,4]' | %{expect} UNIFORM
// UNIFORM{LITERAL}: tensor<4xi8> = [2, 3, 5, 6]
!uniform = !jagged.tensor<?x[uniform]xi8>
func.func @uniform(%dense: tensor<?x?xi8>, %layout: !jagged.layout<?x[uniform]>) -> tensor<?xi8> {
  %x = jagged.from_dense %dense by %layout pad_side left
      : (tensor<?x?xi8>, !jagged.layout<?x[uniform]>) -> !uniform
  %values = jagged.values %x : (!uniform) -> tensor<?xi8>
  return %values : tensor<?xi8>
}

// A copy of the offsets is the same structure as the original.
// RUN: %{run-everywhere} --function round_trip '[[1],[2,3]]' '[0,1,3]' | %{expect} ROUND-TRIP
// ROUND-TRIP-COUNT-3: !jagged.tensor<2x[?]xi32> = {{\[}}[1], [2, 3]]
func.func @round_trip(%x: !rows, %copy: !layout) -> (!rows, !rows, !rows) {
  %own = jagged.layout %x : (!rows) -> !layout
  %dense = jagged.to_dense %x : (!rows) -> tensor<?x?xi32>
  %folded = jagged.from_dense %dense by %own : (tensor<?x?xi32>, !layout) -> !rows
  %y = jagged.from_dense %dense by %copy : (tensor<?x?xi32>, !layout) -> !rows
  %values = jagged.values %y : (!rows) -> tensor<?xi32>
  %mixed = jagged.pack %values by %own : (tensor<?xi32>, !layout) -> !rows
  return %folded, %y, %mixed : !rows, !rows, !rows
}
