!rows = !jagged.tensor<?x[?]xi64>

func.func @width(%x: !rows, %width: index, %fill: i64) -> (tensor<?x?xi64>, tensor<?x2xi64>) {
  %dynamic = jagged.to_dense %x fill %fill sizes [1 = %width]
      : (!rows, i64, index) -> tensor<?x?xi64>
  %static = jagged.to_dense %x fill %fill : (!rows, i64) -> tensor<?x2xi64>
  return %dynamic, %static : tensor<?x?xi64>, tensor<?x2xi64>
}

// Offsets need not start at 0 or end at the last value.
// RUN: %{run-everywhere} --function width 'values=[10,11,12,13,14,15,16]' '[2,4,4,5]' 3 -1 \
// RUN:   | %{expect} WINDOW
// WINDOW{LITERAL}: tensor<3x3xi64> = [[12, 13, -1], [-1, -1, -1], [14, -1, -1]]
// WINDOW{LITERAL}: tensor<3x2xi64> = [[12, 13], [-1, -1], [14, -1]]

// RUN: %{run-everywhere} --function width 'values=[]' '[0,0,0,0]' 0 9 | %{expect} NO-VALUES
// NO-VALUES{LITERAL}: tensor<3x0xi64> = [[], [], []]
// NO-VALUES{LITERAL}: tensor<3x2xi64> = [[9, 9], [9, 9], [9, 9]]

// A double cannot hold this fill.
// RUN: %{run-everywhere} --function width '[[4],[]]' 1 4611686018427387905 | %{expect} WIDE-FILL
// WIDE-FILL{LITERAL}: tensor<2x1xi64> = [[4], [4611686018427387905]]

func.func @natural(%x: !rows, %rows: index) -> (tensor<?x?xi64>, tensor<?x?xi64>, tensor<5x1xi64>) {
  %all = jagged.to_dense %x : (!rows) -> tensor<?x?xi64>
  %some = jagged.to_dense %x sizes [0 = %rows] : (!rows, index) -> tensor<?x?xi64>
  %more = jagged.to_dense %x : (!rows) -> tensor<5x1xi64>
  return %all, %some, %more : tensor<?x?xi64>, tensor<?x?xi64>, tensor<5x1xi64>
}

// The width is the longest row, measured before any row is dropped.
// RUN: %{run-everywhere} --function natural '[[1,2],[3],[4,5,6],[7]]' 1 | %{expect} NATURAL
// NATURAL{LITERAL}: tensor<4x3xi64> = [[1, 2, 0], [3, 0, 0], [4, 5, 6], [7, 0, 0]]
// NATURAL{LITERAL}: tensor<1x3xi64> = [[1, 2, 0]]
// NATURAL{LITERAL}: tensor<5x1xi64> = [[1], [3], [4], [7], [0]]

// RUN: %{run-everywhere} --function natural '[]' 2 | %{expect} NO-ROWS
// NO-ROWS{LITERAL}: tensor<0x0xi64> = []
// NO-ROWS{LITERAL}: tensor<2x0xi64> = [[], []]
// NO-ROWS{LITERAL}: tensor<5x1xi64> = [[0], [0], [0], [0], [0]]

// RUN: %{run-everywhere} --function sides '[[1,2,3,4],[5]]' | %{expect} SIDES
// SIDES{LITERAL}: tensor<2x3xi16> = [[2, 3, 4], [0, 0, 5]]
// SIDES{LITERAL}: tensor<2x3xi16> = [[1, 2, 3], [0, 0, 5]]
// SIDES{LITERAL}: tensor<2x3xi16> = [[2, 3, 4], [5, 0, 0]]
!two = !jagged.tensor<2x[?]xi16, i32>
func.func @sides(%x: !two) -> (tensor<2x3xi16>, tensor<2x3xi16>, tensor<2x3xi16>) {
  %a = jagged.to_dense %x pad_side left keep last : (!two) -> tensor<2x3xi16>
  %b = jagged.to_dense %x pad_side left : (!two) -> tensor<2x3xi16>
  %c = jagged.to_dense %x keep last : (!two) -> tensor<2x3xi16>
  return %a, %b, %c : tensor<2x3xi16>, tensor<2x3xi16>, tensor<2x3xi16>
}

!nested = !jagged.tensor<?x[?]x[?]xi8>
func.func @nested(%x: !nested) -> (tensor<?x?x?xi8>, tensor<?x2x2xi8>) {
  %a = jagged.to_dense %x : (!nested) -> tensor<?x?x?xi8>
  %b = jagged.to_dense %x pad_side left keep last : (!nested) -> tensor<?x2x2xi8>
  return %a, %b : tensor<?x?x?xi8>, tensor<?x2x2xi8>
}

// RUN: %{run-everywhere} --function nested '[[[1],[2,3,4],[5]],[[]]]' | %{expect} NESTED
// NESTED{LITERAL}: tensor<2x3x3xi8> = [[[1, 0, 0], [2, 3, 4], [5, 0, 0]], [[0, 0, 0], [0, 0, 0], [0, 0, 0]]]
// NESTED{LITERAL}: tensor<2x2x2xi8> = [[[3, 4], [0, 5]], [[0, 0], [0, 0]]]

// A longer row and a bad offset lie outside the window.
// RUN: %{run-everywhere} --function nested 'values=[1,2,3,4,5]' '[1,2]' '[0,4,5,-7]' \
// RUN:   | %{expect} NESTED-WINDOW
// NESTED-WINDOW{LITERAL}: tensor<1x1x1xi8> = [[[5]]]
// NESTED-WINDOW{LITERAL}: tensor<1x2x2xi8> = [[[0, 0], [0, 5]]]

// Inner axes are cut and filled at their end, whatever the side.
// RUN: %{run-everywhere} --function inner '[[[1,2],[3,4]],[[5,6]]]' 9 3 | %{expect} INNER
// INNER{LITERAL}: tensor<2x2x2xi32> = [[[1, 2], [3, 4]], [[5, 6], [9, 9]]]
// INNER{LITERAL}: tensor<2x2x1xi32> = [[[1], [3]], [[9], [5]]]
// INNER{LITERAL}: tensor<2x1x3xi32> = [[[3, 4, 9]], [[5, 6, 9]]]
!vectors = !jagged.tensor<?x[?]x?xi32>
func.func @inner(%x: !vectors, %fill: i32, %n: index)
    -> (tensor<?x?x?xi32>, tensor<?x?x1xi32>, tensor<?x1x?xi32>) {
  %a = jagged.to_dense %x fill %fill : (!vectors, i32) -> tensor<?x?x?xi32>
  %b = jagged.to_dense %x fill %fill pad_side left keep last : (!vectors, i32) -> tensor<?x?x1xi32>
  %c = jagged.to_dense %x fill %fill sizes [2 = %n] pad_side left keep last
      : (!vectors, i32, index) -> tensor<?x1x?xi32>
  return %a, %b, %c : tensor<?x?x?xi32>, tensor<?x?x1xi32>, tensor<?x1x?xi32>
}

// RUN: %{run-everywhere} --function tensor_fills '[[[[1,2],[3,4]]]]' '[8,9]' '[[6],[7]]' 5 \
// RUN:   | %{expect} FILLS
// FILLS{LITERAL}: tensor<1x2x2x2xi8> = [[[[1, 2], [3, 4]], [[8, 9], [8, 9]]]]
// FILLS{LITERAL}: tensor<1x2x2x2xi8> = [[[[6, 6], [7, 7]], [[1, 2], [3, 4]]]]
// FILLS{LITERAL}: tensor<1x2x2x2xi8> = [[[[1, 2], [3, 4]], [[5, 5], [5, 5]]]]
!squares = !jagged.tensor<?x[?]x2x2xi8>
!padded = tensor<?x2x2x2xi8>
func.func @tensor_fills(%x: !squares, %row: tensor<2xi8>, %column: tensor<?x?xi8>,
                        %scalar: tensor<i8>) -> (!padded, !padded, !padded) {
  %a = jagged.to_dense %x fill %row : (!squares, tensor<2xi8>) -> !padded
  %b = jagged.to_dense %x fill %column pad_side left : (!squares, tensor<?x?xi8>) -> !padded
  %c = jagged.to_dense %x fill %scalar : (!squares, tensor<i8>) -> !padded
  return %a, %b, %c : !padded, !padded, !padded
}
