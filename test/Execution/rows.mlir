!list = tensor<?xf32>
!rows = !jagged.tensor<?x[?]xf32>
!ids = !jagged.tensor<?x[?]xi64>

// Each pair is the function `x -> a x + b`, and the region composes two, which does not commute.
// RUN: %{run-everywhere} --function recurrence 'values=[9,2,3,1,5]' '[1,4,4,5]' '[[1,1,1],[],[7]]' \
// RUN:   | %{expect} RECURRENCE
// RECURRENCE{LITERAL}: !jagged.tensor<3x[?]xi64> = [[1, 4, 5], [], [7]]
// RECURRENCE{LITERAL}: !jagged.tensor<3x[?]xi64> = [[4, 1, 0], [], [0]]
// RUN: %{fault-everywhere} --function recurrence '[[1,2],[3]]' '[[1],[2,3]]' | FileCheck %s --check-prefix=UNEQUAL
// UNEQUAL: row 0
func.func @recurrence(%a: !ids, %b: !ids) -> (!ids, !ids) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %slopes, %states = jagged.scan %a, %b from %one, %zero : (!ids, !ids, i64, i64) -> (!ids, !ids) {
  ^bb0(%a1: i64, %b1: i64, %a2: i64, %b2: i64):
    %slope = arith.muli %a1, %a2 : i64
    %carried = arith.muli %a2, %b1 : i64
    %state = arith.addi %carried, %b2 : i64
    jagged.yield %slope, %state : i64, i64
  }
  %later = jagged.cumsum %a exclusive reverse : (!ids) -> !ids
  return %states, %later : !ids, !ids
}

// RUN: %{run-everywhere} --function statistics '[[1,3,3,1],[],[5]]' | %{expect} STATISTICS
// STATISTICS: tensor<3xf32> = [1.0, 0.0, 0.0]
// STATISTICS: tensor<3xi64> = [1, -1, 0]
// STATISTICS: tensor<3xf32> = [9.0, 1.0, 5.0]
// STATISTICS{LITERAL}: !jagged.tensor<3x[?]xf32> = [[-1.0, 1.0, 1.0, -1.0], [], [0.0]]
func.func @statistics(%x: !rows) -> (!list, tensor<?xi64>, !list, !rows) {
  %spread = jagged.aggregate var %x : (!rows) -> !list
  %best = jagged.aggregate argmax %x : (!rows) -> tensor<?xi64>
  %product = jagged.aggregate prod %x : (!rows) -> !list
  %centered = jagged.row_map %x axis 1 : (!rows) -> !rows {
  ^bb0(%item: f32, %length: index):
    %mean = jagged.across mean %item : f32
    %distance = arith.subf %item, %mean : f32
    jagged.yield %distance : f32
  }
  return %spread, %best, %product, %centered : !list, tensor<?xi64>, !list, !rows
}

// RUN: %{run-everywhere} --function softmax '[[1000,1000],[],[0xFF800000,3]]' | %{expect} SOFTMAX
// SOFTMAX{LITERAL}: !jagged.tensor<3x[?]xf32> = [[0.5, 0.5], [], [0.0, 1.0]]
// RUN: %{fault-everywhere} --function softmax 'values=[1,2]' '[0,2,1]' | FileCheck %s --check-prefix=OFFSETS
// OFFSETS: row 1
func.func @softmax(%x: !rows) -> !rows {
  %y = jagged.softmax %x : (!rows) -> !rows
  return %y : !rows
}

// RUN: %{run-everywhere} --function ordering '[[3,1,3,2],[],[5]]' 2 | %{expect} ORDERING
// ORDERING{LITERAL}: !jagged.tensor<3x[?]xi64> = [[1, 2, 3, 3], [], [5]]
// ORDERING{LITERAL}: !jagged.tensor<3x[?]xi64> = [[0, 2], [], [0]]
// ORDERING{LITERAL}: !jagged.tensor<3x[?]xi64> = [[3, 1, 2], [], [5]]
// ORDERING{LITERAL}: !jagged.tensor<3x[?]xi64> = [[2, 0, 2, 1], [], [3]]
// RUN: %{fault-everywhere} --function ordering 'values=[1,2]' '[0,2,1]' 2 | FileCheck %s --check-prefix=OFFSETS
func.func @ordering(%x: !ids, %k: index) -> (!ids, !ids, !ids, !ids) {
  %sorted = jagged.sort %x : (!ids) -> !ids
  %best, %places = jagged.top_k %x, %k : (!ids, index) -> (!ids, !ids)
  %firsts = jagged.unique in_order %x : (!ids) -> !ids
  %distinct, %inverse = jagged.unique_ids %x : (!ids) -> (tensor<?xi64>, !ids)
  return %sorted, %places, %firsts, %inverse : !ids, !ids, !ids, !ids
}
