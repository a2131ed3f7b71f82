// Canonicalization makes these reshapes, slices and dense pads. The results must not change.

// RUN: %{run-everywhere} --function length_one '[[[1,2]],[[3,4]]]' '[8,9]' | %{expect} ONE
// ONE{LITERAL}: tensor<2x1x2xi32> = [[[1, 2]], [[3, 4]]]
// ONE{LITERAL}: tensor<2x2x2xi32> = [[[8, 9], [1, 2]], [[8, 9], [3, 4]]]
// ONE{LITERAL}: tensor<3x1x1xi32> = [[[1]], [[3]], [[0]]]
!ones = !jagged.tensor<?x[1]x2xi32>
func.func @length_one(%x: !ones, %fill: tensor<2xi32>)
    -> (tensor<?x?x?xi32>, tensor<?x2x2xi32>, tensor<3x1x1xi32>) {
  %a = jagged.to_dense %x : (!ones) -> tensor<?x?x?xi32>
  %b = jagged.to_dense %x fill %fill pad_side left : (!ones, tensor<2xi32>) -> tensor<?x2x2xi32>
  %c = jagged.to_dense %x : (!ones) -> tensor<3x1x1xi32>
  return %a, %b, %c : tensor<?x?x?xi32>, tensor<?x2x2xi32>, tensor<3x1x1xi32>
}

!triples = !jagged.tensor<?x[3]xi8>
func.func @fixed(%x: !triples) -> (tensor<?x?xi8>, tensor<?x2xi8>, tensor<?x4xi8>) {
  %a = jagged.to_dense %x : (!triples) -> tensor<?x?xi8>
  %b = jagged.to_dense %x keep last : (!triples) -> tensor<?x2xi8>
  %c = jagged.to_dense %x pad_side left : (!triples) -> tensor<?x4xi8>
  return %a, %b, %c : tensor<?x?xi8>, tensor<?x2xi8>, tensor<?x4xi8>
}

// RUN: %{run-everywhere} --function fixed '[[1,2,3],[4,5,6]]' | %{expect} FIXED
// FIXED{LITERAL}: tensor<2x3xi8> = [[1, 2, 3], [4, 5, 6]]
// FIXED{LITERAL}: tensor<2x2xi8> = [[2, 3], [5, 6]]
// FIXED{LITERAL}: tensor<2x4xi8> = [[0, 1, 2, 3], [0, 4, 5, 6]]

// The longest of no rows is 0, whatever the type says.
// RUN: %{run-everywhere} --function fixed '[]' | %{expect} NO-ROWS
// NO-ROWS: tensor<0x0xi8> = []
// NO-ROWS: tensor<0x2xi8> = []
// NO-ROWS: tensor<0x4xi8> = []

!uniform = !jagged.tensor<?x[uniform]xi16>
func.func @uniform(%x: !uniform, %width: index) -> (tensor<?x?xi16>, tensor<?x?xi16>) {
  %a = jagged.to_dense %x : (!uniform) -> tensor<?x?xi16>
  %b = jagged.to_dense %x sizes [1 = %width] pad_side left keep last
      : (!uniform, index) -> tensor<?x?xi16>
  return %a, %b : tensor<?x?xi16>, tensor<?x?xi16>
}

// RUN: %{run-everywhere} --function uniform '[[1,2],[3,4]]' 1 | %{expect} CUT
// CUT{LITERAL}: tensor<2x2xi16> = [[1, 2], [3, 4]]
// CUT{LITERAL}: tensor<2x1xi16> = [[2], [4]]

// RUN: %{run-everywhere} --function uniform '[[1,2],[3,4]]' 3 | %{expect} GROW
// GROW{LITERAL}: tensor<2x3xi16> = [[0, 1, 2], [0, 3, 4]]

// RUN: %{run-everywhere} --function uniform '[[],[]]' 1 | %{expect} EMPTY
// EMPTY{LITERAL}: tensor<2x0xi16> = [[], []]
// EMPTY{LITERAL}: tensor<2x1xi16> = [[0], [0]]

// RUN: %{run-everywhere} --function mixed '[[[1,2],[3,4]]]' '[[[1],[]],[[2,3],[4]]]' '[[],[]]' \
// RUN:   | %{expect} MIXED
// MIXED{LITERAL}: tensor<1x3x1xi8> = [[[2], [4], [0]]]
// MIXED{LITERAL}: tensor<2x2x2xi8> = [[[1, 0], [0, 0]], [[2, 3], [4, 0]]]
// MIXED{LITERAL}: tensor<2x0xi8> = [[], []]
!both = !jagged.tensor<?x[2]x[uniform]xi8>
!outer = !jagged.tensor<?x[2]x[?]xi8>
!empty = !jagged.tensor<?x[0]xi8>
func.func @mixed(%x: !both, %y: !outer, %z: !empty)
    -> (tensor<?x3x1xi8>, tensor<?x?x?xi8>, tensor<?x?xi8>) {
  %a = jagged.to_dense %x keep last : (!both) -> tensor<?x3x1xi8>
  %b = jagged.to_dense %y : (!outer) -> tensor<?x?x?xi8>
  %c = jagged.to_dense %z : (!empty) -> tensor<?x?xi8>
  return %a, %b, %c : tensor<?x3x1xi8>, tensor<?x?x?xi8>, tensor<?x?xi8>
}

// `assume` trims the window, so that the reshape sees only its values.
// RUN: %{run-everywhere} --function assumed 'values=[9,1,2,3,4,9]' '[1,3,5]' | %{expect} ASSUMED
// ASSUMED{LITERAL}: tensor<2x2xi8> = [[1, 2], [3, 4]]
// ASSUMED: tensor<3xi64> = [0, 2, 4]
!pairs = !jagged.tensor<2x[2]xi8>
func.func @assumed(%x: !jagged.tensor<?x[?]xi8>) -> (tensor<?x?xi8>, tensor<?xi64>) {
  %pairs = jagged.assume %x : !jagged.tensor<?x[?]xi8> to !pairs
  %dense = jagged.to_dense %pairs : (!pairs) -> tensor<?x?xi8>
  %offsets = jagged.offsets %pairs : (!pairs) -> tensor<?xi64>
  return %dense, %offsets : tensor<?x?xi8>, tensor<?xi64>
}

// As many values as rows does not mean one value in each.
// RUN: %{run-everywhere} --function same_total '[1,2,3]' '[0,2,1]' | %{expect} TOTAL
// TOTAL{LITERAL}: tensor<3x1xi8> = [[0], [1], [3]]
func.func @same_total(%values: tensor<3xi8>, %lengths: tensor<3xi64>) -> tensor<3x1xi8> {
  %layout = jagged.from_lengths %lengths : (tensor<3xi64>) -> !jagged.layout<3x[?]>
  %x = jagged.pack %values by %layout
      : (tensor<3xi8>, !jagged.layout<3x[?]>) -> !jagged.tensor<3x[?]xi8>
  %dense = jagged.to_dense %x : (!jagged.tensor<3x[?]xi8>) -> tensor<3x1xi8>
  return %dense : tensor<3x1xi8>
}
