// Control flow of `affine` and `cf`, assertions, and nested modules.

!rows = !jagged.tensor<?x[?]xi32>

// RUN: %{run-everywhere} --function affine '[[1,2,3],[4]]' | %{expect} AFFINE
// AFFINE{LITERAL}: !jagged.tensor<2x[?]xi32> = [[3], []]
func.func @affine(%x: !rows) -> !rows {
  %y = affine.for %step = 0 to 2 iter_args(%left = %x) -> !rows {
    %rest = jagged.getitem %left[:, 1:] : (!rows) -> !rows
    affine.yield %rest : !rows
  }
  %compact = jagged.compact %y : (!rows) -> !rows
  return %compact : !rows
}

// RUN: %{run-everywhere} --function switch '[[1,2,3],[4]]' 0 | %{expect} DEFAULT
// DEFAULT: tensor<2xi32> = [6, 4]
// RUN: %{run-everywhere} --function switch '[[1,2,3],[4]]' 2 | %{expect} CASE
// CASE: tensor<2xi32> = [3, 0]
func.func @switch(%x: !rows, %case: i32) -> tensor<?xi32> {
  %one = jagged.getitem %x[:, 1:] : (!rows) -> !rows
  cf.switch %case : i32, [default: ^end(%x : !rows), 1: ^end(%one : !rows), 2: ^two]
^two:
  %two = jagged.getitem %x[:, 2:] : (!rows) -> !rows
  cf.br ^end(%two : !rows)
^end(%chosen: !rows):
  %sums = jagged.reduce sum %chosen : (!rows) -> tensor<?xi32>
  return %sums : tensor<?xi32>
}

// RUN: %{run-everywhere} --function loop '[[1,2,3,4],[5]]' | %{expect} LOOP
// LOOP{LITERAL}: !jagged.tensor<2x[?]xi32> = [[3, 4], []]
func.func @loop(%x: !rows) -> !rows {
  %most = arith.constant 2 : index
  cf.br ^test(%x : !rows)
^test(%left: !rows):
  %longest = jagged.max_length %left : (!rows) -> index
  %is_long = arith.cmpi ugt, %longest, %most : index
  cf.cond_br %is_long, ^cut, ^end
^cut:
  %rest = jagged.getitem %left[:, 1:] : (!rows) -> !rows
  cf.br ^test(%rest : !rows)
^end:
  return %left : !rows
}

// The load after a failed assertion would be far out of bounds.
// RUN: %{run-everywhere} --function checked '[7,8]' '[1,0]' | %{expect} CHECKED
// CHECKED: tensor<2xi32> = [8, 7]
// RUN: %{fault-everywhere} --function checked '[7,8]' '[1,9999999999]' | FileCheck %s --check-prefix=KERNEL
// KERNEL: an assertion has failed: 100% of the indices must be in range
// RUN: %{fault-everywhere} --function checked '[]' '[]' | FileCheck %s --check-prefix=HOST
// HOST: an assertion has failed: there are no items
func.func @checked(%items: tensor<?xi32>, %indices: tensor<?xindex>) -> tensor<?xi32> {
  %zero = arith.constant 0 : index
  %size = tensor.dim %items, %zero : tensor<?xi32>
  %has_items = arith.cmpi ugt, %size, %zero : index
  cf.assert %has_items, "there are no items"
  %count = tensor.dim %indices, %zero : tensor<?xindex>
  %empty = tensor.empty(%count) : tensor<?xi32>
  %picked = linalg.map ins(%indices : tensor<?xindex>) outs(%empty : tensor<?xi32>)
  (%index: index, %unused: i32) {
    %is_in_range = arith.cmpi ult, %index, %size : index
    cf.assert %is_in_range, "100% of the indices must be in range"
    %item = tensor.extract %items[%index] : tensor<?xi32>
    linalg.yield %item : i32
  }
  return %picked : tensor<?xi32>
}

// Each module keeps its own private function.
// RUN: %{run-everywhere} --function outer | %{expect} OUTER
// OUTER: i32 = 1
// RUN: %{run-everywhere} --function inner | %{expect} INNER
// INNER: i32 = 2
func.func private @own() -> i32 {
  %one = arith.constant 1 : i32
  return %one : i32
}

func.func @outer() -> i32 {
  %n = call @own() : () -> i32
  return %n : i32
}

module @nested {
  func.func private @own() -> i32 {
    %two = arith.constant 2 : i32
    return %two : i32
  }
  func.func @inner() -> i32 {
    %n = call @own() : () -> i32
    return %n : i32
  }
}
