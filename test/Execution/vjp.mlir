// RUN: jagged-opt %s --jagged-vjp="function=f arguments=0,1" --jagged-vjp="function=f_vjp arguments=2" -o %t

// RUN: %{everywhere} results %t --function f_vjp '[1,10,100]' 'values=[9,1,2,3,9]' '[1,3,3,4]' 2 \
// RUN:   | %{expect} FIRST
// FIRST{LITERAL}: !jagged.tensor<3x[?]xf32> = [[8.0, 16.0], [], [2400.0]]
// FIRST: f32 = 3620.0

// The second derivative by the scale is twice the weighted sum of the squares.
// RUN: %{everywhere} results %t --function f_vjp_vjp '[[0,0],[],[0]]' 1 '[1,10,100]' '[[1,2],[],[3]]' 2 \
// RUN:   | %{expect} SECOND
// SECOND: f32 = 1810.0

// RUN: %{everywhere} fault %t --function f_vjp '[1]' '[[1,2],[],[3]]' 2 | FileCheck %s --check-prefix=SHAPE
// SHAPE: upstream must have the shape

!rows = !jagged.tensor<?x[?]xf32>

func.func @f(%x: !rows, %scale: f32) -> tensor<?xf32> {
  %squares = jagged.map %x, %scale : (!rows, f32) -> !rows {
  ^bb0(%item: f32, %factor: f32):
    %scaled = arith.mulf %item, %factor : f32
    %square = arith.mulf %scaled, %scaled : f32
    jagged.yield %square : f32
  }
  %sums = jagged.reduce sum %squares : (!rows) -> tensor<?xf32>
  return %sums : tensor<?xf32>
}
