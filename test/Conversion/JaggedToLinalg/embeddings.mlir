// RUN: jagged-opt %s | jagged-opt --jagged-optimize=form=rows | FileCheck %s --check-prefix=FUSED
// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 | FileCheck %s --check-prefix=AVX2

!ids = !jagged.tensor<?x[?]xi64>
!rows = !jagged.tensor<?x[?]x64xf32>
!table = tensor<?x64xf32>

// The upstream of the items is never stored.
// FUSED-LABEL: @step
// FUSED: jagged.embed {{.*}}jagged.fused
// FUSED: jagged.scatter
// FUSED: jagged.across mean
// AVX2-LABEL: llvm.func {{.*}}@step
// AVX2: llvm.fsub {{.+}} : vector<{{[0-9]+}}xf32>
func.func @step(%bags: !table, %sources: !ids, %ids: !ids, %table: !table {jagged.donated},
                %sums: tensor<?xf32> {jagged.donated}, %n: f64) -> (!table, tensor<?xf32>) {
  %upstream = jagged.embed %sources in %bags : (!ids, !table) -> !rows
  %new:2 = jagged.sparse_step rowwise_adagrad %upstream at %ids into %table, %sums with %n, %n, %n
      : (!rows, !ids, !table, tensor<?xf32>, f64, f64, f64) -> (!table, tensor<?xf32>)
  return %new#0, %new#1 : !table, tensor<?xf32>
}

// Nor are the floats of quantized rows, and a bag's sum stays in registers.
// FUSED-LABEL: @quantized_bag
// FUSED: jagged.embed {{.*}}jagged.fused
// FUSED: jagged.dequantize_rows {{.*}}jagged.fused
// FUSED: jagged.reduce
// AVX2-COUNT-4: llvm.{{[su]}}itofp {{.+}} to vector<16xf32>
func.func @quantized_bag(%bytes: tensor<?x72xui8>, %ids: !ids) -> !table {
  %found = jagged.embed %ids in %bytes : (!ids, tensor<?x72xui8>) -> !jagged.tensor<?x[?]x72xui8>
  %rows = jagged.dequantize_rows %found bits 8 : (!jagged.tensor<?x[?]x72xui8>) -> !rows
  %sums = jagged.reduce sum %rows : (!rows) -> !table
  return %sums : !table
}
