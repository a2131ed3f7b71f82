// RUN: jagged-opt %s --jagged-optimize --convert-jagged-to-linalg \
// RUN:   | FileCheck %s --implicit-check-not=memref
// RUN: jagged-opt %s --jagged-legalize --jagged-optimize=form=rows | FileCheck %s --check-prefix=FUSED
// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v3 | FileCheck %s --check-prefix=AVX2
// RUN: jagged-opt %s --jagged-to-llvm=cpu=x86-64-v4 | FileCheck %s --check-prefix=AVX512
// RUN: jagged-opt %s --jagged-to-nvvm="chip=sm_80 format=isa" -o %t
// RUN: FileCheck %s --check-prefix=PTX < %t
// RUN: not grep -oF st.local %t
// RUN: not jagged-opt %s --jagged-to-nvvm="chip=sm_75 format=isa" 2>&1 | FileCheck %s --check-prefix=OLD

// OLD: a product of 16-bit floats needs the chip sm_80
// AVX2-COUNT-12: llvm.intr.fmuladd({{.+}}) : (vector<8xf32>,
// AVX512-COUNT-24: llvm.intr.fmuladd({{.+}}) : (vector<16xf32>,
// PTX-DAG: cp.async.cg.shared.global
// PTX-DAG: st.global.v4.b32
// PTX-DAG: ex2.approx.ftz.f32
// PTX-DAG: ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16
// PTX-DAG: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// PTX-DAG: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32

!rows = !jagged.tensor<?x[?]x64xf32>
!even = !jagged.tensor<?x[8]x64xf16>
!heads = !jagged.tensor<?x[?]x4x64xbf16>

// CHECK-LABEL: @one_matrix
// CHECK-NOT: scf.for
// CHECK: linalg.matmul
func.func @one_matrix(%x: !rows, %w: tensor<64x64xf32>) -> !rows {
  %y = jagged.contract %x, %w : (!rows, tensor<64x64xf32>) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @by_row
// CHECK: scf.for
// CHECK: tensor.extract_slice
// CHECK: linalg.matmul
func.func @by_row(%x: !rows, %w: tensor<?x64x64xf32>) -> !rows {
  %y = jagged.contract by_row %x, %w : (!rows, tensor<?x64x64xf32>) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @uniform
// CHECK-NOT: scf.for
// CHECK: linalg.batch_matmul {{.*}}ins({{.+}}xf16>) outs({{.+}}xf32>)
func.func @uniform(%x: !even) -> tensor<?x64x64xf16> {
  %y = jagged.contract by_row %x transposed, %x : (!even, !even) -> tensor<?x64x64xf16>
  return %y : tensor<?x64x64xf16>
}

// CHECK-LABEL: @attention
// CHECK: scf.for
// CHECK: linalg.batch_matmul
// CHECK: math.exp
// CHECK: linalg.batch_matmul
func.func @attention(%x: !heads) -> !heads {
  %y = jagged.attention causal %x, %x, %x : (!heads, !heads, !heads) -> !heads
  return %y : !heads
}

// FUSED-LABEL: @layer
// FUSED: jagged.contract_map %{{.+}}, %{{.+}} with
// FUSED: arith.addf
// FUSED: math.tanh
// FUSED-NOT: {{linalg\.|jagged\.map}}
// FUSED: return
func.func @layer(%x: tensor<?x64xf32>, %w: tensor<64x32xf32>, %bias: tensor<32xf32>) -> tensor<?x32xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x64xf32>
  %room = tensor.empty(%rows) : tensor<?x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%room : tensor<?x32xf32>) -> tensor<?x32xf32>
  %sums = linalg.matmul ins(%x, %w : tensor<?x64xf32>, tensor<64x32xf32>)
      outs(%zeros : tensor<?x32xf32>) -> tensor<?x32xf32>
  %y = linalg.generic {
      indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (n)>, affine_map<(m, n) -> (m, n)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%sums, %bias : tensor<?x32xf32>, tensor<32xf32>) outs(%room : tensor<?x32xf32>) {
  ^bb0(%sum: f32, %shift: f32, %unused: f32):
    %shifted = arith.addf %sum, %shift : f32
    %active = math.tanh %shifted : f32
    linalg.yield %active : f32
  } -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}

// A number for each row could stretch a product of one row, so it stays a map.
// FUSED-LABEL: @scaled_rows
// FUSED: jagged.contract %
// FUSED: jagged.map
func.func @scaled_rows(%x: tensor<?x8xf32>, %w: tensor<8x8xf32>, %scales: tensor<?xf32>) -> tensor<?x8xf32> {
  %sums = jagged.contract %x, %w : (tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<?x8xf32>
  %y = jagged.map %sums, %scales : (tensor<?x8xf32>, tensor<?xf32>) -> tensor<?x8xf32> {
  ^bb0(%sum: f32, %scale: f32):
    %scaled = arith.mulf %sum, %scale : f32
    jagged.yield %scaled : f32
  }
  return %y : tensor<?x8xf32>
}
