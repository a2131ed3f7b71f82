// RUN: jagged-opt %s --jagged-unpad --remarks-filter=jagged 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t
// RUN: jagged-opt %s --jagged-optimize | FileCheck %s --check-prefix=OPTIMIZED

// DEFINE: %{x} = '[[[1,2],[3,4],[5,6]],[[7,8],[9,9],[0,0]]]'
// DEFINE: %{w} = '[[1,0],[1,2]]'
// RUN: jagged-run %s --function cut '[[[1,2],[3,4],[5,6]],[],[[7,8]]]' %{w} | FileCheck %s --check-prefix=CUT
// RUN: jagged-run %s --function pooled %{x} '[[1,0,1],[0,0,0]]' %{w} | FileCheck %s --check-prefix=POOLED
// RUN: jagged-run %s --function attention %{x} '[[1,1,0],[0,1,0]]' | FileCheck %s --check-prefix=ATTENTION
// RUN: jagged-run %s --function attention %{x} '[[1,1,0],[0,1,0]]' --target=cuda-sim | FileCheck %s --check-prefix=ATTENTION

!rows = !jagged.tensor<?x[?]x2xf32>
!padded = tensor<2x3x2xf32>
!pairs = tensor<2x3x3xf32>
!mask = tensor<2x3xi1>
!matrix = tensor<2x2xf32>

// The padding is on the left, and the first item of a long row is cut.
// CHECK-LABEL: @cut
// CHECK-NOT: x2x2xf32
// CHECK: jagged.contract {{.*}} : (tensor<?x2xf32>, tensor<2x2xf32>)
// CHECK-NOT: x2x2xf32
// REMARK-DAG: from_dense drops the padded cells
// CUT{LITERAL}: [[[0.0, 0.0], [7.0, 8.0], [11.0, 12.0]], [], [[15.0, 16.0]]]
func.func @cut(%x: !rows, %w: !matrix) -> !rows {
  %dense = jagged.to_dense %x pad_side left keep last : (!rows) -> tensor<?x2x2xf32>
  %y = jagged.contract %dense, %w : (tensor<?x2x2xf32>, !matrix) -> tensor<?x2x2xf32>
  %layout = jagged.layout %x : (!rows) -> !jagged.layout<?x[?]>
  %rows = jagged.from_dense %y by %layout pad_side left keep last
      : (tensor<?x2x2xf32>, !jagged.layout<?x[?]>) -> !rows
  return %rows : !rows
}

// As a front end writes it: the rows are merged with the items for a `linalg.matmul`.
// CHECK-LABEL: @pooled
// CHECK: jagged.unpad
// CHECK: linalg.generic {{.*}} : tensor<?x2xf32>, tensor<2x2xf32>)
// CHECK: jagged.reduce sum {{.*}} : (!jagged.tensor
// REMARK-DAG: generic drops the padded cells
// POOLED{LITERAL}: [[14.0, 16.0], [0.0, 0.0]]
func.func @pooled(%x: !padded, %mask: !mask, %w: !matrix) -> !matrix {
  %zeros = arith.constant dense<0.0> : tensor<6x2xf32>
  %start = arith.constant dense<0.0> : !matrix
  %items = tensor.collapse_shape %x [[0, 1], [2]] : !padded into tensor<6x2xf32>
  %flat = linalg.matmul ins(%items, %w : tensor<6x2xf32>, !matrix) outs(%zeros : tensor<6x2xf32>) -> tensor<6x2xf32>
  %y = tensor.expand_shape %flat [[0, 1], [2]] output_shape [2, 3, 2] : tensor<6x2xf32> into !padded
  %sums = linalg.generic {
      indexing_maps = [affine_map<(b, l, d) -> (b, l, d)>, affine_map<(b, l, d) -> (b, l)>,
                       affine_map<(b, l, d) -> (b, d)>],
      iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%y, %mask : !padded, !mask) outs(%start : !matrix) {
  ^bb0(%item: f32, %is_kept: i1, %sum: f32):
    %weight = arith.uitofp %is_kept : i1 to f32
    %term = arith.mulf %item, %weight : f32
    %more = arith.addf %sum, %term : f32
    linalg.yield %more : f32
  } -> !matrix
  return %sums : !matrix
}

// CHECK-LABEL: @attention
// CHECK-NOT: x3x3xf32
// CHECK: jagged.attend softmax
// CHECK-NOT: x3x3xf32
// OPTIMIZED-LABEL: @attention
// OPTIMIZED: jagged.attend softmax
// ATTENTION{LITERAL}: [[[3.0, 4.0], [3.0, 4.0]], [[9.0, 9.0]]]
func.func @attention(%x: !padded, %mask: !mask) -> !jagged.tensor<2x[0 to 3]x2xf32> {
  %no_pairs = arith.constant dense<0.0> : !pairs
  %zeros = arith.constant dense<0.0> : !padded
  %dots = jagged.contract by_row %x, %x transposed : (!padded, !padded) -> !pairs
  %keys = jagged.getitem %mask[:, new] : (!mask) -> tensor<2x1x3xi1>
  %scores = jagged.map %dots, %keys : (!pairs, tensor<2x1x3xi1>) -> !pairs {
  ^bb0(%dot: f32, %is_key: i1):
    %hidden = arith.constant 0xFF800000 : f32
    %sharpness = arith.constant 100.0 : f32
    %scaled = arith.mulf %dot, %sharpness : f32
    %score = arith.select %is_key, %scaled, %hidden : f32
    jagged.yield %score : f32
  }
  %weights = linalg.softmax dimension(2) ins(%scores : !pairs) outs(%no_pairs : !pairs) -> !pairs
  %y = linalg.batch_matmul ins(%weights, %x : !pairs, !padded) outs(%zeros : !padded) -> !padded
  %rows = jagged.unpad %y by %mask : (!padded, !mask) -> !jagged.tensor<2x[0 to 3]x2xf32>
  return %rows : !jagged.tensor<2x[0 to 3]x2xf32>
}

// CHECK-LABEL: @padding_is_returned
// CHECK-NEXT: jagged.linear
// CHECK-NEXT: jagged.unpad
// REMARK-DAG: contract stays padded: it is used in its padded cells too
func.func @padding_is_returned(%x: !padded, %mask: !mask, %w: !matrix)
    -> (!jagged.tensor<2x[0 to 3]x2xf32>, !padded) {
  %y = jagged.linear %x, %w : (!padded, !matrix) -> !padded
  %rows = jagged.unpad %y by %mask : (!padded, !mask) -> !jagged.tensor<2x[0 to 3]x2xf32>
  return %rows, %y : !jagged.tensor<2x[0 to 3]x2xf32>, !padded
}

// CHECK-LABEL: @no_mask_on_the_scores
// CHECK-NEXT: jagged.softmax %arg0 axis 1
// REMARK-DAG: softmax stays padded: it gives the padded cells a weight
func.func @no_mask_on_the_scores(%x: !padded, %mask: !mask) -> !jagged.tensor<2x[0 to 3]x2xf32> {
  %y = jagged.softmax %x axis 1 : (!padded) -> !padded
  %rows = jagged.unpad %y by %mask : (!padded, !mask) -> !jagged.tensor<2x[0 to 3]x2xf32>
  return %rows : !jagged.tensor<2x[0 to 3]x2xf32>
}

// CHECK-LABEL: @safe_softmax
// RUN: jagged-run %s --function safe_softmax '[[-inf,-inf],[0,-inf]]' | FileCheck %s --check-prefix=SAFE
// SAFE{LITERAL}: [[0.0, 0.0], [1.0, 0.0]]
func.func @safe_softmax(%x: !matrix) -> !matrix {
  %y = jagged.softmax safe %x axis 1 : (!matrix) -> !matrix
  return %y : !matrix
}
