// Upstream's slices and reshapes are particular about a static size of 0.
// RUN: jagged-opt %s --jagged-to-llvm=portable=true -o /dev/null

!rows = !jagged.tensor<?x[?]x0xi8>
!ones = !jagged.tensor<?x[1]x0xi8>
!no_items = !jagged.tensor<3x[0]xi8>

// RUN: %{run-everywhere} --function resize '[[],[],[]]' '[[[]]]' 2 | %{expect} RESIZE
// RESIZE{LITERAL}: tensor<2x0xi8> = [[], []]
// RESIZE{LITERAL}: tensor<1x1x2xi8> = [[[0, 0]]]
func.func @resize(%x: !no_items, %y: !ones, %n: index) -> (tensor<?x?xi8>, tensor<?x?x?xi8>) {
  %a = jagged.to_dense %x sizes [0 = %n] : (!no_items, index) -> tensor<?x?xi8>
  %b = jagged.to_dense %y sizes [2 = %n] : (!ones, index) -> tensor<?x?x?xi8>
  return %a, %b : tensor<?x?xi8>, tensor<?x?x?xi8>
}

// RUN: %{run-everywhere} --function grow '[[],[]]' '[[[]]]' '[[],[]]' | %{expect} GROW
// GROW{LITERAL}: tensor<2x1xi8> = [[0], [0]]
// GROW{LITERAL}: tensor<1x1x2xi8> = [[[0, 0]]]
// GROW{LITERAL}: tensor<2x1xi8> = [[0], [0]]
func.func @grow(%x: !jagged.tensor<?x[0]xi8>, %y: !rows, %z: tensor<?x0xi8>)
    -> (tensor<?x1xi8>, tensor<?x1x2xi8>, tensor<?x1xi8>) {
  %a = jagged.to_dense %x : (!jagged.tensor<?x[0]xi8>) -> tensor<?x1xi8>
  %b = jagged.to_dense %y : (!rows) -> tensor<?x1x2xi8>
  %c = jagged.pad %z low [0, 1] high [0, 0] : (tensor<?x0xi8>) -> tensor<?x1xi8>
  return %a, %b, %c : tensor<?x1xi8>, tensor<?x1x2xi8>, tensor<?x1xi8>
}

// RUN: %{run-everywhere} --function trim 'values=[[],[],[]]' '[1,2]' | %{expect} TRIM
// TRIM{LITERAL}: !jagged.tensor<1x[?]x0xi8> = [[[]]]
// TRIM{LITERAL}: !jagged.tensor<1x[1]x0xi8> = [[[]]]
func.func @trim(%x: !rows) -> (!rows, !ones) {
  %compact = jagged.compact %x : (!rows) -> !rows
  %ones = jagged.assume %x : !rows to !ones
  return %compact, %ones : !rows, !ones
}

// RUN: %{run-everywhere} --function keep_nothing '[[1],[2]]' | %{expect} NOTHING
// NOTHING{LITERAL}: tensor<2x0xi8> = [[], []]
func.func @keep_nothing(%x: !jagged.tensor<2x[1]xi8>) -> tensor<?x0xi8> {
  %dense = jagged.to_dense %x keep last : (!jagged.tensor<2x[1]xi8>) -> tensor<?x0xi8>
  return %dense : tensor<?x0xi8>
}

// RUN: %{run-everywhere} --function grow_inner '[[]]' | %{expect} INNER
// INNER{LITERAL}: tensor<1x1x3xi8> = [[[0, 0, 0]]]
func.func @grow_inner(%x: !jagged.tensor<?x[0]x2xi8>) -> tensor<?x1x3xi8> {
  %dense = jagged.to_dense %x : (!jagged.tensor<?x[0]x2xi8>) -> tensor<?x1x3xi8>
  return %dense : tensor<?x1x3xi8>
}
