// Values outside a window get their gradient, wherever `jagged.values` shows them.

!rows = !jagged.tensor<?x[?]xf32>
!pairs = !jagged.tensor<?x[?]x2xf32>
!list = tensor<?xf32>

// RUN: jagged-opt %s --jagged-vjp=function=view --jagged-vjp=function=choice \
// RUN:   --jagged-vjp=function=branch_in_map -o %t

// RUN: %{everywhere} results %t --function view_vjp '[1,2,4]' '[[7,7],[7,7],[7,7]]' '[1,2,2]' \
// RUN:   | %{expect} VIEW
// VIEW{LITERAL}: tensor<3x2xf32> = [[0.0, 1.0], [0.0, 2.0], [0.0, 4.0]]
func.func @view(%v: tensor<?x2xf32>, %offsets: tensor<?xi64>) -> !list {
  %layout = jagged.from_offsets %offsets : (tensor<?xi64>) -> !jagged.layout<?x[?]>
  %x = jagged.pack %v by %layout : (tensor<?x2xf32>, !jagged.layout<?x[?]>) -> !pairs
  %later = jagged.getitem %x[1:, :, -1] : (!pairs) -> !rows
  %y = jagged.values %later : (!rows) -> !list
  return %y : !list
}

// RUN: %{everywhere} results %t --function choice_vjp '[1,2,4]' '[3,3,3]' '[1,2]' true \
// RUN:   | %{expect} THEN
// THEN: tensor<3xf32> = [6.0, 12.0, 24.0]
// RUN: %{everywhere} results %t --function choice_vjp '[1,2,4]' '[3,3,3]' '[1,2]' false \
// RUN:   | %{expect} ELSE
// ELSE: tensor<3xf32> = [1.0, 2.0, 4.0]
func.func @choice(%v: !list, %offsets: tensor<?xi64>, %is_squared: i1) -> !list {
  %layout = jagged.from_offsets %offsets : (tensor<?xi64>) -> !jagged.layout<?x[?]>
  %x = jagged.pack %v by %layout : (!list, !jagged.layout<?x[?]>) -> !rows
  %branched = scf.if %is_squared -> !rows {
    %own = jagged.values %x : (!rows) -> !list
    %squares = arith.mulf %own, %own : !list
    %packed = jagged.pack %squares by %layout : (!list, !jagged.layout<?x[?]>) -> !rows
    scf.yield %packed : !rows
  } else {
    scf.yield %x : !rows
  }
  %selected = arith.select %is_squared, %branched, %x : !rows
  %y = jagged.values %selected : (!rows) -> !list
  return %y : !list
}

// RUN: %{everywhere} results %t --function branch_in_map_vjp '[[1,10]]' '[[2,-1]]' | %{expect} MAP
// MAP{LITERAL}: !jagged.tensor<1x[?]xf32> = [[4.0, 10.0]]
func.func @branch_in_map(%x: !rows) -> !rows {
  %y = jagged.map %x : (!rows) -> !rows {
  ^bb0(%item: f32):
    %zero = arith.constant 0.0 : f32
    %is_positive = arith.cmpf ogt, %item, %zero : f32
    %result = scf.if %is_positive -> f32 {
      %square = arith.mulf %item, %item : f32
      scf.yield %square : f32
    } else {
      scf.yield %item : f32
    }
    jagged.yield %result : f32
  }
  return %y : !rows
}

// RUN: jagged-opt %s --jagged-vjp=function=nested -o %t.nested
// RUN: %{everywhere} results %t.nested --function nested_vjp '[1,2,4]' '[7,7,7]' '[0,1]' '[1,2]' \
// RUN:   | %{expect} NESTED
// NESTED: tensor<3xf32> = [1.0, 2.0, 4.0]
func.func @nested(%v: !list, %outer: tensor<?xi64>, %inner: tensor<?xi64>) -> !list {
  %layout = jagged.from_offsets %outer, %inner : (tensor<?xi64>, tensor<?xi64>) -> !jagged.layout<?x[?]x[?]>
  %x = jagged.pack %v by %layout : (!list, !jagged.layout<?x[?]x[?]>) -> !jagged.tensor<?x[?]x[?]xf32>
  %flat = jagged.flatten %x : (!jagged.tensor<?x[?]x[?]xf32>) -> !rows
  %y = jagged.values %flat : (!rows) -> !list
  return %y : !list
}

// RUN: jagged-opt %s --jagged-vjp=function=bounded -o %t.bounded
// RUN: %{everywhere} results %t.bounded --function bounded_vjp '[1,2,4]' '[7,7,7]' '[0,1]' '[1,2]' \
// RUN:   | %{expect} BOUNDED
// BOUNDED: tensor<3xf32> = [1.0, 2.0, 4.0]
func.func @bounded(%v: !list, %layout: !jagged.layout<?x[1]x[?]>) -> !list {
  %x = jagged.pack %v by %layout : (!list, !jagged.layout<?x[1]x[?]>) -> !jagged.tensor<?x[1]x[?]xf32>
  %short = jagged.assume %x : !jagged.tensor<?x[1]x[?]xf32> to !jagged.tensor<?x[1]x[0 to 3]xf32>
  %y = jagged.values %short : (!jagged.tensor<?x[1]x[0 to 3]xf32>) -> !list
  return %y : !list
}
