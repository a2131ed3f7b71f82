// RUN: jagged-opt %s --jagged-raise | FileCheck %s --implicit-check-not=linalg.generic
// RUN: jagged-opt %s --jagged-raise -o %t
// RUN: jagged-run %t --function lookup '[[1,2],[3,4],[5,6]]' '[[2,0]]' | FileCheck %s --check-prefix=ROWS
// RUN: jagged-run %t --function gather '[[1,2],[3,4],[5,6]]' '[[[2],[0]]]' | FileCheck %s --check-prefix=ROWS
// RUN: jagged-run %t --function mask '[2,-1,9]' 3 | FileCheck %s --check-prefix=MASK
// RUN: jagged-run %t --function softmax '[[1,1],[-500,500]]' | FileCheck %s --check-prefix=SOFTMAX

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// CHECK-LABEL: @pad
// CHECK: jagged.pad %arg0 low [1] high [2] fill %arg1
func.func @pad(%x: tensor<?xf32>, %fill: f32) -> tensor<?xf32> {
  %y = tensor.pad %x low [1] high [2] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @lookup
// CHECK: jagged.embed %arg1 in %arg0
// ROWS{LITERAL}: [[[5, 6], [1, 2]]]
func.func @lookup(%table: tensor<3x2xi32>, %ids: tensor<1x2xi64>) -> tensor<1x2x2xi32> {
  %room = tensor.empty() : tensor<1x2x2xi32>
  %rows = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : tensor<1x2xi64>) outs(%room : tensor<1x2x2xi32>) {
  ^bb0(%id: i64, %old: i32):
    %row = arith.index_cast %id : i64 to index
    %column = linalg.index 2 : index
    %cell = tensor.extract %table[%row, %column] : tensor<3x2xi32>
    linalg.yield %cell : i32
  } -> tensor<1x2x2xi32>
  return %rows : tensor<1x2x2xi32>
}

// CHECK-LABEL: @gather
// CHECK: jagged.embed {{.*}} in %arg0
func.func @gather(%table: tensor<3x2xi32>, %ids: tensor<1x2x1xi64>) -> tensor<1x2x2xi32> {
  %rows = tensor.gather %table[%ids] gather_dims([0])
      : (tensor<3x2xi32>, tensor<1x2x1xi64>) -> tensor<1x2x2xi32>
  return %rows : tensor<1x2x2xi32>
}

// CHECK-LABEL: @mask
// CHECK: jagged.from_lengths
// CHECK: jagged.mask
// MASK{LITERAL}: [[true, true, false], [false, false, false], [true, true, true]]
func.func @mask(%lengths: tensor<3xi64>, %width: index) -> tensor<3x?xi1> {
  %room = tensor.empty(%width) : tensor<3x?xi1>
  %mask = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%lengths : tensor<3xi64>) outs(%room : tensor<3x?xi1>) {
  ^bb0(%length: i64, %old: i1):
    %index = linalg.index 1 : index
    %position = arith.index_cast %index : index to i64
    %is_item = arith.cmpi slt, %position, %length : i64
    linalg.yield %is_item : i1
  } -> tensor<3x?xi1>
  return %mask : tensor<3x?xi1>
}

// CHECK-LABEL: @softmax
// CHECK: jagged.softmax %arg0 axis 1
// SOFTMAX{LITERAL}: [[0.5, 0.5], [0.0, 1.0]]
func.func @softmax(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %least = arith.constant dense<0xFF800000> : tensor<2xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %most = linalg.reduce { arith.maximumf } ins(%x : tensor<2x2xf32>) outs(%least : tensor<2xf32>) dimensions = [1]
  %shift = linalg.broadcast ins(%most : tensor<2xf32>) outs(%x : tensor<2x2xf32>) dimensions = [1]
  %shifted = arith.subf %x, %shift : tensor<2x2xf32>
  %powers = math.exp %shifted : tensor<2x2xf32>
  %sums = linalg.reduce { arith.addf } ins(%powers : tensor<2x2xf32>) outs(%zeros : tensor<2xf32>) dimensions = [1]
  %y = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%powers, %sums : tensor<2x2xf32>, tensor<2xf32>) outs(%x : tensor<2x2xf32>) {
  ^bb0(%power: f32, %sum: f32, %old: f32):
    %share = arith.divf %power, %sum : f32
    linalg.yield %share : f32
  } -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// The sums are along another axis than the maximum.
// CHECK-LABEL: @no_softmax
// CHECK-NOT: jagged.softmax
// CHECK: arith.divf
func.func @no_softmax(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %most = jagged.reduce max %x axis 1 : (tensor<2x2xf32>) -> tensor<2xf32>
  %shift = linalg.broadcast ins(%most : tensor<2xf32>) outs(%x : tensor<2x2xf32>) dimensions = [1]
  %shifted = arith.subf %x, %shift : tensor<2x2xf32>
  %powers = math.exp %shifted : tensor<2x2xf32>
  %sums = jagged.reduce sum %powers axis 0 : (tensor<2x2xf32>) -> tensor<2xf32>
  %divisors = linalg.broadcast ins(%sums : tensor<2xf32>) outs(%x : tensor<2x2xf32>) dimensions = [0]
  %y = arith.divf %powers, %divisors : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
