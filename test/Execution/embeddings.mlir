!ids = !jagged.tensor<?x[?]xi64>
!rows = !jagged.tensor<?x[?]x2xf32>
!table = tensor<?x2xf32>
!list = tensor<?xf32>

// The region sees each used row once, with its sum. The old table is still there afterwards.
// RUN: %{run-everywhere} --function scatter '[[[1,2],[3,4]],[],[[5,6]]]' '[[2,0],[],[2]]' \
// RUN:   '[[1,1],[7,7],[2,2]]' '[0,9,1]' 10 | %{expect} SCATTER
// SCATTER{LITERAL}: = [[13.0, 14.0], [7.0, 7.0], [26.0, 28.0]]
// SCATTER{LITERAL}: = [7.0, 9.0, 15.0]
// SCATTER{LITERAL}: = [[1.0, 1.0], [7.0, 7.0], [2.0, 2.0]]
// RUN: %{fault-everywhere} --function scatter '[[[1,2]]]' '[[1]]' '[[1,1]]' '[0]' 1 \
// RUN:   | FileCheck %s --check-prefix=BAD-ID
// BAD-ID: 1 {{.*}}out of
func.func @scatter(%upstream: !rows, %ids: !ids, %table: !table, %totals: !list, %factor: f32)
    -> (!table, !list, !table) {
  %new:2 = jagged.scatter %upstream at %ids into %table, %totals with %factor
      : (!rows, !ids, !table, !list, f32) -> (!table, !list) {
  ^bb0(%sum: f32, %old: f32, %total: f32, %scale: f32):
    %scaled = arith.mulf %old, %scale : f32
    %element = arith.addf %scaled, %sum : f32
    %across = jagged.across sum %sum : f32
    %more = arith.addf %total, %across : f32
    jagged.yield %element, %more : f32, f32
  }
  return %new#0, %new#1, %table : !table, !list, !table
}

// RUN: %{run-everywhere} --function step '[[[1,-1],[1,-1]]]' '[[1,1]]' '[[1,1],[3,3]]' '[5,12]' \
// RUN:   | %{expect} STEP
// STEP{LITERAL}: = [[1.0, 1.0], [2.75, 3.25]]
// STEP{LITERAL}: = [5.0, 16.0]
func.func @step(%upstream: !rows, %ids: !ids, %table: !table {jagged.donated},
                %sums: !list {jagged.donated}) -> (!table, !list) {
  %rate = arith.constant 0.5 : f64
  %zero = arith.constant 0.0 : f64
  %new:2 = jagged.sparse_step rowwise_adagrad %upstream at %ids into %table, %sums
      with %rate, %zero, %zero : (!rows, !ids, !table, !list, f64, f64, f64) -> (!table, !list)
  return %new#0, %new#1 : !table, !list
}

// The scale is 1 and the bias is 2, as the last four bytes say.
// RUN: %{run-everywhere} --function quantize '[[2,17,3.25,4.75]]' '[[0,0],[]]' | %{expect} QUANTIZE
// QUANTIZE{LITERAL}: = [[240, 49, 0, 60, 0, 64]]
// QUANTIZE{LITERAL}: = [[4.0, 34.0, 6.0, 10.0], [0.0, 0.0, 0.0, 0.0]]
func.func @quantize(%weights: tensor<?x4xf32>, %ids: !ids) -> (tensor<?x6xui8>, tensor<?x4xf32>) {
  %bytes = jagged.quantize_rows %weights bits 4 : (tensor<?x4xf32>) -> tensor<?x6xui8>
  %found = jagged.embed %ids in %bytes : (!ids, tensor<?x6xui8>) -> !jagged.tensor<?x[?]x6xui8>
  %rows = jagged.dequantize_rows %found bits 4
      : (!jagged.tensor<?x[?]x6xui8>) -> !jagged.tensor<?x[?]x4xf32>
  %sums = jagged.reduce sum %rows : (!jagged.tensor<?x[?]x4xf32>) -> tensor<?x4xf32>
  return %bytes, %sums : tensor<?x6xui8>, tensor<?x4xf32>
}
