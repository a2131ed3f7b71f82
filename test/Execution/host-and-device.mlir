// Ops of other dialects that a GPU target must not leave where they stand: reads of a buffer by the
// host, and allocations and calls in a parallel loop.

// RUN: jagged-opt %s --jagged-to-nvvm | not grep malloc

!rows = !jagged.tensor<?x[?]xi64>
!list = tensor<?xi64>

// RUN: %{run-everywhere} --function reshape '[1,2,3,4,5,6]' '[3,2]' | %{expect} RESHAPE
// RESHAPE{LITERAL}: tensor<3x2xi64> = [[1, 2], [3, 4], [5, 6]]
func.func @reshape(%x: !list, %shape: tensor<2xi32>) -> tensor<?x?xi64> {
  %y = tensor.reshape %x(%shape) : (!list, tensor<2xi32>) -> tensor<?x?xi64>
  return %y : tensor<?x?xi64>
}

// RUN: %{run-everywhere} --function buffer 7 1 | %{expect} BUFFER
// BUFFER: i64 = 7
// BUFFER: i64 = 14
func.func @buffer(%n: i64, %i: index) -> (i64, i64) {
  %b = memref.alloca() : memref<4xi64>
  linalg.fill ins(%n : i64) outs(%b : memref<4xi64>)
  %old = memref.atomic_rmw addi %n, %b[%i] : (i64, memref<4xi64>) -> i64
  %new = affine.load %b[%i] : memref<4xi64>
  return %old, %new : i64, i64
}

// Each iteration has its own part of one scratch buffer.
// RUN: %{run-everywhere} --function tiles '[[9],[4,5,6],[],[7],[8]]' | %{expect} TILES
// TILES{LITERAL}: tensor<5x2xi64> = [[-1, -1], [4, 5], [-1, -1], [7, 0], [-1, -1]]
func.func @tiles(%x: !rows) -> tensor<?x2xi64> {
  %one = arith.constant 1 : index
  %unset = arith.constant -1 : i64
  %rows = jagged.row_count %x : (!rows) -> index
  %blank = tensor.splat %unset[%rows] : tensor<?x2xi64>
  %all = scf.forall (%r) = (1) to (%rows) step (2) shared_outs(%out = %blank) -> tensor<?x2xi64> {
    %end = arith.addi %r, %one : index
    %row = jagged.getitem %x[%r:%end] : (!rows, index, index) -> !rows
    %tile = jagged.to_dense %row : (!rows) -> tensor<1x2xi64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[%r, 0] [1, 2] [1, 1]
          : tensor<1x2xi64> into tensor<?x2xi64>
    }
  }
  return %all : tensor<?x2xi64>
}

// The sizes come from the data, so the host runs the loop.
// RUN: %{run-everywhere} --function lengths '[[9],[4,5,6],[]]' | %{expect} LENGTHS
// LENGTHS: tensor<3xi64> = [9, 15, 0]
func.func @lengths(%x: !rows) -> !list {
  %one = arith.constant 1 : index
  %zero = arith.constant dense<0> : tensor<1xi64>
  %rows = jagged.row_count %x : (!rows) -> index
  %blank = tensor.empty(%rows) : !list
  %all = scf.forall (%r) in (%rows) shared_outs(%out = %blank) -> !list {
    %end = arith.addi %r, %one : index
    %row = jagged.getitem %x[%r:%end] : (!rows, index, index) -> !rows
    %tile = jagged.to_dense %row : (!rows) -> tensor<1x?xi64>
    %sum = linalg.reduce { arith.addi } ins(%tile : tensor<1x?xi64>) outs(%zero : tensor<1xi64>)
        dimensions = [1]
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %sum into %out[%r] [1] [1] : tensor<1xi64> into !list
    }
  }
  return %all : !list
}

func.func private @twice(%x: !list, %i: index) -> i64 attributes {no_inline} {
  %item = tensor.extract %x[%i] : !list
  %sum = arith.addi %item, %item : i64
  return %sum : i64
}

// RUN: %{run-everywhere} --function body '[3,4]' | %{expect} BODY
// BODY: tensor<2xi64> = [3, 8]
func.func @body(%x: !list) -> tensor<2xi64> {
  %y = tensor.generate {
  ^bb0(%i: index):
    %item = tensor.extract %x[%i] : !list
    %double = func.call @twice(%x, %i) : (!list, index) -> i64
    %both = tensor.from_elements %item, %double : tensor<2xi64>
    %chosen = tensor.extract %both[%i] : tensor<2xi64>
    tensor.yield %chosen : i64
  } : tensor<2xi64>
  return %y : tensor<2xi64>
}

// RUN: %{run-everywhere} --function donated '[1,2,3]' | %{expect} DONATED
// DONATED: tensor<3xi64> = [1, 9, 3]
func.func @donated(%x: !list {jagged.donated}) -> !list {
  %one = arith.constant 1 : index
  %nine = arith.constant 9 : i64
  %y = tensor.insert %nine into %x[%one] : !list
  return %y : !list
}
