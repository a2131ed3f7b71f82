// Jagged ops beside those of other dialects.

!layout = !jagged.layout<?x[?]>
!rows = !jagged.tensor<?x[?]xf32>

// RUN: %{run-everywhere} --function sum_of_squares '[[1,2],[],[3]]' | %{expect} LINALG
// LINALG: tensor<3xf32> = [5.0, 0.0, 9.0]
func.func @sum_of_squares(%x: !rows) -> tensor<?xf32> {
  %values = jagged.values %x : (!rows) -> tensor<?xf32>
  %layout = jagged.layout %x : (!rows) -> !layout
  %squares = arith.mulf %values, %values : tensor<?xf32>
  %y = jagged.pack %squares by %layout : (tensor<?xf32>, !layout) -> !rows
  %dense = jagged.to_dense %y : (!rows) -> tensor<?x?xf32>
  %rows = jagged.row_count %x : (!rows) -> index
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %sums = linalg.reduce { arith.addf } ins(%dense : tensor<?x?xf32>) outs(%zeros : tensor<?xf32>)
      dimensions = [1]
  return %sums : tensor<?xf32>
}

// The reshape is a view of the argument, so writing to it needs a copy.
// RUN: %{run-everywhere} --function write '[[1],[2]]' | %{expect} WRITE
// WRITE{LITERAL}: tensor<2x1xf32> = [[7.0], [2.0]]
// WRITE{LITERAL}: !jagged.tensor<2x[1]xf32> = [[1.0], [2.0]]
!ones = !jagged.tensor<2x[1]xf32>
func.func @write(%x: !ones) -> (tensor<2x1xf32>, !ones) {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7.0 : f32
  %dense = jagged.to_dense %x : (!ones) -> tensor<2x1xf32>
  %changed = tensor.insert %seven into %dense[%c0, %c0] : tensor<2x1xf32>
  return %changed, %x : tensor<2x1xf32>, !ones
}

func.func private @pick(%x: !rows, %index: tensor<?xi64>) -> !rows {
  %y = jagged.getitem %x[%index] : (!rows, tensor<?xi64>) -> !rows
  return %y : !rows
}

// RUN: %{run-everywhere} --function loop '[[1,2],[],[3]]' '[1,2,0]' 2 | %{expect} LOOP
// LOOP{LITERAL}: !jagged.tensor<3x[?]xf32> = [[3.0], [1.0, 2.0], []]
// RUN: %{run-everywhere} --function loop '[[1,2],[],[3]]' '[9]' 0 | %{expect} NO-TRIPS
// NO-TRIPS{LITERAL}: !jagged.tensor<3x[?]xf32> = [[1.0, 2.0], [], [3.0]]
func.func @loop(%x: !rows, %index: tensor<?xi64>, %trips: index) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %trips step %c1 iter_args(%y = %x) -> !rows {
    %next = func.call @pick(%y, %index) : (!rows, tensor<?xi64>) -> !rows
    scf.yield %next : !rows
  }
  return %last : !rows
}

// RUN: %{run-everywhere} --function branch true '[[1],[2,3]]' '[1]' | %{expect} BRANCH
// BRANCH{LITERAL}: !jagged.tensor<1x[?]xf32> = [[2.0, 3.0]]
func.func @branch(%condition: i1, %x: !rows, %index: tensor<?xi64>) -> !rows {
  cf.cond_br %condition, ^pick, ^end(%x : !rows)
^pick:
  %picked = func.call @pick(%x, %index) : (!rows, tensor<?xi64>) -> !rows
  cf.br ^end(%picked : !rows)
^end(%y: !rows):
  return %y : !rows
}

// RUN: %{run-everywhere} --function constants | %{expect} CONSTANTS
// CONSTANTS{LITERAL}: !jagged.tensor<2x[?]xf32> = [[1.0], [2.0, 3.0]]
// CONSTANTS{LITERAL}: tensor<2x2xf32> = [[1.0, 0.0], [2.0, 3.0]]
// CONSTANTS{LITERAL}: tensor<2x2xf32> = [[1.0, 0.0], [2.0, 3.0]]
// CONSTANTS{LITERAL}: tensor<2xi64> = [1, 2]
func.func @constants() -> (!rows, tensor<?x?xf32>, tensor<?x?xf32>, tensor<2xi64>) {
  %values = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %lengths = arith.constant dense<[1, 2]> : tensor<2xi64>
  %layout = jagged.from_lengths %lengths : (tensor<2xi64>) -> !layout
  %x = jagged.pack %values by %layout : (tensor<3xf32>, !layout) -> !rows
  %dense = jagged.to_dense %x : (!rows) -> tensor<?x?xf32>
  return %x, %dense, %dense, %lengths : !rows, tensor<?x?xf32>, tensor<?x?xf32>, tensor<2xi64>
}

// RUN: %{run-everywhere} --function strided '[[1,2],[3,4]]' '[[5],[6,7]]' | %{expect} STRIDED
// STRIDED{LITERAL}: tensor<2x2xi8> = [[2, 0], [4, 0]]
// STRIDED{LITERAL}: tensor<2x2xi8> = [[5, 0], [6, 7]]
func.func @strided(%a: tensor<2x2xi8>, %x: !jagged.tensor<2x[?]xi8> {jagged.strided})
    -> (tensor<2x2xi8>, tensor<2x2xi8>) {
  %column = tensor.extract_slice %a[0, 1] [2, 1] [1, 1] : tensor<2x2xi8> to tensor<2x1xi8>
  %padded = jagged.pad %column low [0, 0] high [0, 1] : (tensor<2x1xi8>) -> tensor<2x2xi8>
  %dense = jagged.to_dense %x : (!jagged.tensor<2x[?]xi8>) -> tensor<2x2xi8>
  return %padded, %dense : tensor<2x2xi8>, tensor<2x2xi8>
}

// The bad index is behind a guard, so it is no fault.
// RUN: %{run-everywhere} --function choose false '[[1]]' '[[],[2]]' '[9]' | %{expect} CHOOSE
// CHOOSE{LITERAL}: !jagged.tensor<1x[?]xf32> = [[1.0]]
// CHOOSE{LITERAL}: !jagged.tensor<2x[?]xf32> = [[], [2.0]]
func.func @choose(%condition: i1, %x: !rows, %y: !rows, %index: tensor<?xi64>) -> (!rows, !rows) {
  %guarded = scf.if %condition -> !rows {
    %picked = func.call @pick(%x, %index) : (!rows, tensor<?xi64>) -> !rows
    scf.yield %picked : !rows
  } else {
    scf.yield %x : !rows
  }
  %selected = arith.select %condition, %x, %y : !rows
  return %guarded, %selected : !rows, !rows
}

// RUN: %{run-everywhere} --function rotate '[[1],[2,3],[]]' '[1,2,0]' 4 | %{expect} ROTATE
// ROTATE{LITERAL}: !jagged.tensor<3x[?]xi32> = [[2, 3], [], [1]]
!ids = !jagged.tensor<?x[?]xi32>
func.func @rotate(%x: !ids, %order: tensor<?xi64>, %times: index) -> !ids {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %times, %c0 : index
  %result = scf.if %done -> !ids {
    scf.yield %x : !ids
  } else {
    %once = jagged.getitem %x[%order] : (!ids, tensor<?xi64>) -> !ids
    %left = arith.subi %times, %c1 : index
    %rest = func.call @rotate(%once, %order, %left) : (!ids, tensor<?xi64>, index) -> !ids
    scf.yield %rest : !ids
  }
  return %result : !ids
}
