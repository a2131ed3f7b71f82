// Corners in which a rewrite could change what a program gives.

!rows = !jagged.tensor<?x[?]xf32>

// RUN: %{run-everywhere} --function windows '[[1,2],[3],[4,5]]' | %{expect} WINDOWS
// WINDOWS: tensor<3xf32> = [3.0, 4.0, 5.0]
// WINDOWS: tensor<3xf32> = [3.0, 4.0, 5.0]
// WINDOWS: tensor<5xf32> = [0.0, 0.0, 3.0, 4.0, 5.0]
func.func @windows(%x: !rows) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %window = jagged.getitem %x[1:] : (!rows) -> !rows
  %longer = jagged.pad %window low [0, 0] high [0, 1] : (!rows) -> !rows
  %cropped = jagged.pad %longer low [0, 0] high [0, -1] : (!rows) -> !rows
  %compact = jagged.compact %cropped : (!rows) -> !rows
  %sliced = jagged.getitem %window[:, %c0:] : (!rows, index) -> !rows
  %also = jagged.compact %sliced : (!rows) -> !rows
  %dense = jagged.to_dense %window : (!rows) -> tensor<?x?xf32>
  %layout = jagged.layout %window : (!rows) -> !jagged.layout<?x[?]>
  %back = jagged.from_dense %dense by %layout : (tensor<?x?xf32>, !jagged.layout<?x[?]>) -> !rows
  %a = jagged.values %compact : (!rows) -> tensor<?xf32>
  %b = jagged.values %also : (!rows) -> tensor<?xf32>
  %c = jagged.values %back : (!rows) -> tensor<?xf32>
  return %a, %b, %c : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// RUN: %{run-everywhere} --function constant_tensors '[[1,2,3],[4,5,6]]' '[[1,2,3]]' '[[[1,2]],[]]' \
// RUN:   | %{expect} CONSTANTS
// CONSTANTS{LITERAL}: !jagged.tensor<2x[?]xf32> = [[1.0, 2.0], [4.0, 5.0]]
// CONSTANTS: tensor<1xf32> = [2.0]
// CONSTANTS{LITERAL}: tensor<2x1x3xf32> = [[[1.0, 2.0, 0.0]], [[0.0, 0.0, 0.0]]]
func.func @constant_tensors(%a: tensor<2x3xf32>, %even: !jagged.tensor<?x[3]xf32>,
                            %pairs: !jagged.tensor<?x[?]x2xf32>)
    -> (!jagged.tensor<2x[?]xf32>, tensor<?xf32>, tensor<?x?x3xf32>) {
  %stops = arith.constant dense<2> : tensor<2xi64>
  %position = arith.constant dense<1> : tensor<i64>
  %fill = arith.constant dense<0.0> : tensor<2xf32>
  %heads = jagged.getitem %a[:, :%stops] : (tensor<2x3xf32>, tensor<2xi64>) -> !jagged.tensor<2x[?]xf32>
  %seconds = jagged.getitem %even[:, %position] : (!jagged.tensor<?x[3]xf32>, tensor<i64>) -> tensor<?xf32>
  %dense = jagged.to_dense %pairs fill %fill : (!jagged.tensor<?x[?]x2xf32>, tensor<2xf32>) -> tensor<?x?x2xf32>
  %wider = jagged.pad %dense low [0, 0, 0] high [0, 0, 1] : (tensor<?x?x2xf32>) -> tensor<?x?x3xf32>
  return %heads, %seconds, %wider : !jagged.tensor<2x[?]xf32>, tensor<?xf32>, tensor<?x?x3xf32>
}

// RUN: not jagged-run %s --function odd_width '[[1,2,3]]' 2>&1 | FileCheck %s --check-prefix=ODD
// ODD: rows of 4 bits must have an even width
func.func @odd_width(%x: tensor<1x3xf32>) -> tensor<?x?xui8> {
  %any = tensor.cast %x : tensor<1x3xf32> to tensor<?x?xf32>
  %bytes = jagged.quantize_rows %any bits 4 : (tensor<?x?xf32>) -> tensor<?x?xui8>
  return %bytes : tensor<?x?xui8>
}

// RUN: jagged-opt %s --jagged-unpad -o %t
// RUN: %{run-everywhere} --function inner_size '[[[1,2]],[]]' '[[1,0],[1,1]]' | %{expect} INNER
// INNER{LITERAL}: !jagged.tensor<2x[?]x2xf32> = [[[3.0, 2.0]], []]
func.func @inner_size(%x: !jagged.tensor<?x[?]x2xf32>, %w: tensor<2x2xf32>) -> !jagged.tensor<?x[?]x2xf32> {
  %c2 = arith.constant 2 : index
  %dense = jagged.to_dense %x sizes [2 = %c2] : (!jagged.tensor<?x[?]x2xf32>, index) -> tensor<?x?x?xf32>
  %product = jagged.contract %dense, %w : (tensor<?x?x?xf32>, tensor<2x2xf32>) -> tensor<?x?x2xf32>
  %layout = jagged.layout %x : (!jagged.tensor<?x[?]x2xf32>) -> !jagged.layout<?x[?]>
  %y = jagged.from_dense %product by %layout
      : (tensor<?x?x2xf32>, !jagged.layout<?x[?]>) -> !jagged.tensor<?x[?]x2xf32>
  return %y : !jagged.tensor<?x[?]x2xf32>
}

// RUN: jagged-opt %s --jagged-vjp=function=permuted_means -o %t
// RUN: %{everywhere} results %t --function permuted_means_vjp '[[2],[4]]' '[[[1,1]],[[1,1]]]' 1 | %{expect} MEANS
// MEANS{LITERAL}: !jagged.tensor<2x[?]x2xf32> = [[[2.0, 2.0]], [[1.0, 1.0]]]
func.func @permuted_means(%x: !jagged.tensor<?x[?]x2xf32>, %n: index) -> !rows {
  %swapped = jagged.select_keys %x rows [%n, %n] order [1, 0]
      : (!jagged.tensor<?x[?]x2xf32>, index, index) -> !jagged.tensor<?x[?]x2xf32>
  %means = jagged.reduce mean %swapped axis 2 : (!jagged.tensor<?x[?]x2xf32>) -> !rows
  return %means : !rows
}

// RUN: %{run-everywhere} --function unequal_rectangles '[[1]]' '[[2,3,4]]' '[[5],[6]]' | %{expect} UNEQUAL
// UNEQUAL: tensor<4xf32> = [1.0, 9.0, 5.0, 6.0]
func.func @unequal_rectangles(%a: tensor<?x1xf32>, %b: tensor<?x3xf32>, %c: !jagged.tensor<?x[1]xf32>)
    -> tensor<?xf32> {
  %all = jagged.concat %a, %b, %c axis 0
      : (tensor<?x1xf32>, tensor<?x3xf32>, !jagged.tensor<?x[1]xf32>) -> !rows
  %sums = jagged.reduce sum %all : (!rows) -> tensor<?xf32>
  return %sums : tensor<?xf32>
}

// RUN: %{run-everywhere} --function forgotten_unit '[[[1,0],[2,0]],[[3,0],[4,0]]]' '[10,20]' '[[1,1],[1,0]]' \
// RUN:   | %{expect} UNIT
// UNIT{LITERAL}: tensor<2x2xf32> = [[11.0, 22.0], [13.0, 0.0]]
func.func @forgotten_unit(%x: tensor<?x?x2xf32>, %bias: tensor<?xf32>, %mask: tensor<?x?xi1>) -> tensor<?x?xf32> {
  %sums = jagged.reduce sum %x axis 2 : (tensor<?x?x2xf32>) -> tensor<?x?xf32>
  %row = jagged.getitem %bias[new, :] : (tensor<?xf32>) -> tensor<?x?xf32>
  %y = jagged.map %sums, %row, %mask : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xi1>) -> tensor<?x?xf32> {
  ^bb0(%sum: f32, %shift: f32, %is_kept: i1):
    %zero = arith.constant 0.0 : f32
    %shifted = arith.addf %sum, %shift : f32
    %kept = arith.select %is_kept, %shifted, %zero : f32
    jagged.yield %kept : f32
  }
  return %y : tensor<?x?xf32>
}

// RUN: %{run-everywhere} --function unsigned_bound '[[1,2,3]]' | %{expect} UNSIGNED
// UNSIGNED{LITERAL}: !jagged.tensor<1x[?]xf32> = [[1.0, 2.0, 3.0]]
func.func @unsigned_bound(%x: !jagged.tensor<?x[3]xf32>) -> !rows {
  %stop = arith.constant dense<255> : tensor<ui8>
  %y = jagged.getitem %x[:, :%stop] : (!jagged.tensor<?x[3]xf32>, tensor<ui8>) -> !rows
  return %y : !rows
}

// RUN: %{run-everywhere} --function spare_values '[[1,2],[3,4]]' '[5,6,7]' | %{expect} SPARE
// SPARE: tensor<2xf32> = [5.0, 6.0]
func.func @spare_values(%x: !rows, %values: tensor<?xf32>) -> tensor<?xf32> {
  %tails = jagged.getitem %x[:, 1:] : (!rows) -> !rows
  %layout = jagged.layout %tails : (!rows) -> !jagged.layout<?x[?]>
  %packed = jagged.pack %values by %layout : (tensor<?xf32>, !jagged.layout<?x[?]>) -> !rows
  %dense = jagged.to_dense %packed : (!rows) -> tensor<?x?xf32>
  %back = jagged.from_dense %dense by %layout : (tensor<?x?xf32>, !jagged.layout<?x[?]>) -> !rows
  %y = jagged.values %back : (!rows) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// RUN: jagged-opt %s --jagged-vjp=function=ties -o %t.ties
// RUN: %{everywhere} results %t.ties --function ties_vjp '[1,1]' '[[2,2,1,2,2],[]]' | %{expect} TIES
// TIES{LITERAL}: !jagged.tensor<2x[?]xf32> = [[0.25, 0.25, 0.0, 0.25, 0.25], []]
func.func @ties(%x: !rows) -> tensor<?xf32> {
  %least = arith.constant 0xFF800000 : f32
  %most = jagged.combine %x from %least : (!rows, f32) -> tensor<?xf32> {
  ^bb0(%left: f32, %right: f32):
    %greater = arith.maximumf %left, %right : f32
    jagged.yield %greater : f32
  }
  return %most : tensor<?xf32>
}

// The rows add up to three times the first stride.
// RUN: not jagged-run %s --function strides '[[1],[2]]' '[[3]]' '[[4],[5],[6]]' 2>&1 | FileCheck %s --check-prefix=STRIDES
// STRIDES: keyed tensors must have one stride to be joined
!key = !jagged.keyed<["a"], !rows>
!keys = !jagged.keyed<["a", "a", "a"], !rows>
func.func private @key(%x: !rows) -> !key {
  %stride = jagged.row_count %x : (!rows) -> index
  %key = jagged.keyed_pack ["a"] %x strides [%stride] : (!rows, index) -> !key
  return %key : !key
}
func.func @strides(%x: !rows, %y: !rows, %z: !rows) -> !rows {
  %a = call @key(%x) : (!rows) -> !key
  %b = call @key(%y) : (!rows) -> !key
  %c = call @key(%z) : (!rows) -> !key
  %all = jagged.keyed_concat %a, %b, %c : (!key, !key, !key) -> !keys
  %last = jagged.keyed_lookup %all["a"] : (!keys) -> !rows
  return %last : !rows
}
