!rows = !jagged.tensor<?x[?]xi32>
func.func @rows(%x: !rows, %index: tensor<?xi64>) -> (!rows, tensor<?xi32>, tensor<?xi64>) {
  %y = jagged.getitem %x[%index] : (!rows, tensor<?xi64>) -> !rows
  %values = jagged.values %y : (!rows) -> tensor<?xi32>
  %offsets = jagged.offsets %y : (!rows) -> tensor<?xi64>
  return %y, %values, %offsets : !rows, tensor<?xi32>, tensor<?xi64>
}

// RUN: %{run-everywhere} --function rows '[[1,2,3],[4],[5,6]]' '[-1,0]' | %{expect} NEGATIVE
// NEGATIVE{LITERAL}: !jagged.tensor<2x[?]xi32> = [[5, 6], [1, 2, 3]]

// RUN: %{run-everywhere} --function rows '[[],[8],[]]' '[0,2]' | %{expect} NO-VALUES
// NO-VALUES: tensor<0xi32> = []
// NO-VALUES: tensor<3xi64> = [0, 0, 0]

// RUN: %{run-everywhere} --function rows '[]' '[]' | %{expect} NO-ROWS
// NO-ROWS: tensor<0xi32> = []
// NO-ROWS: tensor<1xi64> = [0]

// RUN: %{run-everywhere} --function nested 'values=[[9],[1],[2],[3],[9]]' '[1,3,3,4]' \
// RUN:   '[0,1,3,3,4,5]' '[2,0,1,-3]' | %{expect} NESTED
// NESTED{LITERAL}: !jagged.tensor<4x[?]x[?]x1xi8, i32> = [[[[3]]], [[[1], [2]], []], [], [[[1], [2]], []]]
!nested = !jagged.tensor<?x[?]x[?]x?xi8, i32>
func.func @nested(%x: !nested, %index: tensor<4xi8>) -> !nested {
  %y = jagged.getitem %x[%index] : (!nested, tensor<4xi8>) -> !nested
  return %y : !nested
}

// RUN: %{run-everywhere} --function pairs '[[1,2],[3,4]]' '[1,1,0]' | %{expect} PAIRS
// PAIRS{LITERAL}: tensor<3x2xi8> = [[3, 4], [3, 4], [1, 2]]
// PAIRS{LITERAL}: tensor<3x1xi8> = [[4], [4], [2]]
!pairs = !jagged.tensor<?x[2]xi8>
func.func @pairs(%x: !pairs, %index: tensor<?xui32>) -> (tensor<?x2xi8>, tensor<?x1xi8>) {
  %y = jagged.getitem %x[%index] : (!pairs, tensor<?xui32>) -> !pairs
  %whole = jagged.to_dense %y : (!pairs) -> tensor<?x2xi8>
  %last = jagged.to_dense %y keep last : (!pairs) -> tensor<?x1xi8>
  return %whole, %last : tensor<?x2xi8>, tensor<?x1xi8>
}

// RUN: %{run-everywhere} --function dense '[[1,2],[3,4],[5,6]]' '[7,8,9]' '[[2,-3],[1,1]]' -1 \
// RUN:   | %{expect} DENSE
// DENSE{LITERAL}: tensor<2x2x2xi16> = [[[5, 6], [1, 2]], [[3, 4], [3, 4]]]
// DENSE{LITERAL}: tensor<2x2xi16> = [[9, 7], [8, 8]]
// DENSE{LITERAL}: tensor<2xi16> = [5, 6]
// DENSE{LITERAL}: tensor<i16> = 9
func.func @dense(%a: tensor<?x?xi16>, %b: tensor<3xi16>, %grid: tensor<?x2xi32>, %one: tensor<index>)
    -> (tensor<?x2x?xi16>, tensor<?x2xi16>, tensor<?xi16>, tensor<i16>) {
  %rows = jagged.getitem %a[%grid] : (tensor<?x?xi16>, tensor<?x2xi32>) -> tensor<?x2x?xi16>
  %items = jagged.getitem %b[%grid] : (tensor<3xi16>, tensor<?x2xi32>) -> tensor<?x2xi16>
  %row = jagged.getitem %a[%one] : (tensor<?x?xi16>, tensor<index>) -> tensor<?xi16>
  %item = jagged.getitem %b[%one] : (tensor<3xi16>, tensor<index>) -> tensor<i16>
  return %rows, %items, %row, %item : tensor<?x2x?xi16>, tensor<?x2xi16>, tensor<?xi16>, tensor<i16>
}
