!rows = !jagged.tensor<?x[?]x2xf32>
!heads = !jagged.tensor<?x[?]x1x1xf32>

// RUN: %{run-everywhere} --function products 'values=[[9,9],[1,2],[3,4],[5,6]]' '[1,3,3,4]' \
// RUN:   '[[[1,0],[1,1]],[[7,7],[7,7]],[[0,1],[2,0]]]' '[[1,1],[0,2]]' '[10,20]' | %{expect} PRODUCTS
// PRODUCTS{LITERAL}: = [[[3.0, 2.0], [7.0, 4.0]], [], [[12.0, 5.0]]]
// PRODUCTS{LITERAL}: = [[[13.0, 24.0], [17.0, 28.0]], [], [[21.0, 32.0]]]
// PRODUCTS{LITERAL}: = [[[10.0, 14.0], [14.0, 20.0]], [[0.0, 0.0], [0.0, 0.0]], [[25.0, 30.0], [30.0, 36.0]]]
// PRODUCTS{LITERAL}: = [[35.0, 44.0], [44.0, 56.0]]
// RUN: %{fault-everywhere} --function products '[[[1,2]]]' '[[[1,0],[1,1]]]' '[[1,1,1]]' '[1]' \
// RUN:   | FileCheck %s --check-prefix=SHAPES
// SHAPES: cannot multiply values of the shapes (1, 2) and (1, 3)
func.func @products(%x: !rows, %own: tensor<?x2x2xf32>, %w: tensor<?x?xf32>, %bias: tensor<?xf32>)
    -> (!rows, !jagged.tensor<?x[?]x?xf32>, tensor<?x2x2xf32>, tensor<2x2xf32>) {
  %each = jagged.contract by_row %x, %own : (!rows, tensor<?x2x2xf32>) -> !rows
  %all = jagged.linear %x, %w bias %bias
      : (!rows, tensor<?x?xf32>, tensor<?xf32>) -> !jagged.tensor<?x[?]x?xf32>
  %outer = jagged.contract by_row %x transposed, %x : (!rows, !rows) -> tensor<?x2x2xf32>
  %sum = jagged.contract %x transposed, %x : (!rows, !rows) -> tensor<2x2xf32>
  return %each, %all, %outer, %sum
      : !rows, !jagged.tensor<?x[?]x?xf32>, tensor<?x2x2xf32>, tensor<2x2xf32>
}

// RUN: jagged-opt %s --jagged-to-llvm=portable=true -o /dev/null
// Added in bf16, the ones after 256 would be lost.
// RUN: %{run-everywhere} --function narrow '[[256,1,1,1,1]]' '[[1],[1],[1],[1],[1]]' | %{expect} NARROW
// NARROW{LITERAL}: tensor<1x1xbf16> = [[260.0]]
func.func @narrow(%a: tensor<?x?xbf16>, %b: tensor<?x?xbf16>) -> tensor<?x?xbf16> {
  %c = jagged.contract %a, %b : (tensor<?x?xbf16>, tensor<?x?xbf16>) -> tensor<?x?xbf16>
  return %c : tensor<?x?xbf16>
}

// With equal scores, a query gets the mean of the values that it sees. The first of row 2 sees none.
// RUN: %{run-everywhere} --function attention '[[[[0]],[[0]]],[],[[[0]],[[0]]]]' \
// RUN:   '[[[[1]],[[3]],[[7]]],[[[4]]],[[[5]]]]' 1 | %{expect} ATTENTION
// ATTENTION{LITERAL}: = [[[[2.0]], [[5.0]]], [], [[[0.0]], [[5.0]]]]
// RUN: jagged-opt %s --jagged-vjp="function=attention arguments=1" -o %t
// RUN: %{everywhere} results %t --function attention_vjp '[[[[2]],[[4]]]]' '[[[[0]],[[0]]]]' \
// RUN:   '[[[[1]],[[3]],[[7]]]]' 1 | %{expect} GRADIENT
// GRADIENT{LITERAL}: = [[[[1.0]], [[3.0]], [[2.0]]]]
func.func @attention(%q: !heads, %kv: !heads, %left: index) -> !heads {
  %y = jagged.attention causal %q, %kv, %kv left %left : (!heads, !heads, !heads, index) -> !heads
  return %y : !heads
}

// `silu(64)` is 64. The two targets do not see each other.
// RUN: %{run-everywhere} --function hstu '[[[[8]],[[8]],[[8]]]]' '[[[[1]],[[2]],[[4]]]]' 4 '[2]' \
// RUN:   | %{expect} HSTU
// HSTU{LITERAL}: = [[[[16.0]], [[48.0]], [[80.0]]]]
// RUN: %{fault-everywhere} --function hstu '[[[[8]],[[8]]]]' '[[[[1]],[[2]]]]' 1 '[0]' \
// RUN:   | FileCheck %s --check-prefix=LONG
// LONG: row 0 of axis 1 has length 2
func.func @hstu(%qk: !heads, %v: !heads, %most: index, %targets: tensor<?xi64>) -> !heads {
  %y = jagged.hstu_attention causal %qk, %qk, %v max_length %most targets %targets
      : (!heads, !heads, !heads, index, tensor<?xi64>) -> !heads
  return %y : !heads
}
