// Upstream's ops on tensors and vectors that need more than bufferization.

// RUN: %{run-everywhere} --function softmax '[[0,0],[-inf,5]]' | %{expect} SOFTMAX
// SOFTMAX{LITERAL}: tensor<2x2xf32> = [[0.5, 0.5], [0.0, 1.0]]
func.func @softmax(%a: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = linalg.softmax dimension(1) ins(%a : tensor<?x2xf32>) outs(%a : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// RUN: %{run-everywhere} --function pack '[[1,2,3],[4,5,6]]' 2 | %{expect} PACK
// PACK{LITERAL}: tensor<2x2x2xi32> = [[[1, 2], [4, 5]], [[3, 9], [6, 9]]]
// PACK{LITERAL}: tensor<2x3xi32> = [[1, 2, 3], [4, 5, 6]]
!tiles = tensor<2x2x?xi32>
func.func @pack(%a: tensor<2x3xi32>, %tile: index) -> (!tiles, tensor<2x3xi32>) {
  %nine = arith.constant 9 : i32
  %tiles = tensor.empty(%tile) : !tiles
  %packed = linalg.pack %a padding_value(%nine : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1]
      inner_tiles = [%tile] into %tiles : tensor<2x3xi32> -> !tiles
  %empty = tensor.empty() : tensor<2x3xi32>
  %back = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [%tile]
      into %empty : !tiles -> tensor<2x3xi32>
  return %packed, %back : !tiles, tensor<2x3xi32>
}

// A bad index reads zeros and writes nothing, and the argument is not written.
// RUN: %{run-everywhere} --function gather '[[1,2,3],[4,5,6]]' '[[2],[0],[7]]' | %{expect} GATHER
// GATHER{LITERAL}: tensor<3x2xi32> = [[3, 6], [1, 4], [0, 0]]
// GATHER{LITERAL}: tensor<2x3xi32> = [[2, 2, 6], [8, 5, 12]]
// GATHER{LITERAL}: tensor<2x3xi32> = [[1, 2, 3], [4, 5, 6]]
!grid = tensor<2x3xi32>
func.func @gather(%a: !grid, %at: tensor<3x1xi16>) -> (tensor<3x2xi32>, !grid, !grid) {
  %columns = tensor.gather %a[%at] gather_dims([1]) : (!grid, tensor<3x1xi16>) -> tensor<3x2xi32>
  %kept = tensor.gather %a[%at] gather_dims([1]) : (!grid, tensor<3x1xi16>) -> tensor<3x2x1xi32>
  %twice = arith.addi %kept, %kept : tensor<3x2x1xi32>
  %back = tensor.scatter %twice into %a[%at] scatter_dims([1]) unique
      : (tensor<3x2x1xi32>, !grid, tensor<3x1xi16>) -> !grid
  return %columns, %back, %a : tensor<3x2xi32>, !grid, !grid
}

// RUN: %{run-everywhere} --function bitcast '[1.0,-0.0]' | %{expect} BITCAST
// BITCAST: tensor<2xui32> = [1065353216, 2147483648]
func.func @bitcast(%a: tensor<?xf32>) -> tensor<?xui32> {
  %y = tensor.bitcast %a : tensor<?xf32> to tensor<?xui32>
  return %y : tensor<?xui32>
}

// RUN: %{run-everywhere} --function powers '[2,-1,5,3]' '[10,-3,-1,0]' | %{expect} POWERS
// POWERS: tensor<4xi64> = [1024, -1, 0, 1]
// POWERS: tensor<4xf32> = [1024.0, -1.0, 0.2, 1.0]
// POWERS: tensor<4xi1> = [false, false, true, false]
func.func @powers(%a: tensor<4xi64>, %n: tensor<4xi64>) -> (tensor<4xi64>, tensor<4xf32>, tensor<4xi1>) {
  %whole = math.ipowi %a, %n : tensor<4xi64>
  %reals = arith.sitofp %a : tensor<4xi64> to tensor<4xf32>
  %real = math.fpowi %reals, %n : tensor<4xf32>, tensor<4xi64>
  %divisors = arith.sitofp %whole : tensor<4xi64> to tensor<4xf32>
  %ratios = arith.divf %real, %divisors : tensor<4xf32>
  %is_infinite = math.isinf %ratios : tensor<4xf32>
  return %whole, %real, %is_infinite : tensor<4xi64>, tensor<4xf32>, tensor<4xi1>
}

// RUN: %{run-everywhere} --function globals '[1,1]' | %{expect} GLOBALS
// GLOBALS: tensor<2xi32> = [12, 23]
// GLOBALS: tensor<2xi32> = [10, 20]
ml_program.global private @weights(dense<[10, 20]> : tensor<2xi32>) : tensor<2xi32>
memref.global "private" constant @biases : memref<2xi32> = dense<[1, 2]>
func.func @globals(%a: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %weights = ml_program.global_load_const @weights : tensor<2xi32>
  %buffer = memref.get_global @biases : memref<2xi32>
  %biases = bufferization.to_tensor %buffer restrict : memref<2xi32> to tensor<2xi32>
  %shifted = arith.addi %a, %biases : tensor<2xi32>
  %sums = arith.addi %shifted, %weights : tensor<2xi32>
  return %sums, %weights : tensor<2xi32>, tensor<2xi32>
}

// RUN: %{run-everywhere} --function vectors '[[1,2,3],[4,5,6]]' | %{expect} VECTORS
// VECTORS{LITERAL}: tensor<2x3xf32> = [[14.0, 32.0, 3.0], [32.0, 77.0, 6.0]]
// VECTORS: f32 = 21.0
// VECTORS: bf16 = 8.0
func.func @vectors(%a: tensor<?x?xf32>) -> (tensor<?x?xf32>, f32, bf16) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : vector<2x2xf32>
  %rows = vector.transfer_read %a[%c0, %c0], %zero : tensor<?x?xf32>, vector<2x4xf32>
  %columns = vector.transpose %rows, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %products = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      %rows, %columns, %zeros : vector<2x4xf32>, vector<4x2xf32> into vector<2x2xf32>
  %y = vector.transfer_write %products, %a[%c0, %c0] : vector<2x2xf32>, tensor<?x?xf32>
  %sum = vector.multi_reduction <add>, %rows, %zero [0, 1] : vector<2x4xf32> to f32
  %narrow = arith.truncf %rows : vector<2x4xf32> to vector<2x4xbf16>
  %powers = math.exp2 %narrow : vector<2x4xbf16>
  %first = vector.extract %powers[0] : vector<4xbf16> from vector<2x4xbf16>
  %largest = vector.reduction <maximumf>, %first : vector<4xbf16> into bf16
  return %y, %sum, %largest : tensor<?x?xf32>, f32, bf16
}

// RUN: %{run-everywhere} --function move_square '[[1,2,3],[4,5,6],[7,8,9]]' | %{expect} SQUARE
// SQUARE{LITERAL}: tensor<3x3xf32> = [[0.0, 0.0, 0.0], [2.0, 3.0, 0.0], [5.0, 6.0, 0.0]]
func.func @move_square(%a: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %from = bufferization.to_buffer %a read_only : tensor<3x3xf32> to memref<3x3xf32>
  %to = memref.alloc() : memref<3x3xf32>
  linalg.fill ins(%zero : f32) outs(%to : memref<3x3xf32>)
  %square = vector.load %from[%c0, %c1] : memref<3x3xf32>, vector<2x2xf32>
  vector.store %square, %to[%c1, %c0] : memref<3x3xf32>, vector<2x2xf32>
  %y = bufferization.to_tensor %to restrict writable : memref<3x3xf32> to tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// Each part of a split reduction must know where it starts.
// RUN: %{run-everywhere} --function sum_of_indices 100000 3 | %{expect} INDICES
// INDICES: tensor<i64> = 14999850000
func.func @sum_of_indices(%rows: index, %columns: index) -> (tensor<i64>, tensor<0xi64>) {
  %cells = tensor.empty(%rows, %columns) : tensor<?x?xi8>
  %zero = arith.constant dense<0> : tensor<i64>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>],
      iterator_types = ["reduction", "reduction"]} ins(%cells : tensor<?x?xi8>) outs(%zero : tensor<i64>) {
  ^bb0(%cell: i8, %before: i64):
    %row = linalg.index 0 : index
    %term = arith.index_cast %row : index to i64
    %after = arith.addi %before, %term : i64
    linalg.yield %after : i64
  } -> tensor<i64>
  %none = tensor.empty(%rows) : tensor<?x0xi64>
  %start = tensor.empty() : tensor<0xi64>
  %sums = linalg.reduce {arith.addi} ins(%none : tensor<?x0xi64>) outs(%start : tensor<0xi64>) dimensions = [0]
  return %sum, %sums : tensor<i64>, tensor<0xi64>
}

// RUN: %{run-everywhere} --function reductions 100001 | %{expect} LONG
// LONG: tensor<i64> = 45000750010
// LONG: tensor<3xi64> = [300000, 300001, 300002]
// RUN: %{run-everywhere} --function reductions 0 | %{expect} EMPTY
// EMPTY: tensor<i64> = 7
// EMPTY: tensor<3xi64> = [7, 7, 7]
func.func @reductions(%n: index) -> (tensor<i64>, tensor<3xi64>) {
  %a = tensor.generate %n {
  ^bb0(%row: index, %column: index):
    %cell = affine.apply affine_map<(i, j) -> (3 * i + j)>(%row, %column)
    %number = arith.index_cast %cell : index to i64
    tensor.yield %number : i64
  } : tensor<?x3xi64>
  %seven = arith.constant dense<7> : tensor<i64>
  %sum = linalg.reduce {arith.addi} ins(%a : tensor<?x3xi64>) outs(%seven : tensor<i64>) dimensions = [0, 1]
  %sevens = arith.constant dense<7> : tensor<3xi64>
  %largest = linalg.reduce {arith.maxsi} ins(%a : tensor<?x3xi64>) outs(%sevens : tensor<3xi64>) dimensions = [0]
  return %sum, %largest : tensor<i64>, tensor<3xi64>
}
